//! Gives HLSL's system values Direct3D's meaning on Vulkan and Metal.
//!
//! ```text
//! SV_Position.w   FragCoord.w      ->  1 / FragCoord.w
//! SV_VertexID     VertexIndex      ->  VertexIndex - BaseVertex
//! SV_InstanceID   InstanceIndex    ->  InstanceIndex - BaseInstance
//! ```

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};

use crate::diagnostic::Result;
use crate::spirv::{Code, HasId, Id, Inst, Lookup, Missing, Spirv, ids, literal, rewrite};

const W: u32 = 3;

/// Without `subtracts_bases` the indices stay as they are, for a host that draws from 0 or wants them so.
pub fn run(spirv: &mut Spirv, subtracts_bases: bool) -> Result<()> {
    let inputs = spirv.variables_in(StorageClass::Input);
    let builtins: HashMap<Id, BuiltIn> =
        inputs.filter_map(|id| Some((id, spirv.builtin(id)?))).collect();
    let reads_w = reads_w(spirv, &builtins);
    // Pointers to one component of FragCoord: the variable and the component's index.
    let mut components = HashMap::<Id, (Id, Id)>::new();
    rewrite(spirv, |code, inst| {
        let Ok(pointer) = inst.id_at(0) else { return Ok(Some(inst)) };
        match (inst.op(), builtins.get(&pointer)) {
            (Op::Load, Some(BuiltIn::VertexIndex)) if subtracts_bases => {
                subtract(code, &inst, BuiltIn::BaseVertex)?;
            }
            (Op::Load, Some(BuiltIn::InstanceIndex)) if subtracts_bases => {
                subtract(code, &inst, BuiltIn::BaseInstance)?;
            }
            (Op::Load, Some(BuiltIn::FragCoord)) if reads_w => {
                load_position(code, pointer)?;
            }
            (Op::Load, _) if components.contains_key(&pointer) => {
                let (variable, index) = components[&pointer];
                let position = load_position(code, variable)?;
                code.value(Op::VectorExtractDynamic, inst.ty()?, ids([position, index]));
            }
            (_, Some(BuiltIn::FragCoord)) if inst.is_access_chain() => {
                if code.spirv.fixed_value(inst.id_at(1)).is_none_or(|index| index == u64::from(W)) {
                    components.insert(inst.id()?, (pointer, inst.id_at(1)?));
                }
                return Ok(Some(inst));
            }
            _ => return Ok(Some(inst)),
        }
        code.define_last_as(inst.id()?);
        Ok(None)
    })
}

/// Whether a load of all of FragCoord is used for more than x, y and z.
fn reads_w(spirv: &Spirv, builtins: &HashMap<Id, BuiltIn>) -> bool {
    let is_position = |inst: &&Instruction| {
        inst.op() == Op::Load && inst.id_at(0).look_up(builtins) == Some(&BuiltIn::FragCoord)
    };
    let loads: HashSet<Id> = spirv.body().filter(is_position).flat_map(HasId::id).collect();
    let mut users = spirv.body().filter(|inst| inst.ids().any(|id| loads.contains(&id)));
    users.any(|inst| match inst.op() {
        Op::CompositeExtract => inst.literal_at(1) == Ok(W),
        Op::VectorShuffle if inst.id_at(0).is_in(&loads) => {
            (2..inst.operands.len()).any(|at| inst.literal_at(at).is_ok_and(|it| it >= W))
        }
        _ => true,
    })
}

fn load_position(code: &mut Code, variable: Id) -> Result<Id> {
    let vector = code.spirv.content_type(variable)?;
    let (float, _) = code.spirv.shape(vector).elements().ok_or(Missing("a vector"))?;
    let position = code.load(vector, variable);
    let reciprocal = code.extract(float, position, W);
    let one = code.spirv.constant(float, 1.0_f32.to_bits());
    let w = code.value(Op::FDiv, float, ids([one, reciprocal]));
    let operands = vec![Operand::from(w), Operand::from(position), literal(W)];
    Ok(code.value(Op::CompositeInsert, vector, operands))
}

fn subtract(code: &mut Code, load: &Instruction, base: BuiltIn) -> Result<Id> {
    let ty = load.ty()?;
    let variable = code.spirv.builtin_input(base, ty);
    code.spirv.require(Capability::DrawParameters);
    code.spirv.require_extension("SPV_KHR_shader_draw_parameters", (1, 3));
    let index = code.load(ty, load.id_at(0)?);
    let base = code.load(code.spirv.content_type(variable)?, variable);
    Ok(code.value(Op::ISub, ty, ids([index, base])))
}
