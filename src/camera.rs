//! A camera's lens and its place in the world.

use nalgebra::{Isometry3, Point2, Point3, Unit, Vector2, Vector3};
use serde::{Deserialize, Serialize};

/// A pinhole lens with OpenCV's distortion model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lens {
    /// Image width and height in pixels.
    pub size: [u32; 2],
    /// Focal lengths in pixels.
    pub focal: Vector2<f64>,
    /// The principal point.
    pub centre: Point2<f64>,
    /// k1, k2, p1, p2, k3.
    pub distortion: [f64; 5],
}

impl Lens {
    /// A lens without distortion, centred on the image.
    pub fn ideal(size: [u32; 2], focal: f64) -> Self {
        Self {
            size,
            focal: Vector2::repeat(focal),
            centre: size.map(|side| (f64::from(side) - 1.0) / 2.0).into(),
            distortion: [0.0; 5],
        }
    }

    /// The pixel that shows a point given in the camera's frame; none for a point behind the lens.
    pub fn project(&self, point: &Point3<f64>) -> Option<Point2<f64>> {
        (point.z > 1e-6).then(|| {
            let ideal = point.xy().coords / point.z;
            let (radial, tangential) = self.distortion_at(ideal);
            self.centre + (ideal * radial + tangential).component_mul(&self.focal)
        })
    }

    /// The point on the plane z = 1 of the camera's frame that a pixel shows.
    pub fn unproject(&self, pixel: &Point2<f64>) -> Vector3<f64> {
        let distorted = (pixel - self.centre).component_div(&self.focal);
        let mut ideal = distorted;
        for _ in 0..20 {
            let (radial, tangential) = self.distortion_at(ideal);
            let next = (distorted - tangential) / radial;
            let step = (next - ideal).norm_squared();
            ideal = next;
            if step < 1e-14 {
                break;
            }
        }
        ideal.push(1.0)
    }

    /// Whether a pixel lies inside the image.
    pub fn contains(&self, pixel: &Point2<f64>) -> bool {
        (0..2).all(|axis| (-0.5..f64::from(self.size[axis]) - 0.5).contains(&pixel[axis]))
    }

    /// The radial factor and the tangential shift at a point of the plane z = 1.
    fn distortion_at(&self, point: Vector2<f64>) -> (f64, Vector2<f64>) {
        let [k1, k2, p1, p2, k3] = self.distortion;
        let (x, y, r2) = (point.x, point.y, point.norm_squared());
        // The polynomial means nothing far outside the image, where it can reach zero.
        let radial = (1.0 + r2 * (k1 + r2 * (k2 + r2 * k3))).clamp(0.3, 3.0);
        let shift_x = 2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x);
        let shift_y = 2.0 * p2 * x * y + p1 * (r2 + 2.0 * y * y);
        (radial, Vector2::new(shift_x, shift_y))
    }
}

/// One calibrated camera.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    /// A device's name, or a video's file stem.
    pub name: String,
    /// The lens, for the picture with any mirroring undone.
    pub lens: Lens,
    /// Takes world points into the camera's frame.
    pub camera_from_world: Isometry3<f64>,
    /// Seconds added to this camera's times to put them on the engine's clock.
    pub time_offset: f64,
    /// Seconds that the offset grows by in each second, for recordings whose clocks disagree.
    pub time_drift: f64,
    /// Whether the feed arrives flipped left to right.
    pub mirrored: bool,
}

impl Camera {
    /// The time on the engine's clock of one of this camera's frames.
    pub fn engine_time(&self, frame_time: f64) -> f64 {
        frame_time * (1.0 + self.time_drift) + self.time_offset
    }

    /// The centre of projection in the world.
    pub fn position(&self) -> Point3<f64> {
        self.camera_from_world.inverse_transform_point(&Point3::origin())
    }

    /// The pixel that shows a world point; none for a point behind the camera.
    pub fn project(&self, point: &Point3<f64>) -> Option<Point2<f64>> {
        self.lens.project(&(self.camera_from_world * point))
    }

    /// The world direction in which a pixel looks.
    pub fn ray(&self, pixel: &Point2<f64>) -> Unit<Vector3<f64>> {
        Unit::new_normalize(self.camera_from_world.inverse_transform_vector(&self.lens.unproject(pixel)))
    }
}
