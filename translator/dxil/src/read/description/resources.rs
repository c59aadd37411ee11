//! The resources that the code uses.

use bake_interface::{
    BufferView, Dimension, Image, Place, Register, RegisterClass, Resource, ResourceKind, Scalar,
    Type, filled,
};

use crate::read::bitcode::Module;
use crate::read::declared::{
    Annotations, Blocks, Declaration, Kind, Packing, Record, block, records, source_name,
};
use crate::read::error::{OrDamaged, Result};

pub fn all(module: &Module) -> Result<Vec<Resource>> {
    let annotations = &Annotations::new(module);
    records(module)?.iter().map(|record| resource(record, annotations)).collect()
}

fn resource(record: &Record, annotations: &Annotations) -> Result<Resource> {
    let (view, name) = (record.view, source_name(annotations.module.struct_name(record.ty)));
    let (space, index) = (record.space.unwrap_or(0), record.index.unwrap_or(u32::MAX));
    let register = Register { class: view.class, index, space };
    let mut resource = Declaration::new(&record.name, view, record.count).describe(None);
    resource.name.clone_from(&record.name);
    (resource.set, resource.binding, resource.register) = (space, index, Some(register));
    (resource.place, resource.unordered_access) = (Place::Register(register), view.is_writable());
    resource.image.iter_mut().for_each(|image| image.scalar = record.component);

    let elements = |element, stride| {
        Some(block(
            name,
            vec![("", 0, Type::Array { element: Box::new(element), length: None, stride })],
        ))
    };
    let words =
        |dimension, arrayed| Some(filled!(Image { dimension, arrayed, scalar: Scalar::U32 }));
    match view.kind {
        Kind::Sampler => resource.comparison = record.compares,
        Kind::Raw => {
            (resource.view, resource.block) =
                (Some(BufferView::Raw), elements(Type::Scalar { scalar: Scalar::U32 }, 4))
        }
        Kind::Structured => {
            let whole = Blocks::new(annotations, Packing::Structured).block(record.ty).ok();
            // DXC leaves some of these types without notes.
            let element = whole.and_then(|mut whole| whole.members.pop()).map(|member| member.ty);
            let plain = Declaration::of_heap(view).block.or_damaged("a buffer's contents")?;
            resource.block = element.map_or(Some(plain), |element| elements(element, view.size));
            resource.view = Some(BufferView::Structured { stride: view.size });
            (resource.counter_place, resource.needs_size) =
                (view.has_counter.then_some(resource.place), view.has_counter);
        }
        Kind::Constants => {
            let contents = resource
                .block
                .insert(Blocks::new(annotations, Packing::Constant).block(record.ty)?);
            contents.name = name.into();
            match view.class {
                RegisterClass::B => resource.view = Some(BufferView::Constant),
                _ => {
                    (resource.kind, resource.image) =
                        (ResourceKind::UniformTexelBuffer, words(Dimension::Buffer, false))
                }
            }
        }
        Kind::Feedback { arrayed } => {
            (resource.kind, resource.image) =
                (ResourceKind::StorageImage, words(Dimension::D2, arrayed))
        }
        Kind::Image { .. } | Kind::AccelerationStructure => {}
    }
    Ok(resource)
}
