//! Writing BVH: in centimetres, with every joint's rotation in the order Z, X, Y.

use std::collections::HashSet;
use std::f64::consts::{PI, TAU};
use std::io::Write;

use anyhow::Result;
use nalgebra::{Point3, Quaternion, UnitQuaternion, Vector3};

use crate::avatar::Avatar;
use crate::motion::Motion;

const CENTIMETRES: f32 = 100.0;
/// An end site carries on from a last bone by this share of its length: about a hand's.
const END_SHARE: f32 = 0.4;

/// The angles z, x and y, in radians, for which a rotation is Rz·Rx·Ry. x lies within ±π/2.
pub fn zxy_angles(rotation: &UnitQuaternion<f64>) -> [f64; 3] {
    // The sum and difference of z and y come from separate pairs of components, so that the one
    // which matters at a gimbal lock stays exact.
    let (w, x, y, z) = (rotation.w, rotation.i, rotation.j, rotation.k);
    let (half_sum, half_difference) = ((z + y).atan2(w + x), (z - y).atan2(w - x));
    let tilt = 2.0 * (z + y).hypot(w + x).atan2((z - y).hypot(w - x)) - PI / 2.0;
    [nearest_turn(half_sum + half_difference, 0.0), tilt, nearest_turn(half_sum - half_difference, 0.0)]
}

/// The angle, give or take whole turns, that is nearest to another.
fn nearest_turn(angle: f64, other: f64) -> f64 {
    angle - ((angle - other) / TAU).round() * TAU
}

/// The angles for a rotation that are nearest to the last frame's, since readers interpolate them.
fn continuous_angles(rotation: &UnitQuaternion<f32>, last: [f64; 3]) -> [f64; 3] {
    let turned = Quaternion::new(rotation.w, rotation.i, rotation.k, -rotation.j).cast();
    let [z, x, y] = zxy_angles(&UnitQuaternion::new_unchecked(turned));
    let [one, other] = [[z, x, y], [z + PI, PI - x, y + PI]]
        .map(|angles| [0, 1, 2].map(|axis| nearest_turn(angles[axis], last[axis])));
    let distance = |angles: [f64; 3]| (Vector3::from(angles) - Vector3::from(last)).norm_squared();
    if distance(one) <= distance(other) { one } else { other }
}

fn write_vector(out: &mut impl Write, vector: Vector3<f32>) -> Result<()> {
    let vector = vector * CENTIMETRES;
    Ok(write!(out, "{:.3} {:.3} {:.3}", vector.x, vector.z, -vector.y)?)
}

/// Writes a rig's bones and their motion. A rig with several roots gets one more above them.
pub fn write(out: &mut impl Write, rig: &Avatar, motion: &Motion) -> Result<()> {
    // The last entry stands for the world.
    let world = rig.bones.len();
    let mut children = vec![Vec::new(); world + 1];
    for (index, bone) in rig.bones.iter().enumerate() {
        children[bone.parent.unwrap_or(world)].push(index);
    }
    let root = if let [only] = children[world][..] { only } else { world };
    let place = |index: usize| rig.bones.get(index).map_or(Point3::origin(), |bone| bone.position());

    writeln!(out, "HIERARCHY")?;
    let (mut order, mut names) = (Vec::new(), HashSet::new());
    // Each joint to open, with its parent, or none to close the last. The root's offset is zero,
    // since some readers add its position channels to it and others replace it.
    let mut steps = vec![(0, Some((root, root)))];
    while let Some((depth, step)) = steps.pop() {
        let indent = "\t".repeat(depth);
        let Some((joint, parent)) = step else {
            writeln!(out, "{indent}}}")?;
            continue;
        };
        let mut name = rig.bones.get(joint).map_or("Root", |bone| &bone.name).replace(breaks_a_name, "_");
        while name.is_empty() || !names.insert(name.clone()) {
            name = format!("{name}_{joint}");
        }
        let (keyword, channels) =
            if joint == root { ("ROOT", "6 Xposition Yposition Zposition") } else { ("JOINT", "3") };
        let offset = place(joint) - place(parent);
        write!(out, "{indent}{keyword} {name}\n{indent}{{\n{indent}\tOFFSET ")?;
        write_vector(out, offset)?;
        writeln!(out, "\n{indent}\tCHANNELS {channels} Zrotation Xrotation Yrotation")?;
        if children[joint].is_empty() {
            write!(out, "{indent}\tEnd Site\n{indent}\t{{\n{indent}\t\tOFFSET ")?;
            write_vector(out, offset * END_SHARE)?;
            writeln!(out, "\n{indent}\t}}")?;
        }
        order.push(joint);
        steps.push((depth, None));
        steps.extend(children[joint].iter().rev().map(|&child| (depth + 1, Some((child, joint)))));
    }

    writeln!(out, "MOTION\nFrames: {}\nFrame Time: {:.10}", motion.poses.len(), motion.rate.recip())?;
    let mut angles = vec![[0.0; 3]; order.len()];
    for pose in &motion.poses {
        write_vector(out, place(root).coords + pose.root)?;
        for (&joint, angles) in order.iter().zip(&mut angles) {
            *angles = continuous_angles(&pose.rotations.get(joint).copied().unwrap_or_default(), *angles);
            let [z, x, y] = angles.map(f64::to_degrees);
            write!(out, " {z:.3} {x:.3} {y:.3}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn breaks_a_name(letter: char) -> bool {
    letter.is_whitespace() || letter.is_control() || "{}".contains(letter)
}
