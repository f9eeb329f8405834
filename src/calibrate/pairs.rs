//! What two cameras saw at the same instants, with the lenses taken out.

use nalgebra::{Vector2, Vector3};

use super::statistics::median;
use super::sync::Clock;
use super::track::{Mark, Track, pixels_per_metre};
use crate::body::{Joint, PerJoint};
use crate::camera::Lens;

/// The model's errors last about this many seconds while the dancer moves at this many metres per
/// second or more. They last longer in slower movement, and a held pose counts for least.
const ERROR_SECONDS: f64 = 0.5;
const BRISK_SPEED: f64 = 0.3;
const LEAST_BRISKNESS: f64 = 0.1;

/// A landmark as a direction from a camera, on the plane z = 1 of the camera's frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bearing {
    pub point: Vector2<f64>,
    /// Per second.
    pub velocity: Vector2<f64>,
    /// The expected error along each axis.
    pub noise: f64,
    /// The model's own 3D estimate.
    pub local: Vector3<f64>,
    /// Whether it lies inside the picture.
    pub inside: bool,
}

/// Both cameras' landmarks at one instant.
#[derive(Clone, Debug)]
pub struct Pair {
    /// On the first camera's clock.
    pub time: f64,
    /// The share of an independent observation that it is.
    pub novelty: f64,
    pub bearings: [PerJoint<Bearing>; 2],
}

impl Pair {
    /// Whether a landmark lies inside both pictures.
    pub fn both_see(&self, joint: Joint) -> bool {
        self.bearings.iter().all(|bearings| bearings[joint].inside)
    }
}

/// Reads both tracks at up to `limit` instants, spread evenly over the time that they share.
pub fn pairs(tracks: [&Track; 2], lenses: [&Lens; 2], clock: Clock, limit: usize) -> Vec<Pair> {
    let [start, end] = tracks[1].span();
    let shared: Vec<_> = tracks[0].times().filter(|&time| (start..end).contains(&clock.own_time(time))).collect();
    let stride = shared.len().div_ceil(limit).max(1);
    let share_of_error = stride as f64 * tracks[0].interval / ERROR_SECONDS;
    let pair = |&time: &f64| {
        let marks = [tracks[0].at(time)?, tracks[1].at(clock.own_time(time))?];
        let briskness = (marks.iter().map(speed).sum::<f64>() / 2.0 / BRISK_SPEED).clamp(LEAST_BRISKNESS, 1.0);
        let bearings = [0, 1].map(|camera| PerJoint::from_fn(|joint| bearing(&marks[camera][joint], lenses[camera])));
        Some(Pair { time, novelty: (share_of_error * briskness).min(1.0), bearings })
    };
    shared.iter().step_by(stride).filter_map(pair).collect()
}

/// The median speed of the landmarks across the picture, in metres per second.
fn speed(marks: &PerJoint<Mark>) -> f64 {
    median(marks.0.iter().map(|mark| mark.velocity.norm())).unwrap_or_default() / pixels_per_metre(marks)
}

fn bearing(mark: &Mark, lens: &Lens) -> Bearing {
    Bearing {
        point: lens.unproject(&mark.pixel).xy(),
        velocity: mark.velocity.component_div(&lens.focal),
        noise: mark.noise / lens.focal.x,
        local: mark.local,
        inside: mark.inside,
    }
}
