//! A live calibration: counts down, guides the dancer, and finishes when the solution is good.

use serde::Serialize;

use super::coverage::{self, Coverage};
use super::recent::Recent;
use super::track::Track;
use super::{Grade, Refusal, Request, Solution, solve};
use crate::body::Joint::*;
use crate::view::View;

/// Only this many of the latest seconds count, so a camera can be moved without starting again.
const WINDOW_SECONDS: f64 = 30.0;
/// Seconds of movement before the first attempt, and between attempts.
const FIRST_ATTEMPT: f64 = 8.0;
const ATTEMPT_INTERVAL: f64 = 2.0;
/// After this many seconds of movement, a usable solution is accepted in place of a good one.
const PATIENCE: f64 = 18.0;
/// Seconds between looks at what is still missing.
const REVIEW_INTERVAL: f64 = 1.0;
/// A camera has lost the dancer after this many seconds without a sighting.
const LOST_SECONDS: f64 = 1.0;
/// The dancer's distance from each camera should vary by this factor, to show its focal length.
const DEPTH_RANGE: f64 = 1.25;

/// What the dancer should do now.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Guidance {
    /// One sentence for the dancer.
    pub message: String,
    /// From 0 to 1.
    pub progress: f32,
}

/// A live calibration in progress. Its only clock is the views' times.
#[derive(Clone, Debug)]
pub struct Session {
    request: Request,
    countdown: f64,
    recent: Recent,
    /// The times of the first view and of the latest.
    clock: Option<[f64; 2]>,
    coverage: Vec<Coverage>,
    next_review: f64,
    next_attempt: f64,
    attempting: bool,
    refusal: Option<Refusal>,
}

/// A solve that is due. It takes a fraction of a second, so it may be run on another thread.
#[derive(Debug)]
pub struct Attempt {
    views: Vec<View>,
    request: Request,
}

/// What an [`Attempt`] came to.
pub type Outcome = Result<Solution, Refusal>;

impl Attempt {
    /// Solves.
    pub fn run(self) -> Outcome {
        solve(&self.views, &self.request)
    }
}

impl Session {
    /// Starts a session that ignores the first `countdown` seconds, while the dancer walks on.
    pub fn new(request: Request, countdown: f64) -> Self {
        let cameras = request.names.len();
        Self {
            request,
            countdown,
            recent: Recent::new(cameras, WINDOW_SECONDS),
            clock: None,
            coverage: vec![Coverage::default(); cameras],
            next_review: f64::NEG_INFINITY,
            next_attempt: f64::NEG_INFINITY,
            attempting: false,
            refusal: None,
        }
    }

    /// Takes any camera's raw view.
    pub fn push(&mut self, view: &View) {
        let was_waiting = self.wait() > 0.0;
        let [start, latest] = self.clock.unwrap_or([view.time; 2]);
        let now = latest.max(view.time);
        self.clock = Some([start, now]);
        if was_waiting && self.wait() <= 0.0 {
            self.recent.clear();
        }
        self.recent.push(view);
        if self.wait() <= 0.0 && now >= self.next_review {
            self.next_review = now + REVIEW_INTERVAL;
            for (camera, coverage) in self.coverage.iter_mut().enumerate() {
                *coverage =
                    Track::new(self.recent.views(), camera, false).as_ref().map(Coverage::new).unwrap_or_default();
            }
        }
    }

    /// What is most needed now.
    pub fn guidance(&self) -> Guidance {
        let message = if self.wait() > 0.0 {
            let advice = self.framing().or_else(|| self.raised_hand());
            let advice = advice.as_deref().unwrap_or("Raise your right hand, to check for mirrored cameras");
            format!("Starting in {:.0}. {advice}", self.wait().ceil())
        } else {
            self.framing().unwrap_or_else(|| self.movement())
        };
        Guidance { message, progress: (self.seconds() / PATIENCE).min(0.95) as f32 }
    }

    /// A solve, if one is due. No other is due until [`Self::conclude`] has its outcome.
    pub fn attempt(&mut self) -> Option<Attempt> {
        let due = !self.attempting && self.seconds() >= FIRST_ATTEMPT && self.now() >= self.next_attempt;
        self.attempting |= due;
        due.then(|| self.snapshot())
    }

    /// Takes an attempt's outcome. Returns the solution if the session is finished.
    pub fn conclude(&mut self, outcome: Outcome) -> Option<Solution> {
        (self.attempting, self.next_attempt) = (false, self.now() + ATTEMPT_INTERVAL);
        self.refusal = outcome.as_ref().err().cloned();
        outcome.ok().filter(|solution| solution.verdict.grade == Grade::Good || self.seconds() >= PATIENCE)
    }

    /// Solves with whatever there is.
    pub fn finish(&self) -> Outcome {
        self.snapshot().run()
    }

    fn snapshot(&self) -> Attempt {
        Attempt { views: self.recent.views().cloned().collect(), request: self.request.clone() }
    }

    fn now(&self) -> f64 {
        self.clock.map_or(0.0, |[_, latest]| latest)
    }

    /// The seconds left of the countdown.
    fn wait(&self) -> f64 {
        self.countdown - self.clock.map_or(0.0, |[start, latest]| latest - start)
    }

    /// The seconds for which every camera has seen the dancer move.
    fn seconds(&self) -> f64 {
        self.coverage.iter().map(|coverage| coverage.moving_seconds).reduce(f64::min).unwrap_or_default()
    }

    /// What keeps the whole body from being in every picture.
    fn framing(&self) -> Option<String> {
        self.request.names.iter().enumerate().find_map(|(camera, name)| {
            let view = self.recent.last(camera).filter(|view| view.time > self.now() - LOST_SECONDS);
            let Some((sighting, size)) = view.and_then(|view| Some((view.sighting.as_ref()?, view.size))) else {
                return Some(format!("Camera {name} cannot see you: step into its view"));
            };
            let outside =
                |joint| (0..2).any(|axis| !(0.0..size[axis] as f32).contains(&sighting.keypoints[joint].pixel[axis]));
            let part = [(LeftAnkle, "feet are"), (RightAnkle, "feet are"), (Head, "head is")];
            let (_, part) = part.into_iter().find(|&(joint, _)| outside(joint))?;
            Some(format!("Your {part} out of camera {name}'s view: step away from it"))
        })
    }

    /// Which hand the first camera sees raised, if just one is. Only the dancer can tell if that is right.
    fn raised_hand(&self) -> Option<String> {
        let sighting = self.recent.last(0)?.sighting.as_ref()?;
        let raised =
            |wrist| (sighting.keypoints[wrist].pixel - sighting.keypoints[Head].pixel).dot(&sighting.crop.up) > 0.0;
        match (raised(LeftWrist), raised(RightWrist)) {
            (false, true) => Some("That is your right hand: good".to_owned()),
            (true, false) => Some("That looks like your left hand. If it is your right, mirror the cameras".to_owned()),
            _ => None,
        }
    }

    /// What the movement so far lacks.
    fn movement(&self) -> String {
        let shallowest =
            self.coverage.iter().zip(&self.request.names).min_by(|a, b| a.0.depth_range.total_cmp(&b.0.depth_range));
        match (&self.refusal, shallowest) {
            _ if self.seconds() < coverage::LEAST_SECONDS => {
                "Walk around the stage, turn, and move your arms and legs".to_owned()
            }
            (Some(refusal), _) => format!("Keep moving: {refusal}"),
            (None, Some((coverage, name))) if coverage.depth_range < DEPTH_RANGE => {
                format!("Step towards camera {name}, then away from it")
            }
            _ => "Keep moving: use the whole stage, and face every way".to_owned(),
        }
    }
}
