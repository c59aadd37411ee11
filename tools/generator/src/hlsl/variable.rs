//! A program's variables, and where Direct3D puts those that are in buffers.

use std::ops::Range;

use super::types::Type;

/// The bytes in a row of a constant buffer.
const ROW: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// Every function takes it as an `inout` argument.
    Local,
    Static,
    /// It is `static const`.
    Table,
    /// Each thread has a part of a `groupshared` array, which a neighbour reads in the end.
    Shared,
    /// A member of the program's constant buffer.
    Constant,
    /// A member of the thread's element in the program's structured buffer.
    Record,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// How a thread names it, as `records[id].v2` does.
    pub path: String,
    pub storage: Storage,
    pub is_writable: bool,
    pub ty: Type,
    /// Its length, if it is an array.
    pub length: Option<usize>,
    pub is_row_major: bool,
    /// The first of its cells in a lane. Matrices lie there row by row.
    pub first: usize,
}

impl Variable {
    pub fn cells(&self) -> Range<usize> {
        self.first..self.first + self.length.unwrap_or(1) * self.ty.count()
    }

    /// `outer` is a further dimension, such as `[32]`.
    pub fn declaration(&self, outer: &str) -> String {
        let order = if self.is_row_major { "row_major " } else { "" };
        let length = self.length.map_or(String::new(), |length| format!("[{length}]"));
        format!("{order}{} {}{outer}{length}", self.ty, self.name)
    }

    /// The subscripts that lead to one of its cells.
    pub fn subscripts(&self, cell: usize) -> String {
        let (at, Type { rows, columns, .. }) = (cell - self.first, self.ty);
        let all = [
            self.length.map(|_| at / (rows * columns)),
            (rows > 1).then_some(at / columns % rows),
            (columns > 1).then_some(at % columns),
        ];
        all.into_iter().flatten().map(|index| format!("[{index}]")).collect()
    }
}

/// The members of a constant buffer or of a structure.
pub struct Packing {
    /// Each cell, with its type and offset.
    cells: Vec<(usize, Type, usize)>,
    pub size: usize,
}

impl Packing {
    /// The offsets come from Direct3D's rules and not from a reflection, so a bake is held to them.
    pub fn new(variables: &[Variable], storage: Storage) -> Self {
        let (mut cells, mut end, mut alignment) = (Vec::new(), 0_usize, 1);
        for variable in variables.iter().filter(|it| it.storage == storage) {
            let (ty, size) = (variable.ty, variable.ty.scalar.size());
            let is_by_column = ty.is_matrix() && !variable.is_row_major;
            let stored = if is_by_column { ty.transposed() } else { ty };
            let vectors = variable.length.unwrap_or(1) * stored.rows;
            let (mut start, width) = (end.next_multiple_of(size), stored.columns * size);
            let stride = if storage == Storage::Constant { ROW } else { width };
            if storage == Storage::Constant && (vectors > 1 || start % ROW + width > ROW) {
                start = start.next_multiple_of(ROW);
            }
            for (at, cell) in variable.cells().enumerate() {
                let (row, column) = (at / ty.columns % ty.rows, at % ty.columns);
                let (major, minor) = if is_by_column { (column, row) } else { (row, column) };
                let vector = at / ty.count() * stored.rows + major;
                cells.push((cell, ty, start + vector * stride + minor * size));
            }
            (end, alignment) = (start + (vectors - 1) * stride + width, alignment.max(size));
        }
        Self { cells, size: end.next_multiple_of(alignment) }
    }

    pub fn encode(&self, lane: &[i128]) -> Vec<u8> {
        let mut bytes = vec![0x45; self.size];
        for &(cell, ty, offset) in &self.cells {
            bytes[offset..][..ty.scalar.size()].copy_from_slice(&ty.scalar.encode(lane[cell]));
        }
        bytes
    }

    /// Makes each float's -0 into 0 in one structure, since a compiler may give either.
    pub fn unsign_zeros(&self, bytes: &mut [u8]) {
        for &(_, ty, offset) in self.cells.iter().filter(|(_, ty, _)| ty.scalar.is_float()) {
            if let [low @ .., high @ 0x80] = &mut bytes[offset..][..ty.scalar.size()]
                && low.iter().all(|&byte| byte == 0)
            {
                *high = 0;
            }
        }
    }
}
