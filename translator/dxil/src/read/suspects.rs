//! Looks in the high-level module for signs of code that DXC compiles wrongly. Each sign only says
//! that the source is worth a closer look.

use rustc_hash::FxHashSet;

use super::bitcode::{Module, Value};
use super::constant_flow::ConstantFlow;
use super::source::Source;
use crate::llvm::{Type, TypeKind};

impl Source {
    /// Whether the intrinsic that `sample` calls may be given a constant. Its number depends on how
    /// DXC was built.
    pub fn may_fold(&self, sample: &Self) -> bool {
        let wanted = unary_intrinsics(&sample.0).next().map(|it| it.0);
        let calls = unary_intrinsics(&self.0).filter(|it| Some(it.0) == wanted);
        let arguments = Vec::from_iter(calls.map(|it| it.1));
        !arguments.is_empty() && {
            let is_constant = ConstantFlow::solve(&self.0);
            arguments.iter().any(|it| is_constant[it.0 as usize])
        }
    }

    /// Whether a method of a buffer is given a vector of 64-bit integers.
    pub fn stores_wide_vectors(&self) -> bool {
        let kind = |ty| self.0.types.kind(ty);
        let is_wide = |ty| matches!(kind(ty), &TypeKind::Vector { element, .. } if *kind(element) == TypeKind::Int(64));
        self.0
            .calls("dx.hl.op.")
            .any(|it| matches!(it, &[_, _, _, value] if is_wide(self.0.type_of(value))))
    }

    /// Whether it may take a run-time row of a column-major matrix with one column in a constant buffer.
    pub fn indexes_constant_column(&self) -> bool {
        let module = &self.0;
        // A row has an index for each column.
        let indexed = module.calls("dx.hl.subscript.colMajor[]").filter_map(|it| match *it {
            [_, matrix, row] if module.bits(row).is_none() => Some(module.type_of(matrix)),
            _ => None,
        });
        let mut indexed = indexed.filter_map(|it| pointee(module, it)).peekable();
        indexed.peek().is_some() && {
            let in_buffers = types_in_constant_buffers(module);
            indexed.any(|matrix| in_buffers.contains(&matrix))
        }
    }
}

/// The number and the argument of each call.
fn unary_intrinsics(module: &Module) -> impl Iterator<Item = (u64, Value)> {
    module.calls("dx.hl.op.").filter_map(|operands| match *operands {
        [number, argument] => Some((module.bits(number)?, argument)),
        _ => None,
    })
}

fn pointee(module: &Module, ty: Type) -> Option<Type> {
    match *module.types.kind(ty) {
        TypeKind::Pointer { pointee, .. } => Some(pointee),
        _ => None,
    }
}

fn types_in_constant_buffers(module: &Module) -> FxHashSet<Type> {
    let buffers = module.names.iter().filter(|it| it.1.starts_with("dx.hl.subscript.cb"));
    let contents = buffers.filter_map(|(&function, _)| {
        match *module.types.kind(pointee(module, module.type_of(function))?) {
            TypeKind::Function { result, .. } => pointee(module, result),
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
