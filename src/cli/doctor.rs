//! `duetcap doctor`.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use super::input::Input;
use super::{demo, run};
use crate::capture::{self, Feed, Source};
use crate::config::Config;
use crate::engine::Engine;
use crate::formats::calibration;
use crate::pose::{Estimator, Models};

/// Frames that are read to measure a camera's rate or the model's speed.
const FRAMES: usize = 20;
/// The frames a second that a show needs from each camera.
const SHOW_RATE: f64 = 30.0;
/// How long a camera gets to send its frames.
const PATIENCE: Duration = Duration::from_secs(10);

/// Check cameras, permissions, ffmpeg, models, ports and speed, and say how to fix each fault
#[derive(clap::Args)]
pub struct Args {
    /// The console's address [default: 127.0.0.1:9090]
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<std::net::SocketAddr>,
    #[command(flatten)]
    input: Input,
}

/// Prints each check as it is made, and counts those that fail.
struct Report(usize);

impl Report {
    fn check(&mut self, subject: &str, outcome: Result<String>) {
        self.0 += usize::from(outcome.is_err());
        let (mark, text) = outcome.map_or_else(|error| ("FAIL", format!("{error:#}")), |text| ("ok", text));
        let _ = writeln!(std::io::stdout(), "{mark:<5} {subject:<8} {text}");
    }

    /// Prints something that stops no show.
    fn note(&self, subject: &str, text: &str) {
        let _ = writeln!(std::io::stdout(), "note  {subject:<8} {text}");
    }
}

pub fn run(args: Args) -> Result<()> {
    let (config, mut report) = (args.input.config()?, Report(0));
    report.check("ffmpeg", ffmpeg());
    let models = Models::load(&config.pose).and_then(|models| Ok((models.files()?, models)));
    match models {
        Ok((files, models)) => {
            let folder = files.last().and_then(|file| file.parent()).context("there are no models")?;
            report.check("models", Ok(format!("in {}", folder.display())));
            match network_seconds(&models, &config) {
                Ok(seconds) => judge_speed(seconds, &config, &mut report),
                Err(error) => report.check("speed", Err(error)),
            }
        }
        Err(error) => report.check("models", Err(error)),
    }
    let address = args.listen.unwrap_or(config.console.listen);
    report.check("port", run::listen(address).map(|_| format!("{address} is free")));
    let without_cameras = Config { cameras: Vec::new(), output: Default::default(), ..config.clone() };
    report.check("avatar", Engine::start(without_cameras).map(|engine| engine.avatar().name.clone()));
    if let Some(path) = &config.calibration {
        report.check("config", calibration::read(path).map(|_| format!("{} loads", path.display())));
    }
    cameras(&config, &mut report)?;
    ensure!(report.0 == 0, "{} of the checks failed", report.0);
    Ok(())
}

fn ffmpeg() -> Result<String> {
    let version = capture::ffmpeg_version()?;
    let (_folder, scene) = demo::scene()?;
    Feed::open(&scene.cameras[0])?.read()?;
    Ok(format!("version {version} decodes video"))
}

/// The median time that the pose model takes on the demo's frames.
fn network_seconds(models: &Models, config: &Config) -> Result<f64> {
    let (_folder, scene) = demo::scene()?;
    let (mut feed, mut estimator) = (Feed::open(&scene.cameras[0])?, Estimator::new(models, config.pose.quality)?);
    let mut times = Vec::new();
    for _ in 0..FRAMES {
        let (frame, start) = (feed.read()?.context("the demo's video is cut short")?, Instant::now());
        times.extend(estimator.estimate(0, &frame, None)?.sighting.map(|_| start.elapsed()));
    }
    times.sort();
    let median = times.get(times.len() / 2).context("the model finds nobody in the demo; try `--provider cpu`")?;
    Ok(median.as_secs_f64())
}

fn judge_speed(seconds: f64, config: &Config, report: &mut Report) {
    let cameras = config.cameras.len().max(2);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let rate = (cores as f64 / cameras as f64).min(1.0) / seconds;
    let text = format!("{:.1} ms a frame, so up to {rate:.0} fps from each of {cameras} cameras", seconds * 1000.0);
    match rate >= SHOW_RATE {
        true => report.check("speed", Ok(text)),
        false => report.note("speed", &format!("{text}; close other programs, or choose a lower --quality")),
    }
}

/// Reads from the config's cameras, or else from every webcam, all at once as a show would.
fn cameras(config: &Config, report: &mut Report) -> Result<()> {
    let mut cameras = config.cameras.clone();
    if cameras.is_empty() {
        cameras = capture::devices()?.into_iter().map(|device| Source::Device(device.name).into()).collect();
    }
    if cameras.len() < 2 {
        report.note("camera", &format!("{} found; plug in two webcams, or give streams or files", cameras.len()));
    }
    // Each thread keeps its camera open until every result is in: its second send waits for that.
    let start = |settings: capture::Settings| {
        let (sender, result) = crossbeam_channel::bounded(0);
        let source = settings.source.clone();
        std::thread::spawn(move || {
            let mut feed = None;
            let _ = sender.send(Feed::open(&settings).and_then(|opened| sample(feed.insert(opened), &settings.source)));
            let _ = sender.send(Ok(String::new()));
        });
        (source, result)
    };
    let samples: Vec<_> = cameras.into_iter().map(start).collect();
    for (source, result) in &samples {
        let silent = |_| Err(anyhow!("{source} sends no frames; plug it in again, or restart it"));
        report.check("camera", result.recv_timeout(PATIENCE).unwrap_or_else(silent));
    }
    Ok(())
}

fn sample(feed: &mut Feed, source: &Source) -> Result<String> {
    let first = feed.read()?.context("it has no frames")?;
    let (mut count, mut last) = (0, first.time);
    while count < FRAMES
        && let Some(frame) = feed.read()?
    {
        (count, last) = (count + 1, frame.time);
    }
    let ([width, height], rate) = (first.size, count as f64 / (last - first.time).max(1e-3));
    Ok(format!("{source} gives {width}x{height} at {rate:.0} fps"))
}
