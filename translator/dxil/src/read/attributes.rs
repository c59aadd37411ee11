//! What a source says that DXIL leaves out. The caller takes it from DXC's syntax tree.

use bake_interface::Register;
use rspirv::spirv::ImageFormat;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    /// Every `cbuffer`, `tbuffer` and uniform global, in order.
    pub globals: Vec<GlobalAttributes>,
    pub varyings: Vec<VaryingAttributes>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GlobalAttributes {
    pub name: String,
    /// Whether it is a `cbuffer` or `tbuffer`.
    pub is_block: bool,
    /// A structure of resources may have one of each class.
    pub registers: Vec<Register>,
    pub binding: Option<u32>,
    pub set: Option<u32>,
    pub counter_binding: Option<u32>,
    pub format: Option<ImageFormat>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Bound,
    PushConstants,
    ShaderRecord,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VaryingAttributes {
    /// The structure, with its namespaces, or the function.
    pub owner: String,
    /// As written.
    pub semantic: String,
    /// Whether it is an output. A field and an `inout` parameter can be either.
    pub is_output: Option<bool>,
    pub location: Option<u32>,
    pub blend_index: Option<u32>,
    pub is_point_size: bool,
}

impl Attributes {
    /// Namespaces may share a name, so `nth` says which global of that name is meant.
    pub(super) fn global(&self, name: &str, is_block: bool, nth: usize) -> GlobalAttributes {
        let mut namesakes =
            self.globals.iter().filter(|it| it.name == name && it.is_block == is_block);
        namesakes.nth(nth).cloned().unwrap_or_default()
    }
}
