//! What is remembered of each camera that has seen the dancer.

use super::limbs::{COUNT, Points, median, mix};
use super::observation::Observation;

/// The share of a camera's bias, and of its fit, that each new view decides.
const BIAS_NEWS: f64 = 0.81;
const FIT_NEWS: f64 = 0.1;
/// Seconds in which a run of exchanged views is forgotten.
const FORGIVENESS: f64 = 0.2;

/// One camera's record.
#[derive(Clone)]
pub struct Witness {
    /// Its last view, with the sides that were fitted.
    pub observation: Observation,
    /// The recent distance in pixels between its landmarks and the pose.
    pub fit: f64,
    /// By how much its landmarks have lately missed the pose. The model's errors last for many
    /// frames, so part of this is expected again.
    pub bias: Points,
    /// Seconds for which its arms, and its legs, have been exchanged.
    pub streaks: [f64; 2],
}

impl Witness {
    /// The record after a view, whose landmarks are at `landmarks` in the solved pose.
    pub fn after(last: Option<&Self>, observation: Observation, landmarks: &Points, exchanged: [bool; 2]) -> Self {
        let misses: Points = std::array::from_fn::<_, COUNT, _>(|joint| observation.miss(joint, landmarks[joint]));
        let fit =
            observation.focal * median(|joint| misses[joint].norm() / (landmarks[joint] - observation.origin).norm());
        let Some(last) = last else { return Self { observation, fit, bias: Points::default(), streaks: [0.0; 2] } };
        let seconds = observation.time - last.observation.time;
        Self {
            observation,
            fit: last.fit + FIT_NEWS * (fit - last.fit),
            bias: mix(&last.bias, &misses, BIAS_NEWS),
            streaks: [0, 1].map(|part| match exchanged[part] {
                true => last.streaks[part] + seconds,
                false => last.streaks[part] * (-seconds / FORGIVENESS).exp(),
            }),
        }
    }
}
