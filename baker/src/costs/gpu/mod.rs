//! Has a Vulkan driver compile SPIR-V in other processes, so that a crash or a hang costs one module.

mod serve;
mod worker;

use std::collections::{BTreeSet, HashMap};
use std::process::Command;
use std::sync::Mutex;
use std::{env, thread};

use bake_cache::write::Hash;
use bake_cache::write::archive::Fetch;
use bake_gpu::Figures;

use self::serve::Statistics;
pub use self::serve::serve;
use self::worker::Worker;
use crate::files::locked;
use crate::job::DAMAGED;
use crate::report::Reporter;
use crate::worker::Limits;

/// The hidden subcommand that makes `bake` hold a driver.
pub const GPU_COMMAND: &str = "__gpu";

/// Names a program that is given the driver's command line to run.
const RUNNER: &str = "BAKE_GPU_RUNNER";

pub const NO_DRIVER_HELP: &str = "it takes a Vulkan driver with VK_KHR_pipeline_executable_properties; Mesa's work with no GPU, as bake's docs/report.md shows";

/// How this run of bake starts drivers.
#[derive(Clone, Copy)]
pub struct Drivers {
    /// False inside a build script, which has no `bake` to start.
    pub is_program: bool,
    pub limits: Limits,
    pub jobs: usize,
}

/// A device that was found to fit.
pub struct Gpu {
    drivers: Drivers,
    pub device: String,
}

pub struct Measured {
    pub device: String,
    /// The driver's own names for the figures.
    pub names: Figures<Option<String>>,
    /// By the hash of a module: its figures, or why it has none.
    pub figures: HashMap<Hash, Result<Figures, String>>,
}

impl Drivers {
    /// Finds the first fitting device with `wanted` in its name.
    pub fn open(self, wanted: &str) -> Result<Gpu, String> {
        self.start(wanted).map(|(_, device)| Gpu { drivers: self, device })
    }

    fn start(self, wanted: &str) -> Result<(Worker, String), String> {
        if !self.is_program {
            return Err("a bake that is bundled in a build script loads no driver".into());
        }
        let program = env::current_exe().map_err(|error| error.to_string())?;
        let runner = env::var_os(RUNNER).filter(|runner| !runner.is_empty());
        let mut command = Command::new(runner.as_deref().unwrap_or(program.as_ref()));
        command.args(runner.map(|_| program));
        command.args([GPU_COMMAND, "--", wanted, &self.limits.memory.0.to_string()]);
        Worker::start(command, self.limits.time)
    }
}

impl Gpu {
    /// An `Err` says why the driver could not be started again.
    pub fn measure(
        &self,
        modules: BTreeSet<Hash>,
        fetch: Fetch,
        reporter: &Reporter,
    ) -> Result<Measured, String> {
        let progress = reporter.progress(modules.len() as u64);
        let (count, queue) = (modules.len(), Mutex::new(modules.into_iter()));
        let (names, figures) = (Mutex::new(None), Mutex::new(HashMap::new()));
        let work = || {
            let mut worker = None;
            for hash in std::iter::from_fn(|| locked(&queue).next()) {
                let statistics = self.compile(&mut worker, &fetch(&hash).ok_or(DAMAGED)?)?;
                if let Ok(statistics) = &statistics {
                    locked(&names).get_or_insert_with(|| Figures::names(statistics));
                }
                locked(&figures).insert(hash, statistics.map(|it| Figures::of(&it)));
                progress.inc(1);
            }
            Ok::<_, String>(())
        };
        thread::scope(|scope| {
            let threads = (0..self.drivers.jobs.min(count)).map(|_| scope.spawn(work));
            let mut ends = Vec::from_iter(threads).into_iter().map(|thread| thread.join());
            ends.try_for_each(|end| end.expect("it does not panic"))
        })?;
        let names = locked(&names).take().unwrap_or_default();
        let figures = std::mem::take(&mut *locked(&figures));
        Ok(Measured { device: self.device.clone(), names, figures })
    }

    fn compile(
        &self,
        worker: &mut Option<Worker>,
        module: &[u8],
    ) -> Result<Result<Statistics, String>, String> {
        let running = match worker.take().filter(|worker| !worker.has_ended) {
            Some(running) => running,
            None => self.drivers.start(&self.device)?.0,
        };
        Ok(worker.insert(running).compile(module))
    }
}
