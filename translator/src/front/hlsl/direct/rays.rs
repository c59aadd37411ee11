//! The sizes that a ray tracing pipeline's shader config must allow for.

use super::metadata::{Module, sequence};

// The tags of an entry point's properties.
const PAYLOAD_SIZE: u32 = 6;
const ATTRIBUTE_SIZE: u32 = 7;
const KIND: u32 = 8;

/// Its parameter has the payload's tag, but no limit.
const CALLABLE: u32 = 12;

/// Of the largest payload and the largest attributes, whether a shader is given them or passes them.
pub fn sizes(module: &Module, disassembly: &str) -> (Option<u32>, Option<u32>) {
    // Without native 16-bit types, the data layout widens them.
    let least = if disassembly.contains("-i16:16-") { 2 } else { 4 };
    let largest = |tag, operation: &str| {
        let properties = module.named("dx.entryPoints").items().map(|entry| entry.at(4));
        let given = properties
            .filter(|list| list.tagged(KIND).and_then(|kind| kind.number()) != Some(CALLABLE))
            .filter_map(|list| list.tagged(tag)?.number());
        // The operation is declared once for each type of its last parameter.
        let declared = disassembly.lines().filter(|line| line.starts_with("declare "));
        let passed = declared.filter(|line| line.contains(operation)).filter_map(|line| {
            let ty = line.get(line.rfind(", %")? + 2..line.rfind("*)")?)?;
            Some(size_and_alignment(module, ty, least)?.0)
        });
        given.chain(passed).max()
    };
    (largest(PAYLOAD_SIZE, "dx.op.traceRay."), largest(ATTRIBUTE_SIZE, "dx.op.reportHit."))
}

fn size_and_alignment(module: &Module, ty: &str, least: u32) -> Option<(u32, u32)> {
    if let Some((length, element)) = sequence(ty, '[').or(sequence(ty, '<')) {
        let (size, alignment) = size_and_alignment(module, element, least)?;
        return Some((size.checked_mul(length)?, alignment));
    }
    let Some(fields) = module.fields(ty) else {
        let size = match ty {
            "half" | "i16" => least,
            "double" | "i64" => 8,
            _ => 4,
        };
        return Some((size, size));
    };
    let (mut end, mut widest) = (0_u32, 1);
    for field in fields {
        let (size, alignment) = size_and_alignment(module, field, least)?;
        end = end.checked_next_multiple_of(alignment)?.checked_add(size)?;
        widest = widest.max(alignment);
    }
    Some((end.checked_next_multiple_of(widest)?, widest))
}
