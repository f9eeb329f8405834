//! Keeps an avatar's planted feet still and its body above the floor, whatever its proportions.
//!
//! Copying a performer's limb directions leaves the avatar's feet sliding, since its hips and legs
//! differ. The whole body moves to cancel the slide, which keeps every direction; leg IK takes only
//! what two planted feet disagree on.

use nalgebra::{Point3, Vector3};

use super::humanoid::{Humanoid, Stance};
use super::limb::{ARMS, LEGS, TOES, reach};
use super::rotation::approach;
use crate::avatar::Avatar;
use crate::body::{Bone, PerBone};

/// Seconds for a foot to take or give up its hold: short against a step, long against a frame.
const GRIP_SECONDS: f32 = 0.12;
/// Seconds in which an airborne body returns to the performer's scaled path.
const RETURN_SECONDS: f32 = 0.4;
/// The same for a standing one, by a slide too slow to see, so that no drift adds up over a show.
const CREEP_SECONDS: f32 = 4.0;
/// The knee's stiffness, in leg lengths per radian: it halves changes to a knee bent by 7°.
const KNEE_STIFFNESS: f32 = 0.03;
/// A typical heel, ball and toe tip, in leg lengths ahead of the ankle.
const SOLE: [f32; 3] = [-0.06, 0.15, 0.22];
/// The flesh between a joint and the floor that it lies on, in leg lengths.
const FLESH: f32 = 0.03;

/// What the performer's foot does.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The ankle, scaled to the avatar.
    pub ankle: Point3<f32>,
    pub planted: bool,
}

#[derive(Clone, Debug)]
struct Foot {
    /// Heel and ball from the ankle, and toe tip from the ball, at rest.
    sole: [Vector3<f32>; 3],
    /// How firmly it holds, from 0 to 1.
    grip: f32,
    /// From the performer's ankle to where the avatar's is held.
    anchor: Vector3<f32>,
}

impl Foot {
    /// The height of the sole's lowest point above the ankle: negative, unless the foot is upturned.
    fn lowest(&self, stance: &Stance, side: usize, humanoid: &Humanoid) -> f32 {
        let foot = stance.turns[LEGS[side].end];
        let toes = if humanoid.has(TOES[side]) { stance.turns[TOES[side]] } else { foot };
        let [heel, ball, tip] = [foot * self.sole[0], foot * self.sole[1], toes * self.sole[2]];
        heel.z.min(ball.z).min(ball.z + tip.z).min(0.0)
    }
}

/// The state of both feet.
#[derive(Clone, Debug)]
pub struct Footing {
    feet: [Foot; 2],
    /// How far the body is from the performer's scaled path.
    shift: Vector3<f32>,
}

impl Footing {
    pub fn new(avatar: &Avatar, humanoid: &Humanoid) -> Self {
        let leg = humanoid.leg_length();
        let feet = [0, 1].map(|side| {
            let ankle = humanoid.rest[LEGS[side].end];
            let shoe = avatar.mesh.positions.iter().filter(|point| point.z < ankle.z && point.x * ankle.x > 0.0);
            // The limits keep a stand or a trailing hem from counting as a foot.
            let ahead = shoe.map(|point| (ankle.y - point.y).clamp(3.0 * SOLE[0] * leg, 2.0 * SOLE[2] * leg));
            let extent = ahead.map(|ahead| [ahead; 2]).reduce(|[back, front], [at, _]| [back.min(at), front.max(at)]);
            let [heel, tip] = extent.unwrap_or([SOLE[0] * leg, SOLE[2] * leg]);
            let ball =
                if humanoid.has(TOES[side]) { ankle.y - humanoid.rest[TOES[side]].y } else { tip * SOLE[1] / SOLE[2] };
            let sole =
                [Vector3::new(0.0, -heel, -ankle.z), Vector3::new(0.0, -ball, -ankle.z), Vector3::y() * (ball - tip)];
            Foot { sole, grip: 0.0, anchor: Vector3::zeros() }
        });
        Self { feet, shift: Vector3::zeros() }
    }

    /// How firmly a foot holds the floor, from 0 to 1.
    pub fn grip(&self, side: usize) -> f32 {
        self.feet[side].grip
    }

    /// The height of a foot's lowest point above the floor.
    pub fn clearance(&self, humanoid: &Humanoid, stance: &Stance, side: usize, ankle: &Point3<f32>) -> f32 {
        ankle.z + self.feet[side].lowest(stance, side, humanoid)
    }

    /// Moves the stance's pelvis and legs. `elapsed` is the seconds since the last call, and
    /// infinite for a fresh start.
    pub fn settle(&mut self, humanoid: &Humanoid, stance: &mut Stance, steps: [Step; 2], elapsed: f32) {
        let joints = humanoid.locate(stance);
        self.shift *= 1.0 - approach(elapsed, RETURN_SECONDS) * self.airborne();
        let errors = [0, 1].map(|side| {
            let (step, ankle) = (steps[side], joints[LEGS[side].end]);
            let clearance = self.clearance(humanoid, stance, side, &ankle);
            let foot = &mut self.feet[side];
            if foot.grip == 0.0 {
                foot.anchor = ankle + self.shift - step.ankle;
            }
            foot.grip = (foot.grip + elapsed / if step.planted { GRIP_SECONDS } else { -GRIP_SECONDS }).clamp(0.0, 1.0);
            foot.anchor -= (step.ankle + foot.anchor - ankle) * approach(elapsed, CREEP_SECONDS);
            if step.planted {
                foot.anchor.z = ankle.z - clearance - step.ankle.z;
            }
            step.ankle + foot.anchor - ankle
        });
        let held = errors[0] * self.grip(0) + errors[1] * self.grip(1);
        self.shift = (held + self.shift * self.airborne()) / (self.grip(0) + self.grip(1) + self.airborne());
        let shift = self.shift + Vector3::z() * sunk(humanoid, &joints, self.shift.z);
        stance.pelvis += shift;

        for (side, leg) in LEGS.iter().enumerate() {
            let [hip, knee, ankle] = [leg.upper, leg.lower, leg.end].map(|bone| joints[bone] + shift);
            let mut target = ankle + (errors[side] - shift) * self.grip(side);
            target.z -= self.clearance(humanoid, stance, side, &target).min(0.0);
            let hinge = stance.turns[leg.upper] * leg.hinge;
            let stiffness = KNEE_STIFFNESS * humanoid.leg_length();
            let [thigh, shin] = reach([knee - hip, ankle - knee], &hinge, &(target - hip), stiffness);
            stance.turns[leg.upper] = thigh * stance.turns[leg.upper];
            stance.turns[leg.lower] = shin * stance.turns[leg.lower];
        }
    }

    /// The share of the body that no foot holds.
    fn airborne(&self) -> f32 {
        (1.0 - self.grip(0) - self.grip(1)).max(0.0)
    }
}

/// How far the trunk, head, hands or knees would lie under the floor, after a lift.
fn sunk(humanoid: &Humanoid, joints: &PerBone<Point3<f32>>, lift: f32) -> f32 {
    let limbs = [ARMS[0].end, ARMS[1].end, LEGS[0].lower, LEGS[1].lower];
    let lowest = [Bone::Hips, Bone::Neck, Bone::Head].iter().chain(&limbs).map(|&bone| joints[bone].z);
    (FLESH * humanoid.leg_length() - lowest.fold(f32::INFINITY, f32::min) - lift).max(0.0)
}
