//! Which way is up, and where the floor lies.
//!
//! Three cues share one robust least-squares fit of the floor's tilt and level. The lowest point of
//! the feet is on the floor, which fixes the tilt along wherever the dancer travels. On average the
//! body's weight is above the feet. And most cameras stand with their pictures' edges level.

use nalgebra::{Isometry3, Matrix3, Point3, Unit, UnitQuaternion, Vector3};

use super::figure::{Figure, Posture};
use super::statistics::{cauchy_weight, median, median_vector, quantile};
use crate::body::Joint::{self, *};

/// How far above the floor the model puts each landmark of a flat foot, as a share of standing height.
const SOLE: [(Joint, f64); 2] = [(LeftHeel, 0.025), (LeftToe, 0.015)];
/// The share of the body's mass that moves with each landmark of one side (after Dempster).
const MASS: [(Joint, f64); 7] = [
    (LeftEar, 0.04),
    (LeftShoulder, 0.13),
    (LeftElbow, 0.02),
    (LeftWrist, 0.015),
    (LeftHip, 0.19),
    (LeftKnee, 0.07),
    (LeftAnkle, 0.035),
];
/// The error of a sole's height, as a share of standing height.
const CONTACT_DEVIATION: f64 = 0.012;
/// That error follows the way the dancer faces, so a whole take is worth only this many contacts.
const CONTACTS: f64 = 10.0;
/// A part of a foot bears weight up to about this share of standing height above the lowest part.
const LOAD_HEIGHT: f64 = 0.04;
/// How far, in radians, the mean line from the feet to the centre of mass leans in any direction.
const BALANCE_DEVIATION: f64 = 0.028;
/// How far it leans forwards or backwards by the model's idea of a body. Turning averages this away.
const STOOP_DEVIATION: f64 = 0.06;
/// How far from level, in radians, a camera is usually set up. One that is much further off is ignored.
const ROLL_DEVIATION: f64 = 0.035;
/// The height of the shoulders as a share of standing height.
const NECK_SHARE: f64 = 0.81;
/// The deviation in radians of an up that is guessed without the legs.
const GUESS_DEVIATION: f64 = 0.12;
/// Rounds of reweighting.
const ROUNDS: usize = 12;
/// A body is standing while it leans less than this many radians.
const UPRIGHT: f64 = 0.45;

/// The floor, in the figure's frame and unit.
#[derive(Clone, Copy, Debug)]
pub struct Floor {
    pub up: Unit<Vector3<f64>>,
    /// The point of the floor under the middle of the dance.
    pub centre: Point3<f64>,
    /// The standard deviation of `up` in radians, about the worse axis.
    pub tilt_deviation: f64,
    /// The median distance of the lowest point of the feet from the floor, as a share of standing height.
    /// None if the feet were not seen.
    pub roughness: Option<f64>,
    /// The share of the whole postures seen in which the dancer stands.
    pub standing: f64,
}

/// A standing posture, in statures from the middle of the dance.
struct Stance {
    soles: Vec<(Vector3<f64>, f64)>,
    weight: Vector3<f64>,
    /// The direction from the right shoulder to the left.
    left: Vector3<f64>,
}

impl Floor {
    /// Fits the floor under a figure that these cameras saw. None if the dancer never stood in view.
    pub fn fit(figure: &Figure, cameras: &[UnitQuaternion<f64>]) -> Option<Self> {
        let stature = figure.stature()?;
        let middle = median_vector(&figure.path(Pelvis).map(|point| point.coords).collect::<Vec<_>>())?;
        let mut stances: Vec<_> =
            figure.postures.iter().filter_map(|posture| Stance::new(posture, middle, stature)).collect();
        let mut up = commonest(&stances.iter().map(Stance::axis).collect::<Vec<_>>())?;
        let seen = stances.len();
        stances.retain(|stance| stance.axis().angle(&up) < UPRIGHT);
        let mut level = quantile(stances.iter().map(|stance| stance.lowest(&up).1), 0.4)?;

        let mut covariance = Matrix3::identity();
        for _ in 0..ROUNDS {
            // The unknowns are the tilt towards each of two level axes, and the floor's level.
            let across = up.cross(&Vector3::ith(up.iamin(), 1.0)).normalize();
            let axes = [across, up.cross(&across)];
            let (mut hessian, mut gradient) = (Matrix3::zeros(), Vector3::zeros());
            let mut observe = |row: Vector3<f64>, residual: f64, deviation: f64, share: f64| {
                let weight = share * cauchy_weight(residual / (2.0 * deviation)) / (deviation * deviation);
                hessian += row * row.transpose() * weight;
                gradient += row * (weight * residual);
            };
            let slope =
                |vector: &Vector3<f64>, level: f64| Vector3::new(axes[0].dot(vector), axes[1].dot(vector), level);
            let (mut lean, mut forward) = (Vector3::zeros(), Vector3::zeros());
            for stance in &stances {
                let (point, height) = stance.lowest(&up);
                observe(slope(&point, -1.0), height - level, CONTACT_DEVIATION, CONTACTS / stances.len() as f64);
                lean += stance.weight - stance.support(&up);
                forward += stance.left.cross(&up) / stances.len() as f64;
            }
            let ahead = forward.try_normalize(1e-9).unwrap_or(axes[0]);
            for (axis, bias) in [(ahead, forward.norm() * STOOP_DEVIATION), (up.cross(&ahead), 0.0)] {
                observe(-slope(&axis, 0.0), axis.dot(&lean.normalize()), BALANCE_DEVIATION.hypot(bias), 1.0);
            }
            for camera in cameras {
                let edge = level_edge(camera, &up);
                observe(slope(&edge, 0.0), edge.dot(&up), ROLL_DEVIATION, 1.0);
            }
            covariance = hessian.try_inverse()?;
            let step = -covariance * gradient;
            up = Unit::new_normalize(*up + axes[0] * step.x + axes[1] * step.y);
            level += step.z;
        }
        Some(Self {
            up,
            centre: (middle + *up * level * stature).into(),
            tilt_deviation: covariance.fixed_view::<2, 2>(0, 0).symmetric_eigenvalues().max().sqrt(),
            roughness: median(stances.iter().map(|stance| (stance.lowest(&up).1 - level).abs())),
            standing: stances.len() as f64 / seen as f64,
        })
    }

    /// Guesses the floor under a dancer of this height whose legs are out of view, from the upper body and the cameras.
    pub fn guess(figure: &Figure, cameras: &[UnitQuaternion<f64>], height: f64) -> Option<Self> {
        let necks = figure.postures.iter().filter_map(|posture| Some(posture.joints[Head]? - posture.joints[Neck]?));
        let rough = commonest(&necks.collect::<Vec<_>>())?;
        // Up is near the neck's direction, and much nearer to square with every level edge.
        let edges = cameras.iter().map(|camera| level_edge(camera, &rough));
        let stiffness = edges.fold(Matrix3::identity(), |sum, edge| sum + edge * edge.transpose() * 10.0);
        let up = Unit::new_normalize(stiffness.try_inverse()? * *rough);
        let neck = median_vector(&figure.path(Neck).map(|point| point.coords).collect::<Vec<_>>())?;
        Some(Self {
            up,
            centre: (neck - *up * NECK_SHARE * height).into(),
            tilt_deviation: GUESS_DEVIATION,
            roughness: None,
            standing: 0.0,
        })
    }

    /// The motion into the world with its origin at the centre, Z up, and the `audience` towards −Y.
    pub fn world_from_figure(&self, audience: &Point3<f64>) -> Isometry3<f64> {
        Isometry3::face_towards(&self.centre, &(self.centre + *self.up), &(self.centre - audience)).inverse()
    }
}

/// How a figure stands in a world that is taken to be level.
#[derive(Clone, Copy, Debug)]
pub struct Footing {
    /// The angle in radians between Z and the mean line from the feet to the centre of mass.
    pub lean: f64,
    /// The usual height of the lowest sole, as a share of standing height.
    pub level: f64,
}

impl Footing {
    /// None if the whole body is never seen.
    pub fn new(figure: &Figure) -> Option<Self> {
        let (stature, up) = (figure.stature()?, Vector3::z());
        let stances = || figure.postures.iter().filter_map(|posture| Stance::new(posture, Vector3::zeros(), stature));
        let level = quantile(stances().map(|stance| stance.lowest(&up).1), 0.3)?;
        let lean: Vector3<f64> = stances().map(|stance| stance.weight - stance.support(&up)).sum();
        Some(Self { lean: lean.angle(&up), level })
    }

    /// How unlikely the level is for a dancer on the floor, as a negative logarithm.
    pub fn strain(&self) -> f64 {
        0.5 * (self.level / CONTACT_DEVIATION).powi(2)
    }
}

/// The edge of a camera's picture that is nearer to level.
fn level_edge(camera: &UnitQuaternion<f64>, up: &Vector3<f64>) -> Vector3<f64> {
    let [across, down] = [camera * Vector3::x(), camera * Vector3::y()];
    if across.dot(up).abs() < down.dot(up).abs() { across } else { down }
}

impl Stance {
    fn new(posture: &Posture, middle: Vector3<f64>, stature: f64) -> Option<Self> {
        let both_sides = |&(left, value): &(Joint, f64)| {
            [left, left.mirror()].map(|joint| Some(((posture.joints[joint]?.coords - middle) / stature, value)))
        };
        let soles = SOLE.iter().flat_map(both_sides).collect::<Option<_>>()?;
        let masses: Vec<_> = MASS.iter().flat_map(both_sides).collect::<Option<_>>()?;
        let left = (posture.joints[LeftShoulder]? - posture.joints[RightShoulder]?).try_normalize(1e-9)?;
        Some(Self { soles, left, weight: masses.iter().map(|(point, mass)| point * *mass).sum() })
    }

    /// From the feet to the centre of mass.
    fn axis(&self) -> Vector3<f64> {
        self.weight - self.soles.iter().map(|(point, _)| point).sum::<Vector3<f64>>() / self.soles.len() as f64
    }

    /// The landmark whose sole is lowest, and that sole's height.
    fn lowest(&self, up: &Vector3<f64>) -> (Vector3<f64>, f64) {
        let heights = self.soles.iter().map(|(point, clearance)| (*point, up.dot(point) - clearance));
        heights.fold((Vector3::zeros(), f64::MAX), |lowest, sole| if sole.1 < lowest.1 { sole } else { lowest })
    }

    /// The middle of the parts of the feet that bear weight.
    fn support(&self, up: &Vector3<f64>) -> Vector3<f64> {
        let lowest = self.lowest(up).1;
        let load = |(point, clearance): &(Vector3<f64>, f64)| {
            (-((up.dot(point) - clearance - lowest) / LOAD_HEIGHT).powi(2)).exp()
        };
        self.soles.iter().map(|sole| sole.0 * load(sole)).sum::<Vector3<f64>>()
            / self.soles.iter().map(load).sum::<f64>()
    }
}

/// The mean of the largest bundle of directions. Long vectors count for more, so standing outweighs crouching.
fn commonest(vectors: &[Vector3<f64>]) -> Option<Unit<Vector3<f64>>> {
    let bundle = |around: &Vector3<f64>| -> Vector3<f64> {
        vectors.iter().filter(|vector| vector.angle(around) < UPRIGHT).sum()
    };
    let proposals = vectors.iter().step_by(vectors.len().div_ceil(30).max(1));
    Unit::try_new(proposals.map(bundle).max_by(|a, b| a.norm().total_cmp(&b.norm()))?, 1e-9)
}
