//! Set layouts and features, judged by the validation layer on a device that has only those on.

use std::fs;

use ash::vk;
use bake_cache::vulkan::{DescriptorType, PipelineLayout, Requirements};
use bake_cache::{Count, HostError, Shader, Target};
use bake_runner::{Error, Options, Runner};

use super::{BINDLESS, head, outputs, vertex};
use crate::project::{Project, files_in, fragment};

/// Vulkan's registry comes with vkd3d.
fn runner() -> Option<Runner> {
    let (vulkan, _) = bake_judges::vulkan().zip(bake_judges::vkd3d())?;
    Some(Runner::open(Options { loader: Some(vulkan.loader), ..Options::default() }).unwrap())
}

fn for_runner(shader: &Shader) -> bake_runner::Shader {
    bake_runner::Shader { code: shader.code().into(), reflection: shader.reflection().clone() }
}

/// What the layer says of a pipeline on a device with nothing but `needs` turned on.
fn complaints(
    runner: &mut Runner,
    shaders: &[&Shader],
    layout: &PipelineLayout,
    needs: &Requirements,
) -> String {
    let shaders = Vec::from_iter(shaders.iter().copied().map(for_runner));
    runner.create_with(&shaders, needs, layout).err().map(|it| it.to_string()).unwrap_or_default()
}

#[test]
fn a_workgroup_size_by_id_and_a_narrower_input_get_maintenance4() {
    let Some(mut runner) = runner() else { return };
    for vulkan in ["1.0", "1.2", "1.3"] {
        let config = format!(
            "targets = ['spirv']\nspirv.vulkan = '{vulkan}'\n[[shader]]\npath = '*.{{comp,vert,frag}}'"
        );
        let project = Project::from_case("maintenance4", &config);
        project.write("whole.frag", fragment("layout(location = 0) in vec4 tint;", "tint"));
        project.run(&[]).exits(0);
        for (names, is_needed) in [
            (&["sized.comp"][..], vulkan == "1.3"),
            (&["wide.vert", "narrow.frag"], true),
            (&["wide.vert", "whole.frag"], false),
        ] {
            let shaders = Vec::from_iter(names.iter().map(|name| project.spirv(name, &[])));
            let (shaders, all) =
                (Vec::from_iter(&shaders), || shaders.iter().map(Shader::reflection));
            let (mut needs, layout) =
                (Requirements::new(all()).unwrap(), PipelineLayout::new(all()).unwrap());
            assert_eq!(
                complaints(&mut runner, &shaders, &layout, &needs),
                "",
                "{names:?} {vulkan}"
            );
            assert_eq!(needs.features.remove("maintenance4"), is_needed, "{names:?} {vulkan}");
            let said = complaints(&mut runner, &shaders, &layout, &needs);
            assert_eq!(said.contains("maintenance4"), is_needed, "{names:?} {vulkan}: {said}");
        }
    }
}

/// It bakes the shaders of the execution tests, the snapshots and the examples.
#[test]
fn every_sample_makes_a_pipeline_on_a_device_with_only_its_requirements() {
    let (Some(mut runner), Some(_)) = (runner(), bake_judges::dxc()) else { return };
    let (project, root) = (Project::new(""), bake_judges::find::repository());
    let folders = [
        "baker/tests/execution/shaders",
        "baker/tests/snapshots/shaders",
        "examples/sdl3/shaders",
        "examples/wgpu/shaders",
    ];
    for folder in folders {
        for file in files_in(&root.join(folder)).iter().filter(|file| !file.ends_with(".toml")) {
            project.write(
                &format!("{folder}/{file}"),
                fs::read(root.join(folder).join(file)).unwrap(),
            );
        }
    }
    // HLSL does not say that an image is only written.
    let unformatted =
        "RWTexture2D<float4> image;\n[numthreads(1, 1, 1)] void main() { image[uint2(0, 0)] = 1; }";
    project.write("own/image_cs.hlsl", unformatted);
    let (mut faults, mut counts) = (Vec::new(), Vec::new());
    let bindless = format!("layout = 'scene'\n{BINDLESS}");
    for (vulkan, layout) in [("1.0", ""), ("1.1", &*bindless), ("1.2", ""), ("1.3", "")] {
        let config = format!(
            "targets = ['spirv']\nspirv.vulkan = '{vulkan}'\n[[shader]]\npath = '*/**/*.*'\n{layout}"
        );
        // An early Vulkan cannot have every sample.
        project.write("bake.toml", config).run(&[]);
        let library = project.library();
        let mut created = 0;
        for output in library.outputs() {
            let shader = library.find(output.name, output.entry, &[], Target::Spirv).unwrap();
            match runner.create(&[for_runner(&shader)]) {
                Ok(()) => created += 1,
                Err(Error::Unsupported(why)) if why.contains("on a device that lacks") => {}
                Err(error) => faults.push(format!("{} on {vulkan}: {error}", output.name)),
            }
        }
        counts.push(created);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(counts.iter().all(|&count| count >= 40), "{counts:?}");
}

const EVERY_KIND: &str = "#version 460
#extension GL_EXT_ray_query : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(push_constant) uniform P { uint64_t n; } push;
layout(binding = 0) uniform sampler2D fixed_map;
layout(binding = 1) uniform writeonly image2D picture;
layout(binding = 2) uniform textureBuffer texels;
layout(binding = 3) uniform accelerationStructureEXT scene;
layout(binding = 4) uniform U { vec4 v; } bones;
layout(binding = 5) uniform sampler2D maps[3];
layout(set = 2, binding = 0) buffer B { vec4 v; } result;
layout(set = 2, binding = 1) uniform texture2D half_map;
layout(set = 2, binding = 1) uniform sampler half_sampler;
void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, 0, 255, vec3(0), 0, vec3(1), 9);
    if (rayQueryProceedEXT(query)) imageStore(picture, ivec2(push.n >> 33), bones.v);
    result.v = texture(fixed_map, vec2(0)) + texelFetch(texels, 0)
        + texture(maps[nonuniformEXT(gl_GlobalInvocationID.x)], vec2(0))
        + texture(sampler2D(half_map, half_sampler), vec2(0));
}";

#[test]
fn the_layer_accepts_the_layout_and_the_features_and_no_less() {
    let Some(mut runner) = runner() else { return };
    let rules = "bindings = [{ name = 'fixed_map', sampler = {} }, { name = 'bones', slot = 0, dynamic = true }]";
    for layout in [format!("{BINDLESS}{rules}"), String::new()] {
        let config = format!(
            "targets = ['spirv']\n{}[layout.scene]\nheap_set = 3\n{layout}",
            head("a.comp")
        );
        let project = Project::new(&config);
        project.write("a.comp", EVERY_KIND).run(&[]).exits(0);
        let shader = outputs(&project, Target::Spirv).remove(0);
        let is_bindless = !layout.is_empty();
        let layout = PipelineLayout::new([shader.reflection()]).unwrap();
        let needs = Requirements::new([shader.reflection()]).unwrap();
        assert_eq!(Vec::from_iter(&needs.unknown), [""; 0]);
        assert_eq!(complaints(&mut runner, &[&shader], &layout, &needs), "");
        assert_eq!(layout.sets[&0].bindings[&2].immutable_sampler.is_some(), is_bindless);

        let (mut fewer, mut smaller) = (needs.clone(), layout.clone());
        assert!(fewer.features.remove("shaderSampledImageArrayNonUniformIndexing"));
        assert!(complaints(&mut runner, &[&shader], &layout, &fewer).contains("NonUniform"));
        smaller.sets.get_mut(&2).unwrap().bindings.remove(&0);
        assert!(complaints(&mut runner, &[&shader], &smaller, &needs).contains("result"));
    }
}

#[test]
fn stages_are_merged_and_two_types_on_a_binding_are_refused() {
    let project = Project::new("targets = ['spirv']\n[[shader]]\npath = 'a.*'");
    let layout = |declaration: &str, value| {
        project.write("a.frag", fragment(declaration, value)).run(&[]).exits(0);
        PipelineLayout::new(outputs(&project, Target::Spirv).iter().map(Shader::reflection))
    };
    let block = |length| format!("layout(binding = 1) uniform U {{ vec4 v; }} u[{length}];");
    project.write("a.vert", vertex(&block(3), "u[2].v"));

    let binding = &layout(&block(2), "u[1].v").unwrap().sets[&0].bindings[&1];
    let stages = vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT;
    assert_eq!(binding.descriptor_type, DescriptorType::UniformBuffer);
    assert_eq!((binding.count, binding.stage_flags), (Count::Array(3), stages.as_raw()));
    let error =
        layout("layout(binding = 1) uniform sampler2D t;", "texture(t, vec2(0))").unwrap_err();
    assert!(matches!(&error, HostError::Conflict { names, .. } if *names == ["t", "u"]), "{error}");
}
