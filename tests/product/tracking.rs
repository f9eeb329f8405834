//! The real model on real video, against the scene's truth.

use std::ops::Range;
use std::path::{Path, PathBuf};

use duetcap::body::Joint::{self, *};
use nalgebra::Point3;
use tempfile::{TempDir, tempdir};

use crate::support::{clip, duetcap, fails, ffmpeg, joint_path, studio, succeeds};

const LIMBS: [Joint; 6] = [LeftShoulder, LeftElbow, LeftWrist, LeftHip, LeftKnee, LeftAnkle];

/// The limbs' joints in each row of a CSV, with NaN for an empty cell.
#[derive(PartialEq)]
struct Rows(Vec<Vec<Point3<f64>>>);

impl Rows {
    fn read(path: &Path) -> Self {
        let joints = LIMBS.into_iter().chain(LIMBS.map(Joint::mirror));
        let paths: Vec<_> = joints.map(|joint| joint_path(path, joint)).collect();
        Self((0..paths[0].len()).map(|row| paths.iter().map(|path| path[row].1).collect()).collect())
    }

    /// The mean error in millimetres over these seconds of the salsa.
    fn error(&self, seconds: Range<f64>) -> f64 {
        let (truth, rows) = (Self::read(&studio("salsa/truth.csv")), rows(seconds));
        let pairs = self.0[rows.clone()].iter().flatten().zip(truth.0[rows.clone()].iter().flatten());
        pairs.map(|(found, truth)| (found - truth).norm()).sum::<f64>() / (12 * rows.len()) as f64 * 1e3
    }

    /// The furthest in millimetres that a hip moves in one frame.
    fn longest_step(&self, seconds: Range<f64>) -> f64 {
        self.0[rows(seconds)].windows(2).map(|pair| (pair[1][3] - pair[0][3]).norm() * 1e3).fold(0.0, f64::max)
    }
}

fn rows(seconds: Range<f64>) -> Range<usize> {
    (seconds.start * 30.0) as usize..(seconds.end * 30.0) as usize
}

/// The first seconds of the salsa, each camera through its own ffmpeg filters.
struct Salsa {
    folder: TempDir,
    videos: [PathBuf; 2],
}

impl Salsa {
    fn new(seconds: f64, filters: [&str; 2]) -> Self {
        let folder = tempdir().unwrap();
        let video = |name: &str, filters| clip(&format!("salsa/{name}"), seconds, filters, folder.path().join(name));
        Self { videos: [video("a.mp4", filters[0]), video("b.mp4", filters[1])], folder }
    }

    fn command(&self) -> std::process::Command {
        let mut command = duetcap();
        command.args(["track", "--height", "1.719", "--calibration"]).arg(studio("salsa/cameras.toml"));
        command.arg("--camera").arg(&self.videos[0]).arg("--camera").arg(&self.videos[1]);
        command.arg("-o").arg(self.folder.path().join("joints.csv"));
        command
    }

    /// The rows, and all that the program printed.
    fn track(&self, options: &[&str]) -> (Rows, String) {
        let printed = succeeds(self.command().args(options));
        (Rows::read(&self.folder.path().join("joints.csv")), printed)
    }
}

fn black(seconds: Range<f64>) -> String {
    format!("drawbox=color=black:t=fill:enable='gte(t,{})*lt(t,{})'", seconds.start, seconds.end)
}

#[track_caller]
fn assert_below(value: f64, limit: f64) {
    assert!(value < limit, "{value} is not below {limit}");
}

#[test]
fn every_quality_follows_the_dancer_and_the_best_is_best() {
    let salsa = Salsa::new(2.5, ["null"; 2]);
    let error = |options: &[&str]| salsa.track(options).0.error(0.5..2.5);
    let (fast, balanced) = (error(&["--quality", "fast"]), error(&[]));
    assert_below(fast, 45.0);
    assert_below(balanced, 38.0);
    assert_below(error(&["--quality", "best", "--smooth"]), fast.min(balanced));
}

#[test]
fn a_row_depends_on_no_later_frame() {
    let [whole, cut] = ["null", &black(1.0..9.0)].map(|filter| {
        // Without loss, so that the frames before the cut are the very same.
        let salsa = Salsa::new(1.5, ["null"; 2]);
        for (video, name) in salsa.videos.iter().zip(["salsa/a.mp4", "salsa/b.mp4"]) {
            let mut ffmpeg = ffmpeg();
            ffmpeg.args(["-t", "1.5", "-i"]).arg(studio(name));
            succeeds(ffmpeg.args(["-vf", filter, "-preset", "ultrafast", "-qp", "0"]).arg(video));
        }
        salsa.track(&[]).0
    });
    assert!(whole.0[..30] == cut.0[..30]);
    assert!(whole.0[30] != cut.0[30]);
}

#[test]
fn one_camera_goes_black_for_three_seconds() {
    let (rows, _) = Salsa::new(8.0, ["null", &black(3.0..6.0)]).track(&[]);
    assert_below(rows.error(3.0..6.0), 200.0);
    assert_below(rows.longest_step(0.5..8.0), 80.0);
    assert_below(rows.error(6.7..8.0), 38.0);
}

#[test]
fn in_a_blackout_the_pose_is_held_and_then_found_again() {
    let dark = black(1.5..3.0);
    let (rows, _) = Salsa::new(5.0, [&dark; 2].map(String::as_str)).track(&[]);
    assert_below(rows.longest_step(2.0..3.0), 0.1);
    assert_below(rows.longest_step(0.5..5.0), 120.0);
    assert_below(rows.error(4.0..5.0), 40.0);
}

#[test]
fn stays_on_the_dancer_while_a_bystander_crosses_in_front() {
    // Another dancer, larger since he is nearer, slides across the whole picture between 1 s and 5 s.
    let other = studio("indian/b.mp4").display().to_string().replace('\\', "/").replace(':', "\\:");
    let crossing = format!(
        "movie='{other}',crop=230:560:525:90,scale=260:-2[other];[in][other]overlay=1280-(t-1)*385:60:shortest=1"
    );
    let (rows, _) = Salsa::new(6.0, [&crossing, "null"]).track(&[]);
    assert_below(rows.error(1.0..5.0), 80.0);
    assert_below(rows.longest_step(0.5..6.0), 100.0);
    assert_below(rows.error(5.0..6.0), 38.0);
}

#[test]
fn an_empty_stage_gives_empty_rows_and_says_so() {
    let (rows, printed) = Salsa::new(1.0, ["crop=400:225:0:0,scale=1280:720"; 2]).track(&[]);
    assert_eq!(rows.0.len(), 30);
    assert!(rows.0.iter().flatten().all(|joint| joint.x.is_nan()));
    assert!(printed.contains("nobody"), "{printed}");
}

#[test]
fn a_folder_of_assets_works_without_npm_and_a_damaged_model_is_named() {
    let salsa = Salsa::new(1.0, ["null"; 2]);
    let assets = salsa.folder.path().join("モデル files");
    succeeds(duetcap().arg("assets").arg(&assets));
    let mut command = salsa.command();
    command.arg("--assets").arg(&assets).env("XDG_CACHE_HOME", salsa.folder.path().join("no cache"));
    succeeds(&mut command);
    assert!(!salsa.folder.path().join("no cache/duetcap").exists());

    let model = assets.join("pose_landmark_full.tflite");
    std::fs::write(&model, "cut short").unwrap();
    assert!(fails(&mut command).contains("pose_landmark_full.tflite is damaged"));
    std::fs::remove_file(&model).unwrap();
    assert!(fails(&mut command).contains("pose_landmark_full.tflite is missing"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_provider_that_the_runtime_lacks_is_named_with_the_cure() {
    let printed = fails(Salsa::new(0.2, ["null"; 2]).command().args(["--provider", "coreml"]));
    assert!(printed.contains("--provider cpu"), "{printed}");
}
