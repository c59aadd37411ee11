//! Holds the quick preprocessor to glslang's own, for the tests and the fuzzer.

use std::collections::HashMap;

use bake_interface::{Language, Stage};

use crate::front::includes::Loader;
use crate::front::tokens::{Token, tokens};
use crate::front::{Files, glsl};
use crate::{FrontOptions, Source};

struct Texts(HashMap<&'static str, String>);

impl Files for Texts {
    fn read(&mut self, path: &str) -> std::io::Result<Option<Vec<u8>>> {
        Ok(self.0.get(path).map(|text| text.clone().into()))
    }
}

/// Says whether the quick way took a source and its header `h.h`. Panics if glslang then differs.
pub fn check(body: &str, header: &str) -> bool {
    let defines = [("D".into(), "3".into())].into();
    let source =
        Source { path: "a.frag".into(), language: Language::Glsl, defines, ..Source::default() };
    let files =
        &mut Texts([("a.frag", format!("#version 450\n{body}")), ("h.h", header.into())].into());
    let Ok((mut loader, text)) = Loader::open(&source, files) else { return false };
    let Some(ours) = super::preprocess(&text, &glsl::define_lines(&source), &mut loader) else {
        return false;
    };
    assert_eq!(ours.lines().count(), loader.origins.lines.len());

    let options = FrontOptions::default();
    let by_glslang = |source: &Source, files: &mut Texts| {
        let ((mut loader, text), mut said) = (Loader::open(source, files).unwrap(), Vec::new());
        let stage = Stage::Fragment;
        let code = glsl::preprocess_fully(&text, &mut loader, source, stage, &options, &mut said);
        assert!(said.is_empty() || code.is_err(), "{said:?}\n{body}\n--\n{header}");
        code.map_err(|error| error.message)
    };
    // The compiler reads each text once more, and spaces the same tokens alike.
    let as_compiled = |code: String| {
        let bare = Source { defines: Default::default(), ..source.clone() };
        let code = by_glslang(&bare, &mut Texts([("a.frag", code)].into()))?;
        let all = Vec::from_iter(tokens(&code));
        let runs = all.chunk_by(|a, b| {
            let is_number = |token: &Token| token.text.as_bytes()[0].is_ascii_digit();
            let follows_digit = code[..a.start].ends_with(|last: char| last.is_ascii_digit());
            let is_selection =
                b.text == "." && !is_number(a) || a.text == "." && !is_number(b) && !follows_digit;
            a.end() == b.start
                && !is_selection
                && !"()[],;".contains(a.text)
                && !"()[],;".contains(b.text)
        });
        Ok::<_, String>(Vec::from_iter(
            runs.map(|run| code[run[0].start..run[run.len() - 1].end()].to_owned()),
        ))
    };
    let theirs = by_glslang(&source, files).and_then(as_compiled);
    assert_eq!(as_compiled(ours), theirs, "\n{body}\n--\n{header}");
    true
}
