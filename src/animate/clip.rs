//! A captured motion with a rig of its own, in any unit and axes, as a BVH file has.

use anyhow::{Context, Result};
use nalgebra::{Isometry3, Vector3};

use super::footing::Footing;
use super::limb::LEGS;
use super::rotation::arc;
use super::{BoneNames, Humanoid, recognise, transfer};
use crate::avatar::Avatar;
use crate::body::Bone;
use crate::motion::Motion;

/// The share of a clip in which the feet may be under the floor, through noise or a bad frame.
const SUNKEN_SHARE: f32 = 0.1;
/// How many poses are enough to find the floor.
const FLOOR_SAMPLES: usize = 2000;

/// Plays a rig's motion on a humanoid avatar, at `rate` poses a second or else the motion's own.
pub fn play_clip(mut rig: Avatar, mut motion: Motion, avatar: &Avatar, rate: Option<f64>) -> Result<Motion> {
    let change = recognise(&mut rig, &BoneNames::new())?;
    let humanoid = Humanoid::new(&rig).context("the motion's own bones are not a person's")?;
    let (turn, moved) = (change.isometry.rotation, change.isometry.translation.vector);
    for pose in &mut motion.poses {
        pose.root = change * pose.root - moved;
        pose.rotations.iter_mut().for_each(|rotation| *rotation = turn * *rotation * turn.inverse());
    }

    // A rig may rest along another axis than it dances along, which is then the file's own up.
    let stride = motion.poses.len().div_ceil(FLOOR_SAMPLES).max(1);
    let stances =
        |motion: &Motion| motion.poses.iter().step_by(stride).map(|pose| humanoid.stance(pose)).collect::<Vec<_>>();
    let trunk: Vector3<f32> = stances(&motion).iter().map(|stance| stance.turns[Bone::Hips] * Vector3::z()).sum();
    if trunk.dot(&(turn * Vector3::z())) > trunk.z {
        move_all(
            &rig,
            &mut motion,
            &Isometry3::from_parts(Default::default(), arc(&(turn * Vector3::z()), &Vector3::z())),
        );
    }

    let feet = Footing::new(&rig, &humanoid);
    let mut clearances = Vec::new();
    for stance in stances(&motion) {
        let joints = humanoid.locate(&stance);
        let [left, right] = [0, 1].map(|side| feet.clearance(&humanoid, &stance, side, &joints[LEGS[side].end]));
        clearances.push(left.min(right));
    }
    clearances.sort_by(f32::total_cmp);
    let floor =
        clearances.get((clearances.len() as f32 * SUNKEN_SHARE) as usize).context("the motion has no frames")?;
    motion.poses.iter_mut().for_each(|pose| pose.root.z -= floor);

    Motion::frames(motion.duration(), rate.unwrap_or(motion.rate), avatar.bones.len())?;
    if let Some(rate) = rate {
        motion = Motion::sample(motion.duration(), rate, rig.bones.len(), |time| motion.at(time).unwrap_or_default())?;
    }
    Ok(transfer(&rig, &motion, avatar)?)
}

/// Moves the whole motion rigidly in the world.
fn move_all(rig: &Avatar, motion: &mut Motion, rigid: &Isometry3<f32>) {
    let pivot = rig.bones[0].position();
    for pose in &mut motion.poses {
        pose.root = rigid * (pivot + pose.root) - pivot;
        pose.rotations[0] = rigid.rotation * pose.rotations[0];
    }
}
