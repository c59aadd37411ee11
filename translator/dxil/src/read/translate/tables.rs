//! The first values of static variables, and constant tables.
//!
//! DXC splits a table of vectors into one table for each component. They are joined again here, so
//! that a row costs one load.

use super::memory::{Pointer, whole};
use super::prelude::*;
use crate::read::bitcode::{Definition, Module};
use crate::read::declared::plain_name;

/// The most that one instruction of SPIR-V can list.
const MAX_ELEMENTS: usize = 65_532;

/// For each table that is one component of another, all the components.
pub(super) fn split_tables(module: &Module) -> FxHashMap<Value, &[Value]> {
    // Joining is right for any tables of one type. The names only say where it pays.
    let key = |table: Value| {
        numbers_of(module, table).map(|_| (module.type_of(table), source_table(module, table)))
    };
    let runs = module.variables.chunk_by(|&a, &b| key(a).is_some() && key(a) == key(b));
    let vectors = runs.flat_map(|run| run.chunks(4)).filter(|components| components.len() > 1);
    vectors.flat_map(|components| components.iter().map(move |&it| (it, components))).collect()
}

/// The name of the table that DXC made this one from, as `weights` for `weights.i.0.hca`.
fn source_table(module: &Module, table: Value) -> &str {
    plain_name(module.name(table)).split('.').next().unwrap_or_default()
}

/// The bits of each number in a constant table. Those past the end are zero.
fn numbers_of(module: &Module, table: Value) -> Option<&[u64]> {
    let &Definition::Variable { initialiser: Some(first), is_constant: true } =
        module.definition(table)
    else {
        return None;
    };
    let (ty, space) = module.types.pointee(module.type_of(table));
    match (module.types.kind(ty), module.definition(first)) {
        (&TypeKind::Array { element, length: 2.. }, _) if element.bits() <= 1 || space != 0 => None,
        (TypeKind::Array { length: 2.., .. }, Definition::Data(numbers)) => Some(numbers),
        (TypeKind::Array { length: 2.., .. }, Definition::Zero) => Some(&[]),
        _ => None,
    }
}

impl Translator<'_> {
    /// Declares one table of vectors, and gives a pointer to each of its components' tables.
    pub(super) fn joined_table(&mut self, components: &[Value]) -> Result<Vec<Pointer>> {
        let (module, class) = (self.module, StorageClass::Private);
        let ty = module.types.pointee(module.type_of(components[0])).0;
        let (element, length) = (module.part(ty, 0)?, module.part_count(ty).unwrap_or(1));
        check_length(length as usize)?;
        let row_type = self.vector_type(self.scalar_of(element)?, components.len() as u32);
        let rows = (0..length as usize).map(|row| {
            let bits = |&table| numbers_of(module, table).and_then(|it| it.get(row).copied());
            let numbers = components.iter().map(|it| self.literal(element, bits(it).unwrap_or(0)));
            let numbers = numbers.collect::<Result<Vec<_>>>()?;
            Ok(self.spirv.intern_constant(Op::ConstantComposite, row_type, ids(numbers)))
        });
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let content = self.spirv.array_type(row_type, length);
        let rows = self.spirv.intern_constant(Op::ConstantComposite, content, ids(rows));
        let pointer = self.spirv.pointer_type(class, content);
        let variable =
            self.spirv.add_global(Op::Variable, pointer, vec![class.into(), rows.into()]);
        self.spirv.add_name(variable, source_table(module, components[0]));
        let component = |at| whole(variable, class, ty).of_component(at);
        Ok((0..components.len() as u32).map(component).collect())
    }

    pub(super) fn initialiser(&mut self, value: Value, ty: Type) -> Result<Id> {
        let (module, content) = (self.module, self.memory_type(ty, false)?);
        let parts: Result<Vec<_>> = match module.definition(value) {
            &Definition::Scalar(bits) => return self.literal(ty, bits),
            Definition::Zero | Definition::Undefined => {
                return Ok(self.spirv.intern_constant(Op::ConstantNull, content, Vec::new()));
            }
            Definition::Data(numbers) => {
                numbers.iter().map(|&it| self.literal(module.part(ty, 0)?, it)).collect()
            }
            Definition::Aggregate(parts) => parts
                .iter()
                .zip(0..)
                .map(|(&it, at)| self.initialiser(it, module.part(ty, at)?))
                .collect(),
            _ => return unsupported("a constant that is computed from an address"),
        };
        let parts = parts?;
        check_length(parts.len())?;
        Ok(self.spirv.intern_constant(Op::ConstantComposite, content, ids(parts)))
    }
}

fn check_length(elements: usize) -> Result<()> {
    match elements {
        ..=MAX_ELEMENTS => Ok(()),
        _ => only_vulkan("DXIL makes one list of a table, and it is too long for SPIR-V"),
    }
}
