//! Changes to a valid module, one a file. `optimise` and `emit` hold their order.

pub mod array_extracts;
pub mod bindless;
pub mod byte_access;
pub mod d3d_builtins;
pub mod d3d_nan;
pub mod flat_arrays;
pub mod flip_y;
pub mod gather_offsets;
pub mod image_fetch;
pub mod isolate;
pub mod kill;
pub mod late_kill;
pub mod limits;
pub mod linkage;
pub mod matrix_padding;
pub mod non_uniform;
pub mod packing;
pub mod prune;
pub mod retype;
pub mod schedule;
pub mod signed_modulo;
pub mod specialise;
pub mod strip;
pub mod table_start;
pub mod wave_loops;
pub mod workgroup_size;
