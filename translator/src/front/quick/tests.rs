//! glslang's own preprocessor is the judge.

use std::collections::HashMap;

use bake_interface::{Language, Stage};

use crate::front::includes::Loader;
use crate::front::tokens::{Token, tokens};
use crate::front::{Files, glsl};
use crate::{FrontOptions, Source, Version};

struct Texts(HashMap<&'static str, String>);

impl Files for Texts {
    fn read(&mut self, path: &str) -> std::io::Result<Option<Vec<u8>>> {
        Ok(self.0.get(path).map(|text| text.clone().into()))
    }
}

/// Says whether the quick way took it.
fn check(body: &str, header: &str) -> bool {
    let defines = [("D".into(), "3".into())].into();
    let source =
        Source { path: "a.frag".into(), language: Language::Glsl, include: Vec::new(), defines };
    let files =
        &mut Texts([("a.frag", format!("#version 450\n{body}")), ("h.h", header.into())].into());
    let (mut loader, text) = Loader::open(&source, files).unwrap();
    let Some(ours) = super::preprocess(&text, &glsl::define_lines(&source), &mut loader) else {
        return false;
    };
    assert_eq!(ours.lines().count(), loader.origins.lines.len());

    let options = FrontOptions {
        vulkan: Version(1, 2),
        shader_model: Version(6, 6),
        hlsl: Default::default(),
        debug: false,
        route: Default::default(),
    };
    let by_glslang = |source: &Source, files: &mut Texts| {
        let ((mut loader, text), mut said) = (Loader::open(source, files).unwrap(), Vec::new());
        let code = glsl::preprocess_fully(
            &text,
            &mut loader,
            source,
            Stage::Fragment,
            &options,
            &mut said,
        );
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

#[test]
fn everyday_sources_are_taken() {
    let header = "#pragma once\n#ifndef __cplusplus\n#define SQUARE(x) \\\n  ((x) * (x))\n#endif\n";
    let body = "#extension GL_EXT_nonuniform_qualifier : require\n#include \"h.h\"\n#include \"h.h\"\n\
                #if defined(A) || D >= 2 && !B // why\nfloat y = SQUARE(SQUARE(\n1.5e-3f)) -D;\n#elif 1\nno\n#else\n#error\n#endif";
    assert!(check(body, header));
}

#[test]
fn what_glslang_alone_knows_is_left_to_it() {
    for body in [
        "int a = __LINE__;",
        "#ifdef GL_EXT_ray_query\n#endif",
        "#if VULKAN\n#endif",
        "#define f 2\nfloat a = 1.f;",
        "#define A A + 1\nA",
        "#define J(a, b) a ## b",
        "#define F(x) x\n#define G F\nG(1)",
        "#define AB 1\nA\\\nB",
        "#if 010 == 8\n#endif",
        "#if 2147483647 + 1\n#endif",
        "#define BIAS-1",
        "#define U 99999999999",
        "#if 0\n09\n#endif",
        "#define U 1e",
        "#define Q\n#define F(a) a\n#if F(defined Q)\n#endif",
        "// a \\\nb",
        "#line 9",
        "#pragma STDGL invariant(all)",
        "/* open",
    ] {
        assert!(!check(body, ""), "{body}");
    }
}

#[test]
fn made_up_sources_give_the_tokens_that_glslang_gives() {
    const WORDS: [&str; 40] = [
        "A", "B", "D", "A", "B", "F(A)", "F(x + 1)", "G(1, B)", "F(F(2))", "G(x,\ny)", "F", "x",
        "y", "f", "e", "1", "0", "2.5", "1.f", "1e-3", "0x1F", "2u", "+", "-", "<", "=", "!", "&",
        "*", "/", ".", ",", "(", ")", ";", "/* c */", "/*\n*/", "// c", " \\\n", "z",
    ];
    const VALUES: [&str; 12] =
        ["A", "B", "D", "defined A", "defined(F)", "!B", "0", "1", "7", "0x10", "-D", "F(2)"];
    const SIGNS: [&str; 18] = [
        "||", "&&", "|", "^", "&", "==", "!=", "<=", ">=", "<", ">", "<<", ">>", "+", "-", "*",
        "/", "%",
    ];
    fn pick<'a>(random: &mut fastrand::Rng, list: &[&'a str]) -> &'a str {
        list[random.usize(..list.len())]
    }
    fn soup(random: &mut fastrand::Rng) -> String {
        (0..random.usize(..5))
            .flat_map(|_| [pick(random, &WORDS), pick(random, &["", " ", " "])])
            .collect()
    }
    fn value(random: &mut fastrand::Rng) -> String {
        let (sign, gap) = (pick(random, &SIGNS), pick(random, &["", " "]));
        match random.u8(..5) {
            0 => format!("({})", value(random)),
            1 | 2 => format!("{}{gap}{sign}{gap}{}", pick(random, &VALUES), value(random)),
            _ => pick(random, &VALUES).into(),
        }
    }
    fn lines(random: &mut fastrand::Rng, depth: u32) -> String {
        let line = |random: &mut fastrand::Rng| match random.u8(..14) {
            0 | 1 => {
                let gap = pick(random, &[" ", " ", " ", " ", " ", ""]);
                format!(
                    "#undef {0}\n#define {0}{gap}{1}",
                    pick(random, &["A", "B", "f"]),
                    soup(random)
                )
            }
            2 => format!("#undef {0}\n#define {0} {1}", pick(random, &["A", "B"]), value(random)),
            3 => format!(
                "#undef F\n#define F(x) {}x{}",
                soup(random),
                pick(random, &["", ".y", "-", " * x"])
            ),
            4 => format!("#undef G\n# define G(x, y) {}", soup(random)),
            5 | 6 if depth > 0 => {
                let [a, b, c] = [(); 3].map(|()| lines(random, depth - 1));
                format!(
                    "#if {}\n{a}one\n#elif {}\n{b}two\n#else\n{c}#endif",
                    value(random),
                    value(random)
                )
            }
            7 if depth > 1 => "#include \"h.h\"".into(),
            8 => pick(random, &["#endif", "#else", "#ifdef A", "#undef", "#", "", "", "", "", ""])
                .into(),
            _ => soup(random),
        };
        (0..random.usize(..6)).map(|_| line(random) + "\n").collect()
    }
    let count =
        std::env::var("BAKE_PREPROCESSOR_CASES").map_or(3000, |count| count.parse().unwrap());
    let is_taken = |&seed: &u64| {
        let random = &mut fastrand::Rng::with_seed(seed);
        check(&(lines(random, 2) + &lines(random, 2)), &lines(random, 1))
    };
    assert!((0..count).filter(is_taken).count() as u64 > count / 5);
}
