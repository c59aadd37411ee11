use bake_interface::Stage::Fragment;
use bake_translator::Severity;

use crate::project::{Project, assert_says, dxc, hlsl_compilers, place};

const OUTER: (&str, &str) = ("outer.h", "#pragma once\n// A comment.\n#include \"inner.h\"\n");
const INNER: (&str, &str) = (
    "inner.h",
    "#define ONE (0.5 + 0.5)\n\n\n\n\n\n\n\n\n\n\nfloat f() {\n\t/* é */ return ONE   *  missing * ONE;\n}\n",
);

#[test]
fn an_error_has_its_true_column_and_its_include_chain() {
    let glsl = ("a.frag", "// Licence.\n#version 450\n\n#include \"outer.h\"\nvoid main() {}");
    let hlsl = ("a.hlsl", "\n\n\n#include \"outer.h\"\nvoid main() {}");
    let project = || Project::new(&[glsl, hlsl, OUTER, INNER]);
    let mut runs = vec![(project(), "a.frag")];
    runs.extend(hlsl_compilers().iter().map(|compiler| (project().with(compiler), "a.hlsl")));
    for (mut project, path) in runs {
        project.defines.insert("UNUSED".into(), "1".into());
        let error = project.error(path, Fragment);
        assert_says(&error, "missing");
        assert_eq!(place(&error), format!("inner.h:13:26 < outer.h:3:10 < {path}:4:10"));
        assert_eq!(
            error.location.unwrap().text.unwrap(),
            "\t/* é */ return ONE   *  missing * ONE;"
        );
    }
}

#[test]
fn lines_after_an_include_keep_their_numbers() {
    let tail = "#include \"a.h\"\n#include \"a.h\"\n#define BAD (1.0 + missing)\nvoid main() {\n  float x = BAD;\n}";
    let header = ("a.h", "#pragma once\nfloat f() { return 1.0; }");
    for version in ["150", "310 es\nprecision highp float;", "450"] {
        let source = format!("#version {version}\n{tail}");
        let error = Project::new(&[("a.frag", &*source), header]).error("a.frag", Fragment);
        assert_eq!(
            place(&error),
            format!("a.frag:{}:13", 5 + version.lines().count()),
            "{version}"
        );
    }
    for compiler in hlsl_compilers() {
        let error =
            Project::new(&[("a.hlsl", tail), header]).with(&compiler).error("a.hlsl", Fragment);
        assert_eq!(place(&error), "a.hlsl:5:13");
    }
}

#[test]
fn the_preprocessors_errors_are_placed_too() {
    let header = ("a.h", "\n#error choose a quality\n");
    let files = [
        ("a.frag", "#version 450\n#include \"a.h\"\n"),
        ("a.hlsl", "\n#include \"a.h\"\n"),
        header,
    ];
    let mut runs = vec![(Project::new(&files), "a.frag")];
    runs.extend(
        hlsl_compilers().iter().map(|compiler| (Project::new(&files).with(compiler), "a.hlsl")),
    );
    for (mut project, path) in runs {
        let error = project.error(path, Fragment);
        assert_says(&error, "choose a quality");
        assert_eq!(place(&error), format!("a.h:2:2 < {path}:2:10"));
    }
}

#[test]
fn one_mistake_gives_one_error() {
    let files = [
        ("a.frag", "#version 450\n#if 1\nvoid main() { int x = y; }\n#endif"),
        ("a.hlsl", "void main() { int x = y; }"),
    ];
    for (path, _) in files {
        assert_eq!(Project::new(&files).run(path, Fragment).diagnostics.len(), 1, "{path}");
    }
}

#[test]
fn glslangs_warnings_come_once() {
    let source = "#version 450\n#extension GL_NO_such_thing : enable\nvoid main() {}";
    let module = Project::new(&[("a.frag", source)]).compile("a.frag", Fragment);
    let [warning] = &module.diagnostics[..] else { panic!("{:#?}", module.diagnostics) };
    assert_eq!((warning.severity, warning.location.as_ref().unwrap().line), (Severity::Warning, 2));
}

#[test]
fn dxcs_warnings_come_with_the_code() {
    let Some(dxc) = dxc() else { return };
    let source = "float2 main(float4 wide : WIDE) : SV_Target {\n    return   wide;\n}";
    let module = Project::new(&[("a.hlsl", source)]).with(&dxc).compile("a.hlsl", Fragment);
    let [warning] = &module.diagnostics[..] else { panic!("{:#?}", module.diagnostics) };
    assert_eq!((warning.severity, &*place(warning)), (Severity::Warning, "a.hlsl:2:14"));
}

#[test]
fn no_part_of_a_source_makes_the_front_end_panic() {
    let source = "[[vk::binding(1)]] Texture2D<float4> t[2] : register(t0, space1);\ntemplate<typename T> struct S : B { T a; } s;\n\
        namespace n { cbuffer C { float x : packoffset(c0); } }\n[shader(\"pixel\")] float4 main(in [[vk::location(0)]] float2 a : A) : SV_Target { return \"\\é";
    let Some(dxc) = dxc() else { return };
    for (end, _) in source.char_indices().step_by(3) {
        let outcome =
            Project::new(&[("a.hlsl", &source[..end])]).with(&dxc).run("a.hlsl", Fragment);
        assert!(outcome.value.is_none() && !outcome.diagnostics.is_empty());
    }
}

#[test]
fn habits_from_opengl_and_older_hlsl_are_told_their_cure() {
    for (code, cure) in [
        ("uniform float x; void main() {}", "uniform Name"),
        ("uniform U { float x; }; void main() {}", "layout(binding = N)"),
        ("uniform sampler2D s; void main() {}", "layout(binding = N)"),
        ("in vec2 uv; void main() {}", "layout(location = N)"),
        ("void main() { gl_VertexID; }", "gl_VertexIndex"),
        ("void main() { gl_InstanceID; }", "gl_InstanceIndex"),
        ("void main() { gl_FragColor = vec4(1); }", "out vec4"),
        ("void main() { gl_FragData[0] = vec4(1); }", "out vec4"),
        (
            "layout(binding = 0) uniform sampler2D s; void main() { texture2D(s, vec2(0)); }",
            "`texture`",
        ),
        ("void main() { subgroupElect(); }", "#extension GL_KHR_shader_subgroup_basic : require"),
    ] {
        let source = format!("#version 450\n{code}");
        let error = Project::new(&[("a.frag", source)]).error("a.frag", Fragment);
        assert!(error.help.as_ref().is_some_and(|help| help.contains(cure)), "{error:?}");
    }
    let Some(dxc) = dxc() else { return };
    for (code, cure) in
        [("float16_t x = 1; return x;", "-enable-16bit-types"), ("return p > 0 ? p : 1;", "2018")]
    {
        let source = format!("float4 main(float4 p : P) : SV_Target {{ {code} }}");
        let error = Project::new(&[("a.hlsl", source)]).with(&dxc).error("a.hlsl", Fragment);
        assert!(error.help.as_ref().is_some_and(|help| help.contains(cure)), "{error:?}");
    }
}
