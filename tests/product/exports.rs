//! The files that `-o` writes.

use std::fs;
use std::path::Path;
use std::process::Command;

use duetcap::body::Joint;
use nalgebra::Point3;

use crate::support::{duetcap, fails, ffmpeg, joint_path, studio, succeeds};

/// Adds the salsa scene's videos and calibration.
pub fn salsa(command: &mut Command) -> &mut Command {
    with_videos(command, &studio("salsa"))
}

/// Adds a second of the salsa scene, which is cut into a folder.
pub fn clip<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    for video in ["a.mp4", "b.mp4"] {
        let mut cut = ffmpeg();
        cut.args(["-ss", "3", "-i"]).arg(studio("salsa").join(video));
        succeeds(cut.args(["-frames:v", "30", "-preset", "ultrafast"]).arg(folder.join(video)));
    }
    with_videos(command, folder)
}

fn with_videos<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    command.arg("--camera").arg(folder.join("a.mp4")).arg("--camera").arg(folder.join("b.mp4"));
    command.arg("--calibration").arg(studio("salsa/cameras.toml"))
}

/// The time and the left wrist of each row of a joints CSV.
pub fn wrists(path: &Path) -> Vec<(f64, Option<Point3<f64>>)> {
    let rows = joint_path(path, Joint::LeftWrist).into_iter();
    rows.map(|(time, wrist)| (time, (!wrist.x.is_nan()).then_some(wrist))).collect()
}

#[test]
fn one_pass_writes_every_format_and_the_motions_play_back() {
    let folder = tempfile::tempdir().unwrap();
    let output = |extension: &str| folder.path().join("新しい folder/dance").with_extension(extension);
    let mut track = duetcap();
    clip(track.arg("track"), folder.path());
    for extension in ["csv", "trc", "BVH", "glb", "vrma", "vmd", "rrd"] {
        track.arg("-o").arg(output(extension));
    }
    succeeds(&mut track);
    for (extension, signature) in [("glb", "glTF"), ("vrma", "glTF"), ("rrd", "RRF2"), ("vmd", "Vocaloid")] {
        assert!(fs::read(output(extension)).unwrap().starts_with(signature.as_bytes()), "{extension}");
    }

    let (dancer, trc) = (wrists(&output("csv")), fs::read_to_string(output("trc")).unwrap());
    let rows: Vec<Vec<&str>> = trc.lines().map(|line| line.split('\t').collect()).collect();
    let column = rows[3].iter().position(|name| *name == "LWrist").unwrap();
    assert_eq!((&rows[2][..3], rows.len(), dancer.len()), (&["30", "30", "30"][..], 35, 30));
    let marker = Point3::from([0, 1, 2].map(|axis| rows[34][column + axis].parse::<f64>().unwrap()));
    assert!((marker - dancer[29].1.unwrap().yzx()).norm() < 1e-3);

    // The mannequin has other proportions, and a motion that is played is put on the middle of the stage.
    let travel = |rows: &[(f64, Option<Point3<f64>>)]| rows[29].1.unwrap() - rows[5].1.unwrap();
    assert!(travel(&dancer).norm() > 0.3);
    for extension in ["BVH", "vmd"] {
        let played = output("played.csv");
        succeeds(duetcap().args(["animate", "mannequin", "--motion"]).arg(output(extension)).arg("-o").arg(&played));
        assert!((travel(&wrists(&played)) - travel(&dancer)).norm() < 0.15, "{extension}");
    }
}

#[test]
fn a_bad_output_name_is_refused_before_the_work() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("avatar.glb");
    fs::write(&input, "precious").unwrap();
    fs::create_dir(folder.path().join("folder.csv")).unwrap();
    for (output, cause) in [
        ("dance.fbx", "must be one of .csv"),
        ("folder.csv", "it is a folder"),
        ("folder.csv/../avatar.glb", "it is an input"),
        ("avatar.glb/dance.csv", "cannot write"),
    ] {
        let mut export = duetcap();
        export.args(["export", "absent.mcap", "--avatar"]).arg(&input).arg("-o").arg(folder.path().join(output));
        let said = fails(&mut export);
        assert!(said.contains(output) && said.contains(cause), "{said}");
    }
    assert_eq!(fs::read_to_string(input).unwrap(), "precious");
}
