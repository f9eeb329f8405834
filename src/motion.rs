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

/// The most bone rotations that a motion may hold: 2.4 GB, or five hours of 270 bones at 30 fps.
const MOST_ROTATIONS: f64 = 150e6;

/// A motion that would not fit in memory.
#[derive(Debug, thiserror::Error)]
#[error("{seconds:.0} s at {rate} fps is too long; the limit for this rig is {limit:.0} s")]
pub struct TooLong {
    seconds: f64,
    rate: f64,
    limit: f64,
}

impl Motion {
    /// Samples a rig of this many bones from time 0 to the frame nearest to `seconds`.
    pub fn sample(seconds: f64, rate: f64, bones: usize, pose: impl FnMut(f64) -> Pose) -> Result<Self, TooLong> {
        let frames = Self::frames(seconds, rate, bones)?;
        Ok(Self { rate, poses: (0..frames).map(|frame| frame as f64 / rate).map(pose).collect() })
    }

    /// How many poses such a motion has.
    pub fn frames(seconds: f64, rate: f64, bones: usize) -> Result<usize, TooLong> {
        // A pose's own bookkeeping costs as much as four rotations.
        let limit = MOST_ROTATIONS / (bones + 4) as f64 / rate;
        if seconds <= limit { Ok((seconds * rate).round() as usize + 1) } else { Err(TooLong { seconds, rate, limit }) }
    }

    /// The pose at any time, or `None` if there is no pose at all. The ends hold.
    pub fn at(&self, time: f64) -> Option<Pose> {
        let (frame, last) = ((time * self.rate).max(0.0), self.poses.len().checked_sub(1)?);
        let [from, to] = [0, 1].map(|next| &self.poses[(frame as usize).saturating_add(next).min(last)]);
        let (amount, turns) = (frame.fract() as f32, from.rotations.iter().zip(&to.rotations));
        let rotations = turns.map(|(from, to)| from.try_slerp(to, amount, 1e-6).unwrap_or(*from)).collect();
        Some(Pose { root: from.root.lerp(&to.root, amount), rotations })
    }

    /// Seconds from the first pose to the last.
    pub fn duration(&self) -> f64 {
        self.poses.len().saturating_sub(1) as f64 / self.rate
    }
}
