//! Rotation arithmetic that has an answer for every input.

use std::f32::consts::{PI, TAU};

use nalgebra::{Matrix3, Quaternion, Rotation3, UnitQuaternion, Vector3};

pub type Turn = UnitQuaternion<f32>;

/// A vector shorter than this has no direction.
pub const TINY: f32 = 1e-6;

/// The shortest turn from one direction to another; none if either is zero.
pub fn arc(from: &Vector3<f32>, to: &Vector3<f32>) -> Turn {
    let (Some(from), Some(to)) = (from.try_normalize(TINY), to.try_normalize(TINY)) else { return Turn::identity() };
    // Going through the halfway direction stays accurate near a half turn, where 1 + cos does not.
    let halfway = (from + to).try_normalize(1e-4).unwrap_or_else(|| from.cross(&Vector3::ith(from.iamin(), 1.0)));
    Turn::new_normalize(Quaternion::from_parts(from.dot(&halfway), from.cross(&halfway)))
}

/// The turn that takes `from[0]` along `to[0]`, and `from[1]` as near to `to[1]` as that allows.
pub fn align(from: [Vector3<f32>; 2], to: [Vector3<f32>; 2]) -> Option<Turn> {
    let basis = |[first, second]: [Vector3<f32>; 2]| {
        let first = first.try_normalize(TINY)?;
        let third = first.cross(&second).try_normalize(TINY)?;
        Some(Matrix3::from_columns(&[first, third.cross(&first), third]))
    };
    Some(Turn::from_rotation_matrix(&Rotation3::from_matrix_unchecked(basis(to)? * basis(from)?.transpose())))
}

/// A turn by `angle` about a unit axis.
pub fn about(axis: &Vector3<f32>, angle: f32) -> Turn {
    Turn::from_scaled_axis(axis * angle)
}

/// The angle θ in −π..π for which `turn` = swing · about(axis, θ), with the swing across the axis.
pub fn twist_angle(turn: &Turn, axis: &Vector3<f32>) -> f32 {
    wrap(2.0 * turn.imag().dot(axis).atan2(turn.w))
}

/// The same angle in −π..π.
pub fn wrap(angle: f32) -> f32 {
    (angle + PI).rem_euclid(TAU) - PI
}

/// A turn about the same axis by a share of the angle, the short way round.
pub fn share(turn: &Turn, share: f32) -> Turn {
    let sine = turn.imag().norm();
    if sine < TINY {
        return Turn::identity();
    }
    let (new_sine, new_cosine) = (sine.atan2(turn.w.abs()) * share).sin_cos();
    Turn::new_unchecked(Quaternion::from_parts(new_cosine, turn.imag() * (new_sine / sine.copysign(turn.w))))
}

/// Spherical linear interpolation, the short way round.
pub fn slerp(from: &Turn, to: &Turn, amount: f32) -> Turn {
    Turn::new_normalize((from * share(&(from.inverse() * to), amount)).into_inner())
}

/// 0 up to `low`, 1 from `high`, and a smooth step between.
pub fn step(low: f32, high: f32, value: f32) -> f32 {
    let along = ((value - low) / (high - low)).clamp(0.0, 1.0);
    along * along * (3.0 - 2.0 * along)
}

/// How far a first-order filter with this time constant moves in `elapsed` seconds.
pub fn approach(elapsed: f32, time_constant: f32) -> f32 {
    1.0 - (-elapsed / time_constant.max(TINY)).exp()
}
