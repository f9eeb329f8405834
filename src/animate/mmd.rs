//! MikuMikuDance's standard rig, and dances made for it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use nalgebra::{Isometry3, Point3, Vector3};

use super::kinematics::{follow, overlay};
use super::limb::{LEGS, reach};
use super::rotation::{Turn, arc};
use super::{Humanoid, Track, transfer};
use crate::avatar::{Avatar, Follower, Node};
use crate::body::{Bone, PerBone};
use crate::motion::{Motion, Pose};

/// Metres in one of MMD's units.
pub const UNIT: f32 = 0.08;

/// What left and right names begin with.
const SIDES: [&str; 2] = ["左", "右"];

/// Name, parent and place in metres of the bones on the midline, for a typical model 1.6 m tall.
const TRUNK: [(&str, &str, [f32; 3]); 9] = [
    ("全ての親", "", [0.0, 0.0, 0.0]),
    ("センター", "全ての親", [0.0, 0.0, 0.64]),
    ("グルーブ", "センター", [0.0, 0.0, 0.656]),
    ("腰", "グルーブ", [0.0, 0.02, 0.96]),
    ("下半身", "腰", [0.0, 0.0, 1.03]),
    ("上半身", "腰", [0.0, 0.0, 1.03]),
    ("上半身2", "上半身", [0.0, 0.0, 1.12]),
    ("首", "上半身2", [0.0, 0.01, 1.31]),
    ("頭", "首", [0.0, 0.01, 1.38]),
];
/// The same for the left side. Arms slope by 37°.
const SIDE: [(&str, &str, [f32; 3]); 15] = [
    ("肩P", "上半身2", [0.02, 0.01, 1.28]),
    ("肩", "肩P", [0.02, 0.01, 1.28]),
    ("肩C", "肩", [0.11, 0.01, 1.26]),
    ("腕", "肩C", [0.11, 0.01, 1.26]),
    ("腕捩", "腕", [0.21, 0.01, 1.185]),
    ("ひじ", "腕捩", [0.29, 0.01, 1.125]),
    ("手捩", "ひじ", [0.37, 0.01, 1.065]),
    ("手首", "手捩", [0.45, 0.01, 1.005]),
    ("腰キャンセル", "下半身", [0.075, 0.0, 0.86]),
    ("足", "腰キャンセル", [0.075, 0.0, 0.86]),
    ("ひざ", "足", [0.075, 0.0, 0.5]),
    ("足首", "ひざ", [0.075, 0.02, 0.1]),
    ("足先EX", "足首", [0.075, -0.07, 0.03]),
    ("足IK親", "全ての親", [0.075, 0.02, 0.0]),
    ("足ＩＫ", "足IK親", [0.075, 0.02, 0.1]),
];
/// Bones that undo another's turn for their children.
const CANCELLERS: [(&str, &str); 2] = [("肩C", "肩P"), ("腰キャンセル", "腰")];
/// From the ankle to the toe's IK target.
const TOE: Vector3<f32> = Vector3::new(0.0, -0.16, -0.1);

/// A humanoid bone's name in MMD, if it has one.
pub fn name(bone: Bone) -> Option<String> {
    const NAMES: [&str; 14] =
        ["下半身", "上半身", "上半身2", "", "首", "頭", "肩", "腕", "ひじ", "手首", "足", "ひざ", "足首", "足先EX"];
    let (side, index) = match bone as usize {
        index if bone >= Bone::RightShoulder => {
            (SIDES[1], index - Bone::RightShoulder as usize + Bone::LeftShoulder as usize)
        }
        index => (if bone >= Bone::LeftShoulder { SIDES[0] } else { "" }, index),
    };
    (bone != Bone::UpperChest).then(|| format!("{side}{}", NAMES[index]))
}

/// A name with full-width letters and digits as ASCII, since models and dances use both.
fn plain(name: &str) -> String {
    let narrow =
        |letter| if ('！'..='～').contains(&letter) { char::from((letter as u32 - 0xfee0) as u8) } else { letter };
    name.chars().map(narrow).collect()
}

/// The bones that have MMD's names for the humanoid parts.
pub(super) fn cast(avatar: &Avatar) -> PerBone<Option<usize>> {
    let names: Vec<_> = avatar.bones.iter().map(|bone| plain(&bone.name)).collect();
    let find = |name: &str| names.iter().position(|own| own == name);
    // The toes' bone is no part of the oldest standard, and goes by two names.
    PerBone::from_fn(|bone| name(bone).and_then(|name| find(&name).or_else(|| find(&name.replace("足先", "つま先")))))
}

/// The legs' skin is often on copies of their bones, such as 左足D. This ties each to its original,
/// for a model that has lost those ties on its way through another format.
pub(super) fn tie_leg_copies(avatar: &mut Avatar) {
    for bone in LEGS.iter().flat_map(|leg| [leg.upper, leg.lower, leg.end]) {
        let Some(leader) = avatar.humanoid[bone] else { continue };
        let name = format!("{}D", avatar.bones[leader].name);
        let copy = avatar.bones.iter().position(|copy| plain(&copy.name) == name);
        let beside = copy.filter(|&copy| copy > leader && avatar.lineage(copy).all(|above| above != leader));
        if let Some(bone) = beside
            && let Err(place) = avatar.followers.binary_search_by_key(&bone, |follower| follower.bone)
        {
            avatar.followers.insert(place, Follower { bone, leader, share: 1.0 });
        }
    }
}

/// Whether an avatar has MMD's bones, at rest as MMD has them: a VRM made from such a model does not.
pub fn is_mmd(avatar: &Avatar) -> bool {
    !avatar.rests_in_t_pose
        && LEGS
            .iter()
            .all(|leg| avatar.humanoid[leg.upper].map(|node| avatar.bones[node].name.clone()) == name(leg.upper))
}

/// The standard rig, in its A pose and without a mesh.
pub fn rig() -> Avatar {
    let mut rig = Avatar { name: "MMD".into(), ..Avatar::default() };
    let find = |bones: &[Node], side: &str, name: &str| {
        bones.iter().position(|bone| bone.name.strip_prefix(side).unwrap_or(&bone.name) == name)
    };
    for (side, sign, bones) in [("", 1.0, &TRUNK[..]), (SIDES[0], 1.0, &SIDE[..]), (SIDES[1], -1.0, &SIDE[..])] {
        for &(name, parent, [x, y, z]) in bones {
            let leader = CANCELLERS.iter().find(|pair| pair.0 == name).and_then(|pair| find(&rig.bones, side, pair.1));
            rig.followers.extend(leader.map(|leader| Follower { bone: rig.bones.len(), leader, share: -1.0 }));
            rig.bones.push(Node::new(
                format!("{side}{name}"),
                find(&rig.bones, side, parent),
                Point3::new(sign * x, y, z),
            ));
        }
    }
    rig.humanoid = cast(&rig);
    rig
}

/// The standard rig with an MMD model's own joints, since dances are made on such a model.
fn rig_for(avatar: &Avatar) -> Avatar {
    let mut rig = rig();
    let places: HashMap<_, _> = avatar.bones.iter().map(|bone| (plain(&bone.name), bone.position())).collect();
    if is_mmd(avatar) {
        for node in 0..rig.bones.len() {
            let bone = &rig.bones[node];
            let parent = bone.parent.map(|parent| rig.bones[parent].position()).unwrap_or_default();
            rig.bones[node].avatar_from_bone = places.get(&plain(&bone.name)).copied().unwrap_or(parent).into();
        }
        rig.humanoid = PerBone::from_fn(|bone| avatar.humanoid[bone].and(rig.humanoid[bone]));
    }
    rig
}

/// A dance for MMD's bones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dance {
    /// The keys of each bone.
    pub tracks: Vec<Track>,
    /// When the left and the right leg's IK is switched on or off, in seconds and in order. It starts on.
    pub leg_ik: [Vec<(f64, bool)>; 2],
}

impl Dance {
    /// Seconds to the last key.
    pub fn duration(&self) -> f64 {
        self.tracks.iter().filter_map(|track| track.keys.last()).map(|key| key.time).fold(0.0, f64::max)
    }

    /// The dance on a humanoid. It is danced on the standard rig, whose legs its IK targets were
    /// placed for, and transferred. Other bones that it names, such as fingers, turn as it says.
    pub fn play(&self, avatar: &Avatar, rate: f64) -> Result<Motion> {
        let rig = rig_for(avatar);
        Humanoid::new(avatar)?;
        let mut tracks: HashMap<_, _> = self.tracks.iter().map(|track| (plain(&track.bone), track)).collect();
        let mut take = |name: &str| tracks.remove(&plain(name));
        let standard: Vec<_> = rig.bones.iter().map(|bone| take(&bone.name)).collect();
        let toes = SIDES.map(|side| take(&format!("{side}つま先ＩＫ")));
        let danced = Motion::sample(self.duration(), rate, avatar.bones.len().max(rig.bones.len()), |time| {
            self.pose(&rig, &standard, toes, time)
        })?;
        let mut motion = transfer(&rig, &danced, avatar)?;

        let body: HashSet<_> = avatar.humanoid.0.iter().flatten().flat_map(|&part| avatar.lineage(part)).collect();
        let others = (0..avatar.bones.len())
            .filter(|node| !body.contains(node))
            .filter_map(|node| Some((node, take(&avatar.bones[node].name)?)));
        let others: Vec<_> = others.collect();
        for (frame, pose) in motion.poses.iter_mut().enumerate().filter(|_| !others.is_empty()) {
            let mut extra = Pose::rest(avatar.bones.len());
            others.iter().for_each(|&(node, track)| extra.rotations[node] = track.sample(frame as f64 / rate).1);
            overlay(avatar, pose, extra);
        }
        Ok(motion)
    }

    fn has_leg_ik(&self, side: usize, time: f64) -> bool {
        let switches = &self.leg_ik[side];
        let past = &switches[..switches.partition_point(|&(at, _)| at <= time)];
        past.last().is_none_or(|&(_, is_on)| is_on)
    }

    /// The standard rig's pose, given its bones' tracks and those of the toes' IK targets.
    fn pose(&self, rig: &Avatar, tracks: &[Option<&Track>], toes: [Option<&Track>; 2], time: f64) -> Pose {
        let sample = |track: &Option<&Track>| track.map(|track| track.sample(time)).unwrap_or_default();
        let (shifts, rotations): (Vec<_>, Vec<_>) = tracks.iter().map(sample).unzip();
        let mut pose = Pose { root: Vector3::zeros(), rotations };
        follow(rig, &mut pose);
        // Unlike in a `Pose`, any bone may move here.
        let mut moves = Vec::<Isometry3<f32>>::with_capacity(rig.bones.len());
        for ((bone, turn), shift) in rig.bones.iter().zip(&pose.rotations).zip(&shifts) {
            let parent = bone.parent.map(|parent| moves[parent]).unwrap_or_default();
            moves.push(parent * Isometry3::from(*shift) * Isometry3::rotation_wrt_point(*turn, bone.position()));
        }
        let place = |node: usize| moves[node] * rig.bones[node].position();
        let node = |bone: Bone| rig.humanoid[bone].unwrap_or_default();
        pose.root = rig
            .lineage(node(Bone::Hips))
            .map(|above| {
                rig.bones[above].parent.map_or(Turn::identity(), |parent| moves[parent].rotation) * shifts[above]
            })
            .sum();

        for (side, leg) in LEGS.iter().enumerate() {
            if !self.has_leg_ik(side, time) {
                continue;
            }
            let [hip, knee, ankle] = [leg.upper, leg.lower, leg.end].map(node);
            // The ankle's IK target is the last bone of its side.
            let goal = TRUNK.len() + SIDE.len() * (side + 1) - 1;
            let hinge = moves[hip].rotation * leg.hinge;
            let bones = [place(knee) - place(hip), place(ankle) - place(knee)];
            let [thigh, shin] = reach(bones, &hinge, &(moves[goal] * rig.bones[ankle].position() - place(hip)), 0.0);
            let (thigh, shin) = (thigh * moves[hip].rotation, shin * moves[knee].rotation);
            let foot = arc(&(moves[goal].rotation * TOE), &(moves[goal].rotation * (TOE + sample(&toes[side]).0)))
                * moves[goal].rotation;
            pose.rotations[hip] = pose.rotations[hip] * moves[hip].rotation.inverse() * thigh;
            pose.rotations[knee] = thigh.inverse() * shin;
            pose.rotations[ankle] = shin.inverse() * foot;
        }
        pose
    }
}
