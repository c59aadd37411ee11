//! What every part of the lowering needs: the module, the code builder and the value of each id.
//!
//! DXIL has only scalars, so a value of any type is the list of its scalars, in the order of its
//! members, elements, columns and components. Pointers and descriptors are only descriptions of a
//! place: code is written when one is used. DXIL has no 8-bit integers either, so one is kept
//! zero-extended in 32 bits.

mod layout;
mod operands;
mod pointer;
mod sources;
mod types;

use std::cell::RefCell;

use rspirv::dr::Block;

pub use self::layout::{BufferPlace, Offset};
pub use self::operands::Sign;
pub use self::pointer::{Descriptor, InputPlace, MemoryPlace, Place, Pointer};
pub use self::sources::Sources;
pub use self::types::ScalarExt;
use self::types::{CHOSEN_RESOURCE, Types};
use super::prelude::*;
use crate::shader::Stage;
use crate::{Error, Options};

/// The most values that a shader may grow to, which is far past what a driver would compile.
const MOST_VALUES: usize = 1 << 22;

/// What a SPIR-V id has been translated to.
#[derive(Clone, Debug)]
pub enum Item {
    Scalars(Values),
    Pointer(Pointer),
    /// A pointer that comes from a buffer address, and that address as a 64-bit integer.
    Address(Pointer, Value),
    Descriptor(Descriptor),
    SampledImage {
        image: Descriptor,
        sampler: Descriptor,
    },
    /// A declaration that we cannot translate, which matters only if it is used.
    Refused(Error),
}

/// The type and translation of each id so far. A global variable is added when it is first used.
pub type Items = FxHashMap<Id, (TypeId, Item)>;

pub struct Context<'a> {
    pub spirv: &'a Spirv,
    pub entry_name: &'a str,
    /// The blocks of the entry point's function.
    pub blocks: &'a [Block],
    pub options: &'a Options,
    pub code: &'a Builder,
    pub stage: Stage,
    pub types: Types,
    items: Items,
    non_uniform: FxHashSet<Id>,
    scalars_defined: usize,
    warnings: RefCell<Vec<String>>,
}

impl<'a> Context<'a> {
    pub fn new(
        spirv: &'a Spirv,
        options: &'a Options,
        code: &'a Builder,
        stage: Stage,
    ) -> Result<Self> {
        let is_group =
            |it: &&Instruction| matches!(it.op(), Op::GroupDecorate | Op::GroupMemberDecorate);
        if let Some(group) = spirv.annotations.iter().find(is_group) {
            return refuse(group);
        }
        Ok(Self {
            spirv,
            entry_name: spirv.entry_points[0].string_at(2)?,
            blocks: blocks_of(spirv, spirv.entry_function()?)?,
            options,
            code,
            stage,
            types: Types::default(),
            items: Items::default(),
            non_uniform: FxHashSet::default(),
            scalars_defined: 0,
            warnings: RefCell::default(),
        })
    }

    /// Fails unless the shader model is at least `6.minor`.
    pub fn require(&self, minor: u32, what: &str) -> Result<()> {
        if self.options.shader_model_minor < minor {
            return Err(Error::ShaderModel { what: what.into(), minor });
        }
        Ok(())
    }

    pub fn warn(&self, warning: &str) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.iter().any(|known| known == warning) {
            warnings.push(warning.into());
        }
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings.into_inner()
    }

    /// Records what the result of `inst` has been translated to.
    pub fn define(&mut self, inst: &Instruction, mut item: Item) -> Result<()> {
        use Op::*;
        let id = inst.id()?;
        // Compilers differ in which step from an index to its access they mark `NonUniform`.
        let passes_mark_on =
            matches!(inst.op(), CopyObject | Bitcast | UConvert | SConvert | IAdd | ISub | IMul);
        if self.spirv.has(id, Decoration::NonUniform)
            || passes_mark_on && inst.ids().any(|id| self.non_uniform.contains(&id))
        {
            self.non_uniform.insert(id);
            match &mut item {
                Item::Pointer(pointer) => pointer.mark_non_uniform(),
                Item::Descriptor(descriptor) => descriptor.non_uniform = true,
                Item::SampledImage { image, sampler } => {
                    (image.non_uniform, sampler.non_uniform) = (true, true);
                }
                Item::Scalars(_) | Item::Address(..) | Item::Refused(_) => {}
            }
        }
        if let Item::Scalars(scalars) = &item {
            self.scalars_defined += scalars.len();
        }
        self.items.insert(id, (inst.ty()?, item));
        self.check_size()
    }

    pub fn check_size(&self) -> Result<()> {
        if self.code.module().value_count().max(self.scalars_defined / 16) > MOST_VALUES {
            return unsupported(format!("a shader of more than {MOST_VALUES} instructions"));
        }
        Ok(())
    }

    pub fn is_non_uniform(&self, id: Id) -> bool {
        self.non_uniform.contains(&id)
    }

    pub fn items(&self) -> &Items {
        &self.items
    }

    /// A hull shader lowers the function once for each invocation, and each has its own items.
    pub fn swap_items(&mut self, other: &mut Items) {
        std::mem::swap(&mut self.items, other);
    }

    pub fn item(&self, id: impl Maybe<Id>) -> Result<&Item> {
        let id = id.found()?;
        match self.items.get(&id) {
            Some((_, Item::Refused(error))) => Err(error.clone()),
            Some((_, item)) => Ok(item),
            None if self.spirv.class_of(id).is_some() => unsupported("variable pointers"),
            None => internal(format!("%{} has no value", id.0)),
        }
    }

    pub fn type_of(&self, id: impl Maybe<Id>) -> Result<TypeId, Missing> {
        self.items.get(&id.found()?).map(|&(ty, _)| ty).ok_or(Missing("a typed value"))
    }

    pub fn scalars(&self, id: impl Maybe<Id>) -> Result<&[Value]> {
        match self.item(id)? {
            Item::Scalars(scalars) => Ok(scalars),
            Item::Address(_, number) => Ok(std::slice::from_ref(number)),
            Item::Pointer(_) => unsupported("variable pointers"),
            _ => unsupported(CHOSEN_RESOURCE),
        }
    }

    pub fn scalar(&self, id: impl Maybe<Id>) -> Result<Value> {
        Ok(*self.scalars(id)?.first().ok_or(Missing("a scalar"))?)
    }

    /// The value of an operand that has to be constant.
    pub fn constant(&self, id: impl Maybe<Id>) -> Result<u64> {
        let bits = self.code.bits(self.scalar(id)?);
        bits.map_or_else(|| unsupported("a run-time value where Direct3D needs a constant"), Ok)
    }
}

pub fn blocks_of(spirv: &Spirv, function: Id) -> Result<&[Block]> {
    let function = spirv.functions.iter().find(|it| it.id() == Ok(function));
    Ok(&function.ok_or(Missing("a function"))?.blocks)
}

/// The number that an execution mode such as `OutputVertices` gives.
pub fn mode_number(spirv: &Spirv, mode: ExecutionMode) -> Option<u32> {
    spirv.mode(mode)?.literal_at(2).ok()
}

/// What goes with the first of these execution modes that the entry point has.
pub fn choose<T: Copy>(spirv: &Spirv, choices: &[(ExecutionMode, T)]) -> Option<T> {
    choices.iter().find(|&&(mode, _)| spirv.mode(mode).is_some()).map(|&(_, choice)| choice)
}
