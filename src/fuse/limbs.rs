//! The twelve joints that are solved together, and the distances between them.

use nalgebra::{DVector, Vector3};

use crate::body::{BoneLengths, Joint};

/// The solved joints: a left arm and leg, then a right arm and leg, each from its root outwards.
pub const JOINTS: [Joint; COUNT] = {
    use Joint::*;
    [
        LeftShoulder,
        LeftElbow,
        LeftWrist,
        LeftHip,
        LeftKnee,
        LeftAnkle,
        RightShoulder,
        RightElbow,
        RightWrist,
        RightHip,
        RightKnee,
        RightAnkle,
    ]
};
pub const COUNT: usize = 12;
pub const SHOULDER: usize = 0;
pub const ELBOW: usize = 1;
pub const WRIST: usize = 2;
pub const HIP: usize = 3;
pub const KNEE: usize = 4;
pub const ANKLE: usize = 5;
/// Added to a left joint's index to give the right one's.
pub const RIGHT: usize = 6;
/// What to add to a left joint's index for each side.
pub const SIDES: [usize; 2] = [0, RIGHT];

/// A position, or any other vector, for each solved joint.
pub type Points = [Vector3<f64>; COUNT];

/// The numbers in [`Points`].
pub const SIZE: usize = 3 * COUNT;

/// A distance between two joints.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub length: f64,
}

impl Link {
    /// The vector along the link.
    pub fn span(&self, points: &Points) -> Vector3<f64> {
        points[self.to] - points[self.from]
    }
}

/// The number of rigid bones.
pub const BONES: usize = 8;

/// The bones of the arms and legs, each after the one that it hangs from.
pub fn bones(lengths: &BoneLengths) -> [Link; BONES] {
    let left = [(ELBOW, lengths.upper_arm), (WRIST, lengths.forearm), (KNEE, lengths.thigh), (ANKLE, lengths.shin)];
    std::array::from_fn(|index| {
        let (joint, length) = left[index % 4];
        let to = joint + SIDES[index / 4];
        Link { from: to - 1, to, length }
    })
}

/// Across the shoulders and the hips, and down each flank.
pub fn torso_links(lengths: &BoneLengths) -> [Link; 4] {
    let flank = lengths.torso.hypot((lengths.shoulders - lengths.hips) / 2.0);
    [
        Link { from: SHOULDER, to: SHOULDER + RIGHT, length: lengths.shoulders },
        Link { from: HIP, to: HIP + RIGHT, length: lengths.hips },
        Link { from: SHOULDER, to: HIP, length: flank },
        Link { from: SHOULDER + RIGHT, to: HIP + RIGHT, length: flank },
    ]
}

/// The same joint on the other side.
pub const fn mirror(joint: usize) -> usize {
    (joint + RIGHT) % COUNT
}

/// Whether a joint is a shoulder or a hip, from which a limb hangs.
pub const fn is_root(joint: usize) -> bool {
    joint.is_multiple_of(3)
}

/// Whether a joint belongs to an arm (0) or to a leg (1).
pub const fn half(joint: usize) -> usize {
    joint / 3 % 2
}

/// The point midway between a left joint and the right one.
pub fn middle(points: &Points, left: usize) -> Vector3<f64> {
    (points[left] + points[left + RIGHT]) / 2.0
}

/// From a right joint to the left one.
pub fn across(points: &Points, left: usize) -> Vector3<f64> {
    points[left] - points[left + RIGHT]
}

/// From the pelvis to the neck.
pub fn spine(points: &Points) -> Vector3<f64> {
    middle(points, SHOULDER) - middle(points, HIP)
}

/// A vector's direction; up, if it has none.
pub fn direction(vector: Vector3<f64>) -> Vector3<f64> {
    vector.try_normalize(1e-9).unwrap_or(Vector3::z())
}

/// The pose that is some share of the way from one to another.
pub fn mix(from: &Points, to: &Points, share: f64) -> Points {
    std::array::from_fn(|joint| from[joint].lerp(&to[joint], share))
}

/// `points` + `factor` · `more`.
pub fn plus(points: &Points, more: &Points, factor: f64) -> Points {
    std::array::from_fn(|joint| points[joint] + more[joint] * factor)
}

/// The median over the joints.
pub fn median(value: impl FnMut(usize) -> f64) -> f64 {
    *std::array::from_fn::<_, COUNT, _>(value).select_nth_unstable_by(COUNT / 2, f64::total_cmp).1
}

/// The points as one column.
pub fn stack(points: &Points) -> DVector<f64> {
    DVector::from_column_slice(points.map(<[f64; 3]>::from).as_flattened())
}

/// The points of a column.
pub fn unstack(column: &DVector<f64>) -> Points {
    std::array::from_fn(|joint| column.fixed_rows::<3>(3 * joint).into())
}

/// Rises smoothly from 0 at `from` to 1 at `to`, which may be the lower of the two.
pub fn ramp(value: f64, from: f64, to: f64) -> f64 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}
