//! The built-in character: a smooth figure blended from simple shapes, and meshed by surface nets.
//!
//! It is 1.72 m tall and stands in a T pose in avatar space. Only its left half is described.

use nalgebra::{Point3, Vector3};
use rayon::prelude::*;

use crate::avatar::{Material, Mesh, Part};

/// The mesh's grain in metres, which gives about 7,000 vertices.
const GRAIN: f32 = 0.018;
/// The sampled box's lowest corner, in grains. The middle of the hands lies on a grid line.
const LOW: [f32; 3] = [-51.0, -11.0, -1.45];
/// The samples along each side of that box.
const SAMPLES: [usize; 3] = [103, 21, 100];
/// Pale wood, in linear RGBA.
const COLOUR: [f32; 4] = [0.80, 0.62, 0.44, 1.0];

/// A tapered capsule, squashed along the axes, that melts into the shapes before it.
struct Shape {
    ends: [[f32; 3]; 2],
    radii: [f32; 2],
    /// Its thickness along each axis, as a share of the radius.
    squash: [f32; 3],
    /// The width of the fillet where it joins.
    melt: f32,
}

const fn shape(from: [f32; 3], to: [f32; 3], radii: [f32; 2], squash: [f32; 3], melt: f32) -> Shape {
    Shape { ends: [from, to], radii, squash, melt }
}

const ROUND: [f32; 3] = [1.0; 3];

#[rustfmt::skip]
const SHAPES: [Shape; 22] = [
    shape([0.0, -0.004, 1.305], [0.0, -0.002, 1.130], [0.146, 0.112], [1.0, 0.72, 0.85], 0.01), // ribs
    shape([0.0, -0.002, 1.100], [0.0, 0.006, 0.955], [0.108, 0.138], [1.0, 0.70, 0.75], 0.03), // belly
    shape([0.050, -0.048, 1.310], [0.066, -0.044, 1.315], [0.062, 0.060], [1.0, 0.9, 0.95], 0.025), // breast
    shape([0.060, 0.040, 0.915], [0.062, 0.034, 0.895], [0.074, 0.072], ROUND, 0.025), // seat
    shape([0.0, 0.018, 1.420], [0.150, 0.012, 1.400], [0.050, 0.043], ROUND, 0.045), // collar
    shape([0.0, 0.016, 1.440], [0.0, 0.006, 1.560], [0.050, 0.046], ROUND, 0.025), // neck
    shape([0.0, 0.008, 1.630], [0.0, -0.010, 1.631], [0.088, 0.086], [0.88, 1.0, 1.0], 0.015), // skull
    shape([0.0, -0.018, 1.618], [0.0, -0.052, 1.538], [0.079, 0.038], [0.9, 1.0, 1.0], 0.008), // jaw
    shape([0.172, 0.010, 1.398], [0.250, 0.010, 1.397], [0.053, 0.047], ROUND, 0.02), // shoulder
    shape([0.290, 0.010, 1.394], [0.452, 0.016, 1.396], [0.045, 0.035], ROUND, 0.008), // upper arm
    shape([0.452, 0.016, 1.396], [0.510, 0.013, 1.396], [0.035, 0.039], ROUND, 0.001), // elbow
    shape([0.510, 0.013, 1.396], [0.695, 0.006, 1.396], [0.039, 0.023], ROUND, 0.001), // forearm
    shape([0.728, 0.004, 1.396], [0.785, 0.004, 1.396], [0.030, 0.042], [0.9, 1.0, 0.55], 0.012), // palm
    shape([0.785, 0.004, 1.396], [0.845, 0.002, 1.396], [0.042, 0.032], [0.9, 1.0, 0.55], 0.001), // fingers
    shape([0.730, -0.018, 1.396], [0.774, -0.072, 1.396], [0.019, 0.015], ROUND, 0.006), // thumb
    shape([0.086, 0.002, 0.880], [0.092, -0.004, 0.700], [0.078, 0.068], [0.96, 1.04, 1.0], 0.025), // thigh
    shape([0.092, -0.004, 0.700], [0.094, -0.006, 0.505], [0.068, 0.047], [0.96, 1.04, 1.0], 0.002), // knee
    shape([0.094, -0.002, 0.480], [0.096, 0.018, 0.100], [0.045, 0.029], ROUND, 0.008), // shin
    shape([0.096, 0.016, 0.350], [0.096, 0.018, 0.220], [0.050, 0.034], [1.0, 1.0, 2.2], 0.012), // calf
    shape([0.096, 0.034, 0.034], [0.100, -0.040, 0.030], [0.036, 0.036], ROUND, 0.03), // heel
    shape([0.096, 0.004, 0.070], [0.102, -0.080, 0.026], [0.030, 0.028], ROUND, 0.015), // instep
    shape([0.102, -0.080, 0.018], [0.102, -0.128, 0.015], [0.043, 0.036], [1.0, 1.0, 0.55], 0.012), // toes
];

/// About the signed distance to the figure: negative inside.
fn field(point: &Point3<f32>) -> f32 {
    let point = Point3::new(point.x.abs(), point.y, point.z);
    let figure = SHAPES.iter().fold(1.0, |so_far: f32, shape| {
        let squash = Vector3::from(shape.squash);
        let ends = shape.ends.map(Point3::from);
        let (length, growth) = ((ends[1] - ends[0]).norm(), shape.radii[1] - shape.radii[0]);
        let (along, offset) = ((ends[1] - ends[0]) / length, point - ends[0]);
        // The nearest of a cone's spheres lies towards its thick end from the point's foot on the axis.
        let lean = offset.cross(&along).norm() * growth / (length * length - growth * growth).sqrt();
        let share = ((offset.dot(&along) + lean) / length).clamp(0.0, 1.0);
        let (axis, radius) = (ends[0].lerp(&ends[1], share), shape.radii[0] + growth * share);
        let distance = ((point - axis).component_div(&squash).norm() - radius) * squash.min();
        let overlap = (1.0 - (so_far - distance).abs() / shape.melt).max(0.0);
        so_far.min(distance) - overlap * overlap * shape.melt / 4.0
    });
    figure.max(-point.z)
}

/// The field's gradient, over a span that smooths what the mesh is too coarse to show.
fn slope(point: &Point3<f32>) -> Vector3<f32> {
    let span = GRAIN / 3.0;
    Vector3::from_fn(|axis, _| {
        (field(&(point + Vector3::ith(axis, span))) - field(&(point - Vector3::ith(axis, span)))) / (2.0 * span)
    })
}

/// The mannequin as a bare mesh.
pub fn mannequin() -> Mesh {
    let strides = [1, SAMPLES[0], SAMPLES[0] * SAMPLES[1]];
    let sample = |index: usize| {
        Point3::from([0, 1, 2].map(|axis| (LOW[axis] + (index / strides[axis] % SAMPLES[axis]) as f32) * GRAIN))
    };
    let row = |row: usize| {
        // The field never overstates the distance, so samples nearer than that are outside too.
        let mut known = 0.0;
        (row * SAMPLES[0]..(row + 1) * SAMPLES[0]).map(move |index| {
            known = if known > 3.0 * GRAIN { known - GRAIN } else { field(&sample(index)) };
            known
        })
    };
    let values: Vec<_> = (0..SAMPLES[1] * SAMPLES[2]).into_par_iter().flat_map_iter(row).collect();

    // Each grid edge that the surface crosses gives a quad, with a corner in each cube around it.
    let mut vertex_of_cube = vec![None; values.len()];
    let (mut crossings, mut quads) = (Vec::<(Vector3<f32>, f32)>::new(), Vec::new());
    for index in 0..values.len() - strides[2] {
        for axis in 0..3 {
            let (here, there) = (values[index], values[index + strides[axis]]);
            if (here < 0.0) == (there < 0.0) {
                continue;
            }
            let crossing = sample(index) + Vector3::ith(axis, GRAIN * here / (here - there));
            let (u, v) = (strides[(axis + 1) % 3], strides[(axis + 2) % 3]);
            let cubes = if here < 0.0 { [u + v, v, 0, u] } else { [u + v, u, 0, v] };
            quads.push(cubes.map(|back| {
                let vertex = *vertex_of_cube[index - back].get_or_insert_with(|| {
                    crossings.push(Default::default());
                    crossings.len() - 1
                });
                crossings[vertex] = (crossings[vertex].0 + crossing.coords, crossings[vertex].1 + 1.0);
                vertex as u32
            }));
        }
    }
    let settle = |(sum, count): (Vector3<f32>, f32)| {
        let point = Point3::from(sum / count);
        let slope = slope(&point);
        (point - (slope * field(&point) / slope.norm_squared()).cap_magnitude(GRAIN / 2.0), slope.normalize())
    };
    let (positions, normals): (Vec<_>, _) = crossings.into_par_iter().map(settle).unzip();
    let span = |a: u32, b: u32| (positions[a as usize] - positions[b as usize]).norm();
    let halve =
        |[a, b, c, d]: [u32; 4]| if span(a, c) < span(b, d) { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] };
    let triangles: Vec<_> = quads.into_iter().flat_map(halve).collect();
    let material = Material { name: "mannequin".into(), colour: COLOUR, ..Material::default() };
    Mesh {
        parts: vec![Part { triangles: 0..triangles.len(), material }],
        positions,
        normals,
        triangles,
        ..Mesh::default()
    }
}
