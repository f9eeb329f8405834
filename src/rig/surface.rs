//! Ray casting against the outer surface of a solid, in cell space.

use bvh::aabb::{Aabb, Bounded};
use bvh::bounding_hierarchy::{BHShape, BoundingHierarchy};
use bvh::bvh::{Bvh, BvhNode};
use nalgebra::{Point3, Vector3};
use rayon::prelude::*;

use super::solid::{Solid, cover};
use super::topology;
use crate::avatar::Mesh;

/// A surface deeper than this many cells is an inner part, such as teeth or a body under a coat.
const SKIN_DEPTH: f32 = 2.0;
/// Hits nearer than this are the surface that the ray started on.
const NEAREST_HIT: f32 = 0.01;

/// One triangle of the outer surface.
pub struct Facet {
    /// Its corners, in either winding.
    pub corners: [Point3<f32>; 3],
    node: usize,
}

/// The triangles that bound a solid, with a bounding volume hierarchy over them.
pub struct Surface<'a> {
    /// What they bound.
    pub solid: &'a Solid,
    /// The triangles. For a flat outline they are walls that stand on its edges.
    pub facets: Vec<Facet>,
    hierarchy: Bvh<f32, 3>,
}

impl<'a> Surface<'a> {
    /// Picks the outer triangles of the mesh that `solid` was made from.
    pub fn new(mesh: &Mesh, solid: &'a Solid) -> Self {
        let triangles = match solid.flat_axis {
            Some(axis) => walls(mesh, solid, axis),
            None => mesh.triangles.par_iter().map(|triangle| solid.triangle(mesh, triangle)).collect(),
        };
        let outer = |&corners: &[Point3<f32>; 3]| {
            let mut outer = false;
            cover(corners, |point| outer = outer || solid.depth(&point) < SKIN_DEPTH);
            outer && normal(&corners) != Vector3::zeros()
        };
        let mut facets: Vec<_> =
            triangles.into_par_iter().filter(outer).map(|corners| Facet { corners, node: 0 }).collect();
        Self { solid, hierarchy: Bvh::build_par(&mut facets), facets }
    }

    /// The distance to the nearest outer surface along a unit direction.
    pub fn cast(&self, origin: &Point3<f32>, direction: &Vector3<f32>) -> Option<f32> {
        let mut ray =
            Ray { origin: *origin, direction: *direction, inverse: direction.map(f32::recip), reach: f32::MAX };
        if !self.facets.is_empty() {
            self.descend(0, &mut ray);
        }
        (ray.reach < f32::MAX).then_some(ray.reach)
    }

    /// Shortens the ray to the nearest hit under a node. The nearer child goes first, so that its
    /// hit can rule the other out.
    fn descend(&self, node: usize, ray: &mut Ray) {
        match &self.hierarchy.nodes[node] {
            BvhNode::Leaf { shape_index, .. } => {
                let outer = |&distance: &f32| self.solid.depth(&(ray.origin + ray.direction * distance)) < SKIN_DEPTH;
                ray.reach = ray.hit(&self.facets[*shape_index].corners).filter(outer).unwrap_or(ray.reach);
            }
            BvhNode::Node { child_l_index, child_l_aabb, child_r_index, child_r_aabb, .. } => {
                let (left, right) =
                    ((ray.entry(child_l_aabb), *child_l_index), (ray.entry(child_r_aabb), *child_r_index));
                for (entry, child) in if left.0 <= right.0 { [left, right] } else { [right, left] } {
                    if entry < ray.reach {
                        self.descend(child, ray);
                    }
                }
            }
        }
    }
}

/// A triangle's normal, as long as twice its area.
pub fn normal([a, b, c]: &[Point3<f32>; 3]) -> Vector3<f32> {
    (b - a).cross(&(c - a))
}

/// A wall on each edge of a flat mesh's outline, which rays in its plane hit halfway up.
fn walls(mesh: &Mesh, solid: &Solid, axis: usize) -> Vec<[Point3<f32>; 3]> {
    let up = Vector3::ith(axis, 0.4);
    let wall = |edge: [u32; 2]| {
        let [a, b] = edge.map(|vertex| solid.cell_point(&mesh.positions[vertex as usize]));
        [[a - up, b - up, b + up], [a - up, b + up, a + up]]
    };
    topology::open_edges(mesh).into_iter().flat_map(wall).collect()
}

struct Ray {
    origin: Point3<f32>,
    direction: Vector3<f32>,
    inverse: Vector3<f32>,
    /// The distance to the nearest hit so far.
    reach: f32,
}

impl Ray {
    /// The distance at which the ray enters a box; infinite if it misses.
    fn entry(&self, bounds: &Aabb<f32, 3>) -> f32 {
        // Plain comparisons are single instructions, which `f32::min` and `max` are not.
        let (least, most) = (|a: f32, b: f32| if a < b { a } else { b }, |a: f32, b: f32| if a > b { a } else { b });
        let (mut near, mut far) = (0.0, self.reach);
        for axis in 0..3 {
            let [a, b] =
                [bounds.min[axis], bounds.max[axis]].map(|side| (side - self.origin[axis]) * self.inverse[axis]);
            (near, far) = (most(least(a, b), near), least(most(a, b), far));
        }
        if near <= far { near } else { f32::INFINITY }
    }

    /// Möller and Trumbore's intersection, from either side, if it is within reach.
    fn hit(&self, [a, b, c]: &[Point3<f32>; 3]) -> Option<f32> {
        let (first, second, offset) = (b - a, c - a, self.origin - a);
        let (across, along) = (self.direction.cross(&second), offset.cross(&first));
        let scale = first.dot(&across).recip();
        let (u, v) = (offset.dot(&across) * scale, self.direction.dot(&along) * scale);
        let distance = second.dot(&along) * scale;
        (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && distance > NEAREST_HIT && distance < self.reach).then_some(distance)
    }
}

impl Bounded<f32, 3> for Facet {
    fn aabb(&self) -> Aabb<f32, 3> {
        let [a, b, c] = &self.corners;
        Aabb::with_bounds(a.inf(b).inf(c), a.sup(b).sup(c))
    }
}

impl BHShape<f32, 3> for Facet {
    fn set_bh_node_index(&mut self, node: usize) {
        self.node = node;
    }

    fn bh_node_index(&self) -> usize {
        self.node
    }
}
