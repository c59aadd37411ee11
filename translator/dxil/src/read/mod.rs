//! Reads the DXIL that DXC wrote, and gives a SPIR-V module that means the same.
//!
//! ```text
//! bitcode/  ->  declared/  ->  translate/  ->  structure/
//! parses        resources      one block       nested loops
//!               and varyings   at a time       and branches
//! ```

mod attributes;
mod bitcode;
mod constant_rows;
mod container;
mod contract;
mod declared;
mod description;
mod error;
mod source;
mod structure;
mod suspects;
mod translate;

use std::collections::BTreeMap;

use bake_interface::{Register, RegisterClass, Resource, Stage, WaveSize};
use bake_spirv::{Id, Normalisation, Spirv};

pub use self::attributes::{Attributes, GlobalAttributes, Role, VaryingAttributes};
pub use self::container::Container;
pub use self::contract::contract;
use self::declared::{Entry, Resources, Signatures, asks_for_precision, records};
pub use self::description::describe;
pub use self::error::ReadError;
use self::error::{OrDamaged, Result};
pub use self::source::Source;

pub struct ReadOptions<'a> {
    pub entry: &'a str,
    pub stage: Stage,
    /// SPIR-V's version.
    pub version: (u8, u8),
    /// Whether a constant buffer keeps its members, for debuggers, where that costs more loads.
    pub keeps_members: bool,
    /// Whether to give each instruction's line, which the container must have.
    pub lines: bool,
    pub attributes: &'a Attributes,
}

pub struct Reading {
    /// One entry point. Its resources have no set or binding yet, other than the heaps.
    pub spirv: Spirv,
    /// Every resource that the source declares, in order.
    pub resources: Vec<ReadResource>,
    /// Each input's and output's semantic, as written.
    pub semantics: BTreeMap<Id, String>,
    /// The inputs and outputs that have a `vk::location`.
    pub located: Vec<Id>,
    /// The matrices among those whose rows in DXIL are their columns.
    pub column_major: Vec<Id>,
    pub wave_size: Option<WaveSize>,
    /// Whether the entry point has `[WaveOpsIncludeHelperLanes]`.
    pub counts_helper_lanes: bool,
}

pub struct ReadResource {
    /// Its name, kind, count, access and contents.
    pub description: Resource,
    /// A buffer has one for each way in which the code reads it. An unused resource has none.
    pub variables: Vec<Id>,
    /// Whether it has a counter, and that counter's variable if the code uses it.
    pub counter: Option<Option<Id>>,
    pub class: RegisterClass,
    /// As written.
    pub space: Option<u32>,
    pub index: Option<u32>,
    /// The register that DXC gave it, if the DXIL uses it.
    pub register: Option<Register>,
    pub attributes: GlobalAttributes,
    pub is_structured: bool,
    pub is_coherent: bool,
    /// Whether the entry point's functions name it, even in code that never runs.
    pub is_named: bool,
    pub is_used: bool,
    /// Whether it is declared in a structure or `cbuffer`, where only attributes give its register.
    pub is_nested: bool,
    pub normalisation: Option<Normalisation>,
    pub channels: Option<u32>,
}

/// `source` is of the same text and options.
pub fn read(container: &[u8], source: &Source, options: &ReadOptions) -> Result<Reading> {
    let container = Container::read(container).or_damaged("the container")?;
    let tag = if options.lines { container::DEBUG_CODE } else { container::CODE };
    let module = container.module(tag)?.or_damaged("the program")?;
    let source = &source.0;

    let mut used = records(&module)?;
    // The program itself has no names unless it is a library.
    if used.iter().any(|record| record.name.is_empty()) {
        let reflection = container.module(container::REFLECTION)?.or_damaged("the reflection")?;
        used.iter_mut().zip(records(&reflection)?).for_each(|(own, named)| own.name = named.name);
    }
    let resources = Resources::new(source, used, options.attributes)?;
    resources.check_namesakes()?;
    let entry = Entry::find(&module, options.entry, options.stage)?;
    let signatures = Signatures::new(&module, &entry, source, options.attributes)?;
    let asks_for_precision = asks_for_precision(source);
    let module = &module;
    translate::translate(&translate::Shader {
        module,
        source,
        entry,
        resources,
        signatures,
        asks_for_precision,
        options,
    })
}

/// From the least, the most and the preferred size, of which those that are not stated are 0.
pub fn wave_size([min, max, preferred]: [u32; 3]) -> WaveSize {
    bake_interface::filled!(WaveSize {
        min,
        max: max.max(min),
        preferred: Some(preferred).filter(|&it| it > 0)
    })
}
