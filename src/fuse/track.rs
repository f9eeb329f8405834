//! One unbroken run of following the dancer, a view at a time.

use nalgebra::Vector3;

use super::belief::Belief;
use super::easing::Easing;
use super::figure::Figure;
use super::lengths::Lengths;
use super::limbs::{COUNT, Points, bones, median, plus};
use super::observation::{Expectation, Observation};
use super::sides::{self, Ballot, Match};
use super::solver::{self, Cost};
use super::witness::Witness;
use super::{Settings, anatomy, costs};
use crate::body::{Joint, Tracking};

/// Seconds without a view after which a camera, or the dancer, counts as lost. It spans a frame
/// at 3 frames a second.
pub const PATIENCE: f64 = 0.35;
/// A view whose median landmark misses by more than this, in metres, shows somebody else.
const STRANGER: f64 = 0.3;
/// The same for a view's pose apart from its place.
const STRANGE_POSE: f64 = 0.1;
/// The standard deviation in metres of a smoothed pose that guides a later pass.
const GUIDE_ERROR: f64 = 0.02;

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
    easing: Easing,
    ballot: Ballot,
    /// When each joint was last in a picture.
    seen: [f64; COUNT],
    /// In order of their last views.
    witnesses: Vec<Witness>,
}

/// What a step takes from outside the track.
pub struct Context<'a> {
    /// A smoothed pose that replaces the prediction in judging the view.
    pub guide: Option<Points>,
    pub lengths: &'a mut Lengths,
    pub settings: &'a Settings,
}

impl Track {
    /// The track after a view that is no older than the `last` one, or a new one if that is lost;
    /// none if the view does not show the dancer.
    pub fn after(last: Option<&Self>, observation: Observation, context: Context) -> Option<Self> {
        let track = match last.filter(|last| last.tracking(observation.time) != Tracking::Lost) {
            Some(last) => Self { continues: true, ..last.clone() },
            None => Self::new(&observation, &context),
        };
        track.follow(observation, context)
    }

    /// A camera's record, however old.
    pub fn record(&self, camera: usize) -> Option<&Witness> {
        self.witnesses.iter().find(|witness| witness.observation.camera == camera)
    }

    /// A camera's record, if it sees the dancer.
    pub fn witness(&self, camera: usize) -> Option<&Witness> {
        self.seeing(self.time).find(|witness| witness.observation.camera == camera)
    }

    /// How many cameras see the dancer at a time.
    pub fn tracking(&self, time: f64) -> Tracking {
        match self.seeing(time).count() {
            0 => Tracking::Lost,
            1 => Tracking::OneView,
            _ => Tracking::Full,
        }
    }

    /// The joints' positions to show at a time. A lost dancer's pose comes to rest.
    pub fn points(&self, time: f64) -> Points {
        self.easing.show(&self.belief, self.carried(time))
    }

    /// The joints' likeliest positions at a time, which are less steady than those shown.
    pub fn likeliest(&self, time: f64) -> Points {
        self.belief.ahead(self.carried(time))
    }

    /// The seconds for which the last movement is carried on to a time.
    fn carried(&self, time: f64) -> f64 {
        const MOST: f64 = 0.1;
        MOST * ((time - self.time).max(0.0) / MOST).tanh()
    }

    fn seeing(&self, time: f64) -> impl DoubleEndedIterator<Item = &Witness> {
        self.witnesses.iter().filter(move |witness| time - witness.observation.time <= PATIENCE)
    }

    /// The newest view of any other camera that sees the dancer.
    fn partner(&self, camera: usize) -> Option<&Observation> {
        self.seeing(self.time).map(|other| &other.observation).rfind(|other| other.camera != camera)
    }

    fn new(observation: &Observation, Context { guide, lengths, .. }: &Context) -> Self {
        let points = guide.unwrap_or_else(|| observation.place(lengths.height));
        let points = solver::project(points, &bones(&lengths.bones));
        Self {
            time: observation.time,
            start: observation.time,
            continues: false,
            belief: Belief::new(points, observation.rays[Joint::Pelvis].direction),
            figure: Figure::new(&points, lengths.height),
            easing: Easing::default(),
            ballot: Ballot::default(),
            seen: [f64::NEG_INFINITY; COUNT],
            witnesses: Vec::new(),
        }
    }

    fn follow(mut self, mut observation: Observation, context: Context) -> Option<Self> {
        let (seconds, camera) = (observation.time - self.time, observation.camera);
        self.time = observation.time;
        self.belief.advance(seconds, context.settings.smoothing);
        let mut expected = self.expect(&observation, &context);
        let exchanged = if context.settings.terms.sides {
            self.choose_sides(&mut observation, &expected, &context)
        } else {
            [false; 2]
        };
        // The expectation is stale if the view or the pose has changed sides.
        if exchanged != [false; 2] || !self.continues {
            expected = self.expect(&observation, &context);
        }
        if self.shows_stranger(&observation, &expected) {
            return None;
        }
        for joint in (0..COUNT).filter(|&joint| observation.ray(joint).in_picture) {
            self.seen[joint] = self.time;
        }
        let moved = self.solve(&observation, &expected, &context)?;
        // A camera that has just joined corrects a guess, which is no noise to be eased in.
        self.easing.add(&if self.witness(camera).is_some() { moved } else { Points::default() }, seconds);

        let height = context.lengths.height;
        self.figure.extremities.update(&self.belief.points, height, &observation, seconds);
        self.figure.step(&self.points(self.time), &self.belief.velocities, height, seconds);
        if let Some(other) = self.partner(camera) {
            context.lengths.measure(&observation, other, &self.belief.velocities, seconds);
        }
        let landmarks = plus(&expected.landmarks, &plus(&self.belief.points, &expected.points, -1.0), 1.0);
        let witness = Witness::after(self.witness(camera), observation, &landmarks, exchanged);
        self.witnesses.retain(|last| last.observation.camera != camera);
        self.witnesses.push(witness);
        Some(self)
    }

    /// Whether a view is far from where the dancer must be, or is away from where another camera
    /// sees the dancer and in another pose too.
    fn shows_stranger(&self, observation: &Observation, expected: &Expectation) -> bool {
        let misses: Points = std::array::from_fn(|joint| observation.miss(joint, expected.landmarks[joint]));
        let shift = misses.iter().sum::<Vector3<f64>>() / COUNT as f64;
        let elsewhere = shift.norm() > STRANGER && self.partner(observation.camera).is_some();
        median(|joint| misses[joint].norm() - 3.0 * expected.variances[joint].sqrt()) > STRANGER
            || (elsewhere && median(|joint| (misses[joint] - shift).norm()) > STRANGE_POSE)
    }

    /// Gives a view the sides that fit, and the pose the sides that the views vote for. Returns
    /// whether the view's arms and legs are exchanged.
    fn choose_sides(&mut self, observation: &mut Observation, expected: &Expectation, context: &Context) -> [bool; 2] {
        let agreement = self
            .partner(observation.camera)
            .map(|other| sides::agreement(observation, other, &self.belief.velocities, &context.lengths.bones));
        let last = self.witness(observation.camera);
        let (streaks, seconds) = last.map_or(([0.0; 2], 0.0), |last| (last.streaks, self.time - last.observation.time));
        let fit = Match::new(observation, expected, agreement, streaks);
        let mut exchanged = fit.exchanged;

        let outvoted = self.ballot.count(&fit, self.figure.extremities.facing(), seconds);
        if context.guide.is_none() && outvoted != [false; 2] {
            for part in (0..2).filter(|&part| outvoted[part]) {
                self.belief.exchange(part);
                exchanged[part] ^= true;
            }
            self.witnesses.iter_mut().for_each(|witness| sides::exchange(&mut witness.observation, outvoted));
            self.figure = Figure::new(&self.belief.points, context.lengths.height);
            (self.easing, self.continues) = (Easing::default(), false);
        }
        sides::exchange(observation, exchanged);
        observation.has_depth &= exchanged == [false; 2];
        exchanged
    }

    fn expect(&self, observation: &Observation, Context { guide, lengths, settings }: &Context) -> Expectation {
        let points = guide.unwrap_or(self.belief.points);
        let variance = |joint| match guide {
            Some(_) => GUIDE_ERROR * GUIDE_ERROR,
            None => observation.ray(joint).across().dot(&self.belief.spread(joint)) / 2.0,
        };
        let landmarks = if settings.terms.joint_centres { anatomy::landmarks(&points, lengths.height) } else { points };
        Expectation { points, landmarks, variances: std::array::from_fn(variance) }
    }

    /// Corrects the belief by a view, and returns how the joints moved.
    fn solve(&mut self, observation: &Observation, expected: &Expectation, context: &Context) -> Option<Points> {
        let lengths = &context.lengths.bones;
        let information = solver::invert(&self.belief.positions)?;
        let mut cost = Cost::new(&expected.points, &self.belief.points, &information);
        // A bias learnt from the past alone would delay a smoothed pose.
        let bias = self
            .witness(observation.camera)
            .filter(|_| context.guide.is_none())
            .map(|last| last.bias)
            .unwrap_or_default();
        costs::rays(&mut cost, observation, expected, &bias);
        if observation.has_depth {
            costs::depths(&mut cost, observation, lengths);
        }
        costs::torso(&mut cost, lengths);
        costs::limits(&mut cost, lengths, self.figure.extremities.feet());
        costs::rest(&mut cost, lengths, self.seen.map(|seen| self.time - seen));
        Some(self.belief.correct(&information, cost.minimise(&bones(lengths))?))
    }
}
