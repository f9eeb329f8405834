//! `duetcap animate`, and avatars that follow a tracked dancer.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use duetcap::body::{Bone, PerBone};
use duetcap::formats::{bvh, character, gltf};
use duetcap::{animate, rig};
use nalgebra::Vector3;

use crate::support::{duetcap, fails, ffmpeg, repository, studio, succeeds};

/// The command with these arguments, in a folder that holds `wave.toml` and its own cache.
fn animate(folder: &Path, arguments: &str) -> Command {
    fs::copy(repository("config/wave.keys.toml"), folder.join("wave.toml")).unwrap();
    let mut command = duetcap();
    command.current_dir(folder).env("XDG_CACHE_HOME", folder.join("cache")).arg("animate").args(arguments.split(' '));
    command
}

/// The humanoid joints in each frame of a BVH file, in leg lengths.
fn bvh_joints(path: &Path) -> Vec<PerBone<Vector3<f32>>> {
    let (mut rig, motion) = bvh::read(path).unwrap();
    animate::recognise(&mut rig, &Default::default()).unwrap();
    let (leg, mut frames) = (animate::Humanoid::new(&rig).unwrap().leg_length(), Vec::new());
    let joints = motion.poses.iter().map(|pose| {
        animate::world_from_bones(&rig, pose, &mut frames);
        PerBone::from_fn(|bone| frames[rig.humanoid[bone].unwrap()].translation.vector / leg)
    });
    joints.collect()
}

/// The right hand's place from the hips.
fn right_hand(path: &Path) -> Vec<Vector3<f32>> {
    bvh_joints(path).iter().map(|joints| joints[Bone::RightHand] - joints[Bone::Hips]).collect()
}

#[test]
fn keyframes_loop_on_the_mannequin_and_come_back_through_bvh_and_vmd() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    succeeds(&mut animate(
        folder,
        "mannequin --motion wave.toml --repeat 2 -o a.glb -o a.rrd -o a.vrma -o a.bvh -o a.vmd",
    ));
    let wave = right_hand(&folder.join("a.bvh"));
    assert_eq!(wave.len(), 73);
    assert!(wave.iter().all(|hand| hand.x < -0.3 && hand.z > 0.55), "the right hand is not raised: {wave:?}");
    assert!((wave[0] - wave[18]).norm() > 0.15 && (wave[0] - wave[36]).norm() < 1e-3);
    assert!(fs::metadata(folder.join("a.rrd")).unwrap().len() > 100_000);

    for motion in ["a.bvh", "a.vmd"] {
        succeeds(&mut animate(folder, &format!("a.glb --motion {motion} --fps 60 -o again.bvh")));
        let again = right_hand(&folder.join("again.bvh"));
        assert_eq!(again.len(), 145);
        assert!(
            wave.iter().zip(again.iter().step_by(2)).all(|(first, second)| (first - second).norm() < 0.02),
            "{motion}"
        );
    }
}

#[test]
fn a_bare_mesh_is_rigged_once_and_again_if_it_or_its_cache_changes() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mesh) = (folder.path(), rig::mannequin());
    let save = |scale: f32| {
        let vertices = mesh.positions.iter().map(|point| format!("v {} {} {}\n", point.x * scale, point.y, point.z));
        let faces = mesh.triangles.iter().map(|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1));
        fs::write(folder.join("body.obj"), vertices.chain(faces).collect::<String>()).unwrap();
    };
    let dance = || {
        succeeds(&mut animate(folder, "body.obj --motion wave.toml -o a.glb"));
        fs::read(folder.join("a.glb")).unwrap()
    };
    save(1.0);
    let first = dance();
    // Only Linux lets a test move the cache.
    if cfg!(target_os = "linux") {
        let entry = fs::read_dir(folder.join("cache/duetcap/rigs")).unwrap().next().unwrap().unwrap().path();
        let written = fs::metadata(&entry).unwrap().modified().unwrap();
        assert!(dance() == first && fs::metadata(&entry).unwrap().modified().unwrap() == written);
        fs::write(&entry, "damaged").unwrap();
    }
    assert!(dance() == first);
    save(1.1);
    assert!(dance() != first);
}

#[test]
fn a_bone_can_be_listed_and_chosen() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut avatar) = (folder.path(), character::load(None).unwrap());
    avatar.bones[avatar.humanoid[Bone::Head].unwrap()].name = "Kopf".into();
    gltf::write(&folder.join("a.glb"), &avatar, None).unwrap();
    let part = |arguments| {
        let list = succeeds(&mut animate(folder, arguments));
        list.lines().find(|line| line.ends_with("Kopf")).unwrap().split_whitespace().next().unwrap().to_owned()
    };
    assert_eq!(part("a.glb --list-bones"), "head");
    assert_eq!(part("a.glb --list-bones --bone neck=Kopf"), "neck");
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (name, content) in [
        ("empty.vrm", ""),
        ("cut.glb", "glTF\x02\0\0\0"),
        ("cut.pmx", "PMX "),
        ("typo.toml", "[[key]]\ntime = 0\nrotations.heed = [0, 0, 1]"),
    ] {
        fs::write(folder.join(name), content).unwrap();
    }
    for (arguments, causes) in [
        ("empty.vrm --motion wave.toml", ["empty.vrm", "empty"]),
        ("cut.glb --motion wave.toml", ["cut.glb", "cut short"]),
        ("cut.pmx --motion wave.toml", ["cut.pmx", "not a whole PMX"]),
        ("hero.fbx --motion wave.toml", ["hero.fbx", ".vrm"]),
        ("mannequin --motion typo.toml", ["typo.toml", "\"heed\""]),
        ("mannequin --motion dance.fbx", ["dance.fbx", ".bvh"]),
        ("cut.glb --motion wave.toml -o cut.glb", ["cut.glb", "input"]),
    ] {
        let message = fails(&mut animate(folder, &format!("{arguments} -o out.glb")));
        assert!(causes.iter().all(|cause| message.contains(cause)), "{message}");
        assert!(!folder.join("out.glb").exists());
    }
}

#[test]
fn the_mannequins_limbs_point_within_three_degrees_of_the_tracked_dancers() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for name in ["a.mp4", "b.mp4"] {
        let clip = ["-t", "6", "-c", "copy", name];
        succeeds(ffmpeg().current_dir(folder).arg("-i").arg(studio("salsa").join(name)).args(clip));
    }
    let arguments = "track --camera a.mp4 --camera b.mp4 -o dancer.csv -o avatar.bvh --calibration";
    succeeds(duetcap().current_dir(folder).args(arguments.split(' ')).arg(studio("salsa/cameras.toml")));

    let avatar = bvh_joints(&folder.join("avatar.bvh"));
    let mut table = csv::Reader::from_path(folder.join("dancer.csv")).unwrap();
    let rows: Vec<HashMap<String, f32>> = table.deserialize().map(Result::unwrap).collect();
    assert!(rows.len() >= 180);
    let limbs = [
        [("shoulder", "UpperArm"), ("elbow", "LowerArm"), ("wrist", "Hand")],
        [("hip", "UpperLeg"), ("knee", "LowerLeg"), ("ankle", "Foot")],
    ];
    for row in &rows {
        let joints = &avatar[(row["time"] * 30.0).round() as usize];
        for (side, pair) in
            limbs.iter().flat_map(|limb| limb.windows(2)).flat_map(|pair| [("left", pair), ("right", pair)])
        {
            let dancer =
                |end: usize| Vector3::from(["x", "y", "z"].map(|axis| row[&format!("{side}_{}_{axis}", pair[end].0)]));
            let avatar = |end: usize| joints[Bone::from_name(&format!("{side}{}", pair[end].1)).unwrap()];
            let degrees = (dancer(1) - dancer(0)).angle(&(avatar(1) - avatar(0))).to_degrees();
            assert!(degrees < 3.0, "{side} {} is {degrees}° off at {} s", pair[0].1, row["time"]);
        }
    }
}
