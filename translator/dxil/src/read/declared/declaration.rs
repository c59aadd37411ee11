//! One resource, as the source declares it.

use std::ops::Range;

use bake_interface::{
    Access, Block, Count, Dimension, Image, Register, RegisterClass, Resource, ResourceKind,
    Scalar, Type,
};
use rspirv::spirv::ImageFormat;

use super::blocks::{block, reflected, rows};
use super::records::{Kind, View};
use crate::read::attributes::GlobalAttributes;

#[derive(Clone)]
pub struct Declaration {
    pub name: String,
    /// What DXIL's record is called.
    pub(super) record_name: String,
    pub view: View,
    pub count: Count,
    /// As written.
    pub space: Option<u32>,
    pub index: Option<u32>,
    /// The register that DXC gave it, if the DXIL uses it.
    pub register: Option<Register>,
    /// A raw or structured buffer's has one member, an unsized array.
    pub block: Option<Block>,
    /// Where the arrays and matrices start that may be indexed at run time, if that is known.
    pub indexed: Option<Vec<Range<u32>>>,
    /// Whether the entry point's functions name it, even in code that never runs.
    pub is_named: bool,
    pub is_used: bool,
    /// Whether it is declared inside a structure or a `cbuffer`.
    pub is_nested: bool,
    pub attributes: GlobalAttributes,
}

impl Declaration {
    /// DXIL calls an element in a structure `lights.1`, and the source `lights[1]`.
    pub fn new(record_name: &str, view: View, count: Count) -> Self {
        let spelt = |(at, part): (usize, &str)| match part.parse::<u32>() {
            _ if at == 0 => part.into(),
            Ok(index) => format!("[{index}]"),
            Err(_) => format!(".{part}"),
        };
        Self {
            name: record_name.split('.').enumerate().map(spelt).collect(),
            record_name: record_name.into(),
            view,
            count,
            space: None,
            index: None,
            register: None,
            block: None,
            indexed: None,
            is_named: false,
            is_used: false,
            is_nested: false,
            attributes: GlobalAttributes::default(),
        }
    }

    /// Its name, kind, count, access and contents.
    pub fn describe(&self, format: Option<ImageFormat>) -> Resource {
        let (view, mut resource) = (self.view, Resource::default());
        resource.name.clone_from(&self.name);
        (resource.count, resource.block) = (self.count, self.block.as_ref().map(reflected));
        resource.access = if view.is_writable() { Access::ReadWrite } else { Access::Read };
        resource.kind = match (view.kind, view.is_writable()) {
            (Kind::Image { dimension: Dimension::Buffer, .. }, false) => {
                ResourceKind::UniformTexelBuffer
            }
            (Kind::Image { dimension: Dimension::Buffer, .. }, true) => {
                ResourceKind::StorageTexelBuffer
            }
            (Kind::Image { .. }, false) => ResourceKind::Texture,
            (Kind::Image { .. }, true) => ResourceKind::StorageImage,
            (Kind::Sampler, _) => ResourceKind::Sampler,
            (Kind::AccelerationStructure, _) => ResourceKind::AccelerationStructure,
            _ if view.class == RegisterClass::B => ResourceKind::UniformBuffer,
            _ => ResourceKind::StorageBuffer,
        };
        if let Kind::Image { dimension, arrayed, multisampled } = view.kind {
            let image = resource.image.insert(Image::default());
            (image.dimension, image.arrayed, image.multisampled, image.scalar) =
                (dimension, arrayed, multisampled, view.texel);
            let format = format.filter(|&it| it != ImageFormat::Unknown);
            image.format = format.map(|format| format!("{format:?}").to_lowercase());
        }
        resource
    }

    /// Stands for the descriptors of a heap that are read as `view`.
    pub fn of_heap(view: View) -> Self {
        let name = match view.kind {
            Kind::Sampler => "SamplerDescriptorHeap",
            _ => "ResourceDescriptorHeap",
        };
        Self { block: words(&view, ""), ..Self::new(name, view, Count::Unsized) }
    }
}

/// The block of a buffer of which only the size is known.
pub(super) fn words(view: &View, name: &str) -> Option<Block> {
    let array =
        |element, length, stride| Type::Array { element: Box::new(element), length, stride };
    let word = |scalar| Type::Scalar { scalar };
    let content = match view.kind {
        Kind::Raw => array(word(Scalar::U32), None, 4),
        Kind::Structured => {
            let scalar = if view.size.is_multiple_of(4) { Scalar::U32 } else { Scalar::U16 };
            let length = (view.size / scalar.size()).max(1);
            array(array(word(scalar), Some(length), scalar.size()), None, length * scalar.size())
        }
        Kind::Constants => rows(view.size),
        _ => return None,
    };
    Some(block(name, vec![("", 0, content)]))
}
