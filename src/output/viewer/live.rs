//! The live viewer.
//!
//! Callers leave their newest data in a mailbox. One thread of low priority encodes it and hands it
//! to each watcher that has room. So no caller waits, no history is kept, and a watcher that is
//! absent or frozen costs nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;
use axum::body::Bytes;
use crossbeam_channel::{Sender, bounded};
use nalgebra::{Point3, Vector3};
use parking_lot::Mutex;
use rerun::StoreKind;
use rerun::log::Chunk;
use tokio::sync::mpsc;
use tracing::warn;

use super::blueprint::Layout;
use super::figure::Figure;
use super::scene::{self, Health};
use super::server;
use super::store::Store;
use crate::avatar::Avatar;
use crate::body::Skeleton;
use crate::camera::Camera;
use crate::frame::Frame;
use crate::motion::Pose;
use crate::output::jpeg;
use crate::view::View;

/// The least time between one camera's pictures: every other frame at 30 a second.
const PICTURE_INTERVAL: f64 = 0.055;
/// The most vertex data a second. A browser takes this in without falling behind.
const VERTEX_RATE: f64 = 16e6;
/// An avatar that would get fewer poses a second than this is shown as rigid pieces.
const SLOWEST_SKINNED_RATE: f64 = 12.0;
/// Parcels that may wait for one watcher. More would show as lag.
const BACKLOG: usize = 8;
/// The most watchers at once. A newcomer displaces the oldest, which is likely a forgotten tab.
const WATCHERS: usize = 8;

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

/// The newest of each kind of news.
#[derive(Default)]
struct Mail {
    watchers: Vec<mpsc::Sender<Bytes>>,
    avatar: Option<Arc<Avatar>>,
    cameras: Option<Vec<Camera>>,
    notice: Option<String>,
    pictures: BTreeMap<usize, (f64, Frame, View)>,
    pose: Option<(Skeleton, Pose)>,
    health: Option<(f64, Health)>,
}

impl Default for Viewer {
    fn default() -> Self {
        Self::new()
    }
}

impl Viewer {
    /// The port that Rerun's web viewer usually has.
    pub const PORT: u16 = 9090;

    /// A viewer that nobody can reach until [`Viewer::listen`] or [`Viewer::routes`] serves it.
    pub fn new() -> Self {
        let (bell, rung) = bounded(1);
        let mailbox = Arc::new(Mailbox::default());
        let viewer = Self { mailbox: mailbox.clone(), bell };
        std::thread::spawn(move || {
            give_way();
            let mut studio = Studio::default();
            while rung.recv().is_ok() {
                let mail = std::mem::take(&mut *mailbox.mail.lock());
                if let Err(error) = studio.deliver(mail) {
                    return warn!("the viewer has stopped: {error:#}");
                }
                mailbox.watched.store(studio.is_watched(), Ordering::Relaxed);
            }
        });
        viewer
    }

    /// Serves the viewer on a loopback port (0 for any) for the life of the process, and returns its address.
    pub fn listen(&self, port: u16) -> Result<String> {
        server::listen(self.routes(), port)
    }

    /// The page at `/viewer/` and the stream that it and native viewers read. They are unguarded:
    /// whoever serves them must check the host, the origin and any token.
    pub fn routes(&self) -> axum::Router {
        server::routes(self.clone())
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

/// Lets tracking have the processor before the calling thread, where threads have priorities of their own.
pub(super) fn give_way() {
    // SAFETY: the call takes no pointers. On Linux it affects the calling thread alone.
    #[cfg(target_os = "linux")]
    let _ = unsafe { libc::nice(5) };
}

/// The parts of the scene that stand until they change, in the order that a watcher needs them.
#[derive(Clone, Copy)]
enum Standing {
    Avatar,
    Layout,
    Cameras,
    Notice,
}

const STANDING: [Standing; 4] = [Standing::Avatar, Standing::Layout, Standing::Cameras, Standing::Notice];

struct Watcher {
    parcels: mpsc::Sender<Bytes>,
    /// For each standing part, whether this watcher lacks the newest.
    stale: [bool; STANDING.len()],
}

/// What the viewer's thread knows.
struct Studio {
    store: Store,
    watchers: Vec<Watcher>,
    /// Each standing part, encoded when a watcher first needs it.
    standing: [Option<Bytes>; STANDING.len()],
    avatar: Arc<Avatar>,
    figure: Option<Figure>,
    cameras: Vec<Camera>,
    notice: String,
    picture_sizes: BTreeMap<usize, [u32; 2]>,
    /// Seconds of vertex data that may be sent now, and when that was reckoned.
    allowance: (f64, Instant),
}

impl Default for Studio {
    fn default() -> Self {
        Self {
            store: Store::new(StoreKind::Recording),
            watchers: Vec::new(),
            standing: Default::default(),
            avatar: Arc::default(),
            figure: None,
            cameras: Vec::new(),
            notice: String::new(),
            picture_sizes: BTreeMap::new(),
            allowance: (0.0, Instant::now()),
        }
    }
}

impl Studio {
    fn is_watched(&self) -> bool {
        self.watchers.iter().any(|watcher| watcher.parcels.capacity() > 0)
    }

    fn deliver(&mut self, mut mail: Mail) -> Result<()> {
        self.take_note(&mut mail);
        for part in STANDING {
            for index in 0..self.watchers.len() {
                if self.watchers[index].stale[part as usize] && self.watchers[index].parcels.capacity() > 0 {
                    let parcel = self.standing(part)?;
                    let watcher = &mut self.watchers[index];
                    watcher.stale[part as usize] = watcher.parcels.try_send(parcel).is_err();
                }
            }
        }
        if self.is_watched() {
            let chunks = self.news(mail)?;
            if !chunks.is_empty() {
                let parcel = self.parcel(&chunks)?;
                for watcher in self.watchers.iter().filter(|watcher| !watcher.stale.contains(&true)) {
                    // A watcher without room misses this one.
                    let _ = watcher.parcels.try_send(parcel.clone());
                }
            }
        }
        Ok(())
    }

    /// Takes in what lasts: watchers, and changes to the standing parts.
    fn take_note(&mut self, mail: &mut Mail) {
        self.watchers.extend(mail.watchers.drain(..).map(|parcels| Watcher { parcels, stale: [true; _] }));
        self.watchers.retain(|watcher| !watcher.parcels.is_closed());
        self.watchers.drain(..self.watchers.len().saturating_sub(WATCHERS));
        if let Some(avatar) = mail.avatar.take() {
            // Rerun cannot forget a mesh, so another avatar starts another recording.
            (self.avatar, self.figure, self.store) = (avatar, None, Store::new(StoreKind::Recording));
            self.outdate(&STANDING);
        }
        if let Some(cameras) = mail.cameras.take() {
            if cameras.len() != self.cameras.len() {
                self.outdate(&[Standing::Layout]);
            }
            self.cameras = cameras;
            self.outdate(&[Standing::Cameras]);
        }
        if let Some(notice) = mail.notice.take().filter(|notice| *notice != self.notice) {
            self.notice = notice;
            self.outdate(&[Standing::Notice]);
        }
        for (&camera, (_, frame, _)) in &mail.pictures {
            let size = frame.size.map(|side| side.div_ceil(scene::picture_step(frame.size)));
            if self.picture_sizes.insert(camera, size) != Some(size) {
                self.outdate(&[Standing::Layout]);
            }
        }
    }

    fn outdate(&mut self, parts: &[Standing]) {
        for &part in parts {
            self.standing[part as usize] = None;
            self.watchers.iter_mut().for_each(|watcher| watcher.stale[part as usize] = true);
        }
    }

    /// The seconds' worth of [`VERTEX_RATE`] that one skinned pose uses, unless it is too much.
    fn pose_cost(&self) -> Option<f64> {
        Some(Figure::skinned_bytes(&self.avatar) as f64 / VERTEX_RATE).filter(|cost| cost * SLOWEST_SKINNED_RATE <= 1.0)
    }

    fn standing(&mut self, part: Standing) -> Result<Bytes> {
        if let Some(parcel) = &self.standing[part as usize] {
            return Ok(parcel.clone());
        }
        let parcel = match part {
            Standing::Avatar => {
                let (figure, chunks) = match self.pose_cost() {
                    Some(_) => Figure::skinned(self.avatar.clone())?,
                    None => Figure::pieces(self.avatar.clone(), |bone| self.avatar.humanoid.0.contains(&Some(bone)))?,
                };
                self.figure = Some(figure);
                [server::encode(&[self.store.opening()])?, self.parcel(&chunks)?].concat().into()
            }
            Standing::Layout => {
                let layout = Layout {
                    live: true,
                    eye: Some(super::audience(&self.avatar, Vector3::zeros(), Vector3::new(1.5, 1.0, 0.0))),
                    overview: Some(scene::overview(&self.cameras, Point3::origin())),
                    pictures: self.picture_sizes.iter().map(|(&camera, &size)| (camera, size)).collect(),
                    plots: true,
                };
                let styles = self.parcel(&scene::styles(self.picture_sizes.keys().copied())?)?;
                [server::encode(&layout.messages()?)?, styles].concat().into()
            }
            Standing::Cameras => self.parcel(&scene::cameras(&self.cameras)?)?,
            Standing::Notice => self.parcel(&[scene::notice(&self.notice)?])?,
        };
        Ok(self.standing[part as usize].insert(parcel).clone())
    }

    /// The chunks for what passes: pictures, the pose and health.
    fn news(&mut self, mail: Mail) -> Result<Vec<Chunk>> {
        let mut chunks = Vec::new();
        if let Some((skeleton, pose)) = mail.pose {
            let (times, cost) = ([skeleton.time], self.pose_cost().unwrap_or(0.0));
            let (allowance, reckoned) = &mut self.allowance;
            *allowance =
                (*allowance + std::mem::replace(reckoned, Instant::now()).elapsed().as_secs_f64()).min(2.0 * cost);
            if let Some(figure) = &mut self.figure
                && *allowance >= cost
                && pose.rotations.len() == self.avatar.bones.len()
            {
                *allowance -= cost;
                chunks.extend(figure.poses(&times, &[&pose])?);
            }
            chunks.push(scene::skeletons(&times, &[Some(skeleton)])?);
        }
        for (camera, (time, frame, view)) in mail.pictures {
            let step = scene::picture_step(frame.size);
            chunks.push(scene::pictures(camera, &[time], vec![jpeg(&frame, step, scene::PICTURE_QUALITY)?])?);
            chunks.push(scene::keypoints(camera, &[time], &[scene::picture_points(&view, step)])?);
        }
        if let Some(sample) = mail.health {
            chunks.extend(scene::health(&[sample])?);
        }
        Ok(chunks)
    }

    fn parcel(&self, chunks: &[Chunk]) -> Result<Bytes> {
        server::encode(&chunks.iter().map(|chunk| self.store.message(chunk)).collect::<Result<Vec<_>>>()?)
    }
}
