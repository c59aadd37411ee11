//! Turns a [`Root`] into Direct3D's object.

use anyhow::{Context, Result};
use bake_interface::{RegisterClass, Stage};
use windows::Win32::Graphics::Direct3D::ID3DBlob;
use windows::Win32::Graphics::Direct3D12::*;

use super::Gpu;
use crate::root::{Range, Root};

impl Gpu {
    /// Its parameters are the root's tables, and then its constants.
    pub(super) fn root_signature(&self, root: &Root) -> Result<ID3D12RootSignature> {
        let ranges: Vec<Vec<_>> =
            root.tables.iter().map(|table| table.ranges.iter().map(range).collect()).collect();
        let parameters =
            root.tables.iter().zip(&ranges).map(|(table, ranges)| D3D12_ROOT_PARAMETER {
                ParameterType: D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE,
                Anonymous: D3D12_ROOT_PARAMETER_0 {
                    DescriptorTable: D3D12_ROOT_DESCRIPTOR_TABLE {
                        NumDescriptorRanges: ranges.len() as u32,
                        pDescriptorRanges: ranges.as_ptr(),
                    },
                },
                ShaderVisibility: visibility(table.stage),
            });
        let constants = root.constants.iter().map(|constants| D3D12_ROOT_PARAMETER {
            ParameterType: D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS,
            Anonymous: D3D12_ROOT_PARAMETER_0 {
                Constants: D3D12_ROOT_CONSTANTS {
                    ShaderRegister: constants.register.index,
                    RegisterSpace: constants.register.space,
                    Num32BitValues: constants.dwords,
                },
            },
            ShaderVisibility: visibility(constants.stage),
        });
        let parameters: Vec<_> = parameters.chain(constants).collect();
        let flags = [
            (root.has_vertex_stage, D3D12_ROOT_SIGNATURE_FLAG_ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT),
            (
                root.indexes_resource_heap,
                D3D12_ROOT_SIGNATURE_FLAG_CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED,
            ),
            (root.indexes_sampler_heap, D3D12_ROOT_SIGNATURE_FLAG_SAMPLER_HEAP_DIRECTLY_INDEXED),
        ];
        let flags = flags.into_iter().filter(|(is_set, _)| *is_set);
        let description = D3D12_ROOT_SIGNATURE_DESC {
            NumParameters: parameters.len() as u32,
            pParameters: parameters.as_ptr(),
            Flags: flags.fold(D3D12_ROOT_SIGNATURE_FLAG_NONE, |all, (_, flag)| all | flag),
            ..Default::default()
        };
        let (mut blob, mut complaint) = (None, None);
        // SAFETY: the description points into vectors that outlive the call.
        unsafe {
            let version = D3D_ROOT_SIGNATURE_VERSION_1;
            D3D12SerializeRootSignature(&description, version, &mut blob, Some(&mut complaint))
                .with_context(|| {
                    let text = String::from_utf8_lossy(complaint.as_ref().map_or(&[], bytes));
                    format!("no root signature: {}", text.trim_end_matches(['\0', '\n']))
                })?;
            Ok(self.device.CreateRootSignature(0, bytes(&blob.context("no root signature")?))?)
        }
    }
}

fn bytes(blob: &ID3DBlob) -> &[u8] {
    // SAFETY: a blob owns these bytes for as long as it lives.
    unsafe { std::slice::from_raw_parts(blob.GetBufferPointer().cast(), blob.GetBufferSize()) }
}

fn range(range: &Range) -> D3D12_DESCRIPTOR_RANGE {
    D3D12_DESCRIPTOR_RANGE {
        RangeType: match range.first.class {
            RegisterClass::B => D3D12_DESCRIPTOR_RANGE_TYPE_CBV,
            RegisterClass::T => D3D12_DESCRIPTOR_RANGE_TYPE_SRV,
            RegisterClass::U => D3D12_DESCRIPTOR_RANGE_TYPE_UAV,
            RegisterClass::S => D3D12_DESCRIPTOR_RANGE_TYPE_SAMPLER,
        },
        NumDescriptors: range.count.unwrap_or(u32::MAX),
        BaseShaderRegister: range.first.index,
        RegisterSpace: range.first.space,
        OffsetInDescriptorsFromTableStart: range.offset,
    }
}

fn visibility(stage: Stage) -> D3D12_SHADER_VISIBILITY {
    match stage {
        Stage::Vertex => D3D12_SHADER_VISIBILITY_VERTEX,
        Stage::TessControl => D3D12_SHADER_VISIBILITY_HULL,
        Stage::TessEval => D3D12_SHADER_VISIBILITY_DOMAIN,
        Stage::Geometry => D3D12_SHADER_VISIBILITY_GEOMETRY,
        Stage::Fragment => D3D12_SHADER_VISIBILITY_PIXEL,
        Stage::Task => D3D12_SHADER_VISIBILITY_AMPLIFICATION,
        Stage::Mesh => D3D12_SHADER_VISIBILITY_MESH,
        _ => D3D12_SHADER_VISIBILITY_ALL,
    }
}
