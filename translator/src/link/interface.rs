//! The varyings, tessellation modes and resources of one stage, which linking compares.

use std::collections::BTreeSet;
use std::fmt;

use bake_interface::{Register, ResourceKind, Stage, Varying};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, StorageClass};
use serde::{Deserialize, Serialize};

use super::payloads::Payload;
use super::{Linkage, Rows};
use crate::diagnostic::Result;
use crate::products::Analysis;
use crate::reflect::varyings_by_variable;
use crate::signature::{Sides, Signature};
use crate::spirv::{Inst, Spirv};
use crate::{Optimised, OptimisedModule, Outcome};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    pub(super) matches_by_semantic: bool,
    /// Whether bake cannot read the module, so that nothing is known.
    pub(super) is_unread: bool,
    /// Whether there is only DXC's container, so that the stage has failed for the other targets.
    pub(super) lacks_module: bool,
    pub(super) signatures: Sides<Signature>,
    pub(super) inputs: Vec<Port>,
    pub(super) outputs: Vec<Port>,
    pub(super) modes: BTreeSet<Mode>,
    pub(super) payload: Payload,
    pub(super) reads_view_index: bool,
    pub(super) reads_attachments: bool,
    pub(super) resources: Vec<UsedResource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Port {
    pub varying: Varying,
    /// Whether the location is fixed. Only a varying with just a semantic can still be moved.
    pub is_pinned: bool,
    pub is_read: bool,
    pub stream: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UsedResource {
    pub(super) name: String,
    pub(super) kind: ResourceKind,
    pub(super) binding: (u32, u32),
    pub(super) register: Option<Register>,
}

/// A tessellation mode: SPIR-V's number for it, and the patch's size for `OutputVertices`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Mode(pub u32, pub Option<u32>);

impl Mode {
    /// The setting that a mode decides. A pipeline has at most one mode for each setting.
    pub fn subject(mode: ExecutionMode) -> Option<&'static str> {
        use ExecutionMode as M;
        Some(match mode {
            M::Triangles | M::Quads | M::Isolines => "domain",
            M::SpacingEqual | M::SpacingFractionalEven | M::SpacingFractionalOdd => "spacing",
            M::VertexOrderCw | M::VertexOrderCcw => "winding",
            M::PointMode => "point mode",
            M::OutputVertices => "patch size",
            _ => return None,
        })
    }

    pub fn kind(self) -> Option<ExecutionMode> {
        ExecutionMode::from_u32(self.0)
    }
}

/// An HLSL semantic: its name in capitals, and its index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Semantic(String, u32);

impl Semantic {
    pub fn parse(text: &str) -> Self {
        let name = text.trim_end_matches(|last: char| last.is_ascii_digit());
        Self(name.to_ascii_uppercase(), text[name.len()..].parse().unwrap_or(0))
    }

    /// The semantic of a varying, unless it is a built-in, which has no location.
    pub fn of(varying: &Varying) -> Option<Self> {
        varying.location.and(varying.semantic.as_deref()).map(Self::parse)
    }

    /// Whether this could be a row of a matrix or array whose semantic is `start`.
    pub(crate) fn continues(&self, start: &Self) -> bool {
        self.0 == start.0 && self.1 >= start.1
    }

    /// The semantic of a later row of the same matrix or array.
    pub fn plus(&self, rows: u32) -> Self {
        Self(self.0.clone(), self.1.saturating_add(rows))
    }
}

impl fmt::Display for Semantic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)
    }
}

pub fn describe(optimised: &Optimised) -> Outcome<Interface> {
    let mut described = of_stage(optimised);
    if let (Some(interface), Ok(direct)) = (&mut described.value, &optimised.direct) {
        interface.payload = interface.payload.with_container(direct);
    }
    described
}

fn of_stage(optimised: &Optimised) -> Outcome<Interface> {
    let module = optimised.module.value.as_ref();
    Outcome::of(|_| match module.and_then(|it| Some((it, it.analysis.as_ref()?))) {
        Some((module, analysis)) => of_module(&Spirv::load(&module.spirv)?, module, analysis),
        None => {
            let packed = optimised.direct.as_ref().ok().and_then(|it| it.signatures.clone());
            let side = |direct| Signature { direct: Some(direct), ..Signature::default() };
            let signatures = packed.map(|sides| sides.map(side)).unwrap_or_default();
            let lacks_module = module.is_none();
            Ok(Interface { is_unread: true, lacks_module, signatures, ..Interface::default() })
        }
    })
}

pub(crate) fn of_module(
    spirv: &Spirv,
    source: &OptimisedModule,
    analysis: &Analysis,
) -> Result<Interface> {
    let (meaning, declared) = (source.meaning, &analysis.declared);
    let used = spirv.used();
    let ports = |class| -> Result<Vec<Port>> {
        let kind = (meaning, source.entry.stage);
        let found = varyings_by_variable(spirv, kind, &declared.semantics, class)?;
        let port = |(variable, varying)| Port {
            varying,
            is_pinned: !meaning.matches_by_semantic || declared.located.contains(&variable),
            is_read: used.contains(&variable),
            stream: spirv.number(variable, Decoration::Stream).unwrap_or(0),
        };
        Ok(found.into_iter().map(port).collect())
    };
    let modes = spirv.execution_modes.iter().filter_map(|inst| match *inst.operands.get(1)? {
        Operand::ExecutionMode(mode) => {
            let size = inst.literal_at(2).ok().filter(|_| mode == ExecutionMode::OutputVertices);
            Mode::subject(mode).map(|_| Mode(mode as u32, size))
        }
        _ => None,
    });
    let resources = declared.resources.iter().filter(|each| used.contains(&each.variable));
    let resources = resources.map(|each| &each.resource).map(|resource| UsedResource {
        name: resource.name.clone(),
        kind: resource.kind,
        binding: (resource.set, resource.binding),
        register: resource.register,
    });
    let resources = Vec::from_iter(resources);
    let is_tessellation = matches!(source.entry.stage, Stage::TessControl | Stage::TessEval);
    Ok(Interface {
        matches_by_semantic: meaning.matches_by_semantic,
        is_unread: false,
        lacks_module: false,
        // Ids differ between variants that link alike.
        signatures: analysis
            .signatures
            .clone()
            .map(|it| Signature { column_major: BTreeSet::new(), ..it }),
        inputs: ports(StorageClass::Input)?,
        outputs: ports(StorageClass::Output)?,
        modes: modes.filter(|_| is_tessellation).collect(),
        payload: Payload::of_module(spirv, source.entry.stage, meaning),
        reads_view_index: used.iter().any(|&id| spirv.builtin(id) == Some(BuiltIn::ViewIndex)),
        reads_attachments: resources.iter().any(|it| it.kind == ResourceKind::InputAttachment),
        resources,
    })
}

impl Interface {
    pub(super) fn writes(&self, builtin: &str) -> bool {
        self.outputs.iter().any(|port| port.varying.builtin.as_deref() == Some(builtin))
    }

    /// Splits off the resources. The rest is all that [`link`](super::link) reads, and many
    /// variants share it.
    pub fn split(mut self, stage: Stage) -> (Self, Vec<UsedResource>) {
        match stage {
            Stage::Vertex | Stage::Task | Stage::Mesh => self.inputs.clear(),
            Stage::Fragment => self.outputs.clear(),
            _ => {}
        }
        let resources = std::mem::take(&mut self.resources);
        (self, resources)
    }

    /// The interface with the locations that [`number`](super::number) gave it, which a pipeline
    /// must then keep.
    #[must_use]
    pub fn pinned_by(mut self, linkage: &Linkage) -> Self {
        for (signature, ports) in
            self.signatures.iter_mut().zip([&linkage.inputs, &linkage.outputs])
        {
            signature.is_stated |= ports.rows == Rows::ByLocation;
        }
        let sides = [(&mut self.inputs, &linkage.inputs), (&mut self.outputs, &linkage.outputs)];
        for (ports, moves) in sides {
            for port in ports {
                let semantic = Semantic::of(&port.varying);
                if let Some(&location) = semantic.and_then(|it| moves.locations.get(&it)) {
                    (port.varying.location, port.is_pinned) = (location, true);
                }
            }
        }
        self
    }
}
