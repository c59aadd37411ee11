//! A buffer's contents as a flat list, in which two compilers' ways to nest them read the same.

use std::ops::Range;
use std::rc::Rc;

use bake_interface::{Block, Scalar, Type};

/// A scalar or vector, which the arrays and the matrix around it repeat.
#[derive(Clone, Default)]
pub struct Leaf {
    /// The names of the members that lead to it, with dots. It is empty if they are stripped.
    pub path: String,
    /// Of its first repeat.
    pub offset: u32,
    pub scalar: Scalar,
    pub components: u32,
    /// The outermost is first.
    pub repeats: Vec<Repeat>,
    /// For a matrix, in the terms of the source's language.
    pub is_row_major: Option<bool>,
}

#[derive(Clone)]
pub struct Repeat {
    /// The array's or matrix's own path and offset.
    pub path: Rc<str>,
    pub offset: u32,
    /// `u32::MAX` for an unsized array.
    pub length: u32,
    pub stride: u32,
}

/// In HLSL's SPIR-V, a matrix's rows are the source's columns: `is_transposed` undoes that.
pub fn of(block: &Block, is_transposed: bool) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    add_members(block, &Leaf::default(), &mut leaves);
    for order in leaves.iter_mut().filter_map(|leaf| leaf.is_row_major.as_mut()) {
        *order ^= is_transposed;
    }
    leaves
}

fn add_members(block: &Block, outer: &Leaf, leaves: &mut Vec<Leaf>) {
    /// A hostile file's paths would otherwise grow with the product of its names and members.
    const MAX_PATH: usize = 200;
    for member in &block.members {
        let dot = if outer.path.is_empty() || member.name.is_empty() { "" } else { "." };
        let mut path = format!("{}{dot}{}", outer.path, member.name);
        path.truncate(path.floor_char_boundary(MAX_PATH));
        let offset = outer.offset.saturating_add(member.offset);
        add(&member.ty, Leaf { path, offset, ..outer.clone() }, leaves);
    }
}

fn add(ty: &Type, mut leaf: Leaf, leaves: &mut Vec<Leaf>) {
    let (path, offset) = (Rc::from(&*leaf.path), leaf.offset);
    // The stride of a single element means nothing.
    let repeat = |length, stride| (length != 1).then_some(Repeat { path, offset, length, stride });
    (leaf.scalar, leaf.components) = match *ty {
        Type::Struct(ref block) => return add_members(block, &leaf, leaves),
        Type::Array { ref element, length, stride } => {
            leaf.repeats.extend(repeat(length.unwrap_or(u32::MAX), stride));
            return add(element, leaf, leaves);
        }
        Type::Matrix { scalar, rows, columns, stride, row_major } => {
            let (vectors, length) = if row_major { (rows, columns) } else { (columns, rows) };
            leaf.repeats.extend(repeat(vectors, stride));
            leaf.is_row_major = (rows > 1 && columns > 1).then_some(row_major);
            (scalar, length)
        }
        Type::Scalar { scalar } => (scalar, 1),
        Type::Vector { scalar, length } => (scalar, length),
        _ => (Scalar::U64, 1),
    };
    leaves.push(leaf);
}

/// What a host must write: the size, and whether it is a float. A sign changes no bits.
pub fn encoding(scalar: Scalar) -> (u32, bool) {
    (scalar.size(), matches!(scalar, Scalar::F16 | Scalar::F32 | Scalar::F64))
}

pub fn scalar_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "int8_t",
        Scalar::U8 => "uint8_t",
        Scalar::I16 => "int16_t",
        Scalar::U16 => "uint16_t",
        Scalar::I32 => "int",
        Scalar::U32 => "uint",
        Scalar::I64 => "int64_t",
        Scalar::U64 => "uint64_t",
        Scalar::F16 => "half",
        Scalar::F64 => "double",
        _ => "float",
    }
}

pub fn vector_name(scalar: Scalar, components: u32) -> String {
    let length = if components > 1 { components.to_string() } else { String::new() };
    format!("{}{length}", scalar_name(scalar))
}

/// A buffer's only leaf, if that is unsigned integers with no gaps. They may stand for anything.
pub fn as_words(leaves: &[Leaf]) -> Option<&Leaf> {
    let [leaf @ Leaf { offset: 0, scalar: Scalar::U16 | Scalar::U32, .. }] = leaves else {
        return None;
    };
    let is_tight = |repeat: &Repeat| repeat.stride == leaf.size();
    leaf.repeats.last().is_none_or(is_tight).then_some(leaf)
}

impl Leaf {
    /// The unsized array that it is in.
    pub fn elements(&self) -> Option<&Repeat> {
        self.repeats.first().filter(|it| it.length == u32::MAX)
    }

    fn size(&self) -> u32 {
        self.scalar.size().saturating_mul(self.components)
    }

    /// From its first byte to the last of its last repeat.
    pub fn span(&self) -> Range<u32> {
        let reach = |it: &Repeat| it.length.saturating_sub(1).saturating_mul(it.stride);
        let size = self.repeats.iter().map(reach).fold(self.size(), u32::saturating_add);
        self.offset..self.offset.saturating_add(size)
    }

    pub fn type_name(&self) -> String {
        let length = |it: &Repeat| match it.length {
            u32::MAX => "[]".into(),
            length => format!("[{length}]"),
        };
        vector_name(self.scalar, self.components)
            + &String::from_iter(self.repeats.iter().map(length))
    }

    /// The offset of each of its scalars, in the first few elements of each array.
    pub fn offsets(&self, elements: u32) -> Vec<u32> {
        const MOST: usize = 1024;
        let components = (0..self.components.min(4)).map(|it| it * self.scalar.size());
        let mut offsets = Vec::from_iter(components.map(|it| self.offset.saturating_add(it)));
        for repeat in self.repeats.iter().rev() {
            let starts =
                (0..repeat.length.min(elements)).map(|it| it.saturating_mul(repeat.stride));
            let all =
                starts.flat_map(|start| offsets.iter().map(move |it| it.saturating_add(start)));
            offsets = all.take(MOST).collect();
        }
        offsets
    }

    /// Whether one of its scalars starts at this offset.
    pub fn has_scalar_at(&self, offset: u32) -> bool {
        self.byte_at(offset).is_some_and(|byte| byte.is_multiple_of(self.scalar.size()))
    }

    pub fn has_byte(&self, offset: u32) -> bool {
        self.byte_at(offset).is_some()
    }

    /// Which byte of the scalar or vector lies at this offset, in any repeat.
    fn byte_at(&self, offset: u32) -> Option<u32> {
        let mut rest = offset.checked_sub(self.offset)?;
        for repeat in &self.repeats {
            let index = rest.checked_div(repeat.stride).unwrap_or(0);
            rest -= index.min(repeat.length.saturating_sub(1)) * repeat.stride;
        }
        (rest < self.size()).then_some(rest)
    }
}
