//! The files named by `-o`: an extension chooses each one's format.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::avatar::Avatar;
use crate::body::Skeleton;
use crate::camera::Camera;
use crate::formats::{csv, file};
use crate::frame::Frame;
use crate::motion::Motion;
use crate::view::View;

/// A tracked dance.
#[derive(Clone, Debug, Default)]
pub struct Tracked {
    /// The time of each row, rising from 0.
    pub times: Vec<f64>,
    /// The dancer at each of those times, once seen.
    pub skeletons: Vec<Option<Skeleton>>,
    /// The cameras that saw it.
    pub cameras: Vec<Camera>,
}

/// Output files that have been checked and are yet to be written.
pub struct Files {
    paths: Vec<PathBuf>,
}

impl Files {
    /// Checks the outputs' names, before any long work.
    pub fn create(outputs: &[PathBuf], _inputs: &[&Path]) -> Result<Self> {
        for path in outputs {
            ensure!(file::extension(path) == "csv", "cannot write {}: use .csv", path.display());
        }
        Ok(Self { paths: outputs.to_vec() })
    }

    /// Whether any of the formats shows an avatar.
    pub fn needs_avatar(&self) -> bool {
        false
    }

    /// Offers a camera's frame, and what was found in it, to the formats that show pictures.
    pub fn picture(&self, _time: f64, _frame: &Frame, _view: &View) {}

    /// Writes a tracked dance.
    pub fn write_tracked(self, tracked: &Tracked, _avatar: Option<&Avatar>) -> Result<()> {
        for path in &self.paths {
            file::write(path, |out| Ok(csv::write(out, &tracked.times, &tracked.skeletons)?))?;
        }
        Ok(())
    }

    /// Writes an avatar's motion.
    pub fn write_motion(self, _avatar: &Avatar, _motion: &Motion) -> Result<()> {
        anyhow::bail!("an avatar's motion cannot be written yet")
    }
}
