//! The variants that games have asked a watcher for since it started.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::OnceLock;

use bake_cache::write::{EntryPoint, Hash, USE_LOG, Use, WatcherMark, find_entry};

use super::Session;
use super::first::{FirstShaders, Reason};
use crate::files::locked;
use crate::plan::Requests;
use crate::report::{Message, Reporter};

/// A game that asks without end must not take all the memory.
const MOST_REQUESTS: usize = 1 << 16;

pub(super) struct InUse {
    pub mark: WatcherMark,
    pub requests: Requests,
    /// The index that the watcher found at its start.
    pub first_index: OnceLock<Vec<EntryPoint<Hash>>>,
    all: HashSet<Use>,
    /// The requests that no bake has been seen to have, and so are not in the log yet.
    unlogged: Vec<Use>,
    /// The lines of the log.
    logged: HashSet<Use>,
    has_overflowed: bool,
}

/// What to do about some requests.
pub struct Answer {
    pub shaders: FirstShaders,
    /// Whether one of them had not been made before.
    pub is_news: bool,
}

impl InUse {
    pub fn new(cache: &Path) -> Self {
        Self {
            mark: WatcherMark { id: RandomState::new().hash_one(std::process::id()), answers: 0 },
            requests: Requests::new(),
            first_index: OnceLock::new(),
            all: HashSet::new(),
            unlogged: Vec::new(),
            logged: parse_requests(&fs::read(cache.join(USE_LOG)).unwrap_or_default()).collect(),
            has_overflowed: false,
        }
    }

    /// Appends the requests that `published` answers to the log.
    fn log(&mut self, path: &Path, published: &[EntryPoint<Hash>]) -> io::Result<()> {
        if !path.exists() {
            self.unlogged.extend(self.logged.drain().filter(|used| self.all.contains(used)));
        }
        let mut text = String::new();
        for request in std::mem::take(&mut self.unlogged) {
            let entry = find_entry(published, &request.name, &request.entry);
            let baked = entry.and_then(|entry| {
                let (variant, list) =
                    (request.number(&entry.axes)?, &entry.targets.first()?.variants);
                list.binary_search_by_key(&variant, |it| it.0).ok().map(|_| Use::of(entry, variant))
            });
            match baked {
                Some(baked) if self.logged.contains(&baked) => {}
                Some(baked) => {
                    text += &baked.line();
                    self.logged.insert(baked);
                }
                None => self.unlogged.push(request),
            }
        }
        if text.is_empty() {
            return Ok(());
        }
        let mut log = File::options().create(true).read(true).append(true).open(path)?;
        // An editor may have left the last line without its end.
        let mut last = *b"\n";
        if log.seek(SeekFrom::End(-1)).and_then(|_| log.read_exact(&mut last)).is_ok()
            && last != *b"\n"
        {
            text.insert(0, '\n');
        }
        log.write_all(text.as_bytes())
    }
}

/// Lines that are no requests are passed over, since there is nobody to tell.
pub fn parse_requests(bytes: &[u8]) -> impl Iterator<Item = Use> {
    bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
}

impl Session {
    /// Adds requests to what every later round bakes.
    pub(crate) fn take_requests(
        &mut self,
        requests: Vec<Use>,
        reporter: &Reporter,
    ) -> Option<Answer> {
        let watcher = self.watcher.as_mut().filter(|_| !requests.is_empty())?;
        let in_use = watcher.in_use.as_mut()?;
        let (mut asked, known) = (Requests::new(), in_use.all.len());
        for request in requests {
            if !in_use.all.contains(&request) {
                if in_use.all.len() == MOST_REQUESTS {
                    if !std::mem::replace(&mut in_use.has_overflowed, true) {
                        let text = format!(
                            "games have asked for {MOST_REQUESTS} variants, and no more are baked"
                        );
                        reporter.warn(Message::error(text).with_help("start the watcher again"));
                    }
                    continue;
                }
                in_use.all.insert(request.clone());
                in_use.unlogged.push(request.clone());
                in_use.requests.entry(request.name.clone()).or_default().push(request.clone());
            }
            asked.entry(request.name.clone()).or_default().push(request);
        }
        in_use.mark.answers += 1;
        let is_news = in_use.all.len() > known;
        if is_news {
            // A new variant may read other files.
            *locked(&watcher.readers) = None;
        }
        let shaders = FirstShaders {
            names: asked.keys().cloned().collect(),
            reason: Reason::Requested(asked),
        };
        Some(Answer { shaders, is_news })
    }

    /// Makes games tell the watcher again what they use, since their requests may have been lost.
    pub(crate) fn ask_games_again(&mut self) {
        let in_use = self.watcher.iter_mut().flat_map(|watcher| &mut watcher.in_use);
        in_use.for_each(|in_use| in_use.mark.id = in_use.mark.id.wrapping_add(1));
    }

    pub(crate) fn log_requests(&mut self, reporter: &Reporter) {
        let (path, Some(watcher)) = (self.cache.join(USE_LOG), &mut self.watcher) else { return };
        if let (Some(in_use), Some((published, _))) =
            (&mut watcher.in_use, &*locked(&watcher.published))
            && let Err(error) = in_use.log(&path, published)
        {
            reporter.warn(Message::error(format!("cannot write {}: {error}", path.display())));
        }
    }
}
