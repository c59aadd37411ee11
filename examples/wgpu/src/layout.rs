//! Bind group layouts, from the reflection of the shaders that share them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use bake_cache::{
    Access, Count, Dimension, Image, Place, Reflection, Resource, ResourceKind, Scalar, Stage,
};
use wgpu::{BindGroupLayoutEntry, BindingType, ShaderStages, TextureSampleType};

/// A bind group's entries, by binding.
pub type Group<'a> = BTreeMap<u32, (&'a Resource, BindGroupLayoutEntry)>;

/// By set. A reflection lists only what its code uses, so pass all that are to share bind groups.
pub fn groups<'a>(shaders: &[&'a Reflection]) -> Result<BTreeMap<u32, Group<'a>>> {
    let mut groups = BTreeMap::<_, Group>::new();
    for shader in shaders {
        let visibility = match shader.stage {
            Stage::Vertex => ShaderStages::VERTEX,
            Stage::Fragment => ShaderStages::FRAGMENT,
            Stage::Compute => ShaderStages::COMPUTE,
            other => bail!("this example has no {other} stage"),
        };
        for resource in &shader.resources {
            let name = &resource.name;
            let Place::Descriptor { set, binding } = resource.place else {
                bail!("`{name}` is bindless, and this example has no heaps");
            };
            let ty = binding_type(resource).with_context(|| format!("cannot bind `{name}`"))?;
            let new = BindGroupLayoutEntry { binding, visibility, ty, count: None };
            let (first, entry) =
                groups.entry(set).or_default().entry(binding).or_insert((resource, new));
            ensure!(entry.ty == ty, "`{}` and `{name}` share a binding", first.name);
            entry.visibility |= visibility;
        }
    }
    Ok(groups)
}

/// On Vulkan, wgpu numbers a group's entries 0, 1, 2… whatever their bindings. It changes what goes
/// through naga to match, but code that is passed through would read the wrong descriptors.
pub fn check_dense(groups: &BTreeMap<u32, Group>) -> Result<()> {
    for (set, group) in groups {
        for (rank, (&binding, (resource, _))) in (0..).zip(group) {
            ensure!(
                binding == rank,
                "`{}` has binding {binding} of set {set}, but wgpu will put it at {rank}; \
                 give it `spirv.binding = {rank}` in a layout",
                resource.name
            );
        }
    }
    Ok(())
}

fn binding_type(resource: &Resource) -> Result<BindingType> {
    ensure!(resource.count == Count::One, "this example has no arrays of resources");
    let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    Ok(match (resource.kind, &resource.image) {
        (ResourceKind::UniformBuffer, _) => buffer(wgpu::BufferBindingType::Uniform),
        (ResourceKind::StorageBuffer, _) => {
            buffer(wgpu::BufferBindingType::Storage { read_only: resource.access == Access::Read })
        }
        (ResourceKind::Sampler, _) => BindingType::Sampler(match resource.comparison {
            true => wgpu::SamplerBindingType::Comparison,
            false => wgpu::SamplerBindingType::Filtering,
        }),
        (ResourceKind::Texture, Some(image)) => BindingType::Texture {
            sample_type: match image.scalar {
                _ if resource.comparison => TextureSampleType::Depth,
                Scalar::I32 => TextureSampleType::Sint,
                Scalar::U32 => TextureSampleType::Uint,
                _ => TextureSampleType::Float { filterable: !image.multisampled },
            },
            view_dimension: view_dimension(image)?,
            multisampled: image.multisampled,
        },
        (ResourceKind::CombinedSampler, _) => {
            bail!("wgpu has no combined samplers; declare a texture and a sampler")
        }
        (other, _) => bail!("this example has no {other:?}"),
    })
}

fn view_dimension(image: &Image) -> Result<wgpu::TextureViewDimension> {
    use wgpu::TextureViewDimension as View;
    Ok(match (image.dimension, image.arrayed) {
        (Dimension::D1, false) => View::D1,
        (Dimension::D2, false) => View::D2,
        (Dimension::D2, true) => View::D2Array,
        (Dimension::D3, false) => View::D3,
        (Dimension::Cube, false) => View::Cube,
        (Dimension::Cube, true) => View::CubeArray,
        _ => bail!("wgpu has no texture of this shape"),
    })
}
