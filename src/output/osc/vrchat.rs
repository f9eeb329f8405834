//! VRChat's OSC trackers.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Link, message, unity_rotation, unity_vector};
use crate::animate::Humanoid;
use crate::avatar::Avatar;
use crate::body::{Bone, Joint, Skeleton, Tracking};
use crate::formats::bvh::zxy_angles;
use crate::motion::Pose;

const PORT: u16 = 9000;

/// Each tracker's name, the joint that it lies at, and the bone that it turns with.
/// VRChat lines our stage up with the headset by the head's.
const TRACKERS: [(&str, Joint, Bone); 9] = [
    ("head", Joint::Head, Bone::Head),
    ("1", Joint::Pelvis, Bone::Hips),
    ("2", Joint::LeftAnkle, Bone::LeftFoot),
    ("3", Joint::RightAnkle, Bone::RightFoot),
    ("4", Joint::Neck, Bone::UpperChest),
    ("5", Joint::LeftKnee, Bone::LeftUpperLeg),
    ("6", Joint::RightKnee, Bone::RightUpperLeg),
    ("7", Joint::LeftElbow, Bone::LeftUpperArm),
    ("8", Joint::RightElbow, Bone::RightUpperArm),
];
/// How many of them are the head, the hips and the feet.
const BASIC: usize = 4;
/// The chest's tracker lies this share of the way from the shoulders down to the pelvis.
const CHEST_DROP: f64 = 0.3;

/// Sends trackers at the dancer's true size, which is what VRChat expects.
pub struct VrChat {
    link: Link,
    humanoid: Humanoid,
    trackers: usize,
}

impl VrChat {
    /// Looks up `HOST` or `HOST:PORT`. After `basic@`, only the hips and feet are tracked.
    pub fn new(receiver: &str, avatar: Arc<Avatar>) -> Result<Self> {
        let (trackers, address) = match receiver.trim().split_once('@') {
            None => (TRACKERS.len(), receiver.trim()),
            Some((set, address)) if set.eq_ignore_ascii_case("basic") => (BASIC, address),
            Some((set, _)) => bail!("cannot send to {receiver}: `basic` may stand before the @, but not `{set}`"),
        };
        Ok(Self { link: Link::open(address, PORT)?, humanoid: Humanoid::new(&avatar)?, trackers })
    }

    /// Sends one frame. The protocol has no word for lost tracking, so nothing is sent then.
    pub fn send(&mut self, skeleton: &Skeleton, pose: &Pose) {
        if skeleton.tracking == Tracking::Lost {
            return;
        }
        let turns = self.humanoid.to_human(pose).world_rotations();
        self.link.send(TRACKERS[..self.trackers].iter().flat_map(|&(name, joint, bone)| {
            let drop = if bone == Bone::UpperChest { CHEST_DROP } else { 0.0 };
            let place = skeleton.joints[joint].lerp(&skeleton.joints[Joint::Pelvis], drop);
            let position: [f32; 3] = unity_vector(place.coords.cast()).into();
            // Unity applies Z, then X, then Y, so its rotation Ry·Rx·Rz is the inverse of one in BVH's order.
            let [z, x, y] =
                zxy_angles(&unity_rotation(turns[bone]).inverse().cast()).map(|angle| -angle.to_degrees() as f32);
            [
                message(format!("/tracking/trackers/{name}/position"), position),
                message(format!("/tracking/trackers/{name}/rotation"), [x, y, z]),
            ]
        }));
    }
}
