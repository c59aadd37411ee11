//! GLSL, through glslang.

use std::borrow::Cow;

use bake_interface::{Language, Stage};

use super::glslang::Job;
use super::includes::Loader;
use super::tokens::{self, directives, newlines, texts, tokens};
use super::{entries, long_lists, messages, origins, quick};
use crate::diagnostic::Result;
use crate::products::Origin;
use crate::{Diagnostic, Entry, FrontOptions, Preprocessed, Source, Version};

const INCLUDE_EXTENSION: &str = "#extension GL_GOOGLE_include_directive : enable\n";

pub(super) fn preprocess(
    text: &str,
    loader: &mut Loader,
    source: &Source,
    stage: Stage,
    options: &FrontOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<String> {
    match quick::preprocess(text, &define_lines(source), loader) {
        Some(code) => Ok(code),
        None => preprocess_fully(&loader.restart(), loader, source, stage, options, diagnostics),
    }
}

pub(super) fn preprocess_fully(
    text: &str,
    loader: &mut Loader,
    source: &Source,
    stage: Stage,
    options: &FrontOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<String> {
    let Some(version) =
        directives(text).find(|directive| texts(directive).get(1) == Some(&"version"))
    else {
        let error = Diagnostic::error("this GLSL has no `#version`").with_help(
            "start it with `#version 450`; if it is HLSL, set `language = \"hlsl\"`; if it is a header, do not list it as a shader",
        );
        return Err(loader.origins.place(error, Origin { inclusion: 0, line: 1 }, |_| None).into());
    };
    let preamble = INCLUDE_EXTENSION.to_owned() + &define_lines(source);
    let run = job(text, &preamble, stage, options).preprocess(loader);
    loader.check()?;
    let said = messages::in_files(messages::from_glslang_preprocessor(&run.log), loader);
    let output = run.conclude(said, diagnostics)?;

    let output = &output[output.find("#version").unwrap_or(0)..];
    let first = newlines(&text[..version[0].start]) + 1;
    let old = matches!(texts(&version)[2..], ["140" | "150", ..]);
    Ok(mend(&origins::flatten(output, first, old.into(), loader)))
}

pub(super) fn define_lines(source: &Source) -> String {
    source.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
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

pub(super) fn compile(
    preprocessed: &Preprocessed,
    entry: &Entry,
    options: &FrontOptions,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<u32>> {
    entries::check_pragma(preprocessed, entry)?;
    let mut text = Cow::Borrowed(preprocessed.text());
    let functions = void_functions(&text);
    if !functions.contains(&entry.name) {
        return Err(entries::missing(&preprocessed.path, &entry.name, &functions));
    }
    if entry.name != "main" {
        // glslang starts only at `main`.
        text = Cow::Owned(tokens::replace(&text, |word| match word {
            "main" => Some("bake_other_main"),
            _ => (word == entry.name).then_some("main"),
        }));
    }
    let mut preamble = "";
    if options.vulkan >= Version(1, 3) && text.contains("discard") {
        // For SPIR-V 1.6 glslang makes `discard` demote, and a loop after it may then never end.
        preamble = "#extension GL_EXT_terminate_invocation : enable\n";
        text = Cow::Owned(tokens::replace(&text, |word| {
            (word == "discard").then_some("terminateInvocation")
        }));
    }
    let run = job(&text, preamble, entry.stage, options).compile(&entry.name, options.debug);
    let said = messages::in_text(messages::from_glslang(&run.log), preprocessed);
    long_lists::check(run.conclude(said, diagnostics)?, preprocessed)
}

fn job<'a>(text: &'a str, preamble: &'a str, stage: Stage, options: &FrontOptions) -> Job<'a> {
    Job {
        text,
        preamble,
        language: Language::Glsl,
        stage,
        vulkan: options.vulkan,
        hlsl_16bit_types: false,
    }
}

/// The functions that could be an entry point: `void NAME()`.
fn void_functions(text: &str) -> Vec<String> {
    let words: Vec<&str> = tokens(text).map(|token| token.text).collect();
    let mut names = Vec::new();
    for window in words.windows(4) {
        if let ["void", name, "(", ")" | "void"] = *window {
            names.push(name.to_owned());
        }
    }
    names.sort();
    names.dedup();
    names
}
