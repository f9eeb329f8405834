//! What two calibrated cameras saw of the dancer, and how well their calibration explains it.

use nalgebra::Isometry3;

use super::adjust::{Freedom, adjust};
use super::figure::Figure;
use super::pairs::{Pair, pairs};
use super::statistics::median;
use super::stereo::{MEASURED, Stereo};
use super::sync::Clock;
use super::track::Track;
use crate::camera::Camera;
use crate::view::View;

/// Instants in a sample, for each second and at most.
const PAIR_RATE: f64 = 15.0;
const MOST_PAIRS: f64 = 400.0;
/// Fewer instants than this tell nothing.
const LEAST_PAIRS: usize = 5;
/// A knock turns a camera by a few degrees, and shifts it by a few centimetres.
const KNOCK: Freedom = Freedom { turn: 0.06, shift: 0.03, about_camera: true, ..Freedom::NONE };

/// Two calibrated cameras' views of the same instants.
pub struct Sample {
    world_from_first: Isometry3<f64>,
    stereo: Stereo,
    pairs: Vec<Pair>,
}

impl Sample {
    /// Pairs the raw views of the cameras with these two indices, from a time on the engine's clock.
    /// None if a camera is missing, or if they saw too little together.
    pub fn new<'a>(
        views: impl Iterator<Item = &'a View> + Clone,
        cameras: &[Camera],
        indices: [usize; 2],
        since: f64,
    ) -> Option<Self> {
        let [first, second] = [cameras.get(indices[0])?, cameras.get(indices[1])?];
        let [first_track, second_track] = indices.map(|index| {
            let camera = &cameras[index];
            let fresh =
                views.clone().filter(|view| view.size == camera.lens.size && camera.engine_time(view.time) >= since);
            Track::new(fresh, index, camera.mirrored)
        });
        let rate = 1.0 + first.time_drift;
        let clock = Clock {
            offset: (second.time_offset - first.time_offset) / rate,
            drift: (second.time_drift - first.time_drift) / rate,
        };
        let tracks = [&first_track?, &second_track?];
        let count = (tracks[0].seconds() * PAIR_RATE).min(MOST_PAIRS) as usize + 1;
        let mut pairs = pairs(tracks, [&first.lens, &second.lens], clock, count);
        let stereo = Stereo::new(first.camera_from_world * second.camera_from_world.inverse());
        stereo.untangle(&mut pairs);
        (pairs.len() >= LEAST_PAIRS).then(|| Self {
            world_from_first: first.camera_from_world.inverse(),
            stereo,
            pairs,
        })
    }

    /// The seconds that the sample spans.
    pub fn seconds(&self) -> f64 {
        self.pairs[self.pairs.len() - 1].time - self.pairs[0].time
    }

    /// The median miss of the rays, in standard deviations. Under 1 for a true calibration.
    pub fn misfit(&self) -> f64 {
        let misses = self.pairs.iter().flat_map(|pair| {
            let meetings = self.stereo.meetings(pair);
            let seen = MEASURED.into_iter().filter(|&joint| pair.both_see(joint));
            seen.map(move |joint| meetings[joint].map_or(f64::MAX, |met| met.miss.abs()))
        });
        median(misses).unwrap_or_default()
    }

    /// The dancer in the world.
    pub fn figure(&self) -> Figure {
        Figure::new(&self.stereo, &self.pairs).transformed(1.0, &self.world_from_first)
    }

    /// The sample with the second camera knocked to where it fits best, and the cost of that fit.
    pub fn knocked(mut self) -> Option<(Self, f64)> {
        let adjusted = adjust(&self.stereo, &self.pairs, &KNOCK, 10)?;
        self.stereo = adjusted.stereo;
        Some((self, adjusted.cost))
    }

    /// Takes world points into the second camera's frame.
    pub fn second_from_world(&self) -> Isometry3<f64> {
        (self.world_from_first * self.stereo.first_from_second).inverse()
    }
}
