//! A watcher on another machine, as a source of bakes and a place for requests.
//!
//! One thread talks to the watcher. The game's threads meet it only at the mailbox, which nobody
//! holds while waiting.

mod dial;
mod download;
mod requests;
mod talk;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bake_interface::Target;

use self::dial::Dial;
use self::download::Downloads;
use self::requests::Requests;
use self::talk::Talk;
use crate::Error;
use crate::live::{Bake, Feed};
use crate::used::Use;
use crate::wire::{Alarm, Sleeper};

/// The choices of [`Library::connect_with`](crate::Library::connect_with).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConnectOptions {
    /// The targets to download. The default is empty, which means all.
    pub targets: Vec<Target>,
    /// How long to wait for the first bake and its download. The default is a minute.
    pub timeout: Duration,
}

impl Default for ConnectOptions {
    fn default() -> Self {
        Self { targets: Vec::new(), timeout: Duration::from_secs(60) }
    }
}

#[derive(Default)]
struct Mailbox {
    /// The latest bake, until the game takes it.
    bake: Option<Bake>,
    /// What has gone wrong since that bake, until the game takes it.
    trouble: Option<String>,
    /// Whether an index has come.
    has_index: bool,
    requests: Requests,
}

#[derive(Default)]
struct Shared {
    mailbox: Mutex<Mailbox>,
    has_news: Condvar,
}

impl Shared {
    fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Connection {
    shared: Arc<Shared>,
    alarm: Arc<Alarm>,
    thread: Option<JoinHandle<()>>,
}

impl Connection {
    /// Waits for the first bake.
    pub fn open(
        address: &str,
        token: Option<&str>,
        options: &ConnectOptions,
    ) -> Result<(Bake, Self), Error> {
        let failed = |reason: &str| Error::Connection { message: unreached(address, reason) };
        let dial = Dial::new(address, token).map_err(|reason| failed(&reason))?;
        let sleeper = Sleeper::new().map_err(|error| failed(&error.to_string()))?;
        let (shared, alarm) = (Arc::<Shared>::default(), sleeper.alarm.clone());
        let talk = Talk::new(dial, shared.clone(), Downloads::new(address, &options.targets));
        let thread = thread::Builder::new().name("bake connection".into());
        let thread = thread.spawn(|| talk.run(sleeper)).map_err(|it| failed(&it.to_string()))?;
        let connection = Self { shared, alarm, thread: Some(thread) };
        Ok((connection.first_bake(address, options.timeout)?, connection))
    }

    fn first_bake(&self, address: &str, timeout: Duration) -> Result<Bake, Error> {
        let is_empty = |it: &mut Mailbox| it.bake.is_none() && it.trouble.is_none();
        let waited =
            self.shared.has_news.wait_timeout_while(self.shared.mailbox(), timeout, is_empty);
        let mut mailbox = waited.unwrap_or_else(PoisonError::into_inner).0;
        if let Some(bake) = mailbox.bake.take() {
            return Ok(bake);
        }
        if let Some(message) = mailbox.trouble.take() {
            return Err(Error::Connection { message });
        }
        let cause = match mailbox.has_index {
            true => "the download was not over",
            false => "it may not have finished its first bake",
        };
        let message =
            format!("the watcher at {address} gave no shaders within {timeout:?}; {cause}");
        Err(Error::TimedOut { message })
    }
}

fn unreached(address: &str, reason: &str) -> String {
    format!("no connection to the watcher at {address}: {reason}")
}

impl Feed for Connection {
    fn next(&mut self) -> Option<Result<Bake, Error>> {
        let mut mailbox = self.shared.mailbox();
        let bake = mailbox.bake.take().map(Ok);
        bake.or_else(|| Some(Err(Error::Connection { message: mailbox.trouble.take()? })))
    }

    fn ask(&self, uses: &[Use]) -> Result<(), Error> {
        self.shared.mailbox().requests.add(uses.iter().cloned());
        self.alarm.ring();
        Ok(())
    }
}

impl Drop for Connection {
    /// The thread must be over before a game unloads the code that it runs.
    fn drop(&mut self) {
        self.alarm.stop();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
