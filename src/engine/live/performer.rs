//! The avatar, and everything that is sent its pose.

use std::sync::Arc;

use anyhow::Result;

use super::meter::Meter;
use crate::animate::Retargeter;
use crate::avatar::Avatar;
use crate::body::{PerJoint, Skeleton, Tracking};
use crate::capture::now;
use crate::config::Config;
use crate::formats::character;
use crate::motion::Pose;
use crate::output::{Viewer, Vmc, VrChat};

/// Seconds over which the avatar moves from a held pose back to the dancer's.
const EASE: f64 = 0.4;

/// An avatar with its receivers.
pub struct Cast {
    pub avatar: Arc<Avatar>,
    retargeter: Retargeter,
    vmc: Vmc,
    vrchat: Option<VrChat>,
}

impl Cast {
    /// Looks up the config's receivers, and loads its avatar unless that is given.
    pub fn new(config: &Config, loaded: Option<Arc<Avatar>>) -> Result<Self> {
        let load = || character::load_with(config.avatar.as_deref(), &config.bones).map(Arc::new);
        let avatar = loaded.map_or_else(load, Ok)?;
        Ok(Self {
            retargeter: Retargeter::new(&avatar)?,
            vmc: Vmc::new(&config.output.vmc, avatar.clone())?,
            vrchat: config.output.vrchat.as_deref().map(|host| VrChat::new(host, avatar.clone())).transpose()?,
            avatar,
        })
    }
}

pub struct Performer {
    pub cast: Cast,
    viewer: Viewer,
    /// The skeleton that was last sent.
    pub shown: Option<Skeleton>,
    pub pose: Pose,
    pub held: bool,
    /// A pose from the editor, sent in place of the dancer's.
    pub edited: Option<Pose>,
    /// The skeleton that the avatar is easing away from.
    leaving: Option<Skeleton>,
    pub sent: Meter,
}

impl Performer {
    pub fn new(cast: Cast, viewer: Viewer) -> Self {
        viewer.set_avatar(cast.avatar.clone());
        let (shown, pose, held, edited, leaving, sent) = Default::default();
        Self { cast, viewer, shown, pose, held, edited, leaving, sent }
    }

    /// Changes the avatar or the receivers, and returns the old ones.
    pub fn recast(&mut self, mut cast: Cast) -> Cast {
        if Arc::ptr_eq(&cast.avatar, &self.cast.avatar) {
            // A fresh retargeter would let go of the planted feet, and the avatar would jump.
            std::mem::swap(&mut cast.retargeter, &mut self.cast.retargeter);
        } else {
            self.viewer.set_avatar(cast.avatar.clone());
            (self.pose, self.edited) = Default::default();
        }
        std::mem::replace(&mut self.cast, cast)
    }

    /// Has the avatar move smoothly from where it is, since the dancer is about to be elsewhere.
    pub fn ease(&mut self) {
        self.leaving.clone_from(&self.shown);
    }

    /// Sends the avatar's pose for this time. Without a dancer, that is the last pose, marked as lost.
    pub fn send(&mut self, time: f64, dancer: Option<Skeleton>) {
        self.shown = match (dancer, self.shown.take()) {
            (_, Some(shown)) if self.held => Some(Skeleton { time, tracking: Tracking::Full, ..shown }),
            (Some(dancer), _) => Some(self.eased(dancer)),
            (None, shown) => shown.map(|shown| Skeleton { time, tracking: Tracking::Lost, ..shown }),
        };
        let skeleton = match (&self.edited, &self.shown) {
            (Some(edited), shown) => {
                self.pose.clone_from(edited);
                let joints = shown.as_ref().map_or_else(PerJoint::default, |shown| shown.joints);
                &Skeleton { time, joints, planted: [false; 2], tracking: Tracking::Full }
            }
            (None, Some(shown)) => {
                self.cast.retargeter.pose(shown, &mut self.pose);
                shown
            }
            (None, None) => return,
        };
        self.cast.vmc.send(skeleton, &self.pose);
        if let Some(vrchat) = &mut self.cast.vrchat {
            vrchat.send(skeleton, &self.pose);
        }
        self.viewer.pose(skeleton, &self.pose);
        self.sent.add(now(), 0.0);
    }

    fn eased(&mut self, dancer: Skeleton) -> Skeleton {
        self.leaving.take_if(|leaving| dancer.time - leaving.time >= EASE);
        let Some(leaving) = &self.leaving else { return dancer };
        let share = ((dancer.time - leaving.time) / EASE).max(0.0);
        let share = share * share * (3.0 - 2.0 * share);
        let joints = PerJoint::from_fn(|joint| leaving.joints[joint].lerp(&dancer.joints[joint], share));
        Skeleton { joints, planted: [false; 2], ..dancer }
    }
}
