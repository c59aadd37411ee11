//! SPIRV-Cross writes a value's expression where the value is used, and misses some of the writes
//! that come between. So each value that such a write could change goes through a variable.
//!
//! ```text
//! %old = OpLoad %first             %old = OpLoad %first
//!                                  OpStore %kept %old
//! OpStore %first %new        ->    OpStore %first %new
//! OpStore %second %old             OpStore %second (OpLoad %kept)
//! ```
//!
//! The phis of a loop count as writes too, since SPIRV-Cross assigns them one after another. Wave
//! operations and derivatives always go through a variable.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Function, Instruction};
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::{GlslStd450Op as Std, Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, definition, ids, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    copy_phis_that_feed_phis(spirv)?;
    let memory = Memory::of(spirv);
    let mut unsafe_values = Vec::new();
    for function in &spirv.functions {
        unsafe_values.extend(read_before_a_write(&memory, function));
        unsafe_values.extend(
            function.all_inst_iter().filter(|it| needs_its_lanes(spirv, it)).flat_map(HasId::id),
        );
        unsafe_values.extend(read_from_other_phis(spirv, function));
    }
    let copies = HashMap::<Id, Id>::from_iter(unsafe_values.iter().map(|&it| (it, spirv.new_id())));
    if copies.is_empty() {
        return Ok(());
    }
    rewrite(spirv, |code, mut inst| {
        inst.replace_ids(|id| copies.get(&id).copied().unwrap_or(id));
        let Some(&copy) = inst.id().look_up(&copies) else { return Ok(Some(inst)) };
        let (id, ty) = (inst.id()?, inst.ty()?);
        code.value(inst.op(), ty, inst.operands);
        code.define_last_as(id);
        let pointer = code.spirv.pointer_type(StorageClass::Function, ty);
        let class = vec![StorageClass::Function.into()];
        let variable = code.at_start(|code| code.value(Op::Variable, pointer, class));
        code.effect(Op::Store, ids([variable, id]));
        code.load(ty, variable);
        code.define_last_as(copy);
        Ok(None)
    })
}

/// Where a loop passes one phi to a later one, SPIRV-Cross uses a copy that it may never declare.
/// A copy of our own is a value like any other.
fn copy_phis_that_feed_phis(spirv: &mut Spirv) -> Result<()> {
    let mut functions = std::mem::take(spirv.functions_mut());
    for blocks in functions.iter_mut().map(|function| &mut function.blocks) {
        let mut copies = HashMap::<Id, Vec<Instruction>>::new();
        for block in blocks.iter_mut() {
            let mut earlier = HashSet::new();
            for phi in block.instructions.iter_mut().filter(|inst| inst.op() == Op::Phi) {
                for (index, (value, from)) in Vec::from_iter(incoming(phi)).into_iter().enumerate()
                {
                    if earlier.contains(&value) {
                        let copy = spirv.new_id();
                        copies.entry(from).or_default().push(definition(
                            Op::CopyObject,
                            phi.ty()?,
                            copy,
                            ids([value]),
                        ));
                        phi.operands[2 * index] = copy.into();
                    }
                }
                earlier.insert(phi.id()?);
            }
        }
        for block in blocks {
            let is_end =
                |inst: &Instruction| inst.op() == Op::LoopMerge || is_block_terminator(inst.op());
            let end = block.instructions.iter().position(is_end).unwrap_or(0);
            let own = copies.remove(&block.id()?).unwrap_or_default();
            block.instructions.splice(end..end, own);
        }
    }
    *spirv.functions_mut() = functions;
    Ok(())
}

/// Whether the result depends on which lanes run together, so that it must not be moved into one
/// side of `?:` or `&&`, or under the guard of a store.
fn needs_its_lanes(spirv: &Spirv, inst: &Instruction) -> bool {
    let name = inst.class.opname;
    let is_derivative = ["DPd", "Fwidth", "ImageQueryLod"].iter().any(|it| name.starts_with(it));
    (inst.is_wave() || is_derivative || name.ends_with("ImplicitLod")) && can_be_kept(spirv, inst)
}

/// Whether a variable can hold the result. An access chain or a texture is only its operands.
fn can_be_kept(spirv: &Spirv, inst: &Instruction) -> bool {
    let is_data = match spirv.shape(spirv.innermost(inst.ty())) {
        Shape::Pointer { class, .. } => class == StorageClass::PhysicalStorageBuffer,
        Shape::Scalar(_) | Shape::Vector { .. } | Shape::Matrix { .. } | Shape::Struct(_) => true,
        _ => false,
    };
    is_data && !inst.is_access_chain() && !matches!(inst.op(), Op::PtrAccessChain | Op::Phi)
}

/// Which kinds of memory the module writes. Any two buffers may be one.
struct Memory<'a> {
    spirv: &'a Spirv,
    types: HashMap<Id, TypeId>,
    written: HashSet<StorageClass>,
}

impl<'a> Memory<'a> {
    fn of(spirv: &'a Spirv) -> Self {
        let values = spirv.all_inst_iter().filter_map(|it| it.id().ok().zip(it.ty().ok()));
        let mut memory = Self { spirv, types: values.collect(), written: HashSet::new() };
        memory.written = spirv.body().filter_map(|inst| memory.written_by(inst)).collect();
        memory
    }

    fn behind(&self, pointer: Id) -> Option<StorageClass> {
        use StorageClass::{Image, PhysicalStorageBuffer, StorageBuffer, Uniform};
        Some(match self.spirv.shape(*self.types.get(&pointer)?) {
            Shape::Pointer { class: Uniform | PhysicalStorageBuffer | Image, .. } => StorageBuffer,
            Shape::Pointer { class, .. } => class,
            _ => return None,
        })
    }

    fn written_by(&self, inst: &Instruction) -> Option<StorageClass> {
        let splits = |number| number == Std::Modf as u32 || number == Std::Frexp as u32;
        match inst.op() {
            Op::ImageWrite => Some(StorageClass::StorageBuffer),
            Op::ExtInst if inst.literal_at(1).is_ok_and(splits) => self.behind(inst.id_at(3).ok()?),
            Op::Store | Op::CopyMemory => self.behind(inst.id_at(0).ok()?),
            _ if inst.is_atomic() => self.behind(inst.id_at(0).ok()?),
            _ => None,
        }
    }

    /// A barrier lets other threads write.
    fn may_change_at(&self, inst: &Instruction) -> bool {
        matches!(inst.op(), Op::FunctionCall | Op::ControlBarrier | Op::MemoryBarrier)
            || self.written_by(inst).is_some()
    }

    fn may_change_under(&self, inst: &Instruction) -> bool {
        match inst.op() {
            Op::Load => {
                let class = inst.id_at(0).ok().and_then(|pointer| self.behind(pointer));
                class.is_some_and(|class| self.written.contains(&class))
            }
            Op::ImageRead => self.written.contains(&StorageClass::StorageBuffer),
            Op::FunctionCall => !self.written.is_empty(),
            _ => false,
        }
    }
}

/// The values that depend on a read, and are used after a write or in another block.
fn read_before_a_write(memory: &Memory, function: &Function) -> Vec<Id> {
    // A stretch is a run of instructions in one block with no write among them.
    let (mut stretch, mut stretch_of, mut uses) = (0, HashMap::new(), Vec::new());
    for block in &function.blocks {
        stretch += 1;
        for inst in block.instructions.iter().filter(|inst| inst.op() != Op::Phi) {
            // Other writes may be several statements, each of which repeats the operands.
            let (before, is_store) = (stretch, inst.op() == Op::Store);
            stretch += u32::from(memory.may_change_at(inst));
            uses.extend(inst.ids().map(|id| (id, if is_store { before } else { stretch })));
            stretch_of.extend(inst.id().map(|id| (id, stretch)));
        }
        stretch_of.extend(block.id().map(|id| (id, stretch)));
    }
    for phi in function.all_inst_iter().filter(|inst| inst.op() == Op::Phi) {
        uses.extend(
            incoming(phi).filter_map(|(value, from)| Some((value, *stretch_of.get(&from)?))),
        );
    }
    uses.retain(|(id, stretch)| stretch_of.get(id) != Some(stretch));
    let mut used_later = HashSet::<Id>::from_iter(uses.into_iter().map(|(id, _)| id));

    let code = function.blocks.iter().flat_map(|block| &block.instructions);
    let code = Vec::from_iter(code.filter(|inst| inst.op() != Op::Phi));
    for inst in code.iter().rev() {
        if inst.id().is_in(&used_later) && !can_be_kept(memory.spirv, inst) {
            used_later.extend(inst.ids());
        }
    }
    let (mut may_change, mut kept) = (HashSet::new(), Vec::new());
    for inst in code {
        let Ok(id) = inst.id() else { continue };
        if memory.may_change_under(inst) || inst.ids().any(|id| may_change.contains(&id)) {
            match used_later.contains(&id) && can_be_kept(memory.spirv, inst) {
                true => kept.push(id),
                false => drop(may_change.insert(id)),
            }
        }
    }
    kept
}

/// Each value of a phi, and the block that it comes from.
fn incoming(phi: &Instruction) -> impl Iterator<Item = (Id, Id)> {
    phi.ids().step_by(2).zip(phi.ids().skip(1).step_by(2))
}

/// The values that a loop passes to one phi, and that depend on a phi that is assigned before it.
fn read_from_other_phis(spirv: &Spirv, function: &Function) -> Vec<Id> {
    let blocks = &function.blocks;
    let order = HashMap::<Id, usize>::from_iter(blocks.iter().flat_map(HasId::id).zip(0..));
    let mut kept = Vec::new();
    for (start, header) in blocks.iter().enumerate() {
        let phis = Vec::from_iter(header.instructions.iter().filter(|inst| inst.op() == Op::Phi));
        let last = phis.iter().flat_map(|it| incoming(it)).filter_map(|it| order.get(&it.1)).max();
        let Some(body) = last.and_then(|&last| blocks.get(start..=last)) else { continue };
        // For each value, the first of the phis that it depends on.
        let mut first_phi =
            HashMap::<Id, usize>::from_iter(phis.iter().flat_map(|it| it.id()).zip(0..));
        let mut keepable = HashSet::new();
        for inst in body.iter().flat_map(|it| &it.instructions).filter(|it| it.op() != Op::Phi) {
            let first = inst.ids().filter_map(|id| first_phi.get(&id).copied()).min();
            let Some((id, first)) = inst.id().ok().zip(first) else { continue };
            first_phi.insert(id, first);
            keepable.extend(can_be_kept(spirv, inst).then_some(id));
        }
        for (index, phi) in phis.iter().enumerate() {
            let values = incoming(phi).map(|(value, _)| value);
            kept.extend(
                values.filter(|value| keepable.contains(value) && first_phi[value] < index),
            );
        }
    }
    kept
}
