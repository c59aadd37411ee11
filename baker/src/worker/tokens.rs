//! Shares the cores with cargo, make or ninja, through their jobserver.

use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use jobserver::{Acquired, Client, HelperThread};

use crate::files::locked;

/// Runs one step on the token that this process was started with, and each further one on a token
/// of the jobserver's.
pub struct Metered {
    shared: Arc<(Mutex<Tokens>, Condvar)>,
    helper: HelperThread,
}

#[derive(Default)]
struct Tokens {
    held: Vec<Acquired>,
    running: usize,
    waiting: usize,
}

impl Tokens {
    fn return_spare(&mut self) {
        self.held.truncate((self.running + self.waiting).saturating_sub(1));
    }
}

/// The jobserver that the environment names, if its pipe is open.
#[allow(unsafe_code)]
pub fn jobserver() -> Option<Client> {
    // SAFETY: the parent that names the descriptors has left them open for this, and they are
    // checked to be pipes. The client works on duplicates, and so closes none of another's.
    unsafe { Client::from_env_ext(true) }.client.ok()
}

impl Metered {
    pub fn new(jobserver: Client) -> io::Result<Self> {
        let shared = Arc::<(Mutex<Tokens>, Condvar)>::default();
        let helper = jobserver.into_helper_thread({
            let shared = shared.clone();
            move |token| {
                let mut tokens = locked(&shared.0);
                tokens.held.extend(token);
                tokens.return_spare();
                shared.1.notify_one();
            }
        })?;
        Ok(Self { shared, helper })
    }

    /// Waits for a token, and holds it while `step` runs.
    pub fn run<T>(&self, step: impl FnOnce() -> T) -> T {
        let (tokens, changed) = &*self.shared;
        let must_wait = |tokens: &mut Tokens| tokens.running > tokens.held.len();
        let mut now = locked(tokens);
        now.waiting += 1;
        if now.running + now.waiting > now.held.len() + 1 {
            self.helper.request_token();
        }
        now = changed.wait_while(now, must_wait).unwrap_or_else(PoisonError::into_inner);
        (now.waiting, now.running) = (now.waiting - 1, now.running + 1);
        drop(now);

        let reply = step();
        now = locked(tokens);
        now.running -= 1;
        now.return_spare();
        changed.notify_one();
        reply
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn each_step_past_the_first_takes_a_token_and_gives_it_back() {
        for tokens in [0, 2] {
            let client = Client::new(tokens).unwrap();
            let metered = Metered::new(client.clone()).unwrap();
            let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let step = || {
                most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
                thread::sleep(Duration::from_millis(10));
                running.fetch_sub(1, SeqCst);
            };
            thread::scope(|scope| {
                for _ in 0..8 {
                    scope.spawn(|| (0..10).for_each(|_| metered.run(step)));
                }
            });
            assert!(locked(&metered.shared.0).held.is_empty());
            drop(metered);
            assert_eq!((most.load(SeqCst), client.available().unwrap()), (tokens + 1, tokens));
        }
    }
}
