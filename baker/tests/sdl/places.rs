//! Which slot each resource gets.

use bake_cache::BufferView;

use crate::judged::{Judged, compilers, run};
use crate::project::{Project, fragment};

/// With each compiler, and with the optimiser on and off.
fn check(file: &str, source: &str, slots: &[&str], more: impl Fn(&Judged)) {
    for compiler in compilers(file) {
        for optimize in [true, false] {
            let project = Project::new("");
            let config = format!(
                "preset = 'sdl3'\nprofile.dev.optimize = {optimize}\n[[shader]]\npath = '{file}'"
            );
            let said = run(project.write(file, source), compiler, &config);
            assert!(!said.exits(0).stderr.contains("SDL3"), "{}", said.stderr);
            let judged = Judged::of(&project, file, "main");
            assert_eq!(judged.slots(), slots, "{compiler}, optimize = {optimize}");
            more(&judged);
        }
    }
}

#[test]
fn every_kind_of_an_ordinary_compute_shader_is_put_in_order() {
    let source = "#version 450
        layout(binding = 0) buffer Sums { vec4 sum; } sums;
        layout(binding = 0) readonly buffer Words { uint word; } words;
        layout(binding = 1, r32f) uniform image2D target;
        layout(binding = 2) readonly buffer Terms { vec4 term; } terms;
        layout(binding = 3, rgba8) uniform readonly image2D source;
        layout(binding = 4) uniform Unused { vec4 none; } unused;
        layout(binding = 5) uniform sampler2D noise;
        layout(set = 3, binding = 0) uniform Scale { float by; } scale;
        vec4 first() { return imageLoad(source, ivec2(words.word)); }
        void main() {
            sums.sum = terms.term * scale.by + first() + textureLod(noise, vec2(0), 0);
            imageStore(target, ivec2(0), imageLoad(target, ivec2(1)));
        }";
    let slots = [
        "Sampler 0 noise",
        "StorageTexture 0 source",
        "StorageBuffer 0 terms",
        "ReadwriteStorageTexture 0 target",
        "ReadwriteStorageBuffer 0 words",
        "ReadwriteStorageBuffer 0 sums",
        "UniformBuffer 0 scale",
    ];
    check("a.comp", source, &slots, |judged| {
        judged
            .has("source", ["0/1", "t1,space0", "texture(1)"])
            .has("terms", ["0/2", "t2,space0", "buffer(1)"])
            .has("target", ["1/0", "u0,space1", "texture(2)"])
            .has("scale", ["2/0", "b0,space2", "buffer(0)"])
            .dxil_has(&["UAV", "byte", "u1,space1"])
            .msl_has("[[buffer(2)]]");
        let sdl = judged.spirv.reflection().sdl.as_ref().unwrap();
        assert_eq!((sdl.num_readwrite_storage_buffers, sdl.slot("words").unwrap().index), (1, 0));
    });
}

#[test]
fn a_source_in_sdls_spaces_keeps_the_slots_of_what_it_does_not_use() {
    let source = "
        Texture2D spare : register(t0, space2);
        Texture2D albedo : register(t1, space2);
        Texture2D lookup : register(t2, space2);
        ByteAddressBuffer bytes : register(t3, space2);
        SamplerState spare_sampler : register(s0, space2);
        SamplerState albedo_sampler : register(s1, space2);
        struct Value { float4 value; };
        ConstantBuffer<Value> of_vertex : register(b0, space1);
        ConstantBuffer<Value> first : register(b0, space3);
        ConstantBuffer<Value> second : register(b1, space3);
        float4 main(float2 uv : TEXCOORD0) : SV_Target {
            return albedo.Sample(albedo_sampler, uv) + lookup.Load(0) + bytes.Load(0) + second.value;
        }";
    let slots = [
        "Sampler 0 spare+spare_sampler",
        "Sampler 1 albedo+albedo_sampler",
        "StorageTexture 0 lookup",
        "StorageBuffer 0 bytes",
        "UniformBuffer 0 first",
        "UniformBuffer 1 second",
    ];
    check("a.frag.hlsl", source, &slots, |judged| {
        judged
            .has("albedo_sampler", ["2/1", "s1,space2", "sampler(1)"])
            .has("bytes", ["2/3", "t3,space2", "buffer(2)"])
            .has("second", ["3/1", "b1,space3", "buffer(1)"]);
    });
}

#[test]
fn a_sampler_sits_beside_a_texture_that_it_samples() {
    let source = "
        Texture2D one : register(t0);
        Texture2D two : register(t1);
        SamplerState for_two : register(s0);
        SamplerState for_one : register(s1);
        SamplerState also_for_one : register(s2);
        float4 main(float2 uv : UV) : SV_Target {
            return one.Sample(for_one, uv) + two.Sample(for_two, uv) + one.Sample(also_for_one, uv);
        }";
    let slots = ["Sampler 0 one+for_one", "Sampler 1 two+for_two", "Sampler 2 one+also_for_one"];
    check("a.frag.hlsl", source, &slots, |judged| {
        judged
            .has("for_two", ["2/1", "s1,space2", "sampler(1)"])
            .has("also_for_one", ["2/2", "s2,space2", "sampler(2)"]);
    });
}

#[test]
fn the_optimiser_moves_no_slot() {
    let before =
        "layout(binding = 0) uniform sampler2D idle;\nlayout(binding = 1) uniform sampler2D busy;
        vec4 second(vec4 one, vec4 two) { return two; }";
    let source = fragment(before, "second(texture(idle, vec2(0)), texture(busy, vec2(0)))");
    check("a.frag", &source, &["Sampler 0 idle", "Sampler 1 busy"], |judged| {
        judged.has("busy", ["2/1", "t1,space2", "texture(1)"]);
    });
}

#[test]
fn raw_views_and_semantics_by_location_need_no_preset() {
    let Some(_) = bake_judges::dxc() else { return };
    let source = "StructuredBuffer<float3> moves : register(t4, space3);
        float4 main(float3 at : POSITION, uint bone : BONE) : SV_Position { return float4(at + moves[bone], 1); }";
    for (keys, view, semantic) in [
        ("buffers = 'raw'", BufferView::Raw, "BONE0"),
        ("vertex_semantics = 'location'", BufferView::Structured { stride: 12 }, "TEXCOORD1"),
    ] {
        let project = Project::new("");
        let config = format!("targets = ['dxil']\n[[shader]]\npath = 'a.vert.hlsl'\ndxil.{keys}");
        run(project.write("a.vert.hlsl", source), "auto", &config).exits(0);
        let shader =
            project.library().find("a.vert.hlsl", "main", &[], bake_cache::Target::Dxil).unwrap();
        let reflection = shader.reflection();
        assert_eq!((reflection.resources[0].view, &reflection.sdl), (Some(view), &None));
        assert_eq!(reflection.inputs[1].semantic.as_deref(), Some(semantic));
        let Some(judge) = bake_judges::dxil_validator() else { continue };
        judge.validate(shader.code()).unwrap();
        let listing = judge.disassemble(shader.code());
        let row = listing.lines().find(|line| line.contains("t4,space3")).unwrap();
        let is_raw = view == BufferView::Raw;
        assert_eq!(
            (row.contains(" byte "), listing.contains("; BONE ")),
            (is_raw, is_raw),
            "{listing}"
        );
    }
}

#[test]
fn a_stated_version_outlasts_the_preset_and_a_shader_may_leave_it() {
    let project = Project::new(
        "targets = ['spirv']\npreset = 'sdl3'
        [[shader]]\npath = 'a.frag'
        [[shader]]\npath = 'b.frag'\nspirv.vulkan = '1.1'
        [[shader]]\npath = 'c.frag'\npreset = 'none'",
    );
    let expected = [("a.frag", "1.0", true), ("b.frag", "1.1", true), ("c.frag", "1.2", false)];
    for (file, ..) in expected {
        project.write(file, fragment("", "1"));
    }
    project.run(&[]).exits(0);
    for (file, version, has_slots) in expected {
        let shader = project.spirv(file, &[]);
        assert_eq!(
            (&*shader.reflection().host.version, shader.reflection().sdl.is_some()),
            (version, has_slots)
        );
    }
}

#[test]
fn discard_and_clip_let_the_shader_run_on_without_a_vulkan_feature() {
    let source = "void cut(float x) { if (x < 1) discard; else clip(float2(x, 9 - x)); }
        float4 main(float x : X) : SV_Target {
            cut(x);
            if (x > 7) { discard; return ddx(x * 3.25); }
            return ddy(x);
        }";
    check("a.frag.hlsl", source, &[], |judged| {
        let host = &judged.spirv.reflection().host;
        // Every Vulkan device has both.
        let is_universal = |name: &String| ["Shader", "DerivativeControl"].contains(&&**name);
        assert!(host.features.iter().all(is_universal) && host.extensions.is_empty(), "{host:?}");
        assert!(crate::project::holds(&judged.spirv, 3.25));
        judged.msl_has("discard_fragment()").msl_has("dfdx(");
    });
}
