//! Whether the descriptor that served an old resource serves the new one.

use bake_interface::contract::{Binding, Site};
use bake_interface::{Count, Dimension, Image, ResourceKind, Scalar};

use super::leaves::scalar_name;
use super::{Difference, Fix, Kind, Sides, buffers};

pub fn compare(sides: Sides, old: &Binding, new: &Binding) -> Vec<Difference> {
    let name = title(new);
    let changed = |was: &str, is: &str| format!("{name} was {was} and is {is}");
    let (was, is) = (kind_of(old), kind_of(new));
    if was != is {
        let views = match (old.stride, new.stride) {
            _ if !sides.is_hlsl() || (old.kind, new.kind) != (BUFFER, BUFFER) => None,
            (None, _) => Some(Fix::text("dxil.buffers", "raw")),
            _ => Some(sides.unless_preset(Fix::text("dxil.buffers", "source"))),
        };
        let message = changed(&format!("a {was}"), &format!("a {is}"));
        return vec![Kind::Resource.breaking(message).fixed_by(views)];
    }

    let mut found = buffers::compare(sides, old, new);
    let mut add = |breaks, message| found.push(Kind::Resource.breaking_if(breaks, message));
    let [had, has] = [old.count, new.count].map(|count| count.fixed().unwrap_or(u32::MAX));
    if had != has {
        add(has > had, changed(&count(old.count), &count(new.count)));
    }
    if let Some((old, new)) = old.image.as_ref().zip(new.image.as_ref()) {
        if shape(old) != shape(new) {
            add(true, changed(&shape(old), &shape(new)));
        }
        if old.format != new.format {
            let [was, is] = [old, new].map(|it| it.format.as_deref().unwrap_or("of any format"));
            add(new.format.is_some(), changed(was, is));
        }
    }
    if new.is_written && !old.is_written {
        add(true, format!("{name} is written, and was only read"));
    }
    if new.has_counter != old.has_counter {
        let change = if new.has_counter { "needs" } else { "no longer needs" };
        add(new.has_counter, format!("{name} {change} a counter"));
    }
    let is_bound_by_name = !matches!(new.site, Site::PushConstants | Site::ShaderRecord);
    if old.name != new.name && !old.name.is_empty() && !new.name.is_empty() && is_bound_by_name {
        add(false, format!("`{}` is now called `{}`", old.name, new.name));
    }
    found
}

const BUFFER: ResourceKind = ResourceKind::StorageBuffer;

/// How a message names it.
pub fn title(binding: &Binding) -> String {
    match binding.site {
        Site::PushConstants | Site::ShaderRecord => format!("the {}", place(binding.site)),
        _ if !binding.name.is_empty() => format!("`{}`", binding.name),
        site => format!("the {} at {}", kind_of(binding), place(site)),
    }
}

pub fn place(site: Site) -> String {
    match site {
        Site::Descriptor { set, binding } => format!("set {set}, binding {binding}"),
        // A library may leave its registers to the linker.
        Site::Register(register) if register.index == u32::MAX => "no register".into(),
        Site::Register(register) => register.to_string(),
        Site::PushConstants => "push constants".into(),
        Site::ShaderRecord => "shader record".into(),
        Site::Address => "an address".into(),
    }
}

/// Two resources with the same words take the same type of descriptor.
pub fn kind_of(binding: &Binding) -> &'static str {
    let is_dxil = matches!(binding.site, Site::Register(_));
    match binding.kind {
        ResourceKind::Sampler if binding.compares => "comparison sampler",
        ResourceKind::Sampler => "sampler",
        ResourceKind::StorageImage => "storage image",
        ResourceKind::UniformTexelBuffer => "uniform texel buffer",
        ResourceKind::StorageTexelBuffer => "storage texel buffer",
        ResourceKind::UniformBuffer if is_dxil => "constant buffer",
        ResourceKind::UniformBuffer => "uniform buffer",
        BUFFER if binding.stride.is_some() => "structured buffer",
        BUFFER if is_dxil => "raw buffer",
        BUFFER => "storage buffer",
        ResourceKind::InputAttachment => "subpass input",
        ResourceKind::AccelerationStructure => "ray tracing acceleration structure",
        _ => "texture",
    }
}

fn count(count: Count) -> String {
    match count.fixed() {
        Some(1) => "one descriptor".into(),
        Some(length) => format!("an array of {length}"),
        None => "an unsized array".into(),
    }
}

/// All that a view must agree with, but its format.
fn shape(image: &Image) -> String {
    let dimension = match image.dimension {
        Dimension::D1 => "1D",
        Dimension::D3 => "3D",
        Dimension::Cube => "cube",
        Dimension::Buffer => "buffer",
        _ => "2D",
    };
    let texel = match image.scalar {
        Scalar::F16 => Scalar::F32,
        Scalar::I16 => Scalar::I32,
        Scalar::U16 => Scalar::U32,
        scalar => scalar,
    };
    format!(
        "a {}{dimension}{} of {}{}",
        if image.multisampled { "multisampled " } else { "" },
        if image.arrayed { " array" } else { " view" },
        scalar_name(texel),
        image.attachment.map_or(String::new(), |index| format!(" from attachment {index}")),
    )
}
