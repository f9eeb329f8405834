use nalgebra::{UnitQuaternion, Vector3};

use super::*;
use crate::body::Joint;

/// Runs a live session. Returns every message, and the time at which it finished with its solution.
fn session(views: &[View], countdown: f64) -> (String, Option<(f64, Solution)>) {
    let mut session = Session::new(Request { live: true, ..request(&synthetic::cameras()) }, countdown);
    let mut messages = Vec::new();
    let finish = views.iter().find_map(|view| {
        session.push(view);
        messages.push(session.guidance().message);
        let outcome = session.attempt()?.run();
        assert!(session.attempt().is_none());
        Some((view.time, session.conclude(outcome)?))
    });
    messages.dedup();
    (messages.join("\n"), finish)
}

#[test]
fn a_session_counts_down_and_finishes_by_itself_within_twenty_seconds() {
    let mut cameras = synthetic::cameras();
    cameras[1].time_offset = -0.12;
    let (messages, finish) = session(&noisy(&Dance::default(), &cameras, 40.0), 3.0);
    assert!(messages.starts_with("Starting in 3") && messages.contains("Starting in 1"), "{messages}");
    let (time, solution) = finish.unwrap();
    assert!((11.0..23.0).contains(&time) && solution.verdict.grade == Grade::Good, "{time}");
    assert!(Errors::new(&cameras, &solution.calibration.cameras).rotation < 2.0);
}

#[test]
fn guidance_names_what_is_missing() {
    let mut cameras = synthetic::cameras();
    let last_word = |dance: Dance, cameras: &[Camera], seconds: f64| {
        let (messages, finish) = session(&noisy(&dance, cameras, seconds), 0.0);
        assert!(finish.is_none());
        messages.lines().last().unwrap().to_owned()
    };
    assert!(last_word(Dance { tempo: 0.0, ..Dance::default() }, &cameras, 25.0).starts_with("Walk around"));
    assert!(last_word(Dance { reach: 0.0, ..Dance::default() }, &cameras, 7.0).starts_with("Step towards camera"));
    assert!(last_word(Dance::default(), &cameras[..1], 3.0).starts_with("Camera b cannot see you"));
    cameras[1].camera_from_world.append_rotation_mut(&UnitQuaternion::new(Vector3::x() * -0.28));
    assert!(last_word(Dance::default(), &cameras, 3.0).starts_with("Your feet are out of camera b's view"));
}

#[test]
fn a_raised_right_hand_shows_that_both_feeds_are_mirrored() {
    let mut views = synthetic::views(&Dance { tempo: 0.0, ..Dance::default() }, &synthetic::cameras(), 0.5);
    for sighting in views.iter_mut().filter_map(|view| view.sighting.as_mut()) {
        let head = sighting.keypoints[Joint::Head].pixel.y;
        sighting.keypoints[Joint::RightWrist].pixel.y = head - 40.0;
        sighting.keypoints[Joint::LeftWrist].pixel.y = head + 150.0;
    }
    assert!(session(&views, 5.0).0.ends_with("your right hand: good"));
    assert!(session(&views.iter().map(View::mirrored).collect::<Vec<_>>(), 5.0).0.ends_with("mirror the cameras"));
}
