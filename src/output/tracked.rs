//! A tracked dance, and its conversions to a steady rate and to an avatar's motion.

use anyhow::{Result, ensure};
use nalgebra::{Point3, center};

use crate::animate::{Humanoid, Retargeter, world_from_rests};
use crate::avatar::Avatar;
use crate::body::{Bone, Joint, PerJoint, Skeleton, Tracking};
use crate::camera::Camera;
use crate::motion::{Motion, Pose};

/// The most rows at a steady rate: over twelve hours at 60 a second.
const MOST_ROWS: f64 = 3e6;
/// The rate of a dance too short to have one.
const USUAL_RATE: f64 = 30.0;

/// A tracked dance.
#[derive(Clone, Debug, Default)]
pub struct Tracked {
    /// The time of each row, rising from 0.
    pub times: Vec<f64>,
    /// The dancer at each of those times, once seen.
    pub skeletons: Vec<Option<Skeleton>>,
    /// The cameras that saw it.
    pub cameras: Vec<Camera>,
}

impl Tracked {
    /// The rate of frames at these times: exact if they are evenly spaced, or else the nearest whole number.
    pub fn rate_of(times: &[f64]) -> f64 {
        let mut steps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| *step > 0.0).collect();
        if steps.is_empty() {
            return USUAL_RATE;
        }
        let mean = steps.len() as f64 / steps.iter().sum::<f64>();
        if times.iter().enumerate().all(|(row, time)| ((time - times[0]) * mean - row as f64).abs() < 0.01) {
            return (mean * 1e3).round().max(1.0) / 1e3;
        }
        // The mean of the steps that are not gaps: times that jitter have no telling median.
        steps.sort_by(f64::total_cmp);
        let usual = &steps[..steps.partition_point(|step| *step <= 1.6 * steps[steps.len() / 4])];
        (usual.len() as f64 / usual.iter().sum::<f64>()).round().max(1.0)
    }

    /// The times of rows at a steady rate, from 0 to a length.
    pub fn steady_times(length: f64, rate: f64) -> Result<Vec<f64>> {
        let rows = (length * rate + 0.05).floor() + 1.0;
        ensure!(rows <= MOST_ROWS, "{rows} frames are more than the limit of {MOST_ROWS}; export a part at a time");
        Ok((0..rows as usize).map(|row| row as f64 / rate).collect())
    }

    /// The dance at a steady rate, interpolated between its rows.
    pub(super) fn resampled(&self, rate: f64) -> Result<Self> {
        let times = self.times.last().map_or(Ok(Vec::new()), |&last| Self::steady_times(last, rate))?;
        let at = |&time: &f64| {
            let next = self.times.partition_point(|&row| row < time).min(self.times.len() - 1);
            let rows = [next.saturating_sub(1), next];
            match rows.map(|row| (self.times[row], self.skeletons[row].as_ref())) {
                [(since, Some(from)), (until, Some(to))] => Some(Self::between((since, from), (until, to), time)),
                [(since, from), (until, to)] => if time - since < until - time { from } else { to }.cloned(),
            }
        };
        Ok(Self { skeletons: times.iter().map(at).collect(), times, cameras: self.cameras.clone() })
    }

    /// The dancer at a time between two others.
    pub fn between((since, from): (f64, &Skeleton), (until, to): (f64, &Skeleton), time: f64) -> Skeleton {
        let along = if until > since { ((time - since) / (until - since)).clamp(0.0, 1.0) } else { 1.0 };
        let joints = PerJoint::from_fn(|joint| from.joints[joint].lerp(&to.joints[joint], along));
        Skeleton { time, joints, ..*if along < 0.5 { from } else { to } }
    }

    /// These rows, which are `rate` to a second, on an avatar. It holds its first pose until the
    /// dancer is seen, and its last wherever a row is empty.
    pub(super) fn motion(&self, avatar: &Avatar, rate: f64) -> Result<Motion> {
        Motion::frames(self.times.len() as f64 / rate, rate, avatar.bones.len())?;
        let mut retargeter = Retargeter::new(avatar)?;
        let (mut pose, mut poses) = (Pose::rest(avatar.bones.len()), Vec::with_capacity(self.times.len()));
        for (row, skeleton) in self.skeletons.iter().enumerate() {
            if let Some(skeleton) = skeleton {
                retargeter.pose(skeleton, &mut pose);
            }
            if skeleton.is_some() || !poses.is_empty() {
                poses.resize(row + 1, pose.clone());
            }
        }
        poses.resize(self.times.len(), pose);
        Ok(Motion { rate, poses })
    }

    /// The joints of a moving humanoid. Those that a rig has no bone for are not a number.
    pub(super) fn of_avatar(avatar: &Avatar, motion: &Motion) -> Result<Self> {
        use {Bone as B, Joint as J};
        const BONES: [(Joint, [Bone; 2]); 7] = [
            (J::LeftShoulder, [B::LeftUpperArm, B::RightUpperArm]),
            (J::LeftElbow, [B::LeftLowerArm, B::RightLowerArm]),
            (J::LeftWrist, [B::LeftHand, B::RightHand]),
            (J::LeftHip, [B::LeftUpperLeg, B::RightUpperLeg]),
            (J::LeftKnee, [B::LeftLowerLeg, B::RightLowerLeg]),
            (J::LeftAnkle, [B::LeftFoot, B::RightFoot]),
            (J::Head, [B::Head, B::Head]),
        ];
        Humanoid::new(avatar)?;
        let times: Vec<f64> = (0..motion.poses.len()).map(|row| row as f64 / motion.rate).collect();
        let mut moves = Vec::new();
        let skeleton = |(&time, pose): (&f64, &Pose)| {
            world_from_rests(avatar, pose, &mut moves);
            let mut joints = PerJoint([Point3::from([f64::NAN; 3]); Joint::COUNT]);
            for (joint, bone) in
                BONES.into_iter().flat_map(|(joint, bones)| [joint, joint.mirror()].into_iter().zip(bones))
            {
                if let Some(node) = avatar.humanoid[bone] {
                    joints[joint] = (moves[node] * avatar.bones[node].position()).cast();
                }
            }
            joints[J::Pelvis] = center(&joints[J::LeftHip], &joints[J::RightHip]);
            joints[J::Neck] = center(&joints[J::LeftShoulder], &joints[J::RightShoulder]);
            Some(Skeleton { time, joints, planted: [false; 2], tracking: Tracking::Full })
        };
        Ok(Self { skeletons: times.iter().zip(&motion.poses).map(skeleton).collect(), times, cameras: Vec::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::animate::mmd;
    use crate::avatar::Node;
    use crate::motion::TooLong;

    /// A dancer who glides along X at 2 m/s.
    fn gliding(times: Vec<f64>) -> Tracked {
        let skeleton = |&time: &f64| {
            let joints = PerJoint([Point3::new(2.0 * time, 0.0, 1.0); Joint::COUNT]);
            Some(Skeleton { time, joints, planted: [false; 2], tracking: Tracking::Full })
        };
        Tracked { skeletons: times.iter().map(skeleton).collect(), times, cameras: Vec::new() }
    }

    #[test]
    fn even_rows_keep_their_rate_and_their_number() {
        for rate in [6.0, 29.97, 30.0, 59.94] {
            let tracked = gliding((0..500).map(|row| f64::from(row) / rate).collect());
            assert_eq!(Tracked::rate_of(&tracked.times), rate);
            assert_eq!(tracked.resampled(rate).unwrap().times.len(), 500);
        }
    }

    #[test]
    fn jitter_and_gaps_change_neither_the_rate_nor_the_timing() {
        let mut random = fastrand::Rng::with_seed(1);
        let jittered = |row: u32| (f64::from(row) + random.f64() * 0.3 * f64::from(row.min(1))) / 30.0;
        let tracked = gliding((0..900).filter(|row| !(200..260).contains(row)).map(jittered).collect());
        assert_eq!(Tracked::rate_of(&tracked.times), 30.0);
        let steady = tracked.resampled(50.0).unwrap();
        for (time, skeleton) in steady.times.iter().zip(&steady.skeletons).rev().skip(1) {
            assert!((skeleton.as_ref().unwrap().joints[Joint::Head].x - 2.0 * time).abs() < 1e-9);
        }
    }

    #[test]
    fn no_rows_one_row_and_too_many() {
        assert!(gliding(vec![]).resampled(30.0).unwrap().times.is_empty());
        assert_eq!(gliding(vec![0.0]).resampled(30.0).unwrap().times, [0.0]);
        assert!(gliding(vec![0.0, 1e12]).resampled(30.0).is_err());
    }

    #[test]
    fn a_motion_that_would_not_fit_in_memory_is_refused() {
        let mut avatar = mmd::rig();
        avatar.bones.resize(20_000, Node::new("hair", Some(0), Point3::origin()));
        let tracked = gliding((0..9000).map(|row| f64::from(row) / 30.0).collect());
        assert!(tracked.motion(&avatar, 30.0).is_err_and(|error| error.is::<TooLong>()));
    }
}
