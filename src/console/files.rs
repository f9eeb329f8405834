//! Choosing files on the show's machine from a browser that may be on another, and naming new ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Desk;
use super::call::Refusal;
use crate::formats::file;

/// More entries than anyone scrolls through. The page takes a typed path too.
const MOST_ENTRIES: usize = 2000;
/// Characters in a name, which with its extension then fits every file system's 255 bytes.
const LONGEST_NAME: usize = 60;

/// What a file is wanted for. No other files are listed.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Video,
    Avatar,
    Calibration,
    Dancer,
    Keyframes,
}

impl Kind {
    /// The folder beside the config in which to look first, and the extensions.
    fn habits(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Video => ("videos", &["mp4", "mov", "mkv", "avi", "webm", "m4v", "mts"]),
            Self::Avatar => ("avatars", &["vrm", "glb", "gltf", "pmx", "obj", "ply", "stl"]),
            Self::Calibration => ("calibration", &["toml"]),
            Self::Dancer => ("dancers", &["toml"]),
            Self::Keyframes => ("keyframes", &["toml"]),
        }
    }
}

#[derive(Deserialize)]
pub struct Search {
    kind: Kind,
    folder: Option<PathBuf>,
}

pub fn list(desk: &Desk, Search { kind, folder }: Search) -> Result<Json<Value>> {
    let (usual, extensions) = kind.habits();
    let usual = Some(desk.folder.join(usual)).filter(|usual| usual.is_dir());
    let folder = std::path::absolute(Path::new(".").join(folder.or(usual).unwrap_or_else(|| desk.folder.clone())))?;
    let entries = std::fs::read_dir(&folder).with_context(|| format!("cannot open {}", folder.display()))?;
    let describe = |path: PathBuf| {
        let (name, is_folder) = (path.file_name()?.to_str()?, path.is_dir());
        let is_wanted = !name.starts_with('.') && (is_folder || extensions.contains(&&*file::extension(&path)));
        let entry = json!({ "name": name, "path": path.to_str()?, "is_folder": is_folder });
        is_wanted.then(|| ((!is_folder, name.to_lowercase()), entry))
    };
    let mut entries: Vec<_> = entries.flatten().filter_map(|entry| describe(entry.path())).collect();
    entries.sort_by(|first, second| first.0.cmp(&second.0));
    Ok(Json(json!({
        "folder": folder.to_string_lossy(),
        "parent": folder.parent().map(Path::to_string_lossy),
        "home": dirs::home_dir().as_deref().map(Path::to_string_lossy),
        "left_out": entries.len().saturating_sub(MOST_ENTRIES),
        "entries": entries.into_iter().take(MOST_ENTRIES).map(|entry| entry.1).collect::<Value>(),
    })))
}

/// What the operator calls a file that is to be saved.
#[derive(Deserialize)]
pub struct Target {
    name: String,
    /// Whether a file of that name may be replaced.
    #[serde(default)]
    replace: bool,
}

impl Target {
    /// Has the file written inside the folder, and answers with its path.
    pub fn save(&self, folder: &Path, extension: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<Json<Value>> {
        let (name, ending) = (self.name.trim(), format!(".{extension}"));
        let name = name.strip_suffix(&ending).unwrap_or(name);
        let is_barred = |letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter);
        ensure!(
            (1..=LONGEST_NAME).contains(&name.chars().count()) && !name.starts_with('.') && !name.contains(is_barred),
            r#"give a name of up to {LONGEST_NAME} characters, with no dot in front and none of / \ : * ? " < > |"#
        );
        let path = folder.join(format!("{name}{ending}"));
        ensure!(self.replace || !path.exists(), Refusal::Exists(path.display().to_string()));
        write(&path)?;
        Ok(Json(json!({ "path": path.to_string_lossy() })))
    }
}

/// The first of a series of paths that is free.
pub fn numbered(path: impl Fn(u64) -> PathBuf) -> PathBuf {
    (1..).map(path).find(|path| !path.exists()).unwrap_or_default()
}
