//! What a game hears of later bakes.

use bake_interface::Target;

use crate::Diagnostic;

/// What [`Library::poll`](crate::Library::poll) found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The library now gives other shaders. Replace them all before the next draw, since linked
    /// stages fit only those of the same bake.
    #[non_exhaustive]
    Changed {
        /// Every output that differs.
        changes: Vec<Change>,
    },
    /// An output that [`Library::request`](crate::Library::request) asked for will not come, as the
    /// project stands. If a later save mends it, it is [`Added`](ChangeKind::Added).
    #[non_exhaustive]
    RequestFailed {
        /// The shader's name.
        name: String,
        /// The entry point's name in the source.
        entry: String,
        /// Every axis and its value, by the axis's name.
        variant: Vec<(String, String)>,
        /// The target.
        target: Target,
        /// Why, with the compiler's errors as `bake` prints them.
        reason: String,
    },
    /// The latest bake has errors. The library still gives the shaders that they affect, as they
    /// last were.
    #[non_exhaustive]
    Failed {
        /// All its errors, which replace those of any earlier event.
        diagnostics: Vec<Diagnostic>,
    },
    /// The errors of the last [`Failed`](Self::Failed) are gone.
    Recovered,
}

/// An output that differs, named as [`Library::find`](crate::Library::find) takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The shader's name.
    pub name: String,
    /// The entry point's name in the source.
    pub entry: String,
    /// Every axis and its value, in the order of `bake.toml`.
    pub variant: Vec<(String, String)>,
    /// The target.
    pub target: Target,
    /// How it differs.
    pub kind: ChangeKind,
}

/// How an output differs. When a shader's axes change, each variant is removed and added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// Its reflection is the same, so layouts, descriptor sets and buffers still fit.
    Code,
    /// Its reflection differs.
    Interface,
    /// The library did not have it. This is also the answer to a request.
    Added,
    /// It has left the project.
    Removed,
}
