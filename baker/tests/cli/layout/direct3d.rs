//! Root signatures, judged by DXC: it compiles the text, and its validator checks the result
//! against each shader.

use bake_cache::d3d12::{ParameterKind, RootSignature, Visibility};
use bake_cache::{HostError, Shader, Target};

use super::{BINDLESS, head, outputs, vertex};
use crate::project::{Project, Run, fragment};

/// A container's parts, each with its header.
fn parts(container: &[u8]) -> Vec<&[u8]> {
    let word = |at: usize| u32::from_le_bytes(container[at..at + 4].try_into().unwrap()) as usize;
    let starts = (0..word(28)).map(|index| word(32 + 4 * index));
    starts.map(|start| &container[start..start + 8 + word(start + 4)]).collect()
}

/// The root signature part that DXC makes of a `#define ROOT_SIGNATURE`.
fn compiled(define: &str) -> Vec<u8> {
    let project =
        Project::new("targets = ['dxil']\ndxil.route = 'dxc'\n[[shader]]\npath = 'a_ps.hlsl'");
    project
        .write("a_ps.hlsl", format!("{define}\n[RootSignature(ROOT_SIGNATURE)] void main() {{}}"));
    Run::of(project.command(&[]).env("BAKE_DXC", bake_judges::dxc().unwrap())).exits(0);
    let shader = outputs(&project, Target::Dxil).remove(0);
    parts(shader.code()).into_iter().find(|part| part.starts_with(b"RTS0")).unwrap().into()
}

fn with_part(container: &[u8], part: &[u8]) -> Vec<u8> {
    let parts = [parts(container), vec![part]].concat();
    let (mut offsets, mut end) = (Vec::new(), 32 + 4 * parts.len());
    for part in &parts {
        offsets.push(end);
        end += part.len();
    }
    let words = [end, parts.len()].into_iter().chain(offsets);
    let words: Vec<u8> = words.flat_map(|word| (word as u32).to_le_bytes()).collect();
    [&container[..24], &words, &parts.concat()].concat()
}

fn scene() -> Project {
    let project = Project::new(&format!(
        "{}[layout.scene]\nheap_set = 5\n{BINDLESS}start = {{ push_constant = 16 }}\nbindings = [
          {{ name = 'bones', slot = 0, dynamic = true }},
          {{ name = 'albedo', sampler = {{ anisotropy = 8, address = ['clamp', 'mirror', 'border'] }} }},
          {{ name = 'shadow', sampler = {{ mip_filter = 'nearest', compare = 'less_equal' }} }},
        ]",
        head("a.*")
    ));
    let shared = "layout(push_constant) uniform P { vec4 tint; } push;
        layout(set = 1, binding = 0) uniform C { vec4 eye; } camera;";
    let own = "layout(binding = 0) uniform B { vec4 v; } bones;";
    let value = "bones.v + camera.eye + push.tint * gl_VertexIndex + position";
    project.write(
        "a.vert",
        vertex(&format!("{shared}{own}layout(location = 0) in vec4 position;"), value),
    );
    let own = "layout(binding = 1) uniform sampler2D albedo;
        layout(binding = 2) uniform sampler2DShadow shadow;
        layout(binding = 3) uniform sampler2D detail;
        layout(set = 1, binding = 1) uniform sampler2D probes[3];
        layout(set = 1, binding = 2) uniform sampler2D all_maps[];
        layout(set = 2, binding = 0) buffer H { int n; } hits;";
    let value =
        "texture(albedo, camera.eye.xy) + texture(shadow, vec3(0)) + texture(detail, vec2(0))
        + texture(probes[2], vec2(0)) + texture(all_maps[atomicAdd(hits.n, 1)], vec2(0))";
    let extension = "#extension GL_EXT_nonuniform_qualifier : require\n";
    project.write("a.frag", fragment(&format!("{extension}{shared}{own}"), value));
    project
}

fn signature(project: &Project) -> Result<RootSignature, HostError> {
    project.run(&[]).exits(0);
    RootSignature::new(outputs(project, Target::Dxil).iter().map(Shader::reflection))
}

#[test]
fn dxc_finds_that_the_root_signature_fits_the_shaders_and_that_less_would_not() {
    let Some(validator) = bake_judges::dxil_validator() else { return };
    let project = scene();
    let define = project.run(&["layout", "scene", "--root-signature"]).exits(0).stdout.clone();
    project.run(&[]).exits(0);
    let shaders = outputs(&project, Target::Dxil);
    let fits = |define: &str| {
        let part = compiled(define);
        shaders
            .iter()
            .all(|shader| validator.validate_unsigned(&with_part(shader.code(), &part)).is_ok())
    };
    assert!(fits(&define), "{define}");
    for (from, to) in [("numDescriptors = 3", "numDescriptors = 2"), ("_PIXEL", "_VERTEX")] {
        assert!(!fits(&define.replace(from, to)), "{from} in {define}");
    }
    for words in [
        "filter = FILTER_ANISOTROPIC, addressU = TEXTURE_ADDRESS_CLAMP, addressV = TEXTURE_ADDRESS_MIRROR",
        "FILTER_COMPARISON_MIN_MAG_LINEAR_MIP_POINT",
        "comparisonFunc = COMPARISON_LESS_EQUAL",
    ] {
        assert!(define.contains(words), "{words} in {define}");
    }

    // The part starts with its header, its version, and the counts and places of both lists.
    let (part, data) = (compiled(&define), signature(&project).unwrap());
    let word = |index: usize| u32::from_le_bytes(part[8 + 4 * index..][..4].try_into().unwrap());
    assert_eq!([word(1), word(3), word(5)], [data.parameters.len() as u32, 2, data.flags]);
    assert_eq!(data.flags, 0xc01);
    for (index, parameter) in data.parameters.iter().enumerate() {
        assert_eq!(word(word(2) as usize / 4 + 3 * index + 1), parameter.visibility as u32);
    }
}

/// The scene, with these keys at the top of its `bake.toml`.
fn scene_with(keys: &str) -> Project {
    let project = scene();
    project.write("bake.toml", format!("{keys}\n{}", project.text("bake.toml")));
    project
}

fn embedded(shader: &Shader) -> Option<Vec<u8>> {
    parts(shader.code()).into_iter().find(|part| part.starts_with(b"RTS0")).map(Vec::from)
}

#[test]
fn the_embedded_root_signature_has_the_bytes_that_dxc_gives_it() {
    let Some(validator) = bake_judges::dxil_validator() else { return };
    for model in ["6.0", "6.6"] {
        let project =
            scene_with(&format!("dxil = {{ root_signature = true, shader_model = '{model}' }}"));
        let part = compiled(&project.run(&["layout", "scene", "--root-signature"]).exits(0).stdout);
        assert_eq!(parts(&signature(&project).unwrap().to_bytes()), [&part]);
        for shader in outputs(&project, Target::Dxil) {
            assert_eq!(embedded(&shader), Some(part.clone()));
            validator.validate(shader.code()).unwrap();
        }
    }
}

#[test]
fn an_embedded_root_signature_follows_the_layout_s_other_shaders() {
    let project = scene_with("dxil.root_signature = true");
    let of_vertex = || embedded(&project.library().find("a.vert", "main", &[], Target::Dxil).ok()?);
    project.run(&[]).exits(0);
    let before = of_vertex().unwrap();
    project.write("a.frag", project.text("a.frag").replace("texture(probes[2], vec2(0))", "1"));
    project.run(&[]).exits(0);
    assert!(of_vertex().unwrap().len() < before.len());
    project.run(&["--target", "spirv"]).exits(0);
    assert!(project.library().find("a.vert", "main", &[], Target::Dxil).is_err());

    project.write("a.frag", "broken").run(&[]).exits(1).says("no root signature to embed: `a.frag");
    assert_eq!(of_vertex(), None);
    project.write("bake.toml", "dxil.root_signature = true\n[[shader]]\npath = 'a.vert'");
    project.run(&[]).says("a.vert has no layout");
}

#[test]
fn below_shader_model_6_6_each_heap_is_a_table_of_unbounded_ranges() {
    let project = scene_with("dxil.shader_model = '6.0'");
    let signature = signature(&project).unwrap();
    let heaps = signature.parameters.iter().filter_map(|parameter| match &parameter.kind {
        ParameterKind::Heap { kind, ranges, .. } => {
            assert!(ranges.iter().all(|range| range.offset == 0 && range.count.fixed().is_none()));
            let ranges = Vec::from_iter(ranges.iter().map(|range| range.register.to_string()));
            Some(format!("{kind:?}: {}", ranges.join("; ")))
        }
        _ => None,
    });
    let expected = ["Resources: t0, space2002; t0, space2011", "Samplers: s0, space2014"];
    assert_eq!((Vec::from_iter(heaps), signature.flags), (expected.map(String::from).into(), 1));
    let listing = project.run(&["layout", "scene"]).exits(0).stdout.clone();
    assert!(["t0, space2002", "t0, space2011"].iter().all(|it| listing.contains(it)), "{listing}");

    let clash = "[layout.scene.set.1]\nbindings = [{ name = 'probes', dxil = 't4, space2002' }]";
    project.write("bake.toml", format!("{}\n{clash}", project.text("bake.toml")));
    project
        .run(&["--target", "dxil"])
        .exits(1)
        .says("probes in space2002, which stands for a heap");
}

#[test]
fn parameters_come_in_the_documented_order() {
    let parameters = signature(&scene()).unwrap().parameters;
    let kinds: Vec<_> = parameters.iter().map(|parameter| &parameter.kind).collect();
    assert!(matches!(kinds[0], ParameterKind::PushConstants { dwords: 5, .. }), "{kinds:?}");
    assert!(matches!(kinds[1], ParameterKind::DrawParameters { dwords: 3, .. }));
    assert!(matches!(kinds[2], ParameterKind::Table { set: None, .. }));
    assert!(matches!(kinds[3], ParameterKind::Table { set: Some(0), .. }));
    let ParameterKind::Descriptors { set: 1, ranges, .. } = kinds[4] else { panic!("{kinds:?}") };
    let ranges: Vec<_> = ranges.iter().map(|range| (range.name.as_str(), range.offset)).collect();
    assert_eq!(ranges, [("camera", 0), ("probes", 1)]);
    let visible: Vec<_> = parameters[..4].iter().map(|parameter| parameter.visibility).collect();
    assert_eq!(
        visible,
        [Visibility::All, Visibility::Vertex, Visibility::Vertex, Visibility::Pixel]
    );
}

#[test]
fn more_than_64_dwords_are_refused() {
    let project = Project::new(&format!("{}{BINDLESS}", head("a.frag")));
    let write = |words| {
        let declarations = format!(
            "layout(push_constant) uniform P {{ float f[{words}]; }} p;
             layout(binding = 0) uniform U {{ vec4 v; }} u;"
        );
        project.write("a.frag", fragment(&declarations, "u.v * p.f[1]"))
    };
    assert!(signature(write(62)).is_ok());
    assert!(matches!(
        signature(write(63)),
        Err(HostError::RootSignatureTooLarge { dwords: 65, .. })
    ));
    project.run(&["layout", "scene", "--root-signature"]).exits(1).says("65 dwords");
}

#[test]
fn shaders_that_disagree_about_a_register_are_refused() {
    let project = Project::new(&format!("{}[layout.scene]", head("*.hlsl")));
    let write = |file, declaration, value| {
        project
            .write(file, format!("{declaration};\nfloat4 main() : SV_Target {{ return {value}; }}"))
    };
    write("a_ps.hlsl", "Texture2D maps[2] : register(t0)", "maps[1].Load(0)");
    assert!(signature(write("b_ps.hlsl", "Texture2D b : register(t2)", "b.Load(0)")).is_ok());
    for declaration in ["Texture2D b : register(t1)", "Buffer<float4> b : register(t0)"] {
        let error = signature(write("b_ps.hlsl", declaration, "b.Load(0)")).unwrap_err();
        assert!(
            matches!(&error, HostError::Conflict { names, .. } if *names == ["maps", "b"]),
            "{error}"
        );
    }
    let spirv = outputs(&project, Target::Spirv);
    assert!(matches!(
        RootSignature::new([spirv[0].reflection()]),
        Err(HostError::WrongTarget { .. })
    ));
}
