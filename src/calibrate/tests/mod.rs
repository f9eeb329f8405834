//! The calibration on synthetic scenes, whose truth is known.

mod guiding;
mod mathematics;
mod refusing;
mod solving;
mod watching;

use super::synthetic::{self, Dance, Errors, Noise};
use super::*;
use crate::camera::Camera;
use crate::view::View;

/// The views of a dance, with the model's errors.
fn noisy(dance: &Dance, cameras: &[Camera], seconds: f64) -> Vec<View> {
    let mut views = synthetic::views(dance, cameras, seconds);
    Noise { seed: dance.seed, ..Noise::default() }.add_to(&mut views);
    views
}

fn request(cameras: &[Camera]) -> Request {
    let names = cameras.iter().map(|camera| camera.name.clone()).collect();
    Request { names, dancer: Dancer { height: Some(Dance::default().height), lengths: None }, ..Request::default() }
}

/// Calibrates these cameras from the usual dance.
fn solved(cameras: &[Camera], seconds: f64) -> Outcome {
    solve(&noisy(&Dance::default(), cameras, seconds), &request(cameras))
}

#[track_caller]
fn assert_close(truth: &[Camera], found: &[Camera]) {
    let errors = Errors::new(truth, found);
    assert!(errors.rotation < 1.5 && errors.position < 0.05 && errors.focal < 0.06, "{errors:?}");
    assert!(errors.tilt < 1.5 && errors.height < 0.08 && errors.offset < 0.008, "{errors:?}");
}
