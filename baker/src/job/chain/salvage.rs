//! Saves one side of `route = "auto"` when the other crashes a compiler, and so takes the whole
//! step with it. What is saved is never recorded.

use bake_translator::{Compiled, Diagnostic, FrontOptions, Outcome, Route, hlsl_options};
use serde_bytes::ByteBuf;

use super::decoded;
use crate::job::step::{RunStep, Step, decode, encode};

/// The product that `crashed` would have given if it had failed with `crash` on one side.
pub fn one_side(
    run_step: &RunStep,
    crashed: &Step,
    crash: &Diagnostic,
) -> Option<Outcome<ByteBuf>> {
    match crashed {
        Step::Compile { input, entry, options } if options.route == Route::Auto => {
            // The module is read back from DXIL, so the last try is the only one that makes none.
            let tries = [(Route::Dxc, false), (Route::Spirv, false), (Route::Spirv, true)];
            tries.into_iter().find_map(|(route, avoids_dxil)| {
                let mut options = FrontOptions { route, ..options.clone() };
                if avoids_dxil {
                    options.values.set(hlsl_options::BACK_END, ["spirv"]);
                }
                let alone = Step::Compile { input: input.clone(), entry: entry.clone(), options };
                let Outcome { value, diagnostics } =
                    decoded::<Compiled>(run_step(&alone).ok()?.outcome);
                Some(Outcome {
                    value: Some(encode(&value?.after_crash(crash.clone()))),
                    diagnostics,
                })
            })
        }
        Step::Optimise { input, options } => {
            let compiled = decode(input).ok().filter(Compiled::has_container)?;
            let input = encode(&compiled.after_crash(crash.clone()));
            Some(run_step(&Step::Optimise { input, options: options.clone() }).ok()?.outcome)
        }
        _ => None,
    }
}
