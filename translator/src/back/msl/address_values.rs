//! Computes with integers each buffer address that points inside a block and is used as a value.
//! SPIRV-Cross takes an access chain for the memory that it names, and would pass on its contents.
//!
//! ```text
//! uintptr(&p[i].colour)   ->   uintptr((device float3*)(uintptr(p) + 28 * i + 16))
//! ```

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::StorageClass::PhysicalStorageBuffer;
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, MemoryAccess, Op};

use super::addresses::{Access, advance};
use crate::diagnostic::Result;
use crate::spirv::{
    Code, HasId, Id, Inst, Lookup, Missing, Shape, Spirv, TypeId, ids, literal, rewrite,
};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !spirv.has_addresses() {
        return Ok(());
    }
    replace_pointer_arithmetic(spirv)?;
    store_second_results(spirv)?;
    let chains = spirv.body().filter(|it| it.is_access_chain() && gives_address(spirv, it));
    let chains = HashSet::<Id>::from_iter(chains.flat_map(HasId::id));
    let used = spirv.body().flat_map(|inst| inst.ids().skip(places_named(inst)));
    let used = Vec::from_iter(used.filter(|id| chains.contains(id)));
    // A phi can come before its operands, so the values get their ids first.
    let values = HashMap::<Id, Id>::from_iter(used.into_iter().map(|id| (id, spirv.new_id())));
    let mut paths = HashMap::<Id, Vec<Id>>::new();
    rewrite(spirv, |code, mut inst| {
        for at in places_named(&inst)..inst.operands.len() {
            if let Some(&value) = inst.id_at(at).look_up(&values) {
                inst.operands[at] = value.into();
            }
        }
        if inst.id().is_in(&chains) {
            let first = inst.id_at(0)?;
            let mut path = paths.get(&first).cloned().unwrap_or(vec![first]);
            path.extend(inst.ids().skip(1));
            if let Some(&value) = inst.id().look_up(&values) {
                let address = Access::of(code, &path)?.whole_address(code)?;
                to_pointer(code, inst.ty()?, address);
                code.define_last_as(value);
            }
            paths.insert(inst.id()?, path);
        }
        Ok(Some(inst))
    })
}

/// How many of the first operands stand for the memory that they point to.
fn places_named(inst: &Instruction) -> usize {
    match inst.op() {
        Op::CopyMemory => 2,
        Op::Load | Op::Store => 1,
        _ => usize::from(inst.is_access_chain() || inst.is_atomic()),
    }
}

fn gives_address(spirv: &Spirv, inst: &Instruction) -> bool {
    matches!(spirv.shape(inst.ty()), Shape::Pointer { class: PhysicalStorageBuffer, .. })
}

fn to_pointer(code: &mut Code, ty: TypeId, address: Id) -> Id {
    code.value(Op::ConvertUToPtr, ty, ids([address]))
}

/// Leaves only plain access chains.
fn replace_pointer_arithmetic(spirv: &mut Spirv) -> Result<()> {
    rewrite(spirv, |code, mut inst| {
        let steps = matches!(inst.op(), Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        if !steps || !gives_address(code.spirv, &inst) {
            return Ok(Some(inst));
        }
        let (base, index) = (inst.id_at(0)?, inst.id_at(1)?);
        let base_type = code.type_of(base)?;
        let stride = code.spirv.number(base_type, Decoration::ArrayStride);
        let address = advance(code, base, &[(index, stride.ok_or(Missing("a pointer's stride"))?)]);
        if inst.operands.len() == 2 {
            to_pointer(code, inst.ty()?, address);
            code.define_last_as(inst.id()?);
            return Ok(None);
        }
        inst.operands.splice(..2, [Operand::from(to_pointer(code, base_type, address))]);
        inst.set_op(Op::AccessChain);
        Ok(Some(inst))
    })
}

/// MSL's `modf` and `frexp` write only to a thread's own memory.
fn store_second_results(spirv: &mut Spirv) -> Result<()> {
    let sets = spirv.instruction_sets("GLSL.std.450");
    rewrite(spirv, |code, mut inst| {
        let function = match inst.glsl_function(&sets) {
            Some(Glsl::Modf) => Glsl::ModfStruct,
            Some(Glsl::Frexp) => Glsl::FrexpStruct,
            _ => return Ok(Some(inst)),
        };
        let place = inst.id_at(3)?;
        let Shape::Pointer { class: PhysicalStorageBuffer, pointee } =
            code.spirv.shape(code.type_of(place))
        else {
            return Ok(Some(inst));
        };
        let pair = code.spirv.add_type(Op::TypeStruct, ids([inst.ty()?, pointee]));
        let mut operands = inst.operands[..3].to_vec();
        operands[1] = Operand::LiteralExtInstInteger(function as u32);
        let both = code.value(Op::ExtInst, pair, operands);
        let second = code.extract(pointee, both, 1);
        let size = code.spirv.scalar_of(pointee).ok_or(Missing("a number"))?.size();
        let aligned = [MemoryAccess::ALIGNED.into(), literal(size)];
        code.effect(Op::Store, [ids([place, second]), aligned.into()].concat());
        inst.set_op(Op::CompositeExtract);
        inst.operands = vec![both.into(), literal(0)];
        Ok(Some(inst))
    })
}
