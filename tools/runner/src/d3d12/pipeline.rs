//! A pass's root signature and pipeline state.

use ash::vk::PrimitiveTopology as Topology;
use bake_interface::Stage;

use super::Gpu;
use super::com::{Interface, PipelineState, RootSignature};
use super::formats::{D32_FLOAT, dxgi};
use super::types::*;
use crate::error::{Error, Result};
use crate::job::direct3d::Pass;
use crate::job::{Draw, Job, Source, Work};

const NO_RASTERISED_STREAM: u32 = u32::MAX;

pub struct Pipeline {
    pub state: PipelineState,
    pub root: RootSignature,
}

impl Pipeline {
    pub fn new(gpu: &Gpu, job: &Job, pass: &Pass) -> Result<Self> {
        let bytes = &pass.root_signature;
        let root = RootSignature::create("the root signature", |id, out| unsafe {
            gpu.device.CreateRootSignature(0, bytes.as_ptr(), bytes.len(), id, out)
        })?;
        let state = match &pass.work {
            Work::Draw(draw) => graphics(gpu, job, pass, draw, &root),
            _ => {
                let (root, code) = (root.0.address(), code(pass, Stage::Compute));
                let state = ComputeState { root, code, ..Default::default() };
                PipelineState::create("the pipeline", |id, out| unsafe {
                    gpu.device.CreateComputePipelineState(&state, id, out)
                })
            }
        };
        Ok(Self { state: state.map_err(|error| unread(gpu, pass).unwrap_or(error))?, root })
    }
}

/// Direct3D gives only a code, so vkd3d's reader is asked whether it lacks something.
fn unread(gpu: &Gpu, pass: &Pass) -> Option<Error> {
    let reason = pass.stages.values().find_map(|code| gpu.vkd3d.read(code).err())?;
    Some(Error::Unsupported(format!("DXIL that vkd3d does not read: {reason}")))
}

fn bytes(code: &[u8]) -> Bytes {
    Bytes { start: address_of(code), size: code.len() }
}

fn code(pass: &Pass, stage: Stage) -> Bytes {
    pass.stages.get(&stage).map_or_else(Bytes::default, |code| bytes(code))
}

/// A draw's `D3D12_PRIMITIVE_TOPOLOGY_TYPE` and `D3D_PRIMITIVE_TOPOLOGY`.
pub fn topology(source: Source) -> (u32, u32) {
    match source {
        Source::Primitives(Topology::POINT_LIST) => (1, 1),
        Source::Primitives(Topology::LINE_LIST) => (2, 2),
        Source::Primitives(Topology::LINE_LIST_WITH_ADJACENCY) => (2, 10),
        Source::Primitives(Topology::TRIANGLE_LIST_WITH_ADJACENCY) => (3, 12),
        Source::Patches(points) => (4, 32 + points),
        _ => (3, 4),
    }
}

fn graphics(
    gpu: &Gpu,
    job: &Job,
    pass: &Pass,
    draw: &Draw,
    root: &RootSignature,
) -> Result<PipelineState> {
    let partner = pass.partner.as_ref().map(|source| gpu.compiler.vertex_shader(source));
    let partner = partner.transpose()?;

    let mut elements = Vec::new();
    for (column, &(location, format)) in (0..).zip(&draw.attributes) {
        let semantic = &pass.attributes[location as usize];
        elements.push(InputElement {
            semantic: semantic.name.as_ptr() as Address,
            index: semantic.index,
            format: dxgi(format)?,
            offset: 16 * column,
            ..Default::default()
        });
    }
    let (mut entries, mut strides) = (Vec::new(), [0_u32; 4]);
    for output in &pass.captured {
        strides[output.stream as usize] += 4 * output.width;
        entries.push(StreamEntry {
            stream: output.stream,
            semantic: output.semantic.name.as_ptr() as Address,
            index: output.semantic.index,
            first: 0,
            count: output.width as u8,
            slot: output.stream as u8,
        });
    }
    let mut target_formats = [0; 8];
    for (&location, image) in &draw.colours {
        target_formats[location as usize] = dxgi(job.images[image.0].format)?;
    }

    const ALWAYS: u32 = 8;
    const SOLID: u32 = 3;
    const CULL_NONE: u32 = 1;
    let has_depth = u32::from(draw.depth.is_some());
    let state = GraphicsState {
        root: root.0.address(),
        vertex: partner.as_deref().map_or(code(pass, Stage::Vertex), bytes),
        pixel: code(pass, Stage::Fragment),
        domain: code(pass, Stage::TessEval),
        hull: code(pass, Stage::TessControl),
        geometry: code(pass, Stage::Geometry),
        stream_output: StreamOutput {
            entries: address_of(&entries),
            entry_count: entries.len() as u32,
            strides: address_of(&strides),
            stride_count: draw.capture.keys().last().map_or(0, |last| last + 1),
            rasterised: if draw.size.is_some() { 0 } else { NO_RASTERISED_STREAM },
        },
        blends: [blend(draw); 8],
        sample_mask: u32::MAX,
        rasteriser: Rasteriser {
            fill: SOLID,
            cull: CULL_NONE,
            clips_depth: 1,
            ..Default::default()
        },
        depth: DepthStencil {
            tests: has_depth,
            writes: has_depth,
            comparison: ALWAYS,
            ..Default::default()
        },
        input_layout: InputLayout { elements: address_of(&elements), count: elements.len() as u32 },
        topology_kind: topology(draw.source).0,
        target_count: draw.colour_count(),
        target_formats,
        depth_format: draw.depth.map_or(0, |_| D32_FLOAT),
        samples: 1,
        ..Default::default()
    };
    PipelineState::create("the pipeline", |id, out| unsafe {
        gpu.device.CreateGraphicsPipelineState(&state, id, out)
    })
}

fn blend(draw: &Draw) -> Blend {
    const ADD: u32 = 1;
    const ONE: u32 = 2;
    const SECOND_COLOUR: u32 = 16;
    const SECOND_ALPHA: u32 = 18;
    Blend {
        is_on: draw.dual_source.into(),
        colour: [ONE, SECOND_COLOUR, ADD],
        alpha: [ONE, SECOND_ALPHA, ADD],
        channels: 0xf,
        ..Default::default()
    }
}
