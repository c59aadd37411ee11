//! Hull and domain shaders, alone and linked.

use bake_interface::Stage;

use crate::harness::{Shader, signature_rows};

const BUFFER: &str = "layout(binding = 0) buffer B { uint counter; float f[]; };";

fn hull(body: &str) -> Shader {
    let text = format!(
        "layout(vertices = 3) out; {BUFFER}
        layout(location = 0) in vec3 v[]; layout(location = 0) out vec3 o[];
        layout(location = 1) patch out vec2 shared_;
        #define I gl_InvocationID
        void main() {{ {body} }}"
    );
    Shader::glsl(Stage::TessControl, "", &text)
}

fn domain(modes: &str) -> Shader {
    let text = format!(
        "layout({modes}) in; layout(location = 0) in vec3 o[];
        void main() {{ gl_Position = vec4(o[1] * gl_TessCoord, gl_TessLevelOuter[gl_PrimitiveID]); }}"
    );
    Shader::glsl(Stage::TessEval, "", &text)
}

/// The disassembly of the control point function, and of the patch function.
fn phases(shader: &Shader) -> Option<[String; 2]> {
    let text = bake_judges::dxil_validator()?.disassemble(&shader.valid().code);
    let mut functions = text.split("define void").skip(1);
    Some([(); 2].map(|()| functions.next().unwrap().split("\n}").next().unwrap().into()))
}

#[test]
fn a_linked_pair_has_equal_signatures_and_the_domain_shader_s_modes() {
    let hull = hull(
        "o[I] = v[I]; shared_ = v[0].xy; gl_out[I].gl_ClipDistance[1] = 1; gl_TessLevelOuter[I] = 2;",
    );
    for (modes, state, factor) in [
        ("triangles, fractional_odd_spacing, cw", "i32 2, i32 3, i32 3,", "TRIINT"),
        ("quads, fractional_even_spacing, ccw", "i32 3, i32 4, i32 4,", "QUADINT"),
        ("isolines", "i32 1, i32 1, i32 2,", "LINEDET"),
        ("quads, point_mode", "i32 3, i32 1, i32 1,", "QUADEDGE"),
    ] {
        let Some([first, second]) = hull.clone().patch_of(5).linked_with(&domain(modes)) else {
            return;
        };
        assert!(first.contains(&format!("i32 5, i32 3, {state} float")), "{first}");
        assert!(second.contains("InputControlPointCount=3"), "{second}");
        let patch = signature_rows(&first, "Patch Constant");
        assert_eq!(patch, signature_rows(&second, "Patch Constant"));
        assert!(patch.iter().any(|row| row.contains(factor)), "{patch:?}");
        assert!(patch.contains(&"TEXCOORD 1 xy 7 NONE float".into()), "{patch:?}");
        let points = signature_rows(&first, "Output");
        assert_eq!(points, signature_rows(&second, "Input"));
        assert!(points.contains(&"SV_ClipDistance 0 xy 30 CLIPDST float".into()), "{points:?}");
    }
}

#[test]
fn alone_each_guesses_and_names_the_cure() {
    let warnings = |shader: Shader| {
        shader.run().diagnostics.into_iter().map(|said| said.message).collect::<Vec<_>>().join("\n")
    };
    let quad = hull("o[I] = v[5]; gl_TessLevelOuter[3] = 1;");
    quad.shows(&["QUADEDGE", "InputControlPointCount=6"]);
    let said = warnings(quad.clone());
    assert!(said.contains("[[pipeline]]") && said.contains("patch_vertices"), "{said}");
    assert!(!warnings(quad.patch_of(6)).contains("patch_vertices"));
    assert!(warnings(domain("quads")).contains("[[pipeline]]"));
}

#[test]
fn each_phase_keeps_only_its_own_work() {
    let shader = hull(
        "vec3 p = v[I]; for (uint i = 0; i < counter; i++) p = sin(p); o[I] = p;
        if (I == 0) { float l = 1; while (l < f[0]) l = exp2(l); gl_TessLevelOuter[0] = l; }",
    );
    let Some([point, patch]) = phases(&shader) else { return };
    assert!(point.contains("Sin(") && !point.contains("Exp("), "{point}");
    assert_eq!((patch.matches("Exp(").count(), patch.matches("Sin(").count()), (1, 0), "{patch}");
    assert_eq!(patch.matches("br i1").count(), 1, "{patch}");
}

#[test]
fn finished_control_points_are_read_and_not_computed_again() {
    let shader = hull("o[I] = sin(v[I]); barrier(); gl_TessLevelOuter[I] = o[(I + 1) % 3].x;");
    let Some([_, patch]) = phases(&shader) else { return };
    assert_eq!(patch.matches("loadOutputControlPoint").count(), 3, "{patch}");
    assert!(!patch.contains("Sin("), "{patch}");
}

#[test]
fn a_control_point_can_come_from_another_s() {
    let shader = hull("o[I].x = sin(v[I].x); barrier(); o[I].y = o[(I + 1) % 3].x;");
    let Some([point, _]) = phases(&shader) else { return };
    assert_eq!(point.matches("Sin(").count(), 3, "{point}");
}

#[test]
fn a_write_to_a_buffer_happens_in_one_phase() {
    let atomics =
        |body| phases(&hull(body)).map(|both| both.map(|it| it.matches("atomicBinOp").count()));
    let Some(for_points) = atomics("o[I].x = atomicAdd(counter, 1);") else { return };
    assert_eq!(for_points, [1, 0]);
    assert_eq!(atomics("o[I] = v[I]; gl_TessLevelOuter[I] = atomicAdd(counter, 1);"), Some([0, 3]));
    hull("gl_TessLevelOuter[I] = o[I].x = atomicAdd(counter, 1);")
        .is_refused("both depend on memory");
}

#[test]
fn hlsl_states_all_that_a_hull_shader_needs() {
    let text = r#"struct V { float4 p : SV_Position; float2 uv : UV; };
        struct P { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; float2 c : C; };
        P constants(InputPatch<V, 4> v, OutputPatch<V, 3> o) {
            P p = { v[3].uv.x, o[1].uv.y, 1, 2, 3, 4 }; return p;
        }
        [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")]
        [outputcontrolpoints(3)] [patchconstantfunc("constants")]
        V main(InputPatch<V, 4> v, uint i : SV_OutputControlPointID) { return v[i]; }"#;
    let Some(shader) = Shader::hlsl(Stage::TessControl, text) else { return };
    shader.shows(&[
        "i32 4, i32 3, i32 2, i32 1, i32 3, float",
        "loadOutputControlPoint",
        "!alloca",
    ]);
    assert_eq!(shader.run().diagnostics, []);
    let limited = text.replace("[domain", "[maxtessfactor(20)] [domain");
    let limited = Shader::hlsl(Stage::TessControl, &limited).unwrap();
    limited.shows(&["select i1", "float 2.000000e+01"]);
    assert_eq!(limited.run().diagnostics, []);
}

#[test]
fn past_direct3d_s_limits() {
    hull("o[I] = v[I];").patch_of(33).is_refused("a patch of 33 points");
    let text =
        "layout(vertices = 1) out; layout(location = 26) patch out float p; void main() { p = 1; }";
    Shader::glsl(Stage::TessControl, "", text).is_refused("location 26");
}
