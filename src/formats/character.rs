//! Any character file as an avatar: an artist's rig as it is, and a bare mesh rigged once and cached.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::{file, gltf, pmx};
use crate::animate::{BoneNames, recognise};
use crate::avatar::{Avatar, Mesh};
use crate::rig;

/// Room for the rig of the largest mesh that we read.
const CACHE_LIMIT_MB: u64 = 2048;

/// Loads a character, or without a path the built-in mannequin.
pub fn load(path: Option<&Path>) -> Result<Avatar> {
    load_with(path, &BoneNames::new())
}

/// The same, with the user's choice of bones for some humanoid parts of an artist's rig.
pub fn load_with(path: Option<&Path>, chosen: &BoneNames) -> Result<Avatar> {
    let no_bones_to_choose = "bones can be chosen only in a character that has a rig of its own";
    let Some(path) = path else {
        ensure!(chosen.is_empty(), no_bones_to_choose);
        return rig_cached(rig::mannequin(), "mannequin");
    };
    let rigged = match file::extension(path).as_str() {
        "pmx" => Some(pmx::read(path)?),
        "glb" | "gltf" | "vrm" => gltf::read(path)?,
        "obj" | "ply" | "stl" => None,
        _ => bail!(
            "cannot use {} as an avatar: it must be a .glb, .gltf, .vrm, .pmx, .obj, .ply or .stl file",
            path.display()
        ),
    };
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let context = || format!("cannot use {} as an avatar", path.display());
    let Some(mut avatar) = rigged else {
        ensure!(chosen.is_empty(), "{}: {no_bones_to_choose}", context());
        return rig_cached(super::mesh::read(path)?, &name).with_context(context);
    };
    avatar.name = name.into();
    recognise(&mut avatar, chosen).with_context(context)?;
    Ok(avatar)
}

/// Rigs a mesh, or takes the result of the last time. The cache only ever saves time, so trouble
/// with it is no error.
fn rig_cached(mut mesh: Mesh, name: &str) -> Result<Avatar> {
    // Textures do not affect a rig, and would swell the cache.
    let textures: Vec<_> = mesh.parts.iter_mut().map(|part| part.material.texture.take()).collect();
    let (path, build) = (cache_path(&mesh), build_stamp());
    let cached = path
        .as_ref()
        .and_then(|path| postcard::from_bytes::<(String, Avatar)>(&file::read(path, CACHE_LIMIT_MB).ok()?).ok());
    let mut avatar = match cached {
        Some((stamp, avatar)) if stamp == build => avatar,
        _ => {
            let avatar = rig::extract(&mesh, &rig::Settings::default())?.avatar(&mesh, name);
            let save = |path: PathBuf| {
                file::write(&path, |writer| Ok(writer.write_all(&postcard::to_stdvec(&(&build, &avatar))?)?))
            };
            if let Some(Err(error)) = path.map(save) {
                tracing::debug!("the rig is not cached: {error:#}");
            }
            avatar
        }
    };
    avatar.name = name.into();
    avatar.mesh.parts.iter_mut().zip(textures).for_each(|(part, texture)| part.material.texture = texture);
    Ok(avatar)
}

/// Named after the mesh's content, so that an edited mesh is rigged afresh.
fn cache_path(mesh: &Mesh) -> Option<PathBuf> {
    let digest = Sha256::digest(postcard::to_stdvec(mesh).ok()?);
    Some(dirs::cache_dir()?.join("duetcap").join("rigs").join(format!("{digest:x}")))
}

/// Tells one build of the program from another, which may rig differently.
fn build_stamp() -> String {
    let built = std::env::current_exe().and_then(|program| program.metadata()?.modified()).ok();
    format!("{} {built:?}", env!("CARGO_PKG_VERSION"))
}
