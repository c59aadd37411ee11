//! One source, taken through every step.

use std::path::Path;

use bake_interface::{Language, Place, Reflection, Resource, Stage, Target};
use bake_translator::{
    Artifact, BindingOptions, BindingRule, Diagnostic, EmitOptions, Entry, Files, Front,
    FrontOptions, Layout, MSL_VERSION, OptimiseOptions, Outcome, Pick, SetLayout, Severity, Source,
    VULKAN, Version, emit, optimise,
};
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Decoration, Op};

#[derive(Clone)]
pub struct Shader {
    pub text: Vec<u8>,
    pub language: Language,
    pub entry: Entry,
    pub front: FrontOptions,
    pub optimise: OptimiseOptions,
    pub layout: Layout,
    pub msl: Option<Version>,
    pub strip: bool,
}

impl Files for Shader {
    fn read(&mut self, _: &str) -> std::io::Result<Option<Vec<u8>>> {
        Ok(Some(self.text.clone()))
    }
}

pub fn case_text(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/back").join(name))
        .unwrap()
}

pub fn rule(name: &str, slot: u32) -> BindingRule {
    treated(name, BindingOptions { slot: Some(slot), ..BindingOptions::default() })
}

pub fn treated(name: &str, options: BindingOptions) -> BindingRule {
    BindingRule { pick: Pick::Name(name.into()), stage: None, to_set: None, options }
}

impl Shader {
    pub fn new(language: Language, stage: Stage, text: impl Into<Vec<u8>>) -> Self {
        Self {
            text: text.into(),
            language,
            entry: Entry { name: "main".into(), stage },
            front: FrontOptions::default(),
            optimise: OptimiseOptions { optimize: true, constants: Vec::new() },
            layout: Layout::default(),
            msl: None,
            strip: false,
        }
    }

    pub fn glsl(stage: Stage, text: &str) -> Self {
        Self::new(Language::Glsl, stage, format!("#version 460\n{text}"))
    }

    /// A GLSL file among the cases.
    pub fn case(stage: Stage, name: &str) -> Self {
        Self::new(Language::Glsl, stage, case_text(name))
    }

    /// For the built-in compiler, and for DXC if it is there.
    pub fn hlsl(stage: Stage, text: impl Into<Vec<u8>>) -> Vec<Self> {
        let builtin = Self::new(Language::Hlsl, stage, text);
        let dxc = bake_judges::dxc().map(|path| {
            let mut shader = builtin.clone();
            shader.front.dxc = Some(path);
            shader
        });
        [builtin].into_iter().chain(dxc).collect()
    }

    pub fn bindless(mut self, set: u32, bindings: Vec<BindingRule>) -> Self {
        self.layout
            .sets
            .insert(set, SetLayout { bindless: true, bindings, ..SetLayout::default() });
        self
    }

    /// With the optimiser on, and off.
    pub fn both_ways(self) -> [Self; 2] {
        let mut plain = self.clone();
        plain.optimise.optimize = false;
        [self, plain]
    }

    fn run(&self, target: Target) -> Outcome<Artifact> {
        let mut said = Vec::new();
        fn keep<T>(outcome: Outcome<T>, said: &mut Vec<Diagnostic>) -> Option<T> {
            said.extend(outcome.diagnostics);
            outcome.value
        }
        let (language, entry) = (self.language, &self.entry);
        let source = Source { path: "main".into(), language, ..Source::default() };
        let mut values = self.front.values.clone();
        values.set(MSL_VERSION, self.msl);
        let (layout, strip) = (self.layout.clone(), self.strip);
        let options = EmitOptions { target, values, layout, strip, ..EmitOptions::default() };
        let mut front = Front::default();
        let value =
            keep(front.preprocess(&source, entry, &self.front, &mut self.clone()), &mut said)
                .and_then(|text| keep(front.compile(&text, entry, &self.front), &mut said))
                .and_then(|compiled| keep(optimise(&compiled, &self.optimise), &mut said))
                .and_then(|optimised| keep(emit(&optimised, &options, None), &mut said));
        Outcome { value, diagnostics: said }
    }

    /// Bakes, without asking a judge.
    #[track_caller]
    pub fn unjudged(&self, target: Target) -> Baked {
        let Outcome { value, diagnostics } = self.run(target);
        let Some(Artifact { code, reflection, unmatched, .. }) = value else {
            panic!("{target}: {diagnostics:#?}");
        };
        Baked { code, reflection, unmatched, warnings: diagnostics }
    }

    /// Bakes, and has the target's judge accept the code.
    #[track_caller]
    pub fn bake(&self, target: Target) -> Baked {
        let baked = self.unjudged(target);
        let code = &baked.code;
        let verdict = match target {
            Target::Dxil => bake_judges::dxil_validator().map(|judge| judge.validate(code)),
            Target::Msl => bake_judges::msl_checker().map(|judge| {
                judge.for_version(baked.reflection.host.version.as_str().max("3.0")).validate(code)
            }),
            _ => bake_judges::spirv_tools().map(|judge| {
                let environment = format!("vulkan{}", self.front.values.text(VULKAN));
                let mut arguments = vec!["--target-env", &environment];
                arguments.extend(
                    baked.reflection.host.scalar_block_layout.then_some("--scalar-block-layout"),
                );
                judge.validate_with(code, &arguments)
            }),
        };
        if let Some(Err(rejection)) = verdict {
            panic!(
                "{target}: {rejection:?}\n{}",
                if target == Target::Msl { baked.text() } else { "" }
            );
        }
        baked
    }

    #[track_caller]
    pub fn refusal(&self, target: Target) -> Diagnostic {
        let outcome = self.run(target);
        assert!(outcome.value.is_none(), "it baked for {target}");
        outcome.diagnostics.into_iter().find(|said| said.severity != Severity::Warning).unwrap()
    }
}

#[track_caller]
pub fn assert_says(diagnostic: &Diagnostic, phrases: &[&str]) {
    let all = format!("{}\n{}", diagnostic.message, diagnostic.help.as_deref().unwrap_or_default());
    for phrase in phrases {
        assert!(all.contains(phrase), "no {phrase:?} in {all}");
    }
}

pub struct Baked {
    pub code: Vec<u8>,
    pub reflection: Reflection,
    pub unmatched: Vec<bake_translator::Setting>,
    pub warnings: Vec<Diagnostic>,
}

impl Baked {
    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.code).unwrap()
    }

    pub fn module(&self) -> Spirv {
        Spirv(rspirv::dr::load_bytes(&self.code).unwrap())
    }

    /// DXIL as text, if DXC is there.
    pub fn disassembly(&self) -> Option<String> {
        bake_judges::dxil_validator().map(|judge| judge.disassemble(&self.code))
    }

    #[track_caller]
    pub fn resource(&self, name: &str) -> &Resource {
        self.reflection.resource(name).unwrap_or_else(|| panic!("{:#?}", self.reflection.resources))
    }

    /// Each resource and its places, as `name: t0, space1 + s0, space1`.
    pub fn places(&self) -> Vec<String> {
        let describe = |resource: &Resource| {
            let places = [Some(resource.place), resource.sampler_place, resource.counter_place];
            let places: Vec<_> = places.into_iter().flatten().map(spell).collect();
            format!("{}: {}", resource.name, places.join(" + "))
        };
        self.reflection.resources.iter().map(describe).collect()
    }

    pub fn warns(&self, phrase: &str) -> bool {
        self.warnings.iter().any(|warning| warning.message.contains(phrase))
    }
}

pub fn spell(place: Place) -> String {
    match place {
        Place::Descriptor { set, binding } => format!("{set}/{binding}"),
        Place::Register(register) => register.to_string(),
        Place::Argument { class, index } => format!("{class:?} {index}").to_lowercase(),
        Place::ArgumentBuffer { index } => format!("arguments {index}"),
        Place::Table { set, slot } => format!("table {set} slot {slot}"),
        Place::DynamicTable { slot } => format!("dynamic slot {slot}"),
        Place::ArgumentBufferMember { index, id } => format!("arguments {index} id {id}"),
        Place::Heap => "heap".into(),
        _ => "native".into(),
    }
}

pub struct Spirv(pub Module);

impl Spirv {
    pub fn all(&self, op: Op) -> Vec<&Instruction> {
        self.0.all_inst_iter().filter(|inst| inst.class.opcode == op).collect()
    }

    pub fn mentions(&self, operand: impl Into<Operand>) -> bool {
        let operand = operand.into();
        self.0.all_inst_iter().any(|inst| inst.operands.contains(&operand))
    }

    pub fn has(&self, id: u32, decoration: Decoration) -> bool {
        let wanted = [Operand::IdRef(id), decoration.into()];
        self.all(Op::Decorate).iter().any(|inst| inst.operands.starts_with(&wanted))
    }

    /// The variable that a handle or pointer comes from.
    pub fn root(&self, id: u32) -> u32 {
        let inst = self.0.all_inst_iter().find(|inst| inst.result_id == Some(id)).unwrap();
        match inst.class.opcode {
            Op::Variable => id,
            _ => self.root(first_id(inst)),
        }
    }
}

pub fn first_id(inst: &Instruction) -> u32 {
    inst.operands[0].unwrap_id_ref()
}
