//! The keyframe file: [`Keyframes`] as TOML, with a version.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml::de::{DeTable, Deserializer};

use super::file;
use crate::animate::Keyframes;

/// The newest version, and the one of a file that states none.
const VERSION: i64 = 1;
/// Room for ten minutes of every bone at every frame.
const LIMIT_MB: u64 = 32;

/// Reads and checks a keyframe file.
pub fn read(path: &Path) -> Result<Keyframes> {
    parse(&file::read_text(path, LIMIT_MB)?).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads and checks a keyframe file's text.
pub fn parse(text: &str) -> Result<Keyframes> {
    let mut table = DeTable::parse(text)?;
    if let Some(version) = table.get_mut().remove("version") {
        let known = version.get_ref().as_integer().is_some_and(|version| version.as_str().parse() == Ok(VERSION));
        ensure!(known, "its version is not {VERSION}; a newer duetcap may read it");
    }
    let keyframes = Keyframes::deserialize(Deserializer::from(table)).map_err(|mut error| {
        error.set_input(Some(text));
        error
    })?;
    keyframes.check()?;
    Ok(keyframes)
}

/// The text of a keyframe file.
pub fn to_text(keyframes: &Keyframes) -> Result<String> {
    keyframes.check()?;
    Ok(format!("version = {VERSION}\n{}", toml::to_string(keyframes)?))
}

/// Writes a keyframe file.
pub fn write(path: &Path, keyframes: &Keyframes) -> Result<()> {
    file::write(path, |writer| Ok(writer.write_all(to_text(keyframes)?.as_bytes())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = include_str!("../../config/wave.keys.toml");

    #[test]
    fn what_is_written_reads_back() {
        let mut keyframes = parse(EXAMPLE).unwrap();
        keyframes.keys[0].rotations.insert("左 \"arm\".001".into(), [0.1, -20.0, 1e-9]);
        assert_eq!(parse(&to_text(&keyframes).unwrap()).unwrap(), keyframes);
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        for (text, cause) in [
            ("version = 2\nmorphs = 1", "version"),
            ("[[key]]\ntime = 0\nrotation.head = [0, 0, 1]", "unknown field `rotation`"),
            ("[[key]]\ntime = 0\nrotations.head = [0, 1]", "line 3"),
            ("[[key]]\ntime = 0\nrotations.head = [0, 0, 0, 1]", "three"),
            ("duration = 1\n[[key]]\ntime = 2", "duration"),
            ("", "no [[key]]"),
        ] {
            let error = format!("{:#}", parse(text).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
