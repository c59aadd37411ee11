//! Decides where each resource lives. Nothing here reads or changes a module: places come from
//! the declared interface and the layout alone.

pub mod direct3d;
pub mod metal;
pub mod tables;
pub mod vulkan;

use std::collections::{BTreeMap, HashMap};

use bake_interface::{BufferView, Place};
use rspirv::spirv::Word;

use crate::Diagnostic;
use crate::reflect::DeclaredResource;

/// A declared resource that no table holds.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub declared: &'a DeclaredResource,
    pub used: bool,
    /// Whether its set is bindless all the same.
    pub beside_table: bool,
}

/// One resource's places on one target.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placed {
    pub place: Place,
    pub sampler: Option<Place>,
    pub counter: Option<Place>,
    pub view: Option<BufferView>,
}

impl From<Place> for Placed {
    fn from(place: Place) -> Self {
        Self { place, ..Self::default() }
    }
}

/// Everything's place on one target.
#[derive(Default)]
pub struct Places {
    /// The bound resources that the code uses, by variable.
    pub resources: HashMap<Word, Placed>,
    /// By set.
    pub tables: BTreeMap<u32, Place>,
    pub push_constants: Place,
    pub shader_record: Place,
}

fn clash(first: &str, second: &str, place: &str) -> Diagnostic {
    Diagnostic::error(format!("`{first}` and `{second}` are both at {place}"))
}
