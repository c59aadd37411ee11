//! A stage's inputs and outputs, and the size of its workgroup.

use std::collections::BTreeMap;

use bake_interface::{Stage, Type, Varying};
use hashbrown::HashSet;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};

use super::filled;
use super::types::Types;
use crate::diagnostic::Result;
use crate::meaning::Meaning;
use crate::spirv::{HasId, Id, Inst, Missing, Shape, Spirv, TypeId};

/// The entry point's variables of `class`, with each member of a block apart.
pub fn varyings_by_variable(
    spirv: &Spirv,
    (meaning, stage): (Meaning, Stage),
    semantics: &BTreeMap<Id, String>,
    class: StorageClass,
) -> Result<Vec<(Id, Varying)>> {
    let types = Types { spirv, meaning, booleans: &[] };
    let mut found = Vec::new();
    for variable in spirv.interface_in(class) {
        let content = spirv.content_type(variable);
        let per_vertex = is_per_vertex(spirv, stage, variable);
        let ty = match spirv.shape(content) {
            Shape::Array { element, .. } if per_vertex => element,
            _ => content?,
        };
        let name = spirv.name(variable);
        // DXC puts these prefixes before the source's names.
        let name = name.strip_prefix("in.var.").or(name.strip_prefix("out.var.")).unwrap_or(name);
        let whole = filled!(Varying {
            name: name.into(),
            location: spirv.number(variable, Decoration::Location),
            component: spirv.number(variable, Decoration::Component).unwrap_or(0),
            blend_index: spirv.number(variable, Decoration::Index).unwrap_or(0),
            builtin: spirv.builtin(variable).map(builtin_name),
            semantic: semantics.get(&variable).map(|semantic| with_index(semantic)),
            patch: is_patch(spirv, variable),
            ty: types.describe(ty, None)?,
        });
        match whole.ty {
            Type::Struct(_) if spirv.has(ty, Decoration::Block) => {
                let touched = touched_members(spirv, variable, usize::from(ty != content?));
                let members = members(spirv, ty, whole, touched.as_ref());
                found.extend(members.into_iter().map(|member| (variable, member)));
            }
            _ => found.push((variable, whole)),
        }
    }
    found.sort_by_key(|(_, each)| {
        (each.builtin.clone(), each.location, each.component, each.blend_index)
    });
    Ok(found)
}

fn builtin_name(builtin: BuiltIn) -> String {
    format!("{builtin:?}")
}

/// `NORMAL` is `NORMAL0`.
fn with_index(semantic: &str) -> String {
    let has_index = semantic.ends_with(|last: char| last.is_ascii_digit());
    format!("{semantic}{}", if has_index { "" } else { "0" })
}

pub fn is_patch(spirv: &Spirv, variable: Id) -> bool {
    let block = spirv.innermost(spirv.content_type(variable));
    matches!(spirv.builtin(variable), Some(BuiltIn::TessLevelInner | BuiltIn::TessLevelOuter))
        || spirv.has(variable, Decoration::Patch)
        || spirv.has((block, 0), Decoration::Patch)
}

/// Whether the variable's outer array has an element for each vertex or primitive.
fn is_per_vertex(spirv: &Spirv, stage: Stage, variable: Id) -> bool {
    let is_input = spirv.class_of(variable) == Some(StorageClass::Input);
    let is_patch = is_patch(spirv, variable);
    match stage {
        Stage::TessControl => !is_patch,
        Stage::TessEval | Stage::Geometry => is_input && !is_patch,
        Stage::Mesh => !is_input,
        _ => spirv.has(variable, Decoration::PerVertexKHR),
    }
}

/// The members of a block that the code reaches, or `None` if it may reach any.
pub fn touched_members(spirv: &Spirv, variable: Id, arrays: usize) -> Option<HashSet<u64>> {
    let users = spirv.body().filter(|inst| inst.ids().any(|id| id == variable));
    users.map(|it| spirv.value(it.id_at(1 + arrays)).filter(|_| it.is_access_chain())).collect()
}

fn members(
    spirv: &Spirv,
    ty: TypeId,
    whole: Varying,
    touched: Option<&HashSet<u64>>,
) -> Vec<Varying> {
    let Type::Struct(block) = whole.ty else { return Vec::new() };
    let mut next = whole.location;
    let mut found = Vec::new();
    for (member, index) in block.members.into_iter().zip(0_u32..) {
        let builtin = spirv.builtin((ty, index)).map(builtin_name);
        // `gl_PerVertex` declares every built-in, so only those that the code uses are listed.
        if builtin.is_some() && touched.is_some_and(|it| !it.contains(&u64::from(index))) {
            continue;
        }
        let location = spirv.number((ty, index), Decoration::Location).or(next);
        next = location.map(|first| first.saturating_add(locations(&member.ty)));
        found.push(filled!(Varying {
            name: match (&builtin, whole.name.as_str()) {
                (Some(_), _) | (_, "") => member.name,
                (_, block) => format!("{block}.{}", member.name),
            },
            location,
            component: spirv.number((ty, index), Decoration::Component).unwrap_or(0),
            builtin,
            patch: whole.patch,
            ty: member.ty,
        }));
    }
    found
}

/// How many locations a varying of this type takes.
pub fn locations(ty: &Type) -> u32 {
    let vector = |bytes: u32| bytes.div_ceil(16);
    match ty {
        Type::Matrix { scalar, rows, columns, row_major, .. } => match row_major {
            true => rows * vector(scalar.size() * columns),
            false => columns * vector(scalar.size() * rows),
        },
        Type::Array { element, length, .. } => {
            locations(element).saturating_mul(length.unwrap_or(1))
        }
        Type::Struct(block) => {
            block.members.iter().fold(0, |sum, member| sum.saturating_add(locations(&member.ty)))
        }
        other => vector(other.size()),
    }
}

/// The workgroup's size, with specialisation constants at their defaults.
pub fn workgroup_size(spirv: &Spirv) -> Option<[u32; 3]> {
    let from_ids =
        |ids: [Result<Id, Missing>; 3]| ids.map(|id| spirv.value(id).unwrap_or(1) as u32);
    let mut globals = spirv.types_global_values.iter();
    let constant = globals.find(|inst| spirv.builtin(inst.id()) == Some(BuiltIn::WorkgroupSize));
    // The built-in overrides the modes.
    if let Some(constant) = constant {
        return Some(from_ids([0, 1, 2].map(|at| constant.id_at(at))));
    }
    if let Some(mode) = spirv.mode(ExecutionMode::LocalSizeId) {
        return Some(from_ids([2, 3, 4].map(|at| mode.id_at(at))));
    }
    let mode = spirv.mode(ExecutionMode::LocalSize)?;
    Some([mode.literal_at(2).ok()?, mode.literal_at(3).ok()?, mode.literal_at(4).ok()?])
}
