//! Finds each member of a new buffer in the old one, and tells how it differs.

use std::collections::HashMap;
use std::ops::Range;

use bake_interface::contract::Binding;

use super::leaves::{Leaf, Repeat, encoding};
use super::views::title;
use super::{Difference, Kind, Sides};

pub fn have_same_types(old: &[Leaf], new: &[Leaf]) -> bool {
    let scalars = |leaf: &Leaf| {
        let count =
            leaf.repeats.iter().map(|it| it.length).fold(leaf.components, u32::saturating_mul);
        (encoding(leaf.scalar), count)
    };
    old.iter().map(scalars).eq(new.iter().map(scalars))
}

pub struct Members<'a> {
    sides: Sides<'a>,
    binding: &'a Binding,
    old: &'a [Leaf],
    new: &'a [Leaf],
    has_same_types: bool,
    /// Whether the code of either side gives its own addresses in bytes, and so has no stride.
    is_raw: bool,
    /// `None` for a path that several leaves have.
    new_names: HashMap<&'a str, Option<&'a Leaf>>,
    old_elements: Option<&'a Repeat>,
}

fn by_path(leaves: &[Leaf]) -> HashMap<&str, Option<&Leaf>> {
    let mut by_path = HashMap::new();
    for leaf in leaves.iter().filter(|leaf| !leaf.path.is_empty()) {
        by_path.entry(&*leaf.path).and_modify(|it| *it = None).or_insert(Some(leaf));
    }
    by_path
}

impl<'a> Members<'a> {
    pub fn new(sides: Sides<'a>, binding: &'a Binding, old: &'a [Leaf], new: &'a [Leaf]) -> Self {
        Self {
            sides,
            binding,
            old,
            new,
            has_same_types: have_same_types(old, new),
            is_raw: false,
            new_names: by_path(new),
            old_elements: old.iter().find_map(Leaf::elements),
        }
    }

    pub fn raw(self, is_raw: bool) -> Self {
        Self { is_raw, ..self }
    }

    /// Compares only the strides of the two buffers' unsized arrays.
    pub fn element_stride(&self) -> Option<Difference> {
        self.stride(self.old_elements?, self.new.iter().find_map(Leaf::elements)?, false)
    }

    fn stride(&self, was: &Repeat, is: &Repeat, is_repacked: bool) -> Option<Difference> {
        if was.stride == is.stride || self.is_raw {
            return None;
        }
        let is_whole = is.path.is_empty() && is.offset == 0;
        let name = if is_whole { title(self.binding) } else { self.name(&is.path, is.offset) };
        let message = format!("the stride of {name} was {} and is {}", was.stride, is.stride);
        let fix = self.sides.packing(was.stride < is.stride).filter(|_| is_repacked);
        Some(Kind::Member.breaking(message).fixed_by(fix))
    }

    fn new_namesake(&self, old: &Leaf) -> Option<&'a Leaf> {
        self.new_names.get(&*old.path).copied().flatten()
    }

    pub fn compare(&self) -> Vec<Difference> {
        let old_names = by_path(self.old);
        let by_offset = HashMap::<_, _>::from_iter(self.old.iter().map(|it| (it.offset, it)));
        // With the same members in the same order, other offsets are the packing's fault.
        let keeps_order = |(old, new): (&Leaf, &Leaf)| {
            old.path == new.path || !old_names.contains_key(&*new.path)
        };
        let is_repacked = self.has_same_types && self.old.iter().zip(self.new).all(keeps_order);
        let mut found = Vec::new();
        for (index, new) in self.new.iter().enumerate() {
            let namesake = old_names.get(&*new.path).copied().flatten();
            let in_order = self.old.get(index).filter(|_| self.has_same_types);
            // An old member that the new code has elsewhere was not renamed to this one.
            let is_free = |old: &&Leaf| self.new_namesake(old).is_none();
            let stand_in = in_order.or(by_offset.get(&new.offset).copied()).filter(is_free);
            let Some(mut difference) = self.compare_leaf(namesake.or(stand_in), new, is_repacked)
            else {
                continue;
            };
            if difference.breaks && !self.is_reached(new) {
                difference.breaks = false;
                difference.message += ", but the code does not use it";
            }
            found.push(difference);
        }
        found
    }

    fn is_reached(&self, leaf: &Leaf) -> bool {
        let span = leaf.span();
        let overlaps = |range: &Range<u32>| range.start < span.end && span.start < range.end;
        self.binding.reached.as_ref().is_none_or(|reached| reached.iter().any(overlaps))
    }

    fn name(&self, path: &str, offset: u32) -> String {
        match path {
            "" => format!("the member at byte {offset} of {}", title(self.binding)),
            _ => format!("`{path}` in {}", title(self.binding)),
        }
    }

    fn compare_leaf(
        &self,
        old: Option<&Leaf>,
        new: &Leaf,
        is_repacked: bool,
    ) -> Option<Difference> {
        let name = self.name(&new.path, old.unwrap_or(new).offset);
        let breaking = |message| Kind::Member.breaking(message);
        let packing = |was_tighter| self.sides.packing(was_tighter).filter(|_| is_repacked);
        // The host wrote whole elements, however the code divides each of them.
        let element_stride = || self.stride(self.old_elements?, new.elements()?, is_repacked);
        let Some(old) = old else {
            let is_new = !self.is_covered(new);
            return is_new.then(|| breaking(format!("{name} is new"))).or_else(element_stride);
        };
        let (was, is) = (old.type_name(), new.type_name());
        let retyped = || breaking(format!("{name} was {was} and is {is}"));
        if let Some((was, is)) =
            old.is_row_major.zip(new.is_row_major).filter(|(was, is)| was != is)
        {
            let [from, to] = [was, is].map(|it| if it { "row-major" } else { "column-major" });
            let message = format!("{name} was {from} and is {to}");
            return Some(breaking(message).fixed_by(self.sides.matrix_order(was)));
        }
        if encoding(old.scalar) != encoding(new.scalar) {
            let is_narrow = old.scalar.size() == 2 || new.scalar.size() == 2;
            return Some(retyped().fixed_by(self.sides.narrow_types().filter(|_| is_narrow)));
        }
        if old.offset != new.offset {
            let message = format!("{name} moves from byte {} to {}", old.offset, new.offset);
            return Some(breaking(message).fixed_by(packing(old.offset < new.offset)));
        }
        if old.repeats.len() != new.repeats.len() {
            return element_stride().or_else(|| (!self.is_covered(new)).then(retyped));
        }
        let repeats = || old.repeats.iter().zip(&new.repeats);
        if let Some(stride) = repeats().find_map(|(was, is)| self.stride(was, is, is_repacked)) {
            return Some(stride);
        }
        let is_longer = repeats().any(|(was, is)| is.length > was.length);
        if old.components != new.components || self.is_raw {
            return (is_longer || !self.is_covered(new)).then(retyped);
        }
        if repeats().any(|(was, is)| was.length != is.length) {
            return Some(Difference { breaks: is_longer, ..retyped() });
        }
        let own = |leaf: &'_ Leaf| leaf.path.rsplit('.').next().unwrap_or_default().to_owned();
        let is_renamed = !old.path.is_empty() && !new.path.is_empty() && own(old) != own(new);
        is_renamed.then(|| Kind::Member.harmless(format!("{name} was called `{}`", old.path)))
    }

    /// Whether the old buffer had the same kind of number at each of its places, as after a `float4`
    /// was split into four floats. A member that has moved away left its own value in those bytes.
    fn is_covered(&self, new: &Leaf) -> bool {
        const ELEMENTS: u32 = 64;
        const MOST_LEAVES: usize = 64;
        let span = new.span();
        let is_near = |old: &&Leaf| {
            encoding(old.scalar) == encoding(new.scalar)
                && (old.offset < span.end && span.start < old.span().end)
                && self.new_namesake(old).is_none_or(|it| it.offset == old.offset)
        };
        let near = Vec::from_iter(self.old.iter().filter(is_near).take(MOST_LEAVES));
        new.offsets(ELEMENTS).into_iter().all(|at| near.iter().any(|old| old.has_scalar_at(at)))
    }
}
