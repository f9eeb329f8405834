//! The files named by `-o`: an extension chooses each one's format.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use tracing::{error, info};

use super::viewer::{Footage, Health, PICTURE_QUALITY, picture_step};
use super::{Tracked, jpeg, plain};
use crate::animate::{Humanoid, mmd};
use crate::avatar::Avatar;
use crate::formats::{bvh, csv, file, gltf, trc, vmd};
use crate::frame::Frame;
use crate::motion::Motion;
use crate::view::View;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Csv,
    Trc,
    Bvh,
    Gltf,
    Vmd,
    Rrd,
}

const EXTENSIONS: [(&str, Format); 7] = [
    ("csv", Format::Csv),
    ("trc", Format::Trc),
    ("bvh", Format::Bvh),
    ("glb", Format::Gltf),
    ("vrma", Format::Gltf),
    ("vmd", Format::Vmd),
    ("rrd", Format::Rrd),
];

/// Output files that have been checked and are yet to be written.
pub struct Files {
    outputs: Vec<(PathBuf, Format)>,
    /// For Rerun recordings, or why it could not be kept.
    footage: Option<Mutex<Result<Footage>>>,
}

impl Files {
    /// Checks, before any long work, that each output has a known format, can be written and is not an input.
    pub fn create(outputs: &[PathBuf], inputs: &[&Path]) -> Result<Self> {
        let mut files = Self { outputs: Vec::new(), footage: None };
        for path in outputs {
            let Some(&(_, format)) = EXTENSIONS.iter().find(|(extension, _)| *extension == file::extension(path))
            else {
                let known = EXTENSIONS.map(|(extension, _)| extension).join(", .");
                bail!("cannot write {}: its extension must be one of .{known}", path.display());
            };
            file::check_output(path, inputs)?;
            if format == Format::Rrd {
                files.footage = Some(Mutex::new(Ok(Footage::new(&file::nearest_folder(path)?)?)));
            }
            files.outputs.push((path.clone(), format));
        }
        Ok(files)
    }

    /// Whether any of the formats shows an avatar.
    pub fn needs_avatar(&self) -> bool {
        self.outputs.iter().any(|(_, format)| !matches!(format, Format::Csv | Format::Trc))
    }

    /// Checks, before any long work, that each file can show this avatar dancing.
    pub fn check(&self, avatar: &Avatar) -> Result<()> {
        Humanoid::new(avatar)?;
        let mut models = self.outputs.iter().filter(|(_, format)| *format == Format::Gltf);
        models.try_for_each(|(path, _)| gltf::check(path, avatar))
    }

    /// Whether any of the formats shows what the cameras saw.
    pub fn shows_cameras(&self) -> bool {
        self.footage.is_some()
    }

    /// Offers a camera's frame, and what was found in it, at a time on the rows' clock.
    pub fn picture(&self, time: f64, frame: &Frame, view: &View) {
        if self.shows_cameras() {
            let step = picture_step(frame.size);
            let picture = jpeg(frame, step, PICTURE_QUALITY);
            self.keep(|footage| {
                footage.view(time, view, step);
                footage.picture(time, view.camera, &picture?)
            });
        }
    }

    /// Offers a view whose frame is gone, or comes by [`Files::jpeg`].
    pub fn view(&self, time: f64, view: &View) {
        self.keep(|footage| {
            footage.view(time, view, 1);
            Ok(())
        });
    }

    /// Offers a camera's whole frame, already encoded.
    pub fn jpeg(&self, time: f64, camera: usize, jpeg: &[u8]) {
        self.keep(|footage| footage.picture(time, camera, jpeg));
    }

    /// Offers a point for the plots.
    pub fn health(&self, time: f64, health: Health) {
        self.keep(|footage| {
            footage.health.push((time, health));
            Ok(())
        });
    }

    fn keep(&self, add: impl FnOnce(&mut Footage) -> Result<()>) {
        if let Some(mut kept) = self.footage.as_ref().map(Mutex::lock)
            && let Ok(Err(error)) = kept.as_mut().map(add)
        {
            *kept = Err(error);
        }
    }

    /// Writes a tracked dance. The avatar is needed if [`Files::needs_avatar`] says so.
    pub fn write_tracked(self, tracked: &Tracked, avatar: Option<&Avatar>) -> Result<()> {
        let rate = Tracked::rate_of(&tracked.times);
        let steady = LazyCell::new(|| tracked.resampled(rate));
        let danced = LazyCell::new(|| {
            let avatar = avatar.context("there is no avatar")?;
            Ok((avatar, shared(&steady)?.motion(avatar, rate)?))
        });
        self.write_each(|files, path, format| match format {
            Format::Csv | Format::Trc => {
                write_joints(path, format, if format == Format::Csv { tracked } else { shared(&steady)? }, rate)
            }
            _ => {
                let seen = format == Format::Rrd || tracked.skeletons.iter().any(Option::is_some);
                ensure!(seen, "cannot write {}: the dancer was never seen", path.display());
                let (avatar, motion) = shared(&danced)?;
                files.write_avatar(path, format, avatar, motion, Some(tracked))
            }
        })
    }

    /// Writes an avatar's motion.
    pub fn write_motion(self, avatar: &Avatar, motion: &Motion) -> Result<()> {
        self.write_each(|files, path, format| match format {
            Format::Csv | Format::Trc => write_joints(path, format, &Tracked::of_avatar(avatar, motion)?, motion.rate),
            _ => files.write_avatar(path, format, avatar, motion, None),
        })
    }

    /// Writes every file that can be written, so that one failure does not cost the others.
    fn write_each(&self, write: impl Fn(&Self, &Path, Format) -> Result<()>) -> Result<()> {
        let mut outcome = Ok(());
        for (path, format) in &self.outputs {
            match write(self, path, *format) {
                Ok(()) => info!("wrote {}", path.display()),
                Err(failure) if outcome.is_ok() => outcome = Err(failure),
                Err(failure) => error!("{failure:#}"),
            }
        }
        outcome
    }

    fn write_avatar(
        &self,
        path: &Path,
        format: Format,
        avatar: &Avatar,
        motion: &Motion,
        tracked: Option<&Tracked>,
    ) -> Result<()> {
        match (format, &self.footage) {
            (Format::Rrd, Some(footage)) => match &mut *footage.lock() {
                Ok(footage) => footage.write(path, avatar, motion, tracked),
                Err(failure) => bail!("cannot write {}: {failure:#}", path.display()),
            },
            // Tracking moves the humanoid bones alone, while a motion from a file may move any.
            (Format::Bvh, _) if tracked.is_some() => {
                let (rig, motion) = plain::t_posed(avatar, motion)?;
                file::write(path, |out| bvh::write(out, &rig, &motion))
            }
            (Format::Bvh, _) => file::write(path, |out| bvh::write(out, avatar, motion)),
            (Format::Vmd, _) if mmd::is_mmd(avatar) => file::write(path, |out| vmd::write(out, avatar, motion)),
            (Format::Vmd, _) => {
                let (rig, motion) = plain::for_mmd(avatar, motion)?;
                file::write(path, |out| vmd::write(out, &rig, &motion))
            }
            _ => gltf::write(path, avatar, Some(motion)),
        }
    }
}

fn write_joints(path: &Path, format: Format, tracked: &Tracked, rate: f64) -> Result<()> {
    file::write(path, |out| match format {
        Format::Csv => Ok(csv::write(out, &tracked.times, &tracked.skeletons)?),
        _ => Ok(trc::write(out, path, rate, &tracked.skeletons)?),
    })
}

/// A result that several files depend on.
fn shared<T>(result: &Result<T>) -> Result<&T> {
    result.as_ref().map_err(|failure| anyhow!("{failure:#}"))
}
