//! The project's own commands. See `docs/testing.md`.

mod fetch;
mod programs;
mod test;

use std::process::ExitCode;

use clap::Parser;

/// The project's own commands
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Fetch the missing judges, run every test, and name those that were skipped
    Test(test::Options),
    /// Fetch the missing judges into .judges/
    Fetch,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Fetch => fetch::run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
