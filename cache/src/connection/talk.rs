//! The thread that talks to the watcher, and calls it again whenever the connection ends.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::dial::{Dial, NOT_A_WATCHER, describe};
use super::download::Downloads;
use super::{Shared, unreached};
use crate::live::Bake;
use crate::wire::{MOST_FETCHED, Sleeper, Socket, ToGame, ToWatcher};

/// The pause before the next call doubles from the first of these to the second.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// No more than this many characters of the watcher's last words are passed on.
const LONGEST_REASON: usize = 300;

pub struct Talk {
    dial: Dial,
    shared: Arc<Shared>,
    downloads: Downloads,
    pause: Duration,
    /// What the game was last told, since its last bake.
    trouble: Option<String>,
}

impl Talk {
    pub fn new(dial: Dial, shared: Arc<Shared>, downloads: Downloads) -> Self {
        Self { dial, shared, downloads, pause: SHORTEST_PAUSE, trouble: None }
    }

    /// Returns when the alarm is stopped.
    pub fn run(mut self, mut sleeper: Sleeper) {
        loop {
            let Err(reason) = self.call(&mut sleeper);
            self.downloads.interrupt();
            self.shared.mailbox().requests.interrupt();
            self.report(unreached(&self.dial.address, &reason));
            let until = Instant::now() + self.pause;
            self.pause = LONGEST_PAUSE.min(self.pause * 2);
            while Instant::now() < until && sleeper.sleep(until).is_ok() {}
            if sleeper.alarm.check().is_err() {
                return;
            }
        }
    }

    fn call(&mut self, sleeper: &mut Sleeper) -> Result<Infallible, String> {
        for _ in 1..self.dial.address_count() {
            if let Ok(stream) = self.dial.reach(sleeper) {
                return self.converse(self.dial.greet(stream)?);
            }
        }
        let stream = self.dial.reach(sleeper)?;
        self.converse(self.dial.greet(stream)?)
    }

    fn converse(&mut self, mut socket: Socket) -> Result<Infallible, String> {
        let mut has_index = false;
        loop {
            let message = socket.receive(None).map_err(describe)?;
            let mut replies = Vec::new();
            match message.as_deref().map(ToGame::decode) {
                Some(Some(ToGame::Index(bytes))) => {
                    let (index, places) = self.downloads.begin(bytes)?;
                    replies
                        .extend(places.chunks(MOST_FETCHED).map(|it| ToWatcher::Fetch(it.into())));
                    replies.push(ToWatcher::Done);
                    let mut mailbox = self.shared.mailbox();
                    mailbox.requests.follow(index);
                    (mailbox.has_index, has_index) = (true, true);
                }
                Some(Some(ToGame::Blob(stored))) => self.downloads.add(stored)?,
                Some(Some(ToGame::Taken)) => self.shared.mailbox().requests.note_taken(),
                Some(Some(ToGame::End(reason))) => {
                    let plain = reason.chars().filter(|letter| !letter.is_control());
                    return Err(plain.take(LONGEST_REASON).collect());
                }
                Some(None) => return Err(NOT_A_WATCHER.into()),
                None => {}
            }
            if let Some(bake) = self.downloads.finished() {
                self.deliver(bake);
            }
            if has_index {
                replies.extend(self.shared.mailbox().requests.next().map(ToWatcher::Ask));
            }
            replies.iter().try_for_each(|reply| socket.queue(reply.encode())).map_err(describe)?;
        }
    }

    fn deliver(&mut self, bake: Bake) {
        (self.pause, self.trouble) = (SHORTEST_PAUSE, None);
        let mut mailbox = self.shared.mailbox();
        mailbox.trouble = None;
        let untaken = mailbox.bake.replace(bake);
        // Freeing a large bake takes a while, and the game must not wait for that.
        drop(mailbox);
        self.shared.has_news.notify_all();
        drop(untaken);
    }

    fn report(&mut self, trouble: String) {
        if self.trouble.as_ref() != Some(&trouble) {
            self.trouble = Some(trouble.clone());
            self.shared.mailbox().trouble = Some(trouble);
            self.shared.has_news.notify_all();
        }
    }
}
