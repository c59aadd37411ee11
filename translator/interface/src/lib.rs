//! The plain data that bake and a game share: stages, targets and reflection.
//!
//! Every type here may gain fields or variants. The JSON that `bake export` writes beside each
//! shader is [`Reflection`], serialised.

#![deny(missing_docs)]

mod block;
#[doc(hidden)]
pub mod container;
#[doc(hidden)]
pub mod contract;
mod names;
mod place;
mod reflection;
mod resource;
mod sampler;
mod sdl;
mod tessellation;

pub use block::{Block, Member, Scalar, Type};
pub use names::{Language, Stage, Target, UnknownName};
pub use place::{MetalClass, Place, Register, RegisterClass};
pub use reflection::{
    Constant, Heap, HeapKind, Helper, HelperKind, HostNeeds, Metallib, PushConstants,
    REFLECTION_VERSION, Reflection, TABLE_ENTRY_SIZE, Table, TableEntry, Varying, WaveSize, Writer,
    WrittenBy,
};
pub use resource::{Access, BufferView, Count, Dimension, Image, Resource, ResourceKind};
pub use sampler::{Address, Border, Compare, Filter, StaticSampler};
pub use sdl::{SdlBindings, SdlSlot, SdlSlotKind};
pub use tessellation::{Domain, Partition, StageBuffer, Tessellation, Tessellator, Winding};

/// A value of one of these types, which other crates cannot write as a literal. It is for bake's own.
#[doc(hidden)]
#[macro_export]
macro_rules! filled {
    ($type:ty { $($field:ident $(: $value:expr)?),* $(,)? }) => {{
        let mut filled = <$type>::default();
        $(filled.$field = $crate::filled!(@value $field $($value)?);)*
        filled
    }};
    (@value $field:ident $value:expr) => { $value };
    (@value $field:ident) => { $field };
}
