//! What the live viewer's thread does: it turns mail into parcels for the watchers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::Bytes;
use nalgebra::Point3;
use rerun::StoreKind;
use rerun::log::Chunk;
use tokio::sync::mpsc;

use super::blueprint::Layout;
use super::figure::Figure;
use super::grpc;
use super::scene::{self, Health};
use super::stage::{self, Dolly};
use super::store::Store;
use crate::avatar::Avatar;
use crate::body::Skeleton;
use crate::camera::Camera;
use crate::frame::Frame;
use crate::motion::Pose;
use crate::output::jpeg;
use crate::view::View;

/// The most poses a second. The engine solves one for every frame of every camera.
const POSE_RATE: f64 = 30.0;
/// The most vertex data a second. A browser takes this in without falling behind.
const VERTEX_RATE: f64 = 16e6;
/// An avatar that would get fewer poses a second than this is shown as rigid pieces.
const SLOWEST_SKINNED_RATE: f64 = 12.0;
/// The most watchers at once. A newcomer displaces the oldest, which is likely a forgotten tab.
const WATCHERS: usize = 8;

/// The newest of each kind of news.
#[derive(Default)]
pub struct Mail {
    pub watchers: Vec<mpsc::Sender<Bytes>>,
    pub avatar: Option<Arc<Avatar>>,
    pub cameras: Option<Vec<Camera>>,
    pub notice: Option<String>,
    pub pictures: BTreeMap<usize, (f64, Frame, View)>,
    pub pose: Option<(Skeleton, Pose)>,
    pub health: Option<(f64, Health)>,
}

/// The parts of the scene that stand until they change, in the order that a watcher needs them.
#[derive(Clone, Copy)]
enum Standing {
    Opening,
    Layout,
    Avatar,
    Cameras,
    Notice,
}

const STANDING: [Standing; 5] =
    [Standing::Opening, Standing::Layout, Standing::Avatar, Standing::Cameras, Standing::Notice];

struct Watcher {
    parcels: mpsc::Sender<Bytes>,
    /// For each standing part, whether this watcher lacks the newest.
    stale: [bool; STANDING.len()],
}

/// What the viewer's thread knows.
pub struct Courier {
    store: Store,
    watchers: Vec<Watcher>,
    /// Each standing part, encoded when a watcher first needs it.
    standing: [Option<Bytes>; STANDING.len()],
    avatar: Arc<Avatar>,
    figure: Option<Figure>,
    dolly: Dolly,
    cameras: Vec<Camera>,
    notice: String,
    picture_sizes: BTreeMap<usize, [u32; 2]>,
    pose_due: Instant,
}

impl Default for Courier {
    fn default() -> Self {
        Self {
            store: Store::new(StoreKind::Recording),
            watchers: Vec::new(),
            standing: Default::default(),
            avatar: Arc::default(),
            figure: None,
            dolly: Dolly::new(&Avatar::default()),
            cameras: Vec::new(),
            notice: String::new(),
            picture_sizes: BTreeMap::new(),
            pose_due: Instant::now(),
        }
    }
}

impl Courier {
    /// Whether any watcher has room for a parcel.
    pub fn is_watched(&self) -> bool {
        self.watchers.iter().any(|watcher| watcher.parcels.capacity() > 0)
    }

    /// Sends each watcher what it lacks of the standing scene, and then the news.
    pub fn deliver(&mut self, mut mail: Mail) -> Result<()> {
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
            self.dolly = Dolly::new(&avatar);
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
            Standing::Opening => grpc::encode(&[self.store.opening()])?,
            Standing::Avatar => {
                let (figure, mut chunks) = match self.pose_cost() {
                    Some(_) => Figure::skinned(self.avatar.clone())?,
                    None => Figure::pieces(self.avatar.clone(), |bone| self.avatar.humanoid.0.contains(&Some(bone)))?,
                };
                self.figure = Some(figure);
                chunks.push(stage::floor()?);
                self.parcel(&chunks)?
            }
            Standing::Layout => {
                let layout = Layout {
                    live: true,
                    eye: Some(self.dolly.eye()),
                    overview: Some(stage::overview(&self.cameras, Point3::origin())),
                    pictures: self.picture_sizes.iter().map(|(&camera, &size)| (camera, size)).collect(),
                    plots: true,
                };
                let styles = self.parcel(&scene::styles(self.picture_sizes.keys().copied())?)?;
                [grpc::encode(&layout.messages()?)?, styles].concat().into()
            }
            Standing::Cameras => self.parcel(&scene::cameras(&self.cameras)?)?,
            Standing::Notice => self.parcel(&[scene::notice(&self.notice, self.dolly.eye())?])?,
        };
        Ok(self.standing[part as usize].insert(parcel).clone())
    }

    /// The chunks for what passes: pictures, the pose and health.
    fn news(&mut self, mail: Mail) -> Result<Vec<Chunk>> {
        let mut chunks = Vec::new();
        if let Some((skeleton, pose)) = mail.pose
            && let now = Instant::now()
            && now >= self.pose_due
        {
            // Counted from when this one was due, so that lateness does not lower the rate.
            let interval = Duration::from_secs_f64(self.pose_cost().unwrap_or(0.0).max(POSE_RATE.recip()));
            self.pose_due = (self.pose_due + interval).max(now + interval / 4);
            let times = [skeleton.time];
            if let Some(figure) = &mut self.figure
                && pose.rotations.len() == self.avatar.bones.len()
            {
                chunks.extend(figure.poses(&times, &[&pose])?);
                chunks.push(self.dolly.follow(&times, &[&pose])?);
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
        grpc::encode(&chunks.iter().map(|chunk| self.store.message(chunk)).collect::<Result<Vec<_>>>()?)
    }
}
