//! Compiles partner stages with DXC.

use std::path::PathBuf;

use hassle_rs::{Dxc, DxcCompiler, DxcLibrary, HassleError};

use crate::error::{Error, Result};

// hassle-rs calls the registry's functions through the `com` crate, which does not link them.
#[cfg(windows)]
#[link(name = "advapi32")]
unsafe extern "system" {}

pub struct Compiler {
    compiler: DxcCompiler,
    library: DxcLibrary,
    /// It is last, so that it is unloaded after its objects are released.
    _dxc: Dxc,
}

impl From<HassleError> for Error {
    fn from(error: HassleError) -> Self {
        Self::Direct3d(format!("DXC: {error}"))
    }
}

impl Compiler {
    pub fn load(path: PathBuf) -> Result<Self> {
        let dxc = Dxc::new(Some(path))?;
        Ok(Self { compiler: dxc.create_compiler()?, library: dxc.create_library()?, _dxc: dxc })
    }

    /// The entry point is `main`.
    pub fn vertex_shader(&self, source: &str) -> Result<Vec<u8>> {
        let blob = self.library.create_blob_with_encoding_from_str(source)?;
        match self.compiler.compile(&blob, "generated.hlsl", "main", "vs_6_0", &[], None, &[]) {
            Ok(done) => {
                // DXC signs only with a second library, and Direct3D refuses what is not signed.
                let mut container = done.get_result()?.to_vec();
                hassle_rs::fake_sign_dxil_in_place(&mut container);
                Ok(container)
            }
            Err((done, _)) => {
                let said = self.library.get_blob_as_string(&done.get_error_buffer()?.into())?;
                Err(Error::Direct3d(format!("DXC: {said}")))
            }
        }
    }
}
