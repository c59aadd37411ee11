//! Gives relaxed arithmetic Direct3D's minimum precision.

use super::Program;
use crate::llvm::{narrow_relaxed, optimise};

impl Program {
    /// DXIL spells a minimum precision as a half. So a shader that has true 16-bit values has none.
    pub fn use_minimum_precision(&mut self) {
        if !self.instructions().any(|(_, it)| it.relaxed) || self.has_16_bit_values() {
            return;
        }
        for function in &mut self.functions {
            if narrow_relaxed(&mut self.module, function) {
                optimise(&mut self.module, function);
                self.has_minimum_precision = true;
            }
        }
    }

    fn has_16_bit_values(&self) -> bool {
        let values =
            self.instructions().flat_map(|(own, it)| it.operands.iter().copied().chain([own]));
        let mut types = values.map(|value| self.module.type_of(value));
        self.has_narrow_interface() || types.any(|ty| ty.bits() == 16)
    }

    /// Whether a payload or a signature has 16-bit values.
    pub(super) fn has_narrow_interface(&self) -> bool {
        let signatures = [&self.inputs, &self.outputs, &self.patch].into_iter();
        let mut elements = signatures.flat_map(|it| &it.elements);
        self.has_narrow_payload || elements.any(|element| element.ty.in_code().bits() == 16)
    }
}
