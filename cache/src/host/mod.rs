//! What a host would otherwise write by hand: table entries, set layouts and root signatures.

pub mod d3d12;
mod entry;
mod error;
pub mod vulkan;

use bake_interface::{Count, Reflection, Resource, Target};

pub use self::entry::{Entry, dxil_address};
pub use self::error::HostError;

fn expect_target(reflection: &Reflection, expected: Target) -> Result<(), HostError> {
    match reflection.target {
        found if found == expected => Ok(()),
        found => Err(HostError::WrongTarget { expected, found }),
    }
}

/// The descriptor count that is enough for both. An unsized array is the largest.
fn larger_count(one: Count, two: Count) -> Count {
    std::cmp::max_by_key(one, two, |count| count.fixed().map_or(u64::MAX, u64::from))
}

/// How many samplers lie at a resource's `sampler_place`.
fn sampler_count(resource: &Resource) -> Count {
    if resource.static_sampler.is_some() { Count::One } else { resource.count }
}
