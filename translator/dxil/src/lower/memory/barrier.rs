//! Barriers, and the numbering of a group's waves, which needs one.

use rspirv::spirv::{MemorySemantics, Scope};

use super::Memory;
use crate::llvm::Atomic;
use crate::lower::context::Context;
use crate::lower::prelude::*;

const SYNCHRONISE_GROUP: u32 = 1;
const FENCE_DEVICE_VIEWS: u32 = 2;
const FENCE_GROUP_VIEWS: u32 = 4;
const FENCE_SHARED: u32 = 8;

pub fn barrier(cx: &Context, inst: &Instruction) -> Result<()> {
    let is_control = inst.op() == Op::ControlBarrier;
    let first = usize::from(is_control);
    let scope = cx.constant(inst.id_at(first))? as u32;
    let semantics = MemorySemantics::from_bits_retain(cx.constant(inst.id_at(first + 1))? as u32);
    let has_groups = cx.stage.threads().is_some();
    let within_group = [Scope::Workgroup, Scope::Subgroup].map(|it| it as u32).contains(&scope);

    let mut mode = 0;
    if semantics.intersects(MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY) {
        mode |= if has_groups && within_group { FENCE_GROUP_VIEWS } else { FENCE_DEVICE_VIEWS };
    }
    if has_groups && semantics.contains(MemorySemantics::WORKGROUP_MEMORY) {
        mode |= FENCE_SHARED;
    }
    if has_groups && is_control && cx.constant(inst.id_at(0))? == Scope::Workgroup as u64 {
        // The validator rejects a barrier that waits for the group but fences no memory.
        mode |= SYNCHRONISE_GROUP | if mode == 0 { FENCE_SHARED } else { 0 };
    }
    if mode != 0 {
        cx.code.call(Intrinsic::Barrier, Type::VOID, &[cx.code.int(mode)]);
    }
    Ok(())
}

pub fn synchronise_group(cx: &Context) {
    let mode = cx.code.int(SYNCHRONISE_GROUP | FENCE_SHARED);
    cx.code.call(Intrinsic::Barrier, Type::VOID, &[mode]);
}

impl Memory {
    /// `gl_SubgroupID`. Direct3D has no wave index, so each wave takes one from a shared counter.
    pub fn wave_index(&mut self, cx: &Context) -> Result<Value> {
        let code = cx.code;
        if let Some(index) = self.wave_index {
            return Ok(index);
        }
        let counter = code.element(self.shared_words(cx, "waves", 1)?, code.int(0));
        code.store(counter, code.int(0));
        synchronise_group(cx);
        let is_first = code.call(Intrinsic::WaveIsFirstLane, Type::VOID, &[]);
        let drawn = code.atomic(Atomic::Add, counter, code.resize(is_first, Type::I32));
        Ok(*self.wave_index.insert(code.apply(Intrinsic::WaveReadFirst, &[drawn])))
    }
}
