//! `duetcap assets`.

use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;

use crate::formats::file;
use crate::pose::{Models, Settings};

/// Copy the runtime and the models into a folder, for a machine with no network
#[derive(clap::Args)]
pub struct Args {
    /// The folder to fill; pass it to --assets, or put the program in it
    folder: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    for source in Models::load(&Settings::default())?.files()? {
        let target = args.folder.join(source.file_name().unwrap_or_default());
        file::write(&target, |out| Ok(std::io::copy(&mut File::open(&source)?, out).map(drop)?))?;
    }
    tracing::info!("the runtime and the models are in {}", args.folder.display());
    Ok(())
}
