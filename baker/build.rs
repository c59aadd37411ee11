//! Hashes this crate's code, so that a cache never serves what other code would have made otherwise.

use std::path::Path;

/// The code that runs a step, notes the files that it read, or stores or sends its result. The rest
/// of the crate reaches a result only through a `Job`, which enters the keys whole.
const SHAPES_RECORDS: [&str; 10] = [
    "src/files",
    "src/files.rs",
    "src/job",
    "src/metal.rs",
    "src/remote/batch.rs",
    "src/remote/blob.rs",
    "src/remote/bundle.rs",
    "src/remote/shelf.rs",
    "src/spawn.rs",
    "src/worker",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let hash = |paths| bake_fingerprint::hash(Path::new(""), paths);
    println!("cargo::rustc-env=BAKE_RECORDS_HASH={}", hash(&SHAPES_RECORDS)?);
    println!("cargo::rustc-env=BAKE_BUILD_HASH={}", hash(&["src"])?);
    // The compilers' build scripts see the same variable.
    println!("cargo::rerun-if-env-changed=CXXFLAGS");
    if !std::env::var("CXXFLAGS").is_ok_and(|flags| flags.contains("-USPIRV_CHECK_CONTEXT")) {
        println!("cargo::rustc-env=BAKE_HAS_SLOW_CHECKS=1");
    }
    Ok(())
}
