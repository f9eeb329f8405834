//! What one camera saw of the dancer in one frame.

use nalgebra::{Point2, Vector2, Vector3};
use serde::{Deserialize, Serialize};

use crate::body::PerJoint;

/// One landmark of the pose model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Keypoint {
    /// Where it is in the image. A guessed point may lie outside.
    pub pixel: Point2<f32>,
    /// The model's own 3D estimate in metres about the pelvis, for a body of [`Self::MODEL_HEIGHT`].
    /// x and y follow the image, and z follows the line of sight to the pelvis.
    pub local: Vector3<f32>,
    /// The model's belief, from 0 to 1, that the point is in the picture and not hidden.
    pub visibility: f32,
    /// The heat map's highest value near the point, from 0 to 1.
    pub peak: f32,
    /// The heat map's standard deviation about the point, in pixels.
    pub spread: f32,
}

impl Keypoint {
    /// The height in metres of the body that [`Self::local`] describes.
    pub const MODEL_HEIGHT: f64 = 1.68;

    /// The mean of two points, which is as doubtful as the worse of them.
    pub fn midway(&self, other: &Self) -> Self {
        Self {
            pixel: nalgebra::center(&self.pixel, &other.pixel),
            local: (self.local + other.local) / 2.0,
            visibility: self.visibility.min(other.visibility),
            peak: self.peak.min(other.peak),
            spread: self.spread.max(other.spread),
        }
    }
}

/// The part of an image that the pose model looks at: a square, turned to put the dancer upright.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crop {
    /// The middle of the square, in pixels.
    pub centre: Point2<f32>,
    /// From the middle to the middle of the top edge, in pixels.
    pub up: Vector2<f32>,
}

impl Crop {
    /// The same region in an image of this width that is flipped left to right.
    pub fn mirrored(&self, width: u32) -> Self {
        Self { centre: mirror_pixel(self.centre, width), up: Vector2::new(-self.up.x, self.up.y) }
    }
}

/// A person found in a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// The model's belief, from 0 to 1, that the crop holds a person.
    pub score: f32,
    /// Where the model looked.
    pub crop: Crop,
    /// What it found.
    pub keypoints: PerJoint<Keypoint>,
}

/// One camera's result for one frame, in the pixels and times that the camera delivered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The camera's index.
    pub camera: usize,
    /// The frame's time, before the camera's time offset is added.
    pub time: f64,
    /// The frame's width and height.
    pub size: [u32; 2],
    /// The dancer, if seen.
    pub sighting: Option<Sighting>,
}

impl View {
    /// The view of a frame flipped left to right, in which the dancer's sides change places too.
    pub fn mirrored(&self) -> Self {
        let width = self.size[0];
        let sighting = self.sighting.as_ref().map(|sighting| Sighting {
            score: sighting.score,
            crop: sighting.crop.mirrored(width),
            keypoints: PerJoint::from_fn(|joint| {
                let mut point = sighting.keypoints[joint.mirror()];
                point.pixel = mirror_pixel(point.pixel, width);
                point.local.x = -point.local.x;
                point
            }),
        });
        Self { sighting, ..*self }
    }
}

fn mirror_pixel(pixel: Point2<f32>, width: u32) -> Point2<f32> {
    Point2::new(width as f32 - 1.0 - pixel.x, pixel.y)
}
