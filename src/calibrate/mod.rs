//! Finds the cameras' places, lenses and clocks from the dancer alone, and keeps them true.

pub mod adjust;
mod adopt;
mod backdrop;
mod calibration;
mod monitor;
mod recent;
pub mod sample;
mod session;
mod collector;
pub mod coverage;
pub mod figure;
pub mod floor;
mod judge;
pub mod link;
pub mod pairs;
mod refusal;
pub mod rigid;
mod solve;
pub mod statistics;
pub mod stereo;
pub mod sync;
pub mod synthetic;
pub mod track;
mod verdict;

pub use self::adopt::adopt;
pub use self::backdrop::Snapshot;
pub use self::calibration::{Calibration, resized_lens, use_first_clock};
pub use self::monitor::{Event, EventKind, Monitor};
pub use self::session::{Attempt, Guidance, Outcome, Session};
pub use self::collector::Collector;
pub use self::refusal::Refusal;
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

fn knob(_: &str, default: f64) -> f64 { default }
