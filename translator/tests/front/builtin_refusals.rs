//! The built-in HLSL compiler refuses what it would get wrong, and takes the code next to it.

use bake_interface::Stage::Compute;
use bake_translator::{Severity, VULKAN};

use crate::project::{BUILTIN, Project, assert_says, place};

/// `globals` is line 1, and `body` is line 4. It has a `uint` `i` and a `double` `d`.
fn compute(globals: &str, body: &str) -> Project {
    let source = format!(
        "{globals}
        RWStructuredBuffer<uint> o; RWStructuredBuffer<double> wide;
        [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {{ double d = wide[1];
        {body}\n}}"
    );
    Project::new(&[("a.hlsl", source)]).with(&BUILTIN)
}

#[track_caller]
fn assert_refused(mut project: Project, words: &str, line: u32) {
    let source = String::from_utf8_lossy(&project.files["a.hlsl"]).into_owned();
    assert!(project.run("a.hlsl", Compute).value.is_none(), "{source}");
    let error = project.error("a.hlsl", Compute);
    assert_says(&error, words);
    assert_says(&error, "install DXC");
    assert!(place(&error).starts_with(&format!("a.hlsl:{line}:")), "{source}\n{error:?}");
}

#[track_caller]
fn assert_taken(mut project: Project) {
    let source = String::from_utf8_lossy(&project.files["a.hlsl"]).into_owned();
    let outcome = project.run("a.hlsl", Compute);
    assert!(outcome.value.is_some(), "{source}\n{:?}", outcome.diagnostics);
}

#[test]
fn a_bit_cast_of_a_constant_of_the_same_kind_is_refused() {
    let globals = "static const uint SEVEN = 7; static const int BITS = asint(1.0);";
    for cast in [
        "asuint(7u)",
        "asuint(-7)",
        "asint(SEVEN + 1)",
        "asfloat(2.5)",
        "asuint(BITS)",
        "asuint(asint(2.5))",
        "asfloat(asfloat(0x40000000))",
        "asuint(uint2(1, 2)).y",
        "asuint(1.5) + asuint(i) + asuint(SEVEN) + asint(i)",
    ] {
        assert_refused(compute(globals, &format!("o[0] = {cast};")), "of this constant", 4);
    }
    for cast in ["asuint(i)", "asint(2.5) + i", "asuint(asfloat(SEVEN))", "asfloat(0x7f800000) > i"]
    {
        assert_taken(compute(globals, &format!("o[0] = {cast};")));
    }
    assert_taken(compute("uint unused() { return asuint(7u); }", "o[0] = 1;"));
}

#[test]
fn an_intrinsic_that_would_narrow_a_double_is_refused() {
    for call in [
        "max(d, wide[2])",
        "min(i, d)",
        "clamp(d, 0, 1)",
        "saturate(d)",
        "sign(d)",
        "dot(d.xx, d.xx)",
        "mul(d.xx, float2x2(1, 2, 3, 4)).x",
        "max(0.1L, 0.0L)",
        "any(i.xx > 1) + max(min(i, 2), d)",
    ] {
        assert_refused(compute("", &format!("wide[0] = {call};")), "of a `double`", 4);
    }
    assert_taken(compute("", "wide[0] = abs(d) + max((float)d, 1) + (double)any(i.xx > 0) - -d;"));
    assert_taken(compute("", "uint list[max(1, 2)] = { 1, 2 }; wide[0] = min(list[i], 1);"));
}

#[test]
fn a_structure_with_a_base_or_a_static_variable_is_refused() {
    let refused = [
        ("struct Base { uint a; }; struct S : Base { uint b; };", "derives"),
        ("struct Base { uint a; }; class S : Base { uint b; };", "derives"),
        ("struct S { uint a; static uint count; uint b; };", "`static` variable in a `struct`"),
        ("struct S { static const uint N = 2; uint b; };", "`static` variable in a `struct`"),
        ("typedef struct { static uint n; uint b; } S;", "`static` variable in a `struct`"),
    ];
    for (globals, words) in refused {
        assert_refused(compute(globals, "S s = (S)0; o[0] = s.b;"), words, 1);
    }
    assert_refused(compute("", "struct { static uint n; uint b; } s; o[0] = 1;"), "`static`", 4);
    let block = "cbuffer Look { float first; static float limit = 7; float second; };";
    assert_refused(compute(block, "o[0] = second;"), "`static` variable in a `cbuffer`", 1);

    assert_taken(compute(refused[0].0, "o[0] = 1;"));
    let method = "struct S { uint b; static uint two() { static const uint N = 2; return N; } };";
    assert_taken(compute(method, "struct S s; s.b = S::two(); o[0] = s.b;"));
}

#[test]
fn a_resource_whose_name_another_namespace_has_is_refused() {
    let texture = "namespace Gbuf { [[vk::binding(7, 2)]] Texture2D<float> depth; }";
    let body = "o[0] = Gbuf::depth[uint2(0, 0)];";
    let globals = format!("cbuffer P {{ float depth; }}; {texture}");
    assert_refused(compute(&globals, body), "a resource `depth`", 1);
    assert_taken(compute(texture, body));
}

const FUNCTIONS: &str = "static uint count; static const bool OFF = false; \
    struct Pair { uint a, b; uint grow() { return ++a; } }; RWByteAddressBuffer raw; \
    uint next() { return count++; } uint later() { return next(); } \
    uint twice(uint x) { x *= 2; return x; } Pair make() { count++; return (Pair)0; } \
    bool hits(uint x, out uint t) { t = x; return x > 1; } \
    bool save(uint x) { raw.Store(0, x); return true; }";

/// Before Vulkan 1.2, glslang writes a choice between vectors or structures in another way.
fn for_each_vulkan(body: &str, check: impl Fn(Project)) {
    for vulkan in ["1.1", "1.2"] {
        let body = format!("uint t = 0; bool b; Pair p = (Pair)0; {body} o[1] = t + p.a;");
        let mut project = compute(FUNCTIONS, &body);
        project.options.values.set(VULKAN, [vulkan]);
        check(project);
    }
}

#[test]
fn an_effect_in_an_operand_that_may_be_skipped_is_refused() {
    for body in [
        "o[0] = i < 2 ? WaveActiveSum(1u) : 0;",
        "o[0] = i < 2 || WaveIsFirstLane();",
        "o[0] = i < 2 ? 0 : t++;",
        "o[0] = i < 2 ? (t = 1) : 0;",
        "o[0] = (i < 2 ? later().xx : i.xx).y;",
        "p = i < 2 ? make() : p;",
        "o[0] = i < 2 ? p.grow() : 0;",
        "if (i < 2 && hits(i, t)) o[0] = 1;",
        "if (hits(i, t) && save(i)) o[0] = 1;",
        "o[0] = OFF ? next() : i;",
        "o[0] = !OFF ? i : t++;",
        "o[0] = OFF && save(i);",
    ] {
        for_each_vulkan(body, |project| assert_refused(project, "may skip", 4));
    }
}

#[test]
fn an_effect_that_always_happens_is_taken() {
    for body in [
        "o[0] = i < 2 ? twice(i) : twice(twice(t));",
        "o[0] = next() + (WaveActiveSum(i) > 2 ? i : t) + next();",
        "if (hits(i, t) && t < 3) o[0] = 1;",
        "if (hits(i, t)) o[0] = next();",
        "if ((b = i > 1) && t < 3) o[0] = b;",
        "while (t++ < 3 && i > 0) o[t] = 1;",
        "o[0] = OFF ? i : next();",
        "o[0] = !OFF && save(i);",
        "o[0] = i < 2 ? WaveReadLaneAt(i, 0) : 2;",
        "o[0] = uint2(i > 1, next()).x;",
    ] {
        for_each_vulkan(body, assert_taken);
    }
}

#[test]
fn a_test_of_the_spirv_macro_gets_a_warning() {
    let source = "// __spirv__\n#ifdef __spirv__\n#endif\n[numthreads(1, 1, 1)] void main() {}";
    let outcome = Project::new(&[("a.hlsl", source)]).with(&BUILTIN).run("a.hlsl", Compute);
    let [warning] = &outcome.diagnostics[..] else { panic!("{:?}", outcome.diagnostics) };
    assert_says(warning, "for DXIL and MSL too");
    assert_eq!((warning.severity, place(warning).as_str()), (Severity::Warning, "a.hlsl:2:8"));
}
