//! One project, baked once or round after round.

mod bell;
mod dxc_search;
mod execute;
mod explain;
mod first;
mod in_use;
mod inputs;
mod last_good;
mod links;
mod listing;
mod looking;
mod messages;
mod namesakes;
mod partners;
mod project_file;
mod publish;
mod root_signatures;
mod round;
mod settled;
pub mod tables;
mod unmatched;
mod upkeep;
mod validation;
mod watcher;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bake_cache::write::{EntryPoint, Hash, Lock, Store, VariantNumber};
use bake_interface::{Stage, Target};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

pub(crate) use self::bell::Bell;
use self::dxc_search::DxcSearch;
pub(crate) use self::execute::{Finished, state};
pub(crate) use self::first::FirstShaders;
pub(crate) use self::in_use::{Answer, parse_requests};
pub(crate) use self::listing::Slot;
pub(crate) use self::round::{Project, Ran, Scope};
use self::watcher::Watcher;
use crate::config::{Block, ProfileName};
use crate::files::Snapshot;
use crate::job::Cancel;
use crate::job::step::{Crash, Executor, Reply, Step};
use crate::plan::Demand;
use crate::plan::glob::{Globber, Matches};
use crate::remote::RemoteOptions;
use crate::report::{Message, Reporter, Status, Summary};
use crate::timings::span;
use crate::worker::Metered;

pub struct Options {
    pub config: PathBuf,
    /// In place of `.bake`. It is absolute.
    pub cache: Option<PathBuf>,
    pub profile: ProfileName,
    /// The macros of `-D`, and their values.
    pub defines: Vec<(String, String)>,
    /// The shaders that `bake build` names, or none for all.
    pub only: Vec<String>,
    /// Which variants to bake.
    pub demand: Demand,
    /// In place of the project's list, unless empty.
    pub targets: Vec<Target>,
    /// The system that runs the game. It chooses Metal's SDK, and narrows the project's targets.
    pub system: Option<String>,
    pub jobs: usize,
    pub deny_warnings: bool,
    /// Whether DXIL's debug information is wanted as PDBs.
    pub symbols: bool,
    /// Whether DXC, if it is found, is to validate the DXIL that bake wrote.
    pub validates: bool,
    /// `None` to work offline.
    pub remote: Option<RemoteOptions>,
}

impl Options {
    /// The folder that the project's paths start at.
    pub fn root(&self) -> PathBuf {
        let folder = Path::new(".").join(self.config.parent().unwrap_or(Path::new("")));
        crate::files::resolve(&folder).unwrap_or(folder)
    }
}

/// A bake that ran to its end, whatever became of each shader.
#[derive(Default)]
pub struct Round {
    pub status: Status,
    pub summary: Summary,
    /// The outputs that were asked for.
    pub(crate) entries: Vec<EntryPoint<Hash>>,
    /// The stage and the block of each of `entries`.
    pub(crate) blocks: Vec<(Stage, Arc<Block>)>,
    /// The variants of each of `entries` whose source has no error, whatever became of its targets.
    pub(crate) sound_variants: Vec<Vec<VariantNumber>>,
    /// The shaders that failed before their entry points were known.
    pub(crate) unplanned: Vec<String>,
    /// The name of the layout of each of `entries`.
    pub(crate) layouts: Vec<Option<String>>,
    /// Each slot that a layout gives to a resource by name: the layout, the resource and the slot.
    pub(crate) written_slots: Vec<(String, String, Slot)>,
    /// The blob of each PDB, by its name.
    pub(crate) symbols: BTreeMap<String, Hash>,
    /// The round's messages, unless the same files could give other ones next time.
    warnings: Option<Vec<Message>>,
}

/// All that the last round depended on.
pub(crate) struct Read {
    pub snapshot: Arc<Snapshot>,
    /// Each pattern, and what it matched.
    pub globs: Vec<(String, Matches)>,
}

pub struct Session {
    pub(crate) options: Options,
    executor: Box<dyn Executor>,
    pub(crate) jobserver: Option<Metered>,
    /// A project file's text to use in place of the file's.
    pub(crate) draft: Option<String>,
    pub(crate) root: PathBuf,
    pub(crate) cache: PathBuf,
    pub(crate) threads: ThreadPool,
    pub(crate) store: Option<Store>,
    /// The cache's fault in the last round, which a watcher that tries again does not repeat.
    cache_fault: Option<String>,
    /// Once set, the round publishes and reports nothing.
    pub(crate) cancel: Cancel,
    pub(crate) read: Read,
    pub(crate) dxc: DxcSearch,
    watcher: Option<Watcher>,
    pub(crate) bell: Bell,
}

impl Session {
    pub fn new(
        options: Options,
        executor: Box<dyn Executor>,
    ) -> Result<Self, ThreadPoolBuildError> {
        let root = options.root();
        Ok(Self {
            threads: ThreadPoolBuilder::new().num_threads(options.jobs).build()?,
            read: Read { snapshot: Arc::new(Snapshot::new(root.clone())), globs: Vec::new() },
            cancel: executor.cancel_flag(),
            cache: options.cache.clone().unwrap_or_else(|| root.join(".bake")),
            options,
            executor,
            root,
            jobserver: None,
            draft: None,
            store: None,
            cache_fault: None,
            dxc: DxcSearch::default(),
            watcher: None,
            bell: Bell::default(),
        })
    }

    pub(crate) fn run_step(&self, step: &Step) -> Result<Reply, Crash> {
        let run = || span("step", || step.words().0, || self.executor.run(step));
        self.jobserver.as_ref().map_or_else(run, |jobserver| jobserver.run(run))
    }

    /// The cache, as the last round left it.
    pub(crate) fn store(&self) -> &Store {
        self.store.as_ref().expect("a round leaves its store open")
    }

    pub(crate) fn globber(&self) -> Globber<'_> {
        Globber::new(&self.root, self.config_file())
    }

    /// It starts at `root`, because the working folder may be replaced under a watcher.
    pub(crate) fn config_path(&self) -> PathBuf {
        self.root.join(self.config_file())
    }

    fn config_file(&self) -> &Path {
        self.options.config.file_name().unwrap_or_default().as_ref()
    }

    fn lock(&self, reporter: &Reporter) -> Result<Lock, bake_cache::Error> {
        let waiting = || reporter.note("waiting for another bake of this folder to finish");
        Lock::take(&self.cache, waiting)
    }
}
