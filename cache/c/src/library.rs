//! Opening a cache or an archive, and mounting patches.

use std::ffi::{c_char, c_void};
use std::fs::File;
use std::ptr::null_mut;

use bake_cache::{Library, Target};

use crate::status::{BAKE_IO, BakeStatus, Failure, guarded};
use crate::text::{Arena, cleared, list, required, text};

pub type BakeTarget = u32;
pub const BAKE_SPIRV: BakeTarget = 0;
pub const BAKE_DXIL: BakeTarget = 1;
pub const BAKE_MSL: BakeTarget = 2;

pub(crate) const TARGETS: [(BakeTarget, Target); 3] =
    [(BAKE_SPIRV, Target::Spirv), (BAKE_DXIL, Target::Dxil), (BAKE_MSL, Target::Msl)];

/// An open cache or archive.
pub struct BakeLibrary {
    pub(crate) library: Library,
    /// These own the last results of `bake_library_outputs` and `bake_library_poll`.
    pub(crate) listed: Arena,
    pub(crate) polled: Arena,
}

/// A variant's value for one axis.
#[repr(C)]
pub struct BakeChoice {
    pub axis: *const c_char,
    pub value: *const c_char,
}

unsafe fn open(
    result: *mut *mut BakeLibrary,
    how: impl FnOnce() -> Result<Library, Failure>,
) -> BakeStatus {
    guarded(|| {
        let result = unsafe { cleared(result, null_mut(), "library") }?;
        let (listed, polled) = Default::default();
        *result = Box::into_raw(Box::new(BakeLibrary { library: how()?, listed, polled }));
        Ok(())
    })
}

unsafe fn with_library(
    library: *mut BakeLibrary,
    body: impl FnOnce(&mut Library) -> Result<(), Failure>,
) -> BakeStatus {
    guarded(|| body(&mut required(unsafe { library.as_mut() }, "library")?.library))
}

/// Opens a `.bake` folder, or maps an archive. That file must not be written to while it is open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_open(
    path: *const c_char,
    library: *mut *mut BakeLibrary,
) -> BakeStatus {
    unsafe { open(library, || Ok(Library::open(text(path, "path")?)?)) }
}

/// Opens an archive in memory. It is not copied, and must stay unchanged until the library is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_open_bytes(
    bytes: *const c_void,
    size: usize,
    library: *mut *mut BakeLibrary,
) -> BakeStatus {
    unsafe { open(library, || Ok(Library::from_bytes(list::<u8>(bytes.cast(), size, "bytes")?)?)) }
}

/// Mounts a patch on the archive that it was made for. After a failure the library is unchanged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_mount(
    library: *mut BakeLibrary,
    path: *const c_char,
) -> BakeStatus {
    unsafe { with_library(library, |library| Ok(library.mount(text(path, "path")?)?)) }
}

/// Mounts a patch that is in memory. It must stay unchanged until the library is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_mount_bytes(
    library: *mut BakeLibrary,
    bytes: *const c_void,
    size: usize,
) -> BakeStatus {
    unsafe {
        with_library(library, |library| {
            Ok(library.mount_bytes(list::<u8>(bytes.cast(), size, "bytes")?)?)
        })
    }
}

/// From now on, appends each variant that is asked for to a log for `bake pack --used`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_record_use(
    library: *mut BakeLibrary,
    path: *const c_char,
) -> BakeStatus {
    let record = |library: &mut Library| {
        let path = unsafe { text(path, "path") }?;
        let log = File::options().create(true).append(true).open(path);
        let log = log.map_err(|error| Failure(BAKE_IO, format!("cannot use {path}: {error}")))?;
        library.record_use(log);
        Ok(())
    };
    unsafe { with_library(library, record) }
}

/// Checks every checksum now. Otherwise each part is checked when it is first read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_verify(library: *const BakeLibrary) -> BakeStatus {
    guarded(|| Ok(required(unsafe { library.as_ref() }, "library")?.library.verify()?))
}

/// Closes a library. The shaders that were found in it stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_close(library: *mut BakeLibrary) {
    if !library.is_null() {
        drop(unsafe { Box::from_raw(library) });
    }
}
