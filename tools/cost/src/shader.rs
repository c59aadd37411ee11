//! Reads from a module what its pipeline must declare.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::CString;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ash::vk::{self, DescriptorType};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, Dim, ExecutionModel, Op, StorageClass, Word};

/// How many descriptors an unsized array gets. The code does not depend on it.
const UNSIZED_COUNT: u32 = 1024;
/// The `Sampled` operand of a storage image's type.
const STORAGE: Operand = Operand::LiteralBit32(2);

pub struct Shader {
    pub(crate) words: Vec<u32>,
    pub(crate) stage: vk::ShaderStageFlags,
    pub(crate) entry: CString,
    /// The type and count at each set and binding that the code uses.
    pub(crate) bindings: BTreeMap<(u32, u32), (DescriptorType, u32)>,
}

impl Shader {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
        let mut module = dr::load_words(&words).map_err(|error| anyhow!("unreadable: {error}"))?;
        // DXC 1.8 declares this for plain wave operations, and RADV refuses a module that has it.
        let partitioned = [Operand::from(Capability::GroupNonUniformPartitionedEXT)];
        module.capabilities.retain(|inst| inst.operands != partitioned);
        let entry = module.entry_points.first().map(|entry| &entry.operands[..]);
        let Some([Operand::ExecutionModel(model), _, Operand::LiteralString(name), ..]) = entry
        else {
            bail!("it has no entry point");
        };
        let stage = match model {
            ExecutionModel::Vertex => vk::ShaderStageFlags::VERTEX,
            ExecutionModel::Fragment => vk::ShaderStageFlags::FRAGMENT,
            ExecutionModel::GLCompute => vk::ShaderStageFlags::COMPUTE,
            other => bail!("the {other:?} stage is not measured"),
        };
        let words = module.assemble();
        Ok(Self { words, stage, entry: CString::new(&**name)?, bindings: bindings(&module)? })
    }
}

/// Unused resources are left out, since one compiler keeps them and another does not.
fn bindings(module: &Module) -> Result<BTreeMap<(u32, u32), (DescriptorType, u32)>> {
    let code = module.functions.iter().flat_map(|function| function.all_inst_iter());
    let used: HashSet<Word> =
        code.flat_map(|inst| &inst.operands).filter_map(Operand::id_ref_any).collect();
    let globals = Globals::of(module);
    let mut bindings = BTreeMap::new();
    for variable in &module.types_global_values {
        let Some(id) = variable.result_id.filter(|id| used.contains(id)) else { continue };
        let set = globals.number(id, Decoration::DescriptorSet);
        let Some(place) = set.zip(globals.number(id, Decoration::Binding)) else { continue };
        let (kind, count) = globals.descriptors(variable).context("a resource has an odd type")?;
        let shared = bindings.entry(place).or_insert((kind, count));
        ensure!(shared.0 == kind, "resources of two kinds share a binding");
        shared.1 = shared.1.max(count);
    }
    Ok(bindings)
}

struct Globals<'a> {
    definitions: HashMap<Word, &'a Instruction>,
    decorations: HashMap<(Word, Decoration), &'a [Operand]>,
}

impl<'a> Globals<'a> {
    fn of(module: &'a Module) -> Self {
        let definitions =
            module.types_global_values.iter().filter_map(|inst| Some((inst.result_id?, inst)));
        let decorations = module.annotations.iter().filter_map(|inst| match &inst.operands[..] {
            [Operand::IdRef(id), Operand::Decoration(which), rest @ ..] => {
                Some(((*id, *which), rest))
            }
            _ => None,
        });
        Self { definitions: definitions.collect(), decorations: decorations.collect() }
    }

    fn number(&self, id: Word, decoration: Decoration) -> Option<u32> {
        literal(self.decorations.get(&(id, decoration))?)
    }

    fn operand(&self, inst: &Instruction, index: usize) -> Option<&'a Instruction> {
        self.definitions.get(&inst.operands.get(index)?.id_ref_any()?).copied()
    }

    fn descriptors(&self, variable: &Instruction) -> Option<(DescriptorType, u32)> {
        let mut ty = self.operand(self.definitions.get(&variable.result_type?)?, 1)?;
        let mut count = 1u32;
        loop {
            count = count.checked_mul(match ty.class.opcode {
                Op::TypeArray => literal(&self.operand(ty, 1)?.operands)?,
                Op::TypeRuntimeArray => UNSIZED_COUNT,
                _ => break,
            })?;
            ty = self.operand(ty, 0)?;
        }
        let is_storage = variable.operands.first() == Some(&StorageClass::StorageBuffer.into())
            || self.decorations.contains_key(&(ty.result_id?, Decoration::BufferBlock));
        let kind = match ty.class.opcode {
            Op::TypeStruct if is_storage => DescriptorType::STORAGE_BUFFER,
            Op::TypeStruct => DescriptorType::UNIFORM_BUFFER,
            Op::TypeSampler => DescriptorType::SAMPLER,
            Op::TypeSampledImage => DescriptorType::COMBINED_IMAGE_SAMPLER,
            Op::TypeAccelerationStructureKHR => DescriptorType::ACCELERATION_STRUCTURE_KHR,
            Op::TypeImage => match (ty.operands.get(1)?, *ty.operands.get(5)? == STORAGE) {
                (Operand::Dim(Dim::DimSubpassData), _) => DescriptorType::INPUT_ATTACHMENT,
                (Operand::Dim(Dim::DimBuffer), true) => DescriptorType::STORAGE_TEXEL_BUFFER,
                (Operand::Dim(Dim::DimBuffer), false) => DescriptorType::UNIFORM_TEXEL_BUFFER,
                (_, true) => DescriptorType::STORAGE_IMAGE,
                (_, false) => DescriptorType::SAMPLED_IMAGE,
            },
            _ => return None,
        };
        Some((kind, count))
    }
}

fn literal(operands: &[Operand]) -> Option<u32> {
    match operands {
        [Operand::LiteralBit32(number)] => Some(*number),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rspirv::spirv::{AddressingModel, FunctionControl, ImageFormat, MemoryModel};

    use super::*;

    /// A compute shader with an array of three storage images at binding 0, an unused sampler at
    /// binding 1, and a sampler at the given binding.
    fn shader(sampler_binding: u32) -> Result<Shader> {
        let mut module = dr::Builder::new();
        module.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let (void, uint) = (module.type_void(), module.type_int(32, 0));
        let image = module.type_image(uint, Dim::Dim2D, 0, 0, 0, 2, ImageFormat::Unknown, None);
        let three = module.constant_bit32(uint, 3);
        let (images, sampler) = (module.type_array(image, three), module.type_sampler());
        let resources = [(images, 0), (sampler, 1), (sampler, sampler_binding)];
        let variables = resources.map(|(ty, binding)| {
            let pointer = module.type_pointer(None, StorageClass::UniformConstant, ty);
            let variable = module.variable(pointer, None, StorageClass::UniformConstant, None);
            module.decorate(variable, Decoration::DescriptorSet, [Operand::LiteralBit32(2)]);
            module.decorate(variable, Decoration::Binding, [Operand::LiteralBit32(binding)]);
            variable
        });
        let signature = module.type_function(void, []);
        let main = module.begin_function(void, None, FunctionControl::NONE, signature)?;
        module.begin_block(None)?;
        module.load(images, None, variables[0], None, [])?;
        module.load(sampler, None, variables[2], None, [])?;
        module.ret()?;
        module.end_function()?;
        module.entry_point(ExecutionModel::GLCompute, main, "main", []);
        Shader::read(&Vec::from_iter(
            module.module().assemble().iter().flat_map(|it| it.to_le_bytes()),
        ))
    }

    #[test]
    fn the_layout_holds_only_the_resources_that_the_code_uses() {
        let expected =
            [((2, 0), (DescriptorType::STORAGE_IMAGE, 3)), ((2, 5), (DescriptorType::SAMPLER, 1))];
        assert!(shader(5).unwrap().bindings == expected.into());
    }

    #[test]
    fn two_kinds_of_resource_at_one_binding_are_refused() {
        let error = shader(0).err().unwrap();
        assert_eq!(error.to_string(), "resources of two kinds share a binding");
    }
}
