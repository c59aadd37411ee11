//! Hull shaders. SPIR-V has one function, which runs once for each control point and may wait at
//! barriers. Direct3D has one function for a control point, and then one for the whole patch.
//!
//! The patch function runs every invocation in turn, from barrier to barrier, each with a constant
//! `gl_InvocationID`, and stores only the patch's outputs. Clean-up keeps only the code that those
//! depend on, so `if (gl_InvocationID == 0) { … }` is left once. When the control points are final,
//! the function reads them from Direct3D.
//!
//! The control point function runs its own invocation up to the first barrier. If a control point
//! is written later than that, it too runs every invocation.
//!
//! Some code thus runs in both. Its writes to resources are kept in the control point function,
//! or in the patch function in the fallback form.

use std::ops::Range;

use super::EntryPoint;
use crate::lower::Form;
use crate::lower::body::{Lowering, Position};
use crate::lower::context::{Context, Item, Items, MemoryPlace, Place, Pointer};
use crate::lower::prelude::*;
use crate::lower::signatures::{interface, point_array};

/// What both functions need to know about the SPIR-V function.
struct Plan {
    /// Span `n` ends at barrier `n`.
    barriers: Vec<Position>,
    /// How many spans it takes for the control points to be final.
    point_spans: usize,
    /// The outputs with an element for each control point: variable, type and the element's type.
    point_outputs: Vec<(Id, TypeId, TypeId)>,
    patch_outputs: Vec<Id>,
    /// The items before any code is lowered, from which each invocation starts.
    constants: Items,
}

pub fn hull_shader(lowering: &mut Lowering) -> Result<EntryPoint> {
    let (code, name) = (lowering.cx.code, lowering.cx.entry_name);
    let plan = plan(&lowering.cx)?;
    let count = || code.module().value_count();

    let start = count();
    control_point_function(lowering, &plan)?;
    let point_values = start..count();
    let points = code.finish_function(name.into(), Vec::new());

    let start = count();
    let mut invocations = start_invocations(lowering, &plan)?;
    run_spans(lowering, &plan, 0..plan.point_spans, &mut invocations)?;
    let is_direct = lowering.form == Form::Direct && plan.point_spans == 1;
    let repeated = if is_direct { start..count() } else { point_values };
    for &(variable, ty, _) in &plan.point_outputs {
        let place = lowering.signatures.input_place(&lowering.cx, variable, ty)?;
        let finished = Item::Pointer(Pointer { ty, place });
        for items in &mut invocations {
            items.entry(variable).and_modify(|(_, item)| *item = finished.clone());
        }
    }
    run_spans(lowering, &plan, plan.point_spans..plan.barriers.len() + 1, &mut invocations)?;
    let mut outputs = Vec::new();
    for &variable in &plan.patch_outputs {
        outputs.extend(lowering.read_back_outputs(variable, None)?);
    }
    lowering.signatures.store_patch(&lowering.cx, outputs)?;
    let functions = vec![points, code.finish_function(format!("{name}.patch"), Vec::new())];
    Ok(EntryPoint { functions, repeated, ..EntryPoint::default() })
}

fn plan(cx: &Context) -> Result<Plan> {
    let (mut point_outputs, mut patch_outputs) = (Vec::new(), Vec::new());
    for (variable, ty) in interface(cx, StorageClass::Output)? {
        match point_array(cx, variable, ty)? {
            Some((element, _)) => point_outputs.push((variable, ty, element)),
            None => patch_outputs.push(variable),
        }
    }
    let mut pointers: FxHashSet<_> = point_outputs.iter().map(|output| output.0).collect();
    let (mut barriers, mut last_store) = (Vec::new(), None);
    for (block, instructions) in cx.blocks.iter().enumerate() {
        for (at, inst) in instructions.instructions.iter().enumerate() {
            match inst.op() {
                Op::ControlBarrier => barriers.push((block, at)),
                _ if !inst.ids().any(|id| pointers.contains(&id)) => {}
                Op::Load => {}
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                    pointers.insert(inst.id()?);
                }
                _ => last_store = Some((block, at)),
            }
        }
    }
    // A barrier dominates the code that runs after it, so module order is execution order here.
    let point_spans = 1 + barriers.iter().filter(|&&it| Some(it) < last_store).count();
    let constants = cx.items().clone();
    Ok(Plan { barriers, point_spans, point_outputs, patch_outputs, constants })
}

fn control_point_function(lowering: &mut Lowering, plan: &Plan) -> Result<()> {
    if plan.point_spans > 1 {
        let mut invocations = start_invocations(lowering, plan)?;
        run_spans(lowering, plan, 0..plan.point_spans, &mut invocations)?;
    } else {
        // Before a barrier, only an invocation's own control point has a defined value.
        for &(variable, ty, element) in &plan.point_outputs {
            let one = lowering.memory.allocate(&lowering.cx, variable, element, false)?;
            let place = Place::Memory(MemoryPlace { ignores_index: true, ..one });
            let declaration = lowering.cx.spirv.global(variable).ok_or(Missing("a variable"))?;
            let pointer = Pointer { ty, place };
            lowering.initialise(declaration, &pointer)?;
            lowering.cx.define(declaration, Item::Pointer(pointer))?;
        }
        let end = plan.barriers.first().copied();
        lowering.span((0, 0), end, &plan.barriers, &mut |_, inst| refuse(inst))?;
    }
    let own = lowering.cx.code.call(Intrinsic::ControlPointId, Type::I32, &[]);
    for &(variable, ..) in &plan.point_outputs {
        let outputs = lowering.read_back_outputs(variable, Some(own))?;
        lowering.signatures.store_control_point(&lowering.cx, outputs)?;
    }
    Ok(())
}

/// The invocations share the outputs. Each sets up any other variable for itself.
fn start_invocations(lowering: &mut Lowering, plan: &Plan) -> Result<Vec<Items>> {
    lowering.cx.swap_items(&mut plan.constants.clone());
    for (variable, _) in interface(&lowering.cx, StorageClass::Output)? {
        lowering.pointer(variable)?;
    }
    let count = lowering.cx.stage.tessellation().map_or(0, |it| it.output_points);
    Ok(vec![lowering.cx.items().clone(); count as usize])
}

fn run_spans(
    lowering: &mut Lowering,
    plan: &Plan,
    spans: Range<usize>,
    invocations: &mut [Items],
) -> Result<()> {
    for span in spans {
        let before = span.checked_sub(1).map(|at| plan.barriers[at]);
        let from = before.map_or((0, 0), |(block, at)| (block, at + 1));
        let to = plan.barriers.get(span).copied();
        for (invocation, items) in (0..).zip(&mut *invocations) {
            lowering.signatures.invocation = Some(invocation);
            lowering.cx.swap_items(items);
            lowering.span(from, to, &plan.barriers, &mut |_, inst| refuse(inst))?;
            lowering.cx.swap_items(items);
        }
    }
    Ok(())
}
