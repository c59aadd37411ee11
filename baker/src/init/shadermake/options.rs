//! ShaderMake's options, on its command line and in its config.

/// Those that take a value: the long name, and the letter.
const VALUED: [(&str, Option<char>); 27] = [
    ("platform", Some('p')),
    ("config", Some('c')),
    ("out", Some('o')),
    ("output", None),
    ("compiler", None),
    ("shaderModel", Some('m')),
    ("optimization", Some('O')),
    ("compilerOptions", Some('X')),
    ("compilerOptionsDXIL", None),
    ("compilerOptionsSPIRV", None),
    ("include", Some('I')),
    ("define", Some('D')),
    ("profile", Some('T')),
    ("entryPoint", Some('E')),
    ("outputSuffix", Some('s')),
    ("project", None),
    ("sourceDir", None),
    ("relaxedInclude", None),
    ("outputExt", None),
    ("retryCount", None),
    ("vulkanMemoryLayout", None),
    ("vulkanVersion", None),
    ("spirvExt", None),
    ("sRegShift", None),
    ("tRegShift", None),
    ("bRegShift", None),
    ("uRegShift", None),
];

pub struct Opt {
    /// The long name, or the word itself if it is no known option.
    pub name: String,
    pub value: String,
    pub written: String,
}

pub fn read(words: &[String]) -> Result<Vec<Opt>, String> {
    let (mut words, mut options) = (words.iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        let short = word.strip_prefix('-').unwrap_or_default();
        let lettered = VALUED.iter().find(|(_, it)| it.is_some_and(|it| short.starts_with(it)));
        let (name, attached) = match (word.strip_prefix("--"), lettered) {
            (Some(long), _) => long.split_once('=').map_or((long, None), |it| (it.0, Some(it.1))),
            (_, Some((name, _))) => (*name, Some(&short[1..]).filter(|rest| !rest.is_empty())),
            _ => (&**word, None),
        };
        let mut option =
            Opt { name: name.into(), value: attached.unwrap_or("").into(), written: word.clone() };
        let next = match VALUED.iter().any(|(valued, _)| *valued == name) {
            _ if attached.is_some() => None,
            true => Some(words.next().ok_or_else(|| format!("`{word}` needs a value"))?),
            // An unknown option's value goes with it.
            false => words.next_if(|next| !next.starts_with('-')),
        };
        if let Some(next) = next {
            option.value = next.clone();
            option.written += &format!(" {next}");
        }
        options.push(option);
    }
    Ok(options)
}

/// What takes the place of an option that `bake.toml` has no key for.
pub fn advice(name: &str) -> &'static str {
    match name {
        "out" | "binary" | "-b" | "outputExt" => "`bake export DIR` writes files",
        "binaryBlob" | "-B" => "`bake pack -o FILE` writes an archive of every variant",
        "header" | "-h" | "headerBlob" | "-H" => "embed the archive that `bake pack` writes",
        "compiler" => "set BAKE_DXC to the dxcompiler library",
        "WX" => "pass `--deny-warnings` to bake",
        "serial" => "pass `-j 1` to bake",
        "force" | "-f" | "relaxedInclude" => "bake compiles whatever changed, and nothing else",
        "continue" => "a failing shader never stops the others",
        "stripReflection" => "the release profile strips the code",
        "optimization" => "a profile's `optimize` is on or off for all shaders",
        "spirvExt" => "bake allows every extension that DXC knows",
        "slang" | "slangHLSL" => "bake reads these files as HLSL, and has no Slang compiler",
        "shaderModel" | "vulkanVersion" => "bake has no such version",
        "define" => "define that macro in a header",
        "platform" => "bake writes SPIR-V, DXIL and MSL",
        "compilerOptionsDXIL" | "compilerOptionsSPIRV" => {
            "one compile serves every target; add it to `hlsl.args` if it suits them all"
        }
        _ => "bake has nothing like it",
    }
}
