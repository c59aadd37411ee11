//! What a tessellation pipeline becomes on Metal, and what is refused. `tests/execution` runs them.

use bake_cache::{Domain, Partition, Place, Tessellation, Winding};

use crate::metal::{assert_has, bake, judged};
use crate::project::Project;

const SHADERS: &str = "targets = ['msl']\n[[shader]]\npath = 'patch.*'\n";
const PIPELINE: &str = "[[pipeline]]\nshaders = ['patch.vert', 'patch.tesc', 'patch.tese']\n";

/// A pipeline whose control and evaluation stages start with these declarations.
fn project(control: &str, evaluation: &str) -> Project {
    let project = Project::new(&format!("{SHADERS}{PIPELINE}"));
    let file = |start: &str, body: &str| format!("#version 460\n{start}\nvoid main() {{ {body} }}");
    project.write("patch.vert", file("", "gl_Position = vec4(gl_VertexIndex);"));
    let copy =
        "gl_out[gl_InvocationID].gl_Position = gl_in[0].gl_Position; gl_TessLevelOuter[0] = 1;";
    project.write("patch.tesc", file(&format!("layout(vertices = 3) out; {control}"), copy));
    project.write("patch.tese", file(evaluation, "gl_Position = gl_in[0].gl_Position;"));
    project
}

fn needs(project: &Project, name: &str, entry: &str) -> Tessellation {
    judged(project, name, entry).0.reflection().tessellation.clone().unwrap()
}

/// The indices of the buffers that a stage adds.
fn indices(needs: &Tessellation) -> Vec<u32> {
    let buffers = [needs.vertices, needs.patches, needs.factors].map(|it| Some(it?.place));
    let places = [needs.draw, needs.indices].into_iter().chain(buffers).flatten();
    places.map(|it| if let Place::Argument { index, .. } = it { index } else { panic!() }).collect()
}

#[test]
fn the_stages_become_two_kernels_and_a_post_tessellation_function() {
    let project = Project::from_case("tessellation-varyings", &format!("{SHADERS}{PIPELINE}"));
    bake(&project).exits(0);
    let [vertex, control, evaluation] =
        ["patch.vert", "patch.tesc", "patch.tese"].map(|name| judged(&project, name, "main"));
    assert_has(&vertex.1, &["kernel void", "[[stage_in]]", "constant bake_draw_block&"]);
    assert_has(&control.1, &["kernel void", "threadgroup_barrier(mem_flags::mem_device)"]);
    assert_has(&evaluation.1, &["[[ patch(quad, 4) ]] vertex"]);
    assert!(!evaluation.1.contains("point_size"));
    assert_eq!(control.0.reflection().workgroup_size, Some([32, 1, 1]));

    let all =
        [vertex, control, evaluation].map(|it| it.0.reflection().tessellation.clone().unwrap());
    assert_eq!(all.each_ref().map(indices), [vec![0, 1, 2], vec![0, 1, 2, 3], vec![0]]);
    // A vertex has 11 locations, a position, a point size and room for 8 clip distances.
    assert_eq!([all[0].vertices, all[1].vertices].map(|it| it.unwrap().stride), [16 * 15; 2]);
    // A patch has 2 rows of levels and 5 locations, and each of its 4 points a position and 4 locations.
    assert_eq!([all[1].patches, all[2].patches].map(|it| it.unwrap().stride), [16 * 27; 2]);
    assert_eq!((all[1].factors.unwrap().stride, all[2].control_points), (12, Some(4)));
}

#[test]
fn the_tessellator_is_described_in_metals_terms_whichever_way_y_points() {
    use Partition::{FractionalEven, FractionalOdd, Integer};
    use Winding::{Clockwise, CounterClockwise};
    for (modes, flip_y, wanted) in [
        ("triangles", false, (Domain::Triangle, Integer, Clockwise)),
        ("triangles, cw", true, (Domain::Triangle, Integer, CounterClockwise)),
        (
            "quads, fractional_even_spacing, cw",
            false,
            (Domain::Quad, FractionalEven, CounterClockwise),
        ),
        ("quads, fractional_odd_spacing", true, (Domain::Quad, FractionalOdd, Clockwise)),
    ] {
        let project = project("", &format!("layout({modes}) in;"));
        bake(project.write("bake.toml", format!("msl.flip_y = {flip_y}\n{SHADERS}{PIPELINE}")))
            .exits(0);
        let found = needs(&project, "patch.tese", "main").tessellator.unwrap();
        assert_eq!((found.domain, found.partition, found.winding), wanted);
    }
}

#[test]
fn an_hlsl_hull_shader_gives_its_modes_and_its_vertex_shader_may_be_in_another_file() {
    let Some(_) = bake_judges::dxc() else { return };
    let config = "targets = ['msl']\n[[shader]]\npath = '*.hlsl'\n\
                  [[pipeline]]\nshaders = ['first.hlsl', 'patch.hlsl']";
    let project = Project::from_case("tessellation-hlsl", config);
    let text = project.text("patch.hlsl");
    project.write("patch.hlsl", text.replace("[shader(\"vertex\")]", ""));
    project.write("first.hlsl", text.split_once("Constants constants").unwrap().0);
    bake(&project).exits(0);
    let found = needs(&project, "patch.hlsl", "ds").tessellator.unwrap();
    let wanted = (Domain::Triangle, Partition::FractionalOdd, Winding::Clockwise);
    assert_eq!((found.domain, found.partition, found.winding), wanted);
    assert_eq!(indices(&needs(&project, "patch.hlsl", "hs")), [1, 2, 3, 4]);
}

#[test]
fn a_control_stage_with_few_slots_left_takes_those_of_vertex_buffers() {
    let buffers =
        (0..18).map(|it| format!("layout(binding = {it}) uniform U{it} {{ float u{it}; }};"));
    let buffers: String = buffers.collect();
    let project = project(&buffers, "layout(triangles) in;");
    bake(&project).exits(0);
    assert_eq!(indices(&needs(&project, "patch.tesc", "main")), [18, 19, 20, 21]);
    project.write(
        "patch.vert",
        format!("#version 460\n{buffers}\nvoid main() {{ gl_Position = vec4(u17); }}"),
    );
    bake(&project).exits(1).says("every buffer slot taken").says("argument_buffer = true");
}

#[test]
fn what_metal_cannot_tessellate_is_refused_by_name_and_can_be_skipped() {
    let multiview = "#extension GL_EXT_multiview : require\nlayout(location = 0) out int view;
        void main() { view = gl_ViewIndex; }";
    let geometry = "layout(triangles) in; layout(points, max_vertices = 1) out; void main() {}";
    for (modes, last, what) in [
        ("isolines", None, "isolines"),
        ("quads, point_mode", None, "point mode"),
        ("triangles", Some(("patch.geom", geometry)), "a geometry stage"),
        ("triangles", Some(("patch.frag", multiview)), "multiview"),
    ] {
        let project = project("", &format!("layout({modes}) in;"));
        let mut config = format!("{SHADERS}{PIPELINE}");
        if let Some((file, text)) = last {
            project.write(file, format!("#version 460\n{text}"));
            config = config.replace("tese'", &format!("tese', '{file}'"));
        }
        bake(project.write("bake.toml", &config))
            .exits(1)
            .says(&format!("tessellation with {what}"));
        bake(project.write("bake.toml", format!("unsupported = 'skip'\n{config}"))).exits(0);
        assert_eq!(judged(&project, "patch.vert", "main").0.reflection().tessellation, None);
    }
}

#[test]
fn a_stage_needs_its_whole_pipeline_and_a_vertex_shader_serves_one_kind() {
    let project = project("", "layout(triangles) in;");
    for pipeline in ["", &PIPELINE.replace("'patch.vert', ", "")] {
        let run = bake(project.write("bake.toml", format!("{SHADERS}{pipeline}")));
        run.exits(1).says("outside a whole pipeline").says("in one `[[pipeline]]`");
    }
    project.write("patch.frag", "#version 460\nvoid main() {}");
    let plain = "[[pipeline]]\nshaders = ['patch.vert', 'patch.frag']";
    let run = bake(project.write("bake.toml", format!("{SHADERS}{PIPELINE}{plain}")));
    run.exits(1).says("whether they tessellate").says("another `name`");
}

#[test]
fn a_stage_is_baked_again_when_the_stage_before_it_writes_more() {
    let project = project("", "layout(triangles) in;");
    assert_eq!(project.bake(), [3, 0, 0, 0]);
    let more = "layout(location = 0) out vec4 more;\nvoid main() { more = vec4(1);";
    project.write("patch.vert", project.text("patch.vert").replace("void main() {", more));
    assert_eq!(project.bake(), [2, 1, 0, 0]);
    assert_eq!(needs(&project, "patch.tesc", "main").vertices.unwrap().stride, 32);
}
