//! Refuses types that later steps could not walk in bounded stack and time.

use hashbrown::HashMap;
use rspirv::spirv::Op;

use crate::diagnostic::{Result, fail};
use crate::spirv::{HasId, Id, Inst, Spirv};

const MAX_DEPTH: u32 = 32;
/// Members at every depth, with an array counted as one element.
const MAX_PARTS: u32 = 100_000;

pub fn check(spirv: &Spirv) -> Result<()> {
    let mut measures = HashMap::<Id, (u32, u32)>::new();
    for inst in &spirv.types_global_values {
        if !matches!(inst.op(), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray) {
            continue;
        }
        let inner = inst.ids().map(|part| measures.get(&part).copied().unwrap_or((0, 1)));
        let (depth, parts) = inner.fold((1, 1_u32), |(depth, parts), inner| {
            (depth.max(inner.0 + 1), parts.saturating_add(inner.1))
        });
        let excess = if depth > MAX_DEPTH {
            format!("nests structures and arrays more than {MAX_DEPTH} deep")
        } else if parts > MAX_PARTS {
            format!("has more than {MAX_PARTS} members, counting those of its members")
        } else {
            measures.insert(inst.id()?, (depth, parts));
            continue;
        };
        let ty = match spirv.name(inst.id()) {
            "" => "a type".to_owned(),
            name => format!("the type `{name}`"),
        };
        return fail(format!("{ty} {excess}"), "flatten it");
    }
    Ok(())
}
