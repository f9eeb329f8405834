//! The pose that is shown live.
//!
//! The filter jumps a little at every view, and trails a movement that speeds up. So the pose shown
//! holds back the newest corrections, to release them gradually, and runs ahead by the older ones.

use super::belief::Belief;
use super::limbs::{Points, plus};

/// Seconds in which a correction is released, and the share of it that is held back.
const QUICK: f64 = 0.09;
const QUICK_GAIN: f64 = 0.84;
/// Seconds for which corrections are expected to go on, and the share that is run ahead by.
const SLOW: f64 = 0.9;
const SLOW_GAIN: f64 = 0.15;
/// The most metres by which those two move a joint.
const MOST_HIDDEN: f64 = 0.42;
/// Seconds of its velocity by which a fast joint leads, since the model marks a blurred limb late.
const FAST_LEAD: f64 = 0.0083;
/// The speed in m/s at which a joint is half way to being fast.
const FAST: f64 = 0.61;
/// Seconds of its velocity's recent corrections by which a joint leads.
const KICK_LEAD: f64 = 0.011;

/// Two fading sums of the filter's corrections.
#[derive(Clone, Default)]
pub struct Easing {
    quick: Points,
    slow: Points,
}

impl Easing {
    /// Adds a correction that comes some seconds after the last.
    pub fn add(&mut self, moved: &Points, seconds: f64) {
        self.quick = plus(moved, &self.quick, (-seconds / QUICK).exp());
        self.slow = plus(moved, &self.slow, (-seconds / SLOW).exp());
    }

    /// The pose to show some seconds after the belief's.
    pub fn show(&self, belief: &Belief, seconds: f64) -> Points {
        let [quick, slow] = [QUICK_GAIN * (-seconds / QUICK).exp(), SLOW_GAIN * (-seconds / SLOW).exp()];
        let ahead = belief.ahead(seconds);
        std::array::from_fn(|joint| {
            let (velocity, hidden) = (belief.velocities[joint], self.quick[joint] * quick - self.slow[joint] * slow);
            let fast = velocity.norm_squared() / (velocity.norm_squared() + FAST * FAST);
            let lead = velocity * FAST_LEAD * fast + belief.kicks[joint] * KICK_LEAD;
            ahead[joint] + lead - hidden / (1.0 + hidden.norm() / MOST_HIDDEN)
        })
    }
}
