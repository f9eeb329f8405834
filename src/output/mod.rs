//! Where the motion goes: the viewer, live receivers and files.

mod files;
mod osc;
mod picture;
mod plain;
mod rig_view;
mod tracked;
mod viewer;

pub use files::Files;
pub use osc::{Receiver, Vmc, VrChat};
pub use picture::jpeg;
pub use rig_view::write_rig_view;
pub use tracked::Tracked;
pub use viewer::{Health, Rrd, Viewer};
