//! Places one camera against the first: mirroring, clock, pose and lenses, up to scale.

use super::adjust::{Adjusted, Freedom, adjust};
use super::pairs::{Pair, pairs};
use super::rigid;
use super::stereo::{Stereo, unknown};
use super::sync::{self, Clock, Match};
use super::track::Track;
use crate::camera::Lens;

/// The focal length of a typical webcam or phone (70° across the long side), in long sides.
const TYPICAL_FOCAL: f64 = 0.72;
/// Lenses from 45° to 100° lie within two of these deviations of the typical one, in the logarithm.
const ZOOM_DEVIATION: f64 = 0.25;
/// The usual size of k1. A dancer who keeps to the middle of the picture leaves it near 0.
const BARREL_DEVIATION: f64 = 0.05;
/// Files may start 10 s apart, and a file stamped 30 fps may have run at 29.7.
const FILE_CLOCK_LIMIT: Clock = Clock { offset: 10.5, drift: 0.01 };
/// Live feeds share one clock, and a network camera lags by up to two seconds.
pub const LONGEST_LAG: f64 = 2.0;
const LIVE_CLOCK_LIMIT: Clock = Clock { offset: LONGEST_LAG, drift: 0.0 };
/// A drift that gains fewer seconds than this over the take cannot be told from the model's errors.
const LEAST_DRIFT_GAIN: f64 = 0.03;
/// Matches that score below this share of the best are not worth a trial.
const RIVAL_SHARE: f64 = 0.7;
/// Trials at most. A repeating dance matches itself at several offsets.
const TRIALS: usize = 4;
/// Instants in a trial, and in the final adjustment. More would only repeat the same errors.
const TRIAL_PAIRS: usize = 60;
const FINAL_PAIRS: usize = 400;

/// A camera before its place is known.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub track: &'a Track,
    /// None if the lens is to be found.
    pub lens: Option<Lens>,
}

/// Two cameras in the first one's frame, in a unit near the metre.
#[derive(Clone, Debug)]
pub struct Link {
    pub adjusted: Adjusted,
    /// The instants that it rests on.
    pub pairs: Vec<Pair>,
    /// The lenses that the pairs were read with.
    read_with: [Lens; 2],
    /// The clock that the pairs were read with.
    read_at: Clock,
}

/// The best explanation of two tracks.
pub struct Search {
    /// None if the rays never meet, as when both feeds show one picture.
    pub link: Option<Link>,
    /// Whether the second feed is the mirror image of the first.
    pub mirrored: bool,
    /// How alike the movement is: see [`sync`].
    pub likeness: f64,
    /// The angle in radians between the lines of sight, by the model's own 3D skeletons.
    pub rough_angle: f64,
}

/// Tries every plausible clock, with the second feed as it is and `flipped`. None if they share no time.
pub fn search([first, second]: [Side; 2], flipped: &Track, live: bool) -> Option<Search> {
    let limit = if live { LIVE_CLOCK_LIMIT } else { FILE_CLOCK_LIMIT };
    let sides = |mirrored: bool| [first, Side { track: if mirrored { flipped } else { second.track }, ..second }];
    let mut rivals: Vec<(bool, Match)> = Vec::new();
    for mirrored in [false, true] {
        let matches = sync::matches(sides(mirrored).map(|side| side.track), limit, TRIALS);
        rivals.extend(matches.into_iter().map(|found| (mirrored, found)));
    }
    rivals.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    let best_score = rivals.first()?.1.score;

    let trial = |&(mirrored, Match { clock, score }): &(bool, Match)| {
        let sides = sides(mirrored);
        let lenses = sides.map(|side| side.lens.unwrap_or_else(|| typical_lens(side.track.size)));
        let pairs = pairs(sides.map(|side| side.track), lenses.each_ref(), clock, TRIAL_PAIRS);
        let (start, rough_angle) = rigid::first_from_second(&pairs)?;
        let adjusted = adjust(&Stereo::new(start), &pairs, &freedom(sides, 0.0), 12);
        let link = adjusted.map(|adjusted| Link { adjusted, pairs, read_with: lenses, read_at: clock });
        Some(Search { link, mirrored, likeness: score, rough_angle })
    };
    let misfit = |search: &Search| search.link.as_ref().map_or(f64::MAX, |link| link.adjusted.loss / search.likeness);
    let worthy = rivals.iter().take(TRIALS).filter(|(_, found)| found.score >= RIVAL_SHARE * best_score);
    let mut best = worthy.filter_map(trial).min_by(|a, b| misfit(a).total_cmp(&misfit(b)))?;
    best.link = best.link.and_then(|link| link.finished(sides(best.mirrored), limit.drift));
    Some(best)
}

/// The lens that is assumed until the dance says otherwise.
fn typical_lens(size: [u32; 2]) -> Lens {
    Lens::ideal(size, TYPICAL_FOCAL * f64::from(size[0].max(size[1])))
}

fn freedom(sides: [Side; 2], drift: f64) -> Freedom {
    let if_unknown = |deviation: f64| sides.map(|side| if side.lens.is_some() { 0.0 } else { deviation });
    let (zoom, barrel) = (if_unknown(ZOOM_DEVIATION), if_unknown(BARREL_DEVIATION));
    // The pose and the delay are as good as free.
    Freedom { about_camera: false, turn: 3.0, shift: 10.0, zoom, barrel, delay: 0.2, drift }
}

impl Link {
    /// Both lenses.
    pub fn lenses(&self) -> [Lens; 2] {
        [0, 1].map(|camera| self.adjusted.stereo.corrected(camera, &self.read_with[camera]))
    }

    /// The second camera's clock.
    pub fn clock(&self) -> Clock {
        let stereo = &self.adjusted.stereo;
        let own_time = |time: f64| self.read_at.own_time(time) + stereo.delay + stereo.drift * (time - stereo.epoch);
        let rate = 1.0 / (1.0 / (1.0 + self.read_at.drift) + stereo.drift);
        Clock { offset: -own_time(0.0) * rate, drift: rate - 1.0 }
    }

    /// The largest share of the cost that is saved by letting a camera move once during the take.
    pub fn rift(&self) -> f64 {
        let thinned: Vec<_> =
            self.pairs.iter().step_by(self.pairs.len().div_ceil(TRIAL_PAIRS * 2).max(1)).cloned().collect();
        let freedom = Freedom { turn: 0.2, shift: 0.5, ..Freedom::NONE };
        let cost = |pairs: &[Pair]| Some(adjust(&self.adjusted.stereo, pairs, &freedom, 4)?.cost);
        let parted = |quarter: usize| {
            let (before, after) = thinned.split_at(thinned.len() * quarter / 4);
            Some(cost(before)? + cost(after)?)
        };
        let (Some(whole), Some(parts)) = (cost(&thinned), (1..4).filter_map(parted).reduce(f64::min)) else {
            return 0.0;
        };
        // Any share of a cost near zero means nothing.
        (whole - parts) / (whole + 1.0)
    }

    /// Adjusts on the whole take. A drift is kept only if the take shows it clearly.
    fn finished(mut self, sides: [Side; 2], drift_limit: f64) -> Option<Self> {
        for _ in 0..3 {
            self = self.refined(sides, self.clock(), drift_limit, FINAL_PAIRS / 3)?;
        }
        let (mut clock, epoch) = (self.clock(), self.adjusted.stereo.epoch);
        let seconds = self.pairs.last()?.time - self.pairs.first()?.time;
        let deviation = self.adjusted.covariance[(unknown::DRIFT, unknown::DRIFT)].sqrt();
        let drifts = clock.drift.abs() > (LEAST_DRIFT_GAIN / seconds).max(4.0 * deviation);
        if !drifts {
            clock = Clock { offset: epoch - clock.own_time(epoch), drift: 0.0 };
        }
        let drift_limit = if drifts { drift_limit } else { 0.0 };
        self = self.refined(sides, clock, drift_limit, FINAL_PAIRS)?;
        self.refined(sides, self.clock(), drift_limit, FINAL_PAIRS)
    }

    /// Reads the tracks again at a better clock, since the adjustment knows only their velocities.
    fn refined(&self, sides: [Side; 2], clock: Clock, drift_limit: f64, count: usize) -> Option<Self> {
        let mut pairs = pairs(sides.map(|side| side.track), self.read_with.each_ref(), clock, count);
        let epoch = pairs.get(pairs.len() / 2)?.time;
        let start = Stereo { delay: 0.0, drift: 0.0, epoch, ..self.adjusted.stereo };
        start.untangle(&mut pairs);
        let adjusted = adjust(&start, &pairs, &freedom(sides, drift_limit), 8)?;
        Some(Self { adjusted, pairs, read_with: self.read_with, read_at: clock })
    }
}
