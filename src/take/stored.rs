//! Between the program's types and a take's messages.

use anyhow::{Context, Result, ensure};
use nalgebra::{Isometry3, Point2, Point3, UnitQuaternion, Vector2, Vector3};

use super::{Setup, schema};
use crate::body::{BoneLengths, Dancer, Joint, PerJoint, Skeleton, Tracking};
use crate::camera::{Camera, Lens};
use crate::view::{Crop, Keypoint, Sighting, View};

const SEEN_BY: [Tracking; 3] = [Tracking::Lost, Tracking::OneView, Tracking::Full];
/// A camera's index must be below this.
const MOST_CAMERAS: u32 = 64;

/// The calibration from `time` on, in a take whose time 0 is `origin` on the cameras' clocks.
pub fn calibration(time: f64, origin: f64, cameras: &[Camera], dancer: Dancer) -> schema::Calibration {
    let camera = |camera: &Camera| schema::Camera {
        name: camera.name.clone(),
        width: camera.lens.size[0],
        height: camera.lens.size[1],
        intrinsics: camera.lens.focal.iter().chain(&camera.lens.centre.coords).copied().collect(),
        distortion: camera.lens.distortion.into(),
        rotation: camera.camera_from_world.rotation.coords.as_slice().into(),
        translation: camera.camera_from_world.translation.vector.as_slice().into(),
        time_offset: camera.engine_time(origin) - origin,
        time_drift: camera.time_drift,
        mirrored: camera.mirrored,
    };
    let lengths = dancer.lengths.map(|lengths| lengths.to_array().to_vec());
    schema::Calibration {
        time,
        cameras: cameras.iter().map(camera).collect(),
        height: dancer.height.unwrap_or(0.0),
        lengths: lengths.unwrap_or_default(),
    }
}

pub fn view(time: f64, view: &View) -> schema::View {
    let [width, height] = view.size;
    let mut stored = schema::View { time, camera: view.camera as u32, width, height, ..Default::default() };
    if let Some(Sighting { score, crop, keypoints }) = &view.sighting {
        stored.score = *score;
        stored.crop = vec![crop.centre.x, crop.centre.y, crop.up.x, crop.up.y];
        for keypoint in &keypoints.0 {
            stored.pixels.extend(&keypoint.pixel.coords);
            stored.local.extend(&keypoint.local);
            stored.visibility.push(keypoint.visibility);
            stored.peak.push(keypoint.peak);
            stored.spread.push(keypoint.spread);
        }
    }
    stored
}

pub fn skeleton(time: f64, skeleton: &Skeleton) -> schema::Skeleton {
    schema::Skeleton {
        time,
        joints: skeleton.joints.0.iter().flat_map(|joint| joint.iter().map(|&value| value as f32)).collect(),
        left_planted: skeleton.planted[0],
        right_planted: skeleton.planted[1],
        seen_by: SEEN_BY.iter().position(|&tracking| tracking == skeleton.tracking).unwrap_or(0) as u32,
    }
}

/// The `index`-th run of `N` numbers in a list.
fn numbers<T: Copy + Into<f64>, const N: usize>(list: &[T], index: usize) -> Result<[T; N]> {
    let run = *list.as_chunks().0.get(index).context("a list is too short")?;
    ensure!(run.iter().all(|&number| number.into().is_finite()), "a number is broken");
    Ok(run)
}

fn time(time: f64) -> Result<f64> {
    numbers(&[time], 0).map(|[time]| time)
}

pub fn camera_index(camera: u32) -> Result<usize> {
    ensure!(camera < MOST_CAMERAS, "there are more than {MOST_CAMERAS} cameras");
    Ok(camera as usize)
}

pub fn restore_setup(stored: schema::Calibration) -> Result<Setup> {
    let camera = |camera: schema::Camera| {
        let [fx, fy, cx, cy] = numbers(&camera.intrinsics, 0)?;
        let rotation = UnitQuaternion::try_new(numbers::<_, 4>(&camera.rotation, 0)?.into(), 0.5);
        let translation = numbers::<_, 3>(&camera.translation, 0)?.into();
        let (size, distortion) = ([camera.width, camera.height], numbers(&camera.distortion, 0)?);
        Ok(Camera {
            name: camera.name,
            lens: Lens { size, focal: Vector2::new(fx, fy), centre: Point2::new(cx, cy), distortion },
            camera_from_world: Isometry3::from_parts(translation, rotation.context("a camera has no rotation")?),
            time_offset: time(camera.time_offset)?,
            time_drift: time(camera.time_drift)?,
            mirrored: camera.mirrored,
        })
    };
    let lengths = numbers(&stored.lengths, 0).ok().map(BoneLengths::from_array);
    Ok(Setup {
        time: time(stored.time)?,
        cameras: stored.cameras.into_iter().map(camera).collect::<Result<_>>()?,
        dancer: Dancer { height: Some(stored.height).filter(|height| *height > 0.0), lengths },
    })
}

/// Where each joint lies in one take's lists.
pub struct Order(PerJoint<usize>);

impl Order {
    /// From the names that the take lists. A joint that it lacks lies at its parent.
    pub fn new(names: &str) -> Result<Self> {
        let mut order = PerJoint::default();
        for joint in Joint::ALL {
            let mut lineage = std::iter::successors(Some(joint), |joint| joint.parent());
            let index = lineage.find_map(|joint| names.split(',').position(|name| name == joint.name()));
            order[joint] = index.context("it names no pelvis")?;
        }
        Ok(Self(order))
    }

    fn each<T: Copy + Default>(&self, value: impl Fn(usize) -> Result<T>) -> Result<PerJoint<T>> {
        let mut values = PerJoint([T::default(); Joint::COUNT]);
        for (joint, &index) in self.0.iter() {
            values[joint] = value(index)?;
        }
        Ok(values)
    }

    pub fn restore_view(&self, stored: schema::View) -> Result<View> {
        let keypoint = |index| {
            let [[visibility], [peak], [spread]] =
                [numbers(&stored.visibility, index)?, numbers(&stored.peak, index)?, numbers(&stored.spread, index)?];
            let (pixel, local) = (numbers::<_, 2>(&stored.pixels, index)?, numbers::<_, 3>(&stored.local, index)?);
            Ok(Keypoint { pixel: pixel.into(), local: Vector3::from(local), visibility, peak, spread })
        };
        let sighting = || {
            let [x, y, up_x, up_y] = numbers(&stored.crop, 0)?;
            let crop = Crop { centre: Point2::new(x, y), up: Vector2::new(up_x, up_y) };
            anyhow::Ok(Sighting { score: stored.score, crop, keypoints: self.each(keypoint)? })
        };
        Ok(View {
            camera: camera_index(stored.camera)?,
            time: time(stored.time)?,
            size: [stored.width, stored.height],
            sighting: (!stored.pixels.is_empty()).then(sighting).transpose()?,
        })
    }

    pub fn restore_skeleton(&self, stored: schema::Skeleton) -> Result<Skeleton> {
        Ok(Skeleton {
            time: time(stored.time)?,
            joints: self.each(|index| Ok(Point3::from(numbers::<_, 3>(&stored.joints, index)?).cast()))?,
            planted: [stored.left_planted, stored.right_planted],
            tracking: SEEN_BY.get(stored.seen_by as usize).copied().unwrap_or(Tracking::Full),
        })
    }
}
