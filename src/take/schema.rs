//! The messages of a take, in Protocol Buffers. Each file carries their descriptions.
//!
//! Takes must open in every later release: add fields under new numbers, and never change the
//! meaning of one. Raise [`VERSION`] only for a change that older releases would misread.

use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet};

/// The format version that is written, and the newest that is read.
pub const VERSION: u32 = 1;
/// The name of the protobuf package, and of the MCAP metadata record that holds the keys below.
pub const PACKAGE: &str = "duetcap";
pub const VERSION_KEY: &str = "version";
/// The wall clock at time 0, in nanoseconds since 1970 UTC.
pub const START_KEY: &str = "start_unix_ns";
/// The joints' names, separated by commas, in the order of every list of points.
pub const JOINTS_KEY: &str = "joints";

/// A kind of message, which has a channel to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Calibration,
    View,
    Skeleton,
    Picture,
}

impl Topic {
    pub const ALL: [Self; 4] = [Self::Calibration, Self::View, Self::Skeleton, Self::Picture];

    /// The channel's topic and its message's name.
    pub const fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Calibration => ("/calibration", "Calibration"),
            Self::View => ("/views", "View"),
            Self::Skeleton => ("/skeleton", "Skeleton"),
            Self::Picture => ("/pictures", "Picture"),
        }
    }
}

/// Declares each message once, for both its Rust type and its description.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[$field_doc:meta])* $field:ident($number:tt): $rust:ty = $kind:ident $(($inner:ident))? $($label:ident)?,)*
    })*) => {
        $($(#[$doc])* #[derive(Clone, PartialEq, Message)] pub struct $name {
            $($(#[$field_doc])* #[prost($kind, $($label,)? tag = $number)] pub $field: $rust,)*
        })*

        fn descriptions() -> Vec<DescriptorProto> {
            vec![$(DescriptorProto {
                name: Some(stringify!($name).into()),
                field: vec![$(field(
                    $number, stringify!($field), stringify!($kind), stringify!($($inner)?), stringify!($($label)?),
                )),*],
                ..Default::default()
            }),*]
        }
    };
}

messages! {
    /// The cameras and the dancer from `time` on.
    Calibration {
        time(1): f64 = double,
        cameras(2): Vec<Camera> = message(Camera) repeated,
        /// Metres, or 0 if unknown.
        height(3): f64 = double,
        /// Metres: upper arm, forearm, thigh, shin, shoulders, hips and torso. Empty if unknown.
        lengths(4): Vec<f64> = double repeated,
    }
    /// One camera, in OpenCV's conventions.
    Camera {
        name(1): String = string,
        width(2): u32 = uint32,
        height(3): u32 = uint32,
        /// fx, fy, cx and cy.
        intrinsics(4): Vec<f64> = double repeated,
        /// k1, k2, p1, p2 and k3.
        distortion(5): Vec<f64> = double repeated,
        /// Camera from world, as a quaternion x, y, z, w.
        rotation(6): Vec<f64> = double repeated,
        translation(7): Vec<f64> = double repeated,
        time_offset(8): f64 = double,
        mirrored(9): bool = bool,
        /// Seconds that the offset grows by in each second.
        time_drift(10): f64 = double,
    }
    /// What the pose model found in one frame. Its lists are empty if it found nobody.
    View {
        /// Before the camera's time offset is added.
        time(1): f64 = double,
        camera(2): u32 = uint32,
        width(3): u32 = uint32,
        height(4): u32 = uint32,
        score(5): f32 = float,
        /// The crop's centre, then the way from there to the middle of its top edge.
        crop(6): Vec<f32> = float repeated,
        /// x and y of each joint.
        pixels(7): Vec<f32> = float repeated,
        /// x, y and z of each joint about the pelvis.
        local(8): Vec<f32> = float repeated,
        visibility(9): Vec<f32> = float repeated,
        peak(10): Vec<f32> = float repeated,
        spread(11): Vec<f32> = float repeated,
    }
    /// The fused dancer.
    Skeleton {
        time(1): f64 = double,
        /// x, y and z of each joint in the world.
        joints(2): Vec<f32> = float repeated,
        left_planted(3): bool = bool,
        right_planted(4): bool = bool,
        /// How many cameras see the dancer, where 2 stands for two or more.
        seen_by(5): u32 = uint32,
    }
    /// One frame of video.
    Picture {
        /// Before the camera's time offset is added.
        time(1): f64 = double,
        camera(2): u32 = uint32,
        jpeg(3): Vec<u8> = bytes,
    }
}

fn field(number: i32, name: &str, kind: &str, inner: &str, label: &str) -> FieldDescriptorProto {
    FieldDescriptorProto {
        name: Some(name.into()),
        number: Some(number),
        label: Some(if label.is_empty() { Label::Optional } else { Label::Repeated }.into()),
        r#type: Type::from_str_name(&format!("TYPE_{}", kind.to_uppercase())).map(Into::into),
        type_name: (!inner.is_empty()).then(|| format!(".{PACKAGE}.{inner}")),
        ..Default::default()
    }
}

/// The description of every message, as MCAP's schema records want it.
pub fn description() -> Vec<u8> {
    let file = FileDescriptorProto {
        name: Some(format!("{PACKAGE}.proto")),
        package: Some(PACKAGE.into()),
        syntax: Some("proto3".into()),
        message_type: descriptions(),
        ..Default::default()
    };
    FileDescriptorSet { file: vec![file] }.encode_to_vec()
}
