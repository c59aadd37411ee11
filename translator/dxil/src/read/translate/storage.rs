//! The SPIR-V types of buffers.
//!
//! A matrix is declared as it lies in memory, whichever of HLSL's rows and columns those vectors
//! are. So no target has to transpose one.

use std::rc::Rc;

use bake_interface::{Block, RegisterClass, Type as Data};

use super::emit::unsigned_of;
use super::handles::{Descriptor, Form};
use super::prelude::*;
use crate::read::Role;
use crate::read::declared::{Kind, reflected, rows};

/// A type in a buffer.
pub(super) struct Stored {
    pub ty: TypeId,
    pub size: u32,
    pub shape: Shape,
    matrix_stride: Option<u32>,
}

pub(super) enum Shape {
    /// A scalar, or a vector of this length.
    Numbers(Scalar, u32),
    /// An array or matrix. An unsized one has the greatest length.
    Array { element: Rc<Stored>, length: u32, stride: u32 },
    /// The members, by rising offset.
    Struct(Vec<(u32, Rc<Stored>)>),
}

/// The sizes of number that are declared, as bits. Others would need capabilities for nothing.
type Widths = u32;

/// The structures of one name, each with its type unless it has no member of those widths.
type Namesakes = Vec<(Block, Option<Rc<Stored>>)>;

#[derive(Default)]
pub(super) struct Storage {
    blocks: FxHashMap<(usize, Form), Rc<Stored>>,
    /// The structures inside blocks, by name.
    shared: FxHashMap<(String, Widths), Namesakes>,
}

/// A buffer's variable in one form.
#[derive(Clone)]
pub(super) struct Buffer {
    pub variable: (Id, StorageClass),
    pub block: Rc<Stored>,
}

impl Stored {
    /// What an array holds, or the array that is a block's only member.
    pub fn element(&self) -> Result<&Self> {
        match &self.shape {
            Shape::Array { element, .. } => Ok(element),
            Shape::Struct(members) => members.first().or_damaged("a buffer")?.1.element(),
            Shape::Numbers(..) => damaged("a buffer"),
        }
    }
}

impl Translator<'_> {
    pub(super) fn buffer(&mut self, descriptor: &Descriptor, form: Form) -> Result<Buffer> {
        let (key, declaration) = ((descriptor.target, form), &descriptor.declaration);
        let is_old = self.spirv.version() < (1, 3);
        let (class, kind) = match (declaration.attributes.role, declaration.view.class) {
            (Role::PushConstants, _) => (StorageClass::PushConstant, Decoration::Block),
            (Role::ShaderRecord, _) => (StorageClass::ShaderRecordBufferKHR, Decoration::Block),
            (_, RegisterClass::B) => (StorageClass::Uniform, Decoration::Block),
            _ if is_old => (StorageClass::Uniform, Decoration::BufferBlock),
            _ => (StorageClass::StorageBuffer, Decoration::Block),
        };
        let (variable, _) = self.resource_variable(descriptor, (form, class), |this| {
            let block = this.declare_block(descriptor, form)?;
            let Shape::Struct(members) = &block.shape else { return damaged("a buffer") };
            this.spirv.decorate(block.ty, kind, &[]);
            for index in
                (0..members.len() as u32).filter(|_| declaration.view.class == RegisterClass::T)
            {
                this.spirv.decorate((block.ty, index), Decoration::NonWritable, &[]);
            }
            if has_width(&block, 2) {
                this.spirv.require_extension("SPV_KHR_16bit_storage", (1, 3));
                this.spirv.require(match (class, kind) {
                    (StorageClass::PushConstant, _) => Capability::StoragePushConstant16,
                    (StorageClass::Uniform, Decoration::Block) => {
                        Capability::UniformAndStorageBuffer16BitAccess
                    }
                    _ => Capability::StorageBuffer16BitAccess,
                });
            }
            let ty = block.ty;
            this.descriptors.storage.blocks.insert(key, block);
            Ok(ty)
        })?;
        Ok(Buffer {
            variable: (variable, class),
            block: self.descriptors.storage.blocks[&key].clone(),
        })
    }

    fn declare_block(&mut self, descriptor: &Descriptor, form: Form) -> Result<Rc<Stored>> {
        let (target, view) = (descriptor.target, descriptor.declaration.view);
        let declared = descriptor.declaration.block.as_ref().or_damaged("a buffer's contents")?;
        let array =
            |element, length, stride| Data::Array { element: Box::new(element), length, stride };
        let only =
            |name: &str, member, ty| crate::read::declared::block(name, vec![(member, 0, ty)]);
        let block = match form {
            Form::Counter => {
                only("ACSBuffer.counter", "counter", Data::Scalar { scalar: Scalar::I32 })
            }
            Form::Words(size) => {
                let word = Data::Scalar { scalar: unsigned_of(size) };
                let content = match view.kind {
                    Kind::Structured => {
                        array(array(word, Some(view.size / size), size), None, view.size)
                    }
                    _ => array(word, None, size),
                };
                only(&declared.name, "", content)
            }
            Form::Declared if self.needs.contains(&Need::Rows(target)) => {
                only(&declared.name, "rows", rows(view.size))
            }
            Form::Declared => reflected(declared),
        };
        let is_needed =
            |&size: &u32| form != Form::Declared || self.needs.contains(&Need::Width(target, size));
        let widths = [2, 8].into_iter().filter(is_needed).sum::<Widths>() | 4;
        let stored =
            self.declare_struct(&block, widths).or_else(|| self.declare_struct(&block, 2 | 4 | 8));
        let stored = stored.or_damaged("a buffer's contents")?;
        self.spirv.add_name(stored.ty, &format!("type.{}", block.name));
        Ok(stored)
    }

    /// `None` if it has no member of those widths.
    fn declare_struct(&mut self, block: &Block, widths: Widths) -> Option<Rc<Stored>> {
        let members =
            block.members.iter().filter_map(|it| Some((it, self.declare(&it.ty, widths)?)));
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|(member, _)| member.offset);
        let size =
            members.iter().map(|(member, it)| member.offset.saturating_add(it.size)).max()?;
        let ty = self.spirv.add_type(Op::TypeStruct, ids(members.iter().map(|(_, it)| it.ty)));
        for ((member, stored), index) in members.iter().zip(0..) {
            if !member.name.is_empty() {
                self.spirv.add_name((ty, index), &member.name);
            }
            self.spirv.decorate((ty, index), Decoration::Offset, &[literal(member.offset)]);
            if let Some(stride) = stored.matrix_stride {
                self.spirv.decorate((ty, index), Decoration::MatrixStride, &[literal(stride)]);
                self.spirv.decorate((ty, index), Decoration::ColMajor, &[]);
            }
        }
        let shape =
            Shape::Struct(members.into_iter().map(|(member, it)| (member.offset, it)).collect());
        Some(Rc::new(Stored { ty, size, shape, matrix_stride: None }))
    }

    fn declare(&mut self, data: &Data, widths: Widths) -> Option<Rc<Stored>> {
        let mut numbers = |scalar: Scalar, length| {
            let scalar = if scalar == Scalar::Bool { Scalar::U32 } else { scalar };
            let ty = (widths & scalar.size() != 0).then(|| self.vector_type(scalar, length))?;
            let shape = Shape::Numbers(scalar, length);
            Some(Rc::new(Stored { ty, size: scalar.size() * length, shape, matrix_stride: None }))
        };
        let (ty, shape, matrix_stride) = match *data {
            Data::Scalar { scalar } => return numbers(scalar, 1),
            Data::Vector { scalar, length } => return numbers(scalar, length),
            Data::Matrix { scalar, rows, columns, stride, row_major } => {
                let (length, each) = if row_major { (rows, columns) } else { (columns, rows) };
                let element = numbers(scalar, each)?;
                let ty = self
                    .spirv
                    .intern_type(Op::TypeMatrix, vec![element.ty.into(), literal(length)]);
                (ty, Shape::Array { element, length, stride }, Some(stride))
            }
            Data::Array { ref element, length, stride } => {
                let element = self.declare(element, widths)?;
                let ty = match length {
                    Some(length) => self.spirv.array_type(element.ty, length.max(1)),
                    None => self.spirv.unsized_array_type(element.ty),
                };
                self.spirv.decorate(ty, Decoration::ArrayStride, &[literal(stride)]);
                let matrix_stride = element.matrix_stride;
                (
                    ty,
                    Shape::Array {
                        element,
                        length: length.unwrap_or(u32::MAX),
                        stride: stride.max(1),
                    },
                    matrix_stride,
                )
            }
            Data::Struct(ref block) => return self.shared_struct(block, widths),
            _ => return None,
        };
        Some(Rc::new(Stored { ty, size: data.size(), shape, matrix_stride }))
    }

    fn shared_struct(&mut self, block: &Block, widths: Widths) -> Option<Rc<Stored>> {
        let key = (block.name.clone(), widths);
        let mut namesakes = self.descriptors.storage.shared.get(&key).into_iter().flatten();
        if let Some((_, known)) = namesakes.find(|(other, _)| other == block) {
            return known.clone();
        }
        let stored = self.declare_struct(block, widths);
        stored.iter().for_each(|stored| self.spirv.add_name(stored.ty, &block.name));
        self.descriptors
            .storage
            .shared
            .entry(key)
            .or_default()
            .push((block.clone(), stored.clone()));
        stored
    }
}

fn has_width(stored: &Stored, size: u32) -> bool {
    match &stored.shape {
        Shape::Numbers(scalar, _) => scalar.size() == size,
        Shape::Array { element, .. } => has_width(element, size),
        Shape::Struct(members) => members.iter().any(|(_, member)| has_width(member, size)),
    }
}
