//! `duetcap calibrate`.

use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tracing::info;

use super::input::Input;
use crate::calibrate::{self, Calibration, Collector, Request, Session, Solution};
use crate::engine::Views;
use crate::formats::{calibration, file};
use crate::view::View;

/// Seconds of live views from which a dancer is measured, after the countdown.
const MEASURING_SECONDS: f64 = 10.0;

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
    /// Seconds for the dancer to walk on, with live cameras
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    countdown: u16,
}

pub fn run(args: Args) -> Result<()> {
    let mut config = args.input.config()?;
    // A show's own calibration is the one being replaced, so only the flag keeps the cameras.
    config.calibration.clone_from(&args.input.calibration);
    let outputs: Vec<_> = [&args.output, &args.save_dancer].into_iter().flatten().collect();
    ensure!(args.output != args.save_dancer, "the calibration and the dancer need a file each");
    for path in &outputs {
        ensure!(file::extension(path) == "toml", "cannot write {}: name a .toml file", path.display());
        file::check_output(path, &config.inputs())?;
    }

    let (views, countdown) = (Views::open(&config)?, f64::from(args.countdown));
    let calibration = if let Some(saved) = views.calibration()? {
        let (cameras, live) = (saved.cameras.len(), views.is_live());
        if live {
            info!("walk, turn and stretch in view of both cameras for {} s", countdown + MEASURING_SECONDS);
        }
        let times = if live { countdown..countdown + MEASURING_SECONDS } else { 0.0..f64::INFINITY };
        measure(&saved, &collect(views, cameras, times)?, config.height)?
    } else {
        let request = views.request()?;
        let Solution { calibration, verdict } = if views.is_live() {
            guide(views, request, countdown)?
        } else {
            calibrate::solve(&collect(views, request.names.len(), 0.0..f64::INFINITY)?, &request)?
        };
        println!("{verdict}");
        calibration
    };
    args.output.iter().try_for_each(|path| calibration::write(path, &calibration))?;
    args.save_dancer.iter().try_for_each(|path| calibration::write_dancer(path, &calibration.dancer))?;
    outputs.iter().for_each(|path| info!("saved {}", path.display()));
    Ok(())
}

/// Samples the views within a range of seconds after the first.
fn collect(views: Views, cameras: usize, seconds: Range<f64>) -> Result<Vec<View>> {
    let (mut collector, mut start) = (Collector::new(cameras), None);
    views.each(|view| {
        let elapsed = (view.time - *start.get_or_insert(view.time)).max(0.0);
        if seconds.contains(&elapsed) {
            collector.push(view);
        }
        if elapsed < seconds.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(collector.views())
}

/// Tells the dancer what to do until the calibration finishes by itself, or the feeds end.
fn guide(views: Views, request: Request, countdown: f64) -> Result<Solution> {
    let (mut session, mut solution) = (Session::new(request, countdown), None);
    let (mut said, mut next_word) = (String::new(), f64::MIN);
    views.each(|view| {
        session.push(view);
        if view.time >= next_word {
            let message = session.guidance().message;
            if message != said {
                info!("{message}");
            }
            (said, next_word) = (message, view.time + 1.0);
        }
        solution = session.attempt().and_then(|attempt| session.conclude(attempt.run()));
        if solution.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(solution.map_or_else(|| session.finish(), Ok)?)
}

fn measure(saved: &Calibration, views: &[View], height: Option<f64>) -> Result<Calibration> {
    let calibration = calibrate::measure_dancer(saved, views, height)?;
    if let Some(height) = calibration.dancer.height {
        println!("The cameras still fit, and the dancer, {height:.2} m tall, is measured.");
    }
    Ok(calibration)
}
