//! A pointer as a buffer and a byte offset.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Op};

use super::View;
use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::reflect::Qualifiers;
use crate::spirv::{Code, Id, Inst, Shape, Spirv, TypeId};

/// The alignment of a buffer's start, and of the offset in a table entry.
const BASE_ALIGNMENT: u32 = 16;

/// A value known when the shader runs, plus one known now.
#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub dynamic: Option<Id>,
    pub constant: u32,
    /// A power of two that `dynamic` is a multiple of.
    dynamic_alignment: u32,
}

impl Sum {
    pub fn of(constant: u32) -> Self {
        Self { dynamic: None, constant, dynamic_alignment: BASE_ALIGNMENT }
    }

    /// A byte offset from a table entry.
    pub fn aligned(dynamic: Id) -> Self {
        Self { dynamic: Some(dynamic), ..Self::of(0) }
    }

    #[must_use]
    pub fn plus(self, constant: u32) -> Self {
        Self { constant: self.constant.wrapping_add(constant), ..self }
    }

    /// Adds `index` times `stride`.
    #[must_use]
    pub fn plus_scaled(self, code: &mut Code, index: Id, stride: u32) -> Self {
        if let Some(index) = code.spirv.fixed_value(index) {
            return self.plus((index as u32).wrapping_mul(stride));
        }
        let index = code.narrow(index);
        let term = code.uint_op_by(Op::IMul, index, stride);
        Self {
            dynamic: Some(self.dynamic.map_or(term, |sum| code.uint_op(Op::IAdd, sum, term))),
            dynamic_alignment: common_alignment(self.dynamic_alignment, stride),
            ..self
        }
    }

    pub fn alignment(self) -> u32 {
        common_alignment(self.dynamic_alignment, self.constant)
    }

    /// The sum divided by `unit`, a power of two that it is a multiple of.
    pub fn in_units(self, code: &mut Code, unit: u32) -> Id {
        let Some(dynamic) = self.dynamic else { return code.spirv.uint(self.constant / unit) };
        let units = code.uint_op_by(Op::ShiftRightLogical, dynamic, unit.trailing_zeros());
        code.uint_op_by(Op::IAdd, units, self.constant / unit)
    }
}

fn common_alignment(alignment: u32, number: u32) -> u32 {
    1 << (alignment | number).trailing_zeros()
}

/// What the enclosing member says of the layout of a matrix, or of a column of one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct MatrixLayout {
    stride: u32,
    row_major: bool,
}

impl MatrixLayout {
    /// That of the matrices in a type that is no member, and so has no decorations. Columns of three
    /// have none, since they could be 12 bytes apart or 16.
    fn bare(spirv: &Spirv, ty: TypeId) -> Option<Self> {
        let Shape::Matrix { column, .. } = spirv.shape(spirv.innermost(ty)) else {
            return Some(Self::default());
        };
        let rows = spirv.shape(column).elements()?.1.filter(|&rows| rows != 3)?;
        Some(Self { stride: rows * spirv.scalar_of(column)?.size(), row_major: false })
    }
}

/// How many bytes a buffer has.
#[derive(Clone, Copy, Debug)]
pub enum Size {
    /// The size of the bound view.
    View,
    Bytes(Id),
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Pointer {
    /// The resource's name, for messages.
    pub name: Rc<str>,
    pub view: View,
    /// The buffer's index, if `view` is a heap.
    pub element: Option<Id>,
    pub offset: Sum,
    pub size: Size,
    pub pointee: TypeId,
    matrix: MatrixLayout,
}

impl Pointer {
    pub fn new(name: &str, view: View, element: Option<Id>, offset: Sum, block: TypeId) -> Self {
        let matrix = MatrixLayout::default();
        Self { name: name.into(), view, element, offset, size: Size::View, pointee: block, matrix }
    }

    /// What a buffer address of this type points to, if the type tells its layout.
    pub fn at_address(spirv: &Spirv, pointee: TypeId) -> Option<Self> {
        let view =
            View { set: 0, binding: 0, qualifiers: Qualifiers::default(), unordered_access: false };
        let pointer = Self::new("a buffer address", view, None, Sum::of(0), pointee);
        Some(Self { matrix: MatrixLayout::bare(spirv, pointee)?, ..pointer })
    }

    /// Whether [`Self::at_address`] would lay out the same type otherwise.
    pub fn needs_its_member(&self, spirv: &Spirv) -> bool {
        match spirv.shape(spirv.innermost(self.pointee)) {
            Shape::Matrix { .. } => MatrixLayout::bare(spirv, self.pointee) != Some(self.matrix),
            Shape::Vector { .. } => self.is_scattered(),
            _ => false,
        }
    }

    /// Whether a vector's components lie apart, as in a column of a row-major matrix.
    pub(super) fn is_scattered(&self) -> bool {
        self.matrix.row_major
    }

    /// Applies `indices` to the pointer, as an access chain does.
    pub fn follow(self, code: &mut Code, mut indices: impl Iterator<Item = Id>) -> Result<Self> {
        indices.try_fold(self, |pointer, index| match code.spirv.shape(pointer.pointee) {
            Shape::Struct(_) => {
                pointer.part(code.spirv, code.spirv.value(index).unwrap_or(0) as u32)
            }
            _ => {
                let (pointee, stride) = pointer.elements(code.spirv)?;
                let offset = pointer.offset.plus_scaled(code, index, stride);
                Ok(Self { offset, pointee, ..pointer })
            }
        })
    }

    /// The member, element, column or component at `index`.
    pub fn part(&self, spirv: &Spirv, index: u32) -> Result<Self> {
        let structure = spirv.global(self.pointee).filter(|ty| ty.op() == Op::TypeStruct);
        let Some(structure) = structure else {
            let (pointee, stride) = self.elements(spirv)?;
            let offset = self.offset.plus(index.wrapping_mul(stride));
            return Ok(Self { offset, pointee, ..self.clone() });
        };
        let member = (self.pointee, index);
        let start = spirv.number(member, Decoration::Offset).ok_or_else(|| self.no_layout())?;
        let stride = spirv.number(member, Decoration::MatrixStride).unwrap_or(0);
        // Some compilers decorate members that hold no matrix.
        let pointee = structure.type_at(index as usize)?;
        let is_matrix = matches!(spirv.shape(spirv.innermost(pointee)), Shape::Matrix { .. });
        let row_major = is_matrix && spirv.has(member, Decoration::RowMajor);
        let matrix = MatrixLayout { stride, row_major };
        Ok(Self { offset: self.offset.plus(start), pointee, matrix, ..self.clone() })
    }

    /// The type of the parts of an array, matrix or vector, and the distance between them.
    fn elements(&self, spirv: &Spirv) -> Result<(TypeId, u32)> {
        let number = spirv.scalar_of(self.pointee).map(|scalar| scalar.size());
        let MatrixLayout { stride, row_major } = self.matrix;
        let (part, distance) = match spirv.shape(self.pointee) {
            Shape::Array { element, .. } => {
                (element, spirv.number(self.pointee, Decoration::ArrayStride))
            }
            Shape::Matrix { column, .. } => (column, if row_major { number } else { Some(stride) }),
            Shape::Vector { element, .. } => {
                (element, if row_major { Some(stride) } else { number })
            }
            _ => return Err(self.no_layout().into()),
        };
        Ok((part, distance.ok_or_else(|| self.no_layout())?))
    }

    pub(super) fn no_layout(&self) -> Diagnostic {
        let name = &self.name;
        Diagnostic::unsupported(format!("`{name}` holds a type whose layout bake does not know"))
    }
}
