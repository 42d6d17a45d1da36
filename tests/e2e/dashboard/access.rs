use std::{fs, process::Command};

use holdfast_test_support::plain_client;
use reqwest::{Method, blocking::Response};
use serde_json::{Value, json};

use super::*;
use crate::{idle_scene, sync::steps::assert_has};

const APP: &str = "/api/apps/holdfast-system/web";

fn send(site: &str, method: &Method, path: &str, headers: &[(&str, &str)], body: &Value) -> Response {
    let request = plain_client().request(method.clone(), format!("{site}{path}"));
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    request.header("content-type", "application/json").body(body.to_string()).send().unwrap()
}

#[test]
fn only_the_page_that_traded_the_link_is_answered() {
    let scene = idle_scene();
    scene.declare("web", json!({}));
    let mut ui = dashboard(&scene, scene.plane().kubeconfig(), &[]);
    let link = ui.link();
    let (site, code) = link.split_once("/#code=").unwrap();

    // The kernel's own list has it on loopback, and on no other address.
    let port = format!(":{:04X}", site.strip_prefix("http://127.0.0.1:").unwrap().parse::<u16>().unwrap());
    let sockets = ["tcp", "tcp6"].map(|table| fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default());
    let sockets =
        sockets.iter().flat_map(|table| table.lines()).map(|line| line.split_whitespace().collect::<Vec<_>>());
    let listeners: Vec<_> = sockets.filter(|it| it[3] == "0A").filter_map(|it| it[1].strip_suffix(&port)).collect();
    assert_eq!(listeners, ["0100007F"]);

    let trade = |code: &str, headers: &[_]| send(site, &Method::POST, "/session", headers, &json!({"code": code}));
    assert_eq!((trade("", &[]).status().as_u16(), trade(&code[1..], &[]).status().as_u16()), (401, 401));
    assert_eq!(trade(code, &[("origin", "http://other.example")]).status(), 403);
    let session = trade(code, &[("origin", site)]);
    assert!(!session.headers().contains_key("set-cookie"));
    let token = serde_json::from_reader::<_, Value>(session).unwrap()["token"].as_str().unwrap().to_owned();
    assert_eq!(trade(code, &[]).status(), 401, "a link works once");
    assert_eq!(trade(ui.link().split_once("code=").unwrap().1, &[]).status(), 200);

    let (bearer, used_code, suspend) =
        (format!("Bearer {token}"), format!("Bearer {code}"), json!({"action": "suspend"}));
    let signed = ("authorization", bearer.as_str());
    let refused: [(&[_], u16); 10] = [
        (&[], 401),
        (&[("authorization", "Bearer ")], 401),
        (&[("authorization", &used_code)], 401),
        (&[("cookie", &token)], 401),
        (&[signed, ("host", "other.example")], 403),
        (&[signed, ("host", "localhost.other.example:80")], 403),
        (&[signed, ("origin", "http://other.example")], 403),
        (&[signed, ("origin", "http://127.0.0.1:1")], 403),
        (&[signed, ("origin", "null")], 403),
        (&[signed, ("sec-fetch-site", "same-site")], 403),
    ];
    let reads = ["", "/objects", "/hold"].map(|part| (Method::GET, format!("{APP}{part}")));
    let writes = ["/approve", "/request", "/diff"].map(|part| (Method::POST, format!("{APP}{part}")));
    for (method, path) in reads.into_iter().chain(writes).chain([(Method::GET, "/api/fleet".to_owned())]) {
        for (headers, status) in refused {
            assert_eq!(send(site, &method, &path, headers, &suspend).status(), status, "{path} with {headers:?}");
        }
    }
    let is_suspended = || scene.plane().get("Application", HOME, "web").unwrap()["spec"]["suspend"] == true;
    assert!(!is_suspended());
    assert_eq!(
        send(site, &Method::POST, &format!("{APP}/request"), &[signed, ("origin", site)], &suspend).status(),
        200
    );
    assert!(is_suspended());

    // A name cannot lead to another of the API server's paths.
    let astray = send(site, &Method::GET, &format!("{APP}%2Fstatus"), &[signed], &Value::Null);
    assert_eq!(astray.status(), 404);

    let page = send(site, &Method::GET, "/", &[], &Value::Null);
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert_has(policy, &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"]);
    assert!(!page.text().unwrap().contains(&token));
}

#[test]
fn a_user_who_may_list_nothing_is_told_which_role_to_ask_for() {
    let scene = idle_scene();
    let mut ui = Command::new(env!("CARGO_BIN_EXE_holdfast"));
    let output = ui.arg("ui").env("KUBECONFIG", user_kubeconfig(&scene)).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    assert_has(&String::from_utf8_lossy(&output.stderr), &["cannot list", "holdfast-viewer", "-n"]);
}
