//! `duetcap cameras`.

use std::io::Write;

use anyhow::Result;

use crate::capture::{self, Mode};

/// List the webcams, with their stable names and modes
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    let (devices, mut out) = (capture::devices()?, std::io::stdout());
    if devices.is_empty() {
        writeln!(out, "No webcams were found. Plug one in, or give --camera a video file or a stream's URL.")?;
    }
    for device in devices {
        writeln!(out, "{}: \"{}\"", device.index, device.name)?;
        match device.modes() {
            Ok(modes) => {
                for same_size in modes.chunk_by(|a, b| a.size == b.size) {
                    writeln!(out, "    {}", summary(same_size))?;
                }
            }
            Err(error) => writeln!(out, "    {error:#}")?,
        }
    }
    Ok(())
}

/// The fastest mode of each encoding, and all the rates, of modes that share a size and are sorted.
fn summary(modes: &[Mode]) -> String {
    let fastest: std::collections::BTreeMap<_, _> =
        modes.iter().map(|mode| (mode.encoding, mode.to_string())).collect();
    let rates = modes.chunk_by(|a, b| a.rate == b.rate).map(|same_rate| same_rate[0].rate.to_string());
    let fastest: Vec<String> = fastest.into_values().collect();
    format!("{}  (rates: {})", fastest.join(", "), rates.collect::<Vec<_>>().join(" "))
}
