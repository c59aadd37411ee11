//! A job: one entry point and variant, for the targets that share steps 1 to 3.

mod cancel;
mod chain;
mod finishing;
mod metallib;
mod records;
mod settings;
pub mod step;
mod trail;

use std::sync::LazyLock;
use std::time::Duration;

use bake_cache::write::{Hash, Store};
use bake_interface::Reflection;
use bake_translator::{
    Diagnostic, EmitOptions, Entry, FrontOptions, OptimiseOptions, Outcome, Setting, Severity,
    Source,
};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub use self::cancel::Cancel;
pub use self::chain::{Blobs, Chain, Goal, Made, MayRun, Sought, crashed, decoded};
pub use self::metallib::MetalCompiler;
use self::records::Records;
pub use self::records::encode;
pub use self::trail::{JobName, Verdict};

pub const DAMAGED: &str = "the cache is damaged; bake again";

/// A hash of the code that can change a step's result, the same on every platform. It enters every
/// key, so builds of bake share their caches while it is equal.
pub fn records_identity() -> &'static str {
    static IDENTITY: LazyLock<String> = LazyLock::new(|| identity(env!("BAKE_RECORDS_HASH")));
    &IDENTITY
}

/// A hash of all of bake's code, for data that only the very same build may trust.
pub fn build_identity() -> String {
    identity(env!("BAKE_BUILD_HASH"))
}

fn identity(baker: &str) -> String {
    blake3::hash(format!("{baker} {}", bake_translator::identity()).as_bytes()).to_string()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub source: Source,
    pub entry: Entry,
    pub front: FrontEnd,
    pub optimise: OptimiseOptions,
    /// One for each target.
    pub emits: Vec<Emit>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Emit {
    pub options: EmitOptions,
    /// The encoded linkage, or why there is none, for a stage that has partners.
    pub link: Option<Outcome<ByteBuf>>,
    /// What turns the MSL into a library, if one is wanted.
    pub metallib: Option<MetalCompiler>,
}

impl Emit {
    fn linkage(&self) -> Option<&ByteBuf> {
        self.link.as_ref()?.value.as_ref()
    }
}

impl Job {
    fn preprocess_key(&self, records: &Records) -> Hash {
        records.key("preprocess", (&self.source, &self.entry, self.front.keyed()))
    }

    /// The key of the list of files that step 1 last read, whether or not they have changed since.
    fn manifest_key(&self, records: &Records) -> Option<Hash> {
        records.get(&self.preprocess_key(records))
    }

    /// The same job with `dxc`, a hash of the library's version, in place of that of its bytes, which
    /// differ between systems.
    fn portable(&self, dxc: Hash) -> Self {
        let mut job = self.clone();
        job.front.dxc_hash = job.front.dxc_hash.and(Some(dxc));
        job
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrontEnd {
    pub options: FrontOptions,
    /// A hash of the DXC library that the options name.
    pub dxc_hash: Option<Hash>,
}

impl FrontEnd {
    /// What enters a key: the library's bytes in place of its path.
    fn keyed(&self) -> Self {
        Self { options: FrontOptions { dxc: None, ..self.options.clone() }, ..*self }
    }
}

#[derive(Clone)]
pub struct JobResult {
    /// The messages of steps 1 to 3.
    pub diagnostics: Vec<Diagnostic>,
    /// The hash of the last shared step's product, unless it failed. For [`Goal::Interface`], it names
    /// the blob with the interface.
    pub product: Option<Hash>,
    /// One for each of the job's `emits`. They have code only for [`Goal::Outputs`].
    pub outputs: Vec<OutputResult>,
    /// What steps 2 to 4 took when they ran.
    pub time: Duration,
}

impl JobResult {
    pub fn has_compiled(&self) -> bool {
        self.outputs.iter().any(|output| output.compiled)
    }

    /// The outputs that have code.
    pub fn stored(&self) -> impl Iterator<Item = &Stored> {
        self.outputs.iter().filter_map(|output| output.stored.as_ref())
    }

    /// Fails each output that has a warning.
    pub fn deny_warnings(&mut self) {
        let deny = |diagnostics: &mut Vec<Diagnostic>| {
            let warnings = diagnostics.iter_mut().filter(|it| it.severity == Severity::Warning);
            let denied = warnings.map(|warning| {
                warning.severity = Severity::Error;
                warning.message += "\nthis warning is an error because of `--deny-warnings`";
            });
            denied.count() > 0
        };
        let has_shared = deny(&mut self.diagnostics);
        for output in &mut self.outputs {
            if deny(&mut output.diagnostics) || has_shared {
                output.stored = None;
            }
        }
    }
}

#[derive(Clone, Default)]
pub struct OutputResult {
    pub stored: Option<Stored>,
    /// The messages of linking and of steps 4 and 5.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether any of steps 2 to 4 ran for it.
    pub compiled: bool,
    pub time: Duration,
}

/// An artifact, with its blobs in the cache.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stored {
    pub code: Hash,
    pub reflection: Hash,
    /// A PDB's name and blob.
    pub symbols: Option<(String, Hash)>,
    pub unmatched: Vec<Setting>,
}

/// The reflection in the blob `hash`, unless the cache is damaged.
pub fn reflection(store: &Store, hash: &Hash) -> Option<Reflection> {
    serde_json::from_slice(&store.blob(hash)?).ok()
}
