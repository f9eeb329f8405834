//! From tracked joints to an avatar's bone rotations.

mod extremities;
mod limbs;
mod torso;

use nalgebra::{Point3, Vector3};

use self::extremities::{Foot, Hand, Head};
use self::limbs::Roll;
use super::footing::{Footing, Step};
use super::humanoid::{Humanoid, NotHumanoid, Stance};
use super::limb::LEGS;
use super::rotation::approach;
use crate::avatar::Avatar;
use crate::body::{Joint, PerJoint, Skeleton};
use crate::motion::Pose;

/// Seconds between skeletons beyond which the last one says nothing about the next.
const LONGEST_GAP: f64 = 1.0;
/// Seconds over which the dancer's leg length is averaged, so that refining it makes no jump.
const SIZE_SECONDS: f32 = 2.0;
/// Metres beyond which a joint is on no stage, and below which a leg is no dancer's.
const FARTHEST: f32 = 1000.0;
const SHORTEST_LEG: f32 = 0.05;
/// A standing person's ankle height, in leg lengths.
const ANKLE_HEIGHT: f32 = 0.09;

/// The dancer's joints, by side: 0 is left and 1 is right.
struct Joints(PerJoint<Point3<f32>>);

impl Joints {
    /// A joint of either side, named by the left one.
    fn at(&self, left: Joint, side: usize) -> Point3<f32> {
        self.0[if side == 0 { left } else { left.mirror() }]
    }

    fn span(&self, from: Joint, to: Joint, side: usize) -> Vector3<f32> {
        self.at(to, side) - self.at(from, side)
    }

    /// From the right joint to the left one.
    fn across(&self, left: Joint) -> Vector3<f32> {
        self.at(left, 0) - self.at(left, 1)
    }

    fn leg_length(&self) -> f32 {
        let bones = [(Joint::LeftHip, Joint::LeftKnee), (Joint::LeftKnee, Joint::LeftAnkle)];
        bones.iter().flat_map(|&(from, to)| [0, 1].map(|side| self.span(from, to, side).norm())).sum::<f32>() / 2.0
    }
}

/// Poses one avatar after one dancer. It remembers the last pose, so give it skeletons in order.
#[derive(Clone, Debug)]
pub struct Retargeter {
    humanoid: Humanoid,
    footing: Footing,
    stance: Stance,
    time: Option<f64>,
    dancer_leg: f32,
    head: Head,
    arms: [(Roll, Hand); 2],
    legs: [(Roll, Foot); 2],
}

impl Retargeter {
    /// Prepares for an avatar, which must be a humanoid.
    pub fn new(avatar: &Avatar) -> Result<Self, NotHumanoid> {
        let humanoid = Humanoid::new(avatar)?;
        Ok(Self {
            footing: Footing::new(avatar, &humanoid),
            stance: humanoid.stance(&Pose::default()),
            time: None,
            dancer_leg: humanoid.leg_length(),
            humanoid,
            head: Head::default(),
            arms: Default::default(),
            legs: Default::default(),
        })
    }

    /// Poses the avatar. A skeleton without a size or with a broken number repeats the last pose.
    pub fn pose(&mut self, skeleton: &Skeleton, pose: &mut Pose) {
        let joints = Joints(PerJoint::from_fn(|joint| skeleton.joints[joint].cast()));
        if joints.0.iter().all(|(_, point)| point.coords.norm() < FARTHEST) && joints.leg_length() > SHORTEST_LEG {
            let elapsed = self.time.replace(skeleton.time).map(|last| skeleton.time - last);
            let elapsed = elapsed.filter(|elapsed| (0.0..LONGEST_GAP).contains(elapsed));
            self.advance(&joints, skeleton.planted, elapsed.map_or(f32::INFINITY, |elapsed| elapsed as f32));
        }
        self.humanoid.adopt(&self.stance, pose);
    }

    fn advance(&mut self, joints: &Joints, planted: [bool; 2], elapsed: f32) {
        let stance = &mut self.stance;
        torso::orient(&self.humanoid, joints, stance);
        self.head.orient(joints, elapsed, &mut stance.turns);
        for (side, (roll, hand)) in self.arms.iter_mut().enumerate() {
            roll.orient_arm(joints, side, elapsed, &mut stance.turns);
            hand.orient(joints, side, elapsed, &mut stance.turns);
        }
        for (side, (roll, foot)) in self.legs.iter_mut().enumerate() {
            roll.orient_leg(joints, side, elapsed, &mut stance.turns);
            foot.orient(joints, side, self.footing.grip(side), elapsed, &mut stance.turns);
        }

        self.dancer_leg += (joints.leg_length() - self.dancer_leg) * approach(elapsed, SIZE_SECONDS);
        let leg = self.humanoid.leg_length();
        let scale = leg / self.dancer_leg;
        let taller_ankle = self.humanoid.rest[LEGS[0].end].z - ANKLE_HEIGHT * leg;
        stance.pelvis = joints.at(Joint::Pelvis, 0) * scale + Vector3::z() * taller_ankle;
        let steps = [0, 1].map(|side| Step {
            joints: [Joint::LeftHip, Joint::LeftKnee, Joint::LeftAnkle].map(|joint| joints.at(joint, side) * scale),
            planted: planted[side].then_some(0.0),
        });
        self.footing.settle(&self.humanoid, stance, steps, elapsed);
    }
}
