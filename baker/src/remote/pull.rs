//! Reading the team's cache.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use bake_cache::Error;
use rayon::prelude::*;

use super::blob::{self, Digest};
use super::bundle::{Bundle, Note};
use super::shelf::{self, KeyTag, Listing, Shelf, tag};
use super::site::{Fault, Site};
use super::{Jobs, Missing, Origin, Team};
use crate::files::locked;
use crate::job::Goal;

/// How many bundles are tried for one job.
const MOST_TRIES: usize = 3;

/// Bundles are downloaded together up to this many bytes.
const DOWNLOAD_SIZE: u64 = 3 << 20;

pub struct TeamCache {
    pub site: Arc<Site>,
    /// The shelves as this round first saw them.
    seen: Mutex<HashMap<Shelf, Arc<Listing>>>,
    /// Bundles that are listed, and were not there or not sound.
    pub lost: Mutex<HashSet<Digest>>,
    pub notes: Mutex<HashMap<Digest, Option<Vec<Note>>>>,
}

impl TeamCache {
    pub fn new(site: Arc<Site>) -> Self {
        Self { site, seen: Mutex::default(), lost: Mutex::default(), notes: Mutex::default() }
    }

    /// Each shelf as it is now, and the listings that it is merged from.
    pub fn read(&self, shelves: &[Shelf]) -> Option<Vec<(Listing, Vec<Digest>)>> {
        let read = || {
            let digests = self.site.ask(|it| it.listings(shelves))?;
            let listings = self.site.download(&digests.concat())?;
            Some((digests, listings))
        };
        // A writer may replace a listing between the two requests.
        let (digests, listings) = match read()? {
            (_, listings) if listings.contains(&None) => read()?,
            whole => whole,
        };
        let mut listings = listings.into_iter().map(|bytes| blob::unpack::<Listing>(&bytes?));
        let merged = |digests: Vec<Digest>| {
            let parts = listings.by_ref().take(digests.len());
            (shelf::merge(parts.flatten().flatten().collect()), digests)
        };
        Some(digests.into_iter().map(merged).collect())
    }

    pub fn shelves(&self, wanted: BTreeSet<Shelf>) -> Option<HashMap<Shelf, Arc<Listing>>> {
        let mut seen = locked(&self.seen);
        let new = Vec::from_iter(wanted.iter().copied().filter(|shelf| !seen.contains_key(shelf)));
        if !new.is_empty() {
            let listings = self.read(&new)?.into_iter().map(|(listing, _)| Arc::new(listing));
            seen.extend(new.into_iter().zip(listings));
        }
        Some(wanted.into_iter().map(|shelf| (shelf, seen[&shelf].clone())).collect())
    }
}

impl Team {
    /// Brings what the team has of `missing` into the local cache.
    pub(super) fn pull(&self, jobs: &Jobs, missing: &[Missing], goal: Goal) -> Result<(), Error> {
        let Some(cache) = &self.cache else { return Ok(()) };
        let wanted = missing.iter().map(|(index, _)| Shelf::of((jobs.owner)(*index)));
        let Some(shelves) = cache.shelves(wanted.collect()) else { return Ok(()) };
        let mut holders = HashMap::<KeyTag, Vec<_>>::new();
        for (_, sought) in missing {
            holders.extend(sought.keys.iter().map(|key| (tag(key), Vec::new())));
        }
        for listed in shelves.values().flat_map(|listing| listing.iter()) {
            for entry in &listed.entries {
                holders.entry(entry.key).and_modify(|all| all.push((listed, entry.outputs)));
            }
        }

        // A bundle with other outputs may have these too, and at least saves steps 2 and 3.
        let candidates = |(_, sought): &Missing| {
            let mut all = Vec::from_iter(sought.keys.iter().flat_map(|key| &holders[&tag(key)]));
            all.sort_by_key(|(listed, outputs)| {
                (*outputs != tag(&sought.outputs), std::cmp::Reverse(listed.written), listed.bundle)
            });
            all.dedup_by_key(|(listed, _)| listed.bundle);
            all.into_iter().map(|(listed, _)| listed.bundle)
        };
        let mut left = Vec::from_iter(missing);
        for attempt in 0..MOST_TRIES {
            let mut by_bundle = BTreeMap::<Digest, Vec<&Missing>>::new();
            for job in left {
                if let Some(bundle) = candidates(job).nth(attempt) {
                    by_bundle.entry(bundle).or_default().push(job);
                }
            }
            let mut size = 0;
            let numbered = Vec::from_iter(by_bundle.keys().map(|&bundle| {
                size = bundle.size.saturating_add(size);
                (size / DOWNLOAD_SIZE, bundle)
            }));
            numbered.par_chunk_by(|a, b| a.0 == b.0).try_for_each(|group| {
                let digests = Vec::from_iter(group.iter().map(|(_, bundle)| *bundle));
                let bundles = cache.site.download(&digests).unwrap_or_default();
                bundles.into_par_iter().zip(digests).try_for_each(|(bytes, digest)| {
                    let bundle = bytes.as_deref().and_then(Bundle::open);
                    if bytes.is_some() && bundle.is_none() {
                        let fault = Fault::Passing(format!("holds {digest}, which is no bundle"));
                        cache.site.note(fault);
                    }
                    locked(&cache.lost).extend(bundle.is_none().then_some(digest));
                    let Some(bundle) = bundle else { return Ok(()) };
                    let mut wanted = by_bundle[&digest].iter().take_while(|_| !self.stop.is_set());
                    wanted
                        .try_for_each(|job| self.import(jobs, job, &bundle, Origin::Team).map(drop))
                })
            })?;
            let is_left = |(index, _): &&Missing| {
                !self.stop.is_set() && !jobs.chain.has(&(jobs.job)(*index), goal)
            };
            let tried = Vec::from_iter(by_bundle.into_values().flatten());
            left = tried.into_par_iter().filter(is_left).collect();
        }
        Ok(())
    }

    /// Whether the bundle had the job.
    pub(super) fn import(
        &self,
        jobs: &Jobs,
        &(index, sought): &Missing,
        bundle: &Bundle,
        origin: Origin,
    ) -> Result<bool, Error> {
        let (job, mut had_it) = ((jobs.job)(index), false);
        for made in bundle.find(sought.keys) {
            had_it |= jobs.chain.import(&job, made, &bundle.blobs, self.dxc(jobs.chain))?;
        }
        if had_it {
            let mut origins = locked(&self.origins);
            let known = origins.entry(index).or_default();
            *known = origin.max(*known);
        }
        Ok(had_it)
    }
}
