//! The methods of Direct3D 12 that the runner calls. The `windows` crate builds only for Windows.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::ffi::c_void;
use std::mem::transmute;
use std::ptr::NonNull;

use super::types::*;
use crate::error::{Error, Result};

/// On x86-64, vkd3d keeps Microsoft's calling convention on every system.
#[cfg(target_arch = "x86_64")]
macro_rules! function {
    ($($signature:tt)*) => { unsafe extern "win64" fn $($signature)* };
}
#[cfg(not(target_arch = "x86_64"))]
macro_rules! function {
    ($($signature:tt)*) => { unsafe extern "system" fn $($signature)* };
}

pub type CreateDevice = function!((*const c_void, u32, &Guid, Out) -> Status);

/// Where a call leaves the object that it made.
type Out<'a> = &'a mut Option<Object>;

/// An `HRESULT`.
#[must_use]
#[repr(transparent)]
pub struct Status(i32);

impl Status {
    pub fn check(self, action: &str) -> Result<()> {
        match self.0 {
            0.. => Ok(()),
            code => Err(Error::Direct3d(format!("cannot {action} ({code:#x})"))),
        }
    }
}

#[repr(C)]
pub struct Guid(u32, u16, u16, [u8; 8]);

/// One reference to an object, which starts with the address of its table of methods.
#[repr(transparent)]
pub struct Object(NonNull<*const *const c_void>);

impl Object {
    pub fn address(&self) -> Address {
        self.0.as_ptr() as Address
    }

    unsafe fn method(&self, slot: usize) -> *const c_void {
        unsafe { *self.0.read().add(slot) }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        type Release = function!((Address) -> u32);
        unsafe { transmute::<*const c_void, Release>(self.method(2))(self.address()) };
    }
}

pub trait Interface: Sized {
    const ID: u128;

    fn wrap(object: Object) -> Self;

    /// Makes one by a call that ends in an interface's id and a place for the object.
    fn create(what: &str, call: impl FnOnce(&Guid, Out) -> Status) -> Result<Self> {
        let id = Self::ID;
        let tail = (id as u64).to_be_bytes();
        let guid = Guid((id >> 96) as u32, (id >> 80) as u16, (id >> 64) as u16, tail);
        let mut made = None;
        call(&guid, &mut made).check(&format!("create {what}"))?;
        made.map(Self::wrap).ok_or_else(|| Error::Direct3d(format!("it did not return {what}")))
    }
}

/// Each method has its slot in the interface's table before its name.
macro_rules! interfaces {
    ($($name:ident $id:literal {
        $($slot:literal $method:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*
    })*) => {$(
        pub struct $name(pub Object);

        impl Interface for $name {
            const ID: u128 = $id;

            fn wrap(object: Object) -> Self {
                Self(object)
            }
        }

        impl $name {$(
            pub unsafe fn $method(&self, $($argument: $ty),*) $(-> $result)? {
                type Method = function!((Address, $($ty),*) $(-> $result)?);
                unsafe {
                    let method = transmute::<*const c_void, Method>(self.0.method($slot));
                    method(self.0.address(), $($argument),*)
                }
            }
        )*}
    )*};
}

interfaces! {
    Device 0x189819f1_1db6_4b57_be54_1821339b85f7 {
        8 CreateCommandQueue(description: &[u32; 4], id: &Guid, out: Out) -> Status;
        9 CreateCommandAllocator(kind: u32, id: &Guid, out: Out) -> Status;
        10 CreateGraphicsPipelineState(state: &GraphicsState, id: &Guid, out: Out) -> Status;
        11 CreateComputePipelineState(state: &ComputeState, id: &Guid, out: Out) -> Status;
        12 CreateCommandList(
            nodes: u32, kind: u32, allocator: Address, state: Address, id: &Guid, out: Out
        ) -> Status;
        14 CreateDescriptorHeap(description: &HeapDescription, id: &Guid, out: Out) -> Status;
        15 GetDescriptorHandleIncrementSize(kind: u32) -> u32;
        16 CreateRootSignature(
            nodes: u32, bytes: *const u8, size: usize, id: &Guid, out: Out
        ) -> Status;
        17 CreateConstantBufferView(view: &BufferRange, at: usize);
        18 CreateShaderResourceView(resource: Address, view: &ShaderResourceView, at: usize);
        19 CreateUnorderedAccessView(
            resource: Address, counter: Address, view: &UnorderedAccessView, at: usize
        );
        20 CreateRenderTargetView(resource: Address, view: Address, at: usize);
        21 CreateDepthStencilView(resource: Address, view: Address, at: usize);
        22 CreateSampler(description: &SamplerDescription, at: usize);
        27 CreateCommittedResource(
            heap: &HeapProperties, flags: u32, description: &ResourceDescription, state: u32,
            clear: Address, id: &Guid, out: Out
        ) -> Status;
        36 CreateFence(value: u64, flags: u32, id: &Guid, out: Out) -> Status;
    }
    CommandList 0x5b160d0f_ac1b_4185_8ba8_b3ae42a5a455 {
        9 Close() -> Status;
        12 DrawInstanced(vertices: u32, instances: u32, first_vertex: u32, first_instance: u32);
        14 Dispatch(x: u32, y: u32, z: u32);
        16 CopyTextureRegion(
            to: &CopyLocation, x: u32, y: u32, z: u32, from: &CopyLocation, part: Address
        );
        20 IASetPrimitiveTopology(topology: u32);
        21 RSSetViewports(count: u32, viewport: &[f32; 6]);
        22 RSSetScissorRects(count: u32, rectangle: &[u32; 4]);
        26 ResourceBarrier(count: u32, barrier: &Transition);
        28 SetDescriptorHeaps(count: u32, heaps: &[Address; 2]);
        29 SetComputeRootSignature(signature: Address);
        30 SetGraphicsRootSignature(signature: Address);
        31 SetComputeRootDescriptorTable(parameter: u32, start: u64);
        32 SetGraphicsRootDescriptorTable(parameter: u32, start: u64);
        35 SetComputeRoot32BitConstants(parameter: u32, count: u32, words: *const u32, at: u32);
        36 SetGraphicsRoot32BitConstants(parameter: u32, count: u32, words: *const u32, at: u32);
        39 SetComputeRootShaderResourceView(parameter: u32, location: u64);
        40 SetGraphicsRootShaderResourceView(parameter: u32, location: u64);
        44 IASetVertexBuffers(slot: u32, count: u32, view: &BufferRange);
        45 SOSetTargets(slot: u32, count: u32, view: &StreamOutputView);
        46 OMSetRenderTargets(
            count: u32, colours: &usize, are_adjacent: u32, depth: Option<&usize>
        );
    }
    Queue 0x0ec870a6_5d7e_4c22_8cfc_5baae07616ed {
        10 ExecuteCommandLists(count: u32, list: &Address);
        14 Signal(fence: Address, value: u64) -> Status;
    }
    Fence 0x0a753dcf_c4d8_4b91_adf6_be5a60d95a76 {
        9 SetEventOnCompletion(value: u64, event: Address) -> Status;
    }
    Resource 0x696442be_a72e_4059_bc79_5b5c98040fad {
        8 Map(subresource: u32, range: Address, memory: &mut *mut u8) -> Status;
        11 GetGPUVirtualAddress() -> u64;
    }
    DescriptorHeap 0x8efb471d_616c_4f49_90f7_127bb763fa51 {
        9 GetCPUDescriptorHandleForHeapStart(start: &mut usize);
        10 GetGPUDescriptorHandleForHeapStart(start: &mut u64);
    }
    Allocator 0x6102dee4_af59_4b09_b999_b44d73f09b24 {}
    RootSignature 0xc54a6b66_72df_4ee8_8be5_a946a1429214 {}
    PipelineState 0x765a30f3_f624_4c6f_a828_ace948622445 {}
}
