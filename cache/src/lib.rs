//! Loads the shaders that `bake` made. It links no compiler.
//!
//! ```no_run
//! use bake_cache::{Library, Target};
//!
//! let library = Library::open(".bake")?;
//! let shader = library.find("pbr", "ps_main", &[("SKINNED", "1")], Target::Spirv)?;
//! println!("{} has {} words", shader.entry_point(), shader.words().len());
//! for resource in &shader.reflection().resources {
//!     println!("{} is at {:?}", resource.name, resource.place);
//! }
//! # Ok::<(), bake_cache::Error>(())
//! ```

#![deny(missing_docs)]

mod error;
mod format;
mod host;
mod library;
mod lookup;
mod poll;
mod shader;
#[cfg(feature = "write")]
#[doc(hidden)]
pub mod write;

pub use bake_interface::*;
pub use error::Error;
pub use host::{Entry, HostError, d3d12, dxil_address, vulkan};
pub use library::{Library, Output};
pub use poll::{Change, ChangeKind, Diagnostic, Event};
pub use shader::Shader;
