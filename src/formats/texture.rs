//! The images that models refer to.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use image::ImageFormat;

use super::file;
use crate::avatar::Texture;

/// An uncompressed 8K image fits.
const LIMIT_MB: u64 = 300;

/// One model's textures, each loaded once.
pub struct Textures<'a, Key> {
    model: &'a Path,
    loaded: HashMap<Key, Option<Arc<Texture>>>,
}

impl<'a, Key: Hash + Eq> Textures<'a, Key> {
    /// Starts with none, for the model in this file.
    pub fn new(model: &'a Path) -> Self {
        Self { model, loaded: HashMap::new() }
    }

    /// The texture under a key. One that is missing or is no image gives one warning and `None`.
    pub fn get(&mut self, key: Key, load: impl FnOnce() -> Result<Texture>) -> Option<Arc<Texture>> {
        let checked = || {
            let texture = load()?;
            texture
                .reader()
                .into_dimensions()
                .with_context(|| format!("{} is not an image that we read", texture.name))?;
            anyhow::Ok(Arc::new(texture))
        };
        let warn = |error: &anyhow::Error| tracing::warn!("{} goes without a texture: {error:#}", self.model.display());
        self.loaded.entry(key).or_insert_with(|| checked().inspect_err(warn).ok()).clone()
    }
}

/// Reads the file that a model names. Most models are made on Windows, so the name may have
/// backslashes and the wrong letter case.
pub fn read(model: &Path, name: &str) -> Result<Texture> {
    let start = if name.starts_with('/') { Path::new("/") } else { model.parent().unwrap_or(model) };
    let path = name.split(['/', '\\']).fold(Path::new(".").join(start), |folder, part| entry(&folder, part));
    Ok(Texture { name: name.into(), bytes: file::read(&path, LIMIT_MB)? })
}

fn entry(folder: &Path, name: &str) -> PathBuf {
    let exact = folder.join(name);
    if exact.exists() {
        return exact;
    }
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name)).map_or(exact, |entry| entry.path())
}

/// The image in a format that every program reads, and its media type.
pub fn png_or_jpeg(texture: &Texture) -> Result<(Cow<'_, [u8]>, &'static str)> {
    if let Some(format @ (ImageFormat::Png | ImageFormat::Jpeg)) = texture.reader().format() {
        return Ok((Cow::Borrowed(&texture.bytes), format.to_mime_type()));
    }
    let mut png = Cursor::new(Vec::new());
    let image = texture.reader().decode().with_context(|| format!("the texture {} is broken", texture.name))?;
    image.write_to(&mut png, ImageFormat::Png)?;
    Ok((png.into_inner().into(), ImageFormat::Png.to_mime_type()))
}
