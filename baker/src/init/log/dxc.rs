//! DXC's command line.

use bake_interface::{Language, Stage, Target};
use bake_translator::refused_argument;
use indexmap::IndexMap;

use super::flags::{self, Flag, Remark, Request};
use crate::init::conversion::takes;
use crate::init::draft::Key;
use crate::plan::naming;

const VALUED: &str = "-D -I -T -E -HV -Fo -Fh -Fc -Fd -Fe -Fi -Fre -Frs -Fsh -Vn -MF -denorm -exports \
    -rootsig-define -force-rootsig-ver -force_rootsig_ver -auto-binding-space -default-linkage -encoding \
    -opt-disable -opt-enable -validator-version -setrootsignature -setprivate -getprivate \
    -verifyrootsignature -external -binding-table-define -import-binding-table -select-validator";

/// The arguments that change what a source means, so two targets that share a block must agree on them.
const MEANING: &str =
    "-Zpr -HV -enable-16bit-types -Gec -no-legacy-cbuf-layout -not_use_legacy_cbuf_load";

/// Those that bear on both targets, but leave the interface alone.
const FINE_POINTS: &str = "-flegacy-macro-expansion -Ges -Gfa -Gfp -Gis -denorm -ffinite-math-only \
    -fno-finite-math-only";

/// The others that go to `hlsl.args`, besides warnings.
const PASSED: &str = "-all-resources-bound -all_resources_bound \
    -res-may-alias -res_may_alias -flegacy-resource-reservation -pack-optimized -pack_optimized \
    -pack-prefix-stable -pack_prefix_stable -rootsig-define -force-rootsig-ver -force_rootsig_ver \
    -auto-binding-space -default-linkage -exports -export-shaders-only -enable-payload-qualifiers \
    -disable-payload-qualifiers -enable-lifetime-markers -disable-lifetime-markers \
    -opt-disable -opt-enable -no-warnings -fspv-extension -fspv-preserve-bindings \
    -fspv-preserve-interface -fspv-reduce-load-size -fspv-use-unknown-image-format -fvk-use-scalar-layout";

/// The flags that ask for what bake does anyway.
const IMPLIED: &str = "-nologo -O3 -Zpc -Qembed_debug -encoding -fvk-use-dx-position-w \
    -fvk-support-nonzero-base-instance -fvk-support-nonzero-base-vertex -fvk-auto-shift-bindings";

fn is_in(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

pub fn changes_meaning(argument: &[String]) -> bool {
    is_in(MEANING, &argument[0])
}

pub fn is_fine_point(argument: &[String]) -> bool {
    is_in(FINE_POINTS, &argument[0])
}

/// DXC takes `/T` for `-T`, but `/Data/a.hlsl` is a path.
fn with_dash(word: &str, before: Option<&String>) -> String {
    let Some(rest) = word.strip_prefix('/') else { return word.into() };
    let is_value =
        before.is_some_and(|it| it.get(1..).is_some_and(|it| is_in(VALUED, &format!("-{it}"))));
    let attached = ["Fo", "Fh", "Fd", "Fc", "I"].iter().find_map(|name| rest.strip_prefix(name));
    let is_attached = attached.is_some() && naming::language(word) != Some(Language::Hlsl);
    let is_path = !is_attached && !rest.contains('=') && rest.contains('/');
    if is_value || is_path { word.into() } else { format!("-{rest}") }
}

pub fn read(words: &[String]) -> Result<Request, String> {
    let dashed = |(at, word): (usize, &String)| with_dash(word, words.get(at.wrapping_sub(1)));
    let (flags, mut files) =
        flags::split(&Vec::from_iter(words.iter().enumerate().map(dashed)), VALUED)?;
    let last = |name: &str| flags.iter().rfind(|flag| flag.name == name);
    let mut request = Request { language: Some(Language::Hlsl), ..Request::default() };
    // Without a profile, it prints its version or a listing.
    let Some(profile) = last("-T").filter(|_| last("-P").or(last("-M")).is_none()) else {
        return Ok(request);
    };
    if profile.value().starts_with("rootsig") {
        request.lose(profile, "Direct3D 12 reads a `[RootSignature]` from the shader's container");
        return Ok(request);
    }
    read_profile(&mut request, profile)?;
    // The value of a flag that is not known here may be a file too.
    let is_hlsl = |file: &String| naming::language(file) == Some(Language::Hlsl);
    if files.iter().filter(|file| is_hlsl(file)).count() > 1 {
        // DXC takes one source, so two commands may have run together here.
        return Ok(request);
    }
    files.sort_by_key(|file| (is_hlsl(file), flags::is_file_name(file)));
    request.sources.extend(files.pop());
    request.output = last("-Fo").or(last("-Fh")).map(|flag| flag.value().into());
    flags.iter().for_each(|flag| read_flag(&mut request, flag));

    if last("-spirv").is_none() {
        request.target = Some(Target::Dxil);
        let why = "Direct3D 12 gets DXC's own code, as before; a layout needs \"auto\"";
        request.keys.push(Key::new("dxil.route", "dxc", why));
        return Ok(request);
    }
    let version = last("-fspv-target-env").and_then(|flag| match flag.value() {
        "vulkan1.1spirv1.4" | "universal1.5" => {
            request.lose(flag, flags::VERSION);
            Some("1.2".into())
        }
        environment => request.vulkan(flag, environment),
    });
    request.set_vulkan(version, last("-fvk-invert-y").is_some());
    read_shifts(&mut request, &flags)?;
    let is_tight = last("-fvk-use-dx-layout").or(last("-fvk-use-scalar-layout")).is_some();
    request.keys.push(Key::new("hlsl.packing", if is_tight { "d3d" } else { "vulkan" }, ""));
    if request.stage == Some(Stage::Vertex) {
        let subtracts = flags.iter().any(|flag| flag.name.starts_with("-fvk-support-nonzero-base"));
        request.keys.push(Key::new(
            "spirv.vertex_ids",
            if subtracts { "d3d" } else { "vulkan" },
            "",
        ));
    }
    if request.stage == Some(Stage::Fragment) && last("-fvk-use-dx-position-w").is_none() {
        request.remarks.push(Remark {
            subject: "position".into(),
            message: "without `-fvk-use-dx-position-w`, `SV_Position.w` was 1 / w; it is now w"
                .into(),
            help: "if a pixel shader reads it, take out the division that made up for that",
        });
    }
    Ok(request)
}

/// DXC compiles an older profile as shader model 6.0.
fn read_profile(request: &mut Request, flag: &Flag) -> Result<(), String> {
    let unknown = || format!("`{}` is no profile such as ps_6_0", flag.value());
    let (kind, model) = flag.value().split_once('_').ok_or_else(unknown)?;
    let stage = naming::stage(&format!("x_{kind}.hlsl")).filter(|_| kind.len() == 2);
    request.stage = Some(stage.or((kind == "lib").then_some(Stage::Library)).ok_or_else(unknown)?);
    let mut key = match model.split_once('_').ok_or_else(unknown)? {
        ("4" | "5", _) => Key::new("dxil.shader_model", "6.0", ""),
        ("6", minor) => Key::new("dxil.shader_model", format!("6.{minor}"), ""),
        _ => return Err(unknown()),
    };
    if !takes(&key) {
        request.lose(flag, flags::VERSION);
        key = Key::new(key.name, "6.8", "");
    }
    request.keys.push(key);
    Ok(())
}

fn read_flag(request: &mut Request, flag: &Flag) {
    match &*flag.name {
        "-D" => request.define(flag, "1"),
        "-I" => request.include.push(flag.value().into()),
        "-E" => request.entry = Some(flag.value().into()),
        "-Zi" | "-fspv-debug" => request.debug = Some(flag.written.clone()),
        "-Od" | "-O0" => request.unoptimised = Some(flag.written.clone()),
        // `read` takes these itself.
        "-T" | "-Fo" | "-spirv" | "-fspv-target-env" | "-fvk-invert-y" | "-fvk-use-dx-layout" => {}
        name if shifted_class(name).is_some() || is_in(IMPLIED, name) => {}
        "-WX" | "-Werror" => request.lose(flag, flags::DENY_WARNINGS),
        name if [MEANING, FINE_POINTS, PASSED].iter().any(|list| is_in(list, name))
            || name.starts_with("-W") =>
        {
            request.arguments.push(match is_in(VALUED, name) {
                true => vec![name.into(), flag.value().into()],
                false => flag.written.split_whitespace().take(1).map(Into::into).collect(),
            });
        }
        "-Fh" | "-Vn" => request.lose(flag, flags::EMBED),
        "-Fc" | "-Fre" | "-fspv-reflect" => request.lose(flag, flags::SHOW),
        "-Fd" | "-Zs" => request.lose(flag, "`bake export --symbols DIR` writes PDBs"),
        "-MD" | "-MF" => request.lose(flag, flags::DEPFILE),
        "-O1" | "-O2" => request.lose(flag, flags::ON_OR_OFF),
        name => {
            let unknown = "if DXC should get it, add it to `hlsl.args`";
            request.lose(flag, refused_argument(name).unwrap_or(unknown));
        }
    }
}

fn shifted_class(name: &str) -> Option<&str> {
    name.strip_prefix("-fvk-")?.strip_suffix("-shift").filter(|class| is_in("t s b u", class))
}

/// DXC has a shift for each space, and bake one for all. It takes that of the lowest space.
fn read_shifts(request: &mut Request, flags: &[Flag]) -> Result<(), String> {
    let mut given = Vec::new();
    for flag in flags {
        let Some(class) = shifted_class(&flag.name) else { continue };
        let (Ok(shift), Some(space)) = (flag.value().parse::<u32>(), flag.values.get(1)) else {
            return Err(format!("`{}` needs a number and a space", flag.name));
        };
        given.push((space.parse::<u32>().ok(), class, shift, flag));
    }
    given.sort_by_key(|&(space, ..)| space);
    let mut shifts = IndexMap::new();
    for (space, class, shift, flag) in given {
        if *shifts.entry(class.to_owned()).or_insert(shift) != shift {
            request.lose(flag, "bake shifts every space alike; a layout can pin the others");
        } else if space.is_some() && shift > 0 {
            request.remarks.push(Remark {
                subject: "spaces".into(),
                message: format!("`{}` and its kin now shift every space", flag.written),
                help: "`bake compare` shows any binding that moves; a layout can pin it",
            });
        }
    }
    request.set_shifts(&shifts);
    Ok(())
}
