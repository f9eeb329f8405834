//! Rig JSON: a rig's joints in the mesh file's own coordinates, for reading, editing and loading back.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nalgebra::Vector3;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::file;
use crate::rig::{Edits, Rig};

const VERSION: u32 = 1;
/// Far more than the most joints that a rig may have take.
const LIMIT_MB: u64 = 8;

/// Writes the joints, one to a line.
pub fn write(path: &Path, rig: &Rig) -> Result<()> {
    let joints = rig.joints();
    let table = |value: &dyn Fn(usize) -> serde_json::Result<String>| {
        let line = |index: usize| Ok(format!("    {}: {}", json!(joints[index].name), value(index)?));
        (0..joints.len()).map(line).collect::<Result<Vec<_>>>().map(|lines| lines.join(",\n"))
    };
    let positions = table(&|index| Ok(serde_json::to_string(&joints[index].position)?.replace(',', ", ")))?;
    let parents = table(&|index| serde_json::to_string(&joints[index].parent.map(|parent| &joints[parent].name)))?;
    let [x, y, z] = rig.up().map(|part| part + 0.0).into();
    file::write(path, |writer| {
        writeln!(writer, "{{\n  \"version\": {VERSION},\n  \"up\": [{x}, {y}, {z}],")?;
        Ok(writeln!(writer, "  \"joints\": {{\n{positions}\n  }},\n  \"parents\": {{\n{parents}\n  }}\n}}")?)
    })
}

/// Other keys are left alone, so that files from other tools load.
#[derive(Deserialize)]
struct Stored {
    version: Option<u32>,
    up: Option<Vector3<f32>>,
    joints: Map<String, Value>,
    parents: Option<Map<String, Value>>,
}

/// Reads a whole rig, or only the joints that are to move.
pub fn read(path: &Path) -> Result<Edits> {
    let text = file::read_text(path, LIMIT_MB)?;
    let parse = || {
        let stored: Stored = serde_json::from_str(&text)?;
        ensure!(stored.version.unwrap_or(VERSION) <= VERSION, "it is from a newer duetcap; update this one");
        Ok(Edits {
            up: stored.up,
            joints: entries(stored.joints, "[x, y, z]")?,
            parents: stored.parents.map(|parents| entries(parents, "a joint's name or null")).transpose()?,
        })
    };
    parse().with_context(|| format!("cannot read {}", path.display()))
}

fn entries<T: serde::de::DeserializeOwned>(table: Map<String, Value>, form: &str) -> Result<Vec<(String, T)>> {
    let entry = |(name, value): (String, Value)| {
        let value =
            serde_json::from_value(value).ok().with_context(|| format!("the value of {name} must be {form}"))?;
        Ok((name, value))
    };
    table.into_iter().map(entry).collect()
}
