//! Runs the pose model on every frame of the files, in parallel and with the same result each time.
//!
//! With N cameras, frame k of the merged order gets its crop when exactly the views up to k − N
//! have been pushed. There is no coordinating thread: whichever worker finishes a view pushes what
//! is now in order and plans what follows, and so usually finds its own next frame waiting.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::videos::{Placed, Videos};
use crate::camera::Camera;
use crate::frame::Frame;
use crate::output::Files;
use crate::pose::{Estimator, Models, Quality};
use crate::view::{Crop, View};

/// Takes the views in order, and may say where to look next.
pub trait Follower: Send {
    fn push(&mut self, view: View, frame: Option<&Frame>) -> ControlFlow<()>;

    fn crop(&mut self, _camera: usize, _frame_time: f64) -> Option<Crop> {
        None
    }

    /// Whether a frame of this time is to be looked at, or passed over without a view.
    fn wants(&self, _frame_time: f64) -> bool {
        true
    }
}

impl<F: FnMut(View) -> ControlFlow<()> + Send> Follower for F {
    fn push(&mut self, view: View, _: Option<&Frame>) -> ControlFlow<()> {
        self(view)
    }
}

/// One pass of the pose model over the files.
pub struct Pass<'a> {
    pub models: &'a Models,
    pub quality: Quality,
    /// Is offered each frame with its view, on the worker's thread.
    pub pictures: Option<&'a Files>,
}

struct Job {
    /// The frame's place in the merged order.
    number: usize,
    placed: Placed,
    crop: Option<Crop>,
}

struct Plan<'a> {
    videos: Videos,
    cameras: &'a [Camera],
    follower: &'a mut dyn Follower,
    /// Each camera's frames that have their crop.
    jobs: Vec<VecDeque<Job>>,
    /// A place for the view of each planned frame, from number `pushed` on.
    views: VecDeque<Option<(View, Arc<Frame>)>>,
    pushed: usize,
    outcome: Option<Result<()>>,
    progress: ProgressBar,
}

impl Pass<'_> {
    /// Runs to the end of the files, or until the follower breaks. `cameras` may be empty.
    pub fn run(&self, mut videos: Videos, cameras: &[Camera], follower: &mut dyn Follower) -> Result<()> {
        videos.sizes()?;
        let (count, progress) = (videos.count(), progress_bar(videos.duration()));
        let (jobs, views) = ((0..count).map(|_| VecDeque::new()).collect(), VecDeque::new());
        let plan = Mutex::new(Plan { videos, cameras, follower, jobs, views, pushed: 0, outcome: None, progress });
        let changed = Condvar::new();
        std::thread::scope(|scope| {
            for camera in 0..count {
                let (plan, changed) = (&plan, &changed);
                scope.spawn(move || {
                    let work = std::panic::AssertUnwindSafe(|| self.work(camera, plan, changed));
                    let outcome = std::panic::catch_unwind(work).unwrap_or_else(|_| Err(anyhow!("a worker crashed")));
                    plan.lock().outcome.get_or_insert(outcome);
                    changed.notify_all();
                });
            }
        });
        plan.into_inner().outcome.unwrap_or(Ok(()))
    }

    /// Solves one camera's frames, and returns when the pass is over for all.
    fn work(&self, camera: usize, plan: &Mutex<Plan>, changed: &Condvar) -> Result<()> {
        let mut estimator = Estimator::new(self.models, self.quality)?;
        let mut plan = plan.lock();
        while plan.outcome.is_none() {
            match plan.advance(changed) {
                Ok(ControlFlow::Continue(())) => {}
                end => plan.outcome = Some(end.map(drop)),
            }
            if let Some(Job { number, placed, crop }) = plan.jobs[camera].pop_front() {
                let view = MutexGuard::unlocked(&mut plan, || {
                    let view = estimator.estimate(camera, &placed.frame, crop)?;
                    self.pictures.inspect(|files| files.picture(placed.time, &placed.frame, &view));
                    anyhow::Ok(view)
                })?;
                let place = number - plan.pushed;
                plan.views[place] = Some((view, placed.frame));
            } else if plan.outcome.is_none() {
                changed.wait(&mut plan);
            }
        }
        Ok(())
    }
}

impl Plan<'_> {
    /// Plans and pushes in turn until the oldest view is still being solved.
    fn advance(&mut self, changed: &Condvar) -> Result<ControlFlow<()>> {
        loop {
            while self.views.len() < self.jobs.len()
                && let Some(placed) = self.videos.next(self.cameras)?
            {
                self.progress.set_position(self.progress.position().max((placed.frame.time * 1000.0) as u64));
                if !self.follower.wants(placed.frame.time) {
                    continue;
                }
                let crop = self.follower.crop(placed.camera, placed.frame.time);
                self.jobs[placed.camera].push_back(Job { number: self.pushed + self.views.len(), placed, crop });
                self.views.push_back(None);
                changed.notify_all();
            }
            let Some(oldest) = self.views.front_mut() else { return Ok(ControlFlow::Break(())) };
            let Some((view, frame)) = oldest.take() else { return Ok(ControlFlow::Continue(())) };
            self.views.pop_front();
            self.pushed += 1;
            if self.follower.push(view, Some(&frame)).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
    }
}

/// A bar that counts milliseconds of video, and shows only in a terminal.
fn progress_bar(seconds: f64) -> ProgressBar {
    let style = ProgressStyle::with_template("finding the dancer {wide_bar} {percent}% ({eta} left)");
    let bar = ProgressBar::new((seconds * 1000.0) as u64).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.expect("the template is valid"))
}
