//! The messages between a watcher and a game. Each is one binary WebSocket message.
//!
//! ```text
//! watcher                     game
//!     Index            ->
//!                      <-     Fetch*, Done      The next Index comes only after Done.
//!     Blob*            ->
//!                      <-     Ask               The next Ask comes only after Taken.
//!     Taken            ->
//! ```
//!
//! A game sends only numbers from an index, so it cannot name a file, or a value of its own.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::format::index::VariantNumber;

/// Both ends send this header in the handshake, and must agree on its value.
pub const VERSION_HEADER: &str = "bake-protocol";
pub const VERSION: u32 = 1;

/// The largest message, in each direction.
pub const MAX_TO_GAME: usize = 64 << 20;
pub const MAX_TO_WATCHER: usize = 32 << 10;

/// So many fit in one message, however large their numbers.
pub const MOST_FETCHED: usize = 4096;
pub const MOST_ASKED: usize = 256;

pub const HANDSHAKE_LIMIT: Duration = Duration::from_secs(5);

pub enum ToGame<'a> {
    /// The cache's index file.
    Index(&'a [u8]),
    /// The next blob that was fetched, as its pack stores it.
    Blob(&'a [u8]),
    /// The watcher has the requests of the last `Ask`.
    Taken,
    /// Why the watcher ends the connection.
    End(&'a str),
}

#[derive(Serialize, Deserialize)]
pub enum ToWatcher {
    /// Places among the blobs of the last index, rising from one message to the next.
    Fetch(Vec<u32>),
    /// The game fetches no more from the last index.
    Done,
    /// Places among the entry points of the last index that is `Done`, each with a variant.
    Ask(Vec<(u32, VariantNumber)>),
}

impl<'a> ToGame<'a> {
    pub fn encode(&self) -> Vec<u8> {
        match *self {
            Self::Index(bytes) => [b"I", bytes].concat(),
            Self::Blob(bytes) => [b"B", bytes].concat(),
            Self::Taken => b"T".into(),
            Self::End(reason) => [b"E", reason.as_bytes()].concat(),
        }
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        match bytes {
            [b'I', rest @ ..] => Some(Self::Index(rest)),
            [b'B', rest @ ..] => Some(Self::Blob(rest)),
            [b'T'] => Some(Self::Taken),
            [b'E', rest @ ..] => str::from_utf8(rest).ok().map(Self::End),
            _ => None,
        }
    }
}

impl ToWatcher {
    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("plain data serialises")
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        match postcard::take_from_bytes(bytes).ok()? {
            (Self::Ask(requests), _) if requests.len() > MOST_ASKED => None,
            (message, rest) => rest.is_empty().then_some(message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_games_largest_messages_are_within_the_limit() {
        let fetch = ToWatcher::Fetch(vec![u32::MAX; MOST_FETCHED]);
        let ask = ToWatcher::Ask(vec![(u32::MAX, VariantNumber::MAX); MOST_ASKED]);
        for bytes in [fetch.encode(), ask.encode()] {
            assert!(bytes.len() <= MAX_TO_WATCHER && ToWatcher::decode(&bytes).is_some());
        }
    }
}
