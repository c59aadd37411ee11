//! Lowers the entry point's function: its blocks, its variables and each of its instructions.

mod atomic;
mod breaks;
mod choice;
mod flow;
mod hints;
mod instruction;
mod ray_query;
mod variables;

pub use self::flow::Position;
use super::Form;
use super::context::{Context, Sources};
use super::memory::Memory;
use super::prelude::*;
use super::resources::Resources;
use super::signatures::{InputReader, Signatures};
use crate::Error;

/// The state of each topic. Only this folder and the stages need all of them.
pub struct Lowering<'a> {
    pub cx: Context<'a>,
    pub memory: Memory,
    pub resources: Resources,
    pub signatures: Signatures,
    pub sources: Sources,
    pub form: Form,
    /// The global `dx.break.cond`, once a loop needs it.
    break_condition: Option<Value>,
}

/// Lowers the instructions that only one stage has, such as `OpEmitVertex`, and refuses any other.
pub type StageOps<'a> = dyn FnMut(&mut Lowering, &Instruction) -> Result<()> + 'a;

impl<'a> Lowering<'a> {
    pub fn new(cx: Context<'a>, form: Form) -> Result<Self> {
        let (memory, resources, signatures) = Default::default();
        let sources = Sources::of(cx.spirv)?;
        Ok(Self { cx, memory, resources, signatures, sources, form, break_condition: None })
    }

    pub fn input_reader(&mut self) -> InputReader<'_> {
        let Self { cx, memory, resources, signatures, .. } = self;
        InputReader { cx, signatures, resources, memory }
    }

    /// Adds the current source line to a refusal.
    pub fn locate(&self, mut error: Error) -> Error {
        if let (Error::Unsupported { line, .. }, Some(at)) = (&mut error, self.cx.code.line.get()) {
            *line = Some((self.sources.files[at.file as usize].name.clone(), at.number));
        }
        error
    }
}
