//! `duetcap calibrate`, and calibrations in use, with the real model on small copies of a scene.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use duetcap::body::Joint;
use duetcap::calibrate::Calibration;
use duetcap::calibrate::synthetic::Errors;
use duetcap::formats::calibration::{self, Feed};
use nalgebra::{Isometry3, UnitQuaternion, Vector3};
use tempfile::{TempDir, tempdir};

use crate::support::{self, duetcap, fails, joint_path, set_display_matrix, studio, succeeds};

/// Every other frame at half the size, which the model needs a quarter of the time for.
const SMALL: &str = "framestep=2,scale=640:360";

/// Ten seconds of a scene's video after these ffmpeg filters, under a name whose stem is the camera's.
fn clip(folder: &TempDir, source: &str, filters: &str, name: &str) -> PathBuf {
    support::clip(source, 10.0, filters, folder.path().join(name))
}

/// Both videos of the ballet, made small and then filtered.
fn ballet(folder: &TempDir, filters: [&str; 2]) -> [PathBuf; 2] {
    let video =
        |name: &str, filters: &str| clip(folder, &format!("ballet/{name}"), &format!("{SMALL},{filters}"), name);
    [video("a.mp4", filters[0]), video("b.mp4", filters[1])]
}

fn command(verb: &str, videos: &[PathBuf; 2], output: &Path) -> Command {
    let mut command = duetcap();
    command.args([verb, "--height", "1.725", "-o"]).arg(output);
    for video in videos {
        command.arg("--camera").arg(video);
    }
    command
}

fn read(path: &Path, size: Option<[u32; 2]>) -> Calibration {
    let feeds = ["a", "b"].map(|name| Feed { name: name.to_owned(), size });
    calibration::read(path).unwrap().calibration(&feeds).unwrap()
}

fn truth() -> Calibration {
    read(&studio("ballet/cameras.toml"), Some([640, 360]))
}

/// The limits are for ten seconds of small video, which give a usable calibration and no better.
#[track_caller]
fn assert_usable(truth: &Calibration, found: &Calibration) {
    let errors = Errors::new(&truth.cameras, &found.cameras);
    assert!(errors.rotation < 4.0 && errors.position < 0.15 && errors.focal < 0.15, "{errors:?}");
    assert!(errors.tilt < 3.5 && errors.height < 0.25 && errors.offset < 0.01, "{errors:?}");
}

/// The mean distance in metres of the left knee from the truth, in the rows from a time on.
fn knee_error(joints: &Path, since: f64, measure: fn(Vector3<f64>) -> f64) -> f64 {
    let [truth, found] = [&studio("ballet/truth.csv"), joints].map(|table| joint_path(table, Joint::LeftKnee));
    let rows = found.iter().filter(|(time, _)| *time >= since);
    let errors: Vec<_> = rows.map(|(time, knee)| measure(knee - truth[(time * 30.0).round() as usize].1)).collect();
    errors.iter().sum::<f64>() / errors.len() as f64
}

#[test]
fn known_lenses_at_another_resolution_and_a_file_started_late() {
    let folder = tempdir().unwrap();
    let videos = ballet(&folder, ["null", "trim=start=2,setpts=PTS-STARTPTS"]);
    let [output, dancer] = ["本番 cameras.toml", "dancer.toml"].map(|name| folder.path().join(name));
    let mut calibrate = command("calibrate", &videos, &output);
    let said = succeeds(calibrate.arg("--lenses").arg(studio("ballet/cameras.toml")).arg("--save-dancer").arg(&dancer));
    assert!(said.contains("The calibration is") && said.contains("Floor: level to ±"), "{said}");
    let (mut truth, found) = (truth(), read(&output, None));
    truth.cameras[1].time_offset += 2.0;
    assert_usable(&truth, &found);
    assert_eq!(found.cameras[1].lens, truth.cameras[1].lens);
    assert_eq!(calibration::read_dancer(&dancer).unwrap(), found.dancer);
    assert!((0.35..0.42).contains(&found.dancer.lengths.unwrap().thigh));
}

#[test]
fn a_camera_upside_down_and_a_mirrored_one_at_another_rate() {
    let folder = tempdir().unwrap();
    let a = clip(&folder, "ballet/a.mp4", &format!("{SMALL},hflip,vflip"), "a.mp4");
    let b = clip(&folder, "ballet/b.mp4", "select='mod(n,3)',scale=640:360,hflip", "b.mp4");
    let output = folder.path().join("cameras.toml");
    assert!(succeeds(&mut command("calibrate", &[a, b], &output)).contains("camera b is the mirror image"));
    let (mut truth, found) = (truth(), read(&output, None));
    truth.cameras[0].camera_from_world.append_rotation_mut(&UnitQuaternion::new(Vector3::z() * std::f64::consts::PI));
    // The first frame was dropped, and a file's times count from its first.
    truth.cameras[1].time_offset += 1.0 / 30.0;
    assert_usable(&truth, &found);
    assert!(found.cameras[1].mirrored);
}

#[test]
fn phones_on_their_side_in_pixels_or_only_in_metadata() {
    let folder = tempdir().unwrap();
    let ([a, b], output) = (ballet(&folder, ["transpose=clock"; 2]), folder.path().join("cameras.toml"));
    // Only b is turned back.
    set_display_matrix(&b, [[0, -1], [1, 0]]);
    succeeds(&mut command("calibrate", &[a, b], &output));
    let (mut truth, found) = (truth(), read(&output, None));
    let quarter = UnitQuaternion::new(Vector3::z() * std::f64::consts::FRAC_PI_2);
    truth.cameras[0].camera_from_world.append_rotation_mut(&quarter);
    assert_usable(&truth, &found);
}

#[test]
fn a_refusal_says_what_to_do_and_leaves_the_old_file() {
    let folder = tempdir().unwrap();
    let output = folder.path().join("cameras.toml");
    fs::write(&output, "old").unwrap();
    let video = |source: &str, filters: &str, name: &str| {
        clip(&folder, source, &format!("framestep=4,scale=640:360,{filters}"), name)
    };
    let frozen = "trim=end_frame=1,tpad=stop_mode=clone:stop=36,noise=alls=8:allf=t";
    let dancing = video("ballet/a.mp4", "null", "dancing.mp4");
    let cases = [
        ([video("ballet/a.mp4", frozen, "a.mp4"), video("ballet/b.mp4", frozen, "b.mp4")], "does not move"),
        ([dancing.clone(), video("ballet/b.mp4", "drawbox=t=fill", "dark.mp4")], "camera dark does not see the dancer"),
        ([dancing.clone(), video("salsa/b.mp4", "null", "other.mp4")], "do not show the same movement"),
        ([dancing, video("ballet/a.mp4", "crop=600:360", "near.mp4")], "60° to 120° apart"),
    ];
    for (videos, advice) in cases {
        let said = fails(&mut command("calibrate", &videos, &output));
        assert!(said.contains(advice), "{said}");
        assert_eq!(fs::read_to_string(&output).unwrap(), "old");
    }
}

#[test]
fn bad_names_and_shapes_are_refused_before_any_work() {
    let folder = tempdir().unwrap();
    let lenses = folder.path().join("lenses.toml");
    fs::copy(studio("ballet/cameras.toml"), &lenses).unwrap();
    let videos = [studio("ballet/a.mp4"), clip(&folder, "ballet/b.mp4", "trim=end=0.2,crop=960:720", "b.mp4")];
    for (output, cause) in
        [("x.json", ".toml"), ("lenses.toml", "is an input"), ("x.toml", "camera b was calibrated at")]
    {
        let said = fails(command("calibrate", &videos, &folder.path().join(output)).arg("--lenses").arg(&lenses));
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn a_foreign_world_in_another_order_is_levelled_and_a_new_dancer_measured() {
    let (folder, mut foreign) = (tempdir().unwrap(), truth());
    let videos = ballet(&folder, ["trim=end=7"; 2]);
    foreign.cameras.reverse();
    for (camera, name) in foreign.cameras.iter_mut().zip(["left", "right"]) {
        camera.name = name.to_owned();
        camera.camera_from_world *= Isometry3::new(Vector3::new(0.5, 0.0, 1.0), Vector3::x() * 1.57);
        camera.camera_from_world.translation.vector *= 1000.0;
    }
    let [path, output, joints] = ["foreign.toml", "ours.toml", "joints.csv"].map(|name| folder.path().join(name));
    calibration::write(&path, &foreign).unwrap();
    succeeds(command("calibrate", &videos, &output).arg("--calibration").arg(&path));
    let found = read(&output, None);
    assert_usable(&truth(), &found);
    assert!(found.levelled && found.dancer.lengths.is_some());
    succeeds(command("track", &videos, &joints).arg("--calibration").arg(&path));
    assert!(knee_error(&joints, 0.5, |error| error.z.abs()) < 0.06);
}

#[test]
fn a_camera_bumped_mid_show_is_repaired_and_the_saved_file_stays() {
    let folder = tempdir().unwrap();
    // From 3 s on, the corners of the picture show what a camera panned by 3° would.
    let corner = |x: f64, y: f64| {
        let lens = truth().cameras[0].lens;
        lens.project(&(UnitQuaternion::new(Vector3::y() * 3_f64.to_radians()) * lens.unproject(&[x, y].into())).into())
            .unwrap()
    };
    let corners = [(0.0, 0.0), (640.0, 0.0), (0.0, 360.0), (640.0, 360.0)].map(|(x, y)| corner(x, y));
    let pan = corners.map(|pixel| format!("{}:{}", pixel.x, pixel.y)).join(":");
    let videos = ballet(&folder, [&format!("perspective={pan}:enable='gt(t,3)'"), "null"]);
    let [saved, joints] = ["cameras.toml", "joints.csv"].map(|name| folder.path().join(name));
    fs::copy(studio("ballet/cameras.toml"), &saved).unwrap();
    let said = succeeds(command("track", &videos, &joints).arg("--calibration").arg(&saved));
    assert!(said.contains("camera a was bumped by"), "{said}");
    assert!(knee_error(&joints, 5.0, |error| error.norm()) < 0.08);
    assert_eq!(fs::read(&saved).unwrap(), fs::read(studio("ballet/cameras.toml")).unwrap());
}
