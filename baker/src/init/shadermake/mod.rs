//! `bake init --from`: a ShaderMake config and command line as a draft. ShaderMake's defaults are
//! written down, since a host depends on them.

mod lines;
pub mod options;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use bake_interface::Language;
use bake_translator::{Entry, refused_argument};
use indexmap::IndexMap;
use relative_path::RelativePath;

use self::options::Opt;
use super::Refusal;
use super::axes::{Axes, Defines, Order, defines_key};
use super::conversion::{in_project, not_carried_over, takes};
use super::draft::{Block, Draft, Key, Origin};
use crate::config::{Mistake, definition};
use crate::files;
use crate::plan::naming;
use crate::report::{ConfigText, Message};

struct Converter<'a> {
    root: &'a Path,
    draft: Draft,
    /// The folder that the config's paths start at.
    sources: PathBuf,
    defines: Defines,
    /// What `#ifdef` sees. ShaderMake does not take `-D X=1` for `X`.
    conditions: HashSet<String>,
    model: String,
    arguments: Vec<String>,
    flattens: bool,
    /// The options that were named as not carried over.
    named: HashSet<String>,
}

/// Whether some line gives a profile, as each of a config's does.
pub fn has_profiles(text: &str) -> bool {
    text.split_whitespace().any(|word| word.starts_with("-T") || word.starts_with("--profile"))
}

pub fn convert_bytes(
    file: &Path,
    bytes: &[u8],
    words: &[String],
    root: &Path,
) -> Result<Draft, Refusal> {
    let mut converter = Converter {
        root,
        draft: Draft { origin: Origin::ShaderMake, ..Draft::default() },
        sources: file.parent().unwrap_or(Path::new("")).into(),
        defines: Defines::new(),
        conditions: HashSet::new(),
        model: "6.5".into(),
        arguments: Vec::new(),
        flattens: false,
        named: HashSet::new(),
    };
    let options = options::read(words).map_err(Message::error)?;
    converter.take_command_line(options).map_err(Message::error)?;
    let text = ConfigText::new(in_project(root, file), files::text(bytes));
    converter.take_config(&text.text).map_err(|mistake| text.message(mistake))?;
    Ok(converter.draft)
}

/// The keys that give just these permutations, unless no one block can.
fn keys(permutations: &[&Defines]) -> Option<Vec<Key>> {
    let Axes { fixed, keys, .. } = Axes::of(permutations, Order::AsGiven)?;
    Some(defines_key(&fixed).into_iter().chain(keys).collect())
}

impl Converter<'_> {
    fn take_command_line(&mut self, mut options: Vec<Opt>) -> Result<(), String> {
        let mut shifts = IndexMap::from([("t", 200), ("s", 100), ("b", 300), ("u", 400)]);
        let (mut include, mut layout, mut is_for_spirv) = (Vec::new(), None, false);
        self.draft.set(Key::new("spirv.vulkan", "1.3", ""));
        options.sort_by_key(|option| option.name == "noRegShifts");
        if options.iter().any(|option| option.name == "ignoreConfigDir") {
            self.sources.clear();
        }
        let base = self.sources.clone();
        for option in &options {
            let Opt { name, value, written } = option;
            match (&**name, &**value) {
                ("include", _) => {
                    // ShaderMake starts at the config's folder, and people at the working one.
                    let given = PathBuf::from(value.replace('\\', "/"));
                    let beside = Some(base.join(&given)).filter(|folder| folder.is_dir());
                    include.push(in_project(self.root, &beside.unwrap_or(given)));
                }
                ("define", _) if let Ok(define) = definition(value) => {
                    self.defines.extend([define]);
                    self.conditions.insert(value.clone());
                }
                ("shaderModel", _) if takes(&self.of_model(value)[0]) => self.model = value.clone(),
                ("vulkanVersion", _) if takes(&Key::new("spirv.vulkan", value, "")) => {
                    self.draft.set(Key::new("spirv.vulkan", value, ""))
                }
                ("platform", "SPIRV" | "DXIL") => {
                    is_for_spirv = value == "SPIRV";
                    let why = "remove this to get every target";
                    self.draft.set(Key::new("targets", [value.to_lowercase()], why));
                }
                ("optimization", "0") => {
                    self.draft.set(Key::new("profile.dev.optimize", false, ""));
                    self.draft.set(Key::new("profile.release.optimize", false, ""));
                }
                ("PDB" | "embedPDB", _) => {
                    let why = "embeds the source; bake writes no PDB file";
                    self.draft.set(Key::new("profile.dev.debug", true, why));
                }
                ("matrixRowMajor", _) => self.arguments.push("-Zpr".into()),
                ("hlsl2021", _) => self.arguments.extend(["-HV".into(), "2021".into()]),
                ("compilerOptions", _) => self.take_arguments(value),
                ("vulkanMemoryLayout", "dx" | "scalar") => layout = Some(&**value),
                ("noRegShifts", _) => shifts.values_mut().for_each(|shift| *shift = 0),
                ("tRegShift" | "sRegShift" | "bRegShift" | "uRegShift", _) => {
                    shifts[&name[..1]] =
                        value.parse::<u32>().map_err(|_| format!("`{written}` needs a number"))?;
                }
                ("sourceDir", _) => self.sources.push(value.replace('\\', "/")),
                ("flatten", _) => self.flattens = true,
                ("optimization", "3") | ("ignoreConfigDir", _) => {}
                _ => self.name_loss(written, options::advice(name)),
            }
        }
        match layout {
            Some("scalar") => self.arguments.push("-fvk-use-scalar-layout".into()),
            Some(_) => {}
            None if is_for_spirv => self.draft.set(Key::new("hlsl.packing", "vulkan", "")),
            None => {
                let why = "every target gets Direct3D's packing, as with `--vulkanMemoryLayout dx`";
                self.draft.set(Key::new("hlsl.packing", "d3d", why));
            }
        }
        let shifts = shifts.iter().map(|(class, by)| (class, by.to_string()));
        let keys = [
            (!include.is_empty()).then(|| Key::new("include", include, "")),
            defines_key(&self.defines),
            Some(Key::table("hlsl.shifts", shifts)),
        ];
        self.draft.keys.extend(keys.into_iter().flatten().chain(self.of_model(&self.model)));
        Ok(())
    }

    /// A refused argument takes the values after it along.
    fn take_arguments(&mut self, text: &str) {
        let words = Vec::from_iter(text.split_whitespace());
        for argument in words.chunk_by(|_, next| !next.starts_with('-')) {
            match refused_argument(argument[0]) {
                Some(advice) => self.name_loss(&argument.join(" "), advice),
                None => self.arguments.extend(argument.iter().copied().map(String::from)),
            }
        }
    }

    /// ShaderMake turns 16-bit types on wherever the model has them.
    fn of_model(&self, model: &str) -> [Key; 2] {
        let model = model.replace('_', ".");
        let sixteen = (!matches!(&*model, "6.0" | "6.1")).then_some("-enable-16bit-types");
        let arguments = self.arguments.iter().map(String::as_str).chain(sixteen);
        let arguments = Key::new("hlsl.args", Vec::from_iter(arguments), "");
        [Key::new("dxil.shader_model", model, ""), arguments]
    }

    fn name_loss(&mut self, written: &str, advice: &str) {
        if self.named.insert(written.into()) {
            self.draft.left_out.push(Message::error(not_carried_over(written)).with_help(advice));
        }
    }

    fn take_config(&mut self, text: &str) -> Result<(), Mistake> {
        // The permutations of each output, line by line.
        let mut outputs = IndexMap::<Block, IndexMap<usize, Vec<Defines>>>::new();
        for line in lines::read(text, |name| self.conditions.contains(name))? {
            for words in line.permutations.iter().filter(|words| !words.is_empty()) {
                let (block, defines) =
                    self.permutation(words).map_err(|it| Mistake::new(&line.span, it))?;
                outputs.entry(block).or_default().entry(line.span.start).or_default().push(defines);
            }
        }
        let mut uses = HashMap::<String, usize>::new();
        for (block, lines) in outputs {
            let by_line = || lines.values().map(|line| keys(&Vec::from_iter(line))).collect();
            let alone = || lines.values().flatten().flat_map(|one| keys(&[one])).collect();
            let together = keys(&Vec::from_iter(lines.values().flatten()));
            for keys in together.map(|keys| vec![keys]).or_else(by_line).unwrap_or_else(alone) {
                let mut block =
                    Block { keys: [keys, block.keys.clone()].concat(), ..block.clone() };
                let name = block.name.get_or_insert_default();
                let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
                if *count > 1 {
                    let message = format!(
                        "these lines cannot share the name `{name}`, so one is `{name}.{count}`"
                    );
                    self.draft.leave_out(&block.path, &message, "look it up by that name");
                    *name += &format!(".{count}");
                }
                self.draft.shaders.push(block);
            }
        }
        match self.draft.shaders.is_empty() {
            true => Err(Mistake::new(&(0..0), "this config lists no shader")),
            false => Ok(()),
        }
    }

    /// The block has the name of ShaderMake's output file.
    fn permutation(&mut self, words: &[String]) -> Result<(Block, Defines), String> {
        let source = words[0].replace('\\', "/");
        let path = in_project(self.root, &self.sources.join(&source));
        let language = Some(Language::Hlsl).filter(|&hlsl| naming::language(&path) != Some(hlsl));
        let mut block = Block { path, language, ..Block::default() };
        let (mut defines, mut entry, mut profile) = (Defines::new(), "main".to_owned(), None);
        let (mut folder, mut suffix) = (self.flattens.then(String::new), String::new());
        for Opt { name, value, written } in options::read(&words[1..])? {
            match (&*name, &*value) {
                ("profile", _) => profile = Some(value),
                ("entryPoint", _) => entry = value,
                ("define", _) if let Ok(define) = definition(&value) => defines.extend([define]),
                ("out" | "output", _) => folder = Some(value.replace('\\', "/")),
                ("outputSuffix", _) => suffix = value,
                ("shaderModel", _) if takes(&self.of_model(&value)[0]) => {
                    let keys = self.of_model(&value);
                    block.keys =
                        keys.into_iter().filter(|key| !self.draft.keys.contains(key)).collect();
                }
                ("optimization", "3") => {}
                _ => self.name_loss(&written, options::advice(&name)),
            }
        }
        // The command line's macros come last in ShaderMake, and win.
        defines.retain(|name, _| !self.defines.contains_key(name));
        match profile.as_deref() {
            None => return Err("this line has no profile; add `-T vs`, `-T ps` or the like".into()),
            Some("lib") => {}
            Some(profile) => {
                let stage = naming::stage(&format!("x_{profile}.hlsl"));
                let stage = stage.filter(|_| profile.len() == 2).ok_or(format!(
                    "unknown profile `{profile}`; use vs, ps, cs, gs, hs, ds, as, ms or lib"
                ))?;
                block.entries.push(Entry { name: entry.clone(), stage });
            }
        }
        let stem = RelativePath::new(source.trim_start_matches(['.', '/'])).with_extension("");
        let file = stem.file_name().unwrap_or_default();
        let name = folder.map(|folder| RelativePath::new(&folder).join_normalized(file));
        let mut name = name.unwrap_or(stem).into_string();
        name.extend((entry != "main").then(|| format!("_{entry}")));
        block.name = Some(name + &suffix);
        Ok((block, defines))
    }
}
