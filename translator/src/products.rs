//! What each step gives the next.

use bake_interface::{Language, Reflection, Stage};
use serde::{Deserialize, Serialize};

use crate::meaning::{Annotations, Meaning};
use crate::signature::{Field, Hints, Sides, Signature};
use crate::{Diagnostic, Entry, Outcome, Setting, Version};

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
    /// The text has no comments, blank lines or file names. See
    /// [`deciding_parts`](Self::deciding_parts).
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    pub(crate) origins: Origins,
    pub(crate) branches: Branches,
}

/// What HLSL gives without `__spirv__`, on [`Route::Auto`](crate::Route::Auto).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Branches {
    /// There is one text.
    #[default]
    Alike,
    /// The text has `__spirv__` defined. This is the one for Direct3D, or its errors.
    Direct3d(Box<Outcome<Preprocessed>>),
    /// The text is the one for Direct3D. These are the errors with `__spirv__` defined.
    SpirvFailed(Vec<Diagnostic>),
}

impl Preprocessed {
    /// The text that DXC compiles to its own DXIL.
    pub fn direct3d_code(&self) -> &[u8] {
        match &self.branches {
            Branches::Direct3d(other) => &other.value.as_ref().unwrap_or(self).code,
            _ => &self.code,
        }
    }

    /// These alone decide step 2's result, unless that has messages or `debug` is on.
    pub fn deciding_parts(&self) -> [&[u8]; 3] {
        match &self.branches {
            Branches::Alike => [b"alike", &self.code, &[]],
            Branches::SpirvFailed(_) => [b"direct", &[], &self.code],
            Branches::Direct3d(other) => match &other.value {
                Some(other) => [b"both", &self.code, &other.code],
                None => [b"spirv", &self.code, &[]],
            },
        }
    }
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
pub type Compiled = Product<CompiledModule>;

/// The result of step 3, which every target shares.
pub type Optimised = Product<OptimisedModule>;

/// A SPIR-V module, DXC's DXIL container, or both. A step fails only if it has neither, so the
/// messages that concern only one of them travel here, until step 4 uses that one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Product<M> {
    /// On [`Route::Dxc`](crate::Route::Dxc) it has neither a value nor a message.
    pub(crate) module: Outcome<M>,
    pub(crate) direct: Result<Direct, NoDirect>,
    /// Whether the source gives the entry point a root signature, which only DXC embeds.
    pub(crate) has_root_signature: bool,
}

impl<M> Product<M> {
    pub fn has_container(&self) -> bool {
        self.direct.is_ok()
    }

    /// The messages that step 4 may still give. They can name lines of the source.
    pub fn held_messages(&self) -> impl Iterator<Item = &Diagnostic> {
        let direct = self.direct.as_ref().map_or_else(|it| &it.warnings, |it| &it.warnings);
        self.module.diagnostics.iter().chain(direct)
    }

    /// A step's outcome. `shared` are its messages for every target. Without a container, so are
    /// all of the module's.
    pub(crate) fn concluded(mut self, mut shared: Vec<Diagnostic>) -> Outcome<Self> {
        if self.direct.is_err() {
            shared.append(&mut self.module.diagnostics);
        }
        let has_either = self.module.value.is_some() || self.direct.is_ok();
        Outcome { value: has_either.then_some(self), diagnostics: shared }
    }
}

impl Compiled {
    /// What is left for the targets if one side crashed a compiler: the container, or else the module.
    #[must_use]
    pub fn after_crash(mut self, crash: Diagnostic) -> Self {
        let warning = |help| Diagnostic::warning(&crash.message).with_help(help);
        match &mut self.direct {
            Ok(direct) => {
                direct.warnings.push(warning("the DXIL is DXC's, and its places were not checked"));
                self.module = Outcome::failed(crash);
            }
            Err(absent) => {
                absent.reason = "DXC did not finish its own DXIL".into();
                absent.warnings = vec![warning("bake wrote the DXIL, with `__spirv__` defined")];
            }
        }
        self
    }
}

/// The DXIL that DXC wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Direct {
    /// Validated, with all its parts, and not yet signed.
    #[serde(with = "serde_bytes")]
    pub container: Vec<u8>,
    pub reflection: Reflection,
    /// `None` for a library.
    pub signatures: Option<Sides<Vec<Field>>>,
    pub warnings: Vec<Diagnostic>,
    /// Whether the module comes from the same text, so that `__spirv__` changed nothing.
    pub is_same_text: bool,
    /// False if its text cannot have a `vk::location`, whatever the module's has.
    pub may_state_locations: bool,
}

/// Why there is no DXIL from DXC.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NoDirect {
    pub reason: String,
    /// For the DXIL that bake writes instead.
    pub warnings: Vec<Diagnostic>,
}

impl NoDirect {
    pub fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), warnings: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompiledModule {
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
    /// `None` unless DXC read the source and the stage passes varyings.
    pub(crate) hints: Option<Hints>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OptimisedModule {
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
    /// `None` if step 3 left the validation to step 4.
    pub validity: Option<Validity>,
    /// Whether the code chooses between resources at run time, so that only a heap makes it valid.
    pub chooses_resources: bool,
    pub signatures: Sides<Signature>,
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
    pub symbols: Option<Symbols>,
    /// The constants and binding rules that matched nothing here. One that matches nothing in any
    /// shader is a mistake, which only the caller can see.
    pub unmatched: Vec<Setting>,
}

/// An output's debug information as a file of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Symbols {
    pub name: String,
    #[serde(with = "serde_bytes")]
    pub pdb: Vec<u8>,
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
