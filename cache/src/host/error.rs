//! Why an entry or a layout could not be made.

use std::fmt;

use bake_interface::{Place, Target};

/// Why a table entry, a pipeline layout or a root signature could not be made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostError {
    /// A buffer's offset in a table is not a multiple of 16.
    #[non_exhaustive]
    MisalignedOffset {
        /// The offset, in bytes.
        offset: u32,
    },
    /// A DXIL address cannot hold this heap index.
    #[non_exhaustive]
    AddressIndex {
        /// The index.
        index: u32,
    },
    /// A reflection is for another API.
    #[non_exhaustive]
    WrongTarget {
        /// The target that was needed.
        expected: Target,
        /// The reflection's.
        found: Target,
    },
    /// Shaders need different things in one place.
    #[non_exhaustive]
    Conflict {
        /// The descriptor or register.
        place: Place,
        /// The names of the two things.
        names: [String; 2],
    },
    /// A root signature would pass Direct3D 12's limit of 64 dwords.
    #[non_exhaustive]
    RootSignatureTooLarge {
        /// The size that it would have.
        dwords: u64,
    },
    /// A root signature would pass Direct3D 12's limit of 2,032 static samplers.
    #[non_exhaustive]
    TooManyStaticSamplers {
        /// The sampler, or array of them, that does not fit.
        name: String,
    },
}

impl fmt::Display for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MisalignedOffset { offset } => {
                write!(f, "a buffer's offset in a table must be a multiple of 16, not {offset}")
            }
            Self::AddressIndex { index } => {
                write!(f, "a DXIL address holds a heap index from 1 to 16,777,215, not {index}")
            }
            Self::WrongTarget { expected, found } => {
                write!(f, "this needs the shaders' {expected} outputs, but one is {found}")
            }
            Self::Conflict { place, names: [first, second] } => {
                write!(f, "`{first}` and `{second}` need different things at ")?;
                match place {
                    Place::Descriptor { set, binding } => write!(f, "set {set}, binding {binding}"),
                    Place::Register(register) => write!(f, "{register}"),
                    other => write!(f, "{other:?}"),
                }?;
                f.write_str("; move one, or do not let their shaders share a layout")
            }
            Self::RootSignatureTooLarge { dwords } => write!(
                f,
                "the root signature takes {dwords} dwords, and Direct3D 12 allows 64; \
                 move some push constants into a buffer, or use fewer sets"
            ),
            Self::TooManyStaticSamplers { name } => write!(
                f,
                "`{name}` takes the root signature past 2,032 static samplers; bind it instead"
            ),
        }
    }
}

impl std::error::Error for HostError {}
