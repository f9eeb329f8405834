//! Limbs and head by shape, for an upright rig whose names say nothing.

use nalgebra::{Point3, Vector3};

use super::{Cast, path};
use crate::animate::limb::{ARMS, LEGS, LIMBS, TOES};
use crate::avatar::Avatar;

/// How far from mirror images the two sides may be, as a share of the rig's height.
const ASYMMETRY: f32 = 0.05;
/// How far from the middle a head may be, as a share of the width of the shoulders.
const MIDLINE: f32 = 0.05;

/// The limbs, if the rig has two like legs below and two like arms above.
pub fn cast(avatar: &Avatar) -> Option<Cast> {
    let body = Body::new(avatar);
    [Vector3::x(), Vector3::y()].into_iter().find_map(|across| body.cast(across))
}

/// The head of a rig whose limbs are known: on the way from the chest to the highest bone on the
/// midline, the one with the most skin. Among equals it is the second, which follows the neck.
pub fn head(avatar: &Avatar, cast: &Cast, chest: usize) -> Option<usize> {
    let body = Body::new(avatar);
    let [left, right, left_hip, right_hip] = LIMBS.map(|limb| cast[limb.upper].map(|node| body.at(node).coords));
    let (across, up) = (left? - right?, left? + right? - left_hip? - right_hip?);
    let crown = body.best(|node| {
        let offset = body.at(node) - body.at(chest);
        let central = offset.dot(&across).abs() < MIDLINE * across.norm_squared();
        (central && avatar.common_ancestor(node, chest) == Some(chest)).then(|| offset.dot(&up))
    })?;
    let neck = path(avatar, chest, crown).into_iter().enumerate();
    neck.max_by_key(|&(index, node)| (body.own[node] as u32, index == 1)).map(|(_, node)| node)
}

struct Body<'a> {
    avatar: &'a Avatar,
    /// The bones that move skin, or carry one that does. Controls do neither.
    nodes: Vec<usize>,
    /// The weight that each bone has itself.
    own: Vec<f32>,
}

impl<'a> Body<'a> {
    fn new(avatar: &'a Avatar) -> Self {
        let mut own = vec![if avatar.skin.is_empty() { 1.0 } else { 0.0 }; avatar.bones.len()];
        for binding in &avatar.skin {
            binding.bones.iter().zip(binding.weights).for_each(|(&bone, weight)| own[usize::from(bone)] += weight);
        }
        let mut carried = own.clone();
        for (node, bone) in avatar.bones.iter().enumerate().rev() {
            bone.parent.inspect(|&parent| carried[parent] += carried[node]);
        }
        Self { avatar, nodes: (0..own.len()).filter(|&node| carried[node] > 0.0).collect(), own }
    }

    fn at(&self, node: usize) -> Point3<f32> {
        self.avatar.bones[node].position()
    }

    fn best(&self, score: impl Fn(usize) -> Option<f32>) -> Option<usize> {
        let scored = self.nodes.iter().filter_map(|&node| Some((node, score(node)?)));
        scored.max_by(|first, second| first.1.total_cmp(&second.1)).map(|best| best.0)
    }

    /// The cast, if the body's sides lie along `across`.
    fn cast(&self, across: Vector3<f32>) -> Option<Cast> {
        let height =
            self.at(self.best(|node| Some(self.at(node).z))?).z - self.at(self.best(|node| Some(-self.at(node).z))?).z;
        let hands = [
            self.best(|node| Some(self.at(node).coords.dot(&across)))?,
            self.best(|node| Some(-self.at(node).coords.dot(&across)))?,
        ];
        let chest = self.avatar.common_ancestor(hands[0], hands[1])?;
        let aside = |node: usize| (self.at(node) - self.at(chest)).dot(&across);
        let foot = |sign: f32| self.best(|node| (sign * aside(node) > 0.01 * height).then(|| -self.at(node).z));
        let feet = [foot(1.0)?, foot(-1.0)?];
        let hips = self.avatar.common_ancestor(feet[0], feet[1])?;

        let arms = [self.limb(chest, hands[0])?, self.limb(chest, hands[1])?];
        let legs = [self.limb(hips, feet[0])?, self.limb(hips, feet[1])?];
        let mirrored = |[first, second]: &[Vec<usize>; 2]| {
            let gap =
                |joint: usize| self.at(first[joint]) - across * 2.0 * aside(first[joint]) - self.at(second[joint]);
            (0..3).all(|joint| gap(joint).norm() < ASYMMETRY * height)
        };
        let trunk = self.at(arms[0][0]) - self.at(legs[0][0]);
        if !mirrored(&arms) || !mirrored(&legs) || trunk.z <= trunk.dot(&Vector3::z().cross(&across)).abs() {
            return None;
        }

        // Feet point forwards. Without any, the front is where glTF says that it is.
        let ankle = self.at(legs[0][2]);
        let shoes = self.avatar.mesh.positions.iter().filter(|point| point.z < ankle.z).map(|point| point - ankle);
        let ahead = shoes.sum::<Vector3<f32>>() + (self.at(feet[0]) - ankle) - Vector3::y() * 1e-3 * height;
        let swapped = Vector3::z().cross(&ahead).dot(&across) < 0.0;
        let mut cast = Cast::default();
        for found in 0..2 {
            let side = found ^ usize::from(swapped);
            let (arm, leg) = (ARMS[side], LEGS[side]);
            let arm = [arm.upper, arm.lower, arm.end].into_iter().zip(&arms[found]);
            for (bone, &node) in arm.chain([leg.upper, leg.lower, leg.end, TOES[side]].into_iter().zip(&legs[found])) {
                cast[bone] = Some(node);
            }
        }
        Some(cast)
    }

    /// The joints from shoulder or hip to the tip. A limb's two bones are the longest pair in a row.
    fn limb(&self, top: usize, tip: usize) -> Option<Vec<usize>> {
        let is_twist = |node: &usize| {
            ["twist", "roll"].iter().any(|word| self.avatar.bones[*node].name.to_lowercase().contains(word))
        };
        let joints: Vec<_> = path(self.avatar, top, tip).into_iter().filter(|node| !is_twist(node)).collect();
        let length = |from: usize| (self.at(joints[from + 1]) - self.at(joints[from])).norm();
        let shorter = |start: &usize| length(*start).min(length(start + 1));
        let start =
            (0..joints.len().checked_sub(2)?).max_by(|first, second| shorter(first).total_cmp(&shorter(second)))?;
        Some(joints[start..].to_vec())
    }
}
