//! Leaves one entry point, and the functions that it calls.

use std::collections::{HashMap, HashSet};

use bake_interface::Stage;
use rspirv::dr::Operand;
use rspirv::spirv::{ExecutionModel, Op};

use crate::diagnostic::Result;
use crate::spirv::{Inst, Spirv};
use crate::{Diagnostic, Entry};

pub fn run(spirv: &mut Spirv, entry: &Entry) -> Result<()> {
    let module = &mut spirv.module;
    module.entry_points.retain(|inst| {
        let stage = match inst.operands.first() {
            Some(&Operand::ExecutionModel(model)) => stage_of(model),
            _ => None,
        };
        stage == Some(entry.stage) && inst.string_at(2) == entry.name
    });
    let Some(function) = module.entry_points.first().map(|inst| inst.id_at(1)) else {
        let Entry { name, stage } = entry;
        return Err(Diagnostic::error(format!("there is no {stage} entry point `{name}`")).into());
    };
    module.execution_modes.retain(|mode| mode.id_at(0) == function);

    let by_id: HashMap<_, _> = module.functions.iter().map(|f| (f.def_id(), f)).collect();
    let mut called = HashSet::new();
    let mut pending = vec![Some(function)];
    while let Some(id) = pending.pop() {
        if called.insert(id)
            && let Some(function) = by_id.get(&id)
        {
            let calls = function.all_inst_iter().filter(|inst| inst.op() == Op::FunctionCall);
            pending.extend(calls.map(|call| Some(call.id_at(0))));
        }
    }
    module.functions.retain(|function| called.contains(&function.def_id()));
    Ok(())
}

pub fn stage_of(model: ExecutionModel) -> Option<Stage> {
    Some(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::TessellationControl => Stage::TessControl,
        ExecutionModel::TessellationEvaluation => Stage::TessEval,
        ExecutionModel::TaskEXT | ExecutionModel::TaskNV => Stage::Task,
        ExecutionModel::MeshEXT | ExecutionModel::MeshNV => Stage::Mesh,
        ExecutionModel::RayGenerationKHR => Stage::RayGen,
        ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
        ExecutionModel::AnyHitKHR => Stage::AnyHit,
        ExecutionModel::MissKHR => Stage::Miss,
        ExecutionModel::IntersectionKHR => Stage::Intersection,
        ExecutionModel::CallableKHR => Stage::Callable,
        ExecutionModel::Kernel => return None,
    })
}
