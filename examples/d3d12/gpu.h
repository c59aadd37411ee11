// Direct3D 12's plumbing. Nothing here is particular to bake, and nothing is released before the program ends.

#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#ifdef _WIN32
#include <d3d12.h>
#else
#define NOMINMAX
#define WIDL_EXPLICIT_AGGREGATE_RETURNS
#include <vkd3d_windows.h>

#include <vkd3d_d3d12.h>
#define IID_PPV_ARGS(object) __uuidof(**(object)), reinterpret_cast<void **>(object)
#endif

inline void require(bool holds, const char *why) {
    if (!holds) {
        std::fprintf(stderr, "error: %s\n", why);
        std::exit(EXIT_FAILURE);
    }
}

#define CHECK(call) require(SUCCEEDED(call), #call)

struct Heap {
    ID3D12DescriptorHeap *object;
    UINT increment;
    uint32_t used;

    D3D12_CPU_DESCRIPTOR_HANDLE at(uint32_t index) const {
        return {object->GetCPUDescriptorHandleForHeapStart().ptr + index * increment};
    }
};

struct Gpu {
    ID3D12Device *device;
    ID3D12GraphicsCommandList *list;

    Gpu() {
        const auto direct = D3D12_COMMAND_LIST_TYPE_DIRECT;
        ID3D12CommandAllocator *allocator;
        CHECK(D3D12CreateDevice(nullptr, D3D_FEATURE_LEVEL_11_0, IID_PPV_ARGS(&device)));
        CHECK(device->CreateCommandAllocator(direct, IID_PPV_ARGS(&allocator)));
        CHECK(device->CreateCommandList(0, direct, allocator, nullptr, IID_PPV_ARGS(&list)));
    }

    Heap heap(D3D12_DESCRIPTOR_HEAP_TYPE type, UINT size) const {
        D3D12_DESCRIPTOR_HEAP_DESC description = {type, size, D3D12_DESCRIPTOR_HEAP_FLAG_NONE, 0};
        if (type != D3D12_DESCRIPTOR_HEAP_TYPE_RTV) {
            description.Flags = D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE;
        }
        Heap heap = {nullptr, device->GetDescriptorHandleIncrementSize(type), 0};
        CHECK(device->CreateDescriptorHeap(&description, IID_PPV_ARGS(&heap.object)));
        return heap;
    }

    ID3D12Resource *upload(const void *bytes, size_t size) const {
        ID3D12Resource *made = buffer(D3D12_HEAP_TYPE_UPLOAD, size, D3D12_RESOURCE_STATE_GENERIC_READ);
        std::memcpy(map(made), bytes, size);
        return made;
    }

    // The copy is only recorded. A texel has four bytes.
    ID3D12Resource *texture(const uint8_t *texels, UINT side) const {
        ID3D12Resource *made = image(side, side, D3D12_RESOURCE_FLAG_NONE, D3D12_RESOURCE_STATE_COPY_DEST);
        ID3D12Resource *staging =
            buffer(D3D12_HEAP_TYPE_UPLOAD, pitch(side) * side, D3D12_RESOURCE_STATE_GENERIC_READ);
        for (UINT row = 0; row < side; row++) {
            std::memcpy(map(staging) + row * pitch(side), texels + row * side * 4, side * 4);
        }
        const auto to = whole(made), from = rows(staging, side, side);
        list->CopyTextureRegion(&to, 0, 0, 0, &from, nullptr);
        transition(made, D3D12_RESOURCE_STATE_COPY_DEST, D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE);
        return made;
    }

    ID3D12Resource *target(UINT width, UINT height) const {
        return image(width, height, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET, D3D12_RESOURCE_STATE_RENDER_TARGET);
    }

    // Runs all that was recorded, and returns the target's rows, which are `pitch(width)` bytes apart.
    const uint8_t *finish(ID3D12Resource *target, UINT width, UINT height) const {
        ID3D12Resource *readback =
            buffer(D3D12_HEAP_TYPE_READBACK, pitch(width) * height, D3D12_RESOURCE_STATE_COPY_DEST);
        transition(target, D3D12_RESOURCE_STATE_RENDER_TARGET, D3D12_RESOURCE_STATE_COPY_SOURCE);
        const auto to = rows(readback, width, height), from = whole(target);
        list->CopyTextureRegion(&to, 0, 0, 0, &from, nullptr);
        CHECK(list->Close());

        const D3D12_COMMAND_QUEUE_DESC direct = {};
        ID3D12CommandQueue *queue;
        ID3D12Fence *fence;
        ID3D12CommandList *lists[] = {list};
        CHECK(device->CreateCommandQueue(&direct, IID_PPV_ARGS(&queue)));
        CHECK(device->CreateFence(0, D3D12_FENCE_FLAG_NONE, IID_PPV_ARGS(&fence)));
        queue->ExecuteCommandLists(1, lists);
        CHECK(queue->Signal(fence, 1));
        CHECK(fence->SetEventOnCompletion(1, nullptr));
        return map(readback);
    }

    static UINT pitch(UINT width) { return (4 * width + 255) / 256 * 256; }

    static constexpr DXGI_FORMAT FORMAT = DXGI_FORMAT_R8G8B8A8_UNORM;

  private:
    ID3D12Resource *create(D3D12_HEAP_TYPE type, D3D12_RESOURCE_DESC shape, D3D12_RESOURCE_STATES state) const {
        D3D12_HEAP_PROPERTIES heap = {};
        heap.Type = type;
        shape.DepthOrArraySize = shape.MipLevels = shape.SampleDesc.Count = 1;
        ID3D12Resource *made;
        CHECK(device->CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &shape, state, nullptr, IID_PPV_ARGS(&made)));
        return made;
    }

    ID3D12Resource *buffer(D3D12_HEAP_TYPE type, size_t size, D3D12_RESOURCE_STATES state) const {
        D3D12_RESOURCE_DESC shape = {};
        shape.Dimension = D3D12_RESOURCE_DIMENSION_BUFFER;
        shape.Width = size;
        shape.Height = 1;
        shape.Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR;
        return create(type, shape, state);
    }

    ID3D12Resource *image(UINT width, UINT height, D3D12_RESOURCE_FLAGS flags, D3D12_RESOURCE_STATES state) const {
        D3D12_RESOURCE_DESC shape = {};
        shape.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D;
        shape.Width = width;
        shape.Height = height;
        shape.Format = FORMAT;
        shape.Flags = flags;
        return create(D3D12_HEAP_TYPE_DEFAULT, shape, state);
    }

    void transition(ID3D12Resource *resource, D3D12_RESOURCE_STATES before, D3D12_RESOURCE_STATES after) const {
        D3D12_RESOURCE_BARRIER barrier = {};
        barrier.Transition = {resource, 0, before, after};
        list->ResourceBarrier(1, &barrier);
    }

    static uint8_t *map(ID3D12Resource *buffer) {
        void *memory;
        CHECK(buffer->Map(0, nullptr, &memory));
        return static_cast<uint8_t *>(memory);
    }

    static D3D12_TEXTURE_COPY_LOCATION whole(ID3D12Resource *texture) {
        return {texture, D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX, {}};
    }

    static D3D12_TEXTURE_COPY_LOCATION rows(ID3D12Resource *buffer, UINT width, UINT height) {
        return {buffer, D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT, {{0, {FORMAT, width, height, 1, pitch(width)}}}};
    }
};
