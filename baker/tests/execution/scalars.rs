//! Every scalar type keeps its value in constant tables, buffers and varyings.

use bake_generator::scalars::{Program, Scalar};

use crate::harness::{Bake, Source, runner};

const SEED: u64 = 16;

/// Metal has no doubles, and no varyings of 64 bits.
fn source(file: &str, text: &str, is_on_metal: bool) -> Source {
    let source = Source::new(file, text);
    if is_on_metal { source } else { source.without_metal() }
}

fn faults(program: &Program) -> Vec<String> {
    let source = source(&program.file, &program.text, !program.text.contains("float64_t"));
    let (Some(mut runner), Some(bakes)) = (runner(), source.bakes()) else { return Vec::new() };
    let (name, expected) = &program.expected;
    let fault = |Bake { label, shader }| match runner.run(&shader, &program.data) {
        Ok(outcome) => {
            let found = outcome.outputs.get(*name).map(|output| &output.values);
            (found != Some(expected)).then(|| format!("{label}: {found:?}, not {expected:?}"))
        }
        Err(error) => Some(format!("{label}: {error}")),
    };
    bakes.into_iter().filter_map(fault).collect()
}

#[test]
fn each_type_is_read_from_every_kind_of_memory() {
    let faults = Vec::from_iter(Scalar::all().flat_map(|it| faults(&it.in_memory(SEED))));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_type_passes_between_stages() {
    let mut found = Vec::new();
    for scalar in Scalar::all().filter(|it| it.may_vary()) {
        let (vertex, fragment) = scalar.between_stages(SEED);
        // Baking has the DXIL validated. The runner cannot feed a 64-bit varying, and lavapipe has
        // no 16-bit ones.
        source("main.vert", &vertex, scalar.bits() < 64).bakes();
        match scalar.bits() {
            32 => found.extend(faults(&fragment)),
            _ => drop(source(&fragment.file, &fragment.text, scalar.bits() < 64).bakes()),
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
