//! DXC's two outputs for one shader, through the reader.
//!
//! An input is a byte of choices, the stage's index, the container's size in two bytes, the
//! container, and the high-level module. The entry point is `main`.

use bake_dxil::read::{Container, ReadOptions, Source, describe, read};
use bake_interface::Stage;
use fastrand::Rng;

pub fn run(input: &[u8]) -> bool {
    let Some((&[choices, stage, low, high], rest)) = input.split_first_chunk() else {
        return false;
    };
    let parts = rest.split_at_checked(u16::from_le_bytes([low, high]).into());
    let Some(((container, source), &stage)) = parts.zip(Stage::ALL.get(usize::from(stage))) else {
        return false;
    };
    _ = Container::read(container).map(|parts| describe(&parts, "main", stage));
    let Ok(source) = Source::parse(source) else { return false };
    _ = (source.unsized_without_register(), source.matrix_orders(), source.has_waves_and_loops());
    _ = (
        source.calls_same_intrinsic(&source),
        source.stores_wide_vectors(),
        source.indexes_constant_column(),
    );
    let options = ReadOptions {
        entry: "main",
        stage,
        version: (1, choices % 7),
        keeps_members: choices & 8 == 0,
        lines: choices & 16 != 0,
        attributes: &Default::default(),
    };
    read(container, &source, &options).is_ok()
}

/// Changes a few bits in place, since bitcode with a byte more or less is refused at once.
/// `None` leaves the change to libFuzzer.
pub fn mutate(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let random = &mut Rng::with_seed(seed.into());
    let mut bytes = input.to_vec();
    for _ in 0..random.u8(1..4) {
        let at = random.choice(0..bytes.len())?;
        bytes[at] ^= random.u8(1..4).rotate_left(random.u32(..8));
    }
    (random.u8(..16) > 0).then_some(bytes)
}
