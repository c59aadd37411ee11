//! The back ends. Each target is a folder with one [`BackEnd`], and the files here are what they
//! share.

mod bindless;
mod dxil;
mod emission;
mod msl;
mod reflection;
mod spirv;

use std::collections::BTreeSet;

use bake_interface::contract::Contract;
use bake_interface::{Heap, HeapKind, Reflection, Stage, Target};

pub use self::dxil::{BUFFERS, PATCH_VERTICES, VERTEX_SEMANTICS};
pub(crate) use self::emission::{Emission, Host, Valid};
pub use self::msl::VERSION as MSL_VERSION;
pub(crate) use self::reflection::heading;
use crate::diagnostic::Result;
use crate::keys::Key;
use crate::link::{LinkRules, Linkage};
use crate::passes::runner::Pass;
use crate::place::{Places, Plan};
use crate::reflect::Declared;
use crate::spirv::Spirv;
use crate::{Artifact, EmitOptions, Optimised, OptimisedModule, Outcome, Version};

const BACK_ENDS: [&dyn BackEnd; Target::ALL.len()] = [&spirv::Vulkan, &dxil::Dxil, &msl::Msl];

pub(crate) fn back_end(target: Target) -> &'static dyn BackEnd {
    let found = BACK_ENDS.into_iter().find(|back_end| back_end.info().target == target);
    found.expect("each target has a back end")
}

/// The target whose code starts with these bytes. Four are enough.
pub fn target_of_code(start: &[u8]) -> Option<Target> {
    let magic = start.first_chunk()?;
    Some(BACK_ENDS.into_iter().find(|back_end| back_end.is_magic(magic))?.info().target)
}

/// What any compiler's code asks of its host, or `None` if the bytes are not a shader's code.
pub fn read_contract(bytes: &[u8]) -> ReadContract {
    target_of_code(bytes).map_or(Ok(None), |target| back_end(target).contract(bytes))
}

/// The error says why, in words that follow the file's name and a colon.
type ReadContract = std::result::Result<Option<Contract>, String>;

/// One target. The methods are in the order in which step 4 calls them.
pub(crate) trait BackEnd {
    fn info(&self) -> &'static TargetInfo;

    /// Whether the target takes the container that DXC wrote.
    fn choose_writer(
        &self,
        _: &Optimised,
        _: &EmitOptions,
        _: Option<&Linkage>,
        _: Reflector,
    ) -> Choice {
        Choice::Bake(None)
    }

    /// The output for a module that bake cannot read, if the target can take that as it is.
    fn pass_through(&self, _: &OptimisedModule, _: &EmitOptions) -> Option<Artifact> {
        None
    }

    /// The version that a shader starts from, if the target's key for it has no default.
    fn usual_version(&self) -> Version {
        Version::default()
    }

    /// Refuses what the target lacks, as far as that shows before any pass has run.
    fn check(&self, _: &Spirv, _: &Declared, _: Stage, _: Version) -> Result<()> {
        Ok(())
    }

    /// The ids of the specialisation constants that the target cannot leave open, and why.
    fn frozen_constants(&self, shader: &Emission) -> (BTreeSet<u32>, &'static str);

    /// Gives bound resources and tables their places. It is not called if a preset fixes those.
    fn place(&self, shader: &Emission) -> Result<Places>;

    /// Applies or checks the chosen places, before they are reflected.
    fn bind(&self, shader: &mut Emission) -> Result<()>;

    /// The heap that holds descriptors of this kind.
    fn heap(&self, plan: &Plan, kind: HeapKind) -> Heap;

    /// The target's own passes. They run after the reflection is made, and may add to it.
    fn passes<'a>(&self) -> Vec<Pass<Emission<'a>>> {
        Vec::new()
    }

    fn write(&self, shader: &mut Emission, valid: Valid) -> Result<Vec<u8>>;

    /// The target's code as text. `with_dxc` calls DXC's disassembler.
    fn disassemble(&self, code: &[u8], _with_dxc: Printer) -> Result<Option<String>> {
        Ok(String::from_utf8(code.into()).ok())
    }

    /// Whether the target's binaries start with these bytes.
    fn is_magic(&self, _: &[u8; 4]) -> bool {
        false
    }

    fn contract(&self, _code: &[u8]) -> ReadContract {
        Ok(None)
    }
}

/// Where an output's code comes from.
pub(crate) enum Choice {
    Dxc(Box<Outcome<Artifact>>),
    /// From the module. A target that DXC could have written says why it did not.
    Bake(Option<dxil::Reason>),
}

/// Runs step 4's passes on a module, and gives the reflection that they make, unless one fails.
pub(crate) type Reflector<'a> = &'a dyn Fn(&OptimisedModule) -> Option<Reflection>;

pub(crate) type Printer<'a> = &'a mut dyn FnMut(&[u8]) -> Result<Option<String>>;

/// What a target can and cannot do.
pub struct TargetInfo {
    target: Target,
    /// The target's name in messages.
    pub label: &'static str,
    /// All the keys of `bake.toml` that the back end reads.
    pub keys: &'static [&'static [Key]],
    /// The key that holds the target's version.
    pub(crate) version: Key,
    /// The systems whose graphics APIs take this target.
    pub systems: &'static [System],
    pub link_rules: LinkRules,
    /// The first version that has descriptor heaps, and what messages call such a version.
    pub(crate) heaps_since: (Version, &'static str),
    pub(crate) has_calls: bool,
    pub(crate) has_debug_printf: bool,
    /// Whether built-ins, signatures and resource views follow Direct3D's rules.
    pub(crate) is_direct3d: bool,
}

impl TargetInfo {
    pub fn of(target: Target) -> &'static Self {
        back_end(target).info()
    }
}

/// The kinds of system that games run on, as far as their graphics APIs differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Windows,
    Apple,
    Other,
}
