//! Lays out the buffers through which Metal's tessellation stages pass their varyings.
//!
//! Each layout comes from the outputs of the stage that writes the buffer, and both of its stages
//! are given that one layout. So they agree, whatever the reader declares.

use std::collections::{BTreeMap, BTreeSet};

use bake_interface::{Domain, Partition, Stage, Tessellator, Type, Varying, Winding};
use rspirv::spirv::ExecutionMode;
use serde::{Deserialize, Serialize};

use super::locations::MOST_ROWS;
use super::{Linkage, Member, Mode, amend, layers, waits_for};
use crate::Outcome;
use crate::diagnostic::{Result, refuse};
use crate::reflect::{filled, locations};

/// The 32-bit words in one location.
pub(crate) const ROW: u32 = 4;

/// The most clip or cull distances that a stage can have.
const MOST_DISTANCES: u32 = 8;
const MOST_CONTROL_POINTS: u32 = 32;

/// A stage's part in a tessellation pipeline on Metal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Tessellated {
    Vertex { vertex: Record },
    Control { vertex: Record, patch: Patch, domain: Domain },
    Evaluation { patch: Patch, tessellator: Tessellator },
}

/// The varyings of one vertex, or a patch's own. Offsets and sizes are in 32-bit words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// By SPIR-V's name.
    pub builtins: BTreeMap<String, u32>,
    /// Neighbouring locations lie side by side, so an array can be indexed.
    pub locations: BTreeMap<u32, u32>,
    pub size: u32,
}

/// A patch's own record, followed by one for each of its control points.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Patch {
    pub own: Record,
    pub point: Record,
    pub control_points: u32,
}

impl Patch {
    /// Where every patch has its levels and its primitive id.
    pub const OUTER_LEVELS: u32 = 0;
    pub const INNER_LEVELS: u32 = 4;
    pub const PRIMITIVE_ID: u32 = 6;

    pub fn size(&self) -> u32 {
        self.own.size + self.control_points * self.point.size
    }

    fn of(outputs: &[Varying], control_points: u32) -> Result<Self> {
        let levels =
            [("TessLevelOuter", Self::OUTER_LEVELS), ("TessLevelInner", Self::INNER_LEVELS)];
        let builtins = levels.map(|(name, offset)| (name.into(), offset)).into();
        let start = Record { builtins, size: 2 * ROW, ..Record::default() };
        Ok(Self {
            own: start.with(outputs.iter().filter(|it| it.patch && it.builtin.is_none()))?,
            point: Record::default().with(outputs.iter().filter(|it| !it.patch))?,
            control_points,
        })
    }
}

impl Record {
    fn with<'a>(mut self, varyings: impl Iterator<Item = &'a Varying>) -> Result<Self> {
        let mut taken = BTreeSet::new();
        for varying in varyings {
            let rows = locations(&varying.ty);
            let what = match (&varying.builtin, varying.location) {
                _ if rows > MOST_ROWS => format!("takes more than {MOST_ROWS} locations"),
                (Some(builtin), _) => {
                    self.builtins.insert(builtin.clone(), self.size);
                    self.size += match varying.ty {
                        Type::Array { .. } => rows.max(MOST_DISTANCES).next_multiple_of(ROW),
                        _ => ROW,
                    };
                    continue;
                }
                (None, Some(first)) => {
                    taken.extend(first..first.saturating_add(rows));
                    continue;
                }
                (None, None) => "has no location of its own".into(),
            };
            return unsupported(&format!("`{}`, which {what}", varying.name), "split it");
        }
        for location in taken {
            self.locations.insert(location, self.size);
            self.size += ROW;
        }
        Ok(self)
    }
}

fn unsupported<T>(what: &str, help: &str) -> Result<T> {
    refuse(format!("the MSL back end does not support tessellation with {what}"), help)
}

/// The vertex stage of a pipeline that Metal cannot run stays a vertex function.
pub(super) fn link(members: &[Member], results: &mut [Outcome<Linkage>]) {
    let find = |stage| members.iter().position(|member| member.stage == stage);
    let stages = [Stage::Vertex, Stage::TessControl, Stage::TessEval].map(find);
    // The back end refuses a stage whose pipeline is not whole, as it does one that is alone.
    let [Some(vertex), Some(control), Some(evaluation)] = stages else { return };
    let stages = [vertex, control, evaluation];
    let outputs = |at: usize| {
        let known = members[at].interface.filter(|it| !it.is_unread);
        let placed =
            known.zip(results[at].value.as_ref()).map(|(it, own)| it.clone().pinned_by(own));
        let placed = placed.ok_or_else(|| waits_for(&members[at]))?;
        Result::Ok(Vec::from_iter(placed.outputs.into_iter().map(|port| port.varying)))
    };
    let vertex_record = outputs(vertex).and_then(|it| Record::default().with(it.iter()));
    let modes = modes([&members[control], &members[evaluation]]);
    let settings = modes.clone().and_then(|modes| settings(members, &modes));
    let is_refused = modes.is_ok() && settings.is_err();
    let patch = settings.and_then(|(control_points, tessellator)| {
        Ok((Patch::of(&outputs(control)?, control_points)?, tessellator))
    });
    for at in stages.into_iter().filter(|&at| members[at].interface.is_some()) {
        let part = |linkage: &mut Linkage| {
            linkage.tessellated = Some(match members[at].stage {
                Stage::Vertex if is_refused => return Ok(()),
                Stage::Vertex => Tessellated::Vertex { vertex: vertex_record.clone()? },
                Stage::TessControl => {
                    let (patch, Tessellator { domain, .. }) = patch.clone()?;
                    Tessellated::Control { vertex: vertex_record.clone()?, patch, domain }
                }
                _ => {
                    let (patch, tessellator) = patch.clone()?;
                    linkage.modes = modes.clone()?;
                    Tessellated::Evaluation { patch, tessellator }
                }
            });
            Ok(())
        };
        amend(&mut results[at], part);
    }
}

fn modes(stages: [&Member; 2]) -> Result<BTreeSet<Mode>> {
    let [control, evaluation] = stages.map(|member| {
        let known = member.interface.filter(|it| !it.is_unread);
        known.map(|it| (member.label, it)).ok_or_else(|| waits_for(member))
    });
    super::checks::merged_modes(control?, evaluation?)
}

/// The number of control points and the tessellator's settings, unless Metal cannot run the pipeline.
fn settings(members: &[Member], modes: &BTreeSet<Mode>) -> Result<(u32, Tessellator)> {
    use ExecutionMode as M;
    let has = |wanted| modes.iter().any(|mode| mode.kind() == Some(wanted));
    let leave_out = "Metal lacks it, so leave `msl` out of this pipeline's `targets`";
    let lacking = [
        (has(M::Isolines), "isolines"),
        (has(M::PointMode), "point mode"),
        (members.iter().any(|member| member.stage == Stage::Geometry), "a geometry stage"),
        (layers::is_multiview(members), "multiview"),
    ];
    if let Some((_, what)) = lacking.into_iter().find(|it| it.0) {
        return unsupported(what, leave_out);
    }
    let domains = [(M::Triangles, Domain::Triangle), (M::Quads, Domain::Quad)];
    let Some((_, domain)) = domains.into_iter().find(|it| has(it.0)) else {
        return unsupported("no domain", "state `triangles` or `quads` in the evaluation stage");
    };
    let control_points = modes.iter().find_map(|mode| mode.1);
    let Some(control_points @ 1..=MOST_CONTROL_POINTS) = control_points else {
        let what = format!("a patch that does not have 1 to {MOST_CONTROL_POINTS} control points");
        return unsupported(&what, "state that number in the control stage");
    };
    let partition = match (has(M::SpacingFractionalOdd), has(M::SpacingFractionalEven)) {
        (true, _) => Partition::FractionalOdd,
        (_, true) => Partition::FractionalEven,
        _ => Partition::Integer,
    };
    // Metal judges the order with v pointing up. Vulkan and Direct3D have it pointing down.
    let winding =
        if has(M::VertexOrderCw) { Winding::CounterClockwise } else { Winding::Clockwise };
    Ok((control_points, filled!(Tessellator { domain, partition, winding })))
}
