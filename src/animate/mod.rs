//! Moving an avatar: retargeting, keyframes, forward kinematics and skinning.
//!
//! Every turn here is measured from a reference pose and given in the avatar's axes (X to its
//! left, Y behind it, Z up), so a rig's own bone axes never matter.

mod clip;
mod footing;
mod humanoid;
mod keyframes;
mod kinematics;
mod limb;
pub mod mmd;
mod recognise;
mod retarget;
mod rotation;
mod skin;
#[cfg(test)]
mod tests;
mod track;
mod transfer;
mod twist;

pub use clip::play_clip;
pub use humanoid::{HumanPose, Humanoid, NotHumanoid};
pub use keyframes::{Ease, Keyframe, Keyframes, Player, bone_names};
pub use kinematics::{world_from_bones, world_from_rests};
pub use mmd::Dance;
pub use recognise::{BoneNames, recognise};
pub use retarget::Retargeter;
pub use skin::Skinner;
pub use track::{Curve, Key, Track};
pub use transfer::transfer;
