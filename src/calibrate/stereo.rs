//! The geometry of two cameras: what the bundle adjustment varies, and what it measures.

use nalgebra::{Isometry3, Matrix3, Point3, SVector, UnitQuaternion, Vector3};

use super::pairs::{Bearing, Pair};
use crate::body::Joint::{self, *};
use crate::body::PerJoint;
use crate::camera::Lens;

/// Where each unknown lies in a [`Step`].
pub mod unknown {
    use std::ops::Range;

    /// The second camera's turn about the dancer, in radians about the first camera's axes.
    pub const TURN: Range<usize> = 0..3;
    /// The second camera's shift in metres.
    pub const SHIFT: Range<usize> = 3..6;
    /// The logarithm of the factor on each camera's focal length.
    pub const ZOOM: Range<usize> = 6..8;
    /// Each camera's k1.
    pub const BARREL: Range<usize> = 8..10;
    /// Seconds by which the second camera is read later, in the middle of the take.
    pub const DELAY: usize = 10;
    /// The growth of that delay per second.
    pub const DRIFT: usize = 11;
    /// How many there are.
    pub const COUNT: usize = 12;
}

/// A change of every unknown.
pub type Step = SVector<f64, { unknown::COUNT }>;

/// Landmarks that the model places for itself. The pelvis, neck and head are only midpoints.
pub const MEASURED: [Joint; 23] = {
    let mut joints = [Nose; 23];
    let mut index = 0;
    while index < joints.len() {
        joints[index] = Joint::ALL[Nose as usize + index];
        index += 1;
    }
    joints
};

/// Landmarks whose left and right the model swaps together.
const SWAPPED_TOGETHER: [&[Joint]; 2] = [
    &[LeftEar, LeftShoulder, LeftElbow, LeftWrist, LeftIndex, LeftPinky],
    &[LeftHip, LeftKnee, LeftAnkle, LeftHeel, LeftToe],
];
/// The rays of left and right landmarks often meet equally well either way, so a swap must win by this much loss.
const SWAP_MARGIN: f64 = 5.0;

/// Two cameras, as corrections to the lenses and the clock with which the pairs were read.
#[derive(Clone, Debug)]
pub struct Stereo {
    pub first_from_second: Isometry3<f64>,
    /// See [`unknown::ZOOM`].
    pub zoom: [f64; 2],
    /// See [`unknown::BARREL`].
    pub barrel: [f64; 2],
    /// See [`unknown::DELAY`].
    pub delay: f64,
    /// See [`unknown::DRIFT`].
    pub drift: f64,
    /// The time at which the drift adds no delay.
    pub epoch: f64,
}

/// Where two rays come closest.
#[derive(Clone, Copy, Debug)]
pub struct Meeting {
    /// In the first camera's frame.
    pub point: Point3<f64>,
    /// The point's covariance.
    pub covariance: Matrix3<f64>,
    /// The signed distance between the rays, in standard deviations (Sampson's error).
    pub miss: f64,
    /// That standard deviation, in metres at the point.
    pub tolerance: f64,
}

impl Stereo {
    /// Two cameras whose lenses and clocks need no correction.
    pub fn new(first_from_second: Isometry3<f64>) -> Self {
        Self { first_from_second, zoom: [0.0; 2], barrel: [0.0; 2], delay: 0.0, drift: 0.0, epoch: 0.0 }
    }

    /// The geometry after a step. Turning about a `pivot` near the dancer keeps the unknowns apart.
    pub fn stepped(&self, step: &Step, pivot: Point3<f64>) -> Self {
        let turn = UnitQuaternion::from_scaled_axis(step.fixed_rows::<3>(unknown::TURN.start));
        let mut motion = Isometry3::rotation_wrt_point(turn, pivot);
        motion.translation.vector += step.fixed_rows::<3>(unknown::SHIFT.start);
        Self {
            first_from_second: motion * self.first_from_second,
            zoom: [0, 1].map(|camera| self.zoom[camera] + step[unknown::ZOOM.start + camera]),
            barrel: [0, 1].map(|camera| self.barrel[camera] + step[unknown::BARREL.start + camera]),
            delay: self.delay + step[unknown::DELAY],
            drift: self.drift + step[unknown::DRIFT],
            epoch: self.epoch,
        }
    }

    /// A camera's lens, corrected. Only a lens without distortion may be given any.
    pub fn corrected(&self, camera: usize, lens: &Lens) -> Lens {
        let mut lens = Lens { focal: lens.focal * self.zoom[camera].exp(), ..*lens };
        // The series that undoes x (1 − k r²).
        lens.distortion[0] += self.barrel[camera];
        lens.distortion[1] += 3.0 * self.barrel[camera].powi(2);
        lens
    }

    /// Where the rays of every landmark meet, for those inside both pictures.
    pub fn meetings(&self, pair: &Pair) -> PerJoint<Option<Meeting>> {
        let rays = Rays::new(self, pair.time);
        PerJoint::from_fn(|joint| rays.meet([&pair.bearings[0][joint], &pair.bearings[1][joint]]))
    }

    /// Exchanges left and right in the second camera, where the rays then meet much better.
    pub fn untangle(&self, pairs: &mut [Pair]) {
        for pair in pairs {
            let rays = Rays::new(self, pair.time);
            let [first, second] = &mut pair.bearings;
            for group in SWAPPED_TOGETHER {
                let loss = |a: Joint, b: Joint| Some(rays.meet([&first[a], &second[b]])?.miss.powi(2).ln_1p());
                let gain = |&left: &Joint| {
                    let right = left.mirror();
                    Some(loss(left, left)? + loss(right, right)? - loss(left, right)? - loss(right, left)?)
                };
                if group.iter().filter_map(gain).sum::<f64>() > SWAP_MARGIN {
                    group.iter().for_each(|&left| second.0.swap(left as usize, left.mirror() as usize));
                }
            }
        }
    }
}

/// A geometry prepared for the landmarks of one instant.
struct Rays {
    rotation: Matrix3<f64>,
    baseline: Vector3<f64>,
    shrink: [f64; 2],
    barrel: [f64; 2],
    delay: [f64; 2],
}

impl Rays {
    fn new(stereo: &Stereo, time: f64) -> Self {
        Self {
            rotation: stereo.first_from_second.rotation.to_rotation_matrix().into_inner(),
            baseline: stereo.first_from_second.translation.vector,
            shrink: stereo.zoom.map(|zoom| (-zoom).exp()),
            barrel: stereo.barrel,
            delay: [0.0, stereo.delay + stereo.drift * (time - stereo.epoch)],
        }
    }

    /// None for a landmark outside a picture, and for rays that are parallel or meet behind a camera.
    fn meet(&self, bearings: [&Bearing; 2]) -> Option<Meeting> {
        if !(bearings[0].inside && bearings[1].inside) {
            return None;
        }
        let [(a, noise_a), (own_b, noise_b)] = [0, 1].map(|camera| {
            let bearing = bearings[camera];
            let point = (bearing.point + bearing.velocity * self.delay[camera]) * self.shrink[camera];
            let bend = self.barrel[camera] * point.norm_squared();
            ((point * (1.0 - bend)).push(1.0), bearing.noise * self.shrink[camera] * (1.0 - 2.0 * bend))
        });
        let b = self.rotation * own_b;
        let normal = a.cross(&b);
        let (across_a, across_b) = (self.baseline.cross(&a), self.baseline.cross(&b));
        let depths = [across_b, across_a].map(|across| across.dot(&normal) / normal.norm_squared());
        if !(depths[0] > 0.0 && depths[1] > 0.0) {
            return None;
        }
        let deviation = (noise_a.powi(2) * across_b.xy().norm_squared()
            + noise_b.powi(2) * self.rotation.tr_mul(&across_a).xy().norm_squared())
        .sqrt();
        // Each ray knows the point across itself, and nothing of it along itself.
        let information = |ray: Vector3<f64>, metres: f64| {
            (Matrix3::identity() - ray * ray.transpose() / ray.norm_squared()) / (metres * metres)
        };
        let second = information(b, noise_b * depths[1]);
        let covariance = (information(a, noise_a * depths[0]) + second).try_inverse()?;
        Some(Meeting {
            point: (covariance * (second * self.baseline)).into(),
            covariance,
            miss: self.baseline.dot(&normal) / deviation,
            tolerance: deviation / normal.norm(),
        })
    }
}
