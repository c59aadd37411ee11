//! Finds HLSL stages that belong together by their names, and do not fit since they are baked apart.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use bake_cache::write::Store;
use bake_interface::{Reflection, Stage, Target};
use bake_translator::{Diagnostic, Semantic, places_of_varyings};

use super::Finished;
use super::links::{OutputId, pairing};
use crate::job::{Stored, reflection};
use crate::plan::{self, Plan};

/// Where each semantic is: at a location, or on Direct3D 12 at a row and column.
type Places = BTreeMap<Semantic, Place>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Location(u32),
    Cell([u32; 2]),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Location(location) => write!(f, "location {location}"),
            Self::Cell([row, column]) => write!(f, "row {row}, column {column}"),
        }
    }
}

pub fn warn_of_mismatches(plan: &Plan, finished: &mut [Finished], store: &Store) {
    let groups = plan::namesakes(plan);
    let units: HashSet<usize> = groups.iter().flatten().copied().collect();
    let mut varyings = HashMap::<OutputId, Option<[Places; 2]>>::new();
    for job in finished.iter().filter(|job| units.contains(&job.unit)) {
        for (target, output) in job.outputs() {
            let both = output.stored.as_ref().and_then(|stored| places(stored, store));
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

/// The places of an output's inputs and outputs.
fn places(stored: &Stored, store: &Store) -> Option<[Places; 2]> {
    let Reflection { target, stage, inputs, outputs, .. } = reflection(store, &stored.reflection)?;
    let sides = match target {
        // A mesh shader's outputs link by semantic alone.
        Target::Dxil if stage == Stage::Mesh => Default::default(),
        Target::Dxil => places_of_varyings(&store.blob(&stored.code)?, stage)?
            .map(|side| side.into_iter().map(|(name, at)| (name, Place::Cell(at))).collect()),
        _ => [inputs, outputs].map(|side| {
            side.iter()
                .filter_map(|it| Semantic::of(it).zip(it.location.map(Place::Location)))
                .collect()
        }),
    };
    Some(sides)
}

/// A semantic, where it is written, and where it is read.
fn mismatch<'a>((written, read): (&Places, &'a Places)) -> Option<(&'a Semantic, Place, Place)> {
    let mut both =
        read.iter().filter_map(|(semantic, &at)| Some((semantic, *written.get(semantic)?, at)));
    both.find(|(_, written, read)| written != read)
}

fn warning(
    plan: &Plan,
    units: [usize; 2],
    (semantic, written, read): (&Semantic, Place, Place),
) -> Diagnostic {
    let [writer, reader] = units.map(|unit| plan.units[unit].label());
    Diagnostic::warning(format!(
        "`{reader}` reads {semantic} at {read}, but `{writer}` writes it at {written}"
    ))
    .with_help(format!(
        "if they are drawn together, add a `[[pipeline]]` with `shaders = [{writer:?}, {reader:?}]`"
    ))
}
