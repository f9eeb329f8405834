//! What the tests share: the program, the bundled scenes, and the joints CSV.

use std::path::{Path, PathBuf};
use std::process::Command;

use duetcap::body::Joint;
use nalgebra::Point3;

/// A path inside the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of a rendered scene, such as `salsa/a.mp4`.
pub fn studio(path: &str) -> PathBuf {
    repository("studio").join(path)
}

/// The program, ready for arguments.
pub fn duetcap() -> Command {
    Command::new(env!("CARGO_BIN_EXE_duetcap"))
}

/// Runs a command that must succeed, and returns all that it printed.
pub fn succeeds(command: &mut Command) -> String {
    finishes(command, true)
}

/// Runs a command that must fail without a panic, and returns all that it printed.
pub fn fails(command: &mut Command) -> String {
    finishes(command, false)
}

fn finishes(command: &mut Command, success: bool) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.success(), success, "{command:?} printed:\n{text}");
    assert!(!text.contains("panicked"), "{command:?} printed:\n{text}");
    text
}

/// ffmpeg, quiet and ready for its inputs.
pub fn ffmpeg() -> Command {
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-v", "error", "-y"]);
    command
}

/// Writes the first seconds of a scene's video, through ffmpeg's filters, to `path`.
pub fn clip(source: &str, seconds: f64, filters: &str, path: PathBuf) -> PathBuf {
    let mut ffmpeg = ffmpeg();
    ffmpeg.args(["-t", &seconds.to_string(), "-i"]).arg(studio(source)).args(["-vf", filters]);
    succeeds(ffmpeg.args(["-fps_mode", "passthrough", "-preset", "ultrafast", "-crf", "18"]).arg(&path));
    path
}

/// Sets the matrix [[a, b], [c, d]] in an MP4's track header, by which a phone turns its pixels
/// upright. No ffmpeg option sets it in every version.
pub fn set_display_matrix(video: &Path, [[a, b], [c, d]]: [[i32; 2]; 2]) {
    let mut bytes = std::fs::read(video).unwrap();
    let matrix = bytes.windows(4).rposition(|name| name == b"tkhd").unwrap() + 44;
    bytes[matrix..][..20].copy_from_slice([a, b, 0, c, d].map(|term| (term << 16).to_be_bytes()).as_flattened());
    std::fs::write(video, bytes).unwrap();
}

/// The time and one joint's place in each row of a joints CSV, with NaN for an empty cell.
pub fn joint_path(table: &Path, joint: Joint) -> Vec<(f64, Point3<f64>)> {
    let mut reader = csv::Reader::from_path(table).unwrap();
    let x = reader.headers().unwrap().iter().position(|name| name == format!("{}_x", joint.name())).unwrap();
    let row = |row: csv::StringRecord| {
        (row[0].parse().unwrap(), [0, 1, 2].map(|axis| row[x + axis].parse().unwrap_or(f64::NAN)).into())
    };
    reader.records().map(Result::unwrap).map(row).collect()
}
