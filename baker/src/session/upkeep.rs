//! `bake verify` and `bake gc`.

use std::collections::{BTreeMap, BTreeSet};

use bake_cache::Error;
use bake_cache::write::{Collected, EntryPoint, Hash, Lock, State, Store, named_choices};
use bytesize::ByteSize;
use serde_json::json;

use super::Session;
use super::round::{Project, Scope};
use crate::config::{Remote, is_server};
use crate::remote;
use crate::report::{Message, Reporter, Status, label};

/// A stale header can outdate a whole project, and the first few outputs tell as much.
const MOST_LISTED: usize = 20;

impl Session {
    /// Drops all that the last bake did not use, but for the most recent that fits in `keep`.
    pub fn collect(&self, keep: ByteSize, reporter: &Reporter) -> Result<Status, Error> {
        let (_lock, store) = self.existing_store(reporter)?;
        let Collected { before, after } = store.collect(keep.0)?;
        let text = format!("the cache went from {} to {}", ByteSize(before), ByteSize(after));
        reporter.result(&(text + "\n"), json!({ "type": "gc", "before": before, "after": after }));
        Ok(Status::Success)
    }

    /// With a folder named by a flag or a variable, it needs no project.
    pub fn prune_team_folder(&mut self, keep: ByteSize, reporter: &Reporter) -> Status {
        let refuse = |text: &str, help: &str| {
            reporter.stop(Status::BadConfig, &Message::error(text).with_help(help))
        };
        let Some(flags) = self.options.remote.as_ref().map(|it| it.flags.clone()) else {
            return refuse("the team's folder cannot be pruned offline", "leave out `--offline`");
        };
        let project = match flags.cache.is_none().then(|| self.read_config()).transpose() {
            Ok(config) => config.map_or_else(Remote::default, |(config, _)| config.remote),
            Err(message) => return reporter.stop(Status::BadConfig, &message),
        };
        let folder = match flags.over(&project).cache {
            Some(place) if !is_server(&place) => place,
            Some(_) => {
                let help = "a server evicts results by itself; set its own quota";
                return refuse("the team's cache is not a folder", help);
            }
            None => {
                let help = "set `cache` under `[remote]`, or give `--remote-cache`";
                return refuse("this project has no team's cache", help);
            }
        };
        let pruned = match remote::prune(folder.as_ref(), keep.0) {
            Ok(pruned) => pruned,
            Err(error) => return reporter.fail(format!("cannot prune {folder}: {error}")),
        };
        let remote::Pruned { before, after, refusal } = pruned;
        let text = format!("{folder} went from {} to {}\n", ByteSize(before), ByteSize(after));
        reporter.result(&text, json!({ "type": "gc", "before": before, "after": after }));
        refusal.map_or(Status::Success, |(path, error)| {
            reporter.fail(format!("cannot remove {}: {error}", path.display()))
        })
    }

    pub fn verify(&mut self, rebuild: bool, reporter: &Reporter) -> Result<Status, Error> {
        let verified = self.existing_store(reporter)?.1.verify();
        verified.faults.iter().for_each(|fault| reporter.error(fault.to_string()));
        let (blobs, damaged) = (verified.blobs, verified.faults.len());
        let mut text = format!("{blobs} blobs checked, {damaged} damaged file(s)");
        let mut fields = json!({ "type": "verify", "blobs": blobs, "damaged": damaged });
        let mut faults = damaged;
        if damaged > 0 {
            reporter
                .note("`bake` rebuilds what it needs, and `bake gc` then drops the other damage");
        } else if rebuild {
            let (compared, different) = match self.compare_with_clean_bake(reporter) {
                Ok(counts) => counts,
                Err(status) => return Ok(status),
            };
            text +=
                &format!("; {compared} outputs compared with a clean bake, {different} different");
            (fields["compared"], fields["different"]) = (compared.into(), different.into());
            faults += different;
        }
        reporter.result(&(text + "\n"), fields);
        Ok(if faults == 0 { Status::Success } else { Status::Failed })
    }

    /// How many outputs there are, and how many differ.
    fn compare_with_clean_bake(&mut self, reporter: &Reporter) -> Result<(usize, usize), Status> {
        let folder = tempfile::tempdir().map_err(|error| {
            reporter.fail(format!("cannot make a folder for the clean bake: {error}"))
        })?;
        // The team's results are among those to be checked.
        self.options.remote = None;
        let (mut cached, mut clean) = (BTreeMap::new(), BTreeMap::new());
        let work = |project: Project| {
            let lock = Lock::take(folder.path(), || {})?;
            let empty = Store::open(&lock, None)?;
            let round = Project { store: &empty, ..project }.bake()?;
            (cached, clean) = (outputs(&project.store.published()), outputs(&empty.published()));
            Ok(round)
        };
        self.round(Scope::All, reporter, |_| Ok(()), work)?;
        let asked = &self.options.targets;
        cached.retain(|(_, target), _| {
            asked.is_empty() || asked.iter().any(|asked| asked.name() == target)
        });

        let all = BTreeSet::from_iter(cached.keys().chain(clean.keys()));
        let different =
            Vec::from_iter(all.iter().filter(|&&output| cached.get(output) != clean.get(output)));
        for output in different.iter().take(MOST_LISTED).map(|output| **output) {
            let (label, target) = output;
            let how = match (cached.get(output), clean.get(output)) {
                (None, _) => "is missing from the cache",
                (_, None) => "is in the cache, but not in a clean bake",
                _ => "differs from a clean bake's",
            };
            reporter.error(format!("{label} ({target}) {how}"));
        }
        if !different.is_empty() {
            reporter.note(
                "run `bake` with the same flags; a difference that is left is a fault in bake",
            );
        }
        Ok((all.len(), different.len()))
    }

    /// Upkeep makes no cache where there is none.
    fn existing_store(&self, reporter: &Reporter) -> Result<(Lock, Store), Error> {
        if !self.cache.is_dir() {
            bake_cache::Library::open(&self.cache)?;
        }
        let lock = self.lock(reporter)?;
        let store = Store::open(&lock, None)?;
        Ok((lock, store))
    }
}

/// The bake has been published, so a collection that fails is only a warning.
pub(super) fn hold_to(limit: ByteSize, store: &Store, reporter: &Reporter) {
    let text = match store.hold_to(limit.0) {
        Err(error) => format!("the cache was not collected: {error}"),
        Ok(_) if store.size() <= limit.0 => return,
        Ok(_) => format!(
            "the cache holds {}, more than `cache.max_size` ({limit}), since this bake needs most of it",
            ByteSize(store.size())
        ),
    };
    reporter.warn(Message::error(text));
}

/// Each output's state, by its label and target. The code that a watcher kept counts as a failure.
fn outputs(entries: &[EntryPoint<Hash>]) -> BTreeMap<(String, String), State<Hash>> {
    let mut outputs = BTreeMap::new();
    for EntryPoint { name, entry, axes, targets } in entries {
        for list in targets {
            for &(variant, state) in &list.variants {
                let label = label(name, entry, named_choices(axes, variant));
                let state =
                    if matches!(state, State::Outdated { .. }) { State::Failed } else { state };
                outputs.insert((label, list.target.clone()), state);
            }
        }
    }
    outputs
}
