//! Vulkan's names for SPIR-V's capabilities.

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
        "RayCullMaskKHR" => All(&["rayTracingMaintenance1"]),
        "ExpectAssumeKHR" => All(&["shaderExpectAssume"]),
        "WorkgroupMemoryExplicitLayoutKHR" => All(&["workgroupMemoryExplicitLayout"]),
        "WorkgroupMemoryExplicitLayout8BitAccessKHR" => {
            All(&["workgroupMemoryExplicitLayout8BitAccess"])
        }
        "WorkgroupMemoryExplicitLayout16BitAccessKHR" => {
            All(&["workgroupMemoryExplicitLayout16BitAccess"])
        }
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

/// The features for a SPIR-V extension that adds no capability.
pub fn features_of_extension(name: &str) -> &'static [&'static str] {
    match name {
        "SPV_KHR_terminate_invocation" => &["shaderTerminateInvocation"],
        "SPV_KHR_maximal_reconvergence" => &["shaderMaximalReconvergence"],
        "SPV_KHR_subgroup_uniform_control_flow" => &["shaderSubgroupUniformControlFlow"],
        "SPV_KHR_relaxed_extended_instruction" => &["shaderRelaxedExtendedInstruction"],
        // With this device extension, Vulkan 1.2 wants the features that took its place too.
        "SPV_EXT_shader_viewport_index_layer" => {
            &["shaderOutputViewportIndex", "shaderOutputLayer"]
        }
        _ => &[],
    }
}
