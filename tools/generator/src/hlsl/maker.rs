//! What is known while a program is made, and the choice of its features and variables.
//!
//! Each program has only some of the features. It is then quick to compile, and a fault in one
//! feature does not hide the others.

use super::types::{FLOAT, INT, Kind, Scalar, Type, UINT};
use super::variable::{Storage, Variable};

/// The cell of `trail`. Nothing overwrites it, so all that is mixed into it reaches the checksum.
pub const TRAIL: usize = 0;

/// How many statements may hold others.
const BUDGET: u32 = 9;

pub struct Maker {
    pub random: fastrand::Rng,
    pub scalars: Vec<Scalar>,
    /// The lengths of its vectors, and the sides of its matrices.
    pub sides: [usize; 2],
    pub variables: Vec<Variable>,
    pub cell_count: usize,
    /// The functions that the program calls, each after those that it calls itself.
    pub helpers: Vec<String>,
    pub budget: u32,
    pub scope: Scope,
}

/// What encloses the code that is being made.
#[derive(Clone, Default)]
pub struct Scope {
    /// The cells of the counters of this function's loops. Cell N is named `nN`.
    pub counters: Vec<usize>,
    /// How many loops there are, with those of the callers.
    pub loops: usize,
    pub may_break: bool,
    pub has_waves: bool,
    /// The cell for the result of a function that returns a `bool`.
    pub result: Option<usize>,
}

impl Maker {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut maker = Self {
            sides: [random.usize(2..=3), random.usize(2..=4)],
            scope: Scope { has_waves: random.bool(), ..Scope::default() },
            random,
            scalars: vec![UINT],
            variables: Vec::new(),
            cell_count: 0,
            helpers: Vec::new(),
            budget: BUDGET,
        };
        maker.declare_all();
        maker
    }

    pub fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())]
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn scalar(&mut self) -> Scalar {
        self.scalars[self.random.usize(..self.scalars.len())]
    }

    pub fn side(&mut self) -> usize {
        self.sides[self.random.usize(..2)]
    }

    pub fn new_cell(&mut self) -> usize {
        self.cell_count += 1;
        self.cell_count - 1
    }

    /// Makes something in another scope.
    pub fn within<T>(&mut self, scope: Scope, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let made = make(self);
        self.scope = outer;
        made
    }

    pub fn has(&self, storage: Storage) -> bool {
        self.variables.iter().any(|variable| variable.storage == storage)
    }

    fn declare_all(&mut self) {
        use Storage::{Constant, Local, Record, Shared, Static, Table};
        let usual = self.pick(&[INT, FLOAT]);
        self.scalars.push(usual);
        for bits in [16, 32, 64] {
            let kind = self.pick(&[Kind::Unsigned, Kind::Signed, Kind::Float]);
            if self.one_in(3) {
                self.scalars.push(Scalar { kind, bits });
            }
        }
        self.declare(Local, UINT.into(), None, true);
        let trail = &mut self.variables[TRAIL];
        (trail.name, trail.path, trail.is_writable) = ("trail".into(), "trail".into(), false);
        for scalar in self.scalars.clone() {
            let storage = self.pick(&[Local, Local, Local, Static]);
            self.declare(storage, scalar.into(), None, true);
        }

        let may_write_records = !self.one_in(3);
        if self.one_in(3) {
            for _ in 0..2 {
                let storage = self.pick(&[Local, Local, Static, Static, Table, Shared, Shared]);
                self.declare_aggregate(storage, false, true);
            }
            return;
        }
        let has_matrices = !self.one_in(3);
        for storage in
            [self.pick(&[Local, Local, Static, Table, Shared]), self.pick(&[Constant, Record])]
        {
            let count = if matches!(storage, Constant | Record) { 4 } else { 1 };
            for _ in 0..count {
                let is_matrix = has_matrices && (count == 1 || self.random.bool());
                self.declare_aggregate(storage, is_matrix, storage != Record || may_write_records);
            }
        }
    }

    fn declare_aggregate(&mut self, storage: Storage, is_matrix: bool, may_write: bool) {
        let (scalar, is_in_buffer) =
            (self.scalar(), matches!(storage, Storage::Constant | Storage::Record));
        let mut ty = Type::vector(scalar, if self.random.bool() { self.side() } else { 1 });
        if is_matrix {
            // In a buffer, DXC 1.8 finds some parts of a matrix as if its numbers had 32 bits.
            let may_be_any = !is_in_buffer || scalar.bits == 32;
            let scalar = if self.one_in(4) && may_be_any { scalar } else { self.scalars[1] };
            ty = Type { scalar, rows: self.side(), columns: self.side() };
        }
        // Each vector then fits one row of a constant buffer.
        if ty.scalar.bits == 64 {
            (ty.rows, ty.columns) = (ty.rows.min(2), ty.columns.min(2));
        }
        let is_array = if is_in_buffer {
            self.one_in(4)
        } else {
            !is_matrix && (ty.columns == 1 || self.random.bool())
        };
        let length = is_array.then(|| self.random.usize(2..=if ty.count() == 1 { 4 } else { 2 }));
        self.declare(storage, ty, length, may_write);
    }

    fn declare(&mut self, storage: Storage, ty: Type, length: Option<usize>, may_write: bool) {
        let name = format!("v{}", self.variables.len());
        let path = match storage {
            Storage::Shared => format!("{name}[id]"),
            Storage::Record => format!("records[id].{name}"),
            _ => name.clone(),
        };
        let variable = Variable {
            name,
            path,
            storage,
            is_writable: may_write && !matches!(storage, Storage::Table | Storage::Constant),
            ty,
            length,
            is_row_major: ty.is_matrix() && self.random.bool(),
            first: self.cell_count,
        };
        self.cell_count = variable.cells().end;
        self.variables.push(variable);
    }
}
