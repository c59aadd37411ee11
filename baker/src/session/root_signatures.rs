//! Embeds a layout's root signature in the DXIL of the shaders that ask for it.
//!
//! The signature follows from every shader of the layout, so this comes after all the jobs.

use std::collections::{BTreeMap, BTreeSet};

use bake_cache::Error;
use bake_cache::d3d12::RootSignature;
use bake_cache::write::State;
use bake_interface::{Stage, Target};
use bake_translator::{Diagnostic, LINKED_STAGES};
use indexmap::IndexSet;
use rayon::prelude::*;

use super::execute::{Finished, state};
use crate::job::{Chain, DAMAGED, Stored, reflection};
use crate::plan::{Plan, PlannedShader, Unit};

pub fn embed(plan: &Plan, finished: &mut [Finished], chain: &Chain) -> Result<(), Error> {
    let layouts = BTreeSet::from_iter(plan.units.iter().filter_map(embedded_layout));
    let serialised = |layout| (layout, serialised(plan, finished, layout, chain));
    let signatures = BTreeMap::from_iter(layouts.into_iter().map(serialised));
    finished.par_iter_mut().try_for_each(|job| {
        let unit = &plan.units[job.unit];
        let Some(layout) = embedded_layout(unit) else { return Ok(()) };
        let Some(output) = job.output_mut(Target::Dxil) else { return Ok(()) };
        let Some(stored) = output.stored.take() else { return Ok(()) };
        match &signatures[&layout] {
            Ok(signature) => {
                let mut added = chain.add_root_signature(stored.code, signature)?;
                output.stored = added.value.map(|code| Stored { code, ..stored });
                output.diagnostics.append(&mut added.diagnostics);
            }
            Err(why) => {
                let name = &unit.shader.config.layouts[layout].name;
                let message = format!("the layout `{name}` has no root signature to embed: {why}");
                output.diagnostics.push(Diagnostic::error(message));
            }
        }
        Ok(())
    })
}

/// The layout whose signature a unit's DXIL is to hold. A library has no place for one.
fn embedded_layout(Unit { shader, entry, .. }: &Unit) -> Option<usize> {
    let has_place = entry.stage == Stage::Compute || LINKED_STAGES.contains(&entry.stage);
    shader.block.layout.filter(|_| has_place && shader.block.settings.embeds_root_signature())
}

fn serialised(
    plan: &Plan,
    finished: &[Finished],
    layout: usize,
    chain: &Chain,
) -> Result<Vec<u8>, String> {
    let mut unplanned = plan.unplanned.iter().map(|failed| failed.shader);
    let is_wanted =
        |it: &PlannedShader| it.block.layout == Some(layout) && it.targets.contains(&Target::Dxil);
    if let Some(shader) = unplanned.find(|it| is_wanted(it)) {
        return Err(format!("`{}` failed", shader.name));
    }
    let mut hashes = IndexSet::new();
    for job in finished.iter().filter(|job| is_wanted(plan.units[job.unit].shader)) {
        let unit = &plan.units[job.unit];
        for (_, output) in job.outputs().filter(|(target, _)| *target == Target::Dxil) {
            match state(unit, &job.result, output) {
                State::Failed => return Err(format!("`{}` failed", unit.label())),
                state => hashes.extend(state.blobs().map(|[_, reflection]| reflection)),
            }
        }
    }
    let reflections = hashes.iter().map(|hash| reflection(chain.store(), hash).ok_or(DAMAGED));
    let reflections = reflections.collect::<Result<Vec<_>, _>>()?;
    RootSignature::new(&reflections).map(|it| it.to_bytes()).map_err(|error| error.to_string())
}
