//! Turns one entry point of one source into code and reflection for one target.
//!
//! The work has four steps. Each takes and gives plain data, so that a caller can cache between
//! them or run them elsewhere:
//!
//! 1. [`Front::preprocess`]: source, defines and includes to one text
//! 2. [`Front::compile`]: that text and an entry point to valid SPIR-V, to DXC's DXIL, or to both
//! 3. [`optimise`]: isolate the entry point, freeze constants, record the interface, optimise
//! 4. [`emit`]: place the resources and write one target's code
//!
//! The C++ compilers behind these can abort or hang, so bake calls them in worker processes. This
//! crate is an inner part of bake, and its items may change in any release.

mod back;
mod containers;
mod declarations;
mod diagnostic;
mod emit;
mod front;
pub mod keys;
mod layout;
mod link;
mod meaning;
mod optimise;
mod options;
mod passes;
mod place;
mod preset;
mod products;
mod reflect;
mod signature;
mod spirv;

pub use back::{BUFFERS, MSL_VERSION, PATCH_VERTICES, System, TargetInfo, VERTEX_SEMANTICS};
pub use back::{read_contract, target_of_code};
pub use bake_dxil::is_pdb;
pub use containers::with_root_signature;
pub use declarations::{Declaration, declarations};
pub use diagnostic::{Diagnostic, Location, Outcome, Setting, Severity};
pub use emit::{disassemble, emit};
pub use front::{
    EntryPoints, Files, Front, INSTALL_DXC, LanguageInfo, Located, Outline, hlsl_options,
    include_candidates, refused_argument,
};
#[doc(hidden)]
pub use front::{check_quick_preprocessor, shorten_glslang_input};
pub use layout::{BindingOptions, BindingRule, Layout, Pick, Pins, Reserved, SetLayout};
pub use link::{
    Interface, LINKED_STAGES, LinkRules, Linkage, Member, Semantic, Sharing, UsedResource,
    describe, link, number, places_of_varyings, shared_place,
};
pub use meaning::Meaning;
pub use optimise::optimise;
pub use options::{
    ConstantKey, ConstantValue, DebugInfo, DirectOptions, EmitOptions, Entry, FrontOptions,
    OptimiseOptions, Preset, Route, SHADER_MODEL, Source, VULKAN, Version,
};
pub use preset::PresetValue;
pub use products::{Artifact, Compiled, FoundEntry, Optimised, Preprocessed, Symbols};
use products::{CompiledModule, OptimisedModule};

/// The versions of the compilers that are linked in and a hash of the translator's own code, the
/// same on every platform.
pub fn identity() -> &'static str {
    env!("BAKE_IDENTITY")
}
