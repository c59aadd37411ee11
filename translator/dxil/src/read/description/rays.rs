//! The sizes that a ray tracing pipeline's shader config must allow for.

use crate::llvm::{Type, TypeKind};
use crate::read::bitcode::{Module, Value};

// The tags of an entry point's properties.
const PAYLOAD_SIZE: u32 = 6;
const ATTRIBUTE_SIZE: u32 = 7;
const KIND: u32 = 8;

/// Its parameter has the payload's tag, but no limit.
const CALLABLE: u32 = 12;

/// Of the largest payload and the largest attributes, whether a shader is given them or passes them.
pub fn sizes(module: &Module) -> (Option<u32>, Option<u32>) {
    let largest = |tag, operation: &str| {
        let properties = module.named("dx.entryPoints").items().map(|entry| entry.at(4));
        let given = properties.filter(|list| list.tagged(KIND).number() != Some(CALLABLE));
        // The operation is declared once for each type of its last parameter.
        let declared = module.names.iter().filter(|(_, name)| name.starts_with(operation));
        let passed = declared.filter_map(|(&function, _)| last_parameter(module, function));
        let passed = passed.filter_map(|ty| Some(size_and_alignment(module, ty, &mut 100_000)?.0));
        given.filter_map(|list| list.tagged(tag).number()).chain(passed).max()
    };
    (largest(PAYLOAD_SIZE, "dx.op.traceRay."), largest(ATTRIBUTE_SIZE, "dx.op.reportHit."))
}

fn last_parameter(module: &Module, function: Value) -> Option<Type> {
    let (ty, _) = module.values.get(function.0 as usize)?;
    let TypeKind::Function { parameters, .. } = module.types.kind(module.types.pointee(*ty).0)
    else {
        return None;
    };
    Some(module.types.pointee(*parameters.last()?).0)
}

/// It gives up after visiting `budget` types.
fn size_and_alignment(module: &Module, ty: Type, budget: &mut u32) -> Option<(u32, u32)> {
    *budget = budget.checked_sub(1)?;
    match module.types.kind(ty) {
        &(TypeKind::Array { element, length } | TypeKind::Vector { element, length }) => {
            let (size, alignment) = size_and_alignment(module, element, budget)?;
            Some((size.checked_mul(length)?, alignment))
        }
        TypeKind::Struct { fields, .. } => {
            let (mut end, mut widest) = (0_u32, 1);
            for &field in fields {
                let (size, alignment) = size_and_alignment(module, field, budget)?;
                end = end.checked_next_multiple_of(alignment)?.checked_add(size)?;
                widest = widest.max(alignment);
            }
            Some((end.checked_next_multiple_of(widest)?, widest))
        }
        _ => {
            let size = (ty.bits() / 8).max(if module.has_native_halves && ty.bits() == 16 {
                2
            } else {
                4
            });
            Some((size, size))
        }
    }
}
