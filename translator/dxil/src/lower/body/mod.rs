//! Lowers the entry point's function: its blocks, its variables and each of its instructions.

mod atomic;
mod breaks;
mod choice;
mod flow;
mod instruction;
mod ray_query;
mod variables;

pub use self::flow::Position;
use super::Form;
use super::context::Context;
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
    pub form: Form,
    /// The global `dx.break.cond`, once a loop needs it.
    break_condition: Option<Value>,
    /// The `OpString` that names the current source file, and the line in it.
    line: Option<(Id, u32)>,
}

/// Lowers the instructions that only one stage has, such as `OpEmitVertex`, and refuses any other.
pub type StageOps<'a> = dyn FnMut(&mut Lowering, &Instruction) -> Result<()> + 'a;

impl<'a> Lowering<'a> {
    pub fn new(cx: Context<'a>, form: Form) -> Self {
        let (memory, resources, signatures) = Default::default();
        Self { cx, memory, resources, signatures, form, break_condition: None, line: None }
    }

    pub fn input_reader(&mut self) -> InputReader<'_> {
        let Self { cx, memory, resources, signatures, .. } = self;
        InputReader { cx, signatures, resources, memory }
    }

    /// Adds the current source line to a refusal.
    pub fn locate(&self, mut error: Error) -> Error {
        if let (Error::Unsupported { line, .. }, Some((file, number))) = (&mut error, self.line) {
            *line = self.cx.spirv.string(file).ok().map(|file| (file.into(), number));
        }
        error
    }
}
