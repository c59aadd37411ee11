//! Loads the shaders that `bake` made. It links no compiler.
//!
//! ```no_run
//! use bake_cache::{Library, Target};
//!
//! let library = Library::open(".bake")?; // or an archive
//! let shader = library.find("pbr", "ps_main", &[("SKINNED", "1")], Target::Spirv)?;
//! println!("{} has {} words", shader.entry_point(), shader.words().len());
//! for resource in &shader.reflection().resources {
//!     println!("{} is at {:?}", resource.name, resource.place);
//! }
//! # Ok::<(), bake_cache::Error>(())
//! ```

#![deny(missing_docs)]

mod archive;
#[cfg(feature = "connect")]
mod connection;
mod error;
mod event;
mod folder;
mod format;
mod host;
mod key;
mod library;
mod live;
mod lookup;
mod shader;
mod transform;
mod used;
mod version;
#[cfg(feature = "connect")]
#[doc(hidden)]
pub mod wire;
#[cfg(feature = "write")]
#[doc(hidden)]
pub mod write;

pub use bake_interface::*;
/// Generated structures are `Pod`, so `bytemuck::bytes_of` gives what goes in a buffer.
pub use bytemuck;
#[cfg(feature = "connect")]
pub use connection::ConnectOptions;
pub use error::{Diagnostic, Error};
pub use event::{Change, ChangeKind, Event};
pub use host::{Entry, HostError, d3d12, dxil_address, vulkan};
pub use key::Key;
pub use library::Library;
pub use shader::{Output, Shader};
