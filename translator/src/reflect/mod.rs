//! Reads a module's interface. Nothing here changes a module or decides a place.

pub mod contract;
mod declared;
mod mentions;
mod qualifiers;
mod types;
mod usage;
mod varyings;

pub(crate) use bake_interface::filled;
pub use declared::{Declared, DeclaredPushConstants, DeclaredResource, kind_of};
pub use mentions::Mentions;
pub use qualifiers::Qualifiers;
pub use usage::Usage;
pub use varyings::{is_patch, locations, touched_members, varyings_by_variable, workgroup_size};
