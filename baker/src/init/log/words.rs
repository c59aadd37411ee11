//! What a word of a log names: a compiler, a shader's file, or a program that runs another.

use crate::plan::naming;

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Dxc,
    Glslc,
    Glslang,
    /// One whose commands are only named: its name, and what to do.
    Other(&'static str, &'static str),
}

const TOOLS: [(&str, Tool); 7] = [
    ("dxc", Tool::Dxc),
    ("glslc", Tool::Glslc),
    ("glslang", Tool::Glslang),
    ("glslangvalidator", Tool::Glslang),
    ("fxc", Tool::Other("fxc", "bake writes no DXBC; plain `bake init` finds the HLSL")),
    ("slangc", Tool::Other("slangc", "bake has no Slang compiler, but takes its .spv files")),
    ("shadercross", Tool::Other("shadercross", "use plain `bake init`, and `preset = \"sdl3\"`")),
];

const WRAPPERS: [&str; 9] =
    ["time", "env", "nice", "exec", "nohup", "stdbuf", "sudo", "wine", "ccache"];

pub fn file_name(word: &str) -> &str {
    word.rsplit(['/', '\\', '@']).next().unwrap_or(word)
}

pub fn tool(word: &str) -> Option<Tool> {
    let name = file_name(word).to_lowercase();
    let name = name.strip_suffix(".exe").unwrap_or(&name);
    TOOLS.iter().find(|(known, _)| *known == name).map(|&(_, tool)| tool)
}

/// Also true of `glslc-13` and `${GLSLC}`, which are not known to take the same flags.
pub fn hints_at_tool(word: &str) -> bool {
    let mut parts = file_name(word).split(|it: char| !it.is_alphanumeric());
    parts.any(|part| tool(part).is_some()) && !is_shader_file(word)
}

/// A source or an output.
pub fn is_shader_file(word: &str) -> bool {
    naming::language(word).is_some() || word.ends_with(".cso") || word.ends_with(".dxil")
}

pub fn is_wrapper(word: &str) -> bool {
    WRAPPERS.contains(&file_name(word))
}

pub fn is_flag(word: &str) -> bool {
    word.starts_with(['-', '/', '@'])
}
