//! Writes a signed DXIL container from SPIR-V.
//!
//! The caller has validated the module, left one entry point in it, inlined every call, frozen
//! every specialisation constant and decided where each resource lives. This crate only writes
//! the code. It is an inner part of bake, and its items may change in any release.

mod container;
mod error;
mod llvm;
mod lower;
mod options;
pub mod read;
mod shader;

use bake_interface::Register;
use bake_spirv::Spirv;

pub use container::symbols::is_pdb;
pub use container::{Symbols, read_fields};
pub use error::Error;
use error::unsupported;
pub use lower::task_payload_size;
use lower::{Form, Lowered};
pub use options::{Binding, Conventions, Options, Slot, Supplied};
pub use shader::{Field, Interpolation, SystemValue};

/// The version of DXC's validator whose rules the flags and container parts follow.
pub const VALIDATOR_VERSION: (u32, u32) = (1, 8);

/// A signed container, and what the host must know of it.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub container: Vec<u8>,
    /// Whether the code reads the constant buffer at [`Options::draw_parameters`].
    pub reads_draw_parameters: bool,
    /// Whether the code indexes the resource heap, as it does to follow a buffer address.
    pub indexes_resource_heap: bool,
    /// Below shader model 6.6: the unbounded ranges through which the code reaches the heaps.
    pub heap_ranges: Vec<Register>,
    /// The size in bytes of the largest ray payload that the code is given or passes on.
    pub payload_size: u32,
    /// The size in bytes of the hit attributes that the code is given or reports.
    pub attribute_size: u32,
    /// The names of the feature flags that are set.
    pub features: Vec<&'static str>,
    /// Where Direct3D cannot do what the shader says, and what it does instead.
    pub warnings: Vec<String>,
}

/// Translates the module's one entry point. The same input always gives the same bytes.
pub fn write(spirv: &Spirv, options: &Options) -> Result<Output, Error> {
    let mut lowered = finished(spirv, options, Form::Direct)?;
    if lowered.is_none() {
        lowered = finished(spirv, options, Form::Fallback)?;
    }
    let Some(lowered) = lowered else {
        return unsupported(
            "a tessellation control shader whose control points and patch outputs both depend on \
             memory that it writes",
        );
    };
    let Lowered { mut program, warnings, ray_sizes: [payload_size, attribute_size], .. } = lowered;
    program.use_minimum_precision();
    program.check_limits()?;
    program.drop_unused_resources();
    let features = shader::Features::of(&program)?;
    Ok(Output {
        container: container::write(&mut program, &features),
        reads_draw_parameters: program.binds(options.draw_parameters),
        indexes_resource_heap: features.uses_resource_heap(),
        heap_ranges: program.heap_ranges().collect(),
        payload_size,
        attribute_size,
        features: features.names,
        warnings,
    })
}

/// The program with its final code, unless that breaks one of Direct3D's rules in this form.
fn finished(spirv: &Spirv, options: &Options, form: Form) -> Result<Option<Lowered>, Error> {
    let mut lowered = lower::lower(spirv, options, form)?;
    let program = &mut lowered.program;
    let unrepeatable = program.drop_effects(&lowered.repeated);
    for function in &mut program.functions {
        llvm::optimise(&mut program.module, function);
        if !llvm::every_block_can_return(function) {
            return unsupported("a loop that never ends");
        }
        if let shader::Stage::Hull(_) = program.stage {
            llvm::decide_idle_branches(&mut program.module, function);
            llvm::optimise(&mut program.module, function);
        }
    }
    program.settle_signatures();
    let follows_rules = !lowered.needs_fallback
        && program.instructions().all(|(value, _)| !unrepeatable.contains(&value))
        && program.follows_mesh_rules();
    Ok(follows_rules.then_some(lowered))
}
