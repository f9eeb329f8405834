use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::*;
use crate::body::{Joint, Tracking};
use crate::calibrate::synthetic::{self, Dance};
use crate::camera::Lens;
use crate::frame::{Colour, Frame, Layout};

/// The engine's clock when the recordings start.
const ORIGIN: f64 = 1000.0;

fn show(seconds: f64) -> Take {
    let (dance, mut cameras) = (Dance::default(), synthetic::cameras());
    (cameras[1].time_offset, cameras[1].time_drift, cameras[1].mirrored) = (0.01, 1e-4, true);
    let mut views = synthetic::views(&dance, &cameras, seconds);
    views[3].sighting = None;
    let skeleton =
        |time| Skeleton { time, joints: dance.joints(time), planted: [true, false], tracking: Tracking::OneView };
    let skeletons = views.iter().step_by(2).map(|view| skeleton(view.time)).collect();
    let dancer = Dancer { height: Some(dance.height), lengths: Some(dance.lengths()) };
    Take { start: 0, setups: vec![Setup { time: 0.0, cameras, dancer }], views, skeletons }
}

fn record(show: &Take, path: &Path, options: Options) -> Recorder {
    let recorder = Recorder::create(path, ORIGIN, options).unwrap();
    recorder.calibration(ORIGIN, &show.setups[0].cameras, show.setups[0].dancer);
    show.views.iter().for_each(|view| recorder.view(&View { time: view.time + ORIGIN, ..view.clone() }));
    for skeleton in &show.skeletons {
        recorder.skeleton(&Skeleton { time: skeleton.time + ORIGIN, ..skeleton.clone() });
    }
    recorder
}

/// Waits for a take in progress to hold this many views.
fn committed(path: &Path, views: usize) -> Vec<u8> {
    let deadline = Instant::now() + Duration::from_secs(20);
    while read(path).unwrap().views.len() < views {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(20));
    }
    fs::read(path).unwrap()
}

fn folder() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("舞台 1/take.MCAP");
    (folder, path)
}

#[test]
fn everything_recorded_comes_back() {
    let (show, (_folder, path)) = (show(1.0), folder());
    let recorder = record(&show, &path, Options { video: true });
    let bytes = vec![200; 16 * 8 * 3];
    recorder.frame(
        1,
        &Frame { time: ORIGIN + 0.5, size: [16, 8], layout: Layout::Interleaved, colour: Colour::Rgb, bytes },
    );
    recorder.finish().unwrap();

    let take = read(&path).unwrap();
    assert_eq!((take.views.len(), take.skeletons.len(), take.setups[0].dancer), (60, 30, show.setups[0].dancer));
    for (read, shown) in take.views.iter().zip(&show.views) {
        assert!((read.time - shown.time).abs() < 1e-9);
        assert_eq!(&View { time: shown.time, ..read.clone() }, shown);
    }
    for (read, shown) in take.skeletons.iter().zip(&show.skeletons) {
        assert!(Joint::ALL.iter().all(|&joint| (read.joints[joint] - shown.joints[joint]).norm() < 1e-6));
        assert_eq!((read.planted, read.tracking), (shown.planted, shown.tracking));
    }
    let [read, shown] = [&take, &show].map(|take| &take.setups[0].cameras[1]);
    assert_eq!((&read.name, read.lens, read.mirrored), (&shown.name, shown.lens, true));
    assert!((read.position() - shown.position()).norm() < 1e-9);
    assert!((read.engine_time(5.0) + ORIGIN - shown.engine_time(5.0 + ORIGIN)).abs() < 1e-9);

    let mut pictures = Vec::new();
    read_pictures(&path, |camera, time, jpeg| {
        pictures.push((camera, time, image::load_from_memory(jpeg).unwrap().width()))
    })
    .unwrap();
    assert_eq!(pictures, [(1, 0.5, 16)]);
}

#[test]
fn a_take_in_progress_is_a_whole_mcap_file_and_is_never_overwritten() {
    let (_folder, path) = folder();
    let _recorder = record(&show(1.0), &path, Options::default());
    let bytes = committed(&path, 60);
    assert!(mcap::MessageStream::new(&bytes).unwrap().collect::<Result<Vec<_>, _>>().unwrap().len() > 60);
    let refusal = Recorder::create(&path, 0.0, Options::default()).err().unwrap();
    assert!(format!("{refusal:#}").contains("never overwritten"));
    assert_eq!(read(&path).unwrap().views.len(), 60);
}

#[test]
fn a_cut_or_a_wrong_byte_costs_only_the_part_that_it_is_in() {
    let (show, (folder, path)) = (show(0.5), folder());
    let recorder = record(&show, &path, Options::default());
    let mut lengths = vec![committed(&path, 30).len()];
    for count in [31, 32] {
        recorder.view(&View { time: ORIGIN + f64::from(count), ..show.views[0].clone() });
        lengths.push(committed(&path, count as usize).len());
    }
    recorder.finish().unwrap();
    let (whole, harmed) = (fs::read(&path).unwrap(), folder.path().join("harmed.mcap"));
    let views = |bytes: &[u8]| fs::write(&harmed, bytes).map(|()| read(&harmed).map(|take| take.views.len())).unwrap();

    assert_eq!(views(&whole[..lengths[1] + 100]).unwrap(), 31);
    let mut bytes = whole.clone();
    bytes[lengths[0] + 300] ^= 1;
    assert_eq!(views(&bytes).unwrap(), 31);
    assert!(format!("{:#}", views(b"").unwrap_err()).contains("not a take"));

    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..300 {
        let mut bytes = whole[..random.usize(1..=whole.len())].to_vec();
        let at = random.usize(..bytes.len());
        bytes[at] = random.u8(..);
        assert!(views(&bytes).unwrap_or(0) <= 32);
    }
}

#[test]
fn joints_are_found_by_name() {
    let order = stored::Order::new("tail,neck,pelvis").unwrap();
    let joints = (0..9).map(|number| number as f32).collect();
    let joints = order.restore_skeleton(schema::Skeleton { joints, ..Default::default() }).unwrap().joints;
    assert_eq!([Joint::Pelvis, Joint::Neck, Joint::LeftWrist].map(|joint| joints[joint].x), [6.0, 3.0, 3.0]);
}

#[test]
fn solving_again_follows_cameras_into_another_resolution_but_not_another_shape() {
    let ending = |size: [u32; 2]| {
        let mut take = show(3.0);
        let mut cameras = take.setups[0].cameras.clone();
        cameras.iter_mut().for_each(|camera| camera.lens = Lens::ideal(size, 450.0));
        for view in take.views.iter_mut().filter(|view| view.time > 1.0) {
            *view = synthetic::view(&Dance::default(), &cameras, view.camera, view.time);
        }
        let (tracked, _) = take.motion(&Edit { smooth: true, ..Edit::default() }).unwrap();
        tracked.skeletons[80].clone().unwrap()
    };
    let smaller = ending([640, 360]);
    assert_eq!(smaller.tracking, Tracking::Full);
    assert!((smaller.joints[Joint::Pelvis] - Dance::default().joints(smaller.time)[Joint::Pelvis]).norm() < 0.05);
    assert_eq!(ending([640, 480]).tracking, Tracking::Lost);
}
