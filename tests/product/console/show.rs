//! Running a show through the API, on real video.

use serde_json::{Value, json};

use super::client::Console;
use crate::support::{duetcap, studio, succeeds};

/// A camera's name with everything that a metric's label must escape.
const ODD_NAME: &str = "a \"b\"\\\n";

fn tracking(console: &Console) {
    console.wait("tracking", || console.get("/api/status")["tracking"] == "full");
}

#[test]
fn a_show_is_set_up_run_saved_and_started_again() {
    let mut console = Console::start("", &["run"]);
    let cameras = json!([{ "source": studio("salsa/a.mp4"), "name": ODD_NAME }, { "source": studio("salsa/b.mp4") }]);
    let calibration = studio("salsa/cameras.toml");
    let patch = json!({ "camera": cameras, "calibration": calibration, "repeat": true, "pose": { "quality": "fast" } });
    assert_eq!(console.call("PATCH /api/config", patch)["kinds"], json!(["file", "file"]));
    tracking(&console);
    let take = console.call("POST /api/recording", Value::Null)["path"].take();
    console.refuses("POST /api/recording", Value::Null, 400, "already");
    pictures_have_their_keypoints(&console);
    metrics_follow_the_status(&console);

    console.call("POST /api/hold", Value::Null);
    let held = console.get("/api/scene")["dancer"].take();
    console.wait_for_rest();
    assert_eq!(console.get("/api/scene")["dancer"], held);
    console.call("DELETE /api/hold", Value::Null);
    console.wait_for_movement();

    console.call("POST /api/calibration", Value::Null);
    assert!(console.get("/api/status")["calibration"]["guidance"]["message"].is_string());
    console.call("DELETE /api/calibration", Value::Null);
    assert_eq!(console.get("/api/status")["calibration"]["guidance"], Value::Null);

    assert_eq!(console.call("DELETE /api/recording", Value::Null)["path"], take);
    succeeds(duetcap().arg("export").arg(console.path(take.as_str().unwrap())).arg("-o").arg(console.path("take.csv")));
    assert!(console.text("take.csv").lines().count() > 3);

    console.wait("the dancer's lengths", || console.get("/api/status")["dancer"]["lengths"].is_object());
    let dancer = console.call("POST /api/dancer", json!({ "name": "さくら" }))["path"].take();
    let lengths = || console.get("/api/status")["dancer"]["lengths"].take();
    let first = lengths();
    console.call("DELETE /api/dancer", Value::Null);
    console.wait("the dancer to be measured again", || lengths().is_object() && lengths() != first);
    console.call("PATCH /api/config", json!({ "dancer": dancer }));

    // Recentring moves the cameras, so saving writes a calibration, and not over the one that was read.
    let camera = |console: &Console| -> Vec<f64> {
        serde_json::from_value(console.get("/api/scene")["cameras"][0]["position"].take()).unwrap()
    };
    let before = camera(&console);
    console.wait("recentring", || console.send("POST /api/recentre", &[], "").status == 200);
    let moved = camera(&console);
    assert_ne!(moved, before);
    let saved = console.call("POST /api/save", Value::Null);
    assert!(saved["config"]["calibration"].as_str().unwrap().ends_with("cameras-001.toml"), "{saved}");

    console.restart();
    tracking(&console);
    assert_eq!(console.get("/api/config"), saved);
    assert!(camera(&console).iter().zip(moved).all(|(now, then)| (now - then).abs() < 1e-3));
}

fn pictures_have_their_keypoints(console: &Console) {
    let answer = console.send("GET /api/picture?camera=1", &[], "");
    let picture = image::load_from_memory(&answer.body).unwrap();
    assert_eq!([picture.width(), picture.height()], [640, 360]);
    let view: Value = serde_json::from_str(answer.header("duetcap-view").unwrap()).unwrap();
    assert_eq!(view["size"], json!([1280, 720]));
    let row = |joint: &str| view["keypoints"][joint][1].as_f64().unwrap();
    assert!(row("head") < row("pelvis") && row("pelvis") < row("left_ankle"), "{view}");
}

fn metrics_follow_the_status(console: &Console) {
    let poses = console.get("/api/status")["poses"].as_f64().unwrap();
    let text = console.send("GET /metrics", &[], "").text();
    let value = |name: &str| -> f64 {
        text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).expect(&text).parse().unwrap()
    };
    assert!(value("duetcap_poses_total") >= poses);
    assert!(value(r#"duetcap_camera_frames_total{camera="a \"b\"\\\n"}"#) > 0.0);
    assert_eq!([value("duetcap_recording"), value("duetcap_held")], [1.0, 0.0]);
}
