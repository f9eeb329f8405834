//! The command line.

mod animate;
mod assets;
mod calibrate;
mod cameras;
mod demo;
mod doctor;
mod export;
mod input;
mod log;
mod rig;
mod run;
mod track;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Live markerless motion capture from two ordinary cameras.
#[derive(Parser)]
#[command(version, name = "duetcap")]
enum Command {
    Demo(demo::Args),
    Cameras(cameras::Args),
    Run(run::Args),
    Calibrate(calibrate::Args),
    Track(track::Args),
    Rig(rig::Args),
    Animate(animate::Args),
    Export(export::Args),
    Doctor(doctor::Args),
    Assets(assets::Args),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let command = Command::parse();
    log::start();
    let result = match command {
        Command::Demo(args) => demo::run(args),
        Command::Cameras(args) => cameras::run(args),
        Command::Run(args) => run::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Track(args) => track::run(args),
        Command::Rig(args) => rig::run(args),
        Command::Animate(args) => animate::run(args),
        Command::Export(args) => export::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Assets(args) => assets::run(args),
        Command::Completions { shell } => complete(shell),
    };
    log::flush();
    if let Err(error) = &result {
        eprintln!("error: {error:#}");
    }
    exit(result.is_err().into())
}

/// Ends the process without the runtime's static destructors, which would pull its memory from
/// under a worker that is still on its last frame.
#[cfg(unix)]
fn exit(status: u8) -> ExitCode {
    let _ = std::io::stdout().flush();
    // SAFETY: the command has closed its files, and nothing else needs to run.
    unsafe { libc::_exit(status.into()) }
}

#[cfg(not(unix))]
fn exit(status: u8) -> ExitCode {
    status.into()
}

fn complete(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "duetcap", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
