//! What exported files are called.

use std::str::FromStr;

use bake_cache::write::{EntryPoint, Hash, VariantNumber, named_choices};
use bake_interface::{Stage, Target};

use crate::plan::naming::{glsl_word, hlsl_word};

/// The value of `--pattern`, such as `{name}_{stage}.{ext}`.
#[derive(Clone, Debug)]
pub struct Pattern(Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(String),
    Name,
    Entry,
    Stage,
    GlslStage,
    HlslStage,
    Target,
    Extension,
    Variant,
    Axis(String),
}

const PLACEHOLDERS: [(&str, Part); 8] = [
    ("name", Part::Name),
    ("entry", Part::Entry),
    ("stage", Part::Stage),
    ("stage:glsl", Part::GlslStage),
    ("stage:hlsl", Part::HlslStage),
    ("target", Part::Target),
    ("ext", Part::Extension),
    ("variant", Part::Variant),
];

/// What a pattern can say of one output.
#[derive(Clone, Copy)]
pub struct Output<'a> {
    pub name: &'a str,
    pub entry: &'a str,
    pub stage: Stage,
    pub target: Target,
    /// Each axis and its value.
    pub variant: &'a [(&'a str, &'a str)],
}

impl Default for Pattern {
    fn default() -> Self {
        "{name}.{entry}.{variant}.{ext}".parse().expect("this is a pattern")
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.replace('\\', "/");
        if text.split('/').any(|part| part.chars().all(|letter| letter == '.' || letter == ' ')) {
            return Err("a pattern is a file's path inside the folder, with no `..`".into());
        }
        let (mut parts, mut rest) = (Vec::new(), &*text);
        while !rest.is_empty() {
            let (plain, after) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
            let is_forbidden =
                |it: &char| it.is_control() || *it == '}' || *it != '/' && RESERVED.contains(it);
            if let Some(letter) = plain.chars().find(is_forbidden) {
                return Err(format!("a pattern cannot have {letter:?} here"));
            }
            parts.push(Part::Text(plain.into()));
            let Some(after) = after.strip_prefix('{') else { break };
            let (word, after) = after.split_once('}').ok_or("a `{` has no `}`")?;
            parts.push(placeholder(word)?);
            rest = after;
        }
        Ok(Self(parts))
    }
}

fn placeholder(word: &str) -> Result<Part, String> {
    let known = PLACEHOLDERS.into_iter().find(|(known, _)| *known == word).map(|(_, part)| part);
    known.or_else(|| Some(Part::Axis(word.strip_prefix("variant:")?.into()))).ok_or_else(|| {
        let known = PLACEHOLDERS.map(|(word, _)| format!("{{{word}}}")).join(", ");
        format!("`{{{word}}}` is none of {known} and {{variant:AXIS}}")
    })
}

impl Pattern {
    /// The output's file, as a path with `/` that cannot lead out of the folder.
    pub fn path(&self, output: Output) -> String {
        self.path_with(output, output.target.extension())
    }

    pub fn path_with(&self, output: Output, extension: &str) -> String {
        let mut path = String::new();
        for part in &self.0 {
            let text = match part {
                Part::Text(text) => {
                    path += text;
                    continue;
                }
                Part::Name => shader_path(output.name),
                Part::Entry => escaped(output.entry),
                Part::Stage => output.stage.name().into(),
                Part::GlslStage => glsl_word(output.stage).into(),
                Part::HlslStage => hlsl_word(output.stage).into(),
                Part::Target => output.target.name().into(),
                Part::Extension => extension.into(),
                Part::Variant => {
                    let pair = |&(axis, value)| format!("{}={}", escaped(axis), escaped(value));
                    Vec::from_iter(output.variant.iter().map(pair)).join(".")
                }
                Part::Axis(wanted) => {
                    let found = output.variant.iter().find(|(axis, _)| axis == wanted);
                    found.map(|(_, value)| escaped(value)).unwrap_or_default()
                }
            };
            // A shader without axes is `a.spv`, and not `a..spv`.
            if text.is_empty() && path.ends_with(['.', '_', '-']) {
                path.pop();
            }
            path += &text;
        }
        inside_folder(&path, str::to_owned)
    }
}

/// What some file system gives a meaning to, or forbids in a name.
const RESERVED: [char; 10] = ['/', '\\', ':', '*', '?', '"', '<', '>', '|', '%'];

/// A shader's name as a path that cannot lead out of the folder.
pub fn shader_path(name: &str) -> String {
    inside_folder(name, escaped)
}

fn inside_folder(path: &str, spell: fn(&str) -> String) -> String {
    let parts = path.split('/').filter(|part| !part.is_empty()).map(|part| {
        // Windows drops a name's last dots and spaces, so `.. ` leads up too.
        let is_dots = part.chars().all(|letter| letter == '.' || letter == ' ');
        if is_dots { "_".repeat(part.len()) } else { spell(part) }
    });
    parts.collect::<Vec<_>>().join("/")
}

/// `NAME.ENTRY[.AXIS=VALUE…]`, which a target's extension follows.
pub fn stem(entry: &EntryPoint<Hash>, variant: VariantNumber) -> String {
    let mut name = format!("{}.{}", shader_path(&entry.name), escaped(&entry.entry));
    for (axis, value) in named_choices(&entry.axes, variant) {
        name += &format!(".{}={}", escaped(axis), escaped(value));
    }
    name
}

/// Windows keeps some names for devices, whatever follows a dot, and drops a name's last dots and spaces.
pub fn suits_windows(path: &str) -> bool {
    path.split('/').all(|name| {
        let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
        let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
        let is_port = matches!(port.map(str::as_bytes), Some([b'1'..=b'9']));
        !is_port && !["con", "prn", "aux", "nul"].contains(&&*stem) && !name.ends_with(['.', ' '])
    })
}

fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter.is_ascii_control() || RESERVED.contains(&letter) {
        true => format!("%{:02X}", letter as u32),
        false => letter.into(),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn devices_and_trailing_dots_do_not_suit_windows() {
        let names =
            ["aux.frag.main.spv", "s/COM1/a.spv", "s./a.spv", "auxiliary.spv", "s/com10.spv"];
        assert_eq!(names.map(super::suits_windows), [false, false, false, true, true]);
    }
}
