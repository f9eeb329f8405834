//! Hips, spine and collarbones, from the four corners of the trunk.

use nalgebra::{Point3, Vector3, center};

use super::Joints;
use crate::animate::humanoid::{Humanoid, Stance};
use crate::animate::limb::{ARMS, LEGS, SHOULDERS, SPINE};
use crate::animate::rotation::{TINY, about, align, arc, slerp};
use crate::body::{Bone, Joint, PerBone};

/// The share of a fold between trunk and thighs that the lower back makes; the hips make the rest.
const BACK_SHARE: f32 = 0.2;
/// The share of the shoulder line's tilt that the chest makes; the collarbones make the rest.
const CHEST_SHARE: f32 = 0.6;
/// Radians that a collarbone rises under an arm held straight up.
const SHRUG: f32 = 0.35;
/// Radians that it sinks as the arm goes from level to hanging.
const SLUMP: f32 = 0.15;
/// Radians that it comes forward with an arm held ahead. Twice that keeps a crossing arm out of the chest.
const REACH: f32 = 0.3;

/// Sets the turns from hips to collarbones. A trunk with no width or height keeps the last ones.
pub fn orient(humanoid: &Humanoid, joints: &Joints, stance: &mut Stance) -> Option<()> {
    let (x, y, z) = (Vector3::x(), Vector3::y(), Vector3::z());
    let up = joints.span(Joint::Pelvis, Joint::Neck, 0);
    let (hip_line, shoulder_line) = (joints.across(Joint::LeftHip), joints.across(Joint::LeftShoulder));
    let hips = align([x, z], [hip_line, up])?;
    let upright = align([z, x], [up, shoulder_line])?;
    let chest = slerp(&upright, &align([x, z], [shoulder_line, up])?, CHEST_SHARE);

    // No tracked point shows the pelvis's pitch, but it goes with the thighs when both fold one way.
    let thigh =
        |side| hips.inverse() * joints.span(Joint::LeftHip, Joint::LeftKnee, side).try_normalize(TINY).unwrap_or(-z);
    let fold = (thigh(0).y + thigh(1).y) / 2.0;
    let hips = hips * about(&x, BACK_SHARE * fold * std::f32::consts::FRAC_PI_2);

    stance.turns[Bone::Hips] = hips;
    let count = SPINE.iter().filter(|&&bone| humanoid.has(bone)).count().max(1);
    let mut passed = 0;
    for bone in SPINE {
        passed += usize::from(humanoid.has(bone));
        stance.turns[bone] = slerp(&hips, &chest, passed as f32 / count as f32);
    }
    // Spreading the bend leaves the shoulders behind the dancer's; lean the spine to bring them back.
    SHOULDERS.iter().for_each(|&bone| stance.turns[bone] = chest);
    let lean = arc(&trunk(&humanoid.locate(stance)), &(upright * trunk(&humanoid.rest)));
    SPINE.iter().for_each(|&bone| stance.turns[bone] = lean * stance.turns[bone]);

    let chest = stance.turns[Bone::UpperChest];
    let tilt = (chest.inverse() * shoulder_line).normalize().z;
    for (side, bone) in SHOULDERS.into_iter().enumerate() {
        let (limb, outward) = (&ARMS[side], ARMS[side].along.x);
        let arm = joints.span(Joint::LeftShoulder, Joint::LeftElbow, side).try_normalize(TINY).unwrap_or_default();
        let (arm, at_rest) =
            (chest.inverse() * arm, (humanoid.rest[limb.lower] - humanoid.rest[limb.upper]).normalize());
        let lift = SHRUG * arm.z.max(0.0) + SLUMP * (arm.z.min(0.0) - at_rest.z);
        let reach = REACH * (-arm.y).max(0.0) * (1.0 - 2.0 * arm.x * outward).clamp(0.0, 2.0);
        stance.turns[bone] = chest * about(&z, -reach * outward) * about(&y, -tilt - lift * outward);
    }
    Some(())
}

/// From between the hip joints to between the shoulder joints.
fn trunk(joints: &PerBone<Point3<f32>>) -> Vector3<f32> {
    center(&joints[ARMS[0].upper], &joints[ARMS[1].upper]) - center(&joints[LEGS[0].upper], &joints[LEGS[1].upper])
}
