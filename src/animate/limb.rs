//! Arms and legs: two bones and a hinge.

use nalgebra::Vector3;

use super::rotation::{TINY, Turn, about, arc};
use crate::body::Bone;

/// One limb, as it lies in the ideal T pose.
#[derive(Clone, Copy, Debug)]
pub struct Limb {
    pub upper: Bone,
    pub lower: Bone,
    /// The hand or foot.
    pub end: Bone,
    /// The direction of both bones.
    pub along: Vector3<f32>,
    /// The axis that the elbow or knee bends about.
    pub hinge: Vector3<f32>,
}

const fn limb([upper, lower, end]: [Bone; 3], along: [f32; 3], hinge: [f32; 3]) -> Limb {
    let (along, hinge) = (Vector3::new(along[0], along[1], along[2]), Vector3::new(hinge[0], hinge[1], hinge[2]));
    Limb { upper, lower, end, along, hinge }
}

/// Left, then right.
pub const ARMS: [Limb; 2] = [
    limb([Bone::LeftUpperArm, Bone::LeftLowerArm, Bone::LeftHand], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]),
    limb([Bone::RightUpperArm, Bone::RightLowerArm, Bone::RightHand], [-1.0, 0.0, 0.0], [0.0, 0.0, 1.0]),
];
/// Left, then right.
pub const LEGS: [Limb; 2] = [
    limb([Bone::LeftUpperLeg, Bone::LeftLowerLeg, Bone::LeftFoot], [0.0, 0.0, -1.0], [1.0, 0.0, 0.0]),
    limb([Bone::RightUpperLeg, Bone::RightLowerLeg, Bone::RightFoot], [0.0, 0.0, -1.0], [1.0, 0.0, 0.0]),
];
pub const LIMBS: [Limb; 4] = [ARMS[0], ARMS[1], LEGS[0], LEGS[1]];
pub const SHOULDERS: [Bone; 2] = [Bone::LeftShoulder, Bone::RightShoulder];
pub const TOES: [Bone; 2] = [Bone::LeftToes, Bone::RightToes];
pub const SPINE: [Bone; 3] = [Bone::Spine, Bone::Chest, Bone::UpperChest];

/// Two-bone inverse kinematics: the world turns to add to the upper and the lower bone so that
/// they span `target`, or point at it if it is out of reach.
///
/// The bones are given as vectors, and `hinge` is the unit axis that a straight limb bends about.
/// Near full stretch a millimetre of reach costs degrees of bend, which shows as a popping knee.
/// `stiffness` (metres per radian) gives up that last reach: with J = Δreach / Δbend, the joint
/// makes J² / (J² + stiffness²) of the change. At 0 the solution is exact.
pub fn reach(bones: [Vector3<f32>; 2], hinge: &Vector3<f32>, target: &Vector3<f32>, stiffness: f32) -> [Turn; 2] {
    /// The sine of the bend below which the given hinge counts for more than the limb's own plane.
    const STRAIGHT: f32 = 0.05;
    let [upper, lower] = bones;
    let product = (upper.norm() * lower.norm()).max(TINY);
    let plane = upper.cross(&lower) / product;
    let axis = (plane * plane.dot(hinge).signum() + hinge * (STRAIGHT - plane.norm()).max(0.0)).normalize();
    let bend = plane.dot(&axis).atan2(upper.dot(&lower) / product);

    let cosine = (target.norm_squared() - upper.norm_squared() - lower.norm_squared()) / (2.0 * product);
    let change = cosine.clamp(-1.0, 1.0).acos() - bend;
    let gain = ((upper + about(&axis, change) * lower).norm() - (upper + lower).norm()).powi(2);
    let joint = about(&axis, change * gain / (gain + (stiffness * change).powi(2)).max(f32::MIN_POSITIVE));
    let aim = arc(&(upper + joint * lower), target);
    [aim, aim * joint]
}
