//! The parts of variables that a program reads and writes: elements, rows, swizzles and components.

use super::group::Lane;
use super::maker::Maker;
use super::types::{Type, UINT};
use super::variable::{Storage, Variable};

const LETTERS: [char; 4] = ['x', 'y', 'z', 'w'];

type Cells = Box<dyn Fn(&Lane) -> Vec<usize>>;

pub struct Place {
    pub text: String,
    pub ty: Type,
    pub cells: Cells,
}

impl Place {
    pub fn read(&self, lane: &Lane) -> Vec<i128> {
        (self.cells)(lane).into_iter().map(|cell| lane[cell]).collect()
    }

    pub fn write(&self, lane: &mut Lane, values: &[i128]) {
        (self.cells)(lane).into_iter().zip(values).for_each(|(cell, &value)| lane[cell] = value);
    }

    /// The components at these indices.
    fn swizzle(self, suffix: &str, indices: Vec<usize>) -> Self {
        let (text, ty) =
            (format!("{}.{suffix}", self.text), Type::vector(self.ty.scalar, indices.len()));
        let cells = move |lane: &Lane| {
            let all = (self.cells)(lane);
            indices.iter().map(|&index| all[index]).collect()
        };
        Self { text, ty, cells: Box::new(cells) }
    }
}

impl Maker {
    /// A part of this type in some variable, if any has one.
    pub fn place_of(&mut self, ty: Type) -> Option<Place> {
        let has_it = |it: &&Variable| {
            it.ty == ty
                || (it.ty.scalar == ty.scalar && !ty.is_matrix() && ty.columns <= it.ty.columns)
        };
        let variable =
            self.random.choice(Vec::from_iter(self.variables.iter().filter(has_it)))?.clone();
        Some(self.part(&variable, ty))
    }

    pub fn writable_place(&mut self) -> Place {
        let writable = Vec::from_iter(self.variables.iter().filter(|it| it.is_writable));
        let variable = writable[self.random.usize(..writable.len())].clone();
        let Type { scalar, columns, .. } = variable.ty;
        let parts = [
            variable.ty,
            variable.ty,
            Type::vector(scalar, columns),
            Type::vector(scalar, columns.min(2)),
            scalar.into(),
        ];
        let ty = self.pick(&parts);
        self.part(&variable, ty)
    }

    fn part(&mut self, variable: &Variable, ty: Type) -> Place {
        let (all, whole) = (variable.cells(), variable.ty);
        let cells = Box::new(move |_: &Lane| all.clone().collect());
        let mut place = Place { text: variable.path.clone(), ty: whole, cells };
        if let Some(length) = variable.length {
            place = self.subscript(place, length, whole, true);
        }
        if whole == ty {
            return place;
        }
        if whole.is_matrix() && self.one_in(4) {
            let indices = self.distinct(ty.columns, whole.count());
            let name = |at: &usize| format!("_m{}{}", at / whole.columns, at % whole.columns);
            return place.swizzle(&String::from_iter(indices.iter().map(name)), indices);
        }
        if whole.is_matrix() {
            // To find a row of such a matrix at run time, DXC 1.8 fills an array that is too short.
            let is_tall = whole.rows > whole.columns && !variable.is_row_major;
            let may_vary = !(is_tall && variable.storage == Storage::Constant);
            place =
                self.subscript(place, whole.rows, Type::vector(ty.scalar, whole.columns), may_vary);
        }
        if place.ty == ty {
            place
        } else if ty.columns == 1 && self.random.bool() {
            self.subscript(place, whole.columns, ty, true)
        } else {
            let indices = self.distinct(ty.columns, whole.columns);
            place.swizzle(&String::from_iter(indices.iter().map(|&at| LETTERS[at])), indices)
        }
    }

    fn distinct(&mut self, count: usize, below: usize) -> Vec<usize> {
        let mut all = Vec::from_iter(0..below);
        self.random.shuffle(&mut all);
        all[..count].to_vec()
    }

    /// The index is constant, or known only when it runs.
    fn subscript(&mut self, outer: Place, length: usize, ty: Type, may_vary: bool) -> Place {
        let is_number = |it: &&Variable| it.ty == UINT.into() && it.length.is_none();
        let numbers = self.variables.iter().filter(is_number).map(|it| (it.path.clone(), it.first));
        let counters = self.scope.counters.iter().map(|&cell| (format!("n{cell}"), cell));
        let source = self.random.choice(Vec::from_iter(numbers.chain(counters)));
        let (source, constant) =
            (source.filter(|_| may_vary && self.random.bool()), self.random.usize(..length));
        let index =
            source.as_ref().map_or(constant.to_string(), |(name, _)| format!("{name} % {length}u"));
        let text = format!("{}[{index}]", outer.text);
        let cells = move |lane: &Lane| {
            let index = source.as_ref().map_or(constant, |&(_, cell)| lane[cell] as usize % length);
            (outer.cells)(lane)[index * ty.count()..][..ty.count()].to_vec()
        };
        Place { text, ty, cells: Box::new(cells) }
    }
}
