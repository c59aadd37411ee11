//! The stages of a pipeline meet Direct3D 12's rules for linking, as `bake-d3d12` has them.

use bake_d3d12::{Shader, linking, read_folder};

use crate::project::Project;

const MESH: &str = "#extension GL_EXT_mesh_shader : require
    layout(local_size_x = 1) in; layout(triangles, max_vertices = 3, max_primitives = 1) out;";
const EMIT: &str = "SetMeshOutputsEXT(3, 1); gl_MeshVerticesEXT[0].gl_Position = vec4(1);";

fn glsl(declarations: &str, body: &str) -> String {
    format!("#version 460\n{declarations}\nvoid main() {{ {body} }}")
}

fn colour(declarations: &str, value: &str) -> String {
    crate::project::fragment(declarations, value)
}

fn export(project: &Project) -> Vec<Shader> {
    project.run(&["export", "out"]).exits(0);
    let shaders = read_folder(&project.path("out")).unwrap();
    if let Some(validator) = bake_judges::dxil_validator() {
        shaders.iter().for_each(|shader| validator.validate(&shader.code).unwrap());
    }
    shaders
}

fn find<'a>(shaders: &'a [Shader], file: &str) -> &'a Shader {
    shaders.iter().find(|shader| shader.name.starts_with(file)).expect(file)
}

fn project(stages: [(&str, String); 2], is_linked: bool) -> Project {
    let files = stages.each_ref().map(|(file, _)| *file);
    let pipeline =
        if is_linked { format!("[[pipeline]]\nshaders = {files:?}") } else { String::new() };
    let project =
        Project::new(&format!("targets = ['dxil']\n[[shader]]\npath = '?[._]*'\n{pipeline}"));
    stages.iter().for_each(|(file, text)| _ = project.write(file, text));
    project
}

/// The two do not link when baked alone, for this reason, and do in a pipeline. Gives the second.
#[track_caller]
fn links_in_a_pipeline(stages: [(&str, String); 2], fault: &str) -> Shader {
    let files = stages.each_ref().map(|(file, _)| *file);
    let verdict =
        |shaders: &[Shader]| linking::check(find(shaders, files[0]), find(shaders, files[1]));
    let alone = verdict(&export(&project(stages.clone(), false)));
    assert!(alone.as_ref().is_err_and(|it| it.contains(fault)), "{alone:?}");
    let shaders = export(&project(stages, true));
    assert_eq!(verdict(&shaders), Ok(()));
    shaders.into_iter().find(|shader| shader.name.starts_with(files[1])).unwrap()
}

#[test]
fn a_layer_that_is_not_written_reads_as_zero() {
    let vertex = glsl("", "gl_Position = vec4(1);");
    let fragment = colour("", "gl_Layer, gl_ViewportIndex, 0, 1");
    let pixel = links_in_a_pipeline([("a.vert", vertex), ("b.frag", fragment)], "is not written");
    assert!(pixel.interface.inputs.is_empty() && pixel.reflection.inputs.is_empty());
    let Some(validator) = bake_judges::dxil_validator() else { return };
    assert_eq!(validator.disassemble(&pixel.code).matches("float 0.000000e+00)").count(), 3);
}

#[test]
fn the_same_holds_for_hlsl_and_leaves_the_vertex_shader_to_dxc() {
    let Some(_) = bake_judges::dxc() else { return };
    let vertex = "float4 main(out float2 uv : UV) : SV_Position { uv = 1; return 1; }";
    let pixel = "float4 main(float4 p : SV_Position, float2 uv : UV,
        uint layer : SV_RenderTargetArrayIndex) : SV_Target {
        return uv.x + layer; }";
    let stages = [("a_vs.hlsl", vertex.into()), ("b_ps.hlsl", pixel.into())];
    let fault = "SV_RENDERTARGETARRAYINDEX0 is not written";
    assert_eq!(links_in_a_pipeline(stages.clone(), fault).interface.inputs.len(), 2);
    let shaders = export(&project(stages, true));
    let writer = find(&shaders, "a_vs").reflection.written_by.as_ref().unwrap().writer;
    assert_eq!(writer, bake_interface::Writer::Dxc);
}

#[test]
fn only_a_geometry_or_mesh_shader_must_write_the_primitive_id() {
    let fragment = || ("b.frag", colour("", "gl_PrimitiveID"));
    let head = "layout(points) in; layout(points, max_vertices = 1) out;";
    let geometry = glsl(head, "gl_Position = vec4(1); EmitVertex();");
    links_in_a_pipeline([("a.geom", geometry), fragment()], "SV_PRIMITIVEID0 is not written");
    links_in_a_pipeline(
        [("a.mesh", glsl(MESH, EMIT)), fragment()],
        "SV_PRIMITIVEID0 is not written",
    );
    let shaders =
        export(&project([("a.vert", glsl("", "gl_Position = vec4(1);")), fragment()], true));
    assert_eq!(find(&shaders, "b.frag").interface.inputs.len(), 1);
}

#[test]
fn a_position_that_is_not_written_leaves_the_next_stage_s_signature() {
    let head = "layout(points) in; layout(points, max_vertices = 1) out;";
    let geometry = glsl(head, "gl_Position = gl_in[0].gl_Position; EmitVertex();");
    links_in_a_pipeline([("a.vert", glsl("", "")), ("b.geom", geometry)], "SV_POSITION0 is not");
}

#[test]
fn distances_lie_where_they_are_written() {
    let body = "gl_Position = vec4(1); gl_ClipDistance[2] = 1; gl_CullDistance[0] = 2;";
    let vertex = || ("a.vert", glsl("", body));
    let fragment = |value| ("b.frag", colour("", value));
    links_in_a_pipeline([vertex(), fragment("gl_CullDistance[0]")], "columns that are not written");
    links_in_a_pipeline([vertex(), fragment("gl_ClipDistance[3]")], "columns that are not written");
}

#[test]
fn a_mesh_shader_s_varying_is_read_whole() {
    let mesh = glsl(
        &format!("{MESH} layout(location = 1) out vec4 uv[];"),
        &format!("{EMIT} uv[0] = vec4(2);"),
    );
    let fragment = colour("layout(location = 1) in vec2 uv;", "uv, uv");
    links_in_a_pipeline([("a.mesh", mesh), ("b.frag", fragment)], "another width");

    let Some(_) = bake_judges::dxc() else { return };
    let mesh = "struct V { float4 p : SV_Position; float4 uv : UV; };
        [outputtopology(\"triangle\")] [numthreads(1, 1, 1)]
        void main(out vertices V v[3], out indices uint3 t[1]) {
            SetMeshOutputCounts(3, 1); v[0].p = 1; v[0].uv = 2; t[0] = 0; }";
    let pixel = "float4 main(float2 uv : UV) : SV_Target { return uv.xyxy; }";
    links_in_a_pipeline([("a_ms.hlsl", mesh.into()), ("b_ps.hlsl", pixel.into())], "another width");
}

#[test]
fn a_pixel_shader_cannot_read_a_later_stream() {
    let head = "layout(points) in; layout(points, max_vertices = 1) out;
        layout(location = 0, stream = 1) out vec4 late;";
    let geometry = glsl(head, "late = vec4(1); EmitStreamVertex(1);");
    let stages =
        [("a.geom", geometry), ("b.frag", colour("layout(location = 0) in vec4 late;", "late"))];
    project(stages, true).run(&[]).exits(1).says("the stage before it does not write");
}

#[test]
fn a_task_and_its_mesh_shader_state_one_payload_size() {
    let sizes = |pipelines: &str| {
        let config =
            format!("targets = ['dxil']\n[[shader]]\npath = '*.{{task,mesh,frag}}'\n{pipelines}");
        let shaders = export(&Project::from_case("task-payload-size", &config));
        ["bare", "plain", "laden", "other"].map(|file| find(&shaders, file).interface.payload)
    };
    let pipeline = |files: &[&str]| format!("[[pipeline]]\nshaders = {files:?}\n");
    let laden = pipeline(&["laden.task", "other.mesh", "white.frag"]);
    assert_eq!(sizes(""), [4, 4, 32, 4]);
    assert_eq!(
        sizes(&(pipeline(&["bare.task", "plain.mesh", "white.frag"]) + &laden)),
        [4, 4, 32, 32]
    );
    assert_eq!(sizes(&pipeline(&["plain.mesh", "white.frag"])), [4, 0, 32, 4]);
}

#[test]
fn a_mesh_shader_that_reads_more_than_its_task_shader_passes_is_refused() {
    let head = "#extension GL_EXT_mesh_shader : require\nlayout(local_size_x = 1) in;";
    let task = glsl(
        &format!("{head} taskPayloadSharedEXT uint one;"),
        "one = 1; EmitMeshTasksEXT(1, 1, 1);",
    );
    let mesh = glsl(
        &format!("{MESH} taskPayloadSharedEXT uvec2 two;"),
        "SetMeshOutputsEXT(two.x, two.y);",
    );
    let run = project([("a.task", task), ("b.mesh", mesh)], true).run(&[]);
    run.exits(1).says("`b.mesh:main` reads a payload of 8 bytes, but `a.task:main` passes 4");
}

#[test]
fn an_hlsl_mesh_shader_with_no_payload_follows_its_amplification_shader() {
    let Some(_) = bake_judges::dxc() else { return };
    let task = "struct P { float4 v; }; groupshared P p;
        [numthreads(1, 1, 1)] void main() { p.v = 1; DispatchMesh(1, 1, 1, p); }";
    let mesh = "struct V { float4 p : SV_Position; }; [outputtopology(\"line\")] [numthreads(1, 1, 1)]
        void main(out vertices V v[2], out indices uint2 l[1]) { SetMeshOutputCounts(2, 1); v[0].p = 1; l[0] = 0; }";
    links_in_a_pipeline(
        [("a_as.hlsl", task.into()), ("b_ms.hlsl", mesh.into())],
        "16 in one and 0",
    );
}

#[test]
fn a_system_value_stays_although_its_store_is_dead_code() {
    let head = "#extension GL_ARB_shader_viewport_layer_array : require
        layout(constant_id = 0) const bool OPEN = false; const bool FIXED = false;";
    for (store, read) in [
        ("if (OPEN) gl_ClipDistance[0] = 1; gl_CullDistance[0] = 2;", "gl_CullDistance[0]"),
        ("if (OPEN) gl_ClipDistance[0] = 1;", "gl_ClipDistance[0]"),
        ("gl_ClipDistance[1] = 1;", "gl_ClipDistance[1]"),
        ("if (OPEN) gl_Layer = 1;", "gl_Layer"),
        ("if (FIXED) gl_ViewportIndex = 1;", "gl_ViewportIndex"),
    ] {
        let of_mesh = store.replace("gl_C", "gl_MeshVerticesEXT[0].gl_C");
        let of_mesh = of_mesh.replace("gl_L", "gl_MeshPrimitivesEXT[0].gl_L");
        let of_mesh = of_mesh.replace("gl_V", "gl_MeshPrimitivesEXT[0].gl_V");
        for writer in [
            ("a.vert", glsl(head, &format!("gl_Position = vec4(1); {store}"))),
            ("a.mesh", glsl(&format!("{MESH}\n{head}"), &format!("{EMIT} {of_mesh}"))),
        ] {
            let shaders = export(&project([writer, ("b.frag", colour("", read))], true));
            let verdict = linking::check(find(&shaders, "a."), find(&shaders, "b."));
            assert_eq!(verdict, Ok(()), "{store}");
        }
    }
}

#[test]
fn a_hull_shader_keeps_a_dead_distance_that_its_domain_shader_declares() {
    let hull = glsl(
        "layout(vertices = 1) out; layout(constant_id = 0) const bool CLIPS = false;",
        "gl_out[gl_InvocationID].gl_Position = vec4(1); gl_TessLevelOuter[0] = 1;
        if (CLIPS) gl_out[gl_InvocationID].gl_ClipDistance[0] = 1;",
    );
    let domain = glsl("layout(isolines) in;", "gl_Position = gl_in[0].gl_Position;");
    let shaders = export(&project([("a.tesc", hull), ("b.tese", domain)], true));
    assert_eq!(linking::check(find(&shaders, "a."), find(&shaders, "b.")), Ok(()));
}

/// One file with a mesh shader that takes no payload, a pixel shader that reads `input`, and `rest`.
fn meshlets(input: &str, rest: &str) -> String {
    format!(
        "struct V {{ float4 p : SV_Position; float2 uv : UV; }};
        [shader(\"mesh\")] [outputtopology(\"line\")] [numthreads(1, 1, 1)]
        void ms(out vertices V v[2], out indices uint2 l[1]) {{
            SetMeshOutputCounts(2, 1); v[0].p = 1; v[0].uv = 1; l[0] = 0; }}
        [shader(\"pixel\")] float ps(float2 uv : {input}) : SV_Target {{ return uv.x; }}
        {rest}"
    )
}

fn amplification(name: &str) -> String {
    format!(
        "struct {name}_t {{ float4 v; }}; [shader(\"amplification\")] [numthreads(1, 1, 1)]
        void {name}() {{ {name}_t p; p.v = 1; DispatchMesh(1, 1, 1, p); }}"
    )
}

#[test]
fn a_file_with_two_task_shaders_still_links_its_other_stages() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = Project::new("[[shader]]\npath = 'a.hlsl'");
    project.write("a.hlsl", meshlets("OTHER", &(amplification("one") + &amplification("two"))));
    project.run(&[]).exits(1).says("the stage before it does not write");
}

#[test]
fn a_file_s_stages_follow_the_task_shader_that_is_listed_for_them() {
    let Some(_) = bake_judges::dxc() else { return };
    let stages = [("a.hlsl", amplification("one")), ("b.hlsl", meshlets("UV", ""))];
    let shaders = export(&project(stages, true));
    assert_eq!(find(&shaders, "b.hlsl.ms").interface.payload, 16);
}

#[test]
fn a_stage_whose_pipelines_differ_is_told_in_what() {
    let project = project([("a.vert", glsl("", "")), ("b.frag", colour("", "gl_Layer"))], true);
    let other = "[[pipeline]]\nshaders = ['c.vert', 'b.frag']";
    project.write("bake.toml", format!("{}\n{other}", project.text("bake.toml")));
    let head = "#extension GL_ARB_shader_viewport_layer_array : require";
    project.write("c.vert", glsl(head, "gl_Layer = 1;"));
    project.run(&[]).exits(1).says("they differ in whether `Layer` is written");
}

#[test]
fn a_mesh_shader_cannot_count_the_groups_that_its_task_shader_launches() {
    let head = "#extension GL_EXT_mesh_shader : require\nlayout(local_size_x = 1) in;";
    for payload in ["uint p;", "taskPayloadSharedEXT uint p;", "taskPayloadSharedEXT uvec4 p;"] {
        let task = glsl(&format!("{head} {payload}"), "p *= 2; EmitMeshTasksEXT(2, 1, 1);");
        let mesh = glsl(MESH, "SetMeshOutputsEXT(3, gl_NumWorkGroups.x);");
        let run = project([("a.task", task), ("b.mesh", mesh)], true).run(&[]);
        run.exits(1).says("no gl_NumWorkGroups after a task shader");
    }
}
