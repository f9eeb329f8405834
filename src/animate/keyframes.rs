//! Timed bone rotations that a person writes, and their playing on any rig.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use nalgebra::Vector3;
use serde::{Deserialize, Deserializer, Serialize};

use super::kinematics::overlay;
use super::recognise::find_bone;
use super::rotation::Turn;
use super::{Curve, Humanoid, Key, Track};
use crate::avatar::Avatar;
use crate::body::Bone;
use crate::motion::{Motion, Pose};

/// How a movement arrives at a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ease {
    /// At a constant speed.
    #[default]
    Linear,
    /// Starting and stopping gently.
    Smooth,
}

/// Some bones' rotations at one time. A bone moves between the keys that name it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keyframe {
    /// Seconds.
    pub time: f64,
    /// How the movement arrives here.
    #[serde(default)]
    pub ease: Ease,
    /// Metres that the whole avatar has moved.
    #[serde(default, deserialize_with = "read_root")]
    pub root: Option<[f64; 3]>,
    /// For each bone, degrees about the avatar's X, then Y, then Z axis, relative to its parent.
    #[serde(default, deserialize_with = "read_rotations")]
    pub rotations: BTreeMap<String, [f64; 3]>,
}

/// Exactly three numbers. A plain array would take the first three of a quaternion without a word.
#[derive(Deserialize)]
#[serde(try_from = "Vec<f64>")]
struct Three([f64; 3]);

impl TryFrom<Vec<f64>> for Three {
    type Error = &'static str;
    fn try_from(numbers: Vec<f64>) -> Result<Self, Self::Error> {
        numbers.try_into().map(Self).map_err(|_| "expected three numbers, [x, y, z]")
    }
}

fn read_root<'de, D: Deserializer<'de>>(input: D) -> Result<Option<[f64; 3]>, D::Error> {
    Ok(Option::<Three>::deserialize(input)?.map(|three| three.0))
}

fn read_rotations<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, [f64; 3]>, D::Error> {
    Ok(BTreeMap::<String, Three>::deserialize(input)?.into_iter().map(|(name, three)| (name, three.0)).collect())
}

/// A movement. A humanoid's rotations count from its T pose, and any other rig's from rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keyframes {
    /// Whether the last key leads back to the first.
    #[serde(default, rename = "loop")]
    pub looped: bool,
    /// Seconds in all. Without it, the movement ends at its last key.
    pub duration: Option<f64>,
    /// The keys, in any order.
    #[serde(default, rename = "key")]
    pub keys: Vec<Keyframe>,
}

impl Keyframes {
    /// Checks the numbers, and returns the length in seconds.
    pub fn check(&self) -> Result<f64> {
        /// Metres or degrees beyond which `f32` no longer holds a pose still.
        const LARGEST: f64 = 1e5;
        ensure!(!self.keys.is_empty(), "it has no [[key]]");
        for (number, key) in (1..).zip(&self.keys) {
            ensure!(key.time.is_finite() && key.time >= 0.0, "the time of key {number} must be 0 or more seconds");
            let rotations = key.rotations.iter().map(|(name, degrees)| (name.as_str(), degrees));
            for (name, values) in rotations.chain(key.root.iter().map(|root| ("root", root))) {
                ensure!(
                    values.iter().all(|value| value.abs() <= LARGEST),
                    "{name} in key {number} needs numbers between -{LARGEST} and {LARGEST}"
                );
            }
        }
        let last = self.keys.iter().map(|key| key.time).fold(0.0, f64::max);
        let duration = self.duration.unwrap_or(last);
        ensure!(duration.is_finite() && duration >= last, "its duration must reach its last key, at {last} s");
        Ok(duration)
    }
}

/// The names that keyframes can use on an avatar, one for each bone: a humanoid part goes by its
/// VRM name, which works on every humanoid.
pub fn bone_names(avatar: &Avatar) -> Vec<String> {
    let mut names: Vec<_> = avatar.bones.iter().map(|bone| bone.name.clone()).collect();
    if Humanoid::new(avatar).is_ok() {
        avatar.humanoid.iter().for_each(|(bone, node)| node.iter().for_each(|&node| names[node] = bone.name().into()));
    }
    names
}

/// What a track moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Root,
    Part(Bone),
    Node(usize),
}

/// Keyframes bound to one avatar.
#[derive(Clone, Debug)]
pub struct Player {
    /// The bones without the mesh.
    rig: Avatar,
    humanoid: Option<Humanoid>,
    tracks: BTreeMap<Target, Track>,
    duration: f64,
    looped: bool,
}

impl Player {
    /// Checks the keyframes, and finds their bones in the avatar.
    pub fn new(keyframes: &Keyframes, avatar: &Avatar) -> Result<Self> {
        let (duration, looped) = (keyframes.check()?, keyframes.looped);
        let humanoid = Humanoid::new(avatar).ok();
        let target = |name: &str| {
            if let Some(bone) = Bone::from_name(name).filter(|_| humanoid.is_some()) {
                return Ok(Target::Part(bone));
            }
            let node = find_bone(avatar, name)?;
            let part = avatar.humanoid.iter().find(|part| humanoid.is_some() && *part.1 == Some(node));
            anyhow::Ok(part.map_or(Target::Node(node), |part| Target::Part(part.0)))
        };

        let mut tracks = BTreeMap::<_, Track>::new();
        for (number, keyframe) in (1..).zip(&keyframes.keys) {
            let curve = if keyframe.ease == Ease::Smooth { Curve::SMOOTH } else { Curve::LINEAR };
            let mut add = |target, name: &str, translation, rotation| {
                let track = tracks.entry(target).or_insert_with(|| Track { bone: name.into(), keys: Vec::new() });
                track.keys.push(Key { time: keyframe.time, translation, rotation, curves: [curve; 4] });
            };
            keyframe.root.inspect(|&root| add(Target::Root, "root", Vector3::from(root).cast(), Turn::identity()));
            for (name, degrees) in &keyframe.rotations {
                let [x, y, z] = degrees.map(|angle| angle.to_radians() as f32);
                let target = target(name).with_context(|| format!("in key {number}"))?;
                add(target, name, Vector3::zeros(), Turn::from_euler_angles(x, y, z));
            }
        }
        for Track { bone, keys } in tracks.values_mut() {
            keys.sort_by(|first, second| first.time.total_cmp(&second.time));
            if let Some(twice) = keys.windows(2).find(|pair| pair[0].time == pair[1].time) {
                bail!("{bone} has two keys at {} s", twice[0].time);
            }
            if let (true, Some(&first), Some(&last)) = (looped, keys.first(), keys.last()) {
                keys.insert(0, Key { time: last.time - duration, ..last });
                keys.push(Key { time: first.time + duration, ..first });
            }
        }
        Ok(Self { rig: avatar.without_mesh(), humanoid, tracks, duration, looped })
    }

    /// The pose at any time: a loop goes round, and anything else holds its ends.
    pub fn pose(&self, time: f64) -> Pose {
        let time = if self.looped && self.duration > 0.0 { time.rem_euclid(self.duration) } else { time };
        let mut human = self.humanoid.as_ref().map(Humanoid::standing).unwrap_or_default();
        let (mut pose, mut extra) = (Pose::rest(self.rig.bones.len()), Pose::rest(self.rig.bones.len()));
        for (target, track) in &self.tracks {
            let (translation, rotation) = track.sample(time);
            match *target {
                Target::Root => extra.root = translation,
                Target::Part(bone) => human.rotations[bone] = rotation,
                Target::Node(node) => extra.rotations[node] = rotation,
            }
        }
        self.humanoid.as_ref().inspect(|humanoid| humanoid.to_pose(&human, &mut pose));
        overlay(&self.rig, &mut pose, extra);
        pose
    }

    /// The movement at a rate; a loop goes round `rounds` times.
    pub fn motion(&self, rate: f64, rounds: u32) -> Result<Motion> {
        ensure!(self.looped || rounds == 1, "it can repeat only with `loop = true`");
        Ok(Motion::sample(self.duration * f64::from(rounds), rate, self.rig.bones.len(), |time| self.pose(time))?)
    }
}
