//! The two ways to give SPIR-V to wgpu.

use anyhow::{Result, bail};
use bake_cache::Shader;

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// wgpu checks the code, and translates it for any back end.
    Naga,
    /// The Vulkan driver gets the code as it was baked.
    Passthrough,
}

impl Route {
    pub fn features(self) -> wgpu::Features {
        match self {
            Self::Naga => wgpu::Features::empty(),
            Self::Passthrough => wgpu::Features::PASSTHROUGH_SHADERS,
        }
    }

    pub async fn module(
        self,
        device: &wgpu::Device,
        shader: &Shader,
    ) -> Result<wgpu::ShaderModule> {
        let errors = device.push_error_scope(wgpu::ErrorFilter::Validation);
        let module = match self {
            Self::Naga => device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: Some(shader.entry_point()),
                source: wgpu::ShaderSource::SpirV(shader.words().into()),
            }),
            Self::Passthrough => passthrough(device, shader),
        };
        if let Some(error) = errors.pop().await {
            // The error itself does not say what naga found.
            let messages = module.get_compilation_info().await.messages;
            bail!("{error}{}", String::from_iter(messages.into_iter().map(|said| said.message)));
        }
        Ok(module)
    }
}

#[allow(unsafe_code)]
fn passthrough(device: &wgpu::Device, shader: &Shader) -> wgpu::ShaderModule {
    let entry_points = [wgpu::PassthroughShaderEntryPoint {
        name: shader.entry_point().into(),
        workgroup_size: shader.reflection().workgroup_size.unwrap_or_default().into(),
    }];
    let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
        label: Some(shader.entry_point()),
        entry_points: entry_points[..].into(),
        spirv: Some(shader.words().into()),
        ..Default::default()
    };
    // SAFETY: bake validates the SPIR-V that it writes, and the pipeline's layout is made from its
    // reflection. The shaders must need no Vulkan feature that wgpu leaves off.
    unsafe { device.create_shader_module_passthrough(descriptor) }
}
