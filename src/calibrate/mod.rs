//! Finds the cameras' places, lenses and clocks from the dancer alone.

use serde::{Deserialize, Serialize};

use crate::body::Dancer;
use crate::camera::Camera;

/// The cameras in one world, and the dancer whom they measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// One camera for each input, in the inputs' order.
    pub cameras: Vec<Camera>,
    /// The dancer who was measured, if any.
    pub dancer: Dancer,
    /// Whether the world is known to be Z up with the floor at 0. Another tool's may not be.
    pub levelled: bool,
}
