//! Makes small shaders from a seed, and checks that every bake computes what they mean.

#![deny(missing_docs)]

pub mod glsl;
pub mod hlsl;
pub mod metal;
pub mod scalars;
