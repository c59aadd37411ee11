//! Replaces the resources of bindless sets with entries of a table and elements of heaps.
//!
//! ```text
//! layout(set = 1, binding = 3) uniform sampler2D albedo;
//! texture(albedo, uv)
//! ```
//! becomes
//! ```text
//! uvec2 entry = table1.at[3];
//! texture(sampler2D(textures[entry.x], samplers[entry.y]), uv)
//! ```
//!
//! A buffer's entry holds a heap index and a byte offset, and [`ByteAccess`] does the rest. Every
//! call has been inlined, so each access leads back to one variable.

mod choices;
mod entries;
mod heaps;

use std::collections::BTreeMap;

use bake_interface::{HeapKind, ResourceKind};
use hashbrown::HashMap;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op};

use self::entries::Tables;
pub use self::heaps::HeapVariable;
use self::heaps::Heaps;
use super::byte_access::{ByteAccess, Pointer, Size, Sum, View, check_all_replaced};
use super::table_start::Start;
use crate::diagnostic::Result;
use crate::place::TableId;
use crate::reflect::Qualifiers;
use crate::spirv::{
    Code, HasId, Id, Inst, Lookup, Missing, Normalisation, Shape, Spirv, TypeId, ids, rewrite,
};

/// A variable whose descriptors move into the heaps.
#[derive(Clone, Copy)]
pub struct Lowered<'a> {
    pub variable: Id,
    pub name: &'a str,
    pub kind: ResourceKind,
    pub source: Source,
    /// Whether the code reads a buffer's length.
    pub reads_size: bool,
    /// The variable that holds a combined sampler's sampler, if that stays bound.
    pub static_sampler: Option<Id>,
    pub usage: Usage,
}

/// Where an element's heap index comes from.
#[derive(Clone, Copy)]
pub enum Source {
    /// The entry at `slot` plus `stride` for each element before it. A counter's is in word 1.
    Table { table: TableId, slot: u32, stride: u32, is_counter: bool },
    /// The element's array index is its heap index.
    Heap,
}

/// What resources must agree on to share a heap variable, besides their type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    pub qualifiers: Qualifiers,
    /// Whether Direct3D 12 sees a UAV.
    pub unordered_access: bool,
    /// Direct3D 12 and Metal have other types for comparing depths.
    pub comparison: bool,
    pub normalisation: Option<Normalisation>,
}

/// The variables that the pass declared, at their places on Vulkan.
#[derive(Default)]
pub struct Added {
    pub tables: BTreeMap<TableId, Id>,
    pub heaps: Vec<HeapVariable>,
}

/// A bindless resource or part of an array of them, as a pointer or as a loaded value.
#[derive(Clone, Copy)]
struct Descriptor<'a> {
    resource: &'a Lowered<'a>,
    ty: TypeId,
    /// Its distance from the resource's first entry, or its index in the heap.
    index: Sum,
    non_uniform: bool,
    /// The entry's two words, once one element is picked.
    entry: Option<[Id; 2]>,
    size: Size,
}

struct Pass<'a> {
    descriptors: HashMap<Id, Descriptor<'a>>,
    /// Each choice between resources, and one that it may give.
    choices: HashMap<Id, &'a Lowered<'a>>,
    /// The phis that still list resources, and which word of their entries each wants.
    open_phis: HashMap<Id, usize>,
    tables: Tables,
    buffers: ByteAccess,
    heaps: Heaps,
}

pub fn run(
    spirv: &mut Spirv,
    resources: &[Lowered],
    starts: BTreeMap<TableId, Start>,
    heap_set: u32,
) -> Result<Added> {
    let descriptors = resources.iter().map(|resource| {
        let (ty, index, size) = (spirv.content_type(resource.variable)?, Sum::of(0), Size::Unknown);
        let descriptor = Descriptor { resource, ty, index, non_uniform: false, entry: None, size };
        Ok((resource.variable, descriptor))
    });
    let mut pass = Pass {
        descriptors: descriptors.collect::<Result<_>>()?,
        choices: choices::find(spirv, resources)?,
        open_phis: HashMap::new(),
        tables: Tables::new(starts),
        buffers: ByteAccess::default(),
        heaps: Heaps::new(heap_set),
    };
    let non_semantic = spirv.instruction_sets("NonSemantic.");
    rewrite(spirv, |code, inst| {
        let is_note = inst.op() == Op::ExtInst && inst.id_at(0).is_in(&non_semantic);
        if is_note && inst.ids().any(|id| pass.name_of(id).is_some()) {
            return Ok(None);
        }
        pass.rewrite(code, inst)
    })?;
    pass.close_phis(spirv)?;
    check_all_replaced(spirv, |id| pass.name_of(id))?;

    let buffers = pass.buffers.aliases.declared.into_iter().map(|(variable, view)| {
        let View { qualifiers, unordered_access, .. } = view;
        let usage = Usage { qualifiers, unordered_access, ..Usage::default() };
        HeapVariable { variable, kind: HeapKind::Buffers, usage }
    });
    let heaps = pass.heaps.declared.into_iter().chain(buffers).collect();
    Ok(Added { tables: pass.tables.variables, heaps })
}

impl<'a> Pass<'a> {
    fn name_of(&self, id: Id) -> Option<&str> {
        let buffer = || Some(&*self.buffers.pointers.get(&id)?.name);
        self.descriptors.get(&id).map(|descriptor| descriptor.resource.name).or_else(buffer)
    }

    fn rewrite(&mut self, code: &mut Code, mut inst: Instruction) -> Result<Option<Instruction>> {
        for id in inst.ids() {
            if let Some(&descriptor) = self.descriptors.get(&id) {
                self.settle(code, id, descriptor, &mut std::iter::empty())?;
            }
        }
        if let Some(&resource) = inst.id().look_up(&self.choices) {
            return self.choose(code, &inst, resource).map(|()| None);
        }
        let Some(&first) = inst.id_at(0).look_up(&self.descriptors) else {
            self.load_operands(code, &mut inst);
            return self.buffers.rewrite(code, inst);
        };
        match inst.op() {
            Op::AccessChain | Op::InBoundsAccessChain | Op::Load | Op::CopyObject => {
                let count = if inst.is_access_chain() { usize::MAX } else { 0 };
                self.step(code, inst.id()?, first, inst.ids().skip(1).take(count))?;
            }
            Op::CompositeExtract => {
                let literals = (1..inst.operands.len()).flat_map(|at| inst.literal_at(at));
                let indices: Vec<_> = literals.map(|index| code.spirv.uint(index)).collect();
                self.step(code, inst.id()?, first, indices.into_iter())?;
            }
            Op::Image => {
                self.descriptors.insert(inst.id()?, Descriptor { ty: inst.ty()?, ..first });
            }
            Op::ImageTexelPointer => {
                let [index, _] = first.entry.ok_or(Missing("one image"))?;
                let usage = first.resource.usage;
                inst.operands[0] = Operand::from(self.heaps.pointer(code, first.ty, usage, index));
                return Ok(Some(inst));
            }
            _ => {
                self.load_operands(code, &mut inst);
                return Ok(Some(inst));
            }
        }
        Ok(None)
    }

    /// Makes `id` stand for the part of `descriptor` at `indices`.
    fn step(
        &mut self,
        code: &mut Code,
        id: Id,
        mut descriptor: Descriptor<'a>,
        mut indices: impl Iterator<Item = Id>,
    ) -> Result<()> {
        descriptor.non_uniform |= code.spirv.has(id, Decoration::NonUniform);
        while let Shape::Array { element, .. } = code.spirv.shape(descriptor.ty)
            && let Some(index) = indices.next()
        {
            let stride = match descriptor.resource.source {
                Source::Table { stride, .. } => stride,
                Source::Heap => 1,
            };
            descriptor.index = descriptor.index.plus_scaled(code, index, stride);
            descriptor.ty = element;
        }
        self.settle(code, id, descriptor, &mut indices)
    }

    /// Reads the table entry once `descriptor` is a single resource. A buffer then becomes a
    /// [`Pointer`], which the remaining indices are applied to.
    fn settle(
        &mut self,
        code: &mut Code,
        id: Id,
        mut descriptor: Descriptor<'a>,
        indices: &mut dyn Iterator<Item = Id>,
    ) -> Result<()> {
        let shape = code.spirv.shape(descriptor.ty);
        if descriptor.entry.is_none() && !matches!(shape, Shape::Array { .. }) {
            self.read_entry(code, &mut descriptor);
        }
        let (Shape::Struct(_), Some([index, offset])) = (shape, descriptor.entry) else {
            self.descriptors.insert(id, descriptor);
            return Ok(());
        };
        let Lowered { name, usage, .. } = *descriptor.resource;
        let is_at_start = code.spirv.fixed_value(offset) == Some(0);
        let offset = if is_at_start { Sum::of(0) } else { Sum::aligned(offset) };
        let mut buffer =
            Pointer::new(name, self.heaps.buffer_view(usage), Some(index), offset, descriptor.ty);
        buffer.size = descriptor.size;
        self.buffers.pointers.insert(id, buffer.follow(code, indices)?);
        self.descriptors.remove(&id);
        Ok(())
    }

    fn read_entry(&mut self, code: &mut Code, descriptor: &mut Descriptor) {
        let Descriptor { resource, index, non_uniform, .. } = *descriptor;
        let is_buffer = matches!(code.spirv.shape(descriptor.ty), Shape::Struct(_));
        let words = match resource.source {
            Source::Heap => {
                let index = index.in_units(code, 1);
                descriptor.size = Size::View;
                [index, if is_buffer { code.spirv.uint(0) } else { index }]
            }
            Source::Table { table, slot, is_counter, .. } => {
                let is_sure =
                    code.spirv.element_count(code.spirv.content_type(resource.variable)).is_some();
                let mut entry = |slot| self.tables.entry(code, table, index.plus(slot), is_sure);
                let words = entry(slot);
                if resource.reads_size {
                    descriptor.size = Size::Bytes(entry(slot + 1)[0]);
                }
                if is_counter { [words[1], code.spirv.uint(0)] } else { words }
            }
        };
        for word in words.into_iter().filter(|_| non_uniform && index.dynamic.is_some()) {
            if !code.spirv.has_global(word) {
                code.spirv.decorate(word, Decoration::NonUniform, &[]);
            }
        }
        descriptor.entry = Some(words);
    }

    /// Takes images and samplers from their heaps just before `inst`, since a sampled image may not
    /// cross blocks.
    fn load_operands(&mut self, code: &mut Code, inst: &mut Instruction) {
        if matches!(inst.op(), Op::Phi | Op::Select | Op::Store | Op::FunctionCall) {
            return;
        }
        inst.replace_ids(|id| {
            let Some(descriptor) = self.descriptors.get(&id) else { return id };
            let Descriptor { resource, ty, entry, .. } = *descriptor;
            let Some([index, sampler]) = entry else { return id };
            let usage = resource.usage;
            match code.spirv.shape(ty) {
                Shape::Sampler => self.heaps.load(code, ty, usage, sampler),
                Shape::SampledImage { image } if resource.kind == ResourceKind::CombinedSampler => {
                    let image = self.heaps.load(code, image, usage, index);
                    let sampler_type = code.spirv.sampler_type();
                    let sampler = match resource.static_sampler {
                        Some(variable) => code.load(sampler_type, variable),
                        None => self.heaps.load(code, sampler_type, usage, sampler),
                    };
                    code.value(Op::SampledImage, ty, ids([image, sampler]))
                }
                _ => self.heaps.load(code, ty, usage, index),
            }
        });
    }
}
