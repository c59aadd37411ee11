//! From SPIR-V to DXIL's instructions, one topic a file.
//!
//! DXIL has only scalars, so a value of any type is the list of its scalars, in the order of its
//! members, elements, columns and components. Pointers and descriptors exist only here, as
//! descriptions of a place: code is written when one is used. DXIL has no 8-bit integers either,
//! so one is kept zero-extended in 32 bits.

mod arithmetic;
mod atomic;
mod buffer;
mod composite;
mod convert;
mod descriptor;
mod doubles;
mod extended;
mod flow;
mod fragment;
mod globals;
mod image;
mod inputs;
mod instruction;
mod integer;
mod matrix;
mod memory;
mod outputs;
mod packing;
mod pointer;
mod ray_query;
mod sample;
mod source;
mod stage;
mod types;
mod varyings;
mod wave;

use rspirv::dr;
use rspirv::spirv::{Decoration, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use self::descriptor::{Descriptor, Resources};
use self::pointer::Pointer;
use self::source::{Inst, Source};
use self::types::Types;
use crate::llvm::{Builder, Module, Value, Values};
use crate::shader::{Shader, Signature, Stage};
use crate::{Error, Options};

type Result<T> = std::result::Result<T, Error>;

/// The most values that a shader may grow to, which is far past what a driver would compile.
const MOST_VALUES: usize = 1 << 22;

pub struct Lowered {
    pub shader: Shader,
    pub warnings: Vec<String>,
}

pub fn lower(module: &dr::Module, options: &Options) -> Result<Lowered> {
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
        warnings: Vec::new(),
        line: None,
        scalars_defined: 0,
    };
    lowering.entry_point().map_err(|error| lowering.locate(error))?;

    let Lowering { stage, inputs, outputs, resources, warnings, .. } = lowering;
    let (module, function) = code.finish(source.entry_name.into());
    let shader = Shader {
        stage,
        minor: options.shader_model_minor,
        module,
        functions: vec![function],
        inputs,
        outputs,
        resources: resources.declared,
        handles: resources.handles,
    };
    Ok(Lowered { shader, warnings })
}

/// What a SPIR-V id stands for.
#[derive(Clone, Debug)]
enum Item {
    Scalars(Values),
    Pointer(Pointer),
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
    fn entry_point(&mut self) -> Result<()> {
        self.globals()?;
        self.read_thread_count()?;
        self.declare_inputs()?;
        self.function_body()?;
        self.line = None;
        self.write_outputs()?;
        self.place_floating_inputs()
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
                Item::Scalars(_) | Item::Refused(_) => {}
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
