//! Reads what any compiler's SPIR-V asks of its host.
//!
//! It shares nothing with the reflection, so that a fault there cannot hide from `bake compare`. The
//! module is not validated, so every walk through its types has a limit.

mod bindings;
mod types;
mod uses;
mod varyings;

use std::collections::BTreeMap;

use bake_interface::Stage;
use bake_interface::contract::{Constant, Contract, EntryPoint, Mode};
use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op};

use self::types::Types;
use self::uses::Uses;
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, Unreadable, stage_of, words};

/// Each entry point costs a walk through the module, so their number times its words is limited.
const MAX_WORK: usize = 1 << 28;
/// On one id or member. Each question about a decoration goes through them all.
const MAX_DECORATIONS: usize = 64;

/// The registered number of the tool that bake writes its own modules with.
const RSPIRV: u32 = 15;

/// The error says why, in words that follow the file's name and a colon.
type Result<T> = std::result::Result<T, String>;

pub fn read(bytes: &[u8]) -> Result<Contract> {
    of_spirv(&load(bytes)?, bytes.len() / 4)
}

fn load(bytes: &[u8]) -> Result<Spirv> {
    let words = words::from_bytes(bytes).unwrap_or_default();
    if 4 * words::whole_length(&words) != bytes.len() {
        return Err("the SPIR-V is cut short or damaged".into());
    }
    // rspirv panics at these, which no valid module has.
    let never = [Op::Constant, Op::SpecConstant, Op::SpecConstantOp, Op::Switch];
    let mut operations = words::all(&words, Op::SpecConstantOp).filter_map(|inst| inst.get(3));
    if operations.any(|&op| never.iter().any(|&it| it as u32 == op & 0xffff)) {
        return Err("the SPIR-V is damaged at a specialisation constant".into());
    }
    if words::all(&words, Op::DecorationGroup).next().is_some() {
        return Err(
            "it has decoration groups; `spirv-opt --flatten-decorations` removes them".into()
        );
    }
    Spirv::load(&words).map_err(|Unreadable(reason)| format!("the SPIR-V does not parse: {reason}"))
}

fn of_spirv(spirv: &Spirv, words: usize) -> Result<Contract> {
    if spirv.entry_points.is_empty() {
        return Err("the SPIR-V has no entry point".into());
    }
    if spirv.entry_points.len().saturating_mul(words) > MAX_WORK {
        return Err("it has too many entry points".into());
    }
    let mut decorations = HashMap::<_, usize>::new();
    for inst in &spirv.annotations {
        let count = decorations.entry((inst.id_at(0).ok(), inst.literal_at(1).ok())).or_default();
        *count += 1;
        if *count > MAX_DECORATIONS {
            return Err(format!("it has over {MAX_DECORATIONS} decorations on one thing"));
        }
    }
    let notes = HashSet::from_iter(spirv.instruction_sets("NonSemantic."));
    let (types, uses) = (Types::new(spirv), Uses::of_each(spirv, &notes));
    let entry = |inst: &Instruction| {
        let stage = match inst.operands.first() {
            Some(&Operand::ExecutionModel(model)) => stage_of(model),
            _ => None,
        };
        let stage = stage.ok_or("it has an entry point that is not a shader")?;
        let uses = &uses(inst).ok_or("the SPIR-V lacks an entry point's function")?;
        let (inputs, outputs) = varyings::read(&types, inst, stage, uses)?;
        Ok(EntryPoint {
            name: inst.string_at(2).unwrap_or_default().into(),
            stage,
            bindings: bindings::read(&types, uses)?,
            constants: constants(spirv, uses),
            inputs,
            outputs,
            modes: modes(spirv, inst.id_at(1).ok(), stage),
        })
    };

    let capability = |inst: &Instruction| match inst.operands.first()? {
        Operand::Capability(capability) => Some(format!("{capability:?}")),
        _ => None,
    };
    let extensions = spirv.extensions.iter().flat_map(|inst| inst.string_at(0));
    let code = || spirv.body().filter(|inst| !uses::is_note(inst, &notes));
    let (major, minor) = spirv.version();
    Ok(Contract {
        version: (major.into(), minor.into()),
        features: spirv.capabilities.iter().filter_map(capability).collect(),
        extensions: extensions.map(String::from).collect(),
        has_relaxed_precision: code().any(|it| spirv.has(it.id(), Decoration::RelaxedPrecision)),
        has_16_bit_types: [Capability::Float16, Capability::Int16]
            .into_iter()
            .any(|it| spirv.has_capability(it)),
        is_read_back: spirv.header.as_ref().is_some_and(|it| it.generator >> 16 == RSPIRV),
        entries: spirv.entry_points.iter().map(entry).collect::<Result<_>>()?,
        instructions: code().count(),
        ..Contract::default()
    })
}

fn constants(spirv: &Spirv, uses: &Uses) -> Vec<Constant> {
    let constant = |inst: &Instruction| {
        let id = spirv.number(inst.id(), Decoration::SpecId)?;
        let Shape::Scalar(scalar) = spirv.shape(inst.ty()) else { return None };
        let (name, bits) = (spirv.name(inst.id()).into(), spirv.value(inst.id())?);
        Some(Constant { name, id, scalar, bits, is_used: inst.id().is_in(&uses.globals) })
    };
    spirv.types_global_values.iter().filter_map(constant).collect()
}

/// The constant that overrides every entry point's workgroup size, if there is one.
fn workgroup_constant(spirv: &Spirv) -> Option<&Instruction> {
    let is_size = |inst: &&Instruction| spirv.builtin(inst.id()) == Some(BuiltIn::WorkgroupSize);
    spirv.types_global_values.iter().filter(|inst| inst.op() != Op::Variable).find(is_size)
}

fn modes(spirv: &Spirv, function: Option<Id>, stage: Stage) -> BTreeMap<Mode, String> {
    use ExecutionMode as Is;
    let sizes = |operands: &[Operand]| {
        let size = |operand: &Operand| match *operand {
            Operand::LiteralBit32(size) => Some(size.to_string()),
            _ => spirv.value(Id(operand.id_ref_any()?)).map(|size| size.to_string()),
        };
        Vec::from_iter(operands.iter().take(3).filter_map(size)).join(" x ")
    };
    let mode = |inst: &Instruction| {
        let [_, Operand::ExecutionMode(mode), rest @ ..] = &inst.operands[..] else { return None };
        let is_tessellation = matches!(stage, Stage::TessControl | Stage::TessEval);
        let (mode, word) = match mode {
            Is::OutputVertices if is_tessellation => {
                return Some((Mode::OutputPatchSize, sizes(rest)));
            }
            Is::Triangles if is_tessellation => (Mode::Domain, "triangles"),
            Is::Quads => (Mode::Domain, "quads"),
            Is::Isolines => (Mode::Domain, "isolines"),
            Is::SpacingEqual => (Mode::Spacing, "integer"),
            Is::SpacingFractionalOdd => (Mode::Spacing, "fractional odd"),
            Is::SpacingFractionalEven => (Mode::Spacing, "fractional even"),
            Is::VertexOrderCw => (Mode::Winding, "clockwise"),
            Is::VertexOrderCcw => (Mode::Winding, "counter-clockwise"),
            Is::PointMode => (Mode::PointMode, "on"),
            Is::OutputPoints => (Mode::OutputPrimitive, "points"),
            Is::OutputLineStrip | Is::OutputLinesEXT => (Mode::OutputPrimitive, "lines"),
            Is::OutputTriangleStrip | Is::OutputTrianglesEXT => {
                (Mode::OutputPrimitive, "triangles")
            }
            Is::InputPoints => (Mode::InputPrimitive, "points"),
            Is::InputLines => (Mode::InputPrimitive, "lines"),
            Is::InputLinesAdjacency => (Mode::InputPrimitive, "adjacent lines"),
            Is::Triangles => (Mode::InputPrimitive, "triangles"),
            Is::InputTrianglesAdjacency => (Mode::InputPrimitive, "adjacent triangles"),
            _ => return None,
        };
        Some((mode, word.into()))
    };
    let own = spirv.execution_modes.iter().filter(|inst| inst.id_at(0).ok() == function);
    let mut modes = BTreeMap::from_iter(own.clone().filter_map(mode));
    let mut stated = own.filter_map(|inst| match &inst.operands[..] {
        [_, Operand::ExecutionMode(Is::LocalSize | Is::LocalSizeId), axes @ ..] => Some(axes),
        _ => None,
    });
    let has_workgroups = matches!(stage, Stage::Compute | Stage::Task | Stage::Mesh);
    let constant = workgroup_constant(spirv).filter(|_| has_workgroups);
    if let Some(axes) = constant.map(|it| &it.operands[..]).or(stated.next_back()) {
        modes.insert(Mode::WorkgroupSize, sizes(axes));
        for (axis, size) in axes.iter().take(3).enumerate() {
            let id = size.id_ref_any().and_then(|it| spirv.number(Id(it), Decoration::SpecId));
            modes.extend(id.map(|id| (Mode::WorkgroupConstant(axis), id.to_string())));
        }
    }
    modes
}
