//! When the cameras see well.

use nalgebra::Translation3;

use super::*;
use crate::body::Joint::*;
use crate::body::Tracking;

#[test]
fn follows_a_dance_with_bones_that_settle_and_stay() {
    let scene = Scene::new(8.0);
    let skeletons = scene.live();
    assert_eq!(skeletons.len(), 240);
    assert_below(scene.error(&skeletons, 0.5..8.0), 0.03);
    assert_below(scene.error_of(&[Head, Nose, LeftIndex, RightPinky, LeftHeel, RightToe], &skeletons, 0.5..8.0), 0.06);
    for joint in [LeftElbow, RightWrist, LeftKnee, RightAnkle, Head, LeftToe, RightIndex] {
        let length = |skeleton: &Skeleton| (skeleton.joints[joint] - skeleton.joints[joint.parent().unwrap()]).norm();
        let settled = within(&skeletons, 3.0..8.0);
        assert!(settled.iter().all(|skeleton| (length(skeleton) - length(&settled[0])).abs() < 1e-9), "{joint:?}");
    }
}

#[test]
fn measured_lengths_are_right_and_are_kept_when_given_back() {
    let scene = Scene::new(4.0);
    let mut fuser = scene.fuser();
    scene.views.iter().for_each(|view| fuser.push(view));
    let (dancer, truth) = (fuser.dancer(), scene.dance.lengths());
    assert_below((dancer.lengths.unwrap().thigh - truth.thigh).abs(), 0.015);
    assert_below((dancer.lengths.unwrap().forearm - truth.forearm).abs(), 0.015);

    let mut again = Fuser::new(scene.cameras.clone(), dancer, scene.settings());
    scene.views.iter().skip(100).for_each(|view| again.push(view));
    assert_eq!(again.dancer(), dancer);
}

#[test]
fn late_views_give_the_same_pose_as_timely_ones() {
    let mut cameras = synthetic::cameras();
    cameras[1].time_offset = -0.12;
    let scene = Scene::filmed_by(cameras, 3.0);
    let time = |view: &View| scene.cameras[view.camera].engine_time(view.time);
    let arriving: Vec<&View> = scene.views.iter().filter(|view| time(view) >= 0.0).collect();
    let mut sorted = arriving.clone();
    sorted.sort_by(|a, b| time(a).total_cmp(&time(b)));
    let [late, timely] = [arriving, sorted].map(|views| {
        let mut fuser = scene.fuser();
        views.into_iter().for_each(|view| fuser.push(view));
        fuser.predict(3.0).unwrap()
    });
    assert_eq!(late, timely);
    assert_eq!(late.tracking, Tracking::Full);
}

#[test]
fn a_mirrored_third_camera_stands_in_for_the_second() {
    let mut cameras = synthetic::cameras();
    cameras.push(Camera { mirrored: true, ..synthetic::camera("c", 250.0, 4.0, 1.5) });
    let scene = Scene::filmed_by(cameras, 6.0).spoil(1, 3.0..6.0, |_, sighting| *sighting = None);
    let skeletons = scene.live();
    assert_below(scene.error(&skeletons, 0.5..6.0), 0.03);
    assert!(skeletons.iter().all(|skeleton| skeleton.tracking == Tracking::Full));
}

#[test]
fn crops_are_centred_on_the_pelvis_and_upright() {
    let mut cameras = synthetic::cameras();
    cameras[1].mirrored = true;
    let scene = Scene::filmed_by(cameras, 3.0);
    let mut fuser = scene.fuser();
    assert_eq!(fuser.crop(0, 0.0), None);
    for view in &scene.views {
        if view.time > 0.5 {
            let (crop, seen) = (fuser.crop(view.camera, view.time).unwrap(), view.sighting.as_ref().unwrap().crop);
            assert_below(((crop.centre - seen.centre).norm() / seen.up.norm()).into(), 0.1);
            assert_below(crop.up.angle(&seen.up).into(), 0.2);
        }
        fuser.push(view);
    }
}

#[test]
fn planted_feet_neither_slide_nor_sink() {
    let scene = Scene::new(8.0);
    let skeletons = scene.live();
    let speeds = within(&skeletons, 1.0..8.0).windows(2).filter_map(|pair| {
        let still =
            |time: f64| (scene.dance.joints(time)[LeftAnkle] - scene.dance.joints(time - 0.2)[LeftAnkle]).norm() < 1e-6;
        still(pair[1].time).then(|| (pair[1].joints[LeftAnkle] - pair[0].joints[LeftAnkle]).xy().norm() * 30.0)
    });
    assert_below(mean(speeds), 0.05);
    assert!(mean(skeletons.iter().map(|skeleton| f64::from(u8::from(skeleton.planted[0])))) > 0.3);
    assert!(skeletons.iter().all(|skeleton| skeleton.joints.0.iter().all(|joint| joint.z > -0.02)));
}

#[test]
fn a_jump_stays_a_jump() {
    let rise = |time: f64| (0.3 - 4.9 * (time - 2.0).powi(2)).max(0.0);
    let mut scene = Scene::new(3.0);
    for view in &mut scene.views {
        let mut cameras = scene.cameras.clone();
        cameras[view.camera].camera_from_world *= Translation3::new(0.0, 0.0, rise(view.time));
        *view = synthetic::view(&scene.dance, &cameras, view.camera, view.time);
    }
    for skeletons in [scene.live(), scene.smooth()] {
        let top = &skeletons[60];
        assert_eq!(top.planted, [false; 2]);
        assert_below((top.joints[LeftAnkle].z - scene.dance.joints(2.0)[LeftAnkle].z - 0.3).abs(), 0.05);
    }
}

#[test]
fn smoothing_beats_the_live_pose_and_its_pieces_join() {
    let scene = Scene::new(24.0);
    let (live, smooth) = (scene.live(), scene.smooth());
    assert_eq!(smooth.len(), live.len());
    assert_below(scene.error(&smooth, 0.0..24.0), scene.error(&live, 0.0..24.0));
    let jerks = |skeletons: &[Skeleton]| -> Vec<f64> {
        let wrist = |skeleton: &Skeleton| skeleton.joints[LeftWrist] - scene.dance.joints(skeleton.time)[LeftWrist];
        skeletons
            .windows(3)
            .map(|three| (wrist(&three[0]) - 2.0 * wrist(&three[1]) + wrist(&three[2])).norm())
            .collect()
    };
    assert_below(mean(jerks(&smooth).into_iter()), mean(jerks(&live).into_iter()) / 2.0);
    assert!(jerks(within(&smooth, 19.9..20.1)).into_iter().all(|jerk| jerk < 0.01));
}
