//! What a take shows before any geometry is known: who is in view, and how much they move.

use super::Refusal;
use super::statistics::quantile;
use super::track::{Mark, Track, pixels_per_metre};
use crate::body::Joint::{self, *};
use crate::body::PerJoint;
use crate::view::View;

/// Fewer seconds than this hold too few of the model's slowly changing errors to average them.
pub const LEAST_SECONDS: f64 = 3.0;
/// The hands and feet of a person standing still sway and flicker by less than this many metres…
const LEAST_MOVEMENT: f64 = 0.07;
/// …in this many seconds.
const MOVE_SECONDS: f64 = 0.7;
/// Instants that are enough to describe a take.
const SAMPLES: usize = 120;

/// What one camera saw.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    /// For how long it saw the dancer.
    pub seconds: f64,
    /// The share of that time with both feet in the picture.
    pub feet: f64,
    /// For how long it saw the dancer move.
    pub moving_seconds: f64,
    /// The dancer's far distance from the camera over the near one.
    pub depth_range: f64,
}

impl Coverage {
    /// Describes a track.
    pub fn new(track: &Track) -> Self {
        let times = track.times().step_by(track.times().len().div_ceil(SAMPLES));
        let samples: Vec<_> = times.filter_map(|time| Some((track.at(time)?, track.at(time + MOVE_SECONDS)))).collect();
        let share = |count: usize| count as f64 / samples.len().max(1) as f64;
        let with_feet = samples.iter().filter(|(marks, _)| marks[LeftAnkle].inside && marks[RightAnkle].inside);
        let moves = samples.iter().filter_map(|(marks, later)| Some(movement(marks, later.as_ref()?) > LEAST_MOVEMENT));
        let moves: Vec<_> = moves.collect();
        let moving = moves.iter().filter(|&&moved| moved).count() as f64 / moves.len().max(1) as f64;
        let size =
            |share: f64| quantile(samples.iter().map(|(marks, _)| pixels_per_metre(marks)), share).unwrap_or(1.0);
        Self {
            seconds: track.seconds(),
            feet: share(with_feet.count()),
            moving_seconds: moving * track.seconds(),
            depth_range: size(0.95) / size(0.05),
        }
    }
}

/// The named cameras' tracks, unless no geometry could save the take.
pub fn tracks(views: &[View], names: &[String]) -> Result<Vec<Track>, Refusal> {
    if names.len() < 2 {
        return Err(Refusal::OneCamera);
    }
    let track = |(camera, name): (usize, &String)| {
        Track::new(views, camera, false).ok_or_else(|| Refusal::Unseen(name.clone()))
    };
    let tracks = names.iter().enumerate().map(track).collect::<Result<Vec<_>, _>>()?;
    let all: Vec<_> = tracks.iter().map(Coverage::new).collect();
    let longest = all.iter().map(|coverage| coverage.seconds).fold(0.0, f64::max);
    for (coverage, name) in all.iter().zip(names) {
        if coverage.seconds < LEAST_SECONDS && coverage.seconds < longest / 2.0 {
            return Err(Refusal::Unseen(name.clone()));
        } else if coverage.feet * coverage.seconds < LEAST_SECONDS && coverage.feet < 0.5 {
            return Err(Refusal::FeetHidden(name.clone()));
        }
    }
    let shortest = all.iter().map(|coverage| coverage.seconds).fold(f64::MAX, f64::min);
    let moving = all.iter().map(|coverage| coverage.moving_seconds).fold(0.0, f64::max);
    if moving < LEAST_SECONDS && moving < shortest / 2.0 {
        return Err(Refusal::Still);
    }
    if shortest < LEAST_SECONDS { Err(Refusal::TooShort(shortest)) } else { Ok(tracks) }
}

/// How far the hands or the feet have gone across the picture, in metres.
fn movement(before: &PerJoint<Mark>, after: &PerJoint<Mark>) -> f64 {
    let travel = |left: Joint| {
        let right = left.mirror();
        let distance = |from: Joint, to: Joint| (after[to].pixel - before[from].pixel).norm();
        // A swap of left and right is no movement.
        (distance(left, left) + distance(right, right)).min(distance(left, right) + distance(right, left)) / 2.0
    };
    travel(LeftWrist).max(travel(LeftAnkle)) / pixels_per_metre(before)
}
