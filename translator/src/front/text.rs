//! Step 1 for the languages that have C's preprocessor.

use super::includes::Loader;
use super::{Call, Input, tokens};
use crate::diagnostic::Result;
use crate::{Diagnostic, Preprocessed, Source};

/// `expand` is given the source's text, and the loader that serves its includes.
pub(super) fn preprocess(
    call: &mut Call,
    Input { source, files, .. }: Input,
    expand: impl FnOnce(&mut Call, &str, &mut Loader) -> Result<String>,
) -> Result<Preprocessed> {
    let (mut loader, text) = Loader::open(source, files)?;
    check_defines(source)?;
    let code = expand(call, &text, &mut loader)?.into_bytes();
    call.diagnostics.append(&mut loader.warnings);
    let (path, language) = (source.path.clone(), source.language);
    Ok(Preprocessed { path, language, code, origins: loader.origins, branches: Default::default() })
}

pub(super) fn define_lines(source: &Source) -> String {
    source.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

/// A define must stay one `#define` line.
fn check_defines(source: &Source) -> Result<()> {
    for (name, value) in &source.defines {
        let is_name = tokens::tokens(name).next().is_some_and(|first| {
            first.is_name()
                && first.start == 0
                && (first.text == name || name[first.end()..].starts_with('('))
        });
        let line = format!("{name} {value}");
        let problem = if !is_name {
            "its name is not an identifier"
        } else if line.contains(['\n', '\r', '\0']) || line.trim_end().ends_with('\\') {
            "it must fit on one line"
        } else if !tokens::tokens(&(line + "\n;")).skip(1).any(|token| token.opens_line) {
            "it leaves a comment open"
        } else {
            continue;
        };
        return Err(Diagnostic::error(format!("cannot define {name:?}: {problem}")).into());
    }
    Ok(())
}

/// Puts back the spaces that matter and that glslang's preprocessor leaves out: in
/// `#pragma STDGL invariant(all)`, and between an integer and its swizzle.
pub(super) fn mend(code: &str) -> String {
    let mut mended = String::with_capacity(code.len());
    let mut copied = 0;
    for (dot, _) in code.match_indices('.') {
        let word_start =
            code[..dot].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len();
        let is_integer = word_start < dot
            && code[word_start..dot].bytes().all(|byte| byte.is_ascii_digit())
            && !code[..word_start].ends_with('.');
        let in_string = || code[..dot].rsplit('\n').next().is_some_and(|line| line.contains('"'));
        if is_integer && code[dot + 1..].starts_with(['x', 'r', 's']) && !in_string() {
            mended.extend([&code[copied..dot], " "]);
            copied = dot;
        }
    }
    (mended + &code[copied..]).replace("#pragma STDGL", "#pragma STDGL ")
}
