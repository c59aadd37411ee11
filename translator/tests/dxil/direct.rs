//! `route = "auto"` gives the container that DXC makes of the original files.

use bake_interface::{Language, Stage, Target, Writer};
use bake_translator::hlsl_options::ARGS;
use bake_translator::{
    Diagnostic, EmitOptions, Entry, Files, Front, FrontOptions, OptimiseOptions, Route, Source,
    emit, optimise,
};
use hassle_rs::{Dxc, DxcIncludeHandler};

/// A source, and the one header that it may include.
#[derive(Clone, Copy)]
struct Sources<'a>(&'a str);

const HEADER: &str = "#pragma once
#define FIRST \"UAV(u0), \"
#define ROOT FIRST \\
    \"CBV(b3)\"
RWStructuredBuffer<float> results : register(u0);
#ifdef __spirv__
[[vk::binding(7)]] cbuffer Scale { float2x3 scale; };
#else
#pragma pack_matrix(row_major)
cbuffer Scale : register(b3) { float2x3 scale; };
#endif
";

impl Files for Sources<'_> {
    fn read(&mut self, path: &str) -> std::io::Result<Option<Vec<u8>>> {
        Ok(Some(if path == "a.hlsl" { self.0 } else { HEADER }.into()))
    }
}

impl DxcIncludeHandler for Sources<'_> {
    fn load_source(&mut self, _: String) -> Option<String> {
        Some(HEADER.into())
    }
}

fn baked(mut sources: Sources, stage: Stage, arguments: &[&str]) -> Vec<u8> {
    let mut options =
        FrontOptions { dxc: bake_judges::dxc(), route: Route::Auto, ..Default::default() };
    options.values.set(ARGS, arguments);
    let (include, defines) = Default::default();
    let source = Source {
        path: "a.hlsl".into(),
        language: Language::Hlsl,
        include,
        defines,
        include_once: false,
    };
    let (entry, mut front) = (Entry { name: "main".into(), stage }, Front::default());
    let text = front.preprocess(&source, &entry, &options, &mut sources);
    assert_eq!(text.diagnostics, []);
    let text = text.value.unwrap();
    let compiled = front.compile(&text, &entry, &options);
    assert_eq!(compiled.diagnostics, []);
    let options = OptimiseOptions { optimize: true, constants: Vec::new() };
    let optimised = optimise(&compiled.value.unwrap(), &options).value.unwrap();
    let output =
        emit(&optimised, &EmitOptions { target: Target::Dxil, ..Default::default() }, None);
    assert_eq!(output.diagnostics, []);
    let artifact = output.value.unwrap();
    assert_eq!(artifact.reflection.written_by.unwrap().writer, Writer::Dxc);
    artifact.code
}

#[test]
fn the_container_has_the_bytes_that_dxc_gives() {
    let (Some(path), Some(judge)) = (bake_judges::dxc(), bake_judges::dxil_validator()) else {
        return;
    };
    // DXC's thread-local state points into the library, so it stays loaded.
    let dxc = Box::leak(Box::new(Dxc::new(Some(path)).unwrap()));
    let (compiler, library) = (dxc.create_compiler().unwrap(), dxc.create_library().unwrap());
    let compute = |attribute: &str| {
        format!(
            "#include \"a.h\"
            {attribute} [numthreads(32, 1, 1)] void main(uint i : SV_GroupIndex) {{
                float sum = 0;
                [unroll] for (int x = 0; x < 3; x++) sum += results[i + x] * scale[1][x];
                [branch] if (sum > 0) results[i] = WaveActiveSum(sum);
            }}"
        )
    };
    let pixel = "min16float4 main(min16float2 uv : uv) : SV_Target { return uv.xyxy * 3; }";
    // Each of these is near to something that bake would mend.
    let innocent = "RWByteAddressBuffer o; cbuffer C { float4x1 column; row_major float4x1 rows; };
        float wrap(float x) { return frac(x); }
        [numthreads(1, 1, 1)] void main(uint i : SV_GroupIndex) {
            o.Store(0, wrap(1.25) + wrap(-1.5 * i) + column[2] + rows[i]);
            o.Store(8, (uint64_t2)i);
        }";
    let two_exits = "RWStructuredBuffer<uint> o;
        [numthreads(1, 1, 1)] void main(uint t : SV_GroupIndex) {
            [unroll] for (uint i = 0; i < 2; i++) if (t != i) { if (t & 2) break; if (t & 1) { o[t] = i; break; } }
        }";
    for (text, stage, arguments, has_root) in [
        (innocent.into(), Stage::Compute, &[][..], false),
        (
            two_exits.into(),
            Stage::Compute,
            &["-opt-enable", "structurize-loop-exits-for-unroll"],
            false,
        ),
        (compute(""), Stage::Compute, &[], false),
        (compute("[WaveSize(32)]"), Stage::Compute, &["-Gis"], false),
        (compute("[RootSignature(ROOT)]"), Stage::Compute, &[], true),
        (compute(""), Stage::Compute, &["-rootsig-define", "ROOT"], true),
        (
            compute(""),
            Stage::Compute,
            &["-rootsig-define", "ROOT", "-force-rootsig-ver", "rootsig_1_0"],
            true,
        ),
        (compute(""), Stage::Compute, &["-DOWN=ROOT", "-rootsig-define", "OWN"], true),
        (pixel.into(), Stage::Fragment, &[], false),
    ] {
        let ours = baked(Sources(&text), stage, arguments);
        judge.validate(&ours).unwrap();
        let profile = if stage == Stage::Compute { "cs_6_6" } else { "ps_6_6" };
        let blob = library.create_blob_with_encoding_from_str(&text).unwrap();
        let files = Some(&mut Sources(&text) as &mut dyn DxcIncludeHandler);
        let done = compiler.compile(&blob, "a.hlsl", "main", profile, arguments, files, &[]);
        let theirs: Vec<u8> = done.ok().unwrap().get_result().unwrap().to_vec();
        // The signature stands between the magic and byte 20.
        assert!(ours[20..] == theirs[20..], "{arguments:?}: {text}");
        assert_eq!(ours.windows(4).any(|tag| tag == b"RTS0"), has_root, "{arguments:?}: {text}");
    }
}

fn messages(text: &str, stage: Stage, options: &FrontOptions) -> Vec<Diagnostic> {
    let (include, defines) = Default::default();
    let source = Source {
        path: "a.hlsl".into(),
        language: Language::Hlsl,
        include,
        defines,
        include_once: false,
    };
    let (entry, mut front) = (Entry { name: "main".into(), stage }, Front::default());
    let text = front.preprocess(&source, &entry, options, &mut Sources(text)).value.unwrap();
    front.compile(&text, &entry, options).diagnostics
}

/// From shader model 6.7 on, DXC 1.8 crashes on a payload that is a member.
#[test]
fn a_library_for_an_older_shader_model_has_no_payload_qualifiers() {
    let Some(dxc) = bake_judges::dxc() else { return };
    let options = FrontOptions { dxc: Some(dxc), route: Route::Dxc, ..Default::default() };
    let text = "RaytracingAccelerationStructure scene;
        struct Payload { float depth; }; struct Path { Payload payload; RayDesc ray; };
        [shader(\"raygeneration\")] void main() {
            Path path = (Path)0;
            TraceRay(scene, 0, 1, 0, 1, 0, path.ray, path.payload);
        }";
    assert_eq!(messages(text, Stage::Library, &options), []);
}

#[test]
fn what_dxc_would_compile_wrongly_is_refused_at_its_line() {
    let Some(dxc) = bake_judges::dxc() else { return };
    let column = "RWBuffer<float> o; cbuffer C { float4x1 column; };
        void run(uint i) { o[0] = column[i]; }";
    let template = "RWByteAddressBuffer o;
        template<typename T> void put(T x) { o.Store(0, x); }
        void run(uint i) { put((1).xx); put(float4(1.5, i, 2, 3)); }";
    for (text, route, cause) in
        [(column, Route::Dxc, "only the first row"), (template, Route::Auto, "as 64-bit numbers")]
    {
        let options = FrontOptions { dxc: Some(dxc.clone()), route, ..Default::default() };
        let text = format!(
            "{text}\n[numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {{ run(i); }}"
        );
        let [error] = &messages(&text, Stage::Compute, &options)[..] else { panic!("{cause}") };
        assert!(error.message.contains(cause), "{error:?}");
        assert_eq!(error.location.as_ref().unwrap().line, 2);
    }
}
