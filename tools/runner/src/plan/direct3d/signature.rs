//! A container's varyings, as the slots that the planner feeds and watches.

use std::ffi::CString;

use bake_d3d12::container::Element;
use bake_interface::{Language, Reflection, Scalar, Type};
use rspirv::spirv::BuiltIn;

use crate::error::{Error, Result, unsupported};
use crate::job::direct3d::Semantic;
use crate::number::Encoding;
use crate::plan::varyings::split_index;
use crate::spirv::{Interface, Slot};

const SV_TARGET: u32 = 64;

/// The built-in that a `D3D_NAME` stands for, where the planner must know it.
fn builtin(system_value: u32) -> Option<BuiltIn> {
    Some(match system_value {
        1 => BuiltIn::Position,
        2 => BuiltIn::ClipDistance,
        3 => BuiltIn::CullDistance,
        4 => BuiltIn::Layer,
        5 => BuiltIn::ViewportIndex,
        7 => BuiltIn::PrimitiveId,
        65 | 67 | 68 => BuiltIn::FragDepth,
        69 => BuiltIn::FragStencilRefEXT,
        _ => return None,
    })
}

/// A slot's name is its semantic, and its location is its row of the signature.
pub fn interface(elements: &[Element]) -> Result<Interface> {
    let mut interface = Interface { slots: Vec::new(), builtins: Vec::new() };
    for element in elements {
        let builtin = builtin(element.system_value);
        let scalar = match element.component_type {
            1 => Scalar::U32,
            2 => Scalar::I32,
            3 => Scalar::F32,
            _ => return unsupported("a varying that is not of 32 bits on Direct3D 12"),
        };
        let slot = Slot {
            name: format!("{}{}", element.semantic, element.index),
            builtin,
            // Distances are one array, of which each index has up to four.
            row: builtin.map_or(0, |_| 4 * element.index),
            location: element.register,
            component: element.mask.trailing_zeros().min(3),
            width: element.mask.count_ones(),
            encoding: scalar.into(),
            stream: element.stream,
            vertices: (builtin == Some(BuiltIn::Position)).then_some(1),
            ..Slot::position()
        };
        match (builtin, element.system_value) {
            (Some(_), _) => interface.builtins.push(slot),
            (None, 0 | SV_TARGET) => interface.slots.push(slot),
            (None, _) => {}
        }
    }
    Ok(interface)
}

/// A vertex shader's attributes, from its reflection alone. Each semantic has a location of its own.
pub fn attributes(reflection: &Reflection) -> (Vec<Slot>, Vec<String>) {
    let (mut slots, mut semantics) = (Vec::new(), Vec::<String>::new());
    for input in reflection.inputs.iter().filter(|input| input.builtin.is_none()) {
        let (name, first) = split_index(input.semantic.as_deref().unwrap_or_default());
        for (index, encoding) in (first..).zip(rows(&input.ty, reflection.language)) {
            let name = format!("{name}{index}");
            let location = semantics.iter().position(|it| *it == name).unwrap_or_else(|| {
                semantics.push(name.clone());
                semantics.len() - 1
            }) as u32;
            let (component, width) = (input.component, 4 - input.component.min(3));
            let plain = Slot { builtin: None, ..Slot::position() };
            slots.push(Slot { name, location, component, width, encoding, ..plain });
        }
    }
    (slots, semantics)
}

/// The numbers in each of the rows that a type takes.
fn rows(ty: &Type, language: Language) -> Vec<Encoding> {
    match *ty {
        Type::Scalar { scalar } | Type::Vector { scalar, .. } => vec![scalar.into()],
        Type::Matrix { scalar, rows, columns, row_major, .. } => {
            let by_rows = row_major && language == Language::Hlsl;
            vec![scalar.into(); if by_rows { rows } else { columns } as usize]
        }
        Type::Array { ref element, length, .. } => {
            rows(element, language).repeat(length.unwrap_or(0) as usize)
        }
        Type::Struct(ref block) => {
            block.members.iter().flat_map(|member| rows(&member.ty, language)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn semantic(text: &str) -> Result<Semantic> {
    let (name, index) = split_index(text);
    let name = CString::new(name).map_err(|_| Error::Input("a semantic has a NUL in it".into()))?;
    Ok(Semantic { name, index })
}
