use super::*;
use crate::animate::{Curve, Dance, Key, Track, mmd};

/// A track that goes from rest to a place in one second.
fn shift(bone: &str, to: Vector3<f32>) -> Track {
    let key = |time, translation| Key { time, translation, rotation: Turn::identity(), curves: [Curve::LINEAR; 4] };
    Track { bone: bone.into(), keys: vec![key(0.0, Vector3::zeros()), key(1.0, to)] }
}

#[test]
fn lowering_the_centre_bends_the_knees_forwards_over_still_feet() {
    let dance = Dance { tracks: vec![shift("センター", Vector3::z() * -0.25)], ..Dance::default() };
    for avatar in [mmd::rig(), figure(ADULT), figure(STUBBY)] {
        let motion = dance.play(&avatar, 30.0).unwrap();
        let [standing, squatting] = [0, 30].map(|frame| joints(&avatar, &motion.poses[frame]));
        let leg = (standing[Bone::LeftUpperLeg] - standing[Bone::LeftFoot]).norm();
        assert!(standing[Bone::Hips].z - squatting[Bone::Hips].z > 0.25 * leg);
        assert!(squatting[Bone::LeftLowerLeg].y < standing[Bone::LeftLowerLeg].y - 0.2 * leg);
        assert_near(squatting[Bone::RightFoot], standing[Bone::RightFoot], 0.01);
        assert_near(squatting[Bone::RightToes], standing[Bone::RightToes], 0.01);
    }
}

#[test]
fn a_foot_follows_its_target_until_its_ik_is_switched_off() {
    let (avatar, lift) = (mmd::rig(), Vector3::new(0.0, -0.2, 0.3));
    let mut dance = Dance { tracks: vec![shift("左足IK", lift)], ..Dance::default() };
    let foot = |dance: &Dance| joints(&avatar, &dance.play(&avatar, 30.0).unwrap().poses[30])[Bone::LeftFoot];
    let rest = joints(&avatar, &Pose::default())[Bone::LeftFoot];
    assert_near(foot(&dance), rest + lift, 0.003);
    dance.leg_ik[0] = vec![(0.5, false)];
    assert_near(foot(&dance), rest, 0.003);
}
