//! Pods, and what keeps them from being ready.
//!
//! A failing container cycles through states, such as running, terminated and CrashLoopBackOff. Each cause has one
//! wording for its whole cycle, and none names a pod or counts restarts.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Health, explain, steady};
use crate::json::{Lenient, condition, is_terminating};

const MAX_CAUSES: usize = 3;

/// From the most telling to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trouble {
    CannotStart,
    Crashes,
    Unschedulable,
    NotReady,
    /// Evicted pods linger long after their replacements have started.
    Stopped,
}

type Cause = (Trouble, String);

pub fn pod(object: &Value) -> Health {
    let causes = causes(object);
    // A pod that runs to completion may be a hook, which must not be given up while it can still run.
    let is_broken = runs_for_ever(object) && causes.iter().any(|(trouble, _)| *trouble <= Trouble::Crashes);
    let because = |otherwise: &str| summarise(causes).unwrap_or_else(|| otherwise.into());
    match object["status"]["phase"].text() {
        "Succeeded" => Health::HEALTHY,
        "Failed" => Health::degraded(because("failed")),
        "Unknown" => Health::new(holdfast_api::HealthState::Unknown, "its node does not report"),
        _ if is_broken => Health::degraded(because("a container is failing")),
        "Running" if !runs_for_ever(object) => Health::progressing(because("waiting for it to complete")),
        "Running" if condition(object, "Ready", "True").is_some() => Health::HEALTHY,
        "Running" => Health::progressing(because("waiting for it to be ready")),
        _ => Health::progressing(because("waiting for it to start")),
    }
}

/// Why these pods are not ready, or None if nothing is visibly wrong with them.
pub fn pod_trouble(pods: &[Value]) -> Option<String> {
    let current = pods.iter().filter(|pod| !is_terminating(pod) && pod["status"]["phase"] != "Succeeded");
    summarise(current.flat_map(causes).collect())
}

/// Only the most telling kind of trouble: the lesser kinds come and go as its effects.
fn summarise(causes: BTreeSet<Cause>) -> Option<String> {
    let (worst, _) = causes.first()?;
    let alike = causes.iter().filter(|(trouble, _)| trouble == worst).take(MAX_CAUSES);
    Some(steady(&alike.map(|(_, cause)| cause.as_str()).collect::<Vec<_>>().join("; ")))
}

fn runs_for_ever(pod: &Value) -> bool {
    !matches!(pod["spec"]["restartPolicy"].text(), "Never" | "OnFailure")
}

fn causes(pod: &Value) -> BTreeSet<Cause> {
    let status = &pod["status"];
    // The kubelet stopped or rejected the pod, so its containers' exit codes are only an effect.
    if let ("Failed", Some(reason)) = (status["phase"].text(), status["reason"].as_str()) {
        let detail = status["message"].text().split(". ").next().filter(|detail| !detail.is_empty());
        let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        return [(Trouble::Stopped, format!("a pod was stopped ({reason}){detail}"))].into();
    }
    let mut causes = BTreeSet::from_iter(unschedulable(pod));
    for (specs, statuses, is_init) in
        [("initContainers", "initContainerStatuses", true), ("containers", "containerStatuses", false)]
    {
        for status in status[statuses].items().iter().filter(|status| status["ready"] != true) {
            let spec = pod["spec"][specs].items().iter().find(|spec| spec["name"] == status["name"]);
            let spec = spec.unwrap_or(&Value::Null);
            let restarts = if is_init { spec["restartPolicy"] == "Always" } else { runs_for_ever(pod) };
            let title = format!("{}container {}", if is_init { "init " } else { "" }, status["name"].text());
            let container = Container { title, spec, status, restarts };
            causes.extend(container.cannot_start().or_else(|| container.crashes()).or_else(|| container.fails_probe()));
        }
    }
    causes
}

fn unschedulable(pod: &Value) -> Option<Cause> {
    let message = explain(condition(pod, "PodScheduled", "False")?);
    // The scheduler goes on to say why evicting other pods would not help either.
    let cause = message.split(" preemption:").next().unwrap_or_default().trim_end_matches('.');
    Some((Trouble::Unschedulable, format!("a pod cannot be scheduled: {cause}")))
}

struct Container<'a> {
    title: String,
    spec: &'a Value,
    status: &'a Value,
    /// Whether it is started again even after it exits with success.
    restarts: bool,
}

impl Container<'_> {
    fn cannot_start(&self) -> Option<Cause> {
        let waiting = &self.status["state"]["waiting"];
        let image = self.spec["image"].as_str().unwrap_or(self.status["image"].text());
        let cause = match waiting["reason"].text() {
            "ErrImagePull" | "ImagePullBackOff" | "RegistryUnavailable" => format!("cannot pull image {image}"),
            "ErrImageNeverPull" => format!("needs image {image}, which is not on the node and may not be pulled"),
            "InvalidImageName" => format!("has an invalid image name: {image}"),
            // This alternates with CrashLoopBackOff, and the last exit says the same in both.
            "RunContainerError" if self.last_exit().is_some() => return None,
            reason if reason.starts_with("Err") || reason.ends_with("Error") => {
                format!("cannot start: {}", without_pod_name(waiting["message"].as_str().unwrap_or(reason)))
            }
            _ => return None,
        };
        Some((Trouble::CannotStart, format!("{} {cause}", self.title)))
    }

    fn last_exit(&self) -> Option<&Value> {
        self.status["state"].get("terminated").or(self.status["lastState"].get("terminated"))
    }

    /// Leaves out the termination message, which is the program's own output and may hold a secret.
    fn crashes(&self) -> Option<Cause> {
        let cause = match self.last_exit().map(|exit| (exit["reason"].text(), exit["exitCode"].count())) {
            Some(("OOMKilled", _)) => match self.spec["resources"]["limits"]["memory"].as_str() {
                Some(limit) => format!("runs out of memory (OOMKilled) with a limit of {limit}"),
                None => "runs out of memory (OOMKilled)".into(),
            },
            Some(("StartError" | "ContainerCannotRun", _)) => "cannot be run: check its command and mounts".into(),
            Some((_, 0)) if !self.restarts => return None,
            Some((_, 0)) => "exits with code 0, but must keep running".into(),
            Some((_, code)) => format!("exits with code {code}"),
            None if self.status["state"]["waiting"]["reason"] == "CrashLoopBackOff" => "keeps crashing".into(),
            None => return None,
        };
        Some((Trouble::Crashes, format!("{} {cause}", self.title)))
    }

    fn fails_probe(&self) -> Option<Cause> {
        let probe = if self.status["started"] == false { "startup" } else { "readiness" };
        let is_probed = self.status["state"]["running"].is_object() && self.spec[format!("{probe}Probe")].is_object();
        is_probed.then(|| (Trouble::NotReady, format!("{} does not pass its {probe} probe", self.title)))
    }
}

/// The kubelet ends some messages with `(pod: "NAME_NAMESPACE(UID)", container: NAME)`.
fn without_pod_name(message: &str) -> &str {
    message.split_once(" (pod: ").map_or(message, |(cause, _)| cause)
}
