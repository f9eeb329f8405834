use nalgebra::{Isometry3, Matrix3, Point2, Point3, UnitQuaternion, Vector3};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::super::pairs::{Bearing, Pair};
use super::super::rigid::kabsch;
use super::super::stereo::Stereo;
use super::super::track::Track;
use super::*;
use crate::body::{Joint, PerJoint};

fn vector(limit: f64) -> impl Strategy<Value = Vector3<f64>> {
    proptest::array::uniform3(-limit..limit).prop_map(Vector3::from)
}

/// The usual cameras' geometry, and their pair in which every landmark is one world point.
fn pair_of(point: Point3<f64>, noise: f64) -> (Stereo, Pair) {
    let [a, b] = [0, 1].map(|camera| synthetic::cameras()[camera].camera_from_world);
    let bearings = [a, b].map(|camera_from_world: Isometry3<f64>| {
        let seen = camera_from_world * point;
        PerJoint::from_fn(|_| Bearing { point: seen.xy().coords / seen.z, noise, inside: true, ..Bearing::default() })
    });
    (Stereo::new(a * b.inverse()), Pair { time: 0.0, novelty: 1.0, bearings })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(64) })]

    #[test]
    fn kabsch_finds_a_rotation_even_from_flat_points(axis in vector(1.8), a in vector(1.0), b in vector(1.0)) {
        prop_assume!(a.cross(&b).norm() > 0.05);
        let rotation = UnitQuaternion::new(axis);
        let cross: Matrix3<f64> = [a, b].iter().map(|point| rotation * point * point.transpose()).sum();
        prop_assert!(kabsch(cross).unwrap().angle_to(&rotation) < 1e-6);
    }

    #[test]
    fn exact_rays_meet_at_their_point(point in vector(1.2)) {
        let (stereo, pair) = pair_of(point.into(), 0.003);
        let met = stereo.meetings(&pair)[Joint::Nose].unwrap();
        prop_assert!((met.point - synthetic::cameras()[0].camera_from_world * Point3::from(point)).norm() < 1e-9);
        prop_assert!(met.miss.abs() < 1e-9);
    }

    /// A miss in standard deviations has a gradient of length 1 in the four noises.
    #[test]
    fn the_miss_is_in_standard_deviations(point in vector(1.2), noise in 0.001..0.01) {
        let nudged = |coordinate: usize| {
            let (stereo, mut pair) = pair_of(point.into(), noise);
            pair.bearings[coordinate / 2][Joint::Nose].point[coordinate % 2] += 1e-4 * noise;
            (stereo.meetings(&pair)[Joint::Nose].unwrap().miss / 1e-4).powi(2)
        };
        prop_assert!(((0..4).map(nudged).sum::<f64>() - 1.0).abs() < 1e-3);
    }

    #[test]
    fn a_track_follows_steady_motion_exactly_and_stops_at_its_ends(time in 0.01..0.95, speed in -500.0..500.0_f64) {
        let mut views = synthetic::views(&Dance::default(), &synthetic::cameras(), 1.0);
        for view in &mut views {
            view.sighting.as_mut().unwrap().keypoints[Joint::Nose].pixel = Point2::new(speed * view.time, 7.0).cast();
        }
        let track = Track::new(&views, 0, false).unwrap();
        let mark = track.at(time).unwrap()[Joint::Nose];
        prop_assert!((mark.pixel.x - speed * time).abs() < 1e-3 && (mark.velocity.x - speed).abs() < 1e-2);
        prop_assert!(track.at(-time).is_none() && track.at(1.0 + time).is_none());
    }
}
