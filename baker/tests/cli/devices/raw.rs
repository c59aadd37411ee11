//! A client that says what a test tells it to.

use std::io::ErrorKind;
use std::net::TcpStream;

use bake_cache::wire::tungstenite::client::IntoClientRequest;
use bake_cache::wire::tungstenite::{self, HandshakeError, Message, WebSocket};
use bake_cache::wire::{ToGame, ToWatcher, VERSION, VERSION_HEADER};

use super::PATIENCE;

pub struct Raw(pub WebSocket<TcpStream>);

pub fn socket(address: &str) -> TcpStream {
    let tcp = TcpStream::connect(address).unwrap();
    tcp.set_read_timeout(Some(PATIENCE)).unwrap();
    tcp.set_nodelay(true).unwrap();
    tcp
}

impl Raw {
    /// A refusal gives its HTTP status.
    pub fn greet(address: &str, headers: &[(&'static str, &str)]) -> Result<Self, u16> {
        let mut request = format!("ws://{address}/").into_client_request().unwrap();
        request.headers_mut().insert(VERSION_HEADER, VERSION.into());
        for &(name, value) in headers {
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        match tungstenite::client(request, socket(address)) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => {
                Err(refusal.status().as_u16())
            }
            Err(other) => panic!("{other}"),
        }
    }

    /// Returns when the first index has come.
    pub fn offered(address: &str) -> Self {
        let mut raw = Self::greet(address, &[]).unwrap();
        assert!(matches!(ToGame::decode(&raw.next().unwrap()), Some(ToGame::Index(_))));
        raw
    }

    pub fn say(&mut self, message: &ToWatcher) {
        self.0.send(Message::binary(message.encode())).unwrap();
    }

    /// `None` once the watcher has closed the connection.
    pub fn next(&mut self) -> Option<Vec<u8>> {
        match self.0.read() {
            Ok(message) => Some(message.into_data().into()),
            Err(tungstenite::Error::Io(error))
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) =>
            {
                panic!("the watcher says nothing, and keeps the connection")
            }
            Err(_) => None,
        }
    }

    /// The blobs that come until the connection ends, and the reason that the watcher gives.
    pub fn rest(&mut self) -> (Vec<Vec<u8>>, String) {
        let (mut blobs, mut reason) = (Vec::new(), String::new());
        while let Some(message) = self.next() {
            match ToGame::decode(&message).unwrap() {
                ToGame::Blob(stored) => blobs.push(zstd::decode_all(stored).unwrap()),
                ToGame::End(words) => reason = words.into(),
                ToGame::Index(_) | ToGame::Taken => {}
            }
        }
        (blobs, reason)
    }
}
