//! Runs baked shaders on Vulkan, vkd3d or the CPU and returns their buffers and pixels.
//!
//! The runner is a host that knows only the reflection. `plan` turns that into a `job` of plain
//! data, with the help of `spirv` for varyings, and `vulkan` carries the job out. DXIL is either
//! turned back into SPIR-V first, by the `dxil-readback` program, or given to `d3d12` as it is.
//! `metal` compiles MSL for the CPU.

#![deny(missing_docs)]

mod creation;
#[allow(unsafe_code)]
mod d3d12;
mod data;
mod error;
mod format;
mod job;
mod metal;
mod number;
mod outcome;
mod plan;
mod registry;
mod shader;
mod spirv;
mod tessellation;
#[allow(unsafe_code)]
mod vulkan;
mod worker;
mod workers;

use std::path::PathBuf;
use std::time::Duration;

use bake_interface::{Stage, Target};
pub use data::{Address, Contents, Data, Filter, HeapView};
pub use error::Error;
pub use number::Number;
pub use outcome::{Difference, Outcome, Output, Tolerance};
pub use registry::Registry;
use serde::{Deserialize, Serialize};
pub use shader::Shader;
pub use tessellation::DomainPoint;
pub use worker::{Subject, Worker, serve};
pub use workers::Workers;

/// What a caller may need to know of the device.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Device {
    /// The name that its driver gives.
    pub name: String,
    /// The lanes of a wave.
    pub wave_width: u32,
}

/// Which device to run on, and with which tools.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// The Vulkan loader's library, if it is not the system's.
    pub loader: Option<PathBuf>,
    /// Part of the device's name. Without it, a software device is preferred.
    pub device: Option<String>,
    /// Whether to run under the validation layer, which must then be installed.
    pub validation: bool,
    /// The `dxil-readback` program, without which DXIL cannot run on Vulkan.
    pub readback: Option<PathBuf>,
    /// Whether DXIL runs on vkd3d's Direct3D 12 instead. Only a [`Worker`] can load that.
    pub vkd3d: bool,
    /// How long a shader may run.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let timeout = Duration::from_secs(60);
        Self { loader: None, device: None, validation: true, readback: None, vkd3d: false, timeout }
    }
}

/// An open device. A driver's crash takes the process with it, so a [`Worker`] keeps
/// this in a process of its own.
pub struct Runner {
    gpu: vulkan::Gpu,
    direct3d: Option<d3d12::Gpu>,
    metal: metal::Cpu,
    bare: creation::BareDevices,
    options: Options,
}

impl Runner {
    /// Opens a Vulkan 1.3 device with every feature that it has.
    pub fn open(options: Options) -> Result<Self, Error> {
        let gpu = vulkan::Gpu::open(&options)?;
        let direct3d = options.vkd3d.then(d3d12::Gpu::open).transpose()?;
        let metal = metal::Cpu::new(gpu.wave_width, options.timeout);
        Ok(Self { metal, bare: Default::default(), gpu, direct3d, options })
    }

    /// The device's name.
    pub fn device(&self) -> &str {
        &self.gpu.name
    }

    /// The lanes of one of its waves.
    pub fn wave_width(&self) -> u32 {
        self.gpu.wave_width
    }

    /// Runs a shader once. After [`Error::Hung`] the device is of no further use.
    pub fn run(&mut self, shader: &Shader, data: &Data) -> Result<Outcome, Error> {
        if let Some(gpu) = self.direct3d_for(shader) {
            return run_on_direct3d(gpu, None, shader, data);
        }
        if shader.reflection.target == Target::Msl {
            let (plan, pass) = plan::Plan::metal(shader, data)?;
            return Ok(plan.outcome(&self.metal.execute(&plan.job, &[pass])?));
        }
        let program = shader::Program::new(shader, &self.options)?;
        let plan = plan::Plan::new(&shader.reflection, &program, data)?;
        let buffers = self.gpu.execute(&plan.job, self.options.timeout)?;
        Ok(plan.outcome(&buffers))
    }

    /// Runs a hull shader and its domain shader together. The outputs are the domain shader's,
    /// for each vertex of each primitive that the tessellator makes.
    pub fn run_pair(
        &mut self,
        hull: &Shader,
        domain: &Shader,
        data: &Data,
    ) -> Result<Outcome, Error> {
        if [hull, domain].map(|it| it.reflection.stage) != [Stage::TessControl, Stage::TessEval] {
            return Err(Error::Input("a pair is a hull shader, then a domain shader".into()));
        }
        if let Some(gpu) = self.direct3d_for(domain) {
            return run_on_direct3d(gpu, Some(hull), domain, data);
        }
        let program = |shader| shader::Program::new(shader, &self.options);
        let pair = [(&hull.reflection, &program(hull)?), (&domain.reflection, &program(domain)?)];
        let plan = plan::Plan::pair(pair, data)?;
        Ok(plan.outcome(&self.gpu.execute(&plan.job, self.options.timeout)?))
    }

    fn direct3d_for(&self, shader: &Shader) -> Option<&d3d12::Gpu> {
        self.direct3d.as_ref().filter(|_| shader.reflection.target == Target::Dxil)
    }
}

fn run_on_direct3d(
    gpu: &d3d12::Gpu,
    hull: Option<&Shader>,
    last: &Shader,
    data: &Data,
) -> Result<Outcome, Error> {
    let (plan, pass) = plan::Plan::direct3d(hull, last, data)?;
    Ok(plan.outcome(&gpu.execute(&plan.job, &pass)?))
}
