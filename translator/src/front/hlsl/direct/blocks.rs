//! The contents of buffers, from DXC's type annotations.

use std::collections::HashMap;

use bake_interface::{Block, Member, Scalar, Type};

use super::metadata::{Module, Node, sequence};
use crate::reflect::filled;

// The tags of a field's annotation.
pub const MATRIX: u32 = 2;
const OFFSET: u32 = 3;
const NAME: u32 = 6;
const COMPONENT: u32 = 7;
const BIT_FIELDS: u32 = 11;

pub const ROW_MAJOR: u32 = 1;
/// A constant buffer's arrays and matrices start each element on a row of this many bytes.
const ROW_SIZE: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    /// The annotations give its offsets.
    Constant,
    /// As in C, with a vector aligned as its elements are.
    Structured,
}

pub struct Blocks<'a> {
    module: &'a Module<'a>,
    annotations: HashMap<&'a str, Node<'a>>,
}

impl<'a> Blocks<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        // Each list is a tag, 0 for structures, and then pairs of a type and its annotation.
        let lists = module.named("dx.typeAnnotations").items();
        let pairs = lists
            .filter(|list| list.at(0).number() == Some(0))
            .flat_map(|list| list.items().skip(1).step_by(2).zip(list.items().skip(2).step_by(2)));
        let annotations = pairs.filter_map(|(ty, fields)| Some((ty.value_type()?, fields)));
        Self { module, annotations: annotations.collect() }
    }

    pub fn block(&self, structure: &str, packing: Packing) -> Option<Block> {
        let fields = self.module.fields(structure)?;
        let annotations = self.annotations.get(structure).into_iter().flat_map(|it| it.items());
        let (mut members, mut end) = (Vec::new(), 0_u32);
        // The first item is the structure's size.
        for (field, annotation) in fields.iter().zip(annotations.skip(1)) {
            let ty = self.describe(field, annotation, packing)?;
            let offset = match packing {
                Packing::Constant => annotation.tagged(OFFSET)?.number()?,
                Packing::Structured => end.checked_next_multiple_of(alignment(&ty))?,
            };
            end = offset.checked_add(padded_size(&ty)?)?;
            // Bit fields that share a word are one member, named after the first.
            let first = annotation.tagged(BIT_FIELDS).map_or(annotation, |list| list.at(0));
            let name = first.tagged(NAME).and_then(Node::string).unwrap_or_default().into();
            members.push(filled!(Member { name, offset, ty }));
        }
        let ends = members.iter().map(|member| member.offset.saturating_add(member.ty.size()));
        let size = ends.max().unwrap_or(0);
        let block = filled!(Block { name: source_name(structure).into(), size, members });
        (block.members.len() == fields.len()).then_some(block)
    }

    fn describe(&self, ty: &str, field: Node, packing: Packing) -> Option<Type> {
        let matrix = field.tagged(MATRIX);
        if let Some((length, element)) = sequence(ty, '[') {
            // A matrix may be spelt as an array of vectors.
            if matrix.is_none() || sequence(element, '<').is_none() {
                let element = Box::new(self.describe(element, field, packing)?);
                let stride = stride(padded_size(&element)?, packing)?;
                return Some(Type::Array { element, length: Some(length), stride });
            }
        }
        let Some(component) = field.tagged(COMPONENT).and_then(Node::number) else {
            return self.block(ty, packing).map(Type::Struct);
        };
        let scalar = self.stored(scalar(component)?, ty);
        Some(match (matrix, sequence(ty, '<')) {
            (Some(matrix), _) => {
                let (rows, columns) = (matrix.at(0).number()?, matrix.at(1).number()?);
                let row_major = matrix.at(2).number()? == ROW_MAJOR;
                let length = if row_major { columns } else { rows };
                let stride = stride(length * scalar.size(), packing)?;
                Type::Matrix { scalar, rows, columns, stride, row_major }
            }
            (None, Some((length @ 2.., _))) => Type::Vector { scalar, length },
            _ => Type::Scalar { scalar },
        })
    }

    /// `min16float` and its kin are annotated as 16 bits wide, and stored in 32.
    fn stored(&self, scalar: Scalar, ty: &str) -> Scalar {
        let ty = self.module.fields(ty).and_then(<[_]>::first).map_or(ty, |inner| inner);
        match (scalar, ty.trim_end_matches([']', '>']).rsplit(' ').next()) {
            (Scalar::F16, Some("float")) => Scalar::F32,
            (Scalar::I16, Some("i32")) => Scalar::I32,
            (Scalar::U16, Some("i32")) => Scalar::U32,
            _ => scalar,
        }
    }
}

/// From DXIL's component type.
pub fn scalar(component: u32) -> Option<Scalar> {
    Some(match component {
        1 => Scalar::Bool,
        2 => Scalar::I16,
        3 => Scalar::U16,
        4 => Scalar::I32,
        5 | 17 | 18 => Scalar::U32,
        6 => Scalar::I64,
        7 => Scalar::U64,
        8 | 11 | 12 => Scalar::F16,
        9 | 13 | 14 => Scalar::F32,
        10 | 15 | 16 => Scalar::F64,
        _ => return None,
    })
}

fn stride(size: u32, packing: Packing) -> Option<u32> {
    size.checked_next_multiple_of(if packing == Packing::Constant { ROW_SIZE } else { 1 })
}

fn alignment(ty: &Type) -> u32 {
    match ty {
        Type::Scalar { scalar } | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
            scalar.size()
        }
        Type::Array { element, .. } => alignment(element),
        Type::Struct(block) => block.members.iter().map(|it| alignment(&it.ty)).max().unwrap_or(1),
        _ => 1,
    }
}

fn padded_size(ty: &Type) -> Option<u32> {
    ty.size().checked_next_multiple_of(alignment(ty))
}

pub fn source_name(structure: &str) -> &str {
    let name = structure.trim_start_matches('%').trim_matches('"');
    let prefixes = ["hostlayout.", "dx.alignment.legacy.", "struct.", "class."];
    prefixes.iter().fold(name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name))
}
