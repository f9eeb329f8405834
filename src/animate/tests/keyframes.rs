use super::*;
use crate::animate::{Ease, Keyframe, Keyframes, Player, bone_names};

fn key(time: f64, bone: &str, degrees: [f64; 3]) -> Keyframe {
    Keyframe { time, rotations: [(bone.into(), degrees)].into(), ..Keyframe::default() }
}

/// Degrees by which the left arm is raised above the horizontal.
fn raised(keyframes: &Keyframes, avatar: &Avatar, time: f64) -> f32 {
    let joints = joints(avatar, &Player::new(keyframes, avatar).unwrap().pose(time));
    let arm = joints[Bone::LeftHand] - joints[Bone::LeftUpperArm];
    arm.z.atan2(arm.x).to_degrees()
}

#[test]
fn keys_are_interpolated_eased_and_looped_alike_on_any_humanoid() {
    let mut keyframes = Keyframes {
        keys: vec![key(2.0, "LeftUpperArm", [0.0, -80.0, 0.0]), key(1.0, "leftUpperArm", [0.0; 3])],
        ..Keyframes::default()
    };
    let check = |keyframes: &Keyframes, expected: &[(f64, f32)]| {
        for (avatar, &(time, degrees)) in
            [figure(ADULT), figure(STUBBY)].iter().flat_map(|avatar| expected.iter().map(move |at| (avatar, at)))
        {
            assert!((raised(keyframes, avatar, time) - degrees).abs() < 0.05, "at {time} s");
        }
    };
    check(&keyframes, &[(0.0, 0.0), (1.25, 20.0), (2.0, 80.0), (9.0, 80.0)]);
    keyframes.keys[0].ease = Ease::Smooth;
    check(&keyframes, &[(1.25, 12.5), (1.5, 40.0)]);
    (keyframes.looped, keyframes.duration) = (true, Some(3.0));
    check(&keyframes, &[(0.0, 40.0), (2.5, 60.0), (3.0, 40.0), (5.0, 80.0)]);
    assert_eq!(Player::new(&keyframes, &figure(ADULT)).unwrap().motion(24.0, 2).unwrap().poses.len(), 145);
}

#[test]
fn a_rig_that_is_no_humanoid_goes_by_its_own_names() {
    let bones = (0..3_usize)
        .map(|index| Node::new(format!("tail{index}"), index.checked_sub(1), Point3::new(index as f32, 0.0, 0.0)));
    let snake = Avatar { bones: bones.collect(), ..Avatar::default() };
    assert_eq!(bone_names(&snake), ["tail0", "tail1", "tail2"]);
    let keys = vec![Keyframe { root: Some([0.0, 0.0, 2.0]), ..key(0.0, "tail1", [0.0, 0.0, 90.0]) }];
    let mut frames = Vec::new();
    world_from_bones(
        &snake,
        &Player::new(&Keyframes { keys, ..Keyframes::default() }, &snake).unwrap().pose(0.0),
        &mut frames,
    );
    assert_near(frames[2] * Point3::origin(), Point3::new(1.0, 1.0, 2.0), 1e-5);
}

#[test]
fn mistakes_are_named() {
    for (keys, cause) in [
        (vec![], "no [[key]]"),
        (vec![key(0.0, "leftArm", [0.0; 3])], "no bone named \"leftArm\""),
        (vec![key(1.0, "head", [0.0; 3]), key(1.0, "Head", [0.0; 3])], "two keys at 1 s"),
        (vec![key(-1.0, "head", [0.0; 3])], "time of key 1"),
        (vec![key(0.0, "head", [f64::NAN; 3])], "head in key 1"),
        (vec![key(1e9, "head", [0.0; 3])], "too long"),
    ] {
        let result = Player::new(&Keyframes { keys, ..Keyframes::default() }, &figure(ADULT))
            .and_then(|player| player.motion(30.0, 1));
        let error = format!("{:#}", result.unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}
