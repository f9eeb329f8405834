//! The bundle adjustment.
//!
//! Minimises Σ ρ(miss) + Σ ρ((‖xᵢ − xⱼ‖ − L) / σ) + priors over the [`Stereo`] geometry and the bone
//! lengths L, where ρ is the Cauchy loss. With two cameras each point x has a closed form, so the
//! points are eliminated as a Schur complement would, and the normal equations have about twenty
//! unknowns however long the take is. Each σ is carried from the landmarks' noise through the
//! current geometry: a fixed σ would reward a geometry that merely shrinks the noise.

use nalgebra::{Point3, SMatrix, SVector};

use super::knob;
use super::pairs::Pair;
use super::statistics::{cauchy_weight, median, median_vector};
use super::stereo::{MEASURED, Step, Stereo, unknown};
use crate::body::Joint::{self, *};

/// Segments of constant length: their ends on the left side, and their weight.
const BONES: [(Joint, Joint); 8] = [
    (LeftShoulder, LeftElbow),
    (LeftElbow, LeftWrist),
    (LeftHip, LeftKnee),
    (LeftKnee, LeftAnkle),
    (LeftShoulder, RightShoulder),
    (LeftHip, RightHip),
    (Pelvis, Neck),
    (LeftHeel, LeftToe),
];
const BONE_NAMES: [&str; 8] = ["b_upper", "b_fore", "b_thigh", "b_shin", "b_sh", "b_hips", "b_torso", "b_foot"];
const UNKNOWNS: usize = unknown::COUNT + BONES.len();
/// The step of the finite differences, in every unknown's own unit.
const PROBE: f64 = 1e-6;
/// The model's errors last about this many seconds, so frames within it count as one observation.
const ERROR_SECONDS: f64 = 0.5;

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
    /// The mean loss of a residual; about 0.1 for a sound geometry.
    pub loss: f64,
    /// The covariance of a [`Step`] about `pivot`.
    pub covariance: SMatrix<f64, { unknown::COUNT }, { unknown::COUNT }>,
    /// What the turn is about, in the first camera's frame.
    pub pivot: Point3<f64>,
}

/// One residual before a bone's length is taken from it: (value − L) · precision.
#[derive(Clone, Copy)]
struct Term {
    value: f64,
    precision: f64,
    bone: Option<usize>,
    weight: f64,
}

#[derive(Clone)]
struct State {
    stereo: Stereo,
    lengths: [f64; BONES.len()],
    /// The sum of the steps so far, starting from the corrections that the geometry came with.
    strayed: Vector,
}

struct Problem<'a> {
    pairs: &'a [Pair],
    pivot: Point3<f64>,
    /// The inverse variance of each unknown's prior.
    stiffness: Vector,
    free: Vec<usize>,
    /// The share of an independent observation that one pair is.
    pair_weight: f64,
    baseline: f64,
}

/// Adjusts a geometry by at most `iterations` Levenberg–Marquardt steps. None if no rays meet.
pub fn adjust(start: &Stereo, pairs: &[Pair], freedom: &Freedom, iterations: usize) -> Option<Adjusted> {
    let problem = Problem::new(start, pairs, freedom)?;
    let mut state = State::new(start, pairs);
    let mut cost = problem.cost(&state);
    let (mut hessian, mut gradient) = problem.linearise(&state);
    let mut damping = 1e-5;
    for _ in 0..iterations {
        let damped = hessian + Matrix::from_diagonal(&hessian.diagonal()) * damping;
        let step = -damped.cholesky()?.solve(&gradient);
        let next = problem.stepped(&state, &step);
        let next_cost = problem.cost(&next);
        if next_cost < cost {
            let settled = cost - next_cost < knob("settle", 1e-3);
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
    let covariance = hessian.cholesky()?.inverse().fixed_view::<{ unknown::COUNT }, { unknown::COUNT }>(0, 0).into_owned();
    let loss = cost / (problem.pair_weight * (pairs.len() * MEASURED.len()) as f64);
    Some(Adjusted { stereo: state.stereo, cost, loss, covariance, pivot: problem.pivot })
}

/// Every residual of a pair, in a fixed order; none where a landmark is missing.
fn terms(stereo: &Stereo, pair: &Pair, terms: &mut Vec<Option<Term>>) {
    let meetings = stereo.meetings(pair);
    terms.clear();
    terms.extend(
        MEASURED.map(|joint| meetings[joint].map(|met| Term { value: met.miss, precision: 1.0, bone: None, weight: 1.0 })),
    );
    for (bone, (from, to)) in BONES.into_iter().enumerate() {
        terms.extend([(from, to), (from.mirror(), to.mirror())].map(|(from, to)| {
            let (from, to) = (meetings[from]?, meetings[to]?);
            let (along, value) = nalgebra::Unit::try_new_and_get(to.point - from.point, 1e-9)?;
            let variance = along.dot(&((from.covariance + to.covariance) * *along));
            let weight = knob(BONE_NAMES[bone], 1.0) * knob("bones", 0.5);
            Some(Term { value, precision: variance.sqrt().recip(), bone: Some(bone), weight })
        }));
    }
}

impl Term {
    fn residual(&self, lengths: &[f64]) -> f64 {
        (self.value - self.bone.map_or(0.0, |bone| lengths[bone])) * self.precision
    }
}

impl State {
    fn new(stereo: &Stereo, pairs: &[Pair]) -> Self {
        let mut samples: [Vec<f64>; BONES.len()] = Default::default();
        let mut all = Vec::new();
        for pair in pairs {
            terms(stereo, pair, &mut all);
            for term in all.iter().flatten() {
                term.bone.into_iter().for_each(|bone| samples[bone].push(term.value));
            }
        }
        let mut strayed = Vector::zeros();
        strayed.as_mut_slice()[unknown::ZOOM].copy_from_slice(&stereo.zoom);
        strayed.as_mut_slice()[unknown::BARREL].copy_from_slice(&stereo.barrel);
        Self { stereo: stereo.clone(), lengths: samples.map(|lengths| median(lengths).unwrap_or_default()), strayed }
    }
}

impl<'a> Problem<'a> {
    fn new(start: &Stereo, pairs: &'a [Pair], freedom: &Freedom) -> Option<Self> {
        let necks: Vec<_> = pairs.iter().filter_map(|pair| Some(start.meetings(pair)[Neck]?.point.coords)).collect();
        let interval = median(pairs.windows(2).map(|two| two[1].time - two[0].time))?;
        // A metre for the lengths only keeps an unseen bone from making the equations singular.
        let mut deviations = [1.0; UNKNOWNS];
        deviations[unknown::TURN].fill(freedom.turn);
        deviations[unknown::SHIFT].fill(freedom.shift);
        deviations[unknown::ZOOM].copy_from_slice(&freedom.zoom);
        deviations[unknown::BARREL].copy_from_slice(&freedom.barrel);
        deviations[unknown::DELAY] = freedom.delay;
        deviations[unknown::DRIFT] = freedom.drift;
        Some(Self {
            pairs,
            pivot: if freedom.about_camera { start.first_from_second.translation.vector } else { median_vector(&necks)? }.into(),
            stiffness: deviations.map(|deviation| deviation.max(1e-9).powi(-2)).into(),
            free: (0..unknown::COUNT).filter(|&index| deviations[index] > 0.0).collect(),
            pair_weight: (interval / knob("errsec", ERROR_SECONDS)).min(1.0),
            baseline: start.first_from_second.translation.vector.norm(),
        })
    }

    /// The state after a step. No residual sees the scale, so the baseline is brought back to its length.
    fn stepped(&self, state: &State, step: &Vector) -> State {
        let mut stereo = state.stereo.stepped(&step.fixed_rows::<{ unknown::COUNT }>(0).into_owned(), self.pivot);
        let scale = self.baseline / stereo.first_from_second.translation.vector.norm();
        stereo.first_from_second.translation.vector *= scale;
        let lengths = std::array::from_fn(|bone| (state.lengths[bone] + step[unknown::COUNT + bone]) * scale);
        State { stereo, lengths, strayed: state.strayed + step }
    }

    fn cost(&self, state: &State) -> f64 {
        let (mut all, mut total) = (Vec::new(), 0.0);
        let scale = knob("cauchy", 1.5);
        let loss = |residual: f64| 0.5 * scale * scale * (residual / scale).powi(2).ln_1p();
        for pair in self.pairs {
            terms(&state.stereo, pair, &mut all);
            total += all.iter().flatten().map(|term| term.weight * loss(term.residual(&state.lengths))).sum::<f64>();
            // Rays that meet behind a camera must not come free.
            let lost = MEASURED.iter().zip(&all).filter(|(joint, term)| term.is_none() && pair.both_see(**joint)).count();
            total += lost as f64 * loss(100.0);
        }
        total * self.pair_weight + 0.5 * state.strayed.component_mul(&state.strayed).dot(&self.stiffness)
    }

    /// The Gauss–Newton Hessian and the gradient of the cost.
    fn linearise(&self, state: &State) -> (Matrix, Vector) {
        let probe = |&index: &usize| state.stereo.stepped(&Step::ith(index, PROBE), self.pivot);
        let probes: Vec<_> = self.free.iter().map(probe).collect();
        let mut hessian = Matrix::from_diagonal(&self.stiffness);
        let mut gradient = self.stiffness.component_mul(&state.strayed);
        let (mut here, mut nearby) = (Vec::new(), vec![Vec::new(); probes.len()]);
        for pair in self.pairs {
            terms(&state.stereo, pair, &mut here);
            probes.iter().zip(&mut nearby).for_each(|(stereo, all)| terms(stereo, pair, all));
            for (row, term) in here.iter().enumerate() {
                let Some(term) = term else { continue };
                let residual = term.residual(&state.lengths);
                let mut jacobian = Vector::zeros();
                for (&index, all) in self.free.iter().zip(&nearby) {
                    jacobian[index] = all[row].map_or(0.0, |moved| (moved.residual(&state.lengths) - residual) / PROBE);
                }
                term.bone.into_iter().for_each(|bone| jacobian[unknown::COUNT + bone] = -term.precision);
                let weight = self.pair_weight * term.weight * cauchy_weight(residual / knob("cauchy", 1.5));
                hessian.syger(weight, &jacobian, &jacobian, 1.0);
                gradient += jacobian * (weight * residual);
            }
        }
        hessian.fill_upper_triangle_with_lower_triangle();
        (hessian, gradient)
    }
}

impl Adjusted {
    /// The angle in radians between the cameras, seen from the middle of the dance.
    pub fn angle(&self) -> f64 {
        self.pivot.coords.angle(&(self.pivot.coords - self.stereo.first_from_second.translation.vector))
    }
}
