//! Writing motion: on an avatar's own nodes, or on a bare humanoid as VRM animation.

use anyhow::{Context, Result};
use nalgebra::{Isometry3, UnitQuaternion, Vector3};
use serde_json::{Value, json};

use super::builder::{Builder, append, rotation, vector};
use super::schema::component::F32;
use super::vrm;
use crate::animate::Humanoid;
use crate::avatar::Avatar;
use crate::body::{Bone, PerBone};
use crate::motion::Motion;

/// A bone whose turn's quaternion never has a longer vector part than this stands still.
const STILL: f32 = 1e-6;

/// One animation, whose channels share their times.
struct Animation<'a> {
    builder: &'a mut Builder,
    times: usize,
    json: Value,
}

impl<'a> Animation<'a> {
    fn new(builder: &'a mut Builder, motion: &Motion) -> Self {
        let times: Vec<_> = (0..motion.poses.len()).map(|frame| [(frame as f64 / motion.rate) as f32]).collect();
        Self { times: builder.bounded(&times, None), builder, json: json!({ "name": "dance" }) }
    }

    fn channel<const N: usize>(&mut self, node: usize, path: &str, values: &[[f32; N]]) {
        let output = self.builder.accessor(values, F32, None);
        let sampler = append(&mut self.json["samplers"], json!({ "input": self.times, "output": output }));
        append(&mut self.json["channels"], json!({ "sampler": sampler, "target": { "node": node, "path": path } }));
    }

    fn translations(&mut self, node: usize, places: impl Iterator<Item = Vector3<f32>>) {
        self.channel(node, "translation", &places.map(|place| vector(&place)).collect::<Vec<_>>());
    }

    /// Each quaternion takes the sign nearer to the one before, for players that blend them as they are.
    fn rotations(&mut self, node: usize, turns: impl Iterator<Item = UnitQuaternion<f32>>) {
        let mut last = UnitQuaternion::identity();
        let continued = turns.map(|turn| {
            last = UnitQuaternion::new_unchecked(*turn * 1.0_f32.copysign(turn.dot(&last)));
            rotation(&last)
        });
        self.channel(node, "rotation", &continued.collect::<Vec<_>>());
    }

    fn finish(self) {
        self.builder.push("animations", self.json);
    }
}

/// Animates the avatar's bones, which are the first nodes.
pub fn on_bones(builder: &mut Builder, avatar: &Avatar, motion: &Motion) {
    let mut turning = vec![false; avatar.bones.len()];
    for pose in &motion.poses {
        turning.iter_mut().zip(&pose.rotations).for_each(|(turning, turn)| *turning |= turn.imag().amax() > STILL);
    }
    let mut animation = Animation::new(builder, motion);
    for (node, bone) in avatar.bones.iter().enumerate() {
        if bone.parent.is_none() {
            animation.translations(node, motion.poses.iter().map(|pose| bone.position().coords + pose.root));
        }
        if turning[node] {
            let parent = bone.parent.map(|parent| avatar.bones[parent].avatar_from_bone.rotation).unwrap_or_default();
            let turns = motion.poses.iter().map(|pose| pose.rotations.get(node).copied().unwrap_or_default());
            animation.rotations(node, turns.map(|turn| parent.inverse() * turn * bone.avatar_from_bone.rotation));
        }
    }
    animation.finish();
}

/// Fills the builder with a VRM animation: the avatar's humanoid bones in their T pose, moving.
pub fn on_humanoid(builder: &mut Builder, avatar: &Avatar, motion: Option<&Motion>) -> Result<()> {
    let humanoid = Humanoid::new(avatar)?;
    let motion = motion.context("there is no motion to put in a VRM animation")?;
    let (bones, frames): (Vec<Bone>, Vec<Isometry3<f32>>) =
        humanoid.t_pose().iter().filter_map(|(bone, place)| Some((bone, Isometry3::from((*place)?)))).unzip();
    let nodes = PerBone::from_fn(|bone| bones.iter().position(|&present| present == bone));
    let parents: Vec<_> = bones.iter().map(|&bone| nodes[vrm::parent(avatar, bone)?]).collect();
    builder.tree(bones.iter().map(|bone| bone.name()), &parents, &frames);
    builder.extend(vrm::ANIMATION, json!({ "specVersion": "1.0", "humanoid": vrm::humanoid(&nodes) }));

    let poses: Vec<_> = motion.poses.iter().map(|pose| humanoid.to_human(pose)).collect();
    let mut animation = Animation::new(builder, motion);
    animation.translations(Bone::Hips as usize, poses.iter().map(|pose| pose.hips.coords));
    for (node, &bone) in bones.iter().enumerate() {
        animation.rotations(node, poses.iter().map(|pose| pose.rotations[bone]));
    }
    animation.finish();
    Ok(())
}
