//! Reading and writing whole files, with errors that name them.

use std::fs::{self, File};
use std::io::{BufWriter, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// The extension in lower case, or an empty string.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Reads a file of at most `limit_mb` megabytes.
pub fn read(path: &Path, limit_mb: u64) -> Result<Vec<u8>> {
    let load = || {
        let (file, limit) = (File::open(path)?, limit_mb << 20);
        let length = file.metadata()?.len();
        let mut bytes = Vec::new();
        if length <= limit {
            // A pipe or a device has no length, so the read is bounded too.
            bytes.reserve(length as usize);
            file.take(limit + 1).read_to_end(&mut bytes)?;
        }
        ensure!(length.max(bytes.len() as u64) <= limit, "it is larger than the limit of {limit_mb} MB");
        Ok(bytes)
    };
    load().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a text file of at most `limit_mb` megabytes: UTF-8, or what its byte order mark says.
pub fn read_text(path: &Path, limit_mb: u64) -> Result<String> {
    let bytes = read(path, limit_mb)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "cannot read {}: it is not UTF-8 text; save it as UTF-8", path.display());
    Ok(text.into_owned())
}

/// Checks, before any long work, that a file can be written and is not one of the inputs.
pub fn check_output(path: &Path, inputs: &[&Path]) -> Result<()> {
    let check = || {
        ensure!(!path.is_dir(), "it is a folder");
        let is_same = |input: &&Path| matches!((input.canonicalize(), path.canonicalize()), (Ok(a), Ok(b)) if a == b);
        ensure!(!inputs.iter().any(is_same), "it is an input");
        tempfile::tempfile_in(nearest_folder(path)?)?;
        Ok(())
    };
    check().with_context(|| format!("cannot write {}", path.display()))
}

/// The nearest folder above a file that exists already.
pub fn nearest_folder(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path)?
        .ancestors()
        .skip(1)
        .find(|folder| folder.exists())
        .context("it has no folder")?
        .into())
}

/// Writes a file whole or not at all, creating its folder if needed.
pub fn write(path: &Path, content: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let save = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Created like any other file, since a temporary file's own permissions are private.
        let draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
        let mut writer = BufWriter::new(draft.as_file());
        content(&mut writer)?;
        writer.into_inner().map_err(|error| error.into_error())?.sync_data()?;
        draft.persist(path).map_err(|error| error.error)?;
        anyhow::Ok(())
    };
    save().with_context(|| format!("cannot write {}", path.display()))
}
