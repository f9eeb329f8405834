//! The Virtual Motion Capture protocol.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail};
use nalgebra::{Isometry3, UnitQuaternion, Vector3};
use rosc::{OscPacket, OscType};
use serde::{Deserialize, Serialize};

use super::{Link, host_and_port, message, unity_rotation, unity_vector};
use crate::animate::{Humanoid, world_from_bones};
use crate::avatar::Avatar;
use crate::body::{Skeleton, Tracking};
use crate::motion::Pose;
use crate::output::{Tracked, plain};

const PORT: u16 = 39539;

/// Each preset, and whether it wants the avatar file's own bone axes and not normalised ones.
const PRESETS: [(&str, bool); 6] =
    [("normalised", false), ("vseeface", false), ("warudo", false), ("vnyan", false), ("raw", true), ("evmc4u", true)];

/// Where to send and in what form: `HOST`, `HOST:PORT`, or either after `PRESET@` or `PRESET+turned@`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Receiver {
    text: String,
    address: String,
    raw: bool,
    /// Whether the stage is given a half turn.
    turned: bool,
}

impl FromStr for Receiver {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (options, address) = text.split_once('@').unwrap_or((PRESETS[0].0, text));
        host_and_port(address, PORT).with_context(|| format!("`{address}` is not an address"))?;
        let mut receiver = Self { text: text.into(), address: address.into(), raw: false, turned: false };
        for option in options.to_lowercase().split('+') {
            match PRESETS.iter().find(|(name, _)| *name == option) {
                Some(&(_, raw)) => receiver.raw = raw,
                None if option == "turned" => receiver.turned = true,
                None => bail!("`{option}` is not one of {}, turned", PRESETS.map(|(name, _)| name).join(", ")),
            }
        }
        Ok(receiver)
    }
}

impl TryFrom<String> for Receiver {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map_err(|error| format!("{error:#}"))
    }
}

impl From<Receiver> for String {
    fn from(receiver: Receiver) -> Self {
        receiver.text
    }
}

impl fmt::Display for Receiver {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.text)
    }
}

/// Sends an avatar's poses to any number of receivers.
pub struct Vmc {
    links: Vec<(Link, Receiver)>,
    avatar: Arc<Avatar>,
    humanoid: Humanoid,
    /// The humanoid bones in their T pose, under Unity's names.
    normalised: Avatar,
}

impl Vmc {
    /// Looks up the receivers, which need not be running.
    pub fn new(receivers: &[Receiver], avatar: Arc<Avatar>) -> Result<Self> {
        let link = |receiver: &Receiver| Ok((Link::open(&receiver.address, PORT)?, receiver.clone()));
        let humanoid = Humanoid::new(&avatar)?;
        let normalised = plain::rig(humanoid.t_pose(), plain::unity_name);
        Ok(Self { links: receivers.iter().map(link).collect::<Result<_>>()?, avatar, humanoid, normalised })
    }

    /// Sends one frame.
    pub fn send(&mut self, skeleton: &Skeleton, pose: &Pose) {
        const LOADED: i32 = 1;
        const CALIBRATED: i32 = 3;
        const NORMAL_MODE: i32 = 0;
        let status = [LOADED, CALIBRATED, NORMAL_MODE, i32::from(skeleton.tracking != Tracking::Lost)];
        for index in 0..self.links.len() {
            let Receiver { raw, turned, .. } = self.links[index].1;
            let half_turns = if turned { std::f32::consts::PI } else { 0.0 };
            let mut messages =
                vec![transform("/VMC/Ext/Root/Pos", "root", Isometry3::rotation(Vector3::z() * half_turns))];
            // Only a VRM has bone axes that a receiver's own copy is sure to share.
            if raw && self.avatar.rests_in_t_pose {
                self.raw_bones(pose, &mut messages);
            } else {
                self.normalised_bones(pose, &mut messages);
            }
            messages.extend([message("/VMC/Ext/OK", status), message("/VMC/Ext/T", [skeleton.time as f32])]);
            self.links[index].0.send(messages);
        }
    }

    /// Sends a recorded dance at its own speed.
    pub fn play(&mut self, tracked: &Tracked) -> Result<()> {
        let motion = tracked.motion(&self.avatar, Tracked::rate_of(&tracked.times))?;
        let start = Instant::now();
        for (skeleton, pose) in tracked.skeletons.iter().zip(&motion.poses) {
            if let Some(skeleton) = skeleton {
                std::thread::sleep(Duration::from_secs_f64(skeleton.time.max(0.0)).saturating_sub(start.elapsed()));
                self.send(skeleton, pose);
            }
        }
        Ok(())
    }

    /// Each bone with no rotation at the T pose, and with its offset there, which receivers apply.
    fn normalised_bones(&self, pose: &Pose, messages: &mut Vec<OscPacket>) {
        let (human, bones) = (self.humanoid.to_human(pose), &self.normalised.bones);
        for (bone, node) in self.normalised.humanoid.iter().filter_map(|(bone, node)| Some((bone, &bones[(*node)?]))) {
            let offset = node.parent.map_or(human.hips.coords, |parent| node.position() - bones[parent].position());
            messages.push(bone_transform(&node.name, offset, human.rotations[bone]));
        }
    }

    /// Each bone in the frame of its parent in the avatar's file.
    fn raw_bones(&self, pose: &Pose, messages: &mut Vec<OscPacket>) {
        let mut frames = Vec::new();
        world_from_bones(&self.avatar, pose, &mut frames);
        for (&node, named) in self.avatar.humanoid.0.iter().flatten().zip(&self.normalised.bones) {
            // The receiver leaves the nodes above the hips at rest, so the hips carry the travel.
            let parent = self.avatar.bones[node].parent.map(|parent| match named.parent {
                Some(_) => frames[parent],
                None => self.avatar.bones[parent].avatar_from_bone,
            });
            let local = parent.unwrap_or_default().inv_mul(&frames[node]);
            messages.push(bone_transform(&named.name, local.translation.vector, local.rotation));
        }
    }
}

fn bone_transform(name: &str, offset: Vector3<f32>, rotation: UnitQuaternion<f32>) -> OscPacket {
    transform("/VMC/Ext/Bone/Pos", name, Isometry3::from_parts(offset.into(), rotation))
}

fn transform(address: &str, name: &str, local: Isometry3<f32>) -> OscPacket {
    let (position, rotation) = (unity_vector(local.translation.vector), unity_rotation(local.rotation));
    let numbers = position.iter().chain(&rotation.coords).map(|&number| OscType::Float(number));
    message(address, [OscType::from(name)].into_iter().chain(numbers))
}
