// Has vkd3d turn the DXIL container on standard input into SPIR-V, and prints its complaints.
//
// vkd3d-compiler assumes a Vulkan with no optional feature, so it refuses every indexed array of
// descriptors. This program turns those features on, as vkd3d's own device does.

#include <stdio.h>
#include <vkd3d_shader.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static char container[64 << 20];

static const enum vkd3d_shader_spirv_extension extensions[] = {
    VKD3D_SHADER_SPIRV_EXTENSION_EXT_DEMOTE_TO_HELPER_INVOCATION,
    VKD3D_SHADER_SPIRV_EXTENSION_EXT_DESCRIPTOR_INDEXING,
    VKD3D_SHADER_SPIRV_EXTENSION_EXT_STENCIL_EXPORT,
    VKD3D_SHADER_SPIRV_EXTENSION_EXT_VIEWPORT_INDEX_LAYER,
    VKD3D_SHADER_SPIRV_EXTENSION_EXT_FRAGMENT_SHADER_INTERLOCK,
    VKD3D_SHADER_SPIRV_EXTENSION_KHR_FLOAT_CONTROLS,
};

static const struct vkd3d_shader_compile_option options[] = {
    {VKD3D_SHADER_COMPILE_OPTION_API_VERSION, VKD3D_SHADER_API_VERSION_2_1},
    {VKD3D_SHADER_COMPILE_OPTION_TYPED_UAV, VKD3D_SHADER_COMPILE_OPTION_TYPED_UAV_READ_FORMAT_UNKNOWN},
    {VKD3D_SHADER_COMPILE_OPTION_FEATURE, VKD3D_SHADER_COMPILE_OPTION_FEATURE_INT64 |
                                              VKD3D_SHADER_COMPILE_OPTION_FEATURE_FLOAT64 |
                                              VKD3D_SHADER_COMPILE_OPTION_FEATURE_WAVE_OPS},
};

int main(void) {
    const struct vkd3d_shader_spirv_target_info target = {
        .type = VKD3D_SHADER_STRUCTURE_TYPE_SPIRV_TARGET_INFO,
        .environment = VKD3D_SHADER_SPIRV_ENVIRONMENT_VULKAN_1_1,
        .extensions = extensions,
        .extension_count = COUNT(extensions),
    };
    const struct vkd3d_shader_compile_info request = {
        .type = VKD3D_SHADER_STRUCTURE_TYPE_COMPILE_INFO,
        .next = &target,
        .source = {container, fread(container, 1, sizeof container, stdin)},
        .source_type = VKD3D_SHADER_SOURCE_DXBC_DXIL,
        .target_type = VKD3D_SHADER_TARGET_SPIRV_BINARY,
        .options = options,
        .option_count = COUNT(options),
        .log_level = VKD3D_SHADER_LOG_ERROR,
    };
    struct vkd3d_shader_code module;
    char *complaints = NULL;
    const int result = vkd3d_shader_compile(&request, &module, &complaints);
    fputs(complaints ? complaints : "", stdout);
    return result < 0;
}
