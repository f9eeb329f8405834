//! The Rerun viewer: served live, or saved as a file.

mod blueprint;
mod courier;
mod figure;
mod grpc;
mod live;
mod rrd;
mod scene;
mod server;
mod stage;
mod store;

pub use live::Viewer;
pub(super) use rrd::{Footage, Rrd};
pub use scene::Health;
pub(super) use scene::{PICTURE_QUALITY, picture_step};

#[cfg(test)]
mod tests;
