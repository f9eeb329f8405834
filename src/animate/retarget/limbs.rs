//! Arms and legs. Their directions are copied exactly; only their roll has to be inferred.

use nalgebra::Vector3;

use super::Joints;
use crate::animate::limb::{ARMS, LEGS, Limb};
use crate::animate::rotation::{TINY, Turn, about, approach, arc, step, twist_angle, wrap};
use crate::body::{Bone, Joint, PerBone};

/// Bends in radians between which a joint's plane goes from noise to a sure sign of the roll.
const TELLING_BEND: [f32; 2] = [0.17, 0.5];
/// The same for a joint that seems to bend backwards, as a locked knee or elbow does.
const TELLING_BACKWARD_BEND: [f32; 2] = [0.5, 0.9];
/// Rolls in radians between which a bend goes from forwards to backwards.
const BACKWARD_ROLL: [f32; 2] = [1.6, 2.4];
/// Seconds in which a straight limb's roll settles.
const SETTLE_SECONDS: f32 = 0.15;
/// The fastest roll in radians a second. A dancer's is slower, so this only spreads out a glitch.
const FASTEST_ROLL: f32 = 18.0;

/// An upper arm's or thigh's last turn from the trunk, which its next roll carries on from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Roll(Turn);

impl Roll {
    pub fn orient_arm(&mut self, joints: &Joints, side: usize, elapsed: f32, turns: &mut PerBone<Turn>) {
        let arm = &ARMS[side];
        let chest = turns[Bone::UpperChest];
        let bones = [(Joint::LeftShoulder, Joint::LeftElbow), (Joint::LeftElbow, Joint::LeftWrist)];
        let bones = bones.map(|(from, to)| chest.inverse() * joints.span(from, to, side));
        let out_ahead_and_down = Vector3::new(0.7 * arm.along.x, -0.55, -0.45);
        let swing = swing(arm, &out_ahead_and_down, &bones[0]);
        [turns[arm.upper], turns[arm.lower]] = self.follow(arm, &swing, bones, 0.0, elapsed).map(|turn| chest * turn);
    }

    pub fn orient_leg(&mut self, joints: &Joints, side: usize, elapsed: f32, turns: &mut PerBone<Turn>) {
        let (leg, hips) = (&LEGS[side], turns[Bone::Hips]);
        let bones = [(Joint::LeftHip, Joint::LeftKnee), (Joint::LeftKnee, Joint::LeftAnkle)];
        let bones = bones.map(|(from, to)| hips.inverse() * joints.span(from, to, side));
        let down_and_ahead = Vector3::new(0.0, -0.5, -0.87);
        let swing = swing(leg, &down_and_ahead, &bones[0]);
        // A straight knee faces where the foot does, as far as the foot is not pointed along the leg.
        let foot = (hips * swing).inverse() * joints.span(Joint::LeftHeel, Joint::LeftToe, side);
        let turnout = (-foot.x).atan2(-foot.y);
        let sure = step(0.2, 0.6, foot.xy().norm() / foot.norm().max(TINY)) * (1.0 - backward(turnout));
        [turns[leg.upper], turns[leg.lower]] =
            self.follow(leg, &swing, bones, turnout * sure, elapsed).map(|turn| hips * turn);
    }

    /// Both bones' turns from the trunk. Rolls count from `swing`, and `straight` is the one to
    /// assume when the joint shows none.
    fn follow(
        &mut self,
        limb: &Limb,
        swing: &Turn,
        bones: [Vector3<f32>; 2],
        straight: f32,
        elapsed: f32,
    ) -> [Turn; 2] {
        let hinge = swing.inverse() * bones[0].cross(&bones[1]);
        let seen = limb.hinge.cross(&hinge).dot(&limb.along).atan2(limb.hinge.dot(&hinge));
        // By its sine, a joint folded shut shows as little of its plane as a straight one.
        let bend = (hinge.norm() / (bones[0].norm() * bones[1].norm()).max(TINY)).min(1.0).asin();
        let telling = |[low, high]: [f32; 2]| step(low, high, bend);
        let backward = backward(wrap(seen - straight));
        let sure = telling(TELLING_BEND) * (1.0 - backward) + telling(TELLING_BACKWARD_BEND) * backward;
        let last = twist_angle(&(swing.inverse() * self.0), &limb.along);
        let unseen = if bones[0].dot(&bones[1]) < 0.0 { last } else { straight };

        let target = unseen + wrap(seen - unseen) * sure;
        let change = wrap(target - last) * approach(elapsed, SETTLE_SECONDS * (1.0 - sure));
        let upper = swing * about(&limb.along, last + change.clamp(-FASTEST_ROLL * elapsed, FASTEST_ROLL * elapsed));
        self.0 = upper;
        [upper, arc(&(upper * limb.along), &bones[1]) * upper]
    }
}

fn backward(roll: f32) -> f32 {
    step(BACKWARD_ROLL[0], BACKWARD_ROLL[1], roll.abs())
}

/// The turn that points a limb along `direction` without rolling it. Any such rule spins
/// about one direction; going by the `middle` of the joint's range puts that one as far away as can be.
fn swing(limb: &Limb, middle: &Vector3<f32>, direction: &Vector3<f32>) -> Turn {
    arc(middle, direction) * arc(&limb.along, middle)
}
