//! The method that the fusion starts from (Yeung, Kwok and Wang 2013), for comparison: two 3D
//! skeletons, a scalar weight for each joint, and one multiplier for the sum of all the bones' errors.

use duetcap::body::Joint::{self, *};
use duetcap::body::{Dancer, PerJoint, Skeleton, Tracking};
use duetcap::camera::Camera;
use duetcap::view::{Keypoint, Sighting, View};
use nalgebra::{Point3, UnitQuaternion, Vector3};

/// Each joint that ends a rigid bone, with the bone's usual share of the body's height.
const BONES: [(Joint, f64); 4] = [(LeftElbow, 0.147), (LeftWrist, 0.139), (LeftKnee, 0.238), (LeftAnkle, 0.241)];
const SEEN: [Joint; 6] = [LeftShoulder, LeftElbow, LeftWrist, LeftHip, LeftKnee, LeftAnkle];
/// The paper's weight for a view that tracks a joint, against one that guesses it.
const TRACKED: f64 = 0.786;
const STEPS: usize = 50;
const STEP_SHARE: f64 = 0.5;

/// A skeleton at each of the first camera's views, from the newest view of each camera.
pub fn fuse(cameras: &[Camera], dancer: Dancer, views: &[View]) -> Vec<Option<Skeleton>> {
    let height = dancer.height.unwrap_or(Dancer::ASSUMED_HEIGHT);
    let mut newest: [Option<&Sighting>; 2] = [None; 2];
    let mut rows = Vec::new();
    for view in views {
        newest[view.camera] = view.sighting.as_ref().or(newest[view.camera]);
        if view.camera == 0 {
            let joints = newest[0].zip(newest[1]).map(|pair| solve(cameras, pair.into(), height));
            rows.push(joints.map(|joints| Skeleton {
                time: view.time,
                joints,
                planted: [false; 2],
                tracking: Tracking::Full,
            }));
        }
    }
    rows
}

fn solve(cameras: &[Camera], sightings: [&Sighting; 2], height: f64) -> PerJoint<Point3<f64>> {
    let [first, second] = [0, 1].map(|camera| place(&cameras[camera], sightings[camera], height));
    // The two weights sum to 1, so H = 2I and the free minimum is the weighted mean.
    let mean = PerJoint::from_fn(|joint| second[joint].lerp(&first[joint], first_weight(sightings, joint)));
    let mut joints = mean;
    for _ in 0..STEPS {
        let (mut violation, mut gradient) = (0.0, PerJoint([Vector3::zeros(); Joint::COUNT]));
        for (end, share) in BONES.into_iter().flat_map(|(left, share)| [(left, share), (left.mirror(), share)]) {
            let start = end.parent().unwrap_or(end);
            let span = joints[end] - joints[start];
            let error = span.norm() - share * height;
            violation += error * error;
            gradient[end] += span.normalize() * 2.0 * error;
            gradient[start] -= span.normalize() * 2.0 * error;
        }
        let sum = |term: &dyn Fn(Joint) -> f64| Joint::ALL.map(term).iter().sum::<f64>();
        let multiplier = (sum(&|joint| gradient[joint].dot(&(mean[joint] - joints[joint]))) + violation)
            / sum(&|joint| gradient[joint].norm_squared() / 2.0).max(1e-12);
        let step = |joint: Joint| mean[joint] - joints[joint] - gradient[joint] * multiplier / 2.0;
        joints = PerJoint::from_fn(|joint| joints[joint] + step(joint) * STEP_SHARE);
    }
    joints
}

/// The first view's weight: a joint that overlaps another, or is guessed, is distrusted.
fn first_weight(sightings: [&Sighting; 2], joint: Joint) -> f64 {
    let apart = |other: &Joint| *other != joint && other.parent() != Some(joint) && joint.parent() != Some(*other);
    let [first, second] = sightings.map(|Sighting { keypoints, .. }| {
        let others = SEEN.into_iter().chain(SEEN.map(Joint::mirror)).filter(apart);
        let room =
            others.map(|other| (keypoints[other].pixel - keypoints[joint].pixel).norm()).fold(f32::MAX, f32::min);
        (f64::from(room) * if keypoints[joint].visibility > 0.5 { TRACKED } else { 1.0 - TRACKED }).powi(4)
    });
    first / (first + second).max(1e-12)
}

/// One view's skeleton in the world, as a depth camera would give it.
fn place(camera: &Camera, Sighting { keypoints, .. }: &Sighting, height: f64) -> PerJoint<Point3<f64>> {
    let rays = PerJoint::from_fn(|joint| camera.lens.unproject(&keypoints[joint].pixel.cast()).normalize());
    let turn = UnitQuaternion::rotation_between(&Vector3::z(), &rays[Pelvis]).unwrap_or_default();
    let local = PerJoint::from_fn(|joint| turn * keypoints[joint].local.cast() * height / Keypoint::MODEL_HEIGHT);
    let extent =
        |points: &PerJoint<Vector3<f64>>| points.0.iter().map(|point| point.cross(&rays[Pelvis]).norm()).sum::<f64>();
    let pelvis = rays[Pelvis] * extent(&local) / extent(&rays);
    PerJoint::from_fn(|joint| {
        camera
            .camera_from_world
            .inverse_transform_point(&(rays[joint] * rays[joint].dot(&(pelvis + local[joint]))).into())
    })
}
