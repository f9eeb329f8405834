//! The motion model: where the joints are, how fast they move, and how well both are known.
//!
//! It is a Kalman filter whose measurement step is the constrained solve. Accelerations are shared
//! down each limb, so a hidden wrist follows its elbow, and they grow with speed, so stillness is
//! smoothed while a sharp hit is followed.

use nalgebra::{DMatrix, Matrix3, SMatrix, Vector3};

use super::limbs::{COUNT, Points, half, middle, mirror, stack, unstack};
use super::limbs::{HIP, SHOULDER};
use super::solver::{Solution, invert};

const SIZE: usize = 3 * COUNT;

/// Seconds in which a velocity that no view confirms fades to 1/e.
const COAST: f64 = 0.3;
/// Random changes of velocity at rest, in m/s per √s, of the whole body, of the chest and pelvis,
/// and of a limb's root, middle and end.
const BODY_NOISE: f64 = 0.75;
const GIRDLE_NOISE: f64 = 0.38;
const ROOT_NOISE: f64 = 0.25;
const MIDDLE_NOISE: f64 = 0.75;
const END_NOISE: f64 = 1.0;
/// What each m/s of a part's own speed adds to those.
const BODY_AGILITY: f64 = 1.44;
const ROOT_AGILITY: f64 = 1.8;
const LIMB_AGILITY: f64 = 2.7;
/// The share of a joint's acceleration that the next joint takes on; a foot often stays behind.
const ARM_INHERITS: f64 = 1.0;
const LEG_INHERITS: f64 = 0.7;

const LEAD: f64 = 0.002;
const QUICK: f64 = 0.03;
const QUICK_GAIN: f64 = 0.3;
const SLOW: f64 = 0.1;
const SLOW_GAIN: f64 = 0.05;
const KICK: f64 = 0.06;
const KICK_GAIN: f64 = 0.1;
const SURPRISE: f64 = 0.5;
const LEG_SCALE: f64 = 1.0;
const END_AGILITY: f64 = 2.7;

/// A Gaussian over the joints' positions and velocities.
#[derive(Clone)]
pub struct Belief {
    pub points: Points,
    pub velocities: Points,
    quick: Points,
    slow: Points,
    kick: Points,
    /// The covariance of the positions.
    pub positions: DMatrix<f64>,
    /// The covariance of the velocities, by row, with the positions.
    mixed: DMatrix<f64>,
    /// The covariance of the velocities.
    speeds: DMatrix<f64>,
}

impl Belief {
    /// A first guess from one camera, which knows little of the distance along its `sight`.
    pub fn new(points: Points, sight: Vector3<f64>) -> Self {
        let along = sight * sight.transpose();
        let shared = |common: Matrix3<f64>, own: Matrix3<f64>| {
            DMatrix::from_fn(SIZE, SIZE, |row, column| {
                let axes = (row % 3, column % 3);
                common[axes] + if row / 3 == column / 3 { own[axes] } else { 0.0 }
            })
        };
        Self {
            points,
            velocities: [Vector3::zeros(); COUNT],
            quick: [Vector3::zeros(); COUNT],
            slow: [Vector3::zeros(); COUNT],
            kick: [Vector3::zeros(); COUNT],
            positions: shared(along * 0.5, Matrix3::identity() * 0.01 + along * 0.02),
            mixed: DMatrix::zeros(SIZE, SIZE),
            speeds: shared(Matrix3::identity() * 0.1, Matrix3::identity() * 0.1),
        }
    }

    /// The covariance of one joint's position.
    pub fn spread(&self, joint: usize) -> Matrix3<f64> {
        self.positions.fixed_view::<3, 3>(3 * joint, 3 * joint).into()
    }

    /// Where the joints will be after some seconds.
    pub fn ahead(&self, seconds: f64) -> Points {
        let (travel, _) = coast(seconds);
        std::array::from_fn(|joint| self.points[joint] + self.velocities[joint] * travel)
    }

    pub fn shown(&self, seconds: f64) -> Points {
        let ahead = self.ahead(seconds + LEAD);
        let [quick, slow] = [QUICK_GAIN * (-seconds / QUICK).exp(), SLOW_GAIN * (-seconds / SLOW).exp()];
        std::array::from_fn(|joint| ahead[joint] - self.quick[joint] * quick + self.slow[joint] * slow)
    }

    /// Moves on by some seconds. `smoothing` divides the accelerations that are expected.
    pub fn advance(&mut self, seconds: f64, smoothing: f64) {
        let (travel, fade) = coast(seconds);
        let noise = self.acceleration_noise() * (seconds / (smoothing * smoothing));
        self.points = self.ahead(seconds);
        self.velocities = std::array::from_fn(|joint| {
            self.velocities[joint] * fade + self.kick[joint] * (KICK_GAIN * seconds / KICK)
        });
        for (values, time) in [(&mut self.quick, QUICK), (&mut self.slow, SLOW), (&mut self.kick, KICK)] {
            let fade = (-seconds / time).exp();
            *values = values.map(|value| value * fade);
        }
        let transposed = self.mixed.transpose();
        for (((position, mixed), speed), transposed) in
            self.positions.iter_mut().zip(self.mixed.iter_mut()).zip(self.speeds.iter_mut()).zip(&transposed)
        {
            *position += travel * (*mixed + transposed + travel * *speed);
            *mixed = fade * (*mixed + travel * *speed);
            *speed *= fade * fade;
        }
        for (row, column) in (0..SIZE).flat_map(|column| (column % 3..SIZE).step_by(3).map(move |row| (row, column))) {
            let variance = noise[(row / 3, column / 3)];
            self.positions[(row, column)] += variance * seconds * seconds / 3.0;
            self.mixed[(row, column)] += variance * seconds / 2.0;
            self.speeds[(row, column)] += variance;
        }
    }

    /// Takes on the solved positions, and corrects the velocities by what they imply.
    /// `information` is the inverse of the positions' covariance before the solve.
    pub fn correct(&mut self, information: &DMatrix<f64>, solution: Solution) {
        let gain = &self.mixed * information;
        let moved = stack(&solution.points) - stack(&self.points);
        let (kick, moved) = (unstack(&(&gain * &moved)), unstack(&moved));
        for joint in 0..COUNT {
            self.velocities[joint] += kick[joint];
            self.kick[joint] += kick[joint];
            self.quick[joint] += moved[joint];
            self.slow[joint] += moved[joint];
        }
        let mixed = &gain * &solution.covariance;
        self.speeds.gemm(1.0, &(&mixed - &self.mixed), &gain.transpose(), 1.0);
        self.speeds.fill_upper_triangle_with_lower_triangle();
        (self.points, self.positions, self.mixed) = (solution.points, solution.covariance, mixed);
    }

    /// Exchanges left and right in the arms (0) or in the legs (1).
    pub fn exchange(&mut self, part: usize) {
        for left in 3 * part..3 * part + 3 {
            self.points.swap(left, mirror(left));
            self.velocities.swap(left, mirror(left));
            for matrix in [&mut self.positions, &mut self.mixed, &mut self.speeds] {
                for axis in 0..3 {
                    matrix.swap_rows(3 * left + axis, 3 * mirror(left) + axis);
                    matrix.swap_columns(3 * left + axis, 3 * mirror(left) + axis);
                }
            }
        }
    }

    /// The covariance per second of the joints' changes of velocity, along any one axis.
    fn acceleration_noise(&self) -> SMatrix<f64, COUNT, COUNT> {
        let girdles = [SHOULDER, HIP].map(|left| middle(&self.velocities, left));
        let body = (girdles[0] + girdles[1]) / 2.0;
        // A column for each independent cause: every joint, both girdles, and the body.
        let mut causes = SMatrix::<f64, COUNT, { COUNT + 3 }>::zeros();
        for (joint, velocity) in self.velocities.iter().enumerate() {
            let part = half(joint);
            causes[(joint, joint)] = if joint % 3 == 0 {
                causes[(joint, COUNT + part)] = GIRDLE_NOISE + ROOT_AGILITY * (girdles[part] - body).norm();
                causes[(joint, COUNT + 2)] = BODY_NOISE + BODY_AGILITY * body.norm();
                ROOT_NOISE + ROOT_AGILITY * (velocity - girdles[part]).norm()
            } else {
                let share = [ARM_INHERITS, LEG_INHERITS][part];
                causes.set_row(joint, &(causes.row(joint - 1) * share));
                let own = velocity - self.velocities[joint - 1] * share;
                ([MIDDLE_NOISE, END_NOISE][joint % 3 - 1]
                    + [LIMB_AGILITY, END_AGILITY][joint % 3 - 1] * own.norm()
                    + SURPRISE * (self.kick[joint] - self.kick[joint - 1] * share).norm())
                    * [1.0, LEG_SCALE][part]
            };
        }
        causes * causes.transpose()
    }
}

/// What all later views say of one instant: the adjoint of the modified Bryson–Frazier smoother,
/// which needs no inverse beyond the one that the filter takes.
#[derive(Default)]
pub struct Hindsight {
    positions: Points,
    velocities: Points,
}

impl Hindsight {
    /// Steps back from the `later` belief, which this belongs to, to the one some seconds earlier.
    pub fn before(&self, earlier: &Belief, later: &Belief, seconds: f64, smoothing: f64) -> Option<Self> {
        let mut predicted = earlier.clone();
        predicted.advance(seconds, smoothing);
        let (smoothed, velocities) = (self.apply(later).0, stack(&self.velocities));
        let change = stack(&smoothed) - stack(&predicted.points) - predicted.mixed.tr_mul(&velocities);
        let (positions, (travel, fade)) = (invert(&predicted.positions)? * change, coast(seconds));
        Some(Self { velocities: unstack(&(&positions * travel + velocities * fade)), positions: unstack(&positions) })
    }

    /// The smoothed positions and velocities.
    pub fn apply(&self, belief: &Belief) -> (Points, Points) {
        let (positions, velocities) = (stack(&self.positions), stack(&self.velocities));
        (
            unstack(&(stack(&belief.points) + &belief.positions * &positions + belief.mixed.tr_mul(&velocities))),
            unstack(&(stack(&belief.velocities) + &belief.mixed * &positions + &belief.speeds * &velocities)),
        )
    }
}

/// The distance covered in some seconds at a fading unit velocity, and the velocity left.
fn coast(seconds: f64) -> (f64, f64) {
    let fade = (-seconds / COAST).exp();
    (COAST * (1.0 - fade), fade)
}
