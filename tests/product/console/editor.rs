//! The pose editor's calls, and the avatar that it draws.

use serde_json::{Value, json};

use super::client::Console;
use crate::support::{duetcap, succeeds};

/// The left arm goes from straight up to straight down.
fn arm_swing() -> Value {
    let key = |time: f64, degrees: f64| json!({ "time": time, "ease": "smooth", "root": null, "rotations": { "leftUpperArm": [0.0, degrees, 0.0] } });
    json!({ "loop": true, "duration": 2.0, "key": [key(0.0, -89.0), key(1.0, 89.0)] })
}

/// Metres that the left hand is above the left shoulder.
fn hand_rise(console: &Console) -> f64 {
    let (avatar, scene) = (console.get("/api/avatar"), console.get("/api/scene"));
    let height = |name: &str| {
        let index = avatar["bones"].as_array().unwrap().iter().position(|bone| bone["name"] == name).unwrap();
        let [x, y, z, w, _, _, rise]: [f64; 7] = serde_json::from_value(scene["moves"][index].clone()).unwrap();
        let rest: nalgebra::Point3<f64> = serde_json::from_value(avatar["bones"][index]["position"].clone()).unwrap();
        (nalgebra::UnitQuaternion::from_quaternion([x, y, z, w].into()) * rest).z + rise
    };
    height("leftHand") - height("leftUpperArm")
}

#[test]
fn keyframes_pose_the_avatar_and_play() {
    let console = Console::start("", &["run"]);
    console.call("POST /api/editor", json!({ "keyframes": arm_swing() }));
    assert!(hand_rise(&console) > 0.4);
    console.call("POST /api/editor", json!({ "keyframes": arm_swing(), "play": true }));
    console.wait("the arm to fall", || hand_rise(&console) < 0.0);
    console.wait("the loop to come round", || hand_rise(&console) > 0.0);
    console.call("POST /api/editor", json!({ "keyframes": arm_swing(), "time": 1 }));
    console.wait_for_rest();
    assert!(hand_rise(&console) < -0.4);

    let unknown = json!({ "keyframes": { "key": [{ "time": 0, "rotations": { "tail": [0, 0, 1] } }] } });
    console.refuses("POST /api/editor", unknown, 400, "tail");
    assert_eq!(console.get("/api/status")["editing"], true);
    console.call("DELETE /api/editor", Value::Null);
    assert_eq!(console.get("/api/status")["editing"], false);
}

#[test]
fn a_saved_file_opens_and_animates_and_is_replaced_only_on_request() {
    let console = Console::start("", &["run"]);
    let save = |name: &str, replace: bool| json!({ "name": name, "replace": replace, "keyframes": arm_swing() });
    console.call("POST /api/keyframes", save("swing", false));
    assert_eq!(console.get("/api/keyframes?path=keyframes/swing.keys.toml"), arm_swing());
    let animate = ["animate", "mannequin", "--motion", "keyframes/swing.keys.toml", "-o", "swing.bvh"];
    succeeds(duetcap().current_dir(console.path("")).args(animate));

    console.refuses("POST /api/keyframes", save("swing.keys.toml", false), 409, "exists");
    console.call("POST /api/keyframes", save("swing", true));
    for name in ["", "../outside", "a\\b", ".hidden", &"long".repeat(20)] {
        console.refuses("POST /api/keyframes", save(name, true), 400, "give a name");
    }
    console.refuses("POST /api/keyframes", json!({ "name": "empty", "keyframes": {} }), 400, "no [[key]]");
    assert_eq!(std::fs::read_dir(console.path("keyframes")).unwrap().count(), 1);
}

#[test]
fn a_file_that_is_not_keyframes_is_not_quoted() {
    let console = Console::start("", &["run"]);
    for (name, text) in [("private.toml", "password = 'secret'"), ("private.txt", "my secret words")] {
        std::fs::write(console.path(name), text).unwrap();
        let answer = console.send(&format!("GET /api/keyframes?path={name}"), &[], "");
        assert_eq!(answer.status, 400);
        assert!(answer.text().contains(name) && !answer.text().contains("secret"), "{}", answer.text());
    }
}

#[test]
fn the_mesh_is_whole_and_another_avatar_has_another_revision() {
    let console = Console::start("", &["run"]);
    let (avatar, mesh) = (console.get("/api/avatar"), console.send("GET /api/avatar/mesh", &[], "").body);
    let (count, words) = (avatar["vertices"].as_u64().unwrap(), mesh.as_chunks::<4>().0);
    let (vertices, corners) = words.split_at(20 * count as usize);
    let weight = |vertex: &[[u8; 4]]| vertex[16..].iter().map(|&word| f32::from_le_bytes(word)).sum::<f32>();
    assert!(vertices.chunks(20).all(|vertex| (weight(vertex) - 1.0).abs() < 1e-3));
    assert!(!corners.is_empty() && corners.len() % 3 == 0);
    assert!(corners.iter().all(|&corner| u64::from(u32::from_le_bytes(corner)) < count));

    assert_eq!(console.get("/api/scene")["avatar"], avatar["revision"]);
    console.call("POST /api/keyframes", json!({ "name": "swing", "keyframes": arm_swing() }));
    let animate = ["animate", "mannequin", "--motion", "keyframes/swing.keys.toml", "-o", "other.glb"];
    succeeds(duetcap().current_dir(console.path("")).args(animate));
    console.call("PATCH /api/config", json!({ "avatar": "other.glb" }));
    assert_ne!(console.get("/api/scene")["avatar"], avatar["revision"]);
}
