//! Interned types.

use rustc_hash::FxHashMap;

/// The address space of group-shared memory.
pub const GROUP_SHARED: u32 = 3;

/// A type's index in its module's table, which is also its number in the bitcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(pub(super) u32);

impl Type {
    pub const VOID: Self = Self(0);
    pub const I1: Self = Self(1);
    pub const I8: Self = Self(2);
    pub const I16: Self = Self(3);
    pub const I32: Self = Self(4);
    pub const I64: Self = Self(5);
    pub const F16: Self = Self(6);
    pub const F32: Self = Self(7);
    pub const F64: Self = Self(8);

    pub fn int(bits: u32) -> Self {
        match bits {
            1 => Self::I1,
            8 => Self::I8,
            16 => Self::I16,
            64 => Self::I64,
            _ => Self::I32,
        }
    }

    pub fn float(bits: u32) -> Self {
        match bits {
            16 => Self::F16,
            64 => Self::F64,
            _ => Self::F32,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The width of a scalar, and 0 for any other type.
    pub fn bits(self) -> u32 {
        [0, 1, 8, 16, 32, 64, 16, 32, 64].get(self.0 as usize).copied().unwrap_or(0)
    }

    /// An integer with each bit of this scalar set.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    /// How the names of overloads spell this scalar.
    pub fn suffix(self) -> &'static str {
        let names = ["", ".i1", ".i8", ".i16", ".i32", ".i64", ".f16", ".f32", ".f64"];
        names.get(self.0 as usize).copied().unwrap_or("")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Int(u32),
    Float(u32),
    Pointer { pointee: Type, space: u32 },
    Array { element: Type, length: u32 },
    Vector { element: Type, length: u32 },
    Struct { name: Option<String>, fields: Vec<Type> },
    Function { result: Type, parameters: Vec<Type> },
}

/// Every type comes after those that it is made of.
pub struct Types {
    kinds: Vec<TypeKind>,
    index: FxHashMap<TypeKind, Type>,
}

impl Default for Types {
    fn default() -> Self {
        let mut kinds = vec![TypeKind::Void];
        kinds.extend([1, 8, 16, 32, 64].map(TypeKind::Int));
        kinds.extend([16, 32, 64].map(TypeKind::Float));
        Self { index: kinds.iter().cloned().zip((0..).map(Type)).collect(), kinds }
    }
}

impl Types {
    pub fn intern(&mut self, kind: TypeKind) -> Type {
        *self.index.entry(kind).or_insert_with_key(|kind| {
            self.kinds.push(kind.clone());
            Type(self.kinds.len() as u32 - 1)
        })
    }

    pub fn pointer(&mut self, pointee: Type, space: u32) -> Type {
        self.intern(TypeKind::Pointer { pointee, space })
    }

    pub fn array(&mut self, element: Type, length: u32) -> Type {
        self.intern(TypeKind::Array { element, length })
    }

    pub fn structure(&mut self, name: &str, fields: &[Type]) -> Type {
        self.intern(TypeKind::Struct { name: Some(name.into()), fields: fields.into() })
    }

    pub fn kind(&self, ty: Type) -> &TypeKind {
        &self.kinds[ty.0 as usize]
    }

    pub fn all(&self) -> &[TypeKind] {
        &self.kinds
    }

    /// How the names of overloads spell a scalar or a named struct.
    pub fn suffix(&self, ty: Type) -> String {
        match self.kind(ty) {
            TypeKind::Struct { name: Some(name), .. } => format!(".{name}"),
            _ => ty.suffix().into(),
        }
    }

    /// A type's size and alignment in bytes. DXIL aligns a vector as it does an array.
    pub fn layout(&self, ty: Type) -> (u32, u32) {
        match *self.kind(ty) {
            TypeKind::Int(bits) | TypeKind::Float(bits) => (bits.div_ceil(8), bits.div_ceil(8)),
            TypeKind::Array { element, length } | TypeKind::Vector { element, length } => {
                let (size, alignment) = self.layout(element);
                (size * length, alignment)
            }
            TypeKind::Struct { ref fields, .. } => {
                let (mut end, mut widest) = (0u32, 1);
                for (size, alignment) in fields.iter().map(|&field| self.layout(field)) {
                    (end, widest) = (end.next_multiple_of(alignment) + size, widest.max(alignment));
                }
                (end.next_multiple_of(widest), widest)
            }
            _ => (4, 4),
        }
    }

    /// The type of a field, element or component.
    pub fn part(&self, ty: Type, index: usize) -> Type {
        match *self.kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => element,
            TypeKind::Struct { ref fields, .. } => fields[index],
            _ => Type::VOID,
        }
    }

    pub fn handle(&mut self) -> Type {
        let bytes = self.pointer(Type::I8, 0);
        self.structure("dx.types.Handle", &[bytes])
    }

    /// What a pointer points at, and its address space.
    pub fn pointee(&self, pointer: Type) -> (Type, u32) {
        match *self.kind(pointer) {
            TypeKind::Pointer { pointee, space } => (pointee, space),
            _ => (Type::VOID, 0),
        }
    }

    /// The element type and length of the array that `pointer` points at.
    pub fn array_behind(&self, pointer: Type) -> (Type, u32) {
        match *self.kind(self.pointee(pointer).0) {
            TypeKind::Array { element, length } => (element, length),
            _ => (Type::VOID, 0),
        }
    }
}
