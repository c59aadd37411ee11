//! The default places of bound resources.

use bake_interface::{Access, BufferView, Count, Stage, Target, Type};
use bake_translator::hlsl_options::{B, S, T, U};

use crate::shader::{Shader, assert_says, case_text, rule, spell};

const EVERY_KIND: &str = "
    layout(set = 0, binding = 0) uniform View { vec4 tint; };
    layout(set = 0, binding = 1) uniform sampler2D unused;
    layout(set = 0, binding = 2) uniform sampler2DShadow shadow;
    layout(set = 1, binding = 0) readonly buffer Lights { vec4 lights[]; };
    layout(set = 1, binding = 1) buffer Sums { vec4 sums[]; };
    layout(set = 1, binding = 2, rgba8) uniform readonly image2D history;
    layout(set = 2, binding = 3) uniform texture2D layers[4];
    layout(set = 2, binding = 4) uniform sampler smoothing;
    layout(set = 2, binding = 5, input_attachment_index = 1) uniform subpassInput earlier;
    layout(push_constant) uniform Push { int layer; };
    layout(location = 0) out vec4 colour;
    void main() {
        sums[0] = lights[lights.length() - 1] + imageLoad(history, ivec2(0));
        colour = tint * texture(shadow, vec3(0)) + subpassLoad(earlier)
            + texture(sampler2D(layers[layer], smoothing), vec2(0));
    }";

#[test]
fn glsl_has_the_documented_places() {
    let shader = Shader::glsl(Stage::Fragment, EVERY_KIND);
    let expected = [
        ["View", "0/0", "b0, space0", "buffer 0"],
        ["shadow", "0/2", "t2, space0 + s2, space0", "texture 1 + sampler 1"],
        ["Lights", "1/0", "t0, space1", "buffer 1"],
        ["Sums", "1/1", "u1, space1", "buffer 2"],
        ["history", "1/2", "u2, space1", "texture 2"],
        ["layers", "2/3", "t0, space300003", "texture 3"],
        ["smoothing", "2/4", "s4, space2", "sampler 2"],
        ["earlier", "2/5", "t5, space2", "texture 7"],
    ];
    let push_constants = ["native", "b0, space1000", "buffer 30"];
    for (column, &target) in Target::ALL.iter().enumerate() {
        let baked = shader.bake(target);
        assert_eq!(baked.places(), expected.map(|row| format!("{}: {}", row[0], row[column + 1])));
        assert_eq!(
            spell(baked.reflection.push_constants.as_ref().unwrap().place),
            push_constants[column]
        );
        assert!(baked.resource("shadow").comparison && !baked.resource("smoothing").comparison);
        assert_eq!(baked.resource("layers").count, Count::Array(4));
        assert_eq!(baked.resource("history").access, Access::Read);
    }
    let metal = shader.unjudged(Target::Msl);
    assert_eq!(spell(metal.reflection.helpers[0].place), "buffer 29");
    for argument in [
        "shadow [[texture(1)]]",
        "layers [[texture(3)]]",
        "smoothing [[sampler(2)]]",
        "[[buffer(29)]]",
    ] {
        assert!(metal.text().contains(argument), "{}", metal.text());
    }
}

#[test]
fn aliases_share_a_buffer_but_not_a_texture() {
    let shader = Shader::glsl(
        Stage::Compute,
        "layout(binding = 0) readonly buffer Floats { float floats[]; };
        layout(binding = 0) buffer Words { uint words[]; };
        layout(binding = 1) uniform texture2D flat_map;
        layout(binding = 1) uniform texture3D deep_map;
        #extension GL_EXT_samplerless_texture_functions : require
        void main() {
            words[1] = uint(floats[0] + texelFetch(flat_map, ivec2(0), 0).x + texelFetch(deep_map, ivec3(0), 0).x);
        }",
    );
    let places = |target| {
        let mut places = shader.bake(target).places();
        places.sort();
        places
    };
    assert_eq!(
        places(Target::Spirv),
        ["Floats: 0/0", "Words: 0/0", "deep_map: 0/1", "flat_map: 0/1"]
    );
    assert_eq!(
        places(Target::Dxil),
        [
            "Floats: u0, space0",
            "Words: u0, space0",
            "deep_map: t1, space10000000",
            "flat_map: t1, space0"
        ]
    );
    assert_eq!(
        places(Target::Msl),
        ["Floats: buffer 0", "Words: buffer 0", "deep_map: texture 1", "flat_map: texture 0"]
    );
}

#[test]
fn bakes_reserved_registers_are_not_given_twice() {
    let text = "cbuffer Knobs : register(b1, space1000) { float4 tint; };
        float4 main() : SV_Target { return tint; }";
    // glslang knows no space so high.
    for shader in Shader::hlsl(Stage::Fragment, text).into_iter().skip(1) {
        assert_says(
            &shader.refusal(Target::Dxil),
            &["`Knobs`", "draw parameters", "b1, space1000"],
        );
    }
}

#[test]
fn registers_with_one_number_get_places_of_their_own() {
    for mut shader in Shader::hlsl(Stage::Compute, case_text("registers-with-one-number.hlsl")) {
        for &target in Target::ALL {
            let reflection = shader.bake(target).reflection;
            let mut places: Vec<_> = reflection.resources.iter().map(|r| spell(r.place)).collect();
            places.sort();
            places.dedup();
            assert_eq!(places.len(), 7, "{target}: {places:?}");
        }
        [T, S, B, U].into_iter().for_each(|shift| shader.front.values.set(shift, [0]));
        assert_says(&shader.refusal(Target::Spirv), &["are both at set 0, binding 0", "shifts"]);
        assert_eq!(shader.bake(Target::Msl).reflection.resources.len(), 7);
        assert_eq!(spell(shader.bake(Target::Dxil).resource("bloom").place), "t0, space1");
    }
}

#[test]
fn an_hlsl_array_may_not_reach_its_neighbour() {
    let text = "Texture2D layers[2] : register(t0); Texture2D mask : register(t1);
        float4 main() : SV_Target { return layers[0].Load(0) * mask.Load(0); }";
    for shader in Shader::hlsl(Stage::Fragment, text) {
        assert_says(&shader.refusal(Target::Dxil), &["`layers` and `mask`", "t1, space0"]);
    }
}

#[test]
fn a_cbuffer_has_direct3ds_layout_on_every_target() {
    for shader in Shader::hlsl(Stage::Compute, case_text("cbuffer-packing.hlsl")) {
        for &target in Target::ALL {
            let baked = shader.bake(target);
            let members = &baked.resource("Rig").block.as_ref().unwrap().members;
            let offsets: Vec<_> = members.iter().map(|member| member.offset).collect();
            assert_eq!(offsets, [0, 20, 32, 76, 80, 128]);
            let matrices = members.iter().filter_map(|member| match member.ty {
                Type::Matrix { rows, columns, row_major, .. } => Some((rows, columns, row_major)),
                _ => None,
            });
            assert_eq!(Vec::from_iter(matrices), [(3, 3, false), (3, 4, true), (4, 4, false)]);
            assert_eq!(baked.reflection.host.scalar_block_layout, target == Target::Spirv);
            let view = (target == Target::Dxil).then_some(BufferView::Structured { stride: 24 });
            assert_eq!(baked.resource("motes").view, view);
        }
        // Metal cannot declare `gain` inside `taps`, so both are read as words: 4 and 5.
        let metal = shader.unjudged(Target::Msl);
        assert!(!metal.text().contains("taps"));
        assert!(
            metal.text().contains(".at[4u]") && metal.text().contains(".at[5u]"),
            "{}",
            metal.text()
        );
    }
}

#[test]
fn registers_that_meet_on_a_binding_are_no_aliases_in_a_table() {
    for mut shader in Shader::hlsl(Stage::Compute, case_text("registers-with-one-number.hlsl")) {
        [T, S, B, U].into_iter().for_each(|shift| shader.front.values.set(shift, [0]));
        let names = ["Grade", "scene", "smoothing", "graded", "dirt", "$Globals"];
        shader.layout.heap_set = Some(2);
        let with = |slots: [u32; 6]| {
            shader
                .clone()
                .bindless(0, names.iter().zip(slots).map(|(name, slot)| rule(name, slot)).collect())
        };
        assert_says(
            &with([0, 0, 2, 3, 4, 5]).refusal(Target::Spirv),
            &["`Grade`", "`scene`", "both take slot 0"],
        );
        let shader = with([0, 1, 2, 3, 4, 5]);
        for &target in Target::ALL {
            let entries = shader.bake(target).reflection.tables.remove(0).entries;
            assert_eq!(Vec::from_iter(entries.iter().map(|entry| entry.name.as_str())), names);
        }
    }
}
