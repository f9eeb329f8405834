use nalgebra::{Isometry3, Point2, Point3, Vector3};

use super::*;
use crate::frame::{Colour, Frame, Layout};

const BUMP_TIME: f64 = 5.0;

fn calibration(cameras: Vec<Camera>, levelled: bool) -> Calibration {
    Calibration { cameras, levelled, ..Calibration::default() }
}

fn events(calibration: &Calibration, views: &[View]) -> Vec<(f64, Event)> {
    let mut monitor = Monitor::new(calibration);
    views.iter().filter_map(|view| Some((view.time, monitor.push(view)?))).collect()
}

/// The cameras after one of them turned by these degrees about its own axes, and shifted by 3 cm.
fn bumped(camera: usize, degrees: [f64; 3]) -> Vec<Camera> {
    let mut cameras = synthetic::cameras();
    let knock = Isometry3::new(Vector3::new(0.02, 0.01, -0.02), degrees.map(f64::to_radians).into());
    cameras[camera].camera_from_world = knock * cameras[camera].camera_from_world;
    cameras
}

/// Twelve seconds in which the usual cameras give way to these.
fn show(after: &[Camera]) -> Vec<View> {
    let mut views = noisy(&Dance::default(), &synthetic::cameras(), BUMP_TIME);
    views.extend(noisy(&Dance::default(), after, 12.0).into_iter().filter(|view| view.time >= BUMP_TIME));
    views
}

/// How far the middle of the stage lies from where it should in a camera's picture, in metres.
fn stage_shift(truth: &Camera, found: &Camera) -> f64 {
    let middle = Point3::new(0.0, 0.0, 1.0);
    (truth.camera_from_world * middle - found.camera_from_world * middle).xy().norm()
}

/// A camera's picture of a distant room of grey tiles.
fn room(camera: &Camera, light: f64) -> Snapshot {
    let pixels = (0..720).flat_map(|y| (0..1280).map(move |x| Point2::new(f64::from(x), f64::from(y))));
    let grey = |pixel: Point2<f64>| {
        let tile = camera.ray(&pixel).iter().fold(0, |seed, along| seed * 100 + (along * 20.0 + 50.0) as u64);
        (fastrand::Rng::with_seed(tile).f64() * 255.0 * light) as u8
    };
    let mut bytes: Vec<_> = pixels.map(grey).collect();
    bytes.resize(Layout::I420.bytes([1280, 720]), 128);
    Snapshot::new(&Frame { time: 0.0, size: [1280, 720], layout: Layout::I420, colour: Colour::Jpeg, bytes })
}

/// The events of a show in which camera b's picture of the room changes from one snapshot to another.
fn events_with_room(views: &[View], [before, after]: [Snapshot; 2]) -> Vec<(f64, Event)> {
    let mut monitor = Monitor::new(&calibration(synthetic::cameras(), true));
    let (mut events, mut next_look) = (Vec::new(), 0.0);
    for view in views {
        if view.camera == 1 && view.time >= next_look {
            next_look = view.time + Monitor::LOOK_INTERVAL;
            let mut snapshot = if view.time < BUMP_TIME { before.clone() } else { after.clone() };
            snapshot.time = view.time;
            events.extend(monitor.look(1, &snapshot).map(|event| (view.time, event)));
        }
        events.extend(monitor.push(view).map(|event| (view.time, event)));
    }
    events
}

#[test]
fn a_true_calibration_raises_no_alarm_and_is_not_levelled() {
    let views = noisy(&Dance::default(), &synthetic::cameras(), 120.0);
    let calibration = calibration(synthetic::cameras(), false);
    assert!(events(&calibration, &views).is_empty() && !calibration.needs_levelling());
    assert_eq!(adopt(&calibration, &views).cameras, calibration.cameras);
}

#[test]
fn in_the_dark_the_dancer_shows_a_bump_and_repairs_only_that_camera() {
    for (camera, degrees) in [(0, [3.0, 0.0, 0.0]), (1, [-2.0, 2.0, 1.0])] {
        let truth = bumped(camera, degrees);
        let events = events(&calibration(synthetic::cameras(), true), &show(&truth));
        let [(noticed, alarm), (repaired, repair)] = &events[..] else { panic!("{events:?}") };
        assert!(alarm.kind == EventKind::Bumped && (BUMP_TIME..BUMP_TIME + 2.0).contains(noticed));
        assert!(repair.kind == EventKind::Repaired && *repaired < BUMP_TIME + 5.0);
        let found = repair.cameras.as_ref().unwrap();
        assert_eq!(found[1 - camera], truth[1 - camera]);
        assert!(stage_shift(&truth[camera], &found[camera]) < 0.08);
    }
}

#[test]
fn the_room_shows_a_pan_even_as_the_light_changes() {
    let truth = bumped(1, [0.0, 3.0, 0.0]);
    let rooms = [room(&synthetic::cameras()[1], 1.0), room(&truth[1], 0.3)];
    let events = events_with_room(&show(&truth), rooms);
    let [(time, event)] = &events[..] else { panic!("{events:?}") };
    assert!(*time < BUMP_TIME + 1.2 && event.message.contains("camera b was bumped by 3.0°"), "{}", event.message);
    assert!(stage_shift(&truth[1], &event.cameras.as_ref().unwrap()[1]) < 0.04);
}

#[test]
fn a_blackout_or_a_sliding_projection_is_no_bump() {
    let cameras = synthetic::cameras();
    for after in [room(&cameras[1], 0.0), room(&bumped(1, [3.0, 0.0, 0.0])[1], 1.0)] {
        let events = events_with_room(&show(&cameras), [room(&cameras[1], 1.0), after]);
        assert!(events.is_empty(), "{events:?}");
    }
}

#[test]
fn a_camera_carried_elsewhere_is_reported_and_not_guessed_at() {
    let moved = [synthetic::cameras()[0].clone(), synthetic::camera("b", -120.0, 3.0, 3.0)];
    let events = events(&calibration(synthetic::cameras(), true), &noisy(&Dance::default(), &moved, 15.0));
    let [(_, event)] = &events[..] else { panic!("{events:?}") };
    assert!(event.cameras.is_none() && event.message.contains("calibrate again"), "{}", event.message);
}

#[test]
fn cameras_in_another_order_are_matched_by_the_dancer() {
    let mut truth = synthetic::cameras();
    truth[1].time_offset = 0.1;
    let mut saved = vec![truth[1].clone(), truth[0].clone()];
    use_first_clock(&mut saved);
    let (views, saved) = (noisy(&Dance::default(), &truth, 5.0), calibration(saved, true));
    let events = events(&saved, &views);
    let [(time, Event { kind: EventKind::Reordered, cameras: Some(found), .. })] = &events[..] else {
        panic!("{events:?}")
    };
    assert!(*time < 2.0 && *found == adopt(&saved, &views).cameras);
    assert_close(&truth, found);
}

#[test]
fn a_foreign_world_is_levelled_whatever_its_up_floor_and_unit() {
    let (truth, shift) = (synthetic::cameras(), Vector3::new(0.3, 0.2, -0.9));
    let views = noisy(&Dance::default(), &truth, 8.0);
    for (turn, unit) in [(1.57, 1.0), (3.1, 0.1), (0.25, 1.0), (0.0, 1.0)] {
        let mut foreign = calibration(truth.clone(), false);
        for camera in &mut foreign.cameras {
            camera.camera_from_world *= Isometry3::new(-shift, Vector3::x() * turn);
            camera.camera_from_world.translation.vector *= unit;
        }
        let events = events(&foreign, &views);
        let [(_, Event { kind: EventKind::Levelled, cameras: Some(live), .. })] = &events[..] else {
            panic!("{events:?}")
        };
        for found in [live, &adopt(&foreign, &views).cameras] {
            let errors = Errors::new(&truth, found);
            assert!(errors.tilt < 2.0 && errors.height < 0.12 && errors.position < 1e-9, "{turn}: {errors:?}");
        }
    }
}

#[test]
fn a_moment_of_leaning_does_not_tilt_a_level_world() {
    let mut leaning = synthetic::cameras();
    leaning.iter_mut().for_each(|camera| camera.camera_from_world *= Isometry3::rotation(Vector3::x() * 0.2));
    let (dance, saved) = (Dance { reach: 0.1, ..Dance::default() }, calibration(synthetic::cameras(), false));
    assert_eq!(adopt(&saved, &noisy(&dance, &leaning, 2.0)), saved);
    assert!(Errors::new(&leaning, &adopt(&saved, &noisy(&dance, &leaning, 8.0)).cameras).tilt < 2.5);
}

#[test]
fn a_new_dancer_is_measured_with_the_old_cameras() {
    let (child, saved) = (Dance { height: 1.4, ..Dance::default() }, calibration(synthetic::cameras(), true));
    let measured = measure_dancer(&saved, &noisy(&child, &saved.cameras, 10.0), None).unwrap();
    assert_eq!(measured.cameras, saved.cameras);
    assert!((measured.dancer.height.unwrap() - 1.4).abs() < 0.03);
    assert!((measured.dancer.lengths.unwrap().shin - child.lengths().shin).abs() < 0.01);
    let stale = noisy(&child, &bumped(1, [4.0, 0.0, 0.0]), 10.0);
    assert_eq!(measure_dancer(&saved, &stale, None), Err(Refusal::Stale));
}

#[test]
fn one_camera_of_a_foreign_world_cannot_measure_a_dancer() {
    let saved = calibration(synthetic::cameras()[..1].to_vec(), false);
    let views = noisy(&Dance::default(), &saved.cameras, 5.0);
    assert_eq!(measure_dancer(&saved, &views, None), Err(Refusal::OneCamera));
}
