//! The fuser on synthetic dances, whose truth is known.

mod faults;
mod following;

use std::ops::Range;

use nalgebra::{DMatrix, Vector3};

use super::limbs::{COUNT, JOINTS, Points};
use super::{Fuser, Settings, Terms};
use crate::body::{Dancer, Joint, Skeleton};
use crate::calibrate::synthetic::{self, Dance, Noise};
use crate::camera::Camera;
use crate::view::{Sighting, View};

/// Points within ±`reach` on each axis.
pub fn random_points(random: &mut fastrand::Rng, reach: f64) -> Points {
    std::array::from_fn(|_| Vector3::from_fn(|_, _| (2.0 * random.f64() - 1.0) * reach))
}

/// A positive definite matrix over the joints.
pub fn random_covariance(random: &mut fastrand::Rng) -> DMatrix<f64> {
    let root = DMatrix::from_fn(3 * COUNT, 3 * COUNT, |_, _| random.f64() - 0.5);
    &root * root.transpose() + DMatrix::identity(3 * COUNT, 3 * COUNT)
}

/// A dance, its cameras and their noisy views.
struct Scene {
    dance: Dance,
    cameras: Vec<Camera>,
    views: Vec<View>,
    seconds: f64,
}

impl Scene {
    fn new(seconds: f64) -> Self {
        Self::filmed_by(synthetic::cameras(), seconds)
    }

    fn filmed_by(cameras: Vec<Camera>, seconds: f64) -> Self {
        let dance = Dance::default();
        let mut views = synthetic::views(&dance, &cameras, seconds);
        Noise::default().add_to(&mut views);
        Self { dance, cameras, views, seconds }
    }

    /// Changes what one camera saw for a while.
    fn spoil(mut self, camera: usize, during: Range<f64>, mut change: impl FnMut(f64, &mut Option<Sighting>)) -> Self {
        for view in self.views.iter_mut().filter(|view| view.camera == camera && during.contains(&view.time)) {
            change(view.time, &mut view.sighting);
        }
        self
    }

    fn dancer(&self) -> Dancer {
        Dancer { height: Some(self.dance.height), lengths: None }
    }

    /// Synthetic landmarks are at the joint centres already.
    fn settings(&self) -> Settings {
        Settings { terms: Terms { joint_centres: false, ..Terms::default() }, ..Settings::default() }
    }

    fn fuser(&self) -> Fuser {
        Fuser::new(self.cameras.clone(), self.dancer(), self.settings())
    }

    /// The skeleton after each round of views.
    fn live(&self) -> Vec<Skeleton> {
        let mut fuser = self.fuser();
        let row = |views: &[View]| {
            views.iter().for_each(|view| fuser.push(view));
            fuser.predict(views[0].time)
        };
        self.views.chunks(self.cameras.len()).filter_map(row).collect()
    }

    fn smooth(&self) -> Vec<Skeleton> {
        let times: Vec<f64> = (0..(self.seconds * 30.0) as u32).map(|frame| f64::from(frame) / 30.0).collect();
        super::smooth(&self.cameras, self.dancer(), &self.settings(), &self.views, &times)
            .into_iter()
            .flatten()
            .collect()
    }

    /// The mean error in metres of some joints, for a while.
    fn error_of(&self, joints: &[Joint], skeletons: &[Skeleton], during: Range<f64>) -> f64 {
        let errors = within(skeletons, during).iter().flat_map(|skeleton| {
            let truth = self.dance.joints(skeleton.time);
            joints.iter().map(move |&joint| (skeleton.joints[joint] - truth[joint]).norm())
        });
        mean(errors)
    }

    fn error(&self, skeletons: &[Skeleton], during: Range<f64>) -> f64 {
        self.error_of(&JOINTS, skeletons, during)
    }
}

fn within(skeletons: &[Skeleton], during: Range<f64>) -> &[Skeleton] {
    let [start, end] =
        [during.start, during.end].map(|time| skeletons.partition_point(|skeleton| skeleton.time < time));
    &skeletons[start..end]
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The furthest in metres that the pelvis or neck moves in one frame.
fn longest_step(skeletons: &[Skeleton]) -> f64 {
    let steps = |pair: &[Skeleton]| {
        [Joint::Pelvis, Joint::Neck].map(|joint| (pair[1].joints[joint] - pair[0].joints[joint]).norm())
    };
    skeletons.windows(2).flat_map(steps).fold(0.0, f64::max)
}

#[track_caller]
fn assert_below(value: f64, limit: f64) {
    assert!(value < limit, "{value} is not below {limit}");
}
