//! Memory fences, which MSL has from 3.2. Before that there is only
//! `threadgroup_barrier`, which every thread must reach, and which orders memory for no other group.
//!
//! ```text
//! memoryBarrierShared(); barrier();    ->    threadgroup_barrier(…);      from 2.0
//! if (first) memoryBarrier();          ->    atomic_thread_fence(…);      from 3.2
//! ```

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Block, Function, Instruction};
use rspirv::spirv::{Capability, ExecutionModel, MemorySemantics, Op, Scope, StorageClass};

use super::coherent;
use super::version::require;
use crate::Version;
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Lookup, Spirv, effect, ids, label, reachable, rewrite};

const HAS_FENCES: Version = Version(3, 2);
const DEVICE_MEMORY: MemorySemantics =
    MemorySemantics::UNIFORM_MEMORY.union(MemorySemantics::IMAGE_MEMORY);
const ORDERS: MemorySemantics = MemorySemantics::ACQUIRE
    .union(MemorySemantics::RELEASE)
    .union(MemorySemantics::ACQUIRE_RELEASE)
    .union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

/// The empty function that stands for a fence in a vertex or fragment shader, where SPIRV-Cross
/// writes none. [`super::text`] gives it its body.
pub const FENCE_FUNCTION: &str = "bake_device_fence";

pub fn run(shader: &mut Emission) -> Result<()> {
    fence_ordered_atomics(&mut shader.spirv)?;
    let atomics = device_atomics(&shader.spirv);
    // A raster order group makes each pixel's writes visible to the next, and it takes an atomic to
    // pass them to any other.
    let is_ordered =
        atomics == 0 && shader.spirv.has_capability(Capability::FragmentShaderPixelInterlockEXT);
    let coherent = coherent::find(shader).filter(|_| !is_ordered);
    if let Some(what) = &coherent {
        require(shader, HAS_FENCES, what)?;
    }
    // Other threadgroups can see only coherent memory and atomics, and it takes two to have an order.
    let reaches_other_groups = coherent.is_some() || atomics > 1;
    let spirv = &mut shader.spirv;
    if has_threadgroups(spirv) {
        arrange(spirv, reaches_other_groups);
    } else {
        let is_needed = |order: Order| reaches_other_groups && order.is_device_wide;
        rewrite(spirv, |code, inst| {
            let is_idle = inst.op() == Op::MemoryBarrier
                && !Order::of(code.spirv, &inst).is_some_and(is_needed);
            Ok((!is_idle).then_some(inst))
        })?;
    }
    if spirv.has_op(Op::MemoryBarrier) {
        require(shader, HAS_FENCES, "a memory fence")
    } else {
        Ok(())
    }
}

fn has_threadgroups(spirv: &Spirv) -> bool {
    use ExecutionModel::{Fragment, TessellationEvaluation, Vertex};
    let is = |model: ExecutionModel| spirv.entry_points[0].operands[0] == model.into();
    ![Vertex, TessellationEvaluation, Fragment].into_iter().any(is)
}

/// Puts the fences that SPIRV-Cross would drop in a form that it keeps.
pub fn spell_out(spirv: &mut Spirv) -> Result<()> {
    let drops_fences = !has_threadgroups(spirv) && spirv.has_op(Op::MemoryBarrier);
    if drops_fences { call_fence_function(spirv) } else { Ok(()) }
}

/// Metal's atomics are all relaxed, so one that releases follows a fence, and one that acquires
/// precedes one.
fn fence_ordered_atomics(spirv: &mut Spirv) -> Result<()> {
    let ordered = |spirv: &Spirv, inst: &Instruction| {
        let bits = spirv.value(inst.id_at(2).ok().filter(|_| inst.is_atomic())?)?;
        let semantics = MemorySemantics::from_bits_truncate(bits as u32);
        let memory = semantics & (DEVICE_MEMORY | MemorySemantics::WORKGROUP_MEMORY);
        (semantics.intersects(ORDERS) && !memory.is_empty()).then_some((semantics, memory))
    };
    if spirv.body().all(|inst| ordered(spirv, inst).is_none()) {
        return Ok(());
    }
    rewrite(spirv, |code, inst| {
        let Some((semantics, memory)) = ordered(code.spirv, &inst) else { return Ok(Some(inst)) };
        let both = code.spirv.uint((memory | MemorySemantics::ACQUIRE_RELEASE).bits());
        let fence = ids([inst.id_at(1)?, both]);
        if semantics.intersects(ORDERS - MemorySemantics::ACQUIRE) {
            code.effect(Op::MemoryBarrier, fence.clone());
        }
        match inst.id() {
            Ok(id) => {
                code.value(inst.op(), inst.ty()?, inst.operands);
                code.define_last_as(id);
            }
            Err(_) => code.effect(inst.op(), inst.operands),
        }
        if semantics.intersects(ORDERS - MemorySemantics::RELEASE) {
            code.effect(Op::MemoryBarrier, fence);
        }
        Ok(None)
    })
}

/// How many atomics a thread may run on device memory, counted up to two.
fn device_atomics(spirv: &Spirv) -> usize {
    let classes = coherent::pointer_classes(spirv);
    let on_device = |inst: &&Instruction| {
        inst.is_atomic() && inst.id_at(0).look_up(&classes) != Some(&StorageClass::Workgroup)
    };
    let mut count = 0;
    for function in &spirv.functions {
        for block in &function.blocks {
            let own = block.instructions.iter().filter(on_device).count();
            count += own;
            let may_repeat = || function.id() != spirv.entry_function() || loops(function, block);
            if count > 1 || own > 0 && may_repeat() {
                return 2;
            }
        }
    }
    count
}

/// Whether a path leads from the block back to it.
fn loops(function: &Function, start: &Block) -> bool {
    let blocks = blocks_by_id(function);
    let next = |id| Some(blocks.get(&id)?.instructions.last()?.ids());
    start.id().is_ok_and(|id| reachable(next(id).into_iter().flatten(), next).contains(&id))
}

fn blocks_by_id(function: &Function) -> HashMap<Id, &Block> {
    function.blocks.iter().filter_map(|it| Some((it.id().ok()?, it))).collect()
}

/// What a fence or a barrier orders, and for whom.
#[derive(Clone, Copy)]
struct Order {
    /// The threads that wait for each other, unless it is only a fence.
    waiting: Option<Scope>,
    is_group_wide: bool,
    is_device_wide: bool,
    semantics: MemorySemantics,
}

impl Order {
    fn of(spirv: &Spirv, inst: &Instruction) -> Option<Self> {
        let number = |at| Some(spirv.value(inst.id_at(at))? as u32);
        let (waiting, first) = match inst.op() {
            Op::ControlBarrier => (Some(Scope::from_u32(number(0)?)?), 1),
            Op::MemoryBarrier => (None, 0),
            _ => return None,
        };
        let semantics = MemorySemantics::from_bits_truncate(number(first + 1)?);
        let scope = Scope::from_u32(number(first)?)?;
        let is_wide = matches!(scope, Scope::CrossDevice | Scope::Device | Scope::QueueFamily);
        Some(Self {
            waiting,
            is_group_wide: is_wide || scope == Scope::Workgroup,
            is_device_wide: is_wide && semantics.intersects(DEVICE_MEMORY),
            semantics,
        })
    }

    fn with(self, other: Self) -> Self {
        Self {
            waiting: self.waiting.into_iter().chain(other.waiting).min_by_key(|&it| it as u32),
            is_group_wide: self.is_group_wide || other.is_group_wide,
            is_device_wide: self.is_device_wide || other.is_device_wide,
            semantics: self.semantics | other.semantics,
        }
    }

    /// `reached_by_all` lets a barrier stand in for a fence.
    fn write(self, spirv: &mut Spirv, reached_by_all: bool) -> Vec<Instruction> {
        let semantics =
            spirv.uint(((self.semantics - ORDERS) | MemorySemantics::ACQUIRE_RELEASE).bits());
        let scope =
            spirv.uint(if self.is_device_wide { Scope::Device } else { Scope::Workgroup } as u32);
        let fence = effect(Op::MemoryBarrier, ids([scope, semantics]));
        let stand_in = (reached_by_all && !self.is_device_wide).then_some(Scope::Workgroup);
        let Some(waiting) = self.waiting.or(stand_in).map(|it| spirv.uint(it as u32)) else {
            return vec![fence];
        };
        let barrier = effect(Op::ControlBarrier, ids([waiting, waiting, semantics]));
        // A barrier orders memory only for the threads that wait at it.
        if self.is_device_wide || self.is_group_wide && self.waiting == Some(Scope::Subgroup) {
            vec![fence.clone(), barrier, fence]
        } else {
            vec![barrier]
        }
    }
}

/// Joins each run of fences and barriers into one, which is a fence only where it has to be.
fn arrange(spirv: &mut Spirv, reaches_other_groups: bool) {
    let (entry, mut functions) = (spirv.entry_function(), std::mem::take(spirv.functions_mut()));
    for function in &mut functions {
        let outermost =
            if function.id() == entry { outermost_blocks(function) } else { HashSet::new() };
        for block in &mut function.blocks {
            let orders = Vec::from_iter(block.instructions.iter().map(|it| Order::of(spirv, it)));
            let has_barrier =
                orders.iter().flatten().any(|it| it.waiting == Some(Scope::Workgroup));
            let reached_by_all = has_barrier || block.id().is_in(&outermost);
            let mut run = None;
            for (inst, order) in std::mem::take(&mut block.instructions).into_iter().zip(orders) {
                if let Some(mut order) = order {
                    order.is_device_wide &= reaches_other_groups;
                    run = Some(run.map_or(order, |run| order.with(run)));
                    continue;
                }
                let is_note = matches!(inst.op(), Op::Line | Op::NoLine);
                let ended = run.take_if(|_| !is_note).map(|run| run.write(spirv, reached_by_all));
                block.instructions.extend(ended.into_iter().flatten().chain([inst]));
            }
        }
    }
    *spirv.functions_mut() = functions;
}

/// A barrier in a function that is called counts as one in a branch.
pub fn has_barrier_in_branch(spirv: &Spirv) -> bool {
    spirv.functions.iter().any(|function| {
        let is_entry = function.id() == spirv.entry_function();
        let outermost = if is_entry { outermost_blocks(function) } else { HashSet::new() };
        let inner = function.blocks.iter().filter(|block| !block.id().is_in(&outermost));
        inner.flat_map(|block| &block.instructions).any(|inst| inst.op() == Op::ControlBarrier)
    })
}

/// The blocks that are in no branch or loop, unless a thread can return inside one.
fn outermost_blocks(function: &Function) -> HashSet<Id> {
    let blocks = blocks_by_id(function);
    let (mut found, mut next) = (HashSet::new(), function.blocks.first());
    while let Some(block) = next.take() {
        let mut leads = block.instructions.iter();
        let lead =
            leads.find(|it| matches!(it.op(), Op::SelectionMerge | Op::LoopMerge | Op::Branch));
        found.extend(block.id().ok().filter(|_| lead.is_none_or(|it| it.op() != Op::LoopMerge)));
        next = lead.and_then(|it| it.id_at(0).look_up(&blocks).copied());
    }
    let returns = |inst: &Instruction| matches!(inst.op(), Op::Return | Op::EmitMeshTasksEXT);
    let mut exits = function.blocks.iter().filter(|block| block.instructions.iter().any(returns));
    if exits.all(|block| block.id().is_in(&found)) { found } else { HashSet::new() }
}

fn call_fence_function(spirv: &mut Spirv) -> Result<()> {
    // It has the type of an entry point.
    let mut function = spirv.functions_by_id()[&spirv.entry_function()?].clone();
    let (id, void) = (spirv.new_id(), spirv.find_or_add_type(Op::TypeVoid, Vec::new()));
    function.def.iter_mut().for_each(|def| def.result_id = Some(id.0));
    let label = Some(label(spirv.new_id()));
    function.blocks = vec![Block { label, instructions: vec![effect(Op::Return, Vec::new())] }];
    spirv.add_name(id, FENCE_FUNCTION);
    rewrite(spirv, |code, inst| {
        if inst.op() != Op::MemoryBarrier {
            return Ok(Some(inst));
        }
        code.value(Op::FunctionCall, void, ids([id]));
        Ok(None)
    })?;
    spirv.functions_mut().push(function);
    Ok(())
}
