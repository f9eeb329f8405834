//! The first guess at how two cameras' clocks relate, before anything is known of their places.
//!
//! Each camera has the model's own 3D skeleton about the pelvis. With the mean pose removed, the
//! two differ by one rotation at the right offset. So the score of an offset is the correlation
//! under the best rotation, max tr(Rᵀ Σ a bᵀ) / √(Σ‖a‖² Σ‖b‖²), which is 1 for a perfect match.

use std::collections::BTreeMap;
use std::ops::Add;

use nalgebra::{Matrix3, SMatrix};

use super::track::Track;
use crate::body::Joint::{self, *};

/// Seconds between the instants compared. The bundle adjustment converges from half of this.
const STEP: f64 = 1.0 / 15.0;
/// Instants in a chunk: short enough that the largest drift stays within a step.
const CHUNK: i64 = 75;
/// Two offsets nearer than this many seconds are the same peak.
const PEAK_WIDTH: f64 = 0.4;
const JOINTS: [Joint; 11] = [
    Nose,
    LeftShoulder,
    RightShoulder,
    LeftElbow,
    RightElbow,
    LeftWrist,
    RightWrist,
    LeftKnee,
    RightKnee,
    LeftAnkle,
    RightAnkle,
];

type Pose = SMatrix<f32, 3, { JOINTS.len() }>;

/// A camera's clock against the first camera's: first = own · (1 + drift) + offset.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clock {
    /// Seconds.
    pub offset: f64,
    /// Seconds per second.
    pub drift: f64,
}

impl Clock {
    /// The camera's own time at a time of the first camera.
    pub fn own_time(&self, time: f64) -> f64 {
        (time - self.offset) / (1.0 + self.drift)
    }
}

/// A clock under which two tracks show like movement.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub clock: Clock,
    /// The correlation, lowered where the tracks overlap only in part.
    pub score: f64,
}

/// Sums over the instants at which both cameras see the dancer.
#[derive(Clone, Copy, Default)]
struct Sums {
    cross: Matrix3<f32>,
    energy: [f32; 2],
    count: usize,
}

impl Add for Sums {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let energy = [0, 1].map(|camera| self.energy[camera] + other.energy[camera]);
        Self { cross: self.cross + other.cross, energy, count: self.count + other.count }
    }
}

impl Sums {
    fn score(&self, full_count: usize) -> f64 {
        let singular = self.cross.singular_values();
        let turned = singular.sum() - if self.cross.determinant() < 0.0 { 2.0 * singular.min() } else { 0.0 };
        let correlation = turned / (self.energy[0] * self.energy[1]).sqrt().max(1e-6);
        // A short overlap correlates well by chance.
        f64::from(correlation) * (self.count as f64 / full_count as f64).powf(0.3)
    }
}

/// The best `count` distinct clocks within these limits of offset and drift, best first.
pub fn matches([first, second]: [&Track; 2], limit: Clock, count: usize) -> Vec<Match> {
    let [first, second] = [first, second].map(poses);
    let (Some(&(start, _)), Some(&(end, _))) = (first.first(), first.last()) else { return Vec::new() };
    let drift_steps = (limit.drift * (end - start) as f64) as i64;
    let offset_steps = (limit.offset / STEP).ceil() as i64;
    let reach = offset_steps + drift_steps;

    // For each chunk of the first track, its middle and its sums at every lag.
    let mut chunks = Vec::new();
    for chunk in first.chunk_by(|a, b| a.0.div_euclid(CHUNK) == b.0.div_euclid(CHUNK)) {
        let mut by_lag = vec![Sums::default(); 2 * reach as usize + 1];
        for (instant, a) in chunk {
            let from = second.partition_point(|(other, _)| *other < instant - reach);
            for (other, b) in second[from..].iter().take_while(|(other, _)| *other <= instant + reach) {
                let sums = &mut by_lag[(instant - other + reach) as usize];
                let energy = [a.norm_squared(), b.norm_squared()];
                *sums = *sums + Sums { cross: a * b.transpose(), energy, count: 1 };
            }
        }
        chunks.push(((chunk[chunk.len() / 2].0 - start) as f64, by_lag));
    }

    let best_drift = |lag: i64| {
        let candidates = (-drift_steps..=drift_steps).map(|gained| {
            let slope = gained as f64 / (end - start).max(1) as f64;
            let at = |middle: f64| (lag + reach + (slope * middle).round() as i64) as usize;
            let sums = chunks.iter().fold(Sums::default(), |total, (middle, by_lag)| total + by_lag[at(*middle)]);
            let offset = (lag as f64 - slope * start as f64) * STEP;
            let clock = Clock { offset: offset / (1.0 - slope), drift: slope / (1.0 - slope) };
            Match { clock, score: sums.score(first.len().min(second.len()).max(1)) }
        });
        candidates.max_by(|a, b| a.score.total_cmp(&b.score))
    };
    let mut all: Vec<_> = (-offset_steps..=offset_steps).filter_map(best_drift).collect();
    all.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut peaks: Vec<Match> = Vec::new();
    for found in all.into_iter().filter(|found| found.score > 0.0) {
        if peaks.len() < count && peaks.iter().all(|peak| (peak.clock.offset - found.clock.offset).abs() > PEAK_WIDTH) {
            peaks.push(found);
        }
    }
    peaks
}

/// The skeleton less its mean, at each multiple of the step at which the dancer is seen.
fn poses(track: &Track) -> Vec<(i64, Pose)> {
    let mut poses = BTreeMap::new();
    for instant in track.times().map(|time| (time / STEP).round() as i64) {
        if !poses.contains_key(&instant)
            && let Some(marks) = track.at(instant as f64 * STEP)
        {
            poses.insert(instant, Pose::from_columns(&JOINTS.map(|joint| marks[joint].local.cast())));
        }
    }
    let mean = poses.values().sum::<Pose>() / poses.len() as f32;
    poses.into_iter().map(|(instant, pose)| (instant, pose - mean)).collect()
}
