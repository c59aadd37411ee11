//! Makes an evaluation shader also write where it ran, and its patch's levels.

use rspirv::dr::{InsertPoint, Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass, Word};

use super::interface;
use super::writer::Writer;
use crate::error::{Error, Result};
use crate::number::Encoding;

/// Adds three outputs of four floats, and gives the first one's location. They hold the coordinates
/// and the primitive id, the outer levels, and the inner levels twice.
pub fn expose_domain_point(module: Module) -> Result<(Module, u32)> {
    let inputs = interface(&module, StorageClass::Input)?.builtins;
    let outputs = interface(&module, StorageClass::Output)?.slots;
    let first = outputs.iter().map(|slot| slot.location + 1).max().unwrap_or(0);
    let missing = || Error::Input("the evaluation shader has no entry point".into());
    let entry = module.entry_points.first().and_then(|it| it.operands.get(1)?.id_ref_any());
    let function =
        module.functions.iter().position(|it| it.def_id() == entry).ok_or_else(missing)?;

    let mut writer = Writer::amend(module);
    writer.code.select_function(Some(function))?;
    writer.code.select_block(Some(0))?;
    // The new code goes after the function's variables, and before the rest.
    let start = &mut writer.code.module_mut().functions[function].blocks[0].instructions;
    let variables = start.iter().rposition(|it| it.class.opcode == Op::Variable);
    let rest = start.split_off(variables.map_or(0, |last| last + 1));

    let float = writer.numbers(Encoding::F32, 1);
    let mut load = |builtin, ty: fn(&mut Writer) -> Word| -> Result<Word> {
        let known = inputs.iter().find(|slot| slot.builtin == Some(builtin));
        let variable = match known {
            Some(slot) => slot.owner.0,
            None => declare(&mut writer, builtin, ty)?,
        };
        let ty = held_by(writer.code.module_ref(), variable).ok_or_else(missing)?;
        Ok(writer.code.load(ty, None, variable, None, [])?)
    };
    let coordinates = load(BuiltIn::TessCoord, |it| it.numbers(Encoding::F32, 3))?;
    let primitive = load(BuiltIn::PrimitiveId, |it| it.numbers(Encoding::U32, 1))?;
    let outer = load(BuiltIn::TessLevelOuter, |it| floats(it, 4))?;
    let inner = load(BuiltIn::TessLevelInner, |it| floats(it, 2))?;

    let mut rows = vec![vec![coordinates, writer.code.convert_u_to_f(float, None, primitive)?]];
    for (levels, indices) in [(outer, [0, 1, 2, 3]), (inner, [0, 1, 0, 1])] {
        let each = indices.map(|index| writer.code.composite_extract(float, None, levels, [index]));
        rows.push(each.into_iter().collect::<std::result::Result<_, _>>()?);
    }
    let vector = writer.numbers(Encoding::F32, 4);
    for (parts, location) in rows.into_iter().zip(first..) {
        let output = writer.global(StorageClass::Output, vector, None)?;
        writer.code.decorate(output, Decoration::Location, [Operand::LiteralBit32(location)]);
        let value = writer.code.composite_construct(vector, None, parts)?;
        writer.code.store(output, value, None, [])?;
    }
    for instruction in rest {
        writer.code.insert_into_block(InsertPoint::End, instruction)?;
    }
    let Writer { code, interface, .. } = writer;
    let mut module = code.module();
    module.entry_points[0].operands.extend(interface.iter().map(|it| Operand::IdRef(it.0)));
    Ok((module, first))
}

fn floats(writer: &mut Writer, count: u32) -> Word {
    let (float, count, array) =
        (writer.numbers(Encoding::F32, 1), writer.uint(count), writer.code.id());
    writer.code.type_array_id(Some(array), float, count)
}

fn declare(writer: &mut Writer, builtin: BuiltIn, ty: fn(&mut Writer) -> Word) -> Result<Word> {
    let ty = ty(writer);
    let variable = writer.global(StorageClass::Input, ty, None)?;
    writer.code.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(builtin)]);
    if matches!(builtin, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner) {
        writer.code.decorate(variable, Decoration::Patch, []);
    }
    Ok(variable)
}

fn held_by(module: &Module, variable: Word) -> Option<Word> {
    let find = |id| module.types_global_values.iter().find(|it| it.result_id == Some(id));
    find(find(variable)?.result_type?)?.operands.get(1)?.id_ref_any()
}
