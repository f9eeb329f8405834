//! Left and right, which the model confuses in the arms, in the legs or in the whole body.
//!
//! Each view is relabelled to match the tracked pose. That alone would follow a wrong side for
//! ever, so every view also votes on whether the pose itself is the right way round.

use nalgebra::Vector3;

use super::limbs::{COUNT, HIP, Link, Points, RIGHT, SHOULDER, bones, half, mirror, ramp, torso_links};
use super::observation::{Expectation, Observation};
use crate::body::{BoneLengths, Joint};

/// The error in metres below which a landmark fits either side equally.
const FIT_ERROR: f64 = 0.05;
/// How much better, in log-likelihood, the arms or the legs must fit when exchanged.
const EXCHANGE_COST: f64 = 6.0;
/// The same for the whole body, as when the model mistakes front for back.
const TURN_COST: f64 = 7.0;
/// The log-likelihood at which a vote is three quarters of a full one.
const SURE: f64 = 4.0;
/// Seconds of exchanging a camera's sides in which the pose's say fades to 1/e.
const STREAK: f64 = 0.25;
/// The weight of agreement with another camera, against agreement with the pose.
const AGREEMENT: f64 = 1.3;
/// Seconds of views, summed over the cameras, for which votes are remembered.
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
    /// `agreement` is what [`agreement`] gives, if another camera sees the dancer, and `streaks` are the
    /// seconds for which this camera's arms and legs have been exchanged.
    pub fn new(
        observation: &Observation,
        expected: &Expectation,
        agreement: Option<[f64; 2]>,
        streaks: [f64; 2],
    ) -> Self {
        let Expectation { landmarks, variances, .. } = expected;

        // A shift of the whole body says nothing about its sides.
        let torso = [SHOULDER, HIP, SHOULDER + RIGHT, HIP + RIGHT];
        let shift = torso.iter().map(|&joint| observation.miss(joint, landmarks[joint])).sum::<Vector3<f64>>() / 4.0;
        let misfit = |joint: usize, seen: usize| {
            let (point, doubt) = observation.nearest(observation.ray(seen), landmarks[joint]);
            let variance = doubt * doubt + variances[joint].min(0.01) + FIT_ERROR * FIT_ERROR;
            ((point - landmarks[joint] - shift).norm_squared() / variance).ln_1p()
        };
        let mut gains = [0.0; 2];
        for joint in (0..COUNT).filter(|&joint| observation.ray(joint).in_picture) {
            gains[half(joint)] += misfit(joint, joint) - misfit(mirror(joint), joint);
        }
        let votes = gains.map(|gain| (-gain / SURE).tanh());
        if let Some(agreement) = agreement {
            // A pose fitted to exchanged views goes on asking for them, so its say fades.
            gains = [0, 1].map(|part| gains[part] * (-streaks[part] / STREAK).exp() + AGREEMENT * agreement[part]);
        }
        let options = [
            ([false, false], 0.0),
            ([true, false], gains[0] - EXCHANGE_COST),
            ([false, true], gains[1] - EXCHANGE_COST),
            ([true, true], gains[0] + gains[1] - TURN_COST),
        ];
        let (exchanged, _) =
            options.into_iter().fold(options[0], |best, option| if option.1 > best.1 { option } else { best });
        Self { exchanged, votes }
    }
}

/// How much better, in log-likelihood, a view's arms and its legs agree with another camera's when
/// exchanged: rays of one joint meet, and bones have their lengths.
pub fn agreement(
    observation: &Observation,
    other: &Observation,
    velocities: &Points,
    lengths: &BoneLengths,
) -> [f64; 2] {
    let mut gains = [0.0; 2];
    for (sign, label) in [(1.0, std::convert::identity as fn(usize) -> usize), (-1.0, mirror)] {
        let crossings: [_; COUNT] =
            std::array::from_fn(|joint| observation.cross(label(joint), other, joint, velocities[joint]));
        let mut add = |joint: usize, error: f64, variance: f64| {
            gains[half(joint)] += sign * (error * error / (variance + FIT_ERROR * FIT_ERROR)).ln_1p();
        };
        crossings.iter().enumerate().for_each(|(joint, crossing)| add(joint, crossing.gap, crossing.variance));
        for Link { from, to, length } in bones(lengths).into_iter().chain(torso_links(lengths)) {
            let [start, end] = [crossings[from], crossings[to]];
            add(to, (end.point - start.point).norm() - length, start.variance + end.variance);
        }
    }
    gains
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
    /// Counts a view that comes some seconds after its camera's last. `facing` runs from −1 to 1 as the face and feet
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
