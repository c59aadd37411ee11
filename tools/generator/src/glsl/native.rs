//! Runs a program's DXIL on the CPU. DXIL is LLVM's code, so clang compiles DXC's listing of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use bake_judges::DxilValidator;

use super::batch::inputs;

/// C would return this structure in another way.
const LOAD: &str = "
@given = external global i32
define %dx.types.ResRet.i32 @dx.op.rawBufferLoad.i32(i32, %dx.types.Handle, i32 %offset, i32, i8, i32) {
  %place = getelementptr i8, ptr @given, i32 %offset
  %words = load %dx.types.ResRet.i32, ptr %place
  ret %dx.types.ResRet.i32 %words
}
";

/// A second way to run DXIL, which needs no structured control flow.
pub struct Native {
    /// It disassembles.
    pub dxc: DxilValidator,
    /// The program `clang`.
    pub clang: PathBuf,
}

impl Native {
    /// Gives the first `count` results.
    pub(crate) fn run(&self, dxil: &Path, count: usize) -> Result<Vec<u32>> {
        let listing = self.dxc.disassemble(&fs::read(dxil)?).replace("@main(", "@shader(");
        let is_code = |line: &&str| {
            let is_replaced = line.starts_with("declare") && line.contains("rawBufferLoad.i32");
            !is_replaced && !line.starts_with(['!', ';']) && !line.starts_with("target ")
        };
        let code = Vec::from_iter(listing.lines().filter(is_code)).join("\n") + LOAD;
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("shader.ll"), code)?;
        fs::write(folder.path().join("host.c"), include_str!("host.c"))?;
        let mut clang = Command::new(&self.clang);
        clang.args([
            "-Wall",
            "-Wextra",
            "-Werror",
            "-Wno-override-module",
            "shader.ll",
            "host.c",
            "-oprogram",
        ]);
        output(clang.args(cfg!(unix).then_some("-lm")).current_dir(&folder))?;

        let mut program = Command::new(folder.path().join("program"));
        program.arg(count.to_string()).args(inputs().as_flattened().iter().map(u32::to_string));
        Ok(output(&mut program)?.lines().map(str::parse).collect::<Result<_, _>>()?)
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}
