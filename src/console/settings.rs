//! The show's config: reading, changing and saving it, and the webcams that it can name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use axum::Json;
use serde_json::{Map, Value, json};

use super::call::Nothing;
use super::{Desk, files};
use crate::capture::{self, Mode, Source};
use crate::config::Config;

/// Marks a stream's address from which a password has been left out.
const VEIL: &str = "#hidden-";

/// Each webcam's modes, by its name. They are kept, since a webcam that is in use cannot be asked.
pub type Modes = BTreeMap<String, Vec<Mode>>;

/// Where the config is saved, and what is there.
pub struct Store {
    file: Option<PathBuf>,
    saved: Config,
    /// The bytes last written here.
    written: Vec<u8>,
}

impl Store {
    pub fn new(file: Option<&Path>) -> Self {
        let saved = file.and_then(|file| Config::read(file).ok()).unwrap_or_default();
        Self { file: file.map(Into::into), saved, written: Vec::new() }
    }

    /// A config as it would be saved. What counts only at the start stays as the file has it, so
    /// that flags such as `--record` and `--listen` last for one run.
    fn lasting(&self, mut config: Config) -> Config {
        config.console.clone_from(&self.saved.console);
        config.output.record.clone_from(&self.saved.output.record);
        config
    }

    fn describe(&self, desk: &Desk) -> Result<Json<Value>> {
        let config = desk.engine.config();
        let unsaved = self.lasting(config.clone()) != self.saved || desk.engine.status().calibration.unsaved;
        let file = self.file.as_ref().map(|file| file.to_string_lossy());
        let kind = |camera: &capture::Settings| match camera.source {
            Source::Device(_) => "webcam",
            Source::File(_) => "file",
            Source::Stream(_) => "stream",
        };
        let kinds: Vec<_> = config.cameras.iter().map(kind).collect();
        Ok(Json(json!({ "config": public(config)?, "kinds": kinds, "file": file, "unsaved": unsaved })))
    }
}

pub fn read(desk: &Desk, _: Nothing) -> Result<Json<Value>> {
    desk.store.lock().describe(desk)
}

/// Applies a JSON merge patch (RFC 7396), so that two operators' changes do not undo each other.
pub fn change(desk: &Desk, patch: Map<String, Value>) -> Result<Json<Value>> {
    let _changing = desk.changing.lock();
    let before = desk.engine.config();
    let keys = patch.keys().map(|key| format!("`{key}`")).collect::<Vec<_>>().join(", ");
    let mut merged = serde_json::to_value(&before)?;
    merge(&mut merged, patch.into());
    let mut config: Config = serde_json::from_value(merged).with_context(|| format!("cannot change {keys}"))?;
    // `assets` names a library that the program loads, and the others are read once.
    let fixed = |config: &Config| {
        (config.version, config.console.clone(), config.pose.assets.clone(), config.output.record.clone())
    };
    ensure!(
        fixed(&config) == fixed(&before),
        "`version`, `console`, `pose.assets` and `output.record` can be set only in the config file"
    );
    let known = || before.cameras.iter().map(|camera| &camera.source).zip(1..);
    for camera in &mut config.cameras {
        if let Some((source, _)) = known().find(|&(source, number)| veiled(source, number) == camera.source) {
            camera.source = source.clone();
        }
        let is_veiled = matches!(&camera.source, Source::Stream(url) if url.contains(VEIL));
        ensure!(!is_veiled, "part of that address was hidden; type the whole of it");
    }
    desk.engine.apply(config)?;
    desk.store.lock().describe(desk)
}

/// Saves the config, and a calibration that is new. Nothing that this run did not write is lost.
pub fn save(desk: &Desk, _: Nothing) -> Result<Json<Value>> {
    let (_changing, mut store) = (desk.changing.lock(), desk.store.lock());
    let file = store.file.clone().context("the demo cannot be saved; start `duetcap run` to set up a show")?;
    if desk.engine.status().calibration.unsaved {
        let folder = desk.folder.join("calibration");
        desk.engine.save_calibration(&files::numbered(|number| folder.join(format!("cameras-{number:03}.toml"))))?;
    }
    if file.exists() && std::fs::read(&file).ok().as_ref() != Some(&store.written) {
        let copy = files::numbered(|number| file.with_added_extension(format!("{number}.bak")));
        std::fs::copy(&file, &copy).with_context(|| format!("cannot keep the old config as {}", copy.display()))?;
        if let Ok(edited) = Config::read(&file) {
            store.saved = edited;
        }
    }
    let config = store.lasting(desk.engine.config());
    config.write(&file)?;
    (store.saved, store.written) = (config, std::fs::read(&file)?);
    store.describe(desk)
}

pub fn save_dancer(desk: &Desk, target: files::Target) -> Result<Json<Value>> {
    target.save(&desk.folder.join("dancers"), "toml", |path| desk.engine.save_dancer(path))
}

pub fn devices(desk: &Desk, _: Nothing) -> Result<Json<Value>> {
    let (mut modes, config) = (desk.modes.lock(), desk.engine.config());
    let describe = |device: capture::Device| {
        let is_in_use = config.cameras.iter().any(|camera| camera.source == Source::Device(device.name.clone()));
        if !is_in_use && !modes.contains_key(&device.name) {
            modes.extend(device.modes().map(|found| (device.name.clone(), found)));
        }
        json!({ "index": device.index, "name": device.name, "modes": modes.get(&device.name) })
    };
    Ok(Json(capture::devices()?.into_iter().map(describe).collect()))
}

/// A config without its secrets.
fn public(mut config: Config) -> Result<Value> {
    config.cameras.iter_mut().zip(1..).for_each(|(camera, number)| camera.source = veiled(&camera.source, number));
    let mut public = serde_json::to_value(config)?;
    public.as_object_mut().map(|table| table.shift_remove("console"));
    Ok(public)
}

/// A source without any password. Its camera's number tells it from others that then look alike.
fn veiled(source: &Source, number: usize) -> Source {
    match source {
        Source::Stream(url) if source.has_secret() => {
            Source::Stream(format!("{}://{}{VEIL}{number}", url.split(':').next().unwrap_or_default(), source.name()))
        }
        _ => source.clone(),
    }
}

fn merge(target: &mut Value, patch: Value) {
    let Value::Object(patch) = patch else { return *target = patch };
    if !target.is_object() {
        *target = json!({});
    }
    for (key, value) in patch {
        if value.is_null() {
            target.as_object_mut().map(|table| table.shift_remove(&key));
        } else {
            merge(&mut target[key], value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_merges_tables_replaces_lists_and_removes_nulls() {
        let mut target = json!({ "kept": 1, "gone": 2, "list": [1, 2], "table": { "a": 1, "b": 2 }, "plain": 3 });
        merge(&mut target, json!({ "gone": null, "list": [3], "table": { "b": 4 }, "plain": { "c": 5, "d": null } }));
        assert_eq!(target, json!({ "kept": 1, "list": [3], "table": { "a": 1, "b": 4 }, "plain": { "c": 5 } }));
    }
}
