//! A server that speaks version 2 of the Remote Execution API.

mod blobs;
mod calls;
mod connection;
mod execute;
mod secrets;
mod shelves;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use bazel_remote_apis::build::bazel::remote::execution::v2 as api;
use tokio::sync::OnceCell;

use self::api::digest_function::Value::Sha256;
use self::connection::Connection;
use self::secrets::Secrets;
use super::blob::{Blob, Digest};
use super::shelf::Shelf;
use super::site::{Action, Fault, Relisting, Result, Service};
use crate::config::Remote;
use crate::job::Cancel;

/// How many requests one call has under way.
const AT_ONCE: usize = 16;

pub struct Server {
    connection: Connection,
    instance: String,
    platform: api::Platform,
    timeout: Duration,
    secrets: Secrets,
    stop: Cancel,
    capabilities: OnceCell<Result<api::ServerCapabilities>>,
    /// When an action last ended, which shows that the farm's queue moves.
    progress: Mutex<Instant>,
}

impl Server {
    pub fn new(address: &str, settings: &Remote, stop: Cancel) -> Result<Self> {
        let unusable = |cause| Fault::Unusable(format!("was not used: {cause}"));
        let secrets = Secrets::read(settings).map_err(unusable)?;
        let _runtime = calls::runtime()?.enter();
        let mut properties = settings.platform.clone();
        properties.sort();
        let properties =
            properties.into_iter().map(|(name, value)| api::platform::Property { name, value });
        Ok(Self {
            connection: connection::open(address, settings, &secrets).map_err(unusable)?,
            instance: settings.instance(),
            platform: api::Platform { properties: properties.collect() },
            timeout: settings.timeout(),
            secrets,
            stop,
            capabilities: OnceCell::new(),
            progress: Mutex::new(Instant::now()),
        })
    }

    async fn capabilities(&self) -> Result<&api::ServerCapabilities> {
        let ask = || async {
            let request = api::GetCapabilitiesRequest { instance_name: self.instance.clone() };
            let client =
                || api::capabilities_client::CapabilitiesClient::new(self.connection.clone());
            let ask = async || client().get_capabilities(request.clone()).await;
            let all = self.call(0, ask).await?.into_inner();
            let cache = all.cache_capabilities.as_ref();
            let functions = cache.map_or(&[][..], |it| &it.digest_functions);
            let has_sha256 = functions.is_empty() || functions.contains(&Sha256.into());
            let fault = "does not take SHA-256 digests, and bake has no others";
            if has_sha256 { Ok(all) } else { Err(Fault::Unusable(fault.into())) }
        };
        self.capabilities.get_or_init(ask).await.as_ref().map_err(Fault::clone)
    }
}

impl Service for Server {
    fn listings(&self, shelves: &[Shelf]) -> Result<Vec<Vec<Digest>>> {
        self.wait_for(self.read_shelves(shelves))
    }

    fn relist(&self, changes: &[Relisting]) -> Result<()> {
        self.wait_for(self.write_shelves(changes))
    }

    fn download(&self, digests: &[Digest]) -> Result<Vec<Option<Vec<u8>>>> {
        self.wait_for(self.read_blobs(digests))
    }

    fn upload(&self, blobs: &[Blob]) -> Result<()> {
        self.wait_for(self.write_blobs(blobs))
    }

    fn find_missing(&self, digests: &[Digest]) -> Result<Vec<Digest>> {
        self.wait_for(self.missing_blobs(digests))
    }

    fn execute(&self, action: &Action) -> Result<Digest> {
        self.run_action(action)
    }
}

impl From<Digest> for api::Digest {
    fn from(digest: Digest) -> Self {
        Self { hash: hex::encode(digest.hash), size_bytes: digest.size as i64 }
    }
}

fn digest_of(digest: &api::Digest) -> Option<Digest> {
    Digest::parse(&digest.hash, digest.size_bytes.try_into().ok()?)
}

fn encoded(message: &impl prost::Message) -> Blob {
    message.encode_to_vec().into()
}

fn output_of(result: &api::ActionResult, path: &str) -> Option<Digest> {
    digest_of(result.output_files.iter().find(|file| file.path == path)?.digest.as_ref()?)
}
