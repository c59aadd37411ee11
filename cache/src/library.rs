//! An open cache.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fmt, fs, io};

use bake_interface::Target;

use crate::format::HEADER_SIZE;
use crate::format::blob::Pack;
use crate::format::index::{self, Index};
use crate::{Diagnostic, Error, Event, Shader, lookup, poll};

/// An index's header and hash, which tell it from any other.
type Stamp = [u8; HEADER_SIZE + 32];

/// How often `open` starts over because the index was replaced under it.
const ATTEMPTS: usize = 16;

/// How long `poll` leaves alone an index that it could not open.
const RETRY_INTERVAL: Duration = Duration::from_millis(250);

/// The shaders of one bake. A bake that runs later, or meanwhile, does not disturb it until
/// [`poll`](Self::poll) is called.
pub struct Library {
    folder: PathBuf,
    index_path: PathBuf,
    index: Index,
    packs: BTreeMap<u32, Pack>,
    /// Of the last index that was looked at, which need not be `index`.
    stamp: Option<Stamp>,
    /// When that one is worth opening again.
    retry: Option<Instant>,
    /// Whether `poll` has yet to report the errors that were there at the start.
    is_fresh: bool,
    reported: Vec<Diagnostic>,
}

/// The name of one output, as [`Library::find`] takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output<'a> {
    /// The shader's name.
    pub name: &'a str,
    /// The entry point's name in the source.
    pub entry: &'a str,
    /// Every axis and its value, in the order of `bake.toml`.
    pub variant: Vec<(&'a str, &'a str)>,
    /// The target.
    pub target: Target,
}

impl Library {
    /// Opens a `.bake` folder. It writes nothing and takes no lock.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        // Between reading an index and opening its packs, a bake may have put others in their place.
        for _ in 1..ATTEMPTS {
            let before = stamp(&folder.join(index::FILE));
            let library = Self::read(folder);
            if stamp(&folder.join(index::FILE)) == before {
                return library;
            }
        }
        Self::read(folder)
    }

    fn read(folder: &Path) -> Result<Self, Error> {
        let index_path = folder.join(index::FILE);
        let bytes = fs::read(&index_path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
                Error::NoCache { path: folder.into() }
            }
            _ => Error::io(&index_path)(error),
        })?;
        let index = Index::decode(&bytes, &index_path)?;
        let numbers: BTreeSet<u32> = index.blobs.iter().map(|blob| blob.pack).collect();
        let packs = numbers.into_iter().map(|number| Ok((number, Pack::open(folder, number)?)));
        Ok(Self {
            packs: packs.collect::<Result<_, Error>>()?,
            index_path,
            index,
            folder: folder.into(),
            stamp: bytes.first_chunk().copied(),
            retry: None,
            is_fresh: true,
            reported: Vec::new(),
        })
    }

    /// Moves on to the latest bake, and says what differs. Call it once a frame: when there is
    /// nothing new, it reads 48 bytes of one file.
    ///
    /// All that changed since the last call comes in one [`Event::Changed`], and shaders that were
    /// handed out stay valid. The library stays as it is while the index cannot be opened,
    /// and while the latest bake has failed on an output that the library has and kept no code for
    /// it, as a plain `bake` does.
    ///
    /// ```no_run
    /// use bake_cache::{ChangeKind, Event, Library};
    ///
    /// let mut library = Library::open(".bake")?;
    /// for event in library.poll() {
    ///     match event {
    ///         Event::Changed { changes, .. } => {
    ///             let layouts_fit = changes.iter().all(|change| change.kind == ChangeKind::Code);
    ///             println!("{} outputs changed; layouts fit: {layouts_fit}", changes.len());
    ///         }
    ///         Event::Failed { diagnostics, .. } => eprintln!("{}", diagnostics[0]),
    ///         _ => {}
    ///     }
    /// }
    /// # Ok::<(), bake_cache::Error>(())
    /// ```
    pub fn poll(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        let mut errors = std::mem::take(&mut self.is_fresh).then(|| self.index.errors.clone());
        let now = stamp(&self.index_path);
        let is_due = self.retry.is_some_and(|retry| retry <= Instant::now());
        if now.is_some() && (now != self.stamp || is_due) {
            (self.stamp, self.retry) = (now, None);
            match Self::open(&self.folder) {
                Ok(latest) => {
                    (self.stamp, errors) = (latest.stamp, Some(latest.index.errors.clone()));
                    if let Some(changes) = poll::changes(&self.index, &latest.index) {
                        (self.index, self.packs) = (latest.index, latest.packs);
                        events.extend((!changes.is_empty()).then_some(Event::Changed { changes }));
                    }
                }
                Err(error @ Error::NewerFormat { .. }) => {
                    let (message, rendered) = (error.to_string(), format!("error: {error}"));
                    errors = Some(vec![Diagnostic { message, rendered, ..Diagnostic::default() }]);
                }
                Err(_) => self.retry = Some(Instant::now() + RETRY_INTERVAL),
            }
        }
        if let Some(diagnostics) = errors.filter(|errors| *errors != self.reported) {
            self.reported.clone_from(&diagnostics);
            events.push(match diagnostics.is_empty() {
                true => Event::Recovered,
                false => Event::Failed { diagnostics },
            });
        }
        events
    }

    /// Reads, checks and unpacks one output.
    ///
    /// `variant` pairs axes with values, in any order, and an axis that it leaves out has its
    /// default. `false` and `true` may be spelled so, or as `0` and `1`.
    pub fn find(
        &self,
        name: &str,
        entry: &str,
        variant: &[(&str, &str)],
        target: Target,
    ) -> Result<Shader, Error> {
        let [code, reflection] = lookup::find(&self.index.entries, name, entry, variant, target)?
            .map(|number| &self.index.blobs[number as usize]);
        let json = self.packs[&reflection.pack].read(reflection)?;
        let reflection =
            serde_json::from_slice(&json).map_err(|_| Error::damaged(&self.index_path))?;
        Ok(Shader::new(&self.packs[&code.pack].read(code)?, code.hash, reflection))
    }

    /// Every output that [`find`](Self::find) can give, by name and then entry.
    pub fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        self.index.entries.iter().flat_map(|entry| {
            let known = entry.targets.iter().filter_map(|outputs| {
                Some((outputs.target.parse::<Target>().ok()?, &outputs.variants))
            });
            known.flat_map(move |(target, variants)| {
                let baked = variants.iter().filter(|(_, state)| state.blobs().is_some());
                baked.map(move |&(variant, _)| Output {
                    name: &entry.name,
                    entry: &entry.entry,
                    variant: index::named_choices(&entry.axes, variant),
                    target,
                })
            })
        })
    }
}

fn stamp(index: &Path) -> Option<Stamp> {
    let mut stamp = [0; size_of::<Stamp>()];
    File::open(index).and_then(|mut file| file.read_exact(&mut stamp)).ok().map(|()| stamp)
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Library").field("index", &self.index_path).finish_non_exhaustive()
    }
}
