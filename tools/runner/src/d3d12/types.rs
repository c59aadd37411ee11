//! Direct3D 12's structures. In each, the default of a field is the zero of C.

/// A pointer, or 0 for none.
pub type Address = usize;

pub fn address_of<T>(values: &[T]) -> Address {
    if values.is_empty() { 0 } else { values.as_ptr() as Address }
}

/// Each has the name of its counterpart in the headers above it.
macro_rules! structures {
    ($($(#[$about:meta])* $name:ident { $($field:ident: $ty:ty),* $(,)? })*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Default)]
        #[repr(C)]
        pub struct $name { $(pub $field: $ty),* }
    )*};
}

structures! {
    /// `D3D12_HEAP_PROPERTIES`
    HeapProperties { kind: u32, cpu_pages: u32, pool: u32, nodes: [u32; 2] }
    /// `D3D12_RESOURCE_DESC`
    ResourceDescription {
        dimension: u32, alignment: u64, width: u64, height: u32, depth_or_layers: u16, levels: u16,
        format: u32, samples: u32, quality: u32, layout: u32, flags: u32,
    }
    /// `D3D12_RESOURCE_BARRIER`, with a transition in its union
    Transition {
        kind: u32, flags: u32, resource: Address, subresource: u32, before: u32, after: u32,
    }
    /// `D3D12_TEXTURE_COPY_LOCATION`. Its union starts with an offset or a subresource's index.
    CopyLocation {
        resource: Address, kind: u32, start: u64, format: u32, extent: [u32; 3], row_pitch: u32,
    }

    /// `D3D12_DESCRIPTOR_HEAP_DESC`
    HeapDescription { kind: u32, count: u32, is_shader_visible: u32, nodes: u32 }
    /// `D3D12_VERTEX_BUFFER_VIEW`, and without the stride `D3D12_CONSTANT_BUFFER_VIEW_DESC`
    BufferRange { location: u64, size: u32, stride: u32 }
    /// `D3D12_STREAM_OUTPUT_BUFFER_VIEW`
    StreamOutputView { location: u64, size: u64, filled_size_location: u64 }
    /// `D3D12_SHADER_RESOURCE_VIEW_DESC`, with its union as words
    ShaderResourceView {
        format: u32, dimension: u32, mapping: u32, alignment: [u64; 0], words: [u32; 6],
    }
    /// `D3D12_UNORDERED_ACCESS_VIEW_DESC`, with its union as words
    UnorderedAccessView { format: u32, dimension: u32, alignment: [u64; 0], words: [u32; 8] }
    /// `D3D12_SAMPLER_DESC`
    SamplerDescription {
        filter: u32, address: [u32; 3], lod_bias: f32, anisotropy: u32, comparison: u32,
        border: [f32; 4], lod: [f32; 2],
    }

    /// `D3D12_SHADER_BYTECODE` and `D3D12_CACHED_PIPELINE_STATE`
    Bytes { start: Address, size: usize }
    /// `D3D12_INPUT_ELEMENT_DESC`
    InputElement {
        semantic: Address, index: u32, format: u32, slot: u32, offset: u32, class: u32, step: u32,
    }
    /// `D3D12_INPUT_LAYOUT_DESC`
    InputLayout { elements: Address, count: u32 }
    /// `D3D12_SO_DECLARATION_ENTRY`
    StreamEntry { stream: u32, semantic: Address, index: u32, first: u8, count: u8, slot: u8 }
    /// `D3D12_STREAM_OUTPUT_DESC`
    StreamOutput {
        entries: Address, entry_count: u32, strides: Address, stride_count: u32, rasterised: u32,
    }
    /// `D3D12_RENDER_TARGET_BLEND_DESC`. An equation is two factors and an operation.
    Blend {
        is_on: u32, has_logic: u32, colour: [u32; 3], alpha: [u32; 3], logic: u32, channels: u8,
    }
    /// `D3D12_RASTERIZER_DESC`
    Rasteriser {
        fill: u32, cull: u32, is_front_counterclockwise: u32, depth_bias: [u32; 3],
        clips_depth: u32, antialiasing: [u32; 4],
    }
    /// `D3D12_DEPTH_STENCIL_DESC`
    DepthStencil { tests: u32, writes: u32, comparison: u32, stencil: [u32; 10] }
    /// `D3D12_GRAPHICS_PIPELINE_STATE_DESC`
    GraphicsState {
        root: Address, vertex: Bytes, pixel: Bytes, domain: Bytes, hull: Bytes, geometry: Bytes,
        stream_output: StreamOutput, blend_flags: [u32; 2], blends: [Blend; 8], sample_mask: u32,
        rasteriser: Rasteriser, depth: DepthStencil, input_layout: InputLayout, strip_cut: u32,
        topology_kind: u32, target_count: u32, target_formats: [u32; 8], depth_format: u32,
        samples: u32, quality: u32, nodes: u32, cached: Bytes, flags: u32,
    }
    /// `D3D12_COMPUTE_PIPELINE_STATE_DESC`
    ComputeState { root: Address, code: Bytes, nodes: u32, cached: Bytes, flags: u32 }
}
