//! Offline fusion, which may use what comes after each instant.

use super::{Fuser, Settings};
use crate::body::{Dancer, Skeleton};
use crate::camera::Camera;
use crate::view::View;

/// The skeleton at each of these rising times on the engine's clock, from a whole take's views.
pub fn smooth(
    cameras: &[Camera],
    dancer: Dancer,
    settings: &Settings,
    views: &[View],
    times: &[f64],
) -> Vec<Option<Skeleton>> {
    let time = |view: &View| cameras[view.camera].engine_time(view.time);
    let mut views: Vec<&View> = views.iter().collect();
    views.sort_by(|a, b| time(a).total_cmp(&time(b)));
    let (mut fuser, mut views) = (Fuser::new(cameras.to_vec(), dancer, *settings), views.into_iter().peekable());
    let mut at = |now: f64| {
        while let Some(view) = views.next_if(|view| time(view) <= now) {
            fuser.push(view);
        }
        fuser.predict(now)
    };
    times.iter().map(|&now| at(now)).collect()
}
