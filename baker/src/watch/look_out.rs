//! What cancels a running round.

use std::time::Duration;

use super::events::{Events, Wake};
use super::inbox::Inbox;
use crate::files::{Change, Snapshot};
use crate::job::Cancel;

/// How often the folders that a running round has come upon are added to the watch.
const COVER_INTERVAL: Duration = Duration::from_millis(250);

pub struct LookOut<'a> {
    /// The files that the round has read so far.
    pub read: &'a Snapshot,
    /// Other files whose change it gives way to.
    pub served: Option<&'a Snapshot>,
    /// `None` unless it gives way to requests.
    pub inbox: Option<&'a Inbox>,
    pub cancel: &'a Cancel,
}

impl LookOut<'_> {
    /// Returns when the round is over.
    pub fn keep(self, events: &mut Events) {
        let Self { read, served, inbox, cancel } = self;
        // A failure to watch comes again after the round, and is reported then.
        served.iter().for_each(|served| _ = events.cover(Vec::new(), served.paths()));
        let has_changed = |files: &Snapshot| !cancel.is_set() && files.change() != Change::None;
        let (mut covered, mut is_outdated) = (0, served.is_some_and(has_changed));
        loop {
            if is_outdated || inbox.is_some() && events.has_requests {
                cancel.set();
            }
            let must_look = match events.wait(Some(events.poll.unwrap_or(COVER_INTERVAL)), false) {
                Wake::Stop | Wake::RoundOver => return,
                Wake::Files => true,
                Wake::Requests => false,
                Wake::Time if events.poll.is_some() => {
                    events.has_requests |= inbox.is_some_and(Inbox::has_files);
                    true
                }
                Wake::Time => {
                    let files = read.paths();
                    let has_grown = std::mem::replace(&mut covered, files.len()) != files.len();
                    has_grown && events.cover(Vec::new(), files).unwrap_or(false)
                }
            };
            is_outdated = must_look && (served.is_some_and(has_changed) || has_changed(read));
        }
    }
}
