//! The pipeline from cameras to outputs: its threads, their order, and their supervision.
//!
//! Live and file input share every stage and differ in who waits. An [`Engine`] runs a show, where
//! the newest frame wins. [`track`] reads files, where no frame is lost and every run is the same.

mod files;
mod live;
mod setup;
mod tracker;
mod views;

pub use files::track;
pub use live::{CalibrationStatus, CameraStatus, Engine, Preview, Status, Warning};
pub use views::Views;
