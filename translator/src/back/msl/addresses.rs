//! Reads and writes through a buffer address one number at a time, where MSL's types would say
//! something untrue of the memory: that it is more aligned than it is, for example.
//!
//! ```text
//! p->colour  (aligned to 4)   ->   float4(*(device float*)(p + 16), *(device float*)(p + 20), …)
//! ```

use hashbrown::HashMap;
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, Op, StorageClass::PhysicalStorageBuffer};

use super::support::unsupported;
use super::{block_sizes, coherent};
use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::passes::byte_access::Pointer;
use crate::passes::packing;
use crate::reflect::Qualifiers;
use crate::spirv::{Code, HasId, Id, Inst, Shape, Spirv, TypeId, ids, literal, rewrite};

/// It follows `plain_values`, so no access moves more than a matrix.
pub fn run(spirv: &mut Spirv) -> Result<()> {
    if !spirv.has_addresses() {
        return Ok(());
    }
    // Each access chain's address, followed by its indices.
    let mut paths = HashMap::<Id, Vec<Id>>::new();
    let (mut cells, mut blocks) = (Cells::default(), HashMap::new());
    rewrite(spirv, |code, mut inst| {
        let Shape::Pointer { class: PhysicalStorageBuffer, .. } =
            code.spirv.shape(code.type_of(inst.id_at(0)))
        else {
            return Ok(Some(inst));
        };
        let first = inst.id_at(0)?;
        let path = paths.get(&first).cloned().unwrap_or(vec![first]);
        if inst.is_access_chain() {
            paths.insert(inst.id()?, path.into_iter().chain(inst.ids().skip(1)).collect());
            return Ok(Some(inst));
        }
        if !inst.is_atomic() && !matches!(inst.op(), Op::Load | Op::Store) {
            return Ok(Some(inst));
        }
        let mut access = Access::of(code, &path)?;
        access.qualifiers.coherent |= coherent::is_said_by(&inst);
        let block =
            blocks.entry(access.block).or_insert_with(|| Block::of(code.spirv, access.block));
        if access.is_declared_truly(code.spirv, block, &inst) {
            return Ok(Some(inst));
        }
        let at = (advance(code, access.root, &access.steps), access.qualifiers);
        match inst.op() {
            Op::Load => {
                cells.load(code, at, &access.pointer)?;
                code.define_last_as(inst.id()?);
            }
            Op::Store => cells.store(code, at, &access.pointer, inst.id_at(1)?)?,
            _ => {
                inst.operands[0] = cells.cell(code, at, &access.pointer).into();
                return Ok(Some(inst));
            }
        }
        Ok(None)
    })
}

/// What MSL's declaration of a block says.
struct Block {
    alignment: u32,
    is_misdeclared: bool,
    /// It has those that all of its members have.
    qualifiers: Qualifiers,
}

impl Block {
    fn of(spirv: &Spirv, ty: TypeId) -> Self {
        let all = |decoration| match spirv.shape(ty) {
            Shape::Struct(members) => {
                (0..members.len() as u32).all(|at| spirv.has((ty, at), decoration))
            }
            _ => false,
        };
        let (coherent, volatile) = (all(Decoration::Coherent), all(Decoration::Volatile));
        // SPIRV-Cross lays out only members, and a `float3` alone takes 16 bytes.
        let is_bare = matches!(
            spirv.shape(ty),
            Shape::Vector { length: 3, .. } | Shape::Matrix { .. } | Shape::Array { .. }
        );
        Self {
            alignment: block_sizes::alignment(spirv, ty),
            is_misdeclared: is_bare || packing::is_misdeclared(spirv, ty),
            qualifiers: Qualifiers { coherent, volatile, ..Qualifiers::default() },
        }
    }
}

/// Where an access chain leads.
pub struct Access {
    root: Id,
    block: TypeId,
    /// The type that it ends in, and the offset of that when every array's index is 0.
    pointer: Pointer,
    /// Each of those indices, and its stride.
    steps: Vec<(Id, u32)>,
    qualifiers: Qualifiers,
    /// Whether it ends in a matrix or inside a vector, where SPIRV-Cross loses the qualifiers.
    drops_qualifiers: bool,
}

impl Access {
    pub fn of(code: &Code, path: &[Id]) -> Result<Self> {
        let (spirv, root) = (&*code.spirv, path[0]);
        let block = spirv.pointee(code.type_of(root))?;
        let mut pointer = Pointer::at_address(spirv, block).ok_or_else(bare_matrix)?;
        let (mut steps, mut qualifiers, mut drops_qualifiers) =
            (Vec::new(), Qualifiers::default(), false);
        for &index in &path[1..] {
            let (outer, shape) = (pointer.pointee, spirv.shape(pointer.pointee));
            if let Shape::Struct(_) = shape {
                let member = spirv.value(index).unwrap_or(0) as u32;
                qualifiers.coherent |= spirv.has((outer, member), Decoration::Coherent);
                qualifiers.volatile |= spirv.has((outer, member), Decoration::Volatile);
                pointer = pointer.part(spirv, member)?;
            } else {
                let second = pointer.part(spirv, 1)?.offset.constant;
                steps.push((index, second.wrapping_sub(pointer.offset.constant)));
                pointer = pointer.part(spirv, 0)?;
            }
            drops_qualifiers |= matches!(shape, Shape::Vector { .. })
                || matches!(spirv.shape(pointer.pointee), Shape::Matrix { .. });
        }
        Ok(Self { root, block, pointer, steps, qualifiers, drops_qualifiers })
    }

    fn is_declared_truly(&self, spirv: &Spirv, block: &Block, inst: &Instruction) -> bool {
        let step = |&(index, stride): &(Id, u32)| {
            stride.wrapping_mul(spirv.fixed_value(index).unwrap_or(1) as u32)
        };
        let bits =
            self.steps.iter().map(step).fold(self.pointer.offset.constant, |all, it| all | it);
        let assumed = 1 << (bits | block.alignment).trailing_zeros();
        let stated = (0..inst.operands.len()).find_map(|at| inst.literal_at(at).ok());
        let is_qualified = self.qualifiers.coherent || self.qualifiers.volatile;
        !(stated.is_some_and(|stated| stated < assumed)
            || block.is_misdeclared
            || is_qualified && (self.drops_qualifiers || self.qualifiers != block.qualifiers))
    }

    pub fn whole_address(&self, code: &mut Code) -> Result<Id> {
        if self.pointer.needs_its_member(code.spirv) {
            return Err(bare_matrix().into());
        }
        let address = advance(code, self.root, &self.steps);
        Ok(add_offset(code, address, &self.pointer))
    }
}

fn bare_matrix() -> Diagnostic {
    unsupported("the buffer address of a matrix that is row-major, padded or has columns of three")
        .with_help("use the address of a structure that holds the matrix")
}

/// A pointer as an integer, plus each index times its stride.
pub fn advance(code: &mut Code, pointer: Id, steps: &[(Id, u32)]) -> Id {
    let long = long_type(code.spirv);
    let mut address = code.value(Op::ConvertPtrToU, long, ids([pointer]));
    for &(index, stride) in steps {
        let is_long = code.spirv.scalar_of(code.type_of(index)).is_some_and(|it| it.size() == 8);
        let index =
            code.value(if is_long { Op::Bitcast } else { Op::SConvert }, long, ids([index]));
        let stride = long_constant(code.spirv, stride);
        let distance = code.value(Op::IMul, long, ids([index, stride]));
        address = code.value(Op::IAdd, long, ids([address, distance]));
    }
    address
}

fn add_offset(code: &mut Code, address: Id, of: &Pointer) -> Id {
    let (long, offset) = (long_type(code.spirv), long_constant(code.spirv, of.offset.constant));
    code.value(Op::IAdd, long, ids([address, offset]))
}

pub fn long_type(spirv: &mut Spirv) -> TypeId {
    spirv.intern_type(Op::TypeInt, vec![literal(64), literal(0)])
}

fn long_constant(spirv: &mut Spirv, value: u32) -> Id {
    let long = long_type(spirv);
    spirv.intern_constant(Op::Constant, long, vec![u64::from(value).into()])
}

/// An address, and the qualifiers of the memory there.
type At = (Id, Qualifiers);

/// The blocks that hold one number each. Only a block can be coherent or volatile.
#[derive(Default)]
struct Cells(HashMap<(TypeId, Qualifiers), TypeId>);

impl Cells {
    fn cell(&mut self, code: &mut Code, (address, qualifiers): At, number: &Pointer) -> Id {
        let block = *self.0.entry((number.pointee, qualifiers)).or_insert_with(|| {
            let block = code.spirv.add_type(Op::TypeStruct, ids([number.pointee]));
            code.spirv.decorate(block, Decoration::Block, &[]);
            code.spirv.decorate((block, 0), Decoration::Offset, &[literal(0)]);
            qualifiers.decorations().for_each(|it| code.spirv.decorate((block, 0), it, &[]));
            block
        });
        let address = add_offset(code, address, number);
        let pointer = code.spirv.pointer_type(PhysicalStorageBuffer, block);
        let path = [code.value(Op::ConvertUToPtr, pointer, ids([address])), code.spirv.uint(0)];
        code.chain(PhysicalStorageBuffer, number.pointee, path)
    }

    fn load(&mut self, code: &mut Code, at: At, from: &Pointer) -> Result<Id> {
        let Some((_, Some(count))) = code.spirv.shape(from.pointee).elements() else {
            let cell = self.cell(code, at, from);
            return Ok(code.load(from.pointee, cell));
        };
        let parts = (0..count).map(|index| self.load(code, at, &from.part(code.spirv, index)?));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(code.value(Op::CompositeConstruct, from.pointee, ids(parts)))
    }

    fn store(&mut self, code: &mut Code, at: At, to: &Pointer, value: Id) -> Result<()> {
        let Some((part, Some(count))) = code.spirv.shape(to.pointee).elements() else {
            let cell = self.cell(code, at, to);
            code.effect(Op::Store, ids([cell, value]));
            return Ok(());
        };
        (0..count).try_for_each(|index| {
            let value = code.extract(part, value, index);
            self.store(code, at, &to.part(code.spirv, index)?, value)
        })
    }
}
