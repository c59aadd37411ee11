//! The contents of uniform buffers, storage buffers and push constants.

use bake_interface::{Block, Scalar, Type};

use super::seeded::{Given, Seeded};
use super::{Planner, Reading, Watch, check_known, check_size};
use crate::Contents;
use crate::error::{Result, unsupported};
use crate::job::{Buffer, BufferId};
use crate::number::{Cell, Encoding};
use crate::shader::shows_addresses;

/// Fills padding, so that a load from the wrong offset gives neither zero nor a likely value.
pub(super) const PADDING: u8 = 0x45;

/// The numbers behind a buffer address, whose type the reflection does not give.
const POINTEE_LENGTH: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    Matrix { diagonal: bool },
    Address,
}

/// One buffer to fill.
pub struct Filling<'a> {
    pub name: &'a str,
    pub block: &'a Block,
    pub contents: &'a Contents,
    /// The bytes before the block, which a table's entry skips.
    pub start: usize,
    /// The least size of the block, so that it holds its aliases too.
    pub least_size: usize,
    pub writable: bool,
}

impl Planner<'_> {
    /// The length of a block's unsized array: by default, an element for each thread.
    pub(super) fn unsized_length(&self, contents: &Contents) -> u32 {
        let factors = self.reflection.workgroup_size.into_iter().flatten().chain(self.groups());
        contents.length.unwrap_or(factors.fold(1, u32::saturating_mul).max(64))
    }

    pub(super) fn block_size(&self, block: &Block, contents: &Contents) -> usize {
        let end = |member: &bake_interface::Member| match member.ty {
            Type::Array { length: None, stride, .. } => {
                member.offset as usize + stride as usize * self.unsized_length(contents) as usize
            }
            // A constant buffer is read in whole rows.
            _ => (block.size as usize).next_multiple_of(16),
        };
        block.members.last().map_or(16, end).next_multiple_of(4)
    }

    pub(super) fn fill_block(
        &mut self,
        filling: &Filling,
        seeded: &mut Seeded,
        given: &mut Given,
    ) -> Result<BufferId> {
        let &Filling { name, block, contents, start, .. } = filling;
        let names: Vec<String> = block.members.iter().map(|member| member.name.clone()).collect();
        check_known("member", contents.members.keys(), &names)?;
        let size = check_size(name, self.block_size(block, contents).max(filling.least_size))?;
        let mut buffer = Buffer::from(vec![PADDING; start + size]);
        let mut is_padding = vec![true; start + size];
        let mut outputs = Vec::new();

        for member in &block.members {
            let mut walk = Walk {
                found: Vec::new(),
                length: self.unsized_length(contents),
                end: start + size,
            };
            walk.visit(&member.ty, start + member.offset as usize)?;
            let mut own = Given::new(contents.members.get(&member.name).map_or(&[], Vec::as_slice));
            let mut cells = Vec::new();
            for (cell, role) in walk.found {
                is_padding[cell.range()].fill(false);
                let pointee = match role {
                    Role::Address => Some(Encoding::F32),
                    // Integers are safe as indices too, and nothing says what it points to.
                    _ if self.has_addresses() && cell.encoding == Scalar::U64.into() => {
                        Some(Encoding::U32)
                    }
                    _ => None,
                };
                if let Some(encoding) = pointee {
                    let pointee = self.fill_pointee(name, cell.offset - start, encoding, seeded);
                    self.place_address(&mut buffer, cell.offset, pointee)?;
                    continue;
                }
                let number = match role {
                    Role::Matrix { diagonal } => seeded.matrix_element(diagonal),
                    _ => seeded.number(cell.encoding),
                };
                cell.encoding.write(own.or(given.or(number)), &mut buffer.bytes[cell.offset..]);
                cells.push(cell);
            }
            outputs.push(match block.members.len() {
                1 => (name.to_string(), cells),
                _ => (format!("{name}.{}", member.name), cells),
            });
        }

        let buffer = self.job.add_buffer(buffer);
        if filling.writable {
            outputs.into_iter().for_each(|(name, cells)| self.watch(name, buffer, cells));
            let padding = (0..start + size).filter(|&offset| is_padding[offset]);
            let cells =
                padding.map(|offset| Some(Cell { offset, encoding: Scalar::U8.into() })).collect();
            let name = format!("{name} padding");
            self.watches.push(Watch { name, buffer, cells, reading: Reading::Padding });
        }
        Ok(buffer)
    }

    /// Whether any 64-bit unsigned integer may be an address.
    fn has_addresses(&self) -> bool {
        self.data.addresses || shows_addresses(self.reflection)
    }

    fn fill_pointee(
        &mut self,
        name: &str,
        offset: usize,
        encoding: Encoding,
        seeded: &mut Seeded,
    ) -> BufferId {
        let mut bytes = vec![0; 4 * POINTEE_LENGTH];
        bytes.chunks_mut(4).for_each(|word| encoding.write(seeded.number(encoding), word));
        let buffer = self.job.add_buffer(bytes.into());
        let cells = (0..POINTEE_LENGTH).map(|index| Cell { offset: 4 * index, encoding }).collect();
        self.watch(format!("{name} address {offset}"), buffer, cells);
        buffer
    }
}

/// Lists a type's numbers in the order declared.
struct Walk {
    found: Vec<(Cell, Role)>,
    /// The length of an unsized array.
    length: u32,
    end: usize,
}

impl Walk {
    fn add(&mut self, offset: usize, scalar: Scalar, role: Role) -> Result<()> {
        let cell = Cell { offset, encoding: scalar.into() };
        if cell.range().end > self.end || self.found.len() >= self.end {
            return Err(crate::Error::Input("a reflected member does not fit its block".into()));
        }
        self.found.push((cell, role));
        Ok(())
    }

    fn visit(&mut self, ty: &Type, at: usize) -> Result<()> {
        let step = |index: u32, stride: u32| index as usize * stride as usize;
        match *ty {
            Type::Scalar { scalar } => self.add(at, scalar, Role::Plain),
            Type::Address => self.add(at, Scalar::U64, Role::Address),
            Type::Vector { scalar, length } => (0..length)
                .try_for_each(|i| self.add(at + step(i, scalar.size()), scalar, Role::Plain)),
            Type::Matrix { scalar, rows, columns, stride, row_major } => {
                let (down, across) =
                    if row_major { (stride, scalar.size()) } else { (scalar.size(), stride) };
                for row in 0..rows {
                    for column in 0..columns {
                        let offset = at + step(row, down) + step(column, across);
                        self.add(offset, scalar, Role::Matrix { diagonal: row == column })?;
                    }
                }
                Ok(())
            }
            Type::Array { ref element, length, stride } => (0..length.unwrap_or(self.length))
                .try_for_each(|index| self.visit(element, at + step(index, stride))),
            Type::Struct(ref block) => (block.members.iter())
                .try_for_each(|member| self.visit(&member.ty, at + member.offset as usize)),
            _ => unsupported(format!("a block that holds {ty:?}")),
        }
    }
}
