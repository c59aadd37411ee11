//! The variants that a game uses. A watcher forgets them when it ends, so the game keeps the list.

use std::collections::HashSet;

use bake_interface::Target;

use super::Feed;
use crate::Error;
use crate::used::Use;

#[derive(Default)]
pub struct Wants {
    all: HashSet<Use>,
    /// Those that the watcher has not been told of.
    untold: Vec<Use>,
    /// The requests that `poll` has yet to answer.
    pub pending: HashSet<(Use, Target)>,
    /// Whether a watcher may listen. Until then, nothing is written or sent.
    pub has_listener: bool,
}

impl Wants {
    pub fn contains(&self, used: &Use) -> bool {
        self.all.contains(used)
    }

    pub fn add(&mut self, used: Use) {
        if !self.all.contains(&used) {
            self.untold.push(used.clone());
            self.all.insert(used);
        }
    }

    /// Adds it, and tells any watcher now.
    pub fn ask(&mut self, used: Use, feed: &dyn Feed) -> Result<(), Error> {
        self.add(used);
        self.has_listener = true;
        self.tell(feed)
    }

    pub fn forget_telling(&mut self) {
        self.untold = self.all.iter().cloned().collect();
    }

    pub fn tell(&mut self, feed: &dyn Feed) -> Result<(), Error> {
        if self.has_listener && !self.untold.is_empty() {
            feed.ask(&self.untold)?;
            self.untold.clear();
        }
        Ok(())
    }
}
