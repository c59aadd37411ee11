//! The stages, with the settings that only they have. Every number is DXIL's own.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Pixel { early_depth_stencil: bool },
    Vertex,
    Geometry(Geometry),
    Hull(Tessellation),
    Domain(Tessellation),
    Compute { threads: [u32; 3] },
    Mesh(Mesh),
    Amplification { threads: [u32; 3], payload_size: u32 },
    Ray(Ray),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The kind of primitive that the shader is given.
    pub input: u32,
    pub topology: u32,
    /// The most vertices that the shader may emit.
    pub vertices: u32,
    pub instances: u32,
    /// A bit for each stream in use.
    pub streams: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Domain {
    Isoline = 1,
    #[default]
    Triangle = 2,
    Quad = 3,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tessellation {
    pub domain: Domain,
    pub partitioning: u32,
    pub primitive: u32,
    pub input_points: u32,
    pub output_points: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mesh {
    pub threads: [u32; 3],
    pub vertices: u32,
    pub primitives: u32,
    pub topology: u32,
    pub payload_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RayKind {
    Generation = 7,
    Intersection = 8,
    AnyHit = 9,
    ClosestHit = 10,
    Miss = 11,
    Callable = 12,
}

/// A ray tracing stage. A size is `None` if the stage has no such parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ray {
    pub kind: RayKind,
    pub payload_size: Option<u32>,
    pub attribute_size: Option<u32>,
}

impl Stage {
    /// The profile's number in the container, and its name in the metadata.
    pub fn profile(self) -> (u32, &'static str) {
        match self {
            Self::Pixel { .. } => (0, "ps"),
            Self::Vertex => (1, "vs"),
            Self::Geometry(_) => (2, "gs"),
            Self::Hull(_) => (3, "hs"),
            Self::Domain(_) => (4, "ds"),
            Self::Compute { .. } => (5, "cs"),
            Self::Ray(_) => (6, "lib"),
            Self::Mesh(_) => (13, "ms"),
            Self::Amplification { .. } => (14, "as"),
        }
    }

    pub fn is_pixel(self) -> bool {
        matches!(self, Self::Pixel { .. })
    }

    pub fn is_ray(self) -> bool {
        matches!(self, Self::Ray(_))
    }

    /// The size of a thread group, for a stage that has them.
    pub fn threads(self) -> Option<[u32; 3]> {
        match self {
            Self::Compute { threads }
            | Self::Amplification { threads, .. }
            | Self::Mesh(Mesh { threads, .. }) => Some(threads),
            _ => None,
        }
    }

    pub fn tessellation(self) -> Option<Tessellation> {
        match self {
            Self::Hull(tessellation) | Self::Domain(tessellation) => Some(tessellation),
            _ => None,
        }
    }

    pub fn input_points(self) -> Option<u32> {
        self.tessellation().map(|tessellation| tessellation.input_points)
    }
}
