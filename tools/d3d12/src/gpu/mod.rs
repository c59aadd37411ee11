//! The calls into Direct3D 12.

#![allow(unsafe_code)]

mod draw;
mod root_signature;
mod state;

use anyhow::{Context, Result, ensure};
use bake_interface::Stage;
use windows::Win32::Graphics::Direct3D::D3D_FEATURE_LEVEL_11_0;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::{
    CreateDXGIFactory1, DXGI_GPU_PREFERENCE_HIGH_PERFORMANCE, IDXGIAdapter1, IDXGIFactory6,
};
use windows::core::Interface;

pub use self::draw::SIZE;
use crate::Shader;
use crate::root::Root;

pub struct Gpu {
    pub name: String,
    device: ID3D12Device5,
    messages: Option<ID3D12InfoQueue>,
}

fn is_ray_stage(stage: Stage) -> bool {
    use Stage::{AnyHit, Callable, ClosestHit, Intersection, Miss, RayGen};
    matches!(stage, RayGen | ClosestHit | AnyHit | Miss | Intersection | Callable)
}

impl Gpu {
    pub fn new(warp: bool, debug_layer: bool) -> Result<Self> {
        // SAFETY: each call writes only to the place that it is lent.
        unsafe {
            if debug_layer {
                let mut layer: Option<ID3D12Debug> = None;
                D3D12GetDebugInterface(&mut layer).ok();
                let cure = "no debug layer; add Windows' optional feature \"Graphics Tools\"";
                layer.context(cure)?.EnableDebugLayer();
            }
            let factory: IDXGIFactory6 = CreateDXGIFactory1()?;
            let adapter: IDXGIAdapter1 = match warp {
                true => factory.EnumWarpAdapter()?,
                false => {
                    factory.EnumAdapterByGpuPreference(0, DXGI_GPU_PREFERENCE_HIGH_PERFORMANCE)?
                }
            };
            let name = String::from_utf16_lossy(&adapter.GetDesc1()?.Description);
            let name = name.split('\0').next().unwrap_or_default().to_owned();
            let mut device: Option<ID3D12Device5> = None;
            D3D12CreateDevice(&adapter, D3D_FEATURE_LEVEL_11_0, &mut device)
                .with_context(|| format!("{name} has no Direct3D 12"))?;
            let device = device.context("no device")?;
            let messages = debug_layer.then(|| device.cast()).transpose()?;
            Ok(Self { name, device, messages })
        }
    }

    /// Why this device cannot be asked for the pipeline, if so.
    pub fn lacks(&self, stages: &[&Shader]) -> Option<String> {
        let rays: D3D12_FEATURE_DATA_D3D12_OPTIONS5 =
            self.ask(D3D12_FEATURE_D3D12_OPTIONS5, Default::default()).unwrap_or_default();
        let meshes: D3D12_FEATURE_DATA_D3D12_OPTIONS7 =
            self.ask(D3D12_FEATURE_D3D12_OPTIONS7, Default::default()).unwrap_or_default();
        let lacked = stages.iter().map(|shader| &shader.reflection).find_map(|reflection| {
            let version = &reflection.host.version;
            let queries = reflection.host.features.iter().any(|it| it == "RaytracingTier1_1");
            match reflection.stage {
                _ if !self.has_shader_model(version) => Some(format!("shader model {version}")),
                _ if queries && rays.RaytracingTier.0 < D3D12_RAYTRACING_TIER_1_1.0 => {
                    Some("ray queries".into())
                }
                Stage::Mesh if meshes.MeshShaderTier.0 == 0 => Some("mesh shaders".into()),
                stage if is_ray_stage(stage) && rays.RaytracingTier.0 == 0 => {
                    Some("ray tracing".into())
                }
                _ => None,
            }
        });
        lacked.map(|what| format!("this device lacks {what}"))
    }

    /// Creates the pipeline, or a collection for a ray tracing stage.
    pub fn check(&self, stages: &[&Shader]) -> Result<()> {
        self.judged(|| {
            let root = self.root_signature(&Root::of(stages.iter().map(|it| &it.reflection)))?;
            match stages {
                [only] if is_ray_stage(only.reflection.stage) => self.collection(only, &root),
                _ => self.pipeline(stages, &root).map(drop),
            }
        })
    }

    /// The runtime answers with the highest model that it has, up to the one that is asked for.
    fn has_shader_model(&self, version: &str) -> bool {
        let Ok(model) = i32::from_str_radix(&version.replace('.', ""), 16) else { return false };
        let asked = D3D12_FEATURE_DATA_SHADER_MODEL { HighestShaderModel: D3D_SHADER_MODEL(model) };
        self.ask(D3D12_FEATURE_SHADER_MODEL, asked)
            .is_some_and(|it| it.HighestShaderModel.0 >= model)
    }

    fn ask<T: Copy>(&self, feature: D3D12_FEATURE, mut data: T) -> Option<T> {
        // SAFETY: `data` is plain numbers, and the runtime is told its size.
        let asked = unsafe {
            self.device.CheckFeatureSupport(feature, (&raw mut data).cast(), size_of::<T>() as u32)
        };
        asked.ok().map(|()| data)
    }

    /// An error from the debug layer fails `work`, even if each call succeeds.
    fn judged<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.take_errors()?;
        let result = work();
        let errors = self.take_errors()?;
        ensure!(errors.is_empty(), "{}", errors.join("\n    "));
        result
    }

    fn take_errors(&self) -> Result<Vec<String>> {
        let Some(queue) = &self.messages else { return Ok(Vec::new()) };
        let mut errors = Vec::new();
        // SAFETY: each message is written to aligned memory of the size that the queue asked for,
        // and its text lies in that memory.
        unsafe {
            for index in 0..queue.GetNumStoredMessages() {
                let mut size = 0;
                queue.GetMessage(index, None, &mut size)?;
                let mut memory = vec![0_u64; size.div_ceil(8)];
                let message = memory.as_mut_ptr().cast::<D3D12_MESSAGE>();
                queue.GetMessage(index, Some(message), &mut size)?;
                if (*message).Severity.0 <= D3D12_MESSAGE_SEVERITY_ERROR.0 {
                    let text = std::ffi::CStr::from_ptr((*message).pDescription.cast());
                    errors.push(text.to_string_lossy().into_owned());
                }
            }
            queue.ClearStoredMessages();
        }
        Ok(errors)
    }
}
