//! Carries out a job. All of the runner's `unsafe` is here.
//!
//! Each call is sound for the same reasons: its handles come from this device and are kept alive
//! by a [`scope::Scope`], which destroys them only when the device is idle. Whether the shader
//! agrees with what is bound is the validation layer's to say, and it is heard before any work is
//! submitted.

mod bare;
mod commands;
mod descriptors;
mod device;
mod objects;
mod pipeline;
mod rays;
mod scope;

pub use device::Gpu;
