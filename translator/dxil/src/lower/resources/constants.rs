//! Loads from constant buffers, which are read in rows of 16 bytes.

use crate::lower::context::{Offset, ScalarExt, Sign};
use crate::lower::math::{field, from_low_bits};
use crate::lower::prelude::*;

const ROW_SIZE: u32 = 16;

pub struct ConstantReader<'a> {
    pub code: &'a Builder,
    pub handle: Value,
    /// The size in bytes of root constants. Direct3D 12 refuses to read those at a computed row.
    pub root_size: Option<u32>,
    /// The row that was read last, with its type, which saves reading it again.
    pub last_row: Option<(Offset, Type, Value)>,
}

impl ConstantReader<'_> {
    pub fn load(&mut self, offset: &Offset, scalar: Scalar) -> Value {
        match self.root_size.filter(|_| !offset.terms.is_empty()) {
            Some(size) => self.pick(offset, scalar, size),
            None => self.load_at(offset, scalar),
        }
    }

    /// Reads every place that the offset may have, and selects one.
    fn pick(&mut self, offset: &Offset, scalar: Scalar, size: u32) -> Value {
        let code = self.code;
        let wanted = offset.value(code);
        let mut picked = code.scalar(scalar.in_code(), 0);
        for (index, byte) in offset.candidates(size.saturating_sub(scalar.size())).enumerate() {
            let value = self.load_at(&Offset::default().plus(byte), scalar);
            picked = match index {
                0 => value,
                _ => code.select(code.equals(wanted, byte), value, picked),
            };
        }
        picked
    }

    fn load_at(&mut self, offset: &Offset, scalar: Scalar) -> Value {
        let (code, handle, ty) = (self.code, self.handle, scalar.in_code());
        let lane_bytes = ty.bits() / 8;
        let load = |row| code.call(Intrinsic::ConstantBufferLoad, ty, &[handle, row]);
        let (row, within) = offset.divide(ROW_SIZE);
        let (lane, byte) = if within.terms.is_empty() {
            let loaded = match &self.last_row {
                Some((last, last_type, loaded)) if *last == row && *last_type == ty => *loaded,
                _ => load(row.value(code)),
            };
            self.last_row = Some((row, ty, loaded));
            let byte = within.constant as u32;
            (code.extract(loaded, byte / lane_bytes), code.int(byte))
        } else {
            let byte = offset.value(code);
            let loaded = load(code.shift_right(byte, code.int(4)));
            let lanes: Values =
                (0..ROW_SIZE / lane_bytes).map(|at| code.extract(loaded, at)).collect();
            let lane =
                field(code, Sign::Unsigned, byte, lane_bytes.ilog2(), 4 - lane_bytes.ilog2());
            (code.pick(lane, &lanes), byte)
        };
        if scalar.bits() != 8 {
            return lane;
        }
        let shift = code.shift_left(code.and(byte, code.int(3)), code.int(3));
        from_low_bits(code, code.shift_right(lane, shift), scalar)
    }
}
