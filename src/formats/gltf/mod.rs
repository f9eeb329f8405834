//! glTF 2.0, and VRM 0.x, VRM 1.0 and VRM animation, which build on it.
//!
//! glTF has Y up and its characters face +Z, except those of VRM 0.x, which face −Z.

mod accessor;
mod animation;
mod builder;
mod document;
mod material;
mod primitive;
mod scene;
mod schema;
#[cfg(test)]
mod tests;
mod vrm;
mod write;

use std::f32::consts::{FRAC_PI_2, PI};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nalgebra::{Similarity3, UnitQuaternion, Vector3};

use self::document::Document;
pub(super) use self::vrm::COPYRIGHT;
pub use self::write::{check, write};
use crate::avatar::{Avatar, Mesh};

/// The turn from glTF's axes to ours.
fn ours_from_gltf() -> UnitQuaternion<f32> {
    UnitQuaternion::from_axis_angle(&Vector3::x_axis(), FRAC_PI_2)
}

/// Reads a scene's surfaces as one mesh, in the file's own coordinates.
pub fn read_mesh(path: &Path) -> Result<Mesh> {
    let (avatar, _) = read_scene(path)?;
    ensure!(!avatar.mesh.triangles.is_empty(), "cannot read {}: it has no triangles", path.display());
    Ok(avatar.mesh)
}

/// Reads a scene with its bones, in our axes and the file's units. Only a VRM names its humanoid
/// bones. A scene that has no rig gives `None`.
pub fn read(path: &Path) -> Result<Option<Avatar>> {
    let (mut avatar, faces_back) = read_scene(path)?;
    let about_turn = UnitQuaternion::from_axis_angle(&Vector3::z_axis(), if faces_back { PI } else { 0.0 });
    avatar.transform(&Similarity3::from_parts(Default::default(), about_turn * ours_from_gltf(), 1.0));
    Ok(Some(avatar).filter(|avatar| !avatar.bones.is_empty()))
}

/// The scene in the file's coordinates, and whether it faces −Z.
fn read_scene(path: &Path) -> Result<(Avatar, bool)> {
    let bytes = super::file::read(path, document::LIMIT_MB)?;
    let load = || {
        let document = Document::parse(&bytes, path)?;
        let vrm = vrm::Description::read(&document.root.extensions);
        anyhow::Ok((scene::read(&document, vrm.as_ref())?, vrm.is_some_and(|vrm| vrm.faces_back)))
    };
    load().with_context(|| format!("cannot read {}", path.display()))
}
