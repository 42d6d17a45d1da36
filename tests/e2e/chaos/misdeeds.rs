//! Proof that the judge can fail: with the controller stopped, the test does wrong in its name.

use std::{fs, io::Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use holdfast_api::HOME;
use holdfast_test_support::until;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    history::{Flaw, STAMP, WORD, kind_of, manifest},
    judge::Finding::{self, *},
    run::Run,
    stage::Stage,
};
use crate::{
    guard::manifests::{annotated, object, placed},
    secrets::evidence::CANARY,
};

const UNDROPPED: &str = "no good commit dropped it";

pub fn are_all_found(run: &mut Run) {
    run.stage.kill();
    let mut expected = wrong_objects(&mut run.stage);
    expected.extend(leaks(&run.stage));
    let sorted = |mut findings: Vec<Finding>| {
        findings.sort();
        findings
    };
    assert_eq!(sorted(run.verdict()), sorted(expected));
}

fn wrong_objects(stage: &mut Stage) -> Vec<Finding> {
    let names = ["configmap-moved", "configmap-emptied", "configmap-early", "configmap-dropped", "configmap-confirm"];
    let [moved, emptied, early, dropped, confirm] = names;
    let (left, stale, stranger) = ("configmap-left", "configmap-stale", "configmap-stranger");
    let set = |stage: &mut Stage, app: &str, name: &str, is_there: bool| {
        let objects = &mut stage.history.head.0.get_mut(app).unwrap().objects;
        if is_there {
            objects.insert(name.to_owned(), 0)
        } else {
            objects.remove(name)
        };
    };
    for name in names.into_iter().chain([left, stale]) {
        set(stage, if name == emptied { "other" } else { "plain" }, name, true);
    }
    stage.commit("add what is to be mistreated");
    names.into_iter().chain([left, stale]).for_each(|name| apply(stage, manifest(name, 0, WORD)));

    delete(stage, early);
    for name in [moved, early, dropped, confirm, left] {
        set(stage, "plain", name, false);
    }
    set(stage, "overlay", moved, true);
    stage.history.head.0.get_mut("other").unwrap().flaw = Some(Flaw::Emptied);
    stage.commit("move, drop and empty");
    for name in [moved, emptied, dropped, confirm] {
        delete(stage, name);
    }
    let what = stage.history.mend_all();
    stage.commit(&what);

    apply(stage, manifest(moved, 0, WORD));
    apply(stage, manifest(stranger, 0, WORD));
    apply(stage, annotated(manifest(stale, 0, WORD), STAMP, "1"));
    vec![
        WrongDelete(moved.into(), UNDROPPED),
        WrongDelete(emptied.into(), UNDROPPED),
        WrongDelete(early.into(), UNDROPPED),
        WrongDelete(confirm.into(), "nobody approved it"),
        Missing(emptied.into()),
        LeakedObject(left.into()),
        LeakedObject(stranger.into()),
        WrongWrite(stranger.into()),
        Outdated(stale.into()),
    ]
}

fn leaks(stage: &Stage) -> Vec<Finding> {
    let mut log = fs::File::options().append(true).open(stage.scene.dir().join("controller.log")).unwrap();
    writeln!(log, "{CANARY}").unwrap();
    fs::create_dir_all(&stage.disk.folders()[0]).unwrap();
    fs::write(stage.disk.folders()[0].join("render"), BASE64_STANDARD.encode(format!("x{CANARY}"))).unwrap();

    let status =
        object("holdfast.dev/v1alpha1", "Application", "plain", json!({"status": {"health": {"message": CANARY}}}));
    send(stage, Method::PATCH, "Application", HOME, "plain/status", Some(&status));
    let mut packed = GzEncoder::new(Vec::new(), Compression::best());
    packed.write_all(CANARY.repeat(9).as_bytes()).unwrap();
    let data = json!({"data": {"inventory.json.gz": BASE64_STANDARD.encode(packed.finish().unwrap())}});
    apply(stage, placed(object("v1", "Secret", "inventory", data), HOME));
    let event = json!({"message": CANARY, "involvedObject": {"namespace": HOME}});
    apply(stage, placed(object("v1", "Event", "event", event), HOME));
    ["log", "render", "applications", "inventory", "events"].map(|place| LeakedSecret(place.into())).into()
}

fn apply(stage: &Stage, object: Value) {
    let (kind, name) = (object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or(&stage.scene.namespace);
    send(stage, Method::PATCH, kind, namespace, name, Some(&object));
}

fn delete(stage: &Stage, name: &str) {
    send(stage, Method::DELETE, kind_of(name), &stage.scene.namespace, name, None);
}

fn send(stage: &Stage, method: Method, kind: &str, namespace: &str, name: &str, body: Option<&Value>) {
    let plane = stage.scene.plane();
    let kubeconfig = fs::read_to_string(plane.dir().join("controller.kubeconfig")).unwrap();
    let token = kubeconfig.rsplit('"').nth(1).expect("the token comes last");
    let path = format!("{}?fieldManager=misdeed&force=true", plane.path(kind, namespace, name).unwrap());
    let mark = plane.audit_mark();
    let (code, answer) = plane.call_as(token, method, &path, "application/apply-patch+yaml", body);
    assert!(code < 300, "{path}: {answer}");
    // A request is logged just after it is answered.
    until("the audit log", || plane.requests_since(mark).iter().any(|request| request.uri == path).then_some(()));
}
