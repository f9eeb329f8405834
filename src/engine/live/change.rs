//! Changing a show's config while it runs.

use anyhow::Result;

use super::Engine;
use super::calibrator::Calibrator;
use super::lanes::Lanes;
use super::performer::Cast;
use crate::calibrate::Calibration;
use crate::capture::Source;
use crate::config::Config;
use crate::engine::setup;
use crate::pose::Models;

/// A new config, with everything that can fail or take long already done.
pub struct Change {
    config: Config,
    models: Option<Models>,
    /// What replaces the calibration, if the cameras or their file changed.
    calibration: Option<Option<Calibration>>,
    dancer_changed: bool,
}

impl Change {
    pub fn new(before: &Config, mut config: Config, models: Option<Models>) -> Result<Self> {
        // A webcam that was absent at first keeps its index: under a new name it would lose its calibration.
        let is_new = |source: &Source| before.cameras.iter().all(|camera| camera.source != *source);
        for camera in config.cameras.iter_mut().filter(|camera| is_new(&camera.source)) {
            camera.source = camera.source.pinned();
        }
        config.check()?;
        for camera in config.cameras.iter().filter(|camera| !before.cameras.contains(camera)) {
            camera.source.check()?;
        }
        let geometry = |config: &Config| -> Vec<(Source, _, _)> {
            config.cameras.iter().map(|camera| (camera.source.clone(), camera.rotation, camera.mirror)).collect()
        };
        let is_same = geometry(before) == geometry(&config) && before.calibration == config.calibration;
        let calibration = (!is_same).then(|| setup::calibration(&config, &[])).transpose()?;
        setup::request(&config, &[])?;
        let models = match models.filter(|_| before.pose == config.pose) {
            None if !config.cameras.is_empty() => Some(Models::load(&config.pose)?),
            models => models,
        };
        let dancer_changed = (before.height, &before.dancer) != (config.height, &config.dancer);
        Ok(Self { config, models, calibration, dancer_changed })
    }
}

impl Engine {
    /// Changes any settings but `[console]` and `record`, which count only at the start. What is
    /// unchanged carries on. After an error, nothing has changed.
    pub fn apply(&self, config: Config) -> Result<()> {
        let _applying = self.0.applying.lock();
        let (before, models) = (self.config(), self.0.setup.lock().models.clone());
        let same_avatar = (&before.avatar, &before.bones) == (&config.avatar, &config.bones);
        let same_receivers = before.output.vmc == config.output.vmc && before.output.vrchat == config.output.vrchat;
        let recast = || Cast::new(&config, same_avatar.then(|| self.avatar()));
        let cast = (!same_avatar || !same_receivers).then(recast).transpose()?;
        let change = Change::new(&before, config, models)?;
        // Freeing an avatar takes a while, so the old one outlives the lock.
        let _old = cast.map(|cast| self.0.stage.lock().performer.recast(cast));
        self.0.setup.lock().attended = true;
        self.make(change);
        Ok(())
    }

    pub(super) fn make(&self, Change { config, models, calibration, dancer_changed }: Change) {
        let mut setup = self.0.setup.lock();
        let mut stage = self.0.stage.lock();
        let is_calibrating = !matches!(stage.calibrator, Calibrator::Off);
        let fusion_changed = std::mem::replace(&mut stage.fusion, config.fusion) != config.fusion;
        if let Some(calibration) = calibration {
            stage.unsuited = vec![None; config.cameras.len()];
            (stage.verdict, stage.unsaved, stage.event, stage.refusal) = Default::default();
            stage.set_calibration(calibration.as_ref());
            let is_needed = calibration.is_none() && !config.cameras.is_empty();
            stage.calibrator = if is_needed { Calibrator::waiting(&config) } else { Calibrator::Off };
        } else if dancer_changed || fusion_changed {
            if let Some(old) = stage.tracker.as_ref().map(|tracker| tracker.calibration()) {
                let dancer = setup::dancer(&config, old.dancer).unwrap_or(old.dancer);
                stage.set_calibration(Some(&Calibration { dancer, ..old }));
            }
            if is_calibrating && dancer_changed {
                stage.calibrator = Calibrator::waiting(&config);
            }
        }
        drop(stage);
        match &models {
            Some(models) => setup.lanes.arrange(&config, models, self.0.stage.clone()),
            None => setup.lanes = Lanes::default(),
        }
        (setup.config, setup.models) = (config, models);
    }
}
