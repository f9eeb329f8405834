//! Rerun recordings saved as files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use nalgebra::Point3;
use rerun::external::re_build_info::CrateVersion;
use rerun::external::re_log_encoding::{Encoder, EncodingOptions};
use rerun::log::Chunk;
use rerun::{AsComponents, StoreKind};

use super::blueprint::Layout;
use super::figure::Figure;
use super::scene::{self, Health};
use super::stage::{self, Dolly};
use super::store::{Store, fixed};
use crate::avatar::Avatar;
use crate::body::{Joint, PerJoint};
use crate::formats::file;
use crate::motion::{Motion, Pose};
use crate::output::Tracked;
use crate::view::View;

/// The most skinned vertex data in a file. A viewer in a browser holds about 2 GB in all.
const SKINNED_BYTES: usize = 400 << 20;
/// Fewer poses a second than this look worse than rigid pieces do.
const SLOWEST_SKINNED_RATE: f64 = 14.0;
/// Rerun loads and evicts whole chunks, so each is kept to about this size.
const CHUNK_BYTES: usize = 4 << 20;
/// Rows in a chunk of stick figures or bone transforms.
const CHUNK_ROWS: usize = 4096;
/// Rows in a chunk of pictures.
const CHUNK_PICTURES: usize = 32;

/// A recording of things that do not move, shown in one 3D view with Z up.
pub struct Rrd {
    path: PathBuf,
    chunks: Vec<Chunk>,
}

impl Rrd {
    /// Starts a recording, which [`Rrd::finish`] writes.
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), chunks: scene::styles([])? })
    }

    /// Adds an entity.
    pub fn fixed(&mut self, entity: &str, data: &dyn AsComponents) -> Result<()> {
        self.chunks.push(fixed(&format!("{}/{entity}", scene::WORLD), data)?);
        Ok(())
    }

    /// Writes the file.
    pub fn finish(self) -> Result<()> {
        save(&self.path, &Layout::default(), |add| add(self.chunks))
    }
}

/// Writes a file of the chunks that `content` adds.
fn save(
    path: &Path,
    layout: &Layout,
    content: impl FnOnce(&mut dyn FnMut(Vec<Chunk>) -> Result<()>) -> Result<()>,
) -> Result<()> {
    file::write(path, |out| {
        let store = Store::new(StoreKind::Recording);
        let mut encoder = Encoder::new_eager(CrateVersion::LOCAL, EncodingOptions::PROTOBUF_COMPRESSED, out)?;
        for message in [store.opening()].iter().chain(&layout.messages()?) {
            encoder.append(message)?;
        }
        content(&mut |chunks| {
            for chunk in chunks {
                encoder.append(&store.message(&chunk)?)?;
            }
            Ok(())
        })?;
        Ok(encoder.finish()?)
    })
}

/// What the cameras saw and how tracking went, kept until the recording is written.
pub struct Footage {
    /// The pictures wait on disk, in a file without a name that cannot be left behind.
    spool: BufWriter<File>,
    spooled: u64,
    cameras: BTreeMap<usize, Reel>,
    /// How tracking went at each time.
    pub health: Vec<(f64, Health)>,
}

#[derive(Default)]
struct Reel {
    size: [u32; 2],
    times: Vec<f64>,
    points: Vec<Option<PerJoint<[f32; 2]>>>,
    pictures: Vec<(f64, Range<u64>)>,
}

impl Footage {
    /// No footage yet, to be spooled in this folder.
    pub fn new(folder: &Path) -> Result<Self> {
        let spool = BufWriter::new(tempfile::tempfile_in(folder)?);
        Ok(Self { spool, spooled: 0, cameras: BTreeMap::new(), health: Vec::new() })
    }

    /// Adds a view's keypoints, for pictures of every `step`-th pixel.
    pub fn view(&mut self, time: f64, view: &View, step: u32) {
        let reel = self.cameras.entry(view.camera).or_default();
        reel.size = view.size.map(|side| side.div_ceil(step));
        reel.times.push(time);
        reel.points.push(scene::picture_points(view, step));
    }

    /// Adds a camera's picture.
    pub fn picture(&mut self, time: f64, camera: usize, jpeg: &[u8]) -> Result<()> {
        self.spool.write_all(jpeg)?;
        let start = self.spooled;
        self.spooled += jpeg.len() as u64;
        self.cameras.entry(camera).or_default().pictures.push((time, start..self.spooled));
        Ok(())
    }

    /// Writes an avatar's motion, with the tracking that it came from, if any.
    pub fn write(&mut self, path: &Path, avatar: &Avatar, motion: &Motion, tracked: Option<&Tracked>) -> Result<()> {
        let layout = Layout {
            live: false,
            eye: Some(Dolly::new(avatar).eye()),
            overview: tracked.map(|tracked| {
                let first = tracked.skeletons.iter().flatten().next();
                stage::overview(&tracked.cameras, first.map_or_else(Point3::origin, |s| s.joints[Joint::Pelvis].cast()))
            }),
            pictures: self.cameras.iter().map(|(&camera, reel)| (camera, reel.size)).collect(),
            plots: !self.health.is_empty(),
        };
        self.spool.flush()?;
        save(path, &layout, |add| {
            add(scene::styles(self.cameras.keys().copied())?)?;
            if let Some(tracked) = tracked {
                add(scene::cameras(&tracked.cameras)?)?;
                for (times, skeletons) in tracked.times.chunks(CHUNK_ROWS).zip(tracked.skeletons.chunks(CHUNK_ROWS)) {
                    add(vec![scene::skeletons(times, skeletons)?])?;
                }
            }
            for samples in self.health.chunks(CHUNK_ROWS) {
                add(scene::health(samples)?)?;
            }
            add_motion(avatar, motion, add)?;
            self.cameras.iter().try_for_each(|(&camera, reel)| reel.add(camera, self.spool.get_ref(), add))
        })
    }
}

impl Reel {
    fn add(&self, camera: usize, mut spool: &File, add: &mut dyn FnMut(Vec<Chunk>) -> Result<()>) -> Result<()> {
        for (times, points) in self.times.chunks(CHUNK_ROWS).zip(self.points.chunks(CHUNK_ROWS)) {
            add(vec![scene::keypoints(camera, times, points)?])?;
        }
        for pictures in self.pictures.chunks(CHUNK_PICTURES) {
            let (mut times, mut jpegs) = (Vec::new(), Vec::new());
            for (time, place) in pictures {
                let mut jpeg = vec![0; (place.end - place.start) as usize];
                spool.seek(SeekFrom::Start(place.start))?;
                spool.read_exact(&mut jpeg)?;
                times.push(*time);
                jpegs.push(jpeg);
            }
            add(vec![scene::pictures(camera, &times, jpegs)?])?;
        }
        Ok(())
    }
}

fn add_motion(avatar: &Avatar, motion: &Motion, add: &mut dyn FnMut(Vec<Chunk>) -> Result<()>) -> Result<()> {
    let pose_bytes = Figure::skinned_bytes(avatar);
    let stride = (pose_bytes * motion.poses.len()).div_ceil(SKINNED_BYTES).max(1);
    let shared = Arc::new(avatar.clone());
    let ((mut figure, opening), stride, rows) = if stride == 1 || motion.rate / stride as f64 >= SLOWEST_SKINNED_RATE {
        (Figure::skinned(shared)?, stride, (CHUNK_BYTES / pose_bytes.max(1)).clamp(1, CHUNK_ROWS))
    } else {
        let turns = |bone: usize| motion.poses.iter().any(|pose| pose.rotations[bone].imag().amax() > 1e-4);
        (Figure::pieces(shared, turns)?, 1, CHUNK_ROWS)
    };
    add(opening)?;
    add(vec![stage::floor()?])?;
    let timed = motion.poses.iter().enumerate().map(|(index, pose)| (index as f64 / motion.rate, pose));
    let (times, poses): (Vec<f64>, Vec<&Pose>) = timed.step_by(stride).unzip();
    if !times.is_empty() {
        add(vec![Dolly::new(avatar).follow(&times, &poses)?])?;
    }
    times.chunks(rows).zip(poses.chunks(rows)).try_for_each(|(times, poses)| add(figure.poses(times, poses)?))
}
