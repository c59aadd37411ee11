//! Loads vkd3d and opens its device.

use bake_judges::{Missing, Vkd3d, find};
use libloading::Library;

use super::com::{CreateDevice, Device, Interface, Queue};
use super::hlsl::Compiler;
use crate::error::{Error, Result};

const FEATURE_LEVEL_11_0: u32 = 0xb000;

pub struct Gpu {
    pub(super) queue: Queue,
    pub(super) device: Device,
    pub(super) compiler: Compiler,
    pub(super) vkd3d: Vkd3d,
    /// It is last, so that it is unloaded after its objects are released.
    _library: Library,
}

impl From<Missing> for Error {
    fn from(missing: Missing) -> Self {
        Self::Direct3d(missing.to_string())
    }
}

impl Gpu {
    /// This process must have started through the loader of vkd3d's suite.
    pub fn open() -> Result<Self> {
        let (vkd3d, compiler) = (find::vkd3d()?, Compiler::load(find::dxc()?)?);
        let unloadable = |error: libloading::Error| Error::Direct3d(error.to_string());
        unsafe {
            let library = Library::new(vkd3d.suite.library("libvkd3d-utils.so.1"));
            let library = library.map_err(unloadable)?;
            let create = *library.get::<CreateDevice>(b"D3D12CreateDevice").map_err(unloadable)?;
            let device = Device::create("a device", |id, out| {
                create(std::ptr::null(), FEATURE_LEVEL_11_0, id, out)
            })?;
            let queue =
                Queue::create("a queue", |id, out| device.CreateCommandQueue(&[0; 4], id, out))?;
            Ok(Self { queue, device, compiler, vkd3d, _library: library })
        }
    }
}
