//! Direct3D 12 links two stages only if each input has its output's semantic, register and column.

use bake_interface::Target;
use bake_judges::DxilValidator;

use crate::harness::{Exported, Source, read};

/// Each row of a signature in DXC's listing: the semantic, the register and the first component.
fn signature(validator: &DxilValidator, code: &[u8], title: &str) -> Vec<(String, u32, char)> {
    let listing = validator.disassemble(code);
    let table = listing.lines().skip_while(|line| !line.contains(title)).skip(4);
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, name, index, mask, register, ..] => {
            Some((format!("{name}{index}"), register.parse().ok()?, mask.chars().next()?))
        }
        _ => None,
    };
    table.map_while(row).collect()
}

/// `read` is the semantics that the fragment shader uses.
fn check_link(files: &[(&str, String); 2], settings: &str, last: &str, read: &[&str]) {
    let Some(validator) = bake_judges::dxil_validator() else { return };
    let [vertex, fragment] = [files[0].0, files[1].0];
    for optimize in [true, false] {
        let config = format!(
            "profile.dev.optimize = {optimize}\n[[shader]]\npath = '{vertex}'\n{settings}\n\
             [[shader]]\npath = '{fragment}'\n{settings}\n{last}"
        );
        let exported = Exported::new(files, &config);
        let shader = |file, target| exported.shader(&format!("{file}.main"), target);
        let outputs = signature(&validator, &shader(vertex, Target::Dxil).code, "Output signature");
        let inputs = signature(&validator, &shader(fragment, Target::Dxil).code, "Input signature");
        for input in &inputs {
            assert!(outputs.contains(input), "{config}\n{input:?} is not in {outputs:?}");
        }
        for semantic in read {
            assert!(inputs.iter().any(|it| it.0 == *semantic), "{config}\n{inputs:?}");
        }

        let outputs = shader(vertex, Target::Spirv).reflection.outputs;
        for input in shader(fragment, Target::Spirv).reflection.inputs {
            let feeds = |output: &&bake_interface::Varying| output.location == input.location;
            let output = outputs.iter().find(feeds).map(|it| (&it.semantic, &it.ty));
            assert!(input.location.is_none() || output == Some((&input.semantic, &input.ty)));
        }
    }
}

#[test]
fn glsl_stages_baked_alone_link_whatever_the_fragment_shader_skips() {
    for (fragment, used) in
        [("omitted.frag", &["TEXCOORD3"][..]), ("unused.frag", &["TEXCOORD1", "TEXCOORD3"])]
    {
        let files =
            ["main.vert", fragment].map(|it| (it, read(&format!("cases/varying-skipped/{it}"))));
        check_link(&files, "", "", used);
    }
}

#[test]
fn skipped_varyings_leave_the_others_their_values() {
    let data = "size = [1, 1]\ninputs.haze = [[7]]\ninputs.1 = [[1, 2, 3]]";
    Source::case("varying-skipped", "omitted.frag").check(data, &[("location 0", &[7.; 4])]);
    Source::case("varying-skipped", "unused.frag")
        .check(data, &[("location 0", &[1., 2., 3., 7.])]);
}

const VERTEX: &str = "struct Out {
        float2 coord : COORD; float3 facing : NORMAL; nointerpolation uint tag : TAG;
        float haze : HAZE; float4 position : SV_Position;
    };
    Out main(float3 at : POSITION) {
        Out all = { at.xy, at.zyx, uint(at.z), at.x * 0.5, float4(at, 1) };
        return all;
    }";
const OMITTED: &str = "float4 main(float haze : HAZE) : SV_Target { return haze; }";
const UNUSED: &str = "float4 main(float2 coord : COORD, float3 facing : NORMAL,
        nointerpolation uint tag : TAG, float haze : HAZE) : SV_Target {
        return float4(facing, haze);
    }";

#[test]
fn hlsl_stages_link_by_a_pipeline_or_a_layout() {
    let pipeline = "[[pipeline]]\nshaders = ['a.vert.hlsl', 'b.frag.hlsl']";
    let layout = "[layout.all]\nvaryings = ['HAZE', 'COORD', 'TAG', 'NORMAL']";
    for (fragment, used) in [(OMITTED, &["HAZE0"][..]), (UNUSED, &["NORMAL0", "HAZE0"])] {
        let files = [("a.vert.hlsl", VERTEX.into()), ("b.frag.hlsl", fragment.into())];
        for compiler in ["dxc", "builtin"] {
            let settings = format!("hlsl.compiler = '{compiler}'");
            check_link(&files, &settings, pipeline, used);
            check_link(&files, &format!("{settings}\nlayout = 'all'"), layout, used);
        }
    }
}
