//! The avatar in the viewer.
//!
//! Rerun does not skin, so triangles and textures are sent once and vertices with every pose.
//! Where that is too much data, the mesh is cut into rigid pieces that follow the bones.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use image::RgbaImage;
use nalgebra::Isometry3;
use rerun::log::Chunk;
use rerun::{Color, Image, LineStrips3D, Mesh3D, Radius, Rgba32, Transform3D};
use tracing::warn;

use super::scene::AVATAR;
use super::store::{fixed, series, vectors};
use crate::animate::{Skinner, world_from_rests};
use crate::avatar::{Alpha, Avatar, Material, Texture};
use crate::motion::Pose;

/// The longest side of a texture, which travels uncompressed.
const TEXTURE_SIDE: u32 = 1024;
/// The same for a rigid piece, since each carries its own copy.
const PIECE_TEXTURE_SIDE: u32 = 256;
/// A triangle goes into the piece of each bone with this share of it. Pieces then overlap, and
/// leave smaller gaps at a bent joint.
const PIECE_SHARE: f32 = 0.35;
/// The colour of a mesh without materials.
const CLAY: [f32; 4] = [0.75, 0.7, 0.65, 1.0];

/// An avatar, ready to be shown in any pose.
pub struct Figure {
    avatar: Arc<Avatar>,
    body: Body,
}

enum Body {
    /// Each surface's vertices, as indices into the mesh.
    Skinned(Box<Skinner>, Vec<Vec<u32>>),
    /// The bones that carry pieces.
    Pieces(Vec<usize>),
    /// A rig without a mesh.
    Bones,
}

/// The triangles that look alike.
struct Surface<'a> {
    material: Option<&'a Material>,
    picture: Option<Arc<RgbaImage>>,
    triangles: Vec<[u32; 3]>,
}

impl Figure {
    /// The data in one skinned pose: a position and a normal for each vertex.
    pub fn skinned_bytes(avatar: &Avatar) -> usize {
        avatar.mesh.positions.len() * size_of::<[f32; 6]>()
    }

    /// A smoothly skinned figure, and the chunks that must come before its poses.
    pub fn skinned(avatar: Arc<Avatar>) -> Result<(Self, Vec<Chunk>)> {
        if avatar.mesh.triangles.is_empty() {
            let style = LineStrips3D::update_fields().with_radii([Radius::new_ui_points(2.0)]);
            return Ok((Self { avatar, body: Body::Bones }, vec![fixed(AVATAR, &style.with_colors([Color::WHITE]))?]));
        }
        let (mut chunks, mut lists) = (Vec::new(), Vec::new());
        for (index, surface) in surfaces(&avatar, TEXTURE_SIDE).iter().enumerate() {
            let (mesh, vertices) = surface.mesh(&avatar, &surface.triangles);
            chunks.push(fixed(&format!("{AVATAR}/{index}"), &mesh)?);
            lists.push(vertices);
        }
        Ok((Self { body: Body::Skinned(Skinner::new(&avatar).into(), lists), avatar }, chunks))
    }

    /// A figure of rigid pieces, one for each bone that `turns`, and the chunks that must come first.
    pub fn pieces(avatar: Arc<Avatar>, turns: impl Fn(usize) -> bool) -> Result<(Self, Vec<Chunk>)> {
        let mut carriers: Vec<usize> = Vec::new();
        for (index, bone) in avatar.bones.iter().enumerate() {
            carriers.push(bone.parent.filter(|_| !turns(index)).map_or(index, |parent| carriers[parent]));
        }
        let (mut chunks, mut bones) = (Vec::new(), Vec::new());
        for (index, surface) in surfaces(&avatar, PIECE_TEXTURE_SIDE).iter().enumerate() {
            let mut pieces: BTreeMap<usize, Vec<[u32; 3]>> = BTreeMap::new();
            for &triangle in &surface.triangles {
                let mut shares: BTreeMap<usize, f32> = BTreeMap::new();
                for binding in triangle.map(|vertex| avatar.skin[vertex as usize]) {
                    for (bone, weight) in binding.bones.into_iter().zip(binding.weights) {
                        *shares.entry(carriers[usize::from(bone)]).or_default() += weight / 3.0;
                    }
                }
                let enough = shares.values().copied().fold(0.0, f32::max).min(PIECE_SHARE);
                for (&bone, _) in shares.iter().filter(|(_, share)| **share >= enough) {
                    pieces.entry(bone).or_default().push(triangle);
                }
            }
            for (bone, triangles) in pieces {
                let (mesh, vertices) = surface.mesh(&avatar, &triangles);
                let mesh = mesh
                    .with_vertex_positions(pick(&avatar.mesh.positions, &vertices).map(<[f32; 3]>::from))
                    .with_vertex_normals(pick(&avatar.mesh.normals, &vertices).map(<[f32; 3]>::from));
                chunks.push(fixed(&format!("{AVATAR}/{bone}/{index}"), &mesh)?);
                bones.push(bone);
            }
        }
        bones.sort_unstable();
        bones.dedup();
        Ok((Self { avatar, body: Body::Pieces(bones) }, chunks))
    }

    /// The chunks that show one pose at each time, of which there is at least one.
    pub fn poses(&mut self, times: &[f64], poses: &[&Pose]) -> Result<Vec<Chunk>> {
        let (avatar, rows, mut world) = (&self.avatar, times.len(), Vec::<Isometry3<f32>>::new());
        match &mut self.body {
            Body::Skinned(skinner, lists) => {
                let room = |list: &Vec<u32>| [(); 2].map(|()| Vec::<[f32; 3]>::with_capacity(list.len() * rows));
                let mut columns: Vec<_> = lists.iter().map(room).collect();
                for pose in poses {
                    let (all_positions, all_normals) = skinner.skin(pose);
                    for ([positions, normals], list) in columns.iter_mut().zip(&*lists) {
                        positions.extend(pick(all_positions, list).map(<[f32; 3]>::from));
                        normals.extend(pick(all_normals, list).map(<[f32; 3]>::from));
                    }
                }
                let chunk = |(index, [positions, normals]): (usize, [_; 2])| {
                    let positions = vectors(Mesh3D::descriptor_vertex_positions(), rows, positions);
                    let normals = vectors(Mesh3D::descriptor_vertex_normals(), rows, normals);
                    series(&format!("{AVATAR}/{index}"), times, [positions, normals])
                };
                columns.into_iter().enumerate().map(chunk).collect()
            }
            Body::Pieces(bones) => {
                let mut columns = vec![(Vec::<[f32; 3]>::new(), Vec::<[f32; 4]>::new()); bones.len()];
                for pose in poses {
                    world_from_rests(avatar, pose, &mut world);
                    for ((translations, rotations), &bone) in columns.iter_mut().zip(&*bones) {
                        translations.push(world[bone].translation.vector.into());
                        rotations.push(world[bone].rotation.coords.into());
                    }
                }
                let chunk = |((translations, rotations), bone)| {
                    let translations = vectors(Transform3D::descriptor_translation(), rows, translations);
                    let rotations = vectors(Transform3D::descriptor_quaternion(), rows, rotations);
                    series(&format!("{AVATAR}/{bone}"), times, [translations, rotations])
                };
                columns.into_iter().zip(&*bones).map(chunk).collect()
            }
            Body::Bones => {
                let mut lines: Vec<[[f32; 3]; 2]> = Vec::new();
                for pose in poses {
                    world_from_rests(avatar, pose, &mut world);
                    let ends = avatar.bones.iter().enumerate().filter_map(|(index, bone)| Some([bone.parent?, index]));
                    lines
                        .extend(ends.map(|ends| ends.map(|bone| (world[bone] * avatar.bones[bone].position()).into())));
                }
                let counts = std::iter::repeat_n(lines.len() / rows, rows);
                Ok(vec![series(AVATAR, times, LineStrips3D::new(lines).columns(counts)?)?])
            }
        }
    }
}

/// The values at these vertices; none from an empty list.
fn pick<'a, T: Copy>(values: &'a [T], vertices: &'a [u32]) -> impl Iterator<Item = T> + 'a {
    let vertices = if values.is_empty() { &[] } else { vertices };
    vertices.iter().map(|&vertex| values[vertex as usize])
}

/// The visible triangles by material, with textures of at most `side` pixels.
fn surfaces(avatar: &Avatar, side: u32) -> Vec<Surface<'_>> {
    let mesh = &avatar.mesh;
    if mesh.parts.is_empty() {
        return vec![Surface { material: None, picture: None, triangles: mesh.triangles.clone() }];
    }
    let mut surfaces: Vec<Surface> = Vec::new();
    let mut known = HashMap::new();
    let mut pictures = HashMap::new();
    for part in mesh.parts.iter().filter(|part| part.material.alpha == Alpha::Opaque || part.material.colour[3] > 0.0) {
        let texture = part.material.texture.as_ref().filter(|_| !mesh.uvs.is_empty());
        let index =
            *known.entry((part.material.colour.map(f32::to_bits), texture.map(Arc::as_ptr))).or_insert_with(|| {
                let picture = texture.and_then(|texture| {
                    pictures.entry(Arc::as_ptr(texture)).or_insert_with(|| decode(texture, side)).clone()
                });
                surfaces.push(Surface { material: Some(&part.material), picture, triangles: Vec::new() });
                surfaces.len() - 1
            });
        let Surface { picture, triangles, .. } = &mut surfaces[index];
        let shows = |triangle: &&[u32; 3]| {
            let holes = picture.as_ref().filter(|_| part.material.alpha != Alpha::Opaque);
            holes.is_none_or(|picture| is_opaque(picture, triangle.map(|vertex| mesh.uvs[vertex as usize])))
        };
        triangles.extend(mesh.triangles[part.triangles.clone()].iter().filter(shows));
    }
    surfaces.retain(|surface| !surface.triangles.is_empty());
    surfaces
}

fn decode(texture: &Texture, side: u32) -> Option<Arc<RgbaImage>> {
    let picture = texture
        .reader()
        .decode()
        .inspect_err(|error| warn!("the texture {} cannot be shown: {error}", texture.name))
        .ok()?
        .into_rgba8();
    let (width, height) = picture.dimensions();
    let small = width.max(height) <= side;
    Some(Arc::new(if small {
        picture
    } else {
        image::imageops::thumbnail(&picture, width.min(side), height.min(side))
    }))
}

/// Whether a triangle is mostly opaque. Rerun ignores a texture's alpha, so the others are left
/// out, or eyelashes and decals would show as solid cards.
fn is_opaque(picture: &RgbaImage, corners: [[f32; 2]; 3]) -> bool {
    let alpha = |corner: usize| {
        let [x, y] = [(0, picture.width()), (1, picture.height())].map(|(axis, side)| {
            let place = (corners.iter().map(|uv| uv[axis]).sum::<f32>() + 3.0 * corners[corner][axis]) / 6.0;
            ((place.rem_euclid(1.0) * side as f32) as u32).min(side - 1)
        });
        u32::from(picture.get_pixel(x, y)[3])
    };
    (0..3).map(alpha).sum::<u32>() >= 3 * 128
}

impl Surface<'_> {
    /// What never moves of these triangles, and their vertices as indices into the avatar's mesh.
    fn mesh(&self, avatar: &Avatar, triangles: &[[u32; 3]]) -> (Mesh3D, Vec<u32>) {
        let mut vertices = triangles.as_flattened().to_vec();
        vertices.sort_unstable();
        vertices.dedup();
        let renumber = |vertex| vertices.partition_point(|&other| other < vertex) as u32;
        let [r, g, b, _] = self.material.map_or(CLAY, |material| material.colour);
        let mut mesh = Mesh3D::update_fields()
            .with_triangle_indices(triangles.iter().map(|triangle| triangle.map(renumber)))
            .with_albedo_factor(Rgba32::from_linear_unmultiplied_rgba_f32(r, g, b, 1.0));
        if !avatar.mesh.colours.is_empty() {
            let colours = pick(&avatar.mesh.colours, &vertices).map(|[r, g, b, _]| Color::from_rgb(r, g, b));
            mesh = mesh.with_vertex_colors(colours);
        }
        if let Some(picture) = &self.picture {
            let image = Image::from_rgba32(picture.as_raw().clone(), picture.dimensions().into());
            mesh = mesh.with_vertex_texcoords(pick(&avatar.mesh.uvs, &vertices)).with_albedo_texture_image(image);
        }
        (mesh, vertices)
    }
}
