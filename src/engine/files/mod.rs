//! Tracking video files as fast as possible.

pub(super) mod schedule;
pub(super) mod videos;

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::{Result, ensure};
use tracing::{info, warn};

use self::schedule::{Follower, Pass};
use self::videos::Videos;
use super::setup;
use super::tracker::Tracker;
use crate::body::Skeleton;
use crate::calibrate::{self, Calibration, Collector, EventKind, LEVELLING_SIGHTINGS, Request};
use crate::camera::Camera;
use crate::config::Config;
use crate::frame::Frame;
use crate::fuse;
use crate::output::{Files, Health, Tracked};
use crate::pose::Models;
use crate::view::{Crop, View};

/// Tracks the config's video files, giving one row for each frame of the first.
///
/// With a calibration and without `smooth`, a row uses only the frames captured by its time.
/// Without a calibration, the videos calibrate the cameras first. `pictures` is offered every frame,
/// for the formats that show them.
///
/// ```no_run
/// use duetcap::{body::Joint, capture::Source, config::Config};
///
/// let cameras = ["a.mp4", "b.mp4"].map(|video| Source::File(video.into()).into()).to_vec();
/// let config = Config { cameras, height: Some(1.72), ..Config::default() };
/// let dance = duetcap::engine::track(&config, true, None)?;
/// for skeleton in dance.skeletons.iter().flatten() {
///     println!("{:.3} s: {}", skeleton.time, skeleton.joints[Joint::LeftWrist]);
/// }
/// # anyhow::Ok(())
/// ```
pub fn track(config: &Config, smooth: bool, pictures: Option<&Files>) -> Result<Tracked> {
    let mut videos = Videos::open(&config.cameras)?;
    let models = Models::load(&config.pose)?;
    let sizes = videos.sizes()?;
    let pass = Pass { models: &models, quality: config.pose.quality, pictures };
    let Some(mut calibration) = setup::calibration(config, &sizes)? else {
        let request = setup::request(config, &sizes)?;
        return calibrate_and_follow(config, &pass, videos, &request, smooth);
    };
    if calibration.needs_levelling() {
        calibration = calibrate::adopt(
            &calibration,
            &opening_views(&Pass { pictures: None, ..pass }, videos, &calibration.cameras)?,
        );
        videos = Videos::open(&config.cameras)?;
    }
    let mut rows = Rows { may_restart: true, ..Rows::new(Tracker::new(&calibration, config.fusion), smooth, pictures) };
    pass.run(videos, &calibration.cameras, &mut rows)?;
    if let Some(cameras) = rows.restart.take() {
        calibration.cameras = cameras;
        rows = Rows::new(Tracker::new(&calibration, config.fusion), smooth, pictures);
        pass.run(Videos::open(&config.cameras)?, &calibration.cameras, &mut rows)?;
    }
    Ok(rows.finish())
}

/// Runs the pose model once, and uses its views both to calibrate and to track.
fn calibrate_and_follow(
    config: &Config,
    pass: &Pass,
    videos: Videos,
    request: &Request,
    smooth: bool,
) -> Result<Tracked> {
    ensure!(videos.count() >= 2, "calibrating takes two cameras; give --camera twice, or give --calibration");
    setup::mention_assumed_height(request);
    let (mut views, mut collector) = (Vec::new(), Collector::new(videos.count()));
    Pass { pictures: None, ..*pass }.run(videos, &[], &mut |view| {
        collector.push(&view);
        views.push(view);
        ControlFlow::Continue(())
    })?;
    let solution = calibrate::solve(&collector.views(), request)?;
    info!("{}", solution.verdict);
    let time = |view: &View| solution.calibration.cameras[view.camera].engine_time(view.time);
    views.sort_by(|a, b| time(a).total_cmp(&time(b)).then(b.camera.cmp(&a.camera)));
    let mut rows = Rows::new(Tracker::new(&solution.calibration, config.fusion), smooth, pass.pictures);
    // Pictures are decoded again, since only now are their times known. They come in the views' order.
    let mut again = pass.pictures.map(|_| Videos::open(&config.cameras)).transpose()?;
    for view in views {
        if let Some((files, videos)) = pass.pictures.zip(again.as_mut())
            && let Some(placed) = videos.next(&solution.calibration.cameras)?
        {
            files.picture(placed.time, &placed.frame, &view);
        }
        let _ = rows.push(view, None);
    }
    Ok(rows.finish())
}

/// The first few seconds in which the dancer is seen.
fn opening_views(pass: &Pass, videos: Videos, cameras: &[Camera]) -> Result<Vec<View>> {
    let mut views = Vec::new();
    pass.run(videos, cameras, &mut |view: View| {
        views.extend(view.sighting.is_some().then_some(view));
        if views.len() < LEVELLING_SIGHTINGS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(views)
}

/// Fuses views that come in order, and takes a row at each of the first camera's.
struct Rows<'a> {
    tracker: Tracker,
    times: Vec<f64>,
    skeletons: Vec<Option<Skeleton>>,
    /// For smoothing: the views since the cameras last changed, and the first row that they cover.
    stretch: Option<(Vec<View>, usize)>,
    /// Whether to stop, and fill `restart`, on learning that the cameras were wrong from the start.
    may_restart: bool,
    restart: Option<Vec<Camera>>,
    /// Where the plots go, and when the work started.
    plots: Option<(&'a Files, Instant)>,
}

impl<'a> Rows<'a> {
    fn new(tracker: Tracker, smooth: bool, plots: Option<&'a Files>) -> Self {
        let stretch = smooth.then(Default::default);
        let plots = plots.map(|files| (files, Instant::now()));
        Self { tracker, plots, times: Vec::new(), skeletons: Vec::new(), stretch, may_restart: false, restart: None }
    }

    /// Replaces the rows of the stretch that ends here with smoothed ones.
    fn smooth(&mut self, Calibration { cameras, .. }: &Calibration) {
        let Some((views, first)) = &mut self.stretch else { return };
        let (views, first) = (std::mem::take(views), std::mem::replace(first, self.times.len()));
        let smoothed = fuse::smooth(cameras, self.tracker.given, &self.tracker.settings, &views, &self.times[first..]);
        self.skeletons.splice(first.., smoothed);
    }

    fn finish(mut self) -> Tracked {
        let calibration = self.tracker.calibration();
        self.smooth(&calibration);
        if self.skeletons.iter().all(Option::is_none) {
            warn!("nobody was seen in the videos, so every row is empty");
        }
        Tracked { times: self.times, skeletons: self.skeletons, cameras: calibration.cameras }
    }
}

impl Follower for Rows<'_> {
    fn crop(&mut self, camera: usize, frame_time: f64) -> Option<Crop> {
        self.tracker.fuser.crop(camera, frame_time)
    }

    fn push(&mut self, view: View, frame: Option<&Frame>) -> ControlFlow<()> {
        let before = self.stretch.is_some().then(|| self.tracker.calibration());
        for event in self.tracker.push(&view, frame) {
            warn!("at {:.1} s: {}", view.time, event.message);
            if self.may_restart && matches!(event.kind, EventKind::Reordered | EventKind::Levelled) {
                self.restart = event.cameras;
                return ControlFlow::Break(());
            }
            if let Some((before, _)) = before.as_ref().zip(event.cameras) {
                self.smooth(before);
            }
        }
        if view.camera == 0 {
            let time = self.tracker.fuser.cameras()[0].engine_time(view.time);
            self.times.push(view.time);
            self.skeletons.push(self.tracker.fuser.predict(time));
            if let Some((files, start)) = self.plots {
                let (fuser, rows) = (&self.tracker.fuser, self.times.len() as f64);
                let fit = (0..fuser.cameras().len()).map(|camera| fuser.fit(camera)).collect();
                let rate = self.times.last_chunk().map_or(0.0, |[before, last]| 1.0 / (last - before));
                files.health(view.time, Health { rate, latency: start.elapsed().as_secs_f64() / rows, fit });
            }
        }
        if let Some((views, _)) = &mut self.stretch {
            views.push(view);
        }
        ControlFlow::Continue(())
    }
}
