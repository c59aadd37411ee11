//! Finds the suite's compute tests, and reads their sections and their lines for lit.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bake_runner::Device;
use regex_lite::{Captures, Regex};
use walkdir::WalkDir;

use super::features::Features;
use super::file_check::{self, Check};
use super::pipeline::Pipeline;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Half {
    Even,
    Odd,
    All,
}

impl Half {
    /// `path` is spelt as `Feature/HLSLLib/abs.32.test` is.
    fn holds(self, path: &str) -> bool {
        let is_even = crc32fast::hash(path.as_bytes()).is_multiple_of(2);
        matches!((self, is_even), (Self::All, _) | (Self::Even, true) | (Self::Odd, false))
    }
}

#[derive(Default)]
pub struct Suite {
    pub tests: Vec<Test>,
    /// The compute tests that cannot be tried, and why.
    pub left_out: Vec<(String, String)>,
}

pub struct Test {
    /// Its path under `test/`, and a number if it is not the file's first run.
    pub name: String,
    /// The file's sections, by name.
    pub files: BTreeMap<String, String>,
    pub compile: Compile,
    pub pipeline: Pipeline,
    pub checks: Vec<Check>,
    /// Otherwise it is written for Direct3D too, and means what it means there.
    pub is_vulkan_only: bool,
    /// Whether the suite expects DXC or this device to fail it, on each API that it is for.
    pub is_expected_to_fail: bool,
}

/// A command line of DXC.
#[derive(Clone, Default)]
pub struct Compile {
    pub source: String,
    pub entry: String,
    pub profile: String,
    pub defines: Vec<String>,
    pub arguments: Vec<String>,
    output: String,
}

pub fn read(folder: &Path, half: Half, filter: Option<&Regex>, device: &Device) -> Result<Suite> {
    let root = Some(folder.join("test")).filter(|it| it.is_dir()).unwrap_or(folder.into());
    // Paths from any other folder would have other checksums.
    ensure!(root.join("lit.cfg.py").is_file(), "{} has no lit.cfg.py", root.display());
    let mut suite = Suite::default();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        let parts = path.strip_prefix(&root)?.iter().map(|part| part.to_string_lossy());
        let name = Vec::from_iter(parts).join("/");
        let is_test = path.is_file() && (name.ends_with(".test") || name.ends_with(".yaml"));
        if is_test && half.holds(&name) && filter.is_none_or(|it| it.is_match(&name)) {
            let text = String::from_utf8_lossy(&fs::read(&path)?).replace('\r', "");
            match tests_in(&name, &text, device) {
                Ok(tests) => suite.tests.extend(tests),
                Err(error) => suite.left_out.push((name, format!("{error:#}"))),
            }
        }
    }
    Ok(suite)
}

/// One for each run of a compute shader that is to succeed.
fn tests_in(name: &str, text: &str, device: &Device) -> Result<Vec<Test>> {
    let conditions = |keyword| directives(text, keyword).flat_map(|line| line.split(','));
    let supports = |it: &Features| {
        conditions("REQUIRES:").all(|each| it.hold(each))
            && !conditions("UNSUPPORTED:").any(|each| it.hold(each))
    };
    let apis = ["DirectX", "Vulkan"].map(|api| Features { api, device });
    let supported = Vec::from_iter(apis.into_iter().filter(supports));
    let is_expected_to_fail = supported.iter().all(|it| conditions("XFAIL:").any(|x| it.hold(x)));
    let features = supported.first().unwrap_or(&apis[0]);

    let (files, mut compiles, mut tests) = (sections(text), Vec::new(), Vec::new());
    for line in run_lines(text, features) {
        let words = shlex::split(&line).context("cannot split a RUN line")?;
        let (command, filter) =
            words.split_at(words.iter().position(|it| it == "|").unwrap_or(words.len()));
        match command.split_first() {
            Some((program, arguments)) if program == "%dxc_target" => {
                compiles.push(Compile::new(arguments));
            }
            Some((program, arguments)) if program == "%offloader" => {
                let is_run =
                    |it: &&Compile| it.profile.starts_with("cs_") && arguments.contains(&it.output);
                let Some(compile) = compiles.iter().rfind(is_run) else { continue };
                ensure!(!supported.is_empty(), "the suite does not run it with DXC on this device");
                let yaml = arguments.iter().find_map(|it| files.get(it.strip_prefix("%t/")?));
                let pipeline = Pipeline::new(yaml.context("it has no pipeline")?)?;
                let checks = file_check::read(text, filter)?;
                if pipeline.results.is_empty() && checks.is_empty() {
                    bail!("it states no numbers to expect");
                }
                tests.push(Test {
                    name: match tests.len() {
                        0 => name.into(),
                        earlier => format!("{name}.{}", earlier + 1),
                    },
                    files: files.clone(),
                    compile: compile.clone(),
                    pipeline,
                    checks,
                    is_vulkan_only: features.api == "Vulkan",
                    is_expected_to_fail,
                });
            }
            _ => {}
        }
    }
    Ok(tests)
}

fn directives<'a>(text: &'a str, keyword: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.split_once(keyword)?.1.trim()))
}

/// Joins continued lines, and chooses the branch of each `%if`.
fn run_lines(text: &str, features: &Features) -> Vec<String> {
    let branch =
        Regex::new(r"%if (.*?)%\{(.*?)%\}(?:\s*%else\s*%\{(.*?)%\})?").expect("it is a regex");
    let choose = |parts: &Captures| {
        let taken = parts.get(if features.hold(&parts[1]) { 2 } else { 3 });
        taken.map_or("", |it| it.as_str()).to_string()
    };
    let joined = Vec::from_iter(directives(text, "RUN:")).join("\n").replace("\\\n", " ");
    branch.replace_all(&joined, choose).lines().map(String::from).collect()
}

/// What `split-file` would write.
fn sections(text: &str) -> BTreeMap<String, String> {
    let mut all: Vec<(String, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        match (line.strip_prefix("#--- ").or(line.strip_prefix("//--- ")), all.last_mut()) {
            (Some(name), _) => all.push((name.trim().into(), String::new())),
            (None, Some((_, body))) => *body += line,
            (None, None) => {}
        }
    }
    all.into_iter().collect()
}

impl Compile {
    fn new(arguments: &[String]) -> Self {
        let mut compile = Self { entry: "main".into(), ..Self::default() };
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let mut value_of = |option| match word.strip_prefix(option)? {
                "" => words.next().cloned(),
                joined => Some(joined.to_string()),
            };
            if let Some(profile) = value_of("-T") {
                compile.profile = profile;
            } else if let Some(entry) = value_of("-E") {
                compile.entry = entry;
            } else if let Some(output) = value_of("-Fo") {
                compile.output = output;
            } else if let Some(define) = value_of("-D") {
                compile.defines.push(define);
            } else if let Some(source) = word.strip_prefix("%t/") {
                compile.source = source.into();
            } else {
                compile.arguments.push(word.clone());
            }
        }
        compile
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_halves_follow_the_standard_checksum() {
        // CRC-32's check value, for this text, is 0xCBF43926; that of "a" is 0xE8B7BE43.
        assert!(Half::Even.holds("123456789") && !Half::Odd.holds("123456789"));
        assert!(Half::Odd.holds("a") && !Half::Even.holds("a") && Half::All.holds("a"));
    }

    #[test]
    fn a_run_line_is_read_for_the_api_that_the_test_supports() {
        let text = "#--- a.hlsl\nvoid go() {}\n//--- a.yaml\n\
            Shaders: []\nBuffers: []\nDescriptorSets: []\n#--- end\n\
            # RUN: %dxc_target -T cs_6_2 -Ego %if Vulkan %{ -Zpr %} %else %{ -Gis %} \\\n\
            # RUN:   -Fo %t.o %t/a.hlsl\n\
            # RUN: %offloader %t/a.yaml %t.o | FileCheck %s\n# CHECK: Data\n";
        let read = |more: &str| tests_in("a.test", &format!("{text}{more}"), &Device::default());
        let Compile { source, entry, arguments, .. } = read("").unwrap().remove(0).compile;
        assert_eq!([source, entry, arguments.concat()], ["a.hlsl", "go", "-Gis"]);
        assert_eq!(read("# REQUIRES: Vulkan").unwrap()[0].compile.arguments, ["-Zpr"]);
        assert!(!read("# XFAIL: Vulkan && DXC").unwrap()[0].is_expected_to_fail);
        assert!(read("# XFAIL: Metal, DXC").unwrap()[0].is_expected_to_fail);
        assert!(read("# UNSUPPORTED: DXC").is_err());
    }
}
