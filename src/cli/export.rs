//! `duetcap export`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rerun::time::Timestamp;
use tracing::info;

use crate::formats::character;
use crate::output::{Files, Receiver, Vmc};
use crate::take::{self, Cameras, Edit};

/// Turn a recorded take into files for other tools.
#[derive(clap::Args)]
pub struct Args {
    /// The take, from `run --record`.
    take: PathBuf,
    /// Files to write: .bvh, .glb, .vrma, .vmd, .trc, .csv or .rrd.
    #[arg(short, long, required_unless_present = "vmc", num_args = 1.., value_name = "OUT")]
    output: Vec<PathBuf>,
    /// Then play the take to this VMC receiver, at its own speed; may be repeated.
    #[arg(long, value_name = "HOST:PORT")]
    vmc: Vec<Receiver>,
    /// The character to animate [default: the mannequin].
    #[arg(long, value_name = "FILE")]
    avatar: Option<PathBuf>,
    /// Leave out everything before this time.
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    start: f64,
    /// Leave out everything after this time.
    #[arg(long, value_name = "SECONDS")]
    end: Option<f64>,
    /// Resample to this many frames a second [default: the first camera's rate].
    #[arg(long)]
    fps: Option<f64>,
    /// Solve again, with each frame seeing the frames after it too.
    #[arg(long)]
    smooth: bool,
    /// Solve again with this calibration.
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    /// Calibrate again from all the dancing in the take, and solve with that.
    #[arg(long, conflicts_with = "calibration")]
    recalibrate: bool,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(args.start >= 0.0, "--start must be 0 or more");
    ensure!(args.end.is_none_or(|end| end > args.start), "--end must be later than --start");
    ensure!(args.fps.is_none_or(|fps| (1.0..=1000.0).contains(&fps)), "--fps must be from 1 to 1000");
    let inputs = [Some(args.take.as_path()), args.avatar.as_deref(), args.calibration.as_deref()];
    let files = Files::create(&args.output, &inputs.into_iter().flatten().collect::<Vec<_>>())?;
    let plays = !args.vmc.is_empty();
    let avatar =
        (plays || files.needs_avatar()).then(|| character::load(args.avatar.as_deref()).map(Arc::new)).transpose()?;
    avatar.iter().try_for_each(|avatar| files.check(avatar))?;
    let vmc = avatar.clone().filter(|_| plays).map(|avatar| Vmc::new(&args.vmc, avatar)).transpose()?;

    let take = take::read(&args.take)?;
    let unless_given = if args.recalibrate { Cameras::Solved } else { Cameras::Recorded };
    let cameras = args.calibration.map_or(unless_given, Cameras::File);
    let edit = Edit { start: args.start, end: args.end, rate: args.fps, smooth: args.smooth, cameras };
    let (tracked, origin) = take.motion(&edit).with_context(|| format!("cannot export {}", args.take.display()))?;
    let length = tracked.times.last().copied().unwrap_or_default();
    let start = Timestamp::from_nanos_since_epoch((take.start as i64).saturating_add((origin * 1e9) as i64));
    info!("{length:.2} s of motion, from {}", start.format_iso());

    if files.shows_cameras() {
        let shown = |camera: usize, time: f64| {
            Some(tracked.cameras.get(camera)?.engine_time(time) - origin).filter(|time| (0.0..=length).contains(time))
        };
        for view in &take.views {
            shown(view.camera, view.time).inspect(|&time| files.view(time, view));
        }
        take::read_pictures(&args.take, |camera, time, jpeg| {
            shown(camera, time).inspect(|&time| files.jpeg(time, camera, jpeg));
        })?;
    }
    drop(take);
    files.write_tracked(&tracked, avatar.as_deref())?;
    vmc.map_or(Ok(()), |mut vmc| vmc.play(&tracked))
}
