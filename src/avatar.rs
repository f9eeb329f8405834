//! A character: its mesh, its bones and the skin that joins them.
//!
//! An [`Avatar`] rests in the world's axes and units: it stands on z = 0 and faces −Y, so its left
//! is +X. Scale is baked in, so every bone's transform is rigid.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use image::{ImageFormat, ImageReader};
use nalgebra::{Isometry3, Point3, Similarity3, Vector3};
use serde::{Deserialize, Serialize};

use crate::body::PerBone;

/// An image file, still encoded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Texture {
    /// The file's name, for messages.
    pub name: String,
    /// The file's bytes.
    pub bytes: Vec<u8>,
}

impl Texture {
    /// A decoder for it. TGA is the one format without a signature, so it is the last guess.
    pub fn reader(&self) -> ImageReader<Cursor<&[u8]>> {
        ImageReader::with_format(Cursor::new(&self.bytes), image::guess_format(&self.bytes).unwrap_or(ImageFormat::Tga))
    }
}

/// An sRGB colour with alpha, as linear light.
pub fn linear_from_srgb(colour: [u8; 4]) -> [f32; 4] {
    let [red, green, blue, alpha] = colour.map(|channel| f32::from(channel) / 255.0);
    let linear = |value: f32| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    [linear(red), linear(green), linear(blue), alpha].map(|channel| channel.min(1.0))
}

/// The inverse of [`linear_from_srgb`].
pub fn srgb_from_linear([red, green, blue, alpha]: [f32; 4]) -> [u8; 4] {
    let curved = |value: f32| if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
    [curved(red), curved(green), curved(blue), alpha].map(|channel| (channel * 255.0).round() as u8)
}

/// What a surface's alpha means.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Alpha {
    /// Nothing.
    Opaque,
    /// The surface has holes where alpha is below this.
    Mask(f32),
    /// Translucency.
    Blend,
}

/// How a surface looks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// Indices into [`Mesh::triangles`].
    pub triangles: Range<usize>,
    /// How they look.
    pub material: Material,
}

/// A triangle mesh. Each per-vertex list is as long as `positions`, or empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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

impl Mesh {
    /// Gives every vertex a unit normal: its own if that is usable, or else its triangles' mean.
    pub fn complete_normals(&mut self) {
        let unit = |normal: &Vector3<f32>| Some(normal.normalize()).filter(|unit| (unit.norm() - 1.0).abs() < 1e-4);
        self.normals.resize(self.positions.len(), Vector3::zeros());
        let mut sums = vec![Vector3::zeros(); self.positions.len()];
        if self.normals.iter().any(|normal| unit(normal).is_none()) {
            for triangle in &self.triangles {
                let [a, b, c] = triangle.map(|vertex| self.positions[vertex as usize]);
                triangle.iter().for_each(|&vertex| sums[vertex as usize] += (b - a).cross(&(c - a)));
            }
        }
        for (normal, sum) in self.normals.iter_mut().zip(&sums) {
            *normal = unit(normal).or_else(|| unit(sum)).unwrap_or(Vector3::z());
        }
    }
}

/// One bone of a rig.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Follower {
    /// The index of the bone that follows.
    pub bone: usize,
    /// The index of the bone that leads, which is the lower one.
    pub leader: usize,
    /// The share of the leader's angle; negative to turn against it.
    pub share: f32,
}

/// How a vertex mixes its bones' movements.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    #[serde(skip)]
    pub terms: serde_json::Map<String, serde_json::Value>,
}

/// The most bones that one may hang from. A rope has a hundred, and searches up a chain must stay quick.
const DEEPEST: usize = 1000;

/// What is wrong with an avatar that a file describes.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    /// A number is not finite, or beyond any model's size.
    #[error("{0} has a coordinate that is not a number, or is absurdly large")]
    Number(String),
    /// A chain of bones is longer than any rig's.
    #[error("bone {0} hangs from more than the limit of {DEEPEST} others")]
    Depth(String),
    /// A triangle's index is out of range.
    #[error("triangle {0} uses a vertex that is not there")]
    Triangle(usize),
}

impl Avatar {
    /// Checks what a file has given, and fills in the vertex lists that it has given in part.
    pub fn complete(&mut self) -> Result<(), Flaw> {
        /// Squares of coordinates stay far inside `f32` below this, whatever the unit.
        const LARGEST: f32 = 1e9;
        let absurd = |numbers: &[f32]| !numbers.iter().all(|number| number.abs() < LARGEST);
        let broken = |frame: &Isometry3<f32>| {
            absurd(frame.translation.vector.as_slice()) || absurd(frame.rotation.coords.as_slice())
        };
        if let Some(bone) = self.bones.iter().find(|bone| broken(&bone.avatar_from_bone)) {
            return Err(Flaw::Number(format!("bone {}", bone.name)));
        }
        if let Some(bone) = (0..self.bones.len()).find(|&bone| self.lineage(bone).nth(DEEPEST + 1).is_some()) {
            return Err(Flaw::Depth(self.bones[bone].name.clone()));
        }
        let (mesh, count) = (&mut self.mesh, self.skin.len());
        let bad_sdef = |binding: &Binding| match binding.blend {
            Blend::Sdef { centre, ends } => ends.iter().chain([&centre]).any(|point| absurd(point.coords.as_slice())),
            Blend::Linear | Blend::DualQuaternion => false,
        };
        let bad_position = mesh.positions.iter().position(|point| absurd(point.coords.as_slice()));
        if let Some(vertex) = bad_position.or_else(|| self.skin.iter().position(bad_sdef)) {
            return Err(Flaw::Number(format!("vertex {vertex}")));
        }
        if let Some(triangle) =
            mesh.triangles.iter().position(|corners| corners.iter().any(|&vertex| vertex as usize >= count))
        {
            return Err(Flaw::Triangle(triangle));
        }
        mesh.complete_normals();
        mesh.uvs.iter_mut().filter(|uv| absurd(&uv[..])).for_each(|uv| *uv = [0.0; 2]);
        mesh.uvs.resize(if mesh.uvs.is_empty() { 0 } else { count }, [0.0; 2]);
        mesh.colours.resize(if mesh.colours.is_empty() { 0 } else { count }, [u8::MAX; 4]);
        Ok(())
    }

    /// Puts the avatar in other axes and units. A bone that had the old axes gets the new ones.
    pub fn transform(&mut self, new_from_old: &Similarity3<f32>) {
        let turn = new_from_old.isometry.rotation;
        self.mesh.positions.iter_mut().for_each(|point| *point = new_from_old * *point);
        self.mesh.normals.iter_mut().for_each(|normal| *normal = turn * *normal);
        for bone in &mut self.bones {
            let axes = turn * bone.avatar_from_bone.rotation * turn.inverse();
            bone.avatar_from_bone = Isometry3::from_parts((new_from_old * bone.position()).into(), axes);
        }
        for binding in &mut self.skin {
            if let Blend::Sdef { centre, ends } = &mut binding.blend {
                ends.iter_mut().chain([centre]).for_each(|point| *point = new_from_old * *point);
            }
        }
    }

    /// The rig alone, which is cheap to keep.
    pub fn without_mesh(&self) -> Self {
        let (name, bones, followers) = (self.name.clone(), self.bones.clone(), self.followers.clone());
        Self {
            name,
            bones,
            followers,
            humanoid: self.humanoid,
            rests_in_t_pose: self.rests_in_t_pose,
            ..Self::default()
        }
    }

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
