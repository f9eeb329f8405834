//! What an operator does during a show.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use nalgebra::Translation3;
use tracing::info;

use super::Engine;
use super::calibrator::Calibrator;
use super::stage::Take;
use crate::body::{Joint, Tracking};
use crate::config::Config;
use crate::formats::{calibration, file};
use crate::motion::Pose;
use crate::take::{Options, Recorder};

const UNCALIBRATED: &str = "the cameras are not calibrated yet";

impl Engine {
    /// Starts a calibration after the config's countdown. Tracking goes on under the old one until
    /// the new one is good.
    pub fn calibrate(&self) -> Result<()> {
        let config = self.config();
        ensure!(config.cameras.len() >= 2, "calibrating takes two cameras");
        let mut stage = self.0.stage.lock();
        (stage.calibrator, stage.refusal) = (Calibrator::waiting(&config), None);
        Ok(())
    }

    /// Abandons a calibration, and keeps the old one.
    pub fn cancel_calibration(&self) {
        self.0.stage.lock().calibrator = Calibrator::Off;
    }

    /// Writes the calibration, and makes it the config's.
    pub fn save_calibration(&self, path: &Path) -> Result<()> {
        let _applying = self.0.applying.lock();
        ensure!(file::extension(path) == "toml", "cannot write {}: a calibration's name ends in .toml", path.display());
        calibration::write(path, &self.calibration().context(UNCALIBRATED)?)?;
        self.0.setup.lock().config.calibration = Some(path.into());
        self.0.stage.lock().unsaved = false;
        Ok(())
    }

    /// Writes the dancer's height and bone lengths.
    pub fn save_dancer(&self, path: &Path) -> Result<()> {
        ensure!(file::extension(path) == "toml", "cannot write {}: a dancer's file ends in .toml", path.display());
        let dancer = self.calibration().context(UNCALIBRATED)?.dancer;
        ensure!(dancer.lengths.is_some(), "the dancer is still being measured; dance for a few more seconds");
        calibration::write_dancer(path, &dancer)
    }

    /// Forgets the dancer's bone lengths, so that the next seconds of dancing measure them again.
    pub fn measure_dancer(&self) {
        let mut stage = self.0.stage.lock();
        if let Some(mut calibration) = stage.tracker.as_ref().map(|tracker| tracker.calibration()) {
            calibration.dancer.lengths = None;
            stage.set_calibration(Some(&calibration));
        }
    }

    /// Starts recording the next numbered take in the config's `takes` folder, and returns its path.
    pub fn record(&self) -> Result<PathBuf> {
        let _applying = self.0.applying.lock();
        let config = self.config();
        self.begin_take(next_take(&config.output.takes), &config)
    }

    /// Records to a new file, or to the next numbered one in a folder.
    pub(super) fn record_to(&self, target: &Path, config: &Config) -> Result<PathBuf> {
        let is_folder = target.is_dir() || target.extension().is_none();
        self.begin_take(if is_folder { next_take(target) } else { target.into() }, config)
    }

    fn begin_take(&self, path: PathBuf, config: &Config) -> Result<PathBuf> {
        let is_recording = self.0.stage.lock().take.as_ref().is_some_and(|take| take.recorder.failure().is_none());
        ensure!(!is_recording, "a take is being recorded already");
        let time = self.0.stage.lock().clock();
        let recorder = Arc::new(Recorder::create(&path, time, Options { video: config.output.record_video })?);
        let mut stage = self.0.stage.lock();
        // Closing a failed take can wait for the disk, so it outlives the lock.
        let _failed = stage.take.replace(Take { path: path.clone(), recorder });
        stage.publish_cameras();
        drop(stage);
        info!("recording to {}", path.display());
        Ok(path)
    }

    /// Closes the take, if there is one, and returns its path.
    pub fn stop_recording(&self) -> Result<Option<PathBuf>> {
        let mut stage = self.0.stage.lock();
        // The dancer has been measured since the take began.
        stage.publish_cameras();
        let Some(Take { path, mut recorder }) = stage.take.take() else { return Ok(None) };
        drop(stage);
        // A worker may be handing it one last frame.
        let recorder = loop {
            match Arc::try_unwrap(recorder) {
                Ok(recorder) => break recorder,
                Err(shared) => recorder = shared,
            }
            std::thread::yield_now();
        };
        recorder.finish()?;
        info!("recorded {}", path.display());
        Ok(Some(path))
    }

    /// Freezes the avatar, or lets it follow the dancer again. A take records the dancer throughout.
    pub fn hold(&self, held: bool) {
        let performer = &mut self.0.stage.lock().performer;
        if std::mem::replace(&mut performer.held, held) && !held {
            performer.ease();
        }
    }

    /// Moves the stage's origin to the floor under the dancer.
    pub fn recentre(&self) -> Result<()> {
        let mut stage = self.0.stage.lock();
        let time = stage.clock();
        let tracker = stage.tracker.as_mut().context(UNCALIBRATED)?;
        let dancer = tracker.fuser.predict(time).filter(|dancer| dancer.tracking != Tracking::Lost);
        let pelvis = dancer.context("no camera sees the dancer")?.joints[Joint::Pelvis];
        let (mut calibration, old_from_new) = (tracker.calibration(), Translation3::new(pelvis.x, pelvis.y, 0.0));
        calibration.cameras.iter_mut().for_each(|camera| camera.camera_from_world *= old_from_new);
        stage.set_calibration(Some(&calibration));
        stage.unsaved = true;
        Ok(())
    }

    /// Sends this pose of the avatar to the viewer and the receivers in place of the dancer's, or
    /// with none goes back to the dancer. It works without cameras.
    pub fn show(&self, pose: Option<Pose>) -> Result<()> {
        let mut stage = self.0.stage.lock();
        if let Some(Pose { root, rotations }) = &pose {
            let bones = stage.performer.cast.avatar.bones.len();
            ensure!(
                rotations.len() == bones,
                "the pose has {} rotations for the avatar's {bones} bones",
                rotations.len()
            );
            let mut numbers = rotations.iter().flat_map(|rotation| &rotation.coords).chain(root);
            ensure!(numbers.all(|number| number.is_finite()), "the pose holds something that is not a number");
        }
        stage.performer.edited = pose;
        stage.send();
        Ok(())
    }
}

/// The path after the highest-numbered take in a folder, so that names sort by age.
fn next_take(folder: &Path) -> PathBuf {
    let names = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let numbers = names.filter_map(|name| name.to_str()?.strip_prefix("take-")?.strip_suffix(".mcap")?.parse().ok());
    folder.join(format!("take-{:03}.mcap", numbers.max().unwrap_or(0_u32).saturating_add(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_are_numbered_in_a_new_folder_with_a_dot_in_its_name() {
        let (root, mut config) = (tempfile::tempdir().unwrap(), Config::default());
        let folder = root.path().join("tour 2.0");
        config.output.takes.clone_from(&folder);
        let engine = Engine::start(config).unwrap();
        for name in ["take-001.mcap", "take-002.mcap"] {
            assert_eq!(engine.record().unwrap(), folder.join(name));
            engine.stop_recording().unwrap();
        }
    }
}
