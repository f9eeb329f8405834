//! The turn, scale and shift that stand a humanoid at the origin.

use std::ops::RangeInclusive;

use nalgebra::{Point3, Similarity3, Vector3, center};

use crate::animate::limb::{ARMS, LEGS, TOES};
use crate::animate::rotation::align;
use crate::avatar::Avatar;
use crate::body::{Bone, Dancer};

/// Heights that are believable as metres, from a doll to a giant.
const BELIEVABLE: RangeInclusive<f32> = 0.3..=4.0;
/// The least height of an ankle in a rig without a mesh, in leg lengths.
const LOWEST_ANKLE: f32 = 0.06;
/// How far from an ankle a sole reaches, and from the origin a centred body stands, in leg lengths.
const FOOTPRINT: f32 = 0.3;

/// `None` unless the avatar has limbs, and legs that hang down from its trunk.
pub fn change(avatar: &Avatar) -> Option<Similarity3<f32>> {
    let at = |bone: Bone| Some(avatar.bones[avatar.humanoid[bone]?].position());
    let pair = |bones: [Bone; 2]| Some([at(bones[0])?, at(bones[1])?]);
    let (shoulders, hips) = (pair(ARMS.map(|arm| arm.upper))?, pair(LEGS.map(|leg| leg.upper))?);
    let ankles = pair(LEGS.map(|leg| leg.end))?;
    let middle = |[left, right]: [Point3<f32>; 2]| center(&left, &right);
    let (up, legs) = (nearest_axis(middle(shoulders) - middle(hips)), middle(hips) - middle(ankles));
    if nearest_axis(legs) != up {
        return None;
    }
    let turn = align([up, nearest_axis(shoulders[0] - shoulders[1])], [Vector3::z(), Vector3::x()])?;

    let (leg, ankle) = (legs.norm(), turn * middle(ankles));
    let points = || avatar.mesh.positions.iter().map(|point| turn * point);
    let under_ankle =
        |point: &Point3<f32>| ankles.iter().any(|ankle| (point - turn * ankle).xy().norm() < FOOTPRINT * leg);
    let sole = points().filter(under_ankle).map(|point| point.z).reduce(f32::min).filter(|&sole| sole <= ankle.z);
    let toe = at(TOES[0]).map_or(ankle.z, |toe| (turn * toe).z);
    let floor = sole.unwrap_or(toe.min(ankle.z - LOWEST_ANKLE * leg));
    let joints = Bone::ALL.into_iter().filter_map(at).map(|joint| turn * joint);
    let height = points().chain(joints).map(|point| point.z).fold(floor, f32::max) - floor;
    let scale = [1.0, 0.01].into_iter().find(|unit| BELIEVABLE.contains(&(height * unit)));
    let scale = scale.unwrap_or(Dancer::ASSUMED_HEIGHT as f32 / height);

    let offset =
        Some((turn * middle(hips)).coords.xy()).filter(|offset| offset.norm() > FOOTPRINT * leg).unwrap_or_default();
    scale.is_normal().then(|| Similarity3::from_parts((offset.push(floor) * -scale).into(), turn, scale))
}

/// The signed coordinate axis nearest to a direction.
fn nearest_axis(direction: Vector3<f32>) -> Vector3<f32> {
    let axis = direction.iamax();
    Vector3::ith(axis, direction[axis].signum())
}
