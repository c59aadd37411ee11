//! Memory fences and `coherent`, which MSL has from 3.2. Before that there is only
//! `threadgroup_barrier`, which every thread must reach, and which orders memory for no other group.
//!
//! ```text
//! memoryBarrierShared(); barrier();    ->    threadgroup_barrier(…);      from 2.0
//! if (first) memoryBarrier();          ->    atomic_thread_fence(…);      from 3.2
//! ```

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{
    Capability, Decoration, ExecutionModel, ImageOperands, MemoryAccess, MemorySemantics, Op,
    Scope, StorageClass,
};

use super::version::require;
use crate::Version;
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, effect, ids, label, rewrite};

const HAS_FENCES: Version = Version(3, 2);
const DEVICE_MEMORY: MemorySemantics =
    MemorySemantics::UNIFORM_MEMORY.union(MemorySemantics::IMAGE_MEMORY);

/// The empty function that stands for a fence in a vertex or fragment shader, where SPIRV-Cross
/// writes none. [`super::text`] gives it its body.
pub const FENCE_FUNCTION: &str = "bake_device_fence";

pub fn run(shader: &mut Emission) -> Result<()> {
    // A raster order group already makes each pixel's writes visible to the next.
    if shader.spirv.has_capability(Capability::FragmentShaderPixelInterlockEXT) {
        return Ok(());
    }
    let coherent = coherent_name(shader).map(|name| format!("the coherent `{name}`"));
    let coherent =
        coherent.or_else(|| has_coherent_access(&shader.spirv).then(|| "coherent memory".into()));
    if let Some(what) = &coherent {
        require(shader, HAS_FENCES, what)?;
    }
    // Other threadgroups can see only coherent memory and atomics, and it takes two to have an order.
    let reaches_other_groups = coherent.is_some() || device_atomics(&shader.spirv) > 1;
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

/// Under Vulkan's memory model each access says that it is coherent, and SPIRV-Cross ignores that.
fn has_coherent_access(spirv: &Spirv) -> bool {
    if !spirv.has_capability(Capability::VulkanMemoryModel) {
        return false;
    }
    let types = pointer_classes(spirv);
    let is_coherent = |inst: &Instruction| {
        let has_scope = inst.operands.iter().any(|operand| match operand {
            Operand::MemoryAccess(it) => it.intersects(
                MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE,
            ),
            Operand::ImageOperands(it) => it.intersects(
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE,
            ),
            _ => false,
        });
        has_scope && inst.id_at(0).look_up(&types) != Some(&StorageClass::Workgroup)
    };
    spirv.body().any(is_coherent)
}

/// Puts what SPIRV-Cross would drop in a form that it keeps. The module is then no longer valid.
pub fn spell_out(spirv: &mut Spirv) -> Result<()> {
    if has_coherent_access(spirv) {
        make_storage_coherent(spirv);
    }
    let drops_fences = !has_threadgroups(spirv) && spirv.has_op(Op::MemoryBarrier);
    if drops_fences { call_fence_function(spirv) } else { Ok(()) }
}

fn make_storage_coherent(spirv: &mut Spirv) {
    let is_storage = |&id: &Id| {
        let image = spirv.image_type(spirv.innermost(spirv.content_type(id)));
        spirv.class_of(id) == Some(StorageClass::StorageBuffer)
            || image.is_some_and(|it| it.storage)
    };
    for variable in Vec::from_iter(spirv.variables().filter(is_storage)) {
        spirv.decorate(variable, Decoration::Coherent, &[]);
    }
}

fn pointer_classes(spirv: &Spirv) -> HashMap<Id, StorageClass> {
    let class = |inst: &Instruction| match spirv.shape(inst.ty()) {
        Shape::Pointer { class, .. } => Some((inst.id().ok()?, class)),
        _ => None,
    };
    spirv.all_inst_iter().filter_map(class).collect()
}

/// A coherent resource, or the block behind a coherent address.
fn coherent_name(Emission { spirv, resources, .. }: &Emission) -> Option<String> {
    let mut used = resources.plan.all.iter().filter(|it| it.used);
    let named = used.find(|it| it.declared.qualifiers.coherent).map(|it| it.name());
    let is_coherent = |inst: &&Instruction| inst.operands.contains(&Decoration::Coherent.into());
    let subjects = spirv.annotations.iter().filter(is_coherent).flat_map(|it| it.id_at(0));
    let mut in_device_memory =
        subjects.filter(|&id| spirv.class_of(id) != Some(StorageClass::Workgroup));
    named.or_else(|| in_device_memory.next().map(|id| spirv.name(id))).map(String::from)
}

fn device_atomics(spirv: &Spirv) -> usize {
    let classes = pointer_classes(spirv);
    let atomics = spirv.body().filter(|inst| inst.class.opname.starts_with("Atomic"));
    atomics.filter(|it| it.id_at(0).look_up(&classes) != Some(&StorageClass::Workgroup)).count()
}

/// What a fence or a barrier orders, and for whom.
#[derive(Clone, Copy)]
struct Order {
    /// The threads that wait for each other, unless it is only a fence.
    waiting: Option<Scope>,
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
        let is_wide = matches!(
            Scope::from_u32(number(first)?)?,
            Scope::CrossDevice | Scope::Device | Scope::QueueFamily
        );
        Some(Self {
            waiting,
            is_device_wide: is_wide && semantics.intersects(DEVICE_MEMORY),
            semantics,
        })
    }

    fn with(self, other: Self) -> Self {
        Self {
            waiting: self.waiting.into_iter().chain(other.waiting).min_by_key(|&it| it as u32),
            is_device_wide: self.is_device_wide || other.is_device_wide,
            semantics: self.semantics | other.semantics,
        }
    }

    /// `reached_by_all` lets a barrier stand in for a fence.
    fn write(self, spirv: &mut Spirv, reached_by_all: bool) -> Vec<Instruction> {
        let orders = MemorySemantics::ACQUIRE
            | MemorySemantics::RELEASE
            | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let semantics =
            spirv.uint(((self.semantics - orders) | MemorySemantics::ACQUIRE_RELEASE).bits());
        let scope =
            spirv.uint(if self.is_device_wide { Scope::Device } else { Scope::Workgroup } as u32);
        let fence = effect(Op::MemoryBarrier, ids([scope, semantics]));
        let stand_in = (reached_by_all && !self.is_device_wide).then_some(Scope::Workgroup);
        let Some(waiting) = self.waiting.or(stand_in).map(|it| spirv.uint(it as u32)) else {
            return vec![fence];
        };
        let barrier = effect(Op::ControlBarrier, ids([waiting, waiting, semantics]));
        if self.is_device_wide { vec![fence.clone(), barrier, fence] } else { vec![barrier] }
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

/// The blocks that are in no branch or loop, unless a thread can return inside one.
fn outermost_blocks(function: &Function) -> HashSet<Id> {
    let blocks = HashMap::<Id, _>::from_iter(
        function.blocks.iter().filter_map(|it| Some((it.id().ok()?, it))),
    );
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
