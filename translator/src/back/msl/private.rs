//! Turns inputs and outputs into private variables, so that a pass can fill them or copy them out.

use hashbrown::HashSet;
use rspirv::dr::Operand;
use rspirv::spirv::{Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Lookup, Spirv, rewrite};

/// The variables keep their ids and names, and lose their decorations.
pub fn make_private(spirv: &mut Spirv, variables: &[Id]) -> Result<()> {
    spirv.set_interface(Vec::from_iter(spirv.interface().filter(|id| !variables.contains(id))));
    spirv.edit(|module| {
        module.annotations.retain(|inst| !inst.id_at(0).is_in(variables));
        for inst in module.types_global_values.iter_mut().filter(|it| it.id().is_in(variables)) {
            inst.operands[0] = Operand::StorageClass(StorageClass::Private);
        }
    });
    for &variable in variables {
        spirv.set_content_type(variable, spirv.content_type(variable)?);
    }
    let mut pointers: HashSet<Id> = variables.iter().copied().collect();
    rewrite(spirv, |code, mut inst| {
        let derives = inst.is_access_chain() || inst.op() == Op::CopyObject;
        if derives && inst.id_at(0).is_in(&pointers) {
            let pointee = code.spirv.pointee(inst.ty())?;
            inst.result_type = Some(code.spirv.pointer_type(StorageClass::Private, pointee).0);
            pointers.insert(inst.id()?);
        }
        Ok(Some(inst))
    })
}
