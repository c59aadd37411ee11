//! Translates SPIR-V to DXIL's instructions.
//!
//! Each folder keeps its own state, and uses only the folders above it in this list:
//!
//! - `prelude`: the SPIR-V and LLVM names that most files use.
//! - `context`: the module, the code builder, the types, and what each id has become.
//! - `math`: the instructions that need only their operands.
//! - `memory`: the variables that the shader owns, and the payloads that it shares.
//! - `resources`: buffers, images and samplers.
//! - `signatures`: inputs and outputs.
//! - `body`: walks the entry point's blocks, and sends each instruction to one of the above.
//! - `stages`: the code that each stage needs around that body.

mod body;
mod context;
mod math;
mod memory;
mod prelude;
mod resources;
mod signatures;
mod stages;

use std::ops::Range;

use self::body::Lowering;
use self::context::Context;
use self::prelude::*;
use self::stages::EntryPoint;
use crate::llvm::Module;
use crate::shader::Program;
use crate::{Conventions, Options};

/// How to lower a hull or mesh shader. The fallback is for code whose direct form would break one
/// of Direct3D's rules; `stages/hull.rs` and `stages/mesh.rs` describe both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Direct,
    Fallback,
}

pub struct Lowered {
    pub program: Program,
    pub warnings: Vec<String>,
    /// The sizes in bytes of the largest ray payload and of the hit attributes.
    pub ray_sizes: [u32; 2],
    /// The indices of the values in a hull shader that its other function computes too.
    pub repeated: Range<usize>,
    /// Whether a mesh shader uses its outputs in a way that only the fallback form allows.
    pub needs_fallback: bool,
}

pub fn lower(spirv: &Spirv, options: &Options, form: Form) -> Result<Lowered> {
    let code = Builder::new(Module::default());
    let cx = Context::new(spirv, options, &code, stages::of(spirv)?)?;
    let mut lowering = Lowering::new(cx, form)?;
    let EntryPoint { functions, ray_sizes, repeated } =
        stages::entry_point(&mut lowering).map_err(|error| lowering.locate(error))?;

    let Lowering { cx, memory, resources, signatures, sources, .. } = lowering;
    let (stage, warnings) = (cx.stage, cx.into_warnings());
    let needs_fallback = signatures.needs_fallback();
    let [inputs, outputs, patch] = signatures.finish();
    let (resources, handles) = resources.finish();
    let program = Program {
        stage,
        minor: options.shader_model_minor,
        wave_size: options.wave_size,
        module: code.into_module(),
        functions,
        inputs,
        outputs,
        patch,
        has_narrow_payload: memory.has_narrow_payload(),
        has_minimum_precision: false,
        sources: if options.debug { sources.files } else { Vec::new() },
        resources,
        handles,
    };
    Ok(Lowered { program, warnings, ray_sizes, repeated, needs_fallback })
}

/// The size of the payload that a task or mesh shader states, unless it is told another.
pub fn task_payload_size(spirv: &Spirv, conventions: Conventions) -> Result<u32> {
    let (code, options) = (Builder::new(Module::default()), Options::alone(conventions));
    let mut cx = Context::new(spirv, &options, &code, stages::of(spirv)?)?;
    math::declare_globals(&mut cx)?;
    let variable = memory::sole_variable(&cx, StorageClass::TaskPayloadWorkgroupEXT);
    let ty = variable.map(|it| memory::Memory::default().payload_type(&cx, "Payload", it));
    Ok(stages::stated_payload_size(&cx, ty.transpose()?.map_or(0, |ty| code.size_of(ty))))
}
