//! MikuMikuDance motion files. They are left-handed with Y up, so Y and Z change places.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::SHIFT_JIS;
use mmd_anim_format::vmd::{VmdParsedBoneFrame, parse_vmd_animation};
use nalgebra::{Isometry3, Quaternion, UnitQuaternion, Vector3};

use super::file;
use crate::animate::mmd::UNIT;
use crate::animate::{Curve, Dance, Key, Track, world_from_rests};
use crate::avatar::Avatar;
use crate::body::Bone;
use crate::motion::Motion;

const RATE: f64 = 30.0;
/// An hour with a key on every frame of forty bones takes about this many megabytes.
const LIMIT_MB: u64 = 512;
/// The last frame that a key may have: six hours.
const LAST_FRAME: u32 = 6 * 3600 * 30;
const CENTRE: &str = "センター";
const LEG_IK: [(&str, Bone); 2] = [("左足ＩＫ", Bone::LeftFoot), ("右足ＩＫ", Bone::RightFoot)];
const TOE_IK: [&str; 2] = ["左つま先ＩＫ", "右つま先ＩＫ"];
const BONE_NAME_BYTES: usize = 15;
const LONG_NAME_BYTES: usize = 20;

/// Reads the bones' keys and the leg IK switches.
pub fn read(path: &Path) -> Result<Dance> {
    parse(&file::read(path, LIMIT_MB)?).with_context(|| format!("cannot read {}", path.display()))
}

fn parse(bytes: &[u8]) -> Result<Dance> {
    let mut file = parse_vmd_animation(bytes).context("it is not a whole VMD file")?;
    ensure!(!file.bone_frames.is_empty(), "it moves no bones; it may be a camera's or a face's motion");
    let mut tracks: BTreeMap<&str, BTreeMap<u32, Key>> = BTreeMap::new();
    for frame in &file.bone_frames {
        let key = key(frame).with_context(|| format!("frame {} of {}", frame.frame, frame.bone_name))?;
        tracks.entry(&frame.bone_name).or_default().insert(frame.frame, key);
    }
    file.property_frames.sort_by_key(|frame| frame.frame);
    let leg_ik = LEG_IK.map(|(name, _)| {
        let switches = file.property_frames.iter().filter_map(|frame| {
            let state = frame.ik_states.iter().find(|state| state.bone_name.replace("IK", "ＩＫ") == name)?;
            Some((f64::from(frame.frame) / RATE, state.enabled))
        });
        switches.collect()
    });
    let tracks = tracks.into_iter().map(|(bone, keys)| Track { bone: bone.into(), keys: keys.into_values().collect() });
    Ok(Dance { tracks: tracks.collect(), leg_ik })
}

fn key(frame: &VmdParsedBoneFrame) -> Result<Key> {
    ensure!(frame.frame <= LAST_FRAME, "it is later than the limit of {LAST_FRAME}");
    ensure!(frame.translation.iter().chain(&frame.rotation).all(|value| value.abs() < 1e6), "a number is broken");
    // Each curve is read from its own row of 16 bytes, since MMD puts flags in the first row.
    let curve =
        |row: usize| Curve([0, 4, 8, 12].map(|at| f32::from(frame.interpolation[16 * row + at].min(127)) / 127.0));
    Ok(Key {
        time: f64::from(frame.frame) / RATE,
        translation: Vector3::from(frame.translation).xzy() * UNIT,
        rotation: UnitQuaternion::try_new(mirrored(&frame.rotation.into()), 1e-6).unwrap_or_default(),
        curves: [0, 2, 1, 3].map(curve),
    })
}

/// A rotation with Y and Z exchanged.
fn mirrored(rotation: &Quaternion<f32>) -> Quaternion<f32> {
    Quaternion::from_parts(rotation.w, -rotation.imag().xzy())
}

/// Writes the motion of a rig that has MMD's bone names, with a key on every frame.
///
/// The legs are keyed and their IK is switched off. The IK targets follow the ankles too, for
/// players that ignore the switch.
pub fn write(out: &mut impl Write, rig: &Avatar, motion: &Motion) -> Result<()> {
    let ik_names = || LEG_IK.iter().map(|(name, _)| *name).chain(TOE_IK);
    let is_keyed = |&node: &usize| {
        let name = rig.bones[node].name.as_str();
        let turns = || motion.poses.iter().any(|pose| pose.rotations[node].imag().amax() > 1e-5);
        // A model works out its following bones for itself.
        !rig.followers.iter().any(|follower| follower.bone == node)
            && !ik_names().chain([CENTRE]).any(|other| other == name)
            && (rig.humanoid.0.contains(&Some(node)) || turns())
    };
    let keyed: Vec<_> =
        (0..rig.bones.len()).filter(is_keyed).map(|node| (node, bone_name(&rig.bones[node].name))).collect();
    let centre = rig.bones.iter().position(|bone| bone.name == CENTRE);
    let feet = LEG_IK.map(|(name, foot)| Some((bone_name(name), rig.humanoid[foot]?)));
    let feet: Vec<_> = feet.into_iter().flatten().collect();
    let frames = (motion.duration() * RATE + 0.05) as usize + 1;

    out.write_all(&padded::<30>("Vocaloid Motion Data 0002"))?;
    out.write_all(&padded::<LONG_NAME_BYTES>(&rig.name))?;
    out.write_all(&u32::try_from(frames * (keyed.len() + 1 + feet.len()))?.to_le_bytes())?;
    let (centre_name, mut moves) = (bone_name(CENTRE), Vec::new());
    for frame in 0..frames {
        let pose = motion.at(frame as f64 / RATE).context("there are no frames")?;
        world_from_rests(rig, &pose, &mut moves);
        let mut key = |name, shift, turn| write_key(out, name, frame as u32, shift, turn);
        // The whole rig's travel goes on the centre, whose parent alone may have turned the stage.
        let stage = centre.and_then(|centre| rig.bones[centre].parent).map(|parent| moves[parent]);
        let stage = stage.map_or(Isometry3::identity(), |stage| Isometry3::from(-pose.root) * stage);
        let centre_turn = centre.map(|centre| pose.rotations[centre]).unwrap_or_default();
        key(&centre_name, stage.rotation.inverse() * pose.root, centre_turn)?;
        for (node, name) in &keyed {
            // In a model the upper body stands beside the lower, even where this rig has it on top.
            let beside =
                Some(*node) == rig.humanoid[Bone::Spine] && rig.bones[*node].parent == rig.humanoid[Bone::Hips];
            key(name, Vector3::zeros(), if beside { moves[*node].rotation } else { pose.rotations[*node] })?;
        }
        for (name, foot) in &feet {
            let (moved, ankle) = (stage.inverse() * moves[*foot], rig.bones[*foot].position());
            key(name, moved * ankle - ankle, moved.rotation)?;
        }
    }
    // No morph, camera, light or shadow keys; then one property key, at frame 0, with the model shown.
    for number in [0_u32, 0, 0, 0, 1, 0] {
        out.write_all(&number.to_le_bytes())?;
    }
    out.write_all(&[1])?;
    out.write_all(&(ik_names().count() as u32).to_le_bytes())?;
    for name in ik_names() {
        out.write_all(&padded::<LONG_NAME_BYTES>(name))?;
        out.write_all(&[0])?;
    }
    Ok(())
}

fn write_key(
    out: &mut impl Write,
    name: &[u8; BONE_NAME_BYTES],
    frame: u32,
    shift: Vector3<f32>,
    turn: UnitQuaternion<f32>,
) -> Result<()> {
    /// Four linear curves. Each row of 16 bytes repeats the one before, moved left by one.
    const LINEAR: [u8; 64] = {
        let (mut bytes, mut at) = ([0; 64], 0);
        while at < bytes.len() {
            bytes[at] = [20, 107, 0][(at % 16 + at / 16) / 8];
            at += 1;
        }
        bytes
    };
    out.write_all(name)?;
    out.write_all(&frame.to_le_bytes())?;
    for value in (shift.xzy() / UNIT).iter().chain(&mirrored(&turn).coords) {
        out.write_all(&value.to_le_bytes())?;
    }
    Ok(out.write_all(&LINEAR)?)
}

fn bone_name(name: &str) -> [u8; BONE_NAME_BYTES] {
    padded(name)
}

/// Text in Shift JIS, cut or padded to a field's length.
fn padded<const LENGTH: usize>(text: &str) -> [u8; LENGTH] {
    let bytes = SHIFT_JIS.encode(text).0;
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::animate::mmd;
    use crate::motion::Pose;

    /// Half a second at 60 frames a second, in which the rig bends its left knee and moves.
    fn kick() -> (Avatar, Motion, Vec<u8>) {
        let rig = mmd::rig();
        let pose = |frame: u8| {
            let (mut pose, time) = (Pose::rest(rig.bones.len()), f32::from(frame) / 60.0);
            pose.root = Vector3::new(1.0, 2.0, 3.0) * time;
            pose.rotations[rig.humanoid[Bone::LeftLowerLeg].unwrap()] =
                UnitQuaternion::new(Vector3::new(2.0, 0.2, 0.4) * time);
            pose
        };
        let motion = Motion { rate: 60.0, poses: (0..=30).map(pose).collect() };
        let mut bytes = Vec::new();
        write(&mut bytes, &rig, &motion).unwrap();
        (rig, motion, bytes)
    }

    #[test]
    fn a_motion_comes_back_at_thirty_frames_with_leg_ik_off() {
        let (rig, motion, bytes) = kick();
        let dance = parse(&bytes).unwrap();
        let last = |name: &str| dance.tracks.iter().find(|track| track.bone == name).unwrap().keys[15];
        let (pose, mut moves) = (&motion.poses[30], Vec::new());
        let [knee, foot] = [Bone::LeftLowerLeg, Bone::LeftFoot].map(|bone| rig.humanoid[bone].unwrap());
        world_from_rests(&rig, pose, &mut moves);
        let ankle = rig.bones[foot].position();
        assert_eq!((dance.duration(), &dance.leg_ik), (0.5, &[vec![(0.0, false)], vec![(0.0, false)]]));
        assert!((last(CENTRE).translation - pose.root).norm() < 1e-5);
        assert!(last("左ひざ").rotation.angle_to(&pose.rotations[knee]) < 1e-3);
        assert!((ankle + last("左足ＩＫ").translation - moves[foot] * ankle).norm() < 1e-5);
        assert!(last("左ひざ").curves.iter().all(|curve| curve.ease(0.3) == 0.3));
    }

    #[test]
    fn cut_keys_are_refused_and_garbled_ones_never_give_a_broken_number() {
        let bytes = kick().2;
        assert!((0..2000).all(|length| parse(&bytes[..length]).is_err()));
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let mut bytes = bytes.clone();
            let at = random.usize(..400);
            bytes[at..at + 4].fill([0xff, 0x7f, 0][random.usize(..3)]);
            if let Ok(dance) = parse(&bytes) {
                let mut keys = dance.tracks.iter().flat_map(|track| &track.keys);
                assert!(keys.all(|key| (key.rotation * key.translation).sum().is_finite() && key.time <= 21_600.0));
            }
        }
    }
}
