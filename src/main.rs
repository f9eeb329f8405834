//! The `duetcap` program.

fn main() -> std::process::ExitCode {
    duetcap::pose::forbid_telemetry();
    duetcap::cli::main()
}
