//! The structs that pass between shaders: task and ray payloads, callable data and attributes.
//!
//! Members lie in their declared order, each aligned to its scalar, as DXC lays them out. So the
//! layout follows from the type alone, and stages baked apart agree. Booleans and bytes take a word.
//! A matrix lies by SPIR-V's rows, which are HLSL's columns.

use super::Memory;
use crate::llvm::TypeKind;
use crate::lower::context::{Context, Place, Pointer, ScalarExt};
use crate::lower::prelude::*;

impl Memory {
    /// The struct called `name` that holds the contents of `variable`.
    pub fn payload_type(&mut self, cx: &Context, name: &str, variable: Id) -> Result<Type> {
        let ty = cx.spirv.content_type(variable)?;
        cx.types.check_flattens(ty)?;
        let fields = match cx.types.shape(ty)? {
            Shape::Struct(members) => self.field_types(cx, members)?,
            _ => vec![self.field_type(cx, ty)?],
        };
        Ok(cx.code.module().types.structure(&format!("struct.{name}"), &fields))
    }

    fn field_types(&mut self, cx: &Context, members: &[TypeId]) -> Result<Vec<Type>> {
        if members.is_empty() {
            return Ok(vec![Type::I32]);
        }
        members.iter().map(|&member| self.field_type(cx, member)).collect()
    }

    fn field_type(&mut self, cx: &Context, ty: TypeId) -> Result<Type> {
        let kind = match *cx.types.shape(ty)? {
            Shape::Scalar(Scalar::Bool) => return Ok(Type::I32),
            Shape::Scalar(scalar) => {
                self.has_narrow_payload |= scalar.bits() == 16;
                return Ok(scalar.in_code());
            }
            Shape::Struct(ref members) => {
                let fields = self.field_types(cx, members)?;
                TypeKind::Struct { name: Some(format!("struct.Part{}", ty.0)), fields }
            }
            // Only a library may have vectors.
            Shape::Vector { element, length } if cx.stage.is_ray() => {
                TypeKind::Vector { element: self.field_type(cx, element)?, length }
            }
            Shape::Matrix { column, columns } => {
                let (scalar, rows) = cx.types.elements(column)?;
                let row =
                    TypeKind::Array { element: self.field_type(cx, scalar)?, length: columns };
                TypeKind::Array { element: cx.code.module().types.intern(row), length: rows }
            }
            Shape::Vector { element, length } | Shape::Array { element, length: Some(length) } => {
                TypeKind::Array { element: self.field_type(cx, element)?, length }
            }
            _ => return unsupported("a resource or an unsized array in a payload"),
        };
        Ok(cx.code.module().types.intern(kind))
    }

    pub fn has_narrow_payload(&self) -> bool {
        self.has_narrow_payload
    }
}

/// The shader's one payload or attribute variable of this class. Even an unused one sets a size.
pub fn sole_variable(cx: &Context, class: StorageClass) -> Option<Id> {
    let is_listed = |id| cx.spirv.interface().any(|it| it == id);
    cx.spirv.variables_in(class).min_by_key(|&id| (!is_listed(id), id))
}

/// What stands for a payload that the shader lacks.
pub fn placeholder_type(cx: &Context, name: &str, field: Type) -> Type {
    cx.code.module().types.structure(&format!("struct.{name}"), &[field])
}

/// A pointer to the value of type `ty` in the payload struct at `base`.
pub fn payload_pointer(cx: &Context, base: Value, ty: TypeId) -> Result<Pointer> {
    let path = match cx.types.shape(ty)? {
        Shape::Struct(_) => Values::new(),
        _ => smallvec![cx.code.int(0)],
    };
    Ok(Pointer { ty, place: Place::Payload { base, path, is_column: false } })
}

/// The address and the type of each scalar.
fn payload_leaves(cx: &Context, pointer: &Pointer) -> Result<Vec<(Value, Type)>> {
    cx.map_leaves(pointer, |leaf| match leaf.place {
        Place::Payload { base, path, .. } => {
            Ok((cx.code.member(base, &path, false), cx.code_type(leaf.ty)?))
        }
        _ => internal("a pointer does not lead into a payload"),
    })
}

pub fn load_from_payload(cx: &Context, pointer: &Pointer) -> Result<Values> {
    let code = cx.code;
    let load = |(address, ty)| match code.load(address) {
        word if ty == Type::I1 => code.is_set(word),
        value => value,
    };
    Ok(payload_leaves(cx, pointer)?.into_iter().map(load).collect())
}

/// Stores each scalar for which `values` has one.
pub fn store_to_payload(
    cx: &Context,
    pointer: &Pointer,
    values: impl IntoIterator<Item = Option<Value>>,
) -> Result<()> {
    let code = cx.code;
    for ((address, _), value) in payload_leaves(cx, pointer)?.into_iter().zip(values) {
        if let Some(value) = value {
            code.store(address, code.resize(value, code.pointee(address)));
        }
    }
    Ok(())
}
