//! The three back ends. Each asks `place` where things go, and spells that out.

pub mod dxil;
pub mod msl;
mod msl_bindings;
mod msl_names;
mod msl_support;
mod msl_text;
mod reflection;
pub mod spirv;
