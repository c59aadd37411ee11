//! Gives variables types that differ from their old ones only in layout, image format or class.
//!
//! ```text
//! %p = OpAccessChain %ptr_Old %v %i        %p = OpAccessChain %ptr_New %v %i
//! %x = OpLoad %Old %p                 →    %n = OpLoad %New %p
//!                                          %x = OpCompositeConstruct %Old (each part of %n)
//! ```

use hashbrown::{HashMap, HashSet};
use rspirv::dr::Operand;
use rspirv::spirv::{Op, StorageClass};

use crate::diagnostic::{Result, refuse};
use crate::spirv::{Code, HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, ids, rewrite};

/// A value whose type has changed: a pointer, or a loaded image.
#[derive(Clone, Copy)]
struct Changed {
    variable: Id,
    class: StorageClass,
    content: TypeId,
}

/// `changes` pairs each variable with the type that it is to hold.
pub fn retype(spirv: &mut Spirv, changes: &[(Id, TypeId)]) -> Result<()> {
    let mut changed = HashMap::new();
    for &(variable, content) in changes {
        let is_new = Ok(content) != spirv.content_type(variable);
        if is_new && let Some(class) = spirv.class_of(variable) {
            spirv.set_content_type(variable, content);
            changed.insert(variable, Changed { variable, class, content });
        }
    }
    if changed.is_empty() {
        return Ok(());
    }
    rewrite(spirv, |code, mut inst| {
        let Some(from) = inst.ids().find_map(|id| changed.get(&id).copied()) else {
            return Ok(Some(inst));
        };
        let is_first = inst.id_at(0).is_in(&changed);
        match inst.op() {
            _ if inst.is_access_chain() || inst.op() == Op::CopyObject => {
                let content = inst
                    .ids()
                    .skip(1)
                    .fold(from.content, |ty, index| part(code.spirv, ty, code.spirv.value(index)));
                match code.spirv.shape(inst.ty()) {
                    Shape::Pointer { pointee, .. } if pointee == content => return Ok(Some(inst)),
                    Shape::Pointer { .. } => {
                        inst.result_type = Some(code.spirv.pointer_type(from.class, content).0)
                    }
                    _ => inst.result_type = Some(content.0),
                }
                changed.insert(inst.id()?, Changed { content, ..from });
            }
            Op::Load if from.class == StorageClass::UniformConstant => {
                inst.result_type = Some(from.content.0);
                changed.insert(inst.id()?, from);
            }
            Op::Load => {
                let loaded = code.value(Op::Load, from.content, inst.operands.clone());
                convert(code, loaded, from.content, inst.ty()?);
                code.define_last_as(inst.id()?);
                return Ok(None);
            }
            Op::Store if is_first => {
                let value = inst.id_at(1)?;
                inst.operands[1] = convert(code, value, code.type_of(value)?, from.content).into();
            }
            Op::Store
            | Op::FunctionCall
            | Op::Phi
            | Op::Select
            | Op::ReturnValue
            | Op::CopyMemory => {
                let name = code.spirv.name(from.variable);
                let message = format!(
                    "`{name}` is chosen at run time, or passed to a function that is not inlined"
                );
                return refuse(message, "use it directly, or index an array of resources");
            }
            _ => {}
        }
        Ok(Some(inst))
    })
}

/// Moves global variables, and the pointers into them, to another storage class.
pub fn change_class(spirv: &mut Spirv, variables: &[Id], class: StorageClass) -> Result<()> {
    if variables.is_empty() {
        return Ok(());
    }
    spirv.edit(|module| {
        for inst in module.types_global_values.iter_mut().filter(|it| it.id().is_in(variables)) {
            inst.operands[0] = Operand::StorageClass(class);
        }
    });
    for &variable in variables {
        spirv.set_content_type(variable, spirv.content_type(variable)?);
    }
    let mut pointers: HashSet<Id> = variables.iter().copied().collect();
    rewrite(spirv, |code, mut inst| {
        let derives = inst.is_access_chain() || inst.op() == Op::CopyObject;
        if derives && inst.id_at(0).is_in(&pointers) {
            let pointee = code.spirv.pointee(inst.ty())?;
            inst.result_type = Some(code.spirv.pointer_type(class, pointee).0);
            pointers.insert(inst.id()?);
        }
        Ok(Some(inst))
    })
}

/// A new array as long as `old`.
pub fn array_of(spirv: &mut Spirv, old: TypeId, element: TypeId) -> TypeId {
    let sized = spirv.global(old).filter(|inst| inst.op() == Op::TypeArray);
    match sized.and_then(|inst| inst.id_at(1).ok()) {
        Some(length) => spirv.add_type(Op::TypeArray, ids([element.into(), length])),
        None => spirv.unsized_array_type(element),
    }
}

/// Gives `new` the names and decorations of `old`.
pub fn copy_notes(spirv: &mut Spirv, old: TypeId, new: TypeId) {
    spirv.edit(|module| {
        for notes in [&mut module.debug_names, &mut module.annotations] {
            let mut copies: Vec<_> =
                notes.iter().filter(|note| note.type_at(0) == Ok(old)).cloned().collect();
            for copy in &mut copies {
                copy.operands[0] = Operand::from(new);
            }
            notes.append(&mut copies);
        }
    });
}

/// The type of a member or an element. Only a structure needs the index.
pub fn part(spirv: &Spirv, ty: TypeId, index: Option<u64>) -> TypeId {
    match spirv.shape(ty) {
        Shape::Struct(members) => {
            index.and_then(|index| members.get(index as usize).copied()).unwrap_or(ty)
        }
        shape => shape.elements().map_or(ty, |(element, _)| element),
    }
}

/// Rebuilds a value as a type that differs only in layout.
pub fn convert(code: &mut Code, value: Id, from: TypeId, to: TypeId) -> Id {
    if from == to {
        return value;
    }
    let parts = |ty: TypeId| match code.spirv.shape(ty) {
        Shape::Struct(members) => members,
        Shape::Array { element, length } => vec![element; length.unwrap_or(0) as usize],
        Shape::Matrix { column, columns } => vec![column; columns as usize],
        _ => Vec::new(),
    };
    let pairs = parts(from).into_iter().zip(parts(to));
    let mut converted = Vec::new();
    for (index, (from, to)) in (0..).zip(pairs) {
        let part = code.extract(from, value, index);
        converted.push(convert(code, part, from, to));
    }
    code.value(Op::CompositeConstruct, to, ids(converted))
}
