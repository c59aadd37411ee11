//! Gives an argument to each parameter of the loader's root signature.

use bake_cache::d3d12::{ParameterKind, Range, RootSignature};
use bake_interface::{BufferView, HeapKind, Register, RegisterClass};

use crate::error::{Error, Result, unsupported};
use crate::job::direct3d::{Argument, Descriptors, Elements, View};
use crate::job::{Buffer, BufferId, Descriptor};
use crate::plan::Planner;

#[derive(Default)]
pub struct Root {
    signature: RootSignature,
    pub arguments: Vec<Argument>,
    pub resources: Descriptors,
    pub samplers: Descriptors,
}

impl Root {
    /// Each stage has parameters of its own, as it has resources of its own on Vulkan.
    pub fn add_stage(&mut self, planner: &Planner) -> Result<()> {
        let own = RootSignature::new([planner.reflection]);
        let own = own.map_err(|error| Error::Input(error.to_string()))?;
        for parameter in &own.parameters {
            let argument = match parameter.kind {
                ParameterKind::PushConstants { register, dwords, .. }
                | ParameterKind::DrawParameters { register, dwords, .. } => {
                    let mut bytes =
                        planner.job.buffers[planner.buffer_at(register)?.0].bytes.clone();
                    bytes.resize(4 * dwords as usize, 0);
                    let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
                    Argument::Constants(words.collect())
                }
                ParameterKind::Table { register, .. } => {
                    Argument::Buffer(planner.buffer_at(register)?)
                }
                ParameterKind::Descriptors { ref ranges, .. } => {
                    let views = ranges.iter().map(|range| planner.views_in(range));
                    let holds_samplers = ranges[0].register.class == RegisterClass::S;
                    self.add_table(holds_samplers, views.collect::<Result<Vec<_>>>()?.concat())
                }
                ParameterKind::Heap { kind, .. } => {
                    let holds_samplers = kind == HeapKind::Samplers;
                    self.add_table(holds_samplers, planner.views_in_heap(holds_samplers)?)
                }
                ref other => return unsupported(format!("the root parameter {other:?}")),
            };
            self.arguments.push(argument);
        }
        self.signature.flags |= own.flags;
        self.signature.parameters.extend(own.parameters);
        self.signature.static_samplers.extend(own.static_samplers);
        Ok(())
    }

    /// Appends views to a heap, each at its offset from the start of their table.
    fn add_table(&mut self, holds_samplers: bool, views: Vec<(u32, View)>) -> Argument {
        let heap = if holds_samplers { &mut self.samplers } else { &mut self.resources };
        let start = heap.length;
        heap.length += views.iter().map(|(offset, _)| offset + 1).max().unwrap_or(1);
        heap.views.extend(views.into_iter().map(|(offset, view)| (start + offset, view)));
        if holds_samplers { Argument::Samplers(start) } else { Argument::Resources(start) }
    }

    /// The loader cannot know that a host will use stream output, so the host adds that flag.
    pub fn bytes(&self, has_stream_output: bool) -> Vec<u8> {
        const ALLOW_STREAM_OUTPUT: u32 = 0x40;
        let mut signature = self.signature.clone();
        signature.flags |= if has_stream_output { ALLOW_STREAM_OUTPUT } else { 0 };
        signature.to_bytes()
    }
}

impl Planner<'_> {
    fn buffer_at(&self, register: Register) -> Result<BufferId> {
        match self.places.registers.get(&(register, false)) {
            Some(&(Descriptor::Uniform(buffer) | Descriptor::Storage(buffer))) => Ok(buffer),
            _ => Err(Error::Input(format!("the reflection has no buffer at {register}"))),
        }
    }

    fn views_in(&self, range: &Range) -> Result<Vec<(u32, View)>> {
        let elements = match self.reflection.resource(&range.name).and_then(|it| it.view) {
            Some(BufferView::Structured { stride }) => Elements::Structures { stride },
            _ => Elements::Raw,
        };
        let is_uav = range.register.class == RegisterClass::U;
        let mut views = Vec::new();
        for element in 0..range.count.fixed().unwrap_or(u32::MAX) {
            let register = Register { index: range.register.index + element, ..range.register };
            let counter = match self.places.registers.get(&(register, true)) {
                Some(&Descriptor::StorageTexels(counter)) => Some(counter),
                _ => None,
            };
            let view = match self.places.registers.get(&(register, false)) {
                Some(&Descriptor::Uniform(buffer)) => View::Constants(buffer),
                Some(&Descriptor::Storage(buffer)) => {
                    View::Buffer { buffer, elements, is_uav, counter }
                }
                Some(&other) => self.heap_view(other, is_uav)?,
                None => break,
            };
            views.push((range.offset + element, view));
        }
        Ok(views)
    }

    fn views_in_heap(&self, of_samplers: bool) -> Result<Vec<(u32, View)>> {
        let all = self.places.in_heap.iter();
        all.filter(|(what, ..)| matches!(what, Descriptor::Sampler(_)) == of_samplers)
            .map(|&(what, is_uav, index)| Ok((index, self.heap_view(what, is_uav)?)))
            .collect()
    }

    /// In a heap every buffer has a raw view, even one of constants.
    fn heap_view(&self, what: Descriptor, is_uav: bool) -> Result<View> {
        let view = |buffer, elements| View::Buffer { buffer, elements, is_uav, counter: None };
        Ok(match what {
            Descriptor::Sampler(sampler) => View::Sampler(sampler),
            Descriptor::Texture(image) | Descriptor::StorageImage(image) => {
                View::Image { image, is_uav }
            }
            Descriptor::Uniform(buffer) | Descriptor::Storage(buffer) => {
                view(buffer, Elements::Raw)
            }
            Descriptor::UniformTexels(buffer) | Descriptor::StorageTexels(buffer) => {
                let Buffer { format, texel_size, .. } = self.job.buffers[buffer.0];
                let (format, size) = (format.unwrap_or_default(), texel_size as u32);
                view(buffer, Elements::Texels { format, size })
            }
            other => return unsupported(format!("{other:?} on Direct3D 12")),
        })
    }
}
