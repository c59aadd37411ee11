//! Steps 1 and 2, from files to SPIR-V.

mod builtin_refusals;
mod diagnostics;
mod glsl;
mod hlsl;
mod hlsl_differences;
mod includes;
mod project;
mod read_back;
mod registers;
mod spirv_sources;
