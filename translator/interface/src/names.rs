//! The closed sets that users name in `bake.toml` and on the command line.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A word that names no stage, target or language.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownName {
    given: String,
    what: &'static str,
    known: &'static [&'static str],
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { given, what, known } = self;
        write!(f, "unknown {what} `{given}`; use one of {}", known.join(", "))
    }
}

impl std::error::Error for UnknownName {}

macro_rules! named {
    ($(#[$doc:meta])* $type:ident, $what:literal {
        $($(#[$attribute:meta])* $variant:ident = $name:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$attribute])* #[serde(rename = $name)] $variant,)*
        }

        impl $type {
            /// Every value.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The name used in `bake.toml`, on the command line and in JSON.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $type {
            type Err = UnknownName;

            fn from_str(given: &str) -> Result<Self, UnknownName> {
                match given {
                    $($name => Ok(Self::$variant),)*
                    _ => Err(UnknownName { given: given.into(), what: $what, known: &[$($name),*] }),
                }
            }
        }
    };
}

named! {
    /// A pipeline stage.
    Stage, "stage" {
        /// A vertex shader.
        #[default]
        Vertex = "vertex",
        /// A fragment, or pixel, shader.
        Fragment = "fragment",
        /// A compute shader.
        Compute = "compute",
        /// A geometry shader.
        Geometry = "geometry",
        /// A tessellation control, or hull, shader.
        TessControl = "tess_control",
        /// A tessellation evaluation, or domain, shader.
        TessEval = "tess_eval",
        /// A task, or amplification, shader.
        Task = "task",
        /// A mesh shader.
        Mesh = "mesh",
        /// A ray generation shader.
        RayGen = "ray_gen",
        /// A closest-hit shader.
        ClosestHit = "closest_hit",
        /// An any-hit shader.
        AnyHit = "any_hit",
        /// A miss shader.
        Miss = "miss",
        /// An intersection shader.
        Intersection = "intersection",
        /// A callable shader.
        Callable = "callable",
        /// A whole HLSL file as one DXIL library: ray tracing shaders, work graph nodes, subobjects
        /// and exported functions. Only DXC writes one, as DXIL.
        Library = "library",
    }
}

named! {
    /// A form of code that a graphics API takes.
    Target, "target" {
        /// SPIR-V, for Vulkan.
        #[default]
        Spirv = "spirv",
        /// A signed DXIL container, for Direct3D 12.
        Dxil = "dxil",
        /// Metal Shading Language source.
        Msl = "msl",
    }
}

named! {
    /// The language of a source file.
    Language, "language" {
        /// GLSL, in its Vulkan dialect.
        #[default]
        Glsl = "glsl",
        /// HLSL.
        Hlsl = "hlsl",
        /// A SPIR-V binary.
        Spirv = "spirv",
    }
}

impl Target {
    /// The file extension that `bake export` gives this target's code.
    pub const fn extension(self) -> &'static str {
        match self {
            Self::Spirv => "spv",
            Self::Dxil => "dxil",
            Self::Msl => "metal",
        }
    }
}
