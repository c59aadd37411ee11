//! libFuzzer, on the target that `BAKE_FUZZ` names.

#![no_main]

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static NAME: LazyLock<String> = LazyLock::new(|| std::env::var("BAKE_FUZZ").unwrap_or_default());
static TAKEN: AtomicU64 = AtomicU64::new(0);

fuzz_target!(|input: &[u8]| {
    if bake_fuzz::target(&NAME).expect("BAKE_FUZZ names a target")(input) {
        // A fuzzer whose inputs are all refused at the door finds nothing, so the count is shown.
        let taken = TAKEN.fetch_add(1, Ordering::Relaxed) + 1;
        if taken.is_multiple_of(10_u64.pow(taken.ilog10().max(2))) {
            eprintln!("{taken} inputs were taken");
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mutated = match NAME.as_str() {
        "dxil" => bake_fuzz::dxil::mutate(&data[..size], seed),
        "spirv" => bake_fuzz::spirv::mutate(&data[..size], seed),
        _ => None,
    };
    match mutated.filter(|bytes| bytes.len() <= most) {
        Some(bytes) => {
            data[..bytes.len()].copy_from_slice(&bytes);
            bytes.len()
        }
        None => fuzzer_mutate(data, size, most),
    }
});
