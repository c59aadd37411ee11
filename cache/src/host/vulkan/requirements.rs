//! What a Vulkan device must have turned on.

use std::collections::BTreeSet;

use bake_interface::{Access, Count, Reflection, Resource, ResourceKind, Stage, Target};

use super::extensions::Extension;
use super::layout::{Binding, DescriptorType, bindings};
use super::names::{self, Need};
use super::varyings;
use crate::host::{HostError, expect_target};

/// Features, each with the minor version of Vulkan that added it. Before that, an extension with no
/// features did their work.
const ONLY_CORE: [(&str, u32); 3] =
    [("shaderDrawParameters", 1), ("shaderOutputViewportIndex", 2), ("shaderOutputLayer", 2)];

/// What to create a Vulkan instance and device with, for some shaders and their
/// [`PipelineLayout`](super::PipelineLayout). It leaves out the extensions that are core in
/// [`api_version`](Self::api_version).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirements {
    /// The least `apiVersion` of the instance and the device, as Vulkan packs it. It is the latest
    /// version that a shader was baked for, unless an extension needs a later one.
    pub api_version: u32,
    /// Members of the `VkPhysicalDevice…Features` structures: `runtimeDescriptorArray`.
    pub features: BTreeSet<&'static str>,
    /// Features that the code may need, where a capability does not say which: whether an atomic is
    /// on a buffer or on shared memory. Turn on those that the device has.
    pub possible_features: BTreeSet<&'static str>,
    /// Device extensions, with those that they depend on: `VK_KHR_ray_query`.
    pub extensions: BTreeSet<&'static str>,
    /// The instance extensions that those depend on. Only Vulkan 1.0 has any.
    pub instance_extensions: BTreeSet<&'static str>,
    /// `VkSubgroupFeatureFlags` that the device must report.
    pub subgroup_operations: u32,
    /// SPIR-V capabilities and extensions whose Vulkan names this loader does not know. The
    /// specification's appendix "Vulkan Environment for SPIR-V" has them.
    pub unknown: BTreeSet<String>,
}

impl Requirements {
    /// The needs of all of these SPIR-V outputs together. Any two that could be neighbours in a
    /// pipeline count as such, so pass the stages of a pipeline in one call.
    pub fn new<'a>(shaders: impl IntoIterator<Item = &'a Reflection>) -> Result<Self, HostError> {
        let (shaders, mut all) = (Vec::from_iter(shaders), Self::default());
        // The SPIR-V extensions and the features that call for Vulkan's extensions.
        let mut causes = BTreeSet::new();
        for shader in &shaders {
            expect_target(shader, Target::Spirv)?;
            all.add_capabilities(shader, &mut causes);
            all.add_stage(shader);
            bindings(shader).iter().for_each(|(_, binding)| all.add_binding(binding));
            for name in &shader.host.extensions {
                all.features.extend(names::features_of_extension(name));
                causes.insert(name);
                if Extension::behind(name).is_none() {
                    all.unknown.insert(name.clone());
                }
            }
        }
        all.features.extend(varyings::any_is_narrowed(&shaders).then_some("maintenance4"));
        causes.extend(&all.features);
        let extensions = Vec::from_iter(causes.into_iter().filter_map(Extension::behind));
        let minor =
            all.add_extensions(&extensions, shaders.into_iter().map(minor).max().unwrap_or(0));
        all.api_version = 1 << 22 | minor << 12;

        all.features
            .retain(|&it| !ONLY_CORE.iter().any(|&(name, core)| name == it && minor < core));
        all.possible_features.retain(|feature| {
            let is_there = |it: &Extension| it.core <= minor || all.extensions.contains(it.name);
            !all.features.contains(feature) && Extension::behind(feature).is_none_or(is_there)
        });
        Ok(all)
    }

    /// Adds these and their dependencies, and gives the minor version of Vulkan that they need.
    fn add_extensions(&mut self, wanted: &[&'static Extension], minor: u32) -> u32 {
        (self.extensions, self.instance_extensions) = Default::default();
        let mut pending = wanted.to_vec();
        while let Some(extension) = pending.pop() {
            if extension.since > minor {
                return self.add_extensions(wanted, extension.since);
            }
            if extension.core > minor {
                let list = match extension.is_for_instance() {
                    true => &mut self.instance_extensions,
                    false => &mut self.extensions,
                };
                list.insert(extension.name);
                pending.extend(extension.dependencies());
            }
        }
        minor
    }

    fn add_capabilities(&mut self, shader: &Reflection, causes: &mut BTreeSet<&str>) {
        let mut add_possible = |all: &mut Self, features: &'static [&'static str]| {
            all.possible_features.extend(features);
            causes.extend(features);
        };
        for capability in &shader.host.features {
            match names::capability(capability) {
                Some(Need::All(features)) => self.features.extend(features),
                Some(Need::Possibly(features)) => add_possible(self, features),
                Some(Need::Subgroup(operations)) => {
                    self.subgroup_operations |= operations;
                    let is_extended_type = |each: &String| {
                        matches!(each.as_str(), "Int8" | "Int16" | "Int64" | "Float16")
                    };
                    if shader.host.features.iter().any(is_extended_type) {
                        add_possible(self, &["shaderSubgroupExtendedTypes"]);
                    }
                }
                None => drop(self.unknown.insert(capability.clone())),
            }
        }
        self.features.extend(shader.host.scalar_block_layout.then_some("scalarBlockLayout"));
    }

    /// Adds the features that a shader needs but that no SPIR-V capability stands for.
    fn add_stage(&mut self, shader: &Reflection) {
        use ResourceKind::{StorageBuffer, StorageImage, StorageTexelBuffer};
        let writes = shader.resources.iter().any(|resource| {
            matches!(resource.kind, StorageBuffer | StorageImage | StorageTexelBuffer)
                && resource.access != Access::Read
        });
        self.features.extend(match shader.stage {
            Stage::Fragment if writes => Some("fragmentStoresAndAtomics"),
            Stage::Vertex | Stage::TessControl | Stage::TessEval | Stage::Geometry if writes => {
                Some("vertexPipelineStoresAndAtomics")
            }
            Stage::Task => Some("taskShader"),
            _ => None,
        });
        // Compilers state a workgroup's size by `LocalSizeId` from Vulkan 1.3, where every device
        // has this feature.
        if matches!(shader.stage, Stage::Compute | Stage::Task | Stage::Mesh) && minor(shader) >= 3
        {
            self.features.insert("maintenance4");
        }
        // Before Vulkan 1.3 these go by how an image is declared, and not by what the code does. A
        // device with `VK_KHR_format_feature_flags2` does without them.
        let has_no_format = |it: &&Resource| {
            it.kind == StorageImage && it.image.as_ref().is_some_and(|image| image.format.is_none())
        };
        for image in shader.resources.iter().filter(has_no_format).filter(|_| minor(shader) < 3) {
            let read =
                (image.access != Access::Write).then_some("shaderStorageImageReadWithoutFormat");
            let write =
                (image.access != Access::Read).then_some("shaderStorageImageWriteWithoutFormat");
            self.possible_features.extend(read.into_iter().chain(write));
        }
        self.possible_features.extend(shader.wave_size.map(|_| "subgroupSizeControl"));
        if shader.outputs.iter().any(|output| output.blend_index > 0) {
            self.features.insert("dualSrcBlend");
        }
        let samplers = shader.resources.iter().filter_map(|resource| resource.static_sampler);
        if { samplers }.any(|sampler| sampler.anisotropy.is_some()) {
            self.features.insert("samplerAnisotropy");
        }
    }

    /// Adds the features for a descriptor array. Compilers omit the dynamic indexing capabilities.
    fn add_binding(&mut self, binding: &Binding) {
        use DescriptorType as Type;
        let (indexing, updating) = match binding.descriptor_type {
            Type::Sampler | Type::CombinedImageSampler | Type::SampledImage => (
                Some("shaderSampledImageArrayDynamicIndexing"),
                Some("descriptorBindingSampledImageUpdateAfterBind"),
            ),
            Type::StorageImage => (
                Some("shaderStorageImageArrayDynamicIndexing"),
                Some("descriptorBindingStorageImageUpdateAfterBind"),
            ),
            Type::UniformTexelBuffer => (
                Some("shaderUniformTexelBufferArrayDynamicIndexing"),
                Some("descriptorBindingUniformTexelBufferUpdateAfterBind"),
            ),
            Type::StorageTexelBuffer => (
                Some("shaderStorageTexelBufferArrayDynamicIndexing"),
                Some("descriptorBindingStorageTexelBufferUpdateAfterBind"),
            ),
            Type::StorageBuffer => (
                Some("shaderStorageBufferArrayDynamicIndexing"),
                Some("descriptorBindingStorageBufferUpdateAfterBind"),
            ),
            Type::UniformBuffer => (Some("shaderUniformBufferArrayDynamicIndexing"), None),
            Type::AccelerationStructure => {
                (None, Some("descriptorBindingAccelerationStructureUpdateAfterBind"))
            }
            Type::InputAttachment => (None, None),
        };
        if binding.count == Count::Unsized {
            self.features.extend(indexing);
            self.features.insert("descriptorBindingPartiallyBound");
        } else if binding.count != Count::One {
            self.possible_features.extend(indexing);
        }
        if binding.is_heap() {
            self.features.extend(updating);
            self.features.insert("descriptorBindingUpdateUnusedWhilePending");
        }
    }
}

/// The minor version of the Vulkan that a shader was baked for.
fn minor(shader: &Reflection) -> u32 {
    let minor = shader.host.version.strip_prefix("1.").and_then(|it| it.parse::<u8>().ok());
    minor.unwrap_or(0).into()
}
