//! The resources that the code uses.

use bake_interface::{
    Access, Block, BufferView, Count, Dimension, Image, Member, Place, Register, RegisterClass,
    Resource, ResourceKind, Scalar, Type,
};

use super::blocks::{Blocks, Packing, scalar, source_name};
use super::metadata::{Module, Node, sequence};
use crate::front::hlsl::options::Shifts;
use crate::reflect::filled;

// DXIL's kinds of resource, past those of plain textures.
const TYPED_BUFFER: u32 = 10;
const RAW_BUFFER: u32 = 11;
const STRUCTURED_BUFFER: u32 = 12;
const TEXTURE_BUFFER: u32 = 15;
const ACCELERATION_STRUCTURE: u32 = 16;

// The tags of a view's properties.
const TEXEL: u32 = 0;
const STRIDE: u32 = 1;

const COMPARISON_SAMPLER: u32 = 1;

/// `cbuffers` names those declared with `cbuffer` or `tbuffer`.
pub fn all(module: &Module, shifts: Shifts, cbuffers: &[&str]) -> Option<Vec<Resource>> {
    use RegisterClass::{B, S, T, U};
    let blocks = Blocks::new(module);
    let lists = module.named("dx.resources").at(0).items();
    let classes = [(T, shifts.t), (U, shifts.u), (B, shifts.b), (S, shifts.s)];
    let mut resources = Vec::new();
    for (list, (class, shift)) in lists.zip(classes) {
        for record in list.items() {
            let mut resource = resource(record, class, shift, &blocks)?;
            // `ConstantBuffer<T> x` is a buffer whose one member is `x`. Its block is `T`.
            if let Some([Member { name, ty: Type::Struct(inner), .. }]) =
                resource.block.as_ref().map(|block| &block.members[..])
                && *name == resource.name
                && !cbuffers.contains(&name.as_str())
            {
                resource.block = Some(inner.clone());
            }
            resources.push(resource);
        }
    }
    resources.sort_by_key(|resource| (resource.set, resource.binding));
    Some(resources)
}

fn resource(record: Node, class: RegisterClass, shift: u32, blocks: &Blocks) -> Option<Resource> {
    let (space, index) = (record.at(3).number()?, record.at(4).number()?);
    let register = Register { class, index, space };
    let declared = record.at(1).value_type()?;
    let ty = std::iter::successors(Some(declared), |ty| Some(sequence(ty, '[')?.1)).last()?;
    let unordered_access = class == RegisterClass::U;
    let mut resource = filled!(Resource {
        name: record.at(2).string()?.into(),
        count: match record.at(5).number()? {
            u32::MAX => Count::Unsized,
            1 if ty == declared => Count::One,
            length => Count::Array(length),
        },
        access: if unordered_access { Access::ReadWrite } else { Access::Read },
        set: space,
        binding: index.saturating_add(shift),
        register: Some(register),
        place: Place::Register(register),
        unordered_access,
    });
    match class {
        RegisterClass::S => {
            resource.kind = ResourceKind::Sampler;
            resource.comparison = record.at(6).number()? == COMPARISON_SAMPLER;
        }
        RegisterClass::B => {
            resource.kind = ResourceKind::UniformBuffer;
            resource.view = Some(BufferView::Constant);
            resource.block = Some(blocks.block(ty, Packing::Constant)?);
        }
        RegisterClass::T | RegisterClass::U => describe_view(&mut resource, record, ty, blocks)?,
    }
    Some(resource)
}

fn describe_view(resource: &mut Resource, record: Node, ty: &str, blocks: &Blocks) -> Option<()> {
    let is_writable = resource.unordered_access;
    let properties = record.at(if is_writable { 10 } else { 8 });
    match record.at(6).number()? {
        ACCELERATION_STRUCTURE => resource.kind = ResourceKind::AccelerationStructure,
        RAW_BUFFER => {
            resource.kind = ResourceKind::StorageBuffer;
            resource.view = Some(BufferView::Raw);
            let word = Type::Scalar { scalar: Scalar::U32 };
            resource.block = Some(elements(source_name(ty), word, 4));
        }
        STRUCTURED_BUFFER => {
            let stride = properties.tagged(STRIDE)?.number()?;
            let element = blocks.block(ty, Packing::Structured)?.members.pop()?.ty;
            resource.kind = ResourceKind::StorageBuffer;
            resource.view = Some(BufferView::Structured { stride });
            resource.block = Some(elements(source_name(ty), element, stride));
            resource.counter_place = record.at(8).is_true().then_some(resource.place);
            resource.needs_size = resource.counter_place.is_some();
        }
        kind => {
            let image = image(kind, properties)?;
            resource.kind = match (image.dimension, is_writable) {
                (Dimension::Buffer, false) => ResourceKind::UniformTexelBuffer,
                (Dimension::Buffer, true) => ResourceKind::StorageTexelBuffer,
                (_, false) => ResourceKind::Texture,
                (_, true) => ResourceKind::StorageImage,
            };
            resource.image = Some(image);
            if kind == TEXTURE_BUFFER {
                resource.block = Some(blocks.block(ty, Packing::Constant)?);
            }
        }
    }
    Some(())
}

/// A block whose one member is an unsized array.
fn elements(name: &str, element: Type, stride: u32) -> Block {
    let ty = Type::Array { element: Box::new(element), length: None, stride };
    filled!(Block { name: name.into(), members: vec![filled!(Member { ty })] })
}

/// Kinds 17 and 18 are sampler feedback maps, whose texels have no type.
fn image(kind: u32, properties: Node) -> Option<Image> {
    let dimension = match kind {
        1 | 6 => Dimension::D1,
        2 | 3 | 7 | 8 | 17 | 18 => Dimension::D2,
        4 => Dimension::D3,
        5 | 9 => Dimension::Cube,
        TYPED_BUFFER | TEXTURE_BUFFER => Dimension::Buffer,
        _ => return None,
    };
    let texel = properties.tagged(TEXEL).and_then(Node::number);
    Some(filled!(Image {
        dimension,
        arrayed: matches!(kind, 6..=9 | 18),
        multisampled: matches!(kind, 3 | 8),
        scalar: texel.map_or(Some(Scalar::U32), scalar)?,
    }))
}
