//! Scenes with known truth for tests and benchmarks: a dancer, cameras, and noise as a separate step.

use std::f64::consts::{PI, TAU};

use nalgebra::{Isometry3, Point3, UnitQuaternion, Vector2, Vector3};

use crate::body::Joint::{self, *};
use crate::body::{BoneLengths, PerJoint};
use crate::camera::{Camera, Lens};
use crate::view::{Crop, Keypoint, Sighting, View};

/// Seconds from one step of a foot to its next.
const STRIDE: f64 = 1.1;
/// The share of a stride for which a foot is in the air.
const SWING: f64 = 0.35;

/// A dancer who steps about the origin, turns and waves. Bones keep their length, and feet stay planted.
#[derive(Clone, Copy, Debug)]
pub struct Dance {
    /// In metres.
    pub height: f64,
    /// How far the dancer strays from the origin, in metres; at most 1.2.
    pub reach: f64,
    /// 1 is an easy dance, and 0 a statue.
    pub tempo: f64,
    /// Another seed is another choreography.
    pub seed: u64,
}

impl Default for Dance {
    fn default() -> Self {
        Self { height: 1.75, reach: 1.0, tempo: 1.0, seed: 0 }
    }
}

impl Dance {
    /// The true bone lengths.
    pub fn lengths(&self) -> BoneLengths {
        BoneLengths::from_array([0.155, 0.14, 0.23, 0.23, 0.19, 0.11, 0.3].map(|share| share * self.height))
    }

    /// The true joints in the world.
    pub fn joints(&self, time: f64) -> PerJoint<Point3<f64>> {
        let (time, bones) = (time * self.tempo, self.lengths());
        let size = |x: f64, y: f64, z: f64| Vector3::new(x, y, z) * self.height;
        // The dancer's own axes: x to the left, y backwards, z up.
        let mut body = self.ground(time);
        body.translation.z = self.height * (0.45 + 0.012 * self.wave(3, 3.0, time));
        let lean = Vector3::new(0.12 * self.wave(4, 1.3, time), 0.12 * self.wave(5, 1.1, time), 0.0);
        let chest = body.rotation * UnitQuaternion::from_scaled_axis(lean);

        let mut joints = PerJoint::<Point3<f64>>::default();
        joints[Pelvis] = body * Point3::origin();
        joints[Neck] = joints[Pelvis] + chest * Vector3::z() * bones.torso;
        joints[Head] = joints[Neck] + chest * size(0.0, 0.0, 0.094);
        joints[Nose] = joints[Head] + chest * size(0.0, -0.06, 0.0);
        for (side, wave) in [(1.0, 10), (-1.0, 20)] {
            let own = |left: Joint| if side > 0.0 { left } else { left.mirror() };
            let raised = 1.2 + self.wave(wave, 1.9, time);
            let arm = |forward: f64| {
                chest * Vector3::new(side * raised.sin() * forward.cos(), -forward.sin(), -raised.cos() * forward.cos())
            };
            let forward = 0.3 + 0.5 * self.wave(wave + 1, 1.6, time);
            let forearm = arm(forward + 0.7 + 0.6 * self.wave(wave + 2, 2.7, time));
            joints[own(LeftEar)] = joints[Head] + chest * size(side * 0.045, 0.0, 0.0);
            joints[own(LeftShoulder)] = joints[Neck] + chest * Vector3::x() * side * bones.shoulders / 2.0;
            joints[own(LeftElbow)] = joints[own(LeftShoulder)] + arm(forward) * bones.upper_arm;
            joints[own(LeftWrist)] = joints[own(LeftElbow)] + forearm * bones.forearm;
            let knuckles = joints[own(LeftWrist)] + forearm * 0.045 * self.height;
            let across = arm(forward).cross(&forearm).normalize() * side * 0.015 * self.height;
            (joints[own(LeftIndex)], joints[own(LeftPinky)]) = (knuckles + across, knuckles - across);

            let foot = self.foot(side, time);
            let hip = body * Point3::new(side * bones.hips / 2.0, 0.0, 0.0);
            let ankle = foot * Point3::from(size(0.0, 0.0, 0.05));
            let leg = ankle - hip;
            let bend = (bones.thigh.powi(2) - leg.norm_squared() / 4.0).max(0.0).sqrt();
            joints[own(LeftHip)] = hip;
            joints[own(LeftKnee)] = hip + leg / 2.0 + leg.cross(&(body * Vector3::x())).normalize() * bend;
            joints[own(LeftAnkle)] = ankle;
            joints[own(LeftHeel)] = foot * Point3::from(size(0.0, 0.02, 0.025));
            joints[own(LeftToe)] = foot * Point3::from(size(0.0, -0.08, 0.015));
        }
        joints
    }

    /// The point of the floor under the pelvis, facing as the dancer does.
    fn ground(&self, time: f64) -> Isometry3<f64> {
        let place = Vector3::new(self.wave(0, 0.36, time), self.wave(1, 0.28, time), 0.0) * self.reach;
        Isometry3::new(place, Vector3::z() * 2.0 * self.wave(2, 0.4, time))
    }

    /// The sole of the foot on this side: 1 is left, −1 right.
    fn foot(&self, side: f64, time: f64) -> Isometry3<f64> {
        let strides = time / STRIDE + side / 4.0;
        let footprint = |stride: f64| {
            let middle = (stride + (1.0 + SWING) / 2.0 - side / 4.0) * STRIDE;
            self.ground(middle) * Isometry3::translation(side * 0.06 * self.height, 0.03 * self.height, 0.0)
        };
        let swung = ((strides - strides.floor()) / SWING).min(1.0);
        let eased = (1.0 - (PI * swung).cos()) / 2.0;
        let mut foot = footprint(strides.floor() - 1.0).lerp_slerp(&footprint(strides.floor()), eased);
        foot.translation.z = 0.06 * self.height * (PI * swung).sin().powi(2);
        foot
    }

    /// A smooth signal within ±1 that does not repeat, of about this many radians per second.
    fn wave(&self, channel: u64, rate: f64, time: f64) -> f64 {
        let mut random = fastrand::Rng::with_seed(self.seed * 100 + channel);
        let mut tone = |rate: f64| (rate * (0.8 + 0.4 * random.f64()) * time + TAU * random.f64()).sin();
        0.7 * tone(rate) + 0.3 * tone(1.7 * rate)
    }
}

/// A 1280×720 camera that looks at the dancer from this many degrees round from −Y, and from this
/// distance and height in metres.
pub fn camera(name: &str, degrees: f64, distance: f64, height: f64) -> Camera {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    let eye = Point3::new(distance * sine, -distance * cosine, height);
    Camera {
        name: name.to_owned(),
        lens: Lens::ideal([1280, 720], 900.0),
        camera_from_world: Isometry3::face_towards(&eye, &Point3::new(0.0, 0.0, 0.9), &-Vector3::z()).inverse(),
        time_offset: 0.0,
        time_drift: 0.0,
        mirrored: false,
    }
}

/// Two cameras, `a` and `b`, placed as the operator's guide advises.
pub fn cameras() -> Vec<Camera> {
    vec![camera("a", 0.0, 4.0, 1.3), camera("b", 75.0, 4.2, 1.6)]
}

/// The exact view that a camera delivers at a time on its own clock.
pub fn view(dance: &Dance, cameras: &[Camera], index: usize, time: f64) -> View {
    let camera = &cameras[index];
    let joints = dance.joints(camera.engine_time(time));
    let sighting = || {
        let pelvis = camera.camera_from_world * joints[Pelvis];
        let local_from_camera = UnitQuaternion::rotation_between(&pelvis.coords, &Vector3::z())?;
        let metre = (camera.lens.focal.x / pelvis.z) as f32;
        let mut keypoints = PerJoint::<Keypoint>::default();
        for (joint, point) in joints.iter() {
            let pixel = camera.project(point)?;
            let local =
                local_from_camera * (camera.camera_from_world * point - pelvis) * Keypoint::MODEL_HEIGHT / dance.height;
            let belief = if camera.lens.contains(&pixel) { 1.0 } else { 0.0 };
            keypoints[joint] = Keypoint {
                pixel: pixel.cast(),
                local: local.cast(),
                visibility: belief,
                peak: 0.8 * belief,
                spread: 0.04 * metre,
            };
        }
        let centre = keypoints[Pelvis].pixel;
        let up = (keypoints[Neck].pixel - centre).normalize() * metre;
        (keypoints[Pelvis].visibility > 0.0).then_some(Sighting { score: 1.0, crop: Crop { centre, up }, keypoints })
    };
    let view = View { camera: index, time, size: camera.lens.size, sighting: sighting() };
    if camera.mirrored { view.mirrored() } else { view }
}

/// Every camera's exact views for this many seconds at 30 frames per second, in order of time.
pub fn views(dance: &Dance, cameras: &[Camera], seconds: f64) -> Vec<View> {
    let times = (0..(seconds * 30.0) as u32).map(|frame| f64::from(frame) / 30.0);
    times.flat_map(|time| (0..cameras.len()).map(move |index| view(dance, cameras, index, time))).collect()
}

/// Errors like the pose model's, as standard deviations in metres at the dancer.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    /// New in every frame.
    pub jitter: f32,
    /// Lasting about half a second.
    pub wander: f32,
    /// Of the model's own 3D points along the line of sight, lasting as long.
    pub depth: f32,
    /// Another seed gives other errors.
    pub seed: u64,
}

impl Default for Noise {
    fn default() -> Self {
        Self { jitter: 0.005, wander: 0.012, depth: 0.06, seed: 0 }
    }
}

impl Noise {
    /// Adds the errors to views that come in order of time, at about 30 frames per second.
    pub fn add_to(&self, views: &mut [View]) {
        const MEMORY: f32 = 0.93;
        let mut random = fastrand::Rng::with_seed(self.seed);
        let mut normal = || Vector3::<f32>::from_fn(|_, _| (0..3).map(|_| 2.0 * random.f32() - 1.0).sum());
        let mut wandering = Vec::new();
        for view in views {
            wandering.resize_with(wandering.len().max(view.camera + 1), || PerJoint::from_fn(|_| normal()));
            let Some(Sighting { crop, keypoints, .. }) = &mut view.sighting else { continue };
            for (point, wander) in keypoints.0.iter_mut().zip(&mut wandering[view.camera].0) {
                *wander = *wander * MEMORY + normal() * (1.0 - MEMORY * MEMORY).sqrt();
                let across: Vector2<f32> = wander.xy() * self.wander + normal().xy() * self.jitter;
                point.pixel += across * crop.up.norm();
                point.local += across.push(wander.z * self.depth);
            }
            for (middle, left) in [(Pelvis, LeftHip), (Neck, LeftShoulder), (Head, LeftEar)] {
                keypoints[middle].pixel = nalgebra::center(&keypoints[left].pixel, &keypoints[left.mirror()].pixel);
            }
        }
    }
}

/// How far a calibration of two cameras lies from the truth, whatever its origin and heading.
#[derive(Clone, Copy, Debug)]
pub struct Errors {
    /// Of the rotation between the cameras, in degrees.
    pub rotation: f64,
    /// Of the second camera's place against the first, as a share of their distance.
    pub position: f64,
    /// Of the worse focal length, as a share.
    pub focal: f64,
    /// Of up, in degrees.
    pub tilt: f64,
    /// Of the first camera's height, in metres.
    pub height: f64,
    /// Of the second camera's clock, in seconds.
    pub offset: f64,
}

impl Errors {
    /// Compares the first two cameras of each list.
    pub fn new(truth: &[Camera], found: &[Camera]) -> Self {
        let both = [truth, found];
        let [true_motion, motion] = both.map(|pair| pair[0].camera_from_world * pair[1].camera_from_world.inverse());
        let [true_up, up] = both.map(|pair| pair[0].camera_from_world * Vector3::z());
        let focal = |camera: usize| (found[camera].lens.focal.x / truth[camera].lens.focal.x - 1.0).abs();
        let baseline = true_motion.translation.vector;
        Self {
            rotation: true_motion.rotation.angle_to(&motion.rotation).to_degrees(),
            position: (motion.translation.vector - baseline).norm() / baseline.norm(),
            focal: focal(0).max(focal(1)),
            tilt: true_up.angle(&up).to_degrees(),
            height: (found[0].position().z - truth[0].position().z).abs(),
            offset: (found[1].time_offset - truth[1].time_offset).abs(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bones_keep_their_length_and_a_foot_is_always_on_the_floor() {
        for seed in 0..10 {
            let dance = Dance { seed, ..Dance::default() };
            for frame in 0..300 {
                let joints = dance.joints(f64::from(frame) / 10.0);
                let bones = dance.lengths();
                for (end, length) in [(LeftKnee, bones.thigh), (RightAnkle, bones.shin), (LeftWrist, bones.forearm)] {
                    assert!(((joints[end] - joints[end.parent().unwrap()]).norm() - length).abs() < 1e-9);
                }
                assert!((joints[LeftAnkle].z.min(joints[RightAnkle].z) - 0.05 * dance.height).abs() < 1e-9);
            }
        }
    }
}
