//! `bake watch`.
//!
//! An event is only a reason to look. A round runs when a file that the last round read, or looked
//! for, differs in content, or a glob matches other files. So it does not matter how an editor
//! saves, and neither bake's own writes nor anyone's reads start a round.

mod events;
mod folders;
mod inbox;
mod look_out;
mod rounds;
mod trees;

use std::error::Error;
use std::time::Duration;

use self::events::Events;
use self::inbox::Inbox;
use self::rounds::Rounds;
use crate::plan::Breadth;
use crate::report::{Reporter, Status};
use crate::session::Session;

#[derive(clap::Args)]
#[group(skip)]
pub struct Watch {
    /// Look for changes this often, for network and container folders that send no events
    #[arg(long, value_name = "MILLISECONDS", num_args = 0..=1, default_missing_value = "500", value_parser = clap::value_parser!(u32).range(10..))]
    poll: Option<u32>,
    /// Serve games that connect: on a PORT of loopback, or at HOST:PORT with a token in BAKE_LISTEN_TOKEN
    #[cfg(feature = "listen")]
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = crate::serve::DEFAULT_PORT)]
    listen: Option<String>,
}

impl Watch {
    /// Returns after Ctrl-C, or if there is no project to watch, or the system will not watch it.
    pub fn run(
        &self,
        session: &mut Session,
        reporter: &Reporter,
    ) -> Result<Status, Box<dyn Error>> {
        let poll = self.poll.map(|interval| Duration::from_millis(interval.into()));
        let events = Events::new(session.root.clone(), session.cache.clone(), poll)?;
        events.stop_on_ctrl_c(session.cancel.clone())?;
        let is_on_demand = session.options.demand.breadth == Breadth::Defaults;
        let inbox = is_on_demand.then(|| Inbox::new(session.cache.clone(), events.waker()));
        #[cfg(feature = "listen")]
        if let Some(address) = &self.listen {
            // Without an inbox every variant is baked, so requests need no answer.
            let inbox = inbox.clone();
            let deliver = move |requests| inbox.as_ref().map_or(Ok(()), |it| it.send(requests));
            crate::serve::start(address, session, Box::new(deliver), reporter)?;
        }
        Rounds::new(session, reporter, events, inbox).run()
    }
}
