//! Declares payloads and hit attributes with the source's types, as every other compiler does, since
//! the stage at their other end may come from one. In DXIL a matrix is only a list of numbers.

use std::rc::Rc;

use super::emit::is_float;
use super::memory::{Pointer, whole};
use super::prelude::*;
use crate::read::declared::{Annotations, Field, Matrix, source_name, widened};

/// A part of a payload.
pub(super) struct Declared {
    /// What DXIL has in its place.
    own: Type,
    ty: TypeId,
    parts: Parts,
}

enum Parts {
    Members(Vec<Declared>),
    Elements(Box<Declared>),
    /// A scalar or a vector is a matrix of one row.
    Numbers(Scalar, Matrix),
}

impl Translator<'_> {
    pub(super) fn payload(&mut self, class: StorageClass, ty: Type) -> Result<Pointer> {
        self.named_payload(class, ty, "payload")
    }

    pub(super) fn named_payload(
        &mut self,
        class: StorageClass,
        ty: Type,
        variable: &str,
    ) -> Result<Pointer> {
        if let Some(known) = self.state.payloads.get(&(class, ty)) {
            return Ok(known.clone());
        }
        self.check_size(ty)?;
        let (notes, name) = (Annotations::new(self.shader.source), self.module.struct_name(ty));
        let mut namesakes = notes.structures_named(source_name(name)).into_iter();
        let Some(declared) = namesakes.find_map(|it| self.declare_members(&notes, ty, it)) else {
            return only_vulkan("DXIL has lost the members of a payload");
        };
        let mut pointer = whole(self.spirv.add_variable(class, declared.ty, variable), class, ty);
        pointer.payload = Some(Rc::new(declared));
        self.state.payloads.insert((class, ty), pointer.clone());
        Ok(pointer)
    }

    /// `None` unless `own` is what DXC makes of the source's type `written`.
    fn declare_members(
        &mut self,
        notes: &Annotations,
        own: Type,
        written: Type,
    ) -> Option<Declared> {
        let TypeKind::Struct { fields, .. } = self.module.types.kind(own) else { return None };
        let described = Vec::from_iter(notes.fields(written));
        let pairs = fields.iter().zip(&described).filter(|_| fields.len() == described.len());
        let members = pairs.map(|(&own, &(ty, field))| self.declare_part(notes, own, ty, field));
        let members = members.collect::<Option<Vec<_>>>().filter(|it| it.len() == fields.len())?;
        let ty = self.spirv.add_type(Op::TypeStruct, ids(members.iter().map(|it| it.ty)));
        self.spirv.add_name(ty, source_name(notes.module.struct_name(written)));
        for ((_, field), index) in
            described.iter().zip(0..).filter(|(it, _)| !it.1.name().is_empty())
        {
            self.spirv.add_name((ty, index), field.name());
        }
        Some(Declared { own, ty, parts: Parts::Members(members) })
    }

    fn declare_part(
        &mut self,
        notes: &Annotations,
        own: Type,
        written: Type,
        field: Field,
    ) -> Option<Declared> {
        let length = match *notes.module.types.kind(written) {
            TypeKind::Array { element, length } => {
                let is_alike = matches!(*self.module.types.kind(own), TypeKind::Array { length: it, .. } if it == length);
                let inner = self.module.part(own, 0).ok().filter(|_| is_alike)?;
                let element = Box::new(self.declare_part(notes, inner, element, field)?);
                let ty = self.spirv.array_type(element.ty, length.max(1));
                return Some(Declared { own, ty, parts: Parts::Elements(element) });
            }
            TypeKind::Struct { .. } if field.matrix().is_none() => {
                return self.declare_members(notes, own, written);
            }
            TypeKind::Vector { length: length @ 1..=4, .. } => length,
            _ => 1,
        };
        let scalar = field.scalar().or_else(|| self.scalar_of(own).ok())?;
        let scalar = if self.module.has_native_halves { scalar } else { widened(scalar) };
        let matrix = field.matrix().unwrap_or(Matrix { rows: 1, columns: length, row_major: true });
        let row = self.vector_type(scalar, matrix.columns);
        let ty = match (matrix.rows, matrix.columns) {
            (rows, columns) if rows * columns != self.number_count(own) => return None,
            (1, length) | (length, 1) => self.vector_type(scalar, length),
            (rows, _) if is_float(scalar) => {
                self.spirv.intern_type(Op::TypeMatrix, vec![row.into(), literal(rows)])
            }
            (rows, _) => self.spirv.array_type(row, rows),
        };
        Some(Declared { own, ty, parts: Parts::Numbers(scalar, matrix) })
    }

    /// The path to the number that DXIL reaches by `path`, and that number's type.
    pub(super) fn path_in_payload(
        &mut self,
        mut part: &Declared,
        path: &[Id],
    ) -> Result<(Vec<Id>, Scalar)> {
        let mut found = Vec::new();
        let (scalar, matrix) = loop {
            let index = path.get(found.len()).copied().or_damaged("a path into a payload");
            part = match &part.parts {
                &Parts::Numbers(scalar, matrix) => break (scalar, matrix),
                Parts::Elements(element) => element,
                Parts::Members(members) => {
                    let at =
                        self.spirv.value(index.clone()?).and_then(|at| members.get(at as usize));
                    at.or_damaged("a payload's member")?
                }
            };
            found.push(index?);
        };
        let (mut ty, mut flat) = (part.own, self.uint(0));
        for &index in &path[found.len()..] {
            let before = self.folded(Op::IMul, flat, self.module.part_count(ty).unwrap_or(1));
            flat = match self.spirv.value(before) {
                Some(before) => self.with_constant(Op::IAdd, index, before as u32),
                None => self.op(Op::IAdd, Scalar::U32, &[before, index]),
            };
            ty = self.module.part(ty, 0)?;
        }
        if matrix.rows > 1 && matrix.columns > 1 {
            let [outer, inner] =
                [Op::UDiv, Op::UMod].map(|op| self.folded(op, flat, matrix.vectors().1));
            found.extend(if matrix.row_major { [outer, inner] } else { [inner, outer] });
        } else if matrix.rows * matrix.columns > 1 {
            found.push(flat);
        }
        Ok((found, scalar))
    }
}
