//! From SPIR-V to DXIL's instructions, one topic a file.
//!
//! DXIL has only scalars, so a value of any type is the list of its scalars, in the order of its
//! members, elements, columns and components. Pointers and descriptors exist only here, as
//! descriptions of a place: code is written when one is used. DXIL has no 8-bit integers either,
//! so one is kept zero-extended in 32 bits.

mod address;
mod arithmetic;
mod atomic;
mod breaks;
mod buffer;
mod choice;
mod composite;
mod convert;
mod descriptor;
mod doubles;
mod extended;
mod flow;
mod fragment;
mod geometry;
mod globals;
mod hull;
mod image;
mod inputs;
mod instruction;
mod integer;
mod matrix;
mod memory;
mod mesh;
mod outputs;
mod packing;
mod patch;
mod payload;
mod pointer;
mod ray_query;
mod ray_tracing;
mod sample;
mod source;
mod stage;
mod types;
mod varyings;
mod wave;

use std::ops::Range;

use rspirv::dr;
use rspirv::spirv::{Decoration, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use self::descriptor::{Descriptor, Resources};
use self::pointer::Pointer;
use self::source::{Inst, Source};
use self::types::Types;
use crate::llvm::{BlockId, Builder, Function, Module, Value, Values};
use crate::shader::{Shader, Signature, Stage};
use crate::{Error, Options};

type Result<T> = std::result::Result<T, Error>;

/// The most values that a shader may grow to, which is far past what a driver would compile.
const MOST_VALUES: usize = 1 << 22;

/// Hull and mesh shaders have a second form, for what Direct3D forbids in the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Direct,
    Fallback,
}

pub struct Lowered {
    pub shader: Shader,
    pub warnings: Vec<String>,
    /// The sizes of the largest ray payload and of the hit attributes.
    pub ray_sizes: [u32; 2],
    /// The values of code that a hull shader's other phase runs too.
    pub repeated: Range<usize>,
    pub needs_fallback: bool,
}

pub fn lower(module: &dr::Module, options: &Options, form: Form) -> Result<Lowered> {
    let source = Source::new(module)?;
    let code = Builder::new(Module::default());
    let mut lowering = Lowering {
        source: &source,
        options,
        code: &code,
        stage: stage::of(&source)?,
        types: Types::default(),
        items: FxHashMap::default(),
        variables: FxHashMap::default(),
        non_uniform: FxHashSet::default(),
        memory: memory::Memory::default(),
        resources: Resources::default(),
        inputs: Signature::default(),
        input_state: inputs::Inputs::default(),
        outputs: Signature::default(),
        patch: Signature::default(),
        output_distances: varyings::Distances::default(),
        form,
        needs_fallback: false,
        hull: hull::Hull::default(),
        emits: Vec::new(),
        group_counts: None,
        break_condition: None,
        rays: ray_tracing::Rays::default(),
        has_narrow_payload: false,
        warnings: Vec::new(),
        line: None,
        scalars_defined: 0,
    };
    let functions = lowering.functions().map_err(|error| lowering.locate(error))?;

    let Lowering { stage, inputs, outputs, patch, resources, warnings, hull, rays, .. } = lowering;
    let Lowering { needs_fallback, has_narrow_payload, .. } = lowering;
    let shader = Shader {
        stage,
        minor: options.shader_model_minor,
        module: code.into_module(),
        functions,
        inputs,
        outputs,
        patch,
        has_narrow_payload,
        resources: resources.declared,
        handles: resources.handles,
    };
    Ok(Lowered { shader, warnings, ray_sizes: rays.sizes, repeated: hull.repeated, needs_fallback })
}

/// What a SPIR-V id stands for.
#[derive(Clone, Debug)]
enum Item {
    Scalars(Values),
    Pointer(Pointer),
    /// A pointer that comes from a buffer address, and the number that it is.
    Address(Pointer, Value),
    Descriptor(Descriptor),
    SampledImage {
        image: Descriptor,
        sampler: Descriptor,
    },
    /// A declaration that we cannot translate, which matters only if it is used.
    Refused(Error),
}

struct Lowering<'a> {
    source: &'a Source<'a>,
    options: &'a Options,
    code: &'a Builder,
    stage: Stage,
    types: Types,
    /// By id: its type, and what it stands for.
    items: FxHashMap<Word, (Word, Item)>,
    /// The global variables, each of which becomes an item when it is first used.
    variables: FxHashMap<Word, Inst<'a>>,
    non_uniform: FxHashSet<Word>,
    memory: memory::Memory,
    resources: Resources,
    inputs: Signature,
    input_state: inputs::Inputs,
    outputs: Signature,
    patch: Signature,
    /// Those of a hull or mesh shader's outputs.
    output_distances: varyings::Distances,
    form: Form,
    needs_fallback: bool,
    hull: hull::Hull,
    /// Where a geometry shader emits a vertex, and to which stream.
    emits: Vec<(BlockId, u32)>,
    /// The array that holds the counts of a task shader's groups, or of a mesh shader's outputs.
    group_counts: Option<Value>,
    /// The global `dx.break.cond`, once a loop needs it.
    break_condition: Option<Value>,
    rays: ray_tracing::Rays,
    has_narrow_payload: bool,
    warnings: Vec<String>,
    /// The id of the current file's name, and the line in it.
    line: Option<(Word, u32)>,
    scalars_defined: usize,
}

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported { what: what.into(), line: None })
}

fn internal<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Internal(what.into()))
}

impl Lowering<'_> {
    fn functions(&mut self) -> Result<Vec<Function>> {
        self.globals()?;
        self.read_thread_count()?;
        self.declare_patch()?;
        self.declare_inputs()?;
        match self.stage {
            Stage::Hull(_) => return self.hull_shader(),
            Stage::Ray(ray) => return Ok(vec![self.ray_shader(ray)?]),
            Stage::Geometry(_) => self.geometry_shader()?,
            Stage::Mesh(mesh) => self.mesh_shader(mesh)?,
            Stage::Amplification { .. } => self.task_shader()?,
            _ => {
                self.function_body()?;
                self.write_outputs(0)?;
                self.place_floating_inputs()?;
            }
        }
        Ok(vec![self.code.finish_function(self.source.entry_name.into(), Vec::new())])
    }

    fn locate(&self, error: Error) -> Error {
        match (error, self.line) {
            (Error::Unsupported { what, line: None }, Some((file, line))) => {
                Error::Unsupported { what, line: Some((self.source.string(file).into(), line)) }
            }
            (error, _) => error,
        }
    }

    /// Fails unless the shader model is at least `6.minor`.
    fn require(&self, minor: u32, what: &str) -> Result<()> {
        if self.options.shader_model_minor < minor {
            return Err(Error::ShaderModel { what: what.into(), minor });
        }
        Ok(())
    }

    fn warn(&mut self, warning: &str) {
        if !self.warnings.iter().any(|known| known == warning) {
            self.warnings.push(warning.into());
        }
    }

    fn define(&mut self, id: Word, ty: Word, mut item: Item) -> Result<()> {
        if self.source.has(id, Decoration::NonUniform) {
            self.non_uniform.insert(id);
        }
        if self.non_uniform.contains(&id) {
            match &mut item {
                Item::Pointer(pointer) => pointer.mark_non_uniform(),
                Item::Descriptor(descriptor) => descriptor.non_uniform = true,
                Item::SampledImage { image, sampler } => {
                    (image.non_uniform, sampler.non_uniform) = (true, true);
                }
                Item::Scalars(_) | Item::Address(..) | Item::Refused(_) => {}
            }
        }
        if let Item::Scalars(scalars) = &item {
            self.scalars_defined += scalars.len();
        }
        self.items.insert(id, (ty, item));
        self.check_size()
    }

    fn check_size(&self) -> Result<()> {
        if self.code.module().value_count().max(self.scalars_defined / 16) > MOST_VALUES {
            return unsupported(format!("a shader of more than {MOST_VALUES} instructions"));
        }
        Ok(())
    }

    fn item(&self, id: Word) -> Result<&Item> {
        match self.items.get(&id) {
            Some((_, Item::Refused(error))) => Err(error.clone()),
            Some((_, item)) => Ok(item),
            None if self.variables.contains_key(&id) => unsupported("variable pointers"),
            None => internal(format!("%{id} has no value")),
        }
    }

    fn type_of(&self, id: Word) -> Word {
        self.items.get(&id).map_or(0, |&(ty, _)| ty)
    }

    fn scalars(&self, id: Word) -> Result<&[Value]> {
        match self.item(id)? {
            Item::Scalars(scalars) => Ok(scalars),
            Item::Address(_, number) => Ok(std::slice::from_ref(number)),
            Item::Pointer(_) => unsupported("variable pointers"),
            _ => {
                unsupported("a texture or sampler that is held in a variable or chosen by a branch")
            }
        }
    }

    fn scalar(&self, id: Word) -> Result<Value> {
        self.scalars(id)?.first().copied().map_or_else(|| internal(format!("%{id} is empty")), Ok)
    }

    /// The value of an operand that has to be constant.
    fn constant(&self, id: Word) -> Result<u64> {
        let bits = self.code.bits(self.scalar(id)?);
        bits.map_or_else(|| unsupported("a run-time value where Direct3D needs a constant"), Ok)
    }
}
