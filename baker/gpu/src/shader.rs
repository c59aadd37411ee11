//! Reads from a module what its pipeline must declare.

use std::collections::{BTreeMap, HashSet};
use std::ffi::CString;

use anyhow::{Context, Result, anyhow, bail};
use ash::vk::{DescriptorType, ShaderStageFlags};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Module, Operand};
use rspirv::spirv::{Capability, Decoration, Dim, ExecutionModel, Op, StorageClass, Word};

use crate::globals::Globals;
use crate::partner;

/// How many descriptors an array of unknown length gets. The code does not depend on it.
const UNSIZED_COUNT: u32 = 1024;
/// The `Sampled` operand of a storage image's type.
const STORAGE: Operand = Operand::LiteralBit32(2);

pub struct Shader {
    pub(crate) own: Stage,
    /// The stages that Vulkan demands beside it.
    pub(crate) partners: Vec<Stage>,
    /// The type and count at each set and binding that the code uses.
    pub(crate) bindings: BTreeMap<(u32, u32), (DescriptorType, u32)>,
}

pub(crate) struct Stage {
    pub words: Vec<u32>,
    pub kind: ShaderStageFlags,
    pub entry: CString,
}

impl Shader {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
        let mut module = dr::load_words(&words).map_err(|error| anyhow!("unreadable: {error}"))?;
        drop_idle_partitioning(&mut module);
        let partners = partner::all_for(&module, entry_point(&module)?.0)?;
        Ok(Self {
            own: Stage::of(&module)?,
            partners: partners.iter().map(Stage::of).collect::<Result<_>>()?,
            bindings: bindings(&module)?,
        })
    }

    /// The modules that are compiled beside it, for a validator.
    pub fn partners(&self) -> impl Iterator<Item = &[u32]> {
        self.partners.iter().map(|stage| &stage.words[..])
    }
}

impl Stage {
    fn of(module: &Module) -> Result<Self> {
        let (model, name) = entry_point(module)?;
        let kind = match model {
            ExecutionModel::Vertex => ShaderStageFlags::VERTEX,
            ExecutionModel::TessellationControl => ShaderStageFlags::TESSELLATION_CONTROL,
            ExecutionModel::TessellationEvaluation => ShaderStageFlags::TESSELLATION_EVALUATION,
            ExecutionModel::Geometry => ShaderStageFlags::GEOMETRY,
            ExecutionModel::Fragment => ShaderStageFlags::FRAGMENT,
            ExecutionModel::GLCompute => ShaderStageFlags::COMPUTE,
            ExecutionModel::TaskEXT => ShaderStageFlags::TASK_EXT,
            ExecutionModel::MeshEXT => ShaderStageFlags::MESH_EXT,
            ExecutionModel::RayGenerationKHR => ShaderStageFlags::RAYGEN_KHR,
            ExecutionModel::IntersectionKHR => ShaderStageFlags::INTERSECTION_KHR,
            ExecutionModel::AnyHitKHR => ShaderStageFlags::ANY_HIT_KHR,
            ExecutionModel::ClosestHitKHR => ShaderStageFlags::CLOSEST_HIT_KHR,
            ExecutionModel::MissKHR => ShaderStageFlags::MISS_KHR,
            ExecutionModel::CallableKHR => ShaderStageFlags::CALLABLE_KHR,
            other => bail!("the {other:?} stage is not measured"),
        };
        Ok(Self { words: module.assemble(), kind, entry: CString::new(name)? })
    }
}

fn entry_point(module: &Module) -> Result<(ExecutionModel, &str)> {
    match module.entry_points.first().map(|entry| &entry.operands[..]) {
        Some([Operand::ExecutionModel(model), _, Operand::LiteralString(name), ..]) => {
            Ok((*model, name))
        }
        _ => bail!("it has no entry point"),
    }
}

/// DXC 1.8 declares this capability for plain wave operations, and RADV refuses a module that has it.
fn drop_idle_partitioning(module: &mut Module) {
    let partitioned = Capability::GroupNonUniformPartitionedEXT;
    let needs_it = |inst: &Instruction| {
        inst.class.capabilities == [partitioned]
            || inst.operands.iter().any(|it| it.required_capabilities() == [partitioned])
    };
    if !module.functions.iter().flat_map(|function| function.all_inst_iter()).any(needs_it) {
        module.capabilities.retain(|inst| inst.operands != [partitioned.into()]);
    }
}

/// Unused resources are left out, since one compiler keeps them and another does not.
fn bindings(module: &Module) -> Result<BTreeMap<(u32, u32), (DescriptorType, u32)>> {
    use DescriptorType as Type;
    const COMBINE: [Type; 3] = [Type::SAMPLER, Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER];
    let code = module.functions.iter().flat_map(|function| function.all_inst_iter());
    let used: HashSet<Word> =
        code.flat_map(|inst| &inst.operands).filter_map(Operand::id_ref_any).collect();
    let globals = Globals::of(module);
    let mut bindings = BTreeMap::new();
    for variable in &module.types_global_values {
        let Some(id) = variable.result_id.filter(|id| used.contains(id)) else { continue };
        let set = globals.number(id, Decoration::DescriptorSet);
        let Some(place) = set.zip(globals.number(id, Decoration::Binding)) else { continue };
        let (kind, count) =
            descriptors(&globals, variable).context("a resource has an odd type")?;
        let shared = bindings.entry(place).or_insert((kind, count));
        shared.0 = match [shared.0, kind] {
            _ if shared.0 == kind => kind,
            both if both.iter().all(|it| COMBINE.contains(it)) => Type::COMBINED_IMAGE_SAMPLER,
            _ => bail!("resources of two kinds share a binding"),
        };
        shared.1 = shared.1.max(count);
    }
    Ok(bindings)
}

fn descriptors(globals: &Globals, variable: &Instruction) -> Option<(DescriptorType, u32)> {
    let (mut ty, mut count) = (globals.pointee(variable)?, 1u32);
    while let Op::TypeArray | Op::TypeRuntimeArray = ty.class.opcode {
        count = count.checked_mul(globals.length(ty).unwrap_or(UNSIZED_COUNT))?;
        ty = globals.operand(ty, 0)?;
    }
    let is_storage = variable.operands.first() == Some(&StorageClass::StorageBuffer.into())
        || globals.decoration(ty.result_id?, Decoration::BufferBlock).is_some();
    if ty.class.opcode == Op::TypeSampledImage {
        let is_buffer = globals.operand(ty, 0)?.operands.get(1)? == &Dim::DimBuffer.into();
        if !is_buffer {
            return Some((DescriptorType::COMBINED_IMAGE_SAMPLER, count));
        }
        ty = globals.operand(ty, 0)?;
    }
    let kind = match ty.class.opcode {
        Op::TypeStruct if is_storage => DescriptorType::STORAGE_BUFFER,
        Op::TypeStruct => DescriptorType::UNIFORM_BUFFER,
        Op::TypeSampler => DescriptorType::SAMPLER,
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
