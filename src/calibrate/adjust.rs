//! The bundle adjustment.
//!
//! Minimises Σ ρ((miss − m) / σ) + Σ ρ((‖xᵢ − xⱼ‖ − L) / σ) + priors over the [`Stereo`] geometry,
//! each landmark's lasting miss m and each bone's length L, where ρ is the Cauchy loss. With two
//! cameras each point x has a closed form, so the points are eliminated as a Schur complement would,
//! and the normal equations have 46 unknowns however long the take is. Each σ is carried from the
//! landmarks' noise through the current geometry: a fixed σ would reward a geometry that merely
//! shrinks the noise.

use nalgebra::{Point3, SMatrix, SVector};

use super::pairs::Pair;
use super::statistics::{cauchy_weight, median, median_vector};
use super::stereo::{MEASURED, Step, Stereo, unknown};
use crate::body::Joint::{self, *};

/// Segments of constant length. The feet and hands are left out: the model draws them to a habit.
const BONES: [(Joint, Joint); 11] = [
    (LeftShoulder, LeftElbow),
    (LeftElbow, LeftWrist),
    (LeftHip, LeftKnee),
    (LeftKnee, LeftAnkle),
    (RightShoulder, RightElbow),
    (RightElbow, RightWrist),
    (RightHip, RightKnee),
    (RightKnee, RightAnkle),
    (LeftShoulder, RightShoulder),
    (LeftHip, RightHip),
    (Pelvis, Neck),
];
/// A bone's weight against a miss. Its length changes with the side that it is seen from, which
/// biases the angle between the cameras; but nothing else determines the focal lengths.
const BONE_WEIGHT: f64 = 0.4;
/// The part of a landmark's miss that lasts through a take, in metres.
const LASTING_MISS: f64 = 0.008;
/// The scale of the Cauchy loss, in standard deviations: that of Student's t with four degrees of freedom.
const LOSS_SCALE: f64 = 2.0;
/// What rays that meet behind a camera count as, in standard deviations, so that they do not come free.
const LOST_MISS: f64 = 100.0;
/// A step that gains less cost than this moves the geometry by a twentieth of its uncertainty.
const SETTLED: f64 = 1e-3;
/// Every residual is measured from a level of its own: a landmark's usual miss, or a bone's length.
const LEVELS: usize = MEASURED.len() + BONES.len();
const GEOMETRY: usize = unknown::COUNT;
const UNKNOWNS: usize = unknown::COUNT + LEVELS;
/// The step of the finite differences, in every unknown's own unit.
const PROBE: f64 = 1e-6;

type Vector = SVector<f64, UNKNOWNS>;
type Matrix = SMatrix<f64, UNKNOWNS, UNKNOWNS>;

/// How far each unknown may be expected to stray, as a standard deviation. Zero holds it still.
#[derive(Clone, Copy, Debug)]
pub struct Freedom {
    /// Whether the turn is about the camera itself rather than about the dancer.
    pub about_camera: bool,
    /// Radians from the start.
    pub turn: f64,
    /// Metres from the start.
    pub shift: f64,
    /// About no correction, for each camera.
    pub zoom: [f64; 2],
    /// About no correction, for each camera.
    pub barrel: [f64; 2],
    /// Seconds.
    pub delay: f64,
    /// Seconds per second.
    pub drift: f64,
}

impl Freedom {
    /// Holds everything still.
    pub const NONE: Self =
        Self { about_camera: false, turn: 0.0, shift: 0.0, zoom: [0.0; 2], barrel: [0.0; 2], delay: 0.0, drift: 0.0 };
}

/// The result of an adjustment.
#[derive(Clone, Debug)]
pub struct Adjusted {
    pub stereo: Stereo,
    /// The negative logarithm of the geometry's probability, up to a constant.
    pub cost: f64,
    /// The mean loss of a residual: near 0.5 for a sound geometry.
    pub loss: f64,
    /// The covariance of a [`Step`] about `pivot`.
    pub covariance: SMatrix<f64, GEOMETRY, GEOMETRY>,
    /// What the turn is about, in the first camera's frame.
    pub pivot: Point3<f64>,
}

/// One residual before its level is taken from it.
#[derive(Clone, Copy)]
struct Term {
    metres: f64,
    deviation: f64,
}

type Terms = [Option<Term>; LEVELS];

#[derive(Clone)]
struct State {
    stereo: Stereo,
    levels: [f64; LEVELS],
    /// The sum of the steps so far, starting from the free corrections that the geometry came with.
    strayed: Vector,
}

struct Problem<'a> {
    pairs: &'a [Pair],
    pivot: Point3<f64>,
    /// The inverse variance of each unknown's prior.
    stiffness: Vector,
    free: Vec<usize>,
    baseline: f64,
}

/// Adjusts a geometry by at most `iterations` Levenberg–Marquardt steps. None if no rays meet.
pub fn adjust(start: &Stereo, pairs: &[Pair], freedom: &Freedom, iterations: usize) -> Option<Adjusted> {
    let problem = Problem::new(start, pairs, freedom)?;
    let mut state = State::new(start, pairs, freedom);
    let mut cost = problem.cost(&state);
    let (mut hessian, mut gradient) = problem.linearise(&state);
    let mut damping = 1e-5;
    for _ in 0..iterations {
        let damped = hessian + Matrix::from_diagonal(&hessian.diagonal()) * damping;
        let step = -damped.cholesky()?.solve(&gradient);
        let next = problem.stepped(&state, &step);
        let next_cost = problem.cost(&next);
        if next_cost < cost {
            let settled = cost - next_cost < SETTLED;
            (state, cost, damping) = (next, next_cost, damping / 10.0);
            if settled {
                break;
            }
            (hessian, gradient) = problem.linearise(&state);
        } else if damping > 1.0 {
            break;
        } else {
            damping = (damping * 10.0).max(1e-4);
        }
    }
    let covariance = hessian.cholesky()?.inverse().fixed_view::<GEOMETRY, GEOMETRY>(0, 0).into_owned();
    let loss = cost / (pairs.iter().map(|pair| pair.novelty).sum::<f64>() * MEASURED.len() as f64);
    Some(Adjusted { stereo: state.stereo, cost, loss, covariance, pivot: problem.pivot })
}

/// Every residual of a pair, in the order of the levels; none where a landmark is missing.
fn terms(stereo: &Stereo, pair: &Pair) -> Terms {
    let meetings = stereo.meetings(pair);
    std::array::from_fn(|level| {
        let Some(bone) = level.checked_sub(MEASURED.len()) else {
            return meetings[MEASURED[level]]
                .map(|met| Term { metres: met.miss * met.tolerance, deviation: met.tolerance });
        };
        let (from, to) = BONES[bone];
        let (from, to) = (meetings[from]?, meetings[to]?);
        let (along, metres) = nalgebra::Unit::try_new_and_get(to.point - from.point, 1e-9)?;
        Some(Term { metres, deviation: along.dot(&((from.covariance + to.covariance) * *along)).sqrt() })
    })
}

fn weight(level: usize) -> f64 {
    if level < MEASURED.len() { 1.0 } else { BONE_WEIGHT }
}

impl Term {
    fn residual(&self, level: f64) -> f64 {
        (self.metres - level) / self.deviation
    }
}

impl State {
    fn new(stereo: &Stereo, pairs: &[Pair], freedom: &Freedom) -> Self {
        let all: Vec<_> = pairs.iter().map(|pair| terms(stereo, pair)).collect();
        let length = |level: usize| median(all.iter().filter_map(|terms| Some(terms[level]?.metres)));
        let levels =
            std::array::from_fn(|level| if level < MEASURED.len() { 0.0 } else { length(level).unwrap_or_default() });
        let mut strayed = Vector::zeros();
        for camera in 0..2 {
            let if_free = |deviation: f64, correction: f64| if deviation > 0.0 { correction } else { 0.0 };
            strayed[unknown::ZOOM.start + camera] = if_free(freedom.zoom[camera], stereo.zoom[camera]);
            strayed[unknown::BARREL.start + camera] = if_free(freedom.barrel[camera], stereo.barrel[camera]);
        }
        Self { stereo: stereo.clone(), levels, strayed }
    }
}

impl<'a> Problem<'a> {
    fn new(start: &Stereo, pairs: &'a [Pair], freedom: &Freedom) -> Option<Self> {
        let necks: Vec<_> = pairs.iter().filter_map(|pair| Some(start.meetings(pair)[Neck]?.point.coords)).collect();
        // A metre for the lengths only keeps an unseen bone from making the equations singular.
        let mut deviations = [1.0; UNKNOWNS];
        deviations[unknown::COUNT..][..MEASURED.len()].fill(LASTING_MISS);
        deviations[unknown::TURN].fill(freedom.turn);
        deviations[unknown::SHIFT].fill(freedom.shift);
        deviations[unknown::ZOOM].copy_from_slice(&freedom.zoom);
        deviations[unknown::BARREL].copy_from_slice(&freedom.barrel);
        deviations[unknown::DELAY] = freedom.delay;
        deviations[unknown::DRIFT] = freedom.drift;
        Some(Self {
            pairs,
            pivot: if freedom.about_camera {
                start.first_from_second.translation.vector
            } else {
                median_vector(&necks)?
            }
            .into(),
            stiffness: deviations.map(|deviation| deviation.max(1e-9).powi(-2)).into(),
            free: (0..unknown::COUNT).filter(|&index| deviations[index] > 0.0).collect(),
            baseline: start.first_from_second.translation.vector.norm(),
        })
    }

    /// The state after a step. No residual sees the scale, so the baseline is brought back to its length.
    fn stepped(&self, state: &State, step: &Vector) -> State {
        let mut stereo = state.stereo.stepped(&step.fixed_rows::<GEOMETRY>(0).into_owned(), self.pivot);
        let scale = self.baseline / stereo.first_from_second.translation.vector.norm();
        stereo.first_from_second.translation.vector *= scale;
        let levels = std::array::from_fn(|level| (state.levels[level] + step[unknown::COUNT + level]) * scale);
        State { stereo, levels, strayed: state.strayed + step }
    }

    fn cost(&self, state: &State) -> f64 {
        let loss = |residual: f64| 0.5 * LOSS_SCALE.powi(2) * (residual / LOSS_SCALE).powi(2).ln_1p();
        let mut total = 0.0;
        for pair in self.pairs {
            for (level, term) in terms(&state.stereo, pair).iter().enumerate() {
                let lost =
                    || if MEASURED.get(level).is_some_and(|&joint| pair.both_see(joint)) { LOST_MISS } else { 0.0 };
                total += pair.novelty
                    * weight(level)
                    * loss(term.map_or_else(lost, |term| term.residual(state.levels[level])));
            }
        }
        total + 0.5 * state.strayed.component_mul(&state.strayed).dot(&self.stiffness)
    }

    /// The Gauss–Newton Hessian and the gradient of the cost.
    fn linearise(&self, state: &State) -> (Matrix, Vector) {
        let probe = |&index: &usize| state.stereo.stepped(&Step::ith(index, PROBE), self.pivot);
        let probes: Vec<_> = self.free.iter().map(probe).collect();
        let mut hessian = Matrix::from_diagonal(&self.stiffness);
        let mut gradient = self.stiffness.component_mul(&state.strayed);
        for pair in self.pairs {
            let nearby: Vec<_> = probes.iter().map(|stereo| terms(stereo, pair)).collect();
            for (index, term) in terms(&state.stereo, pair).iter().enumerate() {
                let Some(term) = term else { continue };
                let (level, row) = (state.levels[index], unknown::COUNT + index);
                let residual = term.residual(level);
                let (mut by_geometry, by_level) = (Step::zeros(), -1.0 / term.deviation);
                for (&unknown, terms) in self.free.iter().zip(&nearby) {
                    by_geometry[unknown] = terms[index].map_or(0.0, |moved| (moved.residual(level) - residual) / PROBE);
                }
                let weight = pair.novelty * weight(index) * cauchy_weight(residual / LOSS_SCALE);
                hessian.fixed_view_mut::<GEOMETRY, GEOMETRY>(0, 0).ger(weight, &by_geometry, &by_geometry, 1.0);
                hessian.fixed_view_mut::<GEOMETRY, 1>(0, row).axpy(weight * by_level, &by_geometry, 1.0);
                hessian[(row, row)] += weight * by_level * by_level;
                gradient.fixed_rows_mut::<GEOMETRY>(0).axpy(weight * residual, &by_geometry, 1.0);
                gradient[row] += weight * residual * by_level;
            }
        }
        hessian.fill_lower_triangle_with_upper_triangle();
        (hessian, gradient)
    }
}

impl Adjusted {
    /// The angle in radians between the cameras, seen from the middle of the dance.
    pub fn angle(&self) -> f64 {
        self.pivot.coords.angle(&(self.pivot.coords - self.stereo.first_from_second.translation.vector))
    }
}
