//! The result of a calibration, and its lenses at other resolutions.

use anyhow::{Result, bail};
use nalgebra::Vector2;

use crate::body::Dancer;
use crate::camera::{Camera, Lens};

/// Encoders pad or trim the right and bottom edges to a block of 16 pixels, as in 1080 against 1088.
const TRIM_LIMIT: f64 = 16.0;

/// The cameras in one world, and the dancer whom they measured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration {
    /// One camera for each input, in the inputs' order.
    pub cameras: Vec<Camera>,
    /// The dancer who was measured, if any.
    pub dancer: Dancer,
    /// Whether the world is known to be Z up with the floor at 0. Another tool's may not be.
    pub levelled: bool,
    /// Whether the cameras' clocks were found from recordings, and so hold for those alone.
    pub recorded: bool,
}

impl Calibration {
    /// Scales a camera's lens to frames of this size, or refuses another shape.
    pub fn fit(&mut self, camera: usize, size: [u32; 2]) -> Result<()> {
        let camera = &mut self.cameras[camera];
        camera.lens = resized_lens(&camera.name, &camera.lens, size)?;
        Ok(())
    }
}

/// Restates every camera's clock against the first camera's, which is the engine's.
pub fn use_first_clock(cameras: &mut [Camera]) {
    let Some(&Camera { time_offset, time_drift, .. }) = cameras.first() else { return };
    for camera in cameras {
        camera.time_offset = (camera.time_offset - time_offset) / (1.0 + time_drift);
        camera.time_drift = (camera.time_drift - time_drift) / (1.0 + time_drift);
    }
}

/// The lens of the named camera for frames of this size, if they show the same picture.
pub fn resized_lens(name: &str, lens: &Lens, size: [u32; 2]) -> Result<Lens> {
    let [saved, actual] = [lens.size, size].map(|size| Vector2::from(size.map(f64::from)));
    let long_side = saved.imax();
    for scale in [1.0, actual[long_side] / saved[long_side]] {
        if (actual / scale - saved).amax() < TRIM_LIMIT {
            // Scaling is about the image's corner, half a pixel before the first pixel's centre.
            let centre = lens.centre.map(|coordinate| coordinate * scale + (scale - 1.0) / 2.0);
            return Ok(Lens { size, focal: lens.focal * scale, centre, ..*lens });
        }
    }
    let [saved, actual] = [lens.size, size].map(|[width, height]| format!("{width}×{height}"));
    bail!(
        "camera {name} was calibrated at {saved}, but its feed is {actual}, which is another shape; \
         use the calibrated shape or calibrate again"
    )
}
