//! Microsoft's compiler, loaded at run time.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bake_dxil::VALIDATOR_VERSION;
use bake_dxil::read::Source;
use bake_interface::{RegisterClass, Stage};
use hassle_rs::{DxcCompiler, DxcIncludeHandler, DxcLibrary, DxcOperationResult, DxcValidator};
use rspirv::spirv::{FunctionControl, Op};

use super::faults::Inspection;
use super::find::INSTALL_DXC;
use super::{blob, is_ray_stage};
use crate::diagnostic::{Result, fail};
use crate::front::hlsl::options::{Options, Packing};
use crate::front::includes::{ANGLE_FOLDER, Loader, ROOT_NAME};
use crate::front::messages::{self, Run};
use crate::spirv::words::{all, text_of};
use crate::{Diagnostic, Entry, Severity, Version};

/// DXC is told to shift each class of register by a multiple of this, so that a binding says
/// which register was written, and that one was.
const PRIVATE_SHIFT: u32 = 1 << 28;
const CLASSES: [(RegisterClass, char); 4] = [
    (RegisterClass::B, 'b'),
    (RegisterClass::T, 't'),
    (RegisterClass::U, 'u'),
    (RegisterClass::S, 's'),
];

const EMPTY_SHADER: &str = "[numthreads(1, 1, 1)] void main() {}";

/// Every DXC loads at least this many includes before it says that the next is missing.
const FILES_IN_A_RUN: usize = 190;

/// The same sources must give the same bytes at any time.
const NO_CLOCK: &str = "#define __TIME__ \"00:00:00\"\n#define __DATE__ \"Jan  1 1970\"\n\
    #define __TIMESTAMP__ \"Thu Jan  1 00:00:00 1970\"\n";

/// DXC prefers these to their standard successors if it may use them.
const SUPERSEDED: [&str; 2] = ["SPV_NV_ray_tracing", "SPV_NV_mesh_shader"];
const NEEDED: [&str; 3] = [
    "SPV_EXT_demote_to_helper_invocation",
    "SPV_GOOGLE_hlsl_functionality1",
    "SPV_GOOGLE_user_type",
];

/// Otherwise DXC takes any `dxil` library that the system finds, whose version then shapes the
/// container though no cache key covers it.
const OWN_VALIDATOR: [&str; 2] = ["-select-validator", "internal"];

/// Arguments that would undo what bake arranges, by prefix, and what to use instead.
const RESERVED_ARGUMENTS: [(&[&str], &str); 10] = [
    (
        &["Vd", "fcgl", "validator-version", "spirv"],
        "remove it: bake writes only validated code, for each of `targets`",
    ),
    (&["Qstrip", "Qembed", "Qsource", "Fd"], "the profile decides what is stripped or embedded"),
    (
        &["extractrootsignature", "setrootsignature", "verifyrootsignature", "Frs"],
        "use `[RootSignature]` or `-rootsig-define`; Direct3D 12 reads it from the shader's container",
    ),
    (&["I"], "list the folder under `include`"),
    (&["E", "T", "fspv-entrypoint-name"], "use `entries` and `shader_model`"),
    (&["fspv-target-env"], "set `vulkan` under `[spirv]`"),
    (&["Zi", "Zs", "fspv-debug"], "set `debug = true` in a profile"),
    (&["fvk-use-dx-layout", "fvk-use-gl-layout"], "set `packing` under `[hlsl]`"),
    (
        &[
            "fvk-b-shift",
            "fvk-t-shift",
            "fvk-u-shift",
            "fvk-s-shift",
            "fvk-auto-shift",
            "fvk-bind-register",
            "vkbr",
        ],
        "set `shifts` under `[hlsl]`, or write `[[vk::binding]]`",
    ),
    (
        &["fvk-use-dx-position-w", "fvk-support-nonzero-base"],
        "remove it: bake keeps Direct3D's meaning by default",
    ),
];

/// The register that a binding in DXC's output stands for.
pub(super) fn written_register(binding: u32) -> Option<(RegisterClass, u32)> {
    let (class, _) = CLASSES.get((binding / PRIVATE_SHIFT).checked_sub(1)? as usize)?;
    Some((*class, binding % PRIVATE_SHIFT))
}

/// The libraries that were loaded, by path.
#[derive(Default)]
pub(in crate::front) struct Libraries(HashMap<PathBuf, Dxc>);

impl Libraries {
    pub fn get(&mut self, path: &Path) -> Result<&Dxc> {
        if !self.0.contains_key(path) {
            let dxc = Dxc::load(path).map_err(|reason| {
                Diagnostic::error(format!("cannot use `{}` as DXC: {reason}", path.display()))
                    .with_help(INSTALL_DXC)
            })?;
            self.0.insert(path.into(), dxc);
        }
        Ok(&self.0[path])
    }
}

pub(in crate::front) struct Dxc {
    compiler: DxcCompiler,
    library: DxcLibrary,
    path: PathBuf,
    validator: OnceCell<Option<DxcValidator>>,
    /// Such as `1.8.0.4597 (fd7e54bc)`.
    pub version: String,
    /// The Windows SDK's does not.
    pub writes_spirv: bool,
    /// The SPIR-V extensions that it may use. Naming one forbids the rest, so all are named.
    extensions: Vec<String>,
    /// Whether it knows [`OWN_VALIDATOR`].
    selects_validator: OnceCell<bool>,
    frac_sample: OnceCell<Option<Source>>,
    last_tree: Last<Dump>,
    pub(super) last_inspection: Last<Rc<Inspection>>,
}

type Dump = Run<Rc<str>>;

/// The last request and its answer, since both sides of a job may ask for the same.
pub(super) struct Last<T>(RefCell<Option<(Vec<String>, T)>>);

impl<T: Clone> Last<T> {
    pub fn get(&self, request: Vec<String>, answer: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some((_, known)) = self.0.borrow().as_ref().filter(|it| it.0 == request) {
            return Ok(known.clone());
        }
        answer().inspect(|it| _ = self.0.replace(Some((request, it.clone()))))
    }
}

impl Dxc {
    fn load(path: &Path) -> std::result::Result<Self, String> {
        let describe = |error: hassle_rs::HassleError| match error {
            hassle_rs::HassleError::LoadLibraryError { inner, .. } => inner.to_string(),
            other => other.to_string(),
        };
        // A DXC that cannot be told which validator to use asks for it by name. Windows does not
        // look beside DXC for that, but prefers one that is loaded to one on `PATH`.
        let validator = path.with_file_name("dxil.dll");
        if cfg!(windows) && validator.is_file() {
            std::mem::forget(hassle_rs::Dxil::new(Some(validator)));
        }
        // It is never unloaded, since its objects and its thread-local state point into it.
        let loaded = Box::leak(Box::new(hassle_rs::Dxc::new(Some(path.into())).map_err(describe)?));
        let (compiler, library) = (
            loaded.create_compiler().map_err(describe)?,
            loaded.create_library().map_err(describe)?,
        );
        let (version, writes_spirv, extensions, selects_validator, frac_sample) =
            Default::default();
        let mut dxc = Self {
            compiler,
            library,
            path: path.into(),
            validator: OnceCell::new(),
            version,
            writes_spirv,
            extensions,
            selects_validator,
            frac_sample,
            last_tree: Last(None.into()),
            last_inspection: Last(None.into()),
        };

        let probe = |argument: &str| {
            let arguments = ["-spirv", "-fcgl", "-Vd", "-fspv-target-env=vulkan1.1", argument]
                .map(String::from);
            dxc.run(EMPTY_SHADER, "main", "cs_6_0", &arguments)
        };
        let words = probe("-fspv-debug=tool").value.unwrap_or_default();
        let notes = Vec::from_iter(all(&words, Op::ModuleProcessed).map(|it| text_of(&it[1..])));
        let commit = notes.iter().find_map(|note| note.strip_prefix("dxc-commit-hash: "));
        // It answers an unknown extension with a list of those that it knows.
        let known = probe("-fspv-extension=unknown").log;
        let known = known
            .split_whitespace()
            .filter(|word| word.starts_with("SPV_") && !SUPERSEDED.contains(word));
        (dxc.extensions, dxc.writes_spirv) = (known.map(String::from).collect(), !words.is_empty());

        let macros =
            "__DXC_VERSION_MAJOR __DXC_VERSION_MINOR __DXC_VERSION_RELEASE __DXC_VERSION_COMMITS";
        let numbers = dxc.expand(macros, &[], None).value.unwrap_or_default();
        let numbers: Vec<&str> =
            numbers.trim().lines().last().unwrap_or_default().split_whitespace().collect();
        dxc.version = format!("{} ({})", numbers.join("."), commit.unwrap_or("unknown commit"));
        Ok(dxc)
    }

    /// `defines` go before the text, and `tail` after it. Without a stage, it is preprocessed as a
    /// library.
    pub(super) fn preprocess(
        &self,
        [defines, text, tail]: [&str; 3],
        (stage, form): (Option<Stage>, Form),
        options: &Options,
        loader: &mut Loader,
    ) -> Result<Run<String>> {
        loader.computes_includes = true;
        let mut arguments = self.parser_arguments(options, form)?;
        arguments.extend(
            ["-T", &profile(stage, options), "-I", ANGLE_FOLDER.trim_end_matches('/')]
                .map(String::from),
        );
        arguments.push("-Wno-builtin-macro-redefined".into());
        // As arguments, the defines would depend on the locale.
        let head = format!("{NO_CLOCK}#line 1 \"defines\"\n{defines}#line 1 \"{ROOT_NAME}\"\n");
        let mut text = head.clone() + text + tail;
        loop {
            let before = loader.requests;
            let run = self.expand(&text, &arguments, Some(loader));
            if run.value.is_some() || loader.requests - before < FILES_IN_A_RUN {
                return Ok(run);
            }
            text = head.clone() + &loader.flat_text() + "\n" + tail;
        }
    }

    /// A DXC with no SPIR-V still takes the branch that is meant for Vulkan.
    fn parser_arguments(&self, options: &Options, form: Form) -> Result<Vec<String>> {
        if form == Form::Spirv && !self.reads_vulkan(options) {
            return Ok(
                [common_arguments(options, Form::Dxil)?, vec!["-D__spirv__=1".into()]].concat()
            );
        }
        let mut arguments = common_arguments(options, form)?;
        // DXC refuses this beside `-spirv`, and it does not change how a source is parsed.
        arguments.retain(|argument| argument.get(1..) != Some("Gis"));
        Ok(arguments)
    }

    /// Whether it can parse `vk::` attributes. It refuses `-spirv` beside `-Gec`.
    pub(super) fn reads_vulkan(&self, options: &Options) -> bool {
        self.writes_spirv && !options.args.iter().any(|argument| argument.get(1..) == Some("Gec"))
    }

    /// What `-ast-dump` prints, with Vulkan's attributes. With no entry point, the text is a library.
    pub(super) fn syntax_tree(
        &self,
        text: &str,
        entry: Option<&Entry>,
        options: &Options,
    ) -> Result<Dump> {
        let request = format!("{entry:?} {:?} {:?}", options.shader_model, options.vulkan);
        let request = [&options.args[..], &[request, text.into()]].concat();
        self.last_tree.get(request, || self.dump(text, entry, options, Form::Spirv))
    }

    pub(super) fn dump(
        &self,
        text: &str,
        entry: Option<&Entry>,
        options: &Options,
        form: Form,
    ) -> Result<Dump> {
        let mut arguments = self.parser_arguments(options, form)?;
        arguments.push("-ast-dump".into());
        let profile = profile(entry.map(|entry| entry.stage), options);
        let name = entry.filter(|_| !profile.starts_with("lib")).map_or("", |entry| &entry.name);
        let Run { value, log } = self.run_for_bytes((ROOT_NAME, text), name, &profile, &arguments);
        // DXC prints a tree even of a source with errors.
        let value = value.filter(|_| {
            !messages::from_dxc(&log).iter().any(|it| it.diagnostic.severity == Severity::Error)
        });
        Ok(Run { value: value.map(|bytes| String::from_utf8_lossy(&bytes).into()), log })
    }

    /// The high-level module of a shader that calls `frac` and nothing else.
    pub(super) fn frac_sample(&self) -> Option<&Source> {
        const TEXT: &str = "float main(float x : X) : SV_Target { return frac(x); }";
        let arguments = ["-fcgl", "-Vd"].map(String::from);
        let run = || self.run_for_bytes((ROOT_NAME, TEXT), "main", "ps_6_0", &arguments).value;
        self.frac_sample.get_or_init(|| Source::parse(&run()?).ok()).as_ref()
    }

    /// Gives legal SPIR-V that is not optimised, since DXC's optimiser drops unused inputs.
    /// With `keep_calls`, DXC runs no pass, and the caller must make the module legal.
    pub(super) fn compile(
        &self,
        text: &str,
        entry: &Entry,
        options: &Options,
        keep_calls: bool,
    ) -> Result<Run<Vec<u32>>> {
        let fixed =
            ["-O0", "-Vd", "-fspv-reflect", "-fspv-preserve-bindings", "-fspv-preserve-interface"];
        let mut arguments = Vec::from(fixed.map(String::from));
        arguments.extend(keep_calls.then(|| "-fcgl".into()));
        for (multiple, (_, letter)) in (1..).zip(CLASSES) {
            arguments.extend([
                format!("-fvk-{letter}-shift"),
                (multiple * PRIVATE_SHIFT).to_string(),
                "all".into(),
            ]);
        }
        let has = |prefix| options.args.iter().any(|argument| argument.starts_with(prefix));
        let extensions = self
            .extensions
            .iter()
            .filter(|name| NEEDED.contains(&name.as_str()) || !has("-fspv-extension"));
        arguments.extend(extensions.map(|name| format!("-fspv-extension={name}")));
        if options.packing == Packing::D3d && !has("-fvk-use-scalar-layout") {
            arguments.push("-fvk-use-dx-layout".into());
        }
        if options.debug {
            arguments.push("-fspv-debug=line".into());
        }
        arguments.extend(common_arguments(options, Form::Spirv)?);
        // It would pack locations, which those of a stage that was read back then would not match.
        arguments.retain(|argument| {
            !["pack-optimized", "pack_optimized"].contains(&argument.get(1..).unwrap_or_default())
        });
        Ok(self.run(text, &entry.name, &profile(Some(entry.stage), options), &arguments))
    }

    /// Gives a container, which DXC's validator has accepted unless `arguments` turn that off.
    pub(super) fn compile_to_dxil(
        &self,
        source: (&str, &str),
        entry: &Entry,
        options: &Options,
        mut arguments: Vec<String>,
    ) -> Result<Run<Vec<u8>>> {
        arguments.extend(self.validator_arguments());
        arguments.extend(common_arguments(options, Form::Dxil)?);
        let profile = profile(Some(entry.stage), options);
        let name = if profile.starts_with("lib") { "" } else { &entry.name };
        Ok(self.run_for_bytes(source, name, &profile, &arguments))
    }

    fn validator_arguments(&self) -> Vec<String> {
        let arguments = Vec::from(OWN_VALIDATOR.map(String::from));
        let probe = || self.run(EMPTY_SHADER, "main", "cs_6_0", &arguments).value.is_some();
        if *self.selects_validator.get_or_init(probe) { arguments } else { Vec::new() }
    }

    /// What the validator inside DXC has against a container. `None` if it is too old to know.
    pub fn validate(&self, container: &[u8]) -> Option<std::result::Result<(), String>> {
        let create = || {
            let library = Box::leak(Box::new(hassle_rs::Dxil::new(Some(self.path.clone())).ok()?));
            let is_new_enough =
                |it: &DxcValidator| it.version().is_ok_and(|it| it >= VALIDATOR_VERSION);
            library.create_validator().ok().filter(is_new_enough)
        };
        let validator = self.validator.get_or_init(create).as_ref()?;
        // The validator may sign the bytes where they lie.
        let copy = container.to_vec();
        let blob = self.library.create_blob_with_encoding(&copy).ok()?;
        let complaint = |(result, error): (DxcOperationResult, hassle_rs::HassleError)| {
            let log = result.get_error_buffer().ok().and_then(|log| self.text_of(&log.into()));
            log.unwrap_or_else(|| error.to_string())
        };
        Some(validator.validate(blob.into()).map(drop).map_err(complaint))
    }

    pub fn disassemble(&self, program: &[u8]) -> Option<String> {
        let blob = self.library.create_blob_with_encoding(program).ok()?;
        let text = self.compiler.disassemble(&blob.into()).ok()?;
        self.text_of(&text.into())
    }

    fn expand(&self, text: &str, arguments: &[String], loader: Option<&mut Loader>) -> Run<String> {
        let Ok(blob) = self.library.create_blob_with_encoding_from_str(text) else {
            return no_memory();
        };
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let loader = loader.map(|loader| loader as &mut dyn DxcIncludeHandler);
        let result = self.compiler.preprocess(&blob, ROOT_NAME, &arguments, loader, &[]);
        self.read(result, |output| self.text_of(output))
    }

    fn text_of(&self, text: &hassle_rs::DxcBlob) -> Option<String> {
        match blob::is_empty(text) {
            true => Some(String::new()),
            false => Some(self.library.get_blob_as_string(text).ok()?.replace('\0', "")),
        }
    }

    fn run(&self, text: &str, entry: &str, profile: &str, arguments: &[String]) -> Run<Vec<u32>> {
        let Run { value, log } = self.run_for_bytes((ROOT_NAME, text), entry, profile, arguments);
        let words = |bytes: Vec<u8>| {
            bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect()
        };
        Run { value: value.map(words), log }
    }

    fn run_for_bytes(
        &self,
        (name, text): (&str, &str),
        entry: &str,
        profile: &str,
        arguments: &[String],
    ) -> Run<Vec<u8>> {
        let Ok(blob) = self.library.create_blob_with_encoding_from_str(text) else {
            return no_memory();
        };
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let result = self.compiler.compile(&blob, name, entry, profile, &arguments, None, &[]);
        self.read(result, |output| {
            Some(if blob::is_empty(output) { Vec::new() } else { output.to_vec() })
        })
    }

    fn read<T, E>(
        &self,
        result: std::result::Result<DxcOperationResult, (DxcOperationResult, E)>,
        value: impl FnOnce(&hassle_rs::DxcBlob) -> Option<T>,
    ) -> Run<T> {
        let (Ok(done) | Err((done, _))) = &result;
        let log = done.get_error_buffer().ok().and_then(|log| self.text_of(&log.into()));
        let output = result.as_ref().ok().and_then(|done| done.get_result().ok());
        Run { value: output.as_ref().and_then(value), log: log.unwrap_or_default() }
    }
}

fn no_memory<T>() -> Run<T> {
    Run { value: None, log: "DXC has no memory for the source".into() }
}

impl DxcIncludeHandler for Loader<'_> {
    fn load_source(&mut self, name: String) -> Option<String> {
        self.load(&name)
    }
}

/// What to do instead, if `argument` cannot be among HLSL's `args`.
pub fn refused_argument(argument: &str) -> Option<&'static str> {
    let name = argument.strip_prefix(['-', '/']).unwrap_or_default();
    let reserved = RESERVED_ARGUMENTS
        .iter()
        .find(|(names, _)| names.iter().any(|prefix| name.starts_with(prefix)));
    reserved.map(|(_, help)| *help).or(argument.contains('\0').then_some("remove its zero byte"))
}

/// What DXC is to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Spirv,
    Dxil,
}

/// The arguments that both steps need, since predefined macros depend on them.
fn common_arguments(options: &Options, form: Form) -> Result<Vec<String>> {
    for argument in &options.args {
        if let Some(help) = refused_argument(argument) {
            return fail(format!("`{argument}` cannot be among HLSL's `args`"), help);
        }
    }
    if form == Form::Dxil {
        // The other targets share `args`. Some of their options take numbers.
        let mut is_for_spirv = false;
        let kept = options.args.iter().filter(|argument| {
            is_for_spirv = is_for_spirv && argument.parse::<u32>().is_ok()
                || ["-fspv-", "-fvk-", "-Oconfig"]
                    .iter()
                    .any(|prefix| argument.starts_with(prefix));
            !is_for_spirv
        });
        return Ok(kept.cloned().collect());
    }
    // Vulkan 1.4 has no newer SPIR-V than 1.3.
    let target = format!("-fspv-target-env=vulkan{}", options.vulkan.min(Version(1, 3)));
    Ok(["-spirv".into(), target].into_iter().chain(options.args.iter().cloned()).collect())
}

fn profile(stage: Option<Stage>, options: &Options) -> String {
    let kind = match stage.filter(|&stage| !is_ray_stage(stage) && stage != Stage::Library) {
        Some(Stage::Fragment) => "ps",
        Some(Stage::Compute) => "cs",
        Some(Stage::Geometry) => "gs",
        Some(Stage::TessControl) => "hs",
        Some(Stage::TessEval) => "ds",
        Some(Stage::Task) => "as",
        Some(Stage::Mesh) => "ms",
        Some(_) => "vs",
        None => "lib",
    };
    // Libraries begin with shader model 6.3.
    let least = if stage.is_none() { 3 } else { 0 };
    format!("{kind}_6_{}", options.shader_model.1.max(least))
}

/// Legalising inlines the entry point's function into its wrapper, unless that is `[noinline]`.
pub(super) fn may_have_legalised(words: &[u32], entry: &Entry) -> bool {
    let name = format!("src.{}", entry.name);
    let mut names = all(words, Op::Name).filter(|inst| inst.len() > 2);
    let id = names.find(|inst| text_of(&inst[2..]) == name).map(|inst| inst[1]);
    !all(words, Op::Function).any(|inst| {
        let is_inlinable = |control| control & FunctionControl::DONT_INLINE.bits() == 0;
        matches!(*inst, [_, _, own, control, _] if Some(own) == id && is_inlinable(control))
    })
}
