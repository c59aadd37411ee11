//! Whether the bytes that a host wrote for an old buffer mean the same to the new one.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use bake_interface::ResourceKind;
use bake_interface::contract::{Binding, Site};

use super::leaves::{self, Leaf, as_words};
use super::members::{Members, have_same_types};
use super::views::title;
use super::{Difference, Kind, Sides, fewest};
use crate::compare::code::Code;

/// Constant buffers are bound in rows of this many bytes.
const ROW_SIZE: u32 = 16;

pub fn compare(sides: Sides, old: &Binding, new: &Binding) -> Vec<Difference> {
    let is_constant = new.kind == ResourceKind::UniformBuffer;
    let has_members = is_constant || new.stride.is_some() || new.block.is_some();
    if !has_members {
        return Vec::new();
    }
    let mut found = match (contents(sides, sides.old, old), contents(sides, sides.new, new)) {
        (Some(was), Some(is))
            if is_opaque(sides, sides.old, old, &was) && !is_opaque(sides, sides.new, new, &is) =>
        {
            let mut found = without_members(sides, old, new);
            // Words in groups still give the size of an element.
            if was.iter().any(|it| it.repeats.len() > 1) {
                found.extend(Members::new(sides, new, &was, &is).element_stride());
            }
            found
        }
        (Some(was), Some(is)) => {
            let is_raw = is_raw(sides, sides.old, old, &was) || is_raw(sides, sides.new, new, &is);
            let mut found = Members::new(sides, new, &was, &is).raw(is_raw).compare();
            if new.block.is_none() && !found.iter().any(|it| it.breaks) {
                found.extend(stray_read(sides, &was, new));
            }
            found
        }
        _ => without_members(sides, old, new),
    };
    let name = title(new);
    if let Some((was, is)) = old.stride.zip(new.stride).filter(|(was, is)| was != is) {
        let message = format!("the stride of {name} was {was} and is {is}");
        let known = found.iter().position(|it| it.message == message);
        let fix = known.and_then(|at| found.remove(at).fix);
        found.push(Kind::Member.breaking(message).fixed_by(fix.or(sides.dxc_route())));
    }
    // Vulkan's range of push constants must hold the whole block, whatever the code reads of it.
    if new.site == Site::PushConstants && !found.iter().any(|it| it.breaks) {
        let [was, is] = [old, new].map(extent);
        if is.end > was.end {
            let message = format!("{name} grow from {} to {} bytes", was.end, is.end);
            found.push(Kind::Member.breaking(message));
        }
        if is.start < was.start {
            let message = format!("{name} started at byte {} and start at {}", was.start, is.start);
            found.push(Kind::Member.breaking(message));
        }
    }
    found
}

/// From a block's first member to the end of its last.
fn extent(binding: &Binding) -> Range<u32> {
    let Some(block) = &binding.block else { return 0..0 };
    block.members.iter().map(|it| it.offset).min().unwrap_or(0)..block.size
}

/// Whether a buffer's leaves are words that say nothing of what it holds. A raw buffer has those,
/// and bake declares them where DXIL's accesses fit no member. Elsewhere a `uint` is a `uint`.
fn is_opaque(sides: Sides, code: &Code, binding: &Binding, leaves: &[Leaf]) -> bool {
    let Some(words) = as_words(leaves).filter(|it| it.path.is_empty()) else { return false };
    let is_made_up = binding.block.is_none()
        || code.contract.is_read_back && code.reflected_block(binding).is_none();
    let components = if words.elements().is_some() { 1 } else { 4 };
    is_made_up && words.components == components || is_raw(sides, code, binding, leaves)
}

/// Only the name of its type tells a `ByteAddressBuffer` from a `StructuredBuffer<uint>` in SPIR-V.
fn is_raw(sides: Sides, code: &Code, binding: &Binding, leaves: &[Leaf]) -> bool {
    let is_flat = |it: &Leaf| it.components == 1 && it.repeats.len() == 1 && it.path.is_empty();
    let blocks = binding.block.iter().chain(code.reflected_block(binding));
    let name = blocks.map(|it| &it.name).find(|name| !name.is_empty());
    as_words(leaves).is_some_and(|it| is_flat(it) && it.elements().is_some())
        && !sides.is_dxil()
        && name.map_or(sides.is_hlsl(), |it| it.contains("ByteAddressBuffer"))
}

/// An address may lead to any block, so the new one is held to the old one that is most like it.
pub fn behind_address(sides: Sides, old: &[&Binding], new: &Binding) -> Vec<Difference> {
    let leaves = |code, binding| contents(sides, code, binding).unwrap_or_default();
    let is = leaves(sides.new, new);
    let is_namesake = |old: &&Binding| !old.name.is_empty() && old.name == new.name;
    let has_namesake = old.iter().any(is_namesake);
    let alike = old.iter().filter(|old| is_namesake(old) || !has_namesake);
    let alike = alike.map(|old| leaves(sides.old, old));
    let alike = alike.filter(|was| has_namesake || have_same_types(was, &is));
    fewest(alike.map(|was| Members::new(sides, new, &was, &is).compare())).unwrap_or_else(|| {
        let message =
            format!("{}, behind an address, is like no block of the old code", title(new));
        vec![Kind::Member.breaking(message)]
    })
}

/// What the code declares. bake's reflection serves only for what that leaves unsaid.
fn contents(sides: Sides, code: &Code, binding: &Binding) -> Option<Vec<Leaf>> {
    let reflected = code.reflected_block(binding).map(|block| leaves::of(block, false));
    let Some(block) = &binding.block else { return reflected };
    let mut own = leaves::of(block, sides.is_hlsl() && !sides.is_dxil());
    let is_read_back = code.contract.is_read_back;
    if is_read_back && as_words(&own).is_some_and(|it| it.path == "rows") {
        own[0].path.clear();
    }
    if as_words(&own).is_some_and(|it| it.path.is_empty()) {
        return reflected.or(Some(own));
    }
    let is_stripped = own.iter().all(|leaf| leaf.path.is_empty());
    let by_offset =
        HashMap::<_, _>::from_iter(reflected.iter().flatten().map(|it| (it.offset, it)));
    for leaf in &mut own {
        let reflected = by_offset.get(&leaf.offset);
        if is_stripped {
            leaf.path = reflected.map(|it| it.path.clone()).unwrap_or_default();
        }
        if is_read_back {
            leaf.is_row_major = reflected.and_then(|it| it.is_row_major);
        }
    }
    Some(own)
}

/// Holds code whose members only the reflection gave to what it really reads.
fn stray_read(sides: Sides, old: &[Leaf], new: &Binding) -> Option<Difference> {
    let starts = BTreeSet::from_iter(new.reached.iter().flatten().map(|range| range.start));
    let is_stray = |&at: &u32| !old.iter().any(|leaf| leaf.has_byte(at));
    let at = starts.into_iter().find(is_stray)?;
    let message = format!("the code reads byte {at} of {}, where there was no member", title(new));
    Some(Kind::Member.breaking(message).fixed_by(sides.dxc_route()))
}

/// All that is left to go by is a constant buffer's size, and which of its bytes the code reads.
fn without_members(sides: Sides, old: &Binding, new: &Binding) -> Vec<Difference> {
    let name = title(new);
    let has_other_bytes = |own: &[Range<u32>], other: &[Range<u32>]| {
        let mut other = other.to_vec();
        other.sort_by_key(|range| range.start);
        let ends = Vec::from_iter(other.iter().scan(0, |end, range| {
            *end = range.end.max(*end);
            Some(*end)
        }));
        own.iter().any(|range| {
            let before = other.partition_point(|it| it.start < range.end);
            before == 0 || ends[before - 1] <= range.start
        })
    };
    let mut found = vec![Kind::Unchecked.harmless("the old code does not list a buffer's members")];
    let reads = old.reached.as_ref().zip(new.reached.as_ref());
    let [was, is] = [old.size, new.size].map(|size| size.map(|it| it.div_ceil(ROW_SIZE)));
    let reads_more = reads.is_none_or(|(was, is)| has_other_bytes(is, was));
    let fix = sides.packing(true).or(sides.dxc_route());
    if reads_more && reads.is_some_and(|(was, is)| has_other_bytes(was, is)) {
        let message = format!("the code reads other bytes of {name} than it did");
        found.push(Kind::Member.breaking(message).fixed_by(fix));
    } else if let Some((was, is)) = was.zip(is).filter(|(was, is)| is > was) {
        let message = format!("{name} grows from {was} to {is} rows of {ROW_SIZE} bytes");
        found.push(Kind::Member.breaking_if(reads_more, message).fixed_by(fix));
    }
    found
}
