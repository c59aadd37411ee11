//! Step 3: from a compiler's module to one valid entry point, with its declared interface.

use bake_interface::Language;
use hashbrown::HashSet;
use rspirv::spirv::{Op, StorageClass};

use crate::diagnostic::Result;
use crate::passes::{
    constant_operations, d3d_nan, flat_arrays, isolate, limits, non_uniform, prune, schedule,
    specialise, tools,
};
use crate::products::Known;
use crate::reflect::Declared;
use crate::spirv::{Flow, Id, Inst, Invalid, Spirv, Validity, is_legal_hlsl, validate, words};
use crate::{Compiled, Diagnostic, OptimiseOptions, Optimised, Outcome, Setting, Version};

/// Folds what is made of constants that were just frozen.
pub(crate) const FOLD: &str = "--fold-spec-const-op-composite";

const LATER_VULKAN: &str = "set a later `vulkan` version under `[spirv]`";

pub fn optimise(compiled: &Compiled, options: &OptimiseOptions) -> Outcome<Optimised> {
    Outcome::of(|_| {
        let Compiled { language, vulkan, .. } = *compiled;
        let mut optimised = Optimised {
            spirv: Vec::new(),
            entry: compiled.entry.clone(),
            language,
            compiler: compiled.compiler.clone(),
            vulkan,
            optimize: options.optimize,
            known: None,
            unmatched: Vec::new(),
        };
        let (mut words, hlsl) = (&compiled.spirv, language == Language::Hlsl);
        let mut verdict = validate(words, vulkan);
        let flat = (verdict.is_err() && language == Language::Glsl)
            .then(|| flattened(words))
            .transpose()?
            .flatten();
        if let Some(flat) = &flat {
            (words, verdict) = (flat, validate(flat, vulkan));
        }
        let needs_legalising = match verdict {
            Ok(_) => false,
            Err(Invalid(reason)) if is_too_new(words, &reason) => {
                if vulkan < Version(1, 2) {
                    let error = Diagnostic::error("this shader's extensions need Vulkan 1.2");
                    return Err(error.with_help(LATER_VULKAN).into());
                }
                let keys = options.constants.iter().map(|(key, _)| Setting::Constant(key.clone()));
                return Ok(Optimised {
                    spirv: words.clone(),
                    unmatched: keys.collect(),
                    ..optimised
                });
            }
            Err(_) if hlsl && is_legal_hlsl(words, vulkan).is_ok() => true,
            Err(invalid) => return Err(refusal(compiled, invalid).into()),
        };

        let mut spirv = load_flat(words, vulkan)?;
        if language == Language::Spirv {
            constant_operations::check(&spirv, vulkan)
                .map_err(|invalid| refusal(compiled, invalid))?;
        }
        isolate::run(&mut spirv, &compiled.entry)?;
        limits::check(&spirv)?;
        let mut constants = specialise::declared(&spirv);
        optimised.unmatched = specialise::apply(&mut spirv, &mut constants, &options.constants)?;
        let declared = Declared::record(&spirv, language, &compiled.hlsl)?;
        if hlsl {
            d3d_nan::run(&mut spirv);
        }
        non_uniform::run(&mut spirv);
        tidy(&mut spirv, &declared, hlsl);
        if needs_legalising {
            legalise(&mut spirv, vulkan)?;
        }
        let froze = constants.iter().any(|constant| constant.frozen);
        let mut flags = Vec::from_iter(froze.then_some(FOLD));
        if options.optimize {
            flags.extend(schedule::optimiser_flags(&spirv));
        }
        tools::run(&mut spirv, vulkan, &flags)?;
        non_uniform::run(&mut spirv);
        tidy(&mut spirv, &declared, hlsl);

        optimised.spirv = spirv.words();
        let verdict = validate(&optimised.spirv, vulkan);
        let chooses_resources = verdict.is_err()
            && hlsl
            && spirv.body().any(|inst| Flow::is_choice(&spirv, inst))
            && is_legal_hlsl(&optimised.spirv, vulkan).is_ok();
        let validity = match verdict {
            Ok(validity) => validity,
            Err(_) if chooses_resources => Validity::default(),
            Err(invalid) if needs_legalising || froze => {
                return Err(refusal(compiled, invalid).into());
            }
            Err(invalid) => return Err(broken("the optimiser", invalid).into()),
        };
        optimised.known = Some(Known { declared, constants, validity, chooses_resources });
        Ok(optimised)
    })
}

/// Prunes. With `keep_inputs`, inputs that are never read stay, as they do in DXC's signatures.
pub(crate) fn tidy(spirv: &mut Spirv, declared: &Declared, keep_inputs: bool) {
    let mut keep = declared.counted_buffers(spirv);
    let is_input = |&id: &Id| spirv.class_of(id) == Some(StorageClass::Input);
    keep.extend(spirv.interface().filter(is_input).filter(|_| keep_inputs));
    prune::run(spirv, &keep);
}

pub(crate) fn broken(culprit: &str, Invalid(reason): Invalid) -> Diagnostic {
    Diagnostic::internal(format!("{culprit} made invalid SPIR-V: {reason}"))
}

/// glslang's module with flat arrays of resources, if it has any that are not.
fn flattened(words: &[u32]) -> Result<Option<Vec<u32>>> {
    let Some(mut spirv) =
        Spirv::load(words).ok().filter(|spirv| !flat_arrays::nested(spirv).is_empty())
    else {
        return Ok(None);
    };
    if !specialise::sizing(&spirv, flat_arrays::nested(&spirv)).is_empty() {
        let error = Diagnostic::unsupported(
            "a specialisation constant sizes an array of arrays of resources",
        );
        return Err(error.with_help("make it one flat array").into());
    }
    flat_arrays::run(&mut spirv)?;
    Ok(Some(spirv.words()))
}

/// Loads the module with each decoration on its own subject, not in a group.
fn load_flat(words: &[u32], vulkan: Version) -> Result<Spirv> {
    let mut spirv = Spirv::load(words)?;
    if spirv.annotations.iter().any(|inst| inst.op() == Op::DecorationGroup) {
        tools::run(&mut spirv, vulkan, &["--flatten-decorations"])?;
        let mut seen = HashSet::new();
        spirv.edit(|module| module.annotations.retain(|inst| seen.insert(inst.clone())));
    }
    Ok(spirv)
}

/// HLSL copies resources about, which SPIR-V allows only until the copies are optimised away.
fn legalise(spirv: &mut Spirv, vulkan: Version) -> Result<()> {
    // This list of passes takes unused inputs and outputs off the entry point.
    let listed: Vec<Id> = spirv.interface().collect();
    tools::run(spirv, vulkan, &schedule::legaliser_flags(spirv))?;
    let kept: Vec<Id> = listed.into_iter().filter(|&id| spirv.class_of(id).is_some()).collect();
    spirv.set_interface(kept);
    Ok(())
}

/// Whether the validator stopped at a capability from an extension that is newer than it is.
fn is_too_new(words: &[u32], reason: &str) -> bool {
    reason.starts_with("Invalid capability operand") && !words::extensions(words).is_empty()
}

fn refusal(compiled: &Compiled, Invalid(reason): Invalid) -> Diagnostic {
    let vulkan = compiled.vulkan;
    let error = Diagnostic::error(match compiled.language {
        Language::Spirv => format!("this is not valid SPIR-V for Vulkan {vulkan}: {reason}"),
        _ => format!("the SPIR-V made from this is not valid for Vulkan {vulkan}: {reason}"),
    });
    if reason.contains("SPIR-V binary version") || reason.contains("requires SPIR-V version") {
        return error.with_help(LATER_VULKAN);
    }
    error
}
