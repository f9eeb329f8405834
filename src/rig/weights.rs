//! Skin weights by distance through the body, in cell space.
//!
//! First each cell goes to the bone whose flesh it is nearest to. Distance starts from the bone's
//! own thickness, so a thin arm does not claim the ribs beside it. Then each bone's influence fades
//! beyond its region, over about the local thickness. It passes only into the regions of bones that
//! it is jointed to, or that the mesh itself spans, so thighs that touch stay apart and a skirt
//! stays whole.

use nalgebra::{Point3, Vector3};
use rayon::prelude::*;

use super::line;
use super::points::least;
use super::solid::{Solid, Source};
use crate::avatar::{Binding, Blend, Mesh};

/// How far a bone's influence reaches beyond its region, in radii.
const FADE: f32 = 1.3;
/// What it gains for each cell that cloth or hair hangs clear of the flesh, so that a skirt bends widely.
const LOOSE_FADE: f32 = 3.0;
/// The least such reach, in cells.
const SHORTEST_FADE: f32 = 2.5;
/// A step through the outermost cells costs this much, so that limbs that touch hardly leak.
const SKIN_COST: f32 = 3.0;

/// How many cells under a vertex its own flesh is looked for.
const UNDER_SKIN: usize = 2;

/// The say that this flesh has in the weights, which matters only where another limb hides the vertex.
const LAST_RESORT: f32 = 1e-3;

/// What skinning needs to know of a bone.
pub struct Limb {
    /// The parent bone.
    pub parent: Option<usize>,
    /// Segments along the middle of the flesh that it moves.
    pub cores: Vec<[Point3<f32>; 2]>,
}

/// A point on a bone's core.
struct Anchor {
    bone: usize,
    centre: Point3<f32>,
    radius: f32,
}

impl Anchor {
    fn gap(&self, point: &Point3<f32>) -> f32 {
        (point - self.centre).norm() - self.radius
    }
}

/// Binds each vertex to at most `influences` bones, strongest first. Normals must point outward.
pub fn bind(mesh: &Mesh, solid: &Solid, limbs: &[Limb], influences: usize) -> Vec<Binding> {
    let anchors = anchors(solid, limbs);
    let owners = owners(solid, &anchors);
    let points: Vec<_> = mesh.positions.iter().map(|position| solid.cell_point(position)).collect();
    // Limbs may touch or overlap, so a vertex's home is the flesh under it, by the nearest anchor there.
    let home = |(point, normal): (&Point3<f32>, &Vector3<f32>)| {
        let inward = (1..=UNDER_SKIN).map(|step| point - normal * step as f32);
        let under = inward.take_while(|under| solid.cell(under).is_some()).last().unwrap_or(*point);
        least(solid.around(&under).map(|(cell, _)| cell), |&cell| owners[cell].gap(&under))
    };
    let homes: Vec<_> = points.par_iter().zip(&mesh.normals).map(home).collect();

    let mut spans = vec![Vec::new(); limbs.len()];
    for triangle in &mesh.triangles {
        let cells = triangle.map(|vertex| homes[vertex as usize]);
        for (from, to) in [(0, 1), (1, 2), (2, 0), (1, 0), (2, 1), (0, 2)] {
            if let Some((from, to)) =
                cells[from].zip(cells[to]).filter(|&(from, to)| owners[from].bone != owners[to].bone)
            {
                spans[owners[from].bone].push((to, (solid.centres[to] - solid.centres[from]).norm() / 2.0));
            }
        }
    }
    let fades: Vec<_> =
        (0..limbs.len()).into_par_iter().map(|bone| fade(solid, limbs, &owners, bone, &spans[bone])).collect();
    let mut shares = vec![Strongest::default(); owners.len()];
    for (bone, fade) in fades.into_iter().enumerate() {
        fade.into_iter().for_each(|(cell, weight)| shares[cell].add(bone as u16, weight));
    }

    let binding = |(point, home): (&Point3<f32>, &Option<usize>)| {
        // Only a vertex that no triangle uses can lie outside the solid.
        let Some(home) = *home else { return Binding::rigid(0) };
        let (own, mut mixed) = (owners[home].bone as u16, Strongest::default());
        for (cell, share) in solid.around(point).filter(|&(cell, _)| shares[cell].has(own)).chain([(home, LAST_RESORT)])
        {
            shares[cell].0.iter().for_each(|&(bone, weight)| mixed.add(bone, weight * share));
        }
        mixed.binding(influences)
    };
    points.par_iter().zip(&homes).map(binding).collect()
}

/// Points about a cell apart along every core.
fn anchors(solid: &Solid, limbs: &[Limb]) -> Vec<Anchor> {
    // An edited joint may lie far outside, where more points would add nothing.
    const MOST_STEPS: usize = 1000;
    let mut anchors = Vec::new();
    for (bone, limb) in limbs.iter().enumerate() {
        for core in &limb.cores {
            let steps = (line::length(core) as usize + 1).min(MOST_STEPS);
            let centres = (0..steps).map(|step| core[0].lerp(&core[1], (step as f32 + 0.5) / steps as f32));
            anchors.extend(centres.map(|centre| Anchor { bone, centre, radius: solid.depth(&centre) }));
        }
    }
    anchors
}

/// Each cell's nearest anchor through the body, or through the air for a part that floats free.
fn owners<'a>(solid: &Solid, anchors: &'a [Anchor]) -> Vec<&'a Anchor> {
    let thickest = anchors.iter().map(|anchor| anchor.radius).fold(0.0, f32::max);
    let source = |(anchor, tag): (&Anchor, u32)| {
        let cell = solid.cell(&anchor.centre)?;
        Some(Source { cell, distance: thickest + anchor.gap(&solid.centres[cell]), tag })
    };
    let cost = |_, to: usize| if solid.depths[to] < 1.0 { SKIN_COST } else { 1.0 };
    let reached = solid.flood(anchors.iter().zip(0..).filter_map(source), f32::INFINITY, cost);
    let owner = |((distance, tag), centre): ((f32, u32), &Point3<f32>)| {
        let by_air = || least(anchors, |anchor| anchor.gap(centre));
        distance.is_infinite().then(by_air).flatten().unwrap_or(&anchors[tag as usize])
    };
    reached.into_par_iter().zip(&solid.centres).map(owner).collect()
}

/// The cells that a bone influences, with a weight that falls from 1 at the edge of its region.
/// `spans` are cells of other regions that triangles reach from this one, with how far that is.
fn fade(solid: &Solid, limbs: &[Limb], owners: &[&Anchor], bone: usize, spans: &[(usize, f32)]) -> Vec<(usize, f32)> {
    let region: Vec<_> = (0..owners.len()).filter(|&cell| owners[cell].bone == bone).collect();
    let radius = region.iter().map(|&cell| owners[cell].radius).sum::<f32>() / region.len().max(1) as f32;
    let reach = |cell: usize| {
        let anchor = owners[cell];
        let loose = (anchor.gap(&solid.centres[cell]) - anchor.radius).max(0.0);
        (FADE * anchor.radius.min(radius) + LOOSE_FADE * loose).max(SHORTEST_FADE)
    };
    let cost = |from: usize, to: usize| {
        let (a, b) = (owners[from].bone, owners[to].bone);
        let passes = a == b || limbs[a].parent == Some(b) || limbs[b].parent == Some(a);
        // The region ends halfway through the first step.
        if passes { (if a == bone { 0.5 } else { 1.0 }) / reach(to) } else { f32::INFINITY }
    };
    let inside = region.iter().map(|&cell| Source { cell, distance: 0.0, tag: 0 });
    let spanned =
        spans.iter().map(|&(cell, length)| Source { cell, distance: (length / reach(cell)).min(1.0), tag: 0 });
    let reached = solid.flood(inside.chain(spanned), 1.0, cost).into_iter().enumerate();
    reached
        .filter(|(_, (distance, _))| *distance < 1.0)
        .map(|(cell, (distance, _))| (cell, (1.0 - distance).powi(2)))
        .collect()
}

/// The few bones with the most weight, strongest first.
#[derive(Clone, Default)]
struct Strongest([(u16, f32); 6]);

impl Strongest {
    fn has(&self, bone: u16) -> bool {
        self.0.iter().any(|&(other, weight)| other == bone && weight > 0.0)
    }

    fn add(&mut self, bone: u16, weight: f32) {
        let mut slot = self.0.iter().position(|entry| entry.0 == bone).unwrap_or(self.0.len() - 1);
        if self.0[slot].0 == bone {
            self.0[slot].1 += weight;
        } else if weight > self.0[slot].1 {
            self.0[slot] = (bone, weight);
        }
        while slot > 0 && self.0[slot].1 > self.0[slot - 1].1 {
            self.0.swap(slot, slot - 1);
            slot -= 1;
        }
    }

    fn binding(&self, influences: usize) -> Binding {
        let kept =
            |slot: usize| Some(self.0[slot]).filter(|entry| slot < influences && entry.1 > 0.0).unwrap_or_default();
        let kept: [_; 4] = std::array::from_fn(kept);
        let total: f32 = kept.iter().map(|entry| entry.1).sum();
        Binding { bones: kept.map(|entry| entry.0), weights: kept.map(|entry| entry.1 / total), blend: Blend::Linear }
    }
}
