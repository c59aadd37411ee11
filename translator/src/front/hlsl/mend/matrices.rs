//! Gives a matrix among a vertex shader's inputs Direct3D's orientation.
//!
//! ```text
//! column_major float3x4 m : M     Direct3D: M0 to M3 are its columns     DXC's SPIR-V: three rows
//! ```
//!
//! Such an input is declared transposed, and each load of it transposes it back.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::diagnostic::Result;
use crate::front::hlsl::declarations::{Declaration, Declarations};
use crate::front::tokens::tokens;
use crate::spirv::{Code, HasId, Id, Inst, Shape, Spirv, TypeId, ids, literal, rewrite};

/// The semantics, in capitals, of the entry point's matrix inputs that are column-major.
pub(super) fn column_major_inputs(
    text: &str,
    declarations: &Declarations,
    function: &Declaration,
    arguments: &[String],
) -> HashSet<String> {
    let last_flag =
        arguments.iter().rev().find_map(|argument| argument.get(1..)?.strip_prefix("Zp"));
    let all: Vec<_> = tokens(text).collect();
    let pragmas = all.windows(4).filter(|it| [it[0].text, it[1].text] == ["pragma", "pack_matrix"]);
    let pragmas: Vec<_> = pragmas.map(|it| (it[0].start, it[3].text == "row_major")).collect();
    let is_column_major = |declaration: &Declaration| {
        let ty = declarations.full_type(declaration);
        let pragma = pragmas.iter().rfind(|&&(start, _)| start < declaration.name.start);
        let by_rows = pragma.map_or(last_flag == Some("r"), |&(_, by_rows)| by_rows);
        ty.iter().any(|word| is_matrix(word))
            && (ty.contains(&"column_major") || !by_rows && !ty.contains(&"row_major"))
    };
    let mut pending: Vec<_> =
        function.members.iter().filter(|it| !it.ty.contains(&"out")).collect();
    let (mut seen, mut found) = (HashSet::new(), HashSet::new());
    while let Some(declaration) = pending.pop() {
        if seen.insert(declaration.name.start) {
            pending.extend(declaration.members.iter().chain(declarations.structures(declaration)));
            let semantic = declaration.semantic.filter(|_| is_column_major(declaration));
            found.extend(semantic.map(str::to_ascii_uppercase));
        }
    }
    found
}

fn is_matrix(word: &str) -> bool {
    word == "matrix" || matches!(word.as_bytes(), [_, .., b'2'..=b'4', b'x', b'2'..=b'4'])
}

/// `located` are the inputs whose locations the source states. The others close up or make room.
pub(super) fn transpose_inputs(
    spirv: &mut Spirv,
    wanted: &HashSet<String>,
    semantics: &BTreeMap<Id, String>,
    located: &[Id],
) -> Result<()> {
    let is_input = |spirv: &Spirv, variable| spirv.class_of(variable) == Some(StorageClass::Input);
    // With the types that the code expects.
    let mut transposed = BTreeMap::new();
    for (&variable, semantic) in semantics {
        let old = spirv.content_type(variable)?;
        if !is_input(spirv, variable) || !wanted.contains(&semantic.to_ascii_uppercase()) {
            continue;
        }
        let Some(new) = transposed_type(spirv, old) else { continue };
        spirv.set_content_type(variable, new);
        transposed.insert(variable, old);
        let own = spirv.number(variable, Decoration::Location);
        let (before, after) = (locations(spirv, old), locations(spirv, new));
        for &other in semantics.keys().filter(|other| !located.contains(other)) {
            let location = spirv.number(other, Decoration::Location);
            if let Some(location) = location.filter(|_| location > own && is_input(spirv, other)) {
                let moved = (location + after).saturating_sub(before);
                spirv.decorate(other, Decoration::Location, &[literal(moved)]);
            }
        }
    }
    // glslang also reads parts of an input, which then come from a private copy.
    let (mut copies, mut into_copies) = (BTreeMap::new(), HashSet::new());
    rewrite(spirv, |code, mut inst| {
        let Ok(base) = inst.id_at(0) else { return Ok(Some(inst)) };
        if let Some(&old) = transposed.get(&base) {
            let ty = code.spirv.content_type(base)?;
            let loaded = code.load(ty, base);
            let value = transpose(code, loaded, ty, old);
            if inst.op() == Op::Load {
                code.define_last_as(inst.id()?);
                return Ok(None);
            }
            let add_copy = || code.spirv.add_variable(StorageClass::Private, old, "transposed");
            let copy = *copies.entry(base).or_insert_with(add_copy);
            code.effect(Op::Store, ids([copy, value]));
            inst.operands[0] = Operand::from(copy);
        } else if !into_copies.contains(&base) {
            return Ok(Some(inst));
        }
        if let Shape::Pointer { pointee, .. } = code.spirv.shape(inst.ty()) {
            inst.result_type = Some(code.spirv.pointer_type(StorageClass::Private, pointee).0);
            into_copies.insert(inst.id()?);
        }
        Ok(Some(inst))
    })?;
    // From SPIR-V 1.4, an entry point lists every variable that it uses.
    if spirv.version() >= (1, 4) {
        let listed: Vec<_> = spirv.interface().chain(copies.into_values()).collect();
        spirv.set_interface(listed);
    }
    Ok(())
}

/// The element type and length of a vector, matrix or array.
fn parts(spirv: &Spirv, ty: TypeId) -> Option<(TypeId, u32)> {
    spirv.shape(ty).elements().and_then(|(part, count)| Some((part, count?)))
}

fn locations(spirv: &Spirv, ty: TypeId) -> u32 {
    match parts(spirv, ty).filter(|_| !matches!(spirv.shape(ty), Shape::Vector { .. })) {
        Some((part, count)) => count.saturating_mul(locations(spirv, part)),
        None => 1,
    }
}

/// A matrix of integers is an array of vectors in SPIR-V.
fn transposed_type(spirv: &mut Spirv, ty: TypeId) -> Option<TypeId> {
    let (part, count) = parts(spirv, ty)?;
    let (part, count) = match spirv.shape(part) {
        Shape::Vector { element, length } => (spirv.vector_type(element, count), length),
        _ => (transposed_type(spirv, part)?, count),
    };
    if let Shape::Matrix { .. } = spirv.shape(ty) {
        return Some(spirv.find_or_add_type(Op::TypeMatrix, vec![part.into(), literal(count)]));
    }
    Some(spirv.array_type(part, count))
}

fn transpose(code: &mut Code, value: Id, from: TypeId, to: TypeId) -> Id {
    let (Some((old, old_count)), Some((new, count))) =
        (parts(code.spirv, from), parts(code.spirv, to))
    else {
        return value;
    };
    let olds: Vec<_> = (0..old_count).map(|at| code.extract(old, value, at)).collect();
    let news: Vec<_> = match code.spirv.shape(new) {
        Shape::Vector { element, .. } => {
            let across = |at| {
                let scalars: Vec<_> =
                    olds.iter().map(|&it| code.extract(element, it, at)).collect();
                code.value(Op::CompositeConstruct, new, ids(scalars))
            };
            (0..count).map(across).collect()
        }
        _ => olds.iter().map(|&it| transpose(code, it, old, new)).collect(),
    };
    code.value(Op::CompositeConstruct, to, ids(news))
}
