//! Opens a socket to a watcher, or says in plain words why not.

use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Instant;

use tungstenite::client::IntoClientRequest;
use tungstenite::error::{CapacityError, ProtocolError};
use tungstenite::handshake::client::{Request, Response};
use tungstenite::http::header::AUTHORIZATION;
use tungstenite::http::{HeaderValue, StatusCode};

use crate::wire::{Fault, HANDSHAKE_LIMIT, Sleeper, Socket, Stream, VERSION, VERSION_HEADER};

pub const NOT_A_WATCHER: &str = "what answers there does not speak bake's protocol";

pub struct Dial {
    pub address: String,
    /// A look-up cannot be interrupted, so it is done once, and not by the connection's thread.
    resolved: Vec<SocketAddr>,
    authorization: Option<HeaderValue>,
}

impl Dial {
    pub fn new(address: &str, token: Option<&str>) -> Result<Self, String> {
        let resolved = address.to_socket_addrs().map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => "write the address as HOST:PORT".into(),
            _ => error.to_string(),
        })?;
        let header = |token: &str| {
            let is_plain = token.bytes().all(|byte| byte.is_ascii_graphic());
            let header = HeaderValue::try_from(format!("Bearer {token}")).ok().filter(|_| is_plain);
            header.ok_or("a token has only ASCII letters, digits and punctuation")
        };
        let authorization = token.map(header).transpose()?;
        Ok(Self { address: address.into(), resolved: resolved.collect(), authorization })
    }

    /// Tries one of the host's addresses. If nothing listens there, the next call tries another.
    pub fn reach<'a>(&mut self, sleeper: &'a mut Sleeper) -> Result<Stream<'a>, String> {
        let address = *self.resolved.first().ok_or("the host has no address")?;
        Stream::connect(address, sleeper, Instant::now() + HANDSHAKE_LIMIT).map_err(|error| {
            self.resolved.rotate_left(1);
            format!("{error}; is `bake watch --listen` running?")
        })
    }

    pub fn address_count(&self) -> usize {
        self.resolved.len()
    }

    pub fn greet<'a>(&self, stream: Stream<'a>) -> Result<Socket<'a>, String> {
        let (socket, response) = match Socket::open(stream, self.request().map_err(describe)?) {
            Err(Fault::Http(response)) => return Err(self.refusal(&response)),
            other => other.map_err(describe)?,
        };
        match version(&response) {
            Some(VERSION) => Ok(socket),
            _ => Err(self.refusal(&response)),
        }
    }

    fn request(&self) -> Result<Request, Fault> {
        let mut request = format!("ws://{}/", self.address).into_client_request()?;
        request.headers_mut().insert(VERSION_HEADER, VERSION.into());
        request.headers_mut().extend(self.authorization.clone().map(|it| (AUTHORIZATION, it)));
        Ok(request)
    }

    fn refusal(&self, response: &Response) -> String {
        let reason = match (version(response), response.status()) {
            (Some(other), _) if other != VERSION => {
                return format!(
                    "it speaks version {other} of bake's protocol, and this game speaks version \
                     {VERSION}; use the same release of bake for both"
                );
            }
            (Some(_), StatusCode::UNAUTHORIZED) if self.authorization.is_some() => {
                "the token is not its BAKE_LISTEN_TOKEN"
            }
            (Some(_), StatusCode::UNAUTHORIZED) => "it wants its BAKE_LISTEN_TOKEN as a token",
            (Some(_), StatusCode::FORBIDDEN) => {
                "it has no token, so it answers only to `localhost` or an IP address"
            }
            (Some(_), StatusCode::SERVICE_UNAVAILABLE) => "it serves too many games already",
            _ => NOT_A_WATCHER,
        };
        reason.into()
    }
}

fn version(response: &Response) -> Option<u32> {
    response.headers().get(VERSION_HEADER)?.to_str().ok()?.parse().ok()
}

pub fn describe(fault: Fault) -> String {
    match fault {
        Fault::Io(error) if error.kind() == ErrorKind::TimedOut => "it does not answer".into(),
        Fault::Io(error) => error.to_string(),
        Fault::ConnectionClosed
        | Fault::Protocol(
            ProtocolError::ResetWithoutClosingHandshake | ProtocolError::HandshakeIncomplete,
        ) => "it closed the connection".into(),
        Fault::Capacity(CapacityError::MessageTooLong { max_size, .. }) => {
            format!("it sent a message of more than {} MiB", max_size >> 20)
        }
        other => format!("{NOT_A_WATCHER} ({other})"),
    }
}
