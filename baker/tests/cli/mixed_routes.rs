//! HLSL stages link on Direct3D 12, whether DXC or bake writes each.

use std::collections::BTreeMap;

use bake_cache::Target;
use bake_interface::Writer::{self, Bake, Dxc};

use crate::project::Project;

const VERTEX: &str = "
struct Out { float4 p : SV_Position; float2 uv : UV; float3 n : NORMAL; float fog : FOG; uint id : ID; };
Out main() { return (Out)1; }";

fn reads(inputs: &str, value: &str) -> String {
    format!("float4 main({inputs}) : SV_Target {{ return {value}; }}")
}

/// `blocks` are further lines for each of the two shaders.
fn pair(blocks: [&str; 2], vertex: &str, pixel: &str) -> Project {
    let project = Project::new(&format!(
        "targets = ['dxil']\n[[shader]]\npath = 'a_vs.hlsl'\n{}\n[[shader]]\npath = 'a_ps.hlsl'\n{}\n\
         [[pipeline]]\nshaders = ['a_vs.hlsl', 'a_ps.hlsl']",
        blocks[0], blocks[1]
    ));
    project.write("a_vs.hlsl", vertex).write("a_ps.hlsl", pixel);
    project
}

/// Checks from DXC's listings that each input is where it is written, and says what wrote the two.
#[track_caller]
fn linked(project: &Project, stages: [(&str, &str); 2]) -> Option<[Writer; 2]> {
    let judge = bake_judges::dxil_validator()?;
    project.run(&["--deny-warnings"]).exits(0);
    let shaders =
        stages.map(|(name, entry)| project.library().find(name, entry, &[], Target::Dxil).unwrap());
    let [written, read] = [(0, "; Output sig"), (1, "; Input sig")].map(|(at, title)| {
        judge.validate(shaders[at].code()).unwrap();
        let listing = judge.disassemble(shaders[at].code());
        let rows = listing.lines().skip_while(|line| !line.starts_with(title)).skip(4);
        let place = |line: &str| {
            let words = Vec::from_iter(line.split_whitespace().map(str::to_uppercase));
            (words[1..3].concat(), [words[3].clone(), words[4].clone(), words[6].clone()])
        };
        BTreeMap::from_iter(rows.take_while(|line| line.len() > 2).map(place))
    });
    for (semantic, [mask, row, ty]) in &read {
        let is_written_there = match written.get(semantic) {
            Some(output) => output[0].starts_with(mask) && output[1..] == [row.clone(), ty.clone()],
            None => {
                semantic == "SV_ISFRONTFACE0"
                    && written.values().all(|it| it[1] != *row || !it[0].contains(mask))
            }
        };
        assert!(is_written_there, "{semantic}: {written:#?} {read:#?}");
    }
    Some(shaders.map(|it| it.reflection().written_by.as_ref().unwrap().writer))
}

const PAIR: [(&str, &str); 2] = [("a_vs.hlsl", "main"), ("a_ps.hlsl", "main")];

#[test]
fn the_later_stage_takes_the_places_of_the_earlier() {
    let prefix = reads("float4 p : SV_Position, float2 uv : UV", "uv.xyxy");
    let subset =
        reads("float fog : FOG, uint id : ID, bool front : SV_IsFrontFace", "fog + id + front");
    let unwritten = reads("float4 p : SV_Position, float unread : OTHER", "p");
    // The vertex shader packs these two in one row, which can have only one mode.
    let modes = reads("float2 uv : UV, centroid float fog : FOG", "uv.x + fog");
    let (ours, theirs) = ("dxil.route = 'spirv'", "dxil.route = 'dxc'");
    for (blocks, pixel, writers) in [
        (["", ""], &prefix, [Dxc, Dxc]),
        (["flip_y = true", ""], &prefix, [Bake, Dxc]),
        ([ours, theirs], &prefix, [Bake, Dxc]),
        ([theirs, ours], &prefix, [Dxc, Bake]),
        (["", ""], &subset, [Dxc, Bake]),
        ([theirs, ""], &subset, [Dxc, Bake]),
        ([ours, ours], &subset, [Bake, Bake]),
        (["", ""], &unwritten, [Dxc, Bake]),
        (["", ""], &modes, [Bake, Bake]),
    ] {
        let Some(found) = linked(&pair(blocks, VERTEX, pixel), PAIR) else { return };
        assert_eq!(found, writers, "{blocks:?} {pixel}");
    }
    pair(["", theirs], VERTEX, &subset).run(&[]).exits(1).says("DXC's DXIL cannot be used");
}

#[test]
fn a_type_that_the_writer_lacks_is_never_half_kept() {
    let vertex = VERTEX.replace("float2 uv", "min16float2 uv");
    let pixel = reads("float4 p : SV_Position, min16float2 uv : UV", "uv.xyxy");
    for (blocks, writers) in [
        (["", ""], [Dxc, Dxc]),
        (["flip_y = true", ""], [Bake, Bake]),
        (["", "dxil.route = 'spirv'"], [Bake, Bake]),
    ] {
        let Some(found) = linked(&pair(blocks, &vertex, &pixel), PAIR) else { return };
        assert_eq!(found, writers, "{blocks:?}");
    }
    // Linking cannot foresee that this stage needs the writer.
    let pushed = format!(
        "struct S {{ float x; }}; [[vk::push_constant]] S s;\n{}",
        pixel.replace("uv.xyxy", "s.x")
    );
    pair(["", ""], &vertex, &pushed).run(&[]).exits(1).says("dxil.route = \"spirv\"");
}

#[test]
fn each_pixel_shader_of_a_file_links_with_its_vertex_shader() {
    let project = Project::new(
        "targets = ['dxil']\n[[shader]]\npath = 'a.hlsl'\nentries = { main = 'vertex', whole = 'fragment', part = 'fragment' }",
    );
    let pixels = "float4 whole(Out v) : SV_Target { return v.fog; }
        float4 part(float3 n : NORMAL) : SV_Target { return n.xyzz; }";
    project.write("a.hlsl", format!("{VERTEX}\n{pixels}"));
    for (entry, writer) in [("whole", Dxc), ("part", Bake)] {
        let Some(found) = linked(&project, [("a.hlsl", "main"), ("a.hlsl", entry)]) else { return };
        assert_eq!(found, [Dxc, writer]);
    }
}

#[test]
fn a_geometry_shader_can_pass_the_facing() {
    for (route, at) in [
        ("auto", ["", ""]),
        ("spirv", ["", ""]),
        ("spirv", ["[[vk::location(1)]]", "[[vk::location(0)]]"]),
    ] {
        let project = Project::new(&format!(
            "targets = ['dxil']\ndxil.route = '{route}'\n[[shader]]\npath = 'a.hlsl'\nentries = {{ gs = 'geometry', ps = 'fragment' }}"
        ));
        let [first, second] = at;
        project.write("a.hlsl", format!(
            "struct Corner {{ float4 p : SV_Position; }};
            struct Sided {{ float4 p : SV_Position; {first} float x : X; {second} bool front : SV_IsFrontFace; }};
            [maxvertexcount(1)] void gs(point Corner corners[1], inout PointStream<Sided> stream) {{
                Sided sided = {{ corners[0].p, 1, true }}; stream.Append(sided);
            }}
            float4 ps(float4 p : SV_Position, {first} float x : X, bool front : SV_IsFrontFace) : SV_Target {{ return x * front; }}"
        ));
        let Some(found) = linked(&project, [("a.hlsl", "gs"), ("a.hlsl", "ps")]) else { return };
        assert_eq!(found, [if route == "auto" { Dxc } else { Bake }; 2]);
    }
}

#[test]
fn namesakes_that_are_baked_apart_are_compared_by_their_signatures() {
    let Some(_) = bake_judges::dxc() else { return };
    let project = Project::new("[[shader]]\npath = '*.hlsl'");
    project.write("a_vs.hlsl", VERTEX).write("a_ps.hlsl", reads("float2 uv : UV", "uv.xyxy"));
    project.run(&["--target", "spirv", "--deny-warnings"]).exits(0);
    project.run(&[]).exits(0).says("reads UV0 at row 0, column 0").says("[[pipeline]]");
}
