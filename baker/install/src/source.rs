//! Where the archive comes from: Microsoft, a mirror or a file. None of them is trusted.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::{Error, Release};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For the archive, and again for all that is taken from it.
    pub bytes: u64,
    /// For the whole download.
    pub time: Duration,
    /// For a server that says nothing.
    pub silence: Duration,
    /// Whether `HTTPS_PROXY` and the like apply.
    pub uses_proxy: bool,
}

impl Default for Limits {
    fn default() -> Self {
        let (time, silence) = (Duration::from_secs(30 * 60), Duration::from_secs(60));
        Self { bytes: 1 << 30, time, silence, uses_proxy: true }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub enum Source {
    Address(String),
    File(PathBuf),
}

impl Source {
    /// `from` names the archive, or a folder or an address ending in `/` that has it by its own
    /// name. `None` is Microsoft's server.
    pub fn new(release: &Release, from: Option<&OsStr>) -> Self {
        let Some(from) = from else { return Self::Address(release.address()) };
        match from.to_str().filter(|text| text.contains("://")) {
            Some(folder) if folder.ends_with('/') => {
                Self::Address(folder.to_owned() + release.file)
            }
            Some(address) => Self::Address(address.into()),
            None if Path::new(from).is_dir() => Self::File(Path::new(from).join(release.file)),
            None => Self::File(from.into()),
        }
    }

    pub(crate) fn copy(
        &self,
        to: &mut File,
        limits: Limits,
        unwritable: impl Fn(io::Error) -> Error,
    ) -> Result<(), Error> {
        let unreadable = |reason| Error::Unreadable { source: self.to_string(), reason };
        let opened: Result<Box<dyn Read>, _> = match self {
            Self::Address(address) => get(address, limits).map(|body| Box::new(body) as _),
            Self::File(path) => File::open(path).map(|it| Box::new(it) as _).map_err(Into::into),
        };
        let mut reader = opened.map_err(|error| unreadable(describe(error)))?;
        // `io::copy` would not tell a broken connection from a full disk.
        let (mut buffer, mut total) = (vec![0; 1 << 16], 0);
        loop {
            let length = match reader.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(length) => length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(unreadable(describe(error.into()))),
            };
            total += length as u64;
            if total > limits.bytes {
                return Err(unreadable(format!("it is larger than {} bytes", limits.bytes)));
            }
            to.write_all(&buffer[..length]).map_err(&unwritable)?;
        }
    }
}

/// An address is shown without its login and query, since messages end up in logs.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Address(address) => {
                let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
                let rest = rest.split(['?', '#']).next().unwrap_or_default();
                write!(f, "{scheme}://{}", rest.rsplit('@').next().unwrap_or_default())
            }
        }
    }
}

fn get(address: &str, limits: Limits) -> Result<impl Read + use<>, ureq::Error> {
    // The system's roots include those of a company's proxy.
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots = Vec::from_iter(roots.iter().map(|root| Certificate::from_der(root).to_owned()));
    // It is deprecated for lacking post-quantum key exchange. The pinned hash does not depend on
    // TLS, and the other provider would add a large C library to the build.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&roots))
        .unversioned_rustls_crypto_provider(provider);
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(ureq::Proxy::try_from_env().filter(|_| limits.uses_proxy))
        .timeout_global(Some(limits.time))
        .timeout_connect(Some(limits.silence))
        .timeout_per_read(Some(limits.silence));
    Ok(config.build().new_agent().get(address).call()?.into_body().into_reader())
}

fn describe(error: ureq::Error) -> String {
    match error {
        ureq::Error::StatusCode(status) => format!("the server answered with status {status}"),
        ureq::Error::Timeout(_) | ureq::Error::BodyStalled => "the server took too long".into(),
        // Their texts would repeat the address with its login.
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => "it is no HTTP or HTTPS address".into(),
        ureq::Error::Io(error) => error.to_string(),
        other => other.to_string(),
    }
}
