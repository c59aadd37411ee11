//! Steps 1 and 2: from a source file to SPIR-V.

mod binary;
mod cures;
mod debug;
mod entries;
mod glsl;
mod glslang;
mod hlsl;
mod includes;
mod limits;
mod long_lists;
mod messages;
mod origins;
mod outline;
mod paths;
mod quick;
mod requests;
mod tokens;

use std::path::{Path, PathBuf};

use bake_interface::{Language, Stage, Target};

pub(crate) use self::debug::without_debug_information;
pub use self::hlsl::dxc::refused_argument;
use self::includes::Loader;
pub use self::outline::Outline;
pub use self::paths::candidates as include_candidates;
pub use self::quick::agreement::check as check_quick_preprocessor;
use crate::diagnostic::Result;
use crate::products::{HlslFacts, Origins};
use crate::{
    Artifact, Compiled, Diagnostic, DirectOptions, Entry, FoundEntry, FrontOptions, Outcome,
    Preprocessed, Route, Source, Version,
};

/// The only way by which the translator sees files.
pub trait Files {
    /// The bytes at `path`, or `None` if no file is there. Every call is a dependency of the
    /// result, also one that finds nothing. `path` uses `/`, and has no `.` parts and no `..`
    /// after a name.
    fn read(&mut self, path: &str) -> std::io::Result<Option<Vec<u8>>>;

    /// The one file that `path` names if case is ignored. This too is a dependency of the result.
    fn locate(&mut self, _path: &str) -> Option<Located> {
        None
    }

    /// Where `folder` really is, if its last part is a link. This too is a dependency of the result.
    fn follow_link(&mut self, _folder: &str) -> Option<String> {
        None
    }
}

pub struct Located {
    /// The path, in the case that the disk has.
    pub spelt: String,
    /// The same, with every link followed.
    pub real: String,
}

/// The versions of the compilers that are linked in and a hash of the translator's own sources,
/// the same on every platform.
pub fn identity() -> &'static str {
    env!("BAKE_IDENTITY")
}

/// The front ends. Keep one for the life of a worker, since they are slow to start.
#[derive(Default)]
pub struct Front {
    dxc: hlsl::dxc::Libraries,
}

impl Front {
    /// The DXC library that `compiler = "auto"` means: `BAKE_DXC`, the Vulkan SDK's or the
    /// system's. It is not loaded. A `BAKE_DXC` that names no file is an error.
    pub fn find_dxc() -> Result<Option<PathBuf>> {
        hlsl::dxc::find()
    }

    /// The version and commit of the DXC library at `path`.
    pub fn dxc_version(&mut self, path: &Path) -> Outcome<String> {
        Outcome::of(|_| Ok(self.dxc.get(path)?.version.clone()))
    }

    /// A target's code as text. DXIL's needs DXC.
    pub fn disassemble(&mut self, target: Target, code: &[u8]) -> Outcome<String> {
        Outcome::of(|_| {
            let text = match target {
                Target::Spirv => crate::spirv::disassemble(&binary::words("the code", code)?),
                Target::Dxil => {
                    let lacking = Diagnostic::error("DXC was not found, and only it prints DXIL");
                    let path = Self::find_dxc()?.ok_or(lacking.with_help(hlsl::dxc::INSTALL))?;
                    self.dxc.get(&path)?.disassemble(code).map(|text| text.replace('\0', ""))
                }
                _ => String::from_utf8(code.into()).ok(),
            };
            text.ok_or_else(|| Diagnostic::error("this code cannot be shown as text").into())
        })
    }

    /// Every `OpEntryPoint`, or every `[shader("…")]` function, or else `main`, whose stage
    /// `#pragma shader_stage` may give.
    pub fn entries(
        &mut self,
        source: &Source,
        options: &FrontOptions,
        files: &mut dyn Files,
    ) -> Outcome<Vec<FoundEntry>> {
        Outcome::of(|_| {
            if source.language == Language::Spirv {
                let bytes = includes::read_source(&source.path, files)?;
                let found = binary::entry_points(&binary::words(&source.path, &bytes)?);
                if found.is_empty() {
                    return Err(entries::missing(&source.path, "main", &[]));
                }
                return Ok(found);
            }
            let main = |stage| vec![FoundEntry { name: "main".into(), stage }];
            let (loader, text) = Loader::open(source, files)?;
            if has_only_main(source, options, &text) {
                return Ok(main(None));
            }
            // Step 1 repeats the warnings, for each entry point.
            let preprocessed =
                self.expand(source, loader, &text, None, options, &mut Vec::new())?;
            if source.language == Language::Hlsl {
                let marked = hlsl::marked_entries(&preprocessed, options.route)?;
                if !marked.is_empty() {
                    return Ok(marked);
                }
            }
            Ok(main(entries::pragma_stage(&preprocessed)?.map(|(stage, _)| stage)))
        })
    }

    /// What [`entries`](Self::entries) would give, if that needs no compiler.
    pub fn obvious_entries(
        source: &Source,
        options: &FrontOptions,
        files: &mut dyn Files,
    ) -> Option<Vec<FoundEntry>> {
        let (_, text) =
            Loader::open(Some(source).filter(|it| it.language != Language::Spirv)?, files).ok()?;
        has_only_main(source, options, &text)
            .then(|| vec![FoundEntry { name: "main".into(), stage: None }])
    }

    /// Step 1.
    pub fn preprocess(
        &mut self,
        source: &Source,
        entry: &Entry,
        options: &FrontOptions,
        files: &mut dyn Files,
    ) -> Outcome<Preprocessed> {
        Outcome::of(|diagnostics| {
            entries::check_route(entry, options.route)?;
            if source.language == Language::Spirv {
                let code = includes::read_source(&source.path, files)?;
                let (path, origins) = (source.path.clone(), Origins::default());
                return Ok(Preprocessed { path, language: Language::Spirv, code, origins });
            }
            let (loader, text) = Loader::open(source, files)?;
            self.expand(source, loader, &text, Some(entry.stage), options, diagnostics)
        })
    }

    /// Step 2.
    pub fn compile(
        &mut self,
        preprocessed: &Preprocessed,
        entry: &Entry,
        options: &FrontOptions,
    ) -> Outcome<Compiled> {
        Outcome::of(|diagnostics| {
            check_versions(options)?;
            if entry.name.contains('\0') {
                return Err(entries::missing(&preprocessed.path, &entry.name, &[]));
            }
            let Preprocessed { path, language, code, origins } = preprocessed;
            let (mut spirv, compiler, hlsl) = match language {
                Language::Glsl => {
                    let spirv = glsl::compile(preprocessed, entry, options, diagnostics)?;
                    (spirv, glslang::NAME.into(), HlslFacts::default())
                }
                Language::Hlsl => {
                    hlsl::compile(&mut self.dxc, preprocessed, entry, options, diagnostics)?
                }
                _ => {
                    let words = debug::without_outside_paths(&binary::words(path, code)?);
                    (words, "none".into(), HlslFacts::default())
                }
            };
            binary::check_entry(path, &spirv, entry)?;
            if options.debug && *language != Language::Spirv {
                spirv = debug::embed_sources(&spirv, origins);
            }
            let (entry, language, vulkan) = (entry.clone(), *language, options.vulkan);
            Ok(Compiled { spirv, entry, language, compiler, vulkan, hlsl })
        })
    }

    /// In place of steps 2 to 4 on [`Route::Dxc`]: DXC's own DXIL, signed and reflected.
    pub fn compile_direct(
        &mut self,
        preprocessed: &Preprocessed,
        entry: &Entry,
        options: &FrontOptions,
        direct: DirectOptions,
    ) -> Outcome<Artifact> {
        Outcome::of(|diagnostics| {
            check_versions(options)?;
            if entry.name.contains('\0') {
                return Err(entries::missing(&preprocessed.path, &entry.name, &[]));
            }
            hlsl::route::compile(&mut self.dxc, preprocessed, entry, (options, direct), diagnostics)
        })
    }

    /// Preprocesses `text`, which `loader` gave, for a stage if one is known.
    fn expand(
        &mut self,
        source: &Source,
        mut loader: Loader,
        text: &str,
        stage: Option<Stage>,
        options: &FrontOptions,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Preprocessed> {
        check_versions(options)?;
        check_defines(source)?;
        let code = match source.language {
            Language::Hlsl => hlsl::preprocess(
                &mut self.dxc,
                text,
                &mut loader,
                source,
                stage,
                options,
                diagnostics,
            )?,
            _ => glsl::preprocess(
                text,
                &mut loader,
                source,
                stage.unwrap_or_default(),
                options,
                diagnostics,
            )?,
        };
        diagnostics.append(&mut loader.warnings);
        let (path, language) = (source.path.clone(), source.language);
        Ok(Preprocessed { path, language, code: code.into_bytes(), origins: loader.origins })
    }
}

/// Whether the text shows as much, so that it need not be preprocessed.
fn has_only_main(source: &Source, options: &FrontOptions, text: &str) -> bool {
    let marks: &[_] =
        if source.language == Language::Hlsl { &["shader", "include"] } else { &["shader_stage"] };
    options.route == Route::Spirv && !marks.iter().any(|mark| text.contains(mark))
}

fn check_versions(options: &FrontOptions) -> Result<()> {
    let message = match (options.vulkan, options.shader_model) {
        (Version(1, 0..=4), Version(6, _)) => return Ok(()),
        (Version(1, 0..=4), model) => format!("unknown shader model {model}; use 6.0 to 6.8"),
        (vulkan, _) => format!("unknown Vulkan version {vulkan}; use 1.0 to 1.4"),
    };
    Err(Diagnostic::error(message).into())
}

/// A define must stay one `#define` line.
fn check_defines(source: &Source) -> Result<()> {
    for (name, value) in &source.defines {
        let is_name = tokens::tokens(name).next().is_some_and(|first| {
            first.is_name()
                && first.start == 0
                && (first.text == name || name[first.end()..].starts_with('('))
        });
        let line = format!("{name} {value}");
        let problem = if !is_name {
            "its name is not an identifier"
        } else if line.contains(['\n', '\r', '\0']) || line.trim_end().ends_with('\\') {
            "it must fit on one line"
        } else if !tokens::tokens(&(line + "\n;")).skip(1).any(|token| token.opens_line) {
            "it leaves a comment open"
        } else {
            continue;
        };
        return Err(Diagnostic::error(format!("cannot define {name:?}: {problem}")).into());
    }
    Ok(())
}
