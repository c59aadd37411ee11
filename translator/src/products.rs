//! What each step gives the next.

use bake_interface::{Language, Reflection, Stage};
use serde::{Deserialize, Serialize};

use crate::meaning::{Annotations, Meaning};
use crate::{Entry, Setting, Version};

/// An entry point that a source declares. `stage` is `None` where the source does not say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FoundEntry {
    pub name: String,
    pub stage: Option<Stage>,
}

/// The result of step 1. Step 2 reads no file, so equal values compile to equal results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preprocessed {
    pub path: String,
    pub language: Language,
    /// The text to compile, or a SPIR-V binary.
    ///
    /// The text has no comments, blank lines or file names. It alone decides step 2's result,
    /// unless that has diagnostics or `debug` is on.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    pub(crate) origins: Origins,
}

/// Where each line of a preprocessed text came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origins {
    /// Each file that was read, the source first.
    pub files: Vec<SourceFile>,
    /// Each time that a file was entered, the source first.
    pub inclusions: Vec<Inclusion>,
    /// One for each line of the text.
    pub lines: Vec<Origin>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SourceFile {
    pub path: String,
    /// Decoded, with `\n` for every line ending.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Inclusion {
    /// An index into [`Origins::files`].
    pub file: usize,
    /// The `#include` line.
    pub from: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// An index into [`Origins::inclusions`].
    pub inclusion: usize,
    pub line: u32,
}

/// The result of step 2.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compiled {
    /// A module with `entry` among its entry points. It declares every resource of the source,
    /// used or not, at its Vulkan set and binding. Step 3 validates it.
    #[serde(with = "words")]
    pub(crate) spirv: Vec<u32>,
    pub(crate) entry: Entry,
    pub(crate) language: Language,
    /// The front end and its version, for the reflection.
    pub(crate) compiler: String,
    pub(crate) vulkan: Version,
    pub(crate) meaning: Meaning,
    pub(crate) annotations: Annotations,
}

/// The result of step 3, which every target shares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Optimised {
    /// One valid entry point, or a module that bake cannot read.
    #[serde(with = "words")]
    pub(crate) spirv: Vec<u32>,
    pub(crate) entry: Entry,
    pub(crate) language: Language,
    pub(crate) compiler: String,
    pub(crate) vulkan: Version,
    pub(crate) meaning: Meaning,
    /// Whether step 4 should optimise what it changes.
    pub(crate) optimize: bool,
    /// `None` if bake cannot read the module.
    pub(crate) analysis: Option<Analysis>,
    /// The constants that matched nothing.
    pub(crate) unmatched: Vec<Setting>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Analysis {
    pub declared: crate::reflect::Declared,
    pub constants: Vec<bake_interface::Constant>,
    pub validity: Validity,
    /// Whether the code chooses between resources at run time, so that only a heap makes it valid.
    pub chooses_resources: bool,
}

/// What a valid module asks of the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validity {
    pub scalar_block_layout: bool,
}

/// The result of step 4.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    pub code: Vec<u8>,
    pub reflection: Reflection,
    /// The constants and binding rules that matched nothing here. One that matches nothing in any
    /// shader is a mistake, which only the caller can see.
    pub unmatched: Vec<Setting>,
}

/// A module as bytes, which are quicker to pass between steps than a list of numbers.
mod words {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(words: &[u32], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&crate::spirv::words::to_bytes(words))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }
}
