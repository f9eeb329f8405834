//! The last seconds of every camera's views.

use std::collections::VecDeque;

use super::track::is_usable;
use crate::view::View;

/// Frames closer than this many seconds add nothing.
pub const CLOSEST_FRAMES: f64 = 1.0 / 65.0;

/// A sliding window over the views that show the dancer.
#[derive(Clone, Debug)]
pub struct Recent {
    seconds: f64,
    views: Vec<VecDeque<View>>,
}

impl Recent {
    /// An empty window of this many seconds.
    pub fn new(cameras: usize, seconds: f64) -> Self {
        Self { seconds, views: vec![VecDeque::new(); cameras] }
    }

    /// Takes any camera's view, and forgets what that camera saw too long before it.
    pub fn push(&mut self, view: &View) {
        let Some(views) = self.views.get_mut(view.camera) else { return };
        views.retain(|old| (view.time - self.seconds..=view.time).contains(&old.time));
        if is_usable(view) && views.back().is_none_or(|last| view.time >= last.time + CLOSEST_FRAMES) {
            views.push_back(view.clone());
        }
    }

    /// Every view in the window.
    pub fn views(&self) -> impl Iterator<Item = &View> + Clone {
        self.views.iter().flatten()
    }

    /// A camera's last sight of the dancer.
    pub fn last(&self, camera: usize) -> Option<&View> {
        self.views[camera].back()
    }

    /// Forgets everything.
    pub fn clear(&mut self) {
        self.views.iter_mut().for_each(VecDeque::clear);
    }
}
