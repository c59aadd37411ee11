//! One project, baked once or round after round.

mod bake;
mod early;
mod execute;
mod explain;
mod first_error;
mod inputs;
mod last_good;
mod links;
mod listing;
mod messages;
mod namesakes;
mod partners;
mod settled;
mod trial;
mod unmatched;
mod upkeep;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bake_cache::write::{EntryPoint, Hash, Lock, Store};
use bake_interface::Target;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use self::early::{Few, OutputName, Readers};
pub(crate) use self::execute::{Finished, state};
pub(crate) use self::links::{OutputId, pairing::find as pairings};
pub(crate) use self::trial::Trial;
use crate::config::{Config, Mistake, ProfileName};
use crate::files::{self, FileState, Snapshot};
use crate::generate::Slot;
use crate::job::Cancel;
use crate::job::step::{Crash, Executor};
use crate::plan::dxc::Dxc;
use crate::plan::glob::{Globber, Matches};
use crate::plan::{self, Shader, Sources};
use crate::remote::{RemoteOptions, Role, Team};
use crate::report::{ConfigText, Level, Message, Reporter, Summary};
use crate::timings::phase;

pub struct Options {
    pub config: PathBuf,
    /// In place of `.bake`. It is absolute.
    pub cache: Option<PathBuf>,
    pub profile: ProfileName,
    /// In place of the project's list, unless empty.
    pub targets: Vec<Target>,
    /// The system that runs the game. It chooses Metal's SDK, and narrows the project's targets.
    pub system: Option<String>,
    pub jobs: usize,
    /// Whether an output that fails keeps its last good code in the index.
    pub keep_last_good: bool,
    pub deny_warnings: bool,
    /// `None` to work offline.
    pub remote: Option<RemoteOptions>,
}

impl Options {
    /// The folder that the project's paths start at.
    pub fn root(&self) -> PathBuf {
        let folder = Path::new(".").join(self.config.parent().unwrap_or(Path::new("")));
        dunce::canonicalize(&folder).unwrap_or(folder)
    }

    pub(crate) fn cache_folder(&self) -> PathBuf {
        self.cache.clone().unwrap_or_else(|| self.root().join(".bake"))
    }
}

/// The exit status. A later one outranks an earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Success = 0,
    Failed = 1,
    BadConfig = 2,
}

/// A bake that ran to its end, whatever became of each shader.
pub struct Round {
    pub status: Status,
    pub summary: Summary,
    /// The outputs that were asked for.
    pub(crate) entries: Vec<EntryPoint<Hash>>,
    /// The variants of each of `entries` whose source has no error, whatever became of its targets.
    pub(crate) sound_variants: Vec<Vec<u32>>,
    /// The shaders that failed before their entry points were known.
    pub(crate) unplanned: Vec<String>,
    /// The name of the layout of each of `entries`.
    pub(crate) layouts: Vec<Option<String>>,
    /// The slots that those layouts give to resources by name, after the layout's and the resource's.
    pub(crate) written_slots: Vec<(String, String, Slot)>,
    /// What it said, if the same files would make it say the same again.
    warnings: Option<Vec<Message>>,
}

impl Round {
    fn without_outputs(status: Status, summary: Summary) -> Self {
        let (entries, sound_variants, unplanned, layouts, written_slots, warnings) =
            Default::default();
        Self {
            status,
            summary,
            entries,
            sound_variants,
            unplanned,
            layouts,
            written_slots,
            warnings,
        }
    }
}

/// `None` if the round was cancelled, or its sources changed under it.
type Outcome = Result<Option<Round>, bake_cache::Error>;

pub struct Session {
    pub(crate) options: Options,
    pub(crate) executor: Box<dyn Executor>,
    /// A project file's text to use in place of the file's.
    pub(crate) draft: Option<String>,
    pub(crate) root: PathBuf,
    pub(crate) cache: PathBuf,
    pub(crate) threads: ThreadPool,
    pub(crate) store: Option<Store>,
    /// With `globs`, all that the last round depended on.
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) globs: Vec<(String, Matches)>,
    /// Once set, the round publishes and reports nothing.
    pub(crate) cancel: Cancel,
    /// Whether a round is cancelled if its sources have changed by its end.
    pub(crate) drops_outdated: bool,
    /// What this watcher last published. Another bake may since have dropped its last good code.
    last_good: Mutex<Option<Vec<EntryPoint<Hash>>>>,
    readers: Mutex<Option<Readers>>,
    compiled_early: Mutex<HashSet<OutputName>>,
    early_crashes: Mutex<HashMap<Hash, Crash>>,
    /// The cache's fault in the last round, which a watcher that tries again does not repeat.
    cache_fault: Option<String>,
    /// `None` until a shader has needed the search.
    dxc: Option<Option<Dxc>>,
    /// What `compiler = "auto"` said of its choice.
    dxc_note: Option<String>,
    /// Whether `compiler = "auto"` fell back on the built-in compiler.
    pub(crate) lacks_dxc: bool,
}

impl Session {
    pub fn new(
        options: Options,
        executor: Box<dyn Executor>,
    ) -> Result<Self, ThreadPoolBuildError> {
        let root = options.root();
        Ok(Self {
            threads: ThreadPoolBuilder::new().num_threads(options.jobs).build()?,
            snapshot: Arc::new(Snapshot::new(root.clone())),
            cancel: executor.cancel_flag(),
            drops_outdated: false,
            cache: options.cache_folder(),
            options,
            executor,
            root,
            store: None,
            draft: None,
            globs: Vec::new(),
            last_good: Mutex::default(),
            readers: Mutex::default(),
            compiled_early: Mutex::default(),
            early_crashes: Mutex::default(),
            cache_fault: None,
            dxc: None,
            dxc_note: None,
            lacks_dxc: false,
        })
    }

    /// Reads the project, and runs `work` on the shaders under the cache's lock.
    fn round(
        &mut self,
        reporter: &Reporter,
        choose: impl FnOnce(&mut [Shader]) -> Result<(), Mistake>,
        work: impl FnOnce(&Self, &Sources, &Store, &ConfigText) -> Outcome + Send,
    ) -> Result<Round, Status> {
        self.readers = Mutex::default();
        self.globs.clear();
        self.round_of(None, reporter, choose, work)
    }

    /// With `few`, the globs are taken to match what they did.
    fn round_of(
        &mut self,
        few: Option<&Few>,
        reporter: &Reporter,
        choose: impl FnOnce(&mut [Shader]) -> Result<(), Mistake>,
        work: impl FnOnce(&Self, &Sources, &Store, &ConfigText) -> Outcome + Send,
    ) -> Result<Round, Status> {
        let started = Instant::now();
        self.snapshot.clear();
        let stop = |status, message: Message| {
            reporter.message(&message);
            status
        };
        let known_fault = self.cache_fault.take();
        let cache_failed = |fault: &mut Option<String>, error: bake_cache::Error| {
            let text = fault.insert(error.to_string());
            if known_fault.as_ref() != Some(text) {
                reporter.error(text.clone());
            }
            Status::Failed
        };

        let text = self.read_config().map_err(|message| stop(Status::BadConfig, *message))?;
        let config = Config::parse(&text.text, &self.root, self.options.profile)
            .map_err(|mistake| stop(Status::BadConfig, text.message(mistake)))?;

        // Sources are read under the lock, so the bake that publishes last has seen the latest.
        let lock =
            self.lock(reporter).map_err(|error| cache_failed(&mut self.cache_fault, error))?;
        let store = phase("open the cache", || Store::open(&lock, self.store.take()))
            .map_err(|error| cache_failed(&mut self.cache_fault, error))?;

        let known =
            HashMap::<_, _>::from_iter(self.globs.iter().map(|(it, matches)| (&**it, matches)));
        let globber = self.globber();
        let expand = |pattern: &str| {
            known.get(pattern).map_or_else(|| globber.expand(pattern), |&matches| matches.clone())
        };
        let find = || plan::find_sources(&config, &self.root, &self.options.targets, expand);
        let mut sources = phase("find sources", find);
        if let Some(system) = &self.options.system {
            if self.options.targets.is_empty() {
                sources.narrow_to(system);
            }
            sources.choose_sdk(system);
        }
        sources.shaders.retain(|shader| few.is_none_or(|few| few.names.contains(&shader.name)));
        // The fault is in the command line, so no line of the file is shown.
        choose(&mut sources.shaders).map_err(|Mistake { message, help, .. }| {
            stop(Status::BadConfig, Message { help, ..Message::error(message) })
        })?;
        self.globs = std::mem::take(&mut sources.globs);
        let round = self
            .find_dxc(&sources.shaders, reporter)
            .map_err(|message| stop(Status::BadConfig, *message))
            .and_then(|()| {
                let bake = || work(self, &sources, &store, &text);
                self.threads
                    .install(bake)
                    .map_err(|error| cache_failed(&mut self.cache_fault, error))
            });
        match store.take_damage() {
            0 => {}
            count => {
                reporter.note(format!("rebuilt {count} damaged or missing piece(s) of the cache"))
            }
        }
        if store.take_published() {
            upkeep::hold_to(config.max_cache_size, &store, reporter);
            if let Ok(Some(round)) = &round
                && !self.options.keep_last_good
                && store.size() <= config.max_cache_size.0
            {
                phase("settle", || self.threads.install(|| self.settle(round, &store)));
            }
        }
        self.store = Some(store);

        let mut round = round?.ok_or(Status::Failed)?;
        round.summary.elapsed = started.elapsed();
        Ok(round)
    }

    /// `None` if there is neither a team's cache nor a farm.
    fn team(&self, sources: &Sources, role: Role) -> Option<Team> {
        let dxc = self.dxc.as_ref().and_then(Option::as_ref).map(|dxc| dxc.path.clone());
        let dxc = dxc.filter(|_| sources.shaders.iter().any(Shader::may_use_dxc));
        Team::new(self.options.remote.as_ref()?, &sources.shaders.first()?.config.remote, dxc, role)
    }

    pub(crate) fn globber(&self) -> Globber<'_> {
        Globber::new(&self.root, self.config_file())
    }

    pub(crate) fn has_config(&self) -> bool {
        self.root.join(self.config_file()).is_file()
    }

    /// From `root`, since the working folder may be replaced under a watcher.
    pub(crate) fn config_file(&self) -> &Path {
        self.options.config.file_name().unwrap_or_default().as_ref()
    }

    fn lock(&self, reporter: &Reporter) -> Result<Lock, bake_cache::Error> {
        let waiting = || reporter.note("waiting for another bake of this folder to finish");
        Lock::take(&self.cache, waiting)
    }

    fn read_config(&self) -> Result<ConfigText, Box<Message>> {
        let path = &self.options.config;
        let file = self.config_file().to_string_lossy().into_owned();
        if let Some(draft) = &self.draft {
            return Ok(ConfigText::new(file, draft.clone()));
        }
        let read = files::read(&self.root.join(self.config_file()));
        self.snapshot.note(&file, FileState::of(&read));
        match read {
            Ok(Some(bytes)) => {
                Ok(ConfigText::new(file, encoding_rs::UTF_8.decode(&bytes).0.into()))
            }
            Ok(None) => Err(Box::new(Message {
                help: Some("run `bake init` to write one, or name one with `--config`".into()),
                ..Message::error(format!("there is no file {}", path.display()))
            })),
            Err(error) => {
                Err(Message::error(format!("cannot read {}: {error}", path.display())).into())
            }
        }
    }

    fn find_dxc(&mut self, shaders: &[Shader], reporter: &Reporter) -> Result<(), Box<Message>> {
        let mut users = shaders.iter().filter(|shader| shader.may_use_dxc()).peekable();
        if users.peek().is_none() {
            return Ok(());
        }
        let found = Dxc::find(self.dxc.as_ref().and_then(Option::as_ref))
            .map_err(|error| Message::of(Level::Error, &error))?;
        if self.dxc.as_ref() == Some(&found) {
            return Ok(());
        }
        self.executor.restart();
        self.dxc_note = None;
        if users.any(|shader| shader.block.settings.compiler() == "auto") {
            self.lacks_dxc = found.is_none();
            let note = self.dxc_note.insert(match &found {
                Some(dxc) => format!("HLSL is compiled by DXC, from {}", dxc.path.display()),
                None => {
                    "DXC was not found, so HLSL goes to the built-in compiler, which knows less \
                         of it; set BAKE_DXC to the dxcompiler library"
                        .into()
                }
            });
            reporter.note(&*note);
        }
        self.dxc = Some(found);
        Ok(())
    }
}
