//! Just enough WebDriver to use a page as a person does.

use std::{
    env, fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{Method, blocking::Client};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{plain_client, until};

/// Without these, Chromium calls its makers' servers.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server";

/// Stops chromedriver and Chromium when its input closes, which also happens if this process is killed.
const JANITOR: &str = r#"chromedriver --port=0 >"$0" 2>&1 </dev/null & read -r _; kill -KILL 0"#;

/// A notice that comes or goes can move an element after the driver has aimed. Such a click must reach nothing else.
const AIM: &str = "
const [element] = arguments;
let hit = false;
const watch = (event) => {
  hit ||= event.composedPath().includes(element);
  if (hit) return;
  event.preventDefault();
  event.stopPropagation();
};
addEventListener('click', watch, true);
window.missed = () => (removeEventListener('click', watch, true), !hit);";

/// A headless Chromium with an empty profile.
pub struct Browser {
    janitor: Child,
    client: Client,
    session: String,
    _dir: TempDir,
}

impl Browser {
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const TAB: &str = "\u{e004}";

    /// `None` unless `chromium` and `chromedriver` are on PATH.
    pub fn start() -> Option<Self> {
        let path = env::var_os("PATH")?;
        let find = |name| env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
        let chromium = find("chromedriver").and(find("chromium"))?;

        let dir = TempDir::new().expect("a temporary folder");
        let log = dir.path().join("chromedriver.log");
        let mut janitor = Command::new("bash");
        janitor.args(["-c", JANITOR]).arg(&log).env("TMPDIR", dir.path()).stdin(Stdio::piped()).process_group(0);
        let janitor = janitor.spawn().expect("bash runs");
        let port: u16 = until("chromedriver to listen", || {
            fs::read_to_string(&log).ok()?.split("successfully on port ").nth(1)?.split_once('.')?.0.parse().ok()
        });

        let is_root = fs::metadata(dir.path()).is_ok_and(|metadata| metadata.uid() == 0);
        let args: Vec<_> = FLAGS.split_whitespace().chain(is_root.then_some("--no-sandbox")).collect();
        let wanted =
            json!({"goog:chromeOptions": {"binary": chromium, "args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = format!("http://127.0.0.1:{port}/session");
        let mut browser = Self { janitor, client: plain_client(), session, _dir: dir };
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", started["sessionId"].as_str().expect("a session has an id"));
        browser.resize(1360, 860);
        Some(browser)
    }

    fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, Value> {
        let request = self.client.request(method, format!("{}{path}", self.session)).timeout(Duration::from_secs(120));
        let response = request.body(body.map(|body| body.to_string()).unwrap_or_default()).send();
        let response = response.expect("chromedriver answers");
        let is_success = response.status().is_success();
        let value = serde_json::from_reader::<_, Value>(response).expect("it answers in JSON")["value"].take();
        if is_success { Ok(value) } else { Err(value["message"].clone()) }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.call(Method::POST, path, Some(body)).expect("the browser does as asked")
    }

    fn devtools(&self, command: &str, params: Value) {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": params}));
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    pub fn resize(&self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
    }

    /// The system's setting: `light` or `dark`.
    pub fn prefer(&self, scheme: &str) {
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// Runs a script in each page from now on, before the page's own.
    pub fn on_each_page(&self, script: &str) {
        self.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": script}));
    }

    /// The value of a JavaScript expression. A promise is awaited.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each element that the selector finds.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts =
            self.eval(&format!("[...document.querySelectorAll({})].map(it => it.textContent)", json!(selector)));
        serde_json::from_value(texts).expect("they are strings")
    }

    /// Waits until one of the selector's elements holds the text, and returns all of that one's.
    #[track_caller]
    pub fn shows(&self, selector: &str, text: &str) -> String {
        until(&format!("{selector} to show {text:?}"), || self.texts(selector).into_iter().find(|it| it.contains(text)))
    }

    /// Waits until the selector's elements have exactly these texts.
    #[track_caller]
    pub fn lists(&self, selector: &str, texts: &[&str]) {
        until(&format!("{selector} to be {texts:?}"), || (self.texts(selector) == texts).then_some(()));
    }

    /// With the mouse, once the element is there, nothing covers it and it stays put.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        until(&format!("{selector} to take a click"), || {
            let query = json!({"using": "css selector", "value": selector});
            let element = self.call(Method::POST, "/element", Some(query)).ok()?;
            let id = element.as_object()?.values().next()?.as_str()?;
            self.call(Method::POST, "/execute/sync", Some(json!({"script": AIM, "args": [element]}))).ok()?;
            let clicked = self.call(Method::POST, &format!("/element/{id}/click"), Some(json!({})));
            let missed = self.eval("window.missed?.()") == true;
            clicked.ok().filter(|_| !missed)
        });
    }

    /// Types at whatever has the focus.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.post("/actions", json!({"actions": [keyboard]}));
    }

    /// Uncaught errors and breaches of the content security policy, since the last call.
    pub fn errors(&self) -> Vec<Value> {
        let log = self.post("/se/log", json!({"type": "browser"}));
        let is_error = |entry: &&Value| entry["level"] == "SEVERE" && entry["source"] != "network";
        log.as_array().into_iter().flatten().filter(is_error).cloned().collect()
    }

    pub fn screenshot(&self, file: &Path) {
        let encoded = self.call(Method::GET, "/screenshot", None).expect("a screenshot");
        let png = BASE64_STANDARD.decode(encoded.as_str().unwrap_or_default()).expect("it is base64");
        fs::write(file, png).expect("the folder is writable");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let script = json!({"script": "return `${location}\n${document.body.innerText}`", "args": []});
            let page = self.call(Method::POST, "/execute/sync", Some(script)).unwrap_or_default();
            let log = self.call(Method::POST, "/se/log", Some(json!({"type": "browser"}))).unwrap_or_default();
            eprintln!("--- the page\n{}\n--- its console\n{log}", page.as_str().unwrap_or_default());
        }
        // Waiting closes its input first.
        let _ = self.janitor.wait();
    }
}
