use bake_interface::Stage::Fragment;
use bake_translator::hlsl_options::BACK_END;
use rspirv::dr::Operand;
use rspirv::spirv::Op;

use crate::project::{BUILTIN, Project, assert_says, dxc, hlsl_compilers, place};

/// Runs `test` for GLSL and for each HLSL compiler, on a source that starts with `head` at line 2
/// and outputs `VALUE`.
fn in_each_language(head: &str, headers: &[(&str, &str)], test: impl Fn(Project, &str)) {
    let glsl = format!(
        "#version 450\n{head}\nlayout(location = 0) out float o;\nvoid main() {{ o = VALUE; }}"
    );
    let hlsl = format!("\n{head}\nfloat main() : SV_Target {{ return VALUE; }}");
    let files = [headers, &[("src/a.frag", &glsl), ("src/a.hlsl", &hlsl)]].concat();
    test(Project::new(&files), "src/a.frag");
    for compiler in hlsl_compilers() {
        test(Project::new(&files).with(&compiler), "src/a.hlsl");
    }
}

#[test]
fn every_encoding_gives_the_same_code() {
    let mut project = Project::case("encodings");
    let plain = project.compile("plain.frag", Fragment).words;
    for path in ["bom.frag", "utf16le.frag", "utf16be.frag"] {
        assert_eq!(project.compile(path, Fragment).words, plain, "{path}");
    }
}

#[test]
fn utf16_without_a_byte_order_mark_is_named() {
    let error = Project::new(&[("a.frag", "#\0v\0")]).error("a.frag", Fragment);
    assert_says(&error, "UTF-16");
}

#[test]
fn continued_lines_are_joined_whatever_ends_them() {
    let mut project = Project::case("line-continuations");
    project.defines.insert("EXTRA".into(), "1".into());
    let crlf = project.compile("crlf.frag", Fragment);
    assert_eq!(project.asked, ["crlf.frag", "level.glsl"]);
    assert!(crlf.has_float(0.25));
    assert_eq!(project.compile("lf.frag", Fragment).words, crlf.words);
}

#[test]
fn an_include_that_is_not_reached_is_not_read() {
    let mut project = Project::case("conditional-includes");
    project.compile("guarded.frag", Fragment);
    assert_eq!(project.asked, ["guarded.frag", "shared.h"]);
}

#[test]
fn glsl_refuses_a_computed_include() {
    let error = Project::case("conditional-includes").error("macro.frag", Fragment);
    assert_says(&error, "computed includes");
    assert_eq!(place(&error), "macro.frag:8:10");
}

#[test]
fn the_builtin_compiler_refuses_a_computed_include() {
    let error = Project::case("conditional-includes").error("macro.hlsl", Fragment);
    assert_says(&error, "install DXC");
    assert_eq!(place(&error), "macro.hlsl:6:10");
}

#[test]
fn dxc_follows_a_computed_include() {
    let Some(dxc) = dxc() else { return };
    let mut project = Project::case("conditional-includes").with(&dxc);
    assert!(project.compile("macro.hlsl", Fragment).has_float(0.1));
    project.defines.insert("COLD".into(), "1".into());
    assert!(project.compile("macro.hlsl", Fragment).has_float(0.6));
    assert_eq!(project.asked, ["macro.hlsl", "warm.inc", "macro.hlsl", "cold.inc"]);

    let source = "#define A \"../up/a.h\"\n#include A\n#include B\nfloat main() : SV_Target { return X * Y; }";
    let files = [
        ("src/a.hlsl", source),
        ("up/a.h", "#define B <b.h>\n#include \"c.h\""),
        ("up/c.h", "#define X 1.5"),
        ("lib/b.h", "#define Y 1"),
    ];
    let mut project = Project::new(&files).with(&dxc);
    project.include.push("lib".into());
    assert!(project.compile("src/a.hlsl", Fragment).has_float(1.5));
}

#[test]
fn paths_and_comments_need_not_be_ascii() {
    for debug in [false, true] {
        let mut runs = vec![(BUILTIN, "тени 影/lumière.frag")];
        runs.extend(
            hlsl_compilers().into_iter().map(|compiler| (compiler, "тени 影/lumière.hlsl")),
        );
        for (compiler, path) in runs {
            let mut project = Project::case("non-ascii-paths").with(&compiler);
            project.options.debug = debug;
            let module = project.compile(path, Fragment);
            assert!(module.has_float(0.5));
            assert_eq!(module.mentions("тени 影/größe.inc"), debug);
        }
    }
}

#[test]
fn the_wrong_case_is_a_warning_and_one_inclusion_on_every_file_system() {
    for compiler in hlsl_compilers() {
        for ignores_case in [false, true] {
            let mut project = Project::case("include-in-wrong-case").with(&compiler);
            project.ignores_case = ignores_case;
            assert!(project.compile("main.hlsl", Fragment).has_float(0.5));
            let [warning] = &project.run("main.hlsl", Fragment).diagnostics[..] else { panic!() };
            assert_says(warning, "Fog.hlsli");
            assert_eq!(place(warning), "main.hlsl:2:10");
        }
    }
}

#[test]
fn pragma_once_holds_through_any_spelling() {
    let head = "#include \"../lib/v.h\"\n#include <v.h>\n#include \".\\..\\lib\\v.h\"";
    let header = ("lib/v.h", "#pragma once\nfloat value() { return 0.75; }\n#define VALUE value()");
    in_each_language(head, &[header], |mut project, path| {
        project.include.push("lib/".into());
        assert!(project.compile(path, Fragment).has_float(0.75));
        assert_eq!(project.asked, [path, "lib/v.h"]);
    });
}

#[test]
fn pragma_once_counts_only_when_it_is_reached() {
    let header = "#ifdef __cplusplus\n#pragma once\n#endif\n#ifdef SEEN\n#define VALUE 0.75\n#else\n#define SEEN\n#endif";
    in_each_language(
        "#include \"v.h\"\n#include \"v.h\"",
        &[("src/v.h", header)],
        |mut project, path| {
            assert!(project.compile(path, Fragment).has_float(0.75));
        },
    );
}

#[test]
fn folders_are_searched_in_order_and_each_miss_is_seen() {
    let headers = [("engine/v.h", "#define VALUE 0.25"), ("last/v.h", "#define VALUE 0.75")];
    in_each_language("#include \"v.h\"", &headers, |mut project, path| {
        project.include = ["game", "engine", "last"].map(String::from).into();
        assert!(project.compile(path, Fragment).has_float(0.25));
        assert_eq!(project.asked, [path, "src/v.h", "game/v.h", "engine/v.h"]);
    });
}

#[test]
fn a_missing_include_says_where_it_was_sought() {
    in_each_language(
        "#include \"v.h\"",
        &[("src/v.h", "\n\n  #include \"gone.h\"")],
        |mut project, path| {
            let error = project.error(path, Fragment);
            assert_says(&error, "src/gone.h");
            assert_eq!(place(&error), format!("src/v.h:3:12 < {path}:2:10"));
        },
    );
}

#[test]
fn a_cycle_that_doubles_at_each_turn_is_named() {
    let headers =
        [("src/x.h", "#include \"y.h\"\n#include \"y.h\""), ("src/y.h", "#include \"x.h\"")];
    in_each_language("#include \"x.h\"", &headers, |mut project, path| {
        assert_says(&project.error(path, Fragment), "src/x.h → src/y.h → src/x.h");
    });
}

#[test]
fn a_guarded_cycle_is_fine() {
    let headers = [
        ("src/x.h", "#ifndef X\n#define X\n#include \"y.h\"\n#endif"),
        ("src/y.h", "#include \"x.h\"\n#define VALUE 0.75"),
    ];
    in_each_language("#include \"x.h\"", &headers, |mut project, path| {
        assert!(project.compile(path, Fragment).has_float(0.75));
    });
}

#[test]
fn one_header_may_be_included_thousands_of_times() {
    let head = "#include \"v.h\"\n".repeat(3000);
    in_each_language(
        &head,
        &[("src/v.h", "#pragma once\n#define VALUE 0.75")],
        |mut project, path| {
            assert!(project.compile(path, Fragment).has_float(0.75));
        },
    );
    let headers =
        [("src/v.h", "#include \"w.h\"\n#ifdef LAST\n#error here\n#endif"), ("src/w.h", "")];
    in_each_language(&(head + "#define LAST\n#include \"v.h\""), &headers, |mut project, path| {
        assert_eq!(place(&project.error(path, Fragment)), format!("src/v.h:3:2 < {path}:3003:10"));
    });
}

#[test]
fn comments_and_blank_lines_do_not_change_the_text() {
    let texts = std::cell::RefCell::new(Vec::new());
    for header in
        ["float v() { return 1.0; }", "// New.\n\n  float v() { return 1.0; } /* and\nmore */\n"]
    {
        in_each_language(
            "#include \"v.h\"\n#define VALUE v()",
            &[("src/v.h", header)],
            |mut project, path| {
                texts.borrow_mut().push(project.preprocess(path, Fragment).value.unwrap().code);
            },
        );
    }
    let texts = texts.into_inner();
    let (before, after) = texts.split_at(texts.len() / 2);
    assert_eq!(before, after);
}

#[test]
fn a_define_is_one_line() {
    in_each_language("", &[], |mut project, path| {
        project.defines.insert("VALUE".into(), "0.75".into());
        assert!(project.compile(path, Fragment).has_float(0.75));
        for (name, value) in [
            ("VALUE", "1\n#include \"x\""),
            ("VALUE", "1 \\"),
            ("VALUE", "1 /*"),
            ("A B", "1"),
            ("", "1"),
        ] {
            project.defines = [(name.into(), value.into())].into();
            assert_says(&project.error(path, Fragment), "cannot define");
        }
    });
}

#[test]
fn debug_embeds_each_file_with_its_own_lines_and_no_absolute_path() {
    let header =
        format!("// {}\n\nfloat twice(float x) {{\n  return x * 2.5;\n}}\n", "é".repeat(200_000));
    let head = "#include <v.h>\n#define VALUE twice(0.5)";
    in_each_language(head, &[("/home/someone/v.h", &header)], |mut project, path| {
        project.include.push("/home/someone".into());
        project.options.debug = true;
        let module = project.compile(path, Fragment);
        let names: Vec<&str> =
            module.all(Op::String).map(|inst| inst.operands[0].unwrap_literal_string()).collect();
        assert_eq!(names, [path, "v.h"]);
        let pieces = module.all(Op::Source).skip(1).chain(module.all(Op::SourceContinued));
        let text: String =
            pieces.map(|inst| inst.operands.last().unwrap().unwrap_literal_string()).collect();
        assert!(text == header);
        let file = module.all(Op::String).nth(1).unwrap().result_id;
        // The other HLSL compilers have already folded the call.
        if path.ends_with("frag") || project.options.values.text(BACK_END) == "spirv" {
            let line = [Operand::IdRef(file.unwrap()), 4_u32.into()];
            assert!(module.all(Op::Line).any(|inst| inst.operands.starts_with(&line)));
        }
    });
}

#[test]
fn dxc_can_ask_whether_a_file_exists() {
    let Some(dxc) = dxc() else { return };
    let source =
        "#if __has_include(\"here.h\") && !__has_include(<gone.h>) && !__has_include(\"gone.h\")
        float main() : SV_Target { return 0.75; }\n#endif";
    let mut project = Project::new(&[("a.hlsl", source), ("here.h", "")]).with(&dxc);
    assert!(project.compile("a.hlsl", Fragment).has_float(0.75));
    assert_eq!(project.asked, ["a.hlsl", "here.h", "gone.h"]);
}

#[test]
fn a_shift_jis_letter_whose_second_byte_is_a_backslash_continues_no_line() {
    let body: &[u8] = b"float k = 0.25; // \x95\x5c\nk = 0.75;\n";
    let glsl =
        [b"#version 450\nlayout(location = 0) out float o;\nvoid main() {\n", body, b"o = k; }"];
    let hlsl = [b"float main() : SV_Target {\n", body, b"return k; }"];
    let files = [("a.frag", glsl.concat()), ("a.hlsl", hlsl.concat())];
    assert!(Project::new(&files).compile("a.frag", Fragment).has_float(0.75));
    for compiler in hlsl_compilers() {
        assert!(Project::new(&files).with(&compiler).compile("a.hlsl", Fragment).has_float(0.75));
    }
}

#[test]
fn dxc_does_not_see_the_clock() {
    let Some(dxc) = dxc() else { return };
    let mut project = Project::new(&[("a.hlsl", "__TIME__ __DATE__ __TIMESTAMP__")]).with(&dxc);
    let preprocessed = project.preprocess("a.hlsl", Fragment).value.unwrap();
    let expected = r#""00:00:00" "Jan  1 1970" "Thu Jan  1 00:00:00 1970""#;
    assert_eq!(preprocessed.code.trim_ascii(), expected.as_bytes());
}

/// So many includes are written into DXC's text. The other compiler reads each by itself.
#[test]
fn hundreds_of_includes_mean_the_same_to_both_compilers() {
    let header = |at: usize| match at % 4 {
        0 => format!("#pragma once\n#include \"1.h\"\nonce{at}\n"),
        1 => format!("#ifndef H{at}\n#define H{at}\n#include \"0.h\"\nguarded{at}\n#endif"),
        2 => {
            format!("#if {at} > 200\n#include \"3.h\"\n#else\nelse{at}\n#endif\nline{at} __LINE__")
        }
        _ => format!("#if 0\n#include \"absent.h\"\n#include \"open.h\"\n#endif\nplain{at} // End"),
    };
    let includes = (0..400).chain(0..8).map(|at| format!("#include \"{at}.h\"\n"));
    let mut files = Vec::from_iter((0..400).map(|at| (format!("{at}.h"), header(at))));
    files.extend([("a.hlsl".into(), includes.collect()), ("open.h".into(), "#if 1\n/*".into())]);
    let project = |files: &[(String, String)], compiler| {
        Project::new(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, text))))
            .with(compiler)
    };
    let compilers = hlsl_compilers();
    let words = Vec::from_iter(compilers.iter().map(|compiler| {
        let preprocessed = project(&files, compiler).preprocess("a.hlsl", Fragment).value.unwrap();
        Vec::from_iter(
            String::from_utf8(preprocessed.code).unwrap().split_whitespace().map(String::from),
        )
    }));
    assert!(words.iter().all(|all| *all == words[0] && all.len() > 500), "{words:?}");

    files[399].1 += "\n#error here";
    for compiler in &compilers {
        let error = place(&project(&files, compiler).error("a.hlsl", Fragment));
        assert!(error.starts_with("399.h:6:") && error.contains(" < a.hlsl:400:"), "{error}");
    }
}

#[test]
fn among_thousands_of_includes_one_that_is_not_reached_leaves_no_trace() {
    let Some(dxc) = dxc() else { return };
    let includes = String::from_iter((0..2000).map(|at| format!("#include \"{at}.h\"\n")));
    let source = format!(
        "{includes}#ifdef CONSOLE\n#include \"console.h\"\n#endif\n#include \"knob.h\"\n\
         #line 100\n#if 1\n#endif\nfloat main() : SV_Target {{ return __LINE__ + KNOB; }}"
    );
    let names = Vec::from_iter((0..2000).map(|at| format!("{at}.h")));
    let mut files = Vec::from_iter(names.iter().map(|name| (&**name, "")));
    files.extend([
        ("a.hlsl", &*source),
        ("Console.h", "// Unseen"),
        ("Knob.h", "#define KNOB 0.5 // Seen"),
    ]);
    let mut project = Project::new(&files).with(&dxc);
    project.options.debug = true;
    let module = project.compile("a.hlsl", Fragment);
    assert!(module.has_float(102.5));
    let [warning] = &module.diagnostics[..] else { panic!("{:?}", module.diagnostics) };
    assert_says(warning, "`Knob.h`");
    let bytes = Vec::from_iter(module.words.iter().flat_map(|word| word.to_le_bytes()));
    let text = String::from_utf8_lossy(&bytes);
    assert!(text.contains("Seen") && !text.contains("Unseen") && !text.contains("Console"));
}
