//! The loader against what the writer wrote, now and in each earlier format.

mod archive;
mod connection;
mod formats;
mod host;
mod hostile;
mod lookup;
mod safety;

use std::path::Path;

use bake_cache::write::{Axis, EntryPoint, Hash, Lock, State, Store, TargetOutputs};
use bake_cache::{Library, Reflection, Stage, Target};

fn baked(store: &Store, target: Target, code: &str) -> State<Hash> {
    let mut reflection = Reflection::default();
    reflection.version = 1;
    reflection.target = target;
    reflection.stage = Stage::Fragment;
    reflection.entry_point = "ps_main".into();
    State::Baked {
        code: store.put_blob(code.as_bytes()).unwrap(),
        reflection: store.put_blob(&serde_json::to_vec(&reflection).unwrap()).unwrap(),
    }
}

/// `pbr`, with axes SKINNED and QUALITY. `default` is the code of its default SPIR-V.
fn write_sample(folder: &Path, default: &str) {
    let lock = Lock::take(folder, || {}).unwrap();
    let store = Store::open(&lock, None).unwrap();
    let axis = |name: &str, values: [&str; 2]| Axis {
        name: name.into(),
        values: values.map(String::from).into(),
    };
    let spirv = |code| baked(&store, Target::Spirv, code);
    let targets = vec![
        TargetOutputs {
            target: "spirv".into(),
            variants: vec![(0, spirv(default)), (2, spirv("high")), (3, spirv("skinhigh"))],
        },
        TargetOutputs {
            target: "msl".into(),
            variants: vec![
                (0, baked(&store, Target::Msl, "metal")),
                (2, State::Failed),
                (3, State::Skipped),
            ],
        },
    ];
    let axes = vec![axis("SKINNED", ["0", "1"]), axis("QUALITY", ["LOW", "HIGH"])];
    store
        .publish(vec![EntryPoint { name: "pbr".into(), entry: "ps_main".into(), axes, targets }])
        .unwrap();
}

fn default_code(library: &Library) -> Result<Vec<u8>, bake_cache::Error> {
    Ok(library.find("pbr", "ps_main", &[], Target::Spirv)?.code().to_vec())
}
