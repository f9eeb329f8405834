//! Automatic rigging: from a bare mesh to joints and a skinned [`Avatar`](crate::avatar::Avatar).
//!
//! The mesh is filled to a `solid`. The visible repulsive `force` pushes seeds to its middle, and
//! they are joined into a `curve` skeleton. A `humanoid` gets named joints fitted to that curve, and
//! any other shape a plain bone `tree`. Skin `weights` follow distances through the solid.

mod bind;
mod curve;
mod edits;
mod force;
mod humanoid;
mod line;
mod mannequin;
mod points;
mod settings;
mod solid;
mod surface;
#[cfg(test)]
mod tests;
mod topology;
mod tree;
mod weights;

use anyhow::{Context, Result, ensure};
use nalgebra::{Point3, Vector3};

pub use self::edits::Edits;
pub use self::mannequin::mannequin;
use self::points::bounds;
pub use self::settings::{Axis, Settings};
use self::solid::Solid;
use crate::avatar::Mesh;

/// What to tell a user whose mesh got a plain bone tree where a humanoid was needed.
pub const NO_HUMANOID: &str = "not a figure with a head, two legs, and two arms held out in a T or an A pose";

/// A joint of a rig. Its bone runs from here to its children.
#[derive(Clone, Debug, PartialEq)]
pub struct Joint {
    /// Such as `left_elbow` or `bone_3`.
    pub name: String,
    /// The parent's index, which is lower than this joint's.
    pub parent: Option<usize>,
    /// Where it is.
    pub position: Point3<f32>,
}

/// The skeleton found in a mesh, in the mesh's own coordinates.
#[derive(Clone, Debug)]
pub struct Rig {
    joints: Vec<Joint>,
    up: Vector3<f32>,
    curve: Vec<[Point3<f32>; 2]>,
    paths: Vec<Vec<Point3<f32>>>,
    solid: Solid,
    influences: usize,
}

/// Finds the skeleton of a mesh, or of a flat outline that has been filled with triangles.
pub fn extract(mesh: &Mesh, settings: &Settings) -> Result<Rig> {
    settings.check()?;
    check(mesh)?;
    let solid = Solid::new(mesh);
    let surface = surface::Surface::new(mesh, &solid);
    let paths = force::trace(&surface, settings);
    let balanced = paths.iter().flat_map(|path| &path.trail).copied().collect();
    let curve = curve::Curve::new(balanced, &solid, settings).context("the mesh encloses no space to put bones in")?;
    // Nothing tells which way up another shape is. Y is the rule in glTF and the habit in OBJ.
    let plain = || (tree::joints(&curve, &solid), settings.up.unwrap_or(Axis::Y).vector());
    let (mut joints, up) = humanoid::fit(&surface, &curve, settings).unwrap_or_else(plain);
    joints.iter_mut().for_each(|joint| joint.position = solid.mesh_point(&joint.position));
    Ok(Rig {
        joints,
        up,
        curve: curve.edges().map(|(a, b)| [a, b].map(|node| solid.mesh_point(&curve.nodes[node].centre))).collect(),
        paths: paths.iter().map(|path| path.points.iter().map(|point| solid.mesh_point(point)).collect()).collect(),
        influences: settings.influences,
        solid,
    })
}

/// Refuses a mesh that is empty, broken or of an absurd size.
pub fn check(mesh: &Mesh) -> Result<()> {
    /// Within this range of sizes, areas and volumes are still ordinary floats.
    const SIZES: std::ops::Range<f32> = 1e-9..1e12;
    /// The most that the squares of the triangles' lengths may add up to, in squares of the mesh's.
    /// A character's come to under 10, and the time that a ray takes grows with them.
    const TANGLE: f64 = 2000.0;
    ensure!(!mesh.triangles.is_empty(), "the mesh has no triangles");
    let (corners, count) = (mesh.triangles.as_flattened(), mesh.positions.len());
    ensure!(
        corners.iter().all(|&vertex| (vertex as usize) < count),
        "a face uses a vertex beyond the {count} that there are"
    );
    let broken = mesh.positions.iter().position(|point| !point.iter().all(|value| value.is_finite()));
    ensure!(broken.is_none(), "vertex {} is not a finite point", broken.unwrap_or(0) + 1);
    let (low, high) = bounds(corners.iter().map(|&vertex| mesh.positions[vertex as usize]));
    let size = (high - low).max();
    ensure!(SIZES.contains(&size), "the mesh is {size:e} units across, which cannot be rigged");
    let span = |triangle: &[u32; 3]| {
        let (low, high) = bounds(triangle.iter().map(|&vertex| mesh.positions[vertex as usize]));
        f64::from((high - low).max() / size).powi(2)
    };
    let tangle: f64 = mesh.triangles.iter().map(span).sum();
    ensure!(tangle < TANGLE, "thousands of its triangles reach across the whole mesh, so it is no surface of a body");
    Ok(())
}

impl Rig {
    /// The joints, parents first.
    pub fn joints(&self) -> &[Joint] {
        &self.joints
    }

    /// The unit direction that is up.
    pub fn up(&self) -> Vector3<f32> {
        self.up
    }

    /// The edges of the curve skeleton that the joints were fitted to.
    pub fn curve(&self) -> &[[Point3<f32>; 2]] {
        &self.curve
    }

    /// The way that each seed took from the surface.
    pub fn paths(&self) -> &[Vec<Point3<f32>>] {
        &self.paths
    }

    /// Whether it has a humanoid's named joints, and so can dance.
    pub fn is_humanoid(&self) -> bool {
        humanoid::roles(&self.joints).is_some()
    }
}
