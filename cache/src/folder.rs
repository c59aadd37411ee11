//! An open cache folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use bake_interface::Reflection;

use crate::format::HEADER_SIZE;
use crate::format::blob::Pack;
use crate::format::index::{self, Index, State};
use crate::lookup::Query;
use crate::{Diagnostic, Error, Event, Output, Shader, poll};

/// An index file's header and hash, which differ whenever its contents do.
type IndexStamp = [u8; HEADER_SIZE + 32];

/// How many times `open` tries, if bakes keep replacing the index while it is read.
const ATTEMPTS: usize = 16;

/// How long `poll` waits before it retries an index that it could not open.
const RETRY_INTERVAL: Duration = Duration::from_millis(250);

pub struct Folder {
    folder: PathBuf,
    pub index_path: PathBuf,
    index: Index,
    packs: BTreeMap<u32, Pack>,
    /// The stamp of the last index file seen. `index` is older if that file could not be used.
    stamp: Option<IndexStamp>,
    /// When to retry that file, if it could not be opened.
    retry: Option<Instant>,
    /// The first `poll` reports the errors that the index had when it was opened.
    is_first_poll: bool,
    reported: Vec<Diagnostic>,
}

impl Folder {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        // A bake may replace the index and remove its packs before they have been opened.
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
            is_first_poll: true,
            reported: Vec::new(),
        })
    }

    /// Makes `poll` watch another folder for its next bake, ignoring the one that is there now.
    pub fn follow(&mut self, folder: &Path) {
        (self.folder, self.index_path) = (folder.into(), folder.join(index::FILE));
        self.stamp = stamp(&self.index_path);
    }

    pub fn poll(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        let mut errors = std::mem::take(&mut self.is_first_poll).then(|| self.index.errors.clone());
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

    pub fn find(&self, query: &Query) -> Result<Shader, Error> {
        let [code, reflection] =
            self.blobs(query)?.map(|number| &self.index.blobs[number as usize]);
        let json = self.packs[&reflection.pack].read(reflection)?;
        let reflection: Reflection =
            serde_json::from_slice(&json).map_err(|_| Error::damaged(&self.index_path))?;
        Ok(Shader::new(&self.packs[&code.pack].read(code)?, Some(code.hash), reflection.into()))
    }

    fn blobs(&self, query: &Query) -> Result<[u32; 2], Error> {
        let Some(found) = self.index.entry(query.name, query.entry) else {
            let names = self.index.entries.iter().map(|other| (&*other.name, &*other.entry));
            return Err(query.no_entry("cache", names.collect()));
        };
        let number = query.number(&found.axes)?;
        let outputs = found.targets.iter().find(|outputs| outputs.target == query.target.name());
        let targets = found.targets.iter().map(|outputs| &*outputs.target);
        let variants = &outputs.ok_or_else(|| query.no_target(targets))?.variants;
        let described = || query.described(&found.axes, number);
        let place = variants.binary_search_by_key(&number, |&(variant, _)| variant);
        match place.map(|place| variants[place].1) {
            Ok(State::Baked { code, reflection } | State::Outdated { code, reflection }) => {
                Ok([code, reflection])
            }
            Ok(State::Failed) => Err(query.failed(described())),
            Ok(State::Skipped) => Err(query.skipped(described())),
            Err(_) => Err(Error::NotFound { message: described() + " is excluded in bake.toml" }),
        }
    }

    pub fn verify(&self) -> Result<(), Error> {
        self.index.blobs.iter().try_for_each(|blob| self.packs[&blob.pack].stored(blob).map(drop))
    }

    pub fn outputs(&self) -> impl Iterator<Item = Output<'_>> {
        let baked = self.index.outputs().filter(|(.., state)| state.blobs().is_some());
        baked.map(|(entry, target, variant, _)| Output {
            name: &entry.name,
            entry: &entry.entry,
            variant: index::named_choices(&entry.axes, variant),
            target,
        })
    }
}

fn stamp(index: &Path) -> Option<IndexStamp> {
    let mut stamp = [0; size_of::<IndexStamp>()];
    File::open(index).and_then(|mut file| file.read_exact(&mut stamp)).ok().map(|()| stamp)
}
