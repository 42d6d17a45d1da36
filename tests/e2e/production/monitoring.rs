//! Metrics and alerts through a real Prometheus, traces through OpenTelemetry's own types, and the log.

use std::{
    collections::BTreeSet,
    fs,
    net::TcpListener,
    process::{Child, Command, Stdio},
};

use holdfast_api::HOME;
use holdfast_test_support::{Collector, Scene, config_map, plain_client, until};
use reqwest::Method;
use serde_json::{Value, json};

use crate::idle_scene;

const LISTEN: &str = "--listen=127.0.0.1:0";

struct Prometheus {
    process: Child,
    address: String,
}

impl Prometheus {
    /// With the rules that we ship.
    fn scraping(scene: &Scene, targets: &[String]) -> Self {
        let config = json!({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/monitoring/alerts.yaml")],
            "scrape_configs": [{"job_name": "holdfast", "static_configs": [{"targets": targets}]}],
        });
        fs::write(scene.dir().join("prometheus.yml"), config.to_string()).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).unwrap().to_string();
        let mut command = Command::new("prometheus");
        command.current_dir(scene.dir()).args(["--log.level=error", "--web.listen-address", &address]);
        Self { process: command.stdout(Stdio::null()).spawn().expect("use ./dev"), address }
    }

    /// Those whose condition holds, however briefly.
    fn await_alerts(&self, expected: &[&str]) {
        until(&format!("the alerts {expected:?}"), || {
            let response = plain_client().get(format!("http://{}/api/v1/alerts", self.address)).send().ok()?;
            let answer: Value = serde_json::from_str(&response.text().ok()?).ok()?;
            let names = answer["data"]["alerts"].as_array()?.iter().filter_map(|it| it["labels"]["alertname"].as_str());
            (names.collect::<BTreeSet<_>>() == expected.iter().copied().collect()).then_some(())
        });
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Makes it seem that an Application's Ready condition has been as it is for years.
fn backdate(scene: &Scene, app: &str) {
    let path = format!("{}/status", scene.plane().path("Application", HOME, app).unwrap());
    let patch =
        json!([{"op": "replace", "path": "/status/conditions/0/lastTransitionTime", "value": "2020-01-01T00:00:00Z"}]);
    assert_eq!(scene.plane().call(Method::PATCH, &path, "application/json-patch+json", Some(&patch)).0, 200);
}

#[test]
fn metrics_count_what_happened_and_prometheus_alerts_on_a_hold_and_a_stuck_app() {
    let mut scene = idle_scene();
    scene.controller_args.push(LISTEN.to_owned());
    scene.start_controller();
    let (leader, standby) = (scene.controller.as_ref().unwrap(), scene.replica("standby", &[], "standing by"));
    let prometheus = Prometheus::scraping(&scene, &[leader, &standby].map(|it| it.metrics_address()));

    (0..5).for_each(|at| _ = scene.repo.write(&format!("shop/{at}.yaml"), config_map(&format!("shop-{at}"), "1")));
    let commit = scene.repo.write("blog/a.yaml", config_map("blog", "1")).commit();
    ["shop", "blog"].iter().for_each(|app| scene.declare(app, json!({})));
    ["shop", "blog"].iter().for_each(|app| drop(scene.synced(app, &commit)));
    let commit = scene.repo.remove("shop/4.yaml").commit();
    ["shop", "blog"].iter().for_each(|app| drop(scene.synced(app, &commit)));
    (1..4).for_each(|at| _ = scene.repo.remove(&format!("shop/{at}.yaml")));
    let commit = scene.repo.write("blog/a.yaml", "{").commit();
    scene.held("shop", &commit);
    scene.reaches("blog", &commit, "PluginError");

    for (series, expected) in [
        (r#"holdfast_applications{sync="OutOfSync",health="Healthy"}"#, 1.0),
        (r#"holdfast_refusals_total{reason="PluginError"}"#, 1.0),
        ("holdfast_applications_held", 1.0),
        ("holdfast_applications_stuck", 0.0),
        ("holdfast_holds_total", 1.0),
        ("holdfast_deletes_total", 1.0),
        ("holdfast_commit_to_apply_seconds_count", 1.0),
        ("holdfast_leader", 1.0),
    ] {
        until(series, || (leader.metric(series) == expected).then_some(()));
    }
    for series in [
        "holdfast_renders_total",
        "holdfast_render_duration_seconds_sum",
        "holdfast_cache_hits_total",
        "holdfast_plugin_runs_total",
        "holdfast_syncs_total",
        r#"holdfast_queue_delay_seconds_count{queue="Render"}"#,
        "process_resident_memory_bytes",
    ] {
        assert!(leader.metric(series) > 0.0, "{series}");
    }
    assert_eq!(["holdfast_leader", "holdfast_shards"].map(|series| standby.metric(series)), [0.0, 1.0]);
    let text = leader.metrics();
    assert!(["shop", "blog", HOME, &scene.namespace].iter().all(|name| !text.contains(name)), "{text}");
    let about_apps: Vec<_> = leader.log().into_iter().filter(|line| line["app"].is_string()).collect();
    assert!(about_apps.len() > 5 && about_apps.iter().all(|line| line["namespace"] == HOME), "{about_apps:#?}");

    ["shop", "blog"].iter().for_each(|app| backdate(&scene, app));
    prometheus.await_alerts(&["HoldfastApplicationStuck", "HoldfastDeletionHeld"]);
    assert_eq!(leader.metric("holdfast_applications_stuck"), 1.0, "a hold waits for a person, and is not stuck");
    scene.repo.revert();
    prometheus.await_alerts(&[]);
    drop(standby);
    scene.controller = None;
    prometheus.await_alerts(&["HoldfastShardWithoutLeader"]);
}

fn attribute<'a>(of: &'a Value, key: &str) -> &'a Value {
    let found = of["attributes"].as_array().into_iter().flatten().find(|it| it["key"] == key);
    found.map_or(&Value::Null, |it| &it["value"]["stringValue"])
}

#[test]
fn a_pass_is_a_trace_with_its_fetch_its_stages_and_its_sync() {
    let (mut scene, collector) = (idle_scene(), Collector::start());
    scene.controller_args.extend([format!("--otlp-endpoint={}", collector.url), "--log-level=info".to_owned()]);
    scene.start_controller();
    let commit = scene.repo.write("web/a.yaml", config_map("web", "1")).commit();
    scene.declare(
        "web",
        json!({"interval": "1h", "source": {"plugins": [{"name": "directory"}, {"name": "envsubst"}]}}),
    );
    scene.synced("web", &commit);
    scene.declare("lost", json!({"interval": "1h"}));
    until("both passes to be exported", || (collector.has("Synced") && collector.has("PathNotFound")).then_some(()));

    let export = collector.decoded();
    let batches = export["resourceSpans"].as_array().unwrap();
    assert_eq!(attribute(&batches[0]["resource"], "service.name"), "holdfast");
    let spans: Vec<_> = batches.iter().flat_map(|it| it["scopeSpans"][0]["spans"].as_array().unwrap()).collect();
    let pass_of = |app: &str| *spans.iter().find(|it| it["name"] == "pass" && attribute(it, "app") == app).unwrap();
    let children = |parent: &Value| -> Vec<&Value> {
        let is_child = |it: &&Value| it["parentSpanId"] == parent["spanId"] && it["traceId"] == parent["traceId"];
        spans.iter().copied().filter(is_child).collect()
    };
    let (pass, steps) = (pass_of("web"), children(pass_of("web")));
    assert_eq!((attribute(pass, "namespace"), &pass["parentSpanId"]), (&json!(HOME), &Value::Null));
    assert_eq!(steps.iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["fetch", "render", "sync"]);
    assert_eq!(
        children(steps[1]).iter().map(|it| attribute(it, "plugin")).collect::<Vec<_>>(),
        ["directory", "envsubst"]
    );
    let nanos =
        |span: &Value, edge: &str| span[format!("{edge}TimeUnixNano")].as_str().unwrap().parse::<u64>().unwrap();
    assert!([nanos(pass, "start"), nanos(steps[0], "start"), nanos(steps[2], "end"), nanos(pass, "end")].is_sorted());
    assert_eq!([&pass["status"], &pass_of("lost")["status"]], [&Value::Null, &json!({"code": "STATUS_CODE_ERROR"})]);
    assert!(scene.logged("Synced")[0].get("span").is_none(), "the log is the same with traces");
}
