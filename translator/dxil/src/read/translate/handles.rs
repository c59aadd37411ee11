//! Which resource a handle stands for, and the variables that resources become.

use std::rc::Rc;

use bake_interface::{Count, RegisterClass};

use super::prelude::*;
use super::storage::Storage;
use crate::llvm::Binary;
use crate::read::bitcode::Operation;
use crate::read::declared::{Declaration, Kind, Record, Resources, View};

#[derive(Clone, Copy)]
pub(super) struct Handle {
    /// An index into [`Descriptors::all`]. A heap's handle has none until it is annotated.
    pub target: Option<usize>,
    /// The element, if the resource is an array.
    pub index: Id,
    pub is_non_uniform: bool,
}

/// One of the ways in which a resource may be declared.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// As the source has it.
    Declared,
    /// As integers of this many bytes.
    Words(u32),
    Counter,
}

pub(super) struct Descriptors {
    /// The source's resources, and then one for each view by which a heap is read.
    pub all: Vec<Rc<Declaration>>,
    heaps: FxHashMap<View, usize>,
    /// Each global of a library's resources: its index in `all`, and its first element.
    symbols: FxHashMap<Value, (usize, u32)>,
    /// Each variable, and the type of one of its elements.
    pub variables: FxHashMap<(usize, Form), (Id, TypeId)>,
    pub storage: Storage,
}

impl Descriptors {
    pub fn new(resources: &Resources) -> Self {
        let symbols = resources
            .used
            .iter()
            .filter_map(|(record, at, first)| Some((record.symbol?, (*at, *first))));
        let (heaps, variables, storage) = Default::default();
        let all = resources.all.iter().cloned().map(Rc::new).collect();
        Self { all, heaps, symbols: symbols.collect(), variables, storage }
    }
}

/// A handle that is about to be used.
#[derive(Clone)]
pub(super) struct Descriptor {
    pub target: usize,
    pub declaration: Rc<Declaration>,
    handle: Handle,
}

impl Translator<'_> {
    /// A library has a global for each resource.
    pub(super) fn global_handle(&mut self, global: Value) -> Option<Handle> {
        let &(target, first) = self.descriptors.symbols.get(&global)?;
        Some(Handle { target: Some(target), index: self.uint(first), is_non_uniform: false })
    }

    pub(super) fn element_handle(
        &mut self,
        mut handle: Handle,
        mut ty: Type,
        indices: &[Value],
        is_non_uniform: bool,
    ) -> Result<Held> {
        for &index in indices {
            ty = self.module.part(ty, 0)?;
            let (index, count) = (self.index(index)?, self.module.element_count(ty));
            let step = self.with_constant(Op::IMul, index, count);
            handle.index = match self.spirv.value(handle.index) {
                Some(known) => self.with_constant(Op::IAdd, step, known as u32),
                None => self.op(Op::IAdd, Scalar::U32, &[handle.index, step]),
            };
        }
        handle.is_non_uniform |= is_non_uniform;
        Ok(Held::Handle(handle))
    }

    pub(super) fn create_handle(&mut self, call: Call) -> Result<Handle> {
        use RegisterClass::{B, S, T, U};
        let module = self.module;
        let field = |value, index| module.field_bits(value, index).map(|bits| bits as u32);
        let class = |number: Option<u32>| [T, U, B, S].get(number? as usize).copied();
        match call.intrinsic {
            Intrinsic::CreateHandle => {
                let [kind, id, register, mark] = call.take()?;
                let key = (class(self.immediate(kind).ok()), self.immediate(id)?);
                self.bound_handle(|it| (Some(it.view.class), it.id) == key, register, mark)
            }
            Intrinsic::HandleFromBinding => {
                let [range, register, mark] = call.take()?;
                let key = (class(field(range, 3)), field(range, 2), field(range, 0));
                self.bound_handle(
                    |it| (Some(it.view.class), it.space, it.index) == key,
                    register,
                    mark,
                )
            }
            Intrinsic::HandleFromHeap => {
                let [index, _, mark] = call.take()?;
                let is_non_uniform = module.bits(mark) != Some(0);
                Ok(Handle { target: None, index: self.index(index)?, is_non_uniform })
            }
            _ => {
                let mut handle = self.handle(call.at(0)?)?;
                if call.intrinsic == Intrinsic::AnnotateHandle && handle.target.is_none() {
                    let words = field(call.at(1)?, 0).zip(field(call.at(1)?, 1));
                    let (basic, detail) = words.or_damaged("a handle's properties")?;
                    handle.target = Some(self.heap(View::of_properties(basic, detail)?));
                }
                Ok(handle)
            }
        }
    }

    pub(super) fn heap(&mut self, view: View) -> usize {
        let Descriptors { all, heaps, .. } = &mut self.descriptors;
        *heaps.entry(view).or_insert_with(|| {
            all.push(Rc::new(Declaration::of_heap(view)));
            all.len() - 1
        })
    }

    pub(super) fn is_heap(&self, target: usize) -> bool {
        target >= self.shader.resources.all.len()
    }

    /// `register` counts from the start of the space, and not of the array.
    fn bound_handle(
        &mut self,
        is_meant: impl Fn(&Record) -> bool,
        register: Value,
        mark: Value,
    ) -> Result<Handle> {
        let found = self.shader.resources.used.iter().find(|(record, ..)| is_meant(record));
        let (record, target, element) = found.or_damaged("a handle's resource")?;
        let first = record.index.unwrap_or(0).wrapping_sub(*element);
        let sum = self
            .module
            .instruction(register)
            .filter(|it| it.operation == Operation::Binary(Binary::Add));
        let (base, added) = match sum.map(|sum| &sum.operands[..]) {
            Some(&[base, added]) if let Some(added) = self.module.bits(added) => {
                (base, added as u32)
            }
            _ => (register, 0),
        };
        let base = self.index(base)?;
        let index = self.with_constant(Op::IAdd, base, added.wrapping_sub(first));
        Ok(Handle {
            target: Some(*target),
            index,
            is_non_uniform: self.module.bits(mark) != Some(0),
        })
    }

    fn handle(&mut self, value: Value) -> Result<Handle> {
        match self.held(value)? {
            Held::Handle(handle) => Ok(handle),
            _ => unsupported("a resource that is kept in a variable, or was never assigned"),
        }
    }

    pub(super) fn descriptor(&mut self, value: Value) -> Result<Descriptor> {
        let handle = self.handle(value)?;
        let descriptor = self.retarget(handle, handle.target.or_damaged("a heap's handle")?);
        if descriptor.declaration.view.is_ordered {
            self.order_pixels();
        }
        Ok(descriptor)
    }

    fn retarget(&self, handle: Handle, target: usize) -> Descriptor {
        Descriptor { target, declaration: self.descriptors.all[target].clone(), handle }
    }

    /// The same element of a heap, read as `view`.
    pub(super) fn viewed_as(&mut self, descriptor: &Descriptor, view: View) -> Descriptor {
        let target = self.heap(view);
        self.retarget(descriptor.handle, target)
    }

    pub(super) fn access(&mut self, call: Call) -> Result<Held> {
        let descriptor = self.descriptor(call.at(0)?)?;
        match descriptor.declaration.view.kind {
            Kind::Image { .. } => self.image_access(call, descriptor),
            Kind::Raw | Kind::Structured | Kind::Constants => self.buffer_access(call, &descriptor),
            Kind::Feedback { .. } => unsupported("sampler feedback"),
            Kind::Sampler | Kind::AccelerationStructure => damaged("an access to a resource"),
        }
    }

    /// The resource's variable in this form, which holds what `declare` gives.
    pub(super) fn resource_variable(
        &mut self,
        Descriptor { target, declaration, .. }: &Descriptor,
        (form, class): (Form, StorageClass),
        declare: impl FnOnce(&mut Self) -> Result<TypeId>,
    ) -> Result<(Id, TypeId)> {
        if let Some(&known) = self.descriptors.variables.get(&(*target, form)) {
            return Ok(known);
        }
        let element = declare(self)?;
        let content = match declaration.count {
            Count::One => element,
            Count::Array(length) => self.spirv.array_type(element, length),
            _ => {
                self.spirv.require_descriptor_indexing(Capability::RuntimeDescriptorArray);
                self.spirv.unsized_array_type(element)
            }
        };
        let prefix = if form == Form::Counter { "counter.var." } else { "" };
        let variable =
            self.spirv.add_variable(class, content, &format!("{prefix}{}", declaration.name));
        if declaration.view.is_coherent || declaration.view.is_ordered {
            self.spirv.decorate(variable, Decoration::Coherent, &[]);
        }
        self.descriptors.variables.insert((*target, form), (variable, element));
        Ok((variable, element))
    }

    /// A pointer to a `pointee` at `path` in the descriptor's element of `variable`.
    pub(super) fn resource_pointer(
        &mut self,
        Descriptor { declaration, handle, .. }: &Descriptor,
        (variable, class): (Id, StorageClass),
        pointee: TypeId,
        path: &[Id],
    ) -> Id {
        let element = (declaration.count != Count::One).then_some(handle.index);
        let pointer = self.chain(class, pointee, variable, &[element.as_slice(), path].concat());
        if handle.is_non_uniform && element.is_some_and(|it| self.spirv.value(it).is_none()) {
            self.spirv.require_descriptor_indexing(Capability::ShaderNonUniform);
            self.notes.push((pointer, Decoration::NonUniform));
        }
        pointer
    }

    /// A pointer to an image, sampler or acceleration structure, and its type.
    pub(super) fn opaque_pointer(&mut self, descriptor: &Descriptor) -> Result<(Id, TypeId)> {
        let class = StorageClass::UniformConstant;
        let declare = |this: &mut Self| match descriptor.declaration.view.kind {
            Kind::Sampler => Ok(this.spirv.sampler_type()),
            Kind::AccelerationStructure => {
                Ok(this.spirv.intern_type(Op::TypeAccelerationStructureKHR, Vec::new()))
            }
            _ => this.image_type(descriptor),
        };
        let (variable, ty) =
            self.resource_variable(descriptor, (Form::Declared, class), declare)?;
        Ok((self.resource_pointer(descriptor, (variable, class), ty, &[]), ty))
    }

    pub(super) fn load_opaque(&mut self, descriptor: &Descriptor) -> Result<(Id, TypeId)> {
        self.opaque_pointer(descriptor)
            .map(|(pointer, ty)| (self.emit(Op::Load, ty, &[pointer]), ty))
    }
}
