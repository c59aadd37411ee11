//! Changes to a valid module, one a file. A pass that one back end alone needs is in its folder.

pub mod bindless;
pub mod byte_access;
pub mod constant_operations;
pub mod d3d_builtins;
pub mod d3d_nan;
pub mod flat_arrays;
pub mod flip_y;
pub mod gather_offsets;
pub mod isolate;
pub mod limits;
pub mod linkage;
mod long_blocks;
pub mod loops;
pub mod matrix_padding;
pub mod non_uniform;
pub mod packing;
pub mod prune;
pub mod retype;
pub mod runner;
pub mod schedule;
pub mod specialise;
pub mod ssa;
pub mod strip;
pub mod table_start;
pub mod tools;
pub mod validate;
