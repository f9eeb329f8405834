//! Changing and saving the config.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::client::Console;

#[test]
fn a_refused_change_changes_nothing() {
    let console = Console::start("", &["run"]);
    let before = console.get("/api/config");
    assert_eq!(before["unsaved"], false);
    for (patch, cause) in [
        (json!({ "countdown": 3, "height": 172 }), "metres"),
        (json!({ "height": "tall" }), "`height`"),
        (json!({ "hieght": 1.7 }), "hieght"),
        (json!({ "avatar": "missing.vrm" }), "missing.vrm"),
        (json!({ "camera": [{ "source": "missing.mp4" }] }), "missing.mp4"),
        (json!({ "pose": { "assets": "elsewhere" } }), "only in the config file"),
        (json!({ "console": { "token": "a-token-of-my-own" } }), "only in the config file"),
    ] {
        console.refuses("PATCH /api/config", patch, 400, cause);
        assert_eq!(console.get("/api/config"), before);
    }
}

#[test]
fn saving_keeps_the_old_file_and_leaves_out_one_run_s_flags() {
    let written = "# My notes.\nheight = 1.6\nconsole.listen = '127.0.0.1:9191'\n";
    let console = Console::start(written, &["run", "--record", "once.mcap"]);
    assert_eq!(console.get("/api/config")["unsaved"], false);
    for countdown in [7, 8] {
        assert_eq!(console.call("PATCH /api/config", json!({ "countdown": countdown }))["unsaved"], true);
        assert_eq!(console.call("POST /api/save", Value::Null)["unsaved"], false);
    }
    let saved: toml::Table = console.text("duetcap.toml").parse().unwrap();
    assert_eq!((saved["height"].as_float(), saved["countdown"].as_float()), (Some(1.6), Some(8.0)));
    assert_eq!(saved["console"]["listen"].as_str(), Some("127.0.0.1:9191"));
    assert_eq!(saved["output"].get("record"), None);
    assert_eq!(console.text("duetcap.toml.1.bak"), written);
    assert!(!console.path("duetcap.toml.2.bak").exists());
}

#[test]
fn a_stream_s_password_is_hidden_and_survives_a_change() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = |channel| format!("http://me:secret@{}/live?channel={channel}", silent.local_addr().unwrap());
    let console = Console::start("", &["run"]);
    let mut shown =
        console.call("PATCH /api/config", json!({ "camera": [{ "source": url(1) }, { "source": url(2) }] }));
    for text in
        [shown.to_string(), console.get("/api/status").to_string(), console.send("GET /metrics", &[], "").text()]
    {
        assert!(!text.contains("secret"), "{text}");
    }
    let [first, second] = [0, 1].map(|index| shown["config"]["camera"][index].take());
    let edited = first["source"].as_str().unwrap().replace("live", "other");
    console.refuses("PATCH /api/config", json!({ "camera": [{ "source": edited }] }), 400, "hidden");
    console.call("PATCH /api/config", json!({ "camera": [second, first] }));
    console.call("POST /api/save", Value::Null);
    let saved: toml::Table = console.text("duetcap.toml").parse().unwrap();
    assert_eq!([0, 1].map(|index| saved["camera"][index]["source"].as_str().unwrap()), [url(2), url(1)]);
}

#[test]
fn a_folder_lists_only_the_kind_that_is_asked_for() {
    let console = Console::start("", &["run"]);
    std::fs::create_dir(console.path("zoo")).unwrap();
    for name in ["踊り子 1.VRM", "a.glb", "notes.txt", ".hidden.vrm"] {
        std::fs::write(console.path(name), "").unwrap();
    }
    let listing = console.get("/api/files?kind=avatar");
    let names: Vec<_> = listing["entries"].as_array().unwrap().iter().map(|entry| &entry["name"]).collect();
    assert_eq!(names, ["zoo", "a.glb", "踊り子 1.VRM"]);
    console.refuses("GET /api/files?kind=avatar&folder=absent", Value::Null, 400, "absent");
}

#[test]
fn the_demo_is_not_saved_since_its_videos_vanish() {
    let console = Console::start("", &["demo", "--quality", "fast"]);
    console.refuses("POST /api/save", Value::Null, 400, "demo");
    assert!(!console.path("duetcap.toml").exists());
    // Killed, the demo leaves its videos behind.
    let video = console.get("/api/config")["config"]["camera"][0]["source"].take();
    drop(console);
    let _ = std::fs::remove_dir_all(std::path::Path::new(video.as_str().unwrap()).parent().unwrap());
}
