//! Fits a shader to SDL3's GPU API, and refuses what that cannot bind.

use bake_interface::{
    Access, Count, Dimension, HelperKind, ResourceKind, SdlSlotKind, Stage, Target,
};
use rspirv::spirv::{BuiltIn, Capability, Decoration};

use super::places::Slots;
use super::{arrays, image_fetch};
use crate::Diagnostic;
use crate::back::Emission;
use crate::diagnostic::{self, Result};
use crate::reflect::{DeclaredResource, Mentions, Usage, locations};

/// The range of SDL's uniform descriptors on Vulkan.
const UNIFORM_BYTES: u32 = 4096;
const VERTEX_ATTRIBUTES: u32 = 16;

/// The capabilities that a Vulkan device of SDL's has without being asked, apart from the
/// subgroup operations, which need no feature.
const CAPABILITIES: [&str; 15] = [
    "Matrix",
    "Shader",
    "Sampled1D",
    "Image1D",
    "SampledBuffer",
    "ImageBuffer",
    "InputAttachment",
    "ImageQuery",
    "DerivativeControl",
    "StorageImageExtendedFormats",
    "SampleRateShading",
    "InterpolationFunction",
    "ClipDistance",
    "SampledCubeArray",
    "ImageCubeArray",
];

fn refuse<T>(what: impl AsRef<str>, help: &str) -> Result<T> {
    diagnostic::refuse(format!("SDL3 {}", what.as_ref()), help)
}

pub(super) fn check_stage(stage: Stage) -> Result<()> {
    match stage {
        Stage::Vertex | Stage::Fragment | Stage::Compute => Ok(()),
        _ => refuse(
            format!("has no {stage} shaders"),
            "it has vertex, fragment and compute shaders; give this one `preset = \"none\"`, or leave it out",
        ),
    }
}

pub(super) fn fit(shader: &mut Emission) -> Result<()> {
    check_code(shader)?;
    // Legalising may have shown uses that went through local variables.
    let declared = shader.resources.plan.all.iter_mut().map(|planned| &mut planned.declared);
    Mentions::note(&shader.spirv, declared);
    arrays::split(shader)?;
    let Emission { spirv, resources, .. } = shader;
    let plan = &mut resources.plan;
    let slots = Slots::assign(plan)?;
    let mut images = Vec::new();
    for declared in plan.all.iter_mut().map(|planned| &mut planned.declared) {
        let (variable, resource) = (declared.variable, &mut declared.resource);
        match (slots.kind_of(variable).filter(|_| spirv.has_global(variable)), resource.kind) {
            // SDL's read-only storage textures are sampled images, SRVs and plain textures.
            (Some(SdlSlotKind::StorageTexture), ResourceKind::StorageImage) => {
                if resource.image.as_ref().is_some_and(|it| it.dimension == Dimension::Cube) {
                    let what = format!("cannot bind the read-only cube image `{}`", resource.name);
                    return refuse(what, "sample it, or make it an array of 2D layers");
                }
                resource.kind = ResourceKind::Texture;
                resource.image.iter_mut().for_each(|image| image.format = None);
                images.push(variable);
            }
            // Outside compute, Vulkan wants a feature for any buffer that may be written.
            (Some(SdlSlotKind::StorageBuffer), _) if resource.access != Access::Read => {
                spirv.decorate(variable, Decoration::NonWritable, &[]);
            }
            _ => continue,
        }
        resource.access = Access::Read;
        declared.qualifiers.non_writable = true;
    }
    if !images.is_empty() {
        shader.inline()?;
        images.retain(|&image| shader.has(image));
        image_fetch::run(&mut shader.spirv, &images)?;
    }
    shader.tidy()?;
    let Some(mut places) = slots.places(&shader.resources.plan, shader.options.target) else {
        let help = "leave this target out, or give this shader `preset = \"none\"`";
        return refuse(format!("takes no {}", shader.target().label), help);
    };
    places.resources.retain(|&variable, _| shader.has(variable));
    (shader.fixed_places, shader.reflection.sdl) = (Some(places), Some(slots.bindings));
    Ok(())
}

fn check_code(shader: &Emission) -> Result<()> {
    let plan = &shader.resources.plan;
    let spirv = &shader.spirv;
    if let Some(push) = shader.push_constants() {
        let help =
            "make them a uniform buffer, which `SDL_PushGPU*UniformData` fills for each draw";
        return refuse(format!("has no push constants, such as `{}`", push.constants.name), help);
    }
    let (written, counted) =
        (Usage::of(spirv).written, shader.analysis.declared.counted_buffers(spirv));
    for planned in plan.all.iter().filter(|planned| shader.has(planned.variable())) {
        let is_written = plan.stage != Stage::Compute && written.contains(&planned.variable());
        check_resource(&planned.declared, is_written, counted.contains(&planned.variable()))?;
    }
    if spirv.has_capability(Capability::PhysicalStorageBufferAddresses) {
        return refuse("has no buffer addresses", "index a storage buffer instead");
    }
    let mut builtins = spirv.variables().filter_map(|id| spirv.builtin(id));
    let is_missing = |builtin: &BuiltIn| {
        use BuiltIn::{BaseInstance, BaseVertex, DrawIndex, ViewIndex};
        matches!(builtin, BaseVertex | BaseInstance | DrawIndex | ViewIndex)
    };
    let Some(builtin) = builtins.find(is_missing) else { return Ok(()) };
    refuse(format!("does not supply the built-in {builtin:?}"), "pass it in a uniform buffer")
}

/// Refuses outputs that need a helper buffer or too many vertex attributes, and warns of features.
pub(super) fn check_output(shader: &mut Emission) -> Result<()> {
    let reflection = &shader.reflection;
    if let Some(helper) = reflection.helpers.first() {
        if helper.kind != HelperKind::BufferSizes {
            let help = "pass the counts in a uniform buffer";
            return refuse("does not tell Direct3D 12 `gl_NumWorkGroups`", help);
        }
        let measured = reflection.resources.iter().find(|each| each.needs_size);
        let name = measured.map_or("a buffer", |each| &each.name);
        let help = "pass the length in a uniform buffer";
        return refuse(format!("does not tell Metal the length of `{name}`"), help);
    }
    let inputs = reflection.inputs.iter().filter(|input| input.location.is_some());
    let attributes = inputs.fold(0_u32, |sum, input| sum.saturating_add(locations(&input.ty)));
    if reflection.stage == Stage::Vertex && attributes > VERTEX_ATTRIBUTES {
        let what = format!(
            "has {VERTEX_ATTRIBUTES} vertex attributes, and this shader reads {attributes}"
        );
        return refuse(what, "pack some together, or read them from a storage buffer");
    }
    if reflection.target == Target::Spirv {
        warn_of_features(shader);
    }
    if !shader.options.preset_gets_library {
        warn_of_compile_options(shader);
    }
    Ok(())
}

fn warn_of_compile_options(shader: &mut Emission) {
    let host = &shader.reflection.host;
    let needs = [(host.precise_math, "fast math off"), (host.preserve_invariance, "invariance")];
    let needs = Vec::from_iter(needs.into_iter().filter_map(|(is, what)| is.then_some(what)));
    if !needs.is_empty() {
        let needs = needs.join(" and ");
        let message =
            format!("this shader needs {needs}, but SDL3 compiles MSL text with default options");
        let help = "set `metallib = true` under `[msl]`, so that bake has it compiled as it needs";
        shader.warnings.push(Diagnostic::warning(message).with_help(help));
    }
}

fn warn_of_features(shader: &mut Emission) {
    let host = &shader.reflection.host;
    let is_given = |name: &&str| CAPABILITIES.contains(name) || name.starts_with("GroupNonUniform");
    let missing = host.features.iter().map(String::as_str).filter(|name| !is_given(name));
    for name in missing.chain(host.scalar_block_layout.then_some("scalarBlockLayout")) {
        let other_cure = match name {
            "StorageImageReadWithoutFormat" | "StorageImageWriteWithoutFormat" => {
                "state the image's format, in HLSL as `[[vk::image_format(\"rgba8\")]]`, or "
            }
            "scalarBlockLayout" => {
                "pad the buffers' members as std140 and std430 would, which `hlsl.packing = \"vulkan\"` nearly does, or "
            }
            _ => "",
        };
        let message = format!("this shader needs {name}, which SDL3 does not turn on for Vulkan");
        let help = format!("{other_cure}ask for the feature with `SDL_GPUVulkanOptions`");
        shader.warnings.push(Diagnostic::warning(message).with_help(help));
    }
}

fn check_resource(
    declared: &DeclaredResource,
    is_written_in_a_draw: bool,
    is_counted: bool,
) -> Result<()> {
    use ResourceKind::{
        AccelerationStructure, InputAttachment, StorageTexelBuffer, UniformBuffer,
        UniformTexelBuffer,
    };
    let resource = &declared.resource;
    let size = resource.block.as_ref().map_or(0, |block| block.size);
    let too_large;
    let (why, help) = match resource.kind {
        _ if resource.count == Count::Unsized => {
            ("it has no bindless resources", "bind each resource, or use one texture with layers")
        }
        _ if resource.count.fixed() > Some(arrays::MOST_ELEMENTS) => (
            "it has too few slots for the elements of this array",
            "shorten it, or use one texture with layers",
        ),
        UniformTexelBuffer | StorageTexelBuffer => {
            ("it has no texel buffers", "use a storage buffer")
        }
        InputAttachment => ("it has no input attachments", "read a texture in a later pass"),
        AccelerationStructure => ("it has no ray tracing", "give this shader `preset = \"none\"`"),
        _ if is_counted => {
            ("its buffers have no counters", "count with `InterlockedAdd` in a buffer")
        }
        _ if is_written_in_a_draw => {
            ("only its compute shaders write to resources", "write it in a compute pass")
        }
        UniformBuffer if size > UNIFORM_BYTES => {
            too_large =
                format!("it has {size} bytes, and a shader sees {UNIFORM_BYTES} of uniform data");
            (&*too_large, "make it a read-only storage buffer")
        }
        _ => return Ok(()),
    };
    refuse(format!("cannot bind `{}`: {why}", resource.name), help)
}
