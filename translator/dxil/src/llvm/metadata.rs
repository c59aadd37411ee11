//! A module's metadata: nested values going in, and numbered records coming out.

use rustc_hash::FxHashMap;

use super::bitcode::id;
use super::bitstream::Bitstream;
use super::ir::{Module, Value};
use super::numbering::Numbering;
use super::types::Type;

const METADATA_BLOCK: u64 = 15;
const NODE: u64 = 3;
const DISTINCT_NODE: u64 = 5;

/// What an instruction's attachment says. The discriminant is the number that we give the kind.
#[derive(Clone, Copy)]
pub enum Attachment {
    Precise = 16,
    NonUniform,
    Loop,
    Branch,
}

const ATTACHMENTS: [(Attachment, &str); 4] = [
    (Attachment::Precise, "dx.precise"),
    (Attachment::NonUniform, "dx.nonuniform"),
    (Attachment::Loop, "llvm.loop"),
    (Attachment::Branch, "dx.controlflow.hints"),
];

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
    /// A node that holds itself before these parts, so that it equals no other.
    Unique(Vec<Metadata>),
    /// A node of debug information: its record's code, and its fields.
    Debug(u64, Vec<Metadata>),
    /// A field of such a node that is a plain number.
    Number(u64),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Record {
    Text(String),
    Value(Value),
    Function(usize),
    /// Its code and its fields.
    Node(u64, Vec<u64>),
}

/// The distinct records. A node comes after the records that it holds.
#[derive(Default)]
pub struct MetadataTable {
    records: Vec<Record>,
    numbers: FxHashMap<Record, u64>,
    named: Vec<(&'static str, Vec<u64>)>,
    pub values: Vec<Value>,
}

impl MetadataTable {
    /// Gives one more than the record's index, or 0 for null.
    pub fn add(&mut self, module: &mut Module, metadata: Metadata) -> u64 {
        let record = match metadata {
            Metadata::Null => return 0,
            Metadata::Number(number) => return number,
            Metadata::Text(text) => Record::Text(text),
            Metadata::Scalar(ty, bits) => Record::Value(module.scalar(ty, bits)),
            Metadata::Value(value) => Record::Value(value),
            Metadata::Function(index) => Record::Function(index),
            Metadata::Node(parts) => Record::Node(NODE, self.add_all(module, parts)),
            Metadata::Debug(code, fields) => Record::Node(code, self.add_all(module, fields)),
            Metadata::Unique(parts) => {
                let mut parts = self.add_all(module, parts);
                parts.insert(0, self.records.len() as u64 + 1);
                Record::Node(DISTINCT_NODE, parts)
            }
        };
        *self.numbers.entry(record).or_insert_with_key(|record| {
            if let Record::Value(value) = record {
                self.values.push(*value);
            }
            self.records.push(record.clone());
            self.records.len() as u64
        })
    }

    fn add_all(&mut self, module: &mut Module, all: Vec<Metadata>) -> Vec<u64> {
        all.into_iter().map(|metadata| self.add(module, metadata)).collect()
    }

    pub fn name(&mut self, module: &mut Module, name: &'static str, nodes: Vec<Metadata>) {
        let indices = self.add_all(module, nodes).into_iter().map(|number| number - 1).collect();
        self.named.push((name, indices));
    }

    /// `pointers` has the type of a pointer to each function.
    pub fn write(
        &self,
        stream: &mut Bitstream,
        module: &Module,
        numbering: &Numbering,
        pointers: &[Type],
    ) {
        const TEXT: u64 = 1;
        const VALUE: u64 = 2;
        const NAME: u64 = 4;
        const KIND: u64 = 6;
        const NAMED_NODE: u64 = 10;
        stream.block(METADATA_BLOCK, |stream| {
            for record in &self.records {
                match *record {
                    Record::Text(ref text) => stream.text(TEXT, &[], text),
                    Record::Value(value) => {
                        stream.record(VALUE, &[id(module.type_of(value)), numbering.value(value)]);
                    }
                    Record::Function(index) => {
                        stream.record(VALUE, &[id(pointers[index]), numbering.function(index)]);
                    }
                    Record::Node(code, ref fields) => stream.record(code, fields),
                }
            }
            for (name, nodes) in &self.named {
                stream.text(NAME, &[], name);
                stream.record(NAMED_NODE, nodes);
            }
        });
        stream.block(METADATA_BLOCK, |stream| {
            for (kind, name) in ATTACHMENTS {
                stream.text(KIND, &[kind as u64], name);
            }
        });
    }
}
