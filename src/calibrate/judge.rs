//! Turns a solution's uncertainty, and checks that do not rest on its residual, into a verdict.

use nalgebra::Vector3;

use super::adjust::Adjusted;
use super::figure::{Figure, Posture};
use super::floor::Floor;
use super::placed::Placed;
use super::statistics::median;
use super::stereo::{MEASURED, unknown};
use super::verdict::{CameraVerdict, Estimate, Grade, Verdict};
use super::{Calibration, Refusal, Request};
use crate::body::Dancer;
use crate::body::Joint::Pelvis;
use crate::camera::Camera;
use crate::fuse;

/// People of one height differ by this share in the length from ankle to ear, as the model sees it.
const PROPORTION_DEVIATION: f64 = 0.02;
/// Shoes and the model's idea of a sole leave the floor's level this uncertain, in metres.
const SOLE_DEVIATION: f64 = 0.015;
/// The model's errors that no length of take averages away, added to the formal deviations: of the
/// rotation in radians, of the focal length as a share, and of the time offset in seconds.
const TURN_FLOOR: f64 = 0.013;
const ZOOM_FLOOR: f64 = 0.045;
const DELAY_FLOOR: f64 = 0.002;
/// The usual length from shoulder to wrist between the model's landmarks, as a share of standing height.
const ARM_SHARE: f64 = 0.28;

/// A figure that must stay below one limit for a good grade, and below another for any.
struct Check {
    value: f64,
    limits: [f64; 2],
    /// What is wrong and what to do.
    advice: String,
}

/// Grades a calibration, or refuses it.
pub fn judge(
    calibration: &Calibration,
    others: &[Placed],
    floor: &Floor,
    request: &Request,
) -> Result<Verdict, Refusal> {
    let height = calibration.dancer.height.unwrap_or(Dancer::ASSUMED_HEIGHT);
    let cameras = calibration.cameras.iter().enumerate().map(|(index, camera)| {
        camera_verdict(camera, index.min(1), &others[index.saturating_sub(1)].link.adjusted, floor)
    });
    let unsteadiness = unsteadiness(&others[0].figure, &floor.up);
    let mut verdict = Verdict {
        grade: Grade::Good,
        cameras: cameras.collect(),
        ray_gap: others.iter().filter_map(ray_gap).fold(0.0, f64::max),
        tilt_deviation: floor.tilt_deviation.to_degrees(),
        foot_gap: floor.roughness.unwrap_or_default() * height,
        scale_deviation: PROPORTION_DEVIATION.hypot(unsteadiness / 2.0),
        advice: Vec::new(),
        notes: notes(calibration, request),
    };
    let lengths = others[0].figure.lengths().ok_or(Refusal::NoFloor)?;
    let arm_error = ((lengths.upper_arm + lengths.forearm) / height / ARM_SHARE).ln().abs();
    for Check { value, limits: [good, usable], advice } in checks(&verdict, unsteadiness, arm_error) {
        if value.is_nan() || value > usable {
            return Err(Refusal::Unreliable(advice));
        } else if value > good && !verdict.advice.contains(&advice) {
            verdict.grade = Grade::Usable;
            verdict.advice.push(advice);
        }
    }
    Ok(verdict)
}

/// Describes the camera that is this `side` (0 or 1) of an adjustment.
fn camera_verdict(camera: &Camera, side: usize, adjusted: &Adjusted, floor: &Floor) -> CameraVerdict {
    let variance = |unknown: usize| adjusted.covariance[(unknown, unknown)];
    let zoom = variance(unknown::ZOOM.start + side).sqrt();
    let zoom = if zoom < 1e-6 { 0.0 } else { zoom.hypot(ZOOM_FLOOR) };
    let turn = unknown::TURN.map(variance).sum::<f64>().sqrt().hypot(TURN_FLOOR);
    let delay = variance(unknown::DELAY).sqrt().hypot(DELAY_FLOOR);
    let position = camera.position();
    let distance = position.xy().coords.norm();
    let lift = (distance * floor.tilt_deviation).hypot(position.z * PROPORTION_DEVIATION).hypot(SOLE_DEVIATION);
    let against_first =
        |value: f64, deviation: f64| Estimate { value: value * side as f64, deviation: deviation * side as f64 };
    CameraVerdict {
        name: camera.name.clone(),
        height: Estimate { value: position.z, deviation: lift },
        distance: Estimate { value: distance, deviation: distance * zoom.hypot(PROPORTION_DEVIATION) },
        focal: Estimate { value: camera.lens.focal.x, deviation: camera.lens.focal.x * zoom },
        angle: against_first(adjusted.angle().to_degrees(), turn.to_degrees()),
        time_offset: against_first(camera.time_offset, delay),
    }
}

fn checks(verdict: &Verdict, unsteadiness: f64, arm_error: f64) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut check =
        |value: f64, limits: [f64; 2], advice: &str| checks.push(Check { value, limits, advice: advice.to_owned() });
    let disagree = "the cameras disagree about the dancer: use more light and closer-fitting clothes, keep others \
                    out of view, and do not touch the cameras";
    check(verdict.ray_gap, [0.028, 0.05], disagree);
    let floor = "the floor is uncertain: walk to all four sides of a flat stage, with the feet in view";
    check(verdict.tilt_deviation, [2.2, 5.0], floor);
    check(verdict.foot_gap, [0.025, 0.06], floor);
    check(unsteadiness, [0.05, 0.12], "the dancer's size changes across the stage: turn zoom and auto-framing off");
    check(arm_error, [0.15, 0.35], "the dancer's arms do not fit the body's height: hold them out wide while turning");
    for CameraVerdict { name, height, focal, angle, .. } in &verdict.cameras {
        let turn = format!("the direction of camera {name} is uncertain: use more of the stage, and face every way");
        check(angle.deviation, [2.2, 6.0], &turn);
        let zoom = format!("the lens of camera {name} is uncertain: walk towards it and away, or give --lenses");
        check(focal.deviation / focal.value, [0.085, f64::INFINITY], &zoom);
        let place = format!("camera {name} comes out at a height of {:.2} m: {floor}", height.value);
        check(-height.value, [0.0, 0.15], &place);
        check(height.value, [6.0, 15.0], &place);
    }
    checks
}

/// The largest share by which the dancer is taller on one side of the stage than on the other.
fn unsteadiness(figure: &Figure, up: &Vector3<f64>) -> f64 {
    let difference = |direction: Vector3<f64>| {
        let middle = median(figure.path(Pelvis).map(|point| point.coords.dot(&direction)))?;
        let beyond =
            |posture: &Posture| posture.joints[Pelvis].is_some_and(|point| point.coords.dot(&direction) > middle);
        let (far, near) = figure.postures.iter().cloned().partition(beyond);
        Some((Figure { postures: far }.stature()? / Figure { postures: near }.stature()?).ln().abs())
    };
    let across = up.cross(&Vector3::z());
    [across, up.cross(&across)].into_iter().filter_map(difference).fold(0.0, f64::max)
}

fn notes(calibration: &Calibration, request: &Request) -> Vec<String> {
    let mut notes = Vec::new();
    if request.dancer.height.is_none() {
        notes.push(format!(
            "the dancer is assumed to be {:.2} m tall: give --height for true sizes",
            Dancer::ASSUMED_HEIGHT
        ));
    }
    for camera in &calibration.cameras {
        if camera.mirrored {
            notes.push(format!(
                "camera {} is the mirror image of camera {}, and is flipped back; \
                 if the avatar raises the wrong hand, calibrate and run with --mirror",
                camera.name, calibration.cameras[0].name
            ));
        }
        let lag = calibration.cameras.iter().map(|other| other.time_offset - camera.time_offset).fold(0.0, f64::max);
        if request.live && lag > fuse::LATEST {
            notes.push(format!(
                "camera {} lags by {lag:.1} s, too late to help a live pose: lower its buffering, and calibrate again",
                camera.name
            ));
        }
        if camera.time_drift != 0.0 {
            let (name, gain) = (&camera.name, camera.time_drift * 60.0);
            notes.push(format!("the clock of camera {name} drifts, and is corrected by {gain:+.2} s a minute"));
        }
    }
    notes
}

/// The median distance in metres between the two rays to a landmark.
fn ray_gap(placed: &Placed) -> Option<f64> {
    let meetings = placed.link.pairs.iter().map(|pair| placed.link.adjusted.stereo.meetings(pair));
    let landmarks = meetings.flat_map(|meetings| MEASURED.map(|joint| meetings[joint])).flatten();
    median(landmarks.map(|met| met.miss.abs() * met.tolerance * placed.scale))
}
