//! One unbroken run of following the dancer, a view at a time.

use super::belief::Belief;
use super::extremities::Extremities;
use super::feet::{self, Contact};
use super::lengths::Lengths;
use super::limbs::{ANKLE, COUNT, Points, SIDES, bones};
use super::observation::Observation;
use super::sides::{Ballot, Match};
use super::solver::{self, Cost};
use super::{Settings, anatomy, costs};
use crate::body::{Joint, Skeleton, Tracking};

/// Seconds without a view after which a camera, or the dancer, counts as lost.
pub const PATIENCE: f64 = 0.3;
/// A view whose middle landmark misses by more than this, in metres, shows somebody else.
const STRANGER: f64 = 0.3;
/// Seconds by which the output leads the filter, to make up for the filter's delay.
const LEAD: f64 = 0.0;
/// The most seconds that one view stands for.
const LONGEST_STEP: f64 = 0.1;

/// The last view that a camera contributed.
#[derive(Clone)]
pub struct Contribution {
    pub observation: Observation,
    /// The recent distance in pixels between its landmarks and the pose.
    pub fit: f64,
}

/// Everything known of the dancer at the time of the last view.
#[derive(Clone)]
pub struct Track {
    pub time: f64,
    /// When the dancer was found.
    pub start: f64,
    pub belief: Belief,
    pub extremities: Extremities,
    contacts: [Contact; 2],
    ballot: Ballot,
    /// When each joint was last in a picture.
    seen: [f64; COUNT],
    contributions: Vec<Contribution>,
}

impl Track {
    /// Starts from the pose that one view suggests.
    pub fn new(observation: &Observation, lengths: &Lengths) -> Self {
        let points = solver::project(observation.place(lengths.height), &bones(&lengths.bones));
        Self {
            time: observation.time,
            start: observation.time,
            belief: Belief::new(points, observation.rays[Joint::Pelvis].direction),
            extremities: Extremities::new(&points, lengths.height),
            contacts: Default::default(),
            ballot: Ballot::default(),
            seen: [f64::NEG_INFINITY; COUNT],
            contributions: Vec::new(),
        }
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

    /// The track after a view that is no older than it; none if the view does not show the dancer.
    pub fn follow(&self, mut observation: Observation, lengths: &mut Lengths, settings: &Settings) -> Option<Self> {
        let mut next = self.clone();
        let seconds = observation.time - self.time;
        next.time = observation.time;
        next.belief.advance(seconds, 1.0 / settings.smoothing);
        let step = seconds.min(LONGEST_STEP);

        if settings.terms.sides {
            let (landmarks, variances) = next.expected(&observation, lengths, settings);
            let fit = Match::new(&observation, &landmarks, &variances);
            let outvoted = next.ballot.count(&fit, next.extremities.facing(), step);
            fit.relabel(&mut observation);
            next.exchange(outvoted, &mut observation, lengths.height);
        }
        let (landmarks, variances) = next.expected(&observation, lengths, settings);
        let mut misses: [f64; COUNT] = std::array::from_fn(|joint| {
            let (point, _) = observation.nearest(observation.ray(joint), landmarks[joint]);
            (point - landmarks[joint]).norm() - 3.0 * variances[joint].sqrt()
        });
        if median(&mut misses) > STRANGER {
            return None;
        }

        for (joint, seen) in next.seen.iter_mut().enumerate() {
            *seen = if observation.ray(joint).in_picture { observation.time } else { *seen };
        }
        next.solve(&observation, variances, lengths, settings)?;
        next.extremities.update(&next.belief.points, lengths.height, &observation, seconds);
        for (contact, side) in next.contacts.iter_mut().zip(SIDES) {
            contact.update(
                next.belief.ahead(LEAD)[ANKLE + side],
                next.belief.velocities[ANKLE + side],
                lengths.height,
                seconds,
            );
        }
        let others = next
            .contributions
            .iter()
            .map(|other| &other.observation)
            .filter(|other| other.camera != observation.camera);
        if let Some(other) =
            others.max_by(|a, b| a.time.total_cmp(&b.time)).filter(|other| next.time - other.time < 2.0 * LONGEST_STEP)
        {
            lengths.measure(&observation, other, &next.belief.velocities, step);
        }
        next.record(observation, lengths, settings);
        Some(next)
    }

    /// The joints' positions at a time. A lost dancer's pose comes to rest.
    pub fn points(&self, time: f64) -> Points {
        /// Seconds for which a movement is carried on at most.
        const CARRY: f64 = 0.1;
        self.belief.ahead(CARRY * ((time - self.time) / CARRY).tanh() + LEAD)
    }

    /// The whole body about these solved joints.
    pub fn skeleton(&self, time: f64, points: Points, lengths: &Lengths, settings: &Settings) -> Skeleton {
        let mut points = solver::project(points, &bones(&lengths.bones));
        if settings.plant_feet {
            feet::plant(&mut points, &self.contacts, &lengths.bones, lengths.height);
        }
        let mut joints = self.extremities.complete(&points, lengths.height);
        feet::clear_floor(&mut joints);
        let planted = self.contacts.map(|contact| settings.plant_feet && contact.is_planted());
        Skeleton { time, joints, planted, tracking: self.tracking(time) }
    }

    fn offsets(&self, lengths: &Lengths, settings: &Settings) -> Points {
        anatomy::landmark_offsets(&self.belief.points, if settings.terms.joint_centres { lengths.height } else { 0.0 })
    }

    /// Where a view's landmarks should be, and their variances across its rays.
    fn expected(&self, observation: &Observation, lengths: &Lengths, settings: &Settings) -> (Points, [f64; COUNT]) {
        let offsets = self.offsets(lengths, settings);
        let variance = |joint| observation.ray(joint).across().dot(&self.belief.spread(joint)) / 2.0;
        (std::array::from_fn(|joint| self.belief.points[joint] + offsets[joint]), std::array::from_fn(variance))
    }

    fn solve(
        &mut self,
        observation: &Observation,
        variances: [f64; COUNT],
        lengths: &Lengths,
        settings: &Settings,
    ) -> Option<()> {
        let information = solver::invert(&self.belief.positions)?;
        let mut cost = Cost::new(&self.belief.points, &information);
        costs::rays(&mut cost, observation, &self.offsets(lengths, settings), &variances);
        if observation.has_depth {
            costs::depths(&mut cost, observation, &lengths.bones);
        }
        costs::torso(&mut cost, &lengths.bones);
        costs::limits(&mut cost, &lengths.bones, self.extremities.feet());
        costs::rest(&mut cost, &lengths.bones, self.seen.map(|seen| self.time - seen));
        let solution = cost.minimise(&bones(&lengths.bones))?;
        self.belief.correct(&information, solution);
        Some(())
    }

    /// Exchanges the sides of the arms or legs, in the pose and in the views that were fitted to it.
    fn exchange(&mut self, parts: [bool; 2], observation: &mut Observation, height: f64) {
        if parts != [false; 2] {
            (0..2).filter(|&part| parts[part]).for_each(|part| self.belief.exchange(part));
            let earlier = self.contributions.iter_mut().map(|earlier| &mut earlier.observation);
            earlier.chain([observation]).for_each(|observation| super::sides::exchange(observation, parts));
            self.extremities = Extremities::new(&self.belief.points, height);
            self.contacts = Default::default();
        }
    }

    fn record(&mut self, observation: Observation, lengths: &Lengths, settings: &Settings) {
        /// The share of a camera's fit that each new view decides.
        const NEWS: f64 = 0.1;
        let (landmarks, _) = self.expected(&observation, lengths, settings);
        let angle = |joint: usize| observation.ray(joint).direction.angle(&(landmarks[joint] - observation.origin));
        let miss = median(&mut std::array::from_fn(angle)) * observation.focal;
        let fit = self.contribution(observation.camera).map_or(miss, |last| last.fit + NEWS * (miss - last.fit));
        self.contributions.retain(|last| last.observation.camera != observation.camera);
        self.contributions.push(Contribution { observation, fit });
    }
}

fn median(values: &mut [f64; COUNT]) -> f64 {
    *values.select_nth_unstable_by(COUNT / 2, f64::total_cmp).1
}
