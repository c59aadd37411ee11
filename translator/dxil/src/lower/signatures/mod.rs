//! Inputs and outputs, and the signatures that declare them to Direct3D.
//!
//! Where the caller gives a packed signature, varyings are found in it by semantic: see `packed`.
//! Otherwise rows are fixed by location, so that stages which were baked apart link. Each location
//! is then one element that starts at column 0, however many variables share it.

mod built_ins;
mod elements;
mod inputs;
mod leaves;
mod mesh;
mod outputs;
mod packed;
mod patch;

use self::elements::Distances;
pub use self::inputs::InputReader;
pub use self::leaves::{Leaf, indices, interface, leaves_of, point_array};
pub use self::mesh::{LINES, TRIANGLES, is_of_primitive};
pub use self::outputs::Output;
pub use self::patch::PIPELINE;
use super::prelude::*;
use crate::shader::Signature;

#[derive(Default)]
pub struct Signatures {
    inputs: Signature,
    outputs: Signature,
    /// The patch constants, or a mesh shader's outputs for each primitive.
    patch: Signature,
    input_distances: Distances,
    /// The distances that a hull or mesh shader writes, or that a domain shader is given.
    output_distances: Distances,
    /// The leaves of each variable that an `InputPlace` points into.
    leaves: FxHashMap<Id, Vec<Leaf>>,
    /// The value of `gl_InvocationID` while a hull shader is lowered for one invocation at a time.
    pub invocation: Option<u32>,
    needs_fallback: bool,
}

impl Signatures {
    /// Whether a mesh shader has read an output, or stored only a part of a primitive's indices.
    pub fn needs_fallback(&self) -> bool {
        self.needs_fallback
    }

    /// The input, output and patch signatures.
    pub fn finish(self) -> [Signature; 3] {
        [self.inputs, self.outputs, self.patch]
    }
}
