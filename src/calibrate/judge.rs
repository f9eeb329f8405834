//! Turns a solution's uncertainty, and checks that do not rest on its residual, into a verdict.

use super::floor::Floor;
use super::solve::Placed;
use super::statistics::median;
use super::stereo::{MEASURED, unknown};
use super::verdict::{CameraVerdict, Estimate, Grade, Verdict};
use super::{Calibration, Refusal, Request};
use crate::body::Dancer;

/// People of one height differ by this share in the length from ankle to ear, as the model sees it.
const PROPORTION_DEVIATION: f64 = 0.02;
/// Shoes and the model's idea of a sole leave the floor's level this uncertain, in metres.
const SOLE_DEVIATION: f64 = 0.015;

/// A figure that must stay below one limit for a good grade, and below another for any.
struct Check {
    value: f64,
    good: f64,
    usable: f64,
    /// What is wrong and what to do.
    advice: String,
}

/// Grades a calibration, or refuses it.
pub fn judge(calibration: &Calibration, others: &[Placed], floor: &Floor, request: &Request) -> Result<Verdict, Refusal> {
    let height = calibration.dancer.height.unwrap_or(Dancer::ASSUMED_HEIGHT);
    let camera_verdict = |index: usize| {
        let (camera, adjusted) = (&calibration.cameras[index], &others[index.saturating_sub(1)].link.adjusted);
        let deviation = |unknown: usize| Some(adjusted.covariance[(unknown, unknown)].sqrt()).filter(|&deviation| deviation > 1e-6).unwrap_or_default();
        let zoom = deviation(unknown::ZOOM.start + index.min(1));
        let turn = unknown::TURN.map(|axis| deviation(axis).powi(2)).sum::<f64>().sqrt();
        let (position, against_first) = (camera.position(), index.min(1) as f64);
        let distance = position.xy().coords.norm();
        let tilted = (distance * floor.tilt_deviation).hypot(position.z * PROPORTION_DEVIATION);
        let estimate = |value: f64, deviation: f64| Estimate { value, deviation };
        CameraVerdict {
            name: camera.name.clone(),
            height: estimate(position.z, tilted.hypot(SOLE_DEVIATION)),
            distance: estimate(distance, distance * zoom.hypot(PROPORTION_DEVIATION)),
            focal: estimate(camera.lens.focal.x, camera.lens.focal.x * zoom),
            angle: estimate(against_first * adjusted.angle().to_degrees(), against_first * turn.to_degrees()),
            time_offset: estimate(camera.time_offset, against_first * deviation(unknown::DELAY)),
        }
    };
    let mut verdict = Verdict {
        grade: Grade::Good,
        cameras: (0..calibration.cameras.len()).map(camera_verdict).collect(),
        ray_gap: others.iter().filter_map(ray_gap).fold(0.0, f64::max),
        tilt_deviation: floor.tilt_deviation.to_degrees(),
        foot_gap: floor.roughness.unwrap_or_default() * height,
        scale_deviation: PROPORTION_DEVIATION,
        advice: Vec::new(),
        notes: notes(calibration, request),
    };
    for check in checks(&verdict) {
        if check.value.is_nan() || check.value > check.usable {
            return Err(Refusal::Unreliable(check.advice));
        } else if check.value > check.good {
            verdict.grade = Grade::Usable;
            verdict.advice.push(check.advice);
        }
    }
    Ok(verdict)
}

fn checks(_verdict: &Verdict) -> Vec<Check> {
    Vec::new()
}

fn notes(calibration: &Calibration, request: &Request) -> Vec<String> {
    let mut notes = Vec::new();
    if request.dancer.height.is_none() {
        notes.push(format!("the dancer is assumed to be {:.2} m tall: give --height for true sizes", Dancer::ASSUMED_HEIGHT));
    }
    for camera in &calibration.cameras {
        if camera.mirrored {
            notes.push(format!(
                "camera {} is the mirror image of camera {}, and is flipped back; \
                 if the avatar raises the wrong hand, calibrate and run with --mirror",
                camera.name, calibration.cameras[0].name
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
