//! The round that publishes.

use bake_cache::Error;
use bake_cache::write::{EntryPoint, Hash, Store};

use super::early::{Readers, Relayed};
use super::last_good::LastGood;
use super::{
    Outcome, Round, Session, Status, execute, first_error, listing, messages, namesakes, partners,
    unmatched,
};
use crate::files::{Change, locked};
use crate::job::Chain;
use crate::job::step::Executor;
use crate::plan::{self, Plan, Sources};
use crate::remote::{Role, Team};
use crate::report::{ConfigText, Level, Message, Reporter};
use crate::timings::phase;

/// How often a plain bake starts, if a file changes under it each time.
const ATTEMPTS: usize = 4;

impl Session {
    /// Bakes what changed and publishes the result. An `Err` has been reported, unless the round
    /// was cancelled, and leaves the last index as it was.
    pub fn bake(&mut self, reporter: &Reporter) -> Result<Round, Status> {
        for _ in 0..ATTEMPTS {
            let round = self.round(
                reporter,
                |_| Ok(()),
                |session, sources, store, text| {
                    session.bake_shaders(sources, store, text, reporter)
                },
            );
            if round.is_ok() || self.options.keep_last_good || self.snapshot.torn().is_none() {
                return round;
            }
        }
        reporter.message(&Message {
            help: Some("bake again once it has settled, or use `bake watch`".into()),
            ..Message::error(format!(
                "{} keeps changing, so nothing was baked",
                self.snapshot.torn().unwrap_or_default()
            ))
        });
        Err(Status::Failed)
    }

    pub(super) fn bake_shaders(
        &self,
        sources: &Sources,
        store: &Store,
        text: &ConfigText,
        reporter: &Reporter,
    ) -> Outcome {
        let bake = |executor: &dyn Executor| {
            self.bake_with(
                &Chain::new(store, &self.snapshot, executor),
                sources,
                store,
                text,
                reporter,
            )
        };
        if !self.options.keep_last_good {
            return bake(&*self.executor);
        }
        let crashes = &std::mem::take(&mut *locked(&self.early_crashes)).into();
        first_error::shown_early(
            &Relayed { executor: &*self.executor, crashes, is_early: false },
            reporter,
            bake,
        )
    }

    fn bake_with(
        &self,
        chain: &Chain,
        sources: &Sources,
        store: &Store,
        text: &ConfigText,
        reporter: &Reporter,
    ) -> Outcome {
        let dxc = self.dxc.as_ref().and_then(Option::as_ref);
        let plan = phase("entry points", || {
            plan::find_entries(&sources.shaders, dxc, chain, &self.snapshot)
        })?;
        let role = if self.options.keep_last_good { Role::Watcher } else { Role::Baker };
        let team = &self.team(sources, role);
        let mut finished =
            phase("jobs", || execute::run_noted(&plan, chain, team.as_ref(), reporter))?;
        team.iter().for_each(|team| team.tell_of_faults(reporter));
        namesakes::warn_of_mismatches(&plan, &mut finished, store);
        if self.options.deny_warnings {
            finished.iter_mut().for_each(|job| job.result.deny_warnings());
        }
        // Such rounds may have read old files for one stage and new ones for its partner.
        if self.cancel.is_set() || self.drops_outdated && self.snapshot.change() != Change::None {
            self.cancel.set();
            return Ok(None);
        }
        if let Some(file) = self.snapshot.torn().filter(|_| !self.options.keep_last_good) {
            reporter.note(format!("{file} changed while it was being baked"));
            return store.flush().map(|()| None);
        }
        if !self.options.keep_last_good {
            self.executor.wind_down();
        }
        self.count_early_work(&plan, &mut finished);
        let clashes = crate::layout::check::run(&plan, &finished, store)?;

        let entries = listing::of_round(&plan, &finished);
        let mut published = entries.clone();
        listing::add_other_targets(&mut published, &plan, chain);
        published.extend(listing::marks_of_unplanned(&plan));

        let mut messages = messages::collect(&plan, &finished, text);
        let mut summary = execute::count(&plan, &finished);
        summary.remote = team.as_ref().map(|_| execute::count_remote(&finished));
        let mut status = if summary.failed > 0 { Status::Failed } else { Status::Success };
        let unmatched = unmatched::find(&plan, &finished);
        for mistake in
            plan.mistakes.iter().chain(&unmatched).chain(&clashes).chain(&sources.mistakes)
        {
            messages.push(text.message(mistake.clone()));
            status = Status::BadConfig;
        }
        let held = phase("publish", || self.publish(published, &plan, &messages, store))?;

        if self.options.keep_last_good && status == Status::Success && held.is_empty() {
            *locked(&self.readers) = Some(Readers::of(&plan, &finished, chain));
        }

        messages.iter().for_each(|message| reporter.message(message));
        if !held.is_empty() {
            let held = held.join(", ");
            reporter.note(format!("games keep the old {held} until the linked stages compile"));
        }
        // Apple's compiler and the team's cache can change with no file that a bake reads.
        let looks_further = sources.shaders.iter().any(|it| it.sdk.is_some())
            || team.as_ref().is_some_and(Team::writes);
        Ok(Some(Round {
            status,
            summary,
            entries,
            sound_variants: listing::sound_variants(&plan, &finished),
            unplanned: plan.unplanned.iter().map(|it| it.shader.name.clone()).collect(),
            layouts: listing::layouts(&plan),
            written_slots: listing::written_slots(&plan),
            warnings: (!looks_further).then_some(messages),
        }))
    }

    /// Names the stages that were held back for their partners.
    fn publish(
        &self,
        mut entries: Vec<EntryPoint<Hash>>,
        plan: &Plan,
        messages: &[Message],
        store: &Store,
    ) -> Result<Vec<String>, Error> {
        let mut last_good = locked(&self.last_good);
        let mut held = Vec::new();
        if self.options.keep_last_good {
            let last =
                LastGood { entries: last_good.get_or_insert_with(|| store.published()), store };
            last.keep(&mut entries);
            held = partners::hold_back(&mut entries, plan, &last, self.snapshot.torn().is_some());
        }
        entries.retain(|entry| !entry.targets.is_empty());
        entries.sort_by(|a, b| (&a.name, &a.entry).cmp(&(&b.name, &b.entry)));
        let kept = self.options.keep_last_good.then(|| entries.clone());
        let errors = messages.iter().filter(|message| message.level == Level::Error);
        store.publish_with_errors(entries, errors.map(Message::for_games).collect())?;
        *last_good = kept;
        Ok(held)
    }
}
