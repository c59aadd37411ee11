//! Refuses, by name, what Metal lacks and what SPIRV-Cross would write wrongly without saying so.

use bake_interface::{Reflection, Scalar, Stage, Type, Varying};
use hashbrown::HashSet;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Dim, ExecutionMode, ImageOperands, Op, StorageClass};

use super::version;
use crate::back::Emission;
use crate::diagnostic::Result;
use crate::passes::initialisers;
use crate::reflect::locations;
use crate::spirv::{HasId, Id, Inst, Lookup, Shape, Spirv, TypeId};
use crate::{Diagnostic, Version};

/// The suffixes of the names of vendor-specific instructions.
const VENDORS: [&str; 5] = ["AMD", "AMDX", "ARM", "NV", "QCOM"];
const INSTRUCTION_SETS: [&str; 3] =
    ["GLSL.std.450", "SPV_AMD_shader_trinary_minmax", "NonSemantic."];

const ATTRIBUTES: u32 = 31;
const MESH_LIMITS: [(ExecutionMode, u32, &str); 2] = [
    (ExecutionMode::OutputVertices, 256, "vertices"),
    (ExecutionMode::OutputPrimitivesEXT, 512, "primitives"),
];

pub fn unsupported(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::unsupported(format!("the MSL back end does not support {what}"))
}

fn refuse(what: Option<String>) -> Result<()> {
    what.map_or(Ok(()), |what| Err(unsupported(what).into()))
}

/// Refuses the stages, types and instructions that MSL lacks, before any pass has run.
pub fn check_code(spirv: &Spirv, stage: Stage, version: Version) -> Result<()> {
    match stage {
        Stage::Vertex | Stage::Fragment | Stage::Compute => {}
        Stage::TessControl | Stage::TessEval => {}
        stage @ (Stage::Task | Stage::Mesh) => {
            version::check(version, Version(3, 0), &format!("the {stage} stage"))?;
            refuse(spirv.execution_modes.iter().find_map(too_large_a_mesh))?;
        }
        stage => return refuse(Some(format!("the {stage} stage"))),
    }
    if initialisers::shares_outputs(stage) && !initialisers::of_outputs(spirv).is_empty() {
        return refuse(Some(format!("an output with an initialiser in the {stage} stage")));
    }
    let globals = &spirv.types_global_values;
    if globals.iter().any(|inst| inst.op() == Op::TypeRayQueryKHR) {
        version::check(version, Version(2, 4), "a ray query")?;
    }
    refuse(globals.iter().chain(spirv.body()).find_map(|inst| lacks(spirv, inst)))?;
    check_float_atomics(spirv, version)?;
    refuse(compares_in_one_dimension(spirv).then(|| "a depth comparison in a 1D texture".into()))
}

fn check_float_atomics(spirv: &Spirv, version: Version) -> Result<()> {
    let atomics = spirv.body().filter(|inst| inst.is_atomic());
    let pointers = HashSet::<Id>::from_iter(atomics.flat_map(|inst| inst.id_at(0)));
    for pointer in spirv.all_inst_iter().filter(|inst| inst.id().is_in(&pointers)) {
        let Shape::Pointer { class, pointee } = spirv.shape(pointer.ty()) else { continue };
        match spirv.scalar_of(pointee) {
            Some(Scalar::F16) => refuse(Some("atomics on halves, which Metal lacks".into()))?,
            Some(Scalar::F32) if class == StorageClass::Workgroup => {
                refuse(Some("atomics on floats in threadgroup memory, which Metal lacks".into()))?;
            }
            Some(Scalar::F32) => version::check(version, Version(3, 0), "an atomic on a float")?,
            Some(Scalar::I64 | Scalar::U64) => refuse(Some("64-bit atomics".into()))?,
            _ => {}
        }
    }
    Ok(())
}

fn too_large_a_mesh(mode: &Instruction) -> Option<String> {
    let (_, most, what) = MESH_LIMITS.into_iter().find(|&(limited, most, _)| {
        mode.operands[1] == Operand::ExecutionMode(limited)
            && mode.literal_at(2).is_ok_and(|size| size > most)
    })?;
    Some(format!("a mesh of more than {most} {what}"))
}

fn lacks(spirv: &Spirv, inst: &Instruction) -> Option<String> {
    let name = inst.class.opname;
    let takes_sample = |operand: &Operand| matches!(operand, Operand::ImageOperands(mask) if mask.contains(ImageOperands::SAMPLE));
    let is_integer = |ty| matches!(spirv.scalar_of(ty), Some(Scalar::I32 | Scalar::U32));
    let what = match inst.op() {
        Op::TypeFloat if inst.operands.len() > 1 => "floats that are not IEEE's",
        Op::TypeImage if spirv.scalar_of(inst.type_at(0)).is_some_and(|it| it.size() == 8) => {
            "64-bit texels"
        }
        Op::ImageWrite if inst.operands.iter().any(takes_sample) => {
            "storing to a multisampled image"
        }
        Op::ImageTexelPointer if !is_integer(spirv.pointee(inst.ty())) => {
            "atomics on texels other than 32-bit integers"
        }
        Op::AtomicFMinEXT | Op::AtomicFMaxEXT => "an atomic minimum or maximum of floats",
        Op::ReadClockKHR => "shader clocks",
        Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => {
            "a hit's offset in the binding table, which Metal lacks"
        }
        Op::RayQueryGetRayFlagsKHR => "reading a ray query's flags",
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => "fetching a hit's vertices",
        Op::SpecConstantOp if is_signed_remainder_of_unsigned(spirv, inst) => {
            "a signed remainder of unsigned specialisation constants"
        }
        Op::ExtInst => {
            let set = spirv.string(inst.id_at(0).ok()?).ok()?;
            let is_known = INSTRUCTION_SETS.iter().any(|known| set.starts_with(known));
            return (!is_known).then(|| format!("the instructions of {set}"));
        }
        _ if name.starts_with("ImageSparse") => "sparse residency",
        _ if name.contains("Cooperative") => "cooperative matrices and vectors",
        _ if VENDORS.iter().any(|vendor| name.ends_with(vendor)) => "one vendor's instructions",
        _ => return None,
    };
    Some(format!("{what} (Op{name})"))
}

fn is_signed_remainder_of_unsigned(spirv: &Spirv, inst: &Instruction) -> bool {
    let is_unsigned = |id| {
        let scalar = spirv.global(id).and_then(|operand| spirv.scalar_of(operand.ty()));
        matches!(scalar, Some(Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64))
    };
    matches!(inst.operands[0], Operand::LiteralSpecConstantOpInteger(Op::SRem | Op::SMod))
        && inst.ids().any(is_unsigned)
}

fn compares_in_one_dimension(spirv: &Spirv) -> bool {
    let is_flat = |inst: &&Instruction| {
        spirv.image_type(inst.ty()).is_some_and(|image| image.dim == Dim::Dim1D)
    };
    let values = spirv.functions.iter().flat_map(|function| function.all_inst_iter());
    let images: HashSet<_> = values.filter(is_flat).flat_map(HasId::id).collect();
    spirv.body().any(|inst| inst.class.opname.contains("Dref") && inst.id_at(0).is_in(&images))
}

/// Refuses the inputs and outputs that MSL lacks. It runs once the unused ones are gone.
pub fn check_interface(spirv: &Spirv, reflection: &Reflection) -> Result<()> {
    let is_meshing = matches!(reflection.stage, Stage::Task | Stage::Mesh);
    let varyings = reflection.inputs.iter().chain(&reflection.outputs);
    let mut builtins = varyings.filter_map(|each| each.builtin.as_deref());
    refuse(builtins.find_map(|builtin| match builtin {
        "CullDistance" => Some("CullDistance, which Metal lacks".into()),
        "ShadingRateKHR" | "PrimitiveShadingRateKHR" => {
            Some(format!("the shading rate ({builtin}), which Metal lacks"))
        }
        "DrawIndex" | "ViewIndex" if is_meshing => {
            Some(format!("{builtin} in the {} stage", reflection.stage))
        }
        _ => None,
    }))?;
    refuse(
        reflection.inputs.iter().find_map(|it| misplaced(it, reflection.stage == Stage::Vertex)),
    )?;
    refuse(reflection.outputs.iter().find_map(|it| misplaced(it, false)))?;
    if reflection.stage != Stage::Mesh {
        return Ok(());
    }
    // SPIRV-Cross leaves out a position that is only declared.
    let is_idle_position = |variable| {
        spirv.builtin(variable) == Some(BuiltIn::Position)
            && !spirv.body().any(|inst| inst.ids().any(|id| id == variable))
    };
    if !reflection.outputs.iter().any(|each| each.builtin.as_deref() == Some("Position"))
        || spirv.interface().any(is_idle_position)
    {
        return refuse(Some("a mesh without positions".into()));
    }
    refuse(spirv.interface_in(StorageClass::Output).find_map(|variable| {
        let Shape::Array { element, .. } = spirv.shape(spirv.content_type(variable)) else {
            return None;
        };
        let is_builtin = spirv.builtin(variable).or(spirv.builtin((element, 0))).is_some();
        let is_simple = match spirv.shape(element) {
            Shape::Struct(members) => members.into_iter().all(|member| is_copied(spirv, member)),
            _ => is_copied(spirv, element),
        };
        let what = "which nests structures or arrays, or has an array of one";
        (!is_builtin && !is_simple)
            .then(|| format!("the mesh output `{}`, {what}", spirv.name(variable)))
    }))
}

fn has_64_bits(ty: &Type) -> bool {
    match *ty {
        Type::Scalar { scalar } | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
            scalar.size() == 8
        }
        Type::Array { ref element, .. } => has_64_bits(element),
        Type::Struct(ref block) => block.members.iter().any(|member| has_64_bits(&member.ty)),
        _ => true,
    }
}

fn misplaced(Varying { name, location, ty, .. }: &Varying, is_attribute: bool) -> Option<String> {
    let first = (*location)?;
    if has_64_bits(ty) {
        return Some(format!("the 64-bit varying `{name}`, which Metal lacks"));
    }
    (is_attribute && first.saturating_add(locations(ty)) > ATTRIBUTES).then(|| {
        format!(
            "the vertex attribute `{name}`, since Metal has only locations 0 to {}",
            ATTRIBUTES - 1
        )
    })
}

/// Whether [`super::text::index_mesh_outputs`] can mend the copy of a mesh output of this type.
fn is_copied(spirv: &Spirv, ty: TypeId) -> bool {
    let is_vector = |ty| matches!(spirv.shape(ty), Shape::Scalar(_) | Shape::Vector { .. });
    match spirv.shape(ty) {
        Shape::Array { element, length } => is_vector(element) && length > Some(1),
        Shape::Matrix { .. } => true,
        _ => is_vector(ty),
    }
}

pub fn check_resources(shader: &mut Emission) -> Result<()> {
    let mut used = shader.resources.plan.all.iter().filter(|it| it.used);
    let Some(image) = used.find(|it| shader.resources.usage.atomic_images.contains(&it.variable()))
    else {
        return Ok(());
    };
    let what = format!("an atomic on the image `{}`", image.name());
    version::require(shader, Version(3, 1), &what)
}
