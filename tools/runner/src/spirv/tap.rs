//! Copies the outputs of a hull, task or mesh shader to a buffer, which transform feedback cannot.
//!
//! Each store to an output or a task's payload gains a second store, to the part of the buffer that
//! belongs to the patch or group. Nothing is removed or reordered.

use std::collections::{BTreeMap, HashMap};

use rspirv::dr::{InsertPoint, Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, ExecutionModel, Op, StorageClass, Word};

use super::writer::{Words, Writer};
use super::{Shape, Types, interface};
use crate::error::{Error, Result, unsupported};
use crate::number::{Encoding, Kind};

/// Each part starts with the counts of vertices and primitives, or of the groups launched.
pub const COUNTS: u32 = 3;

pub struct Tapped {
    pub module: Module,
    /// The words in one part.
    pub stride: u32,
    /// Each variable's first word in a part, and what it holds.
    pub variables: BTreeMap<Word, (u32, Shape)>,
}

/// Where a pointer leads: past a number of words, and past each index times its stride.
#[derive(Clone)]
struct Path {
    words: u32,
    indices: Vec<(Word, u32)>,
    shape: Shape,
}

struct Tap {
    writer: Writer,
    types: Types,
    words: Words,
    paths: HashMap<Word, Path>,
    /// The variable that tells the parts apart, and the size of its grid if it is a vector.
    part: (Word, Word, Option<[u32; 2]>),
    stride: u32,
}

/// `groups` is the size of a task or mesh shader's dispatch.
pub fn tap(module: Module, binding: u32, groups: Option<[u32; 3]>) -> Result<Tapped> {
    let types = Types::new(&module);
    let class = match super::model(&module) {
        Some(ExecutionModel::TaskEXT) => StorageClass::TaskPayloadWorkgroupEXT,
        _ => StorageClass::Output,
    };
    let (mut stride, mut variables, mut paths) = (COUNTS, BTreeMap::new(), HashMap::new());
    for variable in types.variables(class) {
        let shape = types.held_by(variable)?;
        variables.insert(variable, (stride, shape.clone()));
        let words = stride;
        stride += shape.words();
        paths.insert(variable, Path { words, indices: Vec::new(), shape });
    }

    let (builtin, width) = groups.map_or((BuiltIn::PrimitiveId, 1), |_| (BuiltIn::WorkgroupId, 3));
    let inputs = interface(&module, StorageClass::Input)?.builtins;
    let lists_all_globals = module.header.as_ref().is_some_and(|it| it.version() >= (1, 4));
    let mut writer = Writer::amend(module);
    writer.code.extension("SPV_KHR_storage_buffer_storage_class");
    let words = writer.words(binding)?;
    let (variable, ty) = match inputs.iter().find(|slot| slot.builtin == Some(builtin)) {
        Some(slot) => {
            writer.interface.push((slot.owner.0, StorageClass::Input));
            (slot.owner.0, writer.numbers(slot.encoding, width))
        }
        None => {
            let ty = writer.numbers(Encoding::U32, width);
            let variable = writer.global(StorageClass::Input, ty, None)?;
            let decoration = rspirv::spirv::Decoration::BuiltIn;
            writer.code.decorate(variable, decoration, [Operand::BuiltIn(builtin)]);
            (variable, ty)
        }
    };

    let part = (variable, ty, groups.map(|[x, y, _]| [x, y]));
    let mut tap = Tap { writer, types, words, paths, part, stride };
    tap.rewrite()?;
    let Writer { code, interface, .. } = tap.writer;
    let mut module = code.module();
    for entry in &mut module.entry_points {
        for &(variable, class) in &interface {
            let variable = Operand::IdRef(variable);
            if (lists_all_globals || class == StorageClass::Input)
                && !entry.operands.contains(&variable)
            {
                entry.operands.push(variable);
            }
        }
    }
    Ok(Tapped { module, stride, variables })
}

impl Tap {
    fn rewrite(&mut self) -> Result<()> {
        for function in 0..self.writer.code.module_ref().functions.len() {
            self.writer.code.select_function(Some(function))?;
            for block in 0..self.writer.code.module_ref().functions[function].blocks.len() {
                self.writer.code.select_block(Some(block))?;
                let block = &mut self.writer.code.module_mut().functions[function].blocks[block];
                for instruction in std::mem::take(&mut block.instructions) {
                    self.visit(instruction)?;
                }
            }
        }
        Ok(())
    }

    fn visit(&mut self, instruction: Instruction) -> Result<()> {
        let ids: Vec<Word> = instruction.operands.iter().filter_map(Operand::id_ref_any).collect();
        let path = ids.first().and_then(|pointer| self.paths.get(pointer)).cloned();
        let (class, result) =
            (instruction.class, instruction.result_id.zip(instruction.result_type));
        if let Op::SetMeshOutputsEXT | Op::EmitMeshTasksEXT = class.opcode {
            for (words, &count) in (0..COUNTS).zip(&ids) {
                let shape = Shape::Scalar(Kind::Unsigned);
                self.copy(&Path { words, indices: Vec::new(), shape }, count)?;
            }
        }
        self.writer.code.insert_into_block(InsertPoint::End, instruction)?;
        match (class.opcode, path, result) {
            (Op::AccessChain | Op::InBoundsAccessChain, Some(path), Some((id, _))) => {
                let path = self.follow(path, &ids[1..])?;
                self.paths.insert(id, path);
            }
            (Op::Store, Some(path), _) => self.copy(&path, ids[1])?,
            (_, Some(path), Some((_, ty))) if class.opname.starts_with("Atomic") => {
                let value = self.writer.code.load(ty, None, ids[0], None, [])?;
                self.copy(&path, value)?;
            }
            (Op::Load | Op::EmitMeshTasksEXT, ..) => {}
            _ if ids.iter().any(|id| self.paths.contains_key(id))
                && class.opcode != Op::ExtInst =>
            {
                return unsupported(format!("a shader that hands an output to Op{}", class.opname));
            }
            _ => {}
        }
        Ok(())
    }

    fn follow(&self, mut path: Path, indices: &[Word]) -> Result<Path> {
        let malformed = || Error::Input("an access chain is malformed".into());
        for &index in indices {
            let parts = path.shape.parts();
            let part = if let Shape::Struct(_) = path.shape {
                let member = self.types.constant(index).ok_or_else(malformed)? as usize;
                path.words += parts.iter().take(member).map(|it| it.words()).sum::<u32>();
                parts.get(member)
            } else {
                path.indices.extend(parts.first().map(|part| (index, part.words())));
                parts.first()
            };
            path.shape = (*part.ok_or_else(malformed)?).clone();
        }
        Ok(path)
    }

    fn copy(&mut self, path: &Path, value: Word) -> Result<()> {
        let (writer, (variable, ty, grid)) = (&mut self.writer, self.part);
        let mut part = writer.code.load(ty, None, variable, None, [])?;
        if let Some(grid) = grid {
            let unsigned = writer.numbers(Encoding::U32, 3);
            let id = writer.code.bitcast(unsigned, None, part)?;
            part = writer.flatten(id, grid)?;
        }
        let mut at = writer.uint(0);
        for &(index, stride) in [(part, self.stride)].iter().chain(&path.indices) {
            at = writer.offset(index, stride, at)?;
        }
        writer.store(self.words, (at, path.words), &path.shape, value)
    }
}
