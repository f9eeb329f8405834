//! The state of a show, which each worker updates and sends on as soon as it has a view.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tracing::{info, warn};

use super::calibrator::Calibrator;
use super::meter::Meter;
use super::performer::Performer;
use super::sink::Sink;
use crate::calibrate::{Calibration, Event, Verdict};
use crate::capture::now;
use crate::engine::tracker::Tracker;
use crate::frame::Frame;
use crate::fuse;
use crate::output::Viewer;
use crate::take::Recorder;
use crate::view::{Crop, View};

/// Seconds without a view after which a pose is sent anyway: longer than a frame at 24 fps, and
/// well inside the 100 ms at which an audience sees a gap.
const HEARTBEAT: f64 = 0.045;
/// The least step in seconds between the times of two poses.
const LEAST_STEP: f64 = 1e-4;

/// A recording in progress.
pub struct Take {
    pub path: PathBuf,
    pub recorder: Arc<Recorder>,
}

/// The view that has shown the latest instant.
#[derive(Default)]
struct Newest {
    /// That instant, on the engine's clock.
    time: f64,
    /// When the view came, by [`now`].
    came: f64,
}

pub struct Stage {
    pub viewer: Viewer,
    pub performer: Performer,
    pub tracker: Option<Tracker>,
    pub fusion: fuse::Settings,
    pub calibrator: Calibrator,
    pub verdict: Option<Verdict>,
    /// Whether the cameras differ from those in any file.
    pub unsaved: bool,
    /// The monitor's latest news, with its time.
    pub event: Option<(f64, Event)>,
    /// For each camera, why its frames do not suit the calibration.
    pub unsuited: Vec<Option<String>>,
    /// Why a calibration could not start.
    pub refusal: Option<String>,
    pub take: Option<Take>,
    /// Valued by the seconds from a frame's arrival to its pose being sent.
    pub latency: Meter,
    newest: Newest,
    /// The time of the last pose.
    time: f64,
}

impl Stage {
    pub fn new(performer: Performer, viewer: Viewer) -> Self {
        Self {
            viewer,
            performer,
            tracker: None,
            fusion: fuse::Settings::default(),
            calibrator: Calibrator::Off,
            verdict: None,
            unsaved: false,
            event: None,
            unsuited: Vec::new(),
            refusal: None,
            take: None,
            latency: Meter::default(),
            newest: Newest::default(),
            time: 0.0,
        }
    }

    /// Tracks afresh under this calibration, or stops tracking.
    pub fn set_calibration(&mut self, calibration: Option<&Calibration>) {
        self.tracker = calibration.map(|calibration| Tracker::new(calibration, self.fusion));
        self.performer.ease();
        self.publish_cameras();
    }

    /// Tells the viewer and the take of the calibration as it now is.
    pub fn publish_cameras(&self) {
        let fuser = self.tracker.as_ref().map(|tracker| &tracker.fuser);
        self.viewer.set_cameras(fuser.map_or(&[], |fuser| fuser.cameras()));
        if let Some((take, fuser)) = self.take.as_ref().zip(fuser) {
            take.recorder.calibration(self.clock(), fuser.cameras(), fuser.dancer());
        }
    }

    /// Does what is due when no view comes.
    pub fn tick(&mut self) {
        if self.performer.sent.latest().is_none_or(|sent| now() - sent >= HEARTBEAT) {
            self.send();
        }
        if let Some(solution) = self.calibrator.advance() {
            info!("{}", solution.verdict);
            (self.verdict, self.unsaved, self.event) = (Some(solution.verdict), true, None);
            self.set_calibration(Some(&solution.calibration));
        }
    }

    /// Sends the dancer as of the newest view.
    pub fn send(&mut self) {
        self.time = self.clock().max(self.time + LEAST_STEP);
        let dancer = self.tracker.as_mut().and_then(|tracker| tracker.fuser.predict(self.time));
        self.performer.send(self.time, dancer.clone());
        if let Some((take, dancer)) = self.take.as_ref().zip(dancer) {
            take.recorder.skeleton(&dancer);
        }
    }

    /// The engine's clock, which runs on from the newest view.
    pub fn clock(&self) -> f64 {
        self.newest.time + (now() - self.newest.came)
    }

    fn push(&mut self, view: &View, frame: &Frame, arrival: f64) {
        self.calibrator.push(view);
        if !self.suits(view) {
            return;
        }
        let Some(tracker) = &mut self.tracker else { return };
        let time = tracker.fuser.cameras()[view.camera].engine_time(view.time);
        if time > self.newest.time {
            self.newest = Newest { time, came: now() };
        }
        for event in tracker.push(view, Some(frame)) {
            warn!("{}", event.message);
            if event.cameras.is_some() {
                self.unsaved = true;
                self.performer.ease();
                self.publish_cameras();
            }
            self.event = Some((now(), event));
        }
        self.send();
        self.latency.add(now(), now() - arrival);
    }

    /// Whether a view can be fused, once its camera's lens is scaled to its size.
    fn suits(&mut self, view: &View) -> bool {
        let mut fault = None;
        if let Some(tracker) = &self.tracker
            && tracker.fuser.cameras()[view.camera].lens.size != view.size
        {
            let mut calibration = tracker.calibration();
            match calibration.fit(view.camera, view.size) {
                Ok(()) => self.set_calibration(Some(&calibration)),
                Err(error) => fault = Some(format!("{error:#}")),
            }
        }
        self.unsuited[view.camera] = fault;
        self.unsuited[view.camera].is_none()
    }
}

impl Sink for Mutex<Stage> {
    fn solved(&self, frame: &Frame, view: &View, arrival: f64) {
        let mut stage = self.lock();
        // A camera that was just removed may finish one more frame.
        if view.camera >= stage.unsuited.len() {
            return;
        }
        let recorder = stage.take.as_ref().map(|take| take.recorder.clone());
        recorder.iter().for_each(|recorder| recorder.view(view));
        stage.push(view, frame, arrival);
        let viewer = stage.viewer.clone();
        // Pictures take longer, so they wait until the pose is out and the other workers can go on.
        drop(stage);
        viewer.picture(self.due(view.camera, view.time), frame, view);
        recorder.iter().for_each(|recorder| recorder.frame(view.camera, frame));
    }

    fn crop(&self, camera: usize, frame_time: f64) -> Option<Crop> {
        let mut stage = self.lock();
        // A calibration that is being replaced may point at the wrong place.
        let is_sound = !matches!(stage.calibrator, Calibrator::Running(..)) && stage.unsuited.get(camera)?.is_none();
        stage.tracker.as_mut().filter(|_| is_sound)?.fuser.crop(camera, frame_time)
    }

    fn due(&self, camera: usize, frame_time: f64) -> f64 {
        let stage = self.lock();
        let camera = stage.tracker.as_ref().and_then(|tracker| tracker.fuser.cameras().get(camera));
        camera.map_or(frame_time, |camera| camera.engine_time(frame_time))
    }

    fn recover(&self) {
        let mut stage = self.lock();
        let calibration = stage.tracker.as_ref().map(Tracker::calibration);
        stage.set_calibration(calibration.as_ref());
    }
}
