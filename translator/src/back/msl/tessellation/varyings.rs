//! Turns loads and stores of varyings into those of a buffer's words.
//!
//! ```text
//! layout(location = 1, component = 2) in float fog[];
//! x = fog[i];   ->   x = as_type<float>(vertices.at[start + i * size + offset of location 1 + 2]);
//! ```
//!
//! Each component has a word, as it has a quarter of a location. A 16-bit number is widened to
//! fill its word.

use bake_interface::Scalar;
use hashbrown::HashMap;
use rspirv::dr::Instruction;
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use super::buffers::{Buffer, Draw};
use super::smaller;
use crate::Diagnostic;
use crate::back::msl::support::unsupported;
use crate::diagnostic::Result;
use crate::link::{Patch, ROW, Record};
use crate::reflect::is_patch;
use crate::spirv::{
    About, Code, HasId, Id, Inst, Lookup, Missing, Shape, Spirv, TypeId, ids, literal, rewrite,
};

/// One stage's inputs or outputs in a buffer: a record for the whole, and then one for each vertex.
pub struct Records<'a> {
    buffer: Buffer,
    /// A private variable that holds the index of the first word.
    start: Id,
    whole: Option<&'a Record>,
    vertices: Option<(&'a Record, VertexCount)>,
}

#[derive(Clone, Copy)]
enum VertexCount {
    Fixed(u32),
    /// The host gives it in this buffer.
    OfDraw(Buffer),
}

impl<'a> Records<'a> {
    fn empty(spirv: &mut Spirv, buffer: Buffer) -> Self {
        let uint = spirv.uint_type();
        let start = spirv.add_variable(StorageClass::Private, uint, "bake_start");
        Self { buffer, start, whole: None, vertices: None }
    }

    pub fn of_one_vertex(spirv: &mut Spirv, buffer: Buffer, vertex: &'a Record) -> Self {
        Self { whole: Some(vertex), ..Self::empty(spirv, buffer) }
    }

    pub fn of_vertices(
        spirv: &mut Spirv,
        buffer: Buffer,
        vertex: &'a Record,
        draw: Buffer,
    ) -> Self {
        Self { vertices: Some((vertex, VertexCount::OfDraw(draw))), ..Self::empty(spirv, buffer) }
    }

    pub fn of_patch(spirv: &mut Spirv, buffer: Buffer, patch: &'a Patch) -> Self {
        let vertices = Some((&patch.point, VertexCount::Fixed(patch.control_points)));
        Self { whole: Some(&patch.own), vertices, ..Self::empty(spirv, buffer) }
    }

    pub fn start_at(&self, code: &mut Code, word: Id) {
        code.effect(Op::Store, ids([self.start, word]));
    }
}

/// What a varying is known by.
#[derive(Clone, Copy)]
enum Slot {
    BuiltIn(BuiltIn),
    Location(u32),
}

/// A pointer into a varying.
#[derive(Clone, Copy)]
struct Pointer<'a> {
    variable: Id,
    ty: TypeId,
    record: &'a Record,
    /// Set while it points to the array that has an element for each vertex.
    vertices: Option<VertexCount>,
    /// `None` for a block whose members have their own.
    slot: Option<Slot>,
    /// The words to add to the slot's offset: those known now, and those known at run time.
    fixed: u32,
    varying: Option<Id>,
}

pub fn lower(spirv: &mut Spirv, class: StorageClass, records: &Records) -> Result<()> {
    let mut pointers = HashMap::new();
    for variable in spirv.interface_in(class).filter(|&it| is_passed_on(spirv, it, class)) {
        pointers.insert(variable, Pointer::to(spirv, variable, records)?);
    }
    spirv.set_interface(Vec::from_iter(spirv.interface().filter(|it| !pointers.contains_key(it))));
    rewrite(spirv, |code, inst| {
        let find = |at| inst.id_at(at).look_up(&pointers).copied();
        match (inst.op(), find(0)) {
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, Some(pointer)) => {
                let inner =
                    inst.ids().skip(1).try_fold(pointer, |it, index| it.step(code, index))?;
                pointers.insert(inst.id()?, inner);
            }
            (Op::Load, Some(pointer)) => {
                let value = pointer.load(code, records)?;
                code.value(Op::CopyObject, pointer.ty, ids([value]));
                code.define_last_as(inst.id()?);
            }
            (Op::Store, Some(pointer)) => pointer.store(code, records, inst.id_at(1)?)?,
            _ => return through_a_copy(code, inst, &pointers, records),
        }
        Ok(None)
    })?;
    // The pointers' names and decorations would be left with nothing to name.
    spirv.edit(|module| {
        module.types_global_values.retain(|inst| !inst.id().is_in(&pointers));
        for notes in [&mut module.debug_names, &mut module.annotations] {
            notes.retain(|inst| !inst.id_at(0).is_in(&pointers));
        }
    });
    Ok(())
}

/// Whether the variable passes between stages. The other inputs come from the hardware.
fn is_passed_on(spirv: &Spirv, variable: Id, class: StorageClass) -> bool {
    use BuiltIn::{
        ClipDistance, CullDistance, PointSize, Position, TessLevelInner, TessLevelOuter,
    };
    class == StorageClass::Output
        || matches!(
            spirv.builtin(variable),
            None | Some(
                Position
                    | PointSize
                    | ClipDistance
                    | CullDistance
                    | TessLevelInner
                    | TessLevelOuter
            )
        )
}

/// Gives any other instruction that takes a pointer, such as `modf`, a private copy of the varying.
fn through_a_copy(
    code: &mut Code,
    mut inst: Instruction,
    pointers: &HashMap<Id, Pointer>,
    records: &Records,
) -> Result<Option<Instruction>> {
    let Some((id, pointer)) = inst.ids().find_map(|id| Some((id, *pointers.get(&id)?))) else {
        return Ok(Some(inst));
    };
    if inst.op() != Op::ExtInst {
        return Err(pointer.refusal(code.spirv, &format!("is given to Op{:?}", inst.op())));
    }
    let copy = code.spirv.add_variable(StorageClass::Private, pointer.ty, "bake_result");
    inst.replace_ids(|other| if other == id { copy } else { other });
    code.value(Op::ExtInst, inst.ty()?, inst.operands.clone());
    code.define_last_as(inst.id()?);
    let value = code.load(pointer.ty, copy);
    pointer.store(code, records, value).map(|()| None)
}

fn slot_of(spirv: &Spirv, about: impl Into<About> + Copy) -> Option<Slot> {
    let location = || spirv.number(about, Decoration::Location).map(Slot::Location);
    spirv.builtin(about).map(Slot::BuiltIn).or_else(location)
}

/// How many locations a type takes.
fn rows(spirv: &Spirv, ty: TypeId) -> u32 {
    match spirv.shape(ty) {
        Shape::Vector { .. } => 1,
        Shape::Struct(members) => {
            members.into_iter().fold(0, |sum, it| sum.saturating_add(rows(spirv, it)))
        }
        other => other
            .elements()
            .map_or(1, |(element, count)| rows(spirv, element).saturating_mul(count.unwrap_or(0))),
    }
}

impl<'a> Pointer<'a> {
    fn to(spirv: &Spirv, variable: Id, records: &Records<'a>) -> Result<Self> {
        let per_vertex = records.vertices.filter(|_| !is_patch(spirv, variable));
        let record = per_vertex.map(|it| it.0).or(records.whole).ok_or(Missing("a patch"))?;
        let before = records.whole.filter(|_| per_vertex.is_some()).map_or(0, |it| it.size);
        Ok(Self {
            variable,
            ty: spirv.content_type(variable)?,
            record,
            vertices: per_vertex.map(|it| it.1),
            slot: slot_of(spirv, variable),
            fixed: before + spirv.number(variable, Decoration::Component).unwrap_or(0),
            varying: None,
        })
    }

    fn refusal(self, spirv: &Spirv, why: &str) -> Box<Diagnostic> {
        let name = spirv.name(self.variable);
        unsupported(format!("tessellation with the varying `{name}`, which {why}")).into()
    }

    fn step(self, code: &mut Code, index: Id) -> Result<Self> {
        let shape = code.spirv.shape(self.ty);
        if let Shape::Struct(members) = &shape {
            let index = code.spirv.value(index).ok_or(Missing("a constant index"))?;
            return self.member(code.spirv, members, index as u32);
        }
        let (ty, _) = shape.elements().ok_or(Missing("a composite type"))?;
        let mut index = code.narrow(index);
        let stride = match (self.vertices, self.slot, &shape) {
            (Some(count), ..) => {
                // GLSL declares 32 vertices, and a copy of them all must stay inside the buffer.
                index = count.clamp(code, index)?;
                self.record.size
            }
            (_, Some(Slot::BuiltIn(_)), _) | (.., Shape::Vector { .. }) => 1,
            _ => rows(code.spirv, ty).saturating_mul(ROW),
        };
        let inner = Self { ty, vertices: None, ..self };
        if let Some(index) = code.spirv.fixed_value(index) {
            let fixed = self.fixed.wrapping_add(stride.wrapping_mul(index as u32));
            return Ok(Self { fixed, ..inner });
        }
        let index = unsigned(code, index)?;
        let offset = code.uint_op_by(Op::IMul, index, stride);
        let sum = self.varying.map_or(offset, |earlier| code.uint_op(Op::IAdd, earlier, offset));
        Ok(Self { varying: Some(sum), ..inner })
    }

    /// A member with no location of its own follows the one before it.
    fn member(self, spirv: &Spirv, members: &[TypeId], index: u32) -> Result<Self> {
        let (mut slot, mut rows_before) = (self.slot, 0);
        for (&ty, at) in members.iter().zip(0..) {
            let following = match slot {
                Some(Slot::Location(first)) => {
                    Some(Slot::Location(first.saturating_add(rows_before)))
                }
                _ => None,
            };
            (slot, rows_before) = (slot_of(spirv, (self.ty, at)).or(following), rows(spirv, ty));
            if at == index {
                let component = spirv.number((self.ty, at), Decoration::Component).unwrap_or(0);
                return Ok(Self { ty, slot, fixed: self.fixed.wrapping_add(component), ..self });
            }
        }
        Err(Missing("a member").into())
    }

    /// Pointers to each member, element, column or component.
    fn parts(self, code: &mut Code) -> Result<Vec<Self>> {
        let count = match code.spirv.shape(self.ty) {
            Shape::Struct(members) => Some(members.len() as u32),
            other => other.elements().and_then(|(_, count)| count),
        };
        let count = count.ok_or_else(|| self.refusal(code.spirv, "holds an address"))?;
        let part = |index| {
            let index = code.spirv.uint(index);
            self.step(code, index)
        };
        (0..count).map(part).collect()
    }

    /// The index of a number's first word, unless it is a built-in that the writer does not write.
    fn word(self, code: &mut Code, records: &Records) -> Result<Option<Id>> {
        let offset = match self.slot {
            Some(Slot::BuiltIn(builtin)) => self.record.builtins.get(&format!("{builtin:?}")),
            Some(Slot::Location(it)) if let Some(offset) = self.record.locations.get(&it) => {
                Some(offset)
            }
            _ => return Err(self.refusal(code.spirv, "linking has given no place")),
        };
        let Some(offset) = offset else { return Ok(None) };
        let uint = code.spirv.uint_type();
        let start = code.load(uint, records.start);
        let start = self.varying.map_or(start, |more| code.uint_op(Op::IAdd, start, more));
        Ok(Some(code.uint_op_by(Op::IAdd, start, offset.wrapping_add(self.fixed))))
    }

    fn load(self, code: &mut Code, records: &Records) -> Result<Id> {
        code.spirv.require_arithmetic(self.ty);
        let Shape::Scalar(scalar) = code.spirv.shape(self.ty) else {
            let parts = self.parts(code)?.into_iter().map(|part| part.load(code, records));
            let parts = parts.collect::<Result<Vec<_>>>()?;
            return Ok(code.value(Op::CompositeConstruct, self.ty, ids(parts)));
        };
        let Some(first) = self.word(code, records)? else {
            return Ok(code.spirv.constant(self.ty, 0));
        };
        let bits = records.buffer.load(code, first);
        Ok(match widening(code.spirv, scalar) {
            Some((convert, wide)) => {
                let wide = cast(code, bits, wide)?;
                code.value(convert, self.ty, ids([wide]))
            }
            None => cast(code, bits, self.ty)?,
        })
    }

    fn store(self, code: &mut Code, records: &Records, mut value: Id) -> Result<()> {
        code.spirv.require_arithmetic(self.ty);
        let Shape::Scalar(scalar) = code.spirv.shape(self.ty) else {
            for (part, index) in self.parts(code)?.into_iter().zip(0..) {
                let value = code.extract(part.ty, value, index);
                part.store(code, records, value)?;
            }
            return Ok(());
        };
        let first = self.word(code, records)?;
        let first = first.ok_or_else(|| self.refusal(code.spirv, "linking has given no place"))?;
        if let Some((convert, wide)) = widening(code.spirv, scalar) {
            value = code.value(convert, wide, ids([value]));
        }
        let bits = unsigned(code, value)?;
        records.buffer.store(code, first, bits);
        Ok(())
    }
}

impl VertexCount {
    fn clamp(self, code: &mut Code, index: Id) -> Result<Id> {
        let last = match (self, code.spirv.fixed_value(index)) {
            (_, Some(0)) => return Ok(index),
            (Self::Fixed(count), Some(index)) => {
                return Ok(code.spirv.uint((index as u32).min(count - 1)));
            }
            (Self::Fixed(count), None) => code.spirv.uint(count - 1),
            (Self::OfDraw(draw), _) => {
                let count = draw.field(code, Draw::PatchVertices);
                code.uint_op_by(Op::ISub, count, 1)
            }
        };
        let index = unsigned(code, index)?;
        Ok(smaller(code, index, last))
    }
}

/// The instruction that converts a narrow number to 32 bits and back, and the wide type.
fn widening(spirv: &mut Spirv, scalar: Scalar) -> Option<(Op, TypeId)> {
    match scalar {
        Scalar::F16 => Some((Op::FConvert, spirv.intern_type(Op::TypeFloat, vec![literal(32)]))),
        Scalar::I16 | Scalar::I8 => Some((Op::SConvert, spirv.uint_type())),
        Scalar::U16 | Scalar::U8 => Some((Op::UConvert, spirv.uint_type())),
        _ => None,
    }
}

fn cast(code: &mut Code, value: Id, ty: TypeId) -> Result<Id> {
    Ok(if code.type_of(value)? == ty { value } else { code.value(Op::Bitcast, ty, ids([value])) })
}

fn unsigned(code: &mut Code, value: Id) -> Result<Id> {
    let uint = code.spirv.uint_type();
    cast(code, value, uint)
}
