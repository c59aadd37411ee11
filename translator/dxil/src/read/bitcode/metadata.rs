//! Reads metadata, and looks things up in it.

use super::ir::{Instruction, Metadata, Module, Value};
use super::stream::Stream;
use crate::read::error::Result;

const TEXT: u64 = 1;
const VALUE: u64 = 2;
const NODE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_NODE: u64 = 5;
const KIND: u64 = 6;
const NAMED_NODE: u64 = 10;

/// Named nodes have no number of their own, so they wait in `named` for the end of the module.
pub(super) fn read(
    stream: &mut Stream,
    module: &mut Module,
    named: &mut Vec<(String, Metadata)>,
) -> Result<()> {
    let mut name = String::new();
    while let Some(code) = stream.next_record()? {
        let items = |first: u32| {
            Metadata::Node(stream.fields.iter().map(|&it| first.wrapping_add(it as u32)).collect())
        };
        match code {
            NAME => name = stream.text(0),
            NAMED_NODE => named.push((std::mem::take(&mut name), items(1))),
            KIND => _ = module.attachment_kinds.insert(stream.text(1), stream.field(0)? as u32),
            TEXT => module.metadata.push(Metadata::Text(stream.text(0))),
            VALUE => module.metadata.push(Metadata::Value(Value(stream.field(1)? as u32))),
            NODE | DISTINCT_NODE => module.metadata.push(items(0)),
            _ => module.metadata.push(Metadata::Other),
        }
    }
    Ok(())
}

/// An item of metadata. One that is missing reads as null.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    module: &'a Module,
    item: Option<&'a Metadata>,
}

impl Module {
    fn node(&self, index: Option<u32>) -> Node<'_> {
        Node { module: self, item: index.and_then(|index| self.metadata.get(index as usize)) }
    }

    pub fn named(&self, name: &str) -> Node<'_> {
        self.node(self.named_metadata.get(name).copied())
    }

    pub fn attached(&self, instruction: &Instruction, kind: &str) -> Node<'_> {
        let mut attachments = instruction.attachments.iter();
        let found = attachments.find(|(number, _)| self.attachment_kinds.get(kind) == Some(number));
        self.node(found.map(|&(_, index)| index))
    }
}

impl<'a> Node<'a> {
    fn list(self) -> &'a [u32] {
        match self.item {
            Some(Metadata::Node(items)) => items,
            _ => &[],
        }
    }

    pub fn exists(self) -> bool {
        self.item.is_some()
    }

    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        self.list().iter().map(move |item| self.module.node(item.checked_sub(1)))
    }

    pub fn at(self, index: usize) -> Self {
        self.module.node(self.list().get(index).and_then(|item| item.checked_sub(1)))
    }

    /// The value after `tag`, in a list of tags and values.
    pub fn tagged(self, tag: u32) -> Self {
        let index = self.items().step_by(2).position(|item| item.number() == Some(tag));
        index.map_or(self.module.node(None), |index| self.at(2 * index + 1))
    }

    pub fn value(self) -> Option<Value> {
        match self.item? {
            &Metadata::Value(value) if (value.0 as usize) < self.module.values.len() => Some(value),
            _ => None,
        }
    }

    pub fn bits(self) -> Option<u64> {
        self.module.bits(self.value()?)
    }

    pub fn number(self) -> Option<u32> {
        self.bits().map(|bits| bits as u32)
    }

    pub fn is_true(self) -> bool {
        self.bits() == Some(1)
    }

    pub fn text(self) -> Option<&'a str> {
        match self.item? {
            Metadata::Text(text) => Some(text),
            _ => None,
        }
    }
}
