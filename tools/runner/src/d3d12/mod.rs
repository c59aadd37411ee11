//! Carries out a job on Direct3D 12, as vkd3d provides it.
//!
//! Each call is sound for the same reasons: its objects come from this device, its structures have
//! the layout of Direct3D's headers, and all that a command list names lives until it has run.

mod com;
mod commands;
mod device;
mod formats;
mod hlsl;
mod objects;
mod pipeline;
mod types;
mod views;

pub use device::Gpu;
