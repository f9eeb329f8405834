//! A view turned into rays in the world, each with how far it can be trusted.

use nalgebra::{Matrix3, Point2, UnitQuaternion, Vector3};

use super::Terms;
use super::limbs::{self, ramp};
use crate::body::{Joint, PerJoint};
use crate::camera::Camera;
use crate::view::{Keypoint, View};

/// The error of a good landmark, as a share of the crop's width, at the shoulder or hip, at the
/// elbow or knee, and at the wrist or ankle.
const SHOULDER_ERROR: f64 = 0.0044;
const ELBOW_ERROR: f64 = 0.007;
const WRIST_ERROR: f64 = 0.0085;
const HIP_ERROR: f64 = 0.004;
const KNEE_ERROR: f64 = 0.0031;
const ANKLE_ERROR: f64 = 0.0044;
/// The error of a landmark of middling quality, likewise.
const USUAL_ERROR: f64 = 0.008;
/// The spread of a good landmark's heat, as a share of the crop's width.
const USUAL_SPREAD: f64 = 0.015;
/// The powers of the relative spread, and of the inverse peak, with which the error grows.
const SPREAD_POWER: f64 = 0.99;
const PEAK_POWER: f64 = 0.6;
/// What being hidden, and lying on top of another limb, add to the error, as a share of it.
const HIDDEN_ERROR: f64 = 0.25;
const OVERLAP_ERROR: f64 = 0.3;
/// The distance, as a share of the crop's width, within which two landmarks overlap.
const OVERLAP: f64 = 0.08;

/// One landmark, as a camera sees it.
#[derive(Clone, Copy, Default)]
pub struct Ray {
    /// The unit direction from the camera.
    pub direction: Vector3<f64>,
    /// The standard deviation of that direction, in radians.
    pub doubt: f64,
    /// How many times the usual error that is.
    pub poorness: f64,
    /// Whether the landmark is in the picture; if not, the ray is the model's guess.
    pub in_picture: bool,
    /// The model's own 3D estimate about the pelvis, in the world's axes.
    pub local: Vector3<f64>,
}

impl Ray {
    /// Projects onto the plane across the ray: I − d dᵀ.
    pub fn across(&self) -> Matrix3<f64> {
        Matrix3::identity() - self.direction * self.direction.transpose()
    }
}

/// The pose that a view is judged against.
pub struct Expectation {
    pub points: limbs::Points,
    /// Where the model should mark them.
    pub landmarks: limbs::Points,
    /// The variance of each across the view's ray.
    pub variances: [f64; limbs::COUNT],
}

/// Where two cameras' rays pass each other.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub point: Vector3<f64>,
    /// Metres by which they miss.
    pub gap: f64,
    /// Of the point; infinite if either ray is a guess.
    pub variance: f64,
}

/// One camera's sighting.
#[derive(Clone)]
pub struct Observation {
    pub camera: usize,
    /// Seconds on the engine's clock.
    pub time: f64,
    /// The camera's position.
    pub origin: Vector3<f64>,
    /// Pixels to a radian.
    pub focal: f64,
    pub rays: PerJoint<Ray>,
    /// Whether the model's own depths hold; they do not where it mistook front for back.
    pub has_depth: bool,
}

impl Observation {
    /// None if the view shows nobody, or holds a number that is not finite.
    pub fn new(view: &View, camera: &Camera, terms: &Terms) -> Option<Self> {
        let unmirrored = camera.mirrored.then(|| view.mirrored());
        let sighting = unmirrored.as_ref().unwrap_or(view).sighting.as_ref()?;
        // A camera that came back in another mode shows the same scene in more or fewer pixels.
        let zoom = f64::from(camera.lens.size[1]) / f64::from(view.size[1]);
        let zoom = if (zoom - 1.0).abs() < 0.02 { 1.0 } else { zoom };
        let pixel =
            |point: &Keypoint| Point2::from((point.pixel.coords.cast().add_scalar(0.5) * zoom).add_scalar(-0.5));

        let (focal, width) = (camera.lens.focal.mean(), 2.0 * f64::from(sighting.crop.up.norm()));
        let sight = camera.lens.unproject(&pixel(&sighting.keypoints[Joint::Pelvis]));
        let world_from_local =
            camera.camera_from_world.rotation.inverse() * UnitQuaternion::rotation_between(&Vector3::z(), &sight)?;
        let rays = PerJoint::from_fn(|joint| {
            let point = &sighting.keypoints[joint];
            let error = if terms.reliability { relative_error(joint, &sighting.keypoints, width) } else { USUAL_ERROR };
            Ray {
                direction: camera.ray(&pixel(point)).into_inner(),
                doubt: error * width * zoom / focal,
                poorness: error / USUAL_ERROR,
                in_picture: camera.lens.contains(&pixel(point)),
                local: world_from_local * point.local.cast(),
            }
        });
        let sound = |ray: &Ray| ray.doubt > 0.0 && (ray.direction.sum() + ray.local.sum() + ray.doubt).is_finite();
        rays.0.iter().all(sound).then(|| Self {
            camera: view.camera,
            time: camera.engine_time(view.time),
            origin: camera.position().coords,
            focal,
            rays,
            has_depth: terms.model_depth,
        })
    }

    /// The ray of a solved joint.
    pub fn ray(&self, joint: usize) -> &Ray {
        &self.rays[limbs::JOINTS[joint]]
    }

    /// The point on a ray that is nearest to `point`, and the ray's standard deviation there in metres.
    pub fn nearest(&self, ray: &Ray, point: Vector3<f64>) -> (Vector3<f64>, f64) {
        /// Metres; nothing nearer to a lens is a dancer.
        const NEAREST: f64 = 0.2;
        let range = ray.direction.dot(&(point - self.origin)).max(NEAREST);
        (self.origin + ray.direction * range, ray.doubt * range)
    }

    /// From where a solved joint's landmark should be to its ray.
    pub fn miss(&self, joint: usize, landmark: Vector3<f64>) -> Vector3<f64> {
        self.nearest(self.ray(joint), landmark).0 - landmark
    }

    /// Where this view's ray of one solved joint passes an earlier view's ray of another. `velocity`
    /// carries the earlier ray to this view's instant.
    pub fn cross(&self, joint: usize, earlier: &Self, earlier_joint: usize, velocity: Vector3<f64>) -> Crossing {
        let (first, second) = (self.ray(joint), earlier.ray(earlier_joint));
        let (origin, normal) =
            (earlier.origin + velocity * (self.time - earlier.time), first.direction.cross(&second.direction));
        let sine_squared = normal.norm_squared().max(1e-6);
        let ranges =
            [second, first].map(|other| (origin - self.origin).cross(&other.direction).dot(&normal) / sine_squared);
        let ends = [self.origin + first.direction * ranges[0], origin + second.direction * ranges[1]];
        let variance = ((first.doubt * ranges[0]).powi(2) + (second.doubt * ranges[1]).powi(2)) / sine_squared;
        Crossing {
            point: (ends[0] + ends[1]) / 2.0,
            gap: (ends[0] - ends[1]).norm(),
            variance: if first.in_picture && second.in_picture { variance } else { f64::INFINITY },
        }
    }

    /// The landmarks of the solved joints, placed by this view alone for a dancer of this height.
    pub fn place(&self, height: f64) -> limbs::Points {
        let pelvis = &self.rays[Joint::Pelvis];
        let rays: [&Ray; limbs::COUNT] = std::array::from_fn(|joint| self.ray(joint));
        let scale = height / Keypoint::MODEL_HEIGHT;
        let extent =
            |part: fn(&Ray) -> Vector3<f64>| rays.iter().map(|ray| (pelvis.across() * part(ray)).norm()).sum::<f64>();
        let range = scale * extent(|ray| ray.local) / extent(|ray| ray.direction).max(1e-3);
        let centre = self.origin + pelvis.direction * range;
        rays.map(|ray| self.nearest(ray, centre + ray.local * scale).0)
    }
}

/// A landmark's standard deviation as a share of the crop's width.
fn relative_error(joint: Joint, keypoints: &PerJoint<Keypoint>, width: f64) -> f64 {
    let point = &keypoints[joint];
    let spread = (f64::from(point.spread) / width / USUAL_SPREAD).max(0.6);
    let factor = spread.powf(SPREAD_POWER) / f64::from(point.peak).max(0.1).powf(PEAK_POWER)
        * (1.0 + HIDDEN_ERROR * (1.0 - f64::from(point.visibility)));
    let Some(index) = limbs::JOINTS.iter().position(|&solved| solved == joint) else { return WRIST_ERROR * factor };
    let gap = (0..limbs::COUNT)
        .filter(|other| other / 3 != index / 3)
        .map(|other| f64::from((keypoints[limbs::JOINTS[other]].pixel - point.pixel).norm()))
        .fold(f64::INFINITY, f64::min);
    let usual = [SHOULDER_ERROR, ELBOW_ERROR, WRIST_ERROR, HIP_ERROR, KNEE_ERROR, ANKLE_ERROR][index % limbs::RIGHT];
    usual * factor * (1.0 + OVERLAP_ERROR * ramp(gap / width, OVERLAP, 0.0))
}
