//! A plain bone tree for any shape: joints at the curve skeleton's forks, bends and ends.

use nalgebra::Point3;

use super::Joint;
use super::curve::Curve;
use super::line;
use super::points::bounds;
use super::solid::Solid;

/// A bone is split where the curve strays from it by more than this many radii.
const STRAY: f32 = 0.8;
/// A bone longer than this share of the whole shape is split, so that a straight tail can bend.
const LONGEST_BONE: f32 = 0.16;
/// No bone is split into parts shorter than this many radii.
const SHORTEST_BONE: f32 = 1.2;
/// A thinner limb is treated as having this radius in cells, since its bends may be noise.
const THINNEST: f32 = 2.0;

/// A branch's first joint is this many radii from its fork.
const STEM: f32 = 0.7;

/// The joints, parents first, in cell space. Each branch ends in a joint at the surface.
pub fn joints(curve: &Curve, solid: &Solid) -> Vec<Joint> {
    let (low, high) = bounds(solid.centres.iter().copied());
    let (children, longest) = (curve.children(), LONGEST_BONE * (high - low).max());
    let mut joints = Vec::new();
    let mut add = |position, parent| {
        joints.push(Joint { name: format!("bone_{}", joints.len()), parent, position });
        joints.len() - 1
    };
    let mut forks = vec![(0, add(curve.nodes[0].centre, None))];
    while let Some((fork, fork_joint)) = forks.pop() {
        for &first in &children[fork] {
            let (mut chain, mut last) = (vec![curve.nodes[fork], curve.nodes[first]], first);
            while let [only] = children[last][..] {
                chain.push(curve.nodes[only]);
                last = only;
            }
            let mut points: Vec<_> = chain.iter().map(|node| node.centre).collect();
            let radii: Vec<_> = chain.iter().map(|node| node.radius.max(THINNEST)).collect();
            if children[last].is_empty() {
                reach_surface(&mut points, solid);
            }
            let mut ends = Vec::new();
            split(&points, &radii, longest, &mut ends);
            // A fork moves all its branches at once, so each gets a joint of its own close by.
            let stem = STEM * radii[0] / (ends[0] - points[0]).norm();
            if children[fork].len() > 1 && stem < 0.5 {
                ends.insert(0, points[0].lerp(&ends[0], stem));
            }
            forks.push((last, ends.into_iter().fold(fork_joint, |parent, position| add(position, Some(parent)))));
        }
    }
    joints
}

/// Carries a branch's last point on to the end of the body, which the force stops short of.
fn reach_surface(points: &mut [Point3<f32>], solid: &Solid) {
    if let [.., before, last] = points
        && let Some(step) = (*last - *before).try_normalize(0.0)
    {
        while solid.cell(&(*last + step * 1.5)).is_some() {
            *last += step;
        }
    }
}

/// Douglas and Peucker's simplification: appends the far end of each bone along a chain.
fn split(points: &[Point3<f32>], radii: &[f32], longest: f32, ends: &mut Vec<Point3<f32>>) {
    let bone = [points[0], points[points.len() - 1]];
    let margin = |&index: &usize| (points[index] - bone[0]).norm().min((points[index] - bone[1]).norm());
    let stray = |&index: &usize| line::distance_to(&bone, &points[index]) / radii[index];
    let places = (1..points.len() - 1).filter(|index| margin(index) > SHORTEST_BONE * radii[*index]);
    let bend = places.clone().max_by(|a, b| stray(a).total_cmp(&stray(b))).filter(|index| stray(index) > STRAY);
    let middle = places.max_by(|a, b| margin(a).total_cmp(&margin(b))).filter(|_| line::length(&bone) > longest);
    match bend.or(middle) {
        Some(index) => {
            split(&points[..=index], &radii[..=index], longest, ends);
            split(&points[index..], &radii[index..], longest, ends);
        }
        None => ends.push(bone[1]),
    }
}
