//! The Publish state of a [round](super::round): what games get, and what the round reports.

use std::borrow::Cow;

use bake_cache::write::{EntryPoint, Hash, State};

use super::first::Readers;
use super::last_good::{LastGood, inherit, states};
use super::round::{Outcome, Project, Ran};
use super::{
    Round, execute, listing, namesakes, partners, root_signatures, tables, unmatched, validation,
};
use crate::files::{Change, locked};
use crate::plan::Breadth;
use crate::report::{Level, Message, Status};
use crate::timings::phase;

impl Ran<'_> {
    pub(super) fn publish_all(mut self) -> Outcome {
        let Self { project, plan, chain, team, .. } = self;
        let Project { session, sources, store, text, reporter, .. } = project;
        let (watcher, snapshot) = (session.watcher.as_ref(), &session.read.snapshot);
        namesakes::warn_of_mismatches(plan, &mut self.finished, store);
        self.deny_warnings();
        self.finish_dxil()?;
        // Such rounds may have read old files for one stage and new ones for its partner.
        let drops_outdated = watcher.is_some_and(|watcher| watcher.drops_outdated);
        if session.cancel.is_set() || drops_outdated && snapshot.change() != Change::None {
            session.cancel.set();
            return Ok(None);
        }
        match (watcher, snapshot.torn()) {
            (Some(watcher), _) => watcher.count_first_work(plan, &mut self.finished),
            (None, Some(file)) => {
                reporter.note(format!("{file} changed while it was being baked"));
                return Ok(None);
            }
            (None, None) => session.executor.wind_down(),
        }
        let finished = &self.finished;
        let clashes = tables::check(plan, finished, store)?;

        let entries = listing::of_round(plan, finished);
        let mut published = entries.clone();
        // A request could not add to a target that is not baked.
        if watcher.is_none_or(|watcher| watcher.in_use.is_none()) {
            listing::add_other_targets(&mut published, plan, chain);
        }
        let left_out = published.iter().filter(|entry| entry.targets.is_empty()).count();
        published.extend(listing::marks_of_unplanned(plan));

        let mut messages = self.messages();
        let mut summary = execute::count(plan, finished);
        summary.remote = team.map(|_| execute::count_remote(finished));
        let mut status = if summary.failed > 0 { Status::Failed } else { Status::Success };
        let unmatched = unmatched::find(plan, finished);
        for mistake in [&plan.mistakes[..], &unmatched, &clashes, &sources.mistakes].concat() {
            messages.push(text.message(mistake));
            status = Status::BadConfig;
        }
        if status == Status::Success {
            status = self.check_logs(&mut messages);
        }
        let held = phase("publish", || self.write_index(published, &messages))?;
        if let Some(watcher) = watcher.filter(|_| status == Status::Success && held.is_empty()) {
            *locked(&watcher.readers) = Some(Readers::of(&self));
        }

        messages.iter().for_each(|message| reporter.message(message));
        if !held.is_empty() {
            let held = held.join(", ");
            reporter.note(format!("games keep the old {held} until the linked stages compile"));
        }
        if left_out > 0 && !session.options.only.is_empty() {
            reporter.note(format!(
                "{left_out} other entry point(s) are out of date, and games lack them until they are baked"
            ));
        }
        // Apple's compiler and the team's cache can change with no file that a bake reads.
        let looks_further = sources.shaders.iter().any(|it| it.sdk.is_some())
            || team.is_some_and(|team| team.writes);
        let is_whole = session.options.only.is_empty();
        Ok(Some(Round {
            status,
            summary,
            entries,
            blocks: plan.units.iter().map(|it| (it.entry.stage, it.shader.block.clone())).collect(),
            sound_variants: listing::sound_variants(plan, finished),
            unplanned: plan.unplanned.iter().map(|it| it.shader.name.clone()).collect(),
            layouts: listing::layouts(plan),
            written_slots: listing::written_slots(plan),
            symbols: listing::symbols(finished),
            warnings: (is_whole && !looks_further).then_some(messages),
        }))
    }

    /// Warns of the lines that name no variant. It is an error if that leaves nothing to bake.
    fn check_logs(&self, messages: &mut Vec<Message>) -> Status {
        let (demand, matched) = (&self.project.session.options.demand, &self.plan.used_lines);
        if demand.breadth == Breadth::Nothing && matched.is_empty() {
            messages.push(Message::error("the logs name no variant of this project"));
            return Status::Failed;
        }
        let stale = demand.used.stale(matched).into_iter();
        messages.extend(stale.map(|message| Message { level: Level::Warning, ..message }));
        Status::Success
    }

    /// Takes DXIL through what needs all the jobs to have ended, or is done only for shipping.
    fn finish_dxil(&mut self) -> Result<(), bake_cache::Error> {
        let Self { project: Project { session, reporter, .. }, plan, chain, .. } = *self;
        phase("root signatures", || root_signatures::embed(plan, &mut self.finished, chain))?;
        if let Some(dxc) = session.dxc.library().filter(|_| session.options.validates)
            && !phase("validate", || validation::check(&mut self.finished, chain, dxc))?
        {
            reporter
                .note("the DXIL that bake wrote was not validated, since DXC is older than 1.8 or cannot be loaded");
        }
        Ok(())
    }

    /// Gives the names of the stages that a watcher held back for their partners.
    fn write_index(
        &self,
        mut entries: Vec<EntryPoint<Hash>>,
        messages: &[Message],
    ) -> Result<Vec<String>, bake_cache::Error> {
        let Project { session, store, .. } = self.project;
        let watcher = session.watcher.as_ref();
        let mut published = watcher.map(|watcher| locked(&watcher.published));
        let mut held = Vec::new();
        if let Some(published) = &mut published {
            let (old, _) = published.get_or_insert_with(|| (store.published(), Default::default()));
            let mut old = Cow::from(&old[..]);
            let start = watcher.and_then(|it| it.in_use.as_ref()).map(|it| &it.first_index);
            let start = start.map(|start| start.get_or_init(|| old.to_vec()));
            if let Some(start) =
                start.filter(|_| entries.iter().flat_map(states).any(|it| it == State::Failed))
            {
                inherit(old.to_mut(), &LastGood { entries: start, store }, self.plan);
            }
            let last = LastGood { entries: &old, store };
            last.keep(&mut entries);
            let is_torn = session.read.snapshot.torn().is_some();
            held = partners::hold_back(&mut entries, self.plan, &last, is_torn);
        }
        put_in_order(&mut entries);
        let notes = listing::notes(self.plan, messages, watcher.and_then(|it| it.mark()));
        let kept = published.map(|published| (published, (entries.clone(), notes.clone())));
        store.publish_noted(entries, notes)?;
        kept.into_iter().for_each(|(mut published, now)| *published = Some(now));
        session.bell.ring();
        Ok(held)
    }

    pub(super) fn deny_warnings(&mut self) {
        if self.project.session.options.deny_warnings {
            self.finished.iter_mut().for_each(|job| job.result.deny_warnings());
        }
    }
}

/// The index is sorted, and lists no entry point that has no targets.
pub(super) fn put_in_order(entries: &mut Vec<EntryPoint<Hash>>) {
    entries.retain(|entry| !entry.targets.is_empty());
    entries.sort_by(|a, b| (&a.name, &a.entry).cmp(&(&b.name, &b.entry)));
}
