//! `duetcap calibrate`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tracing::info;

use super::input::Input;
use crate::calibrate::Solution;
use crate::engine::Views;
use crate::formats::{calibration, file};

/// Calibrate the cameras from a moving dancer, and save the result.
///
/// The dancer walks around the stage, turns, and moves arms and legs for 10 to 20 seconds. With
/// --calibration the cameras are kept as they are, and only the dancer is measured.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("saved").required(true).multiple(true))]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Where to save the calibration (.toml)
    #[arg(short, long, value_name = "FILE", group = "saved")]
    output: Option<PathBuf>,
    /// Where to save the dancer's height and bone lengths (.toml), for --dancer
    #[arg(long, value_name = "FILE", group = "saved")]
    save_dancer: Option<PathBuf>,
    /// Seconds for the dancer to walk on, with live cameras [default: 5]
    #[arg(long, value_name = "SECONDS")]
    countdown: Option<u16>,
}

pub fn run(args: Args) -> Result<()> {
    let mut config = args.input.config()?;
    // A show's own calibration is the one being replaced, so only the flag keeps the cameras.
    config.calibration.clone_from(&args.input.calibration);
    let outputs: Vec<_> = [&args.output, &args.save_dancer].into_iter().flatten().collect();
    ensure!(args.output != args.save_dancer, "the calibration and the dancer need a file each");
    let inputs: Vec<_> = config.inputs().into_iter().chain(args.input.config.as_deref()).collect();
    for path in &outputs {
        ensure!(file::extension(path) == "toml", "cannot write {}: name a .toml file", path.display());
        file::check_output(path, &inputs)?;
    }

    let (views, countdown) = (Views::open(&config)?, args.countdown.map_or(config.countdown, f64::from));
    let (calibration, summary) = if let Some(saved) = views.calibration()? {
        let calibration = views.measure_dancer(&saved, countdown)?;
        let describe = |height| format!("The cameras still fit, and the dancer, {height:.2} m tall, is measured.");
        let summary = calibration.dancer.height.map(describe);
        (calibration, summary)
    } else {
        let Solution { calibration, verdict } = views.calibrate(countdown)?;
        (calibration, Some(verdict.to_string()))
    };
    if let Some(summary) = summary {
        // A closed pipe must not cost the calibration.
        let _ = writeln!(std::io::stdout(), "{summary}");
    }
    args.output.iter().try_for_each(|path| calibration::write(path, &calibration))?;
    args.save_dancer.iter().try_for_each(|path| calibration::write_dancer(path, &calibration.dancer))?;
    outputs.iter().for_each(|path| info!("saved {}", path.display()));
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::cli::Command;

    #[test]
    fn the_config_is_not_overwritten_by_the_calibration() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("show.toml");
        std::fs::write(&path, "height = 1.6").unwrap();
        let path = path.to_str().unwrap();
        let Command::Calibrate(args) = Command::parse_from(["duetcap", "calibrate", "--config", path, "-o", path])
        else {
            panic!("it is another command");
        };
        let message = format!("{:#}", run(args).unwrap_err());
        assert!(message.contains("it is an input"), "{message}");
    }
}
