//! Sets variables up, and sends each load and store to memory, a resource or a signature.

use super::Lowering;
use super::ray_query::allocate_ray_queries;
use crate::lower::Form;
use crate::lower::context::{BufferPlace, Context, Descriptor, Item, Place, Pointer};
use crate::lower::memory::{
    load_from_payload, payload_pointer, store_to_payload, synchronise_group,
};
use crate::lower::prelude::*;
use crate::lower::signatures::{InputReader, Output, interface, leaves_of};
use crate::shader::{Mesh, Stage};

impl Lowering<'_> {
    /// The pointer that `id` is. A global variable is set up here, when it is first used.
    pub fn pointer(&mut self, id: impl Maybe<Id>) -> Result<Pointer> {
        let (id, spirv) = (id.found()?, self.cx.spirv);
        if !self.cx.items().contains_key(&id)
            && let Some(variable) = spirv.global(id).filter(|it| it.op() == Op::Variable)
        {
            let pointer = self.cx.code.in_entry(|| self.variable(variable))?;
            self.cx.define(variable, Item::Pointer(pointer))?;
        }
        match self.cx.item(id)? {
            Item::Pointer(pointer) | Item::Address(pointer, _) => Ok(pointer.clone()),
            _ => follow_address(&self.cx, id),
        }
    }

    pub fn variable(&mut self, inst: &Instruction) -> Result<Pointer> {
        use StorageClass::*;
        let (id, ty) = (inst.id()?, self.cx.spirv.pointee(inst.ty())?);
        let class = inst.class().ok_or(Missing("a storage class"))?;
        let is_mesh_output = class == Output && matches!(self.cx.stage, Stage::Mesh(_));
        let is_shared = class == Workgroup || is_mesh_output && self.form == Form::Fallback;
        let (innermost, count) = self.cx.types.innermost(ty)?;
        let is_ray_query = *self.cx.types.shape(innermost)? == Shape::RayQuery;
        let place = match class {
            _ if is_ray_query => allocate_ray_queries(&self.cx, ty, count.unwrap_or(1))?,
            _ if is_shared => Place::Memory(self.memory.allocate(&self.cx, id, ty, true)?),
            _ if class == Input || is_mesh_output => {
                self.signatures.input_place(&self.cx, id, ty)?
            }
            Function
            | Private
            | Output
            | RayPayloadKHR
            | IncomingRayPayloadKHR
            | CallableDataKHR
            | IncomingCallableDataKHR
            | HitAttributeKHR => Place::Memory(self.memory.allocate(&self.cx, id, ty, false)?),
            TaskPayloadWorkgroupEXT => self.task_payload(id, ty)?,
            UniformConstant | Uniform | StorageBuffer | PushConstant | ShaderRecordBufferKHR => {
                self.cx.descriptor_place(Descriptor::first_of(self.cx.code, id), ty)?
            }
            _ => return unsupported(format!("variables of storage class {class:?}")),
        };
        let pointer = Pointer { ty, place };
        if self.initialise(inst, &pointer)? && is_shared {
            synchronise_group(&self.cx);
        }
        Ok(pointer)
    }

    /// Stores a variable's initial value, and says whether it has one.
    pub fn initialise(&mut self, variable: &Instruction, pointer: &Pointer) -> Result<bool> {
        let Ok(initial) = variable.id_at(1) else { return Ok(false) };
        let initial = self.cx.scalars(initial)?.to_vec();
        self.store(pointer, &initial).map(|()| true)
    }

    fn task_payload(&mut self, variable: Id, ty: TypeId) -> Result<Place> {
        let payload = self.memory.payload_type(&self.cx, "Payload", variable)?;
        let size = self.cx.code.size_of(payload);
        let base = match &mut self.cx.stage {
            Stage::Mesh(Mesh { payload_size: 1.., .. })
            | Stage::Amplification { payload_size: 1.., .. } => {
                return unsupported("more than one task payload");
            }
            Stage::Mesh(mesh) => {
                mesh.payload_size = size;
                self.cx.code.call(Intrinsic::MeshPayload, payload, &[])
            }
            _ => self.shared_payload(payload)?,
        };
        Ok(payload_pointer(&self.cx, base, ty)?.place)
    }

    /// Puts a task shader's payload in workgroup memory.
    pub fn shared_payload(&mut self, ty: Type) -> Result<Value> {
        let size = self.cx.code.size_of(ty);
        if let Stage::Amplification { payload_size, .. } = &mut self.cx.stage {
            *payload_size = size;
        }
        self.memory.shared_global(&self.cx, "payload".into(), ty)
    }

    pub fn access_chain(&mut self, inst: &Instruction) -> Result<Item> {
        self.cx.types.shape(inst.ty())?;
        let mut pointer = self.pointer(inst.id_at(0))?;
        if !inst.is_access_chain() {
            pointer = offset_pointer(&self.cx, pointer, inst)?;
        }
        for id in inst.ids().skip(if inst.is_access_chain() { 1 } else { 2 }) {
            if matches!(pointer.place, Place::Descriptor(_)) && self.cx.is_non_uniform(id) {
                pointer.mark_non_uniform();
            }
            pointer = self.cx.step(pointer, self.cx.code.resize(self.cx.scalar(id)?, Type::I32))?;
        }
        Ok(match &pointer.place {
            // A buffer address may be used as a number again. If it is not, this is dead code.
            Place::Buffer(place) if place.descriptor.variable.is_none() => {
                let words = [place.offset.value(self.cx.code), place.descriptor.index];
                Item::Address(pointer, self.cx.code.join(Type::I64, words))
            }
            _ => Item::Pointer(pointer),
        })
    }

    pub fn load(&mut self, pointer: &Pointer) -> Result<Item> {
        match pointer.place {
            Place::Descriptor(image) => Ok(match self.cx.types.shape(pointer.ty)? {
                Shape::SampledImage { .. } => Item::SampledImage { image, sampler: image },
                _ => Item::Descriptor(image),
            }),
            _ => self.load_scalars(pointer).map(Item::Scalars),
        }
    }

    pub fn load_scalars(&mut self, pointer: &Pointer) -> Result<Values> {
        match &pointer.place {
            Place::Memory(_) => self.memory.load(&self.cx, pointer),
            Place::Payload { .. } => load_from_payload(&self.cx, pointer),
            Place::Input(place) if place.is_all_points => {
                let mut values = Values::new();
                for point in self.cx.elements(pointer)? {
                    values.extend(self.load_scalars(&point)?);
                }
                Ok(values)
            }
            Place::Input(place) => {
                self.input_reader().load_input(place, pointer.ty, InputReader::read_input)
            }
            Place::Buffer(_) => self.resources.load(&self.cx, pointer),
            _ => unsupported("a copy of a resource or of a ray query"),
        }
    }

    pub fn store(&mut self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        match &pointer.place {
            Place::Memory(_) => self.memory.store(&self.cx, pointer, values),
            Place::Payload { .. } => {
                store_to_payload(&self.cx, pointer, values.iter().copied().map(Some))
            }
            Place::Input(place) if place.is_all_points => {
                for (at, point) in self.cx.elements(pointer)?.iter().enumerate() {
                    let count = self.cx.types.scalar_count(point.ty)?;
                    self.store(point, &values[at * count..][..count])?;
                }
                Ok(())
            }
            Place::Input(place) => self.signatures.store_mesh_output(&self.cx, place, values),
            Place::Buffer(_) => self.resources.store(&self.cx, pointer, values),
            _ => unsupported("a store to a resource or to a ray query"),
        }
    }

    /// An element of an array of resources that was loaded whole.
    pub fn extract_descriptor(&mut self, inst: &Instruction) -> Result<Item> {
        let place = Place::Descriptor(self.cx.descriptor(inst.id_at(0))?);
        let mut element = Pointer { ty: self.cx.type_of(inst.id_at(0))?, place };
        for at in 1..inst.operands.len() {
            element = self.cx.step(element, self.cx.code.int(inst.literal_at(at)?))?;
        }
        self.load(&element)
    }

    /// Loads the shader's copy of an output, or of one vertex or primitive in it.
    pub fn read_back_outputs(&mut self, variable: Id, point: Option<Value>) -> Result<Vec<Output>> {
        let whole = self.pointer(variable)?;
        let ty = whole.ty;
        let pointer = match point {
            Some(point) => self.cx.step(whole, point)?,
            None => whole,
        };
        let (values, written) =
            (self.load_scalars(&pointer)?, self.memory.written_scalars(&self.cx, &pointer)?);
        let scalars = leaves_of(&self.cx, variable, ty)?.into_iter().zip(values).zip(written);
        Ok(scalars.map(|((leaf, value), is_written)| Output { leaf, value, is_written }).collect())
    }

    /// Stores the shader's copy of the outputs of one stream to the signature.
    pub fn write_outputs(&mut self, stream: u32) -> Result<()> {
        let mut outputs = Vec::new();
        for (variable, _) in interface(&self.cx, StorageClass::Output)? {
            outputs.extend(self.read_back_outputs(variable, None)?);
        }
        self.signatures.store_outputs(&self.cx, outputs, stream)
    }
}

/// A buffer address is a 64-bit integer until it is followed. Its low word is a byte offset, and
/// the next 24 bits are the heap index of a raw UAV.
fn follow_address(cx: &Context, id: Id) -> Result<Pointer> {
    let ty = cx.spirv.pointee(cx.type_of(id))?;
    let [low, high] = cx.code.split(cx.scalar(id)?);
    let descriptor = Descriptor { variable: None, index: high, non_uniform: true };
    let mut place = BufferPlace::start_of(descriptor);
    place.offset.advance(cx.code, low, 1);
    Ok(Pointer { ty, place: Place::Buffer(place) })
}

/// The first step of an `OpPtrAccessChain`, which treats the pointee as an element of an array.
fn offset_pointer(cx: &Context, mut pointer: Pointer, inst: &Instruction) -> Result<Pointer> {
    let code = cx.code;
    let index = code.resize_signed(cx.scalar(inst.id_at(1))?, Type::I32);
    let stride = cx.spirv.number(cx.type_of(inst.id_at(0)), Decoration::ArrayStride);
    match (&mut pointer.place, stride) {
        _ if code.bits(index) == Some(0) => {}
        (Place::Buffer(place), Some(stride)) => place.offset.advance(code, index, stride),
        (Place::Memory(place), _) => place.index = code.add(place.index, index),
        _ => return unsupported("arithmetic on this kind of pointer"),
    }
    Ok(pointer)
}
