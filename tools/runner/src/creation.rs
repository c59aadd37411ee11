//! Creates pipelines as a host would that trusts the loader's `Requirements` and `PipelineLayout`.

use bake_cache::HostError;
use bake_cache::vulkan::{PipelineLayout, Requirements};

use crate::error::{Error, Result, unsupported};
use crate::plan::bare::BarePipeline;
use crate::vulkan::Gpu;
use crate::{Registry, Runner, Shader};

/// Most shaders need the same few things, and a device is slow to open.
const MOST_DEVICES: usize = 8;

#[derive(Default)]
pub struct BareDevices {
    registry: Option<Registry>,
    /// The one that was used last is at the end.
    open: Vec<(Requirements, Gpu)>,
}

fn refused(error: HostError) -> Error {
    Error::Input(error.to_string())
}

impl Runner {
    /// Creates one pipeline of these SPIR-V shaders, on an instance and a device that have only what
    /// their `Requirements` list. Idle stages stand in for those that are missing.
    pub fn create(&mut self, shaders: &[Shader]) -> Result<()> {
        let needs = Requirements::new(shaders.iter().map(|it| &it.reflection)).map_err(refused)?;
        if let Some(name) = needs.unknown.first() {
            return unsupported(format!("it, since the loader does not know {name}"));
        }
        let layout = PipelineLayout::new(shaders.iter().map(|it| &it.reflection));
        self.create_with(shaders, &needs, &layout.map_err(refused)?)
    }

    /// The same with other needs or another layout, to show that less is refused.
    pub fn create_with(
        &mut self,
        shaders: &[Shader],
        needs: &Requirements,
        layout: &PipelineLayout,
    ) -> Result<()> {
        let (pipeline, BareDevices { registry, open }) =
            (BarePipeline::new(shaders)?, &mut self.bare);
        let needs = &mut needs.clone();
        needs.features.extend(pipeline.partners_feature);
        let registry = match registry {
            Some(registry) => registry,
            None => registry.insert(Registry::load()?),
        };
        let device = match open.iter().position(|(own, _)| own == needs) {
            Some(at) => open.remove(at),
            None => (needs.clone(), self.gpu.bare(&self.options, needs, registry)?),
        };
        open.drain(..open.len().saturating_sub(MOST_DEVICES - 1));
        open.push_mut(device).1.create(&pipeline, layout)
    }
}
