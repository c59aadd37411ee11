//! The structs that pass between shaders: task and ray payloads, callable data and attributes.
//!
//! Members lie in their declared order, each aligned to its scalar, as DXC lays them out. So the
//! layout follows from the type alone, and stages baked apart agree. Booleans and bytes take a word.

use rspirv::spirv::{StorageClass, Word};
use smallvec::smallvec;

use super::pointer::{Place, Pointer};
use super::source::Inst;
use super::types::{Class, Shape};
use super::{Lowering, Result, unsupported};
use crate::llvm::{Type, TypeKind, Value, Values};

impl<'a> Lowering<'a> {
    /// The variable of a class that a shader has one of. It sets a size even if it is never used.
    pub fn sole_variable(&self, class: StorageClass) -> Option<Inst<'a>> {
        let all = self.variables.values().filter(|it| it.storage_class() == class);
        all.min_by_key(|it| (!self.source.interface.contains(&it.id()), it.id())).copied()
    }

    /// The struct called `name` that holds a value of type `ty`.
    pub fn payload_type(&mut self, name: &str, ty: Word) -> Result<Type> {
        self.types.check_flattens(ty)?;
        let fields = match self.types.shape(ty)? {
            Shape::Struct(members) => self.field_types(&members)?,
            _ => vec![self.field_type(ty)?],
        };
        Ok(self.code.module().types.structure(&format!("struct.{name}"), &fields))
    }

    /// What stands for a payload that the shader lacks.
    pub fn placeholder_type(&self, name: &str, field: Type) -> Type {
        self.code.module().types.structure(&format!("struct.{name}"), &[field])
    }

    pub fn size_of(&self, ty: Type) -> u32 {
        self.code.module().types.layout(ty).0
    }

    fn field_types(&mut self, members: &[Word]) -> Result<Vec<Type>> {
        if members.is_empty() {
            return Ok(vec![Type::I32]);
        }
        members.iter().map(|&member| self.field_type(member)).collect()
    }

    fn field_type(&mut self, ty: Word) -> Result<Type> {
        let kind = match self.types.shape(ty)? {
            Shape::Scalar(scalar) if scalar.class == Class::Bool => return Ok(Type::I32),
            Shape::Scalar(scalar) => {
                self.has_narrow_payload |= scalar.bits == 16;
                return Ok(scalar.in_code());
            }
            Shape::Struct(members) => {
                let fields = self.field_types(&members)?;
                TypeKind::Struct { name: Some(format!("struct.Part{ty}")), fields }
            }
            // Only a library may have vectors.
            Shape::Vector(element, length) if self.stage.is_ray() => {
                TypeKind::Vector { element: self.field_type(element)?, length }
            }
            Shape::Vector(element, length)
            | Shape::Matrix(element, length)
            | Shape::Array(element, length @ 1..) => {
                TypeKind::Array { element: self.field_type(element)?, length }
            }
            _ => return unsupported("a resource or an unsized array in a payload"),
        };
        Ok(self.code.module().types.intern(kind))
    }

    /// The value of type `ty` that `base` holds.
    pub fn payload_pointer(&self, base: Value, ty: Word) -> Result<Pointer> {
        let path = match self.types.shape(ty)? {
            Shape::Struct(_) => Values::new(),
            _ => smallvec![self.code.int(0)],
        };
        Ok(Pointer { ty, place: Place::Payload { base, path } })
    }

    /// The address and the type of each scalar.
    pub fn payload_leaves(&self, pointer: &Pointer) -> Result<Vec<(Value, Type)>> {
        let mut leaves = Vec::new();
        self.for_each_leaf(pointer.clone(), &mut |leaf| {
            if let Place::Payload { base, path } = &leaf.place {
                leaves.push((self.code.member(*base, path, false), self.code_type(leaf.ty)?));
            }
            Ok(())
        })?;
        Ok(leaves)
    }

    pub fn load_from_payload(&self, pointer: &Pointer) -> Result<Values> {
        let code = self.code;
        let load = |(address, ty)| match code.load(address) {
            word if ty == Type::I1 => code.is_set(word),
            value => value,
        };
        Ok(self.payload_leaves(pointer)?.into_iter().map(load).collect())
    }

    pub fn store_to_payload(&self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let code = self.code;
        for ((address, _), &value) in self.payload_leaves(pointer)?.into_iter().zip(values) {
            code.store(address, code.resize(value, code.pointee(address)));
        }
        Ok(())
    }
}
