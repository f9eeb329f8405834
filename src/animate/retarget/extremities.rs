//! Head, hands and feet. Their points lie close together, so a few millimetres of noise are degrees
//! of turn: each is limited to what a joint can do and smoothed relative to its parent, which adds
//! no lag to the body's own movement.

use std::f32::consts::PI;

use nalgebra::Vector3;

use super::Joints;
use crate::animate::limb::{ARMS, LEGS, TOES};
use crate::animate::rotation::{Turn, about, align, approach, arc, share, slerp, step, twist_angle};
use crate::body::{Bone, Joint, PerBone};

/// Radians by which the nose lies below the ears on a level head.
const NOSE_DIP: f32 = 0.2;
/// The ranges of the joints, in radians.
const NECK_RANGE: f32 = 1.4;
const WRIST_RANGE: f32 = 1.1;
const FOREARM_RANGE: f32 = 1.7;
const ANKLE_RANGE: f32 = 1.3;
const TOE_RANGE: f32 = 0.9;
/// Smoothing times in seconds, by how noisy the points are.
const HEAD_SECONDS: f32 = 0.06;
const HAND_SECONDS: f32 = 0.1;
const FOOT_SECONDS: f32 = 0.05;
/// The share of the head's turn that the neck makes, and of the hand's roll that the forearm does.
const PARENT_SHARE: f32 = 0.5;
/// Pitches in radians between which a planted foot goes from flat to standing on its ball or heel.
const FLAT_PITCH: [f32; 2] = [0.2, 0.5];

/// Holds an angle within a range. Towards a half turn, where the side that it is on is down to
/// noise, it fades to zero.
fn limit(angle: f32, range: f32) -> f32 {
    angle.clamp(-range, range) * (1.0 - step((range + PI) / 2.0, PI, angle.abs()))
}

fn limit_turn(turn: &Turn, range: f32) -> Turn {
    let angle = turn.angle();
    if angle > range { share(turn, limit(angle, range) / angle) } else { *turn }
}

/// The head's turn from the chest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Head(Turn);

impl Head {
    pub fn orient(&mut self, joints: &Joints, elapsed: f32, turns: &mut PerBone<Turn>) {
        let chest = turns[Bone::UpperChest];
        let nose = Vector3::new(0.0, -NOSE_DIP.cos(), -NOSE_DIP.sin());
        let seen =
            align([Vector3::x(), nose], [joints.across(Joint::LeftEar), joints.span(Joint::Head, Joint::Nose, 0)]);
        let target = limit_turn(&(chest.inverse() * seen.unwrap_or(chest)), NECK_RANGE);
        self.0 = slerp(&self.0, &target, approach(elapsed, HEAD_SECONDS));
        turns[Bone::Neck] = chest * share(&self.0, PARENT_SHARE);
        turns[Bone::Head] = chest * self.0;
    }
}

/// A hand's turn from the forearm.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hand {
    bend: Turn,
    roll: f32,
}

impl Hand {
    pub fn orient(&mut self, joints: &Joints, side: usize, elapsed: f32, turns: &mut PerBone<Turn>) {
        let arm = &ARMS[side];
        let forearm = turns[arm.lower];
        let [index, pinky] = [Joint::LeftIndex, Joint::LeftPinky]
            .map(|knuckle| forearm.inverse() * joints.span(Joint::LeftWrist, knuckle, side));
        let seen = align([arm.along, -Vector3::y()], [index + pinky, index - pinky]).unwrap_or_default();
        let amount = approach(elapsed, HAND_SECONDS);
        self.bend = slerp(&self.bend, &limit_turn(&arc(&arm.along, &(index + pinky)), WRIST_RANGE), amount);
        self.roll += (limit(twist_angle(&seen, &arm.along), FOREARM_RANGE) - self.roll) * amount;
        turns[arm.lower] = forearm * about(&arm.along, self.roll * PARENT_SHARE);
        turns[arm.end] = forearm * self.bend * about(&arm.along, self.roll);
    }
}

/// A foot's last turn, from the shin and in the world.
#[derive(Clone, Copy, Debug, Default)]
pub struct Foot {
    from_shin: Turn,
    world: Turn,
}

impl Foot {
    /// `grip` is how firmly the foot is planted, from 0 to 1.
    pub fn orient(&mut self, joints: &Joints, side: usize, grip: f32, elapsed: f32, turns: &mut PerBone<Turn>) {
        let (leg, forward) = (&LEGS[side], -Vector3::y());
        let shin = turns[leg.lower];
        let sole = shin.inverse() * joints.span(Joint::LeftHeel, Joint::LeftToe, side);
        let free = shin * limit_turn(&arc(&forward, &sole), ANKLE_RANGE);

        // On the floor a foot does not roll, and a slight pitch is noise.
        let ahead = free * forward;
        let pitch = (-ahead.z).clamp(-1.0, 1.0).asin();
        let heading =
            align([Vector3::z(), Vector3::x()], [Vector3::z(), free * Vector3::x() + Vector3::z().cross(&ahead)]);
        let pitch = pitch * step(FLAT_PITCH[0], FLAT_PITCH[1], pitch.abs());
        let standing = grip * step(0.0, 0.5, (shin * Vector3::z()).z);
        let target = slerp(&free, &heading.map_or(free, |heading| heading * about(&Vector3::x(), pitch)), standing);

        // A planted foot is smoothed against the floor, and a free one against the shin.
        let last = slerp(&(shin * self.from_shin), &self.world, standing);
        self.world = slerp(&last, &target, approach(elapsed, FOOT_SECONDS));
        self.from_shin = shin.inverse() * self.world;
        turns[leg.end] = self.world;
        let raised_heel = (-(self.world * forward).z).clamp(0.0, 1.0).asin();
        turns[TOES[side]] = self.world * about(&Vector3::x(), -raised_heel.min(TOE_RANGE) * standing);
    }
}
