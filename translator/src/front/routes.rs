//! Step 2 on each route: a SPIR-V module, DXC's DXIL container, or both.
//!
//! The two fail independently. A message that both give is reported by this step, once. Any other
//! travels in the product, to the targets that are made from that side.

use super::hlsl::dxc::Libraries;
use super::hlsl::{route, varyings};
use super::{Call, LanguageInfo, Module, debug, entries, front_end};
use crate::diagnostic::Result;
use crate::options::VULKAN;
use crate::products::{Branches, Direct, NoDirect, Product};
use crate::{
    Compiled, CompiledModule, Diagnostic, Entry, FrontOptions, Outcome, Preprocessed, Route,
    Severity,
};

pub(super) fn compile(
    libraries: &mut Libraries,
    text: &Preprocessed,
    entry: &Entry,
    options: &FrontOptions,
) -> Outcome<Compiled> {
    let direct_text = match &text.branches {
        _ if options.route == Route::Spirv => Err(&[][..]),
        Branches::Direct3d(other) => other.value.as_ref().ok_or(&other.diagnostics[..]),
        _ => Ok(text),
    };
    let is_same_text = text.branches == Branches::Alike;
    let direct = match direct_text {
        Ok(text) => Outcome::of(|diagnostics| {
            route::compile(&mut Call { options, libraries, diagnostics }, text, entry, is_same_text)
        }),
        Err(errors) => failed(errors),
    };
    let container = direct.value.as_ref().filter(|_| is_same_text).map(|it| &it.container[..]);
    let mut module = match &text.branches {
        _ if options.route == Route::Dxc => failed(&[]),
        Branches::SpirvFailed(errors) => failed(errors),
        _ => Outcome::of(|diagnostics| {
            module(&mut Call { options, libraries, diagnostics }, text, entry, container)
        }),
    };
    let is_hlsl = LanguageInfo::of(text.language).uses_dxc;
    let has_root_signature = is_hlsl && route::has_root_signature(&direct, text, entry);

    let mut shared = Vec::new();
    let direct = match direct {
        Outcome { value: Some(direct), diagnostics: mut warnings } => {
            if options.route == Route::Dxc {
                shared.append(&mut warnings);
            }
            let is_common = |it: &mut _| warnings.iter().any(|other| is_same(it, other));
            shared.extend(module.diagnostics.extract_if(.., is_common));
            warnings.retain(|it| !shared.iter().any(|other| is_same(it, other)));
            Ok(Direct { warnings, ..direct })
        }
        _ if options.route == Route::Spirv => Err(NoDirect::because(match options.dxc {
            _ if !is_hlsl => "the source is not HLSL",
            None => "the built-in compiler read the source",
            Some(_) => route::why_not_asked(options),
        })),
        refused => {
            if options.route == Route::Dxc {
                shared.clone_from(&refused.diagnostics);
            } else if module.diagnostics.iter().any(is_error) {
                shared.extend(separate_errors(&refused, &module.diagnostics));
            }
            Err(refusal(&refused, is_same_text))
        }
    };
    Product { module, direct, has_root_signature }.concluded(shared)
}

fn failed<T>(errors: &[Diagnostic]) -> Outcome<T> {
    Outcome { value: None, diagnostics: errors.into() }
}

fn is_error(said: &Diagnostic) -> bool {
    said.severity == Severity::Error
}

/// DXC's errors for DXIL, unless the module has one of them too. The others are then mostly about
/// Vulkan's extensions.
fn separate_errors(refused: &Outcome<Direct>, known: &[Diagnostic]) -> Vec<Diagnostic> {
    let errors = refused.diagnostics.iter().filter(|it| is_error(it));
    let is_known = errors.clone().any(|it| known.iter().any(|own| is_same(it, own)));
    errors.filter(|_| !is_known).cloned().collect()
}

/// Columns are left out, because the two compiles may see a line in different forms.
fn is_same(one: &Diagnostic, two: &Diagnostic) -> bool {
    let [first, second] = [one, two].map(|it| it.location.as_ref().map(|at| (&at.file, at.line)));
    (one.severity, &one.message, first) == (two.severity, &two.message, second)
}

/// With one text, bake's writer gives what the source says. With two, it takes the other branch.
fn refusal(refused: &Outcome<Direct>, is_same_text: bool) -> NoDirect {
    let heading = "DXC cannot compile the source to DXIL";
    let Some(error) = refused.errors().next() else { return NoDirect::because(heading) };
    let reason = format!("{heading}: {}", error.message);
    let help = "bake wrote the DXIL from the text with `__spirv__` defined, so it has that \
                branch's registers; mend this, or set `dxil.route = \"spirv\"`";
    let warning =
        Diagnostic { severity: Severity::Warning, message: reason.clone(), ..error.clone() };
    NoDirect { reason, warnings: Vec::from_iter((!is_same_text).then(|| warning.with_help(help))) }
}

fn module(
    call: &mut Call,
    text: &Preprocessed,
    entry: &Entry,
    container: Option<&[u8]>,
) -> Result<CompiledModule> {
    entries::check_not_library(entry)?;
    let Module { words: mut spirv, compiler, annotations } =
        front_end(text.language).compile(call, text, entry, container)?;
    entries::check_module(&text.path, &spirv, entry)?;
    let &LanguageInfo { language, meaning, .. } = LanguageInfo::of(text.language);
    if call.options.debug && !meaning.is_binary {
        spirv = debug::embed_sources(&spirv, &text.origins);
    }
    let hints = varyings::hints(call, text, entry, (&spirv, &annotations), container)?;
    let (entry, vulkan) = (entry.clone(), call.options.values.get(VULKAN));
    Ok(CompiledModule { spirv, entry, language, compiler, vulkan, meaning, annotations, hints })
}
