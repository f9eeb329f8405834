//! Recording takes, and exporting them.

use std::fs;
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use duetcap::body::{Dancer, Joint, Skeleton, Tracking};
use duetcap::calibrate::Calibration;
use duetcap::calibrate::synthetic::{self, Dance};
use duetcap::camera::Camera;
use duetcap::formats::calibration;
use duetcap::take::{self, Options, Recorder};
use nalgebra::{Isometry3, Point3, Vector3};
use rosc::{OscMessage, OscPacket};

use crate::exports::{salsa, wrists};
use crate::support::{duetcap, fails, repository, succeeds};

/// Adds the arguments of a live show that records a take and sends VMC to a socket.
fn show<'a>(command: &'a mut Command, take: &Path, receiver: &UdpSocket) -> &'a mut Command {
    receiver.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    salsa(command.arg("run")).args(["--no-open", "--listen", "127.0.0.1:0", "--repeat", "--record"]).arg(take);
    command.arg("--vmc").arg(receiver.local_addr().unwrap().to_string())
}

/// The time of the next frame that the show sends.
fn next_frame(receiver: &UdpSocket) -> Option<f32> {
    let mut datagram = [0; 1500];
    loop {
        let length = receiver.recv(&mut datagram).ok()?;
        if let (_, OscPacket::Bundle(mut bundle)) = rosc::decoder::decode_udp(&datagram[..length]).unwrap()
            && let Some(OscPacket::Message(OscMessage { addr, mut args })) = bundle.content.pop()
            && addr == "/VMC/Ext/T"
        {
            return args.pop()?.float();
        }
    }
}

#[test]
fn a_killed_show_loses_under_a_second_and_its_take_is_never_overwritten() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    for round in 0..3 {
        let (take, receiver) = (folder.path().join(format!("{round}.mcap")), UdpSocket::bind("127.0.0.1:0").unwrap());
        let mut running = show(&mut duetcap(), &take, &receiver).stderr(Stdio::null()).spawn().unwrap();
        let (mut sent, seconds) = (vec![next_frame(&receiver).unwrap()], 1.1 + random.f32());
        while sent[sent.len() - 1] < sent[0] + seconds {
            sent.push(next_frame(&receiver).unwrap());
        }
        running.kill().unwrap();
        running.wait().unwrap();
        receiver.set_nonblocking(true).unwrap();
        sent.extend(std::iter::from_fn(|| next_frame(&receiver)));

        let kept = take::read(&take).unwrap().skeletons.len();
        assert!(sent[sent.len() - 1] - sent[kept - 1] < 1.0, "{kept} of {} frames", sent.len());
        let said = succeeds(&mut export(&take, &take.with_extension("csv")));
        assert!(!said.contains("damaged"), "{said}");

        let before = fs::read(&take).unwrap();
        assert!(fails(show(&mut duetcap(), &take, &receiver)).contains("never overwritten"));
        assert_eq!(fs::read(&take).unwrap(), before);
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_the_recording_and_not_the_show() {
    use std::io::{BufRead, BufReader};

    let (folder, receiver) = (tempfile::tempdir().unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let take = folder.path().join("take.mcap");
    // The cache must be filled first, since the limit on a file's size holds for it too.
    succeeds(crate::exports::clip(duetcap().arg("track"), folder.path()).arg("-o").arg(take.with_extension("bvh")));
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 200; exec "$@""#, "sh"]).arg(duetcap().get_program());
    let mut running = show(&mut limited, &take, &receiver).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(running.stderr.take().unwrap()).lines().map_while(Result::ok);
    let warning = said.find(|line| line.contains("has stopped"));

    receiver.set_nonblocking(true).unwrap();
    while next_frame(&receiver).is_some() {}
    receiver.set_nonblocking(false).unwrap();
    let frames_after = (0..20).map_while(|_| next_frame(&receiver)).count();
    running.kill().unwrap();
    running.wait().unwrap();
    assert!(warning.unwrap().contains("take.mcap"));
    assert_eq!(frames_after, 20);
    let bytes = fs::read(&take).unwrap();
    assert!(mcap::MessageStream::new(&bytes).unwrap().collect::<Result<Vec<_>, _>>().unwrap().len() > 20);
}

fn export(take: &Path, output: &Path) -> Command {
    let mut command = duetcap();
    command.arg("export").arg(take).arg("-o").arg(output);
    command
}

fn dancer() -> Dancer {
    Dancer { height: Some(Dance::default().height), lengths: Some(Dance::default().lengths()) }
}

/// The true cameras, in a world where everything lies this much further along X.
fn shifted_cameras(shift: f64) -> Vec<Camera> {
    let shifted = |camera: Camera| Camera {
        camera_from_world: camera.camera_from_world * Isometry3::translation(-shift, 0.0, 0.0),
        ..camera
    };
    synthetic::cameras().into_iter().map(shifted).collect()
}

/// A take of a known dance. The show had no dancer in its first second, and after that had it 1 m too high.
fn synthetic_take(folder: &Path, seconds: f64, shifts: &[(f64, f64)]) -> PathBuf {
    let (path, dance) = (folder.join("take.mcap"), Dance::default());
    let recorder = Recorder::create(&path, 0.0, Options::default()).unwrap();
    shifts.iter().for_each(|&(time, shift)| recorder.calibration(time, &shifted_cameras(shift), dancer()));
    for view in synthetic::views(&dance, &synthetic::cameras(), seconds) {
        recorder.view(&view);
        if view.camera == 0 && view.time >= 1.0 && !shifts.is_empty() {
            let mut joints = dance.joints(view.time);
            joints.0.iter_mut().for_each(|joint| joint.z += 1.0);
            recorder.skeleton(&Skeleton { time: view.time, joints, planted: [false; 2], tracking: Tracking::Full });
        }
    }
    recorder.finish().unwrap();
    path
}

fn true_wrist(time: f64) -> Point3<f64> {
    Dance::default().joints(time)[Joint::LeftWrist]
}

#[test]
fn export_gives_the_shows_motion_trimmed_and_resampled() {
    let folder = tempfile::tempdir().unwrap();
    let (take, csv) = (synthetic_take(folder.path(), 4.0, &[(1.0, 0.0)]), folder.path().join("joints.csv"));
    succeeds(&mut export(&take, &csv));
    let rows = wrists(&csv);
    assert_eq!((rows.len(), rows.iter().filter(|(_, wrist)| wrist.is_none()).count()), (120, 30));

    succeeds(export(&take, &csv).args(["--start", "2", "--end", "3", "--fps", "100"]));
    let rows = wrists(&csv);
    assert_eq!((rows.len(), rows[0].0, rows[100].0), (101, 0.0, 1.0));
    for (time, wrist) in rows {
        assert!((wrist.unwrap() - Vector3::z() - true_wrist(2.0 + time)).norm() < 0.005);
    }
    assert!(fails(export(&take, &csv).args(["--start", "9"])).contains("lasts 3.97 s"));
    assert_eq!(wrists(&csv).len(), 101);
}

#[test]
fn export_solves_again_with_each_calibration_or_with_another() {
    let folder = tempfile::tempdir().unwrap();
    let (take, csv) = (synthetic_take(folder.path(), 4.0, &[(1.0, 0.0), (2.0, 0.5)]), folder.path().join("joints.csv"));
    let mean_error = |shift: &dyn Fn(f64) -> f64| {
        let error = |&(time, wrist): &(f64, Option<Point3<f64>>)| {
            (wrist.unwrap() - Vector3::x() * shift(time) - true_wrist(time)).norm()
        };
        wrists(&csv)[5..].iter().map(error).sum::<f64>() / 115.0
    };
    succeeds(export(&take, &csv).arg("--smooth"));
    assert!(mean_error(&|time| if time < 2.0 { 0.0 } else { 0.5 }) < 0.04);

    let better = folder.path().join("better.toml");
    calibration::write(
        &better,
        &Calibration { cameras: shifted_cameras(-1.0), dancer: dancer(), levelled: true, recorded: true },
    )
    .unwrap();
    succeeds(export(&take, &csv).arg("--calibration").arg(&better));
    assert!(mean_error(&|_| -1.0) < 0.04);
}

#[test]
fn a_take_that_was_never_calibrated_calibrates_from_its_own_dancing() {
    let folder = tempfile::tempdir().unwrap();
    let (take, csv) = (synthetic_take(folder.path(), 12.0, &[]), folder.path().join("joints.csv"));
    assert!(fails(&mut export(&take, &csv)).contains("--recalibrate"));
    succeeds(export(&take, &csv).arg("--recalibrate"));
    let errors: Vec<_> =
        wrists(&csv)[5..].iter().map(|(time, wrist)| (wrist.unwrap().z - true_wrist(*time).z).abs()).collect();
    assert!(errors.iter().sum::<f64>() / (errors.len() as f64) < 0.08);
}

#[test]
fn a_file_that_is_not_a_take_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let said = fails(&mut export(&repository("Cargo.toml"), &folder.path().join("joints.csv")));
    assert!(said.contains("Cargo.toml") && said.contains("not a take"), "{said}");
}

/// The file stands for the takes that users have stored. Never change it: add one for each new version.
#[test]
fn a_take_of_version_1_opens_whole() {
    let (folder, path) = (tempfile::tempdir().unwrap(), repository("tests/product/takes/version-1.mcap"));
    let (take, mut pictures) = (take::read(&path).unwrap(), 0);
    take::read_pictures(&path, |_, _, jpeg| pictures += usize::from(image::load_from_memory(jpeg).is_ok())).unwrap();
    let counts = [take.setups.len(), take.views.len(), take.skeletons.len(), pictures];
    assert_eq!((take.start, counts), (1_798_907_802_346_795_937, [4, 12, 15, 12]));

    // As Python's mcap reads them.
    let near = |found: &[f64], stored: &[f64]| {
        assert!(found.iter().zip(stored).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
    };
    let (setup, skeleton) = (take.setups.last().unwrap(), take.skeletons.last().unwrap());
    let Camera { name, lens, camera_from_world, time_offset, .. } = &setup.cameras[1];
    assert_eq!((name.as_str(), lens.size, setup.dancer.height), ("b", [320, 180], Some(1.719)));
    near(&[lens.focal.x, lens.centre.y, lens.distortion[0], *time_offset], &[228.5037, 89.5000, -0.0400, 0.0167]);
    near(&[camera_from_world.rotation.w, camera_from_world.translation.z], &[0.5928, 4.1100]);
    near(skeleton.joints[Joint::LeftWrist].coords.as_slice(), &[1.1476, -0.3386, 0.9432]);
    assert_eq!((skeleton.planted, skeleton.tracking), ([true, true], Tracking::Full));
    let wrist = take.views.last().unwrap().sighting.as_ref().unwrap().keypoints[Joint::LeftWrist];
    let numbers = [wrist.pixel.y, wrist.local.z, wrist.visibility, wrist.peak, wrist.spread];
    near(&numbers.map(f64::from), &[101.6530, -0.2193, 0.9964, 0.8123, 2.3628]);

    succeeds(export(&path, &folder.path().join("dance.rrd")).arg("--smooth"));
}
