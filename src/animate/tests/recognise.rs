use std::f32::consts::FRAC_PI_2;

use nalgebra::Similarity3;

use super::*;
use crate::animate::{BoneNames, Humanoid, play_clip, recognise};
use crate::motion::Motion;

/// Trunk, then one side's bones with `#` for the side, and the words for left and right.
const CONVENTIONS: [(&str, [&str; 2]); 7] = [
    (
        "m:Hips,m:Spine,m:Spine1,m:Spine2,m:Neck,m:Head,m:#Shoulder,m:#Arm,m:#ForeArm,m:#Hand,m:#UpLeg,m:#Leg,m:#Foot,m:#ToeBase",
        ["Left", "Right"],
    ),
    (
        "pelvis,spine_01,spine_02,spine_03,neck_01,head,clavicle_#,upperarm_#,lowerarm_#,hand_#,thigh_#,calf_#,foot_#,ball_#",
        ["l", "r"],
    ),
    (
        "spine,spine.001,spine.002,spine.003,spine.004,spine.006,shoulder.#,upper_arm.#,forearm.#,hand.#,thigh.#,shin.#,foot.#,toe.#",
        ["L", "R"],
    ),
    (
        "J_Bip_C_Hips,a,b,c,d,J_Bip_C_Head,e,J_Bip_#_UpperArm,J_Bip_#_LowerArm,J_Bip_#_Hand,J_Bip_#_UpperLeg,J_Bip_#_LowerLeg,J_Bip_#_Foot,J_Bip_#_ToeBase",
        ["L", "R"],
    ),
    (
        "Bip01,a,b,c,d,Bip01 Head,e,Bip01 # UpperArm,Bip01 # Forearm,Bip01 # Hand,Bip01 # Thigh,Bip01 # Calf,Bip01 # Foot,Bip01 # Toe0",
        ["L", "R"],
    ),
    ("hip,a,b,c,d,head,#Collar,#ShldrBend,#ForearmBend,#Hand,#ThighBend,#Shin,#Foot,#Toe", ["l", "r"]),
    ("pelvis,a,b,c,neck,head,#_collar,#_shoulder,#_elbow,#_wrist,#_hip,#_knee,#_ankle,#_toe", ["left", "right"]),
];

fn named((names, sides): (&str, [&str; 2])) -> Avatar {
    let names: Vec<_> = names.split(',').collect();
    let side = |side: usize| names[6..].iter().map(move |name| name.replace('#', sides[side]));
    let mut avatar = Avatar { humanoid: PerBone::default(), ..figure(STUBBY) };
    let all = names[..6].iter().map(|name| name.to_string()).chain(side(0)).chain(side(1));
    avatar.bones.iter_mut().zip(all).for_each(|(bone, name)| bone.name = name);
    avatar
}

#[track_caller]
fn assert_found(mut avatar: Avatar, chosen: &BoneNames) {
    let expected = figure(STUBBY);
    recognise(&mut avatar, chosen).unwrap();
    assert_eq!(avatar.humanoid, expected.humanoid, "{}", avatar.bones[7].name);
    for (found, expected) in avatar.bones.iter().zip(&expected.bones) {
        assert_near(found.position(), expected.position(), 0.021);
    }
}

#[test]
fn names_find_a_rig_that_lies_on_its_back_in_centimetres() {
    for convention in CONVENTIONS {
        let mut avatar = named(convention);
        avatar.transform(&Similarity3::new(Vector3::new(300.0, 50.0, -20.0), Vector3::x() * -FRAC_PI_2, 100.0));
        assert_found(avatar, &BoneNames::new());
    }
}

#[test]
fn shape_finds_a_nameless_rig_whichever_way_it_faces() {
    for quarter in 0..4 {
        let mut avatar = named((&["bone"; 14].join(","), ["", ""]));
        avatar.transform(&Similarity3::new(Vector3::zeros(), Vector3::z() * FRAC_PI_2 * quarter as f32, 1.0));
        assert_found(avatar, &BoneNames::new());
    }
}

#[test]
fn a_chosen_bone_overrides_a_misleading_name() {
    let mut avatar = named(CONVENTIONS[1]);
    (avatar.bones[4].name, avatar.bones[5].name) = ("head".into(), "skull".into());
    assert_found(avatar.clone(), &BoneNames::from([(Bone::Head, "Skull".into())]));
    let error = recognise(&mut avatar, &BoneNames::from([(Bone::Head, "scull".into())])).unwrap_err().to_string();
    assert!(error.contains("\"scull\"") && error.contains("skull"), "{error}");
}

#[test]
fn any_tree_of_bones_is_recognised_or_refused_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(10);
    let names: Vec<_> = named(CONVENTIONS[0]).bones.into_iter().map(|bone| bone.name).collect();
    for _ in 0..500 {
        let mut avatar = Avatar::default();
        for node in 0..random.usize(0..40) {
            let parent = (node > 0 && random.u8(0..20) > 0).then(|| random.usize(node.saturating_sub(3)..node));
            avatar.bones.push(Node::new(
                &names[random.usize(0..names.len())],
                parent,
                any_vector(&mut random).map(f32::round).into(),
            ));
        }
        recognise(&mut avatar, &BoneNames::new()).unwrap();
        assert!(Humanoid::new(&avatar).ok().is_none_or(|humanoid| humanoid.leg_length() > 0.0));
    }
}

#[test]
fn a_clip_in_any_unit_and_axes_plays_upright_on_the_floor() {
    let (avatar, lying) = (figure(STUBBY), Vector3::x() * -FRAC_PI_2);
    // The rig rests lying down. In one clip it moves that way too, and in the other it stands up first.
    for stands_up in [Turn::identity(), Turn::from_scaled_axis(-lying)] {
        let mut rig = named(CONVENTIONS[0]);
        rig.transform(&Similarity3::new(Vector3::zeros(), lying, 16.0));
        let motion = Motion::sample(1.0, 120.0, 22, |time| {
            let mut pose = Pose { root: Vector3::new(16.0 * time as f32, 5.0, 5.0), ..Pose::rest(22) };
            pose.rotations[0] = stands_up;
            pose
        });
        let played = play_clip(rig, motion.unwrap(), &avatar, Some(30.0)).unwrap();
        let [first, last] = [0, 30].map(|frame| joints(&avatar, &played.poses[frame]));
        assert!((last[Bone::Hips].x - first[Bone::Hips].x - 1.0).abs() < 0.02);
        assert!((last[Bone::Head].z - avatar.bones[Bone::Head as usize].position().z).abs() < 0.005);
    }
}
