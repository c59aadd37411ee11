//! Writes a signed DXIL container from SPIR-V.
//!
//! The caller has validated the module, left one entry point in it, inlined every call, frozen
//! every specialisation constant and decided where each resource lives. This crate only spells
//! that out. It is an inner part of bake, and its items may change in any release.

mod container;
mod error;
mod llvm;
mod lower;
mod options;
mod shader;

pub use container::sign;
pub use error::Error;
use lower::{Form, Lowered};
pub use options::{Binding, Meaning, Normalisation, Options, Slot};

/// A signed container, and what the host must know of it.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub container: Vec<u8>,
    /// Whether the code reads the constant buffer at [`Options::draw_parameters`].
    pub reads_draw_parameters: bool,
    /// Whether the code indexes the resource heap, as it does to follow a buffer address.
    pub indexes_resource_heap: bool,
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
pub fn write(module: &rspirv::dr::Module, options: &Options) -> Result<Output, Error> {
    let lowered = match finished(module, options, Form::Direct)? {
        Some(lowered) => lowered,
        None => finished(module, options, Form::Fallback)?.ok_or_else(|| Error::Unsupported {
            what: "a tessellation control shader whose control points and patch outputs both \
                   depend on memory that it writes"
                .into(),
            line: None,
        })?,
    };
    let Lowered { mut shader, warnings, ray_sizes: [payload_size, attribute_size], .. } = lowered;
    shader.check_limits()?;
    shader.drop_unused_resources();
    let features = shader::Features::of(&shader)?;
    Ok(Output {
        container: container::write(&mut shader, &features),
        reads_draw_parameters: shader.binds(options.draw_parameters),
        indexes_resource_heap: features.uses_resource_heap(),
        payload_size,
        attribute_size,
        features: features.names,
        warnings,
    })
}

/// The shader with its final code, unless that breaks one of Direct3D's rules in this form.
fn finished(
    module: &rspirv::dr::Module,
    options: &Options,
    form: Form,
) -> Result<Option<Lowered>, Error> {
    let mut lowered = lower::lower(module, options, form)?;
    let shader = &mut lowered.shader;
    let unrepeatable = shader.drop_effects(&lowered.repeated);
    for function in &mut shader.functions {
        llvm::optimise(&mut shader.module, function);
        if !llvm::every_block_can_return(function) {
            return Err(Error::Unsupported { what: "a loop that never ends".into(), line: None });
        }
        if let shader::Stage::Hull(_) = shader.stage {
            llvm::decide_idle_branches(&mut shader.module, function);
            llvm::optimise(&mut shader.module, function);
        }
    }
    shader.settle_signatures();
    let holds = !lowered.needs_fallback
        && shader.instructions().all(|(value, _)| !unrepeatable.contains(&value))
        && shader.follows_mesh_rules();
    Ok(holds.then_some(lowered))
}
