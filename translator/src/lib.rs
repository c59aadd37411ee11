//! Turns one entry point of one source into code and reflection for one target.
//!
//! The work has four steps. Each takes and gives plain data, so that a caller can cache between
//! them or run them elsewhere:
//!
//! 1. [`Front::preprocess`]: source, defines and includes to one text
//! 2. [`Front::compile`]: that text and an entry point to valid SPIR-V
//! 3. [`optimise`]: isolate the entry point, freeze constants, record the interface, optimise
//! 4. [`emit`]: place the resources and write one target's code
//!
//! The C++ compilers behind these can abort or hang, so bake calls them in worker processes. This
//! crate is an inner part of bake, and its items may change in any release.

mod back;
mod declarations;
mod diagnostic;
mod direct;
mod emit;
mod front;
mod layout;
mod link;
mod optimise;
mod options;
mod passes;
mod place;
mod products;
mod reflect;
mod spirv;

pub use declarations::{Declaration, declarations};
pub use diagnostic::{Diagnostic, Location, Outcome, Setting, Severity};
pub use emit::{emit, emit_linked};
#[doc(hidden)]
pub use front::check_quick_preprocessor;
pub use front::{Files, Front, Located, Outline, identity, include_candidates, refused_argument};
pub use layout::{BindingRule, Layout, Own, Pick, Pins, SetLayout, Treatment};
pub use link::{
    Interface, LINKED_STAGES, Linkage, Member, Semantic, UsedResource, describe, link, number,
    shared_place,
};
pub use optimise::optimise;
pub use options::{
    ConstantKey, ConstantValue, DirectOptions, EmitOptions, Entry, FrontOptions, HlslCompiler,
    HlslOptions, OptimiseOptions, Packing, Preset, Route, Shifts, Source, Version,
};
pub use products::{Artifact, Compiled, FoundEntry, Optimised, Preprocessed};
