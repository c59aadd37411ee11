// Paints a texture in a compute pass, draws it twice, and saves the picture. It opens no window.
// Every count and slot comes from bake's reflection, so one host serves the GLSL and the HLSL.

#include <SDL3/SDL.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bake.h"

enum { WIDTH = 128, HEIGHT = 64, CANVAS = 16, MOST_SLOTS = 8 };
enum Stage { COMPUTE, VERTEX, FRAGMENT };

// What the shaders call a resource, and the one of these that it is.
typedef struct {
    const char *name;
    SDL_GPUTexture *texture;
    SDL_GPUBuffer *buffer;
    float uniforms[4];
} Resource;

static SDL_GPUDevice *device;
static SDL_GPUShaderFormat format;
static SDL_GPUCommandBuffer *commands;
static SDL_GPUSampler *sampler;

static void require(bool holds, const char *why) {
    if (!holds) {
        fprintf(stderr, "error: %s\n", why);
        exit(EXIT_FAILURE);
    }
}

static void *made(void *object) {
    require(object != NULL, SDL_GetError());
    return object;
}

static BakeShader *load(const BakeLibrary *library, bool is_hlsl, enum Stage stage) {
    const char *files[] = {"shaders/picture.comp", "shaders/picture.vert", "shaders/picture.frag"};
    const char *entries[] = {"cs_main", "vs_main", "ps_main"};
    BakeTarget target = format == SDL_GPU_SHADERFORMAT_SPIRV  ? BAKE_SPIRV
                        : format == SDL_GPU_SHADERFORMAT_DXIL ? BAKE_DXIL
                                                              : BAKE_MSL;
    BakeShader *shader;
    BakeStatus status = bake_library_find(library, is_hlsl ? "shaders/picture.hlsl" : files[stage],
                                          is_hlsl ? entries[stage] : "main", NULL, 0, target, &shader);
    require(status == BAKE_OK, bake_error());
    require(bake_shader_reflection(shader)->sdl != NULL, "bake with preset = \"sdl3\"");
    return shader;
}

static SDL_GPUShader *create_shader(const BakeShader *shader, SDL_GPUShaderStage stage) {
    const BakeSdlBindings *sdl = bake_shader_reflection(shader)->sdl;
    return made(SDL_CreateGPUShader(device, &(SDL_GPUShaderCreateInfo){
        .code = bake_shader_code(shader),
        .code_size = bake_shader_size(shader),
        .entrypoint = bake_shader_entry_point(shader),
        .format = format,
        .stage = stage,
        .num_samplers = sdl->num_samplers,
        .num_storage_textures = sdl->num_storage_textures,
        .num_storage_buffers = sdl->num_storage_buffers,
        .num_uniform_buffers = sdl->num_uniform_buffers,
    }));
}

static SDL_GPUComputePipeline *create_compute_pipeline(const BakeShader *shader) {
    const BakeReflection *reflection = bake_shader_reflection(shader);
    const BakeSdlBindings *sdl = reflection->sdl;
    return made(SDL_CreateGPUComputePipeline(device, &(SDL_GPUComputePipelineCreateInfo){
        .code = bake_shader_code(shader),
        .code_size = bake_shader_size(shader),
        .entrypoint = bake_shader_entry_point(shader),
        .format = format,
        .num_samplers = sdl->num_samplers,
        .num_readonly_storage_textures = sdl->num_storage_textures,
        .num_readonly_storage_buffers = sdl->num_storage_buffers,
        .num_readwrite_storage_textures = sdl->num_readwrite_storage_textures,
        .num_readwrite_storage_buffers = sdl->num_readwrite_storage_buffers,
        .num_uniform_buffers = sdl->num_uniform_buffers,
        .threadcount_x = reflection->workgroup_size[0],
        .threadcount_y = reflection->workgroup_size[1],
        .threadcount_z = reflection->workgroup_size[2],
    }));
}

static const Resource *find(const Resource *resources, const char *name) {
    while (resources->name && strcmp(resources->name, name) != 0) {
        resources++;
    }
    require(resources->name != NULL, name);
    return resources;
}

// Binds all but what a compute pass is begun with. SDL has a function for each stage and kind.
static void bind_slots(void *pass, enum Stage stage, const BakeShader *shader, const Resource *resources) {
#define CALL(verb, kind, first, ...)                                                    \
    (stage == COMPUTE  ? SDL_##verb##GPUCompute##kind(first, slot->index, __VA_ARGS__)  \
     : stage == VERTEX ? SDL_##verb##GPUVertex##kind(first, slot->index, __VA_ARGS__)   \
                       : SDL_##verb##GPUFragment##kind(first, slot->index, __VA_ARGS__))
    const BakeSdlBindings *sdl = bake_shader_reflection(shader)->sdl;
    for (size_t at = 0; at < sdl->slot_count; at++) {
        const BakeSdlSlot *slot = &sdl->slots[at];
        const Resource *it = find(resources, slot->name);
        if (slot->kind == BAKE_SDL_SAMPLER) {
            SDL_GPUTextureSamplerBinding pair = {it->texture, sampler};
            CALL(Bind, Samplers, pass, &pair, 1);
        } else if (slot->kind == BAKE_SDL_STORAGE_TEXTURE) {
            CALL(Bind, StorageTextures, pass, &it->texture, 1);
        } else if (slot->kind == BAKE_SDL_STORAGE_BUFFER) {
            CALL(Bind, StorageBuffers, pass, &it->buffer, 1);
        } else if (slot->kind == BAKE_SDL_UNIFORM_BUFFER) {
            CALL(Push, UniformData, commands, it->uniforms, sizeof it->uniforms);
        }
    }
#undef CALL
}

static void paint(const BakeShader *shader, const Resource *resources) {
    const BakeReflection *reflection = bake_shader_reflection(shader);
    const BakeSdlBindings *sdl = reflection->sdl;
    SDL_GPUStorageTextureReadWriteBinding textures[MOST_SLOTS] = {0};
    SDL_GPUStorageBufferReadWriteBinding buffers[MOST_SLOTS] = {0};
    for (size_t at = 0; at < sdl->slot_count; at++) {
        const BakeSdlSlot *slot = &sdl->slots[at];
        if (slot->kind == BAKE_SDL_READWRITE_STORAGE_TEXTURE) {
            textures[slot->index].texture = find(resources, slot->name)->texture;
        } else if (slot->kind == BAKE_SDL_READWRITE_STORAGE_BUFFER) {
            buffers[slot->index].buffer = find(resources, slot->name)->buffer;
        }
    }
    SDL_GPUComputePipeline *pipeline = create_compute_pipeline(shader);
    SDL_GPUComputePass *pass = SDL_BeginGPUComputePass(
        commands, textures, sdl->num_readwrite_storage_textures, buffers, sdl->num_readwrite_storage_buffers);
    SDL_BindGPUComputePipeline(pass, pipeline);
    bind_slots(pass, COMPUTE, shader, resources);
    SDL_DispatchGPUCompute(pass, CANVAS / reflection->workgroup_size[0], CANVAS / reflection->workgroup_size[1], 1);
    SDL_EndGPUComputePass(pass);
    SDL_ReleaseGPUComputePipeline(device, pipeline);
}

static void draw(const BakeShader *vertex, const BakeShader *fragment, const Resource *resources) {
    SDL_GPUGraphicsPipelineCreateInfo info = {
        .vertex_shader = create_shader(vertex, SDL_GPU_SHADERSTAGE_VERTEX),
        .fragment_shader = create_shader(fragment, SDL_GPU_SHADERSTAGE_FRAGMENT),
        .vertex_input_state = {
            .vertex_buffer_descriptions = &(SDL_GPUVertexBufferDescription){.pitch = 16},
            .num_vertex_buffers = 1,
            .vertex_attributes = (SDL_GPUVertexAttribute[]){
                {.location = 0, .format = SDL_GPU_VERTEXELEMENTFORMAT_FLOAT2, .offset = 0},
                {.location = 1, .format = SDL_GPU_VERTEXELEMENTFORMAT_FLOAT2, .offset = 8},
            },
            .num_vertex_attributes = 2,
        },
        .primitive_type = SDL_GPU_PRIMITIVETYPE_TRIANGLESTRIP,
        .target_info = {
            .color_target_descriptions = &(SDL_GPUColorTargetDescription){.format = SDL_GPU_TEXTUREFORMAT_R8G8B8A8_UNORM},
            .num_color_targets = 1,
        },
    };
    SDL_GPUGraphicsPipeline *pipeline = made(SDL_CreateGPUGraphicsPipeline(device, &info));
    SDL_GPUColorTargetInfo target = {
        .texture = find(resources, "picture")->texture,
        .clear_color = {0.2f, 0.2f, 0.2f, 1},
        .load_op = SDL_GPU_LOADOP_CLEAR,
    };
    SDL_GPURenderPass *pass = SDL_BeginGPURenderPass(commands, &target, 1, NULL);
    SDL_BindGPUGraphicsPipeline(pass, pipeline);
    SDL_BindGPUVertexBuffers(pass, 0, &(SDL_GPUBufferBinding){find(resources, "corners")->buffer, 0}, 1);
    bind_slots(pass, VERTEX, vertex, resources);
    bind_slots(pass, FRAGMENT, fragment, resources);
    SDL_DrawGPUPrimitives(pass, 4, 2, 0, 0);
    SDL_EndGPURenderPass(pass);
    SDL_ReleaseGPUGraphicsPipeline(device, pipeline);
    SDL_ReleaseGPUShader(device, info.vertex_shader);
    SDL_ReleaseGPUShader(device, info.fragment_shader);
}

static void upload(const void *bytes, Uint32 size, const SDL_GPUTextureRegion *texture, SDL_GPUBuffer *buffer) {
    SDL_GPUTransferBufferCreateInfo info = {.usage = SDL_GPU_TRANSFERBUFFERUSAGE_UPLOAD, .size = size};
    SDL_GPUTransferBuffer *staged = made(SDL_CreateGPUTransferBuffer(device, &info));
    memcpy(made(SDL_MapGPUTransferBuffer(device, staged, false)), bytes, size);
    SDL_UnmapGPUTransferBuffer(device, staged);
    SDL_GPUCopyPass *pass = SDL_BeginGPUCopyPass(commands);
    if (texture) {
        SDL_UploadToGPUTexture(pass, &(SDL_GPUTextureTransferInfo){.transfer_buffer = staged}, texture, false);
    } else {
        SDL_UploadToGPUBuffer(pass, &(SDL_GPUTransferBufferLocation){staged, 0}, &(SDL_GPUBufferRegion){buffer, 0, size}, false);
    }
    SDL_EndGPUCopyPass(pass);
    SDL_ReleaseGPUTransferBuffer(device, staged);
}

static SDL_GPUTexture *create_texture(SDL_GPUTextureUsageFlags usage, Uint32 width, Uint32 height, const Uint8 *texels) {
    SDL_GPUTexture *texture = made(SDL_CreateGPUTexture(device, &(SDL_GPUTextureCreateInfo){
        .format = SDL_GPU_TEXTUREFORMAT_R8G8B8A8_UNORM,
        .usage = usage,
        .width = width,
        .height = height,
        .layer_count_or_depth = 1,
        .num_levels = 1,
    }));
    if (texels) {
        upload(texels, width * height * 4, &(SDL_GPUTextureRegion){.texture = texture, .w = width, .h = height, .d = 1}, NULL);
    }
    return texture;
}

static SDL_GPUBuffer *create_buffer(SDL_GPUBufferUsageFlags usage, Uint32 size, const float *values) {
    SDL_GPUBuffer *buffer = made(SDL_CreateGPUBuffer(device, &(SDL_GPUBufferCreateInfo){.usage = usage, .size = size}));
    if (values) {
        upload(values, size, NULL, buffer);
    }
    return buffer;
}

// Submits the commands, and writes the picture as a binary PPM.
static void save(SDL_GPUTexture *picture, const char *path) {
    SDL_GPUTransferBufferCreateInfo info = {.usage = SDL_GPU_TRANSFERBUFFERUSAGE_DOWNLOAD, .size = WIDTH * HEIGHT * 4};
    SDL_GPUTransferBuffer *staged = made(SDL_CreateGPUTransferBuffer(device, &info));
    SDL_GPUCopyPass *pass = SDL_BeginGPUCopyPass(commands);
    SDL_DownloadFromGPUTexture(pass, &(SDL_GPUTextureRegion){.texture = picture, .w = WIDTH, .h = HEIGHT, .d = 1},
                               &(SDL_GPUTextureTransferInfo){.transfer_buffer = staged});
    SDL_EndGPUCopyPass(pass);
    bool is_drawn = SDL_SubmitGPUCommandBuffer(commands) && SDL_WaitForGPUIdle(device);
    require(is_drawn, SDL_GetError());

    const Uint8 *pixels = made(SDL_MapGPUTransferBuffer(device, staged, false));
    FILE *file = fopen(path, "wb");
    require(file != NULL, "cannot create the picture");
    fprintf(file, "P6 %d %d 255\n", WIDTH, HEIGHT);
    for (int at = 0; at < WIDTH * HEIGHT; at++) {
        fwrite(pixels + 4 * at, 3, 1, file);
    }
    require(fclose(file) == 0, "cannot write the picture");
    SDL_UnmapGPUTransferBuffer(device, staged);
    SDL_ReleaseGPUTransferBuffer(device, staged);
}

int main(int count, char **arguments) {
    require(count == 4, "give an archive, glsl or hlsl, and the picture to write: game.shaders hlsl picture.ppm");
    BakeLibrary *library;
    BakeStatus status = bake_library_open(arguments[1], &library);
    require(status == BAKE_OK, bake_error());

    bool has_video = SDL_Init(SDL_INIT_VIDEO);
    require(has_video, SDL_GetError());
    SDL_GPUShaderFormat baked = SDL_GPU_SHADERFORMAT_SPIRV | SDL_GPU_SHADERFORMAT_DXIL | SDL_GPU_SHADERFORMAT_MSL;
    device = made(SDL_CreateGPUDevice(baked, true, NULL));
    format = SDL_GetGPUShaderFormats(device) & baked;
    commands = made(SDL_AcquireGPUCommandBuffer(device));
    sampler = made(SDL_CreateGPUSampler(device, &(SDL_GPUSamplerCreateInfo){.min_filter = SDL_GPU_FILTER_NEAREST}));

    const Uint8 palette[] = {250, 40, 10, 255, 20, 200, 60, 255, 90, 30, 240, 255, 160, 150, 0, 255};
    const Uint8 stencil[] = {255, 0, 0, 0, 255, 0, 0, 0, 0, 255, 255, 255, 255, 0, 0, 0};
    const float corners[] = {-1, 1, 0, 0, 1, 1, 1, 0, -1, -1, 0, 1, 1, -1, 1, 1};
    const float tints[] = {1, 1, 1, 1, 0.5f, 0.75f, 1, 1};
    float levels[CANVAS];
    for (int at = 0; at < CANVAS; at++) {
        levels[at] = (float)at / (CANVAS - 1);
    }
    SDL_GPUTexture *canvas =
        create_texture(SDL_GPU_TEXTUREUSAGE_COMPUTE_STORAGE_WRITE | SDL_GPU_TEXTUREUSAGE_SAMPLER, CANVAS, CANVAS, NULL);
    SDL_GPUBuffer *centres =
        create_buffer(SDL_GPU_BUFFERUSAGE_COMPUTE_STORAGE_WRITE | SDL_GPU_BUFFERUSAGE_GRAPHICS_STORAGE_READ, 16, NULL);
    const Resource resources[] = {
        {.name = "painted", .texture = canvas},
        {.name = "centres", .buffer = centres},
        // Those two are these again, so they come first and are not released.
        {.name = "canvas", .texture = canvas},
        {.name = "new_centres", .buffer = centres},
        {.name = "picture", .texture = create_texture(SDL_GPU_TEXTUREUSAGE_COLOR_TARGET, WIDTH, HEIGHT, NULL)},
        {.name = "palette", .texture = create_texture(SDL_GPU_TEXTUREUSAGE_SAMPLER, 2, 2, palette)},
        {.name = "stencil", .texture = create_texture(SDL_GPU_TEXTUREUSAGE_GRAPHICS_STORAGE_READ, 2, 2, stencil)},
        {.name = "corners", .buffer = create_buffer(SDL_GPU_BUFFERUSAGE_VERTEX, sizeof corners, corners)},
        {.name = "levels", .buffer = create_buffer(SDL_GPU_BUFFERUSAGE_COMPUTE_STORAGE_READ, sizeof levels, levels)},
        {.name = "tints", .buffer = create_buffer(SDL_GPU_BUFFERUSAGE_GRAPHICS_STORAGE_READ, sizeof tints, tints)},
        {.name = "paint", .uniforms = {1, 0.8f, 0.6f, 1}},
        {.name = "view", .uniforms = {0.5f, 1}},
        {.name = "grade", .uniforms = {0.5f}},
        {0},
    };

    BakeShader *shaders[3];
    for (int stage = COMPUTE; stage <= FRAGMENT; stage++) {
        shaders[stage] = load(library, strcmp(arguments[2], "hlsl") == 0, (enum Stage)stage);
    }
    paint(shaders[COMPUTE], resources);
    draw(shaders[VERTEX], shaders[FRAGMENT], resources);
    save(find(resources, "picture")->texture, arguments[3]);

    for (int stage = COMPUTE; stage <= FRAGMENT; stage++) {
        bake_shader_free(shaders[stage]);
    }
    for (const Resource *it = resources + 2; it->name; it++) {
        SDL_ReleaseGPUTexture(device, it->texture);
        SDL_ReleaseGPUBuffer(device, it->buffer);
    }
    bake_library_close(library);
    SDL_ReleaseGPUSampler(device, sampler);
    SDL_DestroyGPUDevice(device);
    SDL_Quit();
    return EXIT_SUCCESS;
}
