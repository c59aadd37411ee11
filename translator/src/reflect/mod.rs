//! Reads a module's interface. Nothing here changes a module or decides a place.

mod declared;
mod mentions;
mod qualifiers;
mod types;
mod usage;
mod varyings;

pub use declared::{Declared, DeclaredPushConstants, DeclaredResource, kind_of};
pub use mentions::Mentions;
pub use qualifiers::Qualifiers;
pub use usage::Usage;
pub use varyings::{locations, varyings_by_variable, workgroup_size};

/// A value of one of the interface's types, which other crates cannot write as a literal.
macro_rules! filled {
    ($type:ty { $($field:ident $(: $value:expr)?),* $(,)? }) => {{
        let mut filled = <$type>::default();
        $(filled.$field = $crate::reflect::filled!(@value $field $($value)?);)*
        filled
    }};
    (@value $field:ident $value:expr) => { $value };
    (@value $field:ident) => { $field };
}
pub(crate) use filled;
