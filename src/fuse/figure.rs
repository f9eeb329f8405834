//! Makes a whole body of the solved joints.

use super::Settings;
use super::extremities::Extremities;
use super::feet::{self, Contact};
use super::lengths::Lengths;
use super::limbs::{ANKLE, Points, SIDES, bones};
use super::solver;
use crate::body::{Skeleton, Tracking};

/// What the body has beyond its solved joints.
#[derive(Clone)]
pub struct Figure {
    pub extremities: Extremities,
    pub contacts: [Contact; 2],
}

impl Figure {
    /// A neutral head, hands and feet, with no foot planted.
    pub fn new(points: &Points, height: f64) -> Self {
        Self { extremities: Extremities::new(points, height), contacts: Default::default() }
    }

    /// Moves the feet's contacts on to a pose some seconds later.
    pub fn step(&mut self, points: &Points, velocities: &Points, height: f64, seconds: f64) {
        for (contact, side) in self.contacts.iter_mut().zip(SIDES) {
            contact.update(points[ANKLE + side], velocities[ANKLE + side], height, seconds);
        }
    }

    /// The body about these joints, with every bone at its exact length.
    pub fn skeleton(
        &self,
        time: f64,
        points: Points,
        tracking: Tracking,
        lengths: &Lengths,
        settings: &Settings,
    ) -> Skeleton {
        let mut points = solver::project(points, &bones(&lengths.bones));
        if settings.plant_feet {
            feet::plant(&mut points, &self.contacts, &lengths.bones, lengths.height);
        }
        let mut joints = self.extremities.complete(&points, lengths.height);
        feet::clear_floor(&mut joints);
        let planted = [0, 1]
            .map(|side| settings.plant_feet && self.contacts[side].is_planted() && feet::touches_floor(&joints, side));
        Skeleton { time, joints, planted, tracking }
    }
}
