//! Gives views their indices in the descriptor heaps, and binds them there.

use bake_interface::{HeapKind, Place, Register, RegisterClass, Target};

use super::Planner;
use super::resources::UNSIZED_COUNT;
use super::seeded::Seeded;
use crate::error::{Result, unsupported};
use crate::job::Descriptor;

/// The set in which `dxil-readback` puts the heaps.
const HEAP_SET: u32 = 1;
/// Its binding for the constant buffers of the heap.
const CONSTANTS_BINDING: u32 = 8;

/// Hands out heap indices in no order, and never 0, which a lost load would also give.
#[derive(Default)]
pub struct Shuffled {
    free: Vec<u32>,
    highest: u32,
}

impl Shuffled {
    /// Indices below `least` are left to the arrays that index the heap themselves.
    fn take(&mut self, seeded: &mut Seeded, least: u32) -> u32 {
        self.highest = self.highest.max(least);
        if self.free.len() < 32 {
            self.free.extend(self.highest + 1..=self.highest + 64);
            self.highest += 64;
        }
        self.free.swap_remove(seeded.random.usize(..self.free.len()))
    }
}

/// Below shader model 6.6 a heap is several ranges, whose spaces say what they hold. This is the
/// binding that `dxil-readback` would give to such a view in a directly indexed heap.
fn binding_of_range(Register { class, space, .. }: Register) -> u32 {
    const TYPED_BUFFER: u32 = 10;
    const RAW_BUFFER: u32 = 11;
    const SCENE: u32 = 16;
    let is_uav = u32::from(class == RegisterClass::U);
    match space % 20 {
        _ if class == RegisterClass::S => 0,
        TYPED_BUFFER => 3 + is_uav,
        RAW_BUFFER => 5 + 2 * is_uav,
        SCENE => 6,
        _ => 1 + is_uav,
    }
}

impl Planner<'_> {
    /// Puts a view at the index that the data gives it.
    pub(super) fn place_view(&mut self, what: Descriptor, is_uav: bool, index: u32) -> Result<()> {
        // HLSL reads a constant buffer of the heap through a CBV, where a table's is an SRV.
        if matches!(what, Descriptor::Uniform(_)) && self.reflection.target == Target::Dxil {
            self.places.put((HEAP_SET, CONSTANTS_BINDING), index, what)?;
        }
        self.put_at(what, is_uav, Some(index)).map(drop)
    }

    /// Returns the heap index. `is_uav` decides between Direct3D's two views of a buffer.
    pub(super) fn put_in_heap(&mut self, what: Descriptor, is_uav: bool) -> Result<u32> {
        match self.places.in_heap.iter().find(|v| (v.0, v.1) == (what, is_uav)) {
            Some(&(.., index)) => Ok(index),
            None => self.put_at(what, is_uav, None),
        }
    }

    pub(super) fn put_at(
        &mut self,
        what: Descriptor,
        is_uav: bool,
        index: Option<u32>,
    ) -> Result<u32> {
        let arrays =
            self.reflection.resources.iter().filter(|resource| resource.place == Place::Heap);
        let lengths = arrays.map(|array| array.count.fixed().unwrap_or(UNSIZED_COUNT));
        let least = lengths.chain(self.data.heap.iter().map(|view| view.index)).max().unwrap_or(0);
        let places = &mut self.places;
        let (kind, readback_binding, stored) = match what {
            Descriptor::Sampler(_) => (HeapKind::Samplers, 0, what),
            Descriptor::Scene(_) => (HeapKind::AccelerationStructures, 6, what),
            Descriptor::Texture(_) => (HeapKind::Textures, 1, what),
            Descriptor::StorageImage(_) => (HeapKind::StorageImages, 2, what),
            Descriptor::UniformTexels(_) => (HeapKind::UniformTexelBuffers, 3, what),
            Descriptor::StorageTexels(_) => (HeapKind::StorageTexelBuffers, 4, what),
            Descriptor::Uniform(buffer) | Descriptor::Storage(buffer) => {
                (HeapKind::Buffers, if is_uav { 7 } else { 5 }, Descriptor::Storage(buffer))
            }
            Descriptor::Combined(..) | Descriptor::InputAttachment(_) => {
                return unsupported("an input attachment in a table");
            }
        };
        let index = index.unwrap_or_else(|| match kind {
            HeapKind::Samplers => places.sampler_indices.take(&mut places.seeded, least),
            _ => places.resource_indices.take(&mut places.seeded, least),
        });
        places.in_heap.push((what, is_uav, index));
        let listed = |heap: &&bake_interface::Heap| {
            heap.kind == kind || (heap.kind == HeapKind::Resources && kind != HeapKind::Samplers)
        };
        // As with registers, only what the reflection lists is bound.
        for heap in self.reflection.heaps.iter().filter(listed) {
            match heap.place {
                Place::Native => self.places.put((HEAP_SET, readback_binding), index, stored)?,
                Place::Register(range) if binding_of_range(range) != readback_binding => {}
                place => self.bind(place, index, stored)?,
            }
        }
        Ok(index)
    }
}
