//! How a mesh's triangles join up once its seams are welded, and which way they face.

use nalgebra::Vector3;
use rayon::prelude::*;

use super::solid::Solid;
use super::surface::normal;
use crate::avatar::Mesh;

/// How many cells to either side of a triangle are compared to find the inside.
const PROBE: f32 = 1.5;
/// A patch whose sides differ in depth by less than this, in cells, is a loose sheet.
const CLEAR_SIDE: f32 = 0.3;

/// One side of a triangle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HalfEdge {
    /// The welded vertices, lower first.
    ends: [u32; 2],
    triangle: u32,
    /// Whether the triangle runs from the lower end to the higher.
    ascending: bool,
}

/// For each vertex, the first vertex at the same position.
fn weld(mesh: &Mesh) -> Vec<u32> {
    // Adding zero turns −0 into 0.
    let keys = mesh.positions.iter().map(|point| [point.x, point.y, point.z].map(|value| (value + 0.0).to_bits()));
    let mut sorted: Vec<_> = keys.zip(0u32..).collect();
    sorted.par_sort_unstable();
    let mut first = vec![0; sorted.len()];
    for same in sorted.chunk_by(|a, b| a.0 == b.0) {
        same.iter().for_each(|&(_, vertex)| first[vertex as usize] = same[0].1);
    }
    first
}

/// Every side of every triangle, with those of one edge next to each other.
fn half_edges(mesh: &Mesh, welded: &[u32]) -> Vec<HalfEdge> {
    let sides = |(corners, triangle): (&[u32; 3], u32)| {
        let [a, b, c] = corners.map(|vertex| welded[vertex as usize]);
        [(a, b), (b, c), (c, a)].map(|(from, to)| HalfEdge {
            ends: [from.min(to), from.max(to)],
            triangle,
            ascending: from < to,
        })
    };
    let mut edges: Vec<_> = mesh.triangles.iter().zip(0..).flat_map(sides).collect();
    edges.par_sort_unstable();
    edges
}

/// The edges that only one triangle has.
pub fn open_edges(mesh: &Mesh) -> Vec<[u32; 2]> {
    let edges = half_edges(mesh, &weld(mesh));
    edges.chunk_by(|a, b| a.ends == b.ends).filter(|edge| edge.len() == 1).map(|edge| edge[0].ends).collect()
}

/// Winds every triangle anticlockwise from outside, and gives every vertex an outward normal.
///
/// Neighbours are made to agree, patch by patch. A patch then faces its shallower side, or, if it
/// is a loose sheet, the way that most of it did.
pub fn face_outward(mesh: &mut Mesh, solid: &Solid) {
    let welded = weld(mesh);
    let mut neighbours = vec![[None; 3]; mesh.triangles.len()];
    for edge in half_edges(mesh, &welded).chunk_by(|a, b| a.ends == b.ends) {
        if let [a, b] = edge {
            for (from, to) in [(a, b), (b, a)] {
                if let Some(free) = neighbours[from.triangle as usize].iter_mut().find(|slot| slot.is_none()) {
                    *free = Some((to.triangle, a.ascending == b.ascending));
                }
            }
        }
    }
    let mut seen = vec![false; mesh.triangles.len()];
    for start in 0..seen.len() {
        if std::mem::replace(&mut seen[start], true) {
            continue;
        }
        let (mut patch, mut next) = (vec![(start, false)], 0);
        let (mut outward, mut kept, mut area) = (0.0, 0.0, 0.0);
        while let Some(&(triangle, flipped)) = patch.get(next) {
            next += 1;
            for &(other, disagrees) in neighbours[triangle].iter().flatten() {
                if !std::mem::replace(&mut seen[other as usize], true) {
                    patch.push((other as usize, flipped != disagrees));
                }
            }
            let corners = solid.triangle(mesh, &mesh.triangles[triangle]);
            let (centre, normal) = (corners[0].lerp(&corners[1], 0.5).lerp(&corners[2], 1.0 / 3.0), normal(&corners));
            let probe = normal.try_normalize(0.0).unwrap_or_default() * PROBE;
            let signed_area = if flipped { -normal.norm() } else { normal.norm() };
            outward += signed_area * (solid.depth(&(centre - probe)) - solid.depth(&(centre + probe)));
            kept += signed_area;
            area += signed_area.abs();
        }
        let inverted = if outward.abs() > CLEAR_SIDE * area { outward < 0.0 } else { kept < 0.0 };
        patch
            .iter()
            .filter(|(_, flipped)| *flipped != inverted)
            .for_each(|&(triangle, _)| mesh.triangles[triangle].swap(1, 2));
    }
    set_normals(mesh, solid, &welded);
}

/// Turns the artist's normals to the triangles' side, or makes smooth ones where there are none.
fn set_normals(mesh: &mut Mesh, solid: &Solid, welded: &[u32]) {
    let given = !mesh.normals.is_empty();
    let owner = |vertex: usize| if given { vertex } else { welded[vertex] as usize };
    let mut sums = vec![Vector3::zeros(); mesh.positions.len()];
    for triangle in &mesh.triangles {
        let normal = normal(&solid.triangle(mesh, triangle));
        triangle.iter().for_each(|&vertex| sums[owner(vertex as usize)] += normal);
    }
    let outward = |vertex: usize| {
        let smooth = sums[owner(vertex)].try_normalize(0.0).unwrap_or(Vector3::z());
        let artist = mesh.normals.get(vertex).and_then(|normal| normal.try_normalize(0.0));
        artist.map_or(smooth, |normal| if normal.dot(&smooth) < 0.0 { -normal } else { normal })
    };
    mesh.normals = (0..sums.len()).map(outward).collect();
}
