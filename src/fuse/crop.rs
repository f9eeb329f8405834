//! Chooses where a camera's model should look, from the predicted pose.

use nalgebra::{Point3, Vector3};

use super::limbs::{HIP, Points, middle, spine};
use crate::camera::Camera;
use crate::view::Crop;

/// The crop's width as a share of the dancer's height.
const WIDTH: f64 = 1.1;
/// Metres of the world's up added to the spine, which has no direction when it points at the lens.
const UPRIGHT: f64 = 0.1;

/// A crop about the pelvis, upright along the spine; none if the dancer is outside the picture.
pub fn around(points: &Points, height: f64, camera: &Camera) -> Option<Crop> {
    let pixel = |point: Vector3<f64>| camera.project(&point.into());
    points.iter().find(|&&point| pixel(point).is_some_and(|pixel| camera.lens.contains(&pixel)))?;
    let pelvis = middle(points, HIP);
    let centre = pixel(pelvis)?;
    let up = (pixel(pelvis + (spine(points) + Vector3::z() * UPRIGHT) / 4.0)? - centre).try_normalize(1e-9)?;
    let depth = (camera.camera_from_world * Point3::from(pelvis)).z;
    let crop =
        Crop { centre: centre.cast(), up: (up * WIDTH * height / 2.0 * camera.lens.focal.mean() / depth).cast() };
    Some(if camera.mirrored { crop.mirrored(camera.lens.size[0]) } else { crop })
}
