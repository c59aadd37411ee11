//! Vulkan's set layouts, push constant range, features and extensions, from reflections.
//!
//! Flags and enums have Vulkan's own values, so they suit any Rust binding of the API.
//!
//! ```no_run
//! use bake_cache::{Library, Target, vulkan};
//!
//! let library = Library::open(".bake")?;
//! let vertex = library.find("pbr", "vs_main", &[], Target::Spirv)?;
//! let fragment = library.find("pbr", "ps_main", &[], Target::Spirv)?;
//! let stages = [vertex.reflection(), fragment.reflection()];
//! println!("turn on {:?}", vulkan::Requirements::new(stages)?.features);
//! for (set, layout) in vulkan::PipelineLayout::new(stages)?.sets {
//!     println!("set {set} has {} bindings", layout.bindings.len());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod extensions;
mod layout;
mod names;
mod requirements;
mod varyings;

pub use self::layout::{Binding, DescriptorType, PipelineLayout, PushRange, SetLayout};
pub use self::requirements::Requirements;
