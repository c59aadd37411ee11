//! The project's own commands. See `docs/testing.md`.

mod artifacts;
mod bake;
mod bench;
mod conformance;
mod corpus;
mod cost;
mod cross;
mod demand;
mod device;
mod fetch;
mod fuzz;
mod generated;
mod hlsl_project;
mod install;
mod judge;
#[cfg(test)]
mod layers;
mod lint;
mod macos;
mod pool;
mod programs;
mod reload;
mod report;
mod servers;
mod size;
mod sources;
mod test;
mod versus;
mod windows;

use std::process::ExitCode;

use clap::Parser;

/// The project's own commands
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Fetch the missing judges, run every test, and name those that were skipped
    Test(test::Options),
    /// Rewrite the snapshots in baker/tests/snapshots/expected from what bake now makes
    Snapshots,
    /// Run rustfmt, clippy, rustdoc, ruff and mypy, after `test`
    Lint,
    /// Run the slow outside checks: wgpu, the C example, other systems and the benchmark's commands
    Judge(judge::Options),
    /// Give DXIL containers to Microsoft's dxil.dll, under Wine
    ValidateDxil(windows::validator::Options),
    /// Fetch the missing judges into .judges/
    Fetch,
    /// Bake a folder of shaders, and have the outside judges check every file written
    Corpus(corpus::Options),
    /// Time bakes, reloads and look-ups beside ninja, glslc, spirv-cross, DXC and zstd
    Bench(bench::Options),
    /// Time a save until a game has the new shader, beside one glslc, and follow the watcher's memory
    Reload(reload::Options),
    /// Time the first frame, a request and a save under `bake watch --on-demand`, beside one compile
    Demand(demand::Options),
    /// Bake seeded programs in four ways, run them, and compare each with the CPU's answer
    Generated(generated::Options),
    /// Run the compute tests of llvm/offload-test-suite, and compare each bake with their numbers
    Conformance(conformance::Options),
    #[command(hide = true)]
    Worker { options: String },
    /// Run libFuzzer on the readers that bake has of its own
    Fuzz(fuzz::Options),
    /// Compare the bindings, vertex inputs and size of bake's DXIL with DXC's, for a folder of HLSL
    VersusDxc(corpus::Options),
    /// Compare what bake's SPIR-V and DXC's cost on AMD's compiler, for a project of HLSL
    Cost(cost::Options),
    /// Compile each module that standard input names, for `cost`
    #[command(hide = true)]
    CostWorker,
    /// Pack a folder of GLSL, and compare the archive with its blobs compressed one by one
    Size(size::Options),
    /// Install bake and depend on it from outside the checkout, as a user would
    Install(install::Options),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Snapshots => test::update_snapshots(),
        Task::Lint => lint::run(),
        Task::Judge(options) => judge::run(&options),
        Task::ValidateDxil(options) => windows::validator::run(&options),
        Task::Fetch => fetch::run(),
        Task::Corpus(options) => corpus::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Reload(options) => reload::run(&options),
        Task::Demand(options) => demand::run(&options),
        Task::Generated(options) => generated::run(&options),
        Task::Conformance(options) => conformance::run(&options),
        Task::Worker { options } => bake_runner::serve(&options).map_err(Into::into),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Cost(options) => cost::run(&options),
        Task::CostWorker => cost::serve(),
        Task::Size(options) => size::run(&options),
        Task::Install(options) => install::run(&options),
        Task::VersusDxc(options) => versus::run(&options),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
