//! Calibrating outside a show, from the cameras' views alone.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use crossbeam_channel::{Receiver, Sender, bounded};
use tracing::info;

use super::files::schedule::{Follower, Pass};
use super::files::videos::Videos;
use super::live::lanes::Lanes;
use super::live::sink::Sink;
use super::setup;
use crate::calibrate::{self, Calibration, Collector, Session, Solution};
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
/// Seconds of live views from which a dancer is measured, after the countdown.
const MEASURING_SECONDS: f64 = 10.0;
/// The least seconds between two prompts to the dancer.
const PROMPT_INTERVAL: f64 = 1.0;

/// The views of a config's cameras: the frames of files, or the newest of live cameras.
pub struct Views {
    config: Config,
    sizes: Vec<[u32; 2]>,
    input: Input,
}

enum Input {
    Files(Files),
    Live(Live),
}

struct Files {
    videos: Videos,
    models: Models,
}

struct Live {
    lanes: Lanes,
    views: Receiver<View>,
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
            return Ok(Self {
                config: config.clone(),
                sizes: videos.sizes()?,
                input: Input::Files(Files { videos, models }),
            });
        }
        let ((sender, views), mut lanes) = (bounded(BACKLOG), Lanes::default());
        lanes.arrange(config, &Models::load(&config.pose)?, Arc::new(sender));
        let start = Instant::now();
        loop {
            if let Some(sizes) = lanes.sizes() {
                return Ok(Self { config: config.clone(), sizes, input: Input::Live(Live { lanes, views }) });
            } else if let Some(fault) = lanes.iter().find_map(|lane| lane.health.lock().fault.clone()) {
                bail!(fault);
            }
            ensure!(start.elapsed() < PATIENCE, "a camera sends no frames; check it with `duetcap doctor`");
            std::thread::sleep(POLL);
        }
    }

    /// The config's calibration, if it has one, fitted to the cameras' frames.
    pub fn calibration(&self) -> Result<Option<Calibration>> {
        setup::calibration(&self.config, &self.sizes)
    }

    /// Solves the cameras. Live ones first give the dancer `countdown` seconds to walk on.
    pub fn calibrate(self, countdown: f64) -> Result<Solution> {
        let request = setup::request(&self.config, &self.sizes).inspect(setup::mention_assumed_height)?;
        match self.input {
            Input::Files(files) => Ok(calibrate::solve(&files.sample(&self.config)?, &request)?),
            Input::Live(live) => live.guide(Session::new(request, countdown)),
        }
    }

    /// Measures the dancer with cameras that are calibrated already, after the same countdown.
    pub fn measure_dancer(self, saved: &Calibration, countdown: f64) -> Result<Calibration> {
        let views = match self.input {
            Input::Files(files) => files.sample(&self.config)?,
            Input::Live(live) => {
                info!("walk, turn and stretch in view of both cameras for {} s", countdown + MEASURING_SECONDS);
                live.sample(self.sizes.len(), countdown..countdown + MEASURING_SECONDS)?
            }
        };
        Ok(calibrate::measure_dancer(saved, &views, self.config.height)?)
    }
}

impl Files {
    /// Samples the whole of the videos.
    fn sample(self, config: &Config) -> Result<Vec<View>> {
        let mut sampler = Sampler { collector: Collector::new(self.videos.count()), length: self.videos.duration() };
        Pass { models: &self.models, quality: config.pose.quality, pictures: None }.run(
            self.videos,
            &[],
            &mut sampler,
        )?;
        Ok(sampler.collector.views())
    }
}

/// Collects from videos that last `length` seconds.
struct Sampler {
    collector: Collector,
    length: f64,
}

impl Follower for Sampler {
    fn push(&mut self, view: View, _: Option<&Frame>) -> ControlFlow<()> {
        self.collector.push(&view);
        ControlFlow::Continue(())
    }

    fn wants(&self, frame_time: f64) -> bool {
        self.collector.wants(frame_time, self.length)
    }
}

impl Live {
    /// Samples the views within a range of seconds after the first.
    fn sample(self, cameras: usize, seconds: Range<f64>) -> Result<Vec<View>> {
        let (mut collector, mut start) = (Collector::new(cameras), None);
        self.each(|view| {
            let elapsed = (view.time - *start.get_or_insert(view.time)).max(0.0);
            if seconds.contains(&elapsed) {
                collector.push(view);
            }
            if elapsed < seconds.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(collector.views())
    }

    /// Tells the dancer what to do until the calibration finishes by itself, or the feeds end.
    fn guide(self, mut session: Session) -> Result<Solution> {
        let (mut said, mut next_prompt, mut solution) = (String::new(), f64::MIN, None);
        self.each(|view| {
            session.push(view);
            if view.time >= next_prompt {
                let message = session.guidance().message;
                if message != said {
                    info!("{message}");
                }
                (said, next_prompt) = (message, view.time + PROMPT_INTERVAL);
            }
            solution = session.attempt().and_then(|attempt| session.conclude(attempt.run()));
            if solution.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(solution.map_or_else(|| session.finish(), Ok)?)
    }

    /// Delivers views until the feeds end or `on_view` breaks.
    fn each(self, mut on_view: impl FnMut(&View) -> ControlFlow<()>) -> Result<()> {
        while !self.views.recv_timeout(POLL).is_ok_and(|view| on_view(&view).is_break()) {
            self.lanes.watch();
            if let Some(outcome) = self.lanes.outcome() {
                return outcome;
            }
        }
        Ok(())
    }
}
