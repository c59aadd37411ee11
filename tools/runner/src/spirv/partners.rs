//! The stages that a graphics shader needs beside it.

use rspirv::dr::{InsertPoint, Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass, Word,
};

use super::writer::Writer;
use super::{Shape, Slot};
use crate::error::Result;
use crate::number::{Encoding, Number};

/// An output, and its components for each vertex.
pub type Feed = (Slot, Vec<Vec<Number>>);

fn writer_for(outputs: &[Feed], capabilities: &[Capability]) -> Result<Writer> {
    let is_narrow = outputs.iter().any(|(slot, _)| slot.encoding.size == 2);
    let narrow = [Capability::Float16, Capability::Int16, Capability::StorageInputOutput16];
    Writer::new(&[capabilities, if is_narrow { &narrow } else { &[] }].concat())
}

impl Writer {
    fn output(&mut self, slot: &Slot, ty: Word) -> Result<Word> {
        let output = self.global(StorageClass::Output, ty, None)?;
        let code = &mut self.code;
        if let Some(builtin) = slot.builtin {
            code.decorate(output, Decoration::BuiltIn, [Operand::BuiltIn(builtin)]);
        } else {
            code.decorate(output, Decoration::Location, [Operand::LiteralBit32(slot.location)]);
            code.decorate(output, Decoration::Component, [Operand::LiteralBit32(slot.component)]);
        }
        if slot.patch {
            code.decorate(output, Decoration::Patch, []);
        }
        Ok(output)
    }

    /// The type and the value of an array that holds all of a feed.
    fn table(&mut self, (slot, values): &Feed) -> (Word, Word) {
        let (ty, length) =
            (self.numbers(slot.encoding, slot.width), self.uint(values.len() as u32));
        let rows: Vec<Word> = values.iter().map(|row| self.constant(slot.encoding, row)).collect();
        let array = self.code.type_array(ty, length);
        (array, self.code.constant_composite(array, rows))
    }

    fn pick(&mut self, feed: &Feed, vertex: Word) -> Result<Word> {
        let (ty, (array, rows)) = (self.numbers(feed.0.encoding, feed.0.width), self.table(feed));
        let table = self.global(StorageClass::Private, array, Some(rows))?;
        let pointer = self.code.type_pointer(None, StorageClass::Private, ty);
        let element = self.code.access_chain(pointer, None, table, [vertex])?;
        Ok(self.code.load(ty, None, element, None, [])?)
    }

    fn modes(&mut self, modes: &[ExecutionMode]) {
        modes.iter().for_each(|&mode| self.code.execution_mode(self.main, mode, []));
    }
}

pub fn vertex(outputs: &[Feed]) -> Result<Vec<u32>> {
    let mut writer = writer_for(outputs, &[])?;
    let vertex = writer.load_builtin(BuiltIn::VertexIndex, Encoding::U32, 1)?;
    for feed in outputs {
        let ty = writer.numbers(feed.0.encoding, feed.0.width);
        let (output, value) = (writer.output(&feed.0, ty)?, writer.pick(feed, vertex)?);
        writer.code.store(output, value, None, [])?;
    }
    writer.finish(ExecutionModel::Vertex)
}

/// A patch's output has one row, and a tessellation level a row for each number.
pub fn hull(outputs: &[Feed], vertices: u32, modes: &[ExecutionMode]) -> Result<Vec<u32>> {
    let capabilities = [Capability::Tessellation, Capability::TessellationPointSize];
    let mut writer = writer_for(outputs, &capabilities)?;
    writer.code.execution_mode(writer.main, ExecutionMode::OutputVertices, [vertices]);
    writer.modes(modes);
    let vertex = writer.load_builtin(BuiltIn::InvocationId, Encoding::U32, 1)?;
    for feed @ (slot, values) in outputs {
        let (ty, (array, rows)) = (writer.numbers(slot.encoding, slot.width), writer.table(feed));
        let (target, value) = match (slot.patch, slot.builtin) {
            (true, Some(_)) => (writer.output(slot, array)?, rows),
            (true, None) => (writer.output(slot, ty)?, writer.constant(slot.encoding, &values[0])),
            (false, _) => {
                let output = writer.output(slot, array)?;
                let pointer = writer.code.type_pointer(None, StorageClass::Output, ty);
                let element = writer.code.access_chain(pointer, None, output, [vertex])?;
                (element, writer.pick(feed, vertex)?)
            }
        };
        writer.code.store(target, value, None, [])?;
    }
    writer.finish(ExecutionModel::TessellationControl)
}

/// It does nothing.
pub fn domain(modes: &[ExecutionMode]) -> Result<Vec<u32>> {
    let mut writer = Writer::new(&[Capability::Tessellation])?;
    writer.modes(modes);
    writer.finish(ExecutionModel::TessellationEvaluation)
}

/// It gives each of these groups the same payload.
pub fn task(groups: [u32; 3], shape: &Shape, payload: &[u32]) -> Result<Vec<u32>> {
    let mut writer = Writer::new(&[Capability::MeshShadingEXT])?;
    writer.code.execution_mode(writer.main, ExecutionMode::LocalSize, [1, 1, 1]);
    let ty = writer.ty(shape);
    let variable = writer.global(StorageClass::TaskPayloadWorkgroupEXT, ty, None)?;
    let value = writer.compose(shape, 0, &mut |writer, index, kind| {
        let bits = writer.uint(payload[index as usize]);
        writer.unpack(bits, kind)
    })?;
    writer.code.store(variable, value, None, [])?;
    let [x, y, z] = groups.map(|count| writer.uint(count));
    let operands = [x, y, z, variable].map(Operand::IdRef).to_vec();
    let emit = Instruction::new(Op::EmitMeshTasksEXT, None, None, operands);
    writer.code.insert_into_block(InsertPoint::End, emit)?;
    writer.code.select_block(None)?;
    writer.finish(ExecutionModel::TaskEXT)
}

/// It draws nothing.
pub fn mesh() -> Result<Vec<u32>> {
    let mut writer = Writer::new(&[Capability::MeshShadingEXT])?;
    let (main, zero) = (writer.main, writer.uint(0));
    writer.code.execution_mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
    writer.code.execution_mode(main, ExecutionMode::OutputVertices, [3]);
    writer.code.execution_mode(main, ExecutionMode::OutputPrimitivesEXT, [1]);
    writer.modes(&[ExecutionMode::OutputTrianglesEXT]);
    writer.code.set_mesh_outputs_ext(zero, zero)?;
    writer.finish(ExecutionModel::MeshEXT)
}
