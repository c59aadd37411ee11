//! The layout of data in buffers, which is the same on every target.

use serde::{Deserialize, Serialize};

/// The type of one number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scalar {
    /// True or false, in 32 bits.
    Bool,
    /// A signed integer of 8 bits.
    I8,
    /// An unsigned integer of 8 bits.
    U8,
    /// A signed integer of 16 bits.
    I16,
    /// An unsigned integer of 16 bits.
    U16,
    /// A signed integer of 32 bits.
    I32,
    /// An unsigned integer of 32 bits.
    U32,
    /// A signed integer of 64 bits.
    I64,
    /// An unsigned integer of 64 bits.
    U64,
    /// A float of 16 bits.
    F16,
    /// A float of 32 bits.
    #[default]
    F32,
    /// A float of 64 bits.
    F64,
}

impl Scalar {
    /// Its size in bytes. A `Bool` takes four.
    pub const fn size(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::Bool | Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

/// The type of a block's member or of a varying. Strides are in bytes, and 0 outside buffers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Type {
    /// One number.
    Scalar {
        /// Its type.
        scalar: Scalar,
    },
    /// Two to four numbers, side by side.
    Vector {
        /// The type of each.
        scalar: Scalar,
        /// How many there are.
        length: u32,
    },
    /// A matrix, described in the terms of the source's language.
    Matrix {
        /// The type of each element.
        scalar: Scalar,
        /// The number of rows.
        rows: u32,
        /// The number of columns.
        columns: u32,
        /// The distance between rows if `row_major`, else between columns.
        stride: u32,
        /// Whether each row's elements lie side by side.
        row_major: bool,
    },
    /// An array.
    Array {
        /// The type of each element.
        element: Box<Type>,
        /// The number of elements, or `None` if the buffer's size decides.
        length: Option<u32>,
        /// The distance between elements.
        stride: u32,
    },
    /// A structure.
    Struct(Block),
    /// A 64-bit buffer address.
    Address,
}

impl Default for Type {
    fn default() -> Self {
        Self::Scalar { scalar: Scalar::F32 }
    }
}

impl Type {
    /// The bytes from its start to the end of its last number. An unsized array has none.
    pub fn size(&self) -> u32 {
        let run = |count: u32, stride: u32, last: u32| match count {
            0 => 0,
            _ => (count - 1).saturating_mul(stride).saturating_add(last),
        };
        match *self {
            Self::Scalar { scalar } => scalar.size(),
            Self::Vector { scalar, length } => scalar.size().saturating_mul(length),
            Self::Matrix { scalar, rows, columns, stride, row_major } => {
                let (count, length) = if row_major { (rows, columns) } else { (columns, rows) };
                run(count, stride, scalar.size().saturating_mul(length))
            }
            Self::Array { ref element, length, stride } => {
                run(length.unwrap_or(0), stride, element.size())
            }
            Self::Struct(ref block) => block.size,
            Self::Address => 8,
        }
    }
}

/// The contents of a buffer, of the push constants, or of a structure inside them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Block {
    /// The name of its type.
    pub name: String,
    /// The end of its last member in bytes, not counting an unsized array's elements.
    ///
    /// For a block that is bound on Metal, it is the least to bind. That includes the padding at the
    /// end of the MSL structure, and one element of an unsized array.
    pub size: u32,
    /// Its members, in the order declared.
    pub members: Vec<Member>,
}

/// One member of a [`Block`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Its name in the source.
    pub name: String,
    /// Its distance from the start of the block, in bytes.
    pub offset: u32,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
}
