//! `duetcap track`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::input::Input;
use crate::engine;
use crate::formats::character;
use crate::output::Files;

/// Track video files, every frame and as fast as possible
#[derive(clap::Args)]
pub struct Args {
    /// A file to write: .csv, .trc, .bvh, .glb, .vrma, .vmd or .rrd
    #[arg(short, long = "output", value_name = "FILE", required = true, num_args = 1..)]
    outputs: Vec<PathBuf>,
    /// Use later frames too, for a steadier and more accurate result
    #[arg(long)]
    smooth: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    let config = args.input.config()?;
    ensure!(!config.cameras.is_empty(), "give the videos, as in `--camera a.mp4 --camera b.mp4`");
    let files = Files::create(&args.outputs, &config.inputs())?;
    let load_avatar = || character::load_with(config.avatar.as_deref(), &config.bones);
    let avatar = files.needs_avatar().then(load_avatar).transpose()?;
    avatar.iter().try_for_each(|avatar| files.check(avatar))?;
    let tracked = engine::track(&config, args.smooth, files.shows_cameras().then_some(&files))?;
    files.write_tracked(&tracked, avatar.as_ref())
}
