//! The one way through a bake. A [`Scope`] chooses what a round does in each state.
//!
//! | State | Waits for | Next |
//! |---|---|---|
//! | Compare | The cache's lock, and the hashes of all that the last bake relied on. | Done if they are the same, and otherwise Read. Only `CachedOnly` starts here. |
//! | Read | `bake.toml`, the cache's lock, the globs and the search for DXC. | Plan. Done after a mistake that stops every shader. |
//! | Plan | The workers, to find entry points. | Run. |
//! | Run | The workers, the team's cache and the farm. | Publish. `Trial` and `Explain` go to Tidy. |
//! | Publish | The disk. A round that was cancelled, or whose files changed, leaves the index alone. | Tidy. |
//! | Tidy | The disk, to hold the cache to its size and to note what Compare needs. | Done. A plain bake that read one file in two states goes back to Read. |
//!
//! The lock is held from Read to Tidy, so the bake that publishes last has seen the latest sources.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use bake_cache::Error;
use bake_cache::write::{EntryPoint, Hash, Store};

use super::execute::{self, Finished, Observer};
use super::first::{FirstShaders, Reason};
use super::{Round, Session, messages, upkeep};
use crate::config::{Config, Mistake};
use crate::files::locked;
use crate::job::step::RunStep;
use crate::job::{Chain, MayRun};
use crate::plan::{self, Plan, PlannedShader, Requests, Sources, Wanted};
use crate::remote::{Role, Team};
use crate::report::{ConfigText, Message, Reporter, Status};
use crate::timings::phase;
use crate::worker::JOBS_PER_WORKER;

/// How often a plain bake starts, if a file changes under it each time.
const ATTEMPTS: usize = 4;

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// Repeats the last bake's messages if nothing has changed, and then lists no entry points.
    /// Otherwise it is `All`.
    CachedOnly,
    /// Bakes these shaders ahead of a watcher's whole round, and publishes them unless one fails.
    First(&'a FirstShaders),
    All,
    /// Caches its work and publishes nothing, for commands that only look.
    Trial,
    /// Runs only the preprocessor, shows each job to the observer and publishes nothing.
    Explain(&'a Observer<'a>),
}

/// `None` if the round has nothing to report: it was cancelled, its sources changed under it, or
/// its scope was [`Scope::First`] and it published nothing.
pub type Outcome = Result<Option<Round>, Error>;

/// A round after Read.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub session: &'a Session,
    pub scope: Scope<'a>,
    pub sources: &'a Sources<'a>,
    pub store: &'a Store,
    pub text: &'a ConfigText,
    pub reporter: &'a Reporter,
}

/// A round after Run.
pub struct Ran<'a> {
    pub project: Project<'a>,
    pub plan: &'a Plan<'a>,
    pub finished: Vec<Finished>,
    pub chain: &'a Chain<'a>,
    pub team: Option<&'a Team>,
}

impl Ran<'_> {
    pub fn messages(&self) -> Vec<Message> {
        messages::collect(self.plan, &self.finished, self.project.text)
    }
}

impl Session {
    /// Bakes what changed and publishes the result. An `Err` has been reported, unless the round
    /// was cancelled, and leaves the last index as it was.
    pub fn bake(&mut self, reporter: &Reporter) -> Result<Round, Status> {
        self.bake_scope(Scope::All, reporter)
    }

    pub(crate) fn bake_scope(
        &mut self,
        scope: Scope,
        reporter: &Reporter,
    ) -> Result<Round, Status> {
        if let Scope::CachedOnly = scope
            && let Some(round) = self.repeat_settled(reporter)
        {
            return Ok(round);
        }
        for _ in 0..ATTEMPTS {
            let round = self.round(scope, reporter, |_| Ok(()), |project| project.bake());
            if round.is_ok() || self.watcher.is_some() || self.read.snapshot.torn().is_none() {
                return round;
            }
        }
        let file = self.read.snapshot.torn().unwrap_or_default();
        let message = Message::error(format!("{file} keeps changing, so nothing was baked"));
        let help = "bake again once it has settled, or use `bake watch`";
        Err(reporter.stop(Status::Failed, &message.with_help(help)))
    }

    /// A round of [`Scope::Trial`]. `choose` may take targets from shaders.
    pub(crate) fn try_out(
        &mut self,
        reporter: &Reporter,
        choose: impl FnOnce(&mut [PlannedShader]) -> Result<(), Mistake>,
        look: impl FnOnce(&Ran) -> Result<Status, Error> + Send,
    ) -> Result<Round, Status> {
        self.round(Scope::Trial, reporter, choose, |project| {
            project.run(|ran| {
                let mut status = look(&ran)?;
                for mistake in ran.plan.mistakes.iter().chain(&project.sources.mistakes) {
                    reporter.message(&project.text.message(mistake.clone()));
                    status = Status::BadConfig;
                }
                let summary = execute::count(ran.plan, &ran.finished);
                Ok(Some(Round { status, summary, ..Round::default() }))
            })
        })
    }

    /// Read and Tidy. Between them, `work` takes the project through the other states.
    pub(super) fn round(
        &mut self,
        scope: Scope,
        reporter: &Reporter,
        choose: impl FnOnce(&mut [PlannedShader]) -> Result<(), Mistake>,
        work: impl FnOnce(Project) -> Outcome + Send,
    ) -> Result<Round, Status> {
        let started = Instant::now();
        self.read.snapshot.clear();
        // Shaders that go first rely on what the last whole round found.
        if !matches!(scope, Scope::First(_)) {
            self.watcher.iter_mut().for_each(|watcher| watcher.readers = Default::default());
            self.read.globs.clear();
        }
        let stop = |message: Message| reporter.stop(Status::BadConfig, &message);
        let known_fault = self.cache_fault.take();
        let cache_failed = |fault: &mut Option<String>, error: Error| {
            let text = fault.insert(error.to_string());
            if known_fault.as_ref() != Some(text) {
                reporter.error(text.clone());
            }
            Status::Failed
        };

        let (config, ref text) = self.read_config().map_err(|message| stop(*message))?;
        let lock =
            self.lock(reporter).map_err(|error| cache_failed(&mut self.cache_fault, error))?;
        let store = phase("open the cache", || Store::open(&lock, self.store.take()))
            .map_err(|error| cache_failed(&mut self.cache_fault, error))?;
        let mut sources = self.find_sources(&config);
        if let Scope::First(first) = scope {
            sources.keep(first.names.clone());
        }
        // The fault is in the command line, so no line of the file is shown.
        let chosen = sources.select(&self.options.only).and_then(|()| choose(&mut sources.shaders));
        chosen.map_err(|Mistake { message, help, .. }| {
            stop(Message { help, ..Message::error(message) })
        })?;
        self.read.globs = std::mem::take(&mut sources.globs);
        let found = self.dxc.search(&sources.shaders, self.options.validates, &*self.executor);

        let round = found.map_err(|message| stop(*message)).and_then(|()| {
            let project =
                Project { session: self, scope, sources: &sources, store: &store, text, reporter };
            let outcome = self.threads.install(|| work(project));
            // The work of a round that published nothing is kept too.
            let outcome = outcome.and_then(|round| store.flush().map(|()| round));
            outcome.map_err(|error| cache_failed(&mut self.cache_fault, error))
        });

        if let count @ 1.. = store.take_damage() {
            reporter.note(format!("rebuilt {count} damaged or missing piece(s) of the cache"))
        }
        if store.take_published() {
            upkeep::hold_to(config.max_cache_size, &store, reporter);
            if let Ok(Some(round)) = &round
                && self.watcher.is_none()
                && let Some(room) = config.max_cache_size.0.checked_sub(store.size())
            {
                phase("settle", || self.threads.install(|| self.settle(round, &store, room)));
            }
        }
        self.store = Some(store);

        let mut round = round?.ok_or(Status::Failed)?;
        round.summary.elapsed = started.elapsed();
        Ok(round)
    }

    /// A glob whose matches are known is not expanded again.
    fn find_sources<'a>(&self, config: &'a Config) -> Sources<'a> {
        let known: HashMap<_, _> =
            self.read.globs.iter().map(|(it, found)| (&**it, found)).collect();
        let globber = self.globber();
        let expand = |pattern: &str| {
            known.get(pattern).map_or_else(|| globber.expand(pattern), |&matches| matches.clone())
        };
        let find = || plan::find_sources(config, &self.root, &self.options.targets, expand);
        let mut sources = phase("find sources", find);
        if let Some(system) = &self.options.system {
            if self.options.targets.is_empty() {
                sources.narrow_to(system);
            }
            sources.choose_sdk(system);
        }
        sources
    }
}

impl Project<'_> {
    /// Plan, Run and Publish.
    pub fn bake(self) -> Outcome {
        self.run(|ran| match self.scope {
            Scope::First(first) => ran.publish_first(first),
            _ => ran.publish_all(),
        })
    }

    /// Plan and Run, and then `finish`.
    pub fn run(self, finish: impl FnOnce(Ran) -> Outcome) -> Outcome {
        let Self { session, scope, sources, store, reporter, .. } = self;
        let in_use = session.watcher.as_ref().and_then(|watcher| watcher.in_use.as_ref());
        let requested = match scope {
            Scope::First(FirstShaders { reason: Reason::Requested(requests), .. }) => {
                Some(requests)
            }
            _ => None,
        };
        let none = Requests::new();
        let wanted = Wanted {
            demand: &session.options.demand,
            is_urgent: in_use.is_some() && matches!(scope, Scope::First(_)),
            requests: requested.or(in_use.map(|in_use| &in_use.requests)).unwrap_or(&none),
            published: &requested.map_or_else(Vec::new, |_| self.published()),
            signed_layouts: &sources.signed_layouts(),
        };
        let (may_run, role) = match scope {
            Scope::Explain(_) => (MayRun::Preprocessor, Some(Role::Reader)),
            _ if in_use.is_some() => {
                (MayRun::Everything, Some(Role::OnDemand { is_request: requested.is_some() }))
            }
            Scope::First(_) | Scope::Trial => (MayRun::Everything, None),
            _ if session.watcher.is_some() => (MayRun::Everything, Some(Role::Watcher)),
            Scope::CachedOnly | Scope::All => (MayRun::Everything, Some(Role::Baker)),
        };
        let observe: &Observer = match scope {
            Scope::Explain(observe) => observe,
            Scope::Trial => &|_, _, _, _, _| Ok(None),
            // What each job was made from is noted for `bake explain`.
            _ => &|chain, _, (unit, variant), job, result| {
                chain.trails().note(&unit.job_name(variant, job), job, result)
            },
        };
        let plan_and_run = |run_step: &RunStep| {
            let (snapshot, dxc) = (&session.read.snapshot, session.dxc.library());
            let mut chain = Chain::new(store, snapshot, run_step, may_run);
            let find = || plan::find_entries(&sources.shaders, wanted, dxc, &chain, snapshot);
            let mut plan = phase("entry points", find)?;
            let jobs: usize = plan.units.iter().map(|unit| unit.variants.len()).sum();
            let workers = session.options.jobs / JOBS_PER_WORKER;
            chain.has_idle_workers = wanted.is_urgent && workers > 1 && jobs <= workers;
            let chain = &chain;
            if let Scope::Trial = scope {
                // Looking needs no library, so it works where Apple's compiler is missing.
                plan.units.iter_mut().for_each(|unit| unit.metallib = None);
            }
            let team = role.and_then(|role| self.team(role));
            let (plan, team) = (&plan, team.as_ref());
            let finished = phase("jobs", || execute::run(plan, chain, team, reporter, observe))?;
            team.iter().for_each(|team| team.tell_of_faults(reporter));
            finish(Ran { project: self, plan, finished, chain, team })
        };
        match &session.watcher {
            Some(watcher) => watcher.running(self, plan_and_run),
            None => plan_and_run(&|step| session.run_step(step)),
        }
    }

    /// What the watcher has published of this round's shaders.
    fn published(&self) -> Vec<EntryPoint<Hash>> {
        let names = HashSet::<_>::from_iter(self.sources.shaders.iter().map(|it| &it.name));
        let published = self.session.watcher.as_ref().map(|watcher| locked(&watcher.published));
        let entries = published.iter().flat_map(|it| it.iter()).flat_map(|(entries, _)| entries);
        entries.filter(|entry| names.contains(&entry.name)).cloned().collect()
    }

    /// `None` if there is neither a team's cache nor a farm.
    fn team(&self, role: Role) -> Option<Team> {
        let (session, shaders) = (self.session, &self.sources.shaders);
        let dxc = session.dxc.library().filter(|_| shaders.iter().any(PlannedShader::may_use_dxc));
        let project = &shaders.first()?.config.remote;
        Team::new(session.options.remote.as_ref()?, project, dxc.map(|dxc| dxc.path.clone()), role)
    }
}
