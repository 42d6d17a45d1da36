//! A hash-named ConfigMap was pruned while a CronJob's Job still needed it, and the Job hung.

use holdfast_test_support::{Scene, until};
use serde_json::{Value, json};

use super::{manifests::*, steps::*};
use crate::scene;

const OLD: &str = "cfg-7g2hkm4b9c";
const NEW: &str = "cfg-t56cd8f2bh";

fn cron_job(name: &str, config: &str) -> Value {
    let template = json!({"spec": job(name, config)["spec"]});
    object("batch/v1", "CronJob", name, json!({"spec": {"schedule": "0 0 1 1 *", "jobTemplate": template}}))
}

/// Has the CronJob controller make up for a missed run, and returns the Job's name.
fn fire(scene: &Scene, cron_job: &str) -> String {
    let missed = json!({"status": {"lastScheduleTime": "2020-06-01T00:00:00Z"}});
    scene.plane().patch("test", "CronJob", &scene.namespace, &format!("{cron_job}/status"), &missed);
    until("the CronJob's Job", || scene.names("Job").into_iter().find(|name| name.starts_with(cron_job)))
}

#[track_caller]
fn await_kept_for(scene: &Scene, name: &str, why: &str) {
    let status = scene.status_where("web", &format!("keeping {name} for {why}"), |status| {
        let mut kept = status["kept"].as_array().into_iter().flatten();
        kept.any(|note| note["name"] == name && text(&note["message"]).contains(why))
    });
    assert_eq!(status["sync"]["status"], "Synced");
}

#[test]
fn config_outlives_the_jobs_that_a_cron_job_started_before_and_during_the_sync() {
    let scene = scene();
    let release = |hashed| [config(hashed), cron_job("backup", hashed), cron_job("report", hashed)];
    scene.add("web", release(OLD)).deploy("web", json!({}));
    let before = fire(&scene, "backup");

    // The hook keeps the sync open, after the guard has looked and before the CronJobs change.
    let commit = scene.remove("web", &[OLD]).add("web", release(NEW)).add("web", [hook("migrate", "PreSync")]).commit();
    scene.reaches("web", &commit, "Syncing");
    let during = fire(&scene, "report");
    scene.finish_job("migrate");

    scene.reaches("web", &commit, "Synced");
    await_kept_for(&scene, OLD, &before);
    assert_says(&scene.why(&format!("cm/{OLD}")), &["replaced under a new name", "still used by Job", &before]);
    scene.finish_job(&before);
    await_kept_for(&scene, OLD, &during);
    scene.finish_job(&during);
    // A CronJob controller that lags could still start a Job from the old template.
    await_kept_for(&scene, OLD, "a CronJob may yet start a Job");
    scene.await_deleted("ConfigMap", OLD);
    assert!(scene.logged("DeletionHeld").is_empty());
}

#[test]
fn what_a_strangers_pod_names_is_kept_without_polling_and_collected_when_it_ends() {
    let mut scene = scene();
    let (secret, account) =
        (object("v1", "Secret", "token", json!({})), object("v1", "ServiceAccount", "robot", json!({})));
    scene.add("web", [config("settings"), secret, account, claim("data")]).add("web", configs(&numbered("c", 4)));
    scene.deploy("web", json!({}));
    let mut spec = pod_spec("settings");
    (spec["serviceAccountName"], spec["imagePullSecrets"]) = ("robot".into(), json!([{"name": "token"}]));
    spec["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    scene.plane().put(&placed(object("v1", "Pod", "debug", json!({"spec": spec})), &scene.namespace));

    let (names, start) = (["data", "robot", "settings", "token"], scene.plane().audit_mark());
    let commit = scene.remove("web", &names).commit();
    scene.approve(&scene.held("web", &commit));
    names.iter().for_each(|name| await_kept_for(&scene, name, "Pod"));
    scene.start_controller();
    scene.look_again("web");

    // A pass that was already due may yet run. After it there is silence, which a poll would keep breaking.
    until("two seconds without a request", || {
        let mark = scene.plane().audit_mark();
        std::thread::sleep(std::time::Duration::from_secs(2));
        scene.plane().requests_since(mark).is_empty().then_some(())
    });
    let requests = scene.plane().requests_since(start);
    assert!(requests.iter().filter(|it| it.resource == "pods").all(|it| it.uri.contains("/namespaces/")));
    assert_eq!(scene.deletes_since(start), [""; 0]);

    scene.plane().patch("kubelet", "Pod", &scene.namespace, "debug/status", &json!({"status": {"phase": "Succeeded"}}));
    until("all four to be collected", || (scene.deletes_since(start) == names).then_some(()));
}
