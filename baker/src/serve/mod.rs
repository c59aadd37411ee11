//! `bake watch --listen`: relays the cache's index and blobs to games, and their requests back.
//!
//! One thread follows the index, one accepts connections, and each game has its own. None takes
//! the cache's lock, so no game can hold up a bake. They all end with the process.

mod game;
mod gate;
mod latest;

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{io, thread};

use bake_cache::wire::{Alarm, Sleeper};
use bake_cache::write::Use;
use serde_json::json;

use self::gate::{Gate, TOKEN_VARIABLE};
use self::latest::Latest;
use crate::report::Reporter;
use crate::session::Session;

pub const DEFAULT_PORT: &str = "7419";

/// Past this many unfinished handshakes the oldest is closed, so idle sockets cannot keep a game out.
const MOST_HANDSHAKES: usize = 32;

/// How long to wait after the system has refused a connection its socket or its thread.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Takes requests for the watcher, or gives them back while it has too many.
pub type Deliver = Box<dyn Fn(Vec<Use>) -> Result<(), Vec<Use>> + Send + Sync>;

struct Server {
    gate: Gate,
    latest: Latest,
    deliver: Deliver,
}

/// `address` is a port on loopback, or `HOST:PORT`.
pub fn start(
    address: &str,
    session: &Session,
    deliver: Deliver,
    reporter: &Reporter,
) -> Result<(), String> {
    let failed = |error: io::Error| format!("cannot listen on {address}: {error}");
    let (gate, addresses) = (Gate::from_environment()?, resolve(address)?);
    if !gate.has_token() && !addresses.iter().all(|it| it.ip().to_canonical().is_loopback()) {
        return Err(format!(
            "other machines can reach {address}, so listening there needs a token in {TOKEN_VARIABLE}"
        ));
    }
    let listener = TcpListener::bind(&*addresses).map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    let line = json!({ "type": "listening", "address": bound, "token": gate.has_token() });
    reporter.result(&format!("listening for games on {bound}\n"), line);

    let server = Arc::new(Server { gate, latest: Latest::default(), deliver });
    let (follower, cache, bell) = (server.clone(), session.cache.clone(), session.bell.clone());
    thread::Builder::new().spawn(move || follower.latest.follow(&cache, &bell)).map_err(failed)?;
    thread::Builder::new().spawn(move || accept(&listener, &server)).map(drop).map_err(failed)
}

fn resolve(address: &str) -> Result<Vec<SocketAddr>, String> {
    if let Ok(port) = address.parse::<u16>() {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into()]);
    }
    address.to_socket_addrs().map(Vec::from_iter).map_err(|error| {
        format!("cannot listen on {address}: {error}; `--listen` takes PORT or HOST:PORT")
    })
}

fn accept(listener: &TcpListener, server: &Arc<Server>) {
    // A connection's thread drops its ticket when the handshake is over.
    let mut handshakes = VecDeque::<Weak<Arc<Alarm>>>::new();
    loop {
        let started = listener.accept().and_then(|(tcp, _)| {
            let (sleeper, server) = (Sleeper::new()?, server.clone());
            let ticket = Arc::new(sleeper.alarm.clone());
            handshakes.push_back(Arc::downgrade(&ticket));
            thread::Builder::new().spawn(move || game::serve(tcp, sleeper, ticket, &server))
        });
        if started.is_err() {
            thread::sleep(RETRY_INTERVAL);
        }
        handshakes.retain(|ticket| ticket.strong_count() > 0);
        if handshakes.len() > MOST_HANDSHAKES
            && let Some(oldest) = handshakes.pop_front().and_then(|ticket| ticket.upgrade())
        {
            oldest.stop();
        }
    }
}
