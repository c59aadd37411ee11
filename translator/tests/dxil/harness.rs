//! Takes one source through every step to DXIL.

use bake_interface::{Language, Stage, Target};
use bake_translator::hlsl_options::ARGS;
use bake_translator::keys::Values;
use bake_translator::{
    Artifact, Diagnostic, EmitOptions, Entry, Files, Front, FrontOptions, Member, OptimiseOptions,
    Optimised, Outcome, PATCH_VERTICES, Route, SHADER_MODEL, Source, TargetInfo, Version, describe,
    emit, link, optimise,
};

#[derive(Clone)]
pub struct Shader {
    bytes: Vec<u8>,
    language: Language,
    stage: Stage,
    dxc: Option<std::path::PathBuf>,
    /// The shader model is `6.minor`.
    pub minor: u32,
    pub optimize: bool,
    pub debug: bool,
    route: Route,
    arguments: Vec<String>,
    patch_vertices: Option<u32>,
}

fn keep<T>(outcome: Outcome<T>, said: &mut Vec<Diagnostic>) -> Option<T> {
    said.extend(outcome.diagnostics);
    outcome.value
}

/// The rows of a signature in a disassembly, without the columns that the code uses.
pub fn signature_rows(disassembly: &str, title: &str) -> Vec<String> {
    let lines = disassembly.lines().skip_while(|line| !line.starts_with(&format!("; {title} sig")));
    let rows = lines.skip(4).take_while(|line| line.len() > 2);
    rows.map(|row| row.split_whitespace().skip(1).take(6).collect::<Vec<_>>().join(" ")).collect()
}

impl Files for Shader {
    fn read(&mut self, _: &str) -> std::io::Result<Option<Vec<u8>>> {
        Ok(Some(self.bytes.clone()))
    }
}

impl Shader {
    /// `extensions` are names without `GL_`, apart by spaces. The text starts on line 1.
    pub fn glsl(stage: Stage, extensions: &str, text: &str) -> Self {
        let require = |name| format!("#extension GL_{name} : require\n");
        let extensions: String = extensions.split_whitespace().map(require).collect();
        Self {
            bytes: format!("#version 460\n{extensions}#line 1\n{text}").into(),
            language: Language::Glsl,
            stage,
            dxc: None,
            minor: 6,
            optimize: true,
            debug: false,
            route: Route::Spirv,
            arguments: Vec::new(),
            patch_vertices: None,
        }
    }

    /// None if DXC is missing.
    pub fn hlsl(stage: Stage, text: &str) -> Option<Self> {
        let mut shader = Self::glsl(stage, "", "");
        (shader.bytes, shader.language) = (text.into(), Language::Hlsl);
        shader.dxc = Some(bake_judges::dxc()?);
        Some(shader)
    }

    pub fn model(self, minor: u32) -> Self {
        Self { minor, ..self }
    }

    pub fn by(self, route: Route) -> Self {
        Self { route, ..self }
    }

    pub fn with_arguments(self, arguments: &[&str]) -> Self {
        Self { arguments: arguments.iter().map(|&it| it.into()).collect(), ..self }
    }

    pub fn patch_of(self, vertices: u32) -> Self {
        Self { patch_vertices: Some(vertices), ..self }
    }

    /// A compute shader. None if the assembler is missing.
    pub fn assembled(text: &str) -> Option<Self> {
        let bytes = bake_judges::spirv_tools()?.assemble(text, "vulkan1.2").unwrap();
        Some(Self { bytes, language: Language::Spirv, ..Self::glsl(Stage::Compute, "", "") })
    }

    fn optimised(&self, said: &mut Vec<Diagnostic>) -> Option<Optimised> {
        let entry = Entry { name: "main".into(), stage: self.stage };
        let language = self.language;
        let source = Source { path: "main".into(), language, ..Source::default() };
        let first = FrontOptions {
            values: self.emit_options().values,
            dxc: self.dxc.clone(),
            debug: self.debug,
            route: self.route,
            ..Default::default()
        };
        let middle = OptimiseOptions { optimize: self.optimize, constants: Vec::new() };
        let mut front = Front::default();
        let text = keep(front.preprocess(&source, &entry, &first, &mut self.clone()), said)?;
        let compiled = keep(front.compile(&text, &entry, &first), said)?;
        keep(optimise(&compiled, &middle), said)
    }

    fn emit_options(&self) -> EmitOptions {
        let mut values = Values::default();
        values.set(SHADER_MODEL, [Version(6, self.minor)]);
        values.set(PATCH_VERTICES, self.patch_vertices);
        values.set(ARGS, &self.arguments);
        EmitOptions { target: Target::Dxil, values, ..EmitOptions::default() }
    }

    pub fn run(&self) -> Outcome<Artifact> {
        let mut said = Vec::new();
        let optimised = self.optimised(&mut said);
        let value = optimised.and_then(|it| keep(emit(&it, &self.emit_options(), None), &mut said));
        Outcome { value, diagnostics: said }
    }

    /// Bakes the two as a pipeline, without a warning, and gives their judged disassemblies.
    pub fn linked_with(&self, next: &Self) -> Option<[String; 2]> {
        let (judge, mut said) = (bake_judges::dxil_validator()?, Vec::new());
        let shaders = [self, next];
        let modules = shaders.map(|shader| shader.optimised(&mut said).unwrap());
        let interfaces = modules.each_ref().map(|module| describe(module).value.unwrap());
        let members = [0, 1].map(|at| Member {
            label: "main",
            stage: shaders[at].stage,
            interface: Some(&interfaces[at]),
            varyings: &[],
            flip_y: false,
        });
        let mut linkages = link(&members, TargetInfo::of(Target::Dxil).link_rules).into_iter();
        let texts = [0, 1].map(|at| {
            let linkage = keep(linkages.next().unwrap(), &mut said);
            let outcome = emit(&modules[at], &shaders[at].emit_options(), linkage);
            let code = keep(outcome, &mut said).unwrap_or_else(|| panic!("{said:#?}")).code;
            judge.validate(&code).unwrap();
            judge.disassemble(&code)
        });
        assert_eq!(said, []);
        Some(texts)
    }

    /// Bakes with the optimiser off and on, has both judged, and gives the second.
    #[track_caller]
    pub fn valid(&self) -> Artifact {
        let [_, optimised] = [false, true].map(|optimize| {
            let Outcome { value, diagnostics } = Self { optimize, ..self.clone() }.run();
            let artifact = value.unwrap_or_else(|| panic!("{diagnostics:#?}"));
            if let Some(judge) = bake_judges::dxil_validator() {
                let verdict = judge.validate(&artifact.code);
                assert!(verdict.is_ok(), "6.{}, optimize = {optimize}: {verdict:?}", self.minor);
            }
            artifact
        });
        optimised
    }

    /// Checks that it is valid, and that its disassembly has each phrase, or lacks one after `!`.
    #[track_caller]
    pub fn shows(&self, phrases: &[&str]) {
        let code = self.valid().code;
        let Some(judge) = bake_judges::dxil_validator() else { return };
        let text = judge.disassemble(&code);
        let squeezed = text.split_whitespace().collect::<Vec<_>>().join(" ");
        for phrase in phrases {
            let unwanted = phrase.strip_prefix('!');
            let found = squeezed.contains(unwanted.unwrap_or(phrase));
            assert_eq!(found, unwanted.is_none(), "{phrase:?} in\n{text}");
        }
    }

    /// Checks that it needs exactly these features, and is valid from `6.minor` but not before.
    #[track_caller]
    pub fn needs(self, minor: u32, features: &[&str]) {
        for model in [minor, 8] {
            assert_eq!(self.clone().model(model).valid().reflection.host.features, features);
        }
        if minor > 0 {
            self.model(minor - 1).is_refused(&format!("needs shader model 6.{minor}"));
        }
    }

    #[track_caller]
    pub fn is_refused(&self, phrase: &str) -> Diagnostic {
        let Outcome { value, diagnostics } = self.run();
        assert!(value.is_none(), "it baked");
        let refusal = diagnostics.iter().find(|said| said.message.contains(phrase));
        refusal.unwrap_or_else(|| panic!("no {phrase:?} in {diagnostics:#?}")).clone()
    }
}

/// A compute shader with a buffer of words `u`, and one of floats `f`.
pub fn compute(extensions: &str, declarations: &str, body: &str) -> Shader {
    let text = format!(
        "layout(local_size_x = 8) in;
        layout(binding = 0) buffer U {{ uint u[]; }}; layout(binding = 1) buffer F {{ float f[]; }};
        {declarations}
        void main() {{ {body} }}"
    );
    Shader::glsl(Stage::Compute, extensions, &text)
}

/// A fragment shader from the `vec4` input `p` to the `colour` output.
pub fn fragment(extensions: &str, declarations: &str, body: &str) -> Shader {
    let text = format!(
        "layout(location = 0) in vec4 p; layout(location = 0) out vec4 colour;
        {declarations}
        void main() {{ {body} }}"
    );
    Shader::glsl(Stage::Fragment, extensions, &text)
}
