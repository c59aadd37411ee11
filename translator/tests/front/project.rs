//! Files in memory, and the front end run on them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use bake_interface::{Language, Stage};
use bake_translator::{
    Diagnostic, Entry, Files, FoundEntry, Front, FrontOptions, Outcome, Preprocessed, Severity,
    Source, VULKAN, hlsl_options,
};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op};
use serde_json::Value;

pub struct Project {
    pub files: BTreeMap<String, Vec<u8>>,
    /// Every path that was asked for, in order.
    pub asked: Vec<String>,
    pub ignores_case: bool,
    pub include: Vec<String>,
    pub defines: BTreeMap<String, String>,
    pub entry: &'static str,
    pub options: FrontOptions,
}

impl Files for Project {
    fn read(&mut self, path: &str) -> std::io::Result<Option<Vec<u8>>> {
        self.asked.push(path.into());
        let matches =
            |name: &str| name == path || self.ignores_case && name.eq_ignore_ascii_case(path);
        Ok(self.files.iter().find(|(name, _)| matches(name)).map(|(_, bytes)| bytes.clone()))
    }

    fn locate(&mut self, path: &str) -> Option<bake_translator::Located> {
        let name = self.files.keys().find(|name| name.eq_ignore_ascii_case(path))?;
        Some(bake_translator::Located { spelt: name.clone(), real: name.clone() })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum HlslCompiler {
    Builtin,
    /// DXC's library, whose DXIL is read back.
    Reader(PathBuf),
    /// DXC's library, which writes the SPIR-V itself.
    BackEnd(PathBuf),
}

pub const BUILTIN: HlslCompiler = HlslCompiler::Builtin;

/// The built-in compiler, and DXC in both ways if it is there.
pub fn hlsl_compilers() -> Vec<HlslCompiler> {
    spirv_writers().into_iter().chain(dxc()).collect()
}

/// Those whose modules bake mends.
pub fn spirv_writers() -> Vec<HlslCompiler> {
    [BUILTIN].into_iter().chain(back_end()).collect()
}

pub fn dxc() -> Option<HlslCompiler> {
    bake_judges::dxc().map(HlslCompiler::Reader)
}

pub fn back_end() -> Option<HlslCompiler> {
    bake_judges::dxc().map(HlslCompiler::BackEnd)
}

impl Project {
    pub fn new<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Self {
        Self {
            files: files
                .iter()
                .map(|(path, text)| ((*path).into(), text.as_ref().into()))
                .collect(),
            asked: Vec::new(),
            ignores_case: false,
            include: Vec::new(),
            defines: BTreeMap::new(),
            entry: "main",
            options: FrontOptions::default(),
        }
    }

    /// A folder of `tests/cases/front`.
    pub fn case(name: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/front").join(name);
        let mut project = Self::new::<&str>(&[]);
        let files =
            walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
        for path in files.filter(|path| path.is_file()) {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            project.files.insert(name, fs::read(&path).unwrap());
        }
        project
    }

    pub fn with(mut self, compiler: &HlslCompiler) -> Self {
        let (dxc, back_end) = match compiler.clone() {
            HlslCompiler::Builtin => (None, "auto"),
            HlslCompiler::Reader(path) => (Some(path), "auto"),
            HlslCompiler::BackEnd(path) => (Some(path), "spirv"),
        };
        self.options.dxc = dxc;
        self.options.values.set(hlsl_options::BACK_END, [back_end]);
        self
    }

    fn source(&self, path: &str) -> Source {
        let language = match path.rsplit('.').next() {
            Some("hlsl") => Language::Hlsl,
            Some("spv") => Language::Spirv,
            _ => Language::Glsl,
        };
        Source {
            path: path.into(),
            language,
            include: self.include.clone(),
            include_once: false,
            defines: self.defines.clone(),
        }
    }

    pub fn entries(&mut self, path: &str) -> Outcome<Vec<FoundEntry>> {
        Front::default().entries(&self.source(path), &self.options.clone(), self)
    }

    pub fn preprocess(&mut self, path: &str, stage: Stage) -> Outcome<Preprocessed> {
        let entry = Entry { name: self.entry.into(), stage };
        Front::default().preprocess(&self.source(path), &entry, &self.options.clone(), self)
    }

    pub fn run(&mut self, path: &str, stage: Stage) -> Outcome<Value> {
        let Outcome { value, mut diagnostics } = self.preprocess(path, stage);
        let value = value.and_then(|preprocessed| {
            let entry = Entry { name: self.entry.into(), stage };
            let compiled = Front::default().compile(&preprocessed, &entry, &self.options);
            diagnostics.extend(compiled.diagnostics);
            compiled.value
        });
        Outcome {
            value: value
                .map(|compiled| serde_json::to_value(compiled).unwrap()["module"]["value"].take()),
            diagnostics,
        }
    }

    /// Compiles, and has spirv-val judge the result.
    #[track_caller]
    pub fn compile(&mut self, path: &str, stage: Stage) -> Module {
        let Outcome { value, diagnostics } = self.run(path, stage);
        let compiled = value.unwrap_or_else(|| panic!("{:?}: {diagnostics:#?}", self.options.dxc));
        let bytes: Vec<u8> = serde_json::from_value(compiled["spirv"].clone()).unwrap();
        let words =
            Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        if let Some(tools) = bake_judges::spirv_tools() {
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            let environment = format!("vulkan{}", self.options.values.text(VULKAN));
            tools
                .validate_with(&bytes, &["--target-env", &environment, "--scalar-block-layout"])
                .unwrap();
        }
        let mut collector = Collector(Vec::new());
        rspirv::binary::parse_words(&words, &mut collector).unwrap();
        Module {
            words,
            instructions: collector.0,
            facts: compiled["annotations"].clone(),
            diagnostics,
        }
    }

    /// The first error.
    #[track_caller]
    pub fn error(&mut self, path: &str, stage: Stage) -> Diagnostic {
        let outcome = self.run(path, stage);
        assert!(outcome.value.is_none(), "{path} compiled with {:?}", self.options.dxc);
        outcome.diagnostics.into_iter().find(|said| said.severity != Severity::Warning).unwrap()
    }
}

/// `file:line:column`, then the same for each `#include` that led there.
pub fn place(diagnostic: &Diagnostic) -> String {
    let places = diagnostic.location.iter().chain(&diagnostic.included_from);
    let places = places.map(|at| format!("{}:{}:{}", at.file, at.line, at.column.unwrap_or(0)));
    places.collect::<Vec<_>>().join(" < ")
}

#[track_caller]
pub fn assert_says(diagnostic: &Diagnostic, words: &str) {
    let help = diagnostic.help.as_deref().unwrap_or_default();
    assert!(diagnostic.message.contains(words) || help.contains(words), "{diagnostic:#?}");
}

pub struct Module {
    pub words: Vec<u32>,
    instructions: Vec<Instruction>,
    pub facts: Value,
    pub diagnostics: Vec<Diagnostic>,
}

impl Module {
    pub fn all(&self, op: Op) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(move |inst| inst.class.opcode == op)
    }

    pub fn has(&self, op: Op) -> bool {
        self.all(op).next().is_some()
    }

    pub fn mentions(&self, operand: impl Into<Operand>) -> bool {
        let operand = operand.into();
        self.instructions.iter().any(|inst| inst.operands.contains(&operand))
    }

    pub fn has_float(&self, value: f32) -> bool {
        self.mentions(Operand::LiteralBit32(value.to_bits()))
    }

    pub fn definition(&self, id: u32) -> &Instruction {
        self.instructions.iter().find(|inst| inst.result_id == Some(id)).unwrap()
    }

    #[track_caller]
    pub fn variable(&self, name: &str) -> u32 {
        let named = self.all(Op::Name).filter(|inst| inst.operands[1] == name.into());
        let mut ids = named.map(|inst| inst.operands[0].unwrap_id_ref());
        ids.find(|&id| self.definition(id).class.opcode == Op::Variable).expect(name)
    }

    /// The type that a variable holds.
    pub fn content(&self, name: &str) -> &Instruction {
        let pointer = self.definition(self.definition(self.variable(name)).result_type.unwrap());
        self.definition(pointer.operands[1].unwrap_id_ref())
    }

    pub fn number(&self, id: u32, decoration: Decoration) -> u32 {
        let wanted = [Operand::IdRef(id), decoration.into()];
        let found = self.all(Op::Decorate).find(|inst| inst.operands.starts_with(&wanted));
        found.unwrap().operands[2].unwrap_literal_bit32()
    }

    /// The id and description of a resource that the reader lists, which the module need not have.
    fn described(&self, name: &str) -> Option<(u64, &Value)> {
        let all = self.facts["described"].as_array()?.iter();
        all.map(|it| (it[0].as_u64().unwrap(), &it[1]["resource"])).find(|it| it.1["name"] == name)
    }

    pub fn binding(&self, name: &str) -> (u32, u32) {
        if let Some((_, resource)) = self.described(name) {
            let number = |key| resource[key].as_u64().unwrap() as u32;
            return (number("set"), number("binding"));
        }
        let id = self.variable(name);
        (self.number(id, Decoration::DescriptorSet), self.number(id, Decoration::Binding))
    }

    /// The offsets of the members of a structure.
    pub fn offsets(&self, structure: &Instruction) -> Vec<u32> {
        let mut offsets = BTreeMap::new();
        for inst in self.all(Op::MemberDecorate) {
            if let [Operand::IdRef(id), member, Operand::Decoration(Decoration::Offset), offset] =
                &inst.operands[..]
                && Some(*id) == structure.result_id
            {
                offsets.insert(member.unwrap_literal_bit32(), offset.unwrap_literal_bit32());
            }
        }
        offsets.into_values().collect()
    }

    pub fn resource(&self, name: &str) -> &Value {
        let id = self.described(name).map_or_else(|| self.variable(name).into(), |(id, _)| id);
        &self.facts["resources"][id.to_string()]
    }

    /// Such as `t3, space1`.
    pub fn register(&self, name: &str) -> Option<String> {
        let register = serde_json::from_value::<Option<bake_interface::Register>>(
            self.resource(name)["register"].clone(),
        );
        register.unwrap().map(|register| register.to_string())
    }
}

struct Collector(Vec<Instruction>);

impl rspirv::binary::Consumer for Collector {
    fn initialize(&mut self) -> rspirv::binary::ParseAction {
        rspirv::binary::ParseAction::Continue
    }

    fn finalize(&mut self) -> rspirv::binary::ParseAction {
        rspirv::binary::ParseAction::Continue
    }

    fn consume_header(&mut self, _: rspirv::dr::ModuleHeader) -> rspirv::binary::ParseAction {
        rspirv::binary::ParseAction::Continue
    }

    fn consume_instruction(&mut self, inst: Instruction) -> rspirv::binary::ParseAction {
        self.0.push(inst);
        rspirv::binary::ParseAction::Continue
    }
}
