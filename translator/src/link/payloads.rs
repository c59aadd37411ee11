//! Has a task shader and its mesh shader state one payload size, as Direct3D 12 demands.

use bake_dxil::Conventions;
use bake_dxil::read::Container;
use bake_interface::Stage;
use rspirv::spirv::{BuiltIn, StorageClass};
use serde::{Deserialize, Serialize};

use super::{Linkage, Member, amend, waits_for};
use crate::diagnostic::{Result, fail};
use crate::products::Direct;
use crate::spirv::Spirv;
use crate::{Diagnostic, Meaning, Outcome};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Payload {
    /// The size that bake's writer would state for the stage alone.
    written: Option<u32>,
    /// The size that DXC's container states.
    direct: Option<u32>,
    is_declared: bool,
    is_used: bool,
    /// The host gives `gl_NumWorkGroups`, and cannot know what a task shader launches.
    reads_group_counts: bool,
}

impl Payload {
    pub fn of_module(spirv: &Spirv, stage: Stage, meaning: Meaning) -> Self {
        if !matches!(stage, Stage::Task | Stage::Mesh) {
            return Self::default();
        }
        let (used, conventions) = (spirv.used(), Conventions::from(meaning));
        let variables = || spirv.variables_in(StorageClass::TaskPayloadWorkgroupEXT);
        Self {
            written: bake_dxil::task_payload_size(spirv, conventions).ok(),
            direct: None,
            is_declared: variables().next().is_some(),
            is_used: variables().any(|variable| used.contains(&variable)),
            reads_group_counts: spirv
                .interface_in(StorageClass::Input)
                .any(|it| spirv.builtin(it) == Some(BuiltIn::NumWorkgroups) && used.contains(&it)),
        }
    }

    pub fn with_container(self, direct: &Direct) -> Self {
        let container = Container::read(&direct.container);
        let size = container.and_then(|it| it.payload_size(direct.reflection.stage));
        Self { direct: size, is_declared: self.is_declared || size > Some(0), ..self }
    }

    fn size(self) -> Option<u32> {
        self.direct.or(self.written)
    }

    /// The size to tell the stage, unless it states that one whoever writes it.
    fn told(self, size: u32) -> Option<u32> {
        [self.written, self.direct].into_iter().flatten().any(|own| own != size).then_some(size)
    }
}

pub(super) fn link(members: &[Member], results: &mut [Outcome<Linkage>]) {
    let at = |stage| members.iter().position(|member| member.stage == stage);
    let payload = |at: usize| members[at].interface.map(|interface| interface.payload);
    let Some((mesh, own)) = at(Stage::Mesh).and_then(|at| Some((at, payload(at)?))) else { return };
    let mut tell = |at: usize, size: Result<Option<u32>>| {
        amend(&mut results[at], |linkage| size.map(|size| linkage.payload_size = size))
    };
    let Some(task) = at(Stage::Task) else {
        return tell(mesh, Ok(own.told(0).filter(|_| !own.is_declared)));
    };
    if own.reads_group_counts {
        let message = "Direct3D 12 has no gl_NumWorkGroups after a task shader";
        let error = Diagnostic::unsupported(message).with_help("pass it in the payload");
        return tell(mesh, Err(error.into()));
    }
    let Some(given) = payload(task) else { return tell(mesh, Err(waits_for(&members[task]))) };
    let Some(size) = given.size() else { return };
    tell(task, Ok(given.told(size)));
    let wanted = own.size().filter(|_| own.is_used).unwrap_or(0);
    let sent = if given.is_declared { size } else { 0 };
    if wanted > sent {
        let (reader, writer) = (members[mesh].label, members[task].label);
        let message =
            format!("`{reader}` reads a payload of {wanted} bytes, but `{writer}` passes {sent}");
        return tell(mesh, fail(message, "give the two the same payload"));
    }
    tell(mesh, Ok(own.told(size)));
}
