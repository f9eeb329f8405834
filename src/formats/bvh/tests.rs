use std::f64::consts::FRAC_PI_2;

use nalgebra::{Point3, UnitQuaternion, Vector3};

use super::read::parse;
use super::*;
use crate::animate::world_from_rests;
use crate::avatar::{Avatar, Node};
use crate::motion::{Motion, Pose};

const ARM: &str = "HIERARCHY\nROOT rig:Upper Arm\n{\n OFFSET 0 5 0\n CHANNELS 6 Xposition Yposition Zposition Xrotation Yrotation Zrotation\n End Site\n {\n  OFFSET 2 0 0\n }\n}\nMOTION\nFrames: 2\nFrame Time: .0083333\n0 5 0 0 0 0\n1 6 3 90 0 90\n";

fn places(rig: &Avatar, pose: &Pose) -> Vec<Point3<f32>> {
    let mut moves = Vec::new();
    world_from_rests(rig, pose, &mut moves);
    moves.iter().zip(&rig.bones).map(|(moved, bone)| moved * bone.position()).collect()
}

fn random_vector(random: &mut fastrand::Rng) -> Vector3<f32> {
    Vector3::from_fn(|_, _| random.f32() - 0.5)
}

#[test]
fn channels_apply_in_their_order_and_y_is_up() {
    let (rig, motion) = parse(ARM).unwrap();
    assert_eq!((rig.bones[1].name.as_str(), motion.rate), ("rig:Upper Arm_end", 120.0));
    assert!((places(&rig, &motion.poses[1])[1] - Point3::new(1.0, -5.0, 6.0)).norm() < 1e-5);
}

#[test]
fn line_ends_case_and_spacing_do_not_matter() {
    let clean = parse(ARM).unwrap().1;
    for text in [ARM.replace('\n', "\r\n\r\n"), ARM.replace('\n', "\r"), ARM.to_lowercase(), ARM.replace("\n{", "{")] {
        assert_eq!(parse(&text).unwrap().1, clean);
    }
}

#[test]
fn a_cut_file_is_refused_and_a_garbled_one_never_panics() {
    for length in 0..ARM.len() - 3 {
        assert!(parse(&ARM[..length]).is_err(), "cut at {length}");
    }
    for (good, bad) in [("90 0 90", "nan 0 90"), ("Frames: 2", "Frames: 99999999999"), (".0083333", "0")] {
        assert!(parse(&ARM.replace(good, bad)).is_err(), "{bad}");
    }
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3000 {
        let mut words: Vec<&str> = ARM.split_inclusive([' ', '\n']).collect();
        let [from, to] = [(); 2].map(|()| random.usize(..words.len()));
        words[to] = [words[from], "あ", "", "}"][random.usize(..4)];
        if let Ok((rig, motion)) = parse(&words.concat()) {
            assert!(motion.poses.iter().all(|pose| pose.rotations.len() == rig.bones.len()));
        }
    }
}

#[test]
fn any_rig_comes_back_with_its_joints_in_place() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..30 {
        let mut rig = Avatar::default();
        for index in 0..12_usize {
            let parent = (index > 0 && random.u8(..10) > 0).then(|| random.usize(..index));
            rig.bones.push(Node::new(format!("a {{bone}} {index}"), parent, random_vector(&mut random).into()));
        }
        let pose = |_| Pose {
            root: random_vector(&mut random),
            rotations: (0..12).map(|_| UnitQuaternion::new(random_vector(&mut random) * 6.0)).collect(),
        };
        let motion = Motion { rate: 29.97, poses: (0..5).map(pose).collect() };
        let mut text = Vec::new();
        write(&mut text, &rig, &motion).unwrap();
        let (read_rig, read_motion) = parse(str::from_utf8(&text).unwrap()).unwrap();
        assert!((read_motion.rate - 29.97).abs() < 1e-4);
        for (pose, read_pose) in motion.poses.iter().zip(&read_motion.poses) {
            let found = places(&read_rig, read_pose);
            for (index, place) in places(&rig, pose).iter().enumerate() {
                let same = read_rig.bones.iter().position(|bone| bone.name == format!("a__bone__{index}")).unwrap();
                assert!((found[same] / 100.0 - place).norm() < 2e-4);
            }
        }
    }
}

#[test]
fn angles_are_exact_at_a_gimbal_lock() {
    let compose = |[z, x, y]: [f64; 3]| {
        UnitQuaternion::new(Vector3::z() * z)
            * UnitQuaternion::new(Vector3::x() * x)
            * UnitQuaternion::new(Vector3::y() * y)
    };
    for x in [-FRAC_PI_2, -0.3, FRAC_PI_2 - 1e-9, FRAC_PI_2, 2.5] {
        let rotation = compose([0.7, x, -2.9]);
        assert!(compose(zxy_angles(&rotation)).angle_to(&rotation) < 1e-7);
    }
}

#[test]
fn a_somersault_has_no_jump_in_its_angles() {
    let rig = Avatar { bones: vec![Node::new("hips", None, Point3::origin())], ..Avatar::default() };
    let turn = |step: u8| UnitQuaternion::new(Vector3::x() * f32::from(step) * 0.1);
    let poses = (0..150).map(|step| Pose { root: Vector3::zeros(), rotations: vec![turn(step)] }).collect();
    let mut text = Vec::new();
    write(&mut text, &rig, &Motion { rate: 30.0, poses }).unwrap();
    let last: f32 = str::from_utf8(&text).unwrap().split_whitespace().nth_back(1).unwrap().parse().unwrap();
    assert!((last - 14.9_f32.to_degrees()).abs() < 0.01);
}
