//! The table of types.

use super::stream::Stream;
use crate::llvm::{Type, TypeKind, Types};
use crate::read::error::{OrDamaged, Result, damaged, unsupported};

/// What walks a type recurses, so its depth is limited.
const MAX_DEPTH: u32 = 48;

/// Each type of the bitcode, with how deep it nests.
#[derive(Default)]
pub(super) struct TypeTable(Vec<(Type, u32)>);

impl TypeTable {
    pub fn get(&self, number: u64) -> Result<Type> {
        Ok(self.0.get(number as usize).or_damaged("a type")?.0)
    }

    pub fn read(&mut self, stream: &mut Stream, types: &mut Types) -> Result<()> {
        const COUNT: u64 = 1;
        const FLOAT: u64 = 3;
        const DOUBLE: u64 = 4;
        const OPAQUE: u64 = 6;
        const INTEGER: u64 = 7;
        const POINTER: u64 = 8;
        const HALF: u64 = 10;
        const ARRAY: u64 = 11;
        const VECTOR: u64 = 12;
        const UNNAMED_STRUCT: u64 = 18;
        const STRUCT_NAME: u64 = 19;
        const NAMED_STRUCT: u64 = 20;
        const FUNCTION: u64 = 21;
        let mut name = None;
        while let Some(code) = stream.next_record()? {
            let mut depth = 0;
            let mut part = |index| {
                let known = self.0.get(stream.field(index)? as usize);
                let &(ty, inner) = known.or_damaged("a type's part")?;
                depth = depth.max(inner + 1);
                Ok(ty)
            };
            let number = |index| u32::try_from(stream.field(index)?).or(damaged("a type's size"));
            let from = |start| start..stream.fields.len();
            let kind = match code {
                COUNT => continue,
                STRUCT_NAME => {
                    name = Some(stream.text(0));
                    continue;
                }
                HALF => TypeKind::Float(16),
                FLOAT => TypeKind::Float(32),
                DOUBLE => TypeKind::Float(64),
                INTEGER => TypeKind::Int(number(0)?),
                POINTER => TypeKind::Pointer { pointee: part(0)?, space: number(1)? },
                ARRAY => TypeKind::Array { length: number(0)?, element: part(1)? },
                VECTOR => TypeKind::Vector { length: number(0)?, element: part(1)? },
                OPAQUE | UNNAMED_STRUCT | NAMED_STRUCT => {
                    let fields = from(1).map(part).collect::<Result<_>>()?;
                    TypeKind::Struct { name: name.take(), fields }
                }
                FUNCTION => TypeKind::Function {
                    result: part(1)?,
                    parameters: from(2).map(part).collect::<Result<_>>()?,
                },
                // Labels and metadata have no values that bake reads.
                _ => TypeKind::Void,
            };
            if depth > MAX_DEPTH {
                return unsupported(format!("a type that nests over {MAX_DEPTH} deep"));
            }
            self.0.push((types.intern(kind), depth));
        }
        Ok(())
    }
}
