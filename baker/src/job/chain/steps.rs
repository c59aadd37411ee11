//! Each step of a job: its keys, its request and what its record holds.
//!
//! A step's keys hold the hash of the product before it, so work stops at the first step whose
//! product is unchanged.

use bake_cache::Error;
use bake_cache::write::{Hash, Store};
use bake_translator::{Compiled, Diagnostic, Optimised, Outcome, Route};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::decoded;
use crate::job::records::Records;
use crate::job::step::{self, Emitted, Step, Text};
use crate::job::{Emit, Job, Stored};

/// How far a job is to be taken.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Goal {
    /// As far as linking needs.
    Interface,
    Outputs,
    /// As far as the optimised SPIR-V.
    Module,
}

#[derive(Clone, Copy)]
pub enum ChainStep<'a> {
    Preprocess,
    Compile,
    Optimise,
    /// Reads the interface, for linking.
    Describe,
    Emit(&'a Emit),
}

/// A product, as the next step's keys see it. The two hashes differ only for preprocessed text.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Hashes {
    /// Leaves out comments, file names and line positions.
    pub code: Hash,
    pub whole: Hash,
}

impl Hashes {
    pub fn of_text(text: &Text) -> Self {
        Self { code: text.code_hash, whole: blake3::hash(&text.input).into() }
    }
}

/// A step's record lies under the first key, unless it has or holds messages. Those name lines, so the
/// second key also covers comments and line positions.
pub type Keys = [Hash; 2];

impl ChainStep<'_> {
    /// The steps that all of a job's targets share. Each takes the product of the one before.
    pub fn shared(goal: Goal) -> &'static [ChainStep<'static>] {
        use ChainStep::{Compile, Describe, Optimise, Preprocess};
        match goal {
            Goal::Outputs | Goal::Module => &[Preprocess, Compile, Optimise],
            Goal::Interface => &[Preprocess, Compile, Optimise, Describe],
        }
    }

    /// The messages that a product holds for only some of the targets.
    pub fn held_messages(self, job: &Job, product: &[u8]) -> Vec<Diagnostic> {
        let held = match self {
            _ if job.front.options.route != Route::Auto => return Vec::new(),
            Self::Compile => {
                step::decode(product).map(|it: Compiled| it.held_messages().cloned().collect())
            }
            Self::Optimise => {
                step::decode(product).map(|it: Optimised| it.held_messages().cloned().collect())
            }
            _ => return Vec::new(),
        };
        held.unwrap_or_default()
    }

    pub fn keys(self, job: &Job, input: Hashes, records: &Records) -> Keys {
        match self {
            Self::Preprocess => [job.preprocess_key(records); 2],
            // Comments and line positions reach a result only through diagnostics and `debug`.
            Self::Compile => {
                let rest = (job.source.language, &job.entry, job.front.keyed());
                let whole = records.key("compile whole", (input.whole, &rest));
                let code = || records.key("compile code", (input.code, &rest));
                [if job.front.options.debug { whole } else { code() }, whole]
            }
            Self::Optimise => [records.key("optimise", (input.whole, &job.optimise)); 2],
            Self::Describe => [records.key("describe", input.whole); 2],
            Self::Emit(emit) => {
                [records.key("emit", (input.whole, &emit.options, emit.linkage())); 2]
            }
        }
    }

    pub fn request(self, job: &Job, input: ByteBuf) -> Step {
        let (entry, options) = (job.entry.clone(), job.front.options.clone());
        match self {
            Self::Preprocess => Step::Preprocess { source: job.source.clone(), entry, options },
            Self::Compile => Step::Compile { input, entry, options },
            Self::Optimise => Step::Optimise { input, options: job.optimise.clone() },
            Self::Describe => Step::Describe { input },
            Self::Emit(emit) => Step::Emit {
                input,
                options: emit.options.clone(),
                linkage: emit.linkage().cloned(),
            },
        }
    }
}

/// What the record of a step after preprocessing holds in place of its product.
pub trait Recorded: Serialize + DeserializeOwned {
    /// Puts the product into blobs.
    fn store(product: Outcome<&ByteBuf>, store: &Store) -> Result<Outcome<Self>, Error>;

    fn blobs(&self) -> impl Iterator<Item = Hash>;
}

/// A shared step's product is one blob.
impl Recorded for Hash {
    fn store(product: Outcome<&ByteBuf>, store: &Store) -> Result<Outcome<Self>, Error> {
        let value = product.value.map(|bytes| store.put_blob(bytes)).transpose()?;
        Ok(Outcome { value, diagnostics: product.diagnostics })
    }

    fn blobs(&self) -> impl Iterator<Item = Hash> {
        std::iter::once(*self)
    }
}

/// An output's code and reflection are a blob each, because games load them.
impl Recorded for Stored {
    fn store(product: Outcome<&ByteBuf>, store: &Store) -> Result<Outcome<Self>, Error> {
        let stored = |Emitted { code, reflection_json, symbols, unmatched }| -> Result<_, Error> {
            let code = store.put_blob(&code)?;
            let reflection = store.put_blob(reflection_json.as_bytes())?;
            let symbols = symbols.map(|it| store.put_blob(&it.pdb).map(|hash| (it.name, hash)));
            Ok(Self { code, reflection, symbols: symbols.transpose()?, unmatched })
        };
        let Outcome { value, diagnostics } = decoded(product);
        Ok(Outcome { value: value.map(stored).transpose()?, diagnostics })
    }

    fn blobs(&self) -> impl Iterator<Item = Hash> {
        [self.code, self.reflection].into_iter().chain(self.symbols.as_ref().map(|it| it.1))
    }
}
