//! A bake that publishes nothing, for commands that only look.

use bake_cache::Error;
use bake_cache::write::Store;

use super::{Finished, Round, Session, Status, execute, messages};
use crate::config::Mistake;
use crate::job::Chain;
use crate::job::step::Executor;
use crate::plan::{self, Plan, Shader};
use crate::report::{ConfigText, Message, Reporter};

#[derive(Clone, Copy)]
pub(crate) struct Trial<'a> {
    pub plan: &'a Plan<'a>,
    pub finished: &'a [Finished],
    pub chain: &'a Chain<'a>,
    pub store: &'a Store,
    pub executor: &'a dyn Executor,
    pub text: &'a ConfigText,
}

impl Trial<'_> {
    pub fn messages(&self) -> Vec<Message> {
        messages::collect(self.plan, self.finished, self.text)
    }
}

impl Session {
    /// `choose` may take targets from shaders. The work is cached, and the index stays as it was.
    pub(crate) fn try_out(
        &mut self,
        reporter: &Reporter,
        choose: impl FnOnce(&mut [Shader]) -> Result<(), Mistake>,
        look: impl FnOnce(Trial) -> Result<Status, Error> + Send,
    ) -> Result<Round, Status> {
        self.round(reporter, choose, |session, sources, store, text| {
            let chain = &Chain::new(store, &session.snapshot, &*session.executor);
            let dxc = session.dxc.as_ref().and_then(Option::as_ref);
            let mut plan = plan::find_entries(&sources.shaders, dxc, chain, &session.snapshot)?;
            // Looking needs no library, so it works where Apple's compiler is missing.
            plan.units.iter_mut().for_each(|unit| unit.metallib = None);
            let plan = &plan;
            let finished = &execute::run(plan, chain, reporter)?;
            store.flush()?;
            let mut status =
                look(Trial { plan, finished, chain, store, executor: &*session.executor, text })?;
            for mistake in plan.mistakes.iter().chain(&sources.mistakes) {
                reporter.message(&text.message(mistake.clone()));
                status = Status::BadConfig;
            }
            Ok(Some(Round::without_outputs(status, execute::count(plan, finished))))
        })
    }
}
