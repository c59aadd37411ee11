//! Looks in the high-level module for signs of code that DXC compiles wrongly. Each sign only says
//! that the source is worth a closer look.

use rustc_hash::FxHashSet;

use super::bitcode::Module;
use super::source::Source;
use crate::llvm::{Type, TypeKind};

impl Source {
    /// Whether it calls the unary intrinsic that `sample` does. Its number depends on how DXC was built.
    pub fn calls_same_intrinsic(&self, sample: &Self) -> bool {
        let wanted = unary_intrinsics(&sample.0).next();
        unary_intrinsics(&self.0).any(|it| Some(it) == wanted)
    }

    /// Whether a method of a buffer is given a vector of 64-bit numbers.
    pub fn stores_wide_vectors(&self) -> bool {
        let module = &self.0;
        let is_wide = |value| match *module.types.kind(module.type_of(value)) {
            TypeKind::Vector { element, .. } => module.width(element) == 64,
            _ => false,
        };
        module.calls("dx.hl.op.").any(|it| matches!(*it, [_, _, _, value] if is_wide(value)))
    }

    /// Whether it may take a run-time row of a column-major matrix with one column in a constant buffer.
    pub fn indexes_constant_column(&self) -> bool {
        let module = &self.0;
        // A row has an index for each column.
        let indexed = module.calls("dx.hl.subscript.colMajor[]").filter_map(|it| match *it {
            [_, matrix, row] if module.bits(row).is_none() => Some(module.type_of(matrix)),
            _ => None,
        });
        let mut indexed = indexed.map(|it| module.types.pointee(it).0).peekable();
        indexed.peek().is_some() && {
            let in_buffers = types_in_constant_buffers(module);
            indexed.any(|matrix| in_buffers.contains(&matrix))
        }
    }
}

fn unary_intrinsics(module: &Module) -> impl Iterator<Item = u64> {
    module.calls("dx.hl.op.").filter_map(|operands| match *operands {
        [number, _] => module.bits(number),
        _ => None,
    })
}

fn types_in_constant_buffers(module: &Module) -> FxHashSet<Type> {
    let buffers = module.names.iter().filter(|it| it.1.starts_with("dx.hl.subscript.cb"));
    let contents = buffers.filter_map(|(&function, _)| {
        match *module.types.kind(module.types.pointee(module.type_of(function)).0) {
            TypeKind::Function { result, .. } => Some(module.types.pointee(result).0),
            _ => None,
        }
    });
    let (mut pending, mut found) = (Vec::from_iter(contents), FxHashSet::default());
    while let Some(ty) = pending.pop().map(|it| module.innermost(it)) {
        if let (true, TypeKind::Struct { fields, .. }) = (found.insert(ty), module.types.kind(ty)) {
            pending.extend(fields);
        }
    }
    found
}
