//! SPIRV-Tools' validator and optimiser.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use bake_interface::Scalar;
use rspirv::binary::Assemble;
use rspirv::dr::{Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op};
use spirv_tools::val::{Validator, ValidatorOptions};
use spirv_tools_sys::diagnostics::{MessageLevel, Position};
use spirv_tools_sys::shared::{self, SpirvResult, TargetEnv};
use spirv_tools_sys::{opt, val};

use super::words::{HEADER_WORDS, instructions, is};
use super::{Inst, Shape, Spirv, literal};
use crate::diagnostic::Result;
use crate::passes::matrix_padding;
use crate::{Diagnostic, Version};

/// What a valid module asks of the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Validity {
    pub scalar_block_layout: bool,
}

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

fn check(words: &[u32], vulkan: Version, options: ValidatorOptions) -> Result<(), Invalid> {
    let validator = spirv_tools::val::create(Some(environment(vulkan)));
    let verdict = |words: &[u32]| {
        validator.validate(words, Some(options.clone())).map_err(|error| match error.diagnostic {
            Some(found) => Invalid(format!("{}\n{}", found.message, found.notes).trim_end().into()),
            None => Invalid(error.inner.to_string()),
        })
    };
    let verdict = |words: &[u32]| {
        verdict(words).or_else(|invalid| match invalid.0.contains("an array of booleans") {
            true => verdict(&without_primitive_builtins(words).ok_or(invalid)?),
            false => Err(invalid),
        })
    };
    verdict(words).or_else(|invalid| match options.scalar_block_layout {
        true if invalid.0.contains("overlaps previous") => {
            verdict(&without_matrix_padding(words).ok_or(invalid)?)
        }
        _ => Err(invalid),
    })
}

/// A member may lie in a matrix's padding until the SPIR-V back end, which makes this same change.
fn without_matrix_padding(words: &[u32]) -> Option<Vec<u32>> {
    let mut spirv = Spirv::load(words).ok()?;
    matrix_padding::run(&mut spirv).ok()?.then(|| spirv.words())
}

/// With mesh shading declared, this validator wants each of these built-ins to be a mesh's array of
/// signed integers. Vulkan also allows unsigned ones, as HLSL's are, and a fragment's inputs. So it
/// is shown them as plain varyings.
fn without_primitive_builtins(words: &[u32]) -> Option<Vec<u32>> {
    use BuiltIn::{Layer, PrimitiveId, PrimitiveShadingRateKHR, ViewportIndex};
    let spirv = Spirv::load(words).ok()?;
    let mut module = Module::clone(&spirv);
    for (inst, location) in module.annotations.iter_mut().zip(1000..) {
        let ty = spirv.innermost(spirv.content_type(inst.id_at(0)));
        if matches!(spirv.shape(ty), Shape::Scalar(Scalar::I32 | Scalar::U32))
            && let [_, kind, value] = &mut inst.operands[..]
            && let Operand::BuiltIn(PrimitiveId | Layer | ViewportIndex | PrimitiveShadingRateKHR) =
                value
        {
            (*kind, *value) = (Decoration::Location.into(), literal(location));
        }
    }
    Some(module.assemble())
}

pub fn validate(words: &[u32], vulkan: Version) -> Result<Validity, Invalid> {
    if is_plainly_valid(words, vulkan) || check(words, vulkan, ValidatorOptions::default()).is_ok()
    {
        return Ok(Validity::default());
    }
    check(words, vulkan, ValidatorOptions { scalar_block_layout: true, ..Default::default() })?;
    Ok(Validity { scalar_block_layout: true })
}

/// Every check of the validator's, without the names that it first makes up for its messages.
fn is_plainly_valid(words: &[u32], vulkan: Version) -> bool {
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

/// Whether the optimiser may be given this output of an HLSL compiler, to make it valid.
pub fn is_legal_hlsl(words: &[u32], vulkan: Version) -> Result<(), Invalid> {
    let options = ValidatorOptions {
        before_legalization: true,
        scalar_block_layout: true,
        ..Default::default()
    };
    check(words, vulkan, options)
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
