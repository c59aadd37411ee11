//! A test's views and samplers, in the runner's terms.

use anyhow::{Result, bail};
use bake_interface::{Compare, RegisterClass, Resource, ResourceKind, Scalar, Target};
use bake_runner::{Address, Contents, Filter};

use super::numbers::Format;
use super::pipeline::{self, Buffer, Pipeline, Sampler, View};

pub fn class(view: &View) -> RegisterClass {
    match &*view.kind {
        "ConstantBuffer" => RegisterClass::B,
        kind if kind.starts_with("Sampler") => RegisterClass::S,
        kind if kind.starts_with("RW") => RegisterClass::U,
        _ => RegisterClass::T,
    }
}

pub fn kind(view: &View) -> Result<ResourceKind> {
    Ok(match &*view.kind {
        "ConstantBuffer" => ResourceKind::UniformBuffer,
        "Buffer" => ResourceKind::UniformTexelBuffer,
        "RWBuffer" => ResourceKind::StorageTexelBuffer,
        kind if kind.ends_with("Buffer") => ResourceKind::StorageBuffer,
        kind if kind.starts_with("Sampler") => ResourceKind::Sampler,
        kind if kind.starts_with("SampledTexture") => ResourceKind::CombinedSampler,
        kind if kind.starts_with("Texture") => ResourceKind::Texture,
        kind if kind.starts_with("RWTexture") => ResourceKind::StorageImage,
        kind => bail!("it binds a {kind}"),
    })
}

pub fn contents(pipeline: &Pipeline, view: &View) -> Result<Contents> {
    let sampler = pipeline.samplers.iter().find(|it| it.name == view.name);
    let mut contents = sampler.map(sampler_state).transpose()?.unwrap_or_default();
    if kind(view)? != ResourceKind::Sampler {
        let buffer = pipeline::buffer(&pipeline.buffers, &view.name)?;
        (contents.bytes, contents.counter) = (buffer.elements.clone(), Some(0));
        contents.format = Some(texel_format(buffer));
        contents.size = buffer.image.map(|it| [it.width, it.height, it.depth]);
        contents.levels = buffer.image.and_then(|it| it.mip_levels);
    }
    Ok(contents)
}

/// Tests give an `int` view to a `uint` resource, which Vulkan forbids. The bits are the same.
pub fn match_sign(format: &mut String, resource: &Resource, target: Target) {
    let (Some(image), Some(start)) = (&resource.image, format.strip_suffix('i')) else { return };
    let start = start.trim_end_matches('u');
    // dxil-spirv declares every image of 64-bit texels unsigned.
    let is_signed = matches!(image.scalar, Scalar::I16 | Scalar::I32 | Scalar::I64)
        && !(target == Target::Dxil && start == "r64");
    *format = format!("{start}{}", if is_signed { "i" } else { "ui" });
}

fn texel_format(&Buffer { format, channels, .. }: &Buffer) -> String {
    let suffix = match format {
        Format::Depth32 => return "d32f".into(),
        Format::Float16 | Format::Float32 | Format::Float64 => "f",
        Format::Int16 | Format::Int32 | Format::Int64 => "i",
        _ => "ui",
    };
    match (8 * format.size(), channels) {
        // No API has a format of two 64-bit channels.
        (64, 2) => format!("rgba32{suffix}"),
        (bits, _) => format!("{}{bits}{suffix}", &"rgba"[..channels.min(4)]),
    }
}

fn sampler_state(sampler: &Sampler) -> Result<Contents> {
    let filter = |name: &Option<String>| match name.as_deref() {
        Some("Nearest") => Some(Filter::Nearest),
        _ => Some(Filter::Linear),
    };
    let mut state = Contents::default();
    (state.filter, state.min_filter) = (filter(&sampler.mag_filter), filter(&sampler.min_filter));
    state.mip_filter = Some(Filter::Nearest);
    state.lod = Some([sampler.min_lod, sampler.max_lod.unwrap_or(f32::MAX)]);
    state.lod_bias = sampler.lod_bias;
    state.address = Some(match sampler.address.as_deref().unwrap_or("Clamp") {
        "Clamp" => Address::Clamp,
        "Repeat" => Address::Repeat,
        "Mirror" => Address::Mirror,
        "Border" => Address::Border,
        "MirrorOnce" => Address::MirrorOnce,
        other => bail!("it has the address mode {other}"),
    });
    state.compare = match sampler.comparison_op.as_deref().unwrap_or("Never") {
        "Never" => None,
        "Less" => Some(Compare::Less),
        "Equal" => Some(Compare::Equal),
        "LessEqual" => Some(Compare::LessEqual),
        "Greater" => Some(Compare::Greater),
        "NotEqual" => Some(Compare::NotEqual),
        "GreaterEqual" => Some(Compare::GreaterEqual),
        "Always" => Some(Compare::Always),
        other => bail!("it has the comparison {other}"),
    };
    Ok(state)
}
