//! Makes up the stages without which Vulkan compiles no tessellation, geometry or task shader.
//!
//! A driver deletes the code that reads an input which no stage writes, or that writes an output
//! which none reads. So a partner writes each input, with values that differ by vertex, and passes
//! each output on. It starts as a copy of the shader's types, so their ids hold in both.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use rspirv::dr::{Builder, Instruction, Module, Operand};
use rspirv::spirv::ExecutionModel::{
    self, Geometry, MeshEXT, TaskEXT, TessellationControl, TessellationEvaluation, Vertex,
};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, FunctionControl, Op, StorageClass, Word};

use crate::globals::{Globals, literal};

/// The vertices of a patch, where the shader does not say.
pub const PATCH_VERTICES: u32 = 3;
/// No device has room for this many numbers in a stage's varyings.
const MOST_NUMBERS: u32 = 4096;

/// Vulkan takes each of these from either stage of tessellation, and needs one of each group.
const TESSELLATION_MODES: [&[ExecutionMode]; 3] = {
    use ExecutionMode::*;
    [
        &[Triangles, Quads, Isolines],
        &[SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd],
        &[VertexOrderCw, VertexOrderCcw],
    ]
};

pub fn all_for(shader: &Module, model: ExecutionModel) -> Result<Vec<Module>> {
    let partner = |model| Partner::new(shader, model);
    Ok(match model {
        Geometry => vec![partner(Vertex)?.writing_inputs()?],
        TessellationControl => vec![
            partner(Vertex)?.writing_inputs()?,
            partner(TessellationEvaluation)?.passing_outputs_on()?,
        ],
        TessellationEvaluation => {
            vec![partner(Vertex)?.finish()?, partner(TessellationControl)?.writing_inputs()?]
        }
        TaskEXT => vec![partner(MeshEXT)?.finish()?],
        _ => Vec::new(),
    })
}

/// An input or output of the shader that another stage writes or reads.
struct Varying {
    variable: Word,
    /// Its variable's type, and that of one vertex's part. They are the same for a whole patch's.
    whole: Word,
    element: Word,
    is_tessellation_level: bool,
}

struct Partner<'a> {
    shader: &'a Module,
    globals: Globals<'a>,
    model: ExecutionModel,
    code: Builder,
    main: Word,
    uint: Word,
    interface: Vec<Word>,
    numbers: u32,
}

impl<'a> Partner<'a> {
    fn new(shader: &'a Module, model: ExecutionModel) -> Result<Self> {
        let is_kept = |inst: &&Instruction| {
            let opcode = inst.class.opcode;
            opcode.is_type() || opcode.is_constant()
        };
        let types = Vec::from_iter(shader.types_global_values.iter().filter(is_kept).cloned());
        let ids = types.iter().filter(|it| it.class.opcode.is_type()).filter_map(|it| it.result_id);
        let ids = HashSet::<_>::from_iter(ids);
        let annotations =
            shader.annotations.iter().filter(|it| target(it).is_some_and(|id| ids.contains(&id)));
        let mut code = Builder::new_from_module(Module {
            header: shader.header.clone(),
            capabilities: shader.capabilities.clone(),
            extensions: shader.extensions.clone(),
            memory_model: shader.memory_model.clone(),
            annotations: annotations.cloned().collect(),
            types_global_values: types,
            ..Module::new()
        });
        let (void, uint) = (code.type_void(), code.type_int(32, 0));
        let signature = code.type_function(void, []);
        let main = code.begin_function(void, None, FunctionControl::NONE, signature)?;
        code.begin_block(None)?;
        let globals = Globals::of(shader);
        Ok(Self { shader, globals, model, code, main, uint, interface: Vec::new(), numbers: 0 })
    }

    fn writing_inputs(mut self) -> Result<Module> {
        let vertex = match self.model {
            Vertex => self.load(BuiltIn::VertexIndex)?,
            _ => self.load(BuiltIn::InvocationId)?,
        };
        let patch = if self.model == Vertex { vertex } else { self.load(BuiltIn::PrimitiveId)? };
        let seed = self.code.i_add(self.uint, None, vertex, patch)?;
        for Varying { variable, whole, element, .. } in self.varyings(StorageClass::Input) {
            let value = self.made_up(element, if whole == element { patch } else { seed })?;
            let target = if self.model == Vertex || whole == element {
                self.declare_like(variable, StorageClass::Output, element)
            } else {
                let length = self.code.constant_bit32(self.uint, PATCH_VERTICES);
                let array = self.code.type_array(element, length);
                let all = self.declare_like(variable, StorageClass::Output, array);
                let pointer = self.code.type_pointer(None, StorageClass::Output, element);
                self.code.access_chain(pointer, None, all, [vertex])?
            };
            self.code.store(target, value, None, [])?;
        }
        self.finish()
    }

    fn passing_outputs_on(mut self) -> Result<Module> {
        let outputs = self.varyings(StorageClass::Output);
        for varying in outputs.iter().filter(|it| !it.is_tessellation_level) {
            let Varying { variable, whole, element, .. } = *varying;
            let input = self.declare_like(variable, StorageClass::Input, whole);
            let mut value = self.code.load(whole, None, input, None, [])?;
            if whole != element {
                value = self.code.composite_extract(element, None, value, [0])?;
            }
            let output = self.declare_like(variable, StorageClass::Output, element);
            let as_patch = [Operand::IdRef(output), Decoration::Patch.into()];
            self.code.module_mut().annotations.retain(|it| it.operands != as_patch);
            self.code.store(output, value, None, [])?;
        }
        self.finish()
    }

    fn varyings(&self, class: StorageClass) -> Vec<Varying> {
        use BuiltIn::*;
        let varying = |operand: &Operand| {
            let variable = operand.id_ref_any()?;
            let inst = self.globals.get(variable).filter(|it| it.operands[0] == class.into())?;
            let is_tessellation_level = match self.globals.decoration(variable, Decoration::BuiltIn)
            {
                Some([Operand::BuiltIn(TessLevelInner | TessLevelOuter)]) => true,
                Some([Operand::BuiltIn(Position | PointSize | ClipDistance | CullDistance)])
                | None => false,
                Some(_) => return None,
            };
            let whole = self.globals.pointee(inst)?;
            let is_per_vertex = whole.class.opcode == Op::TypeArray
                && !is_tessellation_level
                && self.globals.decoration(variable, Decoration::Patch).is_none();
            let element = if is_per_vertex { self.globals.operand(whole, 0)? } else { whole };
            let (whole, element) = (whole.result_id?, element.result_id?);
            Some(Varying { variable, whole, element, is_tessellation_level })
        };
        self.shader.entry_points[0].operands.iter().skip(3).filter_map(varying).collect()
    }

    fn declare(&mut self, class: StorageClass, ty: Word) -> Word {
        let (pointer, id) = (self.code.type_pointer(None, class, ty), self.code.id());
        let variable = Instruction::new(Op::Variable, Some(pointer), Some(id), vec![class.into()]);
        self.code.module_mut().types_global_values.push(variable);
        self.interface.push(id);
        id
    }

    /// A variable with the decorations of one of the shader's.
    fn declare_like(&mut self, original: Word, class: StorageClass, ty: Word) -> Word {
        let id = self.declare(class, ty);
        for annotation in self.shader.annotations.iter().filter(|it| target(it) == Some(original)) {
            let mut copy = annotation.clone();
            copy.operands[0] = Operand::IdRef(id);
            self.code.module_mut().annotations.push(copy);
        }
        id
    }

    fn load(&mut self, built_in: BuiltIn) -> Result<Word> {
        let variable = self.declare(StorageClass::Input, self.uint);
        self.code.decorate(variable, Decoration::BuiltIn, [built_in.into()]);
        Ok(self.code.load(self.uint, None, variable, None, [])?)
    }

    /// No two of its numbers are the same, since a driver would then pass only one.
    fn made_up(&mut self, ty: Word, seed: Word) -> Result<Word> {
        const ODD: &str = "a varying has an odd type";
        let inst = self.globals.get(ty).context(ODD)?;
        let repeated = |count: Option<u32>| {
            let count = count.filter(|&count| count <= MOST_NUMBERS)?;
            Some(vec![inst.operands[0].id_ref_any()?; count as usize])
        };
        let parts = match inst.class.opcode {
            Op::TypeStruct => inst.operands.iter().map(Operand::id_ref_any).collect(),
            Op::TypeVector | Op::TypeMatrix => repeated(literal(&inst.operands[1..])),
            Op::TypeArray => repeated(self.globals.length(inst)),
            _ => return self.made_up_number(inst, ty, seed),
        };
        let parts = parts.context(ODD)?.into_iter().map(|part| self.made_up(part, seed));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(self.code.composite_construct(ty, None, parts)?)
    }

    fn made_up_number(&mut self, inst: &Instruction, ty: Word, seed: Word) -> Result<Word> {
        self.numbers += 1;
        ensure!(self.numbers <= MOST_NUMBERS, "it has too many varyings");
        let step = self.code.constant_bit32(self.uint, self.numbers);
        let bits = self.code.bitwise_xor(self.uint, None, seed, step)?;
        Ok(match (inst.class.opcode, literal(&inst.operands[..inst.operands.len().min(1)])) {
            _ if ty == self.uint => bits,
            (Op::TypeInt | Op::TypeFloat, Some(32)) => self.code.bitcast(ty, None, bits)?,
            (Op::TypeInt, _) => self.code.s_convert(ty, None, bits)?,
            (Op::TypeFloat, _) => self.code.convert_u_to_f(ty, None, bits)?,
            _ => bail!("a varying has an odd type"),
        })
    }

    fn finish(self) -> Result<Module> {
        let Self { shader, model, mut code, main, uint, interface, .. } = self;
        let has = |&mode: &ExecutionMode| {
            shader.execution_modes.iter().any(|inst| inst.operands.get(1) == Some(&mode.into()))
        };
        if let TessellationControl | TessellationEvaluation = model {
            let lacking = TESSELLATION_MODES.iter().filter(|group| !group.iter().any(has));
            lacking.for_each(|group| code.execution_mode(main, group[0], []));
        }
        if let TessellationControl | MeshEXT = model {
            code.execution_mode(main, ExecutionMode::OutputVertices, [PATCH_VERTICES]);
        }
        if model == MeshEXT {
            code.execution_mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
            code.execution_mode(main, ExecutionMode::OutputPrimitivesEXT, [1]);
            code.execution_mode(main, ExecutionMode::OutputTrianglesEXT, []);
            let none = code.constant_bit32(uint, 0);
            code.set_mesh_outputs_ext(none, none)?;
        }
        code.ret()?;
        code.end_function()?;
        code.entry_point(model, main, "main", interface);
        Ok(code.module())
    }
}

fn target(annotation: &Instruction) -> Option<Word> {
    annotation.operands.first()?.id_ref_any()
}
