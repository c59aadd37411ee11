//! Who may connect.

use std::env;
use std::net::IpAddr;

use bake_cache::wire::tungstenite::handshake::server::Request;
use bake_cache::wire::tungstenite::http::StatusCode;
use bake_cache::wire::tungstenite::http::header::{AUTHORIZATION, HOST, ORIGIN};
use bake_cache::wire::tungstenite::http::uri::Authority;
use bake_cache::wire::{VERSION, VERSION_HEADER};

pub const TOKEN_VARIABLE: &str = "BAKE_LISTEN_TOKEN";

const SHORTEST_TOKEN: usize = 16;

pub struct Gate {
    /// The hash of the header that a game must send. Hashes compare in constant time.
    authorization: Option<blake3::Hash>,
}

impl Gate {
    pub fn from_environment() -> Result<Self, String> {
        let Some(token) = env::var_os(TOKEN_VARIABLE) else {
            return Ok(Self { authorization: None });
        };
        let token = token.as_encoded_bytes();
        if token.len() < SHORTEST_TOKEN || !token.iter().all(u8::is_ascii_graphic) {
            return Err(format!(
                "{TOKEN_VARIABLE} must have {SHORTEST_TOKEN} characters or more, of ASCII letters, \
                 digits and punctuation"
            ));
        }
        Ok(Self { authorization: Some(blake3::hash(&[b"Bearer ", token].concat())) })
    }

    pub fn has_token(&self) -> bool {
        self.authorization.is_some()
    }

    pub fn check(&self, request: &Request) -> Result<(), StatusCode> {
        let header = |name: &str| request.headers().get(name).map(|value| value.as_bytes());
        // A browser lets any page open a WebSocket to loopback, but always names the page.
        let is_page = header(ORIGIN.as_str()).is_some();
        if is_page || !self.has_token() && !header(HOST.as_str()).is_some_and(is_fixed_host) {
            return Err(StatusCode::FORBIDDEN);
        }
        if self.has_token()
            && header(AUTHORIZATION.as_str()).map(blake3::hash) != self.authorization
        {
            return Err(StatusCode::UNAUTHORIZED);
        }
        match header(VERSION_HEADER) == Some(VERSION.to_string().as_bytes()) {
            true => Ok(()),
            false => Err(StatusCode::UPGRADE_REQUIRED),
        }
    }
}

/// A stranger's DNS server can point any other name at loopback.
fn is_fixed_host(header: &[u8]) -> bool {
    Authority::try_from(header).is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok()
    })
}
