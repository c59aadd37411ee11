//! Why the team's cache does not have a job.

use super::bundle::Bundle;
use super::shelf::{Shelf, name_tag, tag};
use super::{Owner, Team};
use crate::files::locked;
use crate::job::{Chain, Goal, Job};

/// The job is compared with this many of the team's newest versions of it.
const MOST_COMPARED: usize = 4;

impl Team {
    /// Lines for `bake explain`, after the job has been looked for.
    pub fn explain(&self, chain: &Chain, owner: Owner, job: &Job) -> Vec<String> {
        let Some(cache) = self.cache.as_ref().filter(|_| self.can_share(chain, job)) else {
            return Vec::new();
        };
        let (shelf, name, dxc) = (Shelf::of(owner), name_tag(owner, job), self.dxc(chain));
        let Some(shelves) = cache.shelves([shelf].into()) else {
            return vec!["the team's cache could not be read".into()];
        };
        let Ok(Some(sought)) = chain.sought(job, dxc) else { return Vec::new() };
        let (listing, keys) = (&shelves[&shelf], sought.keys.map(|key| tag(&key)));
        let mut entries = listing.iter().flat_map(|listed| &listed.entries);
        if chain.has(job, Goal::Outputs) && entries.any(|entry| keys.contains(&entry.key)) {
            return vec!["the team's cache has it".into()];
        }

        let versions =
            listing.iter().filter(|listed| listed.entries.iter().any(|it| it.name == name));
        let compared = Vec::from_iter(versions.take(MOST_COMPARED).map(|listed| {
            let mut notes = locked(&cache.notes);
            let download = || Bundle::notes(&cache.site.download(&[listed.bundle])?.pop()??);
            let notes = notes.entry(listed.bundle).or_insert_with(download).as_ref()?;
            let (_, inputs) = notes.iter().find(|(other, _)| *other == name)?;
            chain.trails().differences_from(inputs, job, dxc)
        }));
        match compared.iter().flatten().min_by_key(|differences| differences.len()) {
            None if compared.is_empty() => {
                vec!["the team's cache lacks it: no bake with `write = true` has finished this variant".into()]
            }
            Some(nearest) if !nearest.is_empty() => {
                let line =
                    |reason| format!("the team's cache has another version; since that, {reason}");
                nearest.iter().map(line).collect()
            }
            _ => vec!["the team's cache lists it, but its result was evicted or is damaged".into()],
        }
    }
}
