//! Makes the stages of a pipeline agree, from their interfaces alone.
//!
//! [`describe`] reads one stage's interface from step 3's product. [`link`] takes those of a whole
//! pipeline and gives each stage a [`Linkage`]: all that its partners add to step 4. So a change to
//! one stage re-bakes another only if that changes its linkage.

mod checks;
mod interface;
mod layers;
mod locations;
mod payloads;
mod rows;
mod supplied;
mod tessellation;

use std::collections::{BTreeMap, BTreeSet};

use bake_dxil::Supplied;
use bake_interface::{Stage, Type, Varying};
use serde::{Deserialize, Serialize};

pub use self::checks::shared_place;
pub use self::interface::{Interface, Semantic, UsedResource, describe};
pub(crate) use self::interface::{Mode, of_module};
pub(crate) use self::layers::Layers;
use self::locations::{Side, Table};
pub(crate) use self::rows::Rows;
pub use self::rows::places_of_varyings;
pub(crate) use self::tessellation::{Patch, ROW, Record, Tessellated};
use crate::diagnostic::Result;
use crate::{Diagnostic, Outcome};

/// The stages of a graphics pipeline, in the order in which they run.
pub const LINKED_STAGES: [Stage; 7] = [
    Stage::Vertex,
    Stage::TessControl,
    Stage::TessEval,
    Stage::Geometry,
    Stage::Task,
    Stage::Mesh,
    Stage::Fragment,
];

/// What a target asks of the stages of one pipeline.
#[derive(Clone, Copy)]
pub struct LinkRules {
    /// Both tessellation stages must state all the modes, and declare the patch alike.
    pub(crate) repeats_tessellation: bool,
    /// Varyings meet by semantic, so both sides get one from their locations if either lacks it.
    pub(crate) matches_by_semantic: bool,
    /// Varyings and system values must also meet in the rows and columns of a signature, and a
    /// task payload must have one size.
    pub(crate) packs_signatures: bool,
    /// An input must be as long a vector as the output that it reads.
    pub(crate) matches_vector_lengths: bool,
    /// The target lacks multiview and the stages before the tessellator, so linking stands in.
    pub(crate) emulates_stages: bool,
    pub sharing: Sharing,
}

impl LinkRules {
    pub(crate) const VULKAN: Self = Self {
        repeats_tessellation: false,
        matches_by_semantic: false,
        packs_signatures: false,
        matches_vector_lengths: false,
        emulates_stages: false,
        sharing: Sharing::Bindings,
    };
}

/// Which resource numbers all the stages of a pipeline share.
#[derive(Clone, Copy)]
pub enum Sharing {
    Bindings,
    Registers,
    Nothing,
}

/// One stage of a pipeline.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// The stage's name in messages.
    pub label: &'a str,
    pub stage: Stage,
    /// `None` if the stage did not compile.
    pub interface: Option<&'a Interface>,
    /// Its layout's list of semantics, in the order of their locations.
    pub varyings: &'a [String],
    pub flip_y: bool,
}

/// What a stage's partners add to its code for one target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Linkage {
    pub(crate) inputs: Ports,
    pub(crate) outputs: Ports,
    /// Whether this stage negates Y.
    pub(crate) flips: bool,
    /// Metal: the vector length that the previous stage writes, where this one reads fewer.
    pub(crate) input_lengths: BTreeMap<u32, u32>,
    /// Metal: what picks the attachments' layer.
    pub(crate) layers: Layers,
    /// Metal: this stage's part in tessellation.
    pub(crate) tessellated: Option<Tessellated>,
    /// The tessellation modes of both stages, where this one must state them all.
    pub(crate) modes: BTreeSet<Mode>,
    /// Direct3D 12: the hull shader's outputs, which a domain shader must declare too.
    pub(crate) hull_outputs: Option<Vec<Varying>>,
    /// Direct3D 12: how the previous stage's outputs differ from this one's inputs.
    pub(crate) supplied: Supplied,
    /// Direct3D 12: the size of the task payload, where this stage alone would state another.
    pub(crate) payload_size: Option<u32>,
}

impl Linkage {
    /// Why two linkages differ and what to do, if that is a matter of one target's rules.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let on_direct3d = self.difference_on_direct3d(other).map(|it| ("Direct3D 12", it));
        let on_metal = self.difference_on_metal(other).map(|it| ("Metal", it.into()));
        let (target, cause) = on_direct3d.or(on_metal)?;
        Some(format!("on {target} they differ in {cause}; make them alike"))
    }

    fn difference_on_metal(&self, other: &Self) -> Option<&'static str> {
        match (&self.tessellated, &other.tessellated) {
            (Some(_), None) | (None, Some(_)) => Some("whether they tessellate"),
            (one, two) if one != two => Some("the outputs or modes of the stages that tessellate"),
            _ if self.layers != other.layers => {
                Some("whether they draw to several views or layers")
            }
            _ => None,
        }
    }

    fn difference_on_direct3d(&self, other: &Self) -> Option<String> {
        let (one, two) = (&self.supplied, &other.supplied);
        let unwritten = one.unwritten.symmetric_difference(&two.unwritten).next();
        let columns = one.columns.iter().chain(&two.columns).map(|(location, _)| location);
        let width = { columns }.find(|it| one.columns.get(it) != two.columns.get(it));
        [
            (self.payload_size != other.payload_size).then(|| "the task payload's size".into()),
            unwritten.map(|name| format!("whether `{name}` is written")),
            (one.distances != two.distances).then(|| "the clip and cull distances".into()),
            width.map(|it| format!("location {it}, which must be read whole after a mesh shader")),
        ]
        .into_iter()
        .find_map(|it| it)
    }
}

/// The locations that linking gives a stage's inputs, or its outputs, by their semantics.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ports {
    /// `None` for an input that nothing writes or reads, which must leave the signature.
    pub locations: BTreeMap<Semantic, Option<u32>>,
    /// Direct3D 12: the other side has no semantics, so these too are named by their locations.
    pub named_by_location: bool,
    pub rows: Rows,
}

/// Links a pipeline. `members` has at most one of each of [`LINKED_STAGES`], in that order.
pub fn link(members: &[Member], rules: LinkRules) -> Vec<Outcome<Linkage>> {
    let members = &as_target_sees(members, rules);
    let mut results =
        vec![Outcome { value: Some(Linkage::default()), diagnostics: Vec::new() }; members.len()];
    for at in 0..=members.len() {
        let (before, after) = (at.checked_sub(1), (at < members.len()).then_some(at));
        match before.zip(after) {
            Some((one, two)) if feeds(members[one].stage, members[two].stage) => {
                join(members, before, after, rules, &mut results);
            }
            _ => {
                join(members, before, None, rules, &mut results);
                join(members, None, after, rules, &mut results);
            }
        }
    }
    flip(members, &mut results);
    if rules.packs_signatures {
        rows::link(members, &mut results);
        payloads::link(members, &mut results);
    }
    if rules.emulates_stages {
        layers::link(members, &mut results);
        tessellation::link(members, &mut results);
    }
    results
}

/// A stage that has only DXC's container has failed on a target that cannot take one.
fn as_target_sees<'a>(members: &[Member<'a>], rules: LinkRules) -> Vec<Member<'a>> {
    let seen = |member: &Member<'a>| Member {
        interface: member.interface.filter(|it| rules.packs_signatures || !it.lacks_module),
        ..*member
    };
    members.iter().map(seen).collect()
}

/// Numbers varyings by semantic across entry points that form no one pipeline, and checks no pair.
/// `members` is in the order of [`LINKED_STAGES`].
pub fn number(members: &[Member], rules: LinkRules) -> Vec<Outcome<Linkage>> {
    let members = &as_target_sees(members, rules);
    let outputs = members.iter().map(Side::outputs);
    let sides: Vec<_> = outputs.chain(members.iter().map(Side::inputs)).collect();
    let table = Table::of(&sides);
    let writer_failed = members.iter().find(|m| m.interface.is_none() && writes_varyings(m.stage));
    let link_one = |member: &Member| {
        let (inputs, outputs) = (Side::inputs(member), Side::outputs(member));
        let mut result = Outcome::of(|_| match writer_failed {
            Some(failed) if inputs.is_open() || outputs.is_open() => Err(waits_for(failed)),
            _ => Ok(Linkage {
                inputs: table.ports(&inputs)?,
                outputs: table.ports(&outputs)?,
                ..Linkage::default()
            }),
        });
        flip(&[*member], std::slice::from_mut(&mut result));
        result
    };
    let mut results = Vec::from_iter(members.iter().map(link_one));
    if rules.packs_signatures {
        rows::number(members, &mut results);
    }
    results
}

fn writes_varyings(stage: Stage) -> bool {
    !matches!(stage, Stage::Task | Stage::Fragment)
}

fn feeds(writer: Stage, reader: Stage) -> bool {
    use Stage::{Fragment, Geometry, Mesh, TessControl, TessEval, Vertex};
    matches!(
        (writer, reader),
        (Vertex, TessControl)
            | (TessControl, TessEval)
            | (Vertex | TessEval, Geometry)
            | (Vertex | TessEval | Geometry | Mesh, Fragment)
    )
}

fn waits_for(Member { label, .. }: &Member) -> Box<Diagnostic> {
    Diagnostic::error(format!("this stage takes its interface from `{label}`, which failed")).into()
}

fn unlisted(semantic: &Semantic) -> Diagnostic {
    Diagnostic::warning(format!(
        "{semantic} is not in the layout's `varyings`, so another stage may give it another location"
    ))
    .with_help("add it to that list, or list the stages in a `[[pipeline]]`")
}

/// Changes one stage's linkage, or fails that stage.
fn amend(result: &mut Outcome<Linkage>, change: impl FnOnce(&mut Linkage) -> Result<()>) {
    if let Some(Err(error)) = result.value.as_mut().map(change) {
        result.value = None;
        result.diagnostics.push(*error);
    }
}

/// Settles the varyings between two stages, or those at an end of the pipeline.
fn join(
    members: &[Member],
    before: Option<usize>,
    after: Option<usize>,
    rules: LinkRules,
    results: &mut [Outcome<Linkage>],
) {
    let writer = before.map(|at| (at, Side::outputs(&members[at])));
    let reader = after.map(|at| (at, Side::inputs(&members[at])));
    let table = Table::of(&Vec::from_iter(writer.iter().chain(&reader).map(|it| it.1.clone())));
    if let Some((at, side)) = &writer {
        amend(&mut results[*at], |linkage| table.ports(side).map(|ports| linkage.outputs = ports));
    }
    if let Some((at, side)) = &reader {
        amend(&mut results[*at], |linkage| table.ports(side).map(|ports| linkage.inputs = ports));
    }
    if let (Some((at, side)), None) | (None, Some((at, side))) = (&writer, &reader) {
        results[*at].diagnostics.extend(side.unlisted().map(|semantic| unlisted(&semantic)));
    }
    let Some(((before, writer), (after, reader))) = writer.zip(reader) else { return };
    let (one, two) = (&members[before], &members[after]);
    let shares_modes = rules.repeats_tessellation && two.stage == Stage::TessEval;
    let (Some(first), Some(second)) = (one.interface, two.interface) else {
        if shares_modes {
            amend(&mut results[before], |_| Err(waits_for(two)));
        }
        if shares_modes || reader.is_open() {
            amend(&mut results[after], |_| Err(waits_for(one)));
        }
        return;
    };
    if first.is_unread || second.is_unread {
        return;
    }
    let by_semantic = first.matches_by_semantic && second.matches_by_semantic;
    let renames =
        |it: &Interface| rules.matches_by_semantic && !by_semantic && it.matches_by_semantic;
    let modes = checks::merged_modes((one.label, first), (two.label, second));
    let (mut written, read) = (table.placed(&writer), table.placed(&reader));
    // Direct3D 12 matches a pixel shader with stream 0, whichever stream is rasterised.
    written.retain(|port| !rules.packs_signatures || port.stream == 0);
    amend(&mut results[before], |linkage| {
        linkage.outputs.named_by_location = renames(first);
        if shares_modes {
            linkage.modes = modes.clone()?;
        }
        Ok(())
    });
    amend(&mut results[after], |linkage| {
        let modes = modes?;
        linkage.inputs.named_by_location = renames(second);
        for input in &read {
            match checks::source_of(input, &written, by_semantic, (one, two)) {
                Ok(output) if rules.matches_vector_lengths => {
                    linkage.input_lengths.extend(widening(&input.varying, output))
                }
                Ok(_) => {}
                Err(error) if input.is_read => return Err(error),
                Err(_) => {
                    let unread = Semantic::of(&input.varying);
                    linkage.inputs.locations.extend(unread.map(|semantic| (semantic, None)));
                }
            }
        }
        if rules.packs_signatures && !shares_modes {
            linkage.supplied = supplied::of(one.stage, first, [&written, &read]);
        }
        if shares_modes {
            written.iter_mut().filter(|_| !by_semantic).for_each(|it| it.varying.semantic = None);
            linkage.modes = modes;
            linkage.hull_outputs = Some(written.into_iter().map(|port| port.varying).collect());
        }
        Ok(())
    });
}

/// The location of an input that is shorter than its output, and the length that it must get.
fn widening(input: &Varying, output: Option<&Varying>) -> Option<(u32, u32)> {
    let output = output.filter(|output| output.component == 0 && input.component == 0)?;
    match (&output.ty, &input.ty) {
        (&Type::Vector { length, .. }, Type::Scalar { .. } | Type::Vector { .. })
            if output.ty != input.ty =>
        {
            Some((input.location?, length))
        }
        _ => None,
    }
}

/// Only the last stage before rasterising negates Y.
fn flip(members: &[Member], results: &mut [Outcome<Linkage>]) {
    let is_last = |m: &Member| writes_varyings(m.stage) && m.stage != Stage::TessControl;
    // A fragment shader has no say: it may only have inherited what the vertex shader turned off.
    let with = |flip_y| members.iter().find(|m| writes_varyings(m.stage) && m.flip_y == flip_y);
    let Some((last, asking)) = members.iter().rposition(is_last).zip(with(true)) else { return };
    let stage = members[last].stage;
    if stage == Stage::Vertex && members.iter().any(|member| member.stage == Stage::TessControl) {
        return;
    }
    if matches!(stage, Stage::TessEval | Stage::Geometry) && members[0].stage != Stage::Vertex {
        let message = format!(
            "`flip_y` negates Y in this {stage} shader, and bake cannot see the stages before it"
        );
        let help = "list them all in a `[[pipeline]]`, so that only the last one flips";
        results[last].diagnostics.push(Diagnostic::warning(message).with_help(help));
    }
    if let Some(other) = with(false) {
        let (one, two) = (asking.label, other.label);
        let message =
            format!("Y is negated, since `{one}` has `flip_y`, although `{two}` does not");
        let help = "give the two the same `flip_y`";
        results[last].diagnostics.push(Diagnostic::warning(message).with_help(help));
    }
    if let Some(linkage) = &mut results[last].value {
        linkage.flips = true;
    }
}
