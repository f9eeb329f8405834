//! How far a calibration can be trusted, in figures and in plain words.

use std::fmt;

use serde::Serialize;

/// The overall judgement. Anything worse is a [`Refusal`](super::Refusal).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// Fit for a show.
    Good,
    /// It will track, and the advice says how to do better.
    Usable,
}

/// A result with its standard deviation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The likeliest value.
    pub value: f64,
    /// The standard deviation; zero for a value that was given.
    pub deviation: f64,
}

/// What was found of one camera.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CameraVerdict {
    /// The feed's name.
    pub name: String,
    /// Metres above the floor.
    pub height: Estimate,
    /// Metres along the floor to the middle of the dance.
    pub distance: Estimate,
    /// In pixels.
    pub focal: Estimate,
    /// Degrees from the first camera's line of sight to the dancer. The deviation is that of the whole rotation.
    pub angle: Estimate,
    /// Seconds added to its times.
    pub time_offset: Estimate,
}

/// The judgement of a calibration.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// The overall judgement.
    pub grade: Grade,
    /// Each camera, in order.
    pub cameras: Vec<CameraVerdict>,
    /// The median distance in metres between the two rays to a landmark.
    pub ray_gap: f64,
    /// The standard deviation of the floor's tilt, in degrees.
    pub tilt_deviation: f64,
    /// The median distance in metres between the floor and the lower foot.
    pub foot_gap: f64,
    /// The standard deviation of the scale, as a share.
    pub scale_deviation: f64,
    /// What kept the grade from being good, and what to do about it.
    pub advice: Vec<String>,
    /// What else the operator should know.
    pub notes: Vec<String>,
}

impl Estimate {
    fn text(&self, factor: f64, decimals: usize, unit: &str) -> String {
        let (value, deviation) = (self.value * factor, self.deviation * factor);
        if deviation == 0.0 {
            return format!("{value:.decimals$}{unit} (given)");
        }
        format!("{value:.decimals$} ± {deviation:.decimals$}{unit}")
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.grade {
            Grade::Good => writeln!(out, "The calibration is good.")?,
            Grade::Usable => writeln!(out, "The calibration is usable, but could be better.")?,
        }
        for (index, camera) in self.cameras.iter().enumerate() {
            let [height, distance] = [camera.height, camera.distance].map(|metres| metres.text(1.0, 2, " m"));
            let (name, focal) = (&camera.name, camera.focal.text(1.0, 0, " px"));
            writeln!(out, "  Camera {name}: {height} high, {distance} from the dancer, focal length {focal}")?;
            if index > 0 {
                let (angle, offset) = (camera.angle.text(1.0, 1, "°"), camera.time_offset.text(1e3, 0, " ms"));
                writeln!(out, "    {angle} round from camera {}, time offset {offset}", self.cameras[0].name)?;
            }
        }
        let [foot_gap, ray_gap] = [self.foot_gap, self.ray_gap].map(|metres| metres * 1e3);
        writeln!(
            out,
            "  Floor: level to ± {:.1}°, with the feet typically {foot_gap:.0} mm from it",
            self.tilt_deviation
        )?;
        writeln!(out, "  Scale: ± {:.0} %, if the dancer's height is right", self.scale_deviation * 100.0)?;
        write!(out, "  Fit: the cameras' rays typically pass {ray_gap:.0} mm apart")?;
        self.advice.iter().chain(&self.notes).try_for_each(|line| write!(out, "\n  - {line}"))
    }
}
