//! Bakes shaders with the `bake` binary, runs them on lavapipe and checks the numbers.
//!
//! Every expected number is worked out from the shader's source, never copied from a run.

mod aliases;
mod assembled;
mod builtin_compiler;
mod cases;
mod comparison;
mod compute;
mod direct3d;
mod dxc_faults;
mod generated;
mod graphics;
mod harness;
mod hlsl_cases;
mod hlsl_meaning;
mod hlsl_read_back;
mod layouts;
mod linking;
mod meaning;
mod meshes;
mod metal;
mod metal_addresses;
mod metal_cubes;
mod metal_judge;
mod metal_lanes;
mod metal_tessellation;
mod optimiser;
mod primitives;
mod rays;
mod rewritten;
mod scalars;
mod spelled_out;
mod tables;
mod wave_loops;
