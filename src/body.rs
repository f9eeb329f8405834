//! The human body: tracked joints, the bones of a humanoid rig, and one dancer's proportions.

use std::ops::{Index, IndexMut};

use nalgebra::Point3;
use serde::{Deserialize, Serialize};

/// Declares an enum whose variants have a name and can index an array.
macro_rules! named_parts {
    ($(#[$doc:meta])* $part:ident, $(#[$table_doc:meta])* $table:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $part {
            $(#[doc = concat!("`", $name, "`")] #[serde(rename = $name)] $variant,)*
        }

        impl $part {
            /// How many there are.
            pub const COUNT: usize = [$($name),*].len();
            /// All of them, in index order.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$variant),*];

            /// The name used in files.
            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// The one with this name, in any letter case.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.into_iter().find(|part| part.name().eq_ignore_ascii_case(name))
            }
        }

        $(#[$table_doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct $table<T>(pub [T; $part::COUNT]);

        impl<T> $table<T> {
            /// Fills the table from a function.
            pub fn from_fn(value: impl FnMut($part) -> T) -> Self {
                Self($part::ALL.map(value))
            }

            /// Each key with its value, in index order.
            pub fn iter(&self) -> impl Iterator<Item = ($part, &T)> {
                $part::ALL.into_iter().zip(&self.0)
            }
        }

        impl<T> Index<$part> for $table<T> {
            type Output = T;
            fn index(&self, part: $part) -> &T {
                &self.0[part as usize]
            }
        }

        impl<T> IndexMut<$part> for $table<T> {
            fn index_mut(&mut self, part: $part) -> &mut T {
                &mut self.0[part as usize]
            }
        }
    };
}

named_parts! {
    /// A tracked point of the body. Left and right are the dancer's own.
    ///
    /// The pelvis, neck and head lie midway between the hips, shoulders and ears. Index and pinky
    /// are knuckles, and the toe is the tip of the foot.
    Joint,
    /// One value for each [`Joint`].
    PerJoint {
        Pelvis = "pelvis",
        Neck = "neck",
        Head = "head",
        Nose = "nose",
        LeftEar = "left_ear",
        LeftShoulder = "left_shoulder",
        LeftElbow = "left_elbow",
        LeftWrist = "left_wrist",
        LeftIndex = "left_index",
        LeftPinky = "left_pinky",
        LeftHip = "left_hip",
        LeftKnee = "left_knee",
        LeftAnkle = "left_ankle",
        LeftHeel = "left_heel",
        LeftToe = "left_toe",
        RightEar = "right_ear",
        RightShoulder = "right_shoulder",
        RightElbow = "right_elbow",
        RightWrist = "right_wrist",
        RightIndex = "right_index",
        RightPinky = "right_pinky",
        RightHip = "right_hip",
        RightKnee = "right_knee",
        RightAnkle = "right_ankle",
        RightHeel = "right_heel",
        RightToe = "right_toe",
    }
}

impl Joint {
    /// The same joint on the other side; a joint on the midline is its own mirror.
    pub const fn mirror(self) -> Self {
        const LEFT: usize = Joint::LeftEar as usize;
        const RIGHT: usize = Joint::RightEar as usize;
        match self as usize {
            index @ RIGHT.. => Self::ALL[index - RIGHT + LEFT],
            index @ LEFT.. => Self::ALL[index - LEFT + RIGHT],
            _ => self,
        }
    }

    /// The next joint towards the pelvis.
    pub const fn parent(self) -> Option<Self> {
        use Joint::*;
        Some(match self {
            Pelvis => return None,
            Neck | LeftHip | RightHip => Pelvis,
            Head | LeftShoulder | RightShoulder => Neck,
            Nose | LeftEar | RightEar => Head,
            LeftElbow => LeftShoulder,
            LeftWrist => LeftElbow,
            LeftIndex | LeftPinky => LeftWrist,
            LeftKnee => LeftHip,
            LeftAnkle => LeftKnee,
            LeftHeel | LeftToe => LeftAnkle,
            RightElbow => RightShoulder,
            RightWrist => RightElbow,
            RightIndex | RightPinky => RightWrist,
            RightKnee => RightHip,
            RightAnkle => RightKnee,
            RightHeel | RightToe => RightAnkle,
        })
    }
}

named_parts! {
    /// A bone of a humanoid rig, named as in VRM, parents first.
    Bone,
    /// One value for each [`Bone`].
    PerBone {
        Hips = "hips",
        Spine = "spine",
        Chest = "chest",
        UpperChest = "upperChest",
        Neck = "neck",
        Head = "head",
        LeftShoulder = "leftShoulder",
        LeftUpperArm = "leftUpperArm",
        LeftLowerArm = "leftLowerArm",
        LeftHand = "leftHand",
        LeftUpperLeg = "leftUpperLeg",
        LeftLowerLeg = "leftLowerLeg",
        LeftFoot = "leftFoot",
        LeftToes = "leftToes",
        RightShoulder = "rightShoulder",
        RightUpperArm = "rightUpperArm",
        RightLowerArm = "rightLowerArm",
        RightHand = "rightHand",
        RightUpperLeg = "rightUpperLeg",
        RightLowerLeg = "rightLowerLeg",
        RightFoot = "rightFoot",
        RightToes = "rightToes",
    }
}

impl Bone {
    /// The next bone towards the hips, in a rig that has every bone.
    pub const fn parent(self) -> Option<Self> {
        use Bone::*;
        Some(match self {
            Hips => return None,
            LeftUpperLeg | RightUpperLeg => Hips,
            LeftShoulder | RightShoulder => UpperChest,
            _ => Self::ALL[self as usize - 1],
        })
    }
}

/// How much of the dancer the cameras see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tracking {
    /// No camera sees the dancer, and the last pose is held.
    Lost,
    /// One camera sees the dancer.
    OneView,
    /// Two or more cameras see the dancer.
    Full,
}

/// The dancer at one instant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skeleton {
    /// Seconds on the engine's clock.
    pub time: f64,
    /// Joint centres in the world.
    pub joints: PerJoint<Point3<f64>>,
    /// Whether the left and the right foot are planted on the floor.
    pub planted: [bool; 2],
    /// What the pose rests on.
    pub tracking: Tracking,
}

/// Distances in metres between the pose model's landmarks, the same on both sides.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BoneLengths {
    /// Shoulder to elbow.
    pub upper_arm: f64,
    /// Elbow to wrist.
    pub forearm: f64,
    /// Hip to knee.
    pub thigh: f64,
    /// Knee to ankle.
    pub shin: f64,
    /// Shoulder to shoulder.
    pub shoulders: f64,
    /// Hip to hip.
    pub hips: f64,
    /// Pelvis to neck.
    pub torso: f64,
}

impl BoneLengths {
    /// The lengths in the order of the fields, which takes store.
    pub const fn to_array(self) -> [f64; 7] {
        let Self { upper_arm, forearm, thigh, shin, shoulders, hips, torso } = self;
        [upper_arm, forearm, thigh, shin, shoulders, hips, torso]
    }

    /// The inverse of [`Self::to_array`].
    pub const fn from_array([upper_arm, forearm, thigh, shin, shoulders, hips, torso]: [f64; 7]) -> Self {
        Self { upper_arm, forearm, thigh, shin, shoulders, hips, torso }
    }
}

/// What is known of the person being tracked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dancer {
    /// Standing height in metres.
    pub height: Option<f64>,
    /// Measured lengths. Without them, the first seconds of tracking measure them.
    pub lengths: Option<BoneLengths>,
}

impl Dancer {
    /// The height in metres that stands in for an unknown one.
    pub const ASSUMED_HEIGHT: f64 = 1.70;
}
