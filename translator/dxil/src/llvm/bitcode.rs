//! Writes a module as LLVM 3.7 bitcode. Function bodies are in [`super::body`].

use super::bitstream::Bitstream;
use super::body::{Notes, alignment, attribute_set, write_body};
use super::constants::write_constants;
use super::ir::{Definition, Function, Module};
use super::metadata::{Metadata, MetadataTable};
use super::numbering::Numbering;
use super::types::{Type, TypeKind};
use super::{debug, marks};

const MODULE_BLOCK: u64 = 8;
const ATTRIBUTE_SET_BLOCK: u64 = 9;
const ATTRIBUTE_GROUP_BLOCK: u64 = 10;
const SYMBOL_BLOCK: u64 = 14;
const TYPE_BLOCK: u64 = 17;

/// `files` names the sources that the instructions' lines count in. With none, no line is written.
pub fn write_bitcode(
    module: &mut Module,
    functions: &[Function],
    named: Vec<(&'static str, Vec<Metadata>)>,
    data_layout: &str,
    files: &[&str],
) -> Vec<u32> {
    let mut table = MetadataTable::default();
    let scopes = match files {
        [] => vec![Vec::new(); functions.len()],
        _ => debug::describe(&mut table, module, functions, files),
    };
    named.into_iter().for_each(|(name, nodes)| table.name(module, name, nodes));
    let notes = Vec::from_iter(functions.iter().zip(scopes).map(|(function, scopes)| Notes {
        attachments: marks::attachments(&mut table, module, function),
        scopes,
    }));
    let signature = |function: &Function| {
        let parameters = function.parameters.iter().map(|&it| module.type_of(it)).collect();
        let ty = module.types.intern(TypeKind::Function { result: Type::VOID, parameters });
        (ty, module.types.pointer(ty, 0))
    };
    let (signatures, pointers): (Vec<_>, Vec<_>) = functions.iter().map(signature).unzip();
    let mut numbering = Numbering::new(module, functions, &table.values);

    let mut stream = Bitstream::new();
    stream.block(MODULE_BLOCK, |stream| {
        const VERSION: u64 = 1;
        const TRIPLE: u64 = 2;
        const DATA_LAYOUT: u64 = 3;
        let writer = Writer { module, functions, signatures, numbering: &numbering };
        stream.record(VERSION, &[1]);
        write_attributes(stream);
        stream.block(TYPE_BLOCK, |stream| writer.types(stream));
        stream.text(TRIPLE, &[], "dxil-ms-dx");
        stream.text(DATA_LAYOUT, &[], data_layout);
        writer.globals(stream);
        write_constants(stream, module, &numbering, &numbering.constants);
        table.write(stream, module, &numbering, &pointers);
        stream.block(SYMBOL_BLOCK, |stream| writer.symbols(stream));
        for (function, notes) in functions.iter().zip(&notes) {
            write_body(stream, module, &mut numbering, function, notes);
        }
    });
    stream.into_words()
}

/// Writes the five attribute sets that [`attribute_set`] chooses from, each with one group.
fn write_attributes(stream: &mut Bitstream) {
    const SET: u64 = 2;
    const GROUP: u64 = 3;
    const OF_FUNCTION: u64 = u32::MAX as u64;
    const NO_DUPLICATE: u64 = 12;
    const NO_RETURN: u64 = 17;
    const NO_UNWIND: u64 = 18;
    const READ_NONE: u64 = 20;
    const READ_ONLY: u64 = 21;
    stream.block(ATTRIBUTE_GROUP_BLOCK, |stream| {
        stream.record(GROUP, &[1, OF_FUNCTION, 0, NO_UNWIND, 0, READ_NONE]);
        stream.record(GROUP, &[2, OF_FUNCTION, 0, NO_UNWIND, 0, READ_ONLY]);
        stream.record(GROUP, &[3, OF_FUNCTION, 0, NO_UNWIND]);
        stream.record(GROUP, &[4, OF_FUNCTION, 0, NO_DUPLICATE, 0, NO_UNWIND]);
        stream.record(GROUP, &[5, OF_FUNCTION, 0, NO_RETURN, 0, NO_UNWIND]);
    });
    stream.block(ATTRIBUTE_SET_BLOCK, |stream| {
        (1..=5).for_each(|group| stream.record(SET, &[group]));
    });
}

pub(super) fn id(ty: Type) -> u64 {
    ty.0.into()
}

struct Writer<'a> {
    module: &'a Module,
    functions: &'a [Function],
    /// Each function's type.
    signatures: Vec<Type>,
    numbering: &'a Numbering,
}

impl Writer<'_> {
    fn types(&self, stream: &mut Bitstream) {
        const COUNT: u64 = 1;
        const VOID: u64 = 2;
        const FLOAT: u64 = 3;
        const DOUBLE: u64 = 4;
        const INTEGER: u64 = 7;
        const POINTER: u64 = 8;
        const HALF: u64 = 10;
        const ARRAY: u64 = 11;
        const VECTOR: u64 = 12;
        const METADATA: u64 = 16;
        const UNNAMED_STRUCT: u64 = 18;
        const STRUCT_NAME: u64 = 19;
        const NAMED_STRUCT: u64 = 20;
        const FUNCTION: u64 = 21;
        let list = |head: &[u64], types: &[Type]| -> Vec<u64> {
            head.iter().copied().chain(types.iter().copied().map(id)).collect()
        };
        stream.record(COUNT, &[self.module.types.all().len() as u64 + 1]);
        for kind in self.module.types.all() {
            match *kind {
                TypeKind::Void => stream.record(VOID, &[]),
                TypeKind::Int(bits) => stream.record(INTEGER, &[bits.into()]),
                TypeKind::Float(16) => stream.record(HALF, &[]),
                TypeKind::Float(32) => stream.record(FLOAT, &[]),
                TypeKind::Float(_) => stream.record(DOUBLE, &[]),
                TypeKind::Pointer { pointee, space } => {
                    stream.record(POINTER, &[id(pointee), space.into()]);
                }
                TypeKind::Array { element, length } => {
                    stream.record(ARRAY, &[length.into(), id(element)]);
                }
                TypeKind::Vector { element, length } => {
                    stream.record(VECTOR, &[length.into(), id(element)]);
                }
                TypeKind::Struct { name: None, ref fields } => {
                    stream.record(UNNAMED_STRUCT, &list(&[0], fields));
                }
                TypeKind::Struct { name: Some(ref name), ref fields } => {
                    stream.text(STRUCT_NAME, &[], name);
                    stream.record(NAMED_STRUCT, &list(&[0], fields));
                }
                TypeKind::Function { result, ref parameters } => {
                    stream.record(FUNCTION, &list(&[0, id(result)], parameters));
                }
            }
        }
        // No value has this type, but LLVM always lists it, and vkd3d reads no metadata without it.
        stream.record(METADATA, &[]);
    }

    fn globals(&self, stream: &mut Bitstream) {
        const VARIABLE: u64 = 7;
        const FUNCTION: u64 = 8;
        const EXPLICIT_TYPE: u64 = 2;
        const INTERNAL: u64 = 3;
        for &value in &self.numbering.globals {
            let Definition::Global(global) = self.module.definition(value) else { continue };
            let (ty, space) = self.module.pointee(value);
            let is_table = u64::from(global.contents.is_some());
            let flags = u64::from(space == 0) | EXPLICIT_TYPE | u64::from(space) << 2;
            let contents = global.contents.map_or(0, |value| self.numbering.value(value) + 1);
            let align = alignment(self.module, ty);
            stream.record(VARIABLE, &[id(ty), flags, contents, is_table * INTERNAL, align, 0]);
        }
        let defined = self.signatures.iter().map(|&ty| (ty, 0, 0));
        let declared = self.numbering.declarations.iter();
        let declared = declared.map(|function| (function.ty, 1, attribute_set(function.access)));
        for (ty, is_declaration, attributes) in defined.chain(declared) {
            let mut fields = [0; 15];
            fields[..5].copy_from_slice(&[id(ty), 0, is_declaration, 0, attributes]);
            stream.record(FUNCTION, &fields);
        }
    }

    fn symbols(&self, stream: &mut Bitstream) {
        const ENTRY: u64 = 1;
        for &value in &self.numbering.globals {
            if let Definition::Global(global) = self.module.definition(value) {
                stream.text(ENTRY, &[self.numbering.value(value)], &global.name);
            }
        }
        for (index, function) in self.functions.iter().enumerate() {
            stream.text(ENTRY, &[self.numbering.function(index)], &function.name);
        }
        for (index, declaration) in self.numbering.declarations.iter().enumerate() {
            stream.text(ENTRY, &[self.numbering.declaration(index)], &declaration.name);
        }
    }
}
