//! Buffers and arrays of resources as SDL_shadercross gives them, run on every target.

use bake_cache::Shader;
use bake_runner::{Options, Runner};

use crate::judged::{Judged, compilers, run};
use crate::project::Project;

fn baked(file: &str, source: &str, compiler: &str, settings: &str) -> Judged {
    let project = Project::new("");
    let config = format!("preset = 'sdl3'\n{settings}\n[[shader]]\npath = '{file}'");
    run(project.write(file, source), compiler, &config).exits(0);
    Judged::of(&project, file, "main")
}

/// What each target's code leaves in `output`. It is empty if a judge is missing.
fn results(judged: &Judged, data: &str, output: &str) -> Vec<Vec<f64>> {
    let (Some(vulkan), Some(readback), Some(_)) =
        (bake_judges::vulkan(), bake_judges::dxil_readback(), bake_judges::msl_checker())
    else {
        return Vec::new();
    };
    let options =
        Options { loader: Some(vulkan.loader), readback: Some(readback), ..Options::default() };
    let mut runner = Runner::open(options).unwrap();
    let result = |shader: &Shader| {
        let (code, reflection) = (shader.code().into(), shader.reflection().clone());
        let outcome = runner.run(&bake_runner::Shader { code, reflection }, &data.parse().unwrap());
        let outcome = outcome.unwrap();
        let values = &outcome.outputs.get(output).unwrap_or_else(|| panic!("{outcome:?}")).values;
        values.iter().map(|it| it.as_f64()).collect()
    };
    [&judged.spirv, &judged.dxil, &judged.msl].map(result).into()
}

#[test]
fn a_structure_is_padded_as_in_dxcs_own_spirv_unless_packing_is_stated() {
    let source = include_str!("../cases/sdl-packing/a.comp.hlsl");
    let blank = format!("groups = [1, 1, 1]\nresources.particles.bytes = [{:?}]", [0; 64 * 32]);
    let second_particle = [1., 1., 0., 0., 1., 1., 1., 1.].map(f32::to_le_bytes).concat();
    for compiler in compilers(".hlsl") {
        for bytes in results(&baked("a.comp.hlsl", source, compiler, ""), &blank, "particles") {
            assert_eq!(Vec::from_iter(bytes[32..64].iter().map(|&it| it as u8)), second_particle);
        }
        let config = "preset = 'sdl3'\nhlsl.packing = 'd3d'\n[[shader]]\npath = 'a.comp.hlsl'";
        let said = run(Project::new("").write("a.comp.hlsl", source), compiler, config);
        said.exits(0).says("needs scalarBlockLayout").says("`hlsl.packing = \"vulkan\"`");
    }
}

const ARRAYS: &str = "
Texture2D<float4> maps[2] : register(t0, space0);
SamplerState samplers[2] : register(s0, space0);
StructuredBuffer<float> parts[3] : register(t2, space0);
RWStructuredBuffer<float> sum : register(u0, space1);
float texel(uint i) { return maps[i].SampleLevel(samplers[i], 0.5, 0).x; }
[numthreads(1, 1, 1)] void main() {
    float total = parts[0][0] + 2 * parts[2][0];
    [unroll] for (uint i = 0; i < 2; i++) total += (100 + 900 * i) * texel(i);
    sum[0] = total;
}";

const GLSL_ARRAYS: &str = "#version 450
layout(binding = 0) uniform sampler2D maps[2];
layout(binding = 1) readonly buffer Part { float value; } parts[3];
layout(set = 1, binding = 0) buffer Sum { float value; } sum;
float texel(int i) { return textureLod(maps[i], vec2(0.5), 0).x; }
void main() { sum.value = parts[0].value + 2 * parts[2].value + 100 * texel(0) + 1000 * texel(1); }";

const ELEMENTS: &str = "groups = [1, 1, 1]
[resources]
'maps[0]' = { size = [1, 1, 1], values = [0.25] }
'maps[1]' = { size = [1, 1, 1], values = [0.5] }
'parts[0]'.values = [3]
'parts[2]'.values = [7]";

#[test]
fn each_element_of_an_array_takes_the_next_slot() {
    // The built-in compiler has no arrays of structured buffers.
    let hlsl = bake_judges::dxc().map(|_| ("a.comp.hlsl", ARRAYS, "dxc")).into_iter();
    for (file, source, compiler) in hlsl.chain([("a.comp", GLSL_ARRAYS, "builtin")]) {
        for settings in ["", "profile.dev.optimize = false", "hlsl.packing = 'd3d'"] {
            let judged = baked(file, source, compiler, settings);
            let slots = judged.slots();
            assert_eq!(
                Vec::from_iter(slots.iter().map(|slot| slot.split('+').next().unwrap())),
                [
                    "Sampler 0 maps[0]",
                    "Sampler 1 maps[1]",
                    "StorageBuffer 0 parts[0]",
                    "StorageBuffer 1 parts[1]",
                    "StorageBuffer 2 parts[2]",
                    "ReadwriteStorageBuffer 0 sum"
                ]
            );
            assert_eq!(slots[1].ends_with("+samplers[1]"), file.ends_with("hlsl"));
            judged.dxil_has(&["parts[2]", "t4"]).msl_has("[[sampler(1)]]");
            for values in results(&judged, ELEMENTS, "sum") {
                assert_eq!(values[0], 3. + 14. + 25. + 500., "{file} {compiler} {settings}");
            }
        }
    }
}
