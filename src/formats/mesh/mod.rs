//! Bare meshes: OBJ, PLY, STL and glTF, and 2D outlines in OBJ's form.

mod obj;
mod outline;
mod ply;
mod stl;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{file, gltf};
use crate::avatar::Mesh;

/// A text mesh of about five million triangles fits.
const LIMIT_MB: u64 = 1024;

/// Reads a mesh in the file's own coordinates. An outline is filled with triangles at z = 0.
pub fn read(path: &Path) -> Result<Mesh> {
    let parse = match file::extension(path).as_str() {
        "glb" | "gltf" | "vrm" => return gltf::read_mesh(path),
        "obj" => obj::parse,
        "ply" => ply::parse,
        "stl" => |bytes: &[u8], _: &Path| stl::parse(bytes),
        _ => bail!("cannot read {} as a mesh: it must be a .obj, .ply, .stl, .glb, .gltf or .vrm file", path.display()),
    };
    let checked = |mesh: Mesh| crate::rig::check(&mesh).map(|()| mesh);
    parse(&file::read(path, LIMIT_MB)?, path)
        .and_then(checked)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// Texture coordinates from the image's top left corner, where OBJ and PLY start at the bottom left.
fn flip([u, v]: [f32; 2]) -> [f32; 2] {
    [u, 1.0 - v].map(|value| if value.is_finite() { value } else { 0.0 })
}
