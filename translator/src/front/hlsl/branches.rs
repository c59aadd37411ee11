//! Step 1 for HLSL, which gives two texts if the source tests `__spirv__`.
//!
//! ```hlsl
//! #ifdef __spirv__
//! [[vk::push_constant]] Draw draw;          // for SPIR-V, MSL and bake's DXIL writer
//! #else
//! ConstantBuffer<Draw> draw : register(b2); // for DXC's own DXIL
//! #endif
//! ```

use super::dxc::Form;
use super::options::Options;
use super::{builtin, root_signature};
use crate::diagnostic::Result;
use crate::front::includes::Loader;
use crate::front::{Call, Input, messages, origins, text};
use crate::products::Branches;
use crate::{Outcome, Preprocessed, Route, Severity};

pub(super) fn preprocess(call: &mut Call, input: Input) -> Result<Preprocessed> {
    let Input { source, stage, files } = input;
    let route = call.options.route;
    let mut expand = |form| {
        let mut may_differ = false;
        let outcome = Outcome::of(|diagnostics| {
            let call = &mut Call { options: call.options, libraries: call.libraries, diagnostics };
            one_text(call, Input { source, stage, files }, form, &mut may_differ)
        });
        (outcome, may_differ)
    };
    let (mut first, may_differ) =
        expand(if route == Route::Dxc { Form::Dxil } else { Form::Spirv });
    // Entry points are looked for in the second text only if there is no first. That can also fail
    // for an argument that DXC takes only for DXIL, such as `-Gis`.
    if route == Route::Auto && (first.value.is_none() || may_differ && stage.is_some()) {
        first = joined(first, expand(Form::Dxil).0);
    }
    // A failed step's last message is its error.
    let Outcome { value, mut diagnostics } = first;
    let result = value.ok_or_else(|| diagnostics.remove(diagnostics.len() - 1).into());
    call.diagnostics.append(&mut diagnostics);
    result
}

/// Fails only if both did.
fn joined(
    mut spirv: Outcome<Preprocessed>,
    mut direct: Outcome<Preprocessed>,
) -> Outcome<Preprocessed> {
    if spirv.value.is_none() && direct.value.is_none() {
        if !direct.errors().any(|it| spirv.diagnostics.contains(it)) {
            spirv.diagnostics.extend(direct.errors().cloned());
        }
        return spirv;
    }
    let mut warnings = Vec::new();
    for side in [&mut spirv, &mut direct] {
        let own = side.diagnostics.extract_if(.., |it| it.severity == Severity::Warning);
        let new = Vec::from_iter(own.filter(|it| !warnings.contains(it)));
        warnings.extend(new);
    }
    let (text, branches) = match spirv.value {
        None => (direct.value, Branches::SpirvFailed(spirv.diagnostics)),
        Some(text) if direct.value.as_ref().is_some_and(|it| it.code == text.code) => {
            (Some(text), Branches::Alike)
        }
        text => (text, Branches::Direct3d(direct.into())),
    };
    Outcome { value: text.map(|text| Preprocessed { branches, ..text }), diagnostics: warnings }
}

/// Sets `may_differ` if the other form could give another text.
fn one_text(
    call: &mut Call,
    input: Input,
    form: Form,
    may_differ: &mut bool,
) -> Result<Preprocessed> {
    let (options, stage) = (&Options::from(call.options), input.stage);
    let defines = text::define_lines(input.source);
    text::preprocess(call, input, |call, text, loader| {
        let Some(path) = &options.dxc else {
            let run = builtin::preprocess(text, &defines, stage, options, loader)?;
            loader.check()?;
            let said = messages::in_files(messages::from_glslang(&run.log), loader);
            let output = run.conclude(builtin::with_advice(said), call.diagnostics)?;
            return Ok(text::mend(&origins::flatten(&output, 1, 0, loader)));
        };
        let dxc = call.libraries.get(path)?;
        let tail = root_signature::probe(&options.args);
        let run = dxc.preprocess([&defines, text, &tail], (stage, form), options, loader)?;
        *may_differ = options.route == Route::Auto && names_spirv(&defines, options, loader);
        loader.check()?;
        let said = messages::in_files(messages::from_dxc(&run.log), loader);
        let output = root_signature::define(run.conclude(said, call.diagnostics)?, &options.args);
        Ok(origins::flatten(&output, 1, 0, loader))
    })
}

/// Each macro that DXC defines only for SPIR-V starts with that word.
fn names_spirv(defines: &str, options: &Options, loader: &Loader) -> bool {
    let files = loader.origins.files.iter().map(|file| &*file.text);
    let mut texts = files.chain([defines]).chain(options.args.iter().map(String::as_str));
    texts.any(|text| text.to_ascii_lowercase().contains("__spirv"))
}
