//! The visible repulsive force (Wu, Ma, Liou, Liang and Ouhyoung 2003), in cell space.
//!
//! Rays from a point x hit the surface at vᵢ, at distances rᵢ, and each hit pushes x away:
//!
//! F = Σ (x − vᵢ) / rᵢ²
//!
//! The walls resist a move with a stiffness close to K = Σ dᵢdᵢᵀ / rᵢ², for ray directions dᵢ. So
//! K⁻¹F is a step that suits a finger, a palm and a torso alike, and K's weakest axis runs along the
//! limb. A flat outline differs only in having its rays in its plane.

use std::f32::consts::PI;

use nalgebra::{Matrix3, Point3, Vector3};
use rayon::prelude::*;

use super::Settings;
use super::solid::cover;
use super::surface::{Surface, normal};

/// A seed starts this far along the chord from its place on the surface to the opposite wall.
const SEED_DEPTH: f32 = 0.3;
/// A chord shorter than this many cells crosses a hem or a gap between layers, not a limb.
const SHORTEST_CHORD: f32 = 0.5;
/// The true stiffness over K's: 1.25 across a round limb, 1.33 across a strip, 1.67 across a slab.
const STIFFER: f32 = 1.4;
/// No axis counts as softer than this share of the total, which bounds the step along it.
const SOFTEST: f32 = 0.25;
/// No step is longer than this many radii.
const LONGEST_STEP: f32 = 0.9;
/// The force across the limb balances when the step that it asks for is under this share of the radius.
const BALANCED: f32 = 0.07;
/// The share of the force along the limb that a seed follows. It is enough to leave a bump or a corner.
const DRIFT: f32 = 0.3;
/// Balanced points kept per seed. Left to drift, seeds abandon wrists and ankles for the thick end.
const TRAIL: usize = 2;

/// A point on the middle of the body.
#[derive(Clone, Copy, Debug)]
pub struct Ball {
    /// Where it is.
    pub centre: Point3<f32>,
    /// The radius of a round limb that would push as hard.
    pub radius: f32,
}

/// One seed's journey.
pub struct Path {
    /// Every point from the surface inward.
    pub points: Vec<Point3<f32>>,
    /// The points at which the force balanced.
    pub trail: Vec<Ball>,
}

/// Pushes seeds from all over the surface to the middle of the body.
pub fn trace(surface: &Surface, settings: &Settings) -> Vec<Path> {
    let rays = ray_pairs(settings.rays.div_ceil(2), surface.solid.flat_axis);
    let follow = |(start, normal): (Point3<f32>, Vector3<f32>)| {
        let mut point = start + chord(surface, &start, &normal)? * SEED_DEPTH;
        let mut path = Path { points: vec![start, point], trail: Vec::new() };
        for _ in 0..settings.steps {
            let Some(Push { across, along, radius }) = push(surface, &point, &rays) else { break };
            point += across + along * DRIFT;
            path.points.push(point);
            if across.norm() < BALANCED * radius {
                path.trail.push(Ball { centre: point, radius });
            }
            if path.trail.len() == TRAIL {
                break;
            }
        }
        Some(path)
    };
    seeds(surface, settings.seeds).into_par_iter().filter_map(follow).collect()
}

/// About `count` points of the surface with unit normals, spread evenly however it is tessellated.
fn seeds(surface: &Surface, count: usize) -> Vec<(Point3<f32>, Vector3<f32>)> {
    let solid = surface.solid;
    let mut by_cell = vec![None; solid.centres.len()];
    for facet in &surface.facets {
        let normal = normal(&facet.corners).normalize();
        cover(facet.corners, |mut point| {
            if let Some(cell) = solid.cell(&point).filter(|&cell| solid.depths[cell] < 1.0) {
                if let Some(axis) = solid.flat_axis {
                    point[axis] = solid.centres[cell][axis];
                }
                by_cell[cell] = Some((point, normal));
            }
        });
    }
    let mut seeds: Vec<_> = by_cell.into_iter().flatten().collect();
    fastrand::Rng::with_seed(0).shuffle(&mut seeds);
    seeds.truncate(count);
    seeds
}

/// The way across the body from a surface point. This orients the normal, which files do not:
/// inward is the side whose ray stays in the solid the longest.
fn chord(surface: &Surface, start: &Point3<f32>, normal: &Vector3<f32>) -> Option<Vector3<f32>> {
    let across = |direction: Vector3<f32>| {
        let length = surface.cast(start, &direction).filter(|&length| length > SHORTEST_CHORD)?;
        let inside = |share: &f32| surface.solid.cell(&(start + direction * length * *share)).is_some();
        [0.1, 0.3, 0.5, 0.7, 0.9].iter().all(inside).then_some(direction * length)
    };
    [*normal, -normal].into_iter().filter_map(across).max_by(|a, b| a.norm().total_cmp(&b.norm()))
}

/// The step that the force asks for, in two parts.
struct Push {
    across: Vector3<f32>,
    along: Vector3<f32>,
    radius: f32,
}

/// The force at a point. None outside the body.
fn push(surface: &Surface, point: &Point3<f32>, rays: &[Vector3<f32>]) -> Option<Push> {
    surface.solid.cell(point)?;
    let (mut force, mut stiffness, mut pairs) = (Vector3::zeros(), Matrix3::zeros(), 0);
    for ray in rays {
        // A ray that leaves by a hole silences its opposite, which would push the point out after it.
        let Some((ahead, behind)) = surface.cast(point, ray).zip(surface.cast(point, &-ray)) else { continue };
        force += ray * (behind.recip() - ahead.recip());
        stiffness += ray * ray.transpose() * (ahead.powi(-2) + behind.powi(-2));
        pairs += 1;
    }
    if 2 * pairs <= rays.len() {
        return None;
    }
    let total = stiffness.trace();
    // Rays that slant along a limb of radius R make the mean of 1/r² only 2/3 of 1/R², or 1/2 in a plane.
    let slant = if surface.solid.flat_axis.is_some() { 1.0 / 2.0 } else { 2.0 / 3.0 };
    let radius = (slant * 2.0 * pairs as f32 / total).sqrt();

    if let Some(axis) = surface.solid.flat_axis {
        stiffness[(axis, axis)] = total;
    }

    let axes = stiffness.symmetric_eigen();
    let yielding = axes.eigenvalues.map(|stiffness| (STIFFER * stiffness.max(SOFTEST * total)).recip());
    let step = (axes.eigenvectors * axes.eigenvectors.tr_mul(&force).component_mul(&yielding))
        .cap_magnitude(LONGEST_STEP * radius);
    let limb = axes.eigenvectors.column(axes.eigenvalues.imin());
    let along = limb * limb.dot(&step);
    Some(Push { across: step - along, along, radius })
}

/// Directions that, with their opposites, spread evenly over the sphere, or over a flat mesh's plane.
fn ray_pairs(count: usize, flat_axis: Option<usize>) -> Vec<Vector3<f32>> {
    let golden_angle = PI * (3.0 - 5f32.sqrt());
    let direction = |index: usize| {
        let share = (index as f32 + 0.5) / count as f32;
        let (axis, rise, angle) =
            flat_axis.map_or((2, share, golden_angle * index as f32), |axis| (axis, 0.0, PI * share));
        let level = (1.0 - rise * rise).sqrt();
        let parts = [rise, level * angle.cos(), level * angle.sin()];
        Vector3::from_fn(|row, _| parts[(row + 3 - axis) % 3])
    };
    (0..count).map(direction).collect()
}
