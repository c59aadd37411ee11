//! Buffer addresses: a byte offset in the low word, and the heap index of a raw UAV in the next
//! 24 bits. An address is a 64-bit integer until it is followed.

use bake_interface::RegisterClass;
use rspirv::spirv::{Decoration, Word};

use super::buffer::BufferPlace;
use super::descriptor::Descriptor;
use super::pointer::{Place, Pointer};
use super::source::Inst;
use super::{Item, Lowering, Result, unsupported};
use crate::llvm::{Intrinsic, Type, Value};
use crate::shader::{Handle, ResourceKind, View};

/// Stands for the variable of a buffer that an address leads to. The index is the high word.
pub const ADDRESSED: Word = Word::MAX;
const HEAP_INDEX_MASK: u32 = (1 << 24) - 1;

impl Lowering<'_> {
    pub fn follow_address(&self, id: Word) -> Result<Pointer> {
        self.require(6, "a buffer address")?;
        let [low, high] = self.code.split(self.scalar(id)?);
        let descriptor = Descriptor { variable: ADDRESSED, index: high, non_uniform: true };
        let mut place = BufferPlace::start_of(descriptor);
        place.offset.advance(self.code, low, 1);
        Ok(Pointer { ty: self.types.pointee(self.type_of(id))?, place: Place::Buffer(place) })
    }

    /// A pointer from an address may be used as a number again. If not, this is dead code.
    pub fn pointer_item(&self, pointer: Pointer) -> Item {
        match &pointer.place {
            Place::Buffer(place) if place.descriptor.variable == ADDRESSED => {
                let words = [place.offset.value(self.code), place.descriptor.index];
                Item::Address(pointer, self.code.join(Type::I64, words))
            }
            _ => Item::Pointer(pointer),
        }
    }

    /// The first step of an `OpPtrAccessChain`, which takes the pointer for an array's element.
    pub fn neighbour(&self, mut pointer: Pointer, inst: Inst) -> Result<Pointer> {
        let code = self.code;
        let index = code.resize_signed(self.scalar(inst.word(1))?, Type::I32);
        let stride = self.source.number(self.type_of(inst.word(0)), Decoration::ArrayStride);
        match (&mut pointer.place, stride) {
            _ if code.bits(index) == Some(0) => {}
            (Place::Buffer(place), Some(stride)) => place.offset.advance(code, index, stride),
            (Place::Memory(place), _) => place.index = code.add(place.index, index),
            _ => return unsupported("arithmetic on this kind of pointer"),
        }
        Ok(pointer)
    }

    /// Nothing says that an address is the same in every lane.
    pub fn address_handle(&mut self, high_word: Value) -> Result<(Value, View)> {
        let (code, source) = (self.code, self.source);
        let coherent = *self.resources.addresses_are_coherent.get_or_insert_with(|| {
            source.uses_vulkan_memory_model()
                || source.decorates_any_member(Decoration::Coherent)
                || source.decorates_any_member(Decoration::Volatile)
        });
        let view = View {
            coherent,
            rasteriser_ordered: self.has_interlock()?,
            ..View::new(RegisterClass::U, ResourceKind::ByteAddressBuffer)
        };
        let index = code.and(high_word, code.int(HEAP_INDEX_MASK));
        let arguments = [index, code.boolean(false), code.boolean(true)];
        let handle = code.call(Intrinsic::HandleFromHeap, Type::VOID, &arguments);
        Ok((self.annotate(handle, Handle { view, resource: None }), view))
    }
}
