//! One bone's keyframes, and the values between them.

use nalgebra::{UnitQuaternion, Vector3};

use super::rotation::slerp;

/// An easing curve: the cubic Bézier from (0, 0) to (1, 1) with inner points `[x1, y1, x2, y2]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Curve(pub [f32; 4]);

impl Curve {
    /// Constant speed.
    pub const LINEAR: Self = Self([0.25, 0.25, 0.75, 0.75]);
    /// From a standstill to a standstill: 3t² − 2t³.
    pub const SMOOTH: Self = Self([1.0 / 3.0, 0.0, 2.0 / 3.0, 1.0]);

    /// How far the value has come after a share of the time.
    pub fn ease(&self, time: f32) -> f32 {
        let [x1, y1, x2, y2] = self.0;
        if x1 == y1 && x2 == y2 {
            return time;
        }
        let bezier =
            |first: f32, second: f32, t: f32| 3.0 * (1.0 - t) * t * ((1.0 - t) * first + t * second) + t * t * t;
        // Bisection, since x may be flat where Newton's method would leap.
        let along = (2..=20).fold(0.5, |t, halving| t + 0.5_f32.powi(halving).copysign(time - bezier(x1, x2, t)));
        bezier(y1, y2, along)
    }
}

/// A bone's place and turn at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    /// Seconds.
    pub time: f64,
    /// Metres from the bone's place at rest.
    pub translation: Vector3<f32>,
    /// The turn relative to the parent, in the avatar's axes.
    pub rotation: UnitQuaternion<f32>,
    /// How x, y, z and the rotation ease into this key.
    pub curves: [Curve; 4],
}

/// One bone's keys.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// The bone's name.
    pub bone: String,
    /// The keys in order of time.
    pub keys: Vec<Key>,
}

impl Track {
    /// The translation and rotation at a time. The first and last keys hold before and after.
    pub fn sample(&self, time: f64) -> (Vector3<f32>, UnitQuaternion<f32>) {
        let (past, future) = self.keys.split_at(self.keys.partition_point(|key| key.time <= time));
        match (past.last(), future.first()) {
            (Some(from), Some(to)) => {
                let along = ((time - from.time) / (to.time - from.time)) as f32;
                let [x, y, z, turn] = to.curves.map(|curve| curve.ease(along));
                let travel = (to.translation - from.translation).component_mul(&Vector3::new(x, y, z));
                (from.translation + travel, slerp(&from.rotation, &to.rotation, turn))
            }
            (Some(key), None) | (None, Some(key)) => (key.translation, key.rotation),
            (None, None) => Default::default(),
        }
    }
}
