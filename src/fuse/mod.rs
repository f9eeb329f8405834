//! Fuses the cameras' views into one skeleton.
//!
//! Each view is taken alone, at its own time: the pose is carried forward to it, and the
//! Lagrange-multiplier solver finds the pose of least cost with every bone at its length. So any
//! camera may fail, lag or be a third one.

mod anatomy;
mod belief;
mod costs;
mod crop;
mod easing;
mod extremities;
mod feet;
mod figure;
mod lengths;
mod limbs;
mod observation;
mod sides;
mod smooth;
mod solver;
#[cfg(test)]
mod tests;
mod track;
mod witness;

use std::collections::VecDeque;

use lengths::Lengths;
use limbs::{Points, plus, ramp};
use observation::Observation;
use serde::{Deserialize, Serialize};
pub use smooth::smooth;
use track::{Context, Track};

use crate::body::{Dancer, Skeleton};
use crate::camera::Camera;
use crate::view::{Crop, View};

/// Seconds by which a view may come late and still be used.
pub const LATEST: f64 = 0.5;
/// Seconds in which the pose shown gives way to a dancer, or a camera, that is found again.
const RETURN: f64 = 0.5;
/// Seconds in which the pose shown follows a change of sides.
const EXCHANGE: f64 = 0.12;
/// Seconds for which a camera that finds nobody tries the predicted crop, and then its own search.
const TURN: f64 = 0.4;

/// How views are fused.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// From 0.25 to 4. Above 1 the pose is calmer and later; below 1, sharper and shakier.
    #[serde(deserialize_with = "smoothing")]
    pub smoothing: f64,
    /// Whether feet on the floor are held still.
    pub plant_feet: bool,
    /// The parts of the method in use.
    #[serde(skip)]
    pub terms: Terms,
}

impl Default for Settings {
    fn default() -> Self {
        Self { smoothing: 1.0, plant_feet: true, terms: Terms::default() }
    }
}

fn smoothing<'de, D: serde::Deserializer<'de>>(source: D) -> Result<f64, D::Error> {
    let value = f64::deserialize(source)?;
    (0.25..=4.0)
        .contains(&value)
        .then_some(value)
        .ok_or_else(|| serde::de::Error::custom("`smoothing` must be from 0.25 to 4"))
}

/// Parts of the method that can be turned off, to measure what each is worth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Terms {
    /// Weighing each landmark by its heat map, its visibility and its overlap with others.
    pub reliability: bool,
    /// Using the model's own 3D for depth.
    pub model_depth: bool,
    /// Correcting left and right.
    pub sides: bool,
    /// Mapping landmarks to joint centres.
    pub joint_centres: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self { reliability: true, model_depth: true, sides: true, joint_centres: true }
    }
}

/// A jump of the track, which the pose shown makes gradually.
#[derive(Clone, Copy)]
struct Jump {
    /// From the track's pose back to the one shown before.
    back: Points,
    /// When the pose shown sets out, and when it arrives.
    during: [f64; 2],
}

/// What was known after one view.
struct Moment {
    observation: Observation,
    track: Track,
    lengths: Lengths,
    jump: Option<Jump>,
}

/// Fuses views as they come. It has no clock: the same calls always give the same results.
pub struct Fuser {
    cameras: Vec<Camera>,
    settings: Settings,
    /// The lengths before any view.
    lengths: Lengths,
    /// The recent past in order of time, so that a late view can be put in its place.
    moments: VecDeque<Moment>,
}

impl Fuser {
    /// A fuser that has seen nobody yet.
    pub fn new(cameras: Vec<Camera>, dancer: Dancer, settings: Settings) -> Self {
        Self { cameras, settings, lengths: Lengths::new(dancer, lengths::MEASURING_TIME), moments: VecDeque::new() }
    }

    /// The cameras in use.
    pub fn cameras(&self) -> &[Camera] {
        &self.cameras
    }

    /// Carries on with other cameras, as after a repair of the calibration.
    pub fn set_cameras(&mut self, cameras: Vec<Camera>) {
        self.cameras = cameras;
    }

    /// The dancer, with bone lengths once they are measured.
    pub fn dancer(&self) -> Dancer {
        self.lengths().dancer()
    }

    /// The usual distance in pixels between a camera's landmarks and the pose, while it sees the dancer.
    pub fn fit(&self, camera: usize) -> Option<f64> {
        Some(self.moments.back()?.track.witness(camera)?.fit)
    }

    /// Takes in one camera's view, as the camera delivered it.
    pub fn push(&mut self, view: &View) {
        let observation =
            self.cameras.get(view.camera).and_then(|camera| Observation::new(view, camera, &self.settings.terms));
        let Some(observation) = observation.filter(|observation| observation.time.is_finite()) else { return };
        let place = self.moments.partition_point(|moment| moment.observation.time <= observation.time);
        if place == 0 && !self.moments.is_empty() {
            return;
        }
        let later = self.moments.split_off(place).into_iter().map(|moment| moment.observation);
        std::iter::once(observation).chain(later).for_each(|observation| self.follow(observation));
        while self.moments.len() > 2
            && self.moments[self.moments.len() - 1].track.time - self.moments[1].track.time > LATEST
        {
            self.moments.pop_front();
        }
    }

    /// The skeleton at a time on the engine's clock; none until the dancer has been seen.
    pub fn predict(&self, time: f64) -> Option<Skeleton> {
        let moment = self.moments.iter().rfind(|moment| moment.track.time <= time).or(self.moments.front())?;
        let Moment { track, lengths, .. } = moment;
        Some(track.figure.skeleton(time, moment.points(time), track.tracking(time), lengths, &self.settings))
    }

    /// Where a camera should look in its frame of this time; none if it should search by itself.
    pub fn crop(&self, camera: usize, frame_time: f64) -> Option<Crop> {
        let (Moment { track, lengths, .. }, calibrated) = (self.moments.back()?, self.cameras.get(camera)?);
        let time = calibrated.engine_time(frame_time);
        // Until a second camera has placed the dancer, the distance from the first is a guess.
        let blind = track.record(camera).map_or(time - track.start + TURN, |last| time - last.observation.time);
        let predicted = ((blind / TURN) as u64).is_multiple_of(2);
        crop::around(&track.likeliest(time), lengths.height, calibrated).filter(|_| predicted)
    }

    fn lengths(&self) -> &Lengths {
        self.moments.back().map_or(&self.lengths, |moment| &moment.lengths)
    }

    fn follow(&mut self, observation: Observation) {
        let (last, mut lengths) = (self.moments.back(), self.lengths().clone());
        let context = Context { guide: None, lengths: &mut lengths, settings: &self.settings };
        let Some(track) = Track::after(last.map(|last| &last.track), observation.clone(), context) else { return };
        let jump = last.and_then(|last| last.jump_to(&track));
        self.moments.push_back(Moment { observation, track, lengths, jump });
    }
}

impl Moment {
    fn points(&self, time: f64) -> Points {
        let points = self.track.points(time);
        self.jump.map_or(points, |Jump { back, during }| plus(&points, &back, ramp(time, during[1], during[0])))
    }

    /// The jump that is under way at the next moment.
    fn jump_to(&self, next: &Track) -> Option<Jump> {
        let time = next.time;
        // At the very start there is no pose worth keeping to.
        let settled = self.jump.is_some() || time - next.start > RETURN;
        let lasting = if next.start == time || (settled && next.tracking(time) != self.track.tracking(time)) {
            RETURN
        } else if !next.continues {
            EXCHANGE
        } else {
            return self.jump;
        };
        Some(Jump { back: plus(&self.points(time), &next.points(time), -1.0), during: [time, time + lasting] })
    }
}
