//! One source, baked for every target and accepted by that target's judge.

use bake_cache::{Place, Shader, Target};

use crate::project::{Project, Run};

/// `compiler` is HLSL's.
pub fn run(project: &Project, compiler: &str, config: &str) -> Run {
    project.write("bake.toml", format!("hlsl.compiler = '{compiler}'\n{config}"));
    Run::of(project.command(&[]).envs(bake_judges::find::dxc().map(|path| ("BAKE_DXC", path))))
}

/// The HLSL compilers to try this file with.
pub fn compilers(file: &str) -> Vec<&'static str> {
    let has_dxc = file.ends_with(".hlsl") && bake_judges::dxc().is_some();
    ["builtin"].into_iter().chain(has_dxc.then_some("dxc")).collect()
}

pub struct Judged {
    pub spirv: Shader,
    pub dxil: Shader,
    pub msl: Shader,
}

impl Judged {
    pub fn of(project: &Project, name: &str, entry: &str) -> Self {
        let [spirv, dxil, msl] = [Target::Spirv, Target::Dxil, Target::Msl]
            .map(|target| project.library().find(name, entry, &[], target).unwrap());
        if let Some(judge) = bake_judges::spirv_tools() {
            judge.validate_with(spirv.code(), &["--target-env", "vulkan1.0"]).unwrap();
        }
        if let Some(judge) = bake_judges::dxil_validator() {
            judge.validate(dxil.code()).unwrap();
        }
        if let Some(judge) = bake_judges::msl_checker() {
            judge.validate(msl.code()).unwrap();
        }
        assert_eq!(spirv.reflection().sdl, dxil.reflection().sdl);
        assert_eq!(spirv.reflection().sdl, msl.reflection().sdl);
        Self { spirv, dxil, msl }
    }

    /// Each slot, as `Sampler 0 albedo+linear`.
    pub fn slots(&self) -> Vec<String> {
        let slots = self.spirv.reflection().sdl.iter().flat_map(|sdl| &sdl.slots);
        let spelt = slots.map(|slot| {
            let sampler = slot.sampler.as_ref().map(|name| format!("+{name}")).unwrap_or_default();
            format!("{:?} {} {}{sampler}", slot.kind, slot.index, slot.name)
        });
        spelt.collect()
    }

    /// Checks Vulkan's `set/binding`, Direct3D's register and Metal's attribute: in the reflection,
    /// and in DXC's listing and the MSL text.
    #[track_caller]
    pub fn has(&self, name: &str, expected: [&str; 3]) -> &Self {
        let spell = |shader: &Shader| match shader.reflection().resource(name).expect(name).place {
            Place::Descriptor { set, binding } => format!("{set}/{binding}"),
            Place::Register(register) => register.to_string().replace(' ', ""),
            Place::Argument { class, index } => format!("{class:?}({index})").to_lowercase(),
            other => panic!("{other:?}"),
        };
        assert_eq!([&self.spirv, &self.dxil, &self.msl].map(spell), expected, "{name}");
        // A buffer whose type has its name gets a suffix.
        let is_renamed = String::from_utf8_lossy(self.msl.code()).contains(&format!("& {name}_1 "));
        self.msl_has(&format!(" {name}{} [[{}]]", if is_renamed { "_1" } else { "" }, expected[2]));
        let register = expected[1].replace(",space0", "");
        self.dxil_has(&[
            name,
            &if register.starts_with('b') { format!("c{register}") } else { register },
        ])
    }

    #[track_caller]
    pub fn msl_has(&self, words: &str) -> &Self {
        let text = String::from_utf8_lossy(self.msl.code());
        assert!(text.contains(words), "no `{words}` in {text}");
        self
    }

    /// Checks that one line of DXC's listing has these words, in this order.
    #[track_caller]
    pub fn dxil_has(&self, words: &[&str]) -> &Self {
        let Some(judge) = bake_judges::dxil_validator() else { return self };
        let listing = judge.disassemble(self.dxil.code());
        let has_all = |line: &str| {
            let mut found = line.split_whitespace();
            words.iter().all(|word| found.any(|other| other == *word))
        };
        assert!(listing.lines().any(has_all), "no {words:?} in {listing}");
        self
    }
}
