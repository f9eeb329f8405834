//! When the model or a camera fails.

use nalgebra::Vector2;

use super::*;
use crate::body::Joint::*;
use crate::body::{PerJoint, Tracking};

/// Exchanges left and right from this joint of the body down.
fn swap(first: Joint) -> impl FnMut(f64, &mut Option<Sighting>) {
    move |_, sighting| {
        let points = &mut sighting.as_mut().unwrap().keypoints;
        *points =
            PerJoint::from_fn(|joint| points[if joint.min(joint.mirror()) >= first { joint.mirror() } else { joint }]);
    }
}

fn blind(_: f64, sighting: &mut Option<Sighting>) {
    *sighting = None;
}

#[test]
fn swapped_legs_or_a_swapped_body_in_one_view_are_corrected() {
    for (first, camera, during) in
        [(LeftHip, 0, 2.0..2.4), (LeftHip, 1, 3.0..3.4), (LeftEar, 0, 2.0..3.0), (LeftEar, 1, 3.0..4.0)]
    {
        let scene = Scene::new(5.0).spoil(camera, during.clone(), swap(first));
        assert_below(scene.error(&scene.live(), during.clone()), 0.045);
        assert_below(scene.error(&scene.smooth(), during), 0.045);
    }
}

#[test]
fn never_stays_on_the_wrong_side() {
    for first in [LeftHip, LeftEar] {
        let scene = Scene::new(5.0).spoil(0, 0.0..2.0, swap(first)).spoil(1, 0.0..2.0, swap(first));
        assert_below(scene.error(&scene.live(), 2.8..5.0), 0.03);
    }
}

#[test]
fn a_guess_at_a_hidden_arm_yields_to_the_view_that_sees_it() {
    let guess = |peak: f32, spread: f32| {
        let scene = Scene::new(4.0).spoil(0, 2.0..4.0, |_, sighting| {
            for joint in [LeftElbow, LeftWrist] {
                let point = &mut sighting.as_mut().unwrap().keypoints[joint];
                // 15 cm too low.
                (point.pixel.y, point.peak, point.spread) = (point.pixel.y + 35.0, peak, point.spread * spread);
            }
        });
        scene.error_of(&[LeftElbow, LeftWrist], &scene.live(), 2.0..4.0)
    };
    assert_below(guess(0.4, 2.0), 0.06);
    assert_below(guess(0.4, 2.0), guess(0.9, 1.0));
}

#[test]
fn carries_on_through_three_blind_seconds_of_one_camera() {
    for camera in 0..2 {
        let scene = Scene::new(8.0).spoil(camera, 3.0..6.0, blind);
        let skeletons = scene.live();
        assert!(within(&skeletons, 3.5..6.0).iter().all(|skeleton| skeleton.tracking == Tracking::OneView));
        assert_below(scene.error(&skeletons, 3.0..6.0), 0.12);
        assert_below(longest_step(within(&skeletons, 2.5..7.0)), 0.05);
        assert_below(scene.error(&skeletons, 6.7..8.0), 0.03);
    }
}

#[test]
fn holds_the_pose_in_a_blackout_and_returns_without_a_jump() {
    let scene = Scene::new(7.0).spoil(0, 3.0..5.0, blind).spoil(1, 3.0..5.0, blind);
    for skeletons in [scene.live(), scene.smooth()] {
        assert_eq!(skeletons.len(), 210);
        assert!(within(&skeletons, 3.4..4.9).iter().all(|skeleton| skeleton.tracking == Tracking::Lost));
        assert_below(longest_step(within(&skeletons, 3.4..4.4)), 1e-4);
        assert_below(longest_step(within(&skeletons, 1.0..7.0)), 0.12);
        assert_below(scene.error(&skeletons, 5.7..7.0), 0.03);
    }
}

#[test]
fn nobody_in_view_gives_no_skeleton() {
    let scene = Scene::new(1.0).spoil(0, 0.0..1.0, blind).spoil(1, 0.0..1.0, blind);
    assert!(scene.live().is_empty() && scene.smooth().is_empty());
}

#[test]
fn stays_on_the_dancer_while_one_view_shows_a_bystander() {
    let bystander = Dance { seed: 9, ..Dance::default() };
    let scene = Scene::new(6.0).spoil(1, 3.0..4.5, |time, sighting| {
        *sighting = synthetic::view(&bystander, &synthetic::cameras(), 1, time).sighting;
        let points = &mut sighting.as_mut().unwrap().keypoints;
        let dancer = synthetic::cameras()[1].project(&Dance::default().joints(time)[Pelvis]).unwrap().cast();
        let shift = dancer - points[Pelvis].pixel + Vector2::new(130.0 + 150.0 * (time as f32 - 3.0), 30.0);
        points.0.iter_mut().for_each(|point| point.pixel += shift);
    });
    let skeletons = scene.live();
    let alone = Scene::new(6.0).spoil(1, 3.0..4.5, blind);
    assert_below(scene.error(&skeletons, 3.0..4.5), alone.error(&alone.live(), 3.0..4.5) + 0.01);
    assert_below(scene.error(&skeletons, 5.0..6.0), 0.03);
}

#[test]
fn legs_out_of_view_rest_while_the_upper_body_tracks() {
    let mut cameras = synthetic::cameras();
    cameras.iter_mut().for_each(|camera| camera.lens.size[1] = 400);
    let mut scene = Scene::filmed_by(synthetic::cameras(), 6.0);
    scene.views.iter_mut().for_each(|view| view.size[1] = 400);
    scene.cameras = cameras;
    let skeletons = scene.live();
    assert_below(scene.error_of(&[LeftShoulder, RightShoulder, LeftElbow, RightElbow], &skeletons, 1.0..6.0), 0.04);
    for skeleton in within(&skeletons, 1.0..6.0) {
        assert_below((skeleton.joints[LeftAnkle] - skeleton.joints[LeftHip]).angle(&-Vector3::z()), 0.25);
    }
}

#[test]
fn wild_views_never_give_a_wild_number_and_are_recovered_from() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut wreck = |_, sighting: &mut Option<Sighting>| {
        let reach = [0.0, 30.0, 300.0, 1e9, f32::NAN][random.usize(..5)];
        for point in &mut sighting.as_mut().unwrap().keypoints.0 {
            point.pixel = (Vector2::new(640.0, 360.0) + Vector2::from_fn(|_, _| (random.f32() - 0.5) * reach)).into();
            point.local *= random.f32();
        }
    };
    let scene = Scene::new(9.0).spoil(0, 3.0..6.0, &mut wreck).spoil(1, 3.0..6.0, &mut wreck);
    for skeletons in [scene.live(), scene.smooth()] {
        assert!(skeletons.iter().all(|skeleton| skeleton.joints.0.iter().all(|joint| joint.coords.sum().is_finite())));
        assert_below(scene.error(&skeletons, 7.5..9.0), 0.04);
    }
}
