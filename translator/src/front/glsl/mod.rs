//! GLSL, through glslang.

mod quick;

use std::borrow::Cow;
use std::collections::BTreeSet;

use bake_interface::{Language, Stage};

pub use self::quick::agreement::check as check_quick_preprocessor;
use super::glslang::{self, Job};
use super::includes::Loader;
use super::text::{self, define_lines, mend};
use super::tokens::{self, directives, newlines, texts, tokens};
use super::{
    Call, EntryPoints, FrontEnd, Input, LanguageInfo, Module, entries, long_lists, messages,
    origins,
};
use crate::diagnostic::Result;
use crate::meaning::Meaning;
use crate::options::VULKAN;
use crate::products::Origin;
use crate::{Diagnostic, Entry, FoundEntry, FrontOptions, Preprocessed, Source, Version};

const INCLUDE_EXTENSION: &str = "#extension GL_GOOGLE_include_directive : enable\n";

pub(super) struct Glsl;

impl FrontEnd for Glsl {
    fn info(&self) -> &'static LanguageInfo {
        &LanguageInfo {
            language: Language::Glsl,
            extensions: &["glsl"],
            keys: &[&[VULKAN]],
            entry_points: EntryPoints::OnlyMain,
            entry_marks: &["shader_stage"],
            uses_dxc: false,
            meaning: Meaning { nests_resource_arrays: true, ..Meaning::VULKAN },
        }
    }

    fn preprocess(&self, call: &mut Call, input: Input) -> Result<Preprocessed> {
        let (source, stage) = (input.source, input.stage.unwrap_or_default());
        text::preprocess(call, input, |call, text, loader| {
            quick::preprocess(text, &define_lines(source), loader).map(Ok).unwrap_or_else(|| {
                let text = loader.restart();
                preprocess_fully(&text, loader, source, stage, call.options, call.diagnostics)
            })
        })
    }

    fn entries(&self, _: &mut Call, text: &Preprocessed) -> Result<Vec<FoundEntry>> {
        entries::main(text)
    }

    fn compile(
        &self,
        call: &mut Call,
        text: &Preprocessed,
        entry: &Entry,
        _: Option<&[u8]>,
    ) -> Result<Module> {
        let words = compile(call, text, entry)?;
        Ok(Module { words, compiler: glslang::NAME.into(), annotations: Default::default() })
    }
}

fn preprocess_fully(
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

fn compile(call: &mut Call, preprocessed: &Preprocessed, entry: &Entry) -> Result<Vec<u32>> {
    let Call { options, diagnostics, .. } = call;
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
    if options.values.get::<Version>(VULKAN) >= Version(1, 3) && text.contains("discard") {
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
    let vulkan = options.values.get(VULKAN);
    Job { text, preamble, language: Language::Glsl, stage, vulkan, hlsl_16bit_types: false }
}

/// The functions that could be an entry point: `void NAME()`.
fn void_functions(text: &str) -> Vec<String> {
    let words: Vec<&str> = tokens(text).map(|token| token.text).collect();
    let name = |window: &[&str]| match *window {
        ["void", name, "(", ")" | "void"] => Some(name.to_owned()),
        _ => None,
    };
    BTreeSet::from_iter(words.windows(4).filter_map(name)).into_iter().collect()
}
