//! The `duetcap` program.

fn main() -> std::process::ExitCode {
    duetcap::cli::main()
}
