//! Keeps an avatar's planted feet still and its body above the floor, whatever its proportions.
//!
//! Copying a performer's limb directions leaves the avatar's feet sliding, since its hips and legs
//! differ. The whole body moves to cancel the slide, which keeps every direction; leg IK takes only
//! what two planted feet disagree on.

use nalgebra::{Point3, Vector3};

use super::humanoid::{Humanoid, Stance};
use super::limb::{ARMS, LEGS, Limb, TOES, reach};
use super::rotation::{approach, share};
use crate::avatar::{Avatar, Binding};
use crate::body::{Bone, PerBone};

/// Seconds for a foot to take or give up its hold: short against a step, long against a frame.
const GRIP_SECONDS: f32 = 0.12;
/// Seconds in which an airborne body returns to the performer's scaled path.
const RETURN_SECONDS: f32 = 0.4;
/// The share of that return which a landing foot makes, so that no drift adds up over a show.
const RETURN_PER_STEP: f32 = 0.3;
/// Radians by which IK may turn a bone of a leg that is built like the performer's. What is left
/// over there is the tracker's noise, which must not bend the knees.
const LEEWAY: f32 = 0.05;
/// Legs are alike while hip and knee together are placed within this many leg lengths.
const ALIKE: f32 = 0.1;
/// Radians of further leeway for each leg length by which they differ more.
const LEEWAY_GAIN: f32 = 3.0;
/// Seconds in which the body sinks onto its feet, so that a trembling foot does not shake it.
const SINK_SECONDS: f32 = 0.05;
/// The knee's stiffness, in leg lengths per radian: it halves changes to a knee bent by 7°.
const KNEE_STIFFNESS: f32 = 0.03;
/// A typical heel, ball and toe tip, in leg lengths ahead of the ankle.
const SOLE: [f32; 3] = [-0.06, 0.15, 0.22];
/// The flesh between a joint and the floor that it lies on, in leg lengths.
const FLESH: f32 = 0.03;

/// What one of the performer's legs does, scaled to the avatar.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Hip, knee and ankle.
    pub joints: [Point3<f32>; 3],
    /// The sole's height, if the foot is planted.
    pub planted: Option<f32>,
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
    /// The skull as a ball: its centre from the head's joint, and its radius.
    skull: (Vector3<f32>, f32),
    /// How far the body is from the performer's scaled path.
    shift: Vector3<f32>,
    /// The height of that shift, smoothed.
    lift: f32,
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
        Self { feet, skull: skull(avatar, humanoid), shift: Vector3::zeros(), lift: 0.0 }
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
        let errors = [0, 1].map(|side| {
            let (step, ankle) = (steps[side], joints[LEGS[side].end]);
            let (clearance, lead) = (self.clearance(humanoid, stance, side, &ankle), step.joints[2]);
            let foot = &mut self.feet[side];
            if foot.grip == 0.0 || elapsed.is_infinite() {
                foot.anchor =
                    ankle + self.shift * (1.0 - RETURN_PER_STEP.max(approach(elapsed, RETURN_SECONDS))) - lead;
            }
            let change = if step.planted.is_some() { elapsed } else { -elapsed } / GRIP_SECONDS;
            foot.grip = (foot.grip + change).clamp(0.0, 1.0);
            if let Some(height) = step.planted {
                foot.anchor.z = ankle.z - clearance + height - lead.z;
            }
            lead + foot.anchor - ankle
        });
        let held = errors[0] * self.grip(0) + errors[1] * self.grip(1);
        let free = self.shift * (1.0 - approach(elapsed, RETURN_SECONDS)) * self.airborne();
        self.shift = (held + free) / (self.grip(0) + self.grip(1) + self.airborne());
        let least_lift = self.least_lift(humanoid, stance, &joints);
        let shift = self.shift.xy().push(self.shift.z.max(least_lift));

        // Each foot's height as IK leaves it, and how far that is above where it should be.
        let [(left, left_excess), (right, right_excess)] = [0, 1].map(|side| {
            let leg = LEGS[side];
            let points = [leg.upper, leg.lower, leg.end].map(|bone| joints[bone] + shift);
            let mut target = points[2] + (errors[side] - shift) * self.grip(side);
            target.z -= self.clearance(humanoid, stance, side, &target).min(0.0);
            let ankle = bend_leg(humanoid, stance, &leg, points, &target, leeway(humanoid, &steps));
            (self.clearance(humanoid, stance, side, &ankle), (ankle.z - target.z) * self.grip(side))
        });
        // What IK could not close, the body does: one foot on the floor, and nothing under it.
        let hovering = if left < right { left_excess } else { right_excess };
        self.lift += (shift.z - hovering - self.lift) * approach(elapsed, SINK_SECONDS);
        self.lift = self.lift.max(shift.z - left.min(right)).max(least_lift);
        stance.pelvis += shift.xy().push(self.lift);
    }

    /// The lift, often negative, at which the trunk, head, hands or knees just touch the floor.
    fn least_lift(&self, humanoid: &Humanoid, stance: &Stance, joints: &PerBone<Point3<f32>>) -> f32 {
        let limbs = [ARMS[0].end, ARMS[1].end, LEGS[0].lower, LEGS[1].lower];
        let heights =
            [Bone::Hips, Bone::Neck].iter().chain(&limbs).map(|&bone| joints[bone].z - FLESH * humanoid.leg_length());
        let (centre, radius) = self.skull;
        -heights.fold((joints[Bone::Head] + stance.turns[Bone::Head] * centre).z - radius, f32::min)
    }

    /// The share of the body that no foot holds.
    fn airborne(&self) -> f32 {
        (1.0 - self.grip(0) - self.grip(1)).max(0.0)
    }
}

/// The largest ball inside the box round the head's skin.
fn skull(avatar: &Avatar, humanoid: &Humanoid) -> (Vector3<f32>, f32) {
    let on_head = |binding: &Binding| Some(binding.bones[0].into()) == avatar.humanoid[Bone::Head];
    let skin = avatar.mesh.positions.iter().zip(&avatar.skin).filter(|(_, binding)| on_head(binding));
    let offsets = skin.map(|(point, _)| point - humanoid.rest[Bone::Head]);
    let [low, high] = offsets.fold([Vector3::zeros(); 2], |[low, high], offset| [low.inf(&offset), high.sup(&offset)]);
    ((low + high) / 2.0, (high - low).min() / 2.0)
}

/// Radians by which IK may turn a leg's bones.
fn leeway(humanoid: &Humanoid, [left, right]: &[Step; 2]) -> f32 {
    let own = |from: Bone, to: Bone| (humanoid.rest[to] - humanoid.rest[from]).norm();
    let hip = (own(LEGS[0].upper, LEGS[1].upper) - (left.joints[0] - right.joints[0]).norm()) / 2.0;
    let knee = own(LEGS[0].upper, LEGS[0].lower) - (left.joints[0] - left.joints[1]).norm();
    LEEWAY + LEEWAY_GAIN * ((hip.abs() + knee.abs()) / humanoid.leg_length() - ALIKE).max(0.0)
}

/// Brings an ankle as near to a target as the leeway allows, and returns where it gets to.
fn bend_leg(
    humanoid: &Humanoid,
    stance: &mut Stance,
    leg: &Limb,
    [hip, knee, ankle]: [Point3<f32>; 3],
    target: &Point3<f32>,
    leeway: f32,
) -> Point3<f32> {
    let (bones, hinge) = ([knee - hip, ankle - knee], stance.turns[leg.upper] * leg.hinge);
    let turns = reach(bones, &hinge, &(target - hip), KNEE_STIFFNESS * humanoid.leg_length());
    let allowed = leeway / turns[0].angle().max(turns[1].angle()).max(leeway);
    let [thigh, shin] = turns.map(|turn| share(&turn, allowed));
    stance.turns[leg.upper] = thigh * stance.turns[leg.upper];
    stance.turns[leg.lower] = shin * stance.turns[leg.lower];
    hip + thigh * bones[0] + shin * bones[1]
}
