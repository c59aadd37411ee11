//! Gives a test's buffers to the resources of one bake, by register, and takes them back after it.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use bake_interface::{Count, Place, Reflection, RegisterClass, Resource, ResourceKind};
use bake_runner::{Contents, Data, HeapView, Outcome};

use super::pipeline::{self, Buffer, Pipeline, View};
use super::root::Signature;
use super::suite::Test;
use super::views;

/// The shader wants a resource where the test binds none.
#[derive(Debug)]
pub struct Misplaced(String);

impl fmt::Display for Misplaced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the test binds nothing where the reflection puts `{}`", self.0)
    }
}

impl std::error::Error for Misplaced {}

pub struct Inputs {
    pub data: Data,
    /// Each output of the runner, and the buffer and element that it was made from.
    origins: Vec<(String, String, usize)>,
}

/// What a test binds.
struct Bindings<'a> {
    test: &'a Test,
    signature: &'a Signature,
    /// Each view, and its set on Vulkan.
    views: Vec<(u32, View)>,
}

impl Inputs {
    pub fn new(test: &Test, signature: &Signature, reflection: &Reflection) -> Result<Self> {
        let (pipeline, bindings) = (&test.pipeline, Bindings::new(test, signature));
        ensure!(pipeline.acceleration_structures.is_none(), "it has acceleration structures");
        ensure!(bindings.views.iter().all(|it| it.1.tiles_mapped.is_none()), "it maps tiles");
        let mut inputs = Self { data: Data::default(), origins: Vec::new() };
        inputs.data.groups = pipeline.dispatch_parameters.dispatch_group_count.or(Some([1; 3]));
        inputs.data.push_constants.bytes = vec![pushed_bytes(pipeline)?];
        for constant in pipeline.shaders.iter().flat_map(|it| &it.specialization_constants) {
            if reflection.constants.iter().any(|it| it.id == constant.id) {
                inputs.data.constants.insert(constant.id.to_string(), constant.value);
            }
        }
        for resource in reflection.resources.iter().filter(|it| it.place != Place::Heap) {
            let mut contents = inputs.fill(&bindings, resource)?;
            if let Some(format) = &mut contents.format {
                views::match_sign(format, resource, reflection.target);
            }
            inputs.data.resources.insert(resource.name.clone(), contents);
        }
        for (_, view) in &bindings.views {
            let Some(index) = view.heap_index else { continue };
            let (name, kind) = (format!("heap {}", view.name), views::kind(view)?);
            let contents = views::contents(pipeline, view)?;
            if kind != ResourceKind::Sampler {
                inputs.origins.push((name.clone(), view.name.clone(), 0));
            }
            let writable = views::class(view) == RegisterClass::U;
            inputs.data.heap.push(HeapView { name, index, kind, writable, contents });
        }
        Ok(inputs)
    }

    fn fill(&mut self, bindings: &Bindings, resource: &Resource) -> Result<Contents> {
        let pipeline = &bindings.test.pipeline;
        let elements = 0..resource.count.fixed().unwrap_or(u32::MAX);
        let found = Vec::from_iter(elements.map_while(|element| bindings.find(resource, element)));
        let Some(&(first, _)) = found.first() else { return bindings.unlisted(resource) };
        let mut contents = views::contents(pipeline, first)?;
        contents.count = Some(found.len() as u32);
        if resource.kind == ResourceKind::Sampler {
            return Ok(contents);
        }
        contents.bytes.clear();
        for (index, (view, element)) in found.into_iter().enumerate() {
            let buffer = pipeline::buffer(&pipeline.buffers, &view.name)?;
            contents.bytes.push(buffer.elements[element].clone());
            let output = match resource.count {
                Count::One => resource.name.clone(),
                _ => format!("{}[{index}]", resource.name),
            };
            self.origins.push((output, view.name.clone(), element));
        }
        // A test need not bind the elements that its shader leaves alone.
        if let Some(count) = resource.count.fixed() {
            contents.bytes.resize(count as usize, vec![0; contents.bytes[0].len()]);
        }
        Ok(contents)
    }

    /// The test's buffers, as the shader left them.
    pub fn buffers_after(&self, test: &Test, outcome: &Outcome) -> Result<Vec<Buffer>> {
        if let Some(name) = outcome.outputs.keys().find(|name| name.ends_with(" padding")) {
            bail!("it wrote to `{name}`, before the buffer's start");
        }
        let mut buffers = test.pipeline.buffers.clone();
        for (name, origin, element) in &self.origins {
            let buffer = buffers.iter_mut().find(|it| it.name == *origin).context("no buffer")?;
            let output =
                outcome.outputs.get(name).with_context(|| format!("`{name}` is missing"))?;
            // A buffer that has two views keeps what was written through either.
            if output.written {
                buffer.elements[*element] =
                    output.values.iter().map(|it| it.as_f64() as u8).collect();
            }
            if let Some(counter) = outcome.outputs.get(&format!("{name} counter")) {
                buffer.counters.resize(buffer.elements.len(), 0);
                buffer.counters[*element] = counter.values[0].as_f64() as u32;
            }
        }
        Ok(buffers)
    }
}

impl<'a> Bindings<'a> {
    fn new(test: &'a Test, signature: &'a Signature) -> Self {
        let mut views = Vec::new();
        for (number, set) in (0..).zip(&test.pipeline.descriptor_sets) {
            views.extend(set.resources.iter().map(|view| (number, view.clone())));
        }
        let parameters = &test.pipeline.runtime_settings.direct_x.root_parameters;
        for (parameter, &direct_x_binding) in parameters.iter().zip(&signature.parameters) {
            let constants = |name| View { name, kind: "ConstantBuffer".into(), ..View::default() };
            let view = parameter.resource.clone().or(parameter.name.clone().map(constants));
            views.extend(view.map(|view| (0, View { direct_x_binding, ..view })));
        }
        Self { test, signature, views }
    }

    /// The view that holds an element of a resource, and which of its own elements that is.
    fn find(&self, resource: &Resource, element: u32) -> Option<(&View, usize)> {
        let within = |view: &View, element: u32| {
            let buffer = pipeline::buffer(&self.test.pipeline.buffers, &view.name);
            Some(element as usize).filter(|&it| it < buffer.map_or(1, |it| it.elements.len()))
        };
        let by_register = self.views.iter().find_map(|(_, view)| {
            let (wanted, given) = (resource.register?, view.direct_x_binding?);
            let offset = wanted.index.checked_add(element)?.checked_sub(given.register)?;
            let is_alike = (wanted.class, wanted.space) == (views::class(view), given.space);
            Some((view, within(view, offset).filter(|_| is_alike)?))
        });
        let by_binding = self.views.iter().find_map(|(set, view)| {
            let is_there = (*set, view.vulkan_binding?.binding) == (resource.set, resource.binding);
            let is_alike = views::kind(view).ok()? == resource.kind;
            Some((view, within(view, element).filter(|_| is_there && is_alike)?))
        });
        // A test for Vulkan alone may state registers that mean nothing.
        if self.test.is_vulkan_only { by_binding.or(by_register) } else { by_register }
    }

    /// The contents of a static sampler, or of push constants that DXC takes for a constant buffer.
    fn unlisted(&self, resource: &Resource) -> Result<Contents> {
        let place = resource.register.map(|it| (it.index, it.space));
        let mut samplers = self.signature.samplers.iter();
        let sampler = samplers.find(|(at, _)| place == Some((at.register, at.space)));
        let mut pushed = Contents::default();
        pushed.bytes = vec![pushed_bytes(&self.test.pipeline)?];
        match (resource.kind, sampler) {
            (ResourceKind::Sampler, Some((_, state))) => Ok(state.clone()),
            (ResourceKind::UniformBuffer, _) if !pushed.bytes[0].is_empty() => Ok(pushed),
            _ => Err(Misplaced(resource.name.clone()).into()),
        }
    }
}

fn pushed_bytes(pipeline: &Pipeline) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    for value in pipeline.push_constants.iter().flat_map(|block| &block.values) {
        let bytes = value.format.bytes(&value.data)?;
        all.resize(all.len().max(value.offset + bytes.len()), 0);
        all[value.offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(all)
}
