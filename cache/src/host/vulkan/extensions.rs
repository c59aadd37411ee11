//! Vulkan's extensions: what calls for each, and what each needs in turn. The tests hold this table
//! to Vulkan's registry, `vk.xml`.

pub struct Extension {
    pub name: &'static str,
    /// The minor version of Vulkan that made it core.
    pub core: u32,
    /// SPIR-V extensions and Vulkan features. A `*` at either end stands for any text.
    causes: &'static [&'static str],
    needs: &'static [&'static str],
    /// The first minor version of Vulkan that can have it.
    pub since: u32,
}

const NEVER: u32 = u32::MAX;
const PROPERTIES_2: &str = "VK_KHR_get_physical_device_properties2";
const GROUP_CREATION: &str = "VK_KHR_device_group_creation";
const STORAGE_CLASS: &str = "VK_KHR_storage_buffer_storage_class";

const fn extension(name: &'static str, core: u32, causes: &'static [&'static str]) -> Extension {
    Extension { name, core, causes, needs: &[], since: 0 }
}

impl Extension {
    const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    const fn since(self, since: u32) -> Self {
        Self { since, ..self }
    }

    /// The first extension that a SPIR-V extension or a Vulkan feature calls for.
    pub fn behind(cause: &str) -> Option<&'static Self> {
        let matches = |pattern: &&str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*'))
        {
            (Some(end), _) => cause.ends_with(end),
            (_, Some(start)) => cause.starts_with(start),
            _ => cause == *pattern,
        };
        ALL.iter().find(|it| it.causes.iter().any(matches))
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &'static Self> {
        ALL.iter().filter(|it| self.needs.contains(&it.name))
    }

    pub fn is_for_instance(&self) -> bool {
        [PROPERTIES_2, GROUP_CREATION].contains(&self.name)
    }
}

#[rustfmt::skip]
const ALL: &[Extension] = &[
    extension(PROPERTIES_2, 1, &[]),
    extension(GROUP_CREATION, 1, &[]),
    extension("VK_KHR_maintenance2", 1, &[]),
    extension("VK_KHR_maintenance3", 1, &[])
        .needs(&[PROPERTIES_2]),
    extension(STORAGE_CLASS, 1, &["SPV_KHR_storage_buffer_storage_class"]),
    extension("VK_KHR_variable_pointers", 1, &["SPV_KHR_variable_pointers", "variablePointers*"])
        .needs(&[PROPERTIES_2, STORAGE_CLASS]),
    extension("VK_KHR_shader_draw_parameters", 1, &["SPV_KHR_shader_draw_parameters", "shaderDrawParameters"]),
    extension("VK_KHR_16bit_storage", 1, &["SPV_KHR_16bit_storage", "*Buffer16BitAccess", "storagePushConstant16", "storageInputOutput16"])
        .needs(&[PROPERTIES_2, STORAGE_CLASS]),
    extension("VK_KHR_multiview", 1, &["SPV_KHR_multiview", "multiview"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_device_group", 1, &["SPV_KHR_device_group"])
        .needs(&[GROUP_CREATION]),
    extension("VK_KHR_create_renderpass2", 2, &[])
        .needs(&["VK_KHR_multiview", "VK_KHR_maintenance2"]),
    extension("VK_KHR_spirv_1_4", 2, &[])
        .needs(&["VK_KHR_shader_float_controls"]).since(1),
    extension("VK_KHR_8bit_storage", 2, &["SPV_KHR_8bit_storage", "*Buffer8BitAccess", "storagePushConstant8"])
        .needs(&[PROPERTIES_2, STORAGE_CLASS]),
    extension("VK_KHR_shader_float_controls", 2, &["SPV_KHR_float_controls"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_vulkan_memory_model", 2, &["SPV_KHR_vulkan_memory_model", "vulkanMemoryModel*"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_buffer_device_address", 2, &["SPV_KHR_physical_storage_buffer", "bufferDeviceAddress"])
        .needs(&[PROPERTIES_2, "VK_KHR_device_group"]),
    extension("VK_KHR_acceleration_structure", NEVER, &["accelerationStructure", "descriptorBindingAccelerationStructure*"])
        .needs(&["VK_EXT_descriptor_indexing", "VK_KHR_buffer_device_address", "VK_KHR_deferred_host_operations"]).since(1),
    extension("VK_EXT_descriptor_indexing", 2, &["SPV_EXT_descriptor_indexing", "runtimeDescriptorArray", "descriptorBinding*", "*NonUniformIndexing", "*TexelBufferArrayDynamicIndexing", "shaderInputAttachmentArrayDynamicIndexing"])
        .needs(&[PROPERTIES_2, "VK_KHR_maintenance3"]),
    extension("VK_EXT_scalar_block_layout", 2, &["scalarBlockLayout"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_shader_float16_int8", 2, &["shaderFloat16", "shaderInt8"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_shader_atomic_int64", 2, &["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_shader_subgroup_extended_types", 2, &["shaderSubgroupExtendedTypes"])
        .since(1),
    // Vulkan 1.2 has features for the same built-ins, but under other capabilities.
    extension("VK_EXT_shader_viewport_index_layer", NEVER, &["SPV_EXT_shader_viewport_index_layer"]),
    extension("VK_KHR_maintenance4", 3, &["maintenance4"])
        .since(1),
    extension("VK_EXT_subgroup_size_control", 3, &["subgroupSizeControl"])
        .since(1),
    extension("VK_EXT_shader_demote_to_helper_invocation", 3, &["SPV_EXT_demote_to_helper_invocation", "shaderDemoteToHelperInvocation"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_shader_terminate_invocation", 3, &["SPV_KHR_terminate_invocation", "shaderTerminateInvocation"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_shader_non_semantic_info", 3, &["SPV_KHR_non_semantic_info"]),
    extension("VK_KHR_shader_integer_dot_product", 3, &["SPV_KHR_integer_dot_product", "shaderIntegerDotProduct"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_shader_subgroup_rotate", 4, &["SPV_KHR_subgroup_rotate", "shaderSubgroupRotate"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_shader_expect_assume", 4, &["SPV_KHR_expect_assume", "shaderExpectAssume"])
        .needs(&[PROPERTIES_2]),
    extension("VK_EXT_shader_subgroup_ballot", NEVER, &["SPV_KHR_shader_ballot"]),
    extension("VK_EXT_shader_subgroup_vote", NEVER, &["SPV_KHR_subgroup_vote"]),
    extension("VK_KHR_shader_clock", NEVER, &["SPV_KHR_shader_clock", "*Clock"])
        .needs(&[PROPERTIES_2]),
    extension("VK_EXT_post_depth_coverage", NEVER, &["SPV_KHR_post_depth_coverage"]),
    extension("VK_EXT_shader_stencil_export", NEVER, &["SPV_EXT_shader_stencil_export"]),
    extension("VK_EXT_conservative_rasterization", NEVER, &["SPV_EXT_fragment_fully_covered"])
        .needs(&[PROPERTIES_2]),
    extension("VK_EXT_fragment_density_map", NEVER, &["SPV_EXT_fragment_invocation_density", "fragmentDensityMap"])
        .needs(&[PROPERTIES_2]),
    extension("VK_EXT_fragment_shader_interlock", NEVER, &["SPV_EXT_fragment_shader_interlock", "*Interlock"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_fragment_shading_rate", NEVER, &["SPV_KHR_fragment_shading_rate", "*FragmentShadingRate"])
        .needs(&[PROPERTIES_2, "VK_KHR_create_renderpass2"]),
    extension("VK_KHR_fragment_shader_barycentric", NEVER, &["SPV_KHR_fragment_shader_barycentric", "fragmentShaderBarycentric"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_compute_shader_derivatives", NEVER, &["SPV_KHR_compute_shader_derivatives"])
        .needs(&[PROPERTIES_2]),
    extension("VK_NV_compute_shader_derivatives", NEVER, &["SPV_NV_compute_shader_derivatives"])
        .needs(&[PROPERTIES_2]),
    extension("VK_EXT_shader_image_atomic_int64", NEVER, &["SPV_EXT_shader_image_int64", "shaderImageInt64Atomics"])
        .needs(&[PROPERTIES_2]),
    extension("VK_EXT_shader_atomic_float", NEVER, &["SPV_EXT_shader_atomic_float_add", "*AtomicAdd"])
        .needs(&[PROPERTIES_2]),
    extension("VK_EXT_shader_atomic_float2", NEVER, &["SPV_EXT_shader_atomic_float_min_max", "*AtomicMinMax"])
        .needs(&["VK_EXT_shader_atomic_float"]),
    extension("VK_EXT_mesh_shader", NEVER, &["SPV_EXT_mesh_shader", "meshShader", "taskShader"])
        .needs(&["VK_KHR_spirv_1_4"]),
    extension("VK_KHR_deferred_host_operations", NEVER, &[]),
    extension("VK_KHR_ray_tracing_pipeline", NEVER, &["SPV_KHR_ray_tracing", "rayTracingPipeline", "rayTraversalPrimitiveCulling"])
        .needs(&["VK_KHR_spirv_1_4", "VK_KHR_acceleration_structure"]),
    extension("VK_KHR_ray_query", NEVER, &["SPV_KHR_ray_query", "rayQuery"])
        .needs(&["VK_KHR_spirv_1_4", "VK_KHR_acceleration_structure"]),
    extension("VK_KHR_ray_tracing_position_fetch", NEVER, &["SPV_KHR_ray_tracing_position_fetch", "rayTracingPositionFetch"])
        .needs(&["VK_KHR_acceleration_structure"]),
    extension("VK_KHR_ray_tracing_maintenance1", NEVER, &["SPV_KHR_ray_cull_mask", "rayTracingMaintenance1"])
        .needs(&["VK_KHR_acceleration_structure"]),
    extension("VK_KHR_cooperative_matrix", NEVER, &["SPV_KHR_cooperative_matrix", "cooperativeMatrix"])
        .needs(&[PROPERTIES_2]),
    extension("VK_EXT_transform_feedback", NEVER, &["transformFeedback", "geometryStreams"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_shader_maximal_reconvergence", NEVER, &["SPV_KHR_maximal_reconvergence", "shaderMaximalReconvergence"])
        .since(1),
    extension("VK_KHR_shader_quad_control", NEVER, &["SPV_KHR_quad_control", "shaderQuadControl"])
        .needs(&["VK_KHR_vulkan_memory_model", "VK_KHR_shader_maximal_reconvergence"]).since(1),
    extension("VK_KHR_shader_subgroup_uniform_control_flow", NEVER, &["SPV_KHR_subgroup_uniform_control_flow", "shaderSubgroupUniformControlFlow"])
        .since(1),
    extension("VK_KHR_workgroup_memory_explicit_layout", NEVER, &["SPV_KHR_workgroup_memory_explicit_layout", "workgroupMemoryExplicitLayout*"])
        .needs(&[PROPERTIES_2]),
    extension("VK_KHR_shader_relaxed_extended_instruction", NEVER, &["SPV_KHR_relaxed_extended_instruction", "shaderRelaxedExtendedInstruction"])
        .needs(&[PROPERTIES_2]),
    extension("VK_GOOGLE_decorate_string", NEVER, &["SPV_GOOGLE_decorate_string"]),
    extension("VK_GOOGLE_hlsl_functionality1", NEVER, &["SPV_GOOGLE_hlsl_functionality1"]),
    extension("VK_GOOGLE_user_type", NEVER, &["SPV_GOOGLE_user_type"]),
];
