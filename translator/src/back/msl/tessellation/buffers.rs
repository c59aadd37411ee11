//! The buffers that tessellation adds to a stage, and the indices that they take.

use bake_interface::{MetalClass, Place, Reflection, Stage, StageBuffer};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use crate::back::Emission;
use crate::back::msl::places;
use crate::back::msl::support::unsupported;
use crate::diagnostic::Result;
use crate::reflect::filled;
use crate::spirv::{Code, Id, TypeId, ids, literal};

/// The words of the buffer in which the host describes a draw.
#[derive(Clone, Copy)]
pub enum Draw {
    VertexCount,
    InstanceCount,
    PatchVertices,
    IndexSize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    /// The words of [`Draw`]. They are uniform, so that the host may give them with `setBytes`.
    Draw,
    Written,
    Read,
    /// Read 16 bits at a time, so that a 16-bit index buffer may have any offset and length.
    Indices,
}

/// A buffer that is an array of unsigned integers.
#[derive(Clone, Copy)]
pub struct Buffer {
    variable: Id,
    class: StorageClass,
    element: TypeId,
    pub place: Place,
}

impl Buffer {
    pub fn add(shader: &mut Emission, name: &str, contents: Contents) -> Result<Self> {
        let place = free_place(shader)?;
        let spirv = &mut shader.spirv;
        let bytes = if contents == Contents::Indices { 2 } else { 4 };
        let element = spirv.intern_type(Op::TypeInt, vec![literal(8 * bytes), literal(0)]);
        if contents == Contents::Indices {
            spirv.require(Capability::StorageBuffer16BitAccess);
            spirv.require_extension("SPV_KHR_16bit_storage", (1, 3));
        }
        let (class, array) = if contents == Contents::Draw {
            (StorageClass::Uniform, spirv.vector_type(element, 4))
        } else {
            spirv.require_extension("SPV_KHR_storage_buffer_storage_class", (1, 3));
            let array = spirv.unsized_array_type(element);
            spirv.decorate(array, Decoration::ArrayStride, &[literal(bytes)]);
            (StorageClass::StorageBuffer, array)
        };
        let block = spirv.add_type(Op::TypeStruct, ids([array]));
        spirv.decorate(block, Decoration::Block, &[]);
        spirv.decorate((block, 0), Decoration::Offset, &[literal(0)]);
        if matches!(contents, Contents::Read | Contents::Indices) {
            spirv.decorate((block, 0), Decoration::NonWritable, &[]);
        }
        spirv.add_name(block, &format!("bake_{name}_block"));
        spirv.add_name((block, 0), "at");
        let variable = spirv.add_variable(class, block, &format!("bake_{name}"));
        // The validator wants some binding. The writer gives every buffer its real one.
        spirv.bind(variable, 0, 0);
        shader.places.spare_buffers.retain(|&index| places::buffer(index) != place);
        shader.places.stage_buffers.push((variable, place));
        Ok(Self { variable, class, element, place })
    }

    pub fn reflected(self, stride_in_words: u32) -> Option<StageBuffer> {
        // Metal makes no empty buffer.
        Some(filled!(StageBuffer { place: self.place, stride: 4 * stride_in_words.max(1) }))
    }

    fn pointer(self, code: &mut Code, index: Id) -> Id {
        let path = [self.variable, code.spirv.uint(0), index];
        code.chain(self.class, self.element, path)
    }

    /// The element at `index`, in 32 bits.
    pub fn load(self, code: &mut Code, index: Id) -> Id {
        let (pointer, uint) = (self.pointer(code, index), code.spirv.uint_type());
        let value = code.load(self.element, pointer);
        if self.element == uint { value } else { code.value(Op::UConvert, uint, ids([value])) }
    }

    pub fn store(self, code: &mut Code, index: Id, value: Id) {
        let pointer = self.pointer(code, index);
        code.effect(Op::Store, ids([pointer, value]));
    }

    pub fn field(self, code: &mut Code, field: Draw) -> Id {
        let index = code.spirv.uint(field as u32);
        self.load(code, index)
    }
}

/// The first index that no declared resource has. A stage that reads no vertex buffers can then
/// take theirs.
fn free_place(Emission { places, reflection, options, .. }: &Emission) -> Result<Place> {
    let of_vertex_buffers = places::vertex_buffers(&options.layout);
    let of_vertex_buffers = of_vertex_buffers.filter(|_| reflection.stage != Stage::Vertex);
    let mut indices = places.spare_buffers.iter().copied().chain(of_vertex_buffers);
    let is_added = |index| places.stage_buffers.iter().any(|it| it.1 == places::buffer(index));
    let index = indices.find(|&index| !is_added(index) && !is_bound(reflection, index));
    index.map(places::buffer).ok_or_else(|| {
        let error = unsupported("tessellation with every buffer slot taken");
        error.with_help("give a set `argument_buffer = true`, or make it bindless").into()
    })
}

fn is_bound(reflection: &Reflection, buffer: u32) -> bool {
    let resources = reflection.resources.iter();
    let mut all = resources
        .flat_map(|it| [Some(it.place), it.sampler_place, it.counter_place])
        .flatten()
        .chain(reflection.push_constants.iter().map(|it| it.place))
        .chain(reflection.tables.iter().map(|it| it.place))
        .chain(reflection.heaps.iter().map(|it| it.place));
    all.any(|place| match place {
        Place::Argument { class: MetalClass::Buffer, index }
        | Place::ArgumentBuffer { index }
        | Place::ArgumentBufferMember { index, .. } => index == buffer,
        _ => false,
    })
}
