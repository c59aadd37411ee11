//! The latest index, and the games that wait for the next.

use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use bake_cache::wire::{Alarm, Offer};

use crate::files::locked;
use crate::session::Bell;

const MOST_GAMES: usize = 16;

/// How often to look for an index that another bake has published, which rings no bell.
const LOOK_INTERVAL: Duration = Duration::from_millis(250);

/// A game has its place for as long as it holds this.
pub type Seat = Arc<Arc<Alarm>>;

#[derive(Default)]
pub struct Latest {
    offer: Mutex<Option<Arc<Offer>>>,
    games: Mutex<Vec<Weak<Arc<Alarm>>>>,
}

impl Latest {
    pub fn offer(&self) -> Option<Arc<Offer>> {
        locked(&self.offer).clone()
    }

    /// Rings `alarm` at each new index. `None` if there are too many games.
    pub fn seat(&self, alarm: Arc<Alarm>) -> Option<Seat> {
        let mut games = locked(&self.games);
        games.retain(|seat| seat.strong_count() > 0);
        let seat = (games.len() < MOST_GAMES).then(|| Arc::new(alarm))?;
        games.push(Arc::downgrade(&seat));
        Some(seat)
    }

    pub fn follow(&self, cache: &Path, bell: &Bell) {
        let mut heard = 0;
        loop {
            heard = bell.wait(heard, LOOK_INTERVAL);
            // An index from before this watcher may be older than the sources.
            if heard > 0
                && let Some(offer) = Offer::read(cache, self.offer().as_deref())
            {
                *locked(&self.offer) = Some(Arc::new(offer));
                locked(&self.games).iter().filter_map(Weak::upgrade).for_each(|it| it.ring());
            }
        }
    }
}
