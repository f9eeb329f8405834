//! How a show is going, for the operator.

use std::path::PathBuf;

use serde::Serialize;

use super::lane::Lane;
use super::lanes::Lanes;
use super::stage::Stage;
use crate::body::{Dancer, Tracking};
use crate::calibrate::{EventKind, Guidance, Verdict};
use crate::capture::{Source, now};
use crate::config::Config;
use crate::pose::Quality;

/// Seconds for which something that happened once stays among the warnings.
const NEWS_SECONDS: f64 = 20.0;
/// Seconds without a frame after which a camera counts as gone.
const GONE_SECONDS: f64 = 0.5;
/// The share of dropped frames that is worth a warning.
const MANY_DROPPED: f64 = 0.2;
/// A webcam that is slower than this many frames a second is usually short of light.
const SLOW_RATE: f64 = 20.0;
/// Frames that must have come before a rate is judged, since it reads low for its first seconds.
const SETTLING_FRAMES: u64 = 80;

/// A show at one moment. Rates and medians cover the last two seconds; totals, a camera's or the engine's life.
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// Seconds since the start.
    pub time: f64,
    /// What the dancer's pose rests on; none before the first pose.
    pub tracking: Option<Tracking>,
    /// Poses sent each second: one for each view of any camera.
    pub rate: f64,
    /// Poses sent in all.
    pub poses: u64,
    /// The median seconds from a frame's arrival to its pose being sent.
    pub latency: Option<f64>,
    /// Each camera, in the config's order.
    pub cameras: Vec<CameraStatus>,
    /// The calibration.
    pub calibration: CalibrationStatus,
    /// The dancer, with the lengths measured so far.
    pub dancer: Option<Dancer>,
    /// The avatar's name.
    pub avatar: String,
    /// The take that is being recorded.
    pub recording: Option<PathBuf>,
    /// Whether the operator holds the pose.
    pub held: bool,
    /// Whether an edited pose is shown in place of the dancer.
    pub editing: bool,
    /// What needs the operator.
    pub warnings: Vec<Warning>,
}

/// One camera of a show.
#[derive(Clone, Debug, Serialize)]
pub struct CameraStatus {
    /// Its name.
    pub name: String,
    /// Whether frames are arriving.
    pub connected: bool,
    /// Whether its latest frame shows the dancer.
    pub sees_dancer: bool,
    /// The width and height of its frames.
    pub size: Option<[u32; 2]>,
    /// Frames that arrive each second.
    pub rate: f64,
    /// Frames dropped each second because the worker was busy.
    pub drop_rate: f64,
    /// Frames that arrived in all.
    pub frames: u64,
    /// Frames that the pose model has taken in all.
    pub solved: u64,
    /// Frames dropped in all.
    pub dropped: u64,
    /// The median seconds that the pose model takes.
    pub network: Option<f64>,
    /// The quality in use, which falls below the config's while the machine cannot keep up.
    pub quality: Option<Quality>,
    /// Pixels between its keypoints and the fused skeleton.
    pub fit: Option<f64>,
    /// How often its worker has been restarted.
    pub restarts: u64,
}

/// The state of a show's calibration.
#[derive(Clone, Debug, Serialize)]
pub struct CalibrationStatus {
    /// Whether there is one to track with.
    pub calibrated: bool,
    /// Whether it was solved, repaired or moved since it was last read or saved.
    pub unsaved: bool,
    /// What the dancer should do, with any countdown, while a new one is being made.
    pub guidance: Option<Guidance>,
    /// The judgement of the last one that was solved here.
    pub verdict: Option<Verdict>,
}

/// A fault, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Warning {
    /// The index of the camera that it concerns.
    pub camera: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub cure: &'static str,
}

impl Status {
    pub(super) fn new(config: &Config, lanes: &Lanes, stage: &Stage) -> Self {
        let (time, fuser) = (now(), stage.tracker.as_ref().map(|tracker| &tracker.fuser));
        let mut status = Self {
            time,
            tracking: stage.performer.shown.as_ref().map(|skeleton| skeleton.tracking),
            rate: stage.performer.sent.rate(time),
            poses: stage.performer.sent.total,
            latency: stage.latency.median(time),
            cameras: Vec::new(),
            calibration: CalibrationStatus {
                calibrated: fuser.is_some(),
                unsaved: stage.unsaved,
                guidance: stage.calibrator.guidance(),
                verdict: stage.verdict.clone(),
            },
            dancer: fuser.map(|fuser| fuser.dancer()),
            avatar: stage.performer.cast.avatar.name.clone(),
            recording: stage
                .take
                .as_ref()
                .filter(|take| take.recorder.failure().is_none())
                .map(|take| take.path.clone()),
            held: stage.performer.held,
            editing: stage.performer.edited.is_some(),
            warnings: Vec::new(),
        };
        for (lane, name) in lanes.iter().zip(config.names()) {
            status.add_camera(name, lane, config, stage);
        }
        status.warn_of_stage(stage);
        status
    }

    fn add_camera(&mut self, name: String, lane: &Lane, config: &Config, stage: &Stage) {
        let (health, time, index) = (lane.health.lock(), self.time, lane.index);
        let silence = health.captured.latest().map(|latest| time - latest);
        let connected = health.fault.is_none() && silence.is_some_and(|silence| silence < GONE_SECONDS);
        let fuser = stage.tracker.as_ref().map(|tracker| &tracker.fuser);
        let camera = CameraStatus {
            connected,
            sees_dancer: connected && health.preview.as_ref().is_some_and(|preview| preview.view.sighting.is_some()),
            size: health.preview.as_ref().map(|preview| preview.frame.size),
            rate: health.captured.rate(time),
            drop_rate: health.dropped.rate(time),
            frames: health.captured.total,
            solved: health.solved.total,
            dropped: health.dropped.total,
            network: health.solved.median(time),
            quality: health.quality,
            fit: fuser.filter(|fuser| connected && index < fuser.cameras().len()).and_then(|fuser| fuser.fit(index)),
            restarts: health.restarts,
            name: name.clone(),
        };
        let mut warn = |message, cure| self.warnings.push(Warning { camera: Some(index), message, cure });
        let source = &lane.settings.source;
        let reconnect = match source {
            Source::Device(_) => "Check its cable and close other programs that use it. It is picked up by itself.",
            Source::Stream(_) => "Check its power, the network and the address. It is picked up by itself.",
            Source::File(_) => "Choose another source.",
        };
        if let Some(fault) = &health.fault {
            warn(fault.clone(), reconnect);
        } else if health.end.is_some() {
            warn(format!("{source} has ended"), "Choose another source, or have the videos repeat.");
        } else if !connected && silence.is_some() {
            warn(format!("{source} sends no frames"), reconnect);
        } else if camera.drop_rate > MANY_DROPPED * camera.rate
            || camera.quality.is_some_and(|now| now < config.pose.quality)
        {
            let cure = "Close other programs, or choose a lower quality or frame rate.";
            warn(format!("the processor cannot keep up with camera {name} at the chosen quality"), cure);
        } else if matches!(source, Source::Device(_)) && camera.rate < SLOW_RATE && camera.frames > SETTLING_FRAMES {
            warn(format!("camera {name} is slow"), "Add light, or set a shorter exposure or a faster mode.");
        }
        if let Some(fault) = stage.unsuited.get(index).cloned().flatten() {
            warn(fault, "Restore its mode and rotation, or calibrate again.");
        }
        if let Some((_, cause)) = health.crash.as_ref().filter(|(crashed, _)| time - crashed < NEWS_SECONDS) {
            warn(
                format!("the worker for camera {name} was restarted: {cause}"),
                "If it recurs, report it with the log.",
            );
        }
        self.cameras.push(camera);
    }

    fn warn_of_stage(&mut self, stage: &Stage) {
        let mut warn =
            |message: &str, cure| self.warnings.push(Warning { camera: None, message: message.into(), cure });
        let has_frames = self.cameras.iter().any(|camera| camera.connected);
        if self.cameras.is_empty() {
            warn("no cameras are chosen", "Choose two cameras in the console.");
        } else if has_frames && self.tracking == Some(Tracking::Lost) {
            warn("no camera sees the dancer, so the pose is held", "Bring the dancer into view, or add light.");
        }
        if let Some((time, event)) = &stage.event {
            match event.kind {
                EventKind::Bumped => warn(&event.message, "Keep the dancer in view of both, or calibrate again."),
                _ if self.time - time < NEWS_SECONDS => warn(&event.message, "Save the calibration to keep this."),
                _ => {}
            }
        }
        if let Some(refusal) = &stage.refusal {
            warn(refusal, "Correct the `lenses` setting, then calibrate again.");
        }
        if let Some(failure) = stage.take.as_ref().and_then(|take| take.recorder.failure()) {
            warn(&failure, "Free some disk space, then record again.");
        }
    }
}
