//! Messages between bake and a worker.
//!
//! ```text
//! message = MARKER length:u64 postcard(Step or Said)
//! ```
//!
//! The C++ compilers may print, and their text shares the pipe with the replies. The marker lets
//! the reader pass over it, and keep its end for when the worker dies.

use std::io::{self, BufRead, Read};

use bake_translator::Outcome;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::files::FileState;

const MARKER: &[u8] = b"\0bake message\0\n";

/// How much of the text between messages is kept.
const KEPT: usize = 2048;

/// What a worker says of a step: each look at a file, and last the outcome.
#[derive(Serialize, Deserialize)]
pub enum Said {
    Read(String, FileState),
    /// The worker writes this only to learn whether bake is still there.
    Busy,
    Outcome(Outcome<ByteBuf>),
}

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    Ok([MARKER, &(body.len() as u64).to_le_bytes(), &body].concat())
}

/// The next message. The end of the text before it is left in `printed`.
pub fn receive<T: DeserializeOwned>(
    input: &mut impl BufRead,
    printed: &mut Vec<u8>,
) -> io::Result<T> {
    printed.clear();
    while !printed.ends_with(MARKER) {
        printed.drain(..printed.len().saturating_sub(KEPT));
        if input.by_ref().take(KEPT as u64).read_until(b'\n', printed)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    printed.truncate(printed.len() - MARKER.len());
    let mut length = [0; 8];
    input.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let mut body = Vec::with_capacity(length.min(1 << 20) as usize);
    input.take(length).read_to_end(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_text_of_any_length_is_passed_over() {
        for length in (0..40).chain(KEPT - 20..KEPT + 20).chain([5 * KEPT]) {
            let stream = [vec![b'x'; length], encode(&"reply").unwrap(), b"dying".into()].concat();
            let (mut input, mut printed) = (&stream[..], Vec::new());
            assert_eq!(receive::<String>(&mut input, &mut printed).unwrap(), "reply");
            assert!(receive::<String>(&mut input, &mut printed).is_err());
            assert_eq!(printed, b"dying");
        }
    }
}
