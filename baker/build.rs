//! Hashes this crate's code, so that a cache never serves what other code would have made otherwise.

use std::env;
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

/// SPIRV-Tools' `IRContext::IsConsistent`, in whose place the linker puts a function of `main.rs`.
const SLOW_CHECK: &str = "_ZN8spvtools3opt9IRContext12IsConsistentEv";

/// The function of glslang's that `bake_translator::hook_glslang` wraps.
const GLSLANG_HOOK: &str = "_ZN7glslang10TPpContext8setInputERNS_13TInputScannerEb";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let hash = |paths| bake_fingerprint::hash(Path::new(""), paths);
    println!("cargo::rustc-env=BAKE_RECORDS_HASH={}", hash(&SHAPES_RECORDS)?);
    println!("cargo::rustc-env=BAKE_BUILD_HASH={}", hash(&["src"])?);
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        println!("cargo::rustc-link-arg-bins=-Wl,--wrap={SLOW_CHECK},--wrap={GLSLANG_HOOK}");
    }
    println!("cargo::rustc-env=BAKE_SLOW_CHECK={SLOW_CHECK}");
    // The compilers' build scripts see the same variable.
    println!("cargo::rerun-if-env-changed=CXXFLAGS");
    if !env::var("CXXFLAGS").is_ok_and(|flags| flags.contains("-USPIRV_CHECK_CONTEXT")) {
        println!("cargo::rustc-env=BAKE_HAS_SLOW_CHECKS=1");
    }
    Ok(())
}
