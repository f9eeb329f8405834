//! Views from cameras that have no calibration yet.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use crossbeam_channel::{Receiver, Sender, bounded};

use super::files::schedule::Pass;
use super::files::videos::Videos;
use super::live::lanes::Lanes;
use super::live::sink::Sink;
use super::setup;
use crate::calibrate::{Calibration, Request};
use crate::config::Config;
use crate::frame::Frame;
use crate::pose::Models;
use crate::view::View;

/// How long live cameras get to send their first frames.
const PATIENCE: Duration = Duration::from_secs(10);
/// How often live cameras are checked on.
const POLL: Duration = Duration::from_millis(50);
/// Live views that may wait, a few seconds' worth, while the caller solves.
const BACKLOG: usize = 512;

/// The views of a config's cameras: every frame of files, or the newest of live cameras.
pub struct Views {
    config: Config,
    sizes: Vec<[u32; 2]>,
    input: Input,
}

enum Input {
    Files(Videos, Models),
    Live(Lanes, Receiver<View>),
}

impl Sink for Sender<View> {
    fn solved(&self, _: &Frame, view: &View, _: f64) {
        let _ = self.try_send(view.clone());
    }
}

impl Views {
    /// Opens the cameras, and waits for a frame from each.
    pub fn open(config: &Config) -> Result<Self> {
        ensure!(config.cameras.len() >= 2, "calibrating takes two cameras; give --camera twice");
        if !config.is_live() {
            let (mut videos, models) = (Videos::open(&config.cameras)?, Models::load(&config.pose)?);
            return Ok(Self { config: config.clone(), sizes: videos.sizes()?, input: Input::Files(videos, models) });
        }
        let ((sender, views), mut lanes) = (bounded(BACKLOG), Lanes::default());
        lanes.arrange(config, &Models::load(&config.pose)?, Arc::new(sender));
        let start = Instant::now();
        loop {
            if let Some(sizes) = lanes.sizes() {
                return Ok(Self { config: config.clone(), sizes, input: Input::Live(lanes, views) });
            } else if let Some(fault) = lanes.iter().find_map(|lane| lane.health.lock().fault.clone()) {
                bail!(fault);
            }
            ensure!(start.elapsed() < PATIENCE, "a camera sends no frames; check it with `duetcap doctor`");
            std::thread::sleep(POLL);
        }
    }

    /// Whether the views come at their own pace and may never end.
    pub fn is_live(&self) -> bool {
        matches!(self.input, Input::Live(..))
    }

    /// What the config already tells the calibration.
    pub fn request(&self) -> Result<Request> {
        setup::request(&self.config, &self.sizes).inspect(setup::mention_assumed_height)
    }

    /// The config's calibration, if it has one, fitted to the cameras' frames.
    pub fn calibration(&self) -> Result<Option<Calibration>> {
        setup::calibration(&self.config, &self.sizes)
    }

    /// Delivers views until the files end or `on_view` breaks.
    pub fn each(self, mut on_view: impl FnMut(&View) -> ControlFlow<()> + Send) -> Result<()> {
        match self.input {
            Input::Files(videos, models) => {
                let pass = Pass { models: &models, quality: self.config.pose.quality, pictures: None };
                pass.run(videos, &[], &mut |view| on_view(&view))
            }
            Input::Live(lanes, views) => {
                while !views.recv_timeout(POLL).is_ok_and(|view| on_view(&view).is_break()) {
                    lanes.watch();
                    if let Some(outcome) = lanes.outcome() {
                        return outcome;
                    }
                }
                Ok(())
            }
        }
    }
}
