//! Which layout each generated name stands for. `tests/build_script` compiles such code.

use crate::project::{Project, Run};

/// Each structure's name and size, sorted.
fn structures(project: &Project) -> Vec<String> {
    let dxc = bake_judges::find::dxc().ok().map(|path| ("BAKE_DXC", path));
    Run::of(project.command(&["build", "--header=g.h"]).envs(dxc)).exits(0);
    let header = String::from_utf8(project.read("g.h")).unwrap();
    let sizes = header.lines().filter_map(|line| {
        line.strip_prefix("static_assert(sizeof(g_s_")?.strip_suffix(", \"size\");")
    });
    let mut sizes = Vec::from_iter(sizes.map(|size| size.replace(") ==", "")));
    sizes.sort();
    sizes
}

#[test]
fn a_name_keeps_its_layout_when_a_buffer_is_added() {
    let project = Project::new("targets = ['spirv']\n[[shader]]\nname = 's'\npath = 's.comp'");
    let shader = |first: &str| {
        format!(
            "#version 450\nlayout(local_size_x = 1) in;\nstruct Light {{ float a[2]; }};\n\
             layout(binding = 0) uniform First {{ float x; }} first;\n\
             layout(binding = 1) uniform U {{ Light sun; }} u;\n\
             layout(binding = 2) buffer S {{ Light all[]; }} s;\n\
             void main() {{ s.all[0].a[0] = u.sun.a[1] + {first}; }}"
        )
    };
    project.write("s.comp", shader("1"));
    assert_eq!(structures(&project), ["LightMainS 8", "LightMainUSun 32", "U 32"]);
    project.write("s.comp", shader("first.x"));
    assert_eq!(structures(&project), ["First 4", "LightMainS 8", "LightMainUSun 32", "U 32"]);
}

#[test]
fn a_layout_that_differs_by_target_is_named_for_it() {
    let project = Project::new("dxil.defines.MORE = 1\n[[shader]]\nname = 's'\npath = 's.frag'");
    project.write(
        "s.frag",
        "#version 450\nlayout(push_constant) uniform Push {\n#ifdef MORE\nfloat more;\n#endif\n\
         float x; };\nlayout(location = 0) out float c;\nvoid main() { c = x; }",
    );
    assert_eq!(structures(&project), ["PushMainDxil 8", "PushMainSpirv 4"]);
}

#[test]
fn hlsl_s_usual_blocks_get_plain_names() {
    let project = Project::new(
        "hlsl.compiler = 'builtin'\n[[shader]]\nname = 's'\npath = 's.hlsl'\nstage = 'fragment'",
    );
    project.write(
        "s.hlsl",
        "struct UBO { float4 tint; };\ncbuffer ubo : register(b1) { UBO ubo; };\nfloat loose;\n\
         float4 main() : SV_Target { return ubo.tint * loose; }",
    );
    assert_eq!(structures(&project), ["Globals 4", "Ubo 16"]);
}

#[test]
fn both_of_dxc_s_routes_give_the_same_names() {
    if bake_judges::dxc().is_none() {
        return;
    }
    for route in ["spirv", "dxc"] {
        let project = Project::new(&format!(
            "hlsl.compiler = 'dxc'\ndxil.route = '{route}'\n\
             [[shader]]\nname = 's'\npath = 's.hlsl'\nstage = 'fragment'"
        ));
        project.write(
            "s.hlsl",
            "struct Light { float4 tint; };\nConstantBuffer<Light> sun : register(b0);\n\
             struct Draw { float scale; };\n[[vk::push_constant]] Draw draw;\n\
             float4 main() : SV_Target { return sun.tint * draw.scale; }",
        );
        assert_eq!(structures(&project), ["Draw 4", "Light 16"]);
    }
}
