//! What Direct3D 12 and its tools ask of DXIL beyond the validator's rules.

mod linking;
mod symbols;
