//! Steps 1 and 2: from a source file to SPIR-V, and from HLSL also to DXC's DXIL.
//!
//! Each language is a folder with one [`FrontEnd`]. The other files here are what languages share:
//! includes, glslang, and the compilers' messages.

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
mod prelude;
mod requests;
mod routes;
mod spirv;
mod text;
mod tokens;

use std::path::{Path, PathBuf};

use bake_interface::{Language, Stage};

pub use self::glsl::check_quick_preprocessor;
use self::hlsl::dxc::Libraries;
pub use self::hlsl::dxc::refused_argument;
pub use self::hlsl::find::INSTALL_DXC;
pub use self::hlsl::options as hlsl_options;
use self::includes::Loader;
pub use self::outline::Outline;
pub use self::paths::candidates as include_candidates;
pub use self::prelude::hook::shorten_glslang_input;
use crate::diagnostic::Result;
use crate::keys::Key;
use crate::meaning::{Annotations, Meaning};
use crate::{
    Compiled, Diagnostic, Entry, FoundEntry, FrontOptions, Outcome, Preprocessed, Route, Source,
};

const FRONT_ENDS: [&dyn FrontEnd; Language::ALL.len()] = [&glsl::Glsl, &hlsl::Hlsl, &spirv::Binary];

fn front_end(language: Language) -> &'static dyn FrontEnd {
    let found = FRONT_ENDS.into_iter().find(|front_end| front_end.info().language == language);
    found.expect("each language has a front end")
}

trait FrontEnd {
    fn info(&self) -> &'static LanguageInfo;

    /// Step 1.
    fn preprocess(&self, call: &mut Call, input: Input) -> Result<Preprocessed>;
    fn entries(&self, call: &mut Call, text: &Preprocessed) -> Result<Vec<FoundEntry>>;

    /// Step 2. `container` is what DXC has made of this same text, with all its parts.
    fn compile(
        &self,
        call: &mut Call,
        text: &Preprocessed,
        entry: &Entry,
        container: Option<&[u8]>,
    ) -> Result<Module>;
}

/// What can be said of a language without running its compiler.
pub struct LanguageInfo {
    language: Language,
    /// The extensions of the language's files, in lower case.
    pub extensions: &'static [&'static str],
    /// All the keys of `bake.toml` that the front end reads. `VULKAN` must be among them.
    pub keys: &'static [&'static [Key]],
    pub entry_points: EntryPoints,
    /// A source with none of these words has only `main`. Empty if only the front end can tell.
    entry_marks: &'static [&'static str],
    pub uses_dxc: bool,
    pub meaning: Meaning,
}

impl LanguageInfo {
    pub fn of(language: Language) -> &'static Self {
        front_end(language).info()
    }
}

/// Which entry points a source of some language can declare.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryPoints {
    OnlyMain,
    SameInEveryVariant,
    ChosenByMacros,
}

/// What one call of a front end has at hand.
struct Call<'a> {
    options: &'a FrontOptions,
    libraries: &'a mut Libraries,
    diagnostics: &'a mut Vec<Diagnostic>,
}

/// What step 1 reads.
struct Input<'a> {
    source: &'a Source,
    /// `None` while the entry points are being looked for.
    stage: Option<Stage>,
    files: &'a mut dyn Files,
}

/// What a front end makes of one entry point.
struct Module {
    words: Vec<u32>,
    /// The compiler's name and version.
    compiler: String,
    annotations: Annotations,
}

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
    /// The path with every link followed.
    pub real: String,
}

/// Runs the front ends. Keep one for the life of a worker, since compilers are slow to start.
#[derive(Default)]
pub struct Front {
    libraries: Libraries,
}

impl Front {
    /// The DXC library that `compiler = "auto"` means: `BAKE_DXC`, the one that bake installed, the
    /// Vulkan SDK's or the system's. It is not loaded. A `BAKE_DXC` that names no file is an error.
    pub fn find_dxc() -> Result<Option<PathBuf>> {
        hlsl::find::find()
    }

    /// Where `bake install dxc` puts its files. `None` if the user has no home folder.
    pub fn dxc_install_folder() -> Option<PathBuf> {
        hlsl::find::install_folder()
    }

    /// The version and commit of the DXC library at `path`.
    pub fn dxc_version(&mut self, path: &Path) -> Outcome<String> {
        Outcome::of(|_| Ok(self.libraries.get(path)?.version.clone()))
    }

    /// Has the DXC library at `path` validate DXIL. False if it is too old, or cannot be loaded.
    pub fn validate_dxil(&mut self, path: &Path, container: &[u8]) -> Outcome<bool> {
        Outcome::of(|_| match self.libraries.get(path).ok().and_then(|it| it.validate(container)) {
            Some(Err(complaint)) => {
                let message = format!("DXC's validator rejects this DXIL: {}", complaint.trim());
                Err(Diagnostic::internal(message).into())
            }
            verdict => Ok(verdict.is_some()),
        })
    }

    pub(crate) fn disassemble_with_dxc(&mut self, container: &[u8]) -> Result<Option<String>> {
        let lacking = Diagnostic::error("DXC was not found, and only it prints DXIL");
        let dxc = self.libraries.get(&Self::find_dxc()?.ok_or(lacking.with_help(INSTALL_DXC))?)?;
        Ok(dxc.disassemble(container))
    }

    /// Every `OpEntryPoint`, or every `[shader("…")]` function, or else `main`, whose stage
    /// `#pragma shader_stage` may give.
    pub fn entries(
        &mut self,
        source: &Source,
        options: &FrontOptions,
        files: &mut dyn Files,
    ) -> Outcome<Vec<FoundEntry>> {
        // Step 1 repeats the warnings, for each entry point.
        let (libraries, diagnostics) = (&mut self.libraries, &mut Vec::new());
        let (front_end, call) =
            (front_end(source.language), &mut Call { options, libraries, diagnostics });
        Outcome::of(|_| match Self::obvious_entries(source, options, files) {
            Some(found) => Ok(found),
            None => {
                let text = front_end.preprocess(call, Input { source, stage: None, files })?;
                front_end.entries(call, &text)
            }
        })
    }

    /// What [`entries`](Self::entries) would give, if that needs no compiler.
    pub fn obvious_entries(
        source: &Source,
        options: &FrontOptions,
        files: &mut dyn Files,
    ) -> Option<Vec<FoundEntry>> {
        let marks = LanguageInfo::of(source.language).entry_marks;
        (options.route != Route::Dxc && !marks.is_empty()).then_some(())?;
        let (_, text) = Loader::open(source, files).ok()?;
        let has_only_main = !marks.iter().any(|mark| text.contains(mark));
        has_only_main.then(|| vec![FoundEntry { name: "main".into(), stage: None }])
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
            if options.route == Route::Spirv {
                entries::check_not_library(entry)?;
            }
            let call = &mut Call { options, libraries: &mut self.libraries, diagnostics };
            front_end(source.language)
                .preprocess(call, Input { source, stage: Some(entry.stage), files })
        })
    }

    /// Step 2.
    pub fn compile(
        &mut self,
        text: &Preprocessed,
        entry: &Entry,
        options: &FrontOptions,
    ) -> Outcome<Compiled> {
        match entries::check_name(&text.path, entry) {
            Ok(()) => routes::compile(&mut self.libraries, text, entry, options),
            Err(error) => Outcome::failed(*error),
        }
    }
}
