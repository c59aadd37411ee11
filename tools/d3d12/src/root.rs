//! A root signature, from the reflection alone.

use std::collections::BTreeMap;

use bake_interface::{HeapKind, Place, Reflection, Register, RegisterClass, Stage};

#[derive(Debug, PartialEq, Eq)]
pub struct Range {
    pub first: Register,
    /// `None` for an unsized array.
    pub count: Option<u32>,
    /// In descriptors, from the start of the table.
    pub offset: u32,
}

/// Each stage has tables of its own, since stages may use one register for different things.
#[derive(Debug, PartialEq, Eq)]
pub struct Table {
    pub stage: Stage,
    pub ranges: Vec<Range>,
}

/// Push constants or draw parameters. They are root constants, as the manual has them, since
/// Direct3D 12 has stricter rules for those than for a buffer.
#[derive(Debug, PartialEq, Eq)]
pub struct Constants {
    pub stage: Stage,
    pub register: Register,
    pub dwords: u32,
}

#[derive(Debug, Default)]
pub struct Root {
    pub tables: Vec<Table>,
    pub constants: Vec<Constants>,
    pub has_vertex_stage: bool,
    pub indexes_resource_heap: bool,
    pub indexes_sampler_heap: bool,
}

impl Root {
    pub fn of<'a>(stages: impl IntoIterator<Item = &'a Reflection>) -> Self {
        let mut root = Self::default();
        for reflection in stages {
            let (samplers, views): (Vec<_>, _) =
                registers(reflection).into_iter().partition(|(it, _)| it.class == RegisterClass::S);
            for list in [views, samplers].into_iter().filter(|list| !list.is_empty()) {
                root.tables.push(Table { stage: reflection.stage, ranges: ranges(list) });
            }
            root.constants.extend(constants(reflection));
            root.has_vertex_stage |= reflection.stage == Stage::Vertex;
            for heap in reflection.heaps.iter().filter(|heap| heap.place == Place::Native) {
                root.indexes_sampler_heap |= heap.kind == HeapKind::Samplers;
                root.indexes_resource_heap |= heap.kind != HeapKind::Samplers;
            }
        }
        root
    }
}

fn constants(reflection: &Reflection) -> impl Iterator<Item = Constants> {
    let stage = reflection.stage;
    let pushed = reflection.push_constants.iter().map(|it| (it.place, it.block.size.div_ceil(4)));
    let draw_dwords = if stage == Stage::Vertex { 3 } else { 7 };
    let helpers = reflection.helpers.iter().map(move |helper| (helper.place, draw_dwords));
    pushed.chain(helpers).filter_map(move |(place, dwords)| match place {
        Place::Register(register) => Some(Constants { stage, register, dwords }),
        _ => None,
    })
}

/// Aliases share a register, which gets the longest of their counts.
fn registers(reflection: &Reflection) -> BTreeMap<Register, u32> {
    let resources = reflection.resources.iter().flat_map(|resource| {
        let count = resource.count.fixed().unwrap_or(u32::MAX);
        [resource.place].into_iter().chain(resource.sampler_place).map(move |place| (place, count))
    });
    let heaps = reflection.heaps.iter().map(|heap| (heap.place, u32::MAX));
    let others = (reflection.shader_record.iter().map(|record| record.place))
        .chain(reflection.tables.iter().map(|table| table.place));
    let mut registers = BTreeMap::new();
    for (place, count) in resources.chain(heaps).chain(others.map(|place| (place, 1))) {
        if let Place::Register(register) = place {
            let longest = registers.entry(register).or_insert(count);
            *longest = count.max(*longest);
        }
    }
    registers
}

/// Unsized arrays all start after the last sized range.
fn ranges(mut registers: Vec<(Register, u32)>) -> Vec<Range> {
    registers.sort_by_key(|&(_, count)| count == u32::MAX);
    let mut end = 0_u32;
    let range = |(first, count)| {
        let range = Range { first, count: Some(count).filter(|&it| it != u32::MAX), offset: end };
        end = end.saturating_add(range.count.unwrap_or(0));
        range
    };
    registers.into_iter().map(range).collect()
}
