//! A TCP stream that never blocks, and a sleep that the stream or another thread can end.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token, Waker};

use super::Pace;

/// Wakes or stops the thread of one connection.
pub struct Alarm {
    waker: Waker,
    has_rung: AtomicBool,
    is_stopped: AtomicBool,
}

impl Alarm {
    pub fn ring(&self) {
        self.has_rung.store(true, Ordering::SeqCst);
        let _ = self.waker.wake();
    }

    /// Every later read and sleep fails.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        self.ring();
    }

    pub(crate) fn check(&self) -> io::Result<()> {
        match self.is_stopped.load(Ordering::SeqCst) {
            true => Err(ErrorKind::ConnectionAborted.into()),
            false => Ok(()),
        }
    }

    /// Whether it has rung since this was last asked.
    pub(super) fn take_ring(&self) -> bool {
        self.has_rung.swap(false, Ordering::SeqCst)
    }
}

pub struct Sleeper {
    poll: Poll,
    events: Events,
    pub alarm: Arc<Alarm>,
}

impl Sleeper {
    pub fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        let waker = Waker::new(poll.registry(), Token(0))?;
        let alarm = Arc::new(Alarm { waker, has_rung: false.into(), is_stopped: false.into() });
        Ok(Self { poll, events: Events::with_capacity(4), alarm })
    }

    /// It may return early.
    pub(crate) fn sleep(&mut self, until: Instant) -> io::Result<()> {
        self.alarm.check()?;
        let left = until.saturating_duration_since(Instant::now());
        match self.poll.poll(&mut self.events, Some(left)) {
            Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
            _ => self.alarm.check(),
        }
    }
}

pub struct Stream<'a> {
    tcp: TcpStream,
    pub(super) sleeper: &'a mut Sleeper,
    /// What has blocked since the last sleep.
    blocked: Option<Interest>,
    /// When a byte last came.
    pub(super) heard: Instant,
    /// Since when no byte could be written.
    pub(super) stalled: Option<Instant>,
    /// Limits the bytes that are read.
    pace: Option<Pace>,
}

impl<'a> Stream<'a> {
    pub fn accepted(
        tcp: std::net::TcpStream,
        sleeper: &'a mut Sleeper,
        pace: Pace,
    ) -> io::Result<Self> {
        tcp.set_nonblocking(true)?;
        tcp.set_nodelay(true)?;
        Self::new(TcpStream::from_std(tcp), sleeper, Some(pace))
    }

    pub(crate) fn connect(
        address: SocketAddr,
        sleeper: &'a mut Sleeper,
        deadline: Instant,
    ) -> io::Result<Self> {
        let mut stream = Self::new(TcpStream::connect(address)?, sleeper, None)?;
        // Windows may give the peer's address before it has connected, so the event must come first.
        let mut has_event = false;
        while !has_event || stream.tcp.peer_addr().is_err() {
            stream.blocked = Some(Interest::WRITABLE);
            stream.wait(deadline)?;
            has_event = stream.sleeper.events.iter().any(|event| event.token() == Token(1));
            if let Some(error) = stream.tcp.take_error()? {
                return Err(error);
            }
        }
        stream.tcp.set_nodelay(true)?;
        Ok(stream)
    }

    fn new(mut tcp: TcpStream, sleeper: &'a mut Sleeper, pace: Option<Pace>) -> io::Result<Self> {
        sleeper.poll.registry().register(&mut tcp, Token(1), Interest::READABLE)?;
        Ok(Self { tcp, sleeper, blocked: None, heard: Instant::now(), stalled: None, pace })
    }

    /// Sleeps until what blocked may go on, or the alarm rings.
    pub(super) fn sleep(&mut self, until: Instant) -> io::Result<()> {
        // A stream is nearly always writable, so a lasting interest in that would spin on Windows.
        let interest = self.blocked.take().unwrap_or(Interest::READABLE);
        self.sleeper.poll.registry().reregister(&mut self.tcp, Token(1), interest)?;
        self.sleeper.sleep(until)
    }

    /// As `sleep`, but it fails once `deadline` has passed.
    pub(super) fn wait(&mut self, deadline: Instant) -> io::Result<()> {
        match Instant::now() < deadline {
            true => self.sleep(deadline),
            false => Err(ErrorKind::TimedOut.into()),
        }
    }

    fn note_block(&mut self, result: &io::Result<usize>, interest: Interest) -> bool {
        let is_blocked = result.as_ref().is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
        if is_blocked {
            self.blocked = Some(self.blocked.map_or(interest, |other| other | interest));
        }
        is_blocked
    }
}

impl Drop for Stream<'_> {
    /// On Windows the last poll can keep the socket open, and the peer would never hear of the end.
    fn drop(&mut self) {
        let _ = self.tcp.shutdown(Shutdown::Write);
        let _ = self.sleeper.poll.registry().deregister(&mut self.tcp);
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A peer that sends without pause never lets its reader sleep.
        self.sleeper.alarm.check()?;
        let result = self.tcp.read(buffer);
        self.note_block(&result, Interest::READABLE);
        let count = result?;
        if let Some(pace) = &mut self.pace {
            thread::sleep(pace.delay(count));
        }
        self.heard = Instant::now();
        Ok(count)
    }
}

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.tcp.write(bytes);
        let is_blocked = self.note_block(&result, Interest::WRITABLE);
        self.stalled = is_blocked.then(|| self.stalled.unwrap_or_else(Instant::now));
        result
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
