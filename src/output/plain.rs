//! Rigs of the humanoid bones alone, for formats whose readers bring their own character.

use anyhow::Result;
use nalgebra::Point3;

use crate::animate::{Humanoid, mmd, transfer};
use crate::avatar::{Avatar, Node};
use crate::body::{Bone, PerBone};
use crate::motion::{Motion, Pose};

/// A bone's name in Unity's `HumanBodyBones`.
pub fn unity_name(bone: Bone) -> String {
    let (first, rest) = bone.name().split_at(1);
    first.to_uppercase() + rest
}

/// A rig of the bones that have a place.
pub fn rig(places: &PerBone<Option<Point3<f32>>>, name: impl Fn(Bone) -> String) -> Avatar {
    let mut rig = Avatar::default();
    for (bone, &place) in places.iter() {
        if let Some(place) = place {
            let parent = std::iter::successors(bone.parent(), |bone| bone.parent()).find_map(|bone| rig.humanoid[bone]);
            rig.humanoid[bone] = Some(rig.bones.len());
            rig.bones.push(Node::new(name(bone), parent, place));
        }
    }
    rig
}

/// The same motion, on the avatar's humanoid bones resting in a T pose.
pub fn t_posed(avatar: &Avatar, motion: &Motion) -> Result<(Avatar, Motion)> {
    let humanoid = Humanoid::new(avatar)?;
    let rig = rig(humanoid.t_pose(), unity_name);
    let pose = |pose| {
        let human = humanoid.to_human(pose);
        let present = human.rotations.iter().filter(|(bone, _)| rig.humanoid[*bone].is_some());
        Pose { root: human.hips - rig.bones[0].position(), rotations: present.map(|(_, turn)| *turn).collect() }
    };
    let poses = motion.poses.iter().map(pose).collect();
    Ok((rig, Motion { rate: motion.rate, poses }))
}

/// The motion on the bones that nearly every MMD model has, placed as in a typical one.
pub fn for_mmd(avatar: &Avatar, motion: &Motion) -> Result<(Avatar, Motion)> {
    let standard = mmd::rig();
    let places = PerBone(standard.humanoid.0.map(|node| node.map(|node| standard.bones[node].position())));
    let rig = Avatar { name: "duetcap".into(), ..rig(&places, |bone| mmd::name(bone).unwrap_or_default()) };
    let motion = transfer(avatar, motion, &rig)?;
    Ok((rig, motion))
}
