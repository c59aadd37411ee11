//! A block of constants.

use super::Parser;
use super::function::{binary, cast};
use super::ir::{Definition, Operation, Values};
use super::stream::signed;
use crate::llvm::Type;
use crate::llvm::constant_codes::*;
use crate::read::error::{Result, damaged, unsupported};

impl Parser<'_> {
    pub(super) fn constants(&mut self) -> Result<()> {
        let mut ty = Type::I32;
        while let Some(code) = self.stream.next_record()? {
            if code == SET_TYPE {
                ty = self.type_at(0)?;
                continue;
            }
            let count = self.stream.fields.len();
            let definition = match code {
                NULL if self.module.width(ty) > 0 => Definition::Scalar(0),
                NULL => Definition::Zero,
                UNDEFINED => Definition::Undefined,
                INTEGER => Definition::Scalar(signed(self.stream.field(0)?) & self.module.mask(ty)),
                FLOAT => Definition::Scalar(self.stream.field(0)? & ty.mask()),
                AGGREGATE => Definition::Aggregate(self.values_at(0..count)?),
                STRING | C_STRING | DATA => Definition::Data(self.stream.fields.clone()),
                BINARY => {
                    Definition::Expression(binary(self.stream.field(0)?)?, self.values_at(1..3)?)
                }
                CAST => Definition::Expression(cast(self.stream.field(0)?), self.values_at(2..3)?),
                // Pairs of a type and a value, after the type pointed at if the count is odd.
                ADDRESS | ADDRESS_IN_BOUNDS if count >= 2 => {
                    let operands = self.values_at((count % 2 + 1..count).step_by(2))?;
                    Definition::Expression(Operation::Address, operands)
                }
                ADDRESS | ADDRESS_IN_BOUNDS => return damaged("a constant address"),
                _ => return unsupported("a constant that is computed from an address"),
            };
            self.define(ty, definition);
        }
        Ok(())
    }

    fn values_at(&mut self, fields: impl Iterator<Item = usize>) -> Result<Values> {
        fields.map(|index| self.stream.field(index).map(|number| self.value(number))).collect()
    }
}
