//! Which way the matrices among an entry point's parameters lie, from DXC's `-fcgl` module.

use std::collections::BTreeMap;

use super::blocks::{MATRIX, ROW_MAJOR};
use super::metadata::Module;
use crate::link::Semantic;

/// The tag of a field's or parameter's semantic.
const SEMANTIC: u32 = 4;

/// Whether each semantic is that of a column-major matrix. `None` where declarations disagree.
pub fn by_semantic(disassembly: &str) -> BTreeMap<Semantic, Option<bool>> {
    let (module, mut found) = (Module::read(disassembly), BTreeMap::new());
    for node in module.nodes() {
        let Some(semantic) = node.tagged(SEMANTIC).and_then(|it| it.string()) else { continue };
        let order = node.tagged(MATRIX).and_then(|matrix| matrix.at(2).number());
        let is_column_major = Some(order.is_some_and(|order| order != ROW_MAJOR));
        let known = found.entry(Semantic::parse(semantic)).or_insert(is_column_major);
        if *known != is_column_major {
            *known = None;
        }
    }
    found
}
