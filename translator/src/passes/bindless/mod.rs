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

mod heaps;

use std::collections::{BTreeMap, HashMap};

use bake_interface::{HeapKind, ResourceKind, TABLE_ENTRY_SIZE};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

pub use heaps::HeapVariable;
use heaps::Heaps;

use super::byte_access::{ByteAccess, Pointer, Qualifiers, Sum, View, check_all_replaced};
use crate::diagnostic::Result;
use crate::products::Normalisation;
use crate::spirv::{Code, Inst, Shape, Spirv, ids};

/// A resource that moves into a table.
pub struct Lowered<'a> {
    pub variable: Word,
    pub name: &'a str,
    pub kind: ResourceKind,
    pub set: u32,
    pub slot: u32,
    pub usage: Usage,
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
    /// By set.
    pub tables: BTreeMap<u32, Word>,
    pub heaps: Vec<HeapVariable>,
}

/// A lowered resource, or some of an array of them, whether loaded or pointed at.
#[derive(Clone, Copy)]
struct Descriptor<'a> {
    resource: &'a Lowered<'a>,
    ty: Word,
    slot: Sum,
    non_uniform: bool,
    /// The entry's two words, once one element is picked.
    entry: Option<[Word; 2]>,
}

struct Pass<'a> {
    descriptors: HashMap<Word, Descriptor<'a>>,
    /// The entries at constant slots that are loaded already, by set and slot.
    hoisted: HashMap<(u32, u32), [Word; 2]>,
    buffers: ByteAccess,
    heaps: Heaps,
}

pub fn run(spirv: &mut Spirv, resources: &[Lowered], heap_set: u32) -> Result<Added> {
    let descriptors = resources.iter().map(|resource| {
        let (ty, slot) = (spirv.content_type(resource.variable), Sum::of(resource.slot));
        (resource.variable, Descriptor { resource, ty, slot, non_uniform: false, entry: None })
    });
    let mut pass = Pass {
        descriptors: descriptors.collect(),
        hoisted: HashMap::new(),
        buffers: ByteAccess::default(),
        heaps: Heaps::new(heap_set),
    };
    let non_semantic = spirv.instruction_sets("NonSemantic.");
    spirv.rewrite(|code, inst| {
        let is_note = inst.op() == Op::ExtInst && non_semantic.contains(&inst.id_at(0));
        if is_note && inst.ids().any(|id| pass.name_of(id).is_some()) {
            return Ok(None);
        }
        pass.rewrite(code, inst)
    })?;
    check_all_replaced(spirv, |id| pass.name_of(id))?;

    let mut added = Added { heaps: pass.heaps.declared, ..Added::default() };
    for alias in pass.buffers.aliases.declared {
        let (variable, View { set, qualifiers, unordered_access, .. }) =
            (alias.variable, alias.view);
        if alias.is_heap {
            let usage = Usage { qualifiers, unordered_access, ..Usage::default() };
            added.heaps.push(HeapVariable { variable, kind: HeapKind::Buffers, usage });
        } else {
            spirv.add_name(variable, &format!("bake_table{set}"));
            added.tables.insert(set, variable);
        }
    }
    Ok(added)
}

impl<'a> Pass<'a> {
    fn name_of(&self, id: Word) -> Option<&str> {
        let buffer = || Some(&*self.buffers.pointers.get(&id)?.name);
        self.descriptors.get(&id).map(|descriptor| descriptor.resource.name).or_else(buffer)
    }

    fn rewrite(&mut self, code: &mut Code, mut inst: Instruction) -> Result<Option<Instruction>> {
        for id in inst.ids() {
            if let Some(&descriptor) = self.descriptors.get(&id) {
                self.settle(code, id, descriptor, &mut std::iter::empty())?;
            }
        }
        let Some(&first) = self.descriptors.get(&inst.id_at(0)) else {
            self.load_operands(code, &mut inst);
            return self.buffers.rewrite(code, inst);
        };
        match inst.op() {
            Op::AccessChain | Op::InBoundsAccessChain | Op::Load | Op::CopyObject => {
                let count = if inst.is_access_chain() { usize::MAX } else { 0 };
                self.step(code, inst.id(), first, inst.ids().skip(1).take(count))?;
            }
            Op::CompositeExtract => {
                let literals = (1..inst.operands.len()).map(|at| inst.literal_at(at));
                let indices: Vec<_> = literals.map(|index| code.spirv.uint(index)).collect();
                self.step(code, inst.id(), first, indices.into_iter())?;
            }
            Op::Image => {
                self.descriptors.insert(inst.id(), Descriptor { ty: inst.ty(), ..first });
            }
            Op::ImageTexelPointer => {
                let [index, _] = first.entry.unwrap_or_default();
                let usage = first.resource.usage;
                inst.operands[0] = Operand::IdRef(self.heaps.pointer(code, first.ty, usage, index));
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
        id: Word,
        mut descriptor: Descriptor<'a>,
        mut indices: impl Iterator<Item = Word>,
    ) -> Result<()> {
        descriptor.non_uniform |= code.spirv.has(id, Decoration::NonUniform);
        while let Shape::Array { element, .. } = code.spirv.shape(descriptor.ty)
            && let Some(index) = indices.next()
        {
            let stride = code.spirv.flatten(element).1.unwrap_or(1);
            descriptor.slot = descriptor.slot.plus_scaled(code, index, stride);
            descriptor.ty = element;
        }
        self.settle(code, id, descriptor, &mut indices)
    }

    /// Reads the entry if `descriptor` is a single one. A buffer is then a pointer, with which the
    /// rest of the indices go on.
    fn settle(
        &mut self,
        code: &mut Code,
        id: Word,
        mut descriptor: Descriptor<'a>,
        indices: &mut dyn Iterator<Item = Word>,
    ) -> Result<()> {
        let shape = code.spirv.shape(descriptor.ty);
        if descriptor.entry.is_none() && !matches!(shape, Shape::Array { .. }) {
            descriptor.entry = Some(self.entry(code, &descriptor));
        }
        let (Shape::Struct(_), Some([index, offset])) = (shape, descriptor.entry) else {
            self.descriptors.insert(id, descriptor);
            return Ok(());
        };
        let Lowered { name, usage, .. } = *descriptor.resource;
        let view = self.heaps.buffer_view(usage);
        let buffer = Pointer::new(name, view, Some(index), Sum::aligned(offset), descriptor.ty);
        self.buffers.pointers.insert(id, buffer.follow(code, indices)?);
        self.descriptors.remove(&id);
        Ok(())
    }

    fn entry(&mut self, code: &mut Code, descriptor: &Descriptor) -> [Word; 2] {
        let Descriptor { resource, slot, non_uniform, .. } = *descriptor;
        let aliases = &mut self.buffers.aliases;
        let mut read = |code: &mut Code| {
            let qualifiers = Qualifiers { non_writable: true, ..Qualifiers::default() };
            let view = View { set: resource.set, binding: 0, qualifiers, unordered_access: false };
            let uint = code.spirv.uint_type();
            let ty = code.spirv.vector_type(uint, TABLE_ENTRY_SIZE / 4);
            let table = aliases.variable(code.spirv, view, false, ty);
            let path = [table, code.spirv.uint(0), slot.in_units(code, 1)];
            let pointer = code.chain(StorageClass::StorageBuffer, ty, path);
            let entry = code.load(ty, pointer);
            [0, 1].map(|word| code.extract(uint, entry, word))
        };
        // An entry that the table must have is read once, at the start. Any other may be read only
        // where the shader says.
        let is_sized = code.spirv.flatten(code.spirv.content_type(resource.variable)).1.is_some();
        if slot.dynamic.is_none() && is_sized {
            let hoisted = self.hoisted.entry((resource.set, slot.constant));
            return *hoisted.or_insert_with(|| code.at_start(read));
        }
        let words = read(code);
        for word in words.into_iter().filter(|_| non_uniform) {
            code.spirv.decorate(word, Decoration::NonUniform, &[]);
        }
        words
    }

    /// Takes images and samplers from their heaps just before `inst`, since a sampled image may not
    /// cross blocks.
    fn load_operands(&mut self, code: &mut Code, inst: &mut Instruction) {
        if matches!(inst.op(), Op::Phi | Op::Select | Op::Store | Op::FunctionCall) {
            return;
        }
        for id in inst.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
            let Some(&Descriptor { resource, ty, entry: Some([index, sampler]), .. }) =
                self.descriptors.get(id)
            else {
                continue;
            };
            let usage = resource.usage;
            *id = match code.spirv.shape(ty) {
                Shape::Sampler => self.heaps.load(code, ty, usage, sampler),
                Shape::SampledImage { image } if resource.kind == ResourceKind::CombinedSampler => {
                    let image = self.heaps.load(code, image, usage, index);
                    let sampler_type = code.spirv.sampler_type();
                    let sampler = self.heaps.load(code, sampler_type, usage, sampler);
                    code.value(Op::SampledImage, ty, ids([image, sampler]))
                }
                _ => self.heaps.load(code, ty, usage, index),
            };
        }
    }
}
