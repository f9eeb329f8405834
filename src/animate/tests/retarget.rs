use super::*;
use crate::animate::limb::{ARMS, LEGS};
use crate::animate::rotation::about;
use crate::animate::{HumanPose, Humanoid, Retargeter, mmd, world_from_rests};
use crate::body::{Joint, PerJoint, Skeleton, Tracking};

const RATE: f64 = 30.0;
/// Each left limb bone of the avatar, and of the dancer.
const SEGMENTS: [([Bone; 2], [Joint; 2]); 4] = [
    ([ARMS[0].upper, ARMS[0].lower], [Joint::LeftShoulder, Joint::LeftElbow]),
    ([ARMS[0].lower, ARMS[0].end], [Joint::LeftElbow, Joint::LeftWrist]),
    ([LEGS[0].upper, LEGS[0].lower], [Joint::LeftHip, Joint::LeftKnee]),
    ([LEGS[0].lower, LEGS[0].end], [Joint::LeftKnee, Joint::LeftAnkle]),
];

/// What a tracker would see of an adult in a pose.
fn seen(human: &HumanPose, time: f64, planted: [bool; 2]) -> Skeleton {
    let (dancer, mut pose, mut moves) = (figure(ADULT), Pose::default(), Vec::new());
    Humanoid::new(&dancer).unwrap().to_pose(human, &mut pose);
    world_from_rests(&dancer, &pose, &mut moves);
    let mut joints = PerJoint::<Point3<f64>>::default();
    for (joint, bone, offset) in [
        (Joint::Nose, Bone::Head, [0.0, -0.1, 0.03]),
        (Joint::LeftEar, Bone::Head, [0.07, 0.0, 0.05]),
        (Joint::LeftShoulder, Bone::LeftUpperArm, [0.0; 3]),
        (Joint::LeftElbow, Bone::LeftLowerArm, [0.0; 3]),
        (Joint::LeftWrist, Bone::LeftHand, [0.0; 3]),
        (Joint::LeftIndex, Bone::LeftHand, [0.09, -0.03, 0.0]),
        (Joint::LeftPinky, Bone::LeftHand, [0.09, 0.03, 0.0]),
        (Joint::LeftHip, Bone::LeftUpperLeg, [0.0; 3]),
        (Joint::LeftKnee, Bone::LeftLowerLeg, [0.0; 3]),
        (Joint::LeftAnkle, Bone::LeftFoot, [0.0; 3]),
        (Joint::LeftHeel, Bone::LeftFoot, [0.0, 0.05, -0.08]),
        (Joint::LeftToe, Bone::LeftFoot, [0.0, -0.18, -0.08]),
    ] {
        for (joint, bone, sign) in [(joint, bone, 1.0), (joint.mirror(), mirror(bone), -1.0)] {
            let rest = dancer.bones[bone as usize].position() + Vector3::new(sign * offset[0], offset[1], offset[2]);
            joints[joint] = (moves[bone as usize] * rest).cast();
        }
    }
    for (middle, left) in
        [(Joint::Pelvis, Joint::LeftHip), (Joint::Neck, Joint::LeftShoulder), (Joint::Head, Joint::LeftEar)]
    {
        joints[middle] = nalgebra::center(&joints[left], &joints[left.mirror()]);
    }
    Skeleton { time, joints, planted, tracking: Tracking::Full }
}

fn mirror(bone: Bone) -> Bone {
    Bone::from_name(&bone.name().replace("left", "right")).unwrap()
}

fn standing() -> HumanPose {
    Humanoid::new(&figure(ADULT)).unwrap().standing()
}

/// A walk of half-metre steps, turning as it goes, on feet that stay exactly where they land.
fn walk(time: f64) -> Skeleton {
    let mut human = standing();
    human.hips += Vector3::new(0.0, -0.5 * time as f32, -0.1);
    human.rotations[Bone::Hips] = about(&Vector3::z(), 0.5 * (3.0 * time as f32).sin());
    let mut skeleton = seen(&human, time, [false; 2]);
    for (side, pick) in [|joint: Joint| joint, Joint::mirror].into_iter().enumerate() {
        let cycles = (time + side as f64) / 2.0 + 0.3;
        let swing = ((cycles.fract() - 0.6) / 0.4).max(0.0);
        let along = cycles.floor() + swing * swing * (3.0 - 2.0 * swing) - side as f64 / 2.0;
        let ankle = Point3::new(0.1 - 0.2 * side as f64, -along, 0.08 + 0.1 * (swing * std::f64::consts::PI).sin());
        let leg = ankle - skeleton.joints[pick(Joint::LeftHip)];
        let forward = leg.cross(&Vector3::x()).normalize() * (0.42_f64.powi(2) - leg.norm_squared() / 4.0).sqrt();
        skeleton.joints[pick(Joint::LeftKnee)] = ankle - leg / 2.0 + forward;
        skeleton.joints[pick(Joint::LeftAnkle)] = ankle;
        skeleton.joints[pick(Joint::LeftHeel)] = ankle + Vector3::new(0.0, 0.05, -0.08);
        skeleton.joints[pick(Joint::LeftToe)] = ankle + Vector3::new(0.0, -0.18, -0.08);
        skeleton.planted[side] = swing == 0.0;
    }
    skeleton
}

fn dance(avatar: &Avatar, skeletons: &[Skeleton]) -> Vec<Pose> {
    let (mut retargeter, mut poses) = (Retargeter::new(avatar).unwrap(), vec![Pose::default(); skeletons.len()]);
    skeletons.iter().zip(&mut poses).for_each(|(skeleton, pose)| retargeter.pose(skeleton, pose));
    poses
}

#[test]
fn limbs_point_as_the_dancers_do_on_any_rig() {
    let mut random = fastrand::Rng::with_seed(11);
    let mut any = |frame| {
        seen(
            &HumanPose {
                hips: Point3::new(1.0, 2.0, 3.0),
                rotations: PerBone::from_fn(|_| any_turn(&mut random, 1.5)),
            },
            frame as f64 / RATE,
            [false; 2],
        )
    };
    let skeletons: Vec<_> = (0..200).map(&mut any).collect();
    for avatar in [figure(ADULT), figure(STUBBY), mmd::rig()] {
        for (skeleton, pose) in skeletons.iter().zip(dance(&avatar, &skeletons)) {
            let joints = joints(&avatar, &pose);
            for (bones, tracked) in SEGMENTS
                .into_iter()
                .flat_map(|(bones, tracked)| [(bones, tracked), (bones.map(mirror), tracked.map(Joint::mirror))])
            {
                let wanted = (skeleton.joints[tracked[1]] - skeleton.joints[tracked[0]]).cast::<f32>();
                assert!((joints[bones[1]] - joints[bones[0]]).angle(&wanted).to_degrees() < 0.2, "{bones:?}");
            }
        }
    }
}

#[test]
fn head_hands_and_feet_turn_as_the_dancers_do_and_the_spine_shares_a_twist() {
    let mut human = standing();
    human.hips.z += 1.0;
    for (bone, axis, angle) in [
        (Bone::Chest, Vector3::z(), 0.6),
        (Bone::Head, Vector3::new(0.6, 0.0, 0.8), -0.7),
        (Bone::LeftLowerArm, Vector3::z(), -1.0),
        (Bone::LeftHand, Vector3::new(0.8, 0.6, 0.0), -1.0),
        (Bone::RightHand, Vector3::x(), 1.0),
        (Bone::LeftUpperLeg, Vector3::z(), 0.8),
        (Bone::RightFoot, Vector3::x(), 0.7),
    ] {
        human.rotations[bone] = about(&axis, angle);
    }
    let (stubby, mut pose) = (figure(STUBBY), Pose::default());
    Retargeter::new(&stubby).unwrap().pose(&seen(&human, 0.0, [false; 2]), &mut pose);
    let found = Humanoid::new(&stubby).unwrap().to_human(&pose);
    for bone in [
        Bone::Hips,
        Bone::UpperChest,
        Bone::Head,
        Bone::LeftHand,
        Bone::RightHand,
        Bone::LeftUpperLeg,
        Bone::LeftFoot,
        Bone::RightFoot,
    ] {
        let error = found.world_rotations()[bone].angle_to(&human.world_rotations()[bone]).to_degrees();
        assert!(error < 3.0, "{bone:?} is {error}° off");
    }
    for bone in [Bone::Spine, Bone::Chest, Bone::UpperChest] {
        assert!((found.rotations[bone].angle() - 0.2).abs() < 0.02);
    }
}

#[test]
fn noise_does_not_spin_a_straight_limb() {
    let mut random = fastrand::Rng::with_seed(12);
    let mut skeletons: Vec<_> = (0..300).map(|frame| seen(&standing(), f64::from(frame) / RATE, [true; 2])).collect();
    skeletons
        .iter_mut()
        .flat_map(|skeleton| &mut skeleton.joints.0)
        .for_each(|joint| *joint += any_vector(&mut random).cast() * 0.012);
    for pair in dance(&figure(ADULT), &skeletons)[10..].windows(2) {
        for bone in [Bone::LeftUpperArm, Bone::RightUpperArm, Bone::LeftUpperLeg, Bone::RightUpperLeg] {
            assert!(
                pair[0].rotations[bone as usize].angle_to(&pair[1].rotations[bone as usize]).to_degrees() < 20.0,
                "{bone:?}"
            );
        }
    }
}

#[test]
fn a_bent_arm_passes_behind_the_head_without_spinning() {
    let skeletons = (0..60).map(|frame| {
        let mut human = standing();
        let sweep = about(&Vector3::x(), -0.03 * frame as f32);
        human.rotations[Bone::LeftUpperArm] = sweep * about(&Vector3::y(), -2.35);
        human.rotations[Bone::LeftLowerArm] = about(&Vector3::z(), -1.5);
        seen(&human, f64::from(frame) / RATE, [true; 2])
    });
    for pair in dance(&figure(ADULT), &skeletons.collect::<Vec<_>>()).windows(2) {
        let [before, after] = [0, 1].map(|frame| pair[frame].rotations[Bone::LeftUpperArm as usize]);
        assert!(before.angle_to(&after).to_degrees() < 4.0);
    }
}

#[test]
fn a_short_legged_avatar_walks_a_scaled_way_on_planted_feet() {
    let avatar = figure(STUBBY);
    let skeletons: Vec<_> = (0..=240).map(|frame| walk(f64::from(frame) / RATE)).collect();
    let places: Vec<_> = dance(&avatar, &skeletons).iter().map(|pose| joints(&avatar, pose)).collect();
    let mut slides = Vec::new();
    for (frame, side) in (5..places.len()).flat_map(|frame| [(frame, 0), (frame, 1)]) {
        if skeletons[frame - 5..=frame].iter().all(|skeleton| skeleton.planted[side]) {
            let ankle = places[frame][LEGS[side].end];
            assert!((ankle.z - 0.08).abs() < 0.003, "the ankle is at {ankle} in frame {frame}");
            slides.push((ankle - places[frame - 1][LEGS[side].end]).norm() * RATE as f32);
        }
    }
    let slide = slides.iter().sum::<f32>() / slides.len() as f32;
    assert!(slide < 0.015, "planted feet slide at {slide} m/s");
    let travel = places[0][Bone::Hips].y - places[240][Bone::Hips].y;
    assert!((travel - 4.0 * 0.34 / 0.84).abs() < 0.08, "{travel}");
}

#[test]
fn a_jump_stays_a_jump() {
    let avatar = figure(STUBBY);
    let skeletons = (0..40).map(|frame| {
        let (time, mut human) = (f64::from(frame) / RATE, standing());
        let height = (0.44 - 4.9 * (time as f32 - 0.7).powi(2)).max(0.0);
        human.hips.z += height;
        seen(&human, time, [height == 0.0; 2])
    });
    let heights = dance(&avatar, &skeletons.collect::<Vec<_>>())
        .into_iter()
        .map(|pose| joints(&avatar, &pose)[Bone::LeftFoot].z - 0.08);
    let highest = heights.inspect(|height| assert!(*height > -0.002)).fold(0.0, f32::max);
    assert!((highest - 0.44 * 0.34 / 0.84).abs() < 0.01, "{highest}");
}

#[test]
fn a_broken_or_collapsed_skeleton_never_breaks_the_pose() {
    let mut random = fastrand::Rng::with_seed(13);
    let mut skeletons: Vec<_> = (0..600).map(|frame| walk(f64::from(frame) / RATE)).collect();
    for skeleton in &mut skeletons {
        let (first, second) = (random.usize(..Joint::COUNT), random.usize(..Joint::COUNT));
        match random.u8(..8) {
            0 => skeleton.joints.0[first].x = f64::NAN,
            1 => skeleton.joints.0[first].y = 1e12,
            2 => skeleton.joints = PerJoint::default(),
            3 => skeleton.joints.0[first] = skeleton.joints.0[second],
            4 => skeleton.joints.0[first] = skeleton.joints[Joint::ALL[first].parent().unwrap_or(Joint::Neck)],
            5 => skeleton.time = [0.0, f64::NAN][first % 2],
            _ => {}
        }
    }
    for pose in dance(&figure(STUBBY), &skeletons) {
        assert!(
            pose.root.norm() < 20.0 && pose.rotations.iter().all(|turn| (turn.norm() - 1.0).abs() < 1e-4),
            "{pose:?}"
        );
    }
}
