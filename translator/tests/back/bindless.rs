//! The bindless pass and its tables. `baker/tests/execution` runs what it writes.

use std::collections::HashSet;

use bake_interface::{Stage, Target};
use bake_translator::VULKAN;
use bake_translator::{BindingOptions, Setting, Version};
use rspirv::spirv::{Capability, Decoration, Op};

use crate::shader::{Baked, Shader, assert_says, first_id, rule, spell, treated};

fn heaps(baked: &Baked) -> Vec<String> {
    baked.reflection.heaps.iter().map(|heap| spell(heap.place)).collect()
}

#[test]
fn images_in_one_heap_keep_their_own_decorations() {
    for shader in
        Shader::case(Stage::Compute, "images-in-one-heap.comp").bindless(0, vec![]).both_ways()
    {
        let baked = shader.bake(Target::Spirv);
        assert_eq!(heaps(&baked), ["1/2"]);
        let module = baked.module();
        let decorations = module.all(Op::Decorate);
        assert_eq!(decorations.iter().collect::<HashSet<_>>().len(), decorations.len());
        let roots =
            |op| Vec::from_iter(module.all(op).iter().map(|inst| module.root(first_id(inst))));
        let (read, written) = (roots(Op::ImageRead), roots(Op::ImageWrite));
        assert!(read.iter().all(|&id| !module.has(id, Decoration::NonReadable)));
        assert!(written.iter().all(|&id| !module.has(id, Decoration::NonWritable)));
        let coherent = |ids: &[u32]| {
            Vec::from_iter(ids.iter().map(|&id| module.has(id, Decoration::Coherent)))
        };
        assert_eq!(
            (coherent(&read), coherent(&written)),
            (vec![false, true], vec![false, false, true])
        );

        // Bit 14 of a handle's properties says that it is globally coherent.
        if let Some(text) = shader.bake(Target::Dxil).disassembly() {
            let handles = text
                .lines()
                .filter(|line| line.contains("call") && line.contains("annotateHandle"));
            let images: Vec<_> = handles.filter(|line| line.contains("RWTexture2D")).collect();
            assert!(images.iter().any(|line| line.contains("globallycoherent")), "{text}");
            assert!(images.iter().any(|line| !line.contains("globallycoherent")), "{text}");
        }

        let metal = shader.bake(Target::Msl);
        assert_eq!(metal.warnings, []);
        assert_eq!(
            metal.text().matches("memory_coherence_device>> bake_images").count(),
            1,
            "{}",
            metal.text()
        );
    }
}

#[test]
fn a_non_uniform_index_stays_so_up_to_the_access() {
    let bound = Shader::case(Stage::Fragment, "non-uniform-indices.frag");
    let bindless = (0..4).fold(bound.clone(), |shader, set| shader.bindless(set, vec![]));
    for shader in [bound, bindless].into_iter().flat_map(Shader::both_ways) {
        let module = shader.bake(Target::Spirv).module();
        let dye = module.all(Op::Load).into_iter().rfind(|load| {
            let variable = module.root(first_id(load));
            module.has(variable, Decoration::NonWritable)
                && module.has(variable, Decoration::Binding)
        });
        let accesses = [
            module.all(Op::ImageSampleImplicitLod)[0],
            module.all(Op::ImageFetch)[0],
            dye.unwrap(),
        ];
        for access in accesses {
            assert!(module.has(first_id(access), Decoration::NonUniform), "{access:?}");
        }
        assert!(module.mentions(Capability::SampledImageArrayNonUniformIndexing));
        assert!(module.mentions(Capability::StorageBufferArrayNonUniformIndexing));
        if let Some(text) = shader.bake(Target::Dxil).disassembly() {
            let created = text
                .lines()
                .filter(|line| line.contains("call") && line.contains("createHandleFrom"));
            // A sampler from the heap shares the mark of its sampled image.
            let created = created.filter(|line| !line.contains("i1 true, i1"));
            assert_eq!(created.filter(|line| line.contains("i1 true)")).count(), 3, "{text}");
        }
        shader.bake(Target::Msl);
    }
}

const MATERIAL: &str = "
    layout(set = 0, binding = 0) uniform View { vec4 tint; };
    layout(set = 1, binding = 0) uniform Material { vec3 glow; float gain; };
    layout(set = 1, binding = 1) uniform sampler2D layers[2];
    layout(set = 1, binding = 2) buffer Sums { vec4 sum; };
    layout(set = 1, binding = 3, input_attachment_index = 0) uniform subpassInput earlier;
    layout(location = 0) out vec4 colour;
    vec4 look(sampler2D layer) { return texture(layer, glow.xy); }
    void main() { sum = tint; colour = gain * look(layers[1]) + look(layers[1]) + subpassLoad(earlier); }";

#[test]
fn slots_are_the_same_on_every_target() {
    let rules = vec![rule("layers", 4), rule("absent", 9)];
    for shader in Shader::glsl(Stage::Fragment, MATERIAL).bindless(1, rules).both_ways() {
        let expected = [
            ("0/0", "1/5", "1/0", vec!["2/0", "2/1", "2/5"]),
            ("b0, space0", "t3, space1", "t1, space1000", vec!["native", "native"]),
            ("buffer 1", "texture 0", "buffer 0", vec!["arguments 27", "arguments 28"]),
        ];
        for (&target, (view, attachment, table, heap_places)) in Target::ALL.iter().zip(expected) {
            let baked = shader.bake(target);
            let slots =
                ["Material: table 1 slot 0", "layers: table 1 slot 4", "Sums: table 1 slot 2"];
            assert_eq!(baked.places()[1..4], slots);
            assert_eq!(spell(baked.resource("View").place), view);
            assert_eq!(spell(baked.resource("earlier").place), attachment);
            assert_eq!(spell(baked.reflection.tables[0].place), table);
            assert_eq!(heaps(&baked), heap_places);
            assert_eq!(baked.resource("Sums").unordered_access, target == Target::Dxil);
            assert_eq!(baked.unmatched, [Setting::Binding { set: 1, index: 1 }]);
        }
        let module = shader.unjudged(Target::Spirv).module();
        let is_table = |id| {
            module
                .0
                .debug_names
                .iter()
                .any(|n| first_id(n) == id && n.operands[1] == "bake_table1".into())
        };
        let entries =
            module.all(Op::Load).into_iter().filter(|load| is_table(module.root(first_id(load))));
        assert_eq!(entries.count(), 3, "each entry is loaded once");
        let metal = shader.unjudged(Target::Msl);
        for part in
            ["bake_table1 [[buffer(0)]]", "bake_table1.at[5u]", "[[buffer(27)]]", "[[buffer(28)]]"]
        {
            assert!(metal.text().contains(part), "{}", metal.text());
        }
    }
}

#[test]
fn an_overlap_offers_a_table_that_works() {
    let refusal =
        Shader::glsl(Stage::Fragment, MATERIAL).bindless(1, vec![]).refusal(Target::Spirv);
    let table = [
        r#"{ name = "Material", slot = 0 },"#,
        r#"{ name = "layers", slot = 1 },"#,
        r#"{ name = "Sums", slot = 3 },"#,
    ];
    assert_says(&refusal, &["`layers` and `Sums` both take slot 2"]);
    assert_says(&refusal, &table);
    let rules = vec![rule("Material", 0), rule("layers", 1), rule("Sums", 3)];
    Shader::glsl(Stage::Fragment, MATERIAL).bindless(1, rules).bake(Target::Spirv);
}

#[test]
fn a_mistake_in_the_layout_points_at_its_entry() {
    let mistakes = [
        (vec![rule("layers", 4), rule("layers", 6)], 1, "picks `layers` too"),
        (
            vec![treated(
                "layers",
                BindingOptions { count: Some(1), slot: Some(4), ..BindingOptions::default() },
            )],
            0,
            "needs 2 slots",
        ),
        (
            vec![
                rule("layers", 4),
                treated(
                    "Sums",
                    BindingOptions { read_only: true, slot: Some(2), ..BindingOptions::default() },
                ),
            ],
            1,
            "`Sums` is written",
        ),
        (
            vec![
                treated(
                    "layers",
                    BindingOptions { count: Some(8), slot: Some(4), ..BindingOptions::default() },
                ),
                rule("Sums", 11),
            ],
            1,
            "slot 11",
        ),
    ];
    for (rules, index, words) in mistakes {
        let refusal =
            Shader::glsl(Stage::Fragment, MATERIAL).bindless(1, rules).refusal(Target::Msl);
        assert_says(&refusal, &[words]);
        assert_eq!(refusal.setting, Some(Setting::Binding { set: 1, index }));
    }
    let mut shader = Shader::glsl(Stage::Fragment, MATERIAL).bindless(1, vec![rule("layers", 4)]);
    shader.layout.heap_set = Some(0);
    let refusal = shader.refusal(Target::Spirv);
    assert_says(&refusal, &["set 0", "`View`"]);
    assert_eq!(refusal.setting, Some(Setting::HeapSet));
}

#[test]
fn a_register_alone_gives_no_slot() {
    let text =
        "Texture2D albedo : register(t0, space1); SamplerState smoothing : register(s0, space1);
        StructuredBuffer<float4> tints : register(t1, space1);
        float4 main() : SV_Target { return albedo.Sample(smoothing, 0) * tints[0]; }";
    for shader in Shader::hlsl(Stage::Fragment, text) {
        assert_says(
            &shader.clone().bindless(1, vec![]).refusal(Target::Dxil),
            &["`albedo` has no slot", "bindings = ["],
        );
        let shader =
            shader.bindless(1, vec![rule("albedo", 0), rule("smoothing", 0), rule("tints", 1)]);
        for &target in Target::ALL {
            assert!(
                shader.bake(target).reflection.resources.iter().all(|each| !each.unordered_access)
            );
        }
    }
}

#[test]
fn every_type_in_a_buffer_can_be_moved() {
    let text = "
        #extension GL_EXT_shader_16bit_storage : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        #extension GL_EXT_scalar_block_layout : require
        struct Part { vec3 a; f16vec3 b; mat2x3 c[2]; };
        layout(binding = 0, scalar, row_major) buffer Parts { uint n; uint64_t big; Part parts[]; };
        layout(binding = 1) uniform samplerBuffer texels;
        layout(binding = 2, r32f) uniform imageBuffer written;
        void main() {
            uint at = atomicAdd(n, 1);
            parts[at].c = parts[at + 1].c;
            parts[at].b = f16vec3(vec3(parts[0].b) + parts[at].a * parts[at].c[at][at][at]);
            imageStore(written, int(big++), texelFetch(texels, 0));
        }";
    for vulkan in [Version(1, 0), Version(1, 3)] {
        let mut shader = Shader::glsl(Stage::Compute, text).bindless(0, vec![]);
        shader.front.values.set(VULKAN, [vulkan]);
        for shader in shader.both_ways() {
            for &target in Target::ALL {
                assert!(!shader.bake(target).reflection.host.scalar_block_layout);
            }
        }
    }
}

#[test]
fn an_acceleration_structure_is_in_the_resource_heap() {
    let text = "
        #extension GL_EXT_ray_query : require
        layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(binding = 1) coherent buffer Out { bool hit; };
        void main() {
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scene, 0, 0xff, vec3(0), 0, vec3(1), 1);
            hit = rayQueryProceedEXT(query);
        }";
    let shader = Shader::glsl(Stage::Compute, text).bindless(0, vec![]);
    assert_eq!(heaps(&shader.bake(Target::Spirv)), ["1/5", "1/6"]);
    assert_eq!(heaps(&shader.bake(Target::Dxil)), ["native"]);
    assert_eq!(heaps(&shader.bake(Target::Msl)), ["arguments 28"]);
}

#[test]
fn a_table_starts_only_at_an_integer() {
    for read in ["1", "gain"] {
        let text = format!(
            "struct Pair {{ uint i; float f; }};
            layout(push_constant) uniform Push {{ float gain; int first; Pair pairs[3]; vec4 tint; }};
            layout(binding = 0) buffer Out {{ float result; }};
            void main() {{ result = {read}; }}"
        );
        let starting_at = |offset| {
            let mut shader = Shader::glsl(Stage::Compute, &text).bindless(0, vec![]);
            shader.layout.sets.get_mut(&0).unwrap().start = Some(offset);
            shader
        };
        for (offset, member) in [(0, "`gain`"), (20, "`pairs`"), (36, "`tint`")] {
            let refusal = starting_at(offset).refusal(Target::Spirv);
            assert_says(&refusal, &[member, "no 32-bit integer", "point `start` at a uint"]);
            assert_eq!(refusal.setting, Some(Setting::Set(0)));
        }
        for offset in [4, 16, 48] {
            starting_at(offset).bake(Target::Spirv);
        }
    }
}
