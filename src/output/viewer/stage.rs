//! The floor, and the eyes that look at what stands on it.

use anyhow::Result;
use nalgebra::{Point3, Vector2, Vector3};
use rerun::log::Chunk;
use rerun::{Color, Mesh3D, Transform3D};

use super::store::{fixed, series, vectors};
use crate::avatar::Avatar;
use crate::camera::Camera;
use crate::motion::Pose;

/// The frame that the main view's eye is fixed in.
pub const DOLLY: &str = "world/dolly";
pub const BACKDROP: [u8; 3] = [22, 25, 33];
const TILE_COLOURS: [[u8; 3]; 2] = [[58, 65, 84], [46, 52, 68]];
/// The side of a floor tile, in metres.
const TILE: f32 = 0.5;
/// The floor fades into the backdrop this many tiles from the origin.
const FLOOR_TILES: i16 = 20;
/// Seconds in which the dolly closes most of its distance to the avatar.
const DOLLY_TIME: f64 = 1.0;
/// The farthest that the dolly trails the avatar, as a share of the avatar's size.
const DOLLY_SLACK: f32 = 0.25;

/// Where a 3D view first looks from, and at what.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Eye {
    pub position: Point3<f32>,
    pub target: Point3<f32>,
}

/// A chequered floor.
pub fn floor() -> Result<Chunk> {
    let (mut positions, mut colours, mut triangles) = (Vec::new(), Vec::new(), Vec::new());
    for (x, y) in (-FLOOR_TILES..FLOOR_TILES).flat_map(|x| (-FLOOR_TILES..FLOOR_TILES).map(move |y| (x, y))) {
        triangles.extend([[0, 1, 2], [0, 2, 3]].map(|corners| corners.map(|corner| positions.len() as u32 + corner)));
        for corner in [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]].map(|corner| Vector2::from(corner).cast::<f32>())
        {
            let strength = (1.0 - corner.norm() / f32::from(FLOOR_TILES)).max(0.0);
            let [tile, backdrop] =
                [TILE_COLOURS[((x + y) & 1) as usize], BACKDROP].map(|rgb| Vector3::from(rgb).cast::<f32>());
            let colour = backdrop.lerp(&tile, strength).map(|channel| channel.round() as u8);
            positions.push([corner.x * TILE, corner.y * TILE, 0.0]);
            colours.push(Color::from_rgb(colour.x, colour.y, colour.z));
        }
    }
    fixed("world/floor", &Mesh3D::new(positions).with_vertex_colors(colours).with_triangle_indices(triangles))
}

/// An eye above and behind the cameras that takes in all of them and the middle of the stage.
pub fn overview(cameras: &[Camera], middle: Point3<f32>) -> Eye {
    let offsets = || cameras.iter().map(|camera| (camera.position().cast::<f32>() - middle).xy().push(0.0));
    let reach = offsets().map(|offset| offset.norm()).fold(2.0, f32::max);
    let centroid = offsets().sum::<Vector3<f32>>() / (cameras.len() + 1) as f32;
    let back = centroid.try_normalize(0.1).unwrap_or(-Vector3::y());
    let target = Point3::from((middle + centroid).xy().coords.push(0.9));
    Eye { position: target + (back * 0.95 + Vector3::z() * 0.35) * reach, target }
}

/// Carries the main view's eye gently after the avatar, wherever on the stage it goes.
pub struct Dolly {
    /// The avatar's height, or its length if that is more.
    size: f32,
    /// The last time, and the dolly's place then.
    last: Option<(f64, Vector3<f32>)>,
}

impl Dolly {
    pub fn new(avatar: &Avatar) -> Self {
        // Rigs may have helper bones far from the body, so bones count only where there is no mesh.
        let bones = avatar.bones.iter().map(|bone| bone.position()).filter(|_| avatar.mesh.positions.is_empty());
        let points = avatar.mesh.positions.iter().copied().chain(bones);
        Self { size: points.map(|point| point.coords.amax()).fold(0.01, f32::max), last: None }
    }

    /// An eye in the audience, in the dolly's frame.
    pub fn eye(&self) -> Eye {
        let target = Point3::new(0.0, 0.0, 0.54 * self.size);
        Eye { position: target + Vector3::new(0.0, -1.4, 0.2) * self.size, target }
    }

    /// The dolly's place at each time, of which there is at least one.
    pub fn follow(&mut self, times: &[f64], poses: &[&Pose]) -> Result<Chunk> {
        let places = times.iter().zip(poses).map(|(&time, pose)| {
            let goal = pose.root.xy().push(0.0);
            let (before, place) = self.last.unwrap_or((time, goal));
            let behind = (place - goal) * (-(time - before).abs() / DOLLY_TIME).exp() as f32;
            self.last.insert((time, goal + behind.cap_magnitude(DOLLY_SLACK * self.size))).1.into()
        });
        series(DOLLY, times, [vectors::<3>(Transform3D::descriptor_translation(), times.len(), places.collect())])
    }
}
