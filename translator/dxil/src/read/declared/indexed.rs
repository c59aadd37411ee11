//! Which parts of each constant buffer the source may index at run time.
//!
//! DXIL gives only a row's number, in which `b[i - 1]` looks like an access to the array before
//! `b`. Knowing which arrays and matrices are never indexed often leaves just one that it can be.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::annotations::Annotations;
use crate::llvm::{Type, TypeKind};
use crate::read::bitcode::{Instruction, Operation, Value};

#[derive(Clone, Copy)]
struct Place {
    buffer: Type,
    offset: u32,
    /// Whether it lies in the array or matrix that starts at `offset`.
    is_element: bool,
}

/// For each buffer's type, the ranges of bytes in which such an array or matrix starts.
pub fn indexed_ranges(annotations: &Annotations) -> FxHashMap<Type, Vec<Range<u32>>> {
    let module = annotations.module;
    let pointee = |value| module.types.pointee(module.type_of(value)).0;
    let mut places = FxHashMap::<Value, Place>::default();
    let mut ranges = FxHashMap::<Type, Vec<Range<u32>>>::default();
    let blocks = module.functions.iter().flat_map(|function| {
        module.block_order(function).into_iter().map(|block| function.blocks[block].clone())
    });
    for instruction in blocks.flat_map(|block| &module.instructions[block]) {
        let callee = match instruction.operation {
            Operation::Call(callee) => module.name(callee),
            _ => "",
        };
        if let Some(result) =
            instruction.result.filter(|_| callee.starts_with("dx.hl.subscript.cb"))
        {
            places.insert(result, Place { buffer: pointee(result), offset: 0, is_element: false });
        }
        for &pointer in &instruction.operands {
            let Some(&place) = places.get(&pointer) else { continue };
            let (reached, ty, is_fixed) = follow(annotations, instruction, callee, pointer, place);
            places.extend(
                instruction.result.filter(|&it| pointee(it) != Type::VOID).zip(Some(reached)),
            );
            if !is_fixed {
                let size = if reached.is_element { None } else { annotations.size(ty) };
                let end = reached.offset.saturating_add(size.unwrap_or(0).max(1));
                ranges.entry(place.buffer).or_default().push(reached.offset..end);
            }
        }
    }
    ranges
}

/// The place that an instruction reaches from `pointer`, its type, and whether nothing in it is
/// then chosen at run time.
fn follow(
    annotations: &Annotations,
    instruction: &Instruction,
    callee: &str,
    pointer: Value,
    mut place: Place,
) -> (Place, Type, bool) {
    let module = annotations.module;
    let mut ty = module.types.pointee(module.type_of(pointer)).0;
    let is_constant = |it: &Value| module.instruction(*it).is_none() && !module.is_parameter(*it);
    let mut others = instruction.operands.iter().filter(|&&it| it != pointer);
    let is_fixed = match instruction.operation {
        Operation::Address => {
            for &index in instruction.operands.iter().skip(2) {
                let field = module.bits(index).filter(|_| !place.is_element);
                match field.and_then(|it| annotations.fields(ty).nth(it as usize)) {
                    Some((inner, field)) if let Some(offset) = field.offset() => {
                        (ty, place.offset) = (inner, place.offset.saturating_add(offset));
                    }
                    _ => place.is_element = true,
                }
            }
            others.all(is_constant)
        }
        Operation::Load => {
            ty.bits() > 0 || matches!(module.types.kind(ty), TypeKind::Vector { .. })
        }
        _ if callee.starts_with("dx.hl.matldst") => true,
        _ if callee.starts_with("dx.hl.subscript") => {
            place.is_element = true;
            others.all(is_constant)
        }
        _ => false,
    };
    (place, ty, is_fixed)
}
