//! One output.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null;
use std::sync::OnceLock;

use bake_cache::{Reflection, Shader};

use crate::reflection::BakeReflection;
use crate::status::{Failure, guarded};
use crate::text::{Arena, c_string, list, required};

/// The code and reflection of one output. All that its functions give is valid until it is freed.
pub struct BakeShader {
    pub(crate) shader: Shader,
    entry_point: CString,
    hash: [u8; 32],
    reflection: OnceLock<(BakeReflection, Arena)>,
}

impl BakeShader {
    pub(crate) fn new(shader: Shader) -> Self {
        let (entry_point, hash) = (c_string(shader.entry_point()), shader.hash());
        Self { shader, entry_point, hash, reflection: OnceLock::new() }
    }
}

/// A SPIR-V module, a DXIL container or MSL text, aligned to four bytes. Text has no final zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_shader_code(shader: *const BakeShader) -> *const c_void {
    unsafe { shader.as_ref() }.map_or(null(), |it| it.shader.code().as_ptr().cast())
}

/// The code's size in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_shader_size(shader: *const BakeShader) -> usize {
    unsafe { shader.as_ref() }.map_or(0, |it| it.shader.code().len())
}

/// The entry point's name in the code, to give to the graphics API.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_shader_entry_point(shader: *const BakeShader) -> *const c_char {
    unsafe { shader.as_ref() }.map_or(null(), |it| it.entry_point.as_ptr())
}

/// The 32 bytes of the code's BLAKE3 hash.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_shader_hash(shader: *const BakeShader) -> *const u8 {
    unsafe { shader.as_ref() }.map_or(null(), |it| it.hash.as_ptr())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_shader_reflection(
    shader: *const BakeShader,
) -> *const BakeReflection {
    let mut found = null();
    if let Some(BakeShader { shader, reflection, .. }) = unsafe { shader.as_ref() } {
        guarded(|| {
            found =
                &raw const reflection.get_or_init(|| BakeReflection::new(shader.reflection())).0;
            Ok(())
        });
    }
    found
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bake_shader_free(shader: *mut BakeShader) {
    if !shader.is_null() {
        drop(unsafe { Box::from_raw(shader) });
    }
}

pub(crate) unsafe fn reflections<'a>(
    shaders: *const *const BakeShader,
    count: usize,
) -> Result<Vec<&'a Reflection>, Failure> {
    let reflection = |shader: &*const BakeShader| {
        Ok(required(unsafe { shader.as_ref() }, "shader")?.shader.reflection())
    };
    unsafe { list(shaders, count, "shaders") }?.iter().map(reflection).collect()
}
