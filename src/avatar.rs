//! A character: its mesh, its bones and the skin that joins them.
//!
//! An [`Avatar`] rests in the world's axes and units: it stands on z = 0 and faces −Y, so its left
//! is +X. Scale is baked in, so every bone's transform is rigid.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::{Isometry3, Point3, Vector3};

use crate::body::PerBone;

/// An image file, still encoded.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    /// The file's name, for messages.
    pub name: String,
    /// The file's bytes.
    pub bytes: Vec<u8>,
}

/// How a surface looks.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    /// The artist's name for it.
    pub name: String,
    /// Linear RGBA, which multiplies the texture.
    pub colour: [f32; 4],
    /// The base colour's image.
    pub texture: Option<Arc<Texture>>,
}

/// A run of triangles that share a material.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// Indices into [`Mesh::triangles`].
    pub triangles: Range<usize>,
    /// How they look.
    pub material: Material,
}

/// A triangle mesh. Each per-vertex list is as long as `positions`, or empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// Vertex positions.
    pub positions: Vec<Point3<f32>>,
    /// Unit vertex normals.
    pub normals: Vec<Vector3<f32>>,
    /// Texture coordinates, from the image's top left corner.
    pub uvs: Vec<[f32; 2]>,
    /// sRGB vertex colours with alpha.
    pub colours: Vec<[u8; 4]>,
    /// Vertex indices, anticlockwise seen from outside.
    pub triangles: Vec<[u32; 3]>,
    /// Runs that cover every triangle, or none for a mesh without materials.
    pub parts: Vec<Part>,
}

/// One bone of a rig.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The artist's name for it.
    pub name: String,
    /// The parent's index, which is lower than this bone's.
    pub parent: Option<usize>,
    /// The bone's frame in the rest pose, which is also the pose that the mesh is bound in.
    pub avatar_from_bone: Isometry3<f32>,
}

/// How a vertex mixes its bones' movements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blend {
    /// Linear blend skinning.
    Linear,
    /// Dual quaternion skinning.
    DualQuaternion,
    /// Spherical deformation over the first two bones.
    Sdef {
        /// The centre of rotation, at rest.
        centre: Point3<f32>,
        /// R0 and R1, the ends of the blend zone, at rest.
        ends: [Point3<f32>; 2],
    },
}

/// The bones that move one vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Binding {
    /// Indices into [`Avatar::bones`].
    pub bones: [u16; 4],
    /// Each bone's share; they sum to 1.
    pub weights: [f32; 4],
    /// How the shares are mixed.
    pub blend: Blend,
}

/// A rigged character.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Avatar {
    /// A name to show.
    pub name: String,
    /// The surface at rest, with normals; empty for a rig of bones alone.
    pub mesh: Mesh,
    /// The bones, parents first.
    pub bones: Vec<Node>,
    /// One binding for each vertex.
    pub skin: Vec<Binding>,
    /// The index of the bone that plays each humanoid part.
    pub humanoid: PerBone<Option<usize>>,
}
