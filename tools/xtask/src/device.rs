//! The options that choose where shaders run, and how many run at once.

use std::num::NonZero;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use bake_judges::find;
use bake_runner::Workers;

#[derive(clap::Args)]
pub struct Options {
    /// Run on the system's Vulkan device whose name contains this, not on lavapipe
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Run without the validation layer
    #[arg(long)]
    no_validation: bool,
    /// The seconds that one shader may take to run [default: 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// How many shaders to bake, and to run, at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

impl Options {
    pub fn is_default(&self) -> bool {
        self.device.is_none()
            && !self.no_validation
            && self.timeout.is_none()
            && self.jobs.is_none()
    }

    pub fn jobs(&self) -> usize {
        self.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    pub fn workers(&self) -> Result<Workers> {
        let lavapipe = self.device.is_none().then(find::vulkan).transpose()?;
        let options = bake_runner::Options {
            // Any loader finds the system's drivers, unless it is led to lavapipe.
            loader: find::vulkan().ok().map(|vulkan| vulkan.loader),
            device: self.device.clone(),
            validation: !self.no_validation,
            readback: Some(find::dxil_readback()?),
            timeout: Duration::from_secs(self.timeout.unwrap_or(60).into()),
            vkd3d: false,
        };
        Ok(Workers::start(self.jobs(), &options, lavapipe.as_ref())?)
    }
}
