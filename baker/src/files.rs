//! Reading sources, and remembering what was read.

pub mod spelling;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bake_cache::write::{self, Hash};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::spelling::Speller;

const MAX_FILE_SIZE: u64 = 64 << 20;

/// What a look at a path found. Only content counts: sizes and times can lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileState {
    Missing,
    Unreadable,
    Bytes(Hash),
}

impl FileState {
    pub fn of(read: &io::Result<Option<Vec<u8>>>) -> Self {
        match read {
            Ok(Some(bytes)) => Self::Bytes(blake3::hash(bytes).into()),
            Ok(None) => Self::Missing,
            Err(_) => Self::Unreadable,
        }
    }

    /// Missing or empty, as in the middle of a save.
    pub fn is_vanished(self) -> bool {
        self == Self::Missing || self == Self::of(&Ok(Some(Vec::new())))
    }
}

/// Every path that a step looked at, also in vain.
pub type Manifest = Vec<(String, FileState)>;

/// The file's bytes, or `None` if no file is there.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match path.metadata() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => {
            Ok(None)
        }
        Err(error) => Err(error),
        Ok(found) if found.is_dir() => Ok(None),
        Ok(found) if !found.is_file() => Err(io::Error::other("it is not an ordinary file")),
        Ok(found) if found.len() > MAX_FILE_SIZE => {
            Err(io::Error::other("it is larger than the limit of 64 MiB"))
        }
        Ok(_) => write::read(path).map(Some),
    }
}

/// The absolute path of what exists, with no links in it, and verbatim on Windows. Some of Windows'
/// drives, such as RAM disks, cannot give that, and Wine cannot for a long path. It then stays as spelt.
pub fn resolve_verbatim(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| match cfg!(windows) && path.exists() {
        true => std::path::absolute(path),
        false => Err(error),
    })
}

/// The same, without Windows' `\\?\` where the path can do without it.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    resolve_verbatim(path).map(|real| dunce::simplified(&real).into())
}

/// A file's text, with `\n` for every line ending.
pub fn text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// Locks a mutex whose data no panic can leave half changed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How files differ from what a round saw. A later one outranks an earlier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    None,
    Content,
    /// A file is now missing or empty, as in the middle of a save.
    Vanished,
}

/// The files as one round saw them, by path from the project's folder. Each is hashed once.
pub struct Snapshot {
    pub root: PathBuf,
    states: Mutex<HashMap<String, FileState>>,
    torn: Mutex<Option<String>>,
    speller: Speller,
}

impl Snapshot {
    pub fn new(root: PathBuf) -> Self {
        Self { root, states: Mutex::default(), torn: Mutex::default(), speller: Speller::default() }
    }

    pub fn state(&self, path: &str) -> FileState {
        if let Some(state) = self.known(path) {
            return state;
        }
        let state = self.look(path, &self.speller);
        self.note(path, state);
        state
    }

    pub fn known(&self, path: &str) -> Option<FileState> {
        locked(&self.states).get(path).copied()
    }

    pub fn spelling(&self, path: &str) -> Option<String> {
        self.speller.locate(&self.root, path).map(|found| found.spelt)
    }

    /// Adds what someone else saw.
    pub fn note(&self, path: &str, state: FileState) {
        if *locked(&self.states).entry(path.into()).or_insert(state) != state {
            *locked(&self.torn) = Some(path.into());
        }
    }

    /// A file that was seen in two states, if any was.
    pub fn torn(&self) -> Option<String> {
        locked(&self.torn).clone()
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.states().keys().map(|path| self.root.join(path)).collect()
    }

    pub fn states(&self) -> HashMap<String, FileState> {
        let mut states = locked(&self.states).clone();
        states.retain(|path, _| !path.starts_with(spelling::MARK));
        states
    }

    /// Everything that was looked at.
    pub fn manifest(&self) -> Manifest {
        locked(&self.states).iter().map(|(path, state)| (path.clone(), *state)).collect()
    }

    /// Takes `manifest` for its own, if every file is still as that says.
    pub fn adopt(&self, manifest: Manifest) -> bool {
        let speller = &Speller::default();
        let holds = manifest.par_iter().all(|(path, state)| self.look(path, speller) == *state);
        if holds {
            *locked(&self.states) = manifest.into_iter().collect();
        }
        holds
    }

    /// Forgets the files that are `outdated`, and then adds those that only `later` has.
    pub fn renew(&self, later: &Self, outdated: impl Fn(&str) -> bool) {
        let mut states = locked(&self.states);
        states.retain(|path, _| !outdated(path));
        later
            .manifest()
            .into_iter()
            .for_each(|(path, state)| _ = states.entry(path).or_insert(state));
    }

    pub fn clear(&self) {
        locked(&self.states).clear();
        *locked(&self.torn) = None;
        self.speller.forget();
    }

    /// Reads every file again. A round may go on meanwhile.
    pub fn change(&self) -> Change {
        let (states, speller) = (locked(&self.states).clone(), &Speller::default());
        let changes = states.par_iter().map(|(path, &state)| match self.look(path, speller) {
            now if now == state => Change::None,
            now if now.is_vanished() => Change::Vanished,
            _ => Change::Content,
        });
        let least = if self.torn().is_some() { Change::Content } else { Change::None };
        changes.max().map_or(least, |change| change.max(least))
    }

    fn look(&self, path: &str, speller: &Speller) -> FileState {
        if let Some(folder) = path.strip_prefix(spelling::LINK_MARK) {
            return spelling::link_state(spelling::follow_link(&self.root, folder).as_deref());
        }
        match path.strip_prefix(spelling::MARK) {
            Some(path) => spelling::state(speller.locate(&self.root, path).as_ref()),
            None => FileState::of(&read(&self.root.join(path))),
        }
    }
}
