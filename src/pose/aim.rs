//! Chooses each frame's strip, from where a camera last saw the dancer.

use super::sample::Grid;
use super::strip::Strip;
use crate::body::{Joint, PerJoint};
use crate::view::{Keypoint, Sighting};

/// The input's pixels kept on each side of a landmark: enough for fingertips, and for a change of
/// speed within [`INTERVAL`] seconds. A longer wait for a frame gets more.
const MARGIN: f32 = 32.0;
const INTERVAL: f64 = 1.0 / 30.0;
/// Below this peak a landmark may be a guess. Its margin grows, at no peak by about an arm's length,
/// so that a limb which the model has missed is not left out for ever.
const SURE: f32 = 0.4;
const REACH: f32 = 60.0;
/// A landmark that is found this near to a cut, in the input's pixels, may really lie past it.
const CLEARANCE: f32 = 12.0;

pub struct Aim {
    /// The times and the landmarks of the last two frames, oldest first, if they showed the dancer.
    recent: [Option<(f64, PerJoint<Keypoint>)>; 2],
    strip: Strip,
}

impl Aim {
    pub fn new() -> Self {
        Self { recent: [None; 2], strip: Strip::WHOLE }
    }

    pub fn record(&mut self, time: f64, sighting: Option<&Sighting>) {
        self.recent = [self.recent[1], sighting.map(|sighting| (time, sighting.keypoints))];
    }

    /// The strip that holds the landmarks where they last were, and where they will be at a time.
    pub fn strip(&mut self, grid: &Grid, time: f64) -> Strip {
        self.strip = self.needed(grid, time).map_or(Strip::WHOLE, |needed| self.strip.following(&needed));
        self.strip.clone()
    }

    fn needed(&self, grid: &Grid, time: f64) -> Option<Strip> {
        let [(earlier, before), (later, last)] = [self.recent[0].as_ref()?, self.recent[1].as_ref()?];
        let (step, wait) = (Some(later - earlier).filter(|&step| step > 0.0)?, time - later);
        Some(Strip::holding(Joint::ALL.map(|joint| {
            let [from, to] = [before, last].map(|points| grid.point(points[joint].pixel).x);
            let next = to + (to - from) * (wait / step) as f32;
            let margin = MARGIN * (wait / INTERVAL).max(1.0) as f32 + REACH * (1.0 - last[joint].peak / SURE).max(0.0);
            to.min(next) - margin..to.max(next) + margin
        })))
    }
}

/// Whether the whole of the body that was found in a strip lies clear of its cuts.
pub fn is_clear(sighting: &Sighting, grid: &Grid, strip: &Strip) -> bool {
    let columns = sighting.keypoints.0.iter().map(|point| grid.point(point.pixel).x);
    strip.contains(&Strip::holding(columns.map(|column| column - CLEARANCE..column + CLEARANCE)))
}

#[cfg(test)]
mod tests {
    use nalgebra::{Point2, Vector2};

    use super::*;
    use crate::view::Crop;

    /// A crop whose input's pixels are the frame's.
    const CROP: Crop = Crop { centre: Point2::new(128.0, 128.0), up: Vector2::new(0.0, -128.0) };

    /// A dancer in the middle, whose left wrist is in this column and has this peak.
    fn reaching(column: f32, peak: f32) -> Sighting {
        let mut keypoints = PerJoint::from_fn(|_| Keypoint { pixel: CROP.centre, peak: 1.0, ..Keypoint::default() });
        (keypoints[Joint::LeftWrist].pixel.x, keypoints[Joint::LeftWrist].peak) = (column, peak);
        Sighting { score: 1.0, crop: CROP, keypoints }
    }

    fn columns_after(sightings: [Option<Sighting>; 2], interval: f64) -> std::ops::Range<usize> {
        let mut aim = Aim::new();
        aim.record(0.0, sightings[0].as_ref());
        aim.record(interval, sightings[1].as_ref());
        aim.strip(&Grid::new(&CROP, 256, false), 2.0 * interval).columns()
    }

    #[test]
    fn a_strip_leads_a_moving_hand_and_allows_for_a_doubtful_one() {
        let end = |columns: [f32; 2], peak| columns_after(columns.map(|at| Some(reaching(at, peak))), 0.03).end;
        assert_eq!(end([160.0, 160.0], 1.0), 192);
        assert_eq!(end([130.0, 160.0], 1.0), 224);
        assert_eq!(end([160.0, 160.0], 0.2), 224);
    }

    #[test]
    fn a_dancer_just_found_and_a_slow_or_stuck_clock_get_the_whole_crop() {
        let still = || Some(reaching(128.0, 1.0));
        assert_eq!(columns_after([None, still()], 0.03), 0..256);
        assert_eq!(columns_after([still(), still()], 0.2), 0..256);
        assert_eq!(columns_after([still(), still()], 0.0), 0..256);
    }

    #[test]
    fn a_hand_at_a_cut_is_not_clear_but_one_at_the_crops_own_edge_is() {
        let (grid, strip) = (Grid::new(&CROP, 256, false), Strip::holding(Some(0.0..200.0)));
        assert_eq!([195.0, 180.0, 2.0].map(|at| is_clear(&reaching(at, 1.0), &grid, &strip)), [false, true, true]);
    }
}
