//! One camera's sightings over time, smoothed and read at any instant.

use nalgebra::{Point2, Vector2, Vector3};

use super::statistics::median;
use crate::body::{Joint, PerJoint};
use crate::view::{Keypoint, Sighting, View};

/// Both cameras are smoothed by a Gaussian about one frame wide. Plain interpolation would quieten
/// the noise most between frames, and pull the time offset to half a frame.
const KERNEL_FRAMES: f64 = 0.8;
/// The narrowest kernel in seconds, so that cameras of unequal rates are smoothed alike.
const KERNEL_FLOOR: f64 = KERNEL_FRAMES / 30.0;
/// Frames further from an instant than this many kernel widths have no say in it.
const KERNEL_REACH: f64 = 3.2;
/// The law of a landmark's error, in halves of the crop's side. Its constants maximise the
/// likelihood of how far the rays of true cameras miss.
const USUAL_NOISE: f64 = 0.008;
const USUAL_SPREAD: f64 = 0.04;
const DOUBT_GROWTH: f64 = 1.8;
const HIDDEN_GROWTH: f64 = 0.45;
/// The share of a landmark's scatter in time that adds to its variance, fitted with that law.
const SCATTER_SHARE: f64 = 0.4;
/// Below this score the model doubts that it looks at a person.
const SCORE_FLOOR: f32 = 0.5;

/// One landmark at one instant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    /// Where it is in the image.
    pub pixel: Point2<f64>,
    /// Pixels per second.
    pub velocity: Vector2<f64>,
    /// The expected error along each axis, in pixels.
    pub noise: f64,
    /// The model's own 3D estimate: see [`Keypoint::local`].
    pub local: Vector3<f64>,
    /// Whether it lies inside the picture.
    pub inside: bool,
}

/// The dancer's size in the picture against the model's own 3D skeleton, which no pose changes.
pub fn pixels_per_metre(marks: &PerJoint<Mark>) -> f64 {
    let pixels: f64 = marks.0.iter().map(|mark| (mark.pixel - marks[Joint::Pelvis].pixel).norm()).sum();
    (pixels / marks.0.iter().map(|mark| mark.local.xy().norm()).sum::<f64>().max(1e-6)).max(1.0)
}

/// The sightings of one camera, in order of time.
#[derive(Clone, Debug)]
pub struct Track {
    /// The width and height of the frames.
    pub size: [u32; 2],
    /// The typical seconds between sightings.
    pub interval: f64,
    sightings: Vec<(f64, Sighting)>,
}

impl Track {
    /// Gathers one camera's sightings, flipped if the feed is mirrored. None if there are too few.
    pub fn new<'a>(views: impl IntoIterator<Item = &'a View>, camera: usize, mirrored: bool) -> Option<Self> {
        let mut views: Vec<_> = views.into_iter().filter(|view| view.camera == camera && is_usable(view)).collect();
        views.sort_by(|a, b| a.time.total_cmp(&b.time));
        views.dedup_by_key(|view| view.time);
        let size = views.last()?.size;
        let sighting = |view: &View| if mirrored { view.mirrored().sighting } else { view.sighting.clone() };
        let same_size = views.into_iter().filter(|view| view.size == size);
        let sightings: Vec<_> = same_size.filter_map(|view| Some((view.time, sighting(view)?))).collect();
        let interval = median(sightings.windows(2).map(|pair| pair[1].0 - pair[0].0))?;
        Some(Self { size, interval, sightings })
    }

    /// The times of the sightings, on the camera's own clock.
    pub fn times(&self) -> impl DoubleEndedIterator<Item = f64> + ExactSizeIterator {
        self.sightings.iter().map(|(time, _)| *time)
    }

    /// The first and the last of those times.
    pub fn span(&self) -> [f64; 2] {
        [self.sightings[0].0, self.sightings[self.sightings.len() - 1].0]
    }

    /// The seconds for which the dancer was seen.
    pub fn seconds(&self) -> f64 {
        self.interval * self.sightings.len() as f64
    }

    /// The landmarks at a time, by a weighted straight-line fit. None without a sighting on each side.
    pub fn at(&self, time: f64) -> Option<PerJoint<Mark>> {
        let width = (KERNEL_FRAMES * self.interval).max(KERNEL_FLOOR);
        let [start, end] = [-1.0, 1.0]
            .map(|side| self.sightings.partition_point(|(seen, _)| *seen < time + side * KERNEL_REACH * width));
        let near = &self.sightings[start..end];
        if near.first()?.0 >= time || near.last()?.0 <= time {
            return None;
        }
        let mut weights: Vec<_> = near.iter().map(|(seen, _)| (-0.5 * ((seen - time) / width).powi(2)).exp()).collect();
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let terms = || near.iter().zip(&weights).map(|((seen, sighting), &weight)| (weight, seen - time, sighting));
        let mean_time: f64 = terms().map(|(weight, delay, _)| weight * delay).sum();
        let time_variance: f64 = terms().map(|(weight, delay, _)| weight * (delay - mean_time).powi(2)).sum();

        Some(PerJoint::from_fn(|joint| {
            let mut mark = Mark::default();
            for (weight, delay, sighting) in terms() {
                let point = &sighting.keypoints[joint];
                mark.pixel += weight * point.pixel.coords.cast();
                mark.velocity += weight * (delay - mean_time) / time_variance * point.pixel.coords.cast();
                mark.local += weight * point.local.cast();
                mark.noise += weight * noise(point, sighting);
            }
            mark.pixel -= mark.velocity * mean_time;
            let stray = |delay: f64, sighting: &Sighting| {
                (sighting.keypoints[joint].pixel.cast() - (mark.pixel + mark.velocity * delay)).norm_squared()
            };
            let scatter: f64 = terms().map(|(weight, delay, sighting)| weight * stray(delay, sighting)).sum();
            mark.noise = (mark.noise.powi(2) + SCATTER_SHARE * scatter).sqrt();
            mark.inside = (0..2).all(|axis| (0.0..f64::from(self.size[axis])).contains(&mark.pixel[axis]));
            mark
        }))
    }
}

/// Whether a view shows a person, in numbers that can be computed with.
pub fn is_usable(view: &View) -> bool {
    let finite = |point: &Keypoint| {
        (point.pixel.coords.sum() + point.local.sum() + point.spread + point.peak + point.visibility).is_finite()
    };
    let sound = |sighting: &Sighting| sighting.score >= SCORE_FLOOR && sighting.keypoints.0.iter().all(finite);
    view.time.is_finite() && view.sighting.as_ref().is_some_and(sound)
}

/// The expected error of a landmark in pixels. It is the same law for every landmark.
fn noise(point: &Keypoint, sighting: &Sighting) -> f64 {
    let crop = f64::from(sighting.crop.up.norm()).max(1.0);
    let (blur, doubt) = (f64::from(point.spread) / crop / USUAL_SPREAD, f64::from(1.0 - point.peak.clamp(0.0, 1.0)));
    let hidden = f64::from(1.0 - point.visibility.clamp(0.0, 1.0));
    USUAL_NOISE * crop * blur.clamp(0.5, 4.0).powi(2) * (DOUBT_GROWTH * doubt + HIDDEN_GROWTH * hidden).exp()
}
