//! Shares jobs, by their indices in the plan, between this machine's cores and a farm.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::files::locked;

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Jobs that the farm is not to have, or has failed.
    here: VecDeque<usize>,
    /// The cores take these from the front, and the farm from the back.
    waiting: VecDeque<usize>,
    sent: BTreeSet<usize>,
    /// How many lanes, the threads that each run one farm action at a time, may yet hand a job back.
    lanes: usize,
    /// How many of those are storing results.
    landing: usize,
    /// Whether the cores leave alone what the farm could do.
    leaves_to_farm: bool,
}

impl Queue {
    pub fn keep_here(&self, indices: impl IntoIterator<Item = usize>) {
        self.change(|state| state.here.extend(indices));
    }

    pub fn share(&self, indices: Vec<usize>, lanes: usize, leaves_to_farm: bool) {
        self.change(|state| {
            (state.waiting, state.lanes, state.leaves_to_farm) =
                (indices.into(), lanes, leaves_to_farm)
        });
    }

    /// A core with nothing else to do races the farm, from the job that was sent last.
    pub fn next_here(&self) -> Option<usize> {
        let mut state = locked(&self.state);
        loop {
            let may_race = !state.leaves_to_farm || state.lanes == 0;
            let next = state.here.pop_front().or_else(|| {
                may_race.then(|| state.waiting.pop_front().or_else(|| state.sent.pop_first()))?
            });
            let is_over = state.waiting.is_empty() && state.sent.is_empty() && state.landing == 0;
            if next.is_some() || is_over {
                return next;
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    pub fn send_next(&self) -> Option<usize> {
        self.change(|state| state.waiting.pop_back().inspect(|&index| _ = state.sent.insert(index)))
    }

    /// Calls `land` to store the farm's result, unless a core has taken the job meanwhile. If `land`
    /// gives false, the job goes to a core.
    pub fn land<E>(&self, index: usize, land: impl FnOnce() -> Result<bool, E>) -> Result<(), E> {
        if !self.change(|state| state.sent.remove(&index).then(|| state.landing += 1).is_some()) {
            return Ok(());
        }
        let landed = land();
        self.change(|state| {
            state.landing -= 1;
            state.here.extend(matches!(landed, Ok(false)).then_some(index));
        });
        landed.map(drop)
    }

    pub fn end_lane(&self) {
        self.change(|state| state.lanes -= 1);
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut locked(&self.state));
        self.changed.notify_all();
        result
    }
}
