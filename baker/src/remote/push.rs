//! Writing the team's cache.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::SystemTime;

use rayon::prelude::*;

use super::blob::{self, Blob, Digest};
use super::bundle::{self, Builder};
use super::pull::TeamCache;
use super::shelf::{self, Entry, Listed, Listing, Shelf, name_tag, tag};
use super::site::Fault;
use super::{Jobs, Team};
use crate::files::locked;
use crate::job::{Goal, Made};
use crate::timings::phase;

/// How often a shelf is written, if other writers keep replacing it.
const MOST_TRIES: usize = 4;

/// How many bytes of bundles one bake reads back.
const MOST_CHECKED: u64 = 32 << 20;

/// A job's shelf, its index in the plan, and how a listing names it.
type Offer = (Shelf, usize, Entry);

impl Team {
    /// Gives the team each finished job that it lacks, wherever and whenever that was baked.
    pub fn push(&self, jobs: &Jobs, count: usize) {
        if let Some(cache) = self.cache.as_ref().filter(|it| self.writes && it.site.is_usable()) {
            phase("upload", || self.push_to(cache, jobs, count));
        }
    }

    fn push_to(&self, cache: &TeamCache, jobs: &Jobs, count: usize) -> Option<()> {
        let offer =
            |index| Some((Shelf::of((jobs.owner)(index)), index, self.export(jobs, index)?.0));
        let mut offers: Vec<Offer> = (0..count).into_par_iter().filter_map(offer).collect();
        offers.sort_by_key(|&(shelf, index, _)| (shelf, index));
        let shelves = Vec::from_iter(BTreeSet::from_iter(offers.iter().map(|offer| offer.0)));
        let listings = cache.read(&shelves)?;

        // Asking also tells a server that these are still wanted.
        let offered = HashSet::<Entry>::from_iter(offers.iter().map(|offer| offer.2));
        let listed = listings.iter().flat_map(|(listing, _)| listing);
        let is_offered = |it: &&Listed| it.entries.iter().any(|entry| offered.contains(entry));
        let relied = Vec::from_iter(listed.filter(is_offered));
        let bundles =
            Vec::from_iter(BTreeSet::from_iter(relied.iter().map(|listed| listed.bundle)));
        let mut lost = locked(&cache.lost).clone();
        lost.extend(cache.site.ask(|it| it.find_missing(&bundles))?);
        lost.extend(damaged(cache, bundles)?);
        let sound = relied.iter().filter(|listed| !lost.contains(&listed.bundle));
        let there = HashSet::<&Entry>::from_iter(sound.flat_map(|listed| &listed.entries));
        offers.retain(|offer| !there.contains(&offer.2));

        let uploaded =
            offers.par_chunks(bundle::MOST_JOBS).map(|offers| self.upload(cache, jobs, offers));
        let mut new = BTreeMap::<Shelf, Listing>::new();
        for (shelf, listed) in uploaded.collect::<Option<Vec<_>>>()?.into_iter().flatten() {
            new.entry(shelf).or_default().push(listed);
        }
        relist(cache, &new, &lost)
    }

    fn export(&self, jobs: &Jobs, index: usize) -> Option<(Entry, Made)> {
        let job = &Some((jobs.job)(index)).filter(|job| self.can_share(jobs.chain, job))?;
        let (sought, made) = jobs.chain.export(job, Goal::Outputs, self.dxc(jobs.chain))?;
        let name = name_tag((jobs.owner)(index), job);
        Some((Entry { name, key: tag(&made.key), outputs: tag(&sought.outputs) }, made))
    }

    /// Bundles the jobs, and says what each shelf should list.
    fn upload(
        &self,
        cache: &TeamCache,
        jobs: &Jobs,
        offers: &[Offer],
    ) -> Option<Vec<(Shelf, Listed)>> {
        let written = now();
        let (mut offers, mut listed) = (offers.iter().peekable(), Vec::new());
        while offers.peek().is_some() {
            let (mut builder, mut entries) = (Builder::default(), BTreeMap::<_, Vec<_>>::new());
            while let Some(&(shelf, index, _)) = offers.next_if(|_| !builder.is_full()) {
                let Some((entry, made)) = self.export(jobs, index) else { continue };
                let inputs =
                    jobs.chain.trails().portable_inputs(&(jobs.job)(index), self.dxc(jobs.chain));
                if builder.add(jobs.chain, made, Some((entry.name, inputs))) {
                    entries.entry(shelf).or_default().push(entry);
                }
            }
            let blob = builder.finish();
            let bundle = blob.digest;
            cache.site.ask(|it| it.upload(&[blob]))?;
            for (shelf, entries) in entries {
                listed.push((shelf, Listed { bundle, written, entries }));
            }
        }
        Some(listed)
    }
}

/// Only a writer can mend a bundle, and it may never need one itself. So each writer checks some.
fn damaged(cache: &TeamCache, mut bundles: Vec<Digest>) -> Option<Vec<Digest>> {
    let (first, mut size) = (now() as usize % bundles.len().max(1), 0);
    bundles.rotate_left(first);
    bundles.retain(|bundle| {
        let has_room = size < MOST_CHECKED;
        size = bundle.size.saturating_add(size);
        has_room
    });
    let found = cache.site.download(&bundles)?.into_iter().zip(bundles);
    Some(found.filter_map(|(bytes, bundle)| bytes.is_none().then_some(bundle)).collect())
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// A server keeps one listing for a shelf and the last writer wins, so each looks again afterwards.
fn relist(cache: &TeamCache, new: &BTreeMap<Shelf, Listing>, lost: &HashSet<Digest>) -> Option<()> {
    let shelves = Vec::from_iter(new.keys().copied());
    let (mut last, mut had_no_effect) = (Vec::new(), false);
    for _ in 0..MOST_TRIES {
        let (mut blobs, mut changes) = (Vec::<Blob>::new(), Vec::new());
        for ((&shelf, new), (mut listing, old)) in new.iter().zip(cache.read(&shelves)?) {
            listing.retain(|listed| !lost.contains(&listed.bundle));
            let there =
                HashSet::<&Entry>::from_iter(listing.iter().flat_map(|listed| &listed.entries));
            if !new.iter().flat_map(|listed| &listed.entries).all(|entry| there.contains(entry)) {
                let blob = blob::pack(&shelf::merge([new.clone(), listing].concat()));
                changes.push((shelf, blob.digest, old));
                blobs.push(blob);
            }
        }
        if changes.is_empty() {
            return Some(());
        }
        cache.site.ask(|it| it.upload(&blobs).and_then(|()| it.relist(&changes)))?;
        // Another writer would have left another listing.
        (had_no_effect, last) = (changes == last, changes);
    }
    if had_no_effect {
        let fault = "took this bake's results and did not keep them; the key may be read-only";
        cache.site.note(Fault::Passing(fault.into()));
    }
    Some(())
}
