//! Bakes a case for all three targets, and gives each output as text once its judge accepts it.

use std::fs;
use std::process::Command;

use bake_interface::{Reflection, Target};
use bake_judges::{DxilValidator, MslChecker, SpirvTools};
use bake_runner::Shader;
use tempfile::TempDir;

use super::case::Case;

pub struct Outputs {
    folder: TempDir,
    entry: &'static str,
    /// bake's messages, one a line.
    said: String,
    spirv_tools: SpirvTools,
    dxil_validator: DxilValidator,
    msl_checker: MslChecker,
}

impl Case {
    /// Its SPIR-V and DXIL are valid. `None` if a judge is missing.
    pub fn outputs(&self) -> Option<Outputs> {
        let folder = tempfile::tempdir().unwrap();
        let head = "unsupported = 'skip'\n[[shader]]\nname = 'case'\npath = 'case.hlsl'";
        fs::write(folder.path().join("bake.toml"), format!("{head}\n{}", self.settings)).unwrap();
        fs::write(folder.path().join("case.hlsl"), &self.text).unwrap();
        let mut bake = Command::new(env!("CARGO_BIN_EXE_bake"));
        bake.args(["export", "out", "-j1", "--message-format=short"]).current_dir(&folder);
        let finished = bake.env("BAKE_DXC", bake_judges::dxc()?).output().unwrap();
        let said = String::from_utf8(finished.stderr).unwrap();
        assert!(finished.status.success(), "{said}");
        let outputs = Outputs {
            folder,
            entry: self.entry,
            said,
            spirv_tools: bake_judges::spirv_tools()?,
            dxil_validator: bake_judges::dxil_validator()?,
            msl_checker: bake_judges::msl_checker()?,
        };
        let Shader { code, reflection, .. } = outputs.shader(Target::Spirv);
        let layout = reflection.host.scalar_block_layout.then_some("--scalar-block-layout");
        let arguments = Vec::from_iter(["--target-env", "vulkan1.2"].into_iter().chain(layout));
        outputs.spirv_tools.validate_with(&code, &arguments).unwrap();
        outputs.dxil_validator.validate(&outputs.shader(Target::Dxil).code).unwrap();
        Some(outputs)
    }
}

impl Outputs {
    fn written(&self, target: Target) -> Option<Shader> {
        let path =
            self.folder.path().join(format!("out/case.{}.{}", self.entry, target.extension()));
        path.exists().then(|| Shader::load(&path).unwrap())
    }

    fn shader(&self, target: Target) -> Shader {
        self.written(target).unwrap_or_else(|| panic!("there is no {target}:\n{}", self.said))
    }

    pub fn reflection(&self, target: Target) -> Reflection {
        self.shader(target).reflection
    }

    pub fn spirv(&self) -> String {
        self.spirv_tools.disassemble(&self.shader(Target::Spirv).code).unwrap()
    }

    pub fn dxil(&self) -> String {
        self.dxil_validator.disassemble(&self.shader(Target::Dxil).code)
    }

    pub fn msl(&self) -> String {
        let code = self.shader(Target::Msl).code;
        self.msl_checker.validate(&code).unwrap();
        String::from_utf8(code).unwrap()
    }

    /// `None` if Metal is refused, in which case the message must hold one of `names`.
    pub fn msl_unless_refused_for(&self, names: &[&str]) -> Option<String> {
        if self.written(Target::Msl).is_some() {
            return Some(self.msl());
        }
        let is_named = names.iter().any(|name| self.said.contains(name));
        assert!(is_named, "the refusal names none of {names:?}:\n{}", self.said);
        None
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in:\n{text}");
}
