//! The command lines of glslc and glslang.

use bake_interface::{Language, Stage};
use indexmap::IndexMap;

use super::flags::{self, Flag, Remark, Request};
use super::words::{Tool, is_shader_file};
use crate::init::draft::Key;
use crate::plan::naming;

const GLSLC_VALUED: &str = "-D -I -o -x -MF -MT -flimit-file";
const GLSLANG_VALUED: &str = "-D -U -I -o -S -e -P --define-macro --D --undef-macro --U --target-env \
    --client --entry-point --source-entrypoint --sep --vn --variable-name --depfile --preamble-text --P";

/// Each of these flags of glslc holds only for the files after it.
const POSITIONAL: [&str; 3] = ["-fshader-stage", "-x", "-fentry-point"];

/// Stands for glslang's `-D` alone, which means HLSL.
const HLSL: &str = "--hlsl";

/// The flags that shift a class of HLSL's registers.
const SHIFTS: [(&str, [&str; 3]); 4] = [
    ("t", ["-ftexture-binding-base", "--shift-texture-binding", "--stb"]),
    ("s", ["-fsampler-binding-base", "--shift-sampler-binding", "--ssb"]),
    ("b", ["-fcbuffer-binding-base", "--shift-cbuffer-binding", "--scb"]),
    ("u", ["-fuav-binding-base", "--shift-uav-binding", "--suavb"]),
];

/// Each version of SPIR-V, and the first Vulkan for which bake writes at least that.
const SPIRV_VERSIONS: [(&str, &str); 7] = [
    ("1.0", "1.0"),
    ("1.1", "1.1"),
    ("1.2", "1.1"),
    ("1.3", "1.1"),
    ("1.4", "1.2"),
    ("1.5", "1.2"),
    ("1.6", "1.3"),
];

#[derive(Default)]
struct Reader {
    request: Request,
    vulkan: Option<String>,
    shifts: IndexMap<String, u32>,
    flips_y: bool,
}

/// One request for each source.
pub fn read(tool: Tool, words: &[String]) -> Result<Vec<Request>, String> {
    let is_glslc = tool == Tool::Glslc;
    let words =
        words.iter().map(|it| if it == "-D" && !is_glslc { HLSL.into() } else { it.clone() });
    let valued = if is_glslc { GLSLC_VALUED } else { GLSLANG_VALUED };
    let (flags, files) = flags::split(&Vec::from_iter(words), valued)?;
    let has = |names: &[&str]| flags.iter().any(|flag| names.contains(&&*flag.name));
    // glslang only checks a source, unless it is told a client.
    let writes = is_glslc || has(&["-V", "-V100", "-G", "-G100", "-H", "--target-env", "--client"]);
    if !writes || has(&["-E", "-M", "-MM", "--version", "--help"]) {
        return Ok(Vec::new());
    }
    // Prose about a compiler has words too, but asks for no output or stage.
    let is_command = has(&["-o", "-c", "-S", "-fshader-stage"]);
    let is_source = |file: &str| match flags.is_empty() {
        true => is_shader_file(file),
        false => !file.ends_with(".conf") && (is_command || flags::is_file_name(file)),
    };
    let of_source = |(at, source): (usize, String)| {
        let holds =
            |flag: &&Flag| !is_glslc || flag.after <= at || !POSITIONAL.contains(&&*flag.name);
        let mut reader = Reader::default();
        let is_hlsl = has(&[HLSL]) || naming::language(&source) == Some(Language::Hlsl);
        let stated = flags.iter().filter(holds).rfind(|flag| is_glslc && flag.name == "-x");
        let is_hlsl = stated.map_or(is_hlsl, |flag| flag.value() == "hlsl");
        reader.request.language = Some(if is_hlsl { Language::Hlsl } else { Language::Glsl });
        reader.request.stage = stage_in_extension(&source);
        flags.iter().filter(holds).try_for_each(|flag| reader.read_flag(flag, is_glslc))?;
        let mut request = reader.finish(&flags);
        let stage = request.stage.map(naming::glsl_word);
        request.output = request.output.or_else(|| match is_glslc {
            true => has(&["-c"]).then(|| object_name(&source)),
            false => stage.map(|stage| format!("{stage}.spv")),
        });
        request.sources = vec![source];
        Ok(request)
    };
    files.into_iter().enumerate().filter(|(_, file)| is_source(file)).map(of_source).collect()
}

/// The stage of `a.frag` or `a.frag.glsl`. No other part of a name counts for these compilers.
fn stage_in_extension(source: &str) -> Option<Stage> {
    let name = source.strip_suffix(".glsl").or(source.strip_suffix(".hlsl")).unwrap_or(source);
    naming::stage(&format!("x.{}", name.rsplit_once('.')?.1))
}

/// What `glslc -c` calls its output, which it writes into the working folder.
fn object_name(source: &str) -> String {
    let name = source.rsplit(['/', '\\']).next().unwrap_or(source);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let keeps_extension = naming::stage(&format!("x.{extension}")).is_some();
    format!("{}.spv", if keeps_extension { name } else { stem })
}

fn stage_named(word: &str) -> Result<Stage, String> {
    let short = match word {
        "vertex" | "fragment" | "compute" | "geometry" => &word[..4],
        "tesscontrol" => "tesc",
        "tesseval" => "tese",
        _ => word,
    };
    let stage = naming::stage(&format!("x.{short}")).filter(|&it| naming::glsl_word(it) == short);
    stage.ok_or_else(|| format!("`{word}` is no stage such as vert, frag or comp"))
}

/// The version in `--target-env spirv1.4` or `--target-spv=spv1.4`.
fn spirv_version(flag: &Flag) -> Option<&str> {
    let version = flag.value().strip_prefix("spirv").or(flag.value().strip_prefix("spv"));
    version.filter(|_| flag.name.starts_with("--target-"))
}

impl Reader {
    fn read_flag(&mut self, flag: &Flag, is_glslc: bool) -> Result<(), String> {
        let (request, value) = (&mut self.request, flag.value());
        let is_hlsl = request.language == Some(Language::Hlsl);
        let shifted = SHIFTS.iter().find(|(_, names)| names.contains(&&*flag.name));
        match &*flag.name {
            "-D" | "--D" | "--define-macro" => request.define(flag, ""),
            "-U" | "--U" | "--undef-macro" => _ = request.defines.shift_remove(value),
            "-I" => request.include.push(value.into()),
            "-o" => request.output = Some(value.into()).filter(|_| value != "-"),
            "-S" if is_glslc => request.lose(flag, flags::SHOW),
            "-S" | "-fshader-stage" => request.stage = Some(stage_named(value)?),
            "-e" | "--entry-point" | "-fentry-point" if is_hlsl || value == "main" => {
                request.entry = Some(value.into());
            }
            _ if spirv_version(flag).is_some() => {}
            "--target-env" => self.vulkan = request.vulkan(flag, value),
            "-finvert-y" | "--invert-y" | "--iy" => self.flips_y = true,
            "-g" | "-gV" | "-gVS" => request.debug = Some(flag.written.clone()),
            "-O0" | "-Od" => request.unoptimised = Some(flag.written.clone()),
            "--hlsl-enable-16bit-types" | "-fhlsl-16bit-types" if is_hlsl => {
                request.arguments.push(vec!["-enable-16bit-types".into()]);
            }
            _ if let Some((class, _)) = shifted.filter(|_| is_hlsl && flag.values.len() == 1)
                && let Ok(shift) = value.parse() =>
            {
                self.shifts.insert((*class).into(), shift);
            }
            "-x" if is_glslc => {}
            "--client" if value.starts_with("vulkan") => {}
            HLSL | "-V" | "-V100" | "-c" | "-O" | "-s" | "-t" | "--quiet" | "--spirv-val" => {}
            "-fhlsl-iomap" | "--hlsl-iomap" if is_hlsl => {}
            name => request.lose(flag, advice(name)),
        }
        Ok(())
    }

    fn finish(mut self, flags: &[Flag]) -> Request {
        if let Some(flag) = flags.iter().rfind(|flag| spirv_version(flag).is_some()) {
            let first = SPIRV_VERSIONS.iter().find(|it| Some(it.0) == spirv_version(flag));
            self.vulkan = self.vulkan.max(first.map(|it| it.1.into()));
            let vulkan = self.vulkan.as_deref().unwrap_or("1.0");
            let written = SPIRV_VERSIONS.iter().rfind(|it| it.1 <= vulkan);
            if written != first {
                self.request.lose(flag, "`spirv.vulkan` chooses the version of SPIR-V too");
            }
        }
        self.request.set_vulkan(self.vulkan, self.flips_y);
        if self.request.language == Some(Language::Hlsl) {
            self.request.set_shifts(&self.shifts);
            self.request.keys.push(Key::new("hlsl.packing", "vulkan", ""));
            self.request.remarks.push(Remark {
                subject: HLSL.into(),
                message: "bake compiles this HLSL with DXC, where the log used glslang".into(),
                help: "`bake compare` shows whether a host would notice",
            });
        }
        self.request
    }
}

fn advice(name: &str) -> &'static str {
    match name {
        "-MD" | "-MF" | "-MT" | "--depfile" => flags::DEPFILE,
        "-Werror" => flags::DENY_WARNINGS,
        "-x" | "--vn" | "--variable-name" | "-mfmt" => flags::EMBED,
        "-H" | "-q" | "--spirv-dis" => flags::SHOW,
        "-Os" => flags::ON_OR_OFF,
        "-g0" => "the release profile strips the code",
        "-G" | "-G100" | "--client" => "bake writes SPIR-V for Vulkan, and not for OpenGL",
        "-P" | "--P" | "--preamble-text" => "put that text in a header",
        "-e" | "--entry-point" | "--sep" | "--source-entrypoint" => "bake renames no entry point",
        _ if name.contains("auto-") || name.contains("binding") || name.starts_with("--am") => {
            "state each binding and location in the source; a layout can move bindings"
        }
        _ => flags::UNKNOWN,
    }
}
