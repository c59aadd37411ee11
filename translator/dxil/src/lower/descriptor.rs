//! From a variable and an index to a handle, declaring the resource on the way.

use bake_interface::{BufferView, Register, RegisterClass};
use rspirv::spirv::{Decoration, ExecutionMode, Word};
use rustc_hash::FxHashMap;

use super::address::ADDRESSED;
use super::buffer::BufferPlace;
use super::pointer::{Place, Pointer};
use super::source::Inst;
use super::types::Shape;
use super::{Item, Lowering, Result, internal, unsupported};
use crate::llvm::{Global, Intrinsic, Type, Value};
use crate::shader::{Handle, Resource, ResourceKind, View};
use crate::{Binding, Slot};

/// One element of a resource variable.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub variable: Word,
    /// Arrays of arrays are flattened.
    pub index: Value,
    pub non_uniform: bool,
}

#[derive(Default)]
pub struct Resources {
    pub declared: Vec<Resource>,
    pub handles: FxHashMap<Value, Handle>,
    views: FxHashMap<Word, View>,
    counts: FxHashMap<Word, Option<u32>>,
    pub addresses_are_coherent: Option<bool>,
    /// By buffer: whether its counter goes up. Direct3D allows one way in a shader.
    pub counter_directions: FxHashMap<Word, bool>,
}

const MOST_CONSTANT_BYTES: u64 = 65536;
const MOST_STRIDE: u32 = 2048;

impl<'a> Lowering<'a> {
    pub fn descriptor_place(&self, descriptor: Descriptor, ty: Word) -> Result<Place> {
        Ok(match self.types.shape(ty)? {
            Shape::Struct(_) => Place::Buffer(BufferPlace::start_of(descriptor)),
            _ => Place::Descriptor(descriptor),
        })
    }

    pub fn loaded_descriptor(&self, descriptor: Descriptor, ty: Word) -> Result<Item> {
        Ok(match self.types.shape(ty)? {
            Shape::SampledImage(_) => Item::SampledImage { image: descriptor, sampler: descriptor },
            _ => Item::Descriptor(descriptor),
        })
    }

    /// An element of an array of resources that was loaded whole.
    pub fn extract_descriptor(&mut self, inst: Inst) -> Result<Item> {
        let place = Place::Descriptor(self.descriptor(inst.word(0))?);
        let whole = Pointer { ty: self.type_of(inst.word(0)), place };
        let element =
            inst.words(1).try_fold(whole, |it, index| self.step(it, self.code.int(index)))?;
        self.load(&element)
    }

    /// The resource that `id` is, or the image in it.
    pub fn descriptor(&self, id: Word) -> Result<Descriptor> {
        match self.item(id)? {
            Item::Descriptor(image) | Item::SampledImage { image, .. } => Ok(*image),
            _ => unsupported("a resource that is made from a number"),
        }
    }

    pub fn binding(&self, variable: Word) -> Result<&'a Binding> {
        let binding = self.options.bindings.get(&variable);
        binding.map_or_else(|| internal(format!("the variable %{variable} has no binding")), Ok)
    }

    /// The type of one of a variable's resources, and how many it has.
    pub fn resource_type(&self, variable: Word) -> Result<(Word, Option<u32>)> {
        let pointer = self.variables.get(&variable).map_or(0, |variable| variable.ty());
        self.types.innermost(self.types.pointee(pointer)?)
    }

    pub fn view(&mut self, variable: Word) -> Result<View> {
        if let Some(&view) = self.resources.views.get(&variable) {
            return Ok(view);
        }
        let binding = self.binding(variable)?;
        let class = match binding.slot {
            Slot::Register(register) => register.class,
            Slot::Heap { unordered_access: true } => RegisterClass::U,
            Slot::Heap { .. } if binding.view == Some(BufferView::Constant) => RegisterClass::B,
            Slot::Heap { .. } => RegisterClass::T,
        };
        let aliases = self.aliases(variable, binding);
        let mut view = match (self.types.shape(self.resource_type(variable)?.0)?, binding.view) {
            (Shape::Image(image) | Shape::SampledImage(image), _) => {
                super::image::view_of(image, class, binding)?
            }
            (Shape::AccelerationStructure, _) => {
                View::new(class, ResourceKind::RaytracingAccelerationStructure)
            }
            (Shape::Struct(_), _) if class == RegisterClass::B => {
                let bytes = self.constant_buffer_size(&aliases, &binding.name)?;
                View { bytes, ..View::new(class, ResourceKind::ConstantBuffer) }
            }
            (Shape::Struct(_), Some(BufferView::Structured { stride })) => {
                if !(1..=MOST_STRIDE).contains(&stride) {
                    return unsupported(format!(
                        "a structured buffer with a stride of {stride} bytes"
                    ));
                }
                View { bytes: stride, ..View::new(class, ResourceKind::StructuredBuffer) }
            }
            (Shape::Struct(_), _) => View::new(class, ResourceKind::ByteAddressBuffer),
            _ => {
                return unsupported(format!(
                    "the uniform {}, which is outside a block",
                    binding.name
                ));
            }
        };
        if view.is_writable() {
            view.coherent = aliases.iter().any(|&alias| self.is_coherent(alias));
            view.rasteriser_ordered = self.has_interlock()?;
        }
        self.resources.views.insert(variable, view);
        Ok(view)
    }

    /// The variables that share a register with this one, itself included.
    fn aliases(&self, variable: Word, binding: &Binding) -> Vec<Word> {
        if matches!(binding.slot, Slot::Heap { .. }) {
            return vec![variable];
        }
        let sharers = self.options.bindings.iter().filter(|(_, other)| other.slot == binding.slot);
        sharers
            .map(|(&alias, _)| alias)
            .filter(|alias| self.variables.contains_key(alias))
            .collect()
    }

    /// Aliases share one range, as long as the longest of them.
    fn register_count(&mut self, variable: Word, binding: &Binding) -> Result<Option<u32>> {
        if let Some(&count) = self.resources.counts.get(&variable) {
            return Ok(count);
        }
        let mut count = Some(1);
        for alias in self.aliases(variable, binding) {
            count = self.resource_type(alias)?.1.zip(count).map(|(a, b)| a.max(b));
        }
        self.resources.counts.insert(variable, count);
        Ok(count)
    }

    fn constant_buffer_size(&self, aliases: &[Word], name: &str) -> Result<u32> {
        let mut bytes = 0;
        for &alias in aliases {
            bytes = self.extent(self.resource_type(alias)?.0)?.max(bytes);
        }
        if bytes > MOST_CONSTANT_BYTES {
            return unsupported(format!("the constant buffer {name}, which is larger than 64 KiB"));
        }
        Ok(bytes as u32)
    }

    fn is_coherent(&self, variable: Word) -> bool {
        let ty = self.resource_type(variable).map_or(0, |(ty, _)| ty);
        let members = match self.types.shape(ty) {
            Ok(Shape::Struct(members)) => members.len() as u32,
            _ => 0,
        };
        let says = |it| {
            self.source.has(variable, it)
                || (0..members).any(|member| self.source.has((ty, member), it))
        };
        // That model puts coherence on each access, and DXIL can only put it on the view.
        self.source.uses_vulkan_memory_model()
            || says(Decoration::Coherent)
            || says(Decoration::Volatile)
    }

    /// Ordering by pixel is at least as strict as each of these.
    pub fn has_interlock(&self) -> Result<bool> {
        use ExecutionMode::*;
        let any = |modes: &[ExecutionMode]| modes.iter().any(|&mode| self.source.has_mode(mode));
        if any(&[ShadingRateInterlockOrderedEXT, ShadingRateInterlockUnorderedEXT]) {
            return unsupported("shading rate interlock");
        }
        Ok(any(&[
            PixelInterlockOrderedEXT,
            PixelInterlockUnorderedEXT,
            SampleInterlockOrderedEXT,
            SampleInterlockUnorderedEXT,
        ]))
    }

    pub fn handle(&mut self, descriptor: Descriptor) -> Result<(Value, View)> {
        if descriptor.variable == ADDRESSED {
            return self.address_handle(descriptor.index);
        }
        let view = self.view(descriptor.variable)?;
        Ok((self.handle_as(descriptor, view)?, view))
    }

    pub fn sampler_handle(&mut self, sampler: Descriptor, compares: bool) -> Result<Value> {
        let view = View::new(RegisterClass::S, ResourceKind::SamplerState);
        self.handle_as(sampler, View { compares, ..view })
    }

    pub fn handle_as(&mut self, descriptor: Descriptor, view: View) -> Result<Value> {
        let code = self.code;
        let binding = self.binding(descriptor.variable)?;
        let is_sampler = view.class == RegisterClass::S;
        let non_uniform = descriptor.non_uniform && code.bits(descriptor.index).is_none();
        let register = match (binding.slot, binding.sampler) {
            (_, Some(register)) if is_sampler => register,
            (Slot::Register(register), _) => register,
            (Slot::Heap { .. }, _) => {
                self.require(6, "bindless access to the descriptor heaps")?;
                let arguments =
                    [descriptor.index, code.boolean(is_sampler), code.boolean(non_uniform)];
                let handle = code.call(Intrinsic::HandleFromHeap, Type::VOID, &arguments);
                return Ok(self.annotate(handle, Handle { view, resource: None }));
            }
        };
        if register.class != view.class {
            return internal(format!("{} cannot be in register {register}", binding.name));
        }
        let count = self.register_count(descriptor.variable, binding)?;
        let resource = self.declare(&binding.name, register, count, view)?;
        Ok(self.bound_handle(resource, view, descriptor.index, non_uniform))
    }

    /// Gives the index of the resource at `register`, which this use may add to.
    pub fn declare(
        &mut self,
        name: &str,
        register: Register,
        count: Option<u32>,
        view: View,
    ) -> Result<usize> {
        let shown = match self.options.names {
            true => name.into(),
            false if self.stage.is_ray() => symbol_name(register),
            false => String::new(),
        };
        let new =
            Resource { name: shown, register, count, view, has_wide_atomics: false, symbol: None };
        let declared = &self.resources.declared;
        let overlaps = |old: &Resource| {
            (old.register.class, old.register.space) == (register.class, register.space)
                && old.register.index <= new.last_register()
                && register.index <= old.last_register()
        };
        let Some(index) = declared.iter().position(overlaps) else {
            self.resources.declared.push(new);
            return Ok(self.resources.declared.len() - 1);
        };
        let old = &declared[index];
        let shape = |view: View| (view.kind, view.texel, view.bytes);
        if old.register != register || shape(old.view) != shape(view) {
            return unsupported(format!("{name} sharing {register} with a different resource"));
        }
        if old.view.compares != view.compares {
            self.require(6, &format!("using the sampler {name} both with and without comparison"))?;
        }
        let old = &mut self.resources.declared[index];
        old.view.has_counter |= view.has_counter;
        old.view.compares |= view.compares;
        Ok(index)
    }

    pub fn bound_handle(
        &mut self,
        resource: usize,
        view: View,
        index: Value,
        non_uniform: bool,
    ) -> Value {
        let code = self.code;
        let declared = &self.resources.declared[resource];
        let (first, last) = (declared.register.index, declared.last_register());
        let space = declared.register.space;
        let known = code.bits(index);
        let mut create = || {
            // The validator rejects a constant index outside the range.
            let index = known.map_or(index, |known| code.int((known as u32).min(last - first)));
            if self.stage.is_ray() {
                return self.library_handle(resource, view, index, non_uniform);
            }
            let (register, non_uniform) =
                (code.add(index, code.int(first)), code.boolean(non_uniform));
            let class = code.byte(view.class_number());
            if self.options.shader_model_minor < 6 {
                // The id is put right once it is known which resources stay.
                let arguments = [class, code.int(resource as u32), register, non_uniform];
                let handle = code.call(Intrinsic::CreateHandle, Type::VOID, &arguments);
                self.resources.handles.insert(handle, Handle { view, resource: Some(resource) });
                return handle;
            }
            let range = [code.int(first), code.int(last), code.int(space), class];
            let range = code.constant_struct("dx.types.ResBind", &range);
            let handle = code.call(
                Intrinsic::HandleFromBinding,
                Type::VOID,
                &[range, register, non_uniform],
            );
            self.annotate(handle, Handle { view, resource: Some(resource) })
        };
        if known.is_some() { code.in_entry(create) } else { create() }
    }

    /// A library makes its handles from globals, whose type shader model 6.6 changed.
    fn library_handle(
        &mut self,
        resource: usize,
        view: View,
        index: Value,
        non_uniform: bool,
    ) -> Value {
        let code = self.code;
        let is_annotated = self.options.shader_model_minor >= 6;
        let declared = &mut self.resources.declared[resource];
        let global = declared.symbol.unwrap_or_else(|| {
            let mut module = code.module();
            let types = &mut module.types;
            let one = if is_annotated { types.handle() } else { declared.class_type(types) };
            let whole = declared.whole_type(types, one);
            module.global(whole, 0, Global { name: symbol_name(declared.register), contents: None })
        });
        declared.symbol = Some(global);
        let is_array = declared.count != Some(1);
        let loaded =
            code.load(if is_array { code.member(global, &[index], non_uniform) } else { global });
        code.mark_unchanging(loaded);
        let handle = code.apply(Intrinsic::HandleForLibrary, &[loaded]);
        let meaning = Handle { view, resource: Some(resource) };
        if is_annotated {
            return self.annotate(handle, meaning);
        }
        self.resources.handles.insert(handle, meaning);
        handle
    }

    pub fn annotate(&mut self, handle: Value, meaning: Handle) -> Value {
        let code = self.code;
        let properties = meaning.view.properties().map(|word| code.int(word));
        let properties = code.constant_struct("dx.types.ResourceProperties", &properties);
        let handle = code.call(Intrinsic::AnnotateHandle, Type::VOID, &[handle, properties]);
        self.resources.handles.insert(handle, meaning);
        handle
    }
}

/// Libraries that are linked into one pipeline share a global by its name.
fn symbol_name(register: Register) -> String {
    format!("{:?}{}_space{}", register.class, register.index, register.space)
}
