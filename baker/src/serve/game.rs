//! The conversation with one game.

use std::convert::Infallible;
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bake_cache::wire::tungstenite::handshake::server::{
    Callback, ErrorResponse, Request, Response,
};
use bake_cache::wire::tungstenite::http::StatusCode;
use bake_cache::wire::{
    Alarm, Fault, MAX_TO_GAME, Offer, Pace, Sleeper, Socket, Stream, ToGame, ToWatcher, VERSION,
    VERSION_HEADER,
};
use bake_cache::write::{Use, VariantNumber};

use super::Server;
use super::latest::Seat;

const BYTES_PER_SECOND: u32 = 1 << 20;
const REQUESTS_PER_SECOND: u32 = 1000;

/// How long requests wait before they are offered again to a watcher that has too many.
const BUSY_INTERVAL: Duration = Duration::from_millis(100);

/// Why a conversation ends.
enum End {
    Gone,
    /// The game is told this.
    Refused(&'static str),
}

const OUT_OF_TURN: End = End::Refused("it got a message that is not in bake's protocol");

impl From<Fault> for End {
    fn from(_: Fault) -> Self {
        Self::Gone
    }
}

struct Greeting<'a> {
    server: &'a Server,
    alarm: Arc<Alarm>,
    seat: &'a mut Option<Seat>,
}

impl Callback for Greeting<'_> {
    fn on_request(self, request: &Request, mut reply: Response) -> Result<Response, ErrorResponse> {
        let seated = self.server.gate.check(request).and_then(|()| {
            self.server.latest.seat(self.alarm).ok_or(StatusCode::SERVICE_UNAVAILABLE)
        });
        if let Err(status) = seated {
            reply = Response::default();
            *reply.status_mut() = status;
        }
        reply.headers_mut().insert(VERSION_HEADER, VERSION.into());
        *self.seat = seated.ok();
        if self.seat.is_some() { Ok(reply) } else { Err(reply.map(|()| None)) }
    }
}

struct Game<'a> {
    server: &'a Server,
    socket: Socket<'a>,
    /// The index that the game may fetch from, and the lowest place that it may still fetch.
    offered: Option<(Arc<Offer>, u32)>,
    /// The last index that it is done with, which its requests refer to.
    known: Option<Arc<Offer>>,
    /// Requests that wait for their turn, and until when.
    waiting: Option<(Vec<Use>, Instant)>,
    pace: Pace,
}

/// Drops `ticket` when the handshake is over.
pub fn serve(tcp: TcpStream, mut sleeper: Sleeper, ticket: impl Sized, server: &Server) {
    let (alarm, mut seat) = (sleeper.alarm.clone(), None);
    let Ok(stream) = Stream::accepted(tcp, &mut sleeper, Pace::new(BYTES_PER_SECOND)) else {
        return;
    };
    let Ok(socket) = Socket::accept(stream, Greeting { server, alarm, seat: &mut seat }) else {
        return;
    };
    drop(ticket);
    let pace = Pace::new(REQUESTS_PER_SECOND);
    let mut game = Game { server, socket, offered: None, known: None, waiting: None, pace };
    if let Err(End::Refused(reason)) = game.converse() {
        let _ = game.send(&ToGame::End(reason));
    }
}

impl Game<'_> {
    fn converse(&mut self) -> Result<Infallible, End> {
        loop {
            self.deliver_requests()?;
            self.offer_latest()?;
            let until = self.waiting.as_ref().map(|&(_, until)| until);
            let Some(message) = self.socket.receive(until)? else { continue };
            match ToWatcher::decode(&message).ok_or(OUT_OF_TURN)? {
                ToWatcher::Fetch(places) => places.into_iter().try_for_each(|it| self.fetch(it))?,
                ToWatcher::Done => self.known = Some(self.offered.take().ok_or(OUT_OF_TURN)?.0),
                ToWatcher::Ask(numbers) => self.ask(&numbers)?,
            }
        }
    }

    /// A slow game skips the bakes between, so nothing piles up for it.
    fn offer_latest(&mut self) -> Result<(), End> {
        let is_known =
            |it: &Arc<Offer>| self.known.as_ref().is_some_and(|old| Arc::ptr_eq(old, it));
        let latest = self.server.latest.offer();
        if let Some(offer) = latest.filter(|it| self.offered.is_none() && !is_known(it)) {
            self.send(&ToGame::Index(&offer.bytes))?;
            self.offered = Some((offer, 0));
        }
        Ok(())
    }

    /// Places must rise, so a few bytes cannot ask for one blob without end.
    fn fetch(&mut self, place: u32) -> Result<(), End> {
        let (offer, lowest) =
            self.offered.as_mut().filter(|it| it.1 <= place).ok_or(OUT_OF_TURN)?;
        let stored = offer.blob(place).ok_or(End::Refused("its index has no such blob"))?;
        *lowest = place + 1;
        let damaged = End::Refused("it cannot read its cache; run `bake` to mend it");
        self.send(&ToGame::Blob(&stored.map_err(|_| damaged)?))
    }

    fn ask(&mut self, numbers: &[(u32, VariantNumber)]) -> Result<(), End> {
        let known = self.known.as_ref().filter(|_| self.waiting.is_none()).ok_or(OUT_OF_TURN)?;
        let requests = numbers.iter().map(|&(place, variant)| known.request(place, variant));
        let requests: Option<Vec<_>> = requests.collect();
        let requests = requests.ok_or(End::Refused("its bake.toml has no such variant"))?;
        let delay = self.pace.delay(requests.len().max(1));
        self.waiting = Some((requests, Instant::now() + delay));
        Ok(())
    }

    /// The game asks for no more until it hears `Taken`. So it is slowed, and loses nothing.
    fn deliver_requests(&mut self) -> Result<(), End> {
        let Some((requests, _)) = self.waiting.take_if(|it| it.1 <= Instant::now()) else {
            return Ok(());
        };
        match (self.server.deliver)(requests) {
            Ok(()) => self.send(&ToGame::Taken)?,
            Err(requests) => self.waiting = Some((requests, Instant::now() + BUSY_INTERVAL)),
        }
        Ok(())
    }

    fn send(&mut self, message: &ToGame) -> Result<(), End> {
        let bytes = message.encode();
        if bytes.len() > MAX_TO_GAME {
            return Err(End::Refused("its index or one of its shaders has more than 64 MiB"));
        }
        self.socket.queue(bytes)?;
        Ok(self.socket.drain()?)
    }
}
