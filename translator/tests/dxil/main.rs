//! The DXIL writer, judged by the validator inside DXC. `baker/tests/execution` checks its numbers.

mod addresses;
mod direct;
mod features;
mod geometry;
mod harness;
mod hints;
mod mesh;
mod packing;
mod ray_tracing;
mod refusals;
mod root_constants;
mod signatures;
mod structured;
mod tessellation;
mod wave_loops;
