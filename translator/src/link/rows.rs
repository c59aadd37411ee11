//! Lines up the signatures of HLSL stages on Direct3D 12, whether DXC or bake writes each.
//!
//! The earlier stage keeps its packing. The later one keeps its own if that agrees, and is else
//! given the earlier one's places, which takes bake's writer. If that cannot be, both go by location.

use std::collections::BTreeMap;

use bake_interface::Stage;
use serde::{Deserialize, Serialize};

use super::interface::Port;
use super::supplied::{is_generated, may_be_unwritten, unwritten};
use super::{Interface, Linkage, Member, Semantic, feeds};
use crate::Outcome;
use crate::signature::{self, Field, ROWS, Signature, SystemValue, is_distance, is_namesake};

/// Where one side's varyings are in its signature.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Rows {
    /// Where they would be if the stage were baked alone.
    #[default]
    Own,
    /// Where DXC's container has them. The partner counts on that, and bake's writer would differ.
    Direct,
    Moved(Vec<Field>),
    ByLocation,
}

/// One side of a member that compiled.
#[derive(Clone, Copy)]
struct End<'a> {
    stage: Stage,
    interface: &'a Interface,
    signature: &'a Signature,
    /// Whether DXC's container is already ruled out.
    needs_writer: bool,
    is_by_location: bool,
}

impl<'a> End<'a> {
    fn of(member: &Member<'a>, result: &Outcome<Linkage>, side: usize) -> Option<Self> {
        let (interface, linkage) = (member.interface?, result.value.as_ref()?);
        let signature = &interface.signatures[side];
        let is_listed = !member.varyings.is_empty();
        let needs_writer = signature.direct.is_none()
            || linkage.flips
            || matches!(linkage.inputs.rows, Rows::Moved(_) | Rows::ByLocation)
            || interface.signatures.iter().any(|it| it.is_stated);
        let is_by_location =
            is_listed || signature.is_stated || needs_writer && signature.written.is_none();
        Some(Self { stage: member.stage, interface, signature, needs_writer, is_by_location })
    }

    /// The signature that it has, unless linking changes it.
    fn fields(&self) -> Option<&'a [Field]> {
        let Signature { direct, written, .. } = self.signature;
        if self.needs_writer { written } else { direct }.as_deref().filter(|_| !self.is_by_location)
    }

    fn kept(&self) -> Rows {
        let is_safe = self.needs_writer || self.interface.lacks_module || self.signature.is_exact();
        if is_safe { Rows::Own } else { Rows::Direct }
    }

    /// A stage that goes by location anyway keeps one linkage in all its pipelines.
    fn by_location(&self) -> Rows {
        let is_anyway = self.signature.direct.is_none() && self.signature.written.is_none();
        if is_anyway { Rows::Own } else { Rows::ByLocation }
    }
}

pub(super) fn link(members: &[Member], results: &mut [Outcome<Linkage>]) {
    for after in (1..members.len()).filter(|&at| feeds(members[at - 1].stage, members[at].stage)) {
        let writer = End::of(&members[after - 1], &results[after - 1], 1);
        let Some((writer, reader)) = writer.zip(End::of(&members[after], &results[after], 0))
        else {
            continue;
        };
        let (outputs, inputs) = match meet(writer, reader) {
            Some(inputs) => (writer.kept(), inputs),
            None => (writer.by_location(), reader.by_location()),
        };
        results[after - 1].value.iter_mut().for_each(|it| it.outputs.rows = outputs.clone());
        results[after].value.iter_mut().for_each(|it| it.inputs.rows = inputs.clone());
    }
}

/// For entry points that form no one pipeline: each must link with all that write what it reads.
pub(super) fn number(members: &[Member], results: &mut [Outcome<Linkage>]) {
    let ends = |side| {
        Vec::from_iter(members.iter().zip(&*results).map(|(it, result)| End::of(it, result, side)))
    };
    let (readers, writers) = (ends(0), ends(1));
    let settle = |reader: &Option<End>| {
        let Some(reader) = reader.filter(|it| !it.interface.lacks_module) else {
            return Some(Rows::Own);
        };
        let writes = |writer: &End, input: &Port| {
            let semantic = Semantic::of(&input.varying);
            semantic.is_none()
                || writer.interface.outputs.iter().any(|it| Semantic::of(&it.varying) == semantic)
        };
        let partners = writers.iter().flatten().filter(|writer| {
            feeds(writer.stage, reader.stage)
                && !writer.interface.lacks_module
                && unwritten(writer.stage, writer.interface, &reader.interface.inputs).is_empty()
                && reader
                    .interface
                    .inputs
                    .iter()
                    .all(|input| !input.is_read || writes(writer, input))
        });
        let mut all = partners.map(|&writer| meet(writer, reader));
        let first = all.next().unwrap_or(Some(Rows::Own));
        first.filter(|first| all.all(|it| it.as_ref() == Some(first)))
    };
    let settled: Option<Vec<Rows>> = readers.iter().map(settle).collect();
    for (at, result) in results.iter_mut().enumerate() {
        let Some(((linkage, reader), writer)) =
            result.value.as_mut().zip(readers[at]).zip(writers[at])
        else {
            continue;
        };
        (linkage.inputs.rows, linkage.outputs.rows) = match &settled {
            _ if reader.interface.lacks_module => continue,
            Some(inputs) => (inputs[at].clone(), writer.kept()),
            None => (reader.by_location(), writer.by_location()),
        };
    }
}

/// The reader's rows, or `None` if the two can meet only by location.
fn meet(writer: End, reader: End) -> Option<Rows> {
    let (written, own) = (writer.fields()?, reader.fields()?);
    // A mesh shader's outputs link by semantic alone.
    let is_placed = writer.stage != Stage::Mesh;
    let written = Vec::from_iter(written.iter().filter(|it| it.stream == 0));
    let is_whole = reader.stage != Stage::TessEval || own.len() == written.len();
    let agrees = |own: &Field| match written.iter().find(|it| is_namesake(it, own)) {
        Some(it) if reader.stage == Stage::TessEval && it.columns != own.columns => false,
        Some(it) => {
            holds(writer.stage, it, own)
                && (!is_placed || (it.row, it.column) == (own.row, own.column))
        }
        None if !is_generated(own.system_value, writer.stage) => false,
        None => {
            !is_placed
                || reader.interface.lacks_module
                || !written.iter().any(|it| overlap(it, own))
        }
    };
    if is_whole && own.iter().all(agrees) {
        return Some(reader.kept());
    }
    moved(writer.stage, &written, reader).map(Rows::Moved)
}

/// Only a mesh shader's outputs must be read whole.
fn holds(writer: Stage, written: &Field, read: &Field) -> bool {
    let has_spare = written.columns > read.columns && writer != Stage::Mesh;
    written.scalar == read.scalar && (written.columns == read.columns || has_spare)
}

fn overlap(one: &Field, two: &Field) -> bool {
    one.row == two.row
        && one.column < two.column + two.columns
        && two.column < one.column + one.columns
}

/// The reader's signature with each varying where it is written.
fn moved(writer: Stage, written: &[&Field], reader: End) -> Option<Vec<Field>> {
    let (own, is_placed) = (reader.signature.written.as_ref()?, writer != Stage::Mesh);
    let namesake = |own: &Field| written.iter().find(|it| is_namesake(it, own));
    let source = |own: &Field| namesake(own).filter(|it| holds(writer, it, own));
    let is_generated = |own: &Field| is_generated(own.system_value, writer);
    let is_needed = |own: &Field| match own.system_value {
        SystemValue::None => is_read(reader.interface, own),
        value => namesake(own).is_some() || !may_be_unwritten(value),
    };
    if own.iter().any(|it| source(it).is_none() && !is_generated(it) && is_needed(it)) {
        return None;
    }
    if reader.stage == Stage::TessEval {
        // It must declare all that the hull shader writes, and the writer has no `min16float`.
        let is_alike = |it: &&Field| match own.iter().find(|own| is_namesake(it, own)) {
            Some(own) => {
                it.scalar == own.scalar
                    && (it.columns == own.columns || !is_distance(it.system_value))
            }
            None => it.scalar.size() == 4 && !is_distance(it.system_value),
        };
        return written.iter().all(is_alike).then(|| written.iter().copied().cloned().collect());
    }
    let (mut fields, mut free_rows) =
        (Vec::new(), written.iter().map(|it| it.row + 1).max().unwrap_or(0)..ROWS);
    for own in own {
        fields.push(match source(own) {
            None if !is_generated(own) => continue,
            _ if !is_placed => own.clone(),
            None => Field { row: free_rows.next()?, column: 0, ..own.clone() },
            // Only a pixel shader interpolates.
            Some(&&Field { row, column, interpolation, .. }) => match reader.stage {
                Stage::Fragment => Field { row, column, ..own.clone() },
                _ => Field { row, column, interpolation, ..own.clone() },
            },
        });
    }
    let is_mixed = |one: &Field| {
        fields.iter().any(|two| one.row == two.row && one.interpolation != two.interpolation)
    };
    (!fields.iter().any(is_mixed)).then_some(fields)
}

/// Whether the code reads the input that this is a row of.
fn is_read(interface: &Interface, field: &Field) -> bool {
    let row = semantic(field);
    let starts = interface
        .inputs
        .iter()
        .filter_map(|port| Some((Semantic::of(&port.varying)?, port.is_read)));
    starts.filter(|(start, _)| row.continues(start)).max().is_none_or(|(_, is_read)| is_read)
}

fn semantic(field: &Field) -> Semantic {
    Semantic::parse(&format!("{}{}", field.semantic, field.index))
}

/// The row and column of each input and each output that a DXIL container passes between stages.
pub fn places_of_varyings(
    container: &[u8],
    stage: Stage,
) -> Option<[BTreeMap<Semantic, [u32; 2]>; 2]> {
    let places = |side: Vec<Field>| {
        // Of a geometry shader's streams, the first comes last here, and so wins.
        side.iter().rev().map(|it| (semantic(it), [it.row, it.column])).collect()
    };
    Some(signature::of_container(container, stage)?.map(places))
}
