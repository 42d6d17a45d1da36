//! Every command that talks to a cluster, at the fleet's size.

use std::process::Command;

use serde_json::json;

use super::{platform, site::Site};
use crate::timing::{Table, median, show, time_process};

pub fn run(table: &mut Table, site: &Site) {
    let (app, plane) = (platform::name(1), site.scene.plane());
    // No ingress controller runs here, and `wait` wants the app healthy.
    let (ingress, address) = (format!("{}/status", platform::deployment(1)), json!([{"ip": "192.0.2.1"}]));
    plane.patch("test", "Ingress", "team-0", &ingress, &json!({"status": {"loadBalancer": {"ingress": address}}}));
    let root = site.origin.url();
    let commands = [
        "get".to_owned(),
        format!("get {app}"),
        format!("wait {app} --revision {}", site.commit),
        format!("history {app}"),
        format!("why {app}"),
        format!("why deployment/{}", platform::deployment(1)),
        format!("refresh {app}"),
        format!("sync {app}"),
        format!("suspend {app}"),
        format!("resume {app}"),
        format!("diff {app} --root {root}"),
        format!("diff {app}"),
    ];
    for line in commands {
        let mut command = Command::new(env!("CARGO_BIN_EXE_holdfast"));
        command.args(line.split(' ')).env("KUBECONFIG", plane.kubeconfig());
        command.env("HOLDFAST_CACHE_DIR", site.scene.dir().join("cache"));
        let took = median((0..3).map(|_| time_process(&mut command)).collect());
        let case = format!("holdfast {:.42}", line.replace(root, ".").replace(&site.commit, "COMMIT"));
        table.row(&case, &show(took), "", None, None);
    }
    let kubectl = median((0..3).map(|_| time_process(plane.kubectl().args(["get", "hfapp", "-A"]))).collect());
    table.row("kubectl get", "", &show(kubectl), None, None);
}
