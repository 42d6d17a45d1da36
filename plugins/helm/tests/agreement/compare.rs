use std::{collections::BTreeMap, fs, process::Command};

use holdfast_plugin_helm::Helm;
use holdfast_sdk::{
    Origin, SeedAge, into_objects,
    testing::MemoryHost,
    yaml::{self, Dialect},
};
use serde_json::Value as Json;

pub type Files = BTreeMap<String, Vec<u8>>;

pub type Outcome = Result<Vec<Json>, String>;

pub const CHART: &str = "apiVersion: v2\nname: demo\nversion: 1.0.0\n";

/// The start of 2027.
pub const AGE: SeedAge = SeedAge { made_at: 1_798_761_600, is_renewing: false };

/// A chart with these files, and a `Chart.yaml` unless they have one.
pub fn chart(files: &[(&str, &str)]) -> Files {
    [("Chart.yaml", CHART)].iter().chain(files).map(|(name, text)| (name.to_string(), text.as_bytes().into())).collect()
}

/// Holds the chart in the folder `app`.
pub fn host(files: &Files) -> MemoryHost {
    let host =
        MemoryHost::default().seeded([7; 32], AGE).env("ARGOCD_APP_NAME", "rel").env("ARGOCD_APP_NAMESPACE", "ns");
    files.iter().fold(host, |host, (name, content)| host.file(&format!("app/{name}"), content.clone()))
}

pub fn ours(host: &MemoryHost, params: &str) -> Outcome {
    let objects = host.render::<Helm>("app", params, None).map_err(|faults| faults[0].to_string())?;
    Ok(objects.iter().map(|object| serde_json::to_value(object).unwrap()).collect())
}

/// Runs `helm` in a folder that holds the files, and gives its output and the files that are then there.
pub fn helm(files: &Files, commands: &[&[&str]]) -> Result<(String, tempfile::TempDir), String> {
    let (home, mut printed) = (tempfile::tempdir().unwrap(), String::new());
    let folder = home.path().join("app");
    for (name, content) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), content).unwrap();
    }
    for arguments in commands {
        let mut command = Command::new("helm");
        command.args(*arguments).current_dir(&folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let output = command.env("HOME", home.path()).env("TZ", "UTC").output().expect("helm is on the PATH");
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        printed = String::from_utf8(output.stdout).unwrap();
    }
    Ok((printed, home))
}

pub const TEMPLATE: [&str; 6] = ["template", "rel", ".", "--namespace", "ns", "--include-crds"];

pub fn theirs(files: &Files, flags: &[&str]) -> Outcome {
    helm(files, &[&[&TEMPLATE, flags].concat()]).map(|(printed, _)| objects(&printed))
}

pub fn objects(printed: &str) -> Vec<Json> {
    let dialect = Dialect { keeps_repeated_keys: true, ..Dialect::KUBECTL };
    let objects = into_objects(yaml::parse_as(&dialect, &Origin::default(), printed).unwrap()).unwrap();
    objects.iter().map(|object| serde_json::to_value(object).unwrap()).collect()
}
