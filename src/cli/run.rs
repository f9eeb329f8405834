//! `duetcap run`.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tracing::{info, warn};

use super::input::Input;
use super::log;
use crate::capture::Source;
use crate::config::Config;
use crate::console::{self, Guard};
use crate::engine::Engine;
use crate::output::Receiver;

/// The config that `run` uses, and the console saves, when it is given no config and no cameras.
const USUAL_CONFIG: &str = "duetcap.toml";
/// How often the show is asked whether it has ended.
const POLL: Duration = Duration::from_millis(50);

/// Run a live show, with a console in the browser
///
/// With no cameras and no config, it uses ./duetcap.toml or starts idle for the console to set up.
/// Video files play at their own speed, and the show ends with them.
#[derive(clap::Args)]
pub struct Args {
    /// Start video files again when they end
    #[arg(long)]
    repeat: bool,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    outputs: Outputs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Outputs {
    /// Send VMC here, with a preset before @ if need be: vseeface, warudo, vnyan, evmc4u or raw
    #[arg(long, value_name = "HOST:PORT")]
    vmc: Vec<Receiver>,
    /// Send OSC trackers to VRChat
    #[arg(long, value_name = "HOST[:PORT]")]
    vrchat: Option<String>,
    /// Record a take: a new .mcap file, or a folder in which to number it
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Keep the cameras' video in takes
    #[arg(long)]
    record_video: bool,
    /// The console's address; port 0 takes any that is free [default: 127.0.0.1:9090]
    #[arg(long, value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
}

impl Outputs {
    pub fn apply(self, config: &mut Config) {
        let Config { output, console, .. } = config;
        if !self.vmc.is_empty() {
            output.vmc = self.vmc;
        }
        output.vrchat = self.vrchat.or(output.vrchat.take());
        output.record = self.record.or(output.record.take());
        output.record_video |= self.record_video;
        console.listen = self.listen.unwrap_or(console.listen);
        console.open &= !self.no_open;
    }
}

pub fn run(args: Args) -> Result<()> {
    let (input, usual) = (&args.input, Path::new(USUAL_CONFIG));
    let is_bare = input.config.is_none() && input.cameras.is_empty();
    let mut config = if is_bare && usual.exists() {
        info!("using {USUAL_CONFIG}");
        input.over(Config::read(usual)?)?
    } else {
        input.config()?
    };
    if input.config.is_none() && !is_bare {
        check_typed_cameras(&config)?;
    }
    config.repeat |= args.repeat;
    args.outputs.apply(&mut config);
    show(config, Some(input.config.as_deref().unwrap_or(usual)))
}

/// A saved show waits for its cameras. Typed ones with which no show can start are more likely a slip.
fn check_typed_cameras(config: &Config) -> Result<()> {
    let is_absent = |source: &Source| matches!(source, Source::Device(_)) && source.device().is_err();
    if config.cameras.iter().all(|camera| is_absent(&camera.source)) {
        config.cameras[0].source.device()?;
    }
    ensure!(
        config.cameras.len() >= 2 || config.calibration.is_some(),
        "calibrating takes two cameras; give --camera twice, or give --calibration"
    );
    Ok(())
}

/// Runs a show until it ends or the process is told to stop. The console saves its config to `file`.
pub fn show(config: Config, file: Option<&Path>) -> Result<()> {
    let settings = config.console.clone();
    // Bound first, so that a second copy of a show fails before it touches a camera or a take.
    let listener = listen(settings.listen)?;
    let guard = Guard::new(listener.local_addr()?, settings.token)?;
    let engine = Engine::start(config)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let stop = stop_signal()?;
        let url = guard.link();
        console::serve(listener, guard, engine.clone(), file)?;
        log::never_block();
        info!("the console is at {url}; press Ctrl-C to stop");
        if settings.open {
            // Some launchers return only when the browser closes.
            std::thread::spawn(move || webbrowser::open(&url).inspect_err(|_| warn!("cannot open a browser")));
        }
        let ended = async {
            loop {
                tokio::time::sleep(POLL).await;
                if let Some(outcome) = engine.outcome() {
                    return outcome;
                }
            }
        };
        tokio::select! {
            () = stop => Ok(()),
            outcome = ended => outcome,
        }
    });
    outcome.and(engine.stop())
}

/// Takes the console's port, or says how to get one.
pub fn listen(address: SocketAddr) -> Result<std::net::TcpListener> {
    std::net::TcpListener::bind(address).or_else(|error| match error.kind() {
        std::io::ErrorKind::AddrInUse => bail!(
            "port {} is in use, perhaps by another duetcap; stop that, or choose another with `--listen {}:0`",
            address.port(),
            address.ip()
        ),
        _ => bail!("cannot serve the console at {address}: {error}"),
    })
}

/// Completes at Ctrl-C, or when a service manager asks.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
