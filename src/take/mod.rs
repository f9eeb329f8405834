//! Takes: MCAP recordings of a show, from which the motion can be exported or solved again.

mod journal;
mod read;
mod recorder;
mod schema;
mod solve;
mod stored;

pub use read::{read, read_pictures};
pub use recorder::{Options, Recorder};
pub use solve::{Cameras, Edit};

use crate::body::{Dancer, Skeleton};
use crate::camera::Camera;
use crate::view::View;

/// The cameras and the dancer from some time on.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    /// When it took effect. The first one also stands for the time before.
    pub time: f64,
    /// The cameras, in the order of the views' indices.
    pub cameras: Vec<Camera>,
    /// Who was dancing.
    pub dancer: Dancer,
}

/// All of a take but its video. Times are seconds from its start, and each list is in their order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Take {
    /// When it started, in nanoseconds since 1970 UTC.
    pub start: u64,
    /// The calibration and each change to it.
    pub setups: Vec<Setup>,
    /// What every camera saw.
    pub views: Vec<View>,
    /// The motion as it was fused in the show.
    pub skeletons: Vec<Skeleton>,
}

#[cfg(test)]
mod tests;
