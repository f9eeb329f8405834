//! Fusion under a calibration that is watched and repaired.

use crate::body::Dancer;
use crate::calibrate::{Calibration, Event, EventKind, Monitor, Snapshot};
use crate::frame::Frame;
use crate::fuse::{self, Fuser};
use crate::view::View;

pub struct Tracker {
    pub fuser: Fuser,
    /// The dancer before any tracking.
    pub given: Dancer,
    pub settings: fuse::Settings,
    monitor: Monitor,
    /// The time of the frame of each camera that the monitor last looked at.
    looked: Vec<f64>,
    levelled: bool,
    recorded: bool,
}

impl Tracker {
    pub fn new(calibration: &Calibration, settings: fuse::Settings) -> Self {
        Self {
            fuser: Fuser::new(calibration.cameras.clone(), calibration.dancer, settings),
            given: calibration.dancer,
            settings,
            monitor: Monitor::new(calibration),
            looked: vec![f64::NEG_INFINITY; calibration.cameras.len()],
            levelled: calibration.levelled,
            recorded: calibration.recorded,
        }
    }

    /// Takes a view, with its frame if that is at hand. Returns what they showed about the
    /// calibration, already acted on.
    pub fn push(&mut self, view: &View, frame: Option<&Frame>) -> Vec<Event> {
        let mut events = Vec::new();
        if let Some(frame) = frame.filter(|frame| frame.time - self.looked[view.camera] >= Monitor::LOOK_INTERVAL) {
            self.looked[view.camera] = frame.time;
            events.extend(self.monitor.look(view.camera, &Snapshot::new(frame)));
        }
        events.extend(self.monitor.push(view));
        for Event { kind, cameras, .. } in &events {
            self.levelled |= *kind == EventKind::Levelled;
            match (kind, cameras.clone()) {
                (EventKind::Repaired, Some(cameras)) => self.fuser.set_cameras(cameras),
                // All that was learnt under the old cameras, bone lengths included, is wrong or elsewhere.
                (_, Some(cameras)) => self.fuser = Fuser::new(cameras, self.given, self.settings),
                (_, None) => {}
            }
        }
        self.fuser.push(view);
        events
    }

    /// The cameras and the dancer as they are now.
    pub fn calibration(&self) -> Calibration {
        let Self { ref fuser, levelled, recorded, .. } = *self;
        Calibration { cameras: fuser.cameras().to_vec(), dancer: fuser.dancer(), levelled, recorded }
    }
}
