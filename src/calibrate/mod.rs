//! Finds the cameras' places, lenses and clocks from the dancer alone, and keeps them true.
//!
//! [`solve`] runs these in turn: `track` smooths each camera's views, `coverage` refuses a hopeless
//! take, `link` places each camera against the first (`sync`, `rigid`, then `adjust`), `placed` accepts
//! and scales that, `floor` gives the world, and `judge` the verdict. A [`Session`] drives it live,
//! and a [`Monitor`] watches the result during a show.

mod adjust;
mod adopt;
mod backdrop;
mod calibration;
mod collector;
mod coverage;
mod figure;
mod floor;
mod judge;
mod link;
mod monitor;
mod pairs;
mod placed;
mod recent;
mod refusal;
mod rigid;
mod sample;
mod session;
mod solve;
mod statistics;
mod stereo;
mod sync;
pub mod synthetic;
#[cfg(test)]
mod tests;
mod track;
mod verdict;

pub use self::adopt::{LEVELLING_SIGHTINGS, adopt, measure_dancer};
pub use self::backdrop::Snapshot;
pub use self::calibration::{Calibration, resized_lens, use_first_clock};
pub use self::collector::Collector;
pub use self::link::LONGEST_LAG;
pub use self::monitor::{Event, EventKind, Monitor};
pub use self::refusal::Refusal;
pub use self::session::{Attempt, Guidance, Outcome, Session};
pub use self::solve::solve;
pub use self::verdict::{CameraVerdict, Estimate, Grade, Verdict};
use crate::body::Dancer;
use crate::camera::Lens;

/// What is known before a calibration.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// One name for each camera.
    pub names: Vec<String>,
    /// One lens for each camera, if they were measured.
    pub lenses: Option<Vec<Lens>>,
    /// The height sets the scale. Saved bone lengths are kept.
    pub dancer: Dancer,
    /// Whether the views were stamped by one clock as they arrived, rather than read from files.
    pub live: bool,
}

/// A calibration, and how far it can be trusted.
#[derive(Clone, Debug)]
pub struct Solution {
    /// The result.
    pub calibration: Calibration,
    /// Its judgement.
    pub verdict: Verdict,
}
