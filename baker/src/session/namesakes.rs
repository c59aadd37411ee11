//! Finds HLSL stages that belong together by their names, and do not fit since they are baked apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use bake_cache::write::Store;
use bake_interface::{Target, Varying};
use bake_translator::{Diagnostic, Semantic};

use super::Finished;
use super::links::{OutputId, pairing};
use crate::job::reflection;
use crate::plan::{self, Plan};

type Locations = BTreeMap<Semantic, u32>;

pub fn warn_of_mismatches(plan: &Plan, finished: &mut [Finished], store: &Store) {
    let groups = plan::namesakes(plan);
    let units: HashSet<usize> = groups.iter().flatten().copied().collect();
    // The locations of each output's inputs and outputs. DXC's own DXIL is linked by its semantics.
    let mut varyings = HashMap::<OutputId, Option<[Locations; 2]>>::new();
    for job in finished.iter().filter(|job| units.contains(&job.unit)) {
        let settings = &plan.units[job.unit].shader.block.settings;
        let is_ours =
            |target| target != Target::Dxil || settings.route() != bake_translator::Route::Dxc;
        for (target, output) in job.outputs().filter(|it| is_ours(it.0)) {
            let reflection =
                output.stored.as_ref().and_then(|it| reflection(store, &it.reflection));
            let both = reflection.map(|it| [locations(&it.inputs), locations(&it.outputs)]);
            varyings.insert((job.unit, job.variant, target), both);
        }
    }

    let mut warnings = HashMap::new();
    for &[writer, reader] in groups.iter().flat_map(|units| units.array_windows()) {
        let side = |output: OutputId| {
            Some(varyings.get(&output)?.as_ref().map(|it| &it[usize::from(output.0 == writer)]))
        };
        for &target in Target::ALL {
            for pairing in pairing::find(plan, &[writer, reader], target, side) {
                let [written, read] = &pairing[..] else { continue };
                let Some(fault) = written.state.zip(read.state).and_then(mismatch) else {
                    continue;
                };
                for &variant in read.variants.iter() {
                    let warning = || warning(plan, [writer, reader], fault);
                    warnings.entry((reader, variant, target)).or_insert_with(warning);
                }
            }
        }
    }
    for job in finished.iter_mut().filter(|job| units.contains(&job.unit)) {
        for (&target, output) in job.targets.iter().zip(&mut job.result.outputs) {
            output.diagnostics.extend(warnings.remove(&(job.unit, job.variant, target)));
        }
    }
}

fn locations(varyings: &[Varying]) -> Locations {
    varyings.iter().filter_map(|it| Semantic::of(it).zip(it.location)).collect()
}

/// A semantic, where it is written, and where it is read.
fn mismatch<'a>((written, read): (&Locations, &'a Locations)) -> Option<(&'a Semantic, u32, u32)> {
    let mut both =
        read.iter().filter_map(|(semantic, &at)| Some((semantic, *written.get(semantic)?, at)));
    both.find(|(_, written, read)| written != read)
}

fn warning(
    plan: &Plan,
    units: [usize; 2],
    (semantic, written, read): (&Semantic, u32, u32),
) -> Diagnostic {
    let [writer, reader] = units.map(|unit| plan.units[unit].label());
    Diagnostic::warning(format!(
        "`{reader}` reads {semantic} at location {read}, but `{writer}` writes it at location {written}"
    ))
    .with_help(format!(
        "if they are drawn together, add a `[[pipeline]]` with `shaders = [{writer:?}, {reader:?}]`"
    ))
}
