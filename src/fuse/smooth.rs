//! Offline fusion, which may use what comes after each instant.
//!
//! A forward pass runs the live filter, and a backward pass carries what later views showed to the
//! earlier poses. Both then run again, with each view's sides and outliers judged against the
//! smoothed motion in place of a prediction. A long take is cut into overlapping pieces, so that
//! memory stays flat.

use super::belief::Hindsight;
use super::figure::Figure;
use super::lengths::Lengths;
use super::limbs::{Points, mix, ramp};
use super::observation::Observation;
use super::track::{Context, PATIENCE, Track};
use super::{Fuser, RETURN, Settings};
use crate::body::{Dancer, Skeleton, Tracking};
use crate::camera::Camera;
use crate::view::View;

/// Seconds in a piece, and seconds of views on each side that settle its ends.
const PIECE: f64 = 20.0;
const MARGIN: f64 = 3.0;
/// The most seconds of being seen that the bones are measured over.
const MEASURING_TIME: f64 = 120.0;
/// A fourth pass changes nothing that can be measured.
const PASSES: usize = 3;

/// The smoothed pose at the time of one view.
#[derive(Clone)]
struct Knot {
    time: f64,
    points: Points,
    velocities: Points,
    figure: Figure,
    tracking: Tracking,
}

/// The skeleton at each of these rising times on the engine's clock, from a whole take's views.
pub fn smooth(
    cameras: &[Camera],
    dancer: Dancer,
    settings: &Settings,
    views: &[View],
    times: &[f64],
) -> Vec<Option<Skeleton>> {
    let mut views: Vec<_> =
        views.iter().filter_map(|view| Some((cameras.get(view.camera)?.engine_time(view.time), view))).collect();
    views.sort_by(|a, b| a.0.total_cmp(&b.0));
    let lengths = measure(cameras, dancer, settings, views.iter().map(|(_, view)| *view));

    let mut skeletons = Vec::with_capacity(times.len());
    let mut last: Option<Knot> = None;
    for piece in times.chunk_by(|a, b| (a / PIECE).floor() == (b / PIECE).floor()) {
        let [from, to] = [piece[0] - MARGIN, piece[piece.len() - 1] + MARGIN]
            .map(|limit| views.partition_point(|(time, _)| *time < limit));
        let observe = |(_, view): &(f64, &View)| Observation::new(view, &cameras[view.camera], &settings.terms);
        let observations: Vec<_> = views[from..to].iter().filter_map(observe).collect();
        let knots = (0..PASSES).fold(Vec::new(), |guide, _| pass(&observations, &guide, &lengths, settings));
        skeletons.extend(piece.iter().map(|&time| {
            let mut knot = at(&knots, time).or_else(|| last.clone().map(|last| last.held(time)))?;
            // The feet are planted on the final motion, in one run through all the pieces.
            let seconds = last.as_ref().map_or(0.0, |last| time - last.time);
            knot.figure.contacts = last.as_ref().map(|last| last.figure.contacts).unwrap_or_default();
            knot.figure.step(&knot.points, &knot.velocities, lengths.height, seconds);
            let knot = last.insert(knot);
            Some(knot.figure.skeleton(time, knot.points, knot.tracking, &lengths, settings))
        }));
    }
    skeletons
}

/// The dancer's lengths from far more of the take than a live show can wait for.
fn measure<'a>(
    cameras: &[Camera],
    dancer: Dancer,
    settings: &Settings,
    views: impl Iterator<Item = &'a View>,
) -> Lengths {
    let mut fuser = Fuser::new(cameras.to_vec(), dancer, *settings);
    fuser.lengths = Lengths::new(dancer, MEASURING_TIME);
    for view in views {
        if fuser.dancer().lengths.is_some() {
            break;
        }
        fuser.push(view);
    }
    Lengths::new(fuser.lengths().measured(), 0.0)
}

/// One pass forwards and one back.
fn pass(observations: &[Observation], guide: &[Knot], lengths: &Lengths, settings: &Settings) -> Vec<Knot> {
    let (mut tracks, mut lengths) = (Vec::<Track>::new(), lengths.clone());
    for observation in observations {
        let guide = at(guide, observation.time).map(|knot| knot.points);
        tracks.extend(Track::after(
            tracks.last(),
            observation.clone(),
            Context { guide, lengths: &mut lengths, settings },
        ));
    }
    let (mut knots, mut hindsight) = (Vec::<Knot>::with_capacity(tracks.len()), Hindsight::default());
    for (index, track) in tracks.iter().enumerate().rev() {
        let (mut figure, next) = (track.figure.clone(), tracks.get(index + 1).filter(|next| next.continues));
        hindsight = next
            .and_then(|next| hindsight.before(&track.belief, &next.belief, next.time - track.time, settings.smoothing))
            .unwrap_or_default();
        if let Some(later) = next.and(knots.last()) {
            figure.extremities.look_back(&later.figure.extremities, later.time - track.time);
        }
        let (points, velocities) = hindsight.apply(&track.belief);
        knots.push(Knot { time: track.time, points, velocities, figure, tracking: track.tracking(track.time) });
    }
    knots.reverse();
    knots
}

/// The pose at any time from just before the first knot on.
fn at(knots: &[Knot], time: f64) -> Option<Knot> {
    let next = knots.partition_point(|knot| knot.time <= time);
    let Some(before) = knots[..next].last() else {
        return knots.first().filter(|first| first.time - time <= PATIENCE).map(|first| Knot { time, ..first.clone() });
    };
    let mut knot = before.clone().held(time);
    if let Some(after) = knots.get(next) {
        let gap = after.time - before.time;
        let lost = gap > PATIENCE;
        let share = if lost { ramp(after.time - time, gap.min(RETURN), 0.0) } else { (time - before.time) / gap };
        knot.points = mix(&before.points, &after.points, share);
        knot.velocities = mix(&before.velocities, &after.velocities, share);
    }
    Some(knot)
}

impl Knot {
    /// The same pose at a later time.
    fn held(self, time: f64) -> Self {
        Self { time, tracking: if time - self.time > PATIENCE { Tracking::Lost } else { self.tracking }, ..self }
    }
}
