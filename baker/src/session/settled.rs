//! The Compare state of a [round](super::round), which ends a bake that would repeat the last one.
//!
//! A bake that succeeds notes all that it read and all that it left. While every one of those has
//! the same bytes, another would find each job in the cache and publish the same index, so it need
//! not plan any. No file's time or size is trusted.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Instant;

use bake_cache::write::{Extent, Hash, SETTLED, Store};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Round, Session};
use crate::files::{FileState, Manifest};
use crate::job::{build_identity, encode};
use crate::plan::Demand;
use crate::plan::dxc::Dxc;
use crate::plan::glob::{self, Matches};
use crate::report::{Message, RemoteCounts, Reporter, Status, Summary};
use crate::timings::phase;

/// Its file is `key[32] check:u64 postcard(Settled)`.
#[derive(Serialize, Deserialize)]
struct Settled {
    sources: Manifest,
    /// Each pattern, and a hash of what it matched.
    globs: Vec<(String, Hash)>,
    /// The library's path and hash, unless no shader needed the search.
    dxc: Option<(PathBuf, Hash)>,
    /// The parts of the cache that the bake relies on, with a checksum each.
    extents: Vec<(Extent, u64)>,
    warnings: Vec<Message>,
    summary: Summary,
    has_team: bool,
}

impl Session {
    /// Says again what the last bake said, unless anything that it relied on has changed.
    pub(super) fn repeat_settled(&mut self, reporter: &Reporter) -> Option<Round> {
        let started = Instant::now();
        let settled = phase("look for changes", || self.still_settled(reporter))?;
        settled.warnings.iter().for_each(|warning| reporter.message(warning));
        let cached = settled.summary.compiled + settled.summary.cached;
        let remote =
            settled.has_team.then(|| RemoteCounts { local_hits: cached, ..Default::default() });
        let summary =
            Summary { compiled: 0, cached, elapsed: started.elapsed(), remote, ..settled.summary };
        Some(Round { summary, ..Round::default() })
    }

    /// On success, the session has the files, globs and DXC as if it had run that bake.
    fn still_settled(&mut self, reporter: &Reporter) -> Option<Settled> {
        let path = self.cache.join(SETTLED);
        let _lock = path.is_file().then(|| self.lock(reporter).ok())??;
        let bytes = fs::read(path).ok()?;
        let (check, body) = bytes.strip_prefix(&self.settled_key())?.split_first_chunk()?;
        let body = Some(body).filter(|body| xxh3_64(body).to_le_bytes() == *check)?;
        let mut settled: Settled = postcard::from_bytes(body).ok()?;
        let sources = std::mem::take(&mut settled.sources);

        let globber = self.globber();
        let expand = |(pattern, hash): &(String, Hash)| {
            let matches = glob::is_glob(&self.root, pattern).then(|| globber.expand(pattern))?;
            (matches_hash(&matches) == *hash).then(|| (pattern.clone(), matches))
        };
        let globs = || settled.globs.par_iter().map(expand).collect::<Option<Vec<_>>>();
        let dxc = || match &settled.dxc {
            Some(then) => Dxc::find(None).ok()?.filter(|now| dxc_identity(now) == *then).map(Some),
            None => Some(None),
        };
        let is_sound = |(extent, check): &(Extent, u64)| {
            checksum(&self.cache, extent).is_ok_and(|now| now == *check)
        };
        let files =
            || self.read.snapshot.adopt(sources) && settled.extents.par_iter().all(is_sound);
        let ((globs, dxc), holds) =
            self.threads.install(|| rayon::join(|| rayon::join(globs, dxc), files));
        (self.read.globs, self.dxc.found) = globs.zip(dxc).filter(|_| holds)?;
        Some(settled)
    }

    /// Notes what `round` relied on. The note only saves time, so a failure to write it is ignored.
    pub(super) fn settle(&self, round: &Round, store: &Store, room: u64) {
        let (sources, path) = (self.read.snapshot.manifest(), self.cache.join(SETTLED));
        let is_readable = sources.iter().all(|(_, state)| *state != FileState::Unreadable);
        let Some(warnings) =
            round.warnings.clone().filter(|_| is_readable && round.status == Status::Success)
        else {
            let _ = fs::remove_file(path);
            return;
        };
        let summed = |extent: Extent| checksum(&self.cache, &extent).map(|check| (extent, check));
        let Ok(extents) = store.extents().into_par_iter().map(summed).collect() else { return };
        let globs = self.read.globs.iter().map(|(pattern, it)| (pattern.clone(), matches_hash(it)));
        let settled = Settled {
            sources,
            globs: globs.collect(),
            dxc: self.dxc.found.as_ref().map(dxc_identity),
            extents,
            warnings,
            summary: round.summary,
            has_team: round.summary.remote.is_some(),
        };
        let body = encode(&settled);
        let check = xxh3_64(&body).to_le_bytes();
        let bytes = [&self.settled_key()[..], &check, &body].concat();
        // It only saves time, so it gives way to the cache's limit.
        let _ =
            if bytes.len() as u64 <= room { fs::write(path, bytes) } else { fs::remove_file(path) };
    }

    /// All that decides a bake beside its files.
    fn settled_key(&self) -> Hash {
        let super::Options { profile, targets, system, deny_warnings, symbols, remote, .. } =
            &self.options;
        let Demand { breadth, prefers_all, used, values } = &self.options.demand;
        let demand = (breadth, prefers_all, values, Vec::from_iter(used.lines()));
        let config = (self.config_path(), &self.options.defines, &self.options.only, demand);
        let remote = remote.as_ref().map(|remote| &remote.flags);
        let all =
            (build_identity(), config, profile, targets, system, deny_warnings, symbols, remote);
        blake3::hash(format!("{all:?}").as_bytes()).into()
    }
}

fn dxc_identity(dxc: &Dxc) -> (PathBuf, Hash) {
    (dxc.path.clone(), dxc.hash)
}

fn matches_hash(Matches { files, error, .. }: &Matches) -> Hash {
    blake3::hash(&encode(&(files, error))).into()
}

/// The checksum only guards against damage, so it need not be cryptographic.
fn checksum(cache: &Path, Extent { file, start, length }: &Extent) -> io::Result<u64> {
    let (mut file, mut bytes) =
        (File::open(cache.join(file))?, Vec::with_capacity(*length as usize));
    file.seek(SeekFrom::Start(*start))?;
    file.take(*length).read_to_end(&mut bytes)?;
    Ok(xxh3_64(&bytes))
}
