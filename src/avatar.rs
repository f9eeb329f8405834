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

/// What a surface's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alpha {
    /// Nothing.
    Opaque,
    /// The surface has holes where alpha is below this.
    Mask(f32),
    /// Translucency.
    Blend,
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
    /// What the alpha of colour and texture means.
    pub alpha: Alpha,
    /// Whether the back of a triangle shows.
    pub double_sided: bool,
}

impl Default for Material {
    fn default() -> Self {
        Self { name: String::new(), colour: [1.0; 4], texture: None, alpha: Alpha::Opaque, double_sided: true }
    }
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

impl Node {
    /// A bone that has the avatar's own axes.
    pub fn new(name: impl Into<String>, parent: Option<usize>, position: Point3<f32>) -> Self {
        Self { name: name.into(), parent, avatar_from_bone: position.into() }
    }

    /// Where the bone's joint is at rest.
    pub fn position(&self) -> Point3<f32> {
        self.avatar_from_bone.translation.vector.into()
    }
}

/// A bone that repeats a share of another bone's turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Follower {
    /// The index of the bone that follows.
    pub bone: usize,
    /// The index of the bone that leads, which is the lower one.
    pub leader: usize,
    /// The share of the leader's angle; negative to turn against it.
    pub share: f32,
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

impl Binding {
    /// A vertex that moves with one bone.
    pub const fn rigid(bone: u16) -> Self {
        Self { bones: [bone, 0, 0, 0], weights: [1.0, 0.0, 0.0, 0.0], blend: Blend::Linear }
    }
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
    /// Bones that turn with others, in the order of the bones.
    pub followers: Vec<Follower>,
    /// Whether the rest pose counts as the T pose just as it is, as a VRM's does.
    pub rests_in_t_pose: bool,
    /// Authors and terms of use, as VRM 1.0's `meta` object, to pass on in exports.
    pub terms: serde_json::Map<String, serde_json::Value>,
}

impl Avatar {
    /// A bone, then its parent, and so on to the root.
    pub fn lineage(&self, bone: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(bone), |&bone| self.bones[bone].parent)
    }

    /// The nearest bone that both bones are, or descend from.
    pub fn common_ancestor(&self, mut first: usize, mut second: usize) -> Option<usize> {
        while first != second {
            (first, second) = (first.min(second), self.bones[first.max(second)].parent?);
        }
        Some(first)
    }
}
