//! Leaves layouts to buffers alone. SPIRV-Cross declares a structure or array with offsets, strides
//! or row-major matrices as it lies in memory, and then forgets that for values of the same type.
//!
//! ```text
//! %v = OpLoad %Laid %p    ->    %v = OpCompositeConstruct %Plain (OpLoad %p.a) (OpLoad %p.b)
//! ```
//!
//! Values and local variables get a twin type with no layout, and buffers are read and written one
//! scalar, vector or matrix at a time.

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::block_sizes;
use crate::diagnostic::Result;
use crate::passes::byte_access::check_copy_size;
use crate::passes::retype::convert;
use crate::spirv::{Code, HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, ids, rewrite};

/// Each type with a layout that a value has, and its twin.
type Twins = HashMap<Id, Id>;

/// What the name of a structure with no layout ends in, if one with a layout has that name too.
const SUFFIX: &str = "Value";
const LONG_BYTES: u32 = 4096;

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let mut twins = Twins::new();
    let mut laid_out = laid_out_types(spirv);
    rename_plain_namesakes(spirv, &laid_out);
    for ty in copied_whole(spirv, &laid_out) {
        laid_out.remove(&ty);
    }
    for ty in types_of_values(spirv, &laid_out) {
        twins.insert(ty, spirv.new_id());
    }
    if !twins.is_empty() {
        declare(spirv, &twins);
        for function in spirv.functions_mut() {
            function.all_inst_iter_mut().for_each(|inst| retype(inst, &twins));
        }
    }
    rewrite(spirv, |code, inst| {
        let laid_out = |at: usize| Laid::at(code, &twins, inst.id_at(at).ok()?);
        match (inst.op(), laid_out(0), laid_out(1)) {
            (Op::Load, Some(from), _) => {
                from.checked(code)?.load(code, &twins, &inst.operands[1..]);
                code.define_last_as(inst.id()?);
            }
            (Op::Store, Some(to), _) => {
                to.checked(code)?.store(code, &twins, inst.id_at(1)?, &inst.operands[2..]);
            }
            (Op::CopyMemory, to, from) if let Some(either) = to.or(from) => {
                let plain = either.checked(code)?.plain(&twins);
                let value = match from {
                    Some(from) => from.load(code, &twins, &[]),
                    None => code.load(plain, inst.id_at(1)?),
                };
                match to {
                    Some(to) => to.store(code, &twins, value, &[]),
                    None => code.effect(Op::Store, ids([inst.id_at(0)?, value])),
                }
            }
            // SPIRV-Cross would also copy what lies behind an address.
            (Op::CopyLogical, ..) => {
                let (value, from) = (inst.id_at(0)?, code.type_of(inst.id_at(0))?);
                check_copy_size(code.spirv, from, "a buffer")?;
                let copy = convert(code, value, from, inst.ty()?);
                code.value(Op::CopyObject, inst.ty()?, ids([copy]));
                code.define_last_as(inst.id()?);
            }
            _ => return Ok(Some(inst)),
        }
        Ok(None)
    })
}

fn is_local_pointer(inst: &Instruction) -> bool {
    inst.op() == Op::TypePointer
        && matches!(inst.class(), Some(StorageClass::Function | StorageClass::Private))
}

fn aggregates(spirv: &Spirv) -> impl DoubleEndedIterator<Item = &Instruction> {
    spirv
        .types_global_values
        .iter()
        .filter(|inst| matches!(inst.op(), Op::TypeStruct | Op::TypeArray))
}

/// The structures and arrays that have a layout, at any depth.
fn laid_out_types(spirv: &Spirv) -> HashSet<Id> {
    let mut laid_out = HashSet::new();
    for (id, inst) in aggregates(spirv).filter_map(|inst| Some((inst.id().ok()?, inst))) {
        let has = |member, decoration| spirv.has((TypeId(id.0), member), decoration);
        let has_own = spirv.has(id, Decoration::ArrayStride)
            || (0..inst.operands.len() as u32)
                .any(|it| has(it, Decoration::Offset) || has(it, Decoration::RowMajor));
        if has_own || inst.ids().any(|part| laid_out.contains(&part)) {
            laid_out.insert(id);
        }
    }
    laid_out
}

/// The long types that lie as they would with no layout, and their parts. Taking those apart would
/// only make the code as long.
fn copied_whole(spirv: &Spirv, laid_out: &HashSet<Id>) -> Vec<Id> {
    // C++ copies no `volatile` structure, and an address may be less aligned than one.
    let qualifiers = [Decoration::Coherent, Decoration::Volatile];
    let capabilities = [Capability::PhysicalStorageBufferAddresses, Capability::VulkanMemoryModel];
    if qualifiers.into_iter().any(|it| spirv.decorates_any(it))
        || capabilities.into_iter().any(|it| spirv.has_capability(it))
    {
        return Vec::new();
    }
    let is_long =
        |&ty: &TypeId| block_sizes::unpadded_size(spirv, ty).is_some_and(|it| it > LONG_BYTES);
    let types = types_of_values(spirv, laid_out).into_iter().map(|id| TypeId(id.0));
    Vec::from_iter(spirv.with_parts(types.filter(is_long)))
}

/// SPIRV-Cross takes two structures of one name and shape for one type, whatever their layouts.
fn rename_plain_namesakes(spirv: &mut Spirv, laid_out: &HashSet<Id>) {
    let names = HashSet::<&str>::from_iter(
        laid_out.iter().map(|&id| spirv.name(id)).filter(|it| !it.is_empty()),
    );
    let plain = aggregates(spirv).flat_map(HasId::id).filter(|id| !laid_out.contains(id));
    let namesakes = HashSet::<Id>::from_iter(plain.filter(|&id| names.contains(spirv.name(id))));
    drop(names);
    if namesakes.is_empty() {
        return;
    }
    spirv.edit(|module| {
        for inst in module.debug_names.iter_mut().filter(|it| it.id_at(0).is_in(&namesakes)) {
            if let [_, Operand::LiteralString(name)] = &mut inst.operands[..] {
                *name += SUFFIX;
            }
        }
    });
}

/// Those of these types that values or local variables have.
fn types_of_values(spirv: &Spirv, laid_out: &HashSet<Id>) -> Vec<Id> {
    let mut of_values =
        HashSet::<Id>::from_iter(spirv.all_inst_iter().flat_map(Inst::ty).map(Id::from));
    of_values.extend(
        spirv
            .types_global_values
            .iter()
            .filter(|it| is_local_pointer(it))
            .flat_map(|it| it.id_at(1)),
    );
    let copied = HashSet::<Id>::from_iter(
        spirv.body().filter(|it| it.op() == Op::CopyMemory).flat_map(Inst::ids),
    );
    let pointers = spirv.all_inst_iter().filter(|inst| inst.id().is_in(&copied));
    of_values.extend(pointers.flat_map(|inst| spirv.pointee(inst.ty())).map(Id::from));
    // A type comes after its parts.
    let mut found = Vec::new();
    for inst in aggregates(spirv).rev() {
        if inst.id().is_in(&of_values) && inst.id().is_in(laid_out) {
            of_values.extend(inst.ids());
            found.extend(inst.id());
        }
    }
    found
}

fn retype(inst: &mut Instruction, twins: &Twins) {
    inst.result_type = inst.result_type.map(|ty| twins.get(&Id(ty)).map_or(ty, |twin| twin.0));
}

/// Declares each twin after its original, and has constants and local pointers use it.
fn declare(spirv: &mut Spirv, twins: &Twins) {
    let twin_of = |id| twins.get(&id).copied().unwrap_or(id);
    let mut names = Vec::new();
    for inst in spirv.types_global_values.iter().filter(|it| it.op() == Op::TypeStruct) {
        let Some((id, &twin)) = inst.id().ok().zip(inst.id().look_up(twins)) else { continue };
        let members =
            (0..inst.operands.len() as u32).map(|it| spirv.name((TypeId(id.0), it)).to_owned());
        names.push((twin, spirv.name(id).to_owned(), Vec::from_iter(members)));
    }
    spirv.edit(|module| {
        for mut inst in std::mem::take(&mut module.types_global_values) {
            let twin = inst.id().look_up(twins).map(|twin| {
                let mut twin = Instruction { result_id: Some(twin.0), ..inst.clone() };
                twin.replace_ids(twin_of);
                twin
            });
            if inst.op() == Op::TypeFunction || is_local_pointer(&inst) {
                inst.replace_ids(twin_of);
            }
            retype(&mut inst, twins);
            module.types_global_values.extend([inst].into_iter().chain(twin));
        }
    });
    for (twin, name, members) in names.into_iter().filter(|it| !it.1.is_empty()) {
        spirv.add_name(twin, &format!("{name}{SUFFIX}"));
        for (index, member) in (0..).zip(members) {
            spirv.add_name((TypeId(twin.0), index), &member);
        }
    }
}

/// A pointer into memory that has a layout.
#[derive(Clone, Copy)]
struct Laid {
    pointer: Id,
    class: StorageClass,
    pointee: TypeId,
}

impl Laid {
    /// `None` unless it points to a type that has a twin, or into a task's payload, whose arrays
    /// SPIRV-Cross cannot copy.
    fn at(code: &Code, twins: &Twins, pointer: Id) -> Option<Self> {
        let Shape::Pointer { class, pointee } = code.spirv.shape(code.type_of(pointer)) else {
            return None;
        };
        let is_aggregate =
            matches!(code.spirv.shape(pointee), Shape::Struct(_) | Shape::Array { .. });
        let is_payload = class == StorageClass::TaskPayloadWorkgroupEXT && is_aggregate;
        (is_payload || twins.contains_key(&Id::from(pointee))).then_some(Self {
            pointer,
            class,
            pointee,
        })
    }

    fn checked(self, code: &Code) -> Result<Self> {
        check_copy_size(code.spirv, self.pointee, "a buffer").map(|()| self)
    }

    fn plain(self, twins: &Twins) -> TypeId {
        twins.get(&Id::from(self.pointee)).map_or(self.pointee, |twin| TypeId(twin.0))
    }

    /// Its members or elements, or `None` if it is moved whole.
    fn parts(self, code: &mut Code, twins: &Twins) -> Option<Vec<Self>> {
        Self::at(code, twins, self.pointer)?;
        let types = match code.spirv.shape(self.pointee) {
            Shape::Struct(members) => members,
            Shape::Array { element, length } => vec![element; length? as usize],
            _ => return None,
        };
        let part = |(index, pointee)| {
            let path = [self.pointer, code.spirv.uint(index)];
            Self { pointer: code.chain(self.class, pointee, path), pointee, ..self }
        };
        Some((0..).zip(types).map(part).collect())
    }

    fn load(self, code: &mut Code, twins: &Twins, access: &[Operand]) -> Id {
        let Some(parts) = self.parts(code, twins) else {
            return code.value(Op::Load, self.pointee, [&ids([self.pointer]), access].concat());
        };
        let parts = Vec::from_iter(parts.into_iter().map(|part| part.load(code, twins, access)));
        code.value(Op::CompositeConstruct, self.plain(twins), ids(parts))
    }

    fn store(self, code: &mut Code, twins: &Twins, value: Id, access: &[Operand]) {
        let Some(parts) = self.parts(code, twins) else {
            return code.effect(Op::Store, [&ids([self.pointer, value]), access].concat());
        };
        for (index, part) in (0..).zip(parts) {
            let value = code.extract(part.plain(twins), value, index);
            part.store(code, twins, value, access);
        }
    }
}
