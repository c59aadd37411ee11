//! A game's requests on their way to the watcher.
//!
//! A request goes as numbers from the latest index. One that was made with other axes may mean
//! another variant in each later index, or none for a while, so it is kept and looked at again.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::format::index::{EntryPoint, Index, VariantNumber, entry_place};
use crate::used::Use;
use crate::wire::MOST_ASKED;

#[derive(Default)]
pub struct Requests {
    /// The latest index's entry points, without their outputs.
    entries: Vec<EntryPoint<u32>>,
    unsent: VecDeque<Use>,
    queued: HashSet<Use>,
    /// Those of the last `Ask`, until the watcher says that it has them.
    sent: Vec<Use>,
    /// The requests that the index spelt otherwise, and how. `None` if it had no such variant.
    respelt: HashMap<Use, Option<Use>>,
}

impl Requests {
    pub fn add(&mut self, uses: impl IntoIterator<Item = Use>) {
        self.unsent.extend(uses.into_iter().filter(|used| self.queued.insert(used.clone())));
    }

    pub fn follow(&mut self, index: &Index) {
        let names = |entry: &EntryPoint<u32>| EntryPoint {
            name: entry.name.clone(),
            entry: entry.entry.clone(),
            axes: entry.axes.clone(),
            targets: Vec::new(),
        };
        self.entries = index.entries.iter().map(names).collect();
        let changed = self.respelt.iter().filter(|&(used, was)| self.spelt(used) != *was);
        self.add(Vec::from_iter(changed.map(|(used, _)| used.clone())));
    }

    /// The next `Ask`, unless the last is still unanswered.
    pub fn next(&mut self) -> Option<Vec<(u32, VariantNumber)>> {
        let mut numbers = Vec::new();
        while self.sent.len() == numbers.len()
            && numbers.len() < MOST_ASKED
            && let Some(used) = self.unsent.pop_front()
        {
            self.queued.remove(&used);
            match self.spelt(&used) {
                Some(spelt) if spelt == used => self.respelt.remove(&used),
                other => self.respelt.insert(used.clone(), other),
            };
            if let Some((place, variant)) = self.numbers(&used) {
                numbers.push((place as u32, variant));
                self.sent.push(used);
            }
        }
        (!numbers.is_empty()).then_some(numbers)
    }

    pub fn note_taken(&mut self) {
        self.sent.clear();
    }

    /// The last `Ask` may have been lost with its connection.
    pub fn interrupt(&mut self) {
        let sent = std::mem::take(&mut self.sent);
        self.add(sent);
    }

    fn numbers(&self, used: &Use) -> Option<(usize, VariantNumber)> {
        let place = entry_place(&self.entries, &used.name, &used.entry)?;
        Some((place, used.number(&self.entries[place].axes)?))
    }

    fn spelt(&self, used: &Use) -> Option<Use> {
        self.numbers(used).map(|(place, variant)| Use::of(&self.entries[place], variant))
    }
}
