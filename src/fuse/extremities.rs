//! The head, hands and feet: rigid shapes that hang on the solved joints.
//!
//! Their landmarks are too noisy to move the limbs, so each is filtered as an offset from its
//! limb's end, and the offsets only turn a shape of fixed size.

use nalgebra::{Matrix3, Point3, UnitQuaternion, Vector3};

use super::limbs::{ANKLE, HIP, JOINTS, Points, SHOULDER, SIDES, WRIST, across, direction, middle, spine};
use super::observation::Observation;
use crate::body::{Joint, PerJoint};

/// How fast an offset wanders, in metres per √s.
const WANDER: f64 = 0.07;
/// The error in metres of the model's own depth within a head, hand or foot.
const DEPTH_ERROR: f64 = 0.05;
/// The error in metres of the guess that a part that nobody sees is in its neutral pose.
const NEUTRAL_ERROR: f64 = 0.12;
/// The miss, in standard deviations, at which a landmark's weight has halved.
const OUTLIER: f64 = 5.0;

/// The filtered landmarks, each with the joint that it is measured from.
const MARKS: [(Joint, Joint); 11] = {
    use Joint::*;
    [
        (Nose, Neck),
        (LeftEar, Neck),
        (RightEar, Neck),
        (LeftIndex, LeftWrist),
        (LeftPinky, LeftWrist),
        (RightIndex, RightWrist),
        (RightPinky, RightWrist),
        (LeftHeel, LeftAnkle),
        (LeftToe, LeftAnkle),
        (RightHeel, RightAnkle),
        (RightToe, RightAnkle),
    ]
};
/// Where each hand's and each foot's two landmarks start in [`MARKS`].
const HANDS: [usize; 2] = [3, 5];
const FEET: [usize; 2] = [7, 9];

// The shapes, as shares of the body's height.
const NECK: f64 = 0.105;
const EAR: f64 = 0.043;
/// Forwards and up from between the ears.
const NOSE: [f64; 2] = [0.063, -0.005];
/// Along the hand from the wrist, and across it.
const KNUCKLE: [f64; 2] = [0.048, 0.016];
/// Forwards and up from the ankle.
const HEEL: [f64; 2] = [-0.025, -0.03];
const TOE: [f64; 2] = [0.095, -0.03];

/// The filtered offsets.
#[derive(Clone)]
pub struct Extremities {
    offsets: [Vector3<f64>; MARKS.len()],
    covariances: [Matrix3<f64>; MARKS.len()],
    /// The pose that the offsets belong to.
    points: Points,
}

impl Extremities {
    pub fn new(points: &Points, height: f64) -> Self {
        let covariance = Matrix3::identity() * NEUTRAL_ERROR * NEUTRAL_ERROR;
        Self { offsets: neutral(points, height), covariances: [covariance; MARKS.len()], points: *points }
    }

    /// Follows the limbs to a pose some seconds later, and takes in what a view shows there.
    pub fn update(&mut self, points: &Points, height: f64, observation: &Observation, seconds: f64) {
        (self.offsets, self.points) = (self.carried(points), *points);
        let (neutral, joints) = (neutral(points, height), trunk(points));
        for (index, (mark, base)) in MARKS.into_iter().enumerate() {
            let (ray, base_ray) = (&observation.rays[mark], &observation.rays[base]);
            let (offset, covariance) = (&mut self.offsets[index], &mut self.covariances[index]);
            let mut weight = Matrix3::identity() / (NEUTRAL_ERROR * NEUTRAL_ERROR);
            let mut pull = weight * (neutral[index] - *offset);
            if ray.in_picture {
                let (from, _) = observation.nearest(base_ray, joints[base].coords);
                let (to, doubt) = observation.nearest(ray, from + ray.local - base_ray.local);
                let miss = to - from - *offset;
                let along = if observation.has_depth { DEPTH_ERROR.powi(-2) } else { 0.0 };
                let seen = ray.across() * (doubt.powi(-2) - along) + Matrix3::identity() * along;
                let seen = seen / (1.0 + miss.dot(&(seen * miss)) / (OUTLIER * OUTLIER));
                (weight, pull) = (weight + seen, pull + seen * miss);
            }
            *covariance += Matrix3::identity() * WANDER * WANDER * seconds;
            if let Some(updated) = covariance.try_inverse().and_then(|prior| (prior + weight).try_inverse()) {
                (*offset, *covariance) = (*offset + updated * pull, updated);
            }
        }
    }

    /// Takes in the offsets of some seconds later, which cancels the filter's delay.
    pub fn look_back(&mut self, later: &Self, seconds: f64) {
        /// The delay in seconds.
        const DELAY: f64 = 0.06;
        let later = later.carried(&self.points);
        self.offsets = std::array::from_fn(|index| self.offsets[index].lerp(&later[index], (-seconds / DELAY).exp()));
    }

    /// The direction in which each foot points.
    pub fn feet(&self) -> [Vector3<f64>; 2] {
        FEET.map(|heel| direction(self.offsets[heel + 1] - self.offsets[heel]))
    }

    /// From −1 to 1, as the face and the feet point behind or ahead of the body.
    pub fn facing(&self) -> f64 {
        let forward = |left| direction(across(&self.points, left).cross(&spine(&self.points)));
        let face = direction(self.offsets[0] - (self.offsets[1] + self.offsets[2]) / 2.0);
        let [left, right] = self.feet();
        face.dot(&forward(SHOULDER)) / 2.0 + (left + right).dot(&forward(HIP)) / 4.0
    }

    /// Every joint of the body, for a pose near the one last seen.
    pub fn complete(&self, points: &Points, height: f64) -> PerJoint<Point3<f64>> {
        let (offsets, mut joints) = (self.carried(points), trunk(points));
        let ears = (offsets[1] + offsets[2]) / 2.0;
        let (forward, left) = axes(offsets[0] - ears, offsets[1] - offsets[2]);
        let head = joints[Joint::Neck] + direction(ears) * NECK * height;
        joints[Joint::Head] = head;
        joints[Joint::Nose] = head + (forward * NOSE[0] + forward.cross(&left) * NOSE[1]) * height;
        joints[Joint::LeftEar] = head + left * EAR * height;
        joints[Joint::RightEar] = head - left * EAR * height;
        let mut hang = |index: usize, (first, second): (Vector3<f64>, Vector3<f64>), [along, beside]: [f64; 2]| {
            let (mark, base) = MARKS[index];
            joints[mark] = joints[base] + (first * along + second * beside) * height;
        };
        for ((index, heel), side) in HANDS.into_iter().zip(FEET).zip(SIDES) {
            let hand = axes(offsets[index] + offsets[index + 1], offsets[index] - offsets[index + 1]);
            hang(index, hand, KNUCKLE);
            hang(index + 1, hand, [KNUCKLE[0], -KNUCKLE[1]]);
            let shin = direction(points[ANKLE + side - 1] - points[ANKLE + side]);
            let foot = axes(offsets[heel + 1] - offsets[heel], shin - direction(offsets[heel]) / 2.0);
            hang(heel, foot, HEEL);
            hang(heel + 1, foot, TOE);
        }
        joints
    }

    /// The offsets in another pose. A hand turns with its forearm and the head with the spine; a
    /// foot mostly keeps its direction.
    fn carried(&self, points: &Points) -> [Vector3<f64>; MARKS.len()] {
        let mut offsets = self.offsets;
        let mut turn = |marks: std::ops::Range<usize>, axis: &dyn Fn(&Points) -> Vector3<f64>| {
            let rotation = UnitQuaternion::rotation_between(&axis(&self.points), &axis(points)).unwrap_or_default();
            offsets[marks].iter_mut().for_each(|offset| *offset = rotation * *offset);
        };
        turn(0..3, &spine);
        for (index, side) in HANDS.into_iter().zip(SIDES) {
            turn(index..index + 2, &|points| points[WRIST + side] - points[WRIST + side - 1]);
        }
        offsets
    }
}

/// The solved joints with the pelvis and neck; every other joint is left at the pelvis.
fn trunk(points: &Points) -> PerJoint<Point3<f64>> {
    let mut joints = PerJoint([middle(points, HIP).into(); Joint::COUNT]);
    joints[Joint::Neck] = middle(points, SHOULDER).into();
    JOINTS.into_iter().zip(points).for_each(|(joint, &point)| joints[joint] = point.into());
    joints
}

/// The offsets with the head upright, the hands straight and the feet square to the shins.
fn neutral(points: &Points, height: f64) -> [Vector3<f64>; MARKS.len()] {
    let (up, left) = axes(spine(points), across(points, SHOULDER));
    let (forward, head) = (left.cross(&up), up * NECK);
    let mut offsets = [head + forward * NOSE[0]; MARKS.len()];
    (offsets[1], offsets[2]) = (head + left * EAR, head - left * EAR);
    for ((index, heel), side) in HANDS.into_iter().zip(FEET).zip(SIDES) {
        let (along, beside) = axes(points[WRIST + side] - points[WRIST + side - 1], forward + up / 2.0);
        offsets[index] = along * KNUCKLE[0] + beside * KNUCKLE[1];
        offsets[index + 1] = along * KNUCKLE[0] - beside * KNUCKLE[1];
        let (shin, left) = axes(points[ANKLE + side - 1] - points[ANKLE + side], across(points, HIP));
        [offsets[heel], offsets[heel + 1]] = [HEEL, TOE].map(|[ahead, above]| left.cross(&shin) * ahead + shin * above);
    }
    offsets.map(|offset| offset * height)
}

/// The direction of `first`, and the direction square to it that is nearest to `second`.
fn axes(first: Vector3<f64>, second: Vector3<f64>) -> (Vector3<f64>, Vector3<f64>) {
    let first = direction(first);
    (first, direction(second - first * first.dot(&second)))
}
