//! The live viewer.
//!
//! Callers leave their newest data in a mailbox. One thread of low priority encodes it and hands it
//! to each watcher that has room. So no caller waits, no history is kept, and a watcher that is
//! absent or frozen costs nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::Bytes;
use crossbeam_channel::{Sender, bounded};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tracing::warn;

use super::courier::{Courier, Mail};
use super::scene::Health;
use crate::avatar::Avatar;
use crate::body::Skeleton;
use crate::camera::Camera;
use crate::frame::Frame;
use crate::motion::Pose;
use crate::output::give_way;
use crate::view::View;

/// The least time between one camera's pictures: every other frame at 30 a second.
const PICTURE_INTERVAL: f64 = 0.055;
/// Parcels that may wait for one watcher. More would show as lag.
const BACKLOG: usize = 8;

/// Shows the live show to whoever watches. No method waits for a watcher.
#[derive(Clone)]
pub struct Viewer {
    mailbox: Arc<Mailbox>,
    bell: Sender<()>,
}

#[derive(Default)]
struct Mailbox {
    mail: Mutex<Mail>,
    /// Whether any watcher had room when the thread last looked.
    watched: AtomicBool,
    /// The time of each camera's last picture.
    pictured: Mutex<BTreeMap<usize, f64>>,
}

impl Default for Viewer {
    fn default() -> Self {
        Self::new()
    }
}

impl Viewer {
    /// A viewer that nobody can reach until its [`Viewer::routes`] are served.
    pub fn new() -> Self {
        let (bell, rung) = bounded(1);
        let mailbox = Arc::new(Mailbox::default());
        let viewer = Self { mailbox: mailbox.clone(), bell };
        std::thread::spawn(move || {
            give_way();
            let mut courier = Courier::default();
            while rung.recv().is_ok() {
                let mail = std::mem::take(&mut *mailbox.mail.lock());
                if let Err(error) = courier.deliver(mail) {
                    return warn!("the viewer has stopped: {error:#}");
                }
                mailbox.watched.store(courier.is_watched(), Ordering::Relaxed);
            }
        });
        viewer
    }

    /// Chooses the avatar that later poses belong to.
    pub fn set_avatar(&self, avatar: Arc<Avatar>) {
        self.post(|mail| (mail.avatar, mail.pose) = (Some(avatar), None));
    }

    /// Places the cameras.
    pub fn set_cameras(&self, cameras: &[Camera]) {
        self.post(|mail| mail.cameras = Some(cameras.to_vec()));
    }

    /// Shows a line of text over the stage; an empty one clears it.
    pub fn notice(&self, text: &str) {
        self.post(|mail| mail.notice = Some(text.into()));
    }

    /// Shows a camera's frame, with what was found in it, at a time on the engine's clock.
    pub fn picture(&self, time: f64, frame: &Frame, view: &View) {
        if !self.mailbox.watched.load(Ordering::Relaxed) {
            // Only the thread can tell when a stalled watcher has room again.
            return self.post(|_| ());
        }
        let mut pictured = self.mailbox.pictured.lock();
        if pictured.get(&view.camera).is_none_or(|last| (time - last).abs() >= PICTURE_INTERVAL) {
            pictured.insert(view.camera, time);
            drop(pictured);
            let picture = (time, frame.clone(), view.clone());
            self.post(|mail| drop(mail.pictures.insert(view.camera, picture)));
        }
    }

    /// Shows the dancer and the avatar.
    pub fn pose(&self, skeleton: &Skeleton, pose: &Pose) {
        self.post(|mail| mail.pose = Some((skeleton.clone(), pose.clone())));
    }

    /// Adds to the plots.
    pub fn health(&self, time: f64, health: Health) {
        self.post(|mail| mail.health = Some((time, health)));
    }

    /// The parcels for a new watcher.
    pub(super) fn watch(&self) -> mpsc::Receiver<Bytes> {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        self.post(|mail| mail.watchers.push(sender));
        receiver
    }

    fn post(&self, write: impl FnOnce(&mut Mail)) {
        write(&mut self.mailbox.mail.lock());
        // If the bell is ringing already, the thread will find this too.
        let _ = self.bell.try_send(());
    }
}
