//! The calibration TOML of Anipose and Pose2Sim, which we write, and Caliscope's variants of it.
//!
//! Each camera is a table. What those tools do not know goes under `[metadata]`, which they skip.

mod entry;
mod matching;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use self::entry::Entry;
use super::file;
use crate::body::{BoneLengths, Dancer};
use crate::calibrate::{Calibration, use_first_clock};
use crate::camera::{Camera, Lens};

/// The version of our additions. It rises only when an older release would misread them.
const VERSION: u32 = 1;
/// A hundred cameras take 50 kB.
const SIZE_LIMIT_MB: u64 = 4;
/// No camera stands this many metres from the origin, nor this few millimetres.
const MILLIMETRE_DISTANCE: f64 = 100.0;

/// A video feed that needs a camera from the file.
#[derive(Clone, Debug)]
pub struct Feed {
    /// A device's name, a video's file stem, or the name of the camera that the user chose.
    pub name: String,
    /// The width and height of its frames, if it has delivered any.
    pub size: Option<[u32; 2]>,
}

/// A calibration file, before its cameras are matched to feeds.
#[derive(Clone, Debug)]
pub struct CalibrationFile {
    path: PathBuf,
    entries: Vec<Entry>,
    additions: Additions,
}

/// The table `[metadata.duetcap]`. Its lists follow the order of the cameras in the file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Additions {
    version: u32,
    levelled: bool,
    recorded: bool,
    mirrored: Vec<bool>,
    time_drift: Vec<f64>,
    dancer: Dancer,
}

/// Reads a calibration file.
pub fn read(path: &Path) -> Result<CalibrationFile> {
    let text = file::read_text(path, SIZE_LIMIT_MB)?;
    parse(&text, path).with_context(|| format!("cannot read the calibration {}", path.display()))
}

/// Writes a calibration, whole or not at all.
pub fn write(path: &Path, calibration: &Calibration) -> Result<()> {
    let additions = Additions {
        version: VERSION,
        levelled: calibration.levelled,
        recorded: calibration.recorded,
        mirrored: calibration.cameras.iter().map(|camera| camera.mirrored).collect(),
        time_drift: calibration.cameras.iter().map(|camera| camera.time_drift).collect(),
        dancer: calibration.dancer,
    };
    let mut root = Table::new();
    // Anipose sorts the keys as text, so they all get the same number of digits.
    let digits = calibration.cameras.len().saturating_sub(1).to_string().len();
    for (index, camera) in calibration.cameras.iter().enumerate() {
        root.insert(format!("cam_{index:0digits$}"), entry::table(camera)?);
    }
    save(path, root, additions)
}

/// Reads the dancer from a saved dancer's file, or from a calibration of ours.
pub fn read_dancer(path: &Path) -> Result<Dancer> {
    let text = file::read_text(path, SIZE_LIMIT_MB)?;
    let dancer = || {
        let dancer = additions(&text.parse()?)?.dancer;
        ensure!(dancer != Dancer::default(), "it holds no dancer; save one with `duetcap calibrate --save-dancer`");
        Ok(dancer)
    };
    dancer().with_context(|| format!("cannot read a dancer from {}", path.display()))
}

/// Writes a dancer's height and bone lengths: a calibration file without cameras.
pub fn write_dancer(path: &Path, dancer: &Dancer) -> Result<()> {
    let additions = Additions { version: VERSION, dancer: *dancer, ..Additions::default() };
    let mut table = Table::try_from(additions)?;
    table.retain(|key, _| matches!(key, "version" | "dancer"));
    save(path, Table::new(), table)
}

impl CalibrationFile {
    /// The cameras of these feeds, in their order, with lenses scaled to their frames.
    pub fn calibration(&self, feeds: &[Feed]) -> Result<Calibration> {
        let mut cameras = self.for_each_feed(feeds, |feed, index, lens| {
            let entry = &self.entries[index];
            let Some(camera_from_world) = entry.camera_from_world else {
                bail!("camera {} has no rotation and translation; give the file to `calibrate --lenses`", entry.name);
            };
            Ok(Camera {
                name: feed.name.clone(),
                lens,
                camera_from_world,
                time_offset: entry.time_offset,
                time_drift: self.additions.time_drift.get(index).copied().unwrap_or_default(),
                mirrored: self.additions.mirrored.get(index).copied().unwrap_or_default(),
            })
        })?;
        use_first_clock(&mut cameras);
        let Additions { dancer, levelled, recorded, .. } = self.additions;
        Ok(Calibration { cameras, dancer, levelled, recorded })
    }

    /// The lenses of these feeds, in their order, scaled to their frames.
    pub fn lenses(&self, feeds: &[Feed]) -> Result<Vec<Lens>> {
        self.for_each_feed(feeds, |_, _, lens| Ok(lens))
    }

    fn for_each_feed<T>(&self, feeds: &[Feed], make: impl Fn(&Feed, usize, Lens) -> Result<T>) -> Result<Vec<T>> {
        let all = || -> Result<Vec<T>> {
            let indices = matching::assign(&self.entries, feeds)?;
            let one = |(index, feed)| make(feed, index, matching::fit_lens(&self.entries[index], feed)?);
            indices.into_iter().zip(feeds).map(one).collect()
        };
        all().with_context(|| format!("cannot use the calibration {}", self.path.display()))
    }
}

fn parse(text: &str, path: &Path) -> Result<CalibrationFile> {
    let root: Table = text.parse()?;
    let additions = additions(&root)?;
    let tables = root.get("cameras").and_then(Value::as_table).unwrap_or(&root);
    let mut entries = Vec::new();
    for (key, value) in tables.iter().filter(|(_, value)| entry::is_camera(value)) {
        entries.push(Entry::parse(key, value).with_context(|| format!("in [{key}]"))?);
    }
    ensure!(!entries.is_empty(), "it holds no camera: expected tables with `size` and `matrix`");

    let mut poses: Vec<_> = entries.iter_mut().filter_map(|entry| entry.camera_from_world.as_mut()).collect();
    if poses.iter().any(|pose| pose.translation.vector.norm() > MILLIMETRE_DISTANCE) {
        poses.iter_mut().for_each(|pose| pose.translation.vector /= 1000.0);
    }
    Ok(CalibrationFile { path: path.to_owned(), entries, additions })
}

fn additions(root: &Table) -> Result<Additions> {
    let Some(table) = root.get("metadata").and_then(|metadata| metadata.get("duetcap")) else {
        return Ok(Additions::default());
    };
    let version = table.get("version").and_then(Value::as_integer).unwrap_or_default();
    ensure!(version <= i64::from(VERSION), "a newer duetcap wrote it (version {version}); update duetcap");
    let additions: Additions = table.clone().try_into().context("in [metadata.duetcap]")?;
    ensure!(additions.time_drift.iter().all(|drift| drift.abs() < 0.5), "`time_drift` must be close to 0");
    let Dancer { height, lengths } = additions.dancer;
    ensure!(height.is_none_or(|height| (0.5..=2.8).contains(&height)), "the dancer's `height` must be in metres");
    let mut lengths = lengths.into_iter().flat_map(BoneLengths::to_array);
    ensure!(lengths.all(|length| (0.02..1.5).contains(&length)), "the dancer's `lengths` must be in metres");
    Ok(additions)
}

fn save(path: &Path, mut root: Table, additions: impl Serialize) -> Result<()> {
    let metadata = Table::from_iter([("duetcap".to_owned(), Value::try_from(additions)?)]);
    root.insert("metadata".to_owned(), metadata.into());
    file::write(path, |writer| Ok(write!(writer, "{root}")?))
}
