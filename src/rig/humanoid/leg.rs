//! The joints of a standing leg, in figure space.

use nalgebra::{Point3, Vector3};

use super::half::Half;
use crate::rig::points::{least, mean};

/// An adult's shoulder height, as a share of stature.
const ADULT_SHOULDER: f32 = 0.8;
/// An adult's hip height, as a share of shoulder height.
const ADULT_HIP: f32 = 0.65;
/// How fast that share falls with the shoulder height: big-headed figures have short legs.
const DOLL_LEGS: f32 = 0.55;
/// The hip's height above the crotch, as a share of shoulder height.
const HIP_OVER_CROTCH: f32 = 0.06;
/// A crotch this much lower than expected is a hem, or thighs that touch.
const HEM: f32 = 0.04;
/// Under a skirt, the hips are at most this share of the shoulders' width apart.
const HIP_WIDTH: f32 = 0.7;
/// The seat and the calf put the middle of the flesh this far behind the hip and the knee.
const FORWARD: f32 = 0.006;
/// The height of an ankle.
const ANKLE: f32 = 0.052;
/// The height of a place above the ankle that is clear of the foot.
const LOW_SHIN: f32 = 0.09;

/// A leg's joints.
pub struct Leg {
    /// The hip, knee, ankle, ball of the foot and tip of the toes.
    pub joints: [Point3<f32>; 5],
    /// Whether there is a gap between the legs, which a long gown hides.
    pub parted: bool,
}

/// Fits the leg under a shoulder.
pub fn fit(half: &Half, shoulder: &Point3<f32>) -> Option<Leg> {
    let usual = shoulder.z * (ADULT_HIP - DOLL_LEGS * (ADULT_SHOULDER - shoulder.z).max(0.0));
    let gap = gap(half, shoulder.z);
    // Above a hem, the body inside the skirt may have a crotch of its own.
    let y = half.level(usual)?.y;
    let hidden = half.steps(gap, usual + HEM).find(|&z| half.touches(&Point3::new(0.0, y, z)));
    let crotch = hidden.map_or(gap, |z| gap.max(z - half.grain));
    let measured = crotch + HIP_OVER_CROTCH * shoulder.z;
    let hip_height = if measured < usual - HEM { usual } else { measured.max((measured + usual) / 2.0) };

    let foot: Vec<_> = half.cells.iter().filter(|cell| cell.z < ANKLE * 0.7).copied().collect();
    let sole = mean(foot.iter().copied())?;
    let pelvis = half.level(hip_height)?;
    // The leg's middle at a height under any hem. Legs that touch are joined in the curve
    // skeleton, so its nodes are trusted here and its edges are not.
    let middle = |z: f32| {
        let expected = sole.lerp(&pelvis, z / hip_height);
        let node =
            least(half.nodes.iter().filter(|node| node.x > 0.0 && node.z > ANKLE), |node| (*node - expected).norm())?;
        let section = half.section(&Point3::new(node.x, node.y, z), &Vector3::z())?;
        Some(section.centre).filter(|centre| centre.x > 0.7 * section.radius)
    };
    let around = |z: f32, span: f32| mean(half.steps(z - span, gap.min(z + span)).filter_map(middle));

    let thigh = around(gap - 0.04, 0.02).filter(|_| gap > crotch - HEM && measured >= usual - HEM);
    let hip = Point3::new(
        thigh.map_or(pelvis.x.min(HIP_WIDTH * shoulder.x), |thigh| (thigh.x + pelvis.x) / 2.0),
        pelvis.y - FORWARD,
        hip_height,
    );
    let shin = around(LOW_SHIN, 0.015).unwrap_or(Point3::new(hip.x, hip.y, LOW_SHIN));
    let ankle = Point3::new(shin.x, shin.y, ANKLE);
    let straight = hip.lerp(&ankle, 0.5);
    let knee = around(straight.z, 0.015).map_or(straight, |knee| Point3::new(knee.x, knee.y - FORWARD, straight.z));

    let front = least(&foot, |cell| cell.y)?.y.min(ankle.y - 2.0 * half.grain);
    let toes = mean(foot.iter().filter(|cell| cell.y < front + 3.0 * half.grain).copied()).unwrap_or(sole);
    let toe = Point3::new(toes.x, front, 0.25 * ANKLE);
    let ball = Point3::new(ankle.x, ankle.y, toe.z).lerp(&toe, 0.68);
    Some(Leg { joints: [hip, knee, ankle, ball, toe], parted: gap > ANKLE })
}

/// The highest place under the chest where the front view is open near the middle.
fn gap(half: &Half, shoulder_height: f32) -> f32 {
    let parted = |&z: &f32| {
        half.thickness(0.0, z) < 0.3 * half.steps(0.0, 0.3).map(|x| half.thickness(x, z)).fold(0.0, f32::max)
    };
    half.steps(0.0, 0.75 * shoulder_height).rev().find(parted).unwrap_or(0.0)
}
