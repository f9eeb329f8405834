//! A solid seen as a standing figure.
//!
//! *Figure space* has the mirror plane at x = 0, the front towards −y, the soles at z = 0 and the
//! top at z = 1.

use std::f32::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use nalgebra::{Matrix3, Point3, Vector3};

use crate::rig::points::mean;
use crate::rig::solid::Solid;
use crate::rig::surface::Surface;
use crate::rig::{Axis, Settings};

/// Cells sampled to judge symmetry and to find the principal axes.
const SAMPLES: usize = 3000;
/// A humanoid has at least this share of its volume mirrored, even with a prop in one hand.
const LEAST_SYMMETRY: f32 = 0.7;
/// The file's axes are given up only for axes that are this much more symmetric.
const ASKEW: f32 = 0.04;

/// One way to stand a solid up.
#[derive(Clone, Copy)]
pub struct Stance {
    /// Figure space's axes in cell space, as unit columns.
    pub axes: Matrix3<f32>,
    /// The share of the volume whose mirror image is solid too.
    pub symmetry: f32,
    origin: Point3<f32>,
    /// The height in cells.
    pub height: f32,
}

impl Stance {
    /// Every stance in which the solid is about symmetric from left to right.
    pub fn candidates(surface: &Surface, settings: &Settings) -> Vec<Self> {
        let solid = surface.solid;
        let sample: Vec<_> = solid.centres.iter().step_by(solid.centres.len() / SAMPLES + 1).copied().collect();
        let mirrors = |axes: &Matrix3<f32>| [0, 1, 2].map(|axis| mirror(solid, &sample, &axes.column(axis).into()));
        let best = |axes: &Matrix3<f32>| mirrors(axes).iter().map(|mirror| mirror.1).fold(0.0, f32::max);
        let principal = principal_axes(&sample);
        let axes = if best(&principal) > best(&Matrix3::identity()) + ASKEW { principal } else { Matrix3::identity() };
        let mut stances = Vec::new();
        for (across, (middle, symmetry)) in
            mirrors(&axes).into_iter().enumerate().filter(|(_, mirror)| mirror.1 > LEAST_SYMMETRY)
        {
            for (other, sign) in [(1, 1.0), (1, -1.0), (2, 1.0), (2, -1.0)] {
                let (left, up) = (axes.column(across).into_owned(), axes.column((across + other) % 3) * sign);
                let heights = solid.centres.iter().map(|centre| centre.coords.dot(&up));
                let (low, high) = heights.fold((f32::MAX, f32::MIN), |(low, high), z| (low.min(z), high.max(z)));
                let (axes, origin) =
                    (Matrix3::from_columns(&[left, up.cross(&left), up]), (left * middle + up * low).into());
                let mut stance = Self { axes, symmetry, origin, height: (high - low).max(1.0) };
                if settings
                    .facing
                    .map_or_else(|| stance.faces_back(surface), |facing| facing.vector().dot(&up.cross(&left)) > 0.0)
                {
                    stance.axes *= Matrix3::from_diagonal(&Vector3::new(-1.0, -1.0, 1.0));
                }
                stances.push(stance);
            }
        }
        let agrees = |given: Option<Axis>, found: Vector3<f32>| {
            given.is_none_or(|given| given.vector().dot(&found) > FRAC_1_SQRT_2)
        };
        stances.retain(|stance| {
            agrees(settings.up, stance.axes.column(2).into()) && agrees(settings.facing, -stance.axes.column(1))
        });
        stances
    }

    /// Brings a point of cell space into figure space.
    pub fn figure_point(&self, point: &Point3<f32>) -> Point3<f32> {
        (self.axes.tr_mul(&(point - self.origin)) / self.height).into()
    }

    /// Brings a point of figure space into cell space.
    pub fn cell_point(&self, point: &Point3<f32>) -> Point3<f32> {
        self.origin + self.axes * point.coords * self.height
    }

    /// Whether the figure faces +y. Feet stick out in front of the shins, even under a gown. Where
    /// they do not tell, a face has more triangles than the back of a head, and last comes habit:
    /// +Z in a Y-up file, and −Y in a Z-up one.
    fn faces_back(&self, surface: &Surface) -> bool {
        /// The most that the face and habit count for, against how far the feet stick out.
        const FACE: f32 = 0.004;
        const HABIT: f32 = 0.002;
        let solid = surface.solid;
        let skin = solid.centres.iter().zip(&solid.walls).filter(|(_, wall)| **wall);
        let skin: Vec<_> = skin.map(|(centre, _)| self.figure_point(centre)).collect();
        let corners = surface
            .facets
            .iter()
            .step_by(surface.facets.len() / SAMPLES + 1)
            .map(|facet| self.figure_point(&facet.corners[0]));
        let middle = |points: &[Point3<f32>], heights: Range<f32>| {
            Some(mean(points.iter().filter(|point| heights.contains(&point.z)).copied())?.y)
        };
        let lead = |part: Option<f32>, rest: Option<f32>| part.zip(rest).map_or(0.0, |(part, rest)| part - rest);
        let feet = lead(middle(&skin, 0.0..0.035), middle(&skin, 0.07..0.13));
        let face = lead(middle(&corners.collect::<Vec<_>>(), 0.85..1.0), middle(&skin, 0.85..1.0));
        feet + face.clamp(-FACE, FACE) > HABIT * self.axes.column(1).dot(&Vector3::new(0.0, 1.0, -1.0))
    }
}

/// Where along a direction the best mirror plane lies, and the share of the sample that it mirrors.
fn mirror(solid: &Solid, sample: &[Point3<f32>], normal: &Vector3<f32>) -> (f32, f32) {
    let mut offsets: Vec<_> = sample.iter().map(|point| point.coords.dot(normal)).collect();
    let median = *offsets.select_nth_unstable_by(sample.len() / 2, f32::total_cmp).1;
    let share = |middle: f32| {
        let mirrored =
            |point: &&Point3<f32>| solid.cell(&(*point + normal * 2.0 * (middle - point.coords.dot(normal)))).is_some();
        (middle, sample.iter().filter(mirrored).count() as f32 / sample.len() as f32)
    };
    // A prop draws the median aside by a few cells.
    (-8..=8).map(|step| share(median + step as f32 / 2.0)).fold((median, 0.0), |a, b| if b.1 > a.1 { b } else { a })
}

fn principal_axes(sample: &[Point3<f32>]) -> Matrix3<f32> {
    let mean = sample.iter().map(|point| point.coords).sum::<Vector3<f32>>() / sample.len() as f32;
    let spread: Matrix3<f32> =
        sample.iter().map(|point| (point.coords - mean) * (point.coords - mean).transpose()).sum();
    spread.symmetric_eigen().eigenvectors
}
