//! Draws one triangle into a small target, and reads the result back.

use std::mem::ManuallyDrop;

use anyhow::{Context, Result, ensure};
use bake_interface::{Register, RegisterClass};
use windows::Win32::Foundation::{HANDLE, RECT};
use windows::Win32::Graphics::Direct3D::D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::core::Interface;

use super::Gpu;
use crate::Shader;
use crate::root::Root;

/// The target's width and height. A row is then the 256 bytes that a copy needs.
pub const SIZE: u32 = 16;
const FORMAT: DXGI_FORMAT = DXGI_FORMAT_R32G32B32A32_FLOAT;
const PIXELS: usize = (SIZE * SIZE) as usize;
const CONSTANT_BUFFER_SIZE: u32 = 256;

type Constants<'a> = &'a dyn Fn(Register) -> [f32; 8];

impl Gpu {
    /// The pixels, from the top left. The shaders may use only constant buffers, each of which
    /// starts with what `constants` gives for its register.
    pub fn draw(&self, stages: &[&Shader], constants: Constants) -> Result<Vec<[f32; 4]>> {
        self.judged(|| {
            let root = Root::of(stages.iter().map(|shader| &shader.reflection));
            let signature = self.root_signature(&root)?;
            let pipeline = self.pipeline(stages, &signature)?;
            let readback = self.buffer(D3D12_HEAP_TYPE_READBACK, 16 * SIZE * SIZE)?;
            let target = self.target()?;
            let targets = self.heap(D3D12_DESCRIPTOR_HEAP_TYPE_RTV, 1)?;
            // SAFETY: every object that the commands name lives until they have run.
            unsafe {
                let kind = D3D12_COMMAND_LIST_TYPE_DIRECT;
                let allocator: ID3D12CommandAllocator = self.device.CreateCommandAllocator(kind)?;
                let list: ID3D12GraphicsCommandList =
                    self.device.CreateCommandList(0, kind, &allocator, &pipeline)?;
                list.SetGraphicsRootSignature(&signature);
                let _bound = self.bind(&list, &root, constants)?;

                let view = targets.GetCPUDescriptorHandleForHeapStart();
                self.device.CreateRenderTargetView(&target, None, view);
                list.ClearRenderTargetView(view, &[0.0; 4], None);
                list.OMSetRenderTargets(1, Some(&view), false, None);
                let size = SIZE as f32;
                list.RSSetViewports(&[D3D12_VIEWPORT {
                    Width: size,
                    Height: size,
                    MaxDepth: 1.0,
                    ..Default::default()
                }]);
                list.RSSetScissorRects(&[RECT {
                    left: 0,
                    top: 0,
                    right: SIZE as i32,
                    bottom: SIZE as i32,
                }]);
                list.IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST);
                list.DrawInstanced(3, 1, 0, 0);
                copy(&list, &target, &readback);
                self.run(&list)?;

                let mut memory = std::ptr::null_mut();
                readback.Map(0, None, Some(&mut memory))?;
                Ok(std::slice::from_raw_parts(memory.cast::<[f32; 4]>(), PIXELS).to_vec())
            }
        })
    }

    /// Gives the heap and the buffers, which must outlive the commands.
    fn bind(
        &self,
        list: &ID3D12GraphicsCommandList,
        root: &Root,
        constants: Constants,
    ) -> Result<(ID3D12DescriptorHeap, Vec<ID3D12Resource>)> {
        let kind = D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV;
        let count: usize = root.tables.iter().map(|table| table.ranges.len()).sum();
        let heap = self.heap(kind, count.max(1) as u32)?;
        let mut buffers = Vec::new();
        // SAFETY: the heap has a descriptor for each range, and each buffer has room for its numbers.
        unsafe {
            list.SetDescriptorHeaps(&[Some(heap.clone())]);
            let step = self.device.GetDescriptorHandleIncrementSize(kind);
            let mut to_write = heap.GetCPUDescriptorHandleForHeapStart();
            let mut to_read = heap.GetGPUDescriptorHandleForHeapStart();
            for (own, parameter) in root.constants.iter().zip(root.tables.len() as u32..) {
                for (value, at) in constants(own.register).into_iter().zip(0..own.dwords) {
                    list.SetGraphicsRoot32BitConstant(parameter, value.to_bits(), at);
                }
            }
            for (table, parameter) in root.tables.iter().zip(0..) {
                list.SetGraphicsRootDescriptorTable(parameter, to_read);
                for range in &table.ranges {
                    let register = range.first;
                    let is_plain = register.class == RegisterClass::B && range.count == Some(1);
                    ensure!(is_plain, "{register} is not one constant buffer");
                    let buffer = self.buffer(D3D12_HEAP_TYPE_UPLOAD, CONSTANT_BUFFER_SIZE)?;
                    let mut memory = std::ptr::null_mut();
                    buffer.Map(0, None, Some(&mut memory))?;
                    memory.cast::<[f32; 8]>().write(constants(register));
                    buffer.Unmap(0, None);
                    let view = D3D12_CONSTANT_BUFFER_VIEW_DESC {
                        BufferLocation: buffer.GetGPUVirtualAddress(),
                        SizeInBytes: CONSTANT_BUFFER_SIZE,
                    };
                    self.device.CreateConstantBufferView(Some(&view), to_write);
                    to_write.ptr += step as usize;
                    to_read.ptr += u64::from(step);
                    buffers.push(buffer);
                }
            }
        }
        Ok((heap, buffers))
    }

    fn run(&self, list: &ID3D12GraphicsCommandList) -> Result<()> {
        // SAFETY: with no event to set, the last call blocks until the commands have run.
        unsafe {
            list.Close()?;
            let queue: ID3D12CommandQueue = self.device.CreateCommandQueue(&Default::default())?;
            let fence: ID3D12Fence = self.device.CreateFence(0, D3D12_FENCE_FLAG_NONE)?;
            queue.ExecuteCommandLists(&[Some(list.cast()?)]);
            queue.Signal(&fence, 1)?;
            Ok(fence.SetEventOnCompletion(1, HANDLE::default())?)
        }
    }

    fn heap(&self, kind: D3D12_DESCRIPTOR_HEAP_TYPE, count: u32) -> Result<ID3D12DescriptorHeap> {
        let flags = match kind {
            D3D12_DESCRIPTOR_HEAP_TYPE_RTV => D3D12_DESCRIPTOR_HEAP_FLAG_NONE,
            _ => D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE,
        };
        let description = D3D12_DESCRIPTOR_HEAP_DESC {
            Type: kind,
            NumDescriptors: count,
            Flags: flags,
            NodeMask: 0,
        };
        // SAFETY: the description is plain numbers.
        Ok(unsafe { self.device.CreateDescriptorHeap(&description) }?)
    }

    fn buffer(&self, heap: D3D12_HEAP_TYPE, size: u32) -> Result<ID3D12Resource> {
        let description = D3D12_RESOURCE_DESC {
            Dimension: D3D12_RESOURCE_DIMENSION_BUFFER,
            Width: size.into(),
            Height: 1,
            Layout: D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
            ..Default::default()
        };
        let state = match heap {
            D3D12_HEAP_TYPE_UPLOAD => D3D12_RESOURCE_STATE_GENERIC_READ,
            _ => D3D12_RESOURCE_STATE_COPY_DEST,
        };
        self.resource(heap, description, state)
    }

    fn target(&self) -> Result<ID3D12Resource> {
        let description = D3D12_RESOURCE_DESC {
            Dimension: D3D12_RESOURCE_DIMENSION_TEXTURE2D,
            Width: SIZE.into(),
            Height: SIZE,
            Format: FORMAT,
            Flags: D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET,
            ..Default::default()
        };
        self.resource(D3D12_HEAP_TYPE_DEFAULT, description, D3D12_RESOURCE_STATE_RENDER_TARGET)
    }

    fn resource(
        &self,
        heap: D3D12_HEAP_TYPE,
        shape: D3D12_RESOURCE_DESC,
        state: D3D12_RESOURCE_STATES,
    ) -> Result<ID3D12Resource> {
        let heap = D3D12_HEAP_PROPERTIES { Type: heap, ..Default::default() };
        let samples = DXGI_SAMPLE_DESC { Count: 1, Quality: 0 };
        let shape =
            D3D12_RESOURCE_DESC { DepthOrArraySize: 1, MipLevels: 1, SampleDesc: samples, ..shape };
        let mut resource = None;
        // SAFETY: the descriptions are plain numbers.
        unsafe {
            self.device.CreateCommittedResource(
                &heap,
                D3D12_HEAP_FLAG_NONE,
                &shape,
                state,
                None,
                &mut resource,
            )
        }?;
        resource.context("no resource")
    }
}

fn copy(list: &ID3D12GraphicsCommandList, target: &ID3D12Resource, readback: &ID3D12Resource) {
    // SAFETY: these structures only borrow a resource, and never release it.
    let borrow = |resource: &ID3D12Resource| unsafe {
        ManuallyDrop::new(Some(ID3D12Resource::from_raw(resource.as_raw())))
    };
    let transition = D3D12_RESOURCE_TRANSITION_BARRIER {
        pResource: borrow(target),
        Subresource: 0,
        StateBefore: D3D12_RESOURCE_STATE_RENDER_TARGET,
        StateAfter: D3D12_RESOURCE_STATE_COPY_SOURCE,
    };
    let barrier = D3D12_RESOURCE_BARRIER {
        Type: D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
        Flags: D3D12_RESOURCE_BARRIER_FLAG_NONE,
        Anonymous: D3D12_RESOURCE_BARRIER_0 { Transition: ManuallyDrop::new(transition) },
    };
    let rows = D3D12_SUBRESOURCE_FOOTPRINT {
        Format: FORMAT,
        Width: SIZE,
        Height: SIZE,
        Depth: 1,
        RowPitch: 16 * SIZE,
    };
    let to = D3D12_TEXTURE_COPY_LOCATION {
        pResource: borrow(readback),
        Type: D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
        Anonymous: D3D12_TEXTURE_COPY_LOCATION_0 {
            PlacedFootprint: D3D12_PLACED_SUBRESOURCE_FOOTPRINT { Offset: 0, Footprint: rows },
        },
    };
    let from = D3D12_TEXTURE_COPY_LOCATION {
        pResource: borrow(target),
        Type: D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
        Anonymous: D3D12_TEXTURE_COPY_LOCATION_0 { SubresourceIndex: 0 },
    };
    // SAFETY: the caller keeps both resources until the commands have run.
    unsafe {
        list.ResourceBarrier(&[barrier]);
        list.CopyTextureRegion(&to, 0, 0, 0, &from, None);
    }
}
