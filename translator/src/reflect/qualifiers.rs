//! A resource's memory qualifiers.

use rspirv::spirv::Decoration;
use serde::{Deserialize, Serialize};

/// The decorations that resources must agree on to share a variable. `Restrict` is only a promise,
/// which aliases would break, so it is dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Qualifiers {
    pub non_writable: bool,
    pub non_readable: bool,
    pub coherent: bool,
    pub volatile: bool,
}

impl Qualifiers {
    pub fn decorations(self) -> impl Iterator<Item = Decoration> {
        let all = [
            (self.non_writable, Decoration::NonWritable),
            (self.non_readable, Decoration::NonReadable),
            (self.coherent, Decoration::Coherent),
            (self.volatile, Decoration::Volatile),
        ];
        all.into_iter().filter_map(|(holds, decoration)| holds.then_some(decoration))
    }
}
