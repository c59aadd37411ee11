//! SPIRV-Tools' validator and optimiser.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use rspirv::spirv::Op;
use spirv_tools::val::{Validator, ValidatorOptions};
use spirv_tools_sys::diagnostics::{MessageLevel, Position};
use spirv_tools_sys::shared::{self, SpirvResult, TargetEnv};
use spirv_tools_sys::{opt, val};

use super::words::{HEADER_WORDS, instructions, is};
use crate::diagnostic::Result;
use crate::{Diagnostic, Version};

/// The validator's reason.
pub struct Invalid(pub String);

pub fn disassemble(words: &[u32]) -> Option<String> {
    use spirv_tools::assembler::{self, Assembler, DisassembleOptions};
    let options = DisassembleOptions { color: false, ..DisassembleOptions::default() };
    assembler::create(Some(TargetEnv::Universal_1_6)).disassemble(words, options).ok()?
}

fn environment(vulkan: Version) -> TargetEnv {
    match vulkan.1 {
        0 => TargetEnv::Vulkan_1_0,
        1 => TargetEnv::Vulkan_1_1,
        2 => TargetEnv::Vulkan_1_2,
        3 => TargetEnv::Vulkan_1_3,
        _ => TargetEnv::Vulkan_1_4,
    }
}

/// The validator's verdict, with its reason.
pub fn judge(words: &[u32], vulkan: Version, options: &ValidatorOptions) -> Result<(), Invalid> {
    let validator = spirv_tools::val::create(Some(environment(vulkan)));
    validator.validate(words, Some(options.clone())).map_err(|error| match error.diagnostic {
        Some(found) => Invalid(format!("{}\n{}", found.message, found.notes).trim_end().into()),
        None => Invalid(error.inner.to_string()),
    })
}

/// Validates quickly: it runs every check, but skips making the friendly names for messages.
pub fn is_plainly_valid(words: &[u32], vulkan: Version) -> bool {
    let binary = shared::Binary { code: words.as_ptr(), size: words.len() };
    // SAFETY: `words` outlives the call, a null diagnostic is allowed, and each object made here is
    // destroyed once, after its last use.
    unsafe {
        let (context, options) =
            (shared::context_create(environment(vulkan)), val::validator_options_create());
        set_friendly_names(options, false);
        let result = val::validate_with_options(context, options, &binary, ptr::null_mut());
        val::validator_options_destroy(options);
        shared::context_destroy(context);
        result == SpirvResult::Success
    }
}

unsafe extern "C" {
    // Parts of SPIRV-Tools' C API that the crate links but does not declare.
    #[link_name = "spvValidatorOptionsSetFriendlyNames"]
    fn set_friendly_names(options: *mut val::ValidatorOptions, are_made: bool);

    #[link_name = "spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface"]
    fn register_passes(
        optimizer: *mut opt::Optimizer,
        flags: *const *const c_char,
        count: usize,
    ) -> bool;
}

extern "C" fn keep_error(
    level: MessageLevel,
    _source: *const c_char,
    _position: *const Position,
    message: *const c_char,
    errors: *mut c_void,
) {
    let is_error =
        matches!(level, MessageLevel::Fatal | MessageLevel::InternalError | MessageLevel::Error);
    if is_error && !message.is_null() {
        // SAFETY: `errors` is the vector that `run_passes` lends for the run, and `message` is a
        // C string for the length of this call.
        let (errors, message) =
            unsafe { (&mut *errors.cast::<Vec<String>>(), CStr::from_ptr(message)) };
        errors.push(message.to_string_lossy().into_owned());
    }
}

/// Runs the passes that `flags` name, as `spirv-opt` spells them, on a valid module. Global ids
/// stay as they are, and so does every variable that the entry point lists.
pub fn run_passes(words: &[u32], vulkan: Version, flags: &[&str]) -> Result<Vec<u32>> {
    let flags: Vec<CString> = flags.iter().filter_map(|&flag| CString::new(flag).ok()).collect();
    let flags: Vec<*const c_char> = flags.iter().map(|flag| flag.as_ptr()).collect();
    let mut errors = Vec::<String>::new();
    // SAFETY: every pointer handed over outlives the calls, and each object made here is
    // destroyed once, after its last use.
    let output = unsafe {
        let optimizer = opt::optimizer_create(environment(vulkan));
        let options = opt::optimizer_options_create();
        opt::optimizer_options_run_validator(options, false);
        let mut binary = ptr::null_mut();
        let succeeded = register_passes(optimizer, flags.as_ptr(), flags.len())
            && opt::optimizer_run(
                optimizer,
                words.as_ptr(),
                words.len(),
                &raw mut binary,
                keep_error,
                (&raw mut errors).cast(),
                options,
            ) == SpirvResult::Success;
        let output =
            succeeded.then(|| std::slice::from_raw_parts((*binary).code, (*binary).size).to_vec());
        shared::binary_destroy(binary);
        opt::optimizer_options_destroy(options);
        opt::optimizer_destroy(optimizer);
        output
    };
    output.map(without_overlong_constants).ok_or_else(|| {
        Diagnostic::error(format!("the SPIR-V optimiser failed: {}", errors.join("; "))).into()
    })
}

/// SPIRV-Tools starts to fold a `mix` of 16-bit constants with a 64-bit one, gives up, and leaves
/// that constant behind, unused and too long for its type.
fn without_overlong_constants(words: Vec<u32>) -> Vec<u32> {
    let declarations = || instructions(&words).take_while(|inst| !is(inst, Op::Function));
    let halves = declarations().filter(|inst| is(inst, Op::TypeFloat) && inst.get(2) == Some(&16));
    let halves = Vec::from_iter(halves.map(|inst| inst[1]));
    let is_overlong =
        |inst: &[u32]| is(inst, Op::Constant) && inst.len() > 4 && halves.contains(&inst[1]);
    if !declarations().any(is_overlong) {
        return words;
    }
    let kept = instructions(&words).filter(|inst| !is_overlong(inst)).flatten();
    words[..HEADER_WORDS].iter().chain(kept).copied().collect()
}
