//! Writes a module as LLVM 3.7 bitcode. Function bodies are in [`super::body`].

use rustc_hash::FxHashMap;

use super::bitstream::{Bitstream, signed};
use super::body::{alignment, attribute_set, write_body};
use super::ir::{Cast, Constant, Definition, Function, Module, Value};
use super::numbering::Numbering;
use super::types::{Type, TypeKind};

const MODULE_BLOCK: u64 = 8;
const ATTRIBUTE_SET_BLOCK: u64 = 9;
const ATTRIBUTE_GROUP_BLOCK: u64 = 10;
const CONSTANT_BLOCK: u64 = 11;
const SYMBOL_BLOCK: u64 = 14;
const METADATA_BLOCK: u64 = 15;
const TYPE_BLOCK: u64 = 17;

/// The numbers that we give the `dx.precise` and `dx.nonuniform` kinds of attachment.
pub(super) const PRECISE_KIND: u64 = 16;
pub(super) const NON_UNIFORM_KIND: u64 = 17;

#[derive(Clone, Debug)]
pub enum Metadata {
    Null,
    Text(String),
    /// The type and bits of a scalar constant.
    Scalar(Type, u64),
    Value(Value),
    /// An index into the module's functions.
    Function(usize),
    Node(Vec<Metadata>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum MetadataRecord {
    Text(String),
    Value(Value),
    Function(usize),
    Node(Vec<u64>),
}

/// The distinct metadata records. A node comes after the records that it holds.
#[derive(Default)]
struct MetadataTable {
    records: Vec<MetadataRecord>,
    numbers: FxHashMap<MetadataRecord, u64>,
    values: Vec<Value>,
}

impl MetadataTable {
    /// Gives one more than the record's index, or 0 for null.
    fn add(&mut self, module: &mut Module, metadata: Metadata) -> u64 {
        let record = match metadata {
            Metadata::Null => return 0,
            Metadata::Text(text) => MetadataRecord::Text(text),
            Metadata::Scalar(ty, bits) => MetadataRecord::Value(module.scalar(ty, bits)),
            Metadata::Value(value) => MetadataRecord::Value(value),
            Metadata::Function(index) => MetadataRecord::Function(index),
            Metadata::Node(parts) => {
                MetadataRecord::Node(parts.into_iter().map(|part| self.add(module, part)).collect())
            }
        };
        *self.numbers.entry(record).or_insert_with_key(|record| {
            if let MetadataRecord::Value(value) = record {
                self.values.push(*value);
            }
            self.records.push(record.clone());
            self.records.len() as u64
        })
    }
}

pub fn write_bitcode(
    module: &mut Module,
    functions: &[Function],
    named: Vec<(&str, Vec<Metadata>)>,
    data_layout: &str,
) -> Vec<u32> {
    let mut table = MetadataTable::default();
    let one = table.add(module, Metadata::Node(vec![Metadata::Scalar(Type::I32, 1)])) - 1;
    let mut add_all = |nodes: Vec<_>| nodes.into_iter().map(|n| table.add(module, n) - 1).collect();
    let named: Vec<(_, Vec<_>)> =
        named.into_iter().map(|(name, nodes)| (name, add_all(nodes))).collect();
    let signature = |function: &Function| {
        let parameters = function.parameters.iter().map(|&it| module.type_of(it)).collect();
        let ty = module.types.intern(TypeKind::Function { result: Type::VOID, parameters });
        (ty, module.types.pointer(ty, 0))
    };
    let signatures = functions.iter().map(signature).collect();
    let numbering = Numbering::new(module, functions, &table.values);
    let writer = Writer { module, functions, signatures, numbering: &numbering };

    let mut stream = Bitstream::new();
    stream.block(MODULE_BLOCK, |stream| {
        const VERSION: u64 = 1;
        const TRIPLE: u64 = 2;
        const DATA_LAYOUT: u64 = 3;
        stream.record(VERSION, &[1]);
        write_attributes(stream);
        stream.block(TYPE_BLOCK, |stream| writer.types(stream));
        stream.text(TRIPLE, &[], "dxil-ms-dx");
        stream.text(DATA_LAYOUT, &[], data_layout);
        writer.globals(stream);
        stream.block(CONSTANT_BLOCK, |stream| writer.constants(stream));
        writer.metadata(stream, &table, &named);
        stream.block(SYMBOL_BLOCK, |stream| writer.symbols(stream));
        for function in functions {
            write_body(stream, module, &numbering, function, one);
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
    /// Each function's type, and that of a pointer to it.
    signatures: Vec<(Type, Type)>,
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
        let defined = self.signatures.iter().map(|&(ty, _)| (ty, 0, 0));
        let declared = self.numbering.declarations.iter();
        let declared = declared.map(|function| (function.ty, 1, attribute_set(function.access)));
        for (ty, is_declaration, attributes) in defined.chain(declared) {
            let mut fields = [0; 15];
            fields[..5].copy_from_slice(&[id(ty), 0, is_declaration, 0, attributes]);
            stream.record(FUNCTION, &fields);
        }
    }

    fn constants(&self, stream: &mut Bitstream) {
        const SET_TYPE: u64 = 1;
        const NULL: u64 = 2;
        const UNDEFINED: u64 = 3;
        const INTEGER: u64 = 4;
        const FLOAT: u64 = 6;
        const AGGREGATE: u64 = 7;
        const CAST: u64 = 11;
        const ELEMENT: u64 = 20;
        const DATA: u64 = 22;
        let module = self.module;
        let mut current = Type::VOID;
        for &value in &self.numbering.constants {
            let Definition::Constant(constant) = module.definition(value) else { continue };
            let ty = module.type_of(value);
            if std::mem::replace(&mut current, ty) != ty {
                stream.record(SET_TYPE, &[id(ty)]);
            }
            match constant {
                Constant::Undefined => stream.record(UNDEFINED, &[]),
                Constant::Scalar(0) => stream.record(NULL, &[]),
                Constant::Scalar(bits) if ty.is_float() => stream.record(FLOAT, &[*bits]),
                Constant::Scalar(_) => {
                    stream.record(INTEGER, &[signed(module.signed(value).unwrap_or(0))]);
                }
                Constant::Struct(fields) => {
                    let fields: Vec<_> = fields.iter().map(|&v| self.numbering.value(v)).collect();
                    stream.record(AGGREGATE, &fields);
                }
                Constant::Array(elements) => stream.record(DATA, elements),
                &Constant::Cast(global) => {
                    let (from, global) = (module.type_of(global), self.numbering.value(global));
                    stream.record(CAST, &[Cast::Bits as u64, id(from), global]);
                }
                Constant::Element(parts) => {
                    let mut fields = vec![id(module.pointee(parts[0]).0)];
                    for &part in parts {
                        fields.extend([id(module.type_of(part)), self.numbering.value(part)]);
                    }
                    stream.record(ELEMENT, &fields);
                }
            }
        }
    }

    fn metadata(&self, stream: &mut Bitstream, table: &MetadataTable, named: &[(&str, Vec<u64>)]) {
        const TEXT: u64 = 1;
        const VALUE: u64 = 2;
        const NODE: u64 = 3;
        const NAME: u64 = 4;
        const KIND: u64 = 6;
        const NAMED_NODE: u64 = 10;
        stream.block(METADATA_BLOCK, |stream| {
            for record in &table.records {
                match *record {
                    MetadataRecord::Text(ref text) => stream.text(TEXT, &[], text),
                    MetadataRecord::Value(value) => {
                        let ty = self.module.type_of(value);
                        stream.record(VALUE, &[id(ty), self.numbering.value(value)]);
                    }
                    MetadataRecord::Function(index) => {
                        let pointer = self.signatures[index].1;
                        stream.record(VALUE, &[id(pointer), self.numbering.function(index)]);
                    }
                    MetadataRecord::Node(ref parts) => stream.record(NODE, parts),
                }
            }
            for (name, nodes) in named {
                stream.text(NAME, &[], name);
                stream.record(NAMED_NODE, nodes);
            }
        });
        stream.block(METADATA_BLOCK, |stream| {
            stream.text(KIND, &[PRECISE_KIND], "dx.precise");
            stream.text(KIND, &[NON_UNIFORM_KIND], "dx.nonuniform");
        });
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
