//! A solid seen as a standing figure.
//!
//! *Figure space* has the mirror plane at x = 0, the front towards −y, the soles at z = 0 and the
//! top at z = 1. A [`Half`] mirrors it as needed, so that its own side is always +x.

use std::f32::consts::TAU;

use nalgebra::{Matrix3, Point3, Vector3};

use crate::rig::curve::Curve;
use crate::rig::solid::Solid;
use crate::rig::surface::Surface;

/// Cells sampled to judge symmetry and to find the principal axes.
const SAMPLES: usize = 3000;
/// A humanoid has at least this share of its volume mirrored, even with a prop in one hand.
const LEAST_SYMMETRY: f32 = 0.7;
/// The file's axes are given up only for axes that are this much more symmetric.
const ASKEW: f32 = 0.04;
/// Rays around a cross-section.
const SECTION_RAYS: usize = 16;

/// One way to stand a solid up.
#[derive(Clone, Copy)]
pub struct Stance {
    /// Figure space's axes in cell space, as unit columns.
    pub axes: Matrix3<f32>,
    /// The share of the volume whose mirror image is solid too.
    pub symmetry: f32,
    origin: Point3<f32>,
    /// The height in cells.
    height: f32,
}

impl Stance {
    /// Every stance in which the solid is about symmetric from left to right.
    pub fn candidates(solid: &Solid) -> Vec<Self> {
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
                stances.push(Self { axes, symmetry, origin, height: (high - low).max(1.0) }.facing_its_toes(solid));
            }
        }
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

    /// Turns round if the feet stick out behind the shins.
    fn facing_its_toes(mut self, solid: &Solid) -> Self {
        /// Feet that stick out less than this leave the choice to habit: +Z in a Y-up file, else −Y.
        const HABIT: f32 = 0.004;
        let mut sums = [(0.0, 0.0); 2];
        for (point, depth) in solid.centres.iter().map(|centre| self.figure_point(centre)).zip(&solid.depths) {
            if let Some(band) = [0.0..0.035, 0.07..0.13].iter().position(|band| band.contains(&point.z)) {
                sums[band] = (sums[band].0 + point.y * depth, sums[band].1 + depth);
            }
        }
        let [feet, shins] = sums.map(|(sum, weight)| sum / weight);
        if feet - shins > HABIT * self.axes.column(1).dot(&Vector3::new(0.0, 1.0, -1.0)) {
            self.axes *= Matrix3::from_diagonal(&Vector3::new(-1.0, -1.0, 1.0));
        }
        self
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

/// A cut across a limb.
#[derive(Clone, Copy)]
pub struct Section {
    /// The middle of the cut.
    pub centre: Point3<f32>,
    /// The mean distance from there to the surface.
    pub radius: f32,
}

/// One side of a figure, in figure space mirrored to +x.
pub struct Half<'a> {
    /// The centres of this side's cells.
    pub cells: Vec<Point3<f32>>,
    /// The size of a cell.
    pub grain: f32,
    /// The curve skeleton's nodes, on both sides.
    pub nodes: Vec<Point3<f32>>,
    /// How thick the figure is from front to back, by rows of columns from the middle outward.
    thickness: Vec<Vec<f32>>,
    stance: Stance,
    surface: &'a Surface<'a>,
    curve: &'a Curve,
}

impl<'a> Half<'a> {
    /// The left half for a `side` of 1, and the right half for −1.
    pub fn new(surface: &'a Surface, curve: &'a Curve, mut stance: Stance, side: f32) -> Self {
        stance.axes.column_mut(0).scale_mut(side);
        let grain = stance.height.recip();
        let cells = surface.solid.centres.iter().map(|centre| stance.figure_point(centre));
        let cells: Vec<_> = cells.filter(|cell| cell.x > -grain / 2.0).collect();
        let mut thickness = vec![Vec::new(); stance.height as usize + 2];
        for cell in &cells {
            let (row, column) = (&mut thickness[(cell.z / grain + 0.5) as usize], (cell.x / grain + 0.49) as usize);
            row.resize(row.len().max(column + 1), 0.0);
            row[column] += grain;
        }
        let nodes = curve.nodes.iter().map(|node| stance.figure_point(&node.centre)).collect();
        Self { cells, grain, nodes, thickness, stance, surface, curve }
    }

    /// How thick the figure is from front to back at a place in the front view.
    pub fn thickness(&self, x: f32, z: f32) -> f32 {
        let row = self.thickness.get((z / self.grain + 0.5) as usize);
        row.and_then(|row| row.get((x / self.grain + 0.5) as usize)).copied().unwrap_or(0.0)
    }

    /// How far the trunk or the head reaches from the middle at a height.
    pub fn width(&self, z: f32) -> f32 {
        self.steps(0.0, 1.0).find(|&x| x > 2.0 * self.grain && self.thickness(x, z) == 0.0).unwrap_or(1.0)
    }

    /// The centroid of this half of the trunk or the head at a height.
    pub fn level(&self, z: f32) -> Option<Point3<f32>> {
        let width = self.width(z);
        super::mean(self.cells.iter().filter(|cell| (cell.z - z).abs() < self.grain && cell.x < width).copied())
    }

    /// Values a cell apart, from one up to another.
    pub fn steps(&self, from: f32, to: f32) -> impl DoubleEndedIterator<Item = f32> + Clone + use<> {
        let grain = self.grain;
        (0..((to - from) / grain + 1.0) as usize).map(move |step| from + step as f32 * grain)
    }

    /// The curve skeleton from the node nearest one point to the node nearest another.
    pub fn route(&self, from: &Point3<f32>, to: &Point3<f32>) -> Vec<Point3<f32>> {
        let nearest = |point: &Point3<f32>| {
            super::least(0..self.nodes.len(), |&node| (self.nodes[node] - point).norm()).unwrap_or(0)
        };
        self.curve.route(nearest(from), nearest(to)).into_iter().map(|node| self.nodes[node]).collect()
    }

    /// Whether a point is in the figure.
    pub fn contains(&self, point: &Point3<f32>) -> bool {
        self.surface.solid.cell(&self.stance.cell_point(point)).is_some()
    }

    /// The distance from a point to the surface along a unit direction.
    pub fn cast(&self, from: &Point3<f32>, direction: &Vector3<f32>) -> Option<f32> {
        Some(self.surface.cast(&self.stance.cell_point(from), &(self.stance.axes * direction))? * self.grain)
    }

    /// The cut through a point inside a limb, square to a direction.
    pub fn section(&self, through: &Point3<f32>, direction: &Vector3<f32>) -> Option<Section> {
        let first = direction.cross(&Vector3::y()).try_normalize(0.0)?;
        let second = direction.cross(&first).normalize();
        let mut section = Section { centre: *through, radius: 0.0 };
        for _ in 0..3 {
            self.contains(&section.centre).then_some(())?;
            let chord = |ray: usize| {
                let (sine, cosine) = (TAU * (ray as f32 + 0.5) / SECTION_RAYS as f32).sin_cos();
                let ray = first * cosine + second * sine;
                let (ahead, behind) = self.cast(&section.centre, &ray).zip(self.cast(&section.centre, &-ray))?;
                Some((ray * (ahead - behind), (ahead + behind) / 2.0))
            };
            let chords: Vec<_> = (0..SECTION_RAYS / 2).filter_map(chord).collect();
            let count = Some(chords.len() as f32).filter(|&count| count > 2.0)?;
            section.radius = chords.iter().map(|chord| chord.1).sum::<f32>() / count;
            section.centre += chords.iter().map(|chord| chord.0).sum::<Vector3<f32>>() / count;
        }
        Some(section)
    }
}
