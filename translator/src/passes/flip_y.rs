//! Negates the Y of every position that the stage writes.
//!
//! ```text
//! gl_Position = p;     ->  gl_Position = vec4(p.x, -p.y, p.z, p.w);
//! q = gl_Position.y;   ->  q = -gl_Position.y;
//! ```
//!
//! Reads are negated too, so the shader sees its own values. Doing it at each store serves stages
//! that emit many vertices as well as those that emit one.

use hashbrown::HashMap;
use rspirv::spirv::{BuiltIn, Op, StorageClass};

use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::spirv::{
    About, Code, HasId, Id, Inst, Lookup, Shape, Spirv, TypeId, ids, literal, rewrite,
};

const Y: u32 = 1;

/// A pointer that leads to a position.
#[derive(Clone, Copy)]
enum Path {
    /// To a value of this type: the position, or an array or block that holds it.
    Around(TypeId),
    /// To the component at this index.
    Component(Id),
}

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let mut paths = HashMap::new();
    for variable in spirv.variables_in(StorageClass::Output) {
        let ty = spirv.content_type(variable)?;
        if is_position(spirv, variable) || position_member(spirv, spirv.innermost(ty)?).is_some() {
            if spirv.global(variable).is_some_and(|inst| inst.operands.len() > 1) {
                return Err(unsupported("has an initial value").into());
            }
            paths.insert(variable, Path::Around(ty));
        }
    }
    let non_semantic = spirv.instruction_sets("NonSemantic.");
    rewrite(spirv, |code, mut inst| {
        match (inst.op(), inst.id_at(0).look_up(&paths).copied()) {
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, Some(path)) => {
                let inner =
                    inst.ids().skip(1).try_fold(path, |path, index| step(code.spirv, path, index));
                paths.extend(inst.id().ok().zip(inner));
            }
            (Op::Store, Some(path)) => {
                inst.operands[1] = flipped(code, path, inst.id_at(1)?)?.into()
            }
            (Op::Load, Some(path)) => {
                let stored = code.value(Op::Load, inst.ty()?, inst.operands.clone());
                flipped(code, path, stored)?;
                code.define_last_as(inst.id()?);
                return Ok(None);
            }
            (Op::ExtInst, _) if inst.id_at(0).is_in(&non_semantic) => {}
            (op, _) if inst.ids().any(|id| paths.contains_key(&id)) => {
                return Err(unsupported(&format!("is given to Op{op:?}")).into());
            }
            _ => {}
        }
        Ok(Some(inst))
    })
}

fn unsupported(what: &str) -> Diagnostic {
    Diagnostic::unsupported(format!("`flip_y` cannot follow a position that {what}"))
        .with_help("negate Y in the shader, or give the viewport a negative height")
}

fn is_position(spirv: &Spirv, about: impl Into<About>) -> bool {
    spirv.builtin(about) == Some(BuiltIn::Position)
}

/// The index and type of a structure's position.
fn position_member(spirv: &Spirv, ty: TypeId) -> Option<(u32, TypeId)> {
    let Shape::Struct(members) = spirv.shape(ty) else { return None };
    (0..).zip(members).find(|&(index, _)| is_position(spirv, (ty, index)))
}

/// `None` if the index leads away from Y.
fn step(spirv: &Spirv, path: Path, index: Id) -> Option<Path> {
    let Path::Around(ty) = path else { return None };
    match spirv.shape(ty) {
        Shape::Array { element, .. } => Some(Path::Around(element)),
        Shape::Vector { .. } if spirv.fixed_value(index).is_some_and(|at| at != u64::from(Y)) => {
            None
        }
        Shape::Vector { .. } => Some(Path::Component(index)),
        _ => {
            let (member, ty) = position_member(spirv, ty)?;
            (spirv.value(index) == Some(member.into())).then_some(Path::Around(ty))
        }
    }
}

/// `value`, which is what `path` points at, with every Y negated.
fn flipped(code: &mut Code, path: Path, value: Id) -> Result<Id> {
    let ty = code.type_of(value)?;
    if let Path::Component(index) = path {
        let negated = code.value(Op::FNegate, ty, ids([value]));
        if code.spirv.fixed_value(index).is_some() {
            return Ok(negated);
        }
        let (index, y, boolean) = (code.narrow(index), code.spirv.uint(Y), code.spirv.bool_type());
        let is_y = code.value(Op::IEqual, boolean, ids([index, y]));
        return Ok(code.value(Op::Select, ty, ids([is_y, negated, value])));
    }
    let parts: Vec<(u32, TypeId, Path)> = match code.spirv.shape(ty) {
        Shape::Vector { element, .. } => vec![(Y, element, Path::Component(code.spirv.uint(Y)))],
        Shape::Array { element, length } => {
            (0..length.unwrap_or(0)).map(|at| (at, element, Path::Around(element))).collect()
        }
        _ => {
            let member = position_member(code.spirv, ty);
            Vec::from_iter(member.map(|(at, ty)| (at, ty, Path::Around(ty))))
        }
    };
    parts.into_iter().try_fold(value, |whole, (index, part_type, path)| {
        let part = code.extract(part_type, whole, index);
        let operands = vec![flipped(code, path, part)?.into(), whole.into(), literal(index)];
        Ok(code.value(Op::CompositeInsert, ty, operands))
    })
}
