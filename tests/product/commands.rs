//! The commands' inputs: videos as people bring them, configs, and the messages for what is missing.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use duetcap::capture::{Feed, Source};
use tempfile::{TempDir, tempdir};

use crate::support::{duetcap, fails, ffmpeg, set_display_matrix, studio, succeeds};

const QUIET: [&str; 3] = ["--no-open", "--listen", "127.0.0.1:0"];

/// Part of a salsa video, made by ffmpeg with these options.
fn clip(folder: &TempDir, camera: &str, options: &str, name: &str) -> PathBuf {
    let (path, mut ffmpeg) = (folder.path().join(name), ffmpeg());
    ffmpeg.arg("-i").arg(studio(&format!("salsa/{camera}.mp4")));
    succeeds(ffmpeg.args("-preset ultrafast -crf 12".split(' ').chain(options.split_whitespace())).arg(&path));
    path
}

fn command(verb: &str, videos: [&Path; 2]) -> Command {
    let mut command = duetcap();
    command.args([verb, "--quality", "fast", "--calibration"]).arg(studio("salsa/cameras.toml"));
    command.arg("--camera").arg(videos[0]).arg("--camera").arg(videos[1]);
    command
}

/// Tracks two videos, and returns the rows below the header.
fn track(folder: &TempDir, videos: [&Path; 2]) -> Vec<Vec<f64>> {
    let output = folder.path().join("joints.csv");
    succeeds(command("track", videos).arg("-o").arg(&output));
    let text = std::fs::read_to_string(output).unwrap();
    text.lines().skip(1).map(|row| row.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}

/// The mean difference in metres between the coordinates of rows and of the reference's rows of the same times.
fn difference(rows: &[Vec<f64>], reference: &[Vec<f64>]) -> f64 {
    let pairs = rows.iter().flat_map(|row| row.iter().zip(&reference[(row[0] * 30.0).round() as usize]).skip(1));
    let differences: Vec<f64> = pairs.map(|(a, b)| (a - b).abs()).collect();
    differences.iter().sum::<f64>() / differences.len() as f64
}

#[test]
fn every_run_is_the_same_and_a_row_uses_no_later_frame() {
    let folder = tempdir().unwrap();
    let [a, b] = ["a", "b"].map(|camera| clip(&folder, camera, "-frames:v 45", &format!("{camera} 動画.mp4")));
    let whole = track(&folder, [&a, &b]);
    assert_eq!((whole.len(), whole[0][0]), (45, 0.0));
    assert_eq!(track(&folder, [&a, &b]), whole);
    // The second camera is half a frame late, so its frame 30 is the first that row 31 may use.
    let cut = folder.path().join("cut.mp4");
    succeeds(ffmpeg().arg("-i").arg(&b).args(["-frames:v", "30", "-c", "copy"]).arg(&cut));
    let shorter = track(&folder, [&a, &cut]);
    assert_eq!((shorter.len(), &shorter[..31]), (45, &whole[..31]));
    assert_ne!(shorter[31], whole[31]);
}

#[test]
fn gaps_other_rates_other_sizes_and_rotation_metadata_give_the_same_dance() {
    let folder = tempdir().unwrap();
    let [a, b] = ["a", "b"].map(|camera| clip(&folder, camera, "-t 2", &format!("{camera}.mp4")));
    let plain = track(&folder, [&a, &b]);

    let uneven = r"-t 2 -vf select=not(between(n\,20\,24))*mod(n+1\,7) -fps_mode vfr -output_ts_offset 5";
    let uneven = clip(&folder, "a", uneven, "uneven.mkv");
    let faster = clip(&folder, "b", "-t 2.5 -vf fps=60,scale=960:540 -pix_fmt yuv422p10le", "faster.MOV");
    let rows = track(&folder, [&uneven, &faster]);
    let kept: Vec<i32> = (0..60).filter(|frame| !(20..=24).contains(frame) && (frame + 1) % 7 != 0).collect();
    assert_eq!(rows.len(), kept.len());
    assert!(rows.iter().zip(kept).all(|(row, frame)| (row[0] - f64::from(frame) / 30.0).abs() < 1e-3));
    assert!(difference(&rows, &plain) < 0.02, "{}", difference(&rows, &plain));

    // A phone stores its pixels on their side, with a matrix in the track's header that turns them back.
    let sideways = clip(&folder, "b", "-t 2 -vf transpose=cclock", "sideways.mp4");
    set_display_matrix(&sideways, [[0, 1], [-1, 0]]);
    let rows = track(&folder, [&a, &sideways]);
    assert!(difference(&rows, &plain) < 0.01, "{}", difference(&rows, &plain));
}

#[test]
fn each_colour_matrix_and_range_gives_the_same_colours() {
    let folder = tempdir().unwrap();
    let encodings = ["bt601 -colorspace smpte170m", "bt709 -colorspace bt709", "bt601:out_range=pc -color_range pc"];
    for (index, encoding) in encodings.into_iter().enumerate() {
        let paint = "format=rgb24,geq=r=32:g=192:b=64";
        let options = format!("-frames:v 1 -pix_fmt yuv420p -vf scale=64:64,{paint},scale=out_color_matrix={encoding}");
        let source = Source::File(clip(&folder, "a", &options, &format!("{index}.mp4")));
        let (_, rgb) = Feed::open(&source.into()).unwrap().read().unwrap().unwrap().thumbnail(64);
        assert!(rgb.iter().zip([32, 192, 64]).all(|(got, sent)| got.abs_diff(sent) <= 3), "{encoding}: {rgb:?}");
    }
}

#[test]
fn run_plays_files_from_a_config_elsewhere_and_ends_with_them() {
    let folder = tempdir().unwrap();
    clip(&folder, "a", "-t 2", "a.mp4");
    clip(&folder, "b", "-t 1.5 -vf hflip,transpose=clock", "b.mp4");
    let config = format!(
        "calibration = {:?}\noutput.record = 'takes'\npose.quality = 'fast'\n\
         camera = [{{ source = 'a.mp4' }}, {{ source = 'b.mp4', rotation = 270, mirror = true }}]",
        studio("salsa/cameras.toml")
    );
    std::fs::write(folder.path().join("show.toml"), config).unwrap();
    succeeds(duetcap().arg("run").args(QUIET).arg("--config").arg(folder.path().join("show.toml")));
    let take = duetcap::take::read(&folder.path().join("takes/take-001.mcap")).unwrap();
    let times: Vec<f64> = take.views.iter().filter(|view| view.camera == 0).map(|view| view.time).collect();
    assert!((1.0..2.0).contains(&(times[times.len() - 1] - times[0])), "{times:?}");
    assert!(take.skeletons.iter().any(|skeleton| skeleton.tracking == duetcap::body::Tracking::Full));
}

#[test]
fn the_demo_calibrates_itself_outside_the_checkout() {
    let folder = tempdir().unwrap();
    let mut demo = duetcap();
    demo.current_dir(&folder).env("TMPDIR", folder.path()).args(["demo", "--quality", "fast"]).args(QUIET);
    let mut demo = demo.stderr(Stdio::piped()).spawn().unwrap();
    let mut log =
        BufReader::new(demo.stderr.take().unwrap()).lines().map(Result::unwrap).inspect(|line| println!("{line}"));
    let dances = ["The calibration is", "tracking the dancer"].map(|news| log.any(|line| line.contains(news)));
    demo.kill().and_then(|()| demo.wait()).unwrap();
    assert_eq!(dances, [true; 2]);
}

#[test]
fn what_is_missing_or_wrong_is_named_with_its_cure() {
    let folder = tempdir().unwrap();
    let (a, square) = (clip(&folder, "a", "-t 0.5", "a.mp4"), clip(&folder, "b", "-t 0.5 -vf crop=720:720", "b.mp4"));
    let (missing, text) = (folder.path().join("missing.mp4"), folder.path().join("text.mp4"));
    std::fs::write(&text, "not a video").unwrap();
    std::fs::write(folder.path().join("typo.toml"), "[pose]\nqualty = 'fast'").unwrap();
    let expect = |command: &mut Command, words: &str| {
        let message = fails(command.current_dir(&folder));
        assert!(words.split('|').all(|word| message.contains(word)), "{message}");
    };
    for (verb, rest) in [("track", &["-o", "joints.csv"][..]), ("run", &QUIET)] {
        expect(command(verb, [&a, &missing]).args(rest), "missing.mp4");
        expect(command(verb, [&a, &text]).args(rest), "text.mp4|not a video");
        expect(command(verb, [&a, &square]).args(rest), "720×720|calibrate again");
        expect(command(verb, [&a, &a]).args(rest), "given twice");
        expect(command(verb, [&a, &square]).args(rest).env("PATH", ""), "ffmpeg is not installed|apt install");
        expect(command(verb, [&a, &square]).args(rest).args(["--height", "172"]), "height|metres");
        expect(duetcap().args([verb, "--config", "typo.toml"]).args(rest), "typo.toml|qualty");
    }
    expect(
        duetcap().args(["run", "--camera", "Left eye", "--camera", "Right eye"]).args(QUIET),
        "Left eye|duetcap cameras",
    );
    expect(duetcap().args(["track", "--camera", "Left eye", "-o", "joints.csv"]), "duetcap run");
    assert!(!folder.path().join("joints.csv").exists());
}

#[test]
fn doctor_passes_a_sound_machine_and_says_how_to_fix_each_fault() {
    let mut doctor = command("doctor", [&studio("salsa/a.mp4"), &studio("salsa/b.mp4")]);
    let report = succeeds(doctor.args(["--listen", "127.0.0.1:0"]));
    assert!(report.contains("ms a frame") && report.matches("1280x720 at 30 fps").count() == 2, "{report}");

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let arguments = ["doctor", "--camera", "Left eye", "--listen", &taken.local_addr().unwrap().to_string()];
    let report = fails(duetcap().args(arguments).env("PATH", ""));
    assert!(["apt install ffmpeg", "--listen", "plug it in"].iter().all(|cure| report.contains(cure)), "{report}");
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(succeeds(duetcap().args(["completions", shell])).contains("record-video"));
    }
}
