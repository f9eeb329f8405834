//! How the model's landmarks relate to a body's joint centres.

use super::limbs::{COUNT, HIP, Points, RIGHT, SHOULDER, across, direction, half, is_root, spine};
use crate::body::BoneLengths;

// From a joint's centre to its landmark, as a share of the body's height: up the spine, or up the
// bone that ends at the joint; out from the midline; and forwards.
const SHOULDER_UP: f64 = 0.006;
const SHOULDER_OUT: f64 = 0.001;
const SHOULDER_FORWARD: f64 = 0.005;
const ELBOW_UP: f64 = 0.006;
const ELBOW_OUT: f64 = -0.006;
const WRIST_UP: f64 = -0.001;
const HIP_UP: f64 = -0.006;
const HIP_OUT: f64 = 0.001;
const HIP_FORWARD: f64 = -0.002;
const KNEE_UP: f64 = 0.007;
const KNEE_FORWARD: f64 = -0.005;
const ANKLE_UP: f64 = 0.006;

/// Usual distances between joint centres, for a height of 1.
pub const USUAL_LENGTHS: BoneLengths = BoneLengths {
    upper_arm: 0.147,
    forearm: 0.139,
    thigh: 0.238,
    shin: 0.241,
    shoulders: 0.19,
    hips: 0.096,
    torso: 0.283,
};

/// Usual distances between the landmarks, for a height of 1.
pub const USUAL_LANDMARK_LENGTHS: BoneLengths = BoneLengths {
    upper_arm: 0.146,
    forearm: 0.137,
    thigh: 0.228,
    shin: 0.233,
    shoulders: 0.191,
    hips: 0.102,
    torso: 0.292,
};

/// Where the model marks each joint of a pose.
pub fn landmarks(points: &Points, height: f64) -> Points {
    let shares = [
        [SHOULDER_UP, SHOULDER_OUT, SHOULDER_FORWARD],
        [ELBOW_UP, ELBOW_OUT, 0.0],
        [WRIST_UP, 0.0, 0.0],
        [HIP_UP, HIP_OUT, HIP_FORWARD],
        [KNEE_UP, 0.0, KNEE_FORWARD],
        [ANKLE_UP, 0.0, 0.0],
    ];
    let lefts = [SHOULDER, HIP].map(|left| direction(across(points, left)));
    std::array::from_fn::<_, COUNT, _>(|joint| {
        let up = direction(if is_root(joint) { spine(points) } else { points[joint - 1] - points[joint] });
        let forward = lefts[half(joint)].cross(&up);
        let out = up.cross(&forward) * if joint < RIGHT { 1.0 } else { -1.0 };
        let [along, outward, ahead] = shares[joint % RIGHT];
        points[joint] + (up * along + out * outward + forward * ahead) * height
    })
}
