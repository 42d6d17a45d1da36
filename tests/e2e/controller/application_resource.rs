use std::{fs, io::Write, net::TcpStream, path::Path, process::Command};

use holdfast_test_support::{condition, config_map, stdout_of, until};
use serde_json::json;

use crate::{idle_scene, scene};

#[test]
fn the_committed_crds_are_the_generated_ones() {
    let generated = stdout_of(Command::new(env!("CARGO_BIN_EXE_holdfast")).arg("crds"));
    let committed =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/crds/holdfast.yaml")).unwrap();
    assert!(generated == committed, "run `target/debug/holdfast crds > deploy/crds/holdfast.yaml`");
}

#[test]
fn the_api_server_rejects_a_bad_spec_by_name() {
    let scene = idle_scene();
    let mistakes = [
        (json!({"interval": "soon"}), "spec.interval"),
        (json!({"source": {"repoURL": null}}), "spec.source.repoURL"),
        (json!({"source": {"plugins": [{"name": "envsubst", "env": [{"name": "A-B"}]}]}}), "env[0].name"),
        (json!({"syncPolicy": {"automated": {"purne": true}}}), "purne"),
        (json!({"guard": {"maxPercent": 101}}), "spec.guard.maxPercent"),
        (json!({"guard": {"maxDeletions": -1}}), "spec.guard.maxDeletions"),
    ];
    for (mistake, field) in mistakes {
        let file = scene.dir().join("app.json");
        fs::write(&file, scene.manifest("web", mistake).to_string()).unwrap();
        let output = scene.plane().kubectl().args(["create", "--filename"]).arg(file).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(field), "{field}: {message}");
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let scene = scene();
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    let unsupported = [
        (json!({"syncPolicy": {"managedNamespaceMetadata": {}}}), "managedNamespaceMetadata"),
        (json!({"destination": {"server": "https://other.example.com", "name": "other"}}), "set one of"),
        (json!({"source": {"chart": "web"}}), "`chart` or `path`"),
        (json!({"source": {"directory": {}, "plugins": [{"name": "envsubst"}]}}), "only one of"),
        (json!({"syncPolicy": {"syncOptions": ["Prune=never"]}}), "Prune=never"),
    ];
    for (spec, field) in unsupported {
        scene.declare("web", spec);
        let status =
            scene.status_where("web", "refused", |status| condition(status, "Ready")["reason"] == "InvalidSpec");
        assert!(condition(&status, "Ready")["message"].as_str().unwrap().contains(field), "{status}");
    }
    assert_eq!(scene.names("ConfigMap"), [""; 0]);

    scene.declare("web", json!({"destination": {"server": "https://kubernetes.default.svc"}}));
    scene.synced("web", &commit);
    let table = scene.plane().kubectl_on(&["get", "hfapp", "--namespace=holdfast-system"], "");
    assert_eq!(
        table.split_whitespace().take(10).collect::<Vec<_>>().join(" "),
        "NAME SYNC HEALTH REASON HOLD AGE web Synced Healthy Synced"
    );
}

#[test]
fn the_probes_answer_and_a_signal_stops_the_controller() {
    let mut scene = idle_scene();
    scene.controller_args.push("--listen=127.0.0.1:0".to_owned());
    scene.start_controller();
    let address = scene.logged("serving /healthz and /readyz")[0]["address"].as_str().unwrap().to_owned();
    for path in ["/healthz", "/readyz"] {
        let mut connection = TcpStream::connect(&address).unwrap();
        write!(connection, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        assert!(std::io::read_to_string(connection).unwrap().contains(" 200 OK"), "{path}");
    }
    let mut controller = scene.controller.take().unwrap();
    stdout_of(Command::new("bash").args(["-c", &format!("kill -TERM {}", controller.pid())]));
    until("the controller to exit", || (!controller.is_running()).then_some(()));
    assert_eq!(controller.log().last().unwrap()["message"], "controller stopping");
}
