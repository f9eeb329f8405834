//! What a live camera's threads need of whoever uses their views.

use crate::frame::Frame;
use crate::view::{Crop, View};

/// Where the lanes' views go.
pub trait Sink: Send + Sync {
    /// Takes a view, of a frame that arrived at `arrival`.
    fn solved(&self, frame: &Frame, view: &View, arrival: f64);

    /// Where to look in a frame.
    fn crop(&self, _camera: usize, _frame_time: f64) -> Option<Crop> {
        None
    }

    /// When a file's frame is to be played.
    fn due(&self, _camera: usize, frame_time: f64) -> f64 {
        frame_time
    }

    /// Puts right whatever a panic in another of these methods left half done.
    fn recover(&self) {}
}
