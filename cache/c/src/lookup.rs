//! Finding a shader, and asking a watcher for one that is not baked yet.

use std::ffi::c_char;
use std::ptr::null_mut;
use std::time::Duration;

use bake_cache::{Shader, Target};

use crate::library::{BakeChoice, BakeLibrary, BakeTarget, TARGETS};
use crate::shader::BakeShader;
use crate::status::{BakeStatus, Failure, guarded};
use crate::text::{cleared, list, required, text};

/// Checks the arguments that name an output, and hands `how`'s shader to the caller.
unsafe fn look_up(
    [name, entry]: [*const c_char; 2],
    (variant, variant_count): (*const BakeChoice, usize),
    target: BakeTarget,
    shader: *mut *mut BakeShader,
    how: impl FnOnce(&str, &str, &[(&str, &str)], Target) -> Result<Option<Shader>, Failure>,
) -> BakeStatus {
    guarded(|| unsafe {
        let result = cleared(shader, null_mut(), "shader")?;
        let choices = list(variant, variant_count, "variant")?.iter();
        let choices = choices.map(|it| Ok((text(it.axis, "axis")?, text(it.value, "value")?)));
        let variant = choices.collect::<Result<Vec<_>, Failure>>()?;
        let target = TARGETS.iter().find(|it| it.0 == target);
        let target = target.ok_or_else(|| Failure::bad("target", "not a target"))?.1;
        if let Some(found) = how(text(name, "name")?, text(entry, "entry")?, &variant, target)? {
            *result = Box::into_raw(Box::new(BakeShader::new(found)));
        }
        Ok(())
    })
}

/// Unpacks one output, for `bake_shader_free` to free. An axis that `variant` leaves out has its default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_find(
    library: *const BakeLibrary,
    name: *const c_char,
    entry: *const c_char,
    variant: *const BakeChoice,
    variant_count: usize,
    target: BakeTarget,
    shader: *mut *mut BakeShader,
) -> BakeStatus {
    unsafe {
        look_up(
            [name, entry],
            (variant, variant_count),
            target,
            shader,
            |name, entry, variant, target| {
                Ok(Some(
                    required(library.as_ref(), "library")?
                        .library
                        .find(name, entry, variant, target)?,
                ))
            },
        )
    }
}

/// As `bake_library_find`, but a variant that is not baked yet is asked of `bake watch --on-demand`.
/// The result is then `BAKE_OK` and a null shader, and a later poll lists it as added or as failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_request(
    library: *const BakeLibrary,
    name: *const c_char,
    entry: *const c_char,
    variant: *const BakeChoice,
    variant_count: usize,
    target: BakeTarget,
    shader: *mut *mut BakeShader,
) -> BakeStatus {
    unsafe {
        look_up(
            [name, entry],
            (variant, variant_count),
            target,
            shader,
            |name, entry, variant, target| {
                Ok(required(library.as_ref(), "library")?
                    .library
                    .request(name, entry, variant, target)?)
            },
        )
    }
}

/// Requests an output, and blocks until it is there or has failed, or for `milliseconds`. No other
/// thread may use the library meanwhile. Poll before the next draw, since other shaders may have changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_library_wait(
    library: *mut BakeLibrary,
    name: *const c_char,
    entry: *const c_char,
    variant: *const BakeChoice,
    variant_count: usize,
    target: BakeTarget,
    milliseconds: u32,
    shader: *mut *mut BakeShader,
) -> BakeStatus {
    let timeout = Duration::from_millis(milliseconds.into());
    unsafe {
        look_up(
            [name, entry],
            (variant, variant_count),
            target,
            shader,
            |name, entry, variant, target| {
                let library = &mut required(library.as_mut(), "library")?.library;
                Ok(Some(library.wait(name, entry, variant, target, timeout)?))
            },
        )
    }
}
