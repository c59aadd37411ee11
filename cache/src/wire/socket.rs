//! A WebSocket on which every wait has a limit.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use tungstenite::handshake::client::{Request, Response};
use tungstenite::handshake::server::Callback;
use tungstenite::handshake::{HandshakeError, HandshakeRole};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Bytes, Message, WebSocket};

use super::{HANDSHAKE_LIMIT, MAX_TO_GAME, MAX_TO_WATCHER, Stream};

/// A peer that sends nothing for this long, or takes nothing, is gone.
const PATIENCE: Duration = Duration::from_secs(10);

/// How often a game pings, so that each end hears the other.
const PING_INTERVAL: Duration = Duration::from_secs(2);

pub type Fault = tungstenite::Error;

pub struct Socket<'a> {
    socket: WebSocket<Stream<'a>>,
    /// `None` at the watcher's end.
    next_ping: Option<Instant>,
}

impl<'a> Socket<'a> {
    pub fn accept(stream: Stream<'a>, check: impl Callback) -> Result<Self, Fault> {
        let deadline = Instant::now() + HANDSHAKE_LIMIT;
        let begun = tungstenite::accept_hdr_with_config(stream, check, limits(MAX_TO_WATCHER));
        let socket = finish(begun, |stream| stream.wait(deadline))?;
        Ok(Self { socket, next_ping: None })
    }

    pub(crate) fn open(stream: Stream<'a>, request: Request) -> Result<(Self, Response), Fault> {
        let deadline = Instant::now() + HANDSHAKE_LIMIT;
        let begun = tungstenite::client::client_with_config(request, stream, limits(MAX_TO_GAME));
        let (socket, response) = finish(begun, |stream| stream.wait(deadline))?;
        Ok((Self { socket, next_ping: Some(Instant::now() + PING_INTERVAL) }, response))
    }

    /// Queues a message, which `receive` or `drain` sends.
    pub fn queue(&mut self, message: Vec<u8>) -> Result<(), Fault> {
        unless_blocked(self.socket.write(Message::binary(message))).map(drop)
    }

    /// Waits until the system has taken all that is queued.
    pub fn drain(&mut self) -> Result<(), Fault> {
        while let Some(deadline) = self.flush()? {
            self.socket.get_mut().wait(deadline)?;
        }
        Ok(())
    }

    /// The next message, or `None` once the alarm has rung or `until` has come.
    pub fn receive(&mut self, until: Option<Instant>) -> Result<Option<Bytes>, Fault> {
        loop {
            let now = Instant::now();
            if let Some(due) = self.next_ping.as_mut().filter(|due| **due <= now) {
                *due = now + PING_INTERVAL;
                unless_blocked(self.socket.write(Message::Ping(Bytes::new())))?;
            }
            let stall_ends = self.flush()?;
            if self.socket.get_ref().sleeper.alarm.take_ring() || until.is_some_and(|it| it <= now)
            {
                return Ok(None);
            }
            match unless_blocked(self.socket.read())? {
                Some(Message::Close(_)) => return Err(Fault::ConnectionClosed),
                Some(Message::Ping(_) | Message::Pong(_)) => continue,
                Some(message) => return Ok(Some(message.into_data())),
                None => {}
            }
            let stream = self.socket.get_mut();
            let limit = (stream.heard + PATIENCE).min(stall_ends.unwrap_or(now + PATIENCE));
            if limit <= now {
                return Err(io::Error::from(ErrorKind::TimedOut).into());
            }
            stream
                .sleep([until, self.next_ping].into_iter().flatten().fold(limit, Instant::min))?;
        }
    }

    /// Sends what it can. If some is left, it says how long that may wait.
    fn flush(&mut self) -> Result<Option<Instant>, Fault> {
        unless_blocked(self.socket.flush())?;
        Ok(self.socket.get_ref().stalled.map(|since| since + PATIENCE))
    }
}

fn limits(largest: usize) -> Option<WebSocketConfig> {
    let config = WebSocketConfig::default().read_buffer_size(32 << 10);
    let config = config.max_message_size(Some(largest)).max_frame_size(Some(largest));
    Some(config.max_write_buffer_size(MAX_TO_GAME + (1 << 20)))
}

fn finish<R: HandshakeRole>(
    mut step: Result<R::FinalResult, HandshakeError<R>>,
    wait: impl Fn(&mut R::InternalStream) -> io::Result<()>,
) -> Result<R::FinalResult, Fault> {
    loop {
        match step {
            Ok(done) => return Ok(done),
            Err(HandshakeError::Failure(fault)) => return Err(fault),
            Err(HandshakeError::Interrupted(mut rest)) => {
                wait(rest.get_mut().get_mut())?;
                step = rest.handshake();
            }
        }
    }
}

fn unless_blocked<T>(result: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match result {
        Err(Fault::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}
