//! Poses of an avatar over time.

use nalgebra::{UnitQuaternion, Vector3};

/// One pose of one avatar.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pose {
    /// How far the whole avatar has moved from rest, in the world.
    pub root: Vector3<f32>,
    /// Each bone's turn away from rest, relative to its parent and in the avatar's axes, so that
    /// the rest pose is all identities whatever the bones' own axes are.
    pub rotations: Vec<UnitQuaternion<f32>>,
}

impl Pose {
    /// The rest pose of an avatar with this many bones.
    pub fn rest(bones: usize) -> Self {
        Self { root: Vector3::zeros(), rotations: vec![UnitQuaternion::identity(); bones] }
    }
}

/// Poses of one avatar at a steady rate, the first at time 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Motion {
    /// Poses per second.
    pub rate: f64,
    /// The poses in order.
    pub poses: Vec<Pose>,
}
