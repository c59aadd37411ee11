//! Gives HLSL's system values Direct3D's meaning on Vulkan and Metal.
//!
//! ```text
//! SV_Position.w   FragCoord.w      ->  1 / FragCoord.w
//! SV_VertexID     VertexIndex      ->  VertexIndex - BaseVertex
//! SV_InstanceID   InstanceIndex    ->  InstanceIndex - BaseInstance
//! ```

use hashbrown::{HashMap, HashSet};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass, Word};

use crate::diagnostic::Result;
use crate::spirv::{Code, Inst, Shape, Spirv, ids, literal};

const W: u32 = 3;

/// Without `has_bases` the host draws from vertex and instance 0, and the indices stay as they are.
pub fn run(spirv: &mut Spirv, has_bases: bool) -> Result<()> {
    let inputs = spirv.variables().filter(|inst| inst.class() == Some(StorageClass::Input));
    let mut builtins: HashMap<Word, BuiltIn> =
        inputs.filter_map(|inst| Some((inst.id(), spirv.builtin(inst.id())?))).collect();
    let reads_w = reads_w(spirv, &builtins);
    // Pointers to one component of FragCoord: the variable and the component's index.
    let mut components = HashMap::new();
    spirv.rewrite(|code, inst| {
        let pointer = inst.id_at(0);
        match (inst.op(), builtins.get(&pointer)) {
            (Op::Load, Some(BuiltIn::VertexIndex)) if has_bases => {
                subtract(code, &inst, BuiltIn::BaseVertex, &mut builtins);
            }
            (Op::Load, Some(BuiltIn::InstanceIndex)) if has_bases => {
                subtract(code, &inst, BuiltIn::BaseInstance, &mut builtins);
            }
            (Op::Load, Some(BuiltIn::FragCoord)) if reads_w => {
                load_position(code, pointer);
            }
            (Op::Load, _) if components.contains_key(&pointer) => {
                let (variable, index) = components[&pointer];
                let position = load_position(code, variable);
                code.value(Op::VectorExtractDynamic, inst.ty(), ids([position, index]));
            }
            (_, Some(BuiltIn::FragCoord)) if inst.is_access_chain() => {
                if code.spirv.fixed_value(inst.id_at(1)).is_none_or(|index| index == W.into()) {
                    components.insert(inst.id(), (pointer, inst.id_at(1)));
                }
                return Ok(Some(inst));
            }
            _ => return Ok(Some(inst)),
        }
        code.define_last_as(inst.id());
        Ok(None)
    })
}

/// Whether a load of all of FragCoord is used for more than x, y and z.
fn reads_w(spirv: &Spirv, builtins: &HashMap<Word, BuiltIn>) -> bool {
    let is_position = |inst: &&Instruction| {
        inst.op() == Op::Load && builtins.get(&inst.id_at(0)) == Some(&BuiltIn::FragCoord)
    };
    let loads: HashSet<Word> = spirv.body().filter(is_position).map(Inst::id).collect();
    let mut users = spirv.body().filter(|inst| inst.ids().any(|id| loads.contains(&id)));
    users.any(|inst| match inst.op() {
        Op::CompositeExtract => inst.literal_at(1) == W,
        Op::VectorShuffle if loads.contains(&inst.id_at(0)) => {
            (2..inst.operands.len()).any(|at| inst.literal_at(at) >= W)
        }
        _ => true,
    })
}

fn load_position(code: &mut Code, variable: Word) -> Word {
    let vector = code.spirv.content_type(variable);
    let float = match code.spirv.shape(vector) {
        Shape::Vector { element, .. } => element,
        _ => vector,
    };
    let position = code.load(vector, variable);
    let reciprocal = code.extract(float, position, W);
    let one = code.spirv.constant(float, 1.0_f32.to_bits());
    let w = code.value(Op::FDiv, float, ids([one, reciprocal]));
    let operands = vec![Operand::IdRef(w), Operand::IdRef(position), literal(W)];
    code.value(Op::CompositeInsert, vector, operands)
}

fn subtract(
    code: &mut Code,
    load: &Instruction,
    base: BuiltIn,
    builtins: &mut HashMap<Word, BuiltIn>,
) {
    let declared = builtins.iter().filter(|&(_, &found)| found == base).map(|(&id, _)| id).min();
    let variable = declared.unwrap_or_else(|| {
        let spirv = &mut *code.spirv;
        let variable = spirv.add_variable(StorageClass::Input, load.ty(), &format!("gl_{base:?}"));
        spirv.decorate(variable, Decoration::BuiltIn, &[base.into()]);
        spirv.require(Capability::DrawParameters);
        spirv.require_extension("SPV_KHR_shader_draw_parameters", (1, 3));
        builtins.insert(variable, base);
        variable
    });
    let index = code.load(load.ty(), load.id_at(0));
    let base = code.load(code.spirv.content_type(variable), variable);
    code.value(Op::ISub, load.ty(), ids([index, base]));
}
