//! One live camera: a capture thread that never gives up, and a worker that takes its newest frame.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow};
use parking_lot::{Condvar, Mutex};
use tracing::{info, warn};

use super::governor::Governor;
use super::meter::Meter;
use super::sink::Sink;
use super::starter::Starter;
use crate::capture::{self, Feed, Interrupt, now};
use crate::frame::Frame;
use crate::pose::{Estimator, Models, Quality};
use crate::view::View;

/// Seconds between attempts to open a camera or restart a worker.
const RETRY: f64 = 0.3;
/// Seconds without a frame after which a camera is opened again. A camera that comes back is then
/// in use within two seconds.
const SILENCE: f64 = 1.0;
/// The same before its first frame, since a stream may wait for a keyframe.
const FIRST_SILENCE: f64 = 10.0;
/// The different faults that are logged during one outage.
const MOST_LOGGED: usize = 4;
/// Seconds past its time at which a file's frame is no longer worth solving.
const OVERDUE: f64 = 0.2;
/// Names a number of frames after which each worker panics once, to rehearse the recovery.
const PANIC_DRILL: &str = "DUETCAP_PANIC_AFTER";

/// A camera's latest frame, and what was found in it.
#[derive(Clone, Debug)]
pub struct Preview {
    /// The picture.
    pub frame: Arc<Frame>,
    /// Its keypoints.
    pub view: View,
}

/// How a lane is doing.
#[derive(Default)]
pub struct Health {
    pub captured: Meter,
    pub dropped: Meter,
    /// Valued by the seconds that the pose model took.
    pub solved: Meter,
    /// The quality in use, once the worker is ready.
    pub quality: Option<Quality>,
    pub preview: Option<Preview>,
    /// Why the camera sends no frames.
    pub fault: Option<String>,
    /// When the worker failed, and why.
    pub crash: Option<(f64, String)>,
    pub restarts: u64,
    /// How it ended: a file that is over, or a fault that waiting cannot cure.
    pub end: Option<Result<(), String>>,
}

pub struct Lane {
    pub index: usize,
    pub settings: capture::Settings,
    pub health: Mutex<Health>,
    /// The newest frame that the worker has not taken, with the time from which its latency counts.
    slot: Mutex<Option<(Arc<Frame>, f64)>>,
    filled: Condvar,
    /// How to end the current read, and when to do so.
    watchdog: Mutex<Option<(Interrupt, f64)>>,
    stopping: AtomicBool,
}

impl Lane {
    pub fn new(index: usize, settings: capture::Settings) -> Self {
        let (health, slot, filled, watchdog, stopping) = Default::default();
        Self { index, settings, health, slot, filled, watchdog, stopping }
    }

    /// Ends a read that has taken too long.
    pub fn watch(&self) {
        if let Some((interrupt, deadline)) = &*self.watchdog.lock()
            && (now() > *deadline || self.is_stopping())
        {
            interrupt();
        }
    }

    /// Asks both threads to end.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.watch();
        let _slot = self.slot.lock();
        self.filled.notify_all();
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    /// Sleeps until a time, and returns false if the lane is stopped first.
    pub fn sleep_until(&self, time: f64) -> bool {
        /// The longest that a stop goes unnoticed.
        const NAP: f64 = 0.05;
        while !self.is_stopping() && now() < time {
            std::thread::sleep(Duration::from_secs_f64((time - now()).clamp(0.0, NAP)));
        }
        !self.is_stopping()
    }

    /// The capture thread.
    pub fn capture(&self, starter: &Starter, sink: &dyn Sink) {
        let (is_file, mut logged) = (self.settings.source.file().is_some(), Vec::new());
        loop {
            let outcome = guarded(|| self.read_frames(is_file.then_some(starter), sink));
            *self.watchdog.lock() = None;
            let outcome = outcome.map_err(|error| format!("{error:#}"));
            let mut health = self.health.lock();
            match outcome {
                _ if self.is_stopping() => return,
                Ok(()) if starter.repeat => continue,
                Err(fault) if !is_file => {
                    if health.fault.is_none() {
                        logged.clear();
                    }
                    if logged.len() < MOST_LOGGED && !logged.contains(&fault) {
                        warn!("{fault}; trying again");
                        logged.push(fault.clone());
                    }
                    health.fault = Some(fault);
                }
                outcome => {
                    (health.fault, health.end) = (outcome.clone().err(), Some(outcome));
                    return;
                }
            }
            drop(health);
            self.sleep_until(now() + RETRY);
        }
    }

    /// Reads until the feed ends or fails. A file, which has a starter, plays at its own speed.
    fn read_frames(&self, starter: Option<&Starter>, sink: &dyn Sink) -> Result<()> {
        let mut feed = Feed::open(&self.settings)?;
        *self.watchdog.lock() = Some((feed.interrupt(), now() + FIRST_SILENCE));
        let silence = if starter.is_some() { f64::INFINITY } else { SILENCE };
        if let Some(starter) = starter {
            self.allow(silence);
            let has_worker = || self.health.lock().quality.is_some();
            feed.start_at(starter.wait(has_worker, |time| self.sleep_until(time)));
        }
        let mut offered = now();
        while !self.is_stopping()
            && let Some(frame) = feed.read()?
        {
            self.allow(silence);
            let mut arrival = frame.time;
            if starter.is_some() {
                arrival = sink.due(self.index, frame.time);
                self.sleep_until(arrival);
            }
            // A file that has fallen behind keeps most frames from the worker, to leave its decoder time to catch up.
            let mut is_dropped = starter.is_some() && now() - arrival > OVERDUE && now() - offered < OVERDUE;
            if !is_dropped {
                (is_dropped, offered) = (self.slot.lock().replace((frame, arrival)).is_some(), now());
                self.filled.notify_one();
            }
            let mut health = self.health.lock();
            health.captured.add(now(), 0.0);
            if is_dropped && health.quality.is_some() {
                health.dropped.add(now(), 0.0);
            }
            if health.fault.take().is_some() {
                info!("{} is back", self.settings.source);
            }
        }
        Ok(())
    }

    /// Gives the next read this many seconds.
    fn allow(&self, seconds: f64) {
        if let Some((_, deadline)) = &mut *self.watchdog.lock() {
            *deadline = now() + seconds;
        }
    }

    /// The worker thread.
    pub fn work(&self, models: &Models, ceiling: Quality, sink: &dyn Sink) {
        let (mut governor, mut repeats) = (Governor::new(ceiling), 0);
        while !self.is_stopping() {
            let Err(error) = guarded(|| self.solve_frames(models, &mut governor, sink)) else { continue };
            let (mut health, cause) = (self.health.lock(), format!("{error:#}"));
            if health.quality.is_none() {
                // The model has never loaded, and will not the next time.
                (health.fault, health.end) = (Some(cause.clone()), Some(Err(cause)));
                drop(health);
                return self.stop();
            }
            warn!("the worker for {} failed and is restarted: {cause}", self.settings.source);
            let is_repeat = health.crash.as_ref().is_some_and(|(time, _)| now() - time < SILENCE);
            (health.crash, health.restarts) = (Some((now(), cause)), health.restarts + 1);
            drop(health);
            repeats = if is_repeat { repeats + 1 } else { 0 };
            // A second failure so soon may come from the state that the workers share. A third does not, and
            // starting afresh again would only disturb the other cameras.
            if repeats == 1 {
                sink.recover();
            }
            if is_repeat {
                self.sleep_until(now() + RETRY);
            }
        }
    }

    /// Solves frames until the lane is stopped or the governor changes the quality. Only one model
    /// is kept at a time, so that a change adds no memory.
    fn solve_frames(&self, models: &Models, governor: &mut Governor, sink: &dyn Sink) -> Result<()> {
        let drill = std::env::var(PANIC_DRILL).ok().and_then(|frames| frames.parse::<u64>().ok());
        let quality = governor.quality;
        let mut estimator = Estimator::new(models, quality)?;
        if self.health.lock().quality.replace(quality).is_some_and(|before| before != quality) {
            info!("{} now runs at quality {quality:?}, to match the processor time it gets", self.settings.source);
        }
        let mut seen_dropped = self.health.lock().dropped.total;
        while governor.quality == quality
            && let Some((frame, arrival)) = self.take_frame()
        {
            let start = now();
            let view = estimator.estimate(self.index, &frame, sink.crop(self.index, frame.time))?;
            let busy = now() - start;
            sink.solved(&frame, &view, arrival);
            let mut health = self.health.lock();
            health.solved.add(now(), busy);
            health.preview = Some(Preview { frame, view });
            governor.record(now(), now() - start, health.dropped.total - seen_dropped);
            seen_dropped = health.dropped.total;
            assert!(drill != Some(health.solved.total), "{PANIC_DRILL} is set");
        }
        Ok(())
    }

    /// Waits for a frame; none once the lane is stopped.
    fn take_frame(&self) -> Option<(Arc<Frame>, f64)> {
        let mut slot = self.slot.lock();
        self.filled.wait_while(&mut slot, |slot| slot.is_none() && !self.is_stopping());
        slot.take().filter(|_| !self.is_stopping())
    }
}

/// Turns a panic into an error.
pub fn guarded(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!("it crashed: {}", text.unwrap_or("no cause was given")))
    })
}
