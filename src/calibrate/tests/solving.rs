use std::f64::consts::{FRAC_PI_2, PI};

use nalgebra::{UnitQuaternion, Vector3};

use super::*;

#[test]
fn exact_views_give_back_the_cameras_the_world_and_the_bones() {
    let (dance, mut cameras) = (Dance::default(), synthetic::cameras());
    (cameras[0].lens.focal, cameras[1].time_offset) = (cameras[0].lens.focal * 0.8, 0.0125);
    let Calibration { cameras: found, dancer, .. } =
        solve(&synthetic::views(&dance, &cameras, 20.0), &request(&cameras)).unwrap().calibration;
    let errors = Errors::new(&cameras, &found);
    assert!(errors.rotation < 0.1 && errors.position < 0.005 && errors.focal < 0.005, "{errors:?}");
    assert!(errors.tilt < 0.5 && errors.height < 0.03 && errors.offset < 0.0005, "{errors:?}");
    assert!(found[0].position().x.abs() < 1e-9 && found[0].position().y < -3.0);
    assert!((dancer.lengths.unwrap().thigh - dance.lengths().thigh).abs() < 0.003);
}

#[test]
fn a_good_verdict_means_a_good_calibration() {
    let (mut random, mut good) = (fastrand::Rng::with_seed(4), 0);
    for seed in 0..24 {
        let mut between = |low: f64, high: f64| low + (high - low) * random.f64();
        let dance = Dance { seed, reach: between(0.0, 1.2), ..Dance::default() };
        let cameras = [0.0, between(25.0, 155.0)].map(|degrees| {
            let mut camera = synthetic::camera("x", degrees, between(3.8, 6.0), between(0.6, 2.6));
            camera.lens.focal *= between(0.7, 1.3);
            camera.lens.distortion[0] = between(-0.08, 0.04);
            camera.camera_from_world.append_rotation_mut(&UnitQuaternion::new(Vector3::z() * between(-0.05, 0.05)));
            Camera { time_offset: degrees / 500.0, ..camera }
        });
        let Ok(solution) = solve(&noisy(&dance, &cameras, between(4.0, 16.0)), &request(&cameras)) else { continue };
        let errors = Errors::new(&cameras, &solution.calibration.cameras);
        assert!(errors.rotation < 3.0 * solution.verdict.cameras[1].angle.deviation, "{seed}: {errors:?}");
        if solution.verdict.grade == Grade::Good {
            assert!(errors.rotation < 3.0 && errors.position < 0.12 && errors.tilt < 3.0, "{seed}: {errors:?}");
            good += 1;
        }
    }
    assert!((6..24).contains(&good), "{good} of 24 were good");
}

#[test]
fn given_lenses_are_kept() {
    let mut cameras = synthetic::cameras();
    cameras[1].lens.distortion = [-0.3, 0.05, 0.001, 0.002, 0.0];
    let lenses: Vec<_> = cameras.iter().map(|camera| camera.lens).collect();
    let request = Request { lenses: Some(lenses.clone()), ..request(&cameras) };
    let found = solve(&noisy(&Dance::default(), &cameras, 15.0), &request).unwrap().calibration.cameras;
    assert_close(&cameras, &found);
    assert_eq!(found[1].lens, lenses[1]);
}

#[test]
fn a_late_feed_and_files_ten_seconds_apart_are_aligned() {
    for offset in [-0.12, 10.0, -10.0] {
        let mut cameras = synthetic::cameras();
        cameras[1].time_offset = offset;
        assert_close(&cameras, &solved(&cameras, 25.0).unwrap().calibration.cameras);
    }
}

#[test]
fn unequal_and_variable_rates_leave_no_drift() {
    let (dance, mut cameras) = (Dance::default(), synthetic::cameras());
    cameras[1].time_offset = 0.31;
    for (rate, wobble) in [(29.83, 0.0), (60.0, 0.0), (15.0, 0.0), (24.0, 0.4)] {
        let mut views: Vec<_> = synthetic::views(&dance, &cameras[..1], 20.0);
        let time = |frame: f64| (frame + wobble * frame.sin()) / rate;
        views.extend((0..17 * rate as u32).map(|frame| synthetic::view(&dance, &cameras, 1, time(frame.into()))));
        Noise::default().add_to(&mut views);
        let found = solve(&views, &request(&cameras)).unwrap().calibration.cameras;
        assert_close(&cameras, &found);
        assert_eq!(found[1].time_drift, 0.0);
    }
}

#[test]
fn a_ten_minute_take_keeps_two_minutes_and_shows_its_drift() {
    let mut cameras = synthetic::cameras();
    (cameras[1].time_offset, cameras[1].time_drift) = (-6.0, 30.0 / 29.83 - 1.0);
    let mut collector = Collector::new(2);
    noisy(&Dance::default(), &cameras, 600.0).iter().for_each(|view| collector.push(view));
    let views = collector.views();
    assert!(views.len() <= 2 * 30 * 120);
    let found = solve(&views, &request(&cameras)).unwrap().calibration.cameras;
    assert_close(&cameras, &found);
    assert!((found[1].engine_time(600.0) - cameras[1].engine_time(600.0)).abs() < 0.008);
}

#[test]
fn a_mirrored_feed_is_found_and_reported() {
    let mut cameras = synthetic::cameras();
    cameras[1].mirrored = true;
    let Solution { calibration, verdict } = solved(&cameras, 20.0).unwrap();
    assert_close(&cameras, &calibration.cameras);
    assert!(calibration.cameras[1].mirrored && verdict.to_string().contains("camera b is the mirror image"));
}

#[test]
fn cameras_on_their_side_upside_down_or_askew_find_the_floor() {
    for rolls in [[FRAC_PI_2, 0.0], [PI, -FRAC_PI_2], [0.3, -0.2]] {
        let mut cameras = synthetic::cameras();
        for (camera, roll) in cameras.iter_mut().zip(rolls) {
            camera.lens = Lens::ideal([1280, 1280], 900.0);
            camera.camera_from_world.append_rotation_mut(&UnitQuaternion::new(Vector3::z() * roll));
        }
        assert_close(&cameras, &solved(&cameras, 20.0).unwrap().calibration.cameras);
    }
}

#[test]
fn swaps_of_left_and_right_do_no_harm() {
    let cameras = synthetic::cameras();
    let mut views = noisy(&Dance::default(), &cameras, 20.0);
    for view in views.iter_mut().filter(|view| view.time % 4.0 > 3.0 && view.camera == (view.time / 4.0) as usize % 2) {
        let sighting = view.sighting.as_mut().unwrap();
        sighting.keypoints = crate::body::PerJoint::from_fn(|joint| sighting.keypoints[joint.mirror()]);
    }
    assert_close(&cameras, &solve(&views, &request(&cameras)).unwrap().calibration.cameras);
}

#[test]
fn a_third_camera_joins_the_same_world() {
    let mut cameras = synthetic::cameras();
    cameras.push(Camera { time_offset: 0.4, ..synthetic::camera("c", -110.0, 4.5, 2.0) });
    let found = solved(&cameras, 20.0).unwrap().calibration.cameras;
    let [truth, found] = [cameras, found].map(|all| [all[1].clone(), all[2].clone()]);
    assert_close(&truth, &found);
}

#[test]
fn a_live_camera_that_lags_too_much_to_be_fused_is_named() {
    let mut cameras = synthetic::cameras();
    cameras[1].time_offset = -0.9;
    let views = synthetic::views(&Dance::default(), &cameras, 20.0);
    for live in [false, true] {
        let solution = solve(&views, &Request { live, ..request(&cameras) }).unwrap();
        assert_eq!(solution.verdict.to_string().contains("camera b lags by 0.9 s"), live);
        assert_eq!(solution.calibration.recorded, !live);
    }
}

#[test]
fn a_long_take_is_looked_at_in_four_stretches_from_where_the_dancer_appears() {
    let cameras = synthetic::cameras();
    let (mut collector, mut looked) = (Collector::new(2), std::collections::BTreeSet::new());
    for view in synthetic::views(&Dance::default(), &cameras, 595.0) {
        if collector.wants(view.time, 595.0) {
            looked.insert((view.time / 30.0) as u32);
            collector.push(&View { sighting: view.sighting.filter(|_| view.time > 55.0), ..view });
        }
    }
    assert!(looked.into_iter().eq([0, 1, 2, 7, 12, 17]));
    let found = solve(&collector.views(), &request(&cameras)).unwrap().calibration.cameras;
    assert!(Errors::new(&cameras, &found).rotation < 0.1);
}
