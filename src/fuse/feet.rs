//! Keeps planted feet still and above the floor.
//!
//! A foot that is low and slow is held where it is, on a tether of a few centimetres to where the
//! cameras put it. The tether shortens to nothing as the foot rises or speeds up, so there is no
//! jump at either end of a step. Nothing pulls a foot down, so a jump stays a jump.

use nalgebra::{Point3, Rotation3, Unit, Vector2, Vector3};

use super::limbs::{ANKLE, HIP, KNEE, Points, SIDES, direction, ramp};
use crate::body::{BoneLengths, Joint, PerJoint};

/// The tether's length in metres on a planted foot.
const TETHER: f64 = 0.03;
/// Speeds in m/s up to which a foot is fully planted, and from which it is free.
const STILL: f64 = 0.1;
const MOVING: f64 = 1.3;
/// Ankle heights, as shares of the body's height, likewise. A dancer may stand on the toes.
const LOW: f64 = 0.09;
const HIGH: f64 = 0.14;
/// The speed in m/s at which a planted foot creeps towards where it is seen.
const CREEP: f64 = 0.015;
/// Seconds over which a foot's velocity is averaged.
const AVERAGING: f64 = 0.05;
/// The lowest that an ankle gets, as a share of the body's height.
const ANKLE_HEIGHT: f64 = 0.025;
/// A foot further under the floor than this, in metres, shows that the floor is somewhere else.
const WRONG_FLOOR: f64 = 0.15;

/// The contact of one foot.
#[derive(Clone, Copy, Default)]
pub struct Contact {
    /// Where the ankle is held.
    anchor: Vector2<f64>,
    velocity: Vector3<f64>,
    /// From 0 for a free foot to 1 for a planted one.
    grip: f64,
}

impl Contact {
    pub fn is_planted(&self) -> bool {
        self.grip > 0.8
    }

    /// Follows an ankle for some seconds.
    pub fn update(&mut self, ankle: Vector3<f64>, velocity: Vector3<f64>, height: f64, seconds: f64) {
        self.velocity += (velocity - self.velocity) * (1.0 - (-seconds / AVERAGING).exp());
        self.grip = ramp(self.velocity.norm(), MOVING, STILL) * ramp(ankle.z.abs() / height, HIGH, LOW);
        self.anchor += (ankle.xy() - self.anchor).cap_magnitude(CREEP * seconds);
        self.anchor = self.hold(ankle.xy());
    }

    fn hold(&self, seen: Vector2<f64>) -> Vector2<f64> {
        seen + (self.anchor - seen).cap_magnitude(TETHER * self.grip)
    }
}

/// Moves each ankle to where its contact holds it, and bends the knee to reach it.
pub fn plant(points: &mut Points, contacts: &[Contact; 2], lengths: &BoneLengths, height: f64) {
    for (side, contact) in SIDES.into_iter().zip(contacts) {
        let seen = points[ANKLE + side];
        let lift = (ANKLE_HEIGHT * height - seen.z).max(0.0) * ramp(-seen.z, 2.0 * WRONG_FLOOR, WRONG_FLOOR);
        // From the foot up, so that the ankle stays put and the hip takes what is left over.
        let ankle = contact.hold(seen.xy()).push(seen.z + lift);
        for _ in 0..3 {
            let knee = points[HIP + side] + direction(points[KNEE + side] - points[HIP + side]) * lengths.thigh;
            points[KNEE + side] = ankle + direction(knee - ankle) * lengths.shin;
        }
        points[ANKLE + side] = ankle;
        points[HIP + side] = points[KNEE + side] + direction(points[HIP + side] - points[KNEE + side]) * lengths.thigh;
    }
}

/// Whether the heel or the toe of the left (0) or the right (1) foot is at the floor.
pub fn touches_floor(joints: &PerJoint<Point3<f64>>, side: usize) -> bool {
    /// Metres; a heel or a toe is not placed more finely.
    const NEAR: f64 = 0.05;
    [Joint::LeftHeel, Joint::LeftToe].into_iter().any(|left| joints[[left, left.mirror()][side]].z < NEAR)
}

/// Pitches each foot about its ankle until neither heel nor toe is under the floor.
pub fn clear_floor(joints: &mut PerJoint<Point3<f64>>) {
    let left = [Joint::LeftAnkle, Joint::LeftHeel, Joint::LeftToe];
    for [ankle, heel, toe] in [left, left.map(Joint::mirror)] {
        let pivot = joints[ankle];
        let (lowest, other) = if joints[heel].z < joints[toe].z { (heel, toe) } else { (toe, heel) };
        let arm = joints[lowest] - pivot;
        // Under a low ankle, flat is the best that a foot can do.
        let floor = 0.0_f64.min(pivot.z - arm.cross(&direction(joints[other] - joints[lowest])).norm());
        let sunk = joints[lowest].z < floor && pivot.z > 0.0;
        if let Some(axis) = Unit::try_new(arm.cross(&Vector3::z()), 1e-6).filter(|_| sunk) {
            let elevation = |z: f64| ((z - pivot.z) / arm.norm()).clamp(-1.0, 1.0).asin();
            let rotation = Rotation3::from_axis_angle(&axis, elevation(floor) - elevation(joints[lowest].z));
            [heel, toe].into_iter().for_each(|joint| joints[joint] = pivot + rotation * (joints[joint] - pivot));
        }
    }
}
