//! The show's status in Prometheus's text format.

use anyhow::Result;
use axum::response::IntoResponse;

use super::Desk;
use super::call::Nothing;
use crate::body::Tracking;
use crate::engine::{CameraStatus, Status};

/// A name, its meaning, and its value if there is one. Counters end in `_total`.
type Metric<Of> = (&'static str, &'static str, fn(&Of) -> Option<f64>);

const OF_SHOW: [Metric<Status>; 10] = [
    ("uptime_seconds", "Time since the start.", |show| Some(show.time)),
    ("poses_total", "Poses sent.", |show| Some(show.poses as f64)),
    ("pose_rate_hertz", "Poses sent each second.", |show| Some(show.rate)),
    ("latency_seconds", "Median time from a frame's arrival to its pose.", |show| show.latency),
    ("tracking_views", "Cameras that the pose rests on, up to 2.", |show| {
        Some(match show.tracking {
            Some(Tracking::Full) => 2.0,
            Some(Tracking::OneView) => 1.0,
            Some(Tracking::Lost) | None => 0.0,
        })
    }),
    ("calibrated", "Whether there is a calibration.", |show| flag(show.calibration.calibrated)),
    ("recording", "Whether a take is being recorded.", |show| flag(show.recording.is_some())),
    ("held", "Whether the operator holds the pose.", |show| flag(show.held)),
    ("editing", "Whether the pose editor has the avatar.", |show| flag(show.editing)),
    ("warnings", "Warnings that need the operator.", |show| Some(show.warnings.len() as f64)),
];

const OF_CAMERA: [Metric<CameraStatus>; 8] = [
    ("camera_connected", "Whether frames are arriving.", |camera| flag(camera.connected)),
    ("camera_sees_dancer", "Whether the latest frame shows the dancer.", |camera| flag(camera.sees_dancer)),
    ("camera_frames_total", "Frames that arrived.", |camera| Some(camera.frames as f64)),
    ("camera_dropped_frames_total", "Frames dropped by a busy worker.", |camera| Some(camera.dropped as f64)),
    ("camera_frame_rate_hertz", "Frames that arrive each second.", |camera| Some(camera.rate)),
    ("camera_model_seconds", "Median time that the pose model takes.", |camera| camera.network),
    ("camera_fit_pixels", "Distance from the keypoints to the fused skeleton.", |camera| camera.fit),
    ("camera_restarts_total", "Restarts of the worker.", |camera| Some(camera.restarts as f64)),
];

pub fn report(desk: &Desk, _: Nothing) -> Result<impl IntoResponse + use<>> {
    let (status, mut text) = (desk.engine.status(), String::new());
    let cameras: Vec<_> = status.cameras.iter().map(|camera| (label(&camera.name), camera)).collect();
    OF_SHOW.iter().for_each(|metric| write(&mut text, metric, &[(String::new(), &status)]));
    OF_CAMERA.iter().for_each(|metric| write(&mut text, metric, &cameras));
    Ok(([("content-type", "text/plain; version=0.0.4; charset=utf-8")], text))
}

fn flag(value: bool) -> Option<f64> {
    Some(value.into())
}

fn label(camera: &str) -> String {
    format!("{{camera=\"{}\"}}", camera.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

fn write<Of>(text: &mut String, (name, meaning, value): &Metric<Of>, subjects: &[(String, &Of)]) {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    *text += &format!("# HELP duetcap_{name} {meaning}\n# TYPE duetcap_{name} {kind}\n");
    for (labels, subject) in subjects {
        text.extend(value(subject).map(|value| format!("duetcap_{name}{labels} {value}\n")));
    }
}
