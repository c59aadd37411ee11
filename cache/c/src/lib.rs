//! The loader for C and C++. `include/bake.h` is generated from this crate, and states what every
//! function asks of its pointers.

#![allow(clippy::missing_safety_doc)]

#[cfg(feature = "connect")]
mod connect;
mod events;
mod library;
mod lookup;
mod reflection;
mod root_signature;
mod sdl;
mod shader;
mod status;
mod tessellation;
mod text;
mod vulkan;

#[cfg(feature = "connect")]
pub use connect::*;
pub use events::*;
pub use library::*;
pub use lookup::*;
pub use reflection::*;
pub use root_signature::*;
pub use sdl::*;
pub use shader::*;
pub use status::*;
pub use tessellation::*;
pub use vulkan::*;
