//! Loads a source and its includes for a compiler's preprocessor.
//!
//! The compilers disagree about encodings, `#pragma once` and what makes two paths one file, so
//! they never see a path. Before a file is handed over, each `#include` and `#pragma once` in it
//! becomes `#include "bake-N"`, where N numbers that one line of that one inclusion. A request for
//! N then says which line the preprocessor reached, and its messages and `#line`s name an
//! inclusion, whose whole chain is known.

mod flat;
mod search;

use std::ops::Range;

use bake_interface::Language;

use self::flat::Outlines;
use self::search::Search;
pub(super) use self::search::{decode, read_source};
use super::Files;
use super::paths::normalise;
use super::requests::{Request, requests};
use super::tokens::newlines;
use crate::diagnostic::{Result, fail};
use crate::front::INSTALL_DXC;
use crate::products::{Inclusion, Origin, Origins};
use crate::{Diagnostic, Source};

/// What the compilers call the source itself.
pub(super) const ROOT_NAME: &str = "bake-root";
const SITE_PREFIX: &str = "bake-";
/// The folder that DXC searches for a computed `#include <…>`.
pub(super) const ANGLE_FOLDER: &str = "bake-angle/";

const MAX_DEPTH: usize = 64;
/// Bounds the work when headers include each other many times over.
const MAX_INCLUDED_BYTES: usize = 256 << 20;
const MAX_INCLUSIONS: usize = 50_000;

/// A directive that was replaced.
#[derive(Clone)]
struct Site {
    at: Origin,
    bytes: Range<usize>,
    request: Request,
    /// The inclusion that the directive led to.
    inclusion: Option<usize>,
}

pub(super) struct Loader<'a> {
    source: &'a Source,
    files: &'a mut dyn Files,
    search: Search,
    pub origins: Origins,
    pub warnings: Vec<Diagnostic>,
    sites: Vec<Site>,
    /// Whether the preprocessor expands the macro in `#include MACRO`.
    pub computes_includes: bool,
    /// The computed include whose macro is being expanded.
    computing: Option<usize>,
    /// How many texts the preprocessor has asked for.
    pub requests: usize,
    included_bytes: usize,
    /// `None` until includes are written into the text.
    outlines: Option<Outlines>,
    /// The first failure. Every request after it fails too, which ends the preprocessor's work.
    failure: Option<Box<Diagnostic>>,
}

impl<'a> Loader<'a> {
    /// Gives the loader and the text to preprocess.
    pub fn open(source: &'a Source, files: &'a mut dyn Files) -> Result<(Self, String)> {
        let path = normalise(&source.path);
        let bytes = read_source(&path, files)?;
        let mut loader = Self {
            source,
            files,
            search: Search::default(),
            origins: Origins::default(),
            warnings: Vec::new(),
            sites: Vec::new(),
            computes_includes: false,
            computing: None,
            requests: 0,
            included_bytes: 0,
            outlines: None,
            failure: None,
        };
        loader.add_file(path, &bytes)?;
        let text = loader.restart();
        Ok((loader, text))
    }

    /// Forgets what a preprocessor has done, and gives the text for the next. The files stay loaded.
    pub fn restart(&mut self) -> String {
        self.search.forget_once();
        if self.source.include_once {
            self.search.mark_once(0);
        }
        self.origins.inclusions.clear();
        self.origins.lines.clear();
        self.sites.clear();
        self.warnings.clear();
        (self.requests, self.included_bytes, self.failure) = (0, 0, None);
        let root = self.enter(Inclusion { file: 0, from: None });
        self.text(root)
    }

    /// The text for a name that the preprocessor asks for.
    pub fn load(&mut self, name: &str) -> Option<String> {
        if self.failure.is_some() {
            return None;
        }
        self.requests += 1;
        let name = name.replace('\\', "/");
        if let Some(site) = self.computing.take() {
            return Some(self.computed(&name, site));
        }
        let Some(site) = site_number(&name).filter(|&site| site < self.sites.len()) else {
            let name = name.trim_start_matches("./");
            let error = Diagnostic::error(format!("cannot look for `{name}` in this way"))
                .with_help("write its name in an `#include` or a `__has_include`");
            self.failure = Some(error.into());
            return None;
        };
        let at = self.sites[site].at;
        match self.reach(site) {
            Ok(text) => text,
            Err(error) => {
                self.failure = Some(Box::new(self.origins.place_directive(*error, at)));
                None
            }
        }
    }

    /// Fails if an include failed, since bake's message explains more than the compiler's.
    pub fn check(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// The inclusion that a compiler means by `name`.
    pub fn inclusion_named(&self, name: &str) -> Option<usize> {
        if name.ends_with(ROOT_NAME) {
            return Some(0);
        }
        self.sites.get(site_number(name)?)?.inclusion
    }

    fn reach(&mut self, site: usize) -> Result<Option<String>> {
        let Site { at, request, .. } = self.sites[site].clone();
        let includer = self.origins.inclusions[at.inclusion].file;
        match request {
            Request::Once => self.search.mark_once(includer),
            Request::Probe { name, angled } => {
                if self.look_for(&name, angled, at)?.is_none() {
                    return Ok(None);
                }
            }
            Request::Computed(_) if !self.computes_includes => {
                let (message, cure) = match self.source.language {
                    Language::Hlsl => (
                        "the built-in HLSL compiler has no computed includes".into(),
                        format!("{INSTALL_DXC}, or "),
                    ),
                    other => {
                        let language = other.name().to_uppercase();
                        (
                            format!("computed includes are not supported in {language}"),
                            String::new(),
                        )
                    }
                };
                let help = format!(
                    "{cure}write the file's name in quotes, and choose between files with `#if`"
                );
                return fail(message, help);
            }
            Request::Computed(text) => {
                // The compiler expands the macro and asks for the result, in this site's folder.
                self.computing = Some(site);
                self.sites[site].inclusion = Some(at.inclusion);
                return Ok(Some(format!("#line {}\n#include {text}\n", at.line)));
            }
            Request::File { name, angled } => {
                let file = self.find(&name, angled, at)?;
                if !self.search.is_once(file) {
                    self.check_limits(file, at)?;
                    // Flat text is preprocessed several times, so macros keep count there.
                    if self.source.include_once && self.outlines.is_none() {
                        self.search.mark_once(file);
                    }
                    let inner = self.enter(Inclusion { file, from: Some(at) });
                    self.sites[site].inclusion = Some(inner);
                    return Ok(Some(match self.outlines {
                        Some(_) => self.flat_inclusion(inner, &format!("{SITE_PREFIX}{site}")),
                        None => self.text(inner),
                    }));
                }
            }
        }
        Ok(Some("\n".into()))
    }

    fn computed(&mut self, asked: &str, site: usize) -> String {
        let quoted = asked.rsplit_once(&format!("{SITE_PREFIX}{site}/"));
        let name = quoted.or_else(|| asked.split_once(ANGLE_FOLDER)).map_or(asked, |split| split.1);
        self.sites[site].request = Request::File { name: name.into(), angled: quoted.is_none() };
        self.sites[site].inclusion = None;
        // DXC does not ask twice for one name.
        format!("#include \"again-{SITE_PREFIX}{site}\"\n")
    }

    fn check_limits(&mut self, file: usize, at: Origin) -> Result<()> {
        let Origins { files, inclusions, .. } = &self.origins;
        let chain: Vec<usize> =
            self.origins.chain(at).map(|at| inclusions[at.inclusion].file).collect();
        let path = &files[file].path;
        self.included_bytes += files[file].text.len();
        let message = if chain.len() > MAX_DEPTH {
            match chain.iter().position(|&outer| outer == file) {
                Some(last) => {
                    let cycle: Vec<&str> =
                        chain[..=last].iter().rev().map(|&file| &*files[file].path).collect();
                    format!("`{path}` includes itself without end: {} → {path}", cycle.join(" → "))
                }
                None => format!("includes are nested more than {MAX_DEPTH} deep"),
            }
        } else if inclusions.len() > MAX_INCLUSIONS || self.included_bytes > MAX_INCLUDED_BYTES {
            let mebibytes = MAX_INCLUDED_BYTES >> 20;
            format!("more than {MAX_INCLUSIONS} files or {mebibytes} MiB are included")
        } else {
            return Ok(());
        };
        fail(message, "give each header a `#pragma once`, or set `include_once = true`")
    }

    /// Numbers the inclusion, and its file's directives.
    fn enter(&mut self, inclusion: Inclusion) -> usize {
        let number = self.origins.inclusions.len();
        self.origins.inclusions.push(inclusion);
        let text = &self.origins.files[inclusion.file].text;
        let (mut counted, mut line) = (0, 1);
        for (request, bytes) in requests(text) {
            (counted, line) = (bytes.start, line + newlines(&text[counted..bytes.start]));
            let at = Origin { inclusion: number, line };
            self.sites.push(Site { at, bytes, request, inclusion: None });
        }
        number
    }

    fn sites_of(&self, inclusion: usize) -> Range<usize> {
        let first = |inclusion| self.sites.partition_point(|site| site.at.inclusion < inclusion);
        first(inclusion)..first(inclusion + 1)
    }

    /// The inclusion's text with its directives replaced.
    fn text(&self, inclusion: usize) -> String {
        let text = &self.origins.files[self.origins.inclusions[inclusion].file].text;
        let (mut result, mut copied) = (String::new(), 0);
        for number in self.sites_of(inclusion) {
            let bytes = self.sites[number].bytes.clone();
            result.extend([&text[copied..bytes.start], &self.directive(number)]);
            copied = bytes.end;
            result += &"\n".repeat(newlines(&text[bytes]) as usize);
        }
        result + &text[copied..] + "\n\n"
    }

    /// The text that replaces a site's directive, and makes the preprocessor ask for that site.
    fn directive(&self, site: usize) -> String {
        match self.sites[site].request {
            Request::Computed(_) => format!("#include \"{SITE_PREFIX}{site}/{SITE_PREFIX}{site}\""),
            Request::Probe { .. } => format!("\"{SITE_PREFIX}{site}\""),
            _ => format!("#include \"{SITE_PREFIX}{site}\""),
        }
    }
}

fn site_number(name: &str) -> Option<usize> {
    name.rsplit_once(SITE_PREFIX)?.1.parse().ok()
}
