//! The page's files, which are part of the program since venues have no internet.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::response::Html;
use axum::routing::get;

/// Pairs of an address and the text of the file that it serves.
macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$((concat!("/", $name), include_str!(concat!("page/", $name)))),*] };
}

const SCRIPTS: &[(&str, &str)] = files![
    "api.js",
    "calibration.js",
    "cameras.js",
    "dialogs.js",
    "dom.js",
    "editor.js",
    "health.js",
    "main.js",
    "movement.js",
    "orbit.js",
    "outputs.js",
    "previews.js",
    "show.js",
    "sketch.js",
    "skin.js",
    "stage.js"
];
const STYLES: &[(&str, &str)] = files!["controls.css", "layout.css", "parts.css"];
const PICTURES: &[(&str, &str)] = files!["icon.svg"];

pub fn routes() -> Router {
    let mut routes = Router::new().route("/", get(Html(include_str!("page/index.html"))));
    for (kind, files) in [("text/javascript", SCRIPTS), ("text/css", STYLES), ("image/svg+xml", PICTURES)] {
        for &(path, text) in files {
            routes = routes.route(path, get(([(CONTENT_TYPE, kind)], text)));
        }
    }
    routes
}
