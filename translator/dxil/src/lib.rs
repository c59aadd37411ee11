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
pub use options::{Binding, Meaning, Normalisation, Options, Slot};

/// A signed container, and what the host must know of it.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub container: Vec<u8>,
    /// Whether the code reads the constant buffer at [`Options::draw_parameters`].
    pub reads_draw_parameters: bool,
    /// The names of the feature flags that are set.
    pub features: Vec<&'static str>,
    /// Where Direct3D cannot do what the shader says, and what it does instead.
    pub warnings: Vec<String>,
}

/// Translates the module's one entry point. The same input always gives the same bytes.
pub fn write(module: &rspirv::dr::Module, options: &Options) -> Result<Output, Error> {
    let lower::Lowered { mut shader, warnings } = lower::lower(module, options)?;
    for function in &mut shader.functions {
        llvm::optimise(&mut shader.module, function);
        if !llvm::every_block_can_return(function) {
            return Err(Error::Unsupported { what: "a loop that never ends".into(), line: None });
        }
    }
    shader.settle_signatures();
    shader.drop_unused_resources();
    let features = shader::Features::of(&shader)?;
    Ok(Output {
        container: container::write(&mut shader, &features),
        reads_draw_parameters: shader.binds(options.draw_parameters),
        features: features.names,
        warnings,
    })
}
