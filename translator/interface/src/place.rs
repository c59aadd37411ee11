//! Where the host binds a resource: a descriptor binding, a register, an argument or a table slot.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The letter of a Direct3D register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegisterClass {
    /// A constant buffer view.
    B,
    /// A shader resource view.
    T,
    /// An unordered access view.
    U,
    /// A sampler.
    S,
}

/// A Direct3D register, such as `t3, space1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Register {
    /// Its letter.
    pub class: RegisterClass,
    /// Its number.
    pub index: u32,
    /// Its space.
    pub space: u32,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.class {
            RegisterClass::B => 'b',
            RegisterClass::T => 't',
            RegisterClass::U => 'u',
            RegisterClass::S => 's',
        };
        write!(f, "{letter}{}, space{}", self.index, self.space)
    }
}

/// One of Metal's tables of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MetalClass {
    /// `[[buffer(n)]]`.
    Buffer,
    /// `[[texture(n)]]`.
    Texture,
    /// `[[sampler(n)]]`.
    Sampler,
}

/// Where the host binds something on one target. For an array, this is its first element.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Place {
    /// The API's own mechanism, which has no number: Vulkan's push constants, Direct3D 12's
    /// descriptor heaps, or a static sampler that is part of Metal's code.
    #[default]
    Native,
    /// A Vulkan descriptor.
    Descriptor {
        /// Its set.
        set: u32,
        /// Its binding.
        binding: u32,
    },
    /// A Direct3D register.
    Register(Register),
    /// A Metal argument.
    Argument {
        /// Its table.
        class: MetalClass,
        /// Its index there.
        index: u32,
    },
    /// A Metal tier 2 argument buffer that holds just this array, 8 bytes an element.
    ArgumentBuffer {
        /// The buffer index.
        index: u32,
    },
    /// A member of the Metal tier 2 argument buffer that stands for a set.
    ArgumentBufferMember {
        /// The buffer index.
        index: u32,
        /// Its `[[id(n)]]`. It lies 8 × `id` bytes into the buffer.
        id: u32,
    },
    /// An entry in a bindless table.
    Table {
        /// The set that the table stands for.
        set: u32,
        /// The entry's index in it.
        slot: u32,
    },
    /// An entry in the table of `dynamic` buffers.
    DynamicTable {
        /// The entry's index in it.
        slot: u32,
    },
    /// An array whose index is an index into the heap, so that no table has an entry for it.
    Heap,
}
