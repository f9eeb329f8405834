//! The joints of an arm held away from the body, in figure space.

use nalgebra::{Point3, Vector3};

use super::half::{Half, Section};
use crate::rig::line;
use crate::rig::points::{least, mean};

/// An arm is at least this long, as a share of the figure's height.
const SHORTEST: f32 = 0.14;
/// It is also at least this many of its own radii long.
const FEWEST_RADII: f32 = 4.0;
/// The heights between which a shoulder can be. The lower is a doll's, whose head is half of it.
const SHOULDER_HEIGHTS: std::ops::Range<f32> = 0.4..0.93;
/// Anything lower is a foot or a hem.
const LOWEST_HAND: f32 = 0.25;
/// Every fingertip is within this of the outermost one.
const HAND_SIZE: f32 = 0.08;
/// Anything longer is a wing or a spider's leg, or holds something.
const LONGEST: f32 = 0.65;
/// A bare arm's radius at the shoulder. Anything more is sleeve.
const THICKEST: f32 = 0.035;
/// How far above the armpit a shoulder may be, where a hanging arm lies against the ribs.
const MOST_RISE: f32 = 0.15;
/// A hand's usual share of the arm.
const USUAL_HAND: f32 = 0.27;
/// How far the narrowest place may draw the wrist from that share.
const HAND_LEEWAY: f32 = 0.2;
/// The least and the most that a hand's share can be.
const HAND_SHARES: std::ops::Range<f32> = 0.15..0.39;
/// The upper arm's share of the way from shoulder to wrist.
const UPPER_ARM: f32 = 0.51;

/// The shoulder, elbow, wrist and fingertip. None if this side has no arm.
pub fn fit(half: &Half) -> Option<[Point3<f32>; 4]> {
    let spine = mean(half.nodes.iter().filter(|node| node.x.abs() < 0.1).copied())?;
    // The hand is found on the curve skeleton, which keeps to the middle of even the widest skirt.
    // What it holds sticks out to the front or the back.
    let inwardness = |point: &&Point3<f32>| 0.3 * (point.y - spine.y).abs() - point.x;
    let hand = least(half.nodes.iter().filter(|node| node.z > LOWEST_HAND), inwardness)?;
    let outermost = *least(half.cells.iter().filter(|cell| (*cell - hand).norm() < HAND_SIZE), inwardness)?;
    let mut route = half.route(&outermost, &Point3::new(0.0, spine.y, outermost.z.max(0.75)));
    route.truncate(route.iter().position(|point| point.x < 0.03).map_or(route.len(), |inner| inner + 1));
    let tip = fingertip(half, &route, &outermost)?;
    route.insert(0, tip);

    let armpit = armpit(half, &route)?;
    let mut free = sections(half, &route);
    free.retain(|section| section.centre.x > armpit.x + section.radius);
    let shoulder = shoulder(half, &free, &armpit)?;
    // From here on the arm is the line through its sections' centres, from the fingertip in.
    let centres: Vec<_> =
        [tip].into_iter().chain(free.iter().map(|section| section.centre)).chain([shoulder]).collect();
    let length = line::length(&[tip, line::along(&centres, line::length(&centres) / 2.0), shoulder]);
    let middle = free.get(free.len() / 2)?;
    let raised = tip.z - shoulder.z > 0.5 * length;
    if !(SHORTEST.max(FEWEST_RADII * middle.radius)..LONGEST).contains(&length)
        || raised
        || !SHOULDER_HEIGHTS.contains(&shoulder.z)
    {
        return None;
    }

    let hand_length = hand_length(half, &[tip, middle.centre], length)?;
    let along = half.steps(0.0, line::length(&centres)).map(|distance| line::along(&centres, distance));
    let wrist = least(along.clone(), |point| ((point - tip).norm() - hand_length).abs())?;
    let upper_share = |point: &Point3<f32>| (point - shoulder).norm() / line::length(&[shoulder, *point, wrist]);
    let elbow = least(along.filter(|point| (point - tip).norm() > (wrist - tip).norm()), |point| {
        (upper_share(point) - UPPER_ARM).abs()
    })?;
    Some([shoulder, elbow, wrist, tip])
}

/// The far end of the hand, along the forearm's direction.
fn fingertip(half: &Half, route: &[Point3<f32>], outermost: &Point3<f32>) -> Option<Point3<f32>> {
    let forward = (route[0] - line::along(route, 0.4 * line::length(route))).try_normalize(0.0)?;
    let hand = half.cells.iter().filter(|cell| (*cell - outermost).norm() < HAND_SIZE);
    let end = hand.clone().map(|cell| cell.coords.dot(&forward)).fold(f32::MIN, f32::max);
    mean(hand.filter(|cell| cell.coords.dot(&forward) > end - half.grain).copied())
}

/// Cuts a cell apart along the route.
fn sections(half: &Half, route: &[Point3<f32>]) -> Vec<Section> {
    /// The route's direction is taken over this far to either side, which evens out its kinks.
    const SPAN: f32 = 0.05;
    let cut = |distance: f32| {
        let direction = line::along(route, distance + SPAN) - line::along(route, distance - SPAN);
        half.section(&line::along(route, distance), &direction)
    };
    half.steps(0.0, line::length(route)).filter_map(cut).collect()
}

/// The corner of the gap under the arm: the place in it that is both far in and high up.
fn armpit(half: &Half, route: &[Point3<f32>]) -> Option<Point3<f32>> {
    // The hollow of the back is open too, but has the body just in front of it.
    let open = |point: &Point3<f32>| !half.contains(point) && !half.contains(&(point - Vector3::y() * THICKEST / 2.0));
    let under_arm = |x: f32| {
        let arm = route.windows(2).find(|pair| pair[1].x <= x && x < pair[0].x)?;
        let arm = arm[1].lerp(&arm[0], (x - arm[1].x) / (arm[0].x - arm[1].x));
        half.steps(0.0, arm.z).rev().map(|z| Point3::new(x, arm.y, z)).find(open)
    };
    least(half.steps(0.03, route[0].x).filter_map(under_arm), |point| point.x - 0.7 * point.z)
}

/// The distance from the fingertip to the wrist: the narrowest place near where a wrist usually is.
/// `forearm` runs from the fingertip to the middle of an arm of this length.
fn hand_length(half: &Half, forearm: &[Point3<f32>; 2], length: f32) -> Option<f32> {
    let hand: Vec<_> =
        half.cells.iter().filter(|cell| line::distance_to(forearm, cell) < length / 4.0).copied().collect();
    let unusual = |distance: f32| ((distance / length - USUAL_HAND) / HAND_LEEWAY).powi(2);
    let distances = half.steps(HAND_SHARES.start * length, HAND_SHARES.end * length);
    least(distances, |&distance| spread(&hand, &forearm[0], distance, half.grain).ln() + unusual(distance))
}

/// How widely the cells at a distance from the fingertip are spread. Unlike a section, it takes in
/// the thumb and every finger, so it drops sharply at the wrist.
fn spread(hand: &[Point3<f32>], tip: &Point3<f32>, distance: f32, grain: f32) -> f32 {
    let shell = hand.iter().filter(|cell| ((*cell - tip).norm() - distance).abs() < grain);
    let (Some(middle), count) = (mean(shell.clone().copied()), shell.clone().count()) else { return f32::INFINITY };
    (shell.map(|cell| (cell - middle).norm_squared()).sum::<f32>() / count as f32).sqrt()
}

/// The shoulder of a level arm is over the armpit, on the upper arm's axis. The more the arm hangs,
/// the less that says, and the more the shoulder is a radius under the skin and out from the ribs.
fn shoulder(half: &Half, free: &[Section], armpit: &Point3<f32>) -> Option<Point3<f32>> {
    let upper = &free[free.len() * 3 / 5..];
    let (outer, inner) = upper.split_at(upper.len() / 2);
    let [outer, inner] = [outer, inner].map(|part| mean(part.iter().map(|section| section.centre)));
    let (inner, axis) = (inner?, (inner? - outer?).try_normalize(0.0)?);
    let (radius, hang) = (upper[upper.len() / 2].radius.min(THICKEST), axis.z.clamp(0.0, 1.0));
    // The gap begins with the first cell that is clear of the skin.
    let x = armpit.x - half.grain / 2.0 + radius * hang.powi(4);
    let on_axis = inner.z + axis.z * (x - inner.x) / axis.x.min(-0.3);
    let lowest = (armpit.z + radius).max(inner.z);
    let open = |&z: &f32| !half.contains(&Point3::new(x, inner.y, z));
    let air = half.steps(lowest, 1.0).skip_while(open).find(open);
    let under_skin = air.map_or(on_axis, |air| air - half.grain - radius);
    // A large head or a hood may stand where the shoulder's skin would.
    let rise = (under_skin - on_axis).min(THICKEST + MOST_RISE * hang.powi(3));
    Some(Point3::new(x, inner.y, on_axis + rise * if rise > 0.0 { hang } else { (2.0 * hang).min(1.0) }))
}
