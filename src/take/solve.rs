//! A take's motion: as it was fused in the show, or solved again from the keypoints.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tracing::info;

use super::{Setup, Take};
use crate::body::{Dancer, Skeleton};
use crate::calibrate::{self, Calibration, Collector, LEVELLING_SIGHTINGS, Request};
use crate::camera::Camera;
use crate::formats::calibration::{self, Feed};
use crate::fuse::{self, Fuser};
use crate::output::Tracked;
use crate::view::View;

/// Seconds of views on each side of the rows, in which the solver settles.
const MARGIN: f64 = 3.0;
/// Times that differ by less than this many seconds are the same.
const SLACK: f64 = 1e-6;

/// Which calibration to solve with.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Cameras {
    /// The show's, with its changes.
    #[default]
    Recorded,
    /// The one in this file.
    File(PathBuf),
    /// A new one, from all the dancing in the take.
    Solved,
}

/// What to make of a take.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// Where to start, in seconds from the first frame.
    pub start: f64,
    /// Where to end, likewise.
    pub end: Option<f64>,
    /// Rows a second, in place of the first camera's rate.
    pub rate: Option<f64>,
    /// Whether to solve again, with each frame seeing the frames after it too.
    pub smooth: bool,
    /// Any but the show's own calibration also solves again.
    pub cameras: Cameras,
}

impl Take {
    /// The edited motion at a steady rate, and the time in the take at which its clock starts.
    pub fn motion(&self, edit: &Edit) -> Result<(Tracked, f64)> {
        // A show solves whenever any camera delivers, so the rows take the first camera's rate instead.
        let frames: Vec<f64> = self.views.iter().filter(|view| view.camera == 0).map(|view| view.time).collect();
        let ends = [frames.first(), frames.last()].into_iter().flatten().copied();
        let ends =
            ends.chain([self.skeletons.first(), self.skeletons.last()].into_iter().flatten().map(|end| end.time));
        let (first, last) = ends.clone().reduce(f64::min).zip(ends.reduce(f64::max)).context("it holds no frames")?;
        let (origin, end) = (first + edit.start, edit.end.map_or(last, |end| last.min(first + end)));
        ensure!(origin <= end, "no frame lies in that part; it lasts {:.2} s", last - first);
        let times = Tracked::steady_times(end - origin, edit.rate.unwrap_or_else(|| Tracked::rate_of(&frames)))?;
        let moments: Vec<f64> = times.iter().map(|time| origin + time).collect();

        let setups = self.setups(&edit.cameras)?;
        ensure!(!setups.is_empty(), "its cameras were never calibrated; give --recalibrate or --calibration");
        let mut skeletons: Vec<_> = if edit.smooth || edit.cameras != Cameras::Recorded {
            self.solve(&setups, &moments, edit.smooth)
        } else {
            moments.iter().map(|&time| self.recorded(time)).collect()
        };
        skeletons.iter_mut().flatten().for_each(|skeleton| skeleton.time -= origin);
        let setup = &setups[setups.partition_point(|setup| setup.time <= origin).saturating_sub(1)];
        Ok((Tracked { times, skeletons, cameras: setup.cameras.clone() }, origin))
    }

    /// The show's dancer at a time, if it had one yet.
    fn recorded(&self, time: f64) -> Option<Skeleton> {
        let (past, future) =
            self.skeletons.split_at(self.skeletons.partition_point(|shown| shown.time <= time + SLACK));
        let from = past.last()?;
        let to = future.first().unwrap_or(from);
        Some(Tracked::between((from.time, from), (to.time, to), time))
    }

    fn setups(&self, cameras: &Cameras) -> Result<Vec<Setup>> {
        let dancer = self.setups.last().map_or_else(Dancer::default, |setup| setup.dancer);
        let Calibration { cameras, dancer, .. } = match cameras {
            Cameras::Recorded => return Ok(self.setups.clone()),
            Cameras::File(path) => {
                let mut read = calibration::read(path)?.calibration(&self.feeds())?;
                read.dancer = Some(read.dancer).filter(|own| *own != Dancer::default()).unwrap_or(dancer);
                let seen = self.views.iter().filter(|view| view.sighting.is_some()).take(LEVELLING_SIGHTINGS);
                if read.needs_levelling() { calibrate::adopt(&read, &seen.cloned().collect::<Vec<_>>()) } else { read }
            }
            Cameras::Solved => {
                let names: Vec<_> = self.feeds().into_iter().map(|feed| feed.name).collect();
                ensure!(names.len() >= 2, "calibrating takes two cameras, and it has {}", names.len());
                let mut collector = Collector::new(names.len());
                self.views.iter().for_each(|view| collector.push(view));
                let request = Request { names, dancer: Dancer { lengths: None, ..dancer }, ..Request::default() };
                let solution = calibrate::solve(&collector.views(), &request)?;
                info!("{}", solution.verdict);
                solution.calibration
            }
        };
        Ok(vec![Setup { time: 0.0, cameras, dancer }])
    }

    fn feeds(&self) -> Vec<Feed> {
        let known = self.setups.last().map_or(&[][..], |setup| &setup.cameras);
        let count = self.views.iter().map(|view| view.camera + 1).fold(known.len(), usize::max);
        let feed = |index: usize| Feed {
            name: known.get(index).map_or_else(|| format!("camera {}", index + 1), |camera| camera.name.clone()),
            size: self.views.iter().find(|view| view.camera == index).map(|view| view.size),
        };
        (0..count).map(feed).collect()
    }

    /// The dancer at these times, each solved with the setup that held then.
    fn solve(&self, setups: &[Setup], mut times: &[f64], smooth: bool) -> Vec<Option<Skeleton>> {
        let mut skeletons = Vec::with_capacity(times.len());
        for (index, setup) in setups.iter().enumerate() {
            let until = setups.get(index + 1).map_or(f64::INFINITY, |next| next.time);
            let own;
            (own, times) = times.split_at(times.partition_point(|&time| time < until));
            let Some((first, last)) = own.first().zip(own.last()) else { continue };
            // Views from before a camera moved, or after, do not fit this setup.
            let since = if index == 0 { f64::NEG_INFINITY } else { setup.time - SLACK };
            let span = (first - MARGIN).max(since)..(last + MARGIN).min(until);
            let time = |view: &View| {
                let camera = setup.cameras.get(view.camera).filter(|camera| suits(camera, view));
                camera.map_or(f64::NAN, |camera| camera.engine_time(view.time))
            };
            let mut views: Vec<View> = self.views.iter().filter(|view| span.contains(&time(view))).cloned().collect();
            views.sort_by_cached_key(|view| (time(view) * 1e9) as i64);
            if smooth {
                skeletons.extend(fuse::smooth(&setup.cameras, setup.dancer, &Default::default(), &views, own));
            } else {
                let mut fuser = Fuser::new(setup.cameras.clone(), setup.dancer, Default::default());
                let mut views = views.iter().peekable();
                for &row in own {
                    while let Some(view) = views.next_if(|view| time(view) <= row + SLACK) {
                        fuser.push(view);
                    }
                    skeletons.push(fuser.predict(row));
                }
            }
        }
        skeletons
    }
}

/// Whether a view shows the picture that the camera was calibrated on, at any resolution.
fn suits(camera: &Camera, view: &View) -> bool {
    calibrate::resized_lens(&camera.name, &camera.lens, view.size).is_ok()
}
