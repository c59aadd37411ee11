//! Stands between bake and a server, to count requests and to bring about faults.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bazel_remote_apis::build::bazel::remote::execution::v2 as api;
use bazel_remote_apis::build::bazel::remote::execution::v2::capabilities_server::{
    Capabilities, CapabilitiesServer,
};
use http_body_util::{BodyExt, Full};
use tokio::runtime::Runtime;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::http::{HeaderMap, Request, Response};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, ServerTlsConfig};
use tower::ServiceExt;

/// Is given a request's method, such as `Execute`, and its headers.
pub type Refusal = dyn Fn(&str, &HeaderMap) -> Option<Status> + Send + Sync;

#[derive(Default)]
pub struct Rules {
    /// Each request waits this long.
    pub delay: Duration,
    pub refuse: Option<Box<Refusal>>,
    /// It is stated to the client, and larger batches are refused.
    pub batch_limit: Option<usize>,
    pub tls: Option<ServerTlsConfig>,
}

type Counts = BTreeMap<String, usize>;

pub struct Relay {
    port: u16,
    has_tls: bool,
    counts: Arc<Mutex<Counts>>,
    _runtime: Runtime,
}

impl Relay {
    /// `server` is a port on loopback.
    pub fn start(server: u16, mut rules: Rules) -> Self {
        let runtime = Runtime::new().expect("a runtime");
        let entered = runtime.enter();
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into())
            .expect("a free port")
            .with_nodelay(Some(true));
        let port = incoming.local_addr().expect("an address").port();
        let server = Endpoint::from_shared(format!("http://127.0.0.1:{server}"))
            .expect("an address")
            .connect_lazy();
        let (mut builder, has_tls) = (tonic::transport::Server::builder(), rules.tls.is_some());
        if let Some(tls) = rules.tls.take() {
            builder = builder.tls_config(tls).expect("a certificate");
        }
        let (rules, counts) = (Arc::new(rules), Arc::<Mutex<Counts>>::default());
        let counted = counts.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let method = request.uri().path().rsplit('/').next().unwrap_or_default().to_owned();
            *counted.lock().expect("no panic").entry(method.clone()).or_default() += 1;
            let (rules, server) = (rules.clone(), server.clone());
            async move {
                Ok::<_, Infallible>(
                    pass(&method, request, &rules, server).await.unwrap_or_else(Status::into_http),
                )
            }
        });
        runtime.spawn(builder.serve_with_incoming(service, incoming));
        drop(entered);
        Self { port, has_tls, counts, _runtime: runtime }
    }

    pub fn address(&self) -> String {
        format!("grpc{}://127.0.0.1:{}", if self.has_tls { "s" } else { "" }, self.port)
    }

    /// The requests since the last call, by method.
    pub fn take_counts(&self) -> Counts {
        std::mem::take(&mut self.counts.lock().expect("no panic"))
    }
}

async fn pass(
    method: &str,
    mut request: Request<Body>,
    rules: &Rules,
    server: Channel,
) -> Result<Response<Body>, Status> {
    if !rules.delay.is_zero() {
        tokio::time::sleep(rules.delay).await;
    }
    if let Some(status) = rules.refuse.as_ref().and_then(|refuse| refuse(method, request.headers()))
    {
        return Err(status);
    }
    match (method, rules.batch_limit) {
        ("GetCapabilities", Some(limit)) => {
            let Ok(reply) = CapabilitiesServer::new(Stated(limit)).oneshot(request).await;
            return Ok(reply);
        }
        ("BatchUpdateBlobs", Some(limit)) => {
            let bytes = std::mem::take(request.body_mut()).collect().await?.to_bytes();
            if bytes.len() > limit {
                return Err(Status::invalid_argument("the batch is too large"));
            }
            *request.body_mut() = Body::new(Full::new(bytes));
        }
        _ => {}
    }
    server.oneshot(request).await.map_err(|error| Status::unavailable(error.to_string()))
}

struct Stated(usize);

#[tonic::async_trait]
impl Capabilities for Stated {
    async fn get_capabilities(
        &self,
        _: tonic::Request<api::GetCapabilitiesRequest>,
    ) -> Result<tonic::Response<api::ServerCapabilities>, Status> {
        let cache = api::CacheCapabilities {
            max_batch_total_size_bytes: self.0 as i64,
            ..Default::default()
        };
        Ok(api::ServerCapabilities { cache_capabilities: Some(cache), ..Default::default() }.into())
    }
}
