//! Rewrites the instructions inside functions.

use std::mem;

use hashbrown::HashMap;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Op, SelectionControl, StorageClass};

use crate::{HasId, Id, Inst, Maybe, Missing, Result, Spirv, TypeId};
use crate::{definition, effect, ids, label, literal};

/// Writes instructions at one point in a function.
pub struct Code<'a> {
    /// The module, without its functions.
    pub spirv: &'a mut Spirv,
    block: Vec<Instruction>,
    prologue: Vec<Instruction>,
    types: HashMap<Id, TypeId>,
}

impl Spirv {
    /// Replaces each instruction with what `rewrite` writes for it, followed by what it returns.
    /// A value is met before its uses, other than those by `OpPhi`.
    pub fn try_rewrite<E>(
        &mut self,
        mut rewrite: impl FnMut(&mut Code, Instruction) -> Result<Option<Instruction>, E>,
    ) -> Result<(), E> {
        let mut functions = mem::take(&mut self.module.functions);
        let all = functions.iter().flat_map(|function| function.all_inst_iter());
        // Collected first, so that the map is made at its whole size.
        let types = Vec::from_iter(all.filter_map(|inst| inst.id().ok().zip(inst.ty().ok())));
        let types = HashMap::from_iter(types);
        let mut code = Code { spirv: self, block: Vec::new(), prologue: Vec::new(), types };
        for function in &mut functions {
            for block in &mut function.blocks {
                code.block.reserve(block.instructions.len());
                for inst in mem::take(&mut block.instructions) {
                    let kept = rewrite(&mut code, inst)?;
                    code.block.extend(kept);
                }
                block.instructions = mem::take(&mut code.block);
            }
            if let Some(first) = function.blocks.first_mut() {
                let last = first.instructions.iter().rposition(|inst| inst.op() == Op::Variable);
                let start = last.map_or(0, |at| at + 1);
                first.instructions.splice(start..start, code.prologue.drain(..));
            }
        }
        self.module.functions = functions;
        Ok(())
    }

    /// Makes a new function the entry point. `write` writes its body, and is given a function that
    /// writes a call of the old entry point.
    pub fn wrap_entry<E: From<Missing>>(
        &mut self,
        write: impl FnOnce(&mut Code, &dyn Fn(&mut Code)) -> Result<(), E>,
    ) -> Result<(), E> {
        let (old, new, start) = (self.entry_function()?, self.new_id(), self.new_id());
        let def = self.functions_by_id().get(&old).and_then(|it| it.def.clone());
        let def = def.ok_or(Missing("the entry point's function"))?;
        let void = def.ty()?;
        let (block, types) = (vec![label(start)], HashMap::new());
        let mut code = Code { spirv: self, block, prologue: Vec::new(), types };
        write(&mut code, &|code| _ = code.value(Op::FunctionCall, void, ids([old])))?;
        code.effect(Op::Return, Vec::new());
        let blocks = code.block.chunk_by(|_, next| next.op() != Op::Label);
        let blocks =
            blocks.map(|it| Block { label: Some(it[0].clone()), instructions: it[1..].into() });
        let function = Function {
            def: Some(Instruction { result_id: Some(new.0), ..def }),
            end: Some(effect(Op::FunctionEnd, Vec::new())),
            parameters: Vec::new(),
            blocks: blocks.collect(),
        };
        self.module.functions.push(function);
        for inst in self.module.entry_points.iter_mut().chain(&mut self.module.execution_modes) {
            inst.replace_ids(|id| if id == old { new } else { id });
        }
        Ok(())
    }
}

impl Code<'_> {
    pub fn type_of(&self, value: impl Maybe<Id>) -> Result<TypeId> {
        let global = || self.spirv.global(value).ok_or(Missing("a value"))?.ty();
        self.types.get(&value.found()?).copied().map_or_else(global, Ok)
    }

    /// Writes at the start of the current function, where every block sees the result.
    pub fn at_start<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        mem::swap(&mut self.block, &mut self.prologue);
        let result = write(self);
        mem::swap(&mut self.block, &mut self.prologue);
        result
    }

    /// Writes code that runs only if `condition` holds. It adds blocks, which only
    /// [`Spirv::wrap_entry`] allows.
    pub fn when<T>(&mut self, condition: Id, write: impl FnOnce(&mut Self) -> T) -> T {
        let (inside, after) = (self.spirv.new_id(), self.spirv.new_id());
        self.effect(Op::SelectionMerge, vec![after.into(), SelectionControl::NONE.into()]);
        self.effect(Op::BranchConditional, ids([condition, inside, after]));
        self.block.push(label(inside));
        let result = write(self);
        self.effect(Op::Branch, ids([after]));
        self.block.push(label(after));
        result
    }

    pub fn effect(&mut self, op: Op, operands: Vec<Operand>) {
        self.block.push(effect(op, operands));
    }

    pub fn value(&mut self, op: Op, ty: TypeId, operands: Vec<Operand>) -> Id {
        let id = self.spirv.new_id();
        self.types.insert(id, ty);
        self.block.push(definition(op, ty, id, operands));
        id
    }

    /// Makes the value written last stand for `id`, whose own instruction is gone. Nothing may
    /// refer to that value yet.
    pub fn define_last_as(&mut self, id: Id) {
        if let Some(last) = self.block.last_mut() {
            last.result_id = Some(id.0);
            self.types.extend(last.ty().map(|ty| (id, ty)));
        }
    }

    pub fn load(&mut self, ty: TypeId, pointer: Id) -> Id {
        self.value(Op::Load, ty, ids([pointer]))
    }

    /// A pointer to a `pointee`: `path` is a pointer followed by indices.
    pub fn chain(
        &mut self,
        class: StorageClass,
        pointee: TypeId,
        path: impl IntoIterator<Item = Id>,
    ) -> Id {
        let ty = self.spirv.pointer_type(class, pointee);
        self.value(Op::AccessChain, ty, ids(path))
    }

    pub fn extract(&mut self, ty: TypeId, composite: Id, index: u32) -> Id {
        self.value(Op::CompositeExtract, ty, vec![composite.into(), literal(index)])
    }

    /// An operation on 32-bit integers.
    pub fn uint_op(&mut self, op: Op, left: Id, right: Id) -> Id {
        let ty = self.spirv.uint_type();
        self.value(op, ty, ids([left, right]))
    }

    /// The same with a constant on the right. Nothing is written if that constant changes nothing.
    pub fn uint_op_by(&mut self, op: Op, left: Id, right: u32) -> Id {
        if right == u32::from(matches!(op, Op::IMul | Op::UDiv)) {
            return left;
        }
        let right = self.spirv.uint(right);
        self.uint_op(op, left, right)
    }

    /// Converts an index of any integer type to 32 bits.
    pub fn narrow(&mut self, index: Id) -> Id {
        match self.spirv.scalar_of(self.type_of(index)) {
            Some(scalar) if scalar.size() != 4 => {
                let ty = self.spirv.uint_type();
                self.value(Op::SConvert, ty, ids([index]))
            }
            _ => index,
        }
    }
}
