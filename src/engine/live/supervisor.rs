//! The thread that keeps poses flowing, watches the cameras, and tells the log and the viewer.

use std::sync::Weak;
use std::time::Duration;

use anyhow::Result;
use tracing::{info, warn};

use super::calibrator::Calibrator;
use super::lane::guarded;
use super::sink::Sink;
use super::{Engine, Show, Status};
use crate::body::Tracking;
use crate::calibrate::Session;
use crate::engine::setup;
use crate::output::Health;

/// The time between ticks, which adds to the longest gap between poses.
const TICK: Duration = Duration::from_millis(10);
/// Ticks between reviews of the cameras and the status.
const TICKS_TO_A_REVIEW: u64 = 10;
/// Reviews for which a state must last before it is logged, so that a flicker is not.
const STEADY_REVIEWS: u32 = 3;

/// Runs until the show is stopped or dropped.
pub fn supervise(show: &Weak<Show>) {
    let (mut tracking, mut guidance) = (Steady::default(), Steady::default());
    for tick in 0.. {
        std::thread::sleep(TICK);
        let Some(engine) = show.upgrade().map(Engine) else { return };
        let step = || {
            engine.0.stage.lock().tick();
            if tick % TICKS_TO_A_REVIEW == 0
                && let Some(status) = review(&engine)?
            {
                report(&engine, &status, &mut tracking, &mut guidance);
            }
            Ok(())
        };
        if let Err(error) = guarded(step) {
            warn!("{error:#}");
            engine.0.stage.recover();
        }
    }
}

/// Watches the cameras and starts a calibration that waits for them, unless they are being changed.
fn review(engine: &Engine) -> Result<Option<Status>> {
    let Some(setup) = engine.0.setup.try_lock() else { return Ok(None) };
    setup.lanes.watch();
    let mut stage = engine.0.stage.lock();
    if let Calibrator::Waiting(countdown) = stage.calibrator
        && let Some(sizes) = setup.lanes.sizes().filter(|sizes| sizes.len() >= 2)
    {
        stage.calibrator = Calibrator::Off;
        let request = setup::request(&setup.config, &sizes).inspect(setup::mention_assumed_height);
        match request {
            Ok(request) => stage.calibrator = Calibrator::Running(Box::new(Session::new(request, countdown)), None),
            Err(error) => stage.refusal = Some(format!("{error:#}")),
        }
    }
    Ok(Some(setup.status(&stage)))
}

fn report(engine: &Engine, status: &Status, tracking: &mut Steady<Tracking>, guidance: &mut Steady<String>) {
    match tracking.update(status.tracking) {
        Some(Tracking::Full) => info!("tracking the dancer"),
        Some(Tracking::OneView) => info!("tracking the dancer with one camera"),
        Some(Tracking::Lost) => warn!("no camera sees the dancer; holding the pose"),
        None => {}
    }
    let message = status.calibration.guidance.as_ref().map(|guidance| guidance.message.clone());
    engine.viewer().notice(message.as_deref().unwrap_or_default());
    if let Some(message) = guidance.update(message) {
        info!("calibrating: {message}");
    }
    let rate = status.cameras.iter().map(|camera| camera.rate - camera.drop_rate).fold(0.0, f64::max);
    let fit = status.cameras.iter().map(|camera| camera.fit).collect();
    let time = engine.0.stage.lock().clock();
    engine.viewer().health(time, Health { rate, latency: status.latency.unwrap_or_default(), fit });
}

/// A value that is reported once it has changed and then stayed.
struct Steady<T> {
    reported: Option<T>,
    latest: Option<T>,
    reviews: u32,
}

impl<T> Default for Steady<T> {
    fn default() -> Self {
        Self { reported: None, latest: None, reviews: 0 }
    }
}

impl<T: Clone + PartialEq> Steady<T> {
    fn update(&mut self, value: Option<T>) -> Option<T> {
        self.reviews = if value == self.latest { self.reviews.saturating_add(1) } else { 0 };
        self.latest = value;
        if self.reviews < STEADY_REVIEWS || self.latest == self.reported {
            return None;
        }
        self.reported.clone_from(&self.latest);
        self.latest.clone()
    }
}
