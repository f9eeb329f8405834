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
mod solid;
mod surface;
mod topology;
mod tree;
mod weights;

use anyhow::{Context, Result, ensure};
use nalgebra::{Point3, Vector3};

pub use self::edits::Edits;
pub use self::mannequin::mannequin;
use self::solid::Solid;
use crate::avatar::Mesh;

/// What to tell a user whose mesh got a plain bone tree where a humanoid was needed.
pub const NO_HUMANOID: &str = "not a figure with a head, two legs, and two arms held out in a T or an A pose";

/// How a rig is extracted. Lengths are in radii of the body at the place concerned.
#[derive(Clone, Copy, Debug, PartialEq, clap::Args)]
#[command(next_help_heading = "Extraction")]
#[group(skip)]
pub struct Settings {
    /// Seeds pushed in from the surface (100 to 20000)
    #[arg(long, value_name = "COUNT", default_value_t = Self::default().seeds)]
    pub seeds: usize,
    /// Rays cast from a seed at each step (8 to 512)
    #[arg(long, value_name = "COUNT", default_value_t = Self::default().rays)]
    pub rays: usize,
    /// The most steps that a seed takes (4 to 100)
    #[arg(long, value_name = "COUNT", default_value_t = Self::default().steps)]
    pub steps: usize,
    /// Skeleton points closer than this many local radii merge (0.2 to 5)
    #[arg(long, value_name = "RADII", default_value_t = Self::default().merge)]
    pub merge: f32,
    /// Branches shorter than this many local radii are cut (0 to 20)
    #[arg(long, value_name = "RADII", default_value_t = Self::default().prune)]
    pub prune: f32,
    /// The most bones that move one vertex (1 to 4)
    #[arg(long, value_name = "COUNT", default_value_t = Self::default().influences)]
    pub influences: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { seeds: 1000, rays: 24, steps: 10, merge: 1.0, prune: 2.0, influences: 4 }
    }
}

impl Settings {
    /// Refuses a value outside its range, by name.
    pub fn check(&self) -> Result<()> {
        let ranges = [
            ("seeds", self.seeds as f32, 100.0, 20_000.0),
            ("rays", self.rays as f32, 8.0, 512.0),
            ("steps", self.steps as f32, 4.0, 100.0),
            ("merge", self.merge, 0.2, 5.0),
            ("prune", self.prune, 0.0, 20.0),
            ("influences", self.influences as f32, 1.0, 4.0),
        ];
        for (name, value, least, most) in ranges {
            ensure!((least..=most).contains(&value), "{name} must be from {least} to {most}, not {value}");
        }
        Ok(())
    }
}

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
    let (mut joints, up) =
        humanoid::fit(&surface, &curve).unwrap_or_else(|| (tree::joints(&curve, &solid), Vector3::y()));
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
    ensure!(!mesh.triangles.is_empty(), "the mesh has no triangles");
    let (corners, count) = (mesh.triangles.as_flattened(), mesh.positions.len());
    ensure!(
        corners.iter().all(|&vertex| (vertex as usize) < count),
        "a face uses a vertex beyond the {count} that there are"
    );
    let broken = mesh.positions.iter().position(|point| !point.iter().all(|value| value.is_finite()));
    ensure!(broken.is_none(), "vertex {} is not a finite point", broken.unwrap_or(0) + 1);
    let (low, high) = solid::bounds(corners.iter().map(|&vertex| mesh.positions[vertex as usize]));
    ensure!(
        SIZES.contains(&(high - low).max()),
        "the mesh is {:e} units across, which cannot be rigged",
        (high - low).max()
    );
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
