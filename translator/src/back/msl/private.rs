//! Turns inputs and outputs into private variables, so that a pass can fill them or copy them out.

use rspirv::spirv::StorageClass;

use crate::diagnostic::Result;
use crate::passes::retype::change_class;
use crate::spirv::{Id, Inst, Lookup, Spirv};

/// The variables keep their ids and names, and lose their decorations.
pub fn make_private(spirv: &mut Spirv, variables: &[Id]) -> Result<()> {
    spirv.set_interface(Vec::from_iter(spirv.interface().filter(|id| !variables.contains(id))));
    spirv.edit(|module| module.annotations.retain(|inst| !inst.id_at(0).is_in(variables)));
    change_class(spirv, variables, StorageClass::Private)
}
