//! Buffers, images and samplers. This file turns a descriptor into a handle, and declares its
//! resource on first use.

mod atomic;
mod buffer;
mod constants;
mod heap;
mod image;
mod sample;
mod view;

use bake_interface::{Register, RegisterClass};

pub use self::atomic::{counter_owner, on_resource};
pub use self::buffer::address;
pub use self::image::texel_pointer;
pub use self::view::require_writable;
use self::view::{binding_of, has_coherent_members, has_interlock};
use super::context::{Context, Descriptor};
use super::prelude::*;
use crate::llvm::Global;
use crate::shader::{Handle, Resource, ResourceKind, Stage, View};
use crate::{Binding, Slot};

const HEAP_INDEX_MASK: u32 = (1 << 24) - 1;

#[derive(Default)]
pub struct Resources {
    declared: Vec<Resource>,
    handles: FxHashMap<Value, Handle>,
    /// Each variable's view and register count, kept because they take a search for its aliases.
    views: FxHashMap<Id, View>,
    counts: FxHashMap<Id, Option<u32>>,
    addresses_are_coherent: Option<bool>,
    /// Whether each buffer's counter goes up. Direct3D allows only one direction in a shader.
    counter_directions: FxHashMap<Id, bool>,
}

impl Resources {
    pub fn handle(&mut self, cx: &Context, descriptor: Descriptor) -> Result<(Value, View)> {
        let Some(variable) = descriptor.variable else {
            return self.address_handle(cx, descriptor.index);
        };
        let view = self.view(cx, variable)?;
        Ok((self.handle_as(cx, descriptor, view)?, view))
    }

    /// The handle is always non-uniform, since an address may differ between lanes.
    fn address_handle(&mut self, cx: &Context, high_word: Value) -> Result<(Value, View)> {
        let code = cx.code;
        let coherent =
            *self.addresses_are_coherent.get_or_insert_with(|| has_coherent_members(cx.spirv));
        let view = View {
            coherent,
            rasteriser_ordered: has_interlock(cx)?,
            ..View::new(RegisterClass::U, ResourceKind::ByteAddressBuffer)
        };
        let index = code.and(high_word, code.int(HEAP_INDEX_MASK));
        Ok((self.heap_handle(cx, view, index, true)?, view))
    }

    fn heap_handle(
        &mut self,
        cx: &Context,
        view: View,
        index: Value,
        non_uniform: bool,
    ) -> Result<Value> {
        let code = cx.code;
        if cx.options.shader_model_minor < 6 {
            let range = self.heap_range(cx, view)?;
            return Ok(self.bound_handle(cx, range, view, index, non_uniform));
        }
        let flags = [view.class == RegisterClass::S, non_uniform].map(|flag| code.boolean(flag));
        let handle = code.call(Intrinsic::HandleFromHeap, Type::VOID, &[index, flags[0], flags[1]]);
        let handle = annotate(code, handle, view);
        self.handles.insert(handle, Handle { view, resource: None });
        Ok(handle)
    }

    /// Declares the range through which views of this type are reached, and gives its index.
    fn heap_range(&mut self, cx: &Context, view: View) -> Result<usize> {
        let first = heap::range_of(view);
        if let Some(known) = self.declared.iter().position(|it| it.is_heap && it.register == first)
        {
            return Ok(known);
        }
        let is_inside = |it: Register| (it.class, it.space) == (first.class, first.space);
        let rival = cx.options.bindings.values().find(|binding| match binding.slot {
            Slot::Register(register) => {
                is_inside(register) || binding.sampler.is_some_and(is_inside)
            }
            Slot::Heap { .. } => false,
        });
        if let Some(Binding { name, .. }) = rival {
            let space = first.space;
            return unsupported(format!("{name} in space{space}, which stands for a heap"));
        }
        let index = self.declare(cx, &format!("heap_{}", symbol_name(first)), first, None, view)?;
        self.declared[index].is_heap = true;
        Ok(index)
    }

    fn handle_as(&mut self, cx: &Context, descriptor: Descriptor, view: View) -> Result<Value> {
        let (code, variable) = (cx.code, descriptor.variable()?);
        let binding = binding_of(cx, variable)?;

        let non_uniform = descriptor.non_uniform && code.bits(descriptor.index).is_none();
        let register = match (binding.slot, binding.sampler) {
            (_, Some(register)) if view.class == RegisterClass::S => register,
            (Slot::Register(register), _) => register,
            (Slot::Heap { .. }, _) => {
                return self.heap_handle(cx, view, descriptor.index, non_uniform);
            }
        };
        if register.class != view.class {
            return internal(format!("{} cannot be in register {register}", binding.name));
        }
        let count = self.register_count(cx, variable)?;
        let resource = self.declare(cx, &binding.name, register, count, view)?;
        Ok(self.bound_handle(cx, resource, view, descriptor.index, non_uniform))
    }

    /// Declares the resource at `register`, or adds this view's flags to it, and gives its index.
    fn declare(
        &mut self,
        cx: &Context,
        name: &str,
        register: Register,
        count: Option<u32>,
        view: View,
    ) -> Result<usize> {
        let shown = match cx.options.names {
            true => name.into(),
            false if cx.stage.is_ray() => symbol_name(register),
            false => String::new(),
        };
        let new = Resource {
            name: shown,
            register,
            count,
            view,
            has_wide_atomics: false,
            is_heap: false,
            symbol: None,
        };
        let overlaps = |old: &Resource| {
            (old.register.class, old.register.space) == (register.class, register.space)
                && old.register.index <= new.last_register()
                && register.index <= old.last_register()
        };
        let Some(index) = self.declared.iter().position(overlaps) else {
            self.declared.push(new);
            return Ok(self.declared.len() - 1);
        };
        let old = &mut self.declared[index];
        let shape = |view: View| (view.kind, view.texel, view.bytes);
        if old.register != register || shape(old.view) != shape(view) {
            return unsupported(format!("{name} sharing {register} with a different resource"));
        }
        if old.view.compares != view.compares {
            cx.require(6, &format!("using the sampler {name} both with and without comparison"))?;
        }
        old.view.has_counter |= view.has_counter;
        old.view.compares |= view.compares;
        Ok(index)
    }

    fn bound_handle(
        &mut self,
        cx: &Context,
        resource: usize,
        view: View,
        index: Value,
        non_uniform: bool,
    ) -> Value {
        let (code, declared) = (cx.code, &mut self.declared[resource]);
        let (first, last) = (declared.register.index, declared.last_register());
        let is_annotated = cx.options.shader_model_minor >= 6;
        let known = code.bits(index);
        let mut create = || {
            if cx.stage.is_ray() {
                return library_handle(cx, declared, index, non_uniform);
            }
            let (register, non_uniform) =
                (code.add(index, code.int(first)), code.boolean(non_uniform));
            let class = code.byte(view.class_number());
            if !is_annotated {
                // `drop_unused_resources` replaces this index with the resource's final id.
                let arguments = [class, code.int(resource as u32), register, non_uniform];
                return code.call(Intrinsic::CreateHandle, Type::VOID, &arguments);
            }
            let range = [code.int(first), code.int(last), code.int(declared.register.space), class];
            let range = code.constant_struct("dx.types.ResBind", &range);
            code.call(Intrinsic::HandleFromBinding, Type::VOID, &[range, register, non_uniform])
        };
        let mut create = || if is_annotated { annotate(code, create(), view) } else { create() };
        let handle = if known.is_some() { code.in_entry(create) } else { create() };
        self.handles.insert(handle, Handle { view, resource: Some(resource) });
        handle
    }

    /// Reads one word of the constant buffer in which the host gives the bases and group counts.
    pub fn draw_parameter(&mut self, cx: &Context, word: u32) -> Result<Value> {
        let code = cx.code;
        // As many bytes as the root signature gives them.
        let bytes = if cx.stage == Stage::Vertex { 12 } else { 28 };
        let view = View { bytes, ..View::new(RegisterClass::B, ResourceKind::ConstantBuffer) };
        let resource =
            self.declare(cx, "DrawParameters", cx.options.draw_parameters, Some(1), view)?;
        let handle = self.bound_handle(cx, resource, view, code.int(0), false);
        let row =
            code.call(Intrinsic::ConstantBufferLoad, Type::I32, &[handle, code.int(word / 4)]);
        Ok(code.extract(row, word % 4))
    }

    /// The declared resources, and what each handle in the code stands for.
    pub fn finish(self) -> (Vec<Resource>, FxHashMap<Value, Handle>) {
        (self.declared, self.handles)
    }
}

/// A library makes its handles from globals, whose type shader model 6.6 changed.
fn library_handle(cx: &Context, resource: &mut Resource, index: Value, non_uniform: bool) -> Value {
    let (code, is_annotated) = (cx.code, cx.options.shader_model_minor >= 6);
    let global = resource.symbol.unwrap_or_else(|| {
        let mut module = code.module();
        let types = &mut module.types;
        let one = if is_annotated { types.handle() } else { resource.class_type(types) };
        let whole = resource.whole_type(types, one);
        module.global(whole, 0, Global { name: symbol_name(resource.register), contents: None })
    });
    resource.symbol = Some(global);
    let is_array = resource.count != Some(1);
    let loaded =
        code.load(if is_array { code.member(global, &[index], non_uniform) } else { global });
    code.mark_unchanging(loaded);
    code.apply(Intrinsic::HandleForLibrary, &[loaded])
}

/// From shader model 6.6 on, a handle must state its view before it is used.
fn annotate(code: &Builder, handle: Value, view: View) -> Value {
    let properties = view.properties().map(|word| code.int(word));
    let properties = code.constant_struct("dx.types.ResourceProperties", &properties);
    code.call(Intrinsic::AnnotateHandle, Type::VOID, &[handle, properties])
}

/// Libraries that are linked into one pipeline share a global by its name.
fn symbol_name(register: Register) -> String {
    format!("{:?}{}_space{}", register.class, register.index, register.space)
}
