use nalgebra::{UnitQuaternion, Vector3};

use super::*;
use crate::body::Joint;

fn refusal(views: &[View]) -> Refusal {
    solve(views, &request(&synthetic::cameras())).unwrap_err()
}

#[test]
fn a_dancer_who_stands_still_is_told_to_move() {
    let refusal = refusal(&noisy(&Dance { tempo: 0.0, ..Dance::default() }, &synthetic::cameras(), 20.0));
    assert_eq!(refusal, Refusal::Still);
    assert!(refusal.to_string().contains("move"));
}

#[test]
fn a_camera_that_sees_nobody_or_no_feet_is_named() {
    let mut cameras = synthetic::cameras();
    let mut views = noisy(&Dance::default(), &cameras, 10.0);
    views.iter_mut().filter(|view| view.camera == 1 && view.time > 0.5).for_each(|view| view.sighting = None);
    assert_eq!(refusal(&views), Refusal::Unseen("b".to_owned()));
    assert_eq!(refusal(&[]), Refusal::Unseen("a".to_owned()));
    cameras[1].camera_from_world.append_rotation_mut(&UnitQuaternion::new(Vector3::x() * -0.28));
    assert_eq!(solved(&cameras, 10.0).unwrap_err(), Refusal::FeetHidden("b".to_owned()));
}

#[test]
fn two_seconds_are_too_few() {
    assert!(matches!(solved(&synthetic::cameras(), 2.0), Err(Refusal::TooShort(_))));
}

#[test]
fn different_takes_are_refused() {
    for seed in 1..5 {
        let take = |seed, camera| {
            let views = noisy(&Dance { seed, ..Dance::default() }, &synthetic::cameras(), 15.0);
            views.into_iter().filter(move |view| view.camera == camera)
        };
        assert!(matches!(refusal(&take(0, 0).chain(take(seed, 1)).collect::<Vec<_>>()), Refusal::DifferentTakes(..)));
    }
}

#[test]
fn cameras_along_one_line_are_refused() {
    for degrees in [0.0, 10.0, 178.0] {
        let cameras = [synthetic::camera("a", 0.0, 4.0, 1.0), synthetic::camera("b", degrees, 4.0, 1.0)];
        let refusal = refusal(&noisy(&Dance { reach: 0.4, ..Dance::default() }, &cameras, 15.0));
        assert!(matches!(refusal, Refusal::NarrowAngle(..)), "{degrees}: {refusal}");
    }
}

#[test]
fn a_camera_knocked_halfway_is_refused() {
    let mut cameras = synthetic::cameras();
    let mut views = noisy(&Dance::default(), &cameras, 10.0);
    cameras[1].camera_from_world.append_rotation_mut(&UnitQuaternion::new(Vector3::x() * 0.025));
    views.extend(noisy(&Dance::default(), &cameras, 20.0).into_iter().filter(|view| view.time >= 10.0));
    assert_eq!(refusal(&views), Refusal::Moved);
}

/// The rays meet as well as ever in these scenes, so only checks apart from the residual can object.
#[test]
fn feet_off_the_floor_and_a_camera_under_it_fail_despite_a_perfect_fit() {
    let (dance, cameras) = (Dance::default(), synthetic::cameras());
    let on_a_lift = |frame: u32| {
        let (time, mut cameras) = (f64::from(frame / 2) / 30.0, cameras.clone());
        for camera in &mut cameras {
            camera.camera_from_world *= nalgebra::Translation3::new(0.0, 0.0, 0.3 * (2.0 * time).sin());
        }
        synthetic::view(&dance, &cameras, frame as usize % 2, time)
    };
    let refused = refusal(&(0..900).map(on_a_lift).collect::<Vec<_>>());
    assert!(refused.to_string().contains("the floor is uncertain"), "{refused}");
    let sunk = [synthetic::camera("a", 0.0, 4.0, -0.6), cameras[1].clone()];
    let refused = refusal(&synthetic::views(&dance, &sunk, 15.0));
    assert!(refused.to_string().contains("camera a comes out at a height of -0."), "{refused}");
}

#[test]
fn nonsense_is_refused_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    for value in [None, Some(0.0), Some(f32::NAN), Some(1e30)] {
        let mut views = noisy(&Dance::default(), &synthetic::cameras(), 6.0);
        for sighting in views.iter_mut().filter_map(|view| view.sighting.as_mut()) {
            for joint in Joint::ALL {
                sighting.keypoints[joint].pixel.apply(|along| *along = value.unwrap_or(700.0 * random.f32()));
            }
        }
        refusal(&views);
    }
}
