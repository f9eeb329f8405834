//! Left and right, which the model confuses in the arms, in the legs or in the whole body.
//!
//! Each view is relabelled to match the tracked pose. That alone would follow a wrong side for
//! ever, so every view also votes on whether the pose itself is the right way round.

use nalgebra::Vector3;

use super::limbs::{COUNT, HIP, RIGHT, SHOULDER, half, mirror, ramp};
use super::observation::Observation;
use super::track::Expectation;
use crate::body::Joint;

/// The error in metres below which a landmark fits either side equally.
const FIT_ERROR: f64 = 0.03;
/// How much better, in log-likelihood, the arms or the legs must fit when exchanged.
const EXCHANGE_COST: f64 = 5.0;
/// The same for the whole body, as when the model mistakes front for back.
const TURN_COST: f64 = 6.0;
/// The log-likelihood at which a vote is three quarters of a full one.
const SURE: f64 = 4.0;
/// Seconds over which votes are remembered.
const MEMORY: f64 = 0.3;
/// The mean vote, from −1 to 1, below which the pose is turned round.
const OUTVOTED: f64 = -0.3;
/// The weight of the way that the face and feet point, against the model's labels.
const FACING_VOTE: f64 = 0.5;

/// How a view fits the pose.
pub struct Match {
    /// Whether the arms, and the legs, fit better with their sides exchanged.
    pub exchanged: [bool; 2],
    /// For the arms and the legs, from −1 (exchanged) to 1 (as labelled).
    votes: [f64; 2],
}

impl Match {
    pub fn new(observation: &Observation, expected: &Expectation) -> Self {
        let Expectation { landmarks, variances, .. } = expected;
        let miss = |joint: usize, seen: usize| observation.nearest(observation.ray(seen), landmarks[joint]);
        // A shift of the whole body says nothing about its sides.
        let torso = [SHOULDER, HIP, SHOULDER + RIGHT, HIP + RIGHT];
        let shift = torso.iter().map(|&joint| miss(joint, joint).0 - landmarks[joint]).sum::<Vector3<f64>>() / 4.0;
        let misfit = |joint: usize, seen: usize| {
            let (point, doubt) = miss(joint, seen);
            let variance = doubt * doubt + variances[joint].min(0.01) + FIT_ERROR * FIT_ERROR;
            ((point - landmarks[joint] - shift).norm_squared() / variance).ln_1p()
        };
        let mut gains = [0.0; 2];
        for joint in (0..COUNT).filter(|&joint| observation.ray(joint).in_picture) {
            gains[half(joint)] += misfit(joint, joint) - misfit(mirror(joint), joint);
        }
        let options = [
            ([false, false], 0.0),
            ([true, false], gains[0] - EXCHANGE_COST),
            ([false, true], gains[1] - EXCHANGE_COST),
            ([true, true], gains[0] + gains[1] - TURN_COST),
        ];
        let (exchanged, _) =
            options.into_iter().fold(options[0], |best, option| if option.1 > best.1 { option } else { best });
        Self { exchanged, votes: gains.map(|gain| (-gain / SURE).tanh()) }
    }

    /// Gives the view's landmarks the sides that fit.
    pub fn relabel(&self, observation: &mut Observation) {
        exchange(observation, self.exchanged);
        observation.has_depth &= self.exchanged == [false; 2];
    }
}

/// Exchanges left and right in a view's arms, with the ears, and in its legs.
pub fn exchange(observation: &mut Observation, parts: [bool; 2]) {
    for left in Joint::ALL.into_iter().filter(|&joint| joint < joint.mirror()) {
        if parts[usize::from(left >= Joint::LeftHip)] {
            observation.rays.0.swap(left as usize, left.mirror() as usize);
        }
    }
}

/// The running vote on whether the pose's arms and legs are the right way round.
#[derive(Clone, Default)]
pub struct Ballot([f64; 2]);

impl Ballot {
    /// Counts a view that stands for some seconds. `facing` runs from −1 to 1 as the face and feet
    /// point behind or ahead of the pose. Returns whether to exchange the pose's arms and its legs.
    pub fn count(&mut self, view: &Match, facing: f64, seconds: f64) -> [bool; 2] {
        let share = 1.0 - (-seconds / MEMORY).exp();
        for (mean, vote) in self.0.iter_mut().zip(view.votes) {
            *mean += share * (vote - FACING_VOTE * ramp(facing, 0.0, -0.6) - *mean);
        }
        let together = self.0.iter().any(|&mean| mean < OUTVOTED);
        let outvoted = self.0.map(|mean| together && mean < 0.0);
        self.0 = std::array::from_fn(|part| if outvoted[part] { -self.0[part] } else { self.0[part] });
        outvoted
    }
}
