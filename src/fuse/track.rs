//! One unbroken run of following the dancer, a view at a time.

use super::belief::Belief;
use super::figure::Figure;
use super::lengths::Lengths;
use super::limbs::{COUNT, Points, bones};
use super::observation::Observation;
use super::sides::{self, Ballot, Match};
use super::solver::{self, Cost};
use super::{Settings, anatomy, costs};
use crate::body::{Joint, Tracking};

/// Seconds without a view after which a camera, or the dancer, counts as lost.
pub const PATIENCE: f64 = 0.3;
/// A view whose middle landmark misses by more than this, in metres, shows somebody else.
const STRANGER: f64 = 0.3;
/// The most seconds that one view stands for.
const LONGEST_STEP: f64 = 0.1;
/// The standard deviation in metres of a smoothed pose that guides a later pass.
const GUIDE_ERROR: f64 = 0.015;

/// The last view that a camera contributed.
#[derive(Clone)]
pub struct Contribution {
    pub observation: Observation,
    /// The recent distance in pixels between its landmarks and the pose.
    pub fit: f64,
}

/// The pose that a view is judged against.
pub struct Expectation {
    pub points: Points,
    /// Where the model should mark them.
    pub landmarks: Points,
    /// The variance of each across the view's ray.
    pub variances: [f64; COUNT],
}

/// Everything known of the dancer at the time of the last view.
#[derive(Clone)]
pub struct Track {
    pub time: f64,
    /// When the dancer was found.
    pub start: f64,
    /// Whether the belief follows from the one before, with neither a new start nor a change of sides.
    pub continues: bool,
    pub belief: Belief,
    pub figure: Figure,
    ballot: Ballot,
    /// When each joint was last in a picture.
    seen: [f64; COUNT],
    contributions: Vec<Contribution>,
}

impl Track {
    /// The track after a view that is no older than the `last` one, or a new one if that is lost;
    /// none if the view does not show the dancer. A `guide` replaces the prediction in judging the view.
    pub fn after(
        last: Option<&Self>,
        observation: Observation,
        guide: Option<&Points>,
        lengths: &mut Lengths,
        settings: &Settings,
    ) -> Option<Self> {
        let track = match last.filter(|last| last.tracking(observation.time) != Tracking::Lost) {
            Some(last) => Self { continues: true, ..last.clone() },
            None => Self::new(&observation, guide, lengths),
        };
        track.follow(observation, guide, lengths, settings)
    }

    /// A camera's last contribution, however old.
    pub fn contribution(&self, camera: usize) -> Option<&Contribution> {
        self.contributions.iter().find(|contribution| contribution.observation.camera == camera)
    }

    /// How many cameras see the dancer at a time.
    pub fn tracking(&self, time: f64) -> Tracking {
        match self.contributions.iter().filter(|last| time - last.observation.time <= PATIENCE).count() {
            0 => Tracking::Lost,
            1 => Tracking::OneView,
            _ => Tracking::Full,
        }
    }

    /// The joints' positions to show at a time. A lost dancer's pose comes to rest.
    pub fn points(&self, time: f64) -> Points {
        /// Seconds for which a movement is carried on at most.
        const CARRY: f64 = 0.1;
        self.belief.shown(CARRY * ((time - self.time).max(0.0) / CARRY).tanh())
    }

    fn new(observation: &Observation, guide: Option<&Points>, lengths: &Lengths) -> Self {
        let points = guide.copied().unwrap_or_else(|| observation.place(lengths.height));
        let points = solver::project(points, &bones(&lengths.bones));
        Self {
            time: observation.time,
            start: observation.time,
            continues: false,
            belief: Belief::new(points, observation.rays[Joint::Pelvis].direction),
            figure: Figure::new(&points, lengths.height),
            ballot: Ballot::default(),
            seen: [f64::NEG_INFINITY; COUNT],
            contributions: Vec::new(),
        }
    }

    fn follow(
        mut self,
        mut observation: Observation,
        guide: Option<&Points>,
        lengths: &mut Lengths,
        settings: &Settings,
    ) -> Option<Self> {
        let seconds = observation.time - self.time;
        let step = seconds.min(LONGEST_STEP);
        self.time = observation.time;
        self.belief.advance(seconds, settings.smoothing);

        let mut expected = self.expect(&observation, guide, lengths, settings);
        if settings.terms.sides {
            let fit = Match::new(&observation, &expected);
            fit.relabel(&mut observation);
            let outvoted = self.ballot.count(&fit, self.figure.extremities.facing(), step);
            if guide.is_none() && outvoted != [false; 2] {
                self.exchange(outvoted, &mut observation, lengths.height);
                expected = self.expect(&observation, guide, lengths, settings);
            }
        }
        let miss = |joint: usize| {
            let landmark = expected.landmarks[joint];
            (observation.nearest(observation.ray(joint), landmark).0 - landmark).norm()
                - 3.0 * expected.variances[joint].sqrt()
        };
        if median(miss) > STRANGER {
            return None;
        }

        for (joint, seen) in self.seen.iter_mut().enumerate() {
            *seen = if observation.ray(joint).in_picture { observation.time } else { *seen };
        }
        self.solve(&observation, &expected, guide.is_some(), lengths)?;
        self.figure.extremities.update(&self.belief.points, lengths.height, &observation, seconds);
        self.figure.step(&self.belief.shown(0.0), &self.belief.velocities, lengths.height, seconds);
        self.contribute(observation, &expected, step, lengths);
        Some(self)
    }

    fn expect(
        &self,
        observation: &Observation,
        guide: Option<&Points>,
        lengths: &Lengths,
        settings: &Settings,
    ) -> Expectation {
        let points = *guide.unwrap_or(&self.belief.points);
        let variance = |joint| match guide {
            Some(_) => GUIDE_ERROR * GUIDE_ERROR,
            None => observation.ray(joint).across().dot(&self.belief.spread(joint)) / 2.0,
        };
        let landmarks = if settings.terms.joint_centres { anatomy::landmarks(&points, lengths.height) } else { points };
        Expectation { points, landmarks, variances: std::array::from_fn(variance) }
    }

    fn solve(
        &mut self,
        observation: &Observation,
        expected: &Expectation,
        guided: bool,
        lengths: &Lengths,
    ) -> Option<()> {
        let information = solver::invert(&self.belief.positions)?;
        let mut cost = Cost::new(&expected.points, &self.belief.points, &information);
        costs::rays(&mut cost, observation, expected, guided);
        if observation.has_depth {
            costs::depths(&mut cost, observation, &lengths.bones);
        }
        costs::torso(&mut cost, &lengths.bones);
        costs::limits(&mut cost, &lengths.bones, self.figure.extremities.feet());
        costs::rest(&mut cost, &lengths.bones, self.seen.map(|seen| self.time - seen));
        self.belief.correct(&information, cost.minimise(&bones(&lengths.bones))?);
        Some(())
    }

    /// Exchanges the sides of the arms or legs, in the pose and in the views that were fitted to it.
    fn exchange(&mut self, parts: [bool; 2], observation: &mut Observation, height: f64) {
        (0..2).filter(|&part| parts[part]).for_each(|part| self.belief.exchange(part));
        let earlier = self.contributions.iter_mut().map(|earlier| &mut earlier.observation);
        earlier.chain([observation]).for_each(|observation| sides::exchange(observation, parts));
        (self.figure, self.continues) = (Figure::new(&self.belief.points, height), false);
    }

    /// Keeps a view as its camera's last, and measures the bones between it and another camera's.
    fn contribute(&mut self, observation: Observation, expected: &Expectation, seconds: f64, lengths: &mut Lengths) {
        /// The share of a camera's fit that each new view decides.
        const NEWS: f64 = 0.1;
        let angle = |joint: usize| {
            let landmark = self.belief.points[joint] + expected.landmarks[joint] - expected.points[joint];
            observation.ray(joint).direction.cross(&(landmark - observation.origin).normalize()).norm()
        };
        let miss = median(angle) * observation.focal;
        let fit = self.contribution(observation.camera).map_or(miss, |last| last.fit + NEWS * (miss - last.fit));
        self.contributions.retain(|last| last.observation.camera != observation.camera);
        if let Some(other) = self.contributions.last().filter(|other| self.time - other.observation.time <= PATIENCE) {
            lengths.measure(&observation, &other.observation, &self.belief.velocities, seconds);
        }
        self.contributions.push(Contribution { observation, fit });
    }
}

fn median(value: impl FnMut(usize) -> f64) -> f64 {
    *std::array::from_fn::<_, COUNT, _>(value).select_nth_unstable_by(COUNT / 2, f64::total_cmp).1
}
