//! Twist bones, which spread a limb's roll along it so that the skin does not wring at one joint.

use nalgebra::Vector3;

use super::limb::LIMBS;
use super::rotation::{TINY, Turn, about, twist_angle};
use crate::avatar::Avatar;
use crate::body::{Bone, PerBone};

/// A twist bone of one limb segment.
#[derive(Clone, Debug)]
pub struct Twist {
    /// The twist bone's index.
    pub node: usize,
    /// The segment that it lies along.
    pub segment: Bone,
    /// The joint whose roll it spreads: the segment's own (shoulder, hip) or the next (wrist, ankle).
    pub joint: Bone,
    /// Whether the rest of the limb hangs from it, as in MMD, or it is a leaf, as in Unreal.
    pub in_chain: bool,
    /// The segment's direction at rest.
    axis: Vector3<f32>,
    /// The share of the joint's roll that it shows.
    share: f32,
}

impl Twist {
    /// Finds the twist bones of a rig that has all its limbs.
    pub fn find(avatar: &Avatar) -> Vec<Self> {
        let mut twists = Vec::new();
        let segments =
            LIMBS.iter().flat_map(|limb| [(limb.upper, limb.lower, limb.upper), (limb.lower, limb.end, limb.end)]);
        for (segment, next, joint) in segments {
            let (Some(start), Some(end)) = (avatar.humanoid[segment], avatar.humanoid[next]) else { continue };
            let origin = avatar.bones[start].position();
            let span = avatar.bones[end].position() - origin;
            let Some(axis) = span.try_normalize(TINY) else { continue };
            for (node, bone) in avatar.bones.iter().enumerate() {
                if bone.parent == Some(start)
                    && node != end
                    && (bone.name.contains('捩') || bone.name.to_lowercase().contains("twist"))
                    && avatar.followers.iter().all(|follower| follower.bone != node)
                {
                    let in_chain = avatar.lineage(end).any(|ancestor| ancestor == node);
                    let along = ((bone.position() - origin).dot(&axis) / span.norm()).clamp(0.0, 1.0);
                    twists.push(Self {
                        node,
                        segment,
                        joint,
                        in_chain,
                        axis,
                        share: if in_chain { 1.0 } else { along },
                    });
                }
            }
        }
        twists
    }

    /// The world turns of the segment's bone and of the twist bone, given each part's world turn
    /// from rest and that of the joint's parent.
    pub fn spread(&self, turns: &PerBone<Turn>, above_joint: &Turn) -> [Turn; 2] {
        let roll = twist_angle(&(above_joint.inverse() * turns[self.joint]), &self.axis);
        let whole = turns[self.segment];
        let unrolled = if self.joint == self.segment { whole * about(&self.axis, -roll) } else { whole };
        [if self.in_chain { unrolled } else { whole }, unrolled * about(&self.axis, roll * self.share)]
    }
}
