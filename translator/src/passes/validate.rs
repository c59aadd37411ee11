//! Validates a module, and makes up for the cases in which the validator is stricter than Vulkan.

use bake_interface::Scalar;
use rspirv::binary::Assemble;
use rspirv::dr::{Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration};
use spirv_tools::val::ValidatorOptions;

use super::matrix_padding;
use crate::Version;
use crate::products::Validity;
use crate::spirv::{Inst, Invalid, Shape, Spirv, is_plainly_valid, judge, literal};

pub fn validate(words: &[u32], vulkan: Version) -> Result<Validity, Invalid> {
    if is_plainly_valid(words, vulkan) || check(words, vulkan, &Default::default()).is_ok() {
        return Ok(Validity::default());
    }
    check(words, vulkan, &ValidatorOptions { scalar_block_layout: true, ..Default::default() })?;
    Ok(Validity { scalar_block_layout: true })
}

/// Passes a module that is valid but for its copies of resources, which the legaliser removes.
pub fn validate_before_legalising(words: &[u32], vulkan: Version) -> Result<(), Invalid> {
    let options = ValidatorOptions { before_legalization: true, ..Default::default() };
    check(words, vulkan, &ValidatorOptions { scalar_block_layout: true, ..options })
}

fn check(words: &[u32], vulkan: Version, options: &ValidatorOptions) -> Result<(), Invalid> {
    let verdict = |words: &[u32]| match judge(words, vulkan, options) {
        Err(invalid) if invalid.0.contains("an array of booleans") => {
            judge(&without_primitive_builtins(words).ok_or(invalid)?, vulkan, options)
        }
        other => other,
    };
    match verdict(words) {
        Err(invalid) if options.scalar_block_layout && invalid.0.contains("overlaps previous") => {
            verdict(&without_matrix_padding(words).ok_or(invalid)?)
        }
        other => other,
    }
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
