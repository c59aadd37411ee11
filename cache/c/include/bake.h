// bake's shader loader. This file is generated from the sources of bake-cache-c.
//
// Text is UTF-8 and ends in a zero. A pointer must be null or valid, and null gives
// BAKE_BAD_ARGUMENT or an empty result. A function that fails sets its results to null.
// Any number of threads may share a const pointer.

#ifndef BAKE_H
#define BAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An open cache or archive.
typedef struct BakeLibrary BakeLibrary;

// The code and reflection of one output. All that its functions give is valid until it is freed.
typedef struct BakeShader BakeShader;

// How a call went. Anything but `BAKE_OK` is a failure, and later releases may add more.
typedef uint32_t BakeStatus;

typedef uint32_t BakeTarget;

// A variant's value for one axis.
typedef struct BakeChoice {
  const char *axis;
  const char *value;
} BakeChoice;

// The name of an output, as `bake_library_find` takes it.
typedef struct BakeOutput {
  const char *name;
  const char *entry;
  const struct BakeChoice *variant;
  size_t variant_count;
  BakeTarget target;
} BakeOutput;

typedef uint32_t BakeChangeKind;

typedef struct BakeChange {
  struct BakeOutput output;
  BakeChangeKind kind;
} BakeChange;

// An error of a bake.
typedef struct BakeDiagnostic {
  const char *message;
  // From the folder of bake.toml, or empty.
  const char *file;
  // From 1, or 0 if it has none.
  uint32_t line;
  uint32_t column;
  // The whole message as `bake` prints it, with the source line and the advice.
  const char *rendered;
} BakeDiagnostic;

// An output that `bake_library_request` asked for, and that will not come as the project stands.
typedef struct BakeFailedRequest {
  struct BakeOutput output;
  // Why, with the compiler's errors as `bake` prints them.
  const char *reason;
} BakeFailedRequest;

typedef struct BakePoll {
  // Replace all these shaders before the next draw: linked stages must come from the same bake.
  const struct BakeChange *changes;
  size_t change_count;
  // Whether `errors` replaces the last poll's list. An empty one then means that all is mended.
  bool errors_changed;
  const struct BakeDiagnostic *errors;
  size_t error_count;
  const struct BakeFailedRequest *failed_requests;
  size_t failed_request_count;
} BakePoll;

// A serialised root signature, for `ID3D12Device::CreateRootSignature`.
typedef struct BakeRootSignature {
  const void *bytes;
  size_t size;
} BakeRootSignature;

// What the numbers of a `BakePlace` mean.
typedef uint32_t BakePlaceKind;

// Where the host puts something.
typedef struct BakePlace {
  BakePlaceKind kind;
  uint32_t group;
  uint32_t index;
} BakePlace;

typedef uint32_t BakeResourceKind;

typedef struct BakeResource {
  const char *name;
  BakeResourceKind kind;
  // How many descriptors it takes, or 0 if the host decides.
  uint32_t count;
  // A buffer's size, without an unsized array's elements. On Metal, the least to bind.
  uint32_t size;
  struct BakePlace place;
  // Where a combined sampler's sampler is bound, if that is apart from the texture.
  struct BakePlace sampler_place;
  struct BakePlace counter_place;
} BakeResource;

// An input or output that has a location.
typedef struct BakeVarying {
  const char *name;
  // Direct3D's semantic with its index, or empty.
  const char *semantic;
  uint32_t location;
  // 1 to 4, or 0 if it is neither a scalar nor a vector.
  uint32_t components;
} BakeVarying;

// The buffer that stands for a bindless set.
typedef struct BakeTable {
  uint32_t set;
  bool dynamic;
  struct BakePlace place;
} BakeTable;

// SDL3 numbers the slots of each of these from 0, in each stage.
typedef uint32_t BakeSdlSlotKind;

typedef struct BakeSdlSlot {
  BakeSdlSlotKind kind;
  uint32_t index;
  // The texture's or buffer's name in the source.
  const char *name;
  // The sampler to bind with the texture, if the source declares that apart, or else empty.
  const char *sampler;
} BakeSdlSlot;

// The counts for `SDL_GPUShaderCreateInfo` or `SDL_GPUComputePipelineCreateInfo`, and every slot.
typedef struct BakeSdlBindings {
  uint32_t num_samplers;
  // These two are a compute pipeline's read-only ones.
  uint32_t num_storage_textures;
  uint32_t num_storage_buffers;
  uint32_t num_readwrite_storage_textures;
  uint32_t num_readwrite_storage_buffers;
  uint32_t num_uniform_buffers;
  const struct BakeSdlSlot *slots;
  size_t slot_count;
} BakeSdlBindings;

// A buffer that one stage writes for the next.
typedef struct BakeStageBuffer {
  struct BakePlace place;
  // The bytes for each vertex or patch.
  uint32_t stride;
} BakeStageBuffer;

// What the stage does not use has the place `BAKE_PLACE_NONE`, or is 0.
typedef struct BakeTessellation {
  // Four 32-bit words: the draw's vertex or index count, its instance count, the vertices in a
  // patch, and the bytes in an index, which is 0 for a draw that has none.
  struct BakePlace draw;
  struct BakePlace indices;
  struct BakeStageBuffer vertices;
  struct BakeStageBuffer patches;
  struct BakeStageBuffer factors;
  uint32_t control_points;
  // The evaluation stage's `MTLTessellationPartitionMode`.
  uint32_t partition_mode;
  // The evaluation stage's `MTLWinding`.
  uint32_t winding;
} BakeTessellation;

typedef struct BakeReflection {
  // As in bake.toml: "vertex", "fragment", "compute" and so on.
  const char *stage;
  // Zeros if the stage has none.
  uint32_t workgroup_size[3];
  uint32_t push_constant_size;
  struct BakePlace push_constant_place;
  const struct BakeResource *resources;
  size_t resource_count;
  const struct BakeVarying *inputs;
  size_t input_count;
  const struct BakeVarying *outputs;
  size_t output_count;
  const struct BakeTable *tables;
  size_t table_count;
  // The whole reflection, as `bake export` writes it. It adds members, heaps, helper buffers,
  // static samplers, constants and the features that the host must turn on.
  const char *json;
  // Null unless it was baked with `preset = "sdl3"`.
  const struct BakeSdlBindings *sdl;
  // The least, most and preferred lanes of HLSL's `[WaveSize]`. Zero for each that is not given.
  uint32_t wave_size[3];
  // Null unless it is MSL, and the vertex, control or evaluation stage of a pipeline that tessellates.
  const struct BakeTessellation *tessellation;
} BakeReflection;

// A sorted list of names, in the form that `VkDeviceCreateInfo` takes.
typedef struct BakeNames {
  const char *const *names;
  size_t count;
} BakeNames;

// What to create a Vulkan instance and device with.
typedef struct BakeVulkanRequirements {
  // The least `apiVersion`. The extensions that are core there are left out.
  uint32_t api_version;
  // `VkSubgroupFeatureFlags` that the device must report.
  uint32_t subgroup_operations;
  // Members of Vulkan's structures of features, such as `maintenance4`.
  struct BakeNames features;
  // Features that the code may need. Turn on those that the device has.
  struct BakeNames possible_features;
  // Device extensions, with those that they depend on.
  struct BakeNames extensions;
  struct BakeNames instance_extensions;
  // SPIR-V capabilities and extensions whose Vulkan names this loader does not know.
  struct BakeNames unknown;
} BakeVulkanRequirements;

#if defined(BAKE_CONNECT)
// The watcher cannot be reached, refuses the game, or is not understood.
#define BAKE_NO_CONNECTION 15
#endif

// The reflection is the same, so layouts and buffers still fit.
#define BAKE_CHANGED_CODE 0

#define BAKE_CHANGED_INTERFACE 1

#define BAKE_ADDED 2

#define BAKE_REMOVED 3

#define BAKE_SPIRV 0

#define BAKE_DXIL 1

#define BAKE_MSL 2

// The shader has no such thing.
#define BAKE_PLACE_NONE 0

// The API's own mechanism, such as Vulkan's push constants.
#define BAKE_PLACE_NATIVE 1

// Vulkan's set `group` and binding `index`.
#define BAKE_PLACE_DESCRIPTOR 2

// These four are Direct3D's space `group` and register `index`.
#define BAKE_PLACE_REGISTER_B 3

#define BAKE_PLACE_REGISTER_T 4

#define BAKE_PLACE_REGISTER_U 5

#define BAKE_PLACE_REGISTER_S 6

// These three are Metal's argument `index`.
#define BAKE_PLACE_METAL_BUFFER 7

#define BAKE_PLACE_METAL_TEXTURE 8

#define BAKE_PLACE_METAL_SAMPLER 9

// All of Metal's argument buffer at buffer `index`.
#define BAKE_PLACE_ARGUMENT_BUFFER 10

// The id `index` in Metal's argument buffer at buffer `group`.
#define BAKE_PLACE_ARGUMENT_BUFFER_MEMBER 11

// The slot `index` in the table of set `group`.
#define BAKE_PLACE_TABLE 12

// The slot `index` in the table of dynamic buffers.
#define BAKE_PLACE_DYNAMIC_TABLE 13

// An array whose indices are descriptor heap indices, so no table has an entry for it.
#define BAKE_PLACE_HEAP 14

// Only the JSON describes it.
#define BAKE_PLACE_OTHER 15

#define BAKE_SAMPLER 0

#define BAKE_TEXTURE 1

#define BAKE_COMBINED_SAMPLER 2

#define BAKE_STORAGE_IMAGE 3

#define BAKE_UNIFORM_TEXEL_BUFFER 4

#define BAKE_STORAGE_TEXEL_BUFFER 5

#define BAKE_UNIFORM_BUFFER 6

#define BAKE_STORAGE_BUFFER 7

#define BAKE_INPUT_ATTACHMENT 8

#define BAKE_ACCELERATION_STRUCTURE 9

#define BAKE_OTHER_RESOURCE 10

// For `SDL_BindGPU*Samplers`.
#define BAKE_SDL_SAMPLER 0

// For `SDL_BindGPU*StorageTextures`.
#define BAKE_SDL_STORAGE_TEXTURE 1

// For `SDL_BindGPU*StorageBuffers`.
#define BAKE_SDL_STORAGE_BUFFER 2

// These two are for `SDL_BeginGPUComputePass`.
#define BAKE_SDL_READWRITE_STORAGE_TEXTURE 3

#define BAKE_SDL_READWRITE_STORAGE_BUFFER 4

// For `SDL_PushGPU*UniformData`.
#define BAKE_SDL_UNIFORM_BUFFER 5

#define BAKE_SDL_OTHER_SLOT 6

#define BAKE_OK 0

// A pointer is null, a text is not UTF-8, or a number means nothing.
#define BAKE_BAD_ARGUMENT 1

// A fault in the loader, or a failure that has no number yet.
#define BAKE_INTERNAL 2

#define BAKE_IO 3

// There is no archive at the path, and nothing was baked there.
#define BAKE_NO_CACHE 4

#define BAKE_DAMAGED 5

#define BAKE_NEWER_FORMAT 6

#define BAKE_NOT_AN_ARCHIVE 7

#define BAKE_WRONG_BASE 8

#define BAKE_NOT_A_PATCH 9

// There is no such shader, entry point, variant or target.
#define BAKE_NOT_FOUND 10

// The bake failed on this output, skipped it or left it for later.
#define BAKE_NOT_BAKED 11

// The list of outputs would pass 256 MiB.
#define BAKE_TOO_LARGE 12

// The shaders cannot share a root signature, or one of them is not DXIL.
#define BAKE_INCOMPATIBLE 13

// `bake_library_wait` gave up. The request stands.
#define BAKE_TIMED_OUT 14

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

#if defined(BAKE_CONNECT)
// Follows `bake watch --listen` at `HOST:PORT`, and waits up to `milliseconds` for its first bake.
// `token` may be null. Only `targets` are downloaded, or all if there are none.
BakeStatus bake_library_connect(const char *address,
                                const char *token,
                                const BakeTarget *targets,
                                size_t target_count,
                                uint32_t milliseconds,
                                struct BakeLibrary **library);
#endif

// Lists every output. The list is valid until this is called again, or the library is closed.
BakeStatus bake_library_outputs(struct BakeLibrary *library,
                                const struct BakeOutput **outputs,
                                size_t *count);

// Moves a cache on to the latest bake, and says what differs. Call it once a frame. The lists are
// valid until this is called again, or the library is closed.
BakeStatus bake_library_poll(struct BakeLibrary *library, struct BakePoll *poll);

// Opens a `.bake` folder, or maps an archive. That file must not be written to while it is open.
BakeStatus bake_library_open(const char *path, struct BakeLibrary **library);

// Opens an archive in memory. It is not copied, and must stay unchanged until the library is closed.
BakeStatus bake_library_open_bytes(const void *bytes,
                                   size_t size,
                                   struct BakeLibrary **library);

// Mounts a patch on the archive that it was made for. After a failure the library is unchanged.
BakeStatus bake_library_mount(struct BakeLibrary *library, const char *path);

// Mounts a patch that is in memory. It must stay unchanged until the library is closed.
BakeStatus bake_library_mount_bytes(struct BakeLibrary *library, const void *bytes, size_t size);

// From now on, appends each variant that is asked for to a log for `bake pack --used`.
BakeStatus bake_library_record_use(struct BakeLibrary *library, const char *path);

// Checks every checksum now. Otherwise each part is checked when it is first read.
BakeStatus bake_library_verify(const struct BakeLibrary *library);

// Closes a library. The shaders that were found in it stay valid.
void bake_library_close(struct BakeLibrary *library);

// Unpacks one output, for `bake_shader_free` to free. An axis that `variant` leaves out has its default.
BakeStatus bake_library_find(const struct BakeLibrary *library,
                             const char *name,
                             const char *entry,
                             const struct BakeChoice *variant,
                             size_t variant_count,
                             BakeTarget target,
                             struct BakeShader **shader);

// As `bake_library_find`, but a variant that is not baked yet is asked of `bake watch --on-demand`.
// The result is then `BAKE_OK` and a null shader, and a later poll lists it as added or as failed.
BakeStatus bake_library_request(const struct BakeLibrary *library,
                                const char *name,
                                const char *entry,
                                const struct BakeChoice *variant,
                                size_t variant_count,
                                BakeTarget target,
                                struct BakeShader **shader);

// Requests an output, and blocks until it is there or has failed, or for `milliseconds`. No other
// thread may use the library meanwhile. Poll before the next draw, since other shaders may have changed.
BakeStatus bake_library_wait(struct BakeLibrary *library,
                             const char *name,
                             const char *entry,
                             const struct BakeChoice *variant,
                             size_t variant_count,
                             BakeTarget target,
                             uint32_t milliseconds,
                             struct BakeShader **shader);

// Makes the root signature that serves all of these DXIL shaders, for `bake_root_signature_free` to
// free. `bake layout --root-signature` shows the order of its parameters.
BakeStatus bake_root_signature_new(const struct BakeShader *const *shaders,
                                   size_t count,
                                   struct BakeRootSignature **signature);

void bake_root_signature_free(struct BakeRootSignature *signature);

// A SPIR-V module, a DXIL container or MSL text, aligned to four bytes. Text has no final zero.
const void *bake_shader_code(const struct BakeShader *shader);

// The code's size in bytes.
size_t bake_shader_size(const struct BakeShader *shader);

// The entry point's name in the code, to give to the graphics API.
const char *bake_shader_entry_point(const struct BakeShader *shader);

// The 32 bytes of the code's BLAKE3 hash.
const uint8_t *bake_shader_hash(const struct BakeShader *shader);

const struct BakeReflection *bake_shader_reflection(const struct BakeShader *shader);

void bake_shader_free(struct BakeShader *shader);

// The message of this thread's last failure. It is valid until the thread's next failure.
const char *bake_error(void);

// Gives the needs of all of these SPIR-V shaders together, for `bake_vulkan_requirements_free` to
// free. Pass the stages of a pipeline in one call, since how they meet can need a feature.
BakeStatus bake_vulkan_requirements_new(const struct BakeShader *const *shaders,
                                        size_t count,
                                        struct BakeVulkanRequirements **requirements);

void bake_vulkan_requirements_free(struct BakeVulkanRequirements *requirements);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* BAKE_H */
