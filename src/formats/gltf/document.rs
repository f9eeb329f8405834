//! A glTF file's container, buffers and buffer views.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;

use super::schema::{Meshopt, Root, item};
use crate::formats::file;

/// The most that a file may hold, and again the most that it may refer to or unpack to.
pub const LIMIT_MB: u64 = 1024;

/// Compression that we cannot undo, by extension and common name.
const UNSUPPORTED: [(&str, &str); 1] = [("KHR_draco_mesh_compression", "Draco")];

pub struct Document<'a> {
    pub root: Root,
    pub path: &'a Path,
    /// A GLB file's own binary chunk.
    chunk: Option<Cow<'a, [u8]>>,
    buffers: Vec<OnceCell<Vec<u8>>>,
    unpacked_views: Vec<OnceCell<Vec<u8>>>,
    spent: Cell<usize>,
}

impl<'a> Document<'a> {
    pub fn parse(bytes: &'a [u8], path: &'a Path) -> Result<Self> {
        ensure!(!bytes.is_empty(), "it is empty");
        let (json, chunk) = if bytes.starts_with(b"glTF") {
            // The library subtracts the header's 12 bytes from the stated length unchecked.
            let stated = bytes.get(8..12).map_or(0, bytemuck::pod_read_unaligned::<u32>);
            ensure!((12..=bytes.len()).contains(&(u32::from_le(stated) as usize)), "it is cut short");
            let glb = gltf::Glb::from_slice(bytes)?;
            (glb.json, glb.bin)
        } else {
            (bytes.into(), None)
        };
        let root: Root = serde_json::from_str(&encoding_rs::UTF_8.decode(&json).0).context("it is not valid glTF")?;
        ensure!(root.asset.version.starts_with('2'), "it is not glTF 2.0");
        for (extension, name) in UNSUPPORTED {
            let needed = root.extensions_required.iter().any(|required| required == extension);
            ensure!(!needed, "its meshes have {name} compression; export it again without");
        }
        let (buffers, unpacked_views) =
            (vec![OnceCell::new(); root.buffers.len()], vec![OnceCell::new(); root.buffer_views.len()]);
        Ok(Self { root, path, chunk, buffers, unpacked_views, spent: Cell::new(0) })
    }

    /// Counts bytes that the file makes us produce, so that a small one cannot ask for all memory.
    pub fn spend(&self, bytes: usize) -> Result<()> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        ensure!(self.spent.get() as u64 <= LIMIT_MB << 20, "it unpacks to more than the limit of {LIMIT_MB} MB");
        Ok(())
    }

    /// A buffer view's bytes, unpacked.
    pub fn view(&self, index: usize) -> Result<&[u8]> {
        let view = item(&self.root.buffer_views, index, "buffer view")?;
        let Some(packed) = &view.extensions.meshopt else {
            return self.slice(view.buffer, view.byte_offset, view.byte_length);
        };
        cached(&self.unpacked_views[index], || {
            self.spend(packed.count.saturating_mul(packed.byte_stride))?;
            unpack(packed, self.slice(packed.buffer, packed.byte_offset, packed.byte_length)?)
                .with_context(|| format!("buffer view {index} has broken meshopt data"))
        })
    }

    fn slice(&self, buffer: usize, offset: usize, length: usize) -> Result<&[u8]> {
        let bytes = match &item(&self.root.buffers, buffer, "buffer")?.uri {
            None => self.chunk.as_deref().context("its binary chunk is missing")?,
            Some(uri) => cached(&self.buffers[buffer], || {
                let bytes = embedded(uri).unwrap_or_else(|| self.beside(&unescape(uri)))?;
                self.spend(bytes.len())?;
                Ok(bytes)
            })?,
        };
        bytes.get(offset..offset.saturating_add(length)).with_context(|| format!("buffer {buffer} is cut short"))
    }

    /// Any bytes pass for a buffer and would be copied into exports, so only the model's folder counts.
    fn beside(&self, name: &str) -> Result<Vec<u8>> {
        let inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(inside, "its buffer {name} lies outside its folder");
        file::read(&self.path.with_file_name(name), LIMIT_MB)
    }
}

fn cached(cell: &OnceCell<Vec<u8>>, load: impl FnOnce() -> Result<Vec<u8>>) -> Result<&[u8]> {
    match cell.get() {
        Some(bytes) => Ok(bytes),
        None => load().map(|bytes| &cell.get_or_init(|| bytes)[..]),
    }
}

/// The content of a `data:` URI, or `None` for any other.
pub fn embedded(uri: &str) -> Option<Result<Vec<u8>>> {
    let (_, text) = uri.strip_prefix("data:")?.split_once(',')?;
    Some(base64::engine::general_purpose::STANDARD.decode(text).context("its embedded data is not base64"))
}

pub fn unescape(uri: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(uri).decode_utf8_lossy()
}

fn unpack(packed: &Meshopt, bytes: &[u8]) -> Result<Vec<u8>> {
    use meshopt::ffi;
    let (count, stride) = (packed.count, packed.byte_stride);
    let decode = match (packed.mode.as_str(), stride) {
        ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => ffi::meshopt_decodeVertexBuffer,
        ("TRIANGLES", 2 | 4) if count % 3 == 0 => ffi::meshopt_decodeIndexBuffer,
        ("INDICES", 2 | 4) => ffi::meshopt_decodeIndexSequence,
        (mode, _) => bail!("mode {mode} does not go with {count} elements of {stride} bytes"),
    };
    let mut words = vec![0_u32; (count * stride).div_ceil(4)];
    // SAFETY: `words` is aligned and holds `count` elements of `stride` bytes, and both are as the
    // decoder demands. The crate's safe wrappers need the stride at compile time.
    let status = unsafe { decode(words.as_mut_ptr().cast(), count, stride, bytes.as_ptr(), bytes.len()) };
    ensure!(status == 0, "it does not decode");
    match (packed.filter.as_deref(), stride) {
        (None | Some("NONE"), _) => {}
        (Some("OCTAHEDRAL"), 4) => meshopt::decode_filter_oct::<i8>(bytemuck::cast_slice_mut(&mut words)),
        (Some("OCTAHEDRAL"), 8) => meshopt::decode_filter_oct::<i16>(bytemuck::cast_slice_mut(&mut words)),
        (Some("COLOR"), 4) => meshopt::decode_filter_color::<i8>(bytemuck::cast_slice_mut(&mut words)),
        (Some("COLOR"), 8) => meshopt::decode_filter_color::<i16>(bytemuck::cast_slice_mut(&mut words)),
        (Some("EXPONENTIAL"), _) => meshopt::decode_filter_exp::<1>(bytemuck::cast_slice_mut(&mut words)),
        (Some(filter), _) => bail!("filter {filter} does not go with a mesh's elements of {stride} bytes"),
    }
    Ok(bytemuck::cast_slice(&words)[..count * stride].to_vec())
}
