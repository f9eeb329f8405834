//! `duetcap demo`.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;

use super::input::PoseFlags;
use super::run::{self, Outputs};
use crate::capture::Source;
use crate::config::Config;

/// The scene is part of the program, so that the demo runs anywhere.
const VIDEOS: [(&str, &[u8]); 2] =
    [("a.mp4", include_bytes!("../../studio/salsa/a.mp4")), ("b.mp4", include_bytes!("../../studio/salsa/b.mp4"))];
/// The height in metres of the scene's dancer, as an operator would enter it.
const HEIGHT: f64 = 1.72;

/// Watch a bundled dance calibrate itself and move the mannequin, with no cameras needed
///
/// In a terminal it repeats until Ctrl-C; from a script it plays once.
#[derive(clap::Args)]
pub struct Args {
    /// A .vrm, .glb or .pmx character, or a bare mesh [default: the mannequin]
    #[arg(long, value_name = "FILE")]
    avatar: Option<PathBuf>,
    #[command(flatten)]
    pose: PoseFlags,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn run(args: Args) -> Result<()> {
    let (_folder, scene) = scene()?;
    let mut config = Config { avatar: args.avatar, repeat: std::io::stderr().is_terminal(), ..scene };
    args.pose.apply(&mut config);
    args.outputs.apply(&mut config);
    run::show(config, None)
}

/// The bundled scene, whose videos last as long as the folder.
pub fn scene() -> Result<(tempfile::TempDir, Config)> {
    let folder = tempfile::Builder::new().prefix("duetcap-demo-").tempdir()?;
    let mut config = Config { height: Some(HEIGHT), ..Config::default() };
    for (name, bytes) in VIDEOS {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes)?;
        config.cameras.push(Source::File(path).into());
    }
    Ok((folder, config))
}
