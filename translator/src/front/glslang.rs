//! A safe face on glslang's C API.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Once;

use bake_interface::{Language, Stage};
use glslang_sys as sys;
use sys::glslang_messages_t as Messages;

use super::includes::Loader;
use super::limits::LIMITS;
use super::messages::Run;
use super::prelude::{self, Reading};
use crate::Version;

/// The library's own version number is stale in this build of it.
pub(super) const NAME: &str = "glslang 16.6.0";

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub text: &'a str,
    /// Directives that come before the text.
    pub preamble: &'a str,
    pub language: Language,
    pub stage: Stage,
    /// 1.0 to 1.4.
    pub vulkan: Version,
    pub hlsl_16bit_types: bool,
}

impl Job<'_> {
    pub fn preprocess(&self, loader: &mut Loader) -> Run<String> {
        self.with_tables(Reading::Source, || self.run_preprocessor(loader))
    }

    /// Compiles a text with no includes. `entry` names the entry point in the SPIR-V, and for
    /// HLSL in the source too.
    pub fn compile(&self, entry: &str, lines: bool) -> Run<Vec<u32>> {
        self.with_tables(Reading::Preprocessed, || self.run_compiler(entry, lines))
    }

    fn with_tables<T>(&self, of_glsl: Reading, call: impl FnOnce() -> T) -> T {
        static START: Once = Once::new();
        // SAFETY: it has no preconditions.
        START.call_once(|| _ = unsafe { sys::glslang_initialize_process() });
        // SAFETY: glslang's objects live only inside a `call`, and none runs meanwhile.
        let drop_tables = || unsafe {
            sys::glslang_finalize_process();
            sys::glslang_initialize_process();
        };
        let reading = if self.language == Language::Glsl { of_glsl } else { Reading::Hlsl };
        prelude::with_tables(reading, [self.preamble, self.text], drop_tables, call)
    }

    fn run_preprocessor(&self, loader: &mut Loader) -> Run<String> {
        let mut includer = Includer { loader, strings: Vec::new(), result: None };
        let mut shader = ShaderObject::new(self);
        shader.input.callbacks.include_system = Some(include);
        shader.input.callbacks_ctx = (&raw mut includer).cast();
        // SAFETY: the shader is live, and `includer` outlives the call that uses it.
        unsafe {
            let done = sys::glslang_shader_preprocess(shader.raw, &*shader.input) != 0;
            Run {
                value: done.then(|| string(sys::glslang_shader_get_preprocessed_code(shader.raw))),
                log: string(sys::glslang_shader_get_info_log(shader.raw)),
            }
        }
    }

    fn run_compiler(&self, entry: &str, lines: bool) -> Run<Vec<u32>> {
        let entry = c_string(entry);
        let shader = ShaderObject::new(self);
        let program = Program::new();
        let mut options = sys::glslang_spv_options_t {
            generate_debug_info: lines,
            strip_debug_info: false,
            disable_optimizer: true,
            optimize_size: false,
            optimize_performance: false,
            disassemble: false,
            validate: false,
            emit_nonsemantic_shader_debug_info: false,
            emit_nonsemantic_shader_debug_source: false,
            compile_only: false,
            optimize_allow_expanded_id_bound: false,
            compiler_signature: null(),
            command_line_arguments: null(),
            current_working_directory: null(),
        };
        // SAFETY: the shader, the program and the strings are live throughout, and the program is
        // dropped before the shader that it refers to. Code is generated only after a good link.
        unsafe {
            sys::glslang_shader_set_entry_point(shader.raw, entry.as_ptr());
            if self.language == Language::Glsl {
                sys::glslang_shader_set_source_entry_point(shader.raw, c"main".as_ptr());
            }
            sys::glslang_shader_set_preprocessed_code(shader.raw, shader.text.as_ptr());
            let parsed = sys::glslang_shader_parse(shader.raw, &*shader.input) != 0;
            let mut log = string(sys::glslang_shader_get_info_log(shader.raw));
            if !parsed {
                return Run { value: None, log };
            }
            sys::glslang_program_add_shader(program.0, shader.raw);
            let linked = sys::glslang_program_link(program.0, shader.input.messages.0) != 0;
            log += &string(sys::glslang_program_get_info_log(program.0));
            if !linked {
                return Run { value: None, log };
            }
            sys::glslang_program_SPIRV_generate_with_options(
                program.0,
                shader.input.stage,
                &raw mut options,
            );
            log += &string(sys::glslang_program_SPIRV_get_messages(program.0));
            let mut words = vec![0; sys::glslang_program_SPIRV_get_size(program.0)];
            sys::glslang_program_SPIRV_get(program.0, words.as_mut_ptr());
            Run { value: Some(words), log }
        }
    }
}

/// A shader and all that it points into.
struct ShaderObject {
    raw: *mut sys::glslang_shader_t,
    input: Box<sys::glslang_input_t>,
    text: CString,
    preamble: CString,
}

impl ShaderObject {
    fn new(job: &Job) -> Self {
        use sys::glslang_target_client_version_t as Client;
        use sys::glslang_target_language_version_t as Spirv;

        let (client_version, target_language_version) = match job.vulkan.1 {
            0 => (Client::Vulkan1_0, Spirv::SPIRV1_0),
            1 => (Client::Vulkan1_1, Spirv::SPIRV1_3),
            2 => (Client::Vulkan1_2, Spirv::SPIRV1_5),
            3 => (Client::Vulkan1_3, Spirv::SPIRV1_6),
            _ => (Client::Vulkan1_4, Spirv::SPIRV1_6),
        };
        let mut messages =
            Messages::SPV_RULES | Messages::VULKAN_RULES | Messages::DISPLAY_ERROR_COLUMN;
        let mut language = sys::glslang_source_t::GLSL;
        if job.language == Language::Hlsl {
            language = sys::glslang_source_t::HLSL;
            messages |= Messages::READ_HLSL | Messages::HLSL_LEGALIZATION;
        }
        if job.hlsl_16bit_types {
            messages |= Messages::HLSL_ENABLE_16BIT_TYPES;
        }
        let text = c_string(job.text);
        let input = Box::new(sys::glslang_input_t {
            language,
            stage: stage(job.stage),
            client: sys::glslang_client_t::Vulkan,
            client_version,
            target_language: sys::glslang_target_language_t::SPIRV,
            target_language_version,
            code: text.as_ptr(),
            default_version: 100,
            default_profile: sys::glslang_profile_t::None,
            force_default_version_and_profile: 0,
            forward_compatible: 0,
            messages,
            resource: &raw const LIMITS,
            callbacks: sys::glsl_include_callbacks_t {
                include_system: None,
                include_local: None,
                free_include_result: None,
            },
            callbacks_ctx: null_mut(),
        });
        let mut shader = Self { raw: null_mut(), input, text, preamble: c_string(job.preamble) };
        // SAFETY: glslang keeps pointers into the input and the strings, which `shader` owns.
        unsafe {
            shader.raw = sys::glslang_shader_create(&*shader.input);
            sys::glslang_shader_set_preamble(shader.raw, shader.preamble.as_ptr());
        }
        shader
    }
}

impl Drop for ShaderObject {
    fn drop(&mut self) {
        // SAFETY: it came from `glslang_shader_create`, and is deleted once.
        unsafe { sys::glslang_shader_delete(self.raw) }
    }
}

struct Program(*mut sys::glslang_program_t);

impl Program {
    fn new() -> Self {
        // SAFETY: it has no preconditions.
        Self(unsafe { sys::glslang_program_create() })
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: it came from `glslang_program_create`, and is deleted once.
        unsafe { sys::glslang_program_delete(self.0) }
    }
}

struct Includer<'a, 'b> {
    loader: &'a mut Loader<'b>,
    /// The texts handed out, which glslang reads until it is done.
    strings: Vec<CString>,
    /// The last answer, whose fields glslang copies at once.
    result: Option<sys::glsl_include_result_t>,
}

unsafe extern "C" fn include(
    context: *mut c_void,
    name: *const c_char,
    _includer: *const c_char,
    _depth: usize,
) -> *mut sys::glsl_include_result_t {
    // SAFETY: `context` is the includer of `Job::preprocess`, and `name` is a C string.
    let (includer, wanted) = unsafe { (&mut *context.cast::<Includer>(), string(name)) };
    let Some(text) = includer.loader.load(&wanted) else { return null_mut() };
    let text = c_string(&text);
    let result = sys::glsl_include_result_t {
        header_name: name,
        header_data: text.as_ptr(),
        header_length: text.count_bytes(),
    };
    includer.strings.push(text);
    includer.result.insert(result)
}

fn stage(stage: Stage) -> sys::glslang_stage_t {
    use sys::glslang_stage_t as Glslang;
    match stage {
        Stage::Fragment => Glslang::Fragment,
        Stage::Compute => Glslang::Compute,
        Stage::Geometry => Glslang::Geometry,
        Stage::TessControl => Glslang::TesselationControl,
        Stage::TessEval => Glslang::TesselationEvaluation,
        Stage::Task => Glslang::Task,
        Stage::Mesh => Glslang::Mesh,
        Stage::RayGen => Glslang::RayGeneration,
        Stage::ClosestHit => Glslang::ClosestHit,
        Stage::AnyHit => Glslang::AnyHit,
        Stage::Miss => Glslang::Miss,
        Stage::Intersection => Glslang::Intersect,
        Stage::Callable => Glslang::Callable,
        _ => Glslang::Vertex,
    }
}

/// Sources, defines and entry names with a zero byte are refused before they come here.
fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// # Safety
/// `text` is null or a C string.
unsafe fn string(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: by this function's contract.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
