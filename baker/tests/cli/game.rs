//! What a game does while it waits for a watcher.

use std::thread;
use std::time::{Duration, Instant};

use bake_cache::{Event, Library};

pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls, and gives all the events until `is_done` holds.
pub fn poll_until(
    library: &mut Library,
    is_done: impl Fn(&Library, &[Event]) -> bool,
) -> Vec<Event> {
    let (mut events, started) = (library.poll(), Instant::now());
    while !is_done(library, &events) {
        assert!(started.elapsed() < PATIENCE, "{events:#?}");
        thread::sleep(Duration::from_millis(1));
        events.extend(library.poll());
    }
    events
}
