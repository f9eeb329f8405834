//! One humanoid's motion on another.

use nalgebra::Vector3;

use super::footing::{Footing, Step};
use super::humanoid::{Humanoid, NotHumanoid};
use super::limb::{LEGS, SPINE};
use crate::avatar::Avatar;
use crate::body::Bone;
use crate::motion::{Motion, Pose};

/// A foot is planted below this height, in leg lengths...
const PLANTED_HEIGHT: f32 = 0.03;
/// ...and under this speed, in leg lengths a second.
const PLANTED_SPEED: f32 = 0.4;

/// Plays one humanoid's motion on another: the same limb directions, travel scaled by the length
/// of the legs, and planted feet kept on the floor.
pub fn transfer(from: &Avatar, motion: &Motion, to: &Avatar) -> Result<Motion, NotHumanoid> {
    let (source, target) = (Humanoid::new(from)?, Humanoid::new(to)?);
    let (source_feet, mut footing) = (Footing::new(from, &source), Footing::new(to, &target));
    let leg = source.leg_length();
    let scale = target.leg_length() / leg;
    let taller_ankle = target.rest[Bone::LeftFoot].z - source.rest[Bone::LeftFoot].z * scale;
    let top_of_spine = SPINE.into_iter().rfind(|&bone| target.has(bone)).unwrap_or(Bone::UpperChest);

    let mut last_ankles = None;
    let poses = motion.poses.iter().map(|pose| {
        let mut stance = source.stance(pose);
        let joints = source.locate(&stance);
        let ankles = LEGS.map(|leg| joints[leg.end]);
        let elapsed = last_ankles.map_or(f32::INFINITY, |_| motion.rate.recip() as f32);
        let before = last_ankles.replace(ankles).unwrap_or(ankles);
        let steps = [0, 1].map(|side| {
            let height = source_feet.clearance(&source, &stance, side, &ankles[side]);
            let slow = (ankles[side] - before[side]).norm() / elapsed < PLANTED_SPEED * leg;
            Step {
                joints: [LEGS[side].upper, LEGS[side].lower, LEGS[side].end].map(|bone| joints[bone] * scale),
                planted: (slow && height < PLANTED_HEIGHT * leg).then_some(height.max(0.0) * scale),
            }
        });
        stance.pelvis = stance.pelvis * scale + Vector3::z() * taller_ankle;
        stance.turns[top_of_spine] = stance.turns[Bone::UpperChest];
        footing.settle(&target, &mut stance, steps, elapsed);
        let mut pose = Pose::rest(to.bones.len());
        target.adopt(&stance, &mut pose);
        pose
    });
    Ok(Motion { rate: motion.rate, poses: poses.collect() })
}
