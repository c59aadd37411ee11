//! Building aggregates and taking them apart, which mostly writes no code.

use crate::lower::context::Context;
use crate::lower::prelude::*;

pub fn construct(cx: &Context, inst: &Instruction) -> Result<Values> {
    cx.types.shape(inst.ty())?;
    cx.types.check_flattens(inst.ty())?;
    let (mut values, count) = (Values::new(), cx.types.scalar_count(inst.ty())?);
    for part in inst.ids() {
        values.extend_from_slice(cx.scalars(part)?);
    }
    if inst.class.opname.ends_with("ReplicateEXT") {
        values = values.iter().copied().cycle().take(count).collect();
    }
    if values.len() != count {
        return internal(format!("%{} has the wrong number of parts", inst.id()?.0));
    }
    Ok(values)
}

pub fn extract_or_insert(cx: &Context, inst: &Instruction) -> Result<Values> {
    let at = usize::from(inst.op() == Op::CompositeInsert);
    let whole = cx.scalars(inst.id_at(at))?;
    let (mut ty, mut start) = (cx.type_of(inst.id_at(at))?, 0);
    for step in at + 1..inst.operands.len() {
        let (part, before) = cx.types.part(ty, inst.literal_at(step)?)?;
        (ty, start) = (part, start + before);
    }
    let range = start..start + cx.types.scalar_count(ty)?;
    let Some(part) = whole.get(range.clone()) else {
        // A specialisation constant can shorten an array under a constant index.
        return if at == 0 { cx.zero(ty) } else { Ok(whole.into()) };
    };
    if at == 0 {
        return Ok(part.into());
    }
    Ok([&whole[..range.start], cx.scalars(inst.id_at(0))?, &whole[range.end..]].concat().into())
}

pub fn swizzle(cx: &Context, inst: &Instruction) -> Result<Values> {
    let code = cx.code;
    let (vector, second) = (cx.scalars(inst.id_at(0))?, cx.scalars(inst.id_at(1))?);
    Ok(match inst.op() {
        Op::VectorExtractDynamic => smallvec![code.pick(second[0], vector)],
        Op::VectorInsertDynamic => {
            let index = cx.scalar(inst.id_at(2))?;
            let replace = |(at, &old)| code.select(code.equals(index, at), second[0], old);
            (0..).zip(vector).map(replace).collect()
        }
        _ => {
            let chosen = |at| vector.iter().chain(second).nth(at as usize).unwrap_or(&vector[0]);
            (2..inst.operands.len())
                .map(|at| Ok(*chosen(inst.literal_at(at)?)))
                .collect::<Result<_>>()?
        }
    })
}
