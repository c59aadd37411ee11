//! Which files an export has, and what goes into each.

use std::collections::{BTreeSet, HashMap};

use bake_cache::write::{EntryPoint, Hash, State, TargetOutputs, VariantNumber, named_choices};
use bake_interface::{Stage, Target};

use super::{Export, Format, shadermake};
use crate::config::Block;
use crate::outputs::export_list::FILE as LIST;
use crate::pattern::{Output, Pattern, stem, suits_windows};
use crate::session::Round;

pub struct Planned {
    pub name: String,
    /// What the file, or its first variant, is called without a pattern.
    pub output: String,
    /// `None` if it has not baked.
    pub content: Option<Content>,
}

pub enum Content {
    Code {
        code: Hash,
        reflection: Hash,
    },
    Blob {
        /// ShaderMake's key and the code of each variant.
        permutations: Vec<(String, Hash)>,
        /// The name of its array, if it is written as a C header.
        array: Option<String>,
    },
}

/// One entry point's outputs for one target.
struct Outputs<'a> {
    entry: &'a EntryPoint<Hash>,
    stage: Stage,
    block: &'a Block,
    target: Target,
    list: &'a TargetOutputs<Hash>,
}

pub fn plan(export: &Export, round: &Round, errors: &mut Vec<String>) -> Vec<Planned> {
    let pattern = export.pattern.clone().unwrap_or_else(|| match export.format {
        Format::Files => Pattern::default(),
        format => shadermake::pattern(format == Format::ShadermakeHeader),
    });
    let (mut files, mut faults) = (Vec::<Planned>::new(), BTreeSet::new());
    let mut owners = HashMap::new();
    for (entry, (stage, block)) in round.entries.iter().zip(&round.blocks) {
        for list in &entry.targets {
            let target = list.target.parse().expect("this build wrote the name");
            let outputs = Outputs { entry, stage: *stage, block, target, list };
            let planned = match export.format {
                Format::Files => outputs.one_file_each(&pattern),
                _ => Vec::from_iter(outputs.blob(&pattern, export)),
            };
            for file in planned {
                let (name, shader) = (&file.name, &entry.name);
                if name == LIST || cfg!(windows) && !suits_windows(name) {
                    let system = if name == LIST { "an export" } else { "Windows" };
                    errors.push(format!(
                        "{system} cannot have a file called {name}; give {shader} another `name`"
                    ));
                    continue;
                }
                // Windows and macOS take names that differ only in case for one.
                let &mut (first, other) =
                    owners.entry(name.to_lowercase()).or_insert((files.len(), shader));
                if first == files.len() {
                    files.push(file);
                    continue;
                }
                // A loader could not tell which of the two it has.
                if files[first].name == *name {
                    files[first].content = None;
                }
                if faults.insert((other, shader)) {
                    let cure = match other == shader {
                        true => "add `{entry}`, `{variant}` or `{ext}` to `--pattern`",
                        false => "rename one",
                    };
                    errors.push(format!(
                        "outputs of {other} and {shader} would share the file {name}, letter case \
                         aside; {cure}"
                    ));
                }
            }
        }
    }
    files
}

impl Outputs<'_> {
    fn usual_name(&self, variant: VariantNumber) -> String {
        format!("{}.{}", stem(self.entry, variant), self.target.extension())
    }

    fn output<'a>(&'a self, name: &'a str, variant: &'a [(&str, &str)]) -> Output<'a> {
        Output { name, entry: &self.entry.entry, stage: self.stage, target: self.target, variant }
    }

    fn one_file_each(&self, pattern: &Pattern) -> Vec<Planned> {
        let file = |&(variant, state): &(VariantNumber, State<Hash>)| Planned {
            name: pattern
                .path(self.output(&self.entry.name, &named_choices(&self.entry.axes, variant))),
            output: self.usual_name(variant),
            content: state.blobs().map(|[code, reflection]| Content::Code { code, reflection }),
        };
        self.list.variants.iter().map(file).collect()
    }

    /// A blob that lacked a failed variant would fail only in the game, so there is then none.
    fn blob(&self, pattern: &Pattern, export: &Export) -> Option<Planned> {
        let Self { entry, block, target, list, .. } = *self;
        let mut permutations = Vec::new();
        for &(variant, state) in &list.variants {
            let Some([code, _]) = state.blobs() else { continue };
            let keys = shadermake::keys(block, target, variant, !export.unsorted_keys);
            permutations.extend(keys.into_iter().map(|key| (key, code)));
        }
        let is_whole = list.variants.iter().all(|(_, state)| *state != State::Failed);
        let name = shadermake::name(entry, block);
        let is_header = export.format == Format::ShadermakeHeader;
        let array = is_header.then(|| shadermake::array_name(&name, target));
        let extension = shadermake::extension(target);
        Some(Planned {
            name: pattern.path_with(self.output(&name, &[]), extension),
            output: self.usual_name(list.variants.first()?.0),
            content: (is_whole && !permutations.is_empty())
                .then_some(Content::Blob { permutations, array }),
        })
    }
}
