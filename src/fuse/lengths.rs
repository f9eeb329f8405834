//! Measures the dancer's bones in the first seconds, then keeps them fixed.

use nalgebra::Vector3;

use super::anatomy::{USUAL_LANDMARK_LENGTHS, USUAL_LENGTHS};
use super::limbs::{ANKLE, COUNT, ELBOW, HIP, KNEE, Points, SHOULDER, SIDES, WRIST, across, spine};
use super::observation::Observation;
use crate::body::{BoneLengths, Dancer};

/// Seconds of being seen by two cameras after which a length is fixed.
pub const MEASURING_TIME: f64 = 2.5;
/// How much of a measured length's departure from the usual proportion is believed. The rest is
/// the model's bias in the poses that happened to be seen.
const TRUST: f64 = 0.5;
/// How far the body's measured size may be from the stated height before the measurement wins.
const HEIGHT_TOLERANCE: f64 = 0.06;
/// The error in metres that even a good measurement has.
const LEAST_ERROR: f64 = 0.015;

/// Lengths are tallied by their logarithm, from a third of the usual to one and a half times it.
const BINS: usize = 100;
const BIN: f64 = 0.015;
const LOWEST: f64 = -1.08;

/// A weighted tally of one length, relative to its usual value for the assumed height.
#[derive(Clone)]
struct Tally {
    weights: [f32; BINS],
    seconds: f64,
}

impl Tally {
    fn add(&mut self, ratio: f64, weight: f64) {
        let bin = (ratio.ln() - LOWEST) / BIN;
        if (0.0..BINS as f64).contains(&bin) {
            self.weights[bin as usize] += weight as f32;
        }
    }

    /// The mean of the middle half.
    fn ratio(&self) -> Option<f64> {
        let total: f64 = self.weights.iter().map(|&weight| f64::from(weight)).sum();
        let (mut below, mut sum) = (0.0, 0.0);
        for (bin, &weight) in self.weights.iter().enumerate() {
            let above = below + f64::from(weight);
            sum += (above.min(0.75 * total) - below.max(0.25 * total)).max(0.0) * (bin as f64 + 0.5);
            below = above;
        }
        (total > 0.0).then(|| (LOWEST + BIN * sum / (0.5 * total)).exp())
    }
}

/// What is known of the dancer's size.
#[derive(Clone)]
pub struct Lengths {
    dancer: Dancer,
    /// In the order of [`BoneLengths::to_array`].
    tallies: [Tally; 7],
    measuring_time: f64,
    /// The height that the bones imply.
    pub height: f64,
    /// The distances between joint centres.
    pub bones: BoneLengths,
}

impl Lengths {
    /// Starts from what is known, and measures the rest for some seconds.
    pub fn new(dancer: Dancer, measuring_time: f64) -> Self {
        let tallies = std::array::from_fn(|_| Tally { weights: [0.0; BINS], seconds: 0.0 });
        let mut lengths =
            Self { dancer, tallies, measuring_time, height: 0.0, bones: BoneLengths::from_array([0.0; 7]) };
        lengths.derive();
        lengths
    }

    /// The dancer, with lengths once all are fixed.
    pub fn dancer(&self) -> Dancer {
        self.dancer
    }

    /// The dancer with the lengths measured so far, and usual ones for the rest.
    pub fn measured(&self) -> Dancer {
        let (ratios, usual) = (self.ratios(), USUAL_LANDMARK_LENGTHS.to_array());
        let lengths = std::array::from_fn(|index| ratios[index].unwrap_or(self.height) * usual[index]);
        Dancer { lengths: Some(BoneLengths::from_array(lengths)), ..self.dancer }
    }

    /// Measures two views that stand for `seconds` of the dance. `velocities` carry the older
    /// view to the instant of the newer.
    pub fn measure(&mut self, newer: &Observation, older: &Observation, velocities: &Points, seconds: f64) {
        if self.dancer.lengths.is_some() {
            return;
        }
        let crossings: [_; COUNT] = std::array::from_fn(|joint| newer.cross(joint, older, joint, velocities[joint]));
        let points = crossings.map(|crossing| crossing.point);
        let usual = USUAL_LANDMARK_LENGTHS.to_array();
        let mut seen = [false; 7];
        let mut add = |index: usize, span: Vector3<f64>, joints: &[usize]| {
            let variance =
                joints.iter().map(|&joint| crossings[joint].variance + crossings[joint].gap.powi(2)).sum::<f64>()
                    + LEAST_ERROR * LEAST_ERROR;
            if variance.is_finite() && self.tallies[index].seconds < self.measuring_time {
                self.tallies[index].add(span.norm() / (usual[index] * Dancer::ASSUMED_HEIGHT), 1.0 / variance);
                seen[index] = true;
            }
        };
        for side in SIDES {
            for (index, end) in [ELBOW, WRIST, KNEE, ANKLE].map(|left| left + side).into_iter().enumerate() {
                add(index, points[end] - points[end - 1], &[end, end - 1]);
            }
        }
        let [shoulders, hips] = [SHOULDER, HIP].map(|left| SIDES.map(|side| left + side));
        add(4, across(&points, SHOULDER), &shoulders);
        add(5, across(&points, HIP), &hips);
        add(6, spine(&points), [shoulders, hips].as_flattened());

        for (tally, _) in self.tallies.iter_mut().zip(seen).filter(|(_, seen)| *seen) {
            tally.seconds += seconds;
        }
        if self.tallies.iter().all(|tally| tally.seconds >= self.measuring_time) {
            self.dancer = self.measured();
        }
        self.derive();
    }

    /// The height that each length implies.
    fn ratios(&self) -> [Option<f64>; 7] {
        let usual = USUAL_LANDMARK_LENGTHS.to_array();
        std::array::from_fn(|index| match &self.dancer.lengths {
            Some(known) => Some(known.to_array()[index] / usual[index]),
            None => self.tallies[index].ratio().map(|ratio| ratio * Dancer::ASSUMED_HEIGHT),
        })
    }

    fn derive(&mut self) {
        let (ratios, usual) = (self.ratios(), USUAL_LENGTHS.to_array());
        let (sum, total) = ratios.iter().zip(usual).fold((0.0, 0.0), |(sum, total), (ratio, usual)| {
            ratio.map_or((sum, total), |ratio| (sum + ratio * usual, total + usual))
        });
        let measured = if total > 0.0 { sum / total } else { self.dancer.height.unwrap_or(Dancer::ASSUMED_HEIGHT) };
        let tolerance = measured * HEIGHT_TOLERANCE;
        self.height = self.dancer.height.unwrap_or(measured).max(measured - tolerance).min(measured + tolerance);
        self.bones = BoneLengths::from_array(std::array::from_fn(|index| {
            let departure = ratios[index].map_or(1.0, |ratio| ratio / self.height);
            usual[index] * self.height * departure.powf(TRUST)
        }));
    }
}
