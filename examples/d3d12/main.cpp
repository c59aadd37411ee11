// Draws two materials side by side with Direct3D 12, from one bindless table, and saves the picture. It opens no window.

#include <vector>

#include "bake.h"
#include "gpu.h"

constexpr UINT SIDE = 64, WIDTH = 2 * SIDE, HEAP_SIZE = 16;

// As in tile.hlsl.
struct Constants {
    float tint[3];
    float tiling;
};

const Constants CONSTANTS[2] = {{{1.0f, 1.0f, 1.0f}, 1.0f}, {{0.5f, 0.75f, 1.0f}, 2.0f}};
const D3D12_FILTER FILTERS[2] = {D3D12_FILTER_MIN_MAG_MIP_LINEAR, D3D12_FILTER_MIN_MAG_MIP_POINT};
const uint8_t TEXELS[2][16] = {
    {250, 40, 10, 255, 20, 200, 60, 255, 90, 30, 240, 255, 160, 150, 0, 255},
    {240, 240, 240, 255, 40, 80, 120, 255, 120, 40, 80, 255, 200, 160, 20, 255},
};

// The root parameters, in the loader's order. Shader model 6.6 has only the first two.
enum Parameter { START, TABLE, RESOURCE_HEAP, SAMPLER_HEAP };

// One slot of the table.
struct Entry {
    uint32_t words[2];
};

static void check(BakeStatus status) { require(status == BAKE_OK, bake_error()); }

static ID3D12RootSignature *create_root_signature(ID3D12Device *device, BakeShader *vertex, BakeShader *pixel) {
    const BakeShader *shaders[] = {vertex, pixel};
    BakeRootSignature *described;
    ID3D12RootSignature *signature;
    check(bake_root_signature_new(shaders, 2, &described));
    CHECK(device->CreateRootSignature(0, described->bytes, described->size, IID_PPV_ARGS(&signature)));
    bake_root_signature_free(described);
    return signature;
}

static ID3D12PipelineState *create_pipeline(ID3D12Device *device, ID3D12RootSignature *signature,
                                            BakeShader *vertex, BakeShader *pixel) {
    D3D12_GRAPHICS_PIPELINE_STATE_DESC state = {};
    state.pRootSignature = signature;
    state.VS = {bake_shader_code(vertex), bake_shader_size(vertex)};
    state.PS = {bake_shader_code(pixel), bake_shader_size(pixel)};
    state.BlendState.RenderTarget[0].RenderTargetWriteMask = D3D12_COLOR_WRITE_ENABLE_ALL;
    state.SampleMask = ~0u;
    state.RasterizerState.FillMode = D3D12_FILL_MODE_SOLID;
    state.RasterizerState.CullMode = D3D12_CULL_MODE_BACK;
    state.RasterizerState.DepthClipEnable = true;
    state.PrimitiveTopologyType = D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE;
    state.NumRenderTargets = state.SampleDesc.Count = 1;
    state.RTVFormats[0] = Gpu::FORMAT;
    ID3D12PipelineState *pipeline;
    CHECK(device->CreateGraphicsPipelineState(&state, IID_PPV_ARGS(&pipeline)));
    return pipeline;
}

// Puts the materials' descriptors in the heaps, and returns the table that says where they are.
static std::vector<Entry> create_materials(const Gpu &gpu, Heap &resources, Heap &samplers) {
    ID3D12Device *device = gpu.device;
    ID3D12Resource *constants = gpu.upload(CONSTANTS, sizeof CONSTANTS);
    const uint32_t constants_index = resources.used++;

    // In a heap, even constants have a raw SRV.
    D3D12_SHADER_RESOURCE_VIEW_DESC view = {DXGI_FORMAT_R32_TYPELESS, D3D12_SRV_DIMENSION_BUFFER,
                                            D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING, {}};
    view.Buffer = {0, sizeof CONSTANTS / 4, 0, D3D12_BUFFER_SRV_FLAG_RAW};
    device->CreateShaderResourceView(constants, &view, resources.at(constants_index));

    std::vector<Entry> table;
    for (uint32_t material = 0; material < 2; material++) {
        const uint32_t albedo_index = resources.used++, sampler_index = samplers.used++;
        const uint32_t material_offset = material * sizeof(Constants);
        const auto wrap = D3D12_TEXTURE_ADDRESS_MODE_WRAP;
        const D3D12_SAMPLER_DESC sampler = {
            FILTERS[material], wrap, wrap, wrap, 0, 1, D3D12_COMPARISON_FUNC_NEVER, {}, 0, 0};
        device->CreateShaderResourceView(gpu.texture(TEXELS[material], 2), nullptr, resources.at(albedo_index));
        device->CreateSampler(&sampler, samplers.at(sampler_index));

        // The slots are those of bake.toml.
        table.push_back({albedo_index, 0});
        table.push_back({0, sampler_index});
        table.push_back({constants_index, material_offset});
    }
    return table;
}

static void save(const char *path, const uint8_t *rows) {
    std::FILE *file = std::fopen(path, "wb");
    require(file != nullptr, "cannot create the picture");
    std::fprintf(file, "P6 %u %u 255\n", WIDTH, SIDE);
    for (UINT pixel = 0; pixel < WIDTH * SIDE; pixel++) {
        std::fwrite(rows + pixel / WIDTH * Gpu::pitch(WIDTH) + pixel % WIDTH * 4, 1, 3, file);
    }
    require(std::fclose(file) == 0, "cannot write the picture");
}

int main(int count, char **arguments) {
    require(count == 3, "usage: tiles CACHE_OR_ARCHIVE PICTURE.ppm");
    BakeLibrary *library;
    BakeShader *vertex, *pixel;
    check(bake_library_open(arguments[1], &library));
    check(bake_library_find(library, "tile", "vs_main", nullptr, 0, BAKE_DXIL, &vertex));
    check(bake_library_find(library, "tile", "ps_main", nullptr, 0, BAKE_DXIL, &pixel));

    const Gpu gpu;
    ID3D12GraphicsCommandList *list = gpu.list;
    ID3D12RootSignature *signature = create_root_signature(gpu.device, vertex, pixel);
    list->SetPipelineState(create_pipeline(gpu.device, signature, vertex, pixel));

    Heap resources = gpu.heap(D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV, HEAP_SIZE);
    Heap samplers = gpu.heap(D3D12_DESCRIPTOR_HEAP_TYPE_SAMPLER, HEAP_SIZE);
    const std::vector<Entry> entries = create_materials(gpu, resources, samplers);
    ID3D12Resource *table = gpu.upload(entries.data(), entries.size() * sizeof(Entry));

    ID3D12DescriptorHeap *heaps[] = {resources.object, samplers.object};
    list->SetDescriptorHeaps(2, heaps);
    list->SetGraphicsRootSignature(signature);
    list->SetGraphicsRootShaderResourceView(TABLE, table->GetGPUVirtualAddress());
    list->SetGraphicsRootDescriptorTable(RESOURCE_HEAP, heaps[0]->GetGPUDescriptorHandleForHeapStart());
    list->SetGraphicsRootDescriptorTable(SAMPLER_HEAP, heaps[1]->GetGPUDescriptorHandleForHeapStart());

    ID3D12Resource *target = gpu.target(WIDTH, SIDE);
    const D3D12_CPU_DESCRIPTOR_HANDLE target_view = gpu.heap(D3D12_DESCRIPTOR_HEAP_TYPE_RTV, 1).at(0);
    const D3D12_RECT all = {0, 0, WIDTH, SIDE};
    gpu.device->CreateRenderTargetView(target, nullptr, target_view);
    list->OMSetRenderTargets(1, &target_view, false, nullptr);
    list->RSSetScissorRects(1, &all);
    list->IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST);
    for (UINT material = 0; material < 2; material++) {
        const D3D12_VIEWPORT viewport = {float(material * SIDE), 0, SIDE, SIDE, 0, 1};
        list->RSSetViewports(1, &viewport);
        list->SetGraphicsRoot32BitConstant(START, 3 * material, 0);
        list->DrawInstanced(3, 1, 0, 0);
    }
    save(arguments[2], gpu.finish(target, WIDTH, SIDE));
    return EXIT_SUCCESS;
}
