//! Wavefront OBJ, with its materials and textures.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use encoding_rs::UTF_8;
use nalgebra::{Point3, Vector3};

use super::{flip, outline};
use crate::avatar::{Alpha, Material, Mesh, Part};
use crate::formats::texture::{self, Textures};

/// Parses the file at `path`, beside which its materials and textures are looked for.
pub fn parse(bytes: &[u8], path: &Path) -> Result<Mesh> {
    // Names and comments come in any encoding, and need only match each other.
    let text = UTF_8.decode(bytes).0;
    if outline::is_outline(&text) {
        return outline::parse(&text);
    }
    let last: Vec<_> = text.lines().next_back().unwrap_or_default().split_whitespace().collect();
    ensure!(last.first() != Some(&"f") || last.len() > 3, "it is cut short in the middle of a face");

    let options = tobj::LoadOptions { single_index: true, triangulate: true, ignore_points: true, ignore_lines: true };
    let mut unread = text.as_bytes();
    let (models, library) = tobj::load_obj_buf(&mut unread, &options, |name| library(path, name)).map_err(|error| {
        use tobj::LoadError::*;
        match error {
            FaceVertexOutOfBounds | FaceTexCoordOutOfBounds | FaceNormalOutOfBounds | FaceColorOutOfBounds => {
                error.into()
            }
            _ => anyhow!("line {}: {error}", text[..text.len() - unread.len()].lines().count()),
        }
    })?;
    let mut textures = Textures::new(path);
    let materials: Vec<_> =
        library.unwrap_or_default().iter().map(|given| material(given, path, &mut textures)).collect();

    let mut mesh = Mesh::default();
    for tobj::Model { mesh: model, .. } in &models {
        let (first_vertex, first_triangle) = (mesh.positions.len(), mesh.triangles.len());
        mesh.positions.extend(model.positions.as_chunks::<3>().0.iter().map(|&point| Point3::from(point)));
        mesh.triangles
            .extend(model.indices.as_chunks::<3>().0.iter().map(|face| face.map(|i| i + first_vertex as u32)));
        let vertices = first_vertex..mesh.positions.len();
        append(&mut mesh.normals, &vertices, &model.normals, Vector3::from, Vector3::zeros());
        append(&mut mesh.uvs, &vertices, &model.texcoords, flip, [0.0; 2]);
        let colour =
            |[red, green, blue]: [f32; 3]| [red, green, blue, 1.0].map(|channel| (channel * 255.0).round() as u8);
        append(&mut mesh.colours, &vertices, &model.vertex_color, colour, [u8::MAX; 4]);
        if !materials.is_empty() && first_triangle < mesh.triangles.len() {
            let material = model.material_id.and_then(|id| materials.get(id)).cloned().unwrap_or_default();
            mesh.parts.push(Part { triangles: first_triangle..mesh.triangles.len(), material });
        }
    }
    Ok(mesh)
}

/// Adds one object's values to a per-vertex list, which stays empty until some object has them.
fn append<T: Clone, const N: usize>(
    list: &mut Vec<T>,
    vertices: &std::ops::Range<usize>,
    numbers: &[f32],
    convert: impl Fn([f32; N]) -> T,
    blank: T,
) {
    if !numbers.is_empty() && numbers.len() == N * vertices.len() {
        list.resize(vertices.start, blank);
        list.extend(numbers.as_chunks().0.iter().map(|&value| convert(value)));
    } else if !list.is_empty() {
        list.resize(vertices.end, blank);
    }
}

/// A material library, or with a warning an empty one.
fn library(model: &Path, name: &Path) -> tobj::MTLLoadResult {
    let load = || {
        let file = texture::read(model, &name.to_string_lossy())?;
        tobj::load_mtl_buf(&mut UTF_8.decode(&file.bytes).0.as_bytes())
            .map_err(|error| anyhow!("{}: {error}", file.name))
    };
    let warn = |error: &anyhow::Error| tracing::warn!("{} goes without its materials: {error:#}", model.display());
    Ok(load().inspect_err(warn).unwrap_or_default())
}

fn material(given: &tobj::Material, model: &Path, textures: &mut Textures<String>) -> Material {
    let texture = given.diffuse_texture.as_deref().and_then(|map| {
        // Options such as `-s 1 1 1` come before the name, and the name may be a path on the artist's computer.
        let name = if map.starts_with('-') { map.rsplit(' ').next()? } else { map };
        let beside =
            |error| name.rsplit(['/', '\\']).next().and_then(|name| texture::read(model, name).ok()).ok_or(error);
        textures.get(name.into(), || texture::read(model, name).or_else(beside))
    });
    // Exporters mean a texture to replace the colour, which they leave grey or black.
    let [red, green, blue] = given.diffuse.filter(|_| texture.is_none()).unwrap_or([1.0; 3]);
    let colour =
        [red, green, blue, given.dissolve.unwrap_or(1.0)].map(|value| if value >= 0.0 { value.min(1.0) } else { 1.0 });
    let alpha = match (colour[3] < 1.0, given.dissolve_texture.is_some()) {
        (true, _) => Alpha::Blend,
        (_, true) => Alpha::Mask(0.5),
        _ => Alpha::Opaque,
    };
    Material { name: given.name.clone(), colour, texture, alpha, ..Material::default() }
}
