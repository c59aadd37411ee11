//! Translates each instruction of the entry point, and of what it calls, into a graph of SPIR-V.
//!
//! Integers are unsigned in SPIR-V wherever the interface does not say otherwise, since LLVM's have
//! no sign. `min16float` and its kin are 32 bits wide.

mod arithmetic;
mod bits;
mod buffers;
mod builtins;
mod calls;
mod emit;
mod finish;
mod flow;
mod handles;
mod images;
mod math;
mod memory;
mod offsets;
mod payloads;
mod queries;
mod rays;
mod sampling;
mod stages;
mod storage;
mod tables;
mod values;
mod varyings;
mod waves;

use std::collections::BTreeMap;

use bake_spirv::{Id, Spirv};
use rspirv::dr::{Instruction, ModuleHeader};
use rspirv::spirv::{Capability, Decoration};
use rustc_hash::{FxHashMap, FxHashSet};

use self::values::Held;
use super::bitcode::{Module, Value};
use super::declared::{Entry, Resources, Signatures};
use super::error::{ReadError, Result};
use super::structure::{Graph, NodeId};
use super::{ReadOptions, Reading};

/// What the files of this folder all use.
mod prelude {
    pub use bake_interface::{Scalar, Stage};
    pub use bake_spirv::{Id, TypeId, ids, literal};
    pub use rspirv::spirv::{
        BuiltIn, Capability, Decoration, GlslStd450Op as Std, Op, Scope, StorageClass,
    };
    pub use rustc_hash::FxHashMap;

    pub(super) use super::calls::Call;
    pub(super) use super::values::Held;
    pub(super) use super::{Need, Translator};
    pub use crate::llvm::{Intrinsic, Type, TypeKind};
    pub use crate::read::bitcode::Value;
    pub use crate::read::error::{OrDamaged, Result, damaged, only_vulkan, unsupported};
}

pub struct Shader<'a> {
    pub module: &'a Module,
    /// The high-level module.
    pub source: &'a Module,
    pub entry: Entry<'a>,
    pub resources: Resources,
    pub signatures: Signatures,
    /// LLVM drops fast-math flags from some instructions that it rewrites. That means `precise` only
    /// if the source has any.
    pub asks_for_precision: bool,
    pub options: &'a ReadOptions<'a>,
}

/// Something that a variable's declaration must allow for. It may be learnt after the variable was
/// declared, and then the shader is translated again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    /// A buffer has members of this size that the code reads.
    Width(usize, u32),
    /// A constant buffer must be one array of rows.
    Rows(usize),
    /// An image has atomics, and so needs a format.
    ImageAtomics(usize),
    /// An input is read at a vertex, and not interpolated.
    PerVertex(usize),
    /// Shared floats have atomics, and so are declared as integers.
    Bits(Value),
    /// Shared memory is the payload of a task shader.
    Payload(Value),
}

struct Translator<'a> {
    shader: &'a Shader<'a>,
    module: &'a Module,
    stage: bake_interface::Stage,
    spirv: Spirv,
    graph: Graph,
    /// Where instructions go.
    node: NodeId,
    needs: FxHashSet<Need>,
    /// What stands for each of the module's values.
    values: Vec<Option<Held>>,
    /// For each structure that a call gives, a bit for each field that is used.
    used_fields: &'a [u8],
    /// The function's variables.
    locals: Vec<Instruction>,
    /// Decorations of instructions, which may yet turn out to be dead.
    notes: Vec<(Id, Decoration)>,
    /// Whether the instruction in hand may not be rearranged, and whether 16 bits are enough for it.
    is_precise: bool,
    is_relaxed: bool,
    common: emit::Common,
    flow: flow::Flow,
    memory: memory::Memory,
    split_tables: FxHashMap<Value, &'a [Value]>,
    descriptors: handles::Descriptors,
    interface: varyings::Interface,
    semantics: BTreeMap<Id, String>,
    state: stages::State,
}

pub fn translate(shader: &Shader) -> Result<Reading> {
    let used_fields = values::used_fields(shader.module);
    let mut needs = FxHashSet::default();
    loop {
        let known = needs.len();
        let mut translator = Translator::new(shader, &used_fields, needs);
        let outcome = translator.entry_point();
        if translator.needs.len() == known {
            return match outcome {
                Ok(()) => translator.finish(),
                Err(ReadError::Unsupported { what, .. }) => {
                    Err(ReadError::Unsupported { what, line: translator.flow.line() })
                }
                Err(other) => Err(other),
            };
        }
        needs = translator.needs;
    }
}

impl<'a> Translator<'a> {
    fn new(shader: &'a Shader<'a>, used_fields: &'a [u8], needs: FxHashSet<Need>) -> Self {
        let mut header = ModuleHeader::new(1);
        header.set_version(shader.options.version.0, shader.options.version.1);
        let (mut spirv, mut graph) = (Spirv::default(), Graph::default());
        spirv.edit(|module| module.header = Some(header));
        spirv.require(Capability::Shader);
        Self {
            common: emit::Common::new(&mut spirv),
            node: graph.add(),
            module: shader.module,
            stage: shader.entry.stage,
            values: vec![None; shader.module.values.len()],
            descriptors: handles::Descriptors::new(&shader.resources),
            flow: flow::Flow::new(shader.module),
            locals: Vec::new(),
            notes: Vec::new(),
            is_precise: false,
            is_relaxed: false,
            memory: Default::default(),
            split_tables: tables::split_tables(shader.module),
            interface: Default::default(),
            semantics: BTreeMap::new(),
            state: Default::default(),
            shader,
            spirv,
            graph,
            needs,
            used_fields,
        }
    }
}
