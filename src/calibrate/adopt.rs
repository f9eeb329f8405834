//! Makes a saved calibration fit today's feeds: their order, a level world, and their dancer.

use nalgebra::{Isometry3, Vector3};

use super::figure::Figure;
use super::floor::{Floor, Footing};
use super::sample::Sample;
use super::{Calibration, Refusal, coverage};
use crate::body::Dancer;
use crate::camera::Camera;
use crate::view::View;

/// A few seconds of dancing fix up to within this many radians, and the floor to within this many
/// metres. A world that agrees so far was measured better than the dancer could, and is left alone.
const TILT_LIMIT: f64 = 0.14;
const LEVEL_LIMIT: f64 = 0.12;
/// Without the legs the limits are this many times wider, since the dancer may be seated.
const GUESS_SLACK: f64 = 5.0;
/// A dancer can lean by this many radians for a moment, or seem to while the model confuses the legs. With
/// the feet on the floor, such a lean counts against the world only after this many seconds.
const MOMENTARY_LEAN: f64 = 0.6;
const LEAN_SECONDS: f64 = 3.5;
/// Levelling waits until the dancer stands for this share of a sample.
const STANDING_SHARE: f64 = 0.6;
/// The cosine of the largest angle between up and the top of an upright camera's picture: 35°.
const UPRIGHT_COSINE: f64 = 0.82;
/// Another order is believed when it fits as a true calibration does, and this many times better.
const CLEARLY_BETTER: f64 = 2.5;
/// The misfit of a true calibration stays below this.
pub const SOUND_MISFIT: f64 = 1.3;
/// Sightings, about three seconds' worth, from which [`adopt`] can level another tool's world.
pub const LEVELLING_SIGHTINGS: usize = 180;

/// The calibration in the order that fits the dancer in these raw views, and levelled if it is not known to be.
pub fn adopt(calibration: &Calibration, views: &[View]) -> Calibration {
    let mut adopted = calibration.clone();
    adopted.cameras = reordered(&adopted.cameras, views.iter(), f64::MIN).unwrap_or(adopted.cameras);
    if !adopted.levelled
        && let Some(sample) = Sample::new(views.iter(), &adopted.cameras, [0, 1], f64::MIN)
        && let Some(cameras) = levelled(&adopted, &sample)
    {
        (adopted.cameras, adopted.levelled) = (cameras, true);
    }
    adopted
}

/// Adopts a calibration, and measures a dancer with its cameras. A height that is not given is measured too.
pub fn measure_dancer(calibration: &Calibration, views: &[View], height: Option<f64>) -> Result<Calibration, Refusal> {
    let adopted = adopt(&Calibration { dancer: Dancer { height, lengths: None }, ..calibration.clone() }, views);
    let names: Vec<_> = adopted.cameras.iter().map(|camera| camera.name.clone()).collect();
    coverage::tracks(views, &names)?;
    let sample = Sample::new(views.iter(), &adopted.cameras, [0, 1], f64::MIN);
    let figure = sample.filter(|sample| sample.misfit() < SOUND_MISFIT).ok_or(Refusal::Stale)?.figure();
    let dancer =
        Dancer { height: height.or(figure.stature()), lengths: Some(figure.lengths().ok_or(Refusal::NoFloor)?) };
    Ok(Calibration { dancer, ..adopted })
}

impl Calibration {
    /// Whether the cameras alone suggest that the world is not Z up with the floor at 0.
    pub fn needs_levelling(&self) -> bool {
        let stands = |camera: &Camera| {
            let up = camera.camera_from_world * Vector3::z();
            (0.4..8.0).contains(&camera.position().z) && up.y < -UPRIGHT_COSINE && up.x.abs() < TILT_LIMIT
        };
        !self.levelled && self.cameras.len() >= 2 && !self.cameras.iter().all(stands)
    }
}

/// The cameras with two of them exchanged, if that clearly fits better.
pub fn reordered<'a>(
    cameras: &[Camera],
    views: impl Iterator<Item = &'a View> + Clone,
    since: f64,
) -> Option<Vec<Camera>> {
    let misfit = |cameras: &[Camera]| {
        let each =
            (1..cameras.len()).map(|other| Some(Sample::new(views.clone(), cameras, [0, other], since)?.misfit()));
        each.collect::<Option<Vec<_>>>()?.into_iter().reduce(f64::max)
    };
    let limit = misfit(cameras).filter(|&misfit| misfit > SOUND_MISFIT)? / CLEARLY_BETTER;
    let exchanges = (0..cameras.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    exchanges
        .filter_map(|(a, b)| exchanged(cameras, a, b))
        .find(|cameras| misfit(cameras).is_some_and(|misfit| misfit < limit.min(SOUND_MISFIT)))
}

/// Feeds keep their names and sizes, and the first feed keeps the engine's clock.
fn exchanged(cameras: &[Camera], a: usize, b: usize) -> Option<Vec<Camera>> {
    let mut exchanged = cameras.to_vec();
    exchanged.swap(a, b);
    for (camera, feed) in exchanged.iter_mut().zip(cameras) {
        camera.name.clone_from(&feed.name);
        camera.lens = super::resized_lens(&camera.name, &camera.lens, feed.lens.size).ok()?;
    }
    super::calibration::use_first_clock(&mut exchanged);
    Some(exchanged)
}

/// The cameras in a level world in metres: the same cameras if theirs is one. None if the sample cannot tell.
pub fn levelled(calibration: &Calibration, sample: &Sample) -> Option<Vec<Camera>> {
    if sample.misfit() > 2.0 * SOUND_MISFIT {
        return None;
    }
    let (figure, height) = (sample.figure(), calibration.dancer.height.unwrap_or(Dancer::ASSUMED_HEIGHT));
    // Files do not state their unit, but units differ by powers of ten.
    let unit = figure.stature().map_or(1.0, |stature| 10_f64.powf((height / stature).log10().round()));
    let mut scaled = calibration.clone();
    scaled.cameras.iter_mut().for_each(|camera| camera.camera_from_world.translation.vector *= unit);
    let old_from_new = correction(&scaled, &figure.transformed(unit, &Isometry3::identity()), height)?;
    scaled.cameras.iter_mut().for_each(|camera| camera.camera_from_world *= old_from_new);
    Some(scaled.cameras)
}

/// The motion from a level world into the calibration's. None if the figure cannot tell.
fn correction(calibration: &Calibration, figure: &Figure, height: f64) -> Option<Isometry3<f64>> {
    let cameras = &calibration.cameras;
    let rotations: Vec<_> = cameras.iter().map(|camera| camera.camera_from_world.rotation.inverse()).collect();
    let footing = Footing::new(figure);
    let on_floor = footing.is_some_and(|footing| (footing.level * height).abs() < LEVEL_LIMIT);
    let (floor, slack) = match footing {
        Some(Footing { lean, .. }) if on_floor && lean < TILT_LIMIT => return Some(Isometry3::identity()),
        Some(Footing { lean, .. }) if on_floor && lean < MOMENTARY_LEAN && figure.seconds() < LEAN_SECONDS => {
            return None;
        }
        Some(_) => (Floor::fit(figure, &rotations).filter(|floor| floor.standing > STANDING_SHARE)?, 1.0),
        None => (Floor::guess(figure, &rotations, height).filter(|_| calibration.needs_levelling())?, GUESS_SLACK),
    };
    // Under cameras that stand upright in their world, a dancer who does not is lying or on their hands.
    let upright = |camera: &Camera| (camera.camera_from_world * Vector3::z()).y < -UPRIGHT_COSINE;
    if cameras.iter().all(upright) && floor.up.z < UPRIGHT_COSINE {
        None
    } else if floor.up.angle(&Vector3::z()) > slack * TILT_LIMIT {
        Some(floor.world_from_figure(&cameras[0].position()).inverse())
    } else {
        let lift = if floor.centre.z.abs() > slack * LEVEL_LIMIT { floor.centre.z } else { 0.0 };
        Some(Isometry3::translation(0.0, 0.0, lift))
    }
}
