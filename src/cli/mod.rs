//! The command line.

mod animate;
mod calibrate;
mod export;
mod rig;

use std::process::ExitCode;

use clap::Parser;

/// Live markerless motion capture from two ordinary cameras.
#[derive(Parser)]
#[command(version)]
enum Command {
    Calibrate(calibrate::Args),
    Rig(rig::Args),
    Animate(animate::Args),
    Export(export::Args),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let command = Command::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false).init();
    let result = match command {
        Command::Calibrate(args) => calibrate::run(args),
        Command::Rig(args) => rig::run(args),
        Command::Animate(args) => animate::run(args),
        Command::Export(args) => export::run(args),
    };
    if let Err(error) = result {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
