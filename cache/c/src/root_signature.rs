//! Direct3D 12's root signature.

use std::ffi::c_void;
use std::ptr::{null_mut, slice_from_raw_parts_mut};

use bake_cache::d3d12::RootSignature;

use crate::shader::{BakeShader, reflections};
use crate::status::{BAKE_INCOMPATIBLE, BakeStatus, Failure, guarded};
use crate::text::cleared;

/// A serialised root signature, for `ID3D12Device::CreateRootSignature`.
#[repr(C)]
pub struct BakeRootSignature {
    pub bytes: *const c_void,
    pub size: usize,
}

/// Makes the root signature that serves all of these DXIL shaders, for `bake_root_signature_free` to
/// free. `bake layout --root-signature` shows the order of its parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_root_signature_new(
    shaders: *const *const BakeShader,
    count: usize,
    signature: *mut *mut BakeRootSignature,
) -> BakeStatus {
    guarded(|| {
        let result = unsafe { cleared(signature, null_mut(), "signature") }?;
        let made = RootSignature::new(unsafe { reflections(shaders, count) }?);
        let made = made.map_err(|error| Failure(BAKE_INCOMPATIBLE, error.to_string()))?;
        let bytes = Box::into_raw(made.to_bytes().into_boxed_slice());
        let signature = BakeRootSignature { bytes: bytes.cast(), size: bytes.len() };
        *result = Box::into_raw(Box::new(signature));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_root_signature_free(signature: *mut BakeRootSignature) {
    if !signature.is_null() {
        let BakeRootSignature { bytes, size } = *unsafe { Box::from_raw(signature) };
        drop(unsafe { Box::from_raw(slice_from_raw_parts_mut(bytes as *mut u8, size)) });
    }
}
