//! Watches a show for a calibration that has stopped being true, and repairs it.
//!
//! Two witnesses report a bump. The room behind the dancer shows any turn, when there is light and
//! something to see. The dancer shows whatever makes the cameras' rays miss each other, also after
//! a blackout or between shows. A repair moves only the bumped camera, so the stage stays put.

use nalgebra::UnitQuaternion;
use serde::Serialize;

use super::Calibration;
use super::adopt::{self, SOUND_MISFIT};
use super::backdrop::{Backdrop, Change, Snapshot};
use super::floor::Footing;
use super::recent::Recent;
use super::sample::Sample;
use crate::camera::Camera;
use crate::view::View;

/// Seconds of views that are kept.
const WINDOW_SECONDS: f64 = 4.0;
/// Seconds between checks.
const CHECK_INTERVAL: f64 = 0.25;
/// A check of the dancer looks back this many seconds.
const CHECK_SECONDS: f64 = 1.4;
/// Seconds of the dancer that a repair or a levelling rests on.
const REPAIR_SECONDS: f64 = 2.5;
/// Rays that miss by this many standard deviations through a check are beyond the model's worst moments (1.1).
const ALARM_MISFIT: f64 = 1.7;
/// Seconds of missing rays that are reported even if no bump explains them.
const PATIENCE: f64 = 5.0;
/// A turn below this many radians moves the dancer by less than the model's own error.
const LEAST_TURN: f64 = 0.005;
/// Seconds for which a turned camera must rest: enough for the dancer to confirm the turn.
const REST_SECONDS: f64 = 0.55;
/// Seconds without recognising the room before it is learnt afresh, as after a change of scenery.
const SCENERY_SECONDS: f64 = 3.0;

/// What happened to the calibration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// A camera has moved, and is not repaired yet.
    Bumped,
    /// The cameras agree again.
    Repaired,
    /// The feeds come in another order than the calibration's.
    Reordered,
    /// Another tool's world was put upright on the floor.
    Levelled,
}

/// News for the operator, with the cameras to use from now on if they changed.
#[derive(Clone, Debug)]
pub struct Event {
    /// What happened.
    pub kind: EventKind,
    /// The same in a sentence.
    pub message: String,
    /// The cameras to track with.
    pub cameras: Option<Vec<Camera>>,
}

/// The watch over one calibration. Its only clock is the times of what it is given.
#[derive(Clone, Debug)]
pub struct Monitor {
    calibration: Calibration,
    recent: Recent,
    watches: Vec<Watch>,
    next_check: f64,
    /// Views before this time on the engine's clock belong to an older calibration.
    valid_since: f64,
}

/// What is known of one camera.
#[derive(Clone, Debug, Default)]
struct Watch {
    /// Since when its rays have missed the first camera's.
    troubled_since: Option<f64>,
    /// Whether that has been reported.
    alarmed: bool,
    backdrop: Option<Backdrop>,
    /// When the backdrop was last taken or recognised.
    recognised: f64,
    /// A turn and when it was first seen. It counts when the camera has come to rest there.
    turn: Option<(f64, UnitQuaternion<f64>)>,
}

impl Monitor {
    /// Seconds between the snapshots of one camera that [`Self::look`] should be given.
    pub const LOOK_INTERVAL: f64 = 0.3;

    /// Starts watching.
    pub fn new(calibration: &Calibration) -> Self {
        let count = calibration.cameras.len();
        Self {
            calibration: calibration.clone(),
            recent: Recent::new(count, WINDOW_SECONDS),
            watches: vec![Watch::default(); count],
            next_check: f64::MIN,
            valid_since: f64::MIN,
        }
    }

    /// Takes any camera's raw view.
    pub fn push(&mut self, view: &View) -> Option<Event> {
        let now = self.calibration.cameras.get(view.camera)?.engine_time(view.time);
        // A refused shape is the engine's to report; its views are left out here.
        self.calibration.fit(view.camera, view.size).ok()?;
        self.recent.push(view);
        if now < self.next_check {
            return None;
        }
        self.next_check = now + CHECK_INTERVAL;
        let count = self.calibration.cameras.len();
        (1..count).find_map(|other| self.check(other, now)).or_else(|| self.level())
    }

    /// Takes a snapshot of a camera's raw frame.
    pub fn look(&mut self, camera: usize, snapshot: &Snapshot) -> Option<Event> {
        let (watch, old) = (self.watches.get_mut(camera)?, &self.calibration.cameras[camera]);
        let dancer = self.recent.last(camera).and_then(|view| view.sighting.as_ref());
        let change = watch.backdrop.as_ref().map(|backdrop| backdrop.change(snapshot, old, dancer));
        let earlier = watch.turn.take();
        let turn = match change {
            Some(Change::Turned(turn)) if turn.angle() > LEAST_TURN => turn,
            Some(Change::Turned(_) | Change::Still) => {
                watch.recognised = snapshot.time;
                return None;
            }
            Some(Change::Unknown) if snapshot.time - watch.recognised < SCENERY_SECONDS => return None,
            Some(Change::Unknown) | None => {
                watch.learn(snapshot);
                return None;
            }
        };
        let resting = earlier.filter(|(_, earlier)| earlier.angle_to(&turn) < LEAST_TURN);
        let (since, first_turn) = resting.unwrap_or((snapshot.time, turn));
        if snapshot.time - since < REST_SECONDS {
            watch.turn = Some((since, first_turn));
            return None;
        }
        let settled = old.engine_time(since);
        watch.learn(snapshot);
        let mut cameras = self.calibration.cameras.clone();
        cameras[camera].camera_from_world.append_rotation_mut(&turn);
        // A picture on a video wall can move as a whole too, but then the dancer's rays stop meeting.
        let misfit =
            |cameras: &[Camera]| Some(self.sample(cameras, [usize::from(camera == 0), camera], settled)?.misfit());
        if let (Some(before), Some(after)) = (misfit(&self.calibration.cameras), misfit(&cameras))
            && after > SOUND_MISFIT.max(1.5 * before)
        {
            return None;
        }
        Some(self.repaired(camera, cameras, old.engine_time(snapshot.time)))
    }

    fn sample(&self, cameras: &[Camera], indices: [usize; 2], since: f64) -> Option<Sample> {
        Sample::new(self.recent.views(), cameras, indices, since.max(self.valid_since))
    }

    /// Checks the first camera against another, by the dancer.
    fn check(&mut self, other: usize, now: f64) -> Option<Event> {
        let (cameras, since) = (&self.calibration.cameras, (now - CHECK_SECONDS).max(self.valid_since));
        let sample = self.sample(cameras, [0, other], since).filter(|sample| sample.seconds() > CHECK_SECONDS / 2.0)?;
        let (misfit, watch) = (sample.misfit(), &mut self.watches[other]);
        if misfit < ALARM_MISFIT && !watch.alarmed {
            watch.troubled_since = None;
            return None;
        }
        let troubled_for = now - *watch.troubled_since.get_or_insert(now);
        if let Some(cameras) = adopt::reordered(cameras, self.recent.views(), since) {
            let message = "the cameras are in another order than the calibration's, and were matched by the dancer";
            return Some(self.change(EventKind::Reordered, message.to_owned(), cameras, now));
        } else if watch.alarmed {
            return self.repair(other, now);
        }
        // The model's own failures miss every way at once. Only a bump is explained by turning a camera.
        let names = format!("camera {} or {}", cameras[0].name, cameras[other].name);
        let message = if sample.knocked().is_some_and(|(knocked, _)| knocked.misfit() < SOUND_MISFIT.min(misfit / 2.0))
        {
            format!("{names} has moved; keep dancing while it is repaired")
        } else if troubled_for > PATIENCE {
            format!("{names} has moved far, or follows another person; if this lasts, calibrate again")
        } else {
            return None;
        };
        (watch.alarmed, self.valid_since) = (true, self.valid_since.max(now - CHECK_SECONDS / 2.0));
        Some(Event { kind: EventKind::Bumped, message, cameras: None })
    }

    /// Ends an alarm, once enough of the dancer has been seen since it.
    fn repair(&mut self, other: usize, now: f64) -> Option<Event> {
        let cameras = &self.calibration.cameras;
        let sample = |indices| {
            self.sample(cameras, indices, now - WINDOW_SECONDS).filter(|sample| sample.seconds() >= REPAIR_SECONDS)
        };
        if sample([0, other])?.misfit() < SOUND_MISFIT {
            self.watches[other].calm();
            return Some(Event {
                kind: EventKind::Repaired,
                message: "the cameras agree again".to_owned(),
                cameras: None,
            });
        }
        // Either camera may be the one. Turning the other instead would lift or sink the dancer.
        let explain = |indices: [usize; 2]| {
            let (knocked, cost) = sample(indices)?.knocked()?;
            let footing = Footing::new(&knocked.figure()).filter(|_| self.calibration.levelled);
            let strain = footing.map_or(0.0, |footing| footing.strain());
            (knocked.misfit() < SOUND_MISFIT).then(|| (cost + strain, indices[1], knocked.second_from_world()))
        };
        let explanations = [[0, other], [other, 0]].into_iter().filter_map(explain);
        let (_, camera, camera_from_world) = explanations.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut cameras = cameras.clone();
        cameras[camera].camera_from_world = camera_from_world;
        self.watches[camera].backdrop = None;
        Some(self.repaired(camera, cameras, now))
    }

    /// Levels another tool's world, once the dancer has been seen for long enough.
    fn level(&mut self) -> Option<Event> {
        if self.calibration.levelled {
            return None;
        }
        let cameras = &self.calibration.cameras;
        let sample = self.sample(cameras, [0, 1], f64::MIN).filter(|sample| sample.seconds() >= REPAIR_SECONDS)?;
        let levelled = adopt::levelled(&self.calibration, &sample)?;
        let changed = levelled != *cameras;
        self.calibration.levelled = true;
        let message = "the calibration's world was not upright on the floor, and was levelled from the dancer";
        changed.then(|| self.change(EventKind::Levelled, message.to_owned(), levelled, self.valid_since))
    }

    fn repaired(&mut self, camera: usize, cameras: Vec<Camera>, now: f64) -> Event {
        let [old, new] =
            [&self.calibration.cameras, &cameras].map(|cameras| cameras[camera].camera_from_world.rotation);
        let (name, degrees) = (&cameras[camera].name, old.angle_to(&new).to_degrees());
        let message =
            format!("camera {name} was bumped by {degrees:.1}° and is repaired; the saved calibration is unchanged");
        self.change(EventKind::Repaired, message, cameras, now)
    }

    fn change(&mut self, kind: EventKind, message: String, cameras: Vec<Camera>, now: f64) -> Event {
        self.calibration.cameras.clone_from(&cameras);
        self.watches.iter_mut().for_each(Watch::calm);
        self.valid_since = now;
        Event { kind, message, cameras: Some(cameras) }
    }
}

impl Watch {
    fn calm(&mut self) {
        (self.troubled_since, self.alarmed) = (None, false);
    }

    /// Takes the snapshot as the backdrop, unless it is too dark to be one.
    fn learn(&mut self, snapshot: &Snapshot) {
        if let Some(backdrop) = Backdrop::new(snapshot) {
            (self.backdrop, self.recognised) = (Some(backdrop), snapshot.time);
        }
    }
}
