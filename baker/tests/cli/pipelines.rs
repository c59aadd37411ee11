//! Stages that are linked: a shader's own entry points, and `[[pipeline]]`.

use bake_cache::{Shader, Target, Varying};

use crate::project::{Project, Run, fragment};

const BUILTIN: &str = "[hlsl]\ncompiler = \"builtin\"\n";
const PAIR: &str =
    "[[shader]]\npath = \"*.hlsl\"\n[[pipeline]]\nshaders = [\"a_vs.hlsl\", \"a_ps.hlsl\"]\n";
const GLSL_PAIR: &str =
    "[[shader]]\npath = \"a.*\"\n[[pipeline]]\nshaders = [\"a.vert\", \"./a.frag\"]\n";

/// An HLSL vertex shader with these outputs after its position.
fn writes(name: &str, fields: &str) -> String {
    format!(
        "struct {name}_out {{ float4 at : SV_Position; {fields} }};\n{name}_out {name}() {{ return ({name}_out)1; }}\n"
    )
}

fn reads(name: &str, parameters: &str, value: &str) -> String {
    format!("float4 {name}({parameters}) : SV_Target {{ return {value}; }}\n")
}

fn vertex(outputs: &str) -> String {
    format!("#version 450\n{outputs}\nvoid main() {{ gl_Position = vec4(gl_VertexIndex); }}\n")
}

fn located(varyings: &[Varying]) -> Vec<String> {
    let describe = |each: &Varying| Some(format!("{}@{}", each.semantic.as_ref()?, each.location?));
    varyings.iter().filter_map(describe).collect()
}

fn find(project: &Project, name: &str, entry: &str, target: Target) -> Shader {
    project.library().find(name, entry, &[], target).unwrap()
}

fn inputs(project: &Project, name: &str, entry: &str) -> Vec<String> {
    let of = |target| located(&find(project, name, entry, target).reflection().inputs);
    assert_eq!(of(Target::Spirv), of(Target::Msl));
    assert_eq!(of(Target::Spirv), of(Target::Dxil));
    of(Target::Spirv)
}

const THREE: &str = "float3 n : NORMAL; float2x2 m : FRAME; float2 uv : TEXCOORD0;";

#[test]
fn hlsl_varyings_are_matched_by_semantic() {
    for compiler in [Some(BUILTIN), bake_judges::dxc().map(|_| "")].into_iter().flatten() {
        let project = Project::new(&format!("{compiler}{PAIR}"));
        project.write("a_vs.hlsl", writes("main", THREE));
        let parameters = "float2 uv : texcoord, float2 row : FRAME1, float idle : ABSENT";
        project.write("a_ps.hlsl", reads("main", parameters, "float4(uv, row)"));
        let bake = || {
            Run::of(
                project
                    .command(&["--message-format=json"])
                    .envs(bake_judges::dxc().map(|path| ("BAKE_DXC", path))),
            )
            .counts()
        };
        assert_eq!(bake(), [6, 0, 0, 0]);
        assert_eq!(
            inputs(&project, "a_ps.hlsl", "main")
                .iter()
                .map(|text| text.to_uppercase())
                .collect::<Vec<_>>(),
            ["FRAME1@2", "TEXCOORD0@3"]
        );
        assert_eq!(bake(), [0, 6, 0, 0]);

        // The fragment shader is baked again only if its locations move.
        project.write("a_vs.hlsl", writes("main", THREE).replace(")1;", ")2;"));
        assert_eq!(bake(), [3, 3, 0, 0]);
        project.write("a_vs.hlsl", writes("main", &format!("float fog : FOG; {THREE}")));
        assert_eq!(bake(), [6, 0, 0, 0]);
        assert_eq!(inputs(&project, "a_ps.hlsl", "main")[0], "FRAME1@3");
    }
}

#[test]
fn a_stated_location_wins_over_the_list_and_the_list_over_the_order() {
    let config = "[[shader]]\npath = \"*.hlsl\"\nlayout = \"l\"\n[layout.l]\nvaryings = [\"COLOR\", \"TEXCOORD0\"]\n";
    let project = Project::new(&format!("{BUILTIN}{config}"));
    project.write(
        "a_ps.hlsl",
        reads("main", "float3 n : NORMAL, float uv : TEXCOORD0", "float4(n, uv)"),
    );
    project.write("b_ps.hlsl", reads("main", "[[vk::location(0)]] float uv : TEXCOORD0", "uv"));
    project.write("a_vs.hlsl", "float4 main(float4 p : TEXCOORD0) : SV_Position { return p; }");
    assert_eq!(project.bake(), [9, 0, 0, 0]);
    assert_eq!(inputs(&project, "a_ps.hlsl", "main"), ["TEXCOORD0@1", "NORMAL0@2"]);
    assert_eq!(inputs(&project, "b_ps.hlsl", "main"), ["TEXCOORD0@0"]);
    assert_eq!(inputs(&project, "a_vs.hlsl", "main"), ["TEXCOORD0@0"]);

    project.write(
        "a_ps.hlsl",
        reads("main", "float2x2 m : COLOR, float uv : TEXCOORD0", "m[1].x + uv"),
    );
    project.run(&[]).exits(1).says("COLOR0 and TEXCOORD0 would share location 1");
}

#[test]
fn a_shaders_entry_points_are_linked_or_numbered_together() {
    let entries = |more: &str| {
        format!(
            "{BUILTIN}[[shader]]\nname = \"fx\"\npath = \"fx.hlsl\"\nentries = {{ vs = \"vertex\", ps = \"fragment\"{more} }}\n"
        )
    };
    let project = Project::new(&entries(""));
    let text = [
        writes("vs", THREE),
        reads("ps", "float2 uv : TEXCOORD0", "uv.x"),
        reads("lost", "float f : FOG, float3 n : NORMAL", "f + n.x"),
    ];
    project.write("fx.hlsl", text.concat());
    assert_eq!(project.bake(), [6, 0, 0, 0]);
    assert_eq!(inputs(&project, "fx", "ps"), ["TEXCOORD0@3"]);

    // Two fragment shaders make no one pipeline, so nothing is checked.
    project.write("bake.toml", entries(", lost = \"fragment\""));
    assert_eq!(project.bake()[2], 0);
    assert_eq!(inputs(&project, "fx", "lost"), ["NORMAL0@0", "FOG0@4"]);

    project.write(
        "bake.toml",
        entries(", lost = \"fragment\"") + "[[pipeline]]\nshaders = [\"fx:vs\", \"fx:lost\"]",
    );
    project
        .run(&[])
        .exits(1)
        .says("`fx:lost` reads a varying")
        .says("float : FOG0")
        .says("float3 : NORMAL0");
    assert_eq!(inputs(&project, "fx", "ps"), ["TEXCOORD0@3"]);
}

#[test]
fn stages_that_disagree_show_both_declarations() {
    let project = Project::new(GLSL_PAIR);
    project.write("a.vert", vertex("layout(location = 1) out vec2 uv;"));
    for (input, problem) in [
        ("layout(location = 1) flat in ivec2 cell;", "another type"),
        ("layout(location = 1) in vec3 cell;", "reads more of a varying"),
        ("layout(location = 0) in vec2 cell;", "does not write"),
    ] {
        project.write("a.frag", fragment(input, "cell.x"));
        project
            .run(&[])
            .exits(1)
            .says(problem)
            .says("layout(location = 1) out vec2 uv;")
            .says(&input.replace("flat ", ""));
        assert_eq!(project.bake(), [0, 3, 3, 0]);
    }
    project.write("a.frag", fragment("layout(location = 0) in vec2 never_read;", "1"));
    assert_eq!(project.bake()[2], 0);
}

#[test]
fn metal_reads_the_whole_of_a_longer_vector() {
    let project = Project::new(GLSL_PAIR);
    project.write("a.vert", vertex("layout(location = 1) out vec4 uv;"));
    project.write("a.frag", fragment("layout(location = 1) in vec2 uv;", "uv, uv"));
    assert_eq!(project.bake(), [6, 0, 0, 0]);
    let metal = find(&project, "a.frag", "main", Target::Msl);
    assert!(str::from_utf8(metal.code()).unwrap().contains("float4 uv [[user(locn1)]]"));
}

#[test]
fn hlsl_beside_glsl_is_named_by_location_on_direct3d() {
    let config = "[[shader]]\npath = \"a*\"\n[[pipeline]]\nshaders = [\"a.vert\", \"a_ps.hlsl\"]";
    let project = Project::new(&format!("{BUILTIN}{config}"));
    project.write("a.vert", vertex("layout(location = 0) out vec3 normal;"));
    project.write("a_ps.hlsl", reads("main", "float3 n : NORMAL", "n.x"));
    assert_eq!(project.bake(), [6, 0, 0, 0]);
    let dxil = find(&project, "a_ps.hlsl", "main", Target::Dxil);
    assert_eq!(located(&dxil.reflection().inputs), ["TEXCOORD0@0"]);
    assert!(!dxil.code().windows(6).any(|bytes| bytes == b"NORMAL"));
}

#[test]
fn variants_pair_where_their_shared_axes_agree() {
    let config = |fragment_axes: &str| {
        format!(
            "{BUILTIN}[[shader]]\npath = \"a_vs.hlsl\"\nvariants = {{ FOG = [false, true], OWN = [1, 2] }}\n\
             [[shader]]\npath = \"a_ps.hlsl\"\nvariants = {{ {fragment_axes} }}\n\
             [[pipeline]]\nshaders = [\"a_ps.hlsl\", \"a_vs.hlsl\"]"
        )
    };
    let project = Project::new(&config("OTHER = [1, 2], FOG = [true, false]"));
    project.write(
        "a_vs.hlsl",
        writes("main", "\n#ifdef FOG\nfloat f : MIST;\n#endif\nfloat2 uv : TEXCOORD0;"),
    );
    project.write("a_ps.hlsl", reads("main", "float2 uv : TEXCOORD0", "uv.x"));
    assert_eq!(project.bake()[2], 0);
    for (fog, location) in [("0", 0), ("1", 1)] {
        let shader = project.library().find(
            "a_ps.hlsl",
            "main",
            &[("FOG", fog), ("OTHER", "2")],
            Target::Spirv,
        );
        assert_eq!(shader.unwrap().reflection().inputs[0].location, Some(location));
    }

    project.write("bake.toml", config("OTHER = [1, 2]"));
    project
        .run(&[])
        .exits(1)
        .says("`a_ps.hlsl:main` needs different code for different variants of `a_vs.hlsl:main`");
}

#[test]
fn two_pipelines_may_not_need_different_code_from_one_shader() {
    let project = Project::new(&format!(
        "{BUILTIN}{PAIR}[[pipeline]]\nshaders = [\"b_vs.hlsl\", \"a_ps.hlsl\"]"
    ));
    project
        .write("a_vs.hlsl", writes("main", THREE))
        .write("b_vs.hlsl", writes("main", &format!("{THREE} float f : FOG;")));
    project.write("a_ps.hlsl", reads("main", "float2 uv : TEXCOORD0", "uv.x"));
    assert_eq!(project.bake()[2], 0);
    project.write("b_vs.hlsl", writes("main", "float2 uv : TEXCOORD0;"));
    project.run(&[]).exits(1).says("to link with `a_vs.hlsl:main` than with `b_vs.hlsl:main`");
}

#[test]
fn a_failed_partner_stops_only_what_depends_on_it() {
    let project = Project::new(GLSL_PAIR);
    project
        .write("a.vert", vertex("oops"))
        .write("a.frag", fragment("layout(location = 1) in vec2 uv;", "uv, uv"));
    assert_eq!(project.bake(), [3, 0, 3, 0]);

    let config = format!(
        "{BUILTIN}[[shader]]\npath = \"a_vs.hlsl\"\nentries = {{ main = \"vertex\" }}\n{PAIR}"
    );
    let project = Project::new(&config);
    project
        .write("a_vs.hlsl", writes("main", "oops"))
        .write("a_ps.hlsl", reads("main", "float2 uv : TEXCOORD0", "uv.x"));
    project.run(&[]).exits(1).says("takes its interface from `a_vs.hlsl:main`, which failed");
}

#[test]
fn two_resources_in_one_place_are_a_warning_across_stages() {
    let project = Project::new(GLSL_PAIR);
    project.write(
        "a.vert",
        vertex("layout(binding = 0) uniform View { int n; };").replace("gl_VertexIndex", "n"),
    );
    project.write(
        "a.frag",
        fragment("layout(binding = 0) uniform sampler2D map;", "texture(map, vec2(0))"),
    );
    for _ in 0..2 {
        project.run(&[]).exits(0).says(
            "`View` of `a.vert:main` and `map` of `a.frag:main` are both at set 0, binding 0",
        );
    }
}

#[test]
fn tessellation_modes_must_agree() {
    let project = Project::new(
        "targets = [\"spirv\"]\n[[shader]]\npath = \"a.tese\"\n[[shader]]\npath = \"a_hs.hlsl\"\nhlsl.compiler = \"builtin\"\n[[pipeline]]\nshaders = [\"a_hs.hlsl\", \"a.tese\"]",
    );
    project
        .write("a.tese", "#version 450\nlayout(quads) in; void main() { gl_Position = vec4(1); }");
    project.write(
        "a_hs.hlsl",
        "struct Point { float4 at : SV_Position; };
        struct Factors { float edge[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };
        Factors factors() { return (Factors)1; }
        [domain(\"tri\")] [partitioning(\"integer\")] [outputtopology(\"triangle_ccw\")]
        [outputcontrolpoints(3)] [patchconstantfunc(\"factors\")]
        Point main(InputPatch<Point, 3> points, uint i : SV_OutputControlPointID) { return points[i]; }",
    );
    project
        .run(&[])
        .exits(1)
        .says("domain is Triangles in `a_hs.hlsl:main`, but Quads in `a.tese:main`");
}

#[test]
fn only_the_last_stage_before_rasterising_flips() {
    const F_NEGATE: u32 = 4 << 16 | 127;
    let flips = |project: &Project, name| project.spirv(name, &[]).words().contains(&F_NEGATE);
    let shaders = "targets = [\"spirv\"]\n[spirv]\nflip_y = true\n[[shader]]\npath = \"a.*\"\n";
    let project = Project::new(shaders);
    project.write("a.vert", vertex(""));
    project.write("a.geom", "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out;\nvoid main() { gl_Position = gl_in[0].gl_Position; EmitVertex(); }");
    project.run(&[]).exits(0).says("bake cannot see the stages before it");
    assert!(flips(&project, "a.vert") && flips(&project, "a.geom"));

    project
        .write("bake.toml", format!("{shaders}[[pipeline]]\nshaders = [\"a.vert\", \"a.geom\"]"));
    assert_eq!(project.json(&[]).messages("warning").len(), 0);
    assert!(!flips(&project, "a.vert") && flips(&project, "a.geom"));

    project.write("bake.toml", format!("{shaders}flip_y = false\n"));
    project.bake();
    assert!(!flips(&project, "a.vert"));
}

#[test]
fn another_targets_linked_outputs_stay_while_they_are_up_to_date() {
    let project = Project::new(&format!("{BUILTIN}{PAIR}"));
    project
        .write("a_vs.hlsl", writes("main", THREE))
        .write("a_ps.hlsl", reads("main", "float2 uv : TEXCOORD0", "uv.x"));
    project.bake();
    project.run(&["--target", "spirv"]).exits(0);
    assert_eq!(inputs(&project, "a_ps.hlsl", "main"), ["TEXCOORD0@3"]);
    project.write("a_vs.hlsl", writes("main", "float2 uv : TEXCOORD0;"));
    project.run(&["--target", "spirv"]).exits(0);
    assert!(project.library().find("a_ps.hlsl", "main", &[], Target::Dxil).is_err());
}

#[test]
fn a_mistake_in_a_pipeline_points_at_its_line() {
    for (shaders, message) in [
        ("\"a.vert\", \"a.farg\"", "did you mean `a.frag`?"),
        ("\"a.vert:start\"", "has no entry point `start`"),
        ("\"a.vert\", \"b.vert\"", "cannot have both the vertex shader"),
        ("\"a.vert\", \"a.comp\"", "no stage of a graphics pipeline"),
    ] {
        let project = Project::new(&format!(
            "[[shader]]\npath = \"?.*\"\n[[pipeline]]\nshaders = [{shaders}]"
        ));
        project
            .write("a.vert", vertex(""))
            .write("b.vert", vertex(""))
            .write("a.frag", fragment("", "1"));
        project.write("a.comp", "#version 450\nvoid main() {}");
        project.run(&[]).exits(2).says(message).says("bake.toml:4");
    }
}

#[test]
fn a_fragment_shader_does_not_flip_its_partner() {
    const F_NEGATE: u32 = 4 << 16 | 127;
    let config = |last: &str| {
        format!(
            "targets = ['spirv']\nflip_y = true\n[[shader]]\npath = 'a.vert'\nflip_y = false\n\
             [[shader]]\npath = '{last}'\n[[pipeline]]\nshaders = ['a.vert', '{last}']"
        )
    };
    let project = Project::new(&config("a.frag"));
    project.write("a.vert", vertex("")).write("a.frag", fragment("", "1")).run(&[]).exits(0);
    assert!(!project.spirv("a.vert", &[]).words().contains(&F_NEGATE));

    project.write(
        "a.geom",
        "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out;\nvoid main() {}",
    );
    project.write("bake.toml", config("a.geom")).run(&[]).says("although `a.vert:main` does not");
}

/// Two HLSL files whose one shared varying has another location in each, when they are baked alone.
fn misfits(config: &str) -> Project {
    let project = Project::new(&format!("targets = ['spirv']\n{BUILTIN}{config}"));
    project.write("a_vs.hlsl", writes("main", THREE));
    project.write("a_ps.hlsl", reads("main", "float2 uv : TEXCOORD0", "uv.x"));
    project
}

#[test]
fn a_variant_without_a_partner_is_a_warning() {
    let project = misfits(&format!(
        "[[shader]]\npath = 'a_vs.hlsl'\nvariants = {{ Q = [0, 1] }}\n\
         [[shader]]\npath = 'a_ps.hlsl'\nvariants = {{ Q = [0, 1, 2] }}\n{PAIR}"
    ));
    let run = project.run(&[]);
    run.exits(0).says("pairs with no variant of `a_vs.hlsl:main`").says("a_ps.hlsl:main with Q=2");
    assert_eq!(run.stderr.matches("warning").count(), 1, "{}", run.stderr);
}

#[test]
fn the_stages_of_a_mistaken_pipeline_are_not_baked_alone() {
    let project = misfits(&PAIR.replace("\"a_vs.hlsl\"", "\"a_sv.hlsl\""));
    assert_eq!(project.json(&[]).exits(2).counts(), [1, 0, 1, 0]);
    assert!(project.library().find("a_ps.hlsl", "main", &[], Target::Spirv).is_err());
}

#[test]
fn a_stage_is_not_baked_alone_when_another_block_of_its_name_fails() {
    let project = misfits(
        "[[shader]]\nname = 'a'\npath = 'absent.hlsl'\nentries = { vs = 'vertex' }\n\
         [[shader]]\nname = 'a'\npath = 'a_ps.hlsl'",
    );
    project.run(&[]).exits(1).says("with `absent.hlsl`, which failed").says("2 failed");
}

#[test]
fn a_varying_that_the_list_lacks_is_a_warning_without_a_partner() {
    let shaders =
        "[layout.l]\nvaryings = ['TEXCORD0']\n[[shader]]\npath = '*.hlsl'\nlayout = 'l'\n";
    misfits(shaders).run(&[]).exits(0).says("TEXCOORD0 is not in the layout's `varyings`");
    let linked = misfits(&format!("{shaders}[[pipeline]]\nshaders = ['a_vs.hlsl', 'a_ps.hlsl']"));
    assert_eq!(linked.json(&[]).exits(0).messages("warning").len(), 0);
}
