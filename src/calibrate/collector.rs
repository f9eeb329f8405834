//! Keeps the views that a calibration needs, in bounded memory.

use super::recent::CLOSEST_FRAMES;
use super::track::is_usable;
use crate::view::View;

/// Seconds in a stretch: three times the largest offset between files, so that stretches overlap.
const STRETCH_SECONDS: f64 = 30.0;
/// Stretches kept, far apart so that they show how the clocks drift.
const STRETCHES: usize = 4;
/// Sightings by every camera, half a stretch's worth, with which a stretch can stand for those after it.
const PLENTY: usize = 450;

/// A sample of a take of any length: at most two minutes of sightings.
#[derive(Clone, Debug, Default)]
pub struct Collector {
    stretches: Vec<Stretch>,
    /// The time of each camera's last kept view.
    latest: Vec<f64>,
}

#[derive(Clone, Debug)]
struct Stretch {
    /// Its start, in stretches from time zero.
    number: i64,
    views: Vec<View>,
}

impl Stretch {
    /// The fewest sightings that any camera has.
    fn seen_by_all(&self, cameras: usize) -> usize {
        let seen_by = |camera| self.views.iter().filter(|view| view.camera == camera).count();
        (0..cameras).map(seen_by).min().unwrap_or_default()
    }
}

fn stretch_at(time: f64) -> i64 {
    (time / STRETCH_SECONDS).floor() as i64
}

impl Collector {
    /// An empty collection for this many cameras.
    pub fn new(cameras: usize) -> Self {
        Self { stretches: Vec::new(), latest: vec![f64::NEG_INFINITY; cameras] }
    }

    /// Takes any camera's view. Cameras must come within half a minute of each other.
    pub fn push(&mut self, view: &View) {
        let Some(latest) = self.latest.get_mut(view.camera) else { return };
        if !is_usable(view) || view.time < *latest + CLOSEST_FRAMES {
            return;
        }
        *latest = view.time;
        let number = stretch_at(view.time);
        if self.stretches.last().is_none_or(|last| last.number < number) {
            self.stretches.push(Stretch { number, views: Vec::new() });
            self.thin();
        }
        if let Some(stretch) = self.stretches.iter_mut().find(|stretch| stretch.number == number) {
            stretch.views.push(view.clone());
        }
    }

    /// Whether a frame of a take that lasts `length` seconds is worth the pose model's time. A well seen
    /// stretch is followed by a gap, so that the few that are kept spread over the take.
    pub fn wants(&self, time: f64, length: f64) -> bool {
        let (number, spacing) = (stretch_at(time), (length / STRETCH_SECONDS / STRETCHES as f64).ceil() as i64);
        let stands_for_it = |last: &Stretch| {
            (1..spacing).contains(&(number - last.number)) && last.seen_by_all(self.latest.len()) >= PLENTY
        };
        !self.stretches.last().is_some_and(stands_for_it)
    }

    /// What has been kept.
    pub fn views(&self) -> Vec<View> {
        self.stretches.iter().flat_map(|stretch| &stretch.views).cloned().collect()
    }

    /// Drops the stretch that shows least and leaves the smallest gap, sparing the two that are still filling.
    fn thin(&mut self) {
        if self.stretches.len() <= STRETCHES {
            return;
        }
        let worth = |&index: &usize| {
            let seen_by_all = self.stretches[index].seen_by_all(self.latest.len()) as i64;
            // The first stretch counts as if a stretch lay as far before it as the last lies after it.
            let before = index.checked_sub(1).map(|before| self.stretches[before].number);
            let before = before.unwrap_or(2 * self.stretches[0].number - self.stretches[STRETCHES].number);
            seen_by_all * (self.stretches[index + 1].number - before)
        };
        if let Some(index) = (0..STRETCHES - 1).min_by_key(worth) {
            self.stretches.remove(index);
        }
    }
}
