//! The keys that may make a failing shader bake.

use super::draft::{Block, Draft, Key, Origin};
use super::trial::Verdict;

/// A key that more shaders than this need is set for the whole project.
const MOST_OVERRIDES: usize = 8;

const SIXTEEN: &str = "-enable-16bit-types";

#[derive(Clone, Copy)]
pub enum Remedy {
    /// The other compilers look for a nested include beside the source too.
    SourceFolder,
    IncludeOnce,
    /// HLSL's `args`, and why.
    Arguments(&'static [&'static str], &'static str),
    /// A key and its value.
    Version(&'static str, &'static str),
}

impl Remedy {
    pub fn all(origin: Origin) -> Vec<Self> {
        let old = Self::Arguments(&["-HV", "2018"], "this is HLSL from before 2021");
        let first = match origin {
            Origin::Folder => vec![
                Self::IncludeOnce,
                old,
                Self::Arguments(
                    &[SIXTEEN],
                    "for types such as float16_t; `half` then has 16 bits too",
                ),
                Self::Arguments(
                    &["-HV", "2018", SIXTEEN],
                    "this is HLSL from before 2021, with 16-bit types",
                ),
            ],
            Origin::ShaderMake => Vec::new(),
            // The log does not tell which version of HLSL was its compiler's default.
            Origin::Log => vec![Self::SourceFolder, Self::IncludeOnce, old],
        };
        let models = ["6.6", "6.7", "6.8"].map(|model| Self::Version("dxil.shader_model", model));
        [&first[..], &[Self::Version("spirv.vulkan", "1.3")], &models].concat()
    }

    /// What to set on this block, if that could help.
    pub fn key(self, draft: &Draft, block: &Block, verdict: &Verdict) -> Option<Key> {
        let own = |name| block.keys.iter().find(|key| key.name == name);
        let present = |name| own(name).or_else(|| draft.keys.iter().find(|key| key.name == name));
        match self {
            Self::SourceFolder => self.is_symptom(verdict).then(|| {
                let folder = block.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
                Key::extended(
                    "include",
                    own("include"),
                    &[folder],
                    "a header includes a file beside the source",
                )
            }),
            Self::IncludeOnce => self.is_symptom(verdict).then(|| {
                Key::new("include_once", true, "some header has no guard, and is included twice")
            }),
            Self::Arguments(words, why) => {
                let stated = present("hlsl.args");
                let is_open = stated.is_none_or(|key| !key.value.contains("\"-HV\""));
                (verdict.failed > 0 && block.is_hlsl() && is_open).then(|| {
                    Key::extended(
                        "hlsl.args",
                        stated.filter(|_| draft.origin == Origin::Log),
                        words,
                        why,
                    )
                })
            }
            Self::Version(name, version) => {
                let key = Key::new(name, version, "an older version lacks something that is used");
                let is_newer = present(name).is_none_or(|present| present.value < key.value);
                (verdict.loss() > (0, 0) && is_newer).then_some(key)
            }
        }
    }

    fn is_symptom(self, verdict: &Verdict) -> bool {
        let symptoms: &[&str] = match self {
            Self::SourceFolder => &["cannot find the included file"],
            Self::IncludeOnce => &["redefinition", "already has a body", "Cannot reuse block name"],
            _ => &[],
        };
        symptoms.iter().any(|symptom| verdict.complaint().contains(symptom))
    }

    /// A shader may need a later remedy too, so it is enough that this one's error is gone.
    pub fn cures(self, old: &Verdict, new: &Verdict) -> bool {
        new.loss() < old.loss() || self.is_symptom(old) && !self.is_symptom(new)
    }

    /// Whether to try it on the whole project. HLSL's options would change the meaning of the
    /// shaders that bake already, and a log's shaders keep their versions.
    pub fn suits_all(self, mended: usize, draft: &Draft) -> bool {
        match self {
            Self::IncludeOnce => mended > MOST_OVERRIDES || mended * 2 > draft.shaders.len(),
            Self::Version(..) => mended > MOST_OVERRIDES && draft.origin != Origin::Log,
            _ => false,
        }
    }
}
