//! Vulkan's names for SPIR-V's capabilities and extensions.

/// The device features or subgroup operations that a SPIR-V capability needs.
pub enum Need {
    All(&'static [&'static str]),
    /// Features that may be needed, depending on how the code uses the capability.
    Possibly(&'static [&'static str]),
    /// `VkSubgroupFeatureFlags`.
    Subgroup(u32),
}

pub fn capability(name: &str) -> Option<Need> {
    use Need::{All, Subgroup};
    Some(match name {
        "Matrix"
        | "Shader"
        | "InputAttachment"
        | "Sampled1D"
        | "Image1D"
        | "SampledBuffer"
        | "ImageBuffer"
        | "ImageQuery"
        | "DerivativeControl"
        | "StorageImageExtendedFormats"
        | "DeviceGroup"
        | "ShaderNonUniform"
        | "ShaderViewportIndexLayerEXT"
        | "StencilExportEXT"
        | "SubgroupBallotKHR"
        | "SubgroupVoteKHR"
        | "SampleMaskPostDepthCoverage"
        | "FragmentFullyCoveredEXT" => All(&[]),
        "Geometry" => All(&["geometryShader"]),
        "Tessellation" => All(&["tessellationShader"]),
        "Float64" => All(&["shaderFloat64"]),
        "Float16" => All(&["shaderFloat16"]),
        "Int64" => All(&["shaderInt64"]),
        "Int16" => All(&["shaderInt16"]),
        "Int8" => All(&["shaderInt8"]),
        "Int64ImageEXT" => All(&["shaderImageInt64Atomics"]),
        "TessellationPointSize" | "GeometryPointSize" => {
            All(&["shaderTessellationAndGeometryPointSize"])
        }
        "ImageGatherExtended" => All(&["shaderImageGatherExtended"]),
        "StorageImageMultisample" | "ImageMSArray" => All(&["shaderStorageImageMultisample"]),
        "ClipDistance" => All(&["shaderClipDistance"]),
        "CullDistance" => All(&["shaderCullDistance"]),
        "ImageCubeArray" | "SampledCubeArray" => All(&["imageCubeArray"]),
        "SampleRateShading" | "InterpolationFunction" => All(&["sampleRateShading"]),
        "SparseResidency" => All(&["shaderResourceResidency"]),
        "MinLod" => All(&["shaderResourceMinLod"]),
        "StorageImageReadWithoutFormat" => All(&["shaderStorageImageReadWithoutFormat"]),
        "StorageImageWriteWithoutFormat" => All(&["shaderStorageImageWriteWithoutFormat"]),
        "MultiViewport" => All(&["multiViewport"]),
        "DrawParameters" => All(&["shaderDrawParameters"]),
        "MultiView" => All(&["multiview"]),
        "VariablePointersStorageBuffer" => All(&["variablePointersStorageBuffer"]),
        "VariablePointers" => All(&["variablePointers", "variablePointersStorageBuffer"]),
        "ShaderViewportIndex" => All(&["shaderOutputViewportIndex"]),
        "ShaderLayer" => All(&["shaderOutputLayer"]),
        "StorageBuffer16BitAccess" => All(&["storageBuffer16BitAccess"]),
        "UniformAndStorageBuffer16BitAccess" => All(&["uniformAndStorageBuffer16BitAccess"]),
        "StoragePushConstant16" => All(&["storagePushConstant16"]),
        "StorageInputOutput16" => All(&["storageInputOutput16"]),
        "StorageBuffer8BitAccess" => All(&["storageBuffer8BitAccess"]),
        "UniformAndStorageBuffer8BitAccess" => All(&["uniformAndStorageBuffer8BitAccess"]),
        "StoragePushConstant8" => All(&["storagePushConstant8"]),
        "RuntimeDescriptorArray" => All(&["runtimeDescriptorArray"]),
        "VulkanMemoryModel" => All(&["vulkanMemoryModel"]),
        "VulkanMemoryModelDeviceScope" => All(&["vulkanMemoryModelDeviceScope"]),
        "PhysicalStorageBufferAddresses" => All(&["bufferDeviceAddress"]),
        "DemoteToHelperInvocation" => All(&["shaderDemoteToHelperInvocation"]),
        "DotProduct"
        | "DotProductInputAll"
        | "DotProductInput4x8Bit"
        | "DotProductInput4x8BitPacked" => All(&["shaderIntegerDotProduct"]),
        "MeshShadingEXT" => All(&["meshShader"]),
        "RayTracingKHR" => {
            All(&["rayTracingPipeline", "accelerationStructure", "bufferDeviceAddress"])
        }
        "RayQueryKHR" => All(&["rayQuery", "accelerationStructure", "bufferDeviceAddress"]),
        "RayTraversalPrimitiveCullingKHR" => All(&["rayTraversalPrimitiveCulling"]),
        "RayTracingPositionFetchKHR" | "RayQueryPositionFetchKHR" => {
            All(&["rayTracingPositionFetch"])
        }
        "FragmentBarycentricKHR" => All(&["fragmentShaderBarycentric"]),
        "FragmentDensityEXT" => All(&["fragmentDensityMap"]),
        "FragmentShaderSampleInterlockEXT" => All(&["fragmentShaderSampleInterlock"]),
        "FragmentShaderPixelInterlockEXT" => All(&["fragmentShaderPixelInterlock"]),
        "FragmentShaderShadingRateInterlockEXT" => All(&["fragmentShaderShadingRateInterlock"]),
        "ComputeDerivativeGroupQuadsKHR" => All(&["computeDerivativeGroupQuads"]),
        "ComputeDerivativeGroupLinearKHR" => All(&["computeDerivativeGroupLinear"]),
        "TransformFeedback" => All(&["transformFeedback"]),
        "GeometryStreams" => All(&["geometryStreams"]),
        "CooperativeMatrixKHR" => All(&["cooperativeMatrix"]),
        "QuadControlKHR" => All(&["shaderQuadControl"]),
        "GroupNonUniformRotateKHR" => All(&["shaderSubgroupRotate"]),
        "UniformBufferArrayDynamicIndexing" => All(&["shaderUniformBufferArrayDynamicIndexing"]),
        "UniformBufferArrayNonUniformIndexing" => {
            All(&["shaderUniformBufferArrayNonUniformIndexing"])
        }
        "SampledImageArrayDynamicIndexing" => All(&["shaderSampledImageArrayDynamicIndexing"]),
        "SampledImageArrayNonUniformIndexing" => {
            All(&["shaderSampledImageArrayNonUniformIndexing"])
        }
        "StorageBufferArrayDynamicIndexing" => All(&["shaderStorageBufferArrayDynamicIndexing"]),
        "StorageBufferArrayNonUniformIndexing" => {
            All(&["shaderStorageBufferArrayNonUniformIndexing"])
        }
        "StorageImageArrayDynamicIndexing" => All(&["shaderStorageImageArrayDynamicIndexing"]),
        "StorageImageArrayNonUniformIndexing" => {
            All(&["shaderStorageImageArrayNonUniformIndexing"])
        }
        "InputAttachmentArrayDynamicIndexing" => {
            All(&["shaderInputAttachmentArrayDynamicIndexing"])
        }
        "InputAttachmentArrayNonUniformIndexing" => {
            All(&["shaderInputAttachmentArrayNonUniformIndexing"])
        }
        "UniformTexelBufferArrayDynamicIndexing" => {
            All(&["shaderUniformTexelBufferArrayDynamicIndexing"])
        }
        "UniformTexelBufferArrayNonUniformIndexing" => {
            All(&["shaderUniformTexelBufferArrayNonUniformIndexing"])
        }
        "StorageTexelBufferArrayDynamicIndexing" => {
            All(&["shaderStorageTexelBufferArrayDynamicIndexing"])
        }
        "StorageTexelBufferArrayNonUniformIndexing" => {
            All(&["shaderStorageTexelBufferArrayNonUniformIndexing"])
        }
        "Int64Atomics" => Need::Possibly(&["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"]),
        "AtomicFloat32AddEXT" => Need::Possibly(&[
            "shaderBufferFloat32AtomicAdd",
            "shaderSharedFloat32AtomicAdd",
            "shaderImageFloat32AtomicAdd",
        ]),
        "AtomicFloat64AddEXT" => {
            Need::Possibly(&["shaderBufferFloat64AtomicAdd", "shaderSharedFloat64AtomicAdd"])
        }
        "AtomicFloat32MinMaxEXT" => Need::Possibly(&[
            "shaderBufferFloat32AtomicMinMax",
            "shaderSharedFloat32AtomicMinMax",
            "shaderImageFloat32AtomicMinMax",
        ]),
        "FragmentShadingRateKHR" => Need::Possibly(&[
            "pipelineFragmentShadingRate",
            "primitiveFragmentShadingRate",
            "attachmentFragmentShadingRate",
        ]),
        "ShaderClockKHR" => Need::Possibly(&["shaderSubgroupClock", "shaderDeviceClock"]),
        "GroupNonUniform" => Subgroup(0x1),
        "GroupNonUniformVote" => Subgroup(0x2),
        "GroupNonUniformArithmetic" => Subgroup(0x4),
        "GroupNonUniformBallot" => Subgroup(0x8),
        "GroupNonUniformShuffle" => Subgroup(0x10),
        "GroupNonUniformShuffleRelative" => Subgroup(0x20),
        "GroupNonUniformClustered" => Subgroup(0x40),
        "GroupNonUniformQuad" => Subgroup(0x80),
        _ => return None,
    })
}

/// The device extensions behind a SPIR-V extension or a Vulkan feature, and the minor version of
/// Vulkan that made them core.
pub fn extensions(cause: &str) -> Option<(&'static [&'static str], Option<u32>)> {
    Some(match cause {
        "SPV_KHR_variable_pointers" => (&["VK_KHR_variable_pointers"], Some(1)),
        "SPV_KHR_shader_draw_parameters" => (&["VK_KHR_shader_draw_parameters"], Some(1)),
        "SPV_KHR_16bit_storage" => (&["VK_KHR_16bit_storage"], Some(1)),
        "SPV_KHR_storage_buffer_storage_class" => {
            (&["VK_KHR_storage_buffer_storage_class"], Some(1))
        }
        "SPV_KHR_multiview" => (&["VK_KHR_multiview"], Some(1)),
        "SPV_KHR_device_group" => (&["VK_KHR_device_group"], Some(1)),
        "SPV_KHR_8bit_storage" => (&["VK_KHR_8bit_storage"], Some(2)),
        "SPV_KHR_float_controls" => (&["VK_KHR_shader_float_controls"], Some(2)),
        "SPV_KHR_vulkan_memory_model" => (&["VK_KHR_vulkan_memory_model"], Some(2)),
        "SPV_KHR_physical_storage_buffer" | "bufferDeviceAddress" => {
            (&["VK_KHR_buffer_device_address"], Some(2))
        }
        "SPV_EXT_descriptor_indexing" | "descriptorBindingPartiallyBound" => {
            (&["VK_EXT_descriptor_indexing"], Some(2))
        }
        "scalarBlockLayout" => (&["VK_EXT_scalar_block_layout"], Some(2)),
        "shaderFloat16" | "shaderInt8" => (&["VK_KHR_shader_float16_int8"], Some(2)),
        "shaderBufferInt64Atomics" => (&["VK_KHR_shader_atomic_int64"], Some(2)),
        "shaderSubgroupExtendedTypes" => (&["VK_KHR_shader_subgroup_extended_types"], Some(2)),
        "SPV_EXT_demote_to_helper_invocation" => {
            (&["VK_EXT_shader_demote_to_helper_invocation"], Some(3))
        }
        "SPV_KHR_terminate_invocation" => (&["VK_KHR_shader_terminate_invocation"], Some(3)),
        "SPV_KHR_non_semantic_info" => (&["VK_KHR_shader_non_semantic_info"], Some(3)),
        "SPV_KHR_integer_dot_product" => (&["VK_KHR_shader_integer_dot_product"], Some(3)),
        "SPV_KHR_subgroup_rotate" => (&["VK_KHR_shader_subgroup_rotate"], Some(4)),
        "SPV_EXT_shader_viewport_index_layer" => (&["VK_EXT_shader_viewport_index_layer"], None),
        "SPV_KHR_shader_ballot" => (&["VK_EXT_shader_subgroup_ballot"], None),
        "SPV_KHR_subgroup_vote" => (&["VK_EXT_shader_subgroup_vote"], None),
        "SPV_KHR_shader_clock" => (&["VK_KHR_shader_clock"], None),
        "SPV_KHR_post_depth_coverage" => (&["VK_EXT_post_depth_coverage"], None),
        "SPV_EXT_shader_stencil_export" => (&["VK_EXT_shader_stencil_export"], None),
        "SPV_EXT_fragment_fully_covered" => (&["VK_EXT_conservative_rasterization"], None),
        "SPV_EXT_fragment_invocation_density" => (&["VK_EXT_fragment_density_map"], None),
        "SPV_EXT_fragment_shader_interlock" => (&["VK_EXT_fragment_shader_interlock"], None),
        "SPV_KHR_fragment_shading_rate" => (&["VK_KHR_fragment_shading_rate"], None),
        "SPV_KHR_fragment_shader_barycentric" => (&["VK_KHR_fragment_shader_barycentric"], None),
        "SPV_KHR_compute_shader_derivatives" => (&["VK_KHR_compute_shader_derivatives"], None),
        "SPV_NV_compute_shader_derivatives" => (&["VK_NV_compute_shader_derivatives"], None),
        "SPV_EXT_shader_image_int64" => (&["VK_EXT_shader_image_atomic_int64"], None),
        "SPV_EXT_shader_atomic_float_add" => (&["VK_EXT_shader_atomic_float"], None),
        "SPV_EXT_shader_atomic_float_min_max" => {
            (&["VK_EXT_shader_atomic_float", "VK_EXT_shader_atomic_float2"], None)
        }
        "SPV_EXT_mesh_shader" => (&["VK_EXT_mesh_shader"], None),
        "SPV_KHR_ray_tracing" => (&["VK_KHR_ray_tracing_pipeline"], None),
        "SPV_KHR_ray_query" => (&["VK_KHR_ray_query"], None),
        "accelerationStructure" => {
            (&["VK_KHR_acceleration_structure", "VK_KHR_deferred_host_operations"], None)
        }
        "SPV_KHR_ray_tracing_position_fetch" => (&["VK_KHR_ray_tracing_position_fetch"], None),
        "SPV_KHR_cooperative_matrix" => (&["VK_KHR_cooperative_matrix"], None),
        "transformFeedback" | "geometryStreams" => (&["VK_EXT_transform_feedback"], None),
        "SPV_GOOGLE_decorate_string" => (&["VK_GOOGLE_decorate_string"], None),
        "SPV_GOOGLE_hlsl_functionality1" => (&["VK_GOOGLE_hlsl_functionality1"], None),
        "SPV_GOOGLE_user_type" => (&["VK_GOOGLE_user_type"], None),
        _ => return None,
    })
}
