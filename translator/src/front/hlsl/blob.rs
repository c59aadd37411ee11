//! The size of one of DXC's blobs, which hassle-rs does not give.

#![allow(unsafe_code)]

use std::ffi::c_void;

use hassle_rs::DxcBlob;

/// The methods of `IDxcBlob`.
#[repr(C)]
struct Methods {
    /// Those of `IUnknown`, and `GetBufferPointer`.
    earlier: [*const c_void; 4],
    size: unsafe extern "system" fn(*const *const Methods) -> usize,
}

const _: () = assert!(size_of::<DxcBlob>() == size_of::<*const c_void>());

/// An empty blob's pointer is null. hassle-rs makes a slice of it, which aborts a debug build.
pub(super) fn is_empty(blob: &DxcBlob) -> bool {
    // SAFETY: a `DxcBlob` is just a pointer to an `IDxcBlob`, which it keeps alive, and which starts
    // with a pointer to its methods.
    unsafe {
        let object: *const *const Methods = std::mem::transmute_copy(blob);
        ((**object).size)(object) == 0
    }
}
