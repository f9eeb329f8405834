//! Tests of the animation modules, and the figures and dances that they share.

mod humanoid;
mod keyframes;
mod mmd;
mod recognise;
mod retarget;
mod rotation;
mod skin;

use nalgebra::{Point3, Vector3};

use super::rotation::Turn;
use super::world_from_bones;
use crate::avatar::{Avatar, Node};
use crate::body::{Bone, PerBone};
use crate::motion::Pose;

/// The proportions and rest pose of a figure of bones.
#[derive(Clone, Copy)]
struct Build {
    thigh: f32,
    shin: f32,
    hip_width: f32,
    /// Radians below the horizontal.
    arm_drop: f32,
}

const ADULT: Build = Build { thigh: 0.42, shin: 0.42, hip_width: 0.18, arm_drop: 0.0 };
const STUBBY: Build = Build { thigh: 0.2, shin: 0.14, hip_width: 0.24, arm_drop: 0.8 };

/// A figure with every humanoid bone, each with arbitrary axes of its own.
fn figure(build: Build) -> Avatar {
    let mut random = fastrand::Rng::with_seed(1);
    let mut avatar =
        Avatar { name: "figure".into(), humanoid: PerBone::from_fn(|bone| Some(bone as usize)), ..Avatar::default() };
    let arm = Vector3::new(build.arm_drop.cos(), 0.0, -build.arm_drop.sin());
    let trunk = [0.13 + build.thigh + build.shin, 0.1, 0.12, 0.12, 0.16, 0.1].map(|rise| Vector3::z() * rise);
    let side = [
        Vector3::new(0.03, 0.0, 0.12),
        Vector3::x() * 0.14,
        arm * 0.28,
        arm * 0.25,
        Vector3::new(build.hip_width / 2.0, 0.0, -0.05),
        Vector3::z() * -build.thigh,
        Vector3::z() * -build.shin,
        Vector3::new(0.0, -0.12, -0.06),
    ];
    let offsets = trunk.into_iter().chain(side).chain(side.map(|left| Vector3::new(-left.x, left.y, left.z)));
    for (bone, offset) in Bone::ALL.into_iter().zip(offsets) {
        let parent = bone.parent().map(|parent| parent as usize);
        let mut node = Node::new(
            bone.name(),
            parent,
            parent.map_or(Point3::origin(), |parent| avatar.bones[parent].position()) + offset,
        );
        node.avatar_from_bone.rotation = any_turn(&mut random, 3.0);
        avatar.bones.push(node);
    }
    avatar
}

fn any_vector(random: &mut fastrand::Rng) -> Vector3<f32> {
    Vector3::from_fn(|_, _| random.f32() * 2.0 - 1.0)
}

fn any_turn(random: &mut fastrand::Rng, size: f32) -> Turn {
    Turn::from_scaled_axis(any_vector(random) * size)
}

/// Where the humanoid joints are in a pose, by the rig's own forward kinematics.
fn joints(avatar: &Avatar, pose: &Pose) -> PerBone<Point3<f32>> {
    let mut frames = Vec::new();
    world_from_bones(avatar, pose, &mut frames);
    PerBone::from_fn(|bone| avatar.humanoid[bone].map(|node| frames[node] * Point3::origin()).unwrap_or_default())
}

#[track_caller]
fn assert_near(found: Point3<f32>, expected: Point3<f32>, within: f32) {
    assert!((found - expected).norm() <= within, "{found} is not within {within} of {expected}");
}
