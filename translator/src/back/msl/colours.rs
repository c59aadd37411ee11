//! Makes every colour output four wide. Metal refuses a pipeline whose attachment has more channels
//! than the function writes.
//!
//! ```text
//! out vec3 colour;         vec3 colour;  out vec4 wide;
//! colour = c;         ->   colour = c;
//! return;                  wide = vec4(colour, 1);  return;
//! ```

use std::collections::BTreeMap;

use bake_interface::{Scalar, Stage};
use rspirv::spirv::{Decoration, Op, StorageClass};

use super::private::make_private;
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::spirv::{Code, HasId, Id, Inst, Missing, Shape, Spirv, TypeId, ids, literal, rewrite};

/// A scalar or vector inside an output variable.
struct Part {
    variable: Id,
    /// The indices that lead to it.
    path: Vec<u32>,
    location: u32,
    component: u32,
    length: u32,
    number: TypeId,
}

pub fn widen(shader: &mut Emission) -> Result<()> {
    if shader.source.entry.stage != Stage::Fragment {
        return Ok(());
    }
    let spirv = &mut shader.spirv;
    let (mut narrow, mut colours) = (Vec::new(), BTreeMap::<_, Vec<Part>>::new());
    for variable in spirv.interface_in(StorageClass::Output) {
        let Some(location) = spirv.number(variable, Decoration::Location) else { continue };
        let mut parts = Vec::new();
        find_parts(spirv, (variable, location), spirv.content_type(variable)?, &[], &mut parts);
        if parts.iter().any(|part| part.length < 4) {
            narrow.push(variable);
            let blend_index = spirv.number(variable, Decoration::Index).unwrap_or(0);
            for part in parts {
                colours.entry((part.location, blend_index)).or_default().push(part);
            }
        }
    }
    if narrow.is_empty() {
        return Ok(());
    }
    make_private(spirv, &narrow)?;
    let outputs = Vec::from_iter(colours.iter().map(|(&at, parts)| declare(spirv, at, &parts[0])));

    let entry = spirv.entry_function()?;
    let blocks = spirv.functions.iter().flat_map(|it| it.blocks.iter().map(move |b| (it.id(), b)));
    let returns = blocks.filter(|(_, it)| it.instructions.iter().any(|it| it.op() == Op::Return));
    let mut ends_shader = Vec::from_iter(returns.map(|(id, _)| id == Ok(entry))).into_iter();
    rewrite(spirv, |code, inst| {
        if inst.op() == Op::Return && ends_shader.next() == Some(true) {
            for (&output, parts) in outputs.iter().zip(colours.values()) {
                copy_out(code, output, parts)?;
            }
        }
        Ok(Some(inst))
    })?;
    shader.tidy()
}

fn find_parts(spirv: &Spirv, output: (Id, u32), ty: TypeId, path: &[u32], found: &mut Vec<Part>) {
    let (variable, first_location) = output;
    let mut add = |number, length| {
        let location = first_location.saturating_add(found.len() as u32);
        let component = spirv.number(variable, Decoration::Component).unwrap_or(0);
        found.push(Part { variable, path: path.into(), location, component, length, number });
    };
    let inner = match spirv.shape(ty) {
        Shape::Scalar(_) => return add(ty, 1),
        Shape::Vector { element, length } => return add(element, length),
        Shape::Struct(members) => members,
        other => other
            .elements()
            .map_or(Vec::new(), |(element, count)| vec![element; count.unwrap_or(0) as usize]),
    };
    for (ty, index) in inner.into_iter().zip(0..) {
        find_parts(spirv, output, ty, &[path, &[index]].concat(), found);
    }
}

fn declare(spirv: &mut Spirv, (location, blend_index): (u32, u32), first: &Part) -> Id {
    let name = spirv.name(first.variable).to_owned();
    let name = first.path.iter().fold(name, |name, index| format!("{name}_{index}"));
    spirv.require_arithmetic(first.number);
    let ty = spirv.vector_type(first.number, 4);
    let output = spirv.add_variable(StorageClass::Output, ty, &name);
    spirv.decorate(output, Decoration::Location, &[literal(location)]);
    if blend_index > 0 {
        spirv.decorate(output, Decoration::Index, &[literal(blend_index)]);
    }
    spirv.set_interface(Vec::from_iter(spirv.interface().chain([output])));
    output
}

/// The channels that the source lacks are 0, and alpha is 1.
fn copy_out(code: &mut Code, output: Id, parts: &[Part]) -> Result<()> {
    let number = parts[0].number;
    let one = match code.spirv.scalar_of(number) {
        Some(Scalar::F32) => 1.0_f32.to_bits(),
        Some(Scalar::F16) => half::f16::ONE.to_bits().into(),
        _ => 1,
    };
    let mut channels = [0, 0, 0, one].map(|bits| code.spirv.constant(number, bits));
    for part in parts {
        let whole = code.load(code.spirv.content_type(part.variable)?, part.variable);
        for index in 0..part.length {
            let path = part.path.iter().copied().chain((part.length > 1).then_some(index));
            let operands = Vec::from_iter([whole.into()].into_iter().chain(path.map(literal)));
            let mut value = match operands.len() {
                1 => whole,
                _ => code.value(Op::CompositeExtract, part.number, operands),
            };
            // Signed and unsigned components may share a location.
            if part.number != number {
                value = code.value(Op::Bitcast, number, ids([value]));
            }
            let channel = channels.get_mut((part.component + index) as usize);
            *channel.ok_or(Missing("a component below 4"))? = value;
        }
    }
    let colour =
        code.value(Op::CompositeConstruct, code.spirv.content_type(output)?, ids(channels));
    code.effect(Op::Store, ids([output, colour]));
    Ok(())
}
