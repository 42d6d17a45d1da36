mod application;
mod fleet;
mod hold;

use std::{panic::Location, path::Path};

use holdfast_test_support::{Browser, config_map};
use serde_json::{Value, json};

use super::*;
use crate::{scene, sync::steps::assert_has};

/// The names in the fleet's rows.
const NAMES: &str = "#rows .column-name a";

fn signed_in(ui: &mut Dashboard) -> Browser {
    let browser = Browser::start().expect("chromium and chromedriver are on PATH");
    browser.open(&ui.link());
    browser.shows(".connection", "Live");
    browser
}

/// Leaves the Application's folder with just these ConfigMaps, each named `APP-NAME`.
fn write_configs(scene: &Scene, app: &str, names: &[&str]) {
    let objects: Vec<_> = names.iter().map(|name| config_map(&format!("{app}-{name}"), "1")).collect();
    scene.repo.write(&format!("{app}/configs.yaml"), objects.join("---\n"));
}

/// No script failed, nothing came from elsewhere, and the view fits a phone. It leaves a picture for people to look at.
#[track_caller]
fn assert_sound(browser: &Browser) {
    let caller = Location::caller();
    let view = Path::new(caller.file()).file_stem().unwrap().display();
    browser.screenshot(&Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("dashboard-{view}-{}.png", caller.line())));
    assert_eq!(browser.errors(), [] as [Value; 0]);
    let foreign = "performance.getEntriesByType('resource').map(it => it.name).filter(it => !it.startsWith(origin))";
    assert_eq!(browser.eval(foreign), json!([]));
    browser.resize(360, 700);
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);
    browser.resize(1360, 860);
}
