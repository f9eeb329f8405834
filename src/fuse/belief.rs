//! The motion model: where the joints are, how fast they move, and how well both are known.
//!
//! It is a Kalman filter whose measurement step is the constrained solve. Accelerations are shared
//! down each limb, so a hidden wrist follows its elbow. They grow with speed and with recent
//! surprises, so stillness is smoothed while a sharp hit is followed.

use nalgebra::{DMatrix, Matrix3, SMatrix, Vector3};

use super::limbs::{COUNT, HIP, Points, SHOULDER, SIZE, half, is_root, middle, mirror, plus, stack, unstack};
use super::solver::{Solution, invert};

/// Seconds in which a velocity that no view confirms fades to 1/e.
const COAST: f64 = 0.82;
/// Random changes of velocity at rest, in m/s per √s: of the whole body, of the chest or pelvis,
/// and of a limb's root, middle and end.
const BODY_NOISE: f64 = 0.88;
const GIRDLE_NOISE: f64 = 0.47;
const ROOT_NOISE: f64 = 0.43;
const MIDDLE_NOISE: f64 = 1.9;
const END_NOISE: f64 = 2.4;
/// What each m/s of a part's own speed adds to those.
const BODY_AGILITY: f64 = 0.12;
const ROOT_AGILITY: f64 = 1.3;
const LIMB_AGILITY: f64 = 0.11;
/// What each m/s of a limb's recent corrections adds.
const SURPRISE: f64 = 2.4;
/// A leg's changes against an arm's.
const LEG_SCALE: f64 = 0.68;
/// The share of a joint's acceleration that the next joint takes on; a foot often stays behind.
const ARM_INHERITS: f64 = 0.53;
const LEG_INHERITS: f64 = 0.05;
/// Corrections of velocity come in runs, because a push lasts. They are remembered for this many
/// seconds, and this share of them is expected again.
const KICK: f64 = 0.034;
const KICK_GAIN: f64 = 0.47;

/// A Gaussian over the joints' positions and velocities.
#[derive(Clone)]
pub struct Belief {
    pub points: Points,
    pub velocities: Points,
    /// The fading sum of the velocities' corrections.
    pub kicks: Points,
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
        let (along, any) = (sight * sight.transpose(), Matrix3::identity());
        // Variances, in m² and (m/s)², of the whole body and of each joint by itself.
        let covariance = |common: Matrix3<f64>, own: Matrix3<f64>| {
            DMatrix::from_fn(SIZE, SIZE, |row, column| {
                let axes = (row % 3, column % 3);
                common[axes] + if row / 3 == column / 3 { own[axes] } else { 0.0 }
            })
        };
        Self {
            points,
            velocities: Points::default(),
            kicks: Points::default(),
            positions: covariance(along * 0.5, any * 0.01 + along * 0.02),
            mixed: DMatrix::zeros(SIZE, SIZE),
            speeds: covariance(any * 0.1, any * 0.1),
        }
    }

    /// The covariance of one joint's position.
    pub fn spread(&self, joint: usize) -> Matrix3<f64> {
        self.positions.fixed_view::<3, 3>(3 * joint, 3 * joint).into()
    }

    /// Where the joints will be after some seconds.
    pub fn ahead(&self, seconds: f64) -> Points {
        plus(&self.points, &self.velocities, coast(seconds).0)
    }

    /// Moves on by some seconds. `smoothing` divides the accelerations that are expected.
    pub fn advance(&mut self, seconds: f64, smoothing: f64) {
        let ((travel, fade), remembered) = (coast(seconds), (-seconds / KICK).exp());
        let noise = self.acceleration_noise() * (seconds / (smoothing * smoothing));
        self.points = self.ahead(seconds);
        self.velocities =
            plus(&self.velocities.map(|velocity| velocity * fade), &self.kicks, KICK_GAIN * (1.0 - remembered));
        self.kicks = self.kicks.map(|kick| kick * remembered);

        let transposed = self.mixed.transpose();
        let [positions, mixed, speeds] =
            [&mut self.positions, &mut self.mixed, &mut self.speeds].map(|matrix| matrix.as_mut_slice());
        for (((position, mixed), speed), transposed) in
            positions.iter_mut().zip(&mut *mixed).zip(&mut *speeds).zip(transposed.as_slice())
        {
            *position += travel * (*mixed + transposed + travel * *speed);
            *mixed = fade * (*mixed + travel * *speed);
            *speed *= fade * fade;
        }
        for column in 0..SIZE {
            for (joint, variance) in noise.column(column / 3).iter().enumerate() {
                let entry = column * SIZE + 3 * joint + column % 3;
                positions[entry] += variance * seconds * seconds / 3.0;
                mixed[entry] += variance * seconds / 2.0;
                speeds[entry] += variance;
            }
        }
    }

    /// Takes on the solved positions, and corrects the velocities by what they imply. `information`
    /// is the inverse of the positions' covariance before the solve. Returns how the joints moved.
    pub fn correct(&mut self, information: &DMatrix<f64>, solution: Solution) -> Points {
        let (gain, moved) = (&self.mixed * information, plus(&solution.points, &self.points, -1.0));
        let kicks = unstack(&(&gain * stack(&moved)));
        (self.velocities, self.kicks) = (plus(&self.velocities, &kicks, 1.0), plus(&self.kicks, &kicks, 1.0));
        let mixed = &gain * &solution.covariance;
        self.speeds.gemm(1.0, &(&mixed - &self.mixed), &gain.transpose(), 1.0);
        self.speeds.fill_upper_triangle_with_lower_triangle();
        (self.points, self.positions, self.mixed) = (solution.points, solution.covariance, mixed);
        moved
    }

    /// Exchanges left and right in the arms (0) or in the legs (1).
    pub fn exchange(&mut self, part: usize) {
        for left in 3 * part..3 * part + 3 {
            for values in [&mut self.points, &mut self.velocities, &mut self.kicks] {
                values.swap(left, mirror(left));
            }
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
            causes[(joint, joint)] = if is_root(joint) {
                causes[(joint, COUNT + part)] = GIRDLE_NOISE + ROOT_AGILITY * (girdles[part] - body).norm();
                causes[(joint, COUNT + 2)] = BODY_NOISE + BODY_AGILITY * body.norm();
                ROOT_NOISE + ROOT_AGILITY * (velocity - girdles[part]).norm()
            } else {
                let share = [ARM_INHERITS, LEG_INHERITS][part];
                causes.set_row(joint, &(causes.row(joint - 1) * share));
                let own = |values: &Points| (values[joint] - values[joint - 1] * share).norm();
                let rest = [MIDDLE_NOISE, END_NOISE][joint % 3 - 1];
                (rest + LIMB_AGILITY * own(&self.velocities) + SURPRISE * own(&self.kicks)) * [1.0, LEG_SCALE][part]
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

#[cfg(test)]
#[expect(clippy::toplevel_ref_arg, reason = "nalgebra's `stack!` expands to it")]
mod tests {
    use super::*;
    use crate::fuse::tests::{random_covariance, random_points};

    fn whole(belief: &Belief) -> DMatrix<f64> {
        nalgebra::stack![belief.positions, belief.mixed.transpose(); belief.mixed, belief.speeds]
    }

    fn state(points: &Points, velocities: &Points) -> nalgebra::DVector<f64> {
        nalgebra::stack![stack(points); stack(velocities)]
    }

    #[test]
    fn equals_the_textbook_kalman_filter_and_rts_smoother() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut beliefs = vec![Belief::new(random_points(&mut random, 1.0), Vector3::x())];
        let mut predictions = Vec::new();
        for _ in 0..4 {
            let mut belief = beliefs.last().unwrap().clone();
            belief.advance(0.03, 1.0);
            let (predicted, noise) = (belief.clone(), random_covariance(&mut random) * 1e-3);
            let innovation = stack(&random_points(&mut random, 0.05));
            let gain = whole(&predicted).columns(0, SIZE) * (&predicted.positions + noise).try_inverse().unwrap();
            let mean = state(&predicted.points, &predicted.velocities) + &gain * innovation;
            let covariance = whole(&predicted) - gain * whole(&predicted).rows(0, SIZE);

            let points = unstack(&mean.rows(0, SIZE).into());
            let solution = Solution { points, covariance: covariance.view((0, 0), (SIZE, SIZE)).into() };
            belief.correct(&invert(&predicted.positions).unwrap(), solution);
            assert!((state(&belief.points, &belief.velocities) - mean).amax() < 1e-9);
            assert!((whole(&belief) - covariance).amax() < 1e-9);
            beliefs.push(belief);
            predictions.push(predicted);
        }

        let ((travel, fade), identity) = (coast(0.03), DMatrix::identity(SIZE, SIZE));
        let transition = nalgebra::stack![identity, &identity * travel; 0, &identity * fade];
        let (mut hindsight, mut smoothed) = (Hindsight::default(), state(&beliefs[4].points, &beliefs[4].velocities));
        for (pair, predicted) in beliefs.windows(2).zip(&predictions).rev() {
            let gain = whole(&pair[0]) * transition.transpose() * whole(predicted).try_inverse().unwrap();
            let surprise = smoothed - state(&predicted.points, &predicted.velocities);
            smoothed = state(&pair[0].points, &pair[0].velocities) + gain * surprise;
            hindsight = hindsight.before(&pair[0], &pair[1], 0.03, 1.0).unwrap();
            let (points, velocities) = hindsight.apply(&pair[0]);
            assert!((state(&points, &velocities) - &smoothed).amax() < 1e-8);
        }
    }
}
