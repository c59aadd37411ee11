//! Puts the module together, and describes its resources.

use bake_spirv::{HasId, Inst, definition, effect};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, ExecutionModel, FunctionControl, MemoryModel, SourceLanguage,
};
use rustc_hash::FxHashSet;

use super::handles::Form;
use super::images::format;
use super::prelude::*;
use crate::read::declared::Kind;
use crate::read::structure::{self, Placed};
use crate::read::{ReadResource, Reading};

/// The heaps' variables need some binding, until a layout places them.
const HEAP_BINDING: u32 = 1 << 30;

impl Translator<'_> {
    pub(super) fn finish(mut self) -> Result<Reading> {
        self.check_version()?;
        let placed = structure::blocks(std::mem::take(&mut self.graph), &mut self.spirv)?;
        let mut blocks = with_one_interlock(placed);
        blocks[0].instructions.splice(..0, self.locals.drain(..));
        let live = remove_dead_code(&mut blocks);
        for (id, decoration) in self.notes.drain(..).filter(|(id, _)| live.contains(id)) {
            self.spirv.decorate(id, decoration, &[]);
        }
        let resources = self.describe_resources();
        self.assemble(blocks)?;
        let entry = &self.shader.entry;
        Ok(Reading {
            spirv: self.spirv,
            resources,
            semantics: self.semantics,
            located: self.interface.located,
            column_major: self.interface.column_major,
            wave_size: entry.wave_size(),
            counts_helper_lanes: entry.counts_helper_lanes(self.module),
        })
    }

    /// DXC's SPIR-V back end refuses these too, and can say on which line.
    fn check_version(&self) -> Result<()> {
        let lacks = |capability, version| {
            self.spirv.version() < version && self.spirv.has_capability(capability)
        };
        if lacks(Capability::GroupNonUniform, (1, 3)) {
            return only_vulkan("wave operations need Vulkan 1.1");
        }
        if lacks(Capability::MeshShadingEXT, (1, 4)) {
            return only_vulkan("task and mesh shaders need Vulkan 1.2");
        }
        Ok(())
    }

    fn assemble(&mut self, blocks: Vec<Block>) -> Result<()> {
        let (spirv, name) = (&mut self.spirv, self.shader.entry.name);
        let void = spirv.add_type(Op::TypeVoid, Vec::new());
        let (ty, main) = (spirv.add_type(Op::TypeFunction, ids([void])), spirv.new_id());
        spirv.add_name(main, name);
        let def = Some(definition(
            Op::Function,
            void,
            main,
            vec![FunctionControl::NONE.into(), ty.into()],
        ));
        let end = Some(effect(Op::FunctionEnd, Vec::new()));

        // From SPIR-V 1.4, an entry point lists every variable that it uses.
        let is_listed = |&variable: &Id| {
            spirv.version() >= (1, 4)
                || matches!(
                    spirv.class_of(variable),
                    Some(StorageClass::Input | StorageClass::Output)
                )
        };
        let mut entry = vec![model(self.stage)?.into(), main.into(), name.into()];
        entry.extend(ids(spirv.variables().filter(is_listed)));
        let modes = self.state.modes.iter().map(|(mode, numbers)| {
            let head = [Operand::from(main), (*mode).into()].into_iter();
            effect(Op::ExecutionMode, head.chain(numbers.iter().map(|&it| literal(it))).collect())
        });
        let text =
            |op, id: Id, text: &str| Instruction::new(op, None, Some(id.0), vec![text.into()]);
        let source =
            [SourceLanguage::HLSL.into(), literal(600 + 10 * u32::from(self.shader.entry.minor))];
        let source = effect(
            Op::Source,
            source.into_iter().chain(self.flow.file.map(Operand::from)).collect(),
        );
        spirv.edit(|module| {
            module.ext_inst_imports.push(text(
                Op::ExtInstImport,
                self.common.standard,
                "GLSL.std.450",
            ));
            module.memory_model = Some(effect(
                Op::MemoryModel,
                vec![AddressingModel::Logical.into(), MemoryModel::GLSL450.into()],
            ));
            module.entry_points.push(effect(Op::EntryPoint, entry));
            module.execution_modes.extend(modes);
            module
                .debug_string_source
                .extend(self.flow.file.map(|file| text(Op::String, file, "")));
            module.debug_string_source.push(source);
            module.functions.push(Function { def, end, parameters: Vec::new(), blocks });
        });
        Ok(())
    }

    fn describe_resources(&mut self) -> Vec<ReadResource> {
        const FORMS: [Form; 4] = [Form::Declared, Form::Words(2), Form::Words(4), Form::Words(8)];
        let mut described = Vec::new();
        for (target, declaration) in self.descriptors.all.clone().iter().enumerate() {
            let variable =
                |form| self.descriptors.variables.get(&(target, form)).map(|&(id, _)| id);
            let (variables, counter) =
                (Vec::from_iter(FORMS.into_iter().filter_map(variable)), variable(Form::Counter));
            let (view, is_heap) = (declaration.view, self.is_heap(target));
            for &variable in &variables {
                if is_heap {
                    self.spirv.bind(
                        variable,
                        0,
                        HEAP_BINDING + u32::from(view.kind == Kind::Sampler),
                    );
                } else if variables.len() > 1 && view.is_writable() {
                    self.spirv.decorate(variable, Decoration::Aliased, &[]);
                }
            }
            if is_heap || matches!(view.kind, Kind::Feedback { .. }) {
                continue;
            }
            let is_image = matches!(view.kind, Kind::Image { .. });
            described.push(ReadResource {
                description: declaration.describe(Some(format(
                    declaration,
                    self.needs.contains(&Need::ImageAtomics(target)),
                ))),
                variables,
                counter: (view.has_counter || counter.is_some()).then_some(counter),
                class: view.class,
                space: declaration.space,
                index: declaration.index,
                register: declaration.register,
                attributes: declaration.attributes.clone(),
                is_structured: view.kind == Kind::Structured,
                is_coherent: view.is_coherent || view.is_ordered,
                is_named: declaration.is_named,
                is_used: declaration.is_used,
                is_nested: declaration.is_nested,
                normalisation: view.normalisation,
                channels: is_image.then_some(view.channels),
            });
        }
        described
    }
}

fn model(stage: Stage) -> Result<ExecutionModel> {
    Ok(match stage {
        Stage::Vertex => ExecutionModel::Vertex,
        Stage::Fragment => ExecutionModel::Fragment,
        Stage::Compute => ExecutionModel::GLCompute,
        Stage::Geometry => ExecutionModel::Geometry,
        Stage::TessControl => ExecutionModel::TessellationControl,
        Stage::TessEval => ExecutionModel::TessellationEvaluation,
        Stage::Task => ExecutionModel::TaskEXT,
        Stage::Mesh => ExecutionModel::MeshEXT,
        Stage::RayGen => ExecutionModel::RayGenerationKHR,
        Stage::ClosestHit => ExecutionModel::ClosestHitKHR,
        Stage::AnyHit => ExecutionModel::AnyHitKHR,
        Stage::Miss => ExecutionModel::MissKHR,
        Stage::Intersection => ExecutionModel::IntersectionKHR,
        Stage::Callable => ExecutionModel::CallableKHR,
        _ => return unsupported("a whole library"),
    })
}

/// Every pixel must begin its interlock exactly once. So that is done before the first ordered
/// access, or before the outermost branch or loop that holds it.
fn with_one_interlock(mut placed: Vec<Placed>) -> Vec<Block> {
    let begins = |inst: &Instruction| inst.op() == Op::BeginInvocationInterlockEXT;
    if let Some(first) = placed.iter().position(|it| it.block.instructions.iter().any(begins)) {
        let home = placed[..=first].iter().rposition(|it| it.is_outermost).unwrap_or(0);
        let code = &placed[home].block.instructions;
        let before_exit = code.iter().position(|it| begins(it) || it.op() == Op::SelectionMerge);
        let at = before_exit.unwrap_or(code.len() - 1);
        placed.iter_mut().for_each(|it| it.block.instructions.retain(|inst| !begins(inst)));
        placed[home]
            .block
            .instructions
            .insert(at, effect(Op::BeginInvocationInterlockEXT, Vec::new()));
    }
    placed.into_iter().map(|it| it.block).collect()
}

/// Offsets are worked out anew, which leaves DXIL's own sums unused. Gives the results that stay.
fn remove_dead_code(blocks: &mut [Block]) -> FxHashSet<Id> {
    let has_effect = |inst: &Instruction| {
        inst.result_id.is_none()
            || inst.is_atomic()
            || matches!(inst.op(), Op::RayQueryProceedKHR | Op::ReportIntersectionKHR)
    };
    let all = || blocks.iter().flat_map(|block| &block.instructions);
    let definitions = FxHashMap::from_iter(all().filter_map(|inst| Some((inst.id().ok()?, inst))));
    let mut pending = Vec::from_iter(all().filter(|inst| has_effect(inst)));
    let mut live = FxHashSet::from_iter(pending.iter().flat_map(|inst| inst.id()));
    while let Some(inst) = pending.pop() {
        pending.extend(
            inst.ids().filter(|&id| live.insert(id)).filter_map(|id| definitions.get(&id).copied()),
        );
    }
    for block in blocks {
        block.instructions.retain(|inst| inst.id().ok().is_none_or(|id| live.contains(&id)));
    }
    live
}
