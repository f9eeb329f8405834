//! A live show, and the handle that drives it.
//!
//! Each camera has a [`lane`]: a capture thread and a worker. A worker fuses its own view and sends
//! the pose, under the lock of the one [`stage`], so no thread stands between a view and its
//! datagram. The [`supervisor`] fills the gaps when no view comes. Locks are taken in the order
//! `applying`, `setup`, `stage`, a lane's.

mod calibrator;
mod commands;
mod governor;
mod lane;
pub(super) mod lanes;
mod meter;
mod performer;
mod stage;
mod status;
mod supervisor;

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use parking_lot::Mutex;

use self::calibrator::Calibrator;
use self::lanes::Lanes;
use self::performer::{Cast, Performer};
use self::stage::Stage;
pub use self::status::{CalibrationStatus, CameraStatus, Preview, Status, Warning};
use super::setup;
use crate::avatar::Avatar;
use crate::body::Skeleton;
use crate::calibrate::Calibration;
use crate::capture::Source;
use crate::config::Config;
use crate::motion::Pose;
use crate::output::Viewer;
use crate::pose::Models;

/// A running show. Clones share it, and any thread may call any method. Methods that read or write
/// files can take seconds, and the show goes on meanwhile.
#[derive(Clone)]
pub struct Engine(Arc<Show>);

struct Show {
    /// Held from the start to the end of a change of config.
    applying: Mutex<()>,
    setup: Mutex<Setup>,
    stage: Arc<Mutex<Stage>>,
    viewer: Viewer,
}

#[derive(Default)]
struct Setup {
    config: Config,
    lanes: Lanes,
    models: Option<Models>,
    /// Whether an operator has changed the config, after which only the operator ends the show.
    attended: bool,
}

impl Setup {
    fn status(&self, stage: &Stage) -> Status {
        Status::new(&self.config, &self.lanes, stage)
    }
}

impl Engine {
    /// Starts a show. Without cameras it waits for [`Engine::apply`]. A camera that is absent is
    /// not an error: it is reported, and used when it appears.
    pub fn start(config: Config) -> Result<Self> {
        let (cast, change) = std::thread::scope(|scope| {
            let change = scope.spawn(|| Change::new(&Config::default(), config.clone(), None));
            (Cast::new(&config, None), change.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (change, viewer) = (change?, Viewer::new());
        let stage = Arc::new(Mutex::new(Stage::new(Performer::new(cast?, viewer.clone()), viewer.clone())));
        let engine = Self(Arc::new(Show { applying: Mutex::default(), setup: Mutex::default(), stage, viewer }));
        if let Some(path) = &config.output.record {
            engine.begin_take(path, &config)?;
        }
        engine.make(change);
        let show = Arc::downgrade(&engine.0);
        std::thread::Builder::new().name("supervisor".into()).spawn(move || supervisor::supervise(&show))?;
        Ok(engine)
    }

    /// Changes any settings but `[console]` and `record`, which count only at the start. What is
    /// unchanged carries on. After an error, nothing has changed.
    pub fn apply(&self, config: Config) -> Result<()> {
        let _applying = self.0.applying.lock();
        let (before, models) = (self.config(), self.0.setup.lock().models.clone());
        let same_avatar = (&before.avatar, &before.bones) == (&config.avatar, &config.bones);
        let same_outputs = same_avatar && before.output == config.output;
        let cast = (!same_outputs).then(|| Cast::new(&config, same_avatar.then(|| self.avatar()))).transpose()?;
        let change = Change::new(&before, config, models)?;
        // Freeing an avatar takes a while, so the old one outlives the lock.
        let _old = cast.map(|cast| self.0.stage.lock().performer.recast(cast));
        self.0.setup.lock().attended = true;
        self.make(change);
        Ok(())
    }

    fn make(&self, Change { config, models, calibration, dancer_changed }: Change) {
        let mut setup = self.0.setup.lock();
        let mut stage = self.0.stage.lock();
        let is_calibrating = !matches!(stage.calibrator, Calibrator::Off);
        let fusion_changed = std::mem::replace(&mut stage.fusion, config.fusion) != config.fusion;
        if let Some(calibration) = calibration {
            stage.unsuited = vec![None; config.cameras.len()];
            (stage.verdict, stage.unsaved, stage.event, stage.refusal) = Default::default();
            stage.set_calibration(calibration.as_ref());
            let is_needed = calibration.is_none() && !config.cameras.is_empty();
            stage.calibrator = if is_needed { Calibrator::Waiting(countdown(&config)) } else { Calibrator::Off };
        } else if dancer_changed || fusion_changed {
            if let Some(old) = stage.tracker.as_ref().map(|tracker| tracker.calibration()) {
                let dancer = setup::dancer(&config, old.dancer).unwrap_or(old.dancer);
                stage.set_calibration(Some(&Calibration { dancer, ..old }));
            }
            if is_calibrating && dancer_changed {
                stage.calibrator = Calibrator::Waiting(countdown(&config));
            }
        }
        drop(stage);
        match &models {
            Some(models) => setup.lanes.arrange(&config, models, self.0.stage.clone()),
            None => setup.lanes = Lanes::default(),
        }
        (setup.config, setup.models) = (config, models);
    }

    /// The settings in force.
    pub fn config(&self) -> Config {
        self.0.setup.lock().config.clone()
    }

    /// How the show is going.
    pub fn status(&self) -> Status {
        let setup = self.0.setup.lock();
        setup.status(&self.0.stage.lock())
    }

    /// A camera's latest frame and view.
    pub fn preview(&self, camera: usize) -> Option<Preview> {
        self.0.setup.lock().lanes.iter().nth(camera)?.health.lock().preview.clone()
    }

    /// The skeleton that was last sent.
    pub fn skeleton(&self) -> Option<Skeleton> {
        self.0.stage.lock().performer.shown.clone()
    }

    /// The avatar's pose that was last sent; it has no rotations before the first.
    pub fn pose(&self) -> Pose {
        self.0.stage.lock().performer.pose.clone()
    }

    /// The avatar.
    pub fn avatar(&self) -> Arc<Avatar> {
        self.0.stage.lock().performer.cast.avatar.clone()
    }

    /// The cameras and the dancer as they are now.
    pub fn calibration(&self) -> Option<Calibration> {
        self.0.stage.lock().tracker.as_ref().map(|tracker| tracker.calibration())
    }

    /// The 3D view, to be served.
    pub fn viewer(&self) -> &Viewer {
        &self.0.viewer
    }

    /// How a show that nobody has changed came to an end by itself: its files are over, or it has
    /// a fault that waiting cannot cure.
    pub fn outcome(&self) -> Option<Result<()>> {
        let setup = self.0.setup.lock();
        if setup.attended {
            return None;
        }
        let stage = self.0.stage.lock();
        let refusal = stage.unsuited.iter().chain([&stage.refusal]).flatten().next();
        if let Some(refusal) = refusal.filter(|_| !setup.config.is_live()) {
            return Some(Err(anyhow!("{refusal}")));
        }
        Some(setup.lanes.outcome()?.and_then(|()| match stage.calibrator.guidance() {
            Some(guidance) if stage.tracker.is_none() => bail!(
                "the videos ended before the cameras were calibrated ({}); run `duetcap calibrate` on them first",
                guidance.message
            ),
            _ => Ok(()),
        }))
    }

    /// Closes the cameras and the take.
    pub fn stop(&self) -> Result<()> {
        let _applying = self.0.applying.lock();
        self.0.setup.lock().lanes = Lanes::default();
        self.stop_recording().map(drop)
    }
}

/// A new config, with everything that can fail or take long already done.
struct Change {
    config: Config,
    models: Option<Models>,
    /// What replaces the calibration, if the cameras or their file changed.
    calibration: Option<Option<Calibration>>,
    dancer_changed: bool,
}

impl Change {
    fn new(before: &Config, mut config: Config, models: Option<Models>) -> Result<Self> {
        config.cameras.iter_mut().for_each(|camera| camera.source = camera.source.pinned());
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

/// Files need no time for the dancer to walk on.
fn countdown(config: &Config) -> f64 {
    if config.is_live() { config.countdown } else { 0.0 }
}
