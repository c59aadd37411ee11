//! Makes each four lanes of a compute shader a square of 2 by 2 threads, as Direct3D's quads are.
//!
//! Vulkan does that only with its feature for derivatives, and Metal never. So a shader that has
//! quad operations and no derivatives works its thread's place in the group out from its lane.
//!
//! ```text
//! LocalInvocationIndex  0 1 2 3 4 5 6 7   ->   0 1 4 5
//!                                              2 3 6 7
//! ```

use hashbrown::HashMap;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, ExecutionMode, Op};

use crate::diagnostic::Result;
use crate::reflect::workgroup_size;
use crate::spirv::{Code, HasId, Id, Inst, Lookup, Missing, Spirv, TypeId, ids, rewrite};

pub fn run(spirv: &mut Spirv) -> Result<()> {
    let mode = ExecutionMode::DerivativeGroupQuadsKHR;
    let takes_derivatives = |name: &str| {
        name.contains("ImplicitLod") || name.starts_with("DPd") || name == "ImageQueryLod"
    };
    if spirv.mode(mode).is_none() || spirv.body().any(|inst| takes_derivatives(inst.class.opname)) {
        return Ok(());
    }
    let size = workgroup_size(spirv).ok_or(Missing("the workgroup's size"))?;
    spirv.edit(|module| {
        module.execution_modes.retain(|it| it.operands.get(1) != Some(&Operand::from(mode)))
    });
    spirv.unrequire(Capability::ComputeDerivativeGroupQuadsKHR);
    spirv.remove_extensions(|name| name.ends_with("_compute_shader_derivatives"));

    use BuiltIn::{GlobalInvocationId, LocalInvocationId, LocalInvocationIndex};
    let moves = |builtin: &BuiltIn| {
        matches!(builtin, GlobalInvocationId | LocalInvocationId | LocalInvocationIndex)
    };
    // Each pointer's built-in, and the component that it points at.
    let whole = |variable| Some((variable, (spirv.builtin(variable).filter(moves)?, None)));
    let mut pointers: HashMap<Id, (BuiltIn, Option<Id>)> =
        spirv.variables().filter_map(whole).collect();
    rewrite(spirv, |code, inst| {
        let Some(&(builtin, component)) = inst.id_at(0).look_up(&pointers) else {
            return Ok(Some(inst));
        };
        if inst.is_access_chain() {
            pointers.insert(inst.id()?, (builtin, Some(inst.id_at(1)?)));
            return Ok(None);
        }
        let (uint, mut place) = (code.spirv.uint_type(), place_in_group(code, size)?);
        let vector = code.spirv.vector_type(uint, 3);
        if builtin == GlobalInvocationId {
            let group = input(code, BuiltIn::WorkgroupId, vector)?;
            for (at, own) in (0..).zip(&mut place) {
                let group = code.extract(uint, group, at);
                let first = code.uint_op_by(Op::IMul, group, size[at as usize]);
                *own = code.uint_op(Op::IAdd, first, *own);
            }
        }
        let mut value = match builtin {
            LocalInvocationIndex => [1, 0].into_iter().fold(place[2], |rows, axis| {
                let before = code.uint_op_by(Op::IMul, rows, size[axis]);
                code.uint_op(Op::IAdd, before, place[axis])
            }),
            _ => code.value(Op::CompositeConstruct, vector, ids(place)),
        };
        if let Some(component) = component {
            value = code.value(Op::VectorExtractDynamic, uint, ids([value, component]));
        }
        as_type(code, value, inst.ty()?)?;
        code.define_last_as(inst.id()?);
        Ok(None)
    })
}

/// A source may declare these built-ins as signed.
fn as_type(code: &mut Code, value: Id, ty: TypeId) -> Result<Id> {
    let op = if code.type_of(value)? == ty { Op::CopyObject } else { Op::Bitcast };
    Ok(code.value(op, ty, ids([value])))
}

fn input(code: &mut Code, builtin: BuiltIn, ty: TypeId) -> Result<Id> {
    let variable = code.spirv.builtin_input(builtin, ty);
    let loaded = code.load(code.spirv.content_type(variable)?, variable);
    as_type(code, loaded, ty)
}

fn place_in_group(code: &mut Code, [width, height, _]: [u32; 3]) -> Result<[Id; 3]> {
    let uint = code.spirv.uint_type();
    let lane = input(code, BuiltIn::LocalInvocationIndex, uint)?;
    let mut part = |from, divisor: u32, modulus: u32| {
        let quotient = code.uint_op_by(Op::UDiv, from, divisor.max(1));
        if modulus == 0 { quotient } else { code.uint_op_by(Op::UMod, quotient, modulus) }
    };
    let quad = [part(lane, 4, width / 2), part(lane, 2 * width, height / 2)];
    let (corner, z) = ([part(lane, 1, 2), part(lane, 2, 2)], part(lane, width * height, 0));
    let [x, y] = [0, 1].map(|axis| {
        let first = code.uint_op_by(Op::IMul, quad[axis], 2);
        code.uint_op(Op::IAdd, first, corner[axis])
    });
    Ok([x, y, z])
}
