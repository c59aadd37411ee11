//! Reads the tables.

use std::collections::BTreeMap;

use bake_interface::TABLE_ENTRY_SIZE;
use hashbrown::HashMap;
use rspirv::spirv::{Op, StorageClass};

use crate::passes::byte_access::{Aliases, Sum, View};
use crate::passes::table_start::Start;
use crate::place::TableId;
use crate::reflect::Qualifiers;
use crate::spirv::{Code, Id};

#[derive(Default)]
pub struct Tables {
    starts: BTreeMap<TableId, Start>,
    loaded_starts: HashMap<TableId, Id>,
    /// The entries at constant slots that are loaded already.
    hoisted: HashMap<(TableId, u32), [Id; 2]>,
    aliases: Aliases,
    pub variables: BTreeMap<TableId, Id>,
}

impl Tables {
    pub fn new(starts: BTreeMap<TableId, Start>) -> Self {
        Self { starts, ..Self::default() }
    }

    /// An entry that the table is sure to have is read once, at the start. Any other may be read
    /// only where the shader says.
    pub fn entry(&mut self, code: &mut Code, table: TableId, slot: Sum, is_sure: bool) -> [Id; 2] {
        if let Some(start) = self.starts.get(&table) {
            let load = || code.at_start(|code| start.load(code));
            self.loaded_starts.entry(table).or_insert_with(load);
        }
        if slot.dynamic.is_some() || !is_sure {
            return self.read(code, table, slot);
        }
        let key = (table, slot.constant);
        let known = self.hoisted.get(&key).copied();
        let words = known.unwrap_or_else(|| code.at_start(|code| self.read(code, table, slot)));
        self.hoisted.insert(key, words);
        words
    }

    fn read(&mut self, code: &mut Code, table: TableId, slot: Sum) -> [Id; 2] {
        let uint = code.spirv.uint_type();
        let ty = code.spirv.vector_type(uint, TABLE_ENTRY_SIZE / 4);
        // This binding is provisional: each back end moves the table to its place.
        let (set, binding, name) = match table {
            TableId::Set(set) => (set, 0, format!("bake_table{set}")),
            TableId::Dynamic => (0, 1, "bake_dynamic_table".into()),
        };
        let variable = *self.variables.entry(table).or_insert_with(|| {
            let qualifiers = Qualifiers { non_writable: true, ..Qualifiers::default() };
            let view = View { set, binding, qualifiers, unordered_access: false };
            let variable = self.aliases.variable(code.spirv, view, false, ty);
            code.spirv.add_name(variable, &name);
            variable
        });
        let index = match (self.loaded_starts.get(&table), slot.dynamic) {
            (None, _) => slot.in_units(code, 1),
            (Some(&start), None) => code.uint_op_by(Op::IAdd, start, slot.constant),
            (Some(&start), Some(_)) => {
                let slot = slot.in_units(code, 1);
                code.uint_op(Op::IAdd, start, slot)
            }
        };
        let path = [variable, code.spirv.uint(0), index];
        let pointer = code.chain(StorageClass::StorageBuffer, ty, path);
        let entry = code.load(ty, pointer);
        [0, 1].map(|word| code.extract(uint, entry, word))
    }
}
