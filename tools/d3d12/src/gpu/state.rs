//! Pipeline states, with the input layout and the formats that the shaders' signatures ask for.

use std::ffi::CString;
use std::mem::{ManuallyDrop, MaybeUninit};

use anyhow::Result;
use bake_interface::Stage;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::core::{Interface, PCSTR};

use super::Gpu;
use crate::Shader;
use crate::container::Element;

/// Each part is its type and then its value, and starts at a multiple of a pointer's size.
#[derive(Default)]
struct Stream(Vec<MaybeUninit<usize>>);

impl Stream {
    fn push<T: Copy>(&mut self, kind: D3D12_PIPELINE_STATE_SUBOBJECT_TYPE, value: T) {
        #[repr(C)]
        struct Part<T>([usize; 0], D3D12_PIPELINE_STATE_SUBOBJECT_TYPE, T);
        let start = self.0.len();
        self.0.resize(start + size_of::<Part<T>>() / size_of::<usize>(), MaybeUninit::zeroed());
        // SAFETY: the words just added have a part's size.
        unsafe {
            self.0[start..].as_mut_ptr().cast::<Part<T>>().write_unaligned(Part([], kind, value))
        }
    }
}

impl Gpu {
    pub(super) fn pipeline(
        &self,
        stages: &[&Shader],
        root: &ID3D12RootSignature,
    ) -> Result<ID3D12PipelineState> {
        let find =
            |stage| stages.iter().find(|it| it.reflection.stage == stage).map(|it| &it.interface);
        let mut stream = Stream::default();
        stream.push(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_ROOT_SIGNATURE, root.as_raw());
        for shader in stages {
            stream.push(subobject(shader.reflection.stage), bytecode(shader));
        }

        let inputs = find(Stage::Vertex).into_iter().flat_map(|vertex| &vertex.inputs);
        let inputs: Vec<_> = inputs.filter(|input| input.system_value == 0).collect();
        let names = inputs.iter().map(|input| CString::new(&*input.semantic));
        let names = names.collect::<Result<Vec<_>, _>>()?;
        let attributes = inputs.iter().zip(&names).map(|(input, name)| D3D12_INPUT_ELEMENT_DESC {
            SemanticName: PCSTR(name.as_ptr().cast()),
            SemanticIndex: input.index,
            Format: format(input),
            AlignedByteOffset: D3D12_APPEND_ALIGNED_ELEMENT,
            ..Default::default()
        });
        let attributes: Vec<_> = attributes.collect();
        if !attributes.is_empty() {
            let layout = D3D12_INPUT_LAYOUT_DESC {
                pInputElementDescs: attributes.as_ptr(),
                NumElements: attributes.len() as u32,
            };
            stream.push(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_INPUT_LAYOUT, layout);
        }

        if find(Stage::Compute).is_none() {
            let vertices = find(Stage::Geometry).or(find(Stage::Mesh)).map(|it| it.vertices);
            let topology = match vertices {
                _ if find(Stage::TessControl).is_some() => D3D12_PRIMITIVE_TOPOLOGY_TYPE_PATCH,
                Some(1) => D3D12_PRIMITIVE_TOPOLOGY_TYPE_POINT,
                Some(2 | 4) => D3D12_PRIMITIVE_TOPOLOGY_TYPE_LINE,
                _ => D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE,
            };
            stream.push(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_PRIMITIVE_TOPOLOGY, topology);
            push_output(&mut stream, find(Stage::Fragment).map_or(&[], |it| &it.outputs));
        }
        let description = D3D12_PIPELINE_STATE_STREAM_DESC {
            SizeInBytes: size_of_val(&*stream.0),
            pPipelineStateSubobjectStream: stream.0.as_mut_ptr().cast(),
        };
        // SAFETY: all that the stream points at outlives the call.
        Ok(unsafe { self.device.CreatePipelineState(&description) }?)
    }

    /// A collection is compiled like a ray tracing pipeline, but needs no other shader.
    pub(super) fn collection(&self, shader: &Shader, root: &ID3D12RootSignature) -> Result<()> {
        fn part<T>(kind: D3D12_STATE_SUBOBJECT_TYPE, value: &T) -> D3D12_STATE_SUBOBJECT {
            D3D12_STATE_SUBOBJECT { Type: kind, pDesc: std::ptr::from_ref(value).cast() }
        }
        let library =
            D3D12_DXIL_LIBRARY_DESC { DXILLibrary: bytecode(shader), ..Default::default() };
        let root = D3D12_GLOBAL_ROOT_SIGNATURE {
            pGlobalRootSignature: ManuallyDrop::new(Some(root.clone())),
        };
        let sizes = D3D12_RAYTRACING_SHADER_CONFIG {
            MaxPayloadSizeInBytes: shader.reflection.host.payload_size.unwrap_or(0),
            MaxAttributeSizeInBytes: D3D12_RAYTRACING_MAX_ATTRIBUTE_SIZE_IN_BYTES,
        };
        let depth = D3D12_RAYTRACING_PIPELINE_CONFIG { MaxTraceRecursionDepth: 2 };
        let parts = [
            part(D3D12_STATE_SUBOBJECT_TYPE_DXIL_LIBRARY, &library),
            part(D3D12_STATE_SUBOBJECT_TYPE_GLOBAL_ROOT_SIGNATURE, &root),
            part(D3D12_STATE_SUBOBJECT_TYPE_RAYTRACING_SHADER_CONFIG, &sizes),
            part(D3D12_STATE_SUBOBJECT_TYPE_RAYTRACING_PIPELINE_CONFIG, &depth),
        ];
        let description = D3D12_STATE_OBJECT_DESC {
            Type: D3D12_STATE_OBJECT_TYPE_COLLECTION,
            NumSubobjects: parts.len() as u32,
            pSubobjects: parts.as_ptr(),
        };
        // SAFETY: all that the parts point at outlives the call.
        let created = unsafe { self.device.CreateStateObject::<ID3D12StateObject>(&description) };
        drop(ManuallyDrop::into_inner(root.pGlobalRootSignature));
        Ok(created.map(drop)?)
    }
}

/// No culling, and no depth test: a stage that writes no position may then stand alone.
fn push_output(stream: &mut Stream, outputs: &[Element]) {
    let mut targets = D3D12_RT_FORMAT_ARRAY::default();
    for output in outputs.iter().filter(|output| output.semantic == "SV_TARGET") {
        if let Some(target) = targets.RTFormats.get_mut(output.index as usize) {
            *target = format(output);
            targets.NumRenderTargets = targets.NumRenderTargets.max(output.index + 1);
        }
    }
    stream.push(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_RENDER_TARGET_FORMATS, targets);
    let rasteriser = D3D12_RASTERIZER_DESC {
        FillMode: D3D12_FILL_MODE_SOLID,
        CullMode: D3D12_CULL_MODE_NONE,
        DepthClipEnable: true.into(),
        ..Default::default()
    };
    stream.push(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_RASTERIZER, rasteriser);
    let keep = D3D12_DEPTH_STENCILOP_DESC {
        StencilFailOp: D3D12_STENCIL_OP_KEEP,
        StencilDepthFailOp: D3D12_STENCIL_OP_KEEP,
        StencilPassOp: D3D12_STENCIL_OP_KEEP,
        StencilFunc: D3D12_COMPARISON_FUNC_ALWAYS,
    };
    let depth = D3D12_DEPTH_STENCIL_DESC {
        DepthFunc: D3D12_COMPARISON_FUNC_ALWAYS,
        FrontFace: keep,
        BackFace: keep,
        ..Default::default()
    };
    stream.push(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_DEPTH_STENCIL, depth);
}

fn format(element: &Element) -> DXGI_FORMAT {
    match element.component_type {
        1 | 4 => DXGI_FORMAT_R32G32B32A32_UINT,
        2 | 5 => DXGI_FORMAT_R32G32B32A32_SINT,
        _ => DXGI_FORMAT_R32G32B32A32_FLOAT,
    }
}

fn bytecode(shader: &Shader) -> D3D12_SHADER_BYTECODE {
    D3D12_SHADER_BYTECODE {
        pShaderBytecode: shader.code.as_ptr().cast(),
        BytecodeLength: shader.code.len(),
    }
}

fn subobject(stage: Stage) -> D3D12_PIPELINE_STATE_SUBOBJECT_TYPE {
    match stage {
        Stage::Vertex => D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_VS,
        Stage::TessControl => D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_HS,
        Stage::TessEval => D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_DS,
        Stage::Geometry => D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_GS,
        Stage::Fragment => D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_PS,
        Stage::Task => D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_AS,
        Stage::Mesh => D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_MS,
        _ => D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_CS,
    }
}
