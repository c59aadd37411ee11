//! Sends batches of jobs to a build farm.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bake_cache::Error;
use rayon::prelude::*;

use super::batch::{BATCH_COMMAND, Batch, INPUT, OUTPUT};
use super::blob::{self, Blob, Digest};
use super::bundle::{self, Bundle};
use super::site::{Action, Fault, Site};
use super::{MOST_LOCAL_JOBS, Origin, RemoteOptions, Team, Work};
use crate::files::locked;
use crate::job::Goal;
use crate::timings::phase;
use crate::worker::Limits;

/// An action costs a worker a third of a second or more before its first job, which is what about
/// this many ordinary jobs take.
const LEAST_JOBS: usize = 32;

/// A batch is full at this many bytes of preprocessed text.
const MOST_TEXT: usize = 32 << 20;

/// A farm may lose a machine now and then. After so many failed actions it is given no more.
const MOST_FAILURES: usize = 3;

/// A program's or library's name on the farm, and its digest.
type Tool = (String, Digest);

pub struct Farm {
    pub site: Arc<Site>,
    worker: Option<PathBuf>,
    dxc: Option<PathBuf>,
    limits: Limits,
    /// The worker and then DXC, once they are on the farm.
    tools: Mutex<Option<Vec<Tool>>>,
    batch_size: AtomicUsize,
    failures: AtomicUsize,
}

impl Farm {
    /// `dxc` is this machine's, if a shader needs it.
    pub fn new(site: Arc<Site>, options: &RemoteOptions, dxc: Option<PathBuf>) -> Self {
        let own = || std::env::current_exe().ok().filter(|_| options.is_program);
        Self {
            worker: site.settings.worker.clone().or_else(own),
            dxc: dxc.map(|local| site.settings.dxc.clone().unwrap_or(local)),
            site,
            limits: options.limits,
            tools: Mutex::default(),
            batch_size: AtomicUsize::new(LEAST_JOBS),
            failures: AtomicUsize::new(0),
        }
    }

    /// Fills the queue, and gives the number of lanes to run. `None` if the farm is of no use.
    pub fn share_out(&self, work: Work, indices: &[usize]) -> Option<usize> {
        let (Work { jobs, goal, queue, .. }, settings) = (work, &self.site.settings);
        let (most_actions, uses_cores) = (settings.most_actions(), settings.uses_local_cores());
        // A linked job has only step 4 left here, whereas the farm would repeat steps 2 and 3.
        let is_nearly_done = |index: &usize| {
            uses_cores
                && goal == Goal::Outputs
                && jobs.chain.has(&(jobs.job)(*index), Goal::Interface)
        };
        let (here, shared): (Vec<_>, Vec<_>) =
            indices.par_iter().copied().partition(is_nearly_done);
        if shared.len() <= if uses_cores { MOST_LOCAL_JOBS } else { 0 } || !self.is_open() {
            return None;
        }
        let size = shared.len().div_ceil(most_actions).clamp(LEAST_JOBS, bundle::MOST_JOBS);
        self.batch_size.store(size, Ordering::Relaxed);
        let lanes = shared.len().div_ceil(size).min(most_actions);
        queue.keep_here(here);
        queue.share(shared, lanes, !uses_cores);
        Some(lanes)
    }

    /// Runs one action after another.
    pub fn run_lane(&self, work: Work) -> Result<(), Error> {
        let Work { team, jobs, queue, finish, .. } = work;
        let run = || {
            while !team.stop.is_set()
                && let Some(tools) = &self.tools(team)
            {
                let (batch, sent) = self.next_batch(work, tools)?;
                if sent.is_empty() {
                    break;
                }
                let bundle = phase("remote action", || self.execute(&batch, tools));
                if bundle.is_none() && !team.stop.is_set() {
                    self.failures.fetch_add(1, Ordering::Relaxed);
                    // The farm may have evicted the tools, so they are uploaded again.
                    *locked(&self.tools) = None;
                }
                // A job that crashed is not in the bundle. It runs here, which gives its message.
                for index in sent {
                    queue.land(index, || {
                        let sought = jobs.chain.sought(&(jobs.job)(index), team.dxc(jobs.chain))?;
                        let Some((bundle, sought)) = bundle.as_ref().zip(sought) else {
                            return Ok(false);
                        };
                        let had_it = team.import(jobs, &(index, sought), bundle, Origin::Farm)?;
                        had_it.then(|| finish(index)).transpose().map(|_| had_it)
                    })?;
                }
            }
            Ok(())
        };
        let result = run();
        queue.end_lane();
        result
    }

    /// Uploads the worker and DXC if need be. `None` once the farm gets no more work.
    fn tools(&self, team: &Team) -> Option<Vec<Tool>> {
        let mut tools = locked(&self.tools);
        if tools.is_none() && self.is_open() {
            *tools = self.upload_tools();
            self.failures
                .fetch_add((tools.is_none() && !team.stop.is_set()).into(), Ordering::Relaxed);
        }
        tools.clone().filter(|_| self.is_open())
    }

    fn is_open(&self) -> bool {
        self.site.is_usable() && self.failures.load(Ordering::Relaxed) < MOST_FAILURES
    }

    fn next_batch(&self, work: Work, tools: &[Tool]) -> Result<(Batch, Vec<usize>), Error> {
        let Work { team, jobs, goal, queue, .. } = work;
        let dxc = tools.get(1).map(|(name, _)| (name.clone(), team.dxc_version(jobs.chain).into()));
        let mut batch = Batch::new(goal, self.limits, dxc);
        let (mut sent, mut size) = (Vec::new(), 0);
        while sent.len() < self.batch_size.load(Ordering::Relaxed)
            && size < MOST_TEXT
            && let Some(index) = queue.send_next()
        {
            sent.push(index);
            let job = (jobs.job)(index);
            if let Some(text) = jobs.chain.text(&job)? {
                size += text.input.len();
                batch.add(job, text);
            }
        }
        Ok((batch, sent))
    }

    fn execute(&self, batch: &Batch, tools: &[Tool]) -> Option<Bundle> {
        let identity = crate::job::records_identity().into();
        let arguments = vec![format!("./{}", tools[0].0), BATCH_COMMAND.into(), identity];
        let action = Action { arguments, tools, input: (INPUT, blob::pack(batch)), output: OUTPUT };
        let digest = self.site.ask(|it| it.execute(&action))?;
        let bundle = self.site.download(&[digest])?.pop()?.and_then(|bytes| Bundle::open(&bytes));
        if bundle.is_none() {
            self.site.note(Fault::Passing("lost the result of an action".into()));
        }
        bundle
    }

    fn upload_tools(&self) -> Option<Vec<Tool>> {
        self.site.ask(|farm| {
            let lacking = "has no worker; set `remote.worker` to the `bake` program";
            let worker = self.worker.as_ref().ok_or_else(|| Fault::Passing(lacking.into()))?;
            let names = match worker.extension().is_some_and(|it| it.eq_ignore_ascii_case("exe")) {
                true => ["bake.exe", "dxcompiler.dll"],
                false => ["bake", "libdxcompiler"],
            };
            let read = |path: &Path| {
                let unread = |error| {
                    Fault::Passing(format!("was not used: cannot read {}: {error}", path.display()))
                };
                std::fs::read(path).map(Blob::from).map_err(unread)
            };
            let paths = [worker].into_iter().chain(&self.dxc);
            let mut blobs = paths.map(|path| read(path)).collect::<Result<Vec<_>, _>>()?;
            let digests = Vec::from_iter(blobs.iter().map(|blob| blob.digest));
            let missing = farm.find_missing(&digests)?;
            blobs.retain(|blob| missing.contains(&blob.digest));
            farm.upload(&blobs)?;
            Ok(names.map(String::from).into_iter().zip(digests).collect())
        })
    }
}
