use super::*;
use crate::animate::limb::LIMBS;
use crate::animate::rotation::about;
use crate::animate::{HumanPose, Humanoid, mmd, transfer, world_from_rests};
use crate::motion::Motion;

fn any_human(random: &mut fastrand::Rng) -> HumanPose {
    HumanPose {
        hips: Point3::new(0.0, 0.0, 3.0) + any_vector(random),
        rotations: PerBone::from_fn(|_| any_turn(random, 0.9)),
    }
}

#[test]
fn the_t_pose_of_an_a_pose_has_level_arms_and_feet_on_the_floor() {
    for avatar in [figure(STUBBY), mmd::rig()] {
        let (humanoid, mut pose) = (Humanoid::new(&avatar).unwrap(), Pose::default());
        humanoid.to_pose(&humanoid.standing(), &mut pose);
        let (posed, rest) = (joints(&avatar, &pose), joints(&avatar, &Pose::default()));
        for limb in LIMBS {
            assert!((posed[limb.end] - posed[limb.upper]).angle(&limb.along) < 1e-3);
            assert_near(posed[limb.end], humanoid.t_pose()[limb.end].unwrap(), 1e-3);
        }
        assert!((posed[Bone::LeftFoot].z - rest[Bone::LeftFoot].z).abs() < 1e-5);
    }
}

#[test]
fn a_human_pose_survives_the_trip_through_a_rig() {
    let mut random = fastrand::Rng::with_seed(8);
    for avatar in [figure(STUBBY), mmd::rig()] {
        let (humanoid, mut pose) = (Humanoid::new(&avatar).unwrap(), Pose::default());
        for _ in 0..100 {
            let human = any_human(&mut random);
            humanoid.to_pose(&human, &mut pose);
            let back = humanoid.to_human(&pose);
            assert_near(back.hips, human.hips, 1e-4);
            assert_near(joints(&avatar, &pose)[Bone::Hips], human.hips, 1e-4);
            for bone in Bone::ALL.into_iter().filter(|&bone| humanoid.has(bone)) {
                assert!(back.world_rotations()[bone].angle_to(&human.world_rotations()[bone]) < 2e-3, "{bone:?}");
            }
        }
    }
}

#[test]
fn a_transfer_keeps_limb_directions_across_rest_poses() {
    let mut random = fastrand::Rng::with_seed(9);
    let (from, to) = (figure(ADULT), mmd::rig());
    let mut motion = Motion { rate: 30.0, poses: vec![Pose::default(); 50] };
    motion.poses.iter_mut().for_each(|pose| Humanoid::new(&from).unwrap().to_pose(&any_human(&mut random), pose));
    for (source, result) in motion.poses.iter().zip(transfer(&from, &motion, &to).unwrap().poses) {
        let (source, result) = (joints(&from, source), joints(&to, &result));
        for (start, end) in LIMBS.iter().flat_map(|limb| [(limb.upper, limb.lower), (limb.lower, limb.end)]) {
            assert!((source[end] - source[start]).angle(&(result[end] - result[start])) < 0.01, "{start:?}");
        }
    }
}

#[test]
fn twist_bones_take_the_roll_of_the_wrist() {
    let mut unreal = figure(ADULT);
    let [elbow, wrist] = [Bone::LeftLowerArm, Bone::LeftHand].map(|bone| unreal.bones[bone as usize].position());
    unreal.bones.push(Node::new(
        "lowerarm_twist_01_l",
        Some(Bone::LeftLowerArm as usize),
        nalgebra::center(&elbow, &wrist),
    ));
    for (avatar, name, expected) in [(unreal, "lowerarm_twist_01_l", 0.6), (mmd::rig(), "左手捩", 1.2)] {
        let (humanoid, mut pose, mut moves) = (Humanoid::new(&avatar).unwrap(), Pose::default(), Vec::new());
        let mut human = humanoid.standing();
        human.rotations[Bone::LeftHand] = about(&Vector3::x(), 1.2);
        humanoid.to_pose(&human, &mut pose);
        world_from_rests(&avatar, &pose, &mut moves);
        let twist = avatar.bones.iter().position(|bone| bone.name == name).unwrap();
        let roll = moves[twist].rotation * moves[avatar.humanoid[Bone::LeftLowerArm].unwrap()].rotation.inverse();
        assert!(roll.angle_to(&about(&Vector3::x(), expected)) < 2e-3, "{name}");
    }
}

#[test]
fn a_rig_without_a_hand_or_on_all_fours_is_refused_with_the_cause() {
    let mut handless = figure(ADULT);
    handless.humanoid[Bone::RightHand] = None;
    assert!(Humanoid::new(&handless).unwrap_err().to_string().contains("rightHand"));
    let mut animal = figure(ADULT);
    animal.transform(&nalgebra::Similarity3::new(Vector3::zeros(), Vector3::x() * 1.5, 1.0));
    assert!(Humanoid::new(&animal).unwrap_err().to_string().contains("upright"));
}
