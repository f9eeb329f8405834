//! Forward kinematics.

use nalgebra::Isometry3;

use super::rotation::share;
use crate::avatar::Avatar;
use crate::motion::Pose;

/// For each bone, the rigid move that takes a point of the resting avatar to its place in the pose.
pub fn world_from_rests(avatar: &Avatar, pose: &Pose, moves: &mut Vec<Isometry3<f32>>) {
    moves.clear();
    for (index, bone) in avatar.bones.iter().enumerate() {
        let turn = pose.rotations.get(index).copied().unwrap_or_default();
        let parent = bone.parent.map_or(pose.root.into(), |parent| moves[parent]);
        moves.push(parent * Isometry3::rotation_wrt_point(turn, bone.position()));
    }
}

/// Each bone's own frame in the pose.
pub fn world_from_bones(avatar: &Avatar, pose: &Pose, frames: &mut Vec<Isometry3<f32>>) {
    world_from_rests(avatar, pose, frames);
    for (frame, bone) in frames.iter_mut().zip(&avatar.bones) {
        *frame *= bone.avatar_from_bone;
    }
}

/// Adds to each following bone its share of its leader's turn.
pub(super) fn follow(avatar: &Avatar, pose: &mut Pose) {
    for follower in &avatar.followers {
        pose.rotations[follower.bone] =
            share(&pose.rotations[follower.leader], follower.share) * pose.rotations[follower.bone];
    }
}

/// Adds further turns, with those of their followers, and further travel to a pose.
pub(super) fn overlay(avatar: &Avatar, pose: &mut Pose, mut extra: Pose) {
    follow(avatar, &mut extra);
    pose.root += extra.root;
    pose.rotations.iter_mut().zip(extra.rotations).for_each(|(turn, extra)| *turn *= extra);
}
