//! A live show, and the handle that drives it.
//!
//! Each camera has a [`lane`]: a capture thread and a worker. A worker fuses its own view and sends
//! the pose, under the lock of the one [`stage`], so no thread stands between a view and its
//! datagram. The [`supervisor`] fills the gaps when no view comes. Locks are taken in the order
//! `applying`, `setup`, `stage`, a lane's.

mod calibrator;
mod change;
mod commands;
mod governor;
mod lane;
pub(super) mod lanes;
mod meter;
mod performer;
pub(super) mod sink;
mod stage;
mod starter;
mod status;
mod supervisor;

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use parking_lot::Mutex;

use self::change::Change;
pub use self::lane::Preview;
use self::lanes::Lanes;
use self::performer::{Cast, Performer};
use self::stage::Stage;
pub use self::status::{CalibrationStatus, CameraStatus, Status, Warning};
use crate::avatar::Avatar;
use crate::body::Skeleton;
use crate::calibrate::Calibration;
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
            engine.record_to(path, &config)?;
        }
        engine.make(change);
        let show = Arc::downgrade(&engine.0);
        std::thread::Builder::new().name("supervisor".into()).spawn(move || supervisor::supervise(&show))?;
        Ok(engine)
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
