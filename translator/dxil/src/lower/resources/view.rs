//! Which view a resource variable needs: its class, kind, size and coherence.

use bake_interface::{BufferView, RegisterClass};
use bake_spirv::{ImageType, Normalisation};
use rspirv::spirv::{Dim, ImageFormat, MemoryModel};

use super::Resources;

use crate::lower::context::{Context, Descriptor, ScalarExt};
use crate::lower::prelude::*;
use crate::shader::{ComponentType, ResourceKind, View};
use crate::{Binding, Slot};

const MOST_CONSTANT_BYTES: u64 = 65536;
const MOST_STRIDE: u32 = 2048;

impl Resources {
    pub fn view(&mut self, cx: &Context, variable: Id) -> Result<View> {
        if let Some(&view) = self.views.get(&variable) {
            return Ok(view);
        }
        let binding = binding_of(cx, variable)?;
        let class = match binding.slot {
            Slot::Register(register) => register.class,
            Slot::Heap { unordered_access: true } => RegisterClass::U,
            Slot::Heap { .. } if binding.view == Some(BufferView::Constant) => RegisterClass::B,
            Slot::Heap { .. } => RegisterClass::T,
        };
        let (aliases, name) = (aliases(cx, variable, binding), &binding.name);
        let (ty, _) = resource_type(cx, variable)?;
        let mut view = match (cx.types.shape(ty)?, binding.view) {
            _ if let Some(image) = cx.spirv.image_type(ty) => {
                image_view(cx, image, class, binding)?
            }
            (Shape::AccelerationStructure, _) => {
                View::new(class, ResourceKind::RaytracingAccelerationStructure)
            }
            (Shape::Struct(_), _) if class == RegisterClass::B => {
                let bytes = constant_buffer_size(cx, &aliases, name)?;
                View { bytes, ..View::new(class, ResourceKind::ConstantBuffer) }
            }
            (Shape::Struct(_), Some(BufferView::Structured { stride })) => {
                if !(1..=MOST_STRIDE).contains(&stride) {
                    return unsupported(format!(
                        "a structured buffer with a stride of {stride} bytes"
                    ));
                }
                View { bytes: stride, ..View::new(class, ResourceKind::StructuredBuffer) }
            }
            (Shape::Struct(_), _) => View::new(class, ResourceKind::ByteAddressBuffer),
            _ => return unsupported(format!("the uniform {name}, which is outside a block")),
        };
        if view.is_writable() {
            view.coherent = uses_vulkan_memory_model(cx.spirv)
                || aliases.iter().any(|&alias| is_coherent(cx, alias));
            view.rasteriser_ordered = has_interlock(cx)?;
        }
        self.views.insert(variable, view);
        Ok(view)
    }

    /// Aliases share one range, as long as the longest of them.
    pub fn register_count(&mut self, cx: &Context, variable: Id) -> Result<Option<u32>> {
        if let Some(&count) = self.counts.get(&variable) {
            return Ok(count);
        }
        let mut count = Some(1);
        for alias in aliases(cx, variable, binding_of(cx, variable)?) {
            count = resource_type(cx, alias)?.1.zip(count).map(|(a, b)| a.max(b));
        }
        self.counts.insert(variable, count);
        Ok(count)
    }
}

pub fn binding_of<'a>(cx: &Context<'a>, variable: Id) -> Result<&'a Binding> {
    let binding = cx.options.bindings.get(&variable);
    binding.map_or_else(|| internal(format!("the variable %{} has no binding", variable.0)), Ok)
}

/// The type of one of a variable's resources, and how many it has.
pub fn resource_type(cx: &Context, variable: Id) -> Result<(TypeId, Option<u32>)> {
    cx.types.innermost(cx.spirv.content_type(variable))
}

/// The variables that share a register with this one, itself included.
fn aliases(cx: &Context, variable: Id, binding: &Binding) -> Vec<Id> {
    if matches!(binding.slot, Slot::Heap { .. }) {
        return vec![variable];
    }
    let sharers = cx.options.bindings.iter().filter(|(_, other)| other.slot == binding.slot);
    sharers.map(|(&alias, _)| alias).filter(|&it| cx.spirv.class_of(it).is_some()).collect()
}

fn constant_buffer_size(cx: &Context, aliases: &[Id], name: &str) -> Result<u32> {
    let mut bytes = 0;
    for &alias in aliases {
        bytes = cx.extent(alias, resource_type(cx, alias)?.0)?.max(bytes);
    }
    if bytes > MOST_CONSTANT_BYTES {
        return unsupported(format!("the constant buffer {name}, which is larger than 64 KiB"));
    }
    Ok(bytes as u32)
}

fn is_coherent(cx: &Context, variable: Id) -> bool {
    let (spirv, ty) = (cx.spirv, cx.spirv.innermost(cx.spirv.content_type(variable)));
    let members = match spirv.shape(ty) {
        Shape::Struct(members) => members.len() as u32,
        _ => 0,
    };
    let says =
        |it| spirv.has(variable, it) || (0..members).any(|member| spirv.has((ty, member), it));
    says(Decoration::Coherent) || says(Decoration::Volatile)
}

/// A rasteriser-ordered view orders by pixel, which is strict enough for sample interlock too.
pub fn has_interlock(cx: &Context) -> Result<bool> {
    use ExecutionMode::*;
    let any = |modes: &[ExecutionMode]| modes.iter().any(|&mode| cx.spirv.mode(mode).is_some());
    if any(&[ShadingRateInterlockOrderedEXT, ShadingRateInterlockUnorderedEXT]) {
        return unsupported("shading rate interlock");
    }
    Ok(any(&[
        PixelInterlockOrderedEXT,
        PixelInterlockUnorderedEXT,
        SampleInterlockOrderedEXT,
        SampleInterlockUnorderedEXT,
    ]))
}

pub fn require_writable(cx: &Context, descriptor: Descriptor, view: View) -> Result<()> {
    if !view.is_writable() {
        let name = &binding_of(cx, descriptor.variable()?)?.name;
        return unsupported(format!("writing to {name}, which has a read-only view"));
    }
    Ok(())
}

fn image_view(
    cx: &Context,
    image: ImageType,
    class: RegisterClass,
    binding: &Binding,
) -> Result<View> {
    use ResourceKind::*;
    let stated = binding.normalisation;
    let is_writable = class == RegisterClass::U;
    let kind = match (image.dim, image.arrayed, image.multisampled) {
        (Dim::DimBuffer, ..) => Buffer,
        (Dim::Dim1D, false, _) => Texture1D,
        (Dim::Dim1D, true, _) => Texture1DArray,
        (Dim::Dim2D | Dim::DimSubpassData, false, false) => Texture2D,
        (Dim::Dim2D | Dim::DimSubpassData, false, true) => Texture2DMS,
        (Dim::Dim2D, true, false) => Texture2DArray,
        (Dim::Dim2D, true, true) => Texture2DMSArray,
        (Dim::Dim3D, ..) => Texture3D,
        (Dim::DimCube, ..) if image.storage => Texture2DArray,
        (Dim::DimCube, false, _) => TextureCube,
        (Dim::DimCube, true, _) => TextureCubeArray,
        (dim, ..) => return unsupported(format!("images of dimension {dim:?}")),
    };
    let (channels, implied) = format_facts(image.format);
    let texel = cx.types.scalar(image.texel)?;
    if texel.bits() == 64 {
        let texel = Some((ComponentType::U32, 1));
        return Ok(View { texel, has_wide_texels: true, ..View::new(class, kind) });
    }
    let ty = match stated.or(implied.filter(|_| is_writable)) {
        _ if texel.is_signed() => ComponentType::I32,
        _ if !texel.is_float() => ComponentType::U32,
        Some(Normalisation::Unorm) => ComponentType::UnsignedNormalised,
        Some(Normalisation::Snorm) => ComponentType::SignedNormalised,
        _ => ComponentType::F32,
    };
    let declared = binding.channels.filter(|_| image.format == ImageFormat::Unknown);
    let channels = if image.storage { declared.unwrap_or(channels) } else { 4 };
    Ok(View { texel: Some((ty, channels)), ..View::new(class, kind) })
}

/// How many channels a format has, and whether it is `unorm` or `snorm`.
fn format_facts(format: ImageFormat) -> (u32, Option<Normalisation>) {
    use ImageFormat::*;
    let channels = match format {
        R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i | R32ui | R16ui | R8ui => 1,
        Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm | Rg32i | Rg16i | Rg8i | Rg32ui
        | Rg16ui | Rg8ui => 2,
        R11fG11fB10f => 3,
        _ => 4,
    };
    let normalisation = match format {
        Rgba16 | Rgb10A2 | Rgba8 | Rg16 | Rg8 | R16 | R8 => Some(Normalisation::Unorm),
        Rgba16Snorm | Rgba8Snorm | Rg16Snorm | Rg8Snorm | R16Snorm | R8Snorm => {
            Some(Normalisation::Snorm)
        }
        _ => None,
    };
    (channels, normalisation)
}

/// Whether any block has a coherent member. A buffer address may lead to any of them.
pub fn has_coherent_members(spirv: &Spirv) -> bool {
    let wanted = [Decoration::Coherent, Decoration::Volatile].map(Operand::from);
    let members = spirv.annotations.iter().filter(|it| it.op() == Op::MemberDecorate);
    uses_vulkan_memory_model(spirv)
        || members.flat_map(|it| &it.operands).any(|it| wanted.contains(it))
}

/// The Vulkan memory model states coherence on each access, but DXIL only for a whole view.
fn uses_vulkan_memory_model(spirv: &Spirv) -> bool {
    spirv.memory_model.iter().any(|it| it.operands.contains(&MemoryModel::Vulkan.into()))
}
