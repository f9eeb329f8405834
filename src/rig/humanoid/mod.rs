//! Named joints for a humanoid in a T or an A pose.
//!
//! Every symmetric way of standing the solid up is tried. Arms and legs follow the curve skeleton,
//! and their joints are placed by cross-sections where the shape shows them and by proportion where
//! it does not. Lengths here are shares of the figure's height unless they say otherwise.

mod arm;
mod half;
mod leg;
mod stance;

use anyhow::{Result, ensure};
use nalgebra::{Point3, Vector3};
use rayon::prelude::*;

use self::half::Half;
use self::stance::Stance;
use super::curve::Curve;
use super::points::least;
use super::surface::Surface;
use super::{Joint, Settings, line};
use crate::body::{Bone, PerBone};

/// The joint at which each [`Bone`] begins.
#[rustfmt::skip]
const NAMES: PerBone<&str> = PerBone([
    "pelvis", "spine", "chest", "upper_chest", "neck", "head",
    "left_collar", "left_shoulder", "left_elbow", "left_wrist", "left_hip", "left_knee", "left_ankle", "left_ball",
    "right_collar", "right_shoulder", "right_elbow", "right_wrist", "right_hip", "right_knee", "right_ankle", "right_ball",
]);
/// The joints at which the outermost bones end.
const TIPS: [(&str, Bone); 5] = [
    ("head_top", Bone::Head),
    ("left_fingertip", Bone::LeftHand),
    ("left_toe", Bone::LeftToes),
    ("right_fingertip", Bone::RightHand),
    ("right_toe", Bone::RightToes),
];
/// Two sides whose joints agree this well are mirror images, and are averaged.
const MIRRORED: f32 = 0.03;
/// An arm this many times longer than the other holds something, and takes the other's joints.
const PROP: f32 = 1.15;
/// A humanoid's bones run along at least this share of its curve skeleton; a spider's do not.
const EXPLAINED: f32 = 0.5;
/// What reaches the floor in one piece is a robe if it is twice this wide, and otherwise a tail.
const NARROWEST_HEM: f32 = 0.035;
/// How far a standing figure's shoulders may be in front of its ankles, or behind them.
const LEAN: f32 = 0.2;

/// The joints in cell space and the direction that is up, if the solid is a humanoid.
pub fn fit(surface: &Surface, curve: &Curve, settings: &Settings) -> Option<(Vec<Joint>, Vector3<f32>)> {
    if settings.plain || surface.solid.flat_axis.is_some() {
        return None;
    }
    let attempt = |stance: Stance| {
        let (mut joints, parted) = fit_stance(&[1.0, -1.0].map(|side| Half::new(surface, curve, stance, side)))?;
        joints.iter_mut().for_each(|joint| joint.position = stance.cell_point(&joint.position));
        let explained = Some(explained(curve, &joints)).filter(|&share| share > EXPLAINED)?;
        Some((stance.symmetry + explained + f32::from(parted), joints, stance.axes.column(2).into_owned()))
    };
    let fits: Vec<_> = Stance::candidates(surface, settings).into_par_iter().filter_map(attempt).collect();
    least(fits, |fit| -fit.0).map(|(_, joints, up)| (joints, up))
}

/// The index of the joint at which each bone begins, if all are there.
pub fn roles(joints: &[Joint]) -> Option<PerBone<usize>> {
    let found = NAMES.0.iter().map(|name| joints.iter().position(|joint| joint.name == *name));
    Some(PerBone(found.collect::<Option<Vec<_>>>()?.try_into().ok()?))
}

/// Refuses a humanoid whose joints do not hang from each other as a body's do.
pub fn check_order(joints: &[Joint]) -> Result<()> {
    let Some(roles) = roles(joints) else { return Ok(()) };
    for (bone, above) in Bone::ALL.into_iter().filter_map(|bone| Some((bone, bone.parent()?))) {
        let mut ancestors = std::iter::successors(Some(roles[bone]), |&joint| joints[joint].parent);
        ensure!(ancestors.any(|joint| joint == roles[above]), "{} must descend from {}", NAMES[bone], NAMES[above]);
    }
    Ok(())
}

/// Extra cores for the trunk, which is wider than it is deep: without them the limbs would be
/// nearer than the spine to its sides.
pub fn flanks(joints: &PerBone<Point3<f32>>) -> Vec<(Bone, [Point3<f32>; 2])> {
    use Bone::*;
    let across = (joints[LeftUpperArm] - joints[RightUpperArm]) / 2.0;
    let mut cores = Vec::new();
    for (bone, next) in [(Hips, Spine), (Spine, Chest), (Chest, UpperChest)] {
        cores.extend([0.45, -0.45].map(|share| (bone, [bone, next].map(|end| joints[end] + across * share))));
    }
    let between_hips = joints[LeftUpperLeg].lerp(&joints[RightUpperLeg], 0.5);
    cores.push((Hips, [joints[Hips], between_hips + (between_hips - joints[Hips])]));
    cores
}

/// The joints in figure space, and whether the legs are seen to part.
fn fit_stance(halves: &[Half; 2]) -> Option<(Vec<Joint>, bool)> {
    let arms = match halves.each_ref().map(arm::fit) {
        [Some(left), Some(right)] => {
            let [shorter, longer] =
                if line::length(&left) < line::length(&right) { [left, right] } else { [right, left] };
            if line::length(&longer) > PROP * line::length(&shorter) { [shorter; 2] } else { reconcile([left, right]) }
        }
        // A shield or a staff may hide an arm's shape, but the arm must be there.
        [left, right] => [left.or(right).filter(|[_, elbow, ..]| halves.iter().all(|half| half.contains(elbow)))?; 2],
    };
    let shoulder = arms[0][0].lerp(&arms[1][0], 0.5);
    let legs = [leg::fit(&halves[0], &shoulder)?, leg::fit(&halves[1], &shoulder)?];
    let parted = legs[0].parted;
    let stands = parted || halves[0].width(legs[0].joints[2].z) > NARROWEST_HEM;
    if !stands || (shoulder.y - legs[0].joints[2].y).abs() > LEAN {
        return None;
    }
    let legs = reconcile(legs.map(|leg| leg.joints));
    let [trunk @ .., top] = trunk(&halves[0], &legs[0][0].lerp(&legs[1][0], 0.5), &shoulder)?;

    let (mut positions, mut tips) = (trunk.to_vec(), vec![top]);
    for (([shoulder, elbow, wrist, fingertip], [hip, knee, ankle, ball, toe]), side) in
        arms.into_iter().zip(legs).zip([1.0, -1.0])
    {
        let collar = Point3::new(0.0, shoulder.y, shoulder.z).lerp(&shoulder, 0.25);
        let unmirror = |point: Point3<f32>| Point3::new(point.x * side, point.y, point.z);
        positions.extend([collar, shoulder, elbow, wrist, hip, knee, ankle, ball].map(unmirror));
        tips.extend([fingertip, toe].map(unmirror));
    }
    let links = Bone::ALL
        .map(|bone| (NAMES[bone], bone.parent()))
        .into_iter()
        .chain(TIPS.map(|(name, bone)| (name, Some(bone))));
    let joint = |((name, parent), position): ((&str, Option<Bone>), _)| Joint {
        name: name.into(),
        parent: parent.map(|bone| bone as usize),
        position,
    };
    Some((links.zip(positions.into_iter().chain(tips)).map(joint).collect(), parted))
}

/// The pelvis, spine, chest, upper chest, neck, head and top of the head. None without a head.
fn trunk(half: &Half, hip: &Point3<f32>, shoulder: &Point3<f32>) -> Option<[Point3<f32>; 7]> {
    let torso = shoulder.z - hip.z;
    let above = 1.0 - shoulder.z;
    let girth = |z: f32| half.steps(0.0, half.width(z)).map(|x| half.thickness(x, z)).sum::<f32>();
    let throat = least(half.steps(shoulder.z + 0.1 * above, shoulder.z + 0.45 * above), |&z| girth(z))?;
    let middle = |z: f32| Some(Point3::new(0.0, half.level(z)?.y, z));
    let [pelvis, spine, chest, upper_chest] = [0.1, 0.3, 0.52, 0.76].map(|share| middle(hip.z + share * torso));
    let throat = middle(throat)?;
    let neck = Point3::new(0.0, (throat.y + shoulder.y) / 2.0, shoulder.z + 0.55 * (throat.z - shoulder.z));
    let head = throat + Vector3::z() * 0.45 * (throat.z - shoulder.z);
    let skull = middle((head.z + 1.0) / 2.0).filter(|skull| half.thickness(0.0, skull.z) > 0.0)?;
    Some([pelvis?, spine?, chest?, upper_chest?, neck, head, Point3::new(0.0, skull.y, 1.0)])
}

/// Averages two sides that are mirror images but for noise.
fn reconcile<const N: usize>([left, right]: [[Point3<f32>; N]; 2]) -> [[Point3<f32>; N]; 2] {
    let mirrored = left.iter().zip(&right).all(|(a, b)| (a - b).norm() < MIRRORED);
    if mirrored { [std::array::from_fn(|joint| left[joint].lerp(&right[joint], 0.5)); 2] } else { [left, right] }
}

/// The share of the curve skeleton's length that has a bone within its flesh, or nearly.
fn explained(curve: &Curve, joints: &[Joint]) -> f32 {
    let bones: Vec<_> =
        joints.iter().filter_map(|joint| Some([joints[joint.parent?].position, joint.position])).collect();
    let slack = 0.1 * line::length(&[joints[Bone::Hips as usize].position, joints[Bone::Head as usize].position]);
    let (mut near, mut total) = (0.0, 0.0);
    for (parent, child) in curve.edges() {
        let (node, length) = (curve.nodes[child], (curve.nodes[child].centre - curve.nodes[parent].centre).norm());
        // Thickness counts, so that hair and ribbons weigh little against limbs.
        let weight = length * node.radius.min(slack / 2.0);
        total += weight;
        near += weight
            * f32::from(bones.iter().any(|bone| line::distance_to(bone, &node.centre) < 1.5 * node.radius + slack));
    }
    near / total
}
