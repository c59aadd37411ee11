//! Starting a child process safely from any thread.

use std::sync::Mutex;

use crate::files::locked;

/// Runs `start`, which makes pipes and a process, while no other thread does. On macOS and Windows
/// a pipe can be inherited for a moment, and a pipe that another child holds never reports its end.
pub fn one_at_a_time<T>(start: impl FnOnce() -> T) -> T {
    static STARTING: Mutex<()> = Mutex::new(());
    let _turn = locked(&STARTING);
    start()
}
