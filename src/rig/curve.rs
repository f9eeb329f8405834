//! The curve skeleton: balanced points thinned, joined by a spanning tree and pruned.

use nalgebra::Vector3;

use super::Settings;
use super::force::Ball;
use super::points::{least, mean};
use super::solid::Solid;

/// Nodes stand at least this many cells apart, however thin the limb.
const CLOSEST_NODES: f32 = 2.5;
/// The depth charged for a step through the air, so that an edge leaves the body only to reach a
/// part that floats free.
const AIR_DEPTH: f32 = 0.05;
/// A branch shorter than this many cells is below what the grid resolves.
const SHORTEST_BRANCH: f32 = 4.0;

/// A tree of points along the middle of a body, in cell space.
#[derive(Clone, Debug)]
pub struct Curve {
    /// The nodes, parents first.
    pub nodes: Vec<Ball>,
    /// Each node's parent; only the first node has none.
    pub parents: Vec<Option<usize>>,
}

impl Curve {
    /// Builds the tree, rooted in the thick middle of the body. None if there are no points.
    pub fn new(points: Vec<Ball>, solid: &Solid, settings: &Settings) -> Option<Self> {
        let nodes = thin(points, settings.merge);
        let middle = mean(solid.centres.iter().copied())?;
        let remoteness = |node: &Ball| (node.centre - middle).norm() - 2.0 * node.radius;
        let root = least(0..nodes.len(), |&node| remoteness(&nodes[node]))?;
        Some(span(nodes, root, solid).pruned(settings.prune))
    }

    /// Each node's children.
    pub fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.nodes.len()];
        self.edges().for_each(|(parent, child)| children[parent].push(child));
        children
    }

    /// Each parent with its child.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.parents.iter().enumerate().filter_map(|(child, parent)| Some(((*parent)?, child)))
    }

    /// The nodes from one to another, both included.
    pub fn route(&self, mut from: usize, mut to: usize) -> Vec<usize> {
        let (mut outward, mut homeward) = (Vec::new(), Vec::new());
        while from != to {
            let (later, list) = if from > to { (&mut from, &mut outward) } else { (&mut to, &mut homeward) };
            list.push(*later);
            *later = self.parents[*later].unwrap_or(0);
        }
        outward.into_iter().chain([from]).chain(homeward.into_iter().rev()).collect()
    }

    /// Cuts each side branch that reaches less than `prune` radii from the node it grows on.
    fn pruned(self, prune: f32) -> Self {
        // For each node: the length of its longest way down, and the child and the leaf on that way.
        let mut longest: Vec<_> = (0..self.nodes.len()).map(|node| (0.0, node, node)).collect();
        for (parent, child) in self.edges().rev() {
            let (below, _, leaf) = longest[child];
            let length = below + (self.nodes[child].centre - self.nodes[parent].centre).norm();
            if length > longest[parent].0 {
                longest[parent] = (length, child, leaf);
            }
        }
        let mut kept = Self { nodes: vec![self.nodes[0]], parents: vec![None] };
        let mut renumbered = vec![None; self.nodes.len()];
        renumbered[0] = Some(0);
        for (parent, child) in self.edges() {
            let (base, tip) = (self.nodes[parent], self.nodes[longest[child].2]);
            let reach = (tip.centre - base.centre).norm() + tip.radius;
            let stands_out = reach > (prune * base.radius).max(SHORTEST_BRANCH);
            if renumbered[parent].is_some() && (longest[parent].1 == child || stands_out) {
                renumbered[child] = Some(kept.nodes.len());
                kept.nodes.push(self.nodes[child]);
                kept.parents.push(renumbered[parent]);
            }
        }
        kept
    }
}

/// Merges the points within `merge` radii of each other, thickest first.
fn thin(mut points: Vec<Ball>, merge: f32) -> Vec<Ball> {
    points.sort_by(|a, b| b.radius.total_cmp(&a.radius));
    let mut nodes = Vec::new();
    while let Some(&Ball { centre, radius }) = points.first() {
        let (mut shift, mut total) = (Vector3::zeros(), 0.0);
        points.retain(|point| {
            let near = (point.centre - centre).norm() <= (merge * radius).max(CLOSEST_NODES);
            if near {
                // Thick points count most: thin ones nearby sit in folds of the surface.
                let weight = (point.radius / radius).powi(4);
                shift += (point.centre - centre) * weight;
                total += weight;
            }
            !near
        });
        nodes.push(Ball { centre: centre + shift / total, radius });
    }
    nodes
}

/// Prim's minimum spanning tree. An edge costs ∫ ds / depth, so it keeps to the inside, and a loop
/// is cut where it is thinnest, as between a hand and the thigh that it touches.
fn span(mut nodes: Vec<Ball>, root: usize, solid: &Solid) -> Curve {
    let mut curve = Curve { nodes: vec![nodes.swap_remove(root)], parents: vec![None] };
    let mut offers = vec![(f32::INFINITY, 0); nodes.len()];
    loop {
        let newest = curve.nodes.len() - 1;
        for (node, offer) in nodes.iter().zip(&mut offers) {
            if let Some(cost) = cost_below(solid, &curve.nodes[newest], node, offer.0) {
                *offer = (cost, newest);
            }
        }
        let Some(cheapest) = least(0..offers.len(), |&node| offers[node].0) else {
            return curve;
        };
        curve.nodes.push(nodes.swap_remove(cheapest));
        curve.parents.push(Some(offers.swap_remove(cheapest).1));
    }
}

/// An edge's cost, if it is under a limit. One that is long for the thickness at its ends is charged
/// more, or it would cut through the deep middle of the body and pass the nodes there by.
fn cost_below(solid: &Solid, from: &Ball, to: &Ball, limit: f32) -> Option<f32> {
    let length = (to.centre - from.centre).norm();
    let steps = length as usize + 1;
    let charge = length / steps as f32 * (length / (from.radius + to.radius)).max(1.0);
    (0..steps).try_fold(0.0, |cost, step| {
        let depth = solid.depth(&from.centre.lerp(&to.centre, (step as f32 + 0.5) / steps as f32));
        Some(cost + charge / depth.max(AIR_DEPTH)).filter(|&cost| cost < limit)
    })
}
