//! Hull shaders. SPIR-V has one function, which runs once for each control point and may wait at
//! barriers. Direct3D has one function for a control point, and then one for the whole patch.
//!
//! The patch function plays every invocation in turn, from barrier to barrier, with a constant
//! for its number, and stores only the patch's outputs. Clean-up leaves what they come from: of
//! `if (gl_InvocationID == 0) { … }`, one copy. Once the control points are final, it reads them
//! from Direct3D.
//!
//! The control point function runs its own invocation up to the first barrier. If a control point
//! is written later than that, it too plays every invocation.
//!
//! Some code thus runs in both. Its writes to resources are kept in the control point function,
//! or in the patch function in the fallback form.

use std::collections::BTreeMap;
use std::ops::Range;

use rspirv::spirv::{BuiltIn, Op, StorageClass, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Position;
use super::pointer::{Place, Pointer};
use super::source::Inst;
use super::{Form, Item, Lowering, Result};
use crate::llvm::{Function, Intrinsic, Type, Value};
use crate::shader::SystemValue;

#[derive(Default)]
pub struct Hull {
    /// The invocation that is being played.
    pub invocation: Option<u32>,
    pub repeated: Range<usize>,
}

type Items = FxHashMap<Word, (Word, Item)>;

struct Plan {
    /// Span `n` ends at barrier `n`.
    barriers: Vec<Position>,
    /// How many spans it takes for the control points to be final.
    point_spans: usize,
    /// The outputs with an element for each control point: variable, type and the element's type.
    point_outputs: Vec<(Word, Word, Word)>,
    patch_outputs: Vec<(Word, Word)>,
    /// What is known before the function starts.
    constants: Items,
}

impl Lowering<'_> {
    pub fn hull_shader(&mut self) -> Result<Vec<Function>> {
        let (code, name) = (self.code, self.source.entry_name);
        let plan = self.plan()?;
        let count = || code.module().value_count();

        let start = count();
        self.control_point_function(&plan)?;
        let point_values = start..count();
        let points = code.finish_function(name.into(), Vec::new());

        let start = count();
        let mut invocations = self.start_invocations(&plan)?;
        self.play(&plan, 0..plan.point_spans, &mut invocations)?;
        let is_direct = self.form == Form::Direct && plan.point_spans == 1;
        self.hull.repeated = if is_direct { start..count() } else { point_values };
        for &(variable, ty, _) in &plan.point_outputs {
            let finished = Item::Pointer(Pointer { ty, place: self.input_place(variable, ty)? });
            for items in &mut invocations {
                items.entry(variable).and_modify(|(_, item)| *item = finished.clone());
            }
        }
        self.play(&plan, plan.point_spans..plan.barriers.len() + 1, &mut invocations)?;
        self.store_patch(&plan)?;
        Ok(vec![points, code.finish_function(format!("{name}.patch"), Vec::new())])
    }

    fn plan(&self) -> Result<Plan> {
        let (mut point_outputs, mut patch_outputs) = (Vec::new(), Vec::new());
        for (variable, ty) in self.interface(StorageClass::Output)? {
            match self.points(variable, ty)? {
                Some((element, _)) => point_outputs.push((variable, ty, element)),
                None => patch_outputs.push((variable, ty)),
            }
        }
        let mut pointers: FxHashSet<_> = point_outputs.iter().map(|output| output.0).collect();
        let (mut barriers, mut last_store) = (Vec::new(), None);
        for (block, instructions) in self.source.function.blocks.iter().enumerate() {
            for (at, inst) in instructions.instructions.iter().map(Inst).enumerate() {
                match inst.op() {
                    Op::ControlBarrier => barriers.push((block, at)),
                    _ if !inst.ids().any(|id| pointers.contains(&id)) => {}
                    Op::Load => {}
                    Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                        pointers.insert(inst.id());
                    }
                    _ => last_store = Some((block, at)),
                }
            }
        }
        // A barrier dominates all that runs after it, so that comes later in the module too.
        let point_spans = 1 + barriers.iter().filter(|&&it| Some(it) < last_store).count();
        Ok(Plan {
            barriers,
            point_spans,
            point_outputs,
            patch_outputs,
            constants: self.items.clone(),
        })
    }

    fn control_point_function(&mut self, plan: &Plan) -> Result<()> {
        if plan.point_spans > 1 {
            let mut invocations = self.start_invocations(plan)?;
            self.play(plan, 0..plan.point_spans, &mut invocations)?;
        } else {
            // Before a barrier, only an invocation's own control point has a defined value.
            for &(variable, ty, element) in &plan.point_outputs {
                let place =
                    Place::Memory(self.allocate(variable, element, false)?.for_every_index());
                let (pointer, declaration) = (Pointer { ty, place }, self.variables[&variable]);
                if declaration.len() > 1 {
                    let initial = self.scalars(declaration.word(1))?.to_vec();
                    self.store(&pointer, &initial)?;
                }
                self.define(variable, declaration.ty(), Item::Pointer(pointer))?;
            }
            self.span((0, 0), plan.barriers.first().copied(), &plan.barriers)?;
        }
        let own = self.code.call(Intrinsic::ControlPointId, Type::I32, &[]);
        for &(variable, ty, _) in &plan.point_outputs {
            let all = self.pointer(variable)?;
            let point = self.step(all, own)?;
            let (values, written) = (self.load_scalars(&point)?, self.written_scalars(&point)?);
            for ((leaf, value), is_written) in
                self.leaves(variable, ty)?.iter().zip(values).zip(written)
            {
                if is_written && leaf.built_in() == Some(BuiltIn::PointSize) {
                    self.warn("Direct3D's points are one pixel, so gl_PointSize is dropped");
                }
                if let Some(slot) = self.hull_slot(leaf, false)? {
                    self.store_leaf(Intrinsic::StoreOutput, slot, leaf, value);
                }
            }
        }
        Ok(())
    }

    /// The invocations share the outputs. Each sets up any other variable for itself.
    fn start_invocations(&mut self, plan: &Plan) -> Result<Vec<Items>> {
        self.items.clone_from(&plan.constants);
        for (variable, _) in self.interface(StorageClass::Output)? {
            self.pointer(variable)?;
        }
        let count = self.stage.tessellation().map_or(0, |it| it.output_points);
        Ok(vec![self.items.clone(); count as usize])
    }

    fn play(&mut self, plan: &Plan, spans: Range<usize>, invocations: &mut [Items]) -> Result<()> {
        for span in spans {
            let before = span.checked_sub(1).map(|at| plan.barriers[at]);
            let from = before.map_or((0, 0), |(block, at)| (block, at + 1));
            for (invocation, items) in (0..).zip(&mut *invocations) {
                self.hull.invocation = Some(invocation);
                std::mem::swap(&mut self.items, items);
                self.span(from, plan.barriers.get(span).copied(), &plan.barriers)?;
                std::mem::swap(&mut self.items, items);
            }
        }
        Ok(())
    }

    fn store_patch(&mut self, plan: &Plan) -> Result<()> {
        let code = self.code;
        let mut stores = BTreeMap::<_, (_, Value)>::new();
        for &(variable, ty) in &plan.patch_outputs {
            let pointer = self.pointer(variable)?;
            for (leaf, value) in
                self.leaves(variable, ty)?.into_iter().zip(self.load_scalars(&pointer)?)
            {
                stores.extend(self.hull_slot(&leaf, true)?.map(|slot| (slot, (leaf, value))));
            }
        }
        // Every factor must be stored, even if the shader has no variable for it.
        for (id, factor) in (0..).zip(&self.patch.elements) {
            let rows = (0..factor.rows).filter(|_| factor.system_value != SystemValue::None);
            for row in rows.filter(|&row| !stores.contains_key(&[id, row, 0])) {
                let arguments = [code.int(id), code.int(row), code.byte(0), code.float(0.0)];
                code.call(Intrinsic::StorePatchConstant, Type::F32, &arguments);
            }
        }
        for (slot, (leaf, value)) in stores {
            self.store_leaf(Intrinsic::StorePatchConstant, slot, &leaf, value);
        }
        Ok(())
    }
}
