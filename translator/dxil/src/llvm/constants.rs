//! Writes a block of constants, for the module or for one function.

use super::bitcode::id;
use super::bitstream::{Bitstream, signed};
use super::constant_codes::*;
use super::ir::{Cast, Constant, Definition, Module, Value};
use super::numbering::Numbering;
use super::types::Type;

const CONSTANT_BLOCK: u64 = 11;

pub fn write_constants(
    stream: &mut Bitstream,
    module: &Module,
    numbering: &Numbering,
    constants: &[Value],
) {
    if constants.is_empty() {
        return;
    }
    stream.block(CONSTANT_BLOCK, |stream| {
        let mut current = Type::VOID;
        for &value in constants {
            let Definition::Constant(constant) = module.definition(value) else { continue };
            let ty = module.type_of(value);
            if std::mem::replace(&mut current, ty) != ty {
                stream.record(SET_TYPE, &[id(ty)]);
            }
            match constant {
                Constant::Undefined => stream.record(UNDEFINED, &[]),
                Constant::Scalar(0) => stream.record(NULL, &[]),
                Constant::Scalar(bits) if ty.is_float() => stream.record(FLOAT, &[*bits]),
                Constant::Scalar(_) => {
                    stream.record(INTEGER, &[signed(module.signed(value).unwrap_or(0))]);
                }
                Constant::Aggregate(parts) => {
                    let parts = parts.iter().map(|&part| numbering.value(part));
                    stream.record(AGGREGATE, &Vec::from_iter(parts));
                }
                Constant::Array(elements) => stream.record(DATA, elements),
                &Constant::Cast(global) => {
                    let (from, global) = (module.type_of(global), numbering.value(global));
                    stream.record(CAST, &[Cast::Bits as u64, id(from), global]);
                }
                Constant::Element(parts) => {
                    let mut fields = vec![id(module.pointee(parts[0]).0)];
                    for &part in parts {
                        fields.extend([id(module.type_of(part)), numbering.value(part)]);
                    }
                    stream.record(ADDRESS_IN_BOUNDS, &fields);
                }
            }
        }
    });
}
