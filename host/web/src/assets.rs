//! The page's files, which are part of the binary.

use axum::{Router, http::header::CONTENT_TYPE, response::Html, routing::get};

macro_rules! files {
    ($($path:literal),* $(,)?) => { &[$((concat!("/", $path), include_str!(concat!("../assets/", $path)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "css/theme.css",
    "css/page.css",
    "css/controls.css",
    "css/parts.css",
    "css/fleet.css",
    "css/app.css",
    "css/hold.css",
    "icon.svg",
    "js/main.js",
    "js/keys.js",
    "js/shell.js",
    "js/app/actions.js",
    "js/app/diff.js",
    "js/app/objects.js",
    "js/app/pipeline.js",
    "js/app/status.js",
    "js/app/view.js",
    "js/fleet/filters.js",
    "js/fleet/rows.js",
    "js/fleet/view.js",
    "js/hold/rules.js",
    "js/hold/view.js",
    "js/lib/api.js",
    "js/lib/dialog.js",
    "js/lib/dom.js",
    "js/lib/icons.js",
    "js/lib/live.js",
    "js/lib/parts.js",
    "js/lib/routes.js",
    "js/lib/states.js",
];

const VIEWS: [&str; 3] = ["/", "/apps/{namespace}/{name}", "/holds/{namespace}/{name}"];

pub fn routes() -> Router {
    let (mut routes, mut links) = (Router::new(), String::new());
    for &(path, content) in FILES {
        // Modules are named up front, so that the browser need not find them one import at a time.
        let (media_type, relation) = match path.rsplit('.').next() {
            Some("css") => ("text/css", "stylesheet"),
            Some("js") => ("text/javascript", "modulepreload"),
            _ => ("image/svg+xml", "icon"),
        };
        links += &format!("<link rel=\"{relation}\" href=\"{path}\" />");
        routes = routes.route(path, get(([(CONTENT_TYPE, format!("{media_type}; charset=utf-8"))], content)));
    }
    let page = Html(include_str!("../assets/index.html").replace("<!-- assets -->", &links));
    VIEWS.into_iter().fold(routes, |routes, view| routes.route(view, get(page.clone())))
}
