//! Work that a team shares: a second level of the cache, and a build farm.
//!
//! Results travel in [bundles](bundle), which a few [shelves](shelf) list. Nothing here can fail a
//! bake: after a fault, the work is done on this machine.

mod batch;
mod blob;
mod bundle;
mod explain;
mod farm;
mod folder;
#[cfg(feature = "grpc")]
mod grpc;
mod prune;
mod pull;
mod push;
mod queue;
mod shelf;
mod site;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use bake_cache::Error;
use bake_cache::write::{Hash, VariantNumber};
use rayon::iter::Either;
use rayon::prelude::*;

pub use self::batch::{BATCH_COMMAND, run_batch};
use self::farm::Farm;
pub use self::prune::{Pruned, prune};
use self::pull::TeamCache;
use self::queue::Queue;
use self::site::Site;
use crate::config::Remote;
use crate::files::locked;
use crate::job::{Cancel, Chain, Goal, Job, Sought};
use crate::plan::Unit;
use crate::report::{Message, Reporter};
use crate::timings::phase;
use crate::worker::Limits;

/// With no more jobs than this, a watcher's cores beat a server, and a bake's cores beat a farm.
const MOST_LOCAL_JOBS: usize = 16;

/// How long a watcher that bakes on demand waits for the team's cache before it compiles.
const HEAD_START: Duration = Duration::from_millis(250);
const HEAD_START_FOR_EACH_JOB: Duration = Duration::from_millis(5);

pub struct RemoteOptions {
    pub(crate) flags: Remote,
    /// The limits on time and memory, which hold on the farm too.
    pub(crate) limits: Limits,
    /// Whether this process is the `bake` program, and so can be the farm's worker.
    pub(crate) is_program: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Baker,
    /// `bake explain`, which only reads the cache.
    Reader,
    /// `bake watch`, which only reads the cache and does not wait for it.
    Watcher,
    /// `bake watch --on-demand`, which also uses the farm. The team may well have a variant that a
    /// game requests, so the cache gets a head start on those, as it does on many jobs.
    OnDemand {
        is_request: bool,
    },
}

/// Where a job's result came from.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Here,
    Team,
    Farm,
}

/// An entry point and one of its variants.
type Owner<'a> = (&'a Unit<'a>, VariantNumber);

/// A round's jobs, by their indices in its plan.
pub struct Jobs<'a> {
    pub chain: &'a Chain<'a>,
    pub job: &'a (dyn Fn(usize) -> Job + Sync),
    pub owner: &'a (dyn Fn(usize) -> Owner<'a> + Sync),
}

/// What the cores and the farm's lanes share during one [`Team::run`].
#[derive(Clone, Copy)]
struct Work<'a, 'j> {
    team: &'a Team,
    jobs: &'a Jobs<'j>,
    goal: Goal,
    queue: &'a Queue,
    finish: &'a (dyn Fn(usize) -> Result<(), Error> + Sync),
}

/// A job that the local cache lacks, by its index.
type Missing = (usize, Sought);

/// One round's dealings with the team's cache and the farm.
pub struct Team {
    role: Role,
    pub writes: bool,
    cache: Option<TeamCache>,
    farm: Option<Farm>,
    /// Ends every wait for the network.
    stop: Cancel,
    dxc: Option<PathBuf>,
    dxc_version: OnceLock<String>,
    origins: Mutex<HashMap<usize, Origin>>,
}

impl Team {
    /// `None` if there is neither a cache nor a farm. Nothing is contacted until it is needed.
    pub fn new(
        options: &RemoteOptions,
        project: &Remote,
        dxc: Option<PathBuf>,
        role: Role,
    ) -> Option<Self> {
        let (settings, stop) = (options.flags.over(project), Cancel::default());
        let site = |address: &String| Site::new(address, &settings, stop.clone());
        let cache = settings.cache.as_ref().map(site);
        let farm = settings
            .execute
            .as_ref()
            .filter(|_| matches!(role, Role::Baker | Role::OnDemand { .. }));
        let farm = farm.map(|address| Farm::new(site(address), options, dxc.clone()));
        (cache.is_some() || farm.is_some()).then(|| Self {
            role,
            writes: settings.writes() && role == Role::Baker,
            cache: cache.map(TeamCache::new),
            farm,
            stop,
            dxc,
            dxc_version: OnceLock::new(),
            origins: Mutex::default(),
        })
    }

    pub fn origin(&self, index: usize) -> Origin {
        locked(&self.origins).get(&index).copied().unwrap_or_default()
    }

    /// Calls `finish` once for each of `indices`: when another machine has brought the job to
    /// `goal`, or else for it to do so.
    pub fn run<T: Send>(
        &self,
        jobs: &Jobs,
        indices: &[usize],
        goal: Goal,
        finish: &(dyn Fn(usize) -> Result<T, Error> + Sync),
    ) -> Result<Vec<(usize, T)>, Error> {
        let results = Mutex::new(Vec::with_capacity(indices.len()));
        let finish = &|index| finish(index).map(|result| locked(&results).push((index, result)));
        let queue = &Queue::default();
        let work = Work { team: self, jobs, goal, queue, finish };
        let mut missing = phase("find what is missing", || self.finish_known(work, indices))?;
        let waits = match self.role {
            Role::Baker | Role::Reader => true,
            Role::Watcher => false,
            Role::OnDemand { is_request } => is_request || missing.len() > MOST_LOCAL_JOBS,
        };
        if waits && !missing.is_empty() {
            phase("download", || {
                self.within_head_start(missing.len(), || self.pull(jobs, &missing, goal))
            })?;
            let indices = Vec::from_iter(missing.iter().map(|(index, _)| *index));
            missing = self.finish_known(work, &indices)?;
        }

        // Variants that preprocess alike wait for the first of them.
        let mut seen = HashSet::new();
        let (distinct, twins): (Vec<&Missing>, Vec<_>) =
            missing.iter().partition(|(_, sought)| seen.insert((sought.keys[0], sought.outputs)));
        let distinct = Vec::from_iter(distinct.iter().map(|(index, _)| *index));
        // A server that has just failed as a cache is not waited for a second time.
        let failed = self.cache.as_ref().filter(|cache| !cache.site.is_usable());
        let has_failed =
            |farm: &Farm| failed.is_some_and(|it| it.site.address == farm.site.address);
        let farm = self.farm.as_ref().filter(|farm| !has_failed(farm));
        let farm = farm.and_then(|farm| Some((farm, farm.share_out(work, &distinct)?)));
        if farm.is_none() {
            queue.keep_here(distinct);
        }
        let helped = thread::scope(|scope| {
            let mut helpers = Vec::new();
            if self.role == Role::Watcher && missing.len() > MOST_LOCAL_JOBS {
                helpers.push(scope.spawn(|| self.pull(jobs, &missing, goal)));
            }
            if let Some((farm, lanes)) = farm {
                helpers.extend((0..lanes).map(|_| scope.spawn(move || farm.run_lane(work))));
            }
            let cores = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1);
            let worked = cores
                .try_for_each(|_| std::iter::from_fn(|| queue.next_here()).try_for_each(finish));
            self.stop.set();
            let mut helped = helpers.into_iter().map(|helper| {
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            worked.and(helped.try_for_each(|result| result))
        });
        self.stop.clear();
        helped?;
        twins.par_iter().with_max_len(1).try_for_each(|(index, _)| finish(*index))?;
        Ok(std::mem::take(&mut *locked(&results)))
    }

    /// A game must not wait for a server that is slow or down, so a watcher stops `download` in time.
    fn within_head_start<T>(&self, jobs: usize, download: impl FnOnce() -> T) -> T {
        if !matches!(self.role, Role::OnDemand { .. }) {
            return download();
        }
        let (done, is_done) = mpsc::channel::<()>();
        let limit = HEAD_START + HEAD_START_FOR_EACH_JOB * jobs as u32;
        let result = thread::scope(|scope| {
            scope.spawn(move || {
                if is_done.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                    self.stop.set();
                }
            });
            let _done = done;
            download()
        });
        self.stop.clear();
        result
    }

    /// Gives one warning, whatever went wrong.
    pub fn tell_of_faults(&self, reporter: &Reporter) {
        let cache = self.cache.iter().map(|it| &it.site);
        let sites = cache.chain(self.farm.iter().map(|it| &it.site));
        let mut faults = Vec::from_iter(sites.filter_map(|site| site.first_fault.get().cloned()));
        faults.dedup();
        if !faults.is_empty() {
            let help = "the results are the same without it; `--offline` skips it";
            reporter.warn(Message::error(faults.join("\n")).with_help(help));
        }
    }

    /// Finishes the jobs that no other machine can help with, and gives the rest.
    fn finish_known(&self, work: Work, indices: &[usize]) -> Result<Vec<Missing>, Error> {
        let Work { jobs, goal, finish, .. } = work;
        let sorted = indices.par_iter().with_max_len(1).map(|&index| {
            let (chain, job) = (jobs.chain, &(jobs.job)(index));
            let is_wanted = !chain.has(job, goal) && self.can_share(chain, job);
            let sought = if is_wanted { chain.sought(job, self.dxc(chain))? } else { None };
            // Step 1 alone may have been missing, as after an edit to a comment.
            match sought.filter(|_| !chain.has(job, goal)) {
                Some(sought) => Ok(Either::Left((index, sought))),
                None => finish(index).map(Either::Right),
            }
        });
        Ok(sorted.collect::<Result<(Vec<_>, Vec<()>), Error>>()?.0)
    }

    /// Without DXC's version, a key would not tell one DXC's result from another's.
    fn can_share(&self, chain: &Chain, job: &Job) -> bool {
        job.front.dxc_hash.is_none() || !self.dxc_version(chain).is_empty()
    }

    /// The version is empty if no shader needs DXC, or if DXC does not give one.
    fn dxc_version(&self, chain: &Chain) -> &str {
        let version = || chain.dxc_version(self.dxc.as_ref()?);
        self.dxc_version.get_or_init(|| version().unwrap_or_default())
    }

    fn dxc(&self, chain: &Chain) -> Hash {
        blake3::hash(self.dxc_version(chain).as_bytes()).into()
    }
}
