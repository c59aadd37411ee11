//! `route = "auto"`: DXC's own DXIL, unless a promise needs bake's writer.

use bake_cache::{Reflection, Shader, Target};
use bake_interface::{Place, Writer};
use serde_json::json;

use crate::project::{Project, holds};

/// A project with the fragment shader `a.hlsl`. `None` without DXC.
fn pixel(block: &str, source: &str) -> Option<Project> {
    bake_judges::dxc()?;
    let project =
        Project::new(&format!("[[shader]]\npath = 'a.hlsl'\nstage = 'fragment'\n{block}"));
    project.write("a.hlsl", source);
    Some(project)
}

fn dxil(project: &Project) -> Shader {
    let shader = project.library().find("a.hlsl", "main", &[], Target::Dxil).unwrap();
    if let Some(judge) = bake_judges::dxil_validator() {
        judge.validate(shader.code()).unwrap();
    }
    shader
}

fn writer(shader: &Shader) -> (Writer, &str) {
    let by = shader.reflection().written_by.as_ref().unwrap();
    (by.writer, &by.reason)
}

fn register(reflection: &Reflection, name: &str) -> String {
    match reflection.resource(name).unwrap().place {
        Place::Register(register) => register.to_string(),
        other => panic!("{other:?}"),
    }
}

fn has_part(shader: &Shader, tag: &[u8; 4]) -> bool {
    shader.code().windows(4).any(|it| it == tag)
}

const PLAIN: &str = "
[[vk::binding(3, 1)]] Texture2D colours : register(t2);
StructuredBuffer<float4> tints : register(t5);
RWStructuredBuffer<uint> counted : register(u1);
struct Draw { float2x3 frame; bool on; };
[[vk::push_constant]] ConstantBuffer<Draw> draw : register(b4);
float4 main(float4 p : SV_Position, float2 uv : UV, float fog : FOG) : SV_Target {
    return colours[uv] * tints[counted.IncrementCounter()] * draw.frame[1][2] * fog;
}";

#[test]
fn dxcs_container_keeps_the_reflection_that_the_writer_gives() {
    let [Some(auto), Some(ours)] = ["", "dxil.route = 'spirv'"].map(|it| pixel(it, PLAIN)) else {
        return;
    };
    let [auto, ours] = [auto, ours].map(|project| {
        project.run(&["--deny-warnings"]).exits(0);
        dxil(&project)
    });
    assert_eq!(
        (writer(&auto).0, writer(&ours)),
        (Writer::Dxc, (Writer::Bake, "`route` is \"spirv\""))
    );
    let mut reflection = auto.reflection().clone();
    reflection.written_by.clone_from(&ours.reflection().written_by);
    assert_eq!(&reflection, ours.reflection());
}

#[test]
fn the_writer_takes_over_only_for_a_promise() {
    let rule = |options| {
        format!("layout = 'l'\n[layout.l.set.1]\nbindings = [{{ name = 'colours', {options} }}]")
    };
    let with = |old, new| PLAIN.replace(old, new);
    let located = "float4 main([[vk::location(2)]] float4 c : C) : SV_Target { return c; }";
    let constant = "[[vk::constant_id(0)]] const int N = 1; float main() : SV_Target { return N; }";
    let offset = "struct S { float a; [[vk::offset(32)]] float b; }; ConstantBuffer<S> C; float main() : SV_Target { return C.b; }";
    let subpass = "[[vk::input_attachment_index(0)]] SubpassInput s; float4 main() : SV_Target { return s.SubpassLoad(); }";
    let helper =
        "float main([[vk::builtin(\"HelperInvocation\")]] bool h : H) : SV_Target { return h; }";
    let inline = "[[vk::ext_builtin_input(15)]] static const float4 at; float4 main() : SV_Target { return at; }";
    for (block, source, reason) in [
        ("flip_y = true".into(), PLAIN.into(), None),
        (rule("msl = 4"), PLAIN.into(), None),
        (rule("dxil = 't9'"), PLAIN.into(), Some("the layout places `colours`")),
        ("hlsl.packing = 'vulkan'".into(), PLAIN.into(), Some("`packing`")),
        ("dxil.buffers = 'raw'".into(), with("counted.IncrementCounter()", "0"), Some("`buffers`")),
        (String::new(), with(" : register(b4)", ""), Some("DXC would move `draw`")),
        (String::new(), offset.into(), Some("the members of `C`")),
        (String::new(), located.into(), Some("`vk::location`")),
        (String::new(), helper.into(), Some("H0 is a built-in")),
        ("constants = { N = 2 }".into(), constant.into(), Some("specialisation constants")),
        (String::new(), inline.into(), Some("inline SPIR-V")),
        (String::new(), subpass.into(), Some("DXC cannot compile the source to DXIL")),
    ] {
        let Some(project) = pixel(&format!("targets = ['dxil']\n{block}"), &source) else { return };
        project.run(&["--deny-warnings"]).exits(0);
        let shader = dxil(&project);
        let (writer, said) = writer(&shader);
        assert_eq!(writer == Writer::Bake, reason.is_some(), "{block}: {said}");
        assert!(said.contains(reason.unwrap_or_default()), "{block}: {said}");
        let shown = project.run(&["show"]).stdout;
        assert!(shown.contains("DXIL written by") && shown.contains(said), "{shown}");
    }
}

const BRANCHES: &str = "
struct Push { uint index; };
#ifdef __spirv__
[[vk::push_constant]] Push push;
[[vk::binding(0, 1)]] Texture2D textures[];
#else
#include \"direct3d.h\"
#endif
float4 main(float4 p : SV_Position) : SV_Target { return textures[push.index][uint2(p.xy)]; }";

#[test]
fn direct3d_gets_the_branch_without_the_spirv_macro() {
    let Some(project) = pixel("", BRANCHES) else { return };
    for space in [5, 6] {
        let header = format!(
            "ConstantBuffer<Push> push : register(b9);\nTexture2D textures[] : register(t0, space{space});"
        );
        project.write("direct3d.h", header).run(&["--deny-warnings"]).exits(0);
        let shader = dxil(&project);
        assert_eq!(register(shader.reflection(), "push"), "b9, space0");
        assert_eq!(register(shader.reflection(), "textures"), format!("t0, space{space}"));
        assert!(project.spirv("a.hlsl", &[]).reflection().push_constants.is_some());
    }
    let text =
        |target| project.run(&["show", "a.hlsl", "--preprocessed", "--target", target]).stdout;
    assert!(text("dxil").contains("b9") && !text("spirv").contains("b9"));
    assert_eq!(project.json(&["--target", "spirv"]).counts(), [0, 1, 0, 0]);

    // Taking the other branch moves registers, so it is never done in silence.
    for header in ["#error not yet", "int push = nothing;"] {
        let run = project.write("direct3d.h", header).json(&[]);
        let [warning] = &run.exits(0).messages("warning")[..] else { panic!("{}", run.stdout) };
        assert!(warning.to_string().contains("direct3d.h"), "{warning}");
        assert_eq!(writer(&dxil(&project)).0, Writer::Bake);
    }
}

#[test]
fn dxil_outlives_a_failure_of_the_other_targets() {
    let main = "float4 main() : SV_Target { return 1; }";
    let feedback = "FeedbackTexture2D<SAMPLER_FEEDBACK_MIN_MIP> map; Texture2D t; SamplerState s;
        void main(float2 uv : UV) { map.WriteSamplerFeedback(t, s, uv); }";
    for source in [format!("#ifdef __spirv__\n#error no Vulkan\n#endif\n{main}"), feedback.into()] {
        let Some(project) = pixel("", &source) else { return };
        let mut lines = Vec::new();
        for blank_lines in ["", "\n\n"] {
            let run = project.write("a.hlsl", format!("{blank_lines}{source}")).json(&[]);
            assert_eq!((run.counts()[2], run.messages("error").len()), (2, 1));
            assert_eq!(writer(&dxil(&project)).0, Writer::Dxc);
            lines.push(run.messages("error")[0]["location"]["line"].as_u64().unwrap());
        }
        assert_eq!(lines[1], lines[0] + 2);
        project.run(&["--target", "dxil", "--deny-warnings"]).exits(0);
    }
    // The container cannot stand in for a writer that has nothing to write from.
    let layout = "layout = 'l'\n[layout.l.set.0]\nbindings = [{ name = 't', dxil = 't9' }]";
    let Some(project) = pixel(layout, feedback) else { return };
    project
        .run(&["--target", "dxil"])
        .exits(1)
        .says("sampler feedback")
        .says("the layout has places");
}

#[test]
fn what_both_compiles_say_is_reported_once() {
    for (body, severity) in [("return zzz;", "error"), ("return float4(1, 2, 3, 4);", "warning")] {
        for head in ["", "#ifdef __spirv__\nstatic int unused;\n#endif\n"] {
            let Some(project) = pixel("", &format!("{head}float2 main() : SV_Target {{ {body} }}"))
            else {
                return;
            };
            let run = project.json(&[]);
            assert_eq!(
                run.messages("error").len() + run.messages("warning").len(),
                1,
                "{}",
                run.stdout
            );
            assert_eq!(run.messages(severity).len(), 1, "{}", run.stdout);
        }
    }
}

#[test]
fn a_root_signature_is_kept_or_its_loss_is_a_warning() {
    let main = "float main() : SV_Target { return 3; }";
    for (arguments, source) in [
        ("", format!("[RootSignature(\"CBV(b0)\")] {main}")),
        ("hlsl.args = ['-rootsig-define', 'ROOT']", format!("#define ROOT \"CBV(b0)\"\n{main}")),
    ] {
        let Some(project) = pixel(arguments, &source) else { return };
        project.run(&["--deny-warnings", "--profile", "release"]).exits(0);
        assert!(has_part(&dxil(&project), b"RTS0") && !has_part(&dxil(&project), b"STAT"));
        assert!(holds(&project.spirv("a.hlsl", &[]), 3.0));
        // Only the root signature changes, and the cache must see that.
        let before = dxil(&project).code().to_vec();
        project.write("a.hlsl", source.replace("b0", "b1")).run(&["--profile", "release"]).exits(0);
        assert_ne!(dxil(&project).code(), before);

        let Some(project) = pixel(&format!("{arguments}\ndxil.route = 'spirv'"), &source) else {
            return;
        };
        project.run(&["--target", "spirv", "--deny-warnings"]).exits(0);
        project.run(&[]).exits(0).says("the root signature is left out");
    }
    let Some(project) = pixel("hlsl.args = ['-extractrootsignature']", main) else { return };
    assert_ne!(project.run(&[]).says("`-extractrootsignature`").status, 0);
}

#[test]
fn the_wave_size_is_reflected() {
    let Some(_) = bake_judges::dxc() else { return };
    for (sizes, model, reflected) in [
        ("64", "6.6", json!({"min": 64, "max": 64})),
        ("32", "6.8", json!({"min": 32, "max": 32})),
        ("16, 64, 32", "6.8", json!({"min": 16, "max": 64, "preferred": 32})),
    ] {
        let project = Project::new(&format!(
            "targets = ['dxil']\ndxil.shader_model = '{model}'\n[[shader]]\npath = 'a.hlsl'\nstage = 'compute'"
        ));
        let source = format!(
            "RWBuffer<uint> o; [WaveSize({sizes})] [numthreads(64, 1, 1)] void main() {{ o[0] = WaveActiveSum(1); }}"
        );
        project.write("a.hlsl", source).run(&["--deny-warnings"]).exits(0);
        assert_eq!(json!(dxil(&project).reflection().wave_size), reflected);
    }
}

#[test]
fn the_profile_reaches_dxc() {
    let source = "float main(float x : X) : SV_Target { return x * 2 * 3; }";
    let baked = |profile: &str| {
        let project = pixel(&format!("[profile.dev]\n{profile}"), source)?;
        project.run(&["--deny-warnings"]).exits(0);
        Some(dxil(&project))
    };
    let [Some(plain), Some(debug), Some(unoptimised)] =
        ["", "debug = true", "optimize = false"].map(baked)
    else {
        return;
    };
    assert_eq!([&plain, &debug, &unoptimised].map(|it| writer(it).0), [Writer::Dxc; 3]);
    assert_eq!([&plain, &debug].map(|it| has_part(it, b"ILDB")), [false, true]);
    assert_ne!(plain.code(), unoptimised.code());
}

#[test]
fn an_unsized_array_with_no_register_gets_a_space_of_its_own() {
    let source = "[[vk::binding(0, 1)]] Texture2D all_textures[];
        [[vk::binding(0, 0)]] Texture2D depth;
        float4 main(uint2 p : P) : SV_Target { return all_textures[p.x][p] + depth[p]; }";
    let Some(project) = pixel("", source) else { return };
    project.run(&["--deny-warnings"]).exits(0);
    let shader = dxil(&project);
    let places = ["all_textures", "depth"].map(|name| register(shader.reflection(), name));
    assert_eq!(places, ["t0, space200000", "t0, space0"]);
}
