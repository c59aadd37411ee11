//! The registers through which code reaches the descriptor heaps below shader model 6.6.
//!
//! A range of registers has one type in DXIL. So each type of view gets an unbounded range in a
//! space of its own, and the host points all of them at the start of the heap.

use bake_interface::Register;

use crate::shader::{ComponentType, View};

const FIRST_SPACE: u32 = 2000;
/// More than the kinds of resource that DXIL has.
const KINDS: u32 = 20;

/// It depends on the view alone, so shaders that are baked apart can share a root signature.
pub fn range_of(view: View) -> Register {
    let (ty, channels) = view.texel.unwrap_or((ComponentType::F32, 4));
    let ty = match ty {
        _ if view.has_wide_texels => 5,
        ComponentType::I32 => 1,
        ComponentType::U32 => 2,
        ComponentType::UnsignedNormalised => 3,
        ComponentType::SignedNormalised => 4,
        _ => 0,
    };
    let variant = u32::from(view.coherent || view.compares) + 2 * (channels % 4 + 4 * ty);
    Register {
        class: view.class,
        index: 0,
        space: FIRST_SPACE + KINDS * variant + view.kind as u32,
    }
}
