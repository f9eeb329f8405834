//! The Rerun viewer: served live, or saved as a file.

mod blueprint;
mod figure;
mod live;
mod rrd;
mod scene;
mod server;
mod store;

use nalgebra::Vector3;

pub use live::Viewer;
pub(super) use rrd::Footage;
pub use rrd::Rrd;
pub use scene::Health;
pub(super) use scene::{PICTURE_QUALITY, picture_step};

use crate::avatar::Avatar;

/// An eye in the audience, for an avatar that travels up to `reach` each way from the middle.
fn audience(avatar: &Avatar, middle: Vector3<f32>, reach: Vector3<f32>) -> blueprint::Eye {
    let bones = avatar.bones.iter().map(|bone| bone.position().coords);
    let points = avatar.mesh.positions.iter().map(|position| position.coords).chain(bones);
    let size = points.map(|point| point.amax()).fold(0.01, f32::max);
    let distance = (1.3 * size).max(1.3 * reach.x + 0.4 * size) + reach.y;
    let target = middle + Vector3::z() * 0.52 * size;
    blueprint::Eye { position: (target + Vector3::new(0.0, -1.0, 0.16) * distance).into(), target: target.into() }
}

#[cfg(test)]
mod tests;
