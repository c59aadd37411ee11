//! What a Vulkan device must have turned on.

use std::collections::BTreeSet;

use bake_interface::{Access, Count, Reflection, ResourceKind, Stage, Target};

use super::layout::{Binding, DescriptorType, bindings};
use super::names::{self, Need};
use crate::host::{HostError, expect_target};

/// What to create a Vulkan device with, for some shaders and their
/// [`PipelineLayout`](super::PipelineLayout). It assumes the Vulkan version that they were baked
/// for, and leaves out the extensions that are core there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirements {
    /// Members of the `VkPhysicalDevice…Features` structures: `runtimeDescriptorArray`.
    pub features: BTreeSet<&'static str>,
    /// Features that the code may need, where a capability does not say which: whether an atomic is
    /// on a buffer or on shared memory. Turn on those that the device has.
    pub possible_features: BTreeSet<&'static str>,
    /// Device extensions: `VK_KHR_ray_query`.
    pub extensions: BTreeSet<&'static str>,
    /// `VkSubgroupFeatureFlags` that the device must report.
    pub subgroup_operations: u32,
    /// SPIR-V capabilities and extensions whose Vulkan names this loader does not know. The
    /// specification's appendix "Vulkan Environment for SPIR-V" has them.
    pub unknown: BTreeSet<String>,
}

impl Requirements {
    /// The needs of all of these SPIR-V outputs together.
    pub fn new<'a>(shaders: impl IntoIterator<Item = &'a Reflection>) -> Result<Self, HostError> {
        let mut all = Self::default();
        for shader in shaders {
            expect_target(shader, Target::Spirv)?;
            all.add_capabilities(shader);
            all.add_stage(shader);
            bindings(shader).iter().for_each(|(_, binding)| all.add_binding(binding, shader));
            for name in &shader.host.extensions {
                if !all.add_extensions(name, shader) {
                    all.unknown.insert(name.clone());
                }
            }
        }
        all.possible_features.retain(|feature| !all.features.contains(feature));
        Ok(all)
    }

    /// Adds the device extensions for a SPIR-V extension or a feature. False if that is unknown.
    fn add_extensions(&mut self, cause: &str, shader: &Reflection) -> bool {
        let Some((extensions, core)) = names::extensions(cause) else { return false };
        let minor = shader.host.version.strip_prefix("1.").and_then(|minor| minor.parse().ok());
        if core.is_none_or(|core| minor.unwrap_or(0) < core) {
            self.extensions.extend(extensions);
        }
        true
    }

    fn add_feature(&mut self, feature: &'static str, shader: &Reflection) {
        self.features.insert(feature);
        self.add_extensions(feature, shader);
    }

    fn add_capabilities(&mut self, shader: &Reflection) {
        for capability in &shader.host.features {
            match names::capability(capability) {
                Some(Need::All(features)) => {
                    features.iter().for_each(|feature| self.add_feature(feature, shader));
                }
                Some(Need::Possibly(features)) => {
                    self.possible_features.extend(features);
                    self.add_extensions(features[0], shader);
                }
                Some(Need::Subgroup(operations)) => {
                    self.subgroup_operations |= operations;
                    let is_extended_type = |each: &String| {
                        matches!(each.as_str(), "Int8" | "Int16" | "Int64" | "Float16")
                    };
                    if shader.host.features.iter().any(is_extended_type) {
                        self.possible_features.insert("shaderSubgroupExtendedTypes");
                        self.add_extensions("shaderSubgroupExtendedTypes", shader);
                    }
                }
                None => drop(self.unknown.insert(capability.clone())),
            }
        }
        if shader.host.scalar_block_layout {
            self.add_feature("scalarBlockLayout", shader);
        }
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
        if shader.outputs.iter().any(|output| output.blend_index > 0) {
            self.features.insert("dualSrcBlend");
        }
        let samplers = shader.resources.iter().filter_map(|resource| resource.static_sampler);
        if { samplers }.any(|sampler| sampler.anisotropy.is_some()) {
            self.features.insert("samplerAnisotropy");
        }
    }

    /// Adds the features for a descriptor array. Compilers omit the dynamic indexing capabilities.
    fn add_binding(&mut self, binding: &Binding, shader: &Reflection) {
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
            self.add_feature("descriptorBindingPartiallyBound", shader);
        } else if binding.count != Count::One {
            self.possible_features.extend(indexing);
        }
        if binding.is_heap() {
            self.features.extend(updating);
            self.features.insert("descriptorBindingUpdateUnusedWhilePending");
        }
    }
}
