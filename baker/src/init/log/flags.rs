//! A command line's flags, and what they ask for in bake's terms.

use bake_interface::{Language, Stage, Target};
use indexmap::IndexMap;

use crate::config::definition;
use crate::init::axes::Defines;
use crate::init::conversion::{not_carried_over, takes};
use crate::init::draft::Key;

pub const DEPFILE: &str = "pass `--depfile` to bake";
pub const DENY_WARNINGS: &str = "pass `--deny-warnings` to bake";
pub const EMBED: &str = "embed the archive that `bake pack` writes";
pub const SHOW: &str = "`bake show NAME` prints a shader's code and reflection";
pub const ON_OR_OFF: &str = "a profile's `optimize` is on or off for all shaders";
pub const UNKNOWN: &str = "bake has nothing like it";
pub const VERSION: &str = "bake has no such version, and takes the nearest";

#[derive(Clone)]
pub struct Flag {
    /// With its dash, and without its values.
    pub name: String,
    pub values: Vec<String>,
    pub written: String,
    /// How many files stand before it.
    pub after: usize,
}

/// What the user must be told of a flag. Only the first remark on each `subject` is shown.
pub struct Remark {
    pub subject: String,
    pub message: String,
    pub help: &'static str,
}

/// One run of a compiler. Its paths are as the log has them.
#[derive(Default)]
pub struct Request {
    pub sources: Vec<String>,
    pub output: Option<String>,
    pub language: Option<Language>,
    pub stage: Option<Stage>,
    pub entry: Option<String>,
    /// `None` if the command writes no code.
    pub target: Option<Target>,
    pub defines: Defines,
    pub include: Vec<String>,
    /// Each of HLSL's `args`, with its values.
    pub arguments: Vec<Vec<String>>,
    pub keys: Vec<Key>,
    /// The flag that asks for debug information, and the one that turns the optimiser off.
    pub debug: Option<String>,
    pub unoptimised: Option<String>,
    pub remarks: Vec<Remark>,
}

impl Flag {
    pub fn value(&self) -> &str {
        self.values.first().map_or("", String::as_str)
    }
}

pub fn is_file_name(word: &str) -> bool {
    let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
    extension.starts_with(char::is_alphabetic) && extension.chars().all(char::is_alphanumeric)
}

/// Whether `word` is one of a flag's loose values, as in `-fvk-t-shift 1 all` or `--stb frag 1`.
fn is_value_of(flag: &Flag, word: &str) -> bool {
    let abbreviated = ["--stb", "--ssb", "--scb", "--suavb", "--sib", "--sub", "--sbb", "--rsb"];
    let takes_words = abbreviated.contains(&&*flag.name)
        || ["-shift", "-bind-", "-binding"].iter().any(|part| flag.name.contains(part))
            && !flag.name.contains("auto-");
    !is_file_name(word) && (takes_words || word.parse::<f64>().is_ok())
}

/// Gives the flags and the files. The flags in `valued` take the next word, unless a short one
/// has its value attached. Any other word is a file, or a loose value of the flag before it.
pub fn split(words: &[String], valued: &str) -> Result<(Vec<Flag>, Vec<String>), String> {
    let (mut words, mut flags, mut files) = (words.iter(), Vec::<Flag>::new(), Vec::new());
    while let Some(word) = words.next() {
        let is_short = |name: &&str| name.len() <= "-Fre".len() && !name.starts_with("--");
        let short = valued.split_whitespace().filter(is_short).find(|it| word.starts_with(it));
        let mut written = word.clone();
        let (name, value) = if valued.split_whitespace().any(|name| name == word) {
            let value = words.next().ok_or_else(|| format!("`{word}` needs a value"))?;
            written += &format!(" {value}");
            (&**word, Some(&**value))
        } else if let Some(name) = short {
            (name, Some(&word[name.len()..]))
        } else if word.starts_with('-') {
            word.split_once('=').map_or((&**word, None), |(name, value)| (name, Some(value)))
        } else {
            match flags.last_mut() {
                Some(flag) if flag.after == files.len() && is_value_of(flag, word) => {
                    flag.written += &format!(" {word}");
                    flag.values.push(written);
                }
                _ => files.push(written),
            }
            continue;
        };
        flags.push(Flag {
            name: name.into(),
            values: Vec::from_iter(value.map(Into::into)),
            written,
            after: files.len(),
        });
    }
    Ok((flags, files))
}

impl Request {
    pub fn lose(&mut self, flag: &Flag, help: &'static str) {
        let (subject, message) = (flag.name.clone(), not_carried_over(&flag.written));
        self.remarks.push(Remark { subject, message, help });
    }

    /// A macro with no `=` gets the text `bare`.
    pub fn define(&mut self, flag: &Flag, bare: &str) {
        match definition(flag.value()) {
            Ok((name, _)) if name == flag.value() => _ = self.defines.insert(name, bare.into()),
            Ok((name, text)) => _ = self.defines.insert(name, text),
            Err(_) => {
                let name = flag.value().split('=').next().unwrap_or_default();
                let flag = Flag { name: format!("-D{name}"), ..flag.clone() };
                self.lose(&flag, "define that macro in a header");
            }
        }
    }

    /// `environment` is such as `vulkan1.2`. Gives the version, unless bake has no such.
    pub fn vulkan(&mut self, flag: &Flag, environment: &str) -> Option<String> {
        let version = environment.strip_prefix("vulkan");
        let version = version.map(|it| if it.is_empty() { "1.0" } else { it });
        let version = version.filter(|it| takes(&Key::new("spirv.vulkan", it, "")));
        if version.is_none() {
            self.lose(flag, "bake writes SPIR-V for Vulkan; `spirv.vulkan` says which");
        }
        version.map(Into::into)
    }

    /// Every compiler but bake leaves a register's number as it is, unless told otherwise.
    pub fn set_shifts(&mut self, shifts: &IndexMap<String, u32>) {
        let of = |class| (class, shifts.get(class).unwrap_or(&0).to_string());
        self.keys.push(Key::table("hlsl.shifts", ["t", "s", "b", "u"].map(of)));
    }

    pub fn set_vulkan(&mut self, version: Option<String>, flips_y: bool) {
        self.target = Some(Target::Spirv);
        self.keys.push(Key::new("spirv.vulkan", version.as_deref().unwrap_or("1.0"), ""));
        self.keys.push(Key::new("spirv.flip_y", flips_y, ""));
    }
}
