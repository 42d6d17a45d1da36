use holdfast_api::HealthState::*;
use holdfast_live::{health, pod_trouble};
use serde_json::{Value, json};

fn pod(state: Value, last_state: Value) -> Value {
    json!({
        "spec": {"containers": [{"name": "web", "image": "web:2", "resources": {"limits": {"memory": "64Mi"}}}]},
        "status": {"phase": "Running", "containerStatuses": [
            {"name": "web", "ready": false, "started": true, "state": state, "lastState": last_state}]},
    })
}

fn waiting(reason: &str, message: &str) -> Value {
    json!({"waiting": {"reason": reason, "message": message}})
}

fn exited(reason: &str, code: i32) -> Value {
    json!({"terminated": {"reason": reason, "exitCode": code, "message": "password=hunter2"}})
}

#[test]
fn a_cause_reads_the_same_throughout_its_cycle() {
    let crash_loop = |exit: Value| {
        let backing_off = pod(waiting("CrashLoopBackOff", "back-off 10s"), exit.clone());
        vec![pod(exit.clone(), json!({})), backing_off, pod(json!({"running": {}}), exit)]
    };
    let stuck = |states: &[(&str, &str)]| states.iter().map(|(why, text)| pod(waiting(why, text), json!({}))).collect();
    let rows: [(Vec<Value>, &str); 6] = [
        (stuck(&[("ErrImagePull", "rpc error"), ("ImagePullBackOff", "Back-off")]), "cannot pull image web:2"),
        (stuck(&[("CreateContainerConfigError", "secret \"db\" not found")]), "cannot start: secret \"db\" not found"),
        (crash_loop(exited("Error", 3)), "exits with code 3"),
        (crash_loop(exited("Completed", 0)), "exits with code 0, but must keep running"),
        (crash_loop(exited("OOMKilled", 137)), "runs out of memory (OOMKilled) with a limit of 64Mi"),
        (crash_loop(exited("StartError", 128)), "cannot be run: check its command and mounts"),
    ];
    for (cycle, cause) in rows {
        let expected = format!("container web {cause}");
        assert_eq!(pod_trouble(&cycle).as_ref(), Some(&expected));
        for pod in cycle {
            let found = health("", "Pod", &pod);
            assert_eq!((found.state, &found.message), (Degraded, &expected));
        }
    }
}

#[test]
fn init_containers_scheduling_and_probes_are_explained() {
    let init = json!({"status": {"phase": "Pending",
        "initContainerStatuses": [
            {"name": "done", "state": exited("Completed", 0)}, {"name": "migrate", "state": exited("Error", 1)}],
        "containerStatuses": [{"name": "web", "state": waiting("PodInitializing", "")}]}});
    let unschedulable = json!({"status": {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False",
        "message": "0/2 nodes are available: 2 Insufficient cpu. preemption: 0/2 nodes are available"}]}});
    let mut unready = pod(json!({"running": {}}), json!({}));
    unready["spec"]["containers"][0]["readinessProbe"] = json!({});
    let evicted = json!({"status": {"phase": "Failed", "reason": "Evicted", "message": "Low on memory. It used 7Ki."}});

    // Each is more telling than those after it.
    let pods = [init, unschedulable, unready, evicted];
    let expected = [
        "init container migrate exits with code 1",
        "a pod cannot be scheduled: 0/2 nodes are available: 2 Insufficient cpu",
        "container web does not pass its readiness probe",
        "a pod was stopped (Evicted): Low on memory",
    ];
    for (from, expected) in expected.iter().enumerate() {
        assert_eq!(pod_trouble(&pods[from..]).as_deref(), Some(*expected));
    }
}

#[test]
fn pods_that_are_starting_recovered_or_leaving_are_no_trouble() {
    let mut recovered = pod(json!({"running": {}}), exited("Error", 1));
    recovered["status"]["containerStatuses"][0]["ready"] = json!(true);
    let mut leaving = pod(exited("Error", 143), json!({}));
    leaving["metadata"] = json!({"deletionTimestamp": "2026-01-01T00:00:00Z"});
    assert_eq!(pod_trouble(&[pod(waiting("ContainerCreating", ""), json!({})), recovered, leaving, json!({})]), None);
}

#[test]
fn a_pod_that_runs_to_completion_is_judged_only_at_its_end() {
    let rows = [
        ("Always", "Running", json!({"running": {}}), Healthy),
        ("Never", "Running", json!({"running": {}}), Progressing),
        ("Never", "Pending", waiting("ImagePullBackOff", ""), Progressing),
        ("OnFailure", "Running", exited("Error", 1), Progressing),
        ("Never", "Succeeded", exited("Completed", 0), Healthy),
        ("Never", "Failed", exited("Error", 1), Degraded),
    ];
    for (policy, phase, state, expected) in rows {
        let mut pod = pod(state, json!({}));
        pod["spec"]["restartPolicy"] = json!(policy);
        pod["status"]["phase"] = json!(phase);
        pod["status"]["conditions"] = json!([{"type": "Ready", "status": "True"}]);
        assert_eq!(health("", "Pod", &pod).state, expected, "{pod}");
    }
}
