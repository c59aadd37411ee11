//! Runs many shaders at once, each in one of several child processes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use bake_judges::Vulkan;

use crate::{Data, Device, Error, Options, Outcome, Subject, Worker};

/// Several [`Worker`]s on one device.
pub struct Workers(Vec<Worker>);

impl Workers {
    /// Starts `count` of them, or one if that is 0.
    pub fn start(
        count: usize,
        options: &Options,
        lavapipe: Option<&Vulkan>,
    ) -> Result<Self, Error> {
        let start = |_| Worker::start(options.clone(), lavapipe.cloned());
        (0..count.max(1)).map(start).collect::<Result<_, _>>().map(Self)
    }

    /// The device that they opened.
    pub fn device(&self) -> &Device {
        &self.0[0].device
    }

    /// The result of each run, in order.
    pub fn run(&mut self, runs: &[(Subject, Data)]) -> Vec<Result<Outcome, Error>> {
        let next = AtomicUsize::new(0);
        let work = |worker: &mut Worker| {
            Vec::from_iter(std::iter::from_fn(|| {
                let index = next.fetch_add(1, Ordering::Relaxed);
                runs.get(index).map(|(subject, data)| (index, worker.run(subject, data)))
            }))
        };
        let mut results: Vec<_> = thread::scope(|scope| {
            let threads = Vec::from_iter(self.0.iter_mut().map(|it| scope.spawn(|| work(it))));
            threads.into_iter().flat_map(|it| it.join().expect("a run does not panic")).collect()
        });
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
