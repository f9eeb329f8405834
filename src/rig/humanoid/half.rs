//! Measuring one side of a figure, mirrored as needed so that it is always the +x side.

use std::f32::consts::TAU;

use nalgebra::{Point3, Vector3};

use super::stance::Stance;
use crate::rig::curve::Curve;
use crate::rig::points::{least, mean};
use crate::rig::surface::Surface;

/// Rays around a cross-section.
const SECTION_RAYS: usize = 16;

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

    /// How far the innermost part (a leg, the trunk or the head) reaches from the middle at a height.
    pub fn width(&self, z: f32) -> f32 {
        let open = |x: &f32| self.thickness(*x, z) == 0.0;
        self.steps(0.0, 1.0).skip_while(open).find(open).unwrap_or(1.0)
    }

    /// The centroid of this half of that part.
    pub fn level(&self, z: f32) -> Option<Point3<f32>> {
        let width = self.width(z);
        let slice = self.cells.iter().filter(|cell| (cell.z - z).abs() < self.grain && cell.x < width);
        // From front to back the deep cells count most, so that hair or a cape does not shift it.
        let weight = |cell| self.surface.solid.depth(&self.stance.cell_point(cell)).powi(2);
        let y = slice.clone().map(|cell| cell.y * weight(cell)).sum::<f32>() / slice.clone().map(weight).sum::<f32>();
        Some(Point3::new(mean(slice.copied())?.x, y, z))
    }

    /// Values a cell apart, from one up to another.
    pub fn steps(&self, from: f32, to: f32) -> impl DoubleEndedIterator<Item = f32> + Clone + use<> {
        let grain = self.grain;
        (0..((to - from) / grain + 1.0) as usize).map(move |step| from + step as f32 * grain)
    }

    /// The curve skeleton from the node nearest one point to the node nearest another.
    pub fn route(&self, from: &Point3<f32>, to: &Point3<f32>) -> Vec<Point3<f32>> {
        let nearest =
            |point: &Point3<f32>| least(0..self.nodes.len(), |&node| (self.nodes[node] - point).norm()).unwrap_or(0);
        self.curve.route(nearest(from), nearest(to)).into_iter().map(|node| self.nodes[node]).collect()
    }

    /// Whether a point is in the figure.
    pub fn contains(&self, point: &Point3<f32>) -> bool {
        self.surface.solid.cell(&self.stance.cell_point(point)).is_some()
    }

    /// Whether a triangle passes by a point, even a hidden one.
    pub fn touches(&self, point: &Point3<f32>) -> bool {
        let solid = self.surface.solid;
        solid.cell(&self.stance.cell_point(point)).is_some_and(|cell| solid.walls[cell])
    }

    /// The distance from a point to the surface along a unit direction.
    fn cast(&self, from: &Point3<f32>, direction: &Vector3<f32>) -> Option<f32> {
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
