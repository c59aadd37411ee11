//! A site: the folder or server of a team's cache or farm, and what has gone wrong with it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::blob::{Blob, Digest, MOST_BYTES};
use super::folder::Folder;
use super::shelf::Shelf;
use crate::config::{Remote, is_server};
use crate::job::Cancel;

#[derive(Clone)]
pub enum Fault {
    /// The answer is no longer wanted.
    Stopped,
    /// The site gets no more requests. In a message, the text follows the site's address.
    Unusable(String),
    /// Only this piece of work has failed.
    Passing(String),
}

impl Fault {
    pub fn no_answer(limit: std::time::Duration) -> Self {
        Self::Unusable(format!("gave no answer in {} s", limit.as_secs()))
    }
}

pub type Result<T> = std::result::Result<T, Fault>;

/// A shelf, its new listing, and those that this replaces.
pub type Relisting = (Shelf, Digest, Vec<Digest>);

/// A command for a farm, which leaves one file.
#[cfg_attr(not(feature = "grpc"), allow(dead_code))]
pub struct Action<'a> {
    pub arguments: Vec<String>,
    /// By name. They have been uploaded, and may be run.
    pub tools: &'a [(String, Digest)],
    pub input: (&'a str, Blob),
    pub output: &'a str,
}

pub trait Service: Send + Sync {
    /// Each shelf's listings. A folder may have several, if two writers wrote at once.
    fn listings(&self, shelves: &[Shelf]) -> Result<Vec<Vec<Digest>>>;
    fn relist(&self, changes: &[Relisting]) -> Result<()>;
    /// The bytes are unchecked.
    fn download(&self, digests: &[Digest]) -> Result<Vec<Option<Vec<u8>>>>;
    fn upload(&self, blobs: &[Blob]) -> Result<()>;
    fn find_missing(&self, digests: &[Digest]) -> Result<Vec<Digest>>;

    /// Gives the digest of the output.
    fn execute(&self, _: &Action) -> Result<Digest> {
        Err(Fault::Unusable("is no farm".into()))
    }
}

pub struct Site {
    pub address: String,
    pub settings: Remote,
    stop: Cancel,
    service: OnceLock<Result<Box<dyn Service>>>,
    pub first_fault: OnceLock<String>,
    is_unusable: AtomicBool,
}

impl Site {
    pub fn new(address: &str, settings: &Remote, stop: Cancel) -> Arc<Self> {
        let (service, first_fault, is_unusable) = Default::default();
        let (address, settings) = (address.into(), settings.clone());
        Arc::new(Self { address, settings, stop, service, first_fault, is_unusable })
    }

    /// `None` after a fault, which is noted.
    pub fn ask<T>(&self, request: impl FnOnce(&dyn Service) -> Result<T>) -> Option<T> {
        if !self.is_usable() || self.stop.is_set() {
            return None;
        }
        let service = self.service.get_or_init(|| self.open()).as_ref().map_err(Fault::clone);
        service.and_then(|service| request(&**service)).map_err(|fault| self.note(fault)).ok()
    }

    /// Each blob that is there, and has its digest and size.
    pub fn download(&self, digests: &[Digest]) -> Option<Vec<Option<Vec<u8>>>> {
        let checked = |(bytes, digest): (Option<Vec<u8>>, &Digest)| {
            let is_sound = Digest::of(bytes.as_ref()?) == *digest;
            if !is_sound {
                self.note(Fault::Passing(format!("gave the blob {digest} damaged")));
            }
            bytes.filter(|_| is_sound)
        };
        let fits = |digest: &Digest| digest.size <= MOST_BYTES;
        let asked = Vec::from_iter(digests.iter().copied().filter(fits));
        let mut found = self.ask(|it| it.download(&asked))?.into_iter();
        let each = |digest| checked((fits(digest).then(|| found.next())??, digest));
        Some(digests.iter().map(each).collect())
    }

    pub fn note(&self, fault: Fault) {
        let (Fault::Unusable(text) | Fault::Passing(text)) = &fault else { return };
        self.first_fault.get_or_init(|| format!("{} {text}", self.address));
        self.is_unusable.fetch_or(matches!(fault, Fault::Unusable(_)), Ordering::Relaxed);
    }

    pub fn is_usable(&self) -> bool {
        !self.is_unusable.load(Ordering::Relaxed)
    }

    fn open(&self) -> Result<Box<dyn Service>> {
        let Self { address, settings, stop, .. } = self;
        if !is_server(address) {
            return Ok(Box::new(Folder::new(address.as_ref(), settings, stop.clone())));
        }
        #[cfg(feature = "grpc")]
        return Ok(Box::new(super::grpc::Server::new(address, settings, stop.clone())?));
        #[cfg(not(feature = "grpc"))]
        Err(Fault::Unusable(
            "cannot be used, since this bake was built without its `grpc` feature".into(),
        ))
    }
}
