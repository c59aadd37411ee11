//! The channel to a server: TLS, and the headers of each request.

use std::fs;
use std::path::PathBuf;

use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Request, Status};

use super::calls::causes;
use super::secrets::Secrets;
use crate::config::Remote;

pub type Connection = InterceptedService<Channel, Headers>;

#[derive(Clone)]
pub struct Headers(Vec<(AsciiMetadataKey, AsciiMetadataValue)>);

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        for (name, value) in &self.0 {
            request.metadata_mut().insert(name.clone(), value.clone());
        }
        Ok(request)
    }
}

/// It connects on the first request, and again if the connection is lost.
pub fn open(address: &str, settings: &Remote, secrets: &Secrets) -> Result<Connection, String> {
    let mut headers = Vec::new();
    for (name, value) in settings.headers.iter().chain(&secrets.headers) {
        let name: AsciiMetadataKey =
            name.parse().map_err(|_| "a header's name has a character that it may not")?;
        let refusal = |_| format!("the header `{name}` has a character that it may not");
        let mut value: AsciiMetadataValue = value.parse().map_err(refusal)?;
        value.set_sensitive(true);
        headers.push((name, value));
    }
    let endpoint = Endpoint::from_shared(address.replacen("grpc", "http", 1));
    let mut endpoint =
        endpoint.map_err(|error| causes(&error))?.connect_timeout(settings.timeout());
    if address.starts_with("grpcs") {
        endpoint = endpoint.tls_config(tls(settings)?).map_err(|error| causes(&error))?;
    }
    // A ping tells a server that has vanished from an action that takes long. Servers allow one in five minutes.
    let endpoint = endpoint.http2_keep_alive_interval(std::time::Duration::from_secs(330));
    Ok(InterceptedService::new(endpoint.connect_lazy(), Headers(headers)))
}

fn tls(settings: &Remote) -> Result<ClientTlsConfig, String> {
    let read = |path: &PathBuf| {
        // A key's text is easily given in place of its file's name, so that name is not shown.
        let name = match settings.private_key.as_ref() == Some(path) {
            true => "the private key's file".into(),
            false => path.display().to_string(),
        };
        let bytes = fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
        Ok::<_, String>(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    };
    let tls = match &settings.authority {
        Some(path) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(path)?)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    match (&settings.certificate, &settings.private_key) {
        (Some(certificate), Some(key)) => {
            Ok(tls.identity(Identity::from_pem(read(certificate)?, read(key)?)))
        }
        (None, None) => Ok(tls),
        _ => Err("give both `certificate` and `private_key`, or neither".into()),
    }
}
