//! `duetcap rig`.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use duetcap::body::Bone;
use duetcap::formats::{character, gltf};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{duetcap, fails, succeeds};

/// A folder with `body.obj`, the textured mannequin in centimetres facing +X, and `star.obj`, an outline.
fn folder() -> TempDir {
    let (folder, mesh) = (tempfile::tempdir().unwrap(), duetcap::rig::mannequin());
    let mut body = String::from("mtllib body.mtl\nusemtl skin\nvt 0.5 0.5\n");
    for point in &mesh.positions {
        writeln!(body, "v {} {} {}", -100.0 * point.y, 100.0 * point.z, -100.0 * point.x).unwrap();
    }
    for [a, b, c] in mesh.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + 1)) {
        writeln!(body, "f {a}/1 {b}/1 {c}/1").unwrap();
    }
    let corner = |index: u8| {
        let (angle, radius) = (f32::from(index) * std::f32::consts::TAU / 10.0, [100.0, 25.0][usize::from(index % 2)]);
        format!("v {} {}\n", radius * angle.sin(), radius * angle.cos())
    };
    fs::write(folder.path().join("star.obj"), (0..10).map(corner).collect::<String>()).unwrap();
    fs::write(folder.path().join("body.obj"), body).unwrap();
    fs::write(folder.path().join("body.mtl"), "newmtl skin\nmap_Kd skin.png\n").unwrap();
    image::RgbImage::new(4, 4).save(folder.path().join("skin.png")).unwrap();
    folder
}

fn command(folder: &TempDir, words: &str) -> Command {
    let mut command = duetcap();
    command.current_dir(folder).env("XDG_CACHE_HOME", folder.path()).args(words.split(' '));
    command
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn distance(found: &Value, wanted: [f64; 3]) -> f64 {
    (0..3).map(|axis| (found[axis].as_f64().unwrap() - wanted[axis]).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn a_humanoid_is_written_in_every_format() {
    let folder = folder();
    succeeds(&mut command(&folder, "rig body.obj -o a.json -o a.glb a.VRM a.rrd --influences 2"));
    let rig = read_json(&folder.path().join("a.json"));
    assert!(distance(&rig["joints"]["left_elbow"], [-1.6, 139.6, -45.2]) < 3.0, "{rig}");
    assert_eq!((&rig["parents"]["left_elbow"], &rig["up"]), (&json!("left_shoulder"), &json!([0, 1, 0])));

    for name in ["a.glb", "a.VRM"] {
        let avatar = character::load(Some(&folder.path().join(name))).unwrap();
        let elbow = avatar.bones[avatar.humanoid[Bone::LeftLowerArm].unwrap()].position();
        assert!((elbow.x - 0.45).abs() < 0.04 && (elbow.z - 1.38).abs() < 0.04, "{name}: {elbow}");
        assert!(avatar.mesh.parts[0].material.texture.is_some());
        assert!(avatar.skin.iter().all(|binding| binding.weights[2..] == [0.0; 2]));
    }
    assert!(fs::read(folder.path().join("a.rrd")).unwrap().starts_with(b"RRF"));
}

#[test]
fn edited_joints_load_back_whole_or_in_part() {
    let folder = folder();
    let path = |name: &str| folder.path().join(name);
    succeeds(&mut command(&folder, "rig body.obj -o found.json"));
    let mut rig = read_json(&path("found.json"));
    rig["joints"]["left_knee"] = json!([1.0, 60.0, -9.0]);
    fs::write(path("whole.json"), format!("\u{feff}{rig}\r\n")).unwrap();
    fs::write(path("part.json"), r#"{"joints": {"left_knee": [1, 60, -9]}}"#).unwrap();
    for edits in ["whole.json", "part.json"] {
        succeeds(&mut command(&folder, &format!("rig body.obj --joints {edits} -o new.json new.glb")));
        assert_eq!(read_json(&path("new.json")), rig);
        let avatar = gltf::read(&path("new.glb")).unwrap().unwrap();
        let knee = avatar.bones.iter().find(|bone| bone.name == "leftLowerLeg").unwrap();
        assert!((knee.position().z - 0.593).abs() < 0.005, "{knee:?}");
    }
}

#[test]
fn wrong_joints_are_refused_with_the_cause() {
    let folder = folder();
    for (text, cause) in [
        (r#"{"joints": {"left_nee": [1, 60, -9]}}"#, "no joint left_nee"),
        (r#"{"joints": {"left_knee": [1, 60]}}"#, "left_knee must be [x, y, z]"),
        (r#"{"joints": {"left_knee": [10, 600, -90]}}"#, "far outside"),
        (r#"{"version": 2, "joints": {}}"#, "newer"),
        (r#"{"joints": {"#, "line 1"),
    ] {
        fs::write(folder.path().join("edits.json"), text).unwrap();
        let message = fails(&mut command(&folder, "rig body.obj --joints edits.json -o a.glb"));
        assert!(message.contains("edits.json") && message.contains(cause), "{message}");
    }
}

#[test]
fn an_outline_gets_a_branch_for_each_arm_and_can_be_keyframed() {
    let folder = folder();
    succeeds(&mut command(&folder, "rig star.obj -o star.json star.glb"));
    let rig = read_json(&folder.path().join("star.json"));
    let (joints, parents) = (rig["joints"].as_object().unwrap(), rig["parents"].as_object().unwrap());
    let tips: Vec<_> = joints.iter().filter(|(name, _)| parents.values().all(|parent| parent != *name)).collect();
    assert_eq!(tips.len(), 5, "{rig}");
    assert!(
        tips.iter().all(|(_, tip)| distance(tip, [0.0; 3]) > 85.0 && tip[2].as_f64().unwrap().abs() < 1e-3),
        "{rig}"
    );

    let keys = "[[key]]\ntime = 0\nrotations.bone_1 = [0, 0, 0]\n[[key]]\ntime = 1\nrotations.bone_1 = [0, 40, 0]\n";
    fs::write(folder.path().join("wave.toml"), keys).unwrap();
    succeeds(&mut command(&folder, "animate star.glb --motion wave.toml -o a.glb"));
    succeeds(&mut command(&folder, "animate star.obj --motion wave.toml -o b.glb"));
    assert!(fs::read(folder.path().join("b.glb")).unwrap().windows(12).any(|text| text == b"\"animations\""));
}

#[test]
fn bad_requests_write_nothing() {
    let folder = folder();
    fs::write(folder.path().join("empty.ply"), "").unwrap();
    fs::write(folder.path().join("sheet.obj"), "v 0 0 0\nv 1 0 1\nv 0 1 1\nf 1 2 3\n").unwrap();
    fs::write(folder.path().join("mine.json"), "{}").unwrap();
    for (words, cause) in [
        ("star.obj -o a.json a.vrm", "VRM needs a humanoid"),
        ("body.obj -o a.json a.fbx", "a.fbx"),
        ("body.obj --joints mine.json -o a.json ./mine.json", "it is an input"),
        ("body.obj --rays 0 -o a.json", "rays must be"),
        ("body.obj --up -z --facing z -o a.json", "different axes"),
        ("gone.obj -o a.json", "gone.obj"),
        ("empty.ply -o a.json", "empty.ply"),
        ("sheet.obj -o a.json", "sheet.obj: the mesh encloses no space"),
    ] {
        let message = fails(&mut command(&folder, &format!("rig {words}")));
        assert!(message.contains(cause), "{message}");
        assert!(!folder.path().join("a.json").exists());
    }
}

#[test]
fn a_missing_texture_is_a_warning() {
    let folder = folder();
    fs::remove_file(folder.path().join("skin.png")).unwrap();
    assert!(succeeds(&mut command(&folder, "rig body.obj -o a.glb")).contains("skin.png"));
}
