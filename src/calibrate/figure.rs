//! The dancer in three dimensions, as two cameras' rays place them, and the body's measurements.

use nalgebra::{Isometry3, Point3};

use super::pairs::Pair;
use super::statistics::{median, quantile};
use super::stereo::Stereo;
use crate::body::Joint::{self, *};
use crate::body::{BoneLengths, PerJoint};

/// Rays that miss by more than this many standard deviations do not show the same point.
const MISS_LIMIT: f64 = 3.0;
/// Shin, thigh, torso and neck between the model's landmarks, as a share of standing height. The
/// chain runs from ankle to ear, so an error in placing the knee, hip or shoulder cancels.
const CHAIN_SHARE: f64 = 0.854;
/// Only this share of the postures, the straightest, is measured: the model shortens a folded body.
const STRAIGHTEST_SHARE: f64 = 0.3;

/// The landmarks that both cameras agree on at one instant.
#[derive(Clone, Debug)]
pub struct Posture {
    pub time: f64,
    pub joints: PerJoint<Option<Point3<f64>>>,
}

/// The dancer through a take.
#[derive(Clone, Debug)]
pub struct Figure {
    pub postures: Vec<Posture>,
}

impl Figure {
    /// Triangulates every pair, in the first camera's frame.
    pub fn new(stereo: &Stereo, pairs: &[Pair]) -> Self {
        let posture = |pair: &Pair| {
            let points = stereo.meetings(pair).0.map(|met| met.filter(|met| met.miss.abs() < MISS_LIMIT));
            Posture { time: pair.time, joints: PerJoint(points.map(|met| Some(met?.point))) }
        };
        Self { postures: pairs.iter().map(posture).collect() }
    }

    /// The figure scaled about the origin, then moved.
    pub fn transformed(mut self, scale: f64, motion: &Isometry3<f64>) -> Self {
        for point in self.postures.iter_mut().flat_map(|posture| posture.joints.0.iter_mut().flatten()) {
            *point = motion * (*point * scale);
        }
        self
    }

    /// The seconds from the first posture to the last.
    pub fn seconds(&self) -> f64 {
        self.postures.last().map_or(0.0, |last| last.time - self.postures[0].time)
    }

    /// Every known place of a joint.
    pub fn path(&self, joint: Joint) -> impl Iterator<Item = Point3<f64>> {
        self.postures.iter().filter_map(move |posture| posture.joints[joint])
    }

    /// The median bone lengths. None if a bone was never seen.
    pub fn lengths(&self) -> Option<BoneLengths> {
        Some(BoneLengths {
            upper_arm: self.length(LeftShoulder, LeftElbow)?,
            forearm: self.length(LeftElbow, LeftWrist)?,
            thigh: self.length(LeftHip, LeftKnee)?,
            shin: self.length(LeftKnee, LeftAnkle)?,
            shoulders: self.length(LeftShoulder, RightShoulder)?,
            hips: self.length(LeftHip, RightHip)?,
            torso: self.length(Pelvis, Neck)?,
        })
    }

    /// The standing height that the body's segments add up to.
    pub fn stature(&self) -> Option<f64> {
        let chain = |posture: &Posture| {
            let distance = |from: Joint, to: Joint| Some((posture.joints[to]? - posture.joints[from]?).norm());
            let both =
                |from: Joint, to: Joint| Some((distance(from, to)? + distance(from.mirror(), to.mirror())?) / 2.0);
            let length =
                both(LeftAnkle, LeftKnee)? + both(LeftKnee, LeftHip)? + distance(Pelvis, Neck)? + distance(Neck, Head)?;
            Some(((both(LeftAnkle, LeftHip)? + distance(Pelvis, Head)?) / length, length))
        };
        let chains: Vec<_> = self.postures.iter().filter_map(chain).collect();
        let straight = quantile(chains.iter().map(|chain| chain.0), 1.0 - STRAIGHTEST_SHARE)?;
        Some(median(chains.iter().filter(|chain| chain.0 >= straight).map(|chain| chain.1))? / CHAIN_SHARE)
    }

    /// The median distance between two landmarks, over both sides of the body.
    fn length(&self, from: Joint, to: Joint) -> Option<f64> {
        let both_sides = |posture: &Posture| {
            [(from, to), (from.mirror(), to.mirror())]
                .map(|(from, to)| Some((posture.joints[to]? - posture.joints[from]?).norm()))
        };
        median(self.postures.iter().flat_map(both_sides).flatten())
    }
}
