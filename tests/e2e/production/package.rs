use std::{fs, path::Path, process::Command};

use holdfast_test_support::stdout_of;
use serde_json::Value;
use tempfile::TempDir;

use super::pack;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn unpack(archive: &Path, flags: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    stdout_of(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(folder.path()).args(flags));
    folder
}

#[test]
fn the_archive_has_the_manifests_and_a_binary_that_needs_only_glibc_2_34() {
    let dist = TempDir::new().unwrap();
    let unpacked = unpack(&pack("archive.sh", dist.path()), &["--strip-components=1"]);
    let binary = unpacked.path().join("holdfast");
    assert_eq!(stdout_of(Command::new(&binary).arg("--version").env_clear()), format!("holdfast {VERSION}\n"));
    let manifests = stdout_of(Command::new("kubectl").arg("kustomize").arg(unpacked.path().join("deploy")));
    assert!(manifests.contains("kind: Deployment"));

    let readelf = format!("{}-conda-linux-gnu-readelf", std::env::consts::ARCH);
    let needs = stdout_of(Command::new(readelf).args(["--dynamic", "--version-info"]).arg(&binary));
    assert!(!needs.contains("RPATH") && !needs.contains("RUNPATH"), "{needs}");
    let minor_versions = needs.split("Name: GLIBC_2.").skip(1).map(|rest| rest.split(['.', ' ']).next().unwrap());
    assert!(minor_versions.map(|minor| minor.parse::<u32>().unwrap()).max().unwrap() <= 34, "{needs}");
    for library in needs.split("Shared library: [").skip(1) {
        assert!(["libc.", "libm.", "libgcc_s.", "ld-linux"].iter().any(|name| library.starts_with(name)), "{needs}");
    }
}

#[test]
fn the_image_is_reproducible_and_holds_two_programs_with_all_that_they_need() {
    let dist = TempDir::new().unwrap();
    let [image, again] = ["first", "second"].map(|folder| pack("image.sh", &dist.path().join(folder)));
    assert!(fs::read(&image).unwrap() == fs::read(again).unwrap(), "the same binary gave two images");

    let oras = |args: &[&str], reference: String| {
        stdout_of(Command::new("oras").args(args).arg("--oci-layout").arg(format!("{}{reference}", image.display())))
    };
    let json = |args| serde_json::from_str::<Value>(&oras(args, format!(":{VERSION}"))).unwrap();
    assert_eq!(json(&["manifest", "fetch-config"])["config"]["User"], "65532:65532");
    let (layer, digest) = (dist.path().join("layer"), json(&["manifest", "fetch"])["layers"][0]["digest"].take());
    oras(&["blob", "fetch", "--output", layer.to_str().unwrap()], format!("@{}", digest.as_str().unwrap()));
    let unpacked = unpack(&layer, &[]);
    let root = unpacked.path();

    let certificates = fs::read_to_string(root.join("etc/ssl/certs/ca-certificates.crt")).unwrap();
    assert!(certificates.matches("BEGIN CERTIFICATE").count() > 100);
    let names =
        |folder| fs::read_dir(root.join(folder)).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    assert_eq!(names("usr/bin").count(), 2);
    let libraries = root.join("usr/lib64");
    let loader = libraries.join(names("usr/lib64").find(|name| name.starts_with("ld-linux")).unwrap());
    for program in ["usr/bin/holdfast", "usr/bin/ssh"] {
        let found = stdout_of(
            Command::new(&loader).arg("--library-path").arg(&libraries).arg("--list").arg(root.join(program)),
        );
        let paths: Vec<_> = found.split(" => ").skip(1).collect();
        assert!(!paths.is_empty() && paths.iter().all(|path| path.starts_with(root.to_str().unwrap())), "{found}");
    }
}
