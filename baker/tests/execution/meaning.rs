//! A shader means what its own language says, on every target.

use bake_interface::{HelperKind, Place, Target};
use bake_runner::Shader;

use crate::harness::{CLEAR, Source, values, wrong};

/// Those of these words that a SPIR-V bake's disassembly has.
fn spirv_words(shader: &Shader, words: &[&'static str]) -> Option<Vec<&'static str>> {
    let tools = bake_judges::spirv_tools().filter(|_| shader.reflection.target == Target::Spirv)?;
    let text = tools.disassemble(&shader.code).unwrap();
    Some(
        words
            .iter()
            .copied()
            .filter(|&word| text.split_whitespace().any(|it| it == word))
            .collect(),
    )
}

#[test]
fn indices_include_the_base_vertex_and_instance() {
    let data = "first_vertex = 6\nfirst_instance = 4\ninstances = 1";
    let vertex = Source::case("base-vertex-instance", "main.vert");
    vertex.check(data, &[("Position", &[6., 4., 0., 1., 7., 4., 0., 1., 8., 4., 0., 1.])]);

    let dxil = |source: Source| source.bound_only().bakes().unwrap().remove(1).shader.reflection;
    let (vertex, fragment) =
        (dxil(vertex), dxil(Source::case("base-vertex-instance", "main.frag")));
    let register = |place| match place {
        Place::Register(register) => register.to_string(),
        other => panic!("{other:?}"),
    };
    assert_eq!(vertex.helpers[0].kind, HelperKind::DrawParameters);
    assert_eq!(register(vertex.helpers[0].place), "b1, space1000");
    assert_eq!(register(fragment.resources[0].place), "b0, space0");
}

#[test]
fn hlsl_indices_leave_the_bases_out() {
    let hlsl =
        "float4 main(uint vertex : SV_VertexID, uint instance : SV_InstanceID) : SV_Position {
        return float4(vertex, instance, 0, 1);
    }";
    Source::new("main.vert.hlsl", hlsl).with_both_compilers().check(
        "first_vertex = 6\nfirst_instance = 4\ninstances = 1",
        &[("Position", &[0., 0., 0., 1., 1., 0., 0., 1., 2., 0., 0., 1.])],
    );
}

#[test]
fn vulkan_vertex_ids_keep_the_bases_on_vulkan_alone() {
    let hlsl =
        "float4 main(uint vertex : SV_VertexID, uint instance : SV_InstanceID) : SV_Position {
        return float4(vertex, instance, 0, 1);
    }";
    let source = Source::new("main.vert.hlsl", hlsl).with("spirv.vertex_ids = 'vulkan'");
    let data = "first_vertex = 6\nfirst_instance = 4\ninstances = 1";
    source.with_both_compilers().check_with(data, |shader, outcome| {
        let (v, i) = if shader.reflection.target == Target::Spirv { (6., 4.) } else { (0., 0.) };
        wrong(outcome, &[("Position", &[v, i, 0., 1., v + 1., i, 0., 1., v + 2., i, 0., 1.])])
            .collect()
    });
}

const CORNER: &str = "size = [2, 2]
    inputs.Position = [[-1, -1, 0.5, 1], [7, -1, 0.5, 1], [-1, 7, 0.5, 1]]
    resources.Tally = { length = 1, values = [0] }";

#[test]
fn a_demoted_pixel_feeds_derivatives_and_writes_nothing() {
    for file in ["demote.frag", "demote.frag.hlsl"] {
        Source::case("discard-demote", file).check_with(CORNER, |shader, outcome| {
            let kills = spirv_words(shader, &["OpKill", "OpTerminateInvocation"]);
            wrong(outcome, &[("location 0", &[CLEAR, 2., 2., 2.]), ("Tally", &[3.])])
                .chain(kills.into_iter().flatten().map(String::from))
                .collect()
        });
    }
}

#[test]
fn a_killed_pixel_leaves_the_shader() {
    Source::case("discard-demote", "kill.frag")
        .check(CORNER, &[("location 0", &[CLEAR, 6., 6., 3.]), ("Tally", &[3.])]);
}

#[test]
fn the_position_has_each_language_s_own_w() {
    let data = "size = [1, 1]\ninputs.Position = [[-4, -4, 2, 4], [28, -4, 2, 4], [-4, 28, 2, 4]]";
    for (file, w) in [("main.frag", 0.25), ("main.frag.hlsl", 4.)] {
        Source::case("fragcoord-w", file).check(data, &[("location 0", &[0.5, 0.5, 0.5, w])]);
    }
}

#[test]
fn hlsl_s_min_max_and_saturate_drop_a_nan() {
    let (nan, good) = (0x7fc0_0000, 2.5f32.to_bits());
    let data = format!(
        "groups = [1, 1, 1]\nresources.Words = {{ length = 7, values = [{nan}, {good}, 9, 9, 9, 9, 9] }}"
    );
    let words = [nan, good, good, good, good, good, 0].map(f64::from);
    Source::case("nan-min-max", "main.comp.hlsl").check_with(&data, |shader, outcome| {
        // lavapipe gives the same numbers for both kinds.
        let found = spirv_words(shader, &["NMin", "NMax", "NClamp", "FMin", "FMax", "FClamp"]);
        let found = found.filter(|found| *found != ["NMin", "NMax", "NClamp"]);
        wrong(outcome, &[("Words", &words)]).chain(found.map(|it| format!("{it:?}"))).collect()
    });
}

#[test]
fn the_opcode_decides_the_sign_of_a_remainder() {
    let rows: [[i64; 8]; 4] = [
        [11, 4, 2, 3, 3, 3, 3, 3],
        [-11, 4, -2, -3, 1, 1, -3, 1],
        [11, -4, -2, 3, -1, 11, 3, -1],
        [-11, -4, 2, -3, -3, 4_294_967_285, -3, -3],
    ];
    let given = rows.map(|[a, b, ..]| [a, b, 9, 9, 9, 9, 9, 9]);
    let data = format!(
        "groups = [1, 1, 1]\nresources.rows = {{ length = 4, values = {:?} }}",
        given.as_flattened()
    );
    Source::case("signed-remainder", "main.spv").check_with(&data, |shader, outcome| {
        let found = values(outcome, "rows");
        let fault = |(index, &wanted): (usize, &i64)| {
            let (row, column) = (index / 8, index % 8);
            let wanted = if column < 6 { f64::from(wanted as u32) } else { wanted as f64 };
            // Vulkan leaves `OpSRem` and `OpSMod` of a negative operand undefined.
            let is_undefined =
                shader.reflection.target == Target::Spirv && row > 0 && matches!(column, 3 | 4);
            (!is_undefined && found[index] != wanted)
                .then(|| format!("row {row}, column {column} is {}, not {wanted}", found[index]))
        };
        rows.as_flattened().iter().enumerate().filter_map(fault).collect()
    });
}

#[test]
fn constants_size_the_group_and_its_memory() {
    let Some(validator) = bake_judges::dxil_validator() else { return };
    for (settings, lanes, rows) in [("", 8, 2), ("constants = { 0 = 64, 1 = 3 }", 64, 3)] {
        let given: Vec<u32> = (0..lanes).map(|lane| 10 * lane).collect();
        let data = format!(
            "groups = [1, 1, 1]\nresources.Data = {{ length = {lanes}, values = {given:?} }}"
        );
        let sources = (0..lanes).map(|lane| lanes * rows - 1 - lane);
        let items: Vec<f64> = sources.map(|at| f64::from(10 * (at / rows) + at % rows)).collect();
        let source = Source::case("spec-constant-sizes", "main.comp").with(settings);
        source.check_with(&data, |shader, outcome| {
            let (reflection, is_dxil) =
                (&shader.reflection, shader.reflection.target == Target::Dxil);
            assert_eq!(reflection.workgroup_size, Some([lanes, 1, 1]));
            let frozen: Vec<bool> = reflection.constants.iter().map(|it| it.frozen).collect();
            assert_eq!(frozen, [reflection.target != Target::Spirv || !settings.is_empty(); 2]);
            let array = format!("addrspace(3) global [{} x ", lanes * rows);
            assert!(!is_dxil || validator.disassemble(&shader.code).contains(&array));
            wrong(outcome, &[("Data", &items)]).collect()
        });
    }
}

#[test]
fn flip_y_negates_y_once() {
    // The position is read back, and written on two paths.
    let glsl = "#version 450
        layout(location = 0) out float height;
        void main() {
            gl_Position = vec4(1, 2, 3, 4);
            gl_Position.y += float(gl_VertexIndex);
            height = gl_Position.y;
            if (gl_VertexIndex == 1) return;
            gl_Position.y *= 10.0;
        }";
    for (settings, sign) in [("", 1.), ("flip_y = true", -1.)] {
        let positions = [20., 3., 40.].map(|y| [1., sign * y, 3., 4.]);
        Source::new("main.vert", glsl).with(settings).check(
            "instances = 1",
            &[("Position", positions.as_flattened()), ("location 0", &[2., 3., 4.])],
        );
    }
}

#[test]
fn flip_y_negates_each_vertex_that_a_geometry_shader_emits() {
    let glsl = "#version 450
        layout(points) in;
        layout(line_strip, max_vertices = 2) out;
        void main() {
            for (int i = 1; i <= 2; ++i) { gl_Position = gl_in[0].gl_Position * i; EmitVertex(); }
        }";
    Source::new("main.geom", glsl).with("flip_y = true").check(
        "primitives = 1\ninputs.Position = [[1, 2, 3, 4]]",
        &[("Position", &[1., -2., 3., 4., 2., -4., 6., 8.])],
    );
}
