//! Bakes the example's shaders, draws with them on lavapipe, and checks every pixel.
//!
//! `cargo xtask judge wgpu` runs these, and names the `bake` program in `BAKE`.

use std::io::Cursor;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use bake_judges::Vulkan;
use tempfile::TempDir;

const ROUTES: [&str; 2] = ["naga", "passthrough"];
const GLSL: [&str; 2] = ["shaders/quad.vert:main", "shaders/quad.frag:main"];
const HLSL: [&str; 2] = ["shaders/quad.hlsl:vs_main", "shaders/quad.hlsl:ps_main"];

/// The four tiles under the tint, in the top right of the picture: Y points up.
fn expected() -> Vec<[u8; 4]> {
    let pixel = |x, y| match (x, y) {
        (24..40, 4..20) => [240, 30, 20, 255],
        (40..56, 4..20) => [40, 180, 20, 255],
        (24..40, 20..36) => [40, 30, 120, 255],
        (40..56, 20..36) => [240, 180, 120, 255],
        _ => [0, 0, 0, 255],
    };
    (0..64).flat_map(|y| (0..64).map(move |x| pixel(x, y))).collect()
}

/// A baked copy of the example's project.
struct Project {
    folder: TempDir,
    vulkan: Vulkan,
}

impl Project {
    /// Each edit replaces a text wherever it stands in `bake.toml` and the shaders.
    fn baked(edits: &[(&str, &str)]) -> Option<Self> {
        let vulkan = bake_judges::vulkan()?;
        let dxc = bake_judges::dxc()?;
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("shaders")).unwrap();
        let files = ["bake.toml", "shaders/quad.vert", "shaders/quad.frag", "shaders/quad.hlsl"];
        let example = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut texts =
            files.map(|file| fs::read_to_string(example.join(file)).unwrap().replace('\r', ""));
        for (old, new) in edits {
            assert!(texts.iter().any(|text| text.contains(old)), "no file has `{old}`");
            texts = texts.map(|text| text.replace(old, new));
        }
        for (file, text) in files.iter().zip(texts) {
            fs::write(folder.path().join(file), text).unwrap();
        }
        let bake = env::var_os("BAKE").expect("set BAKE to the bake program");
        let baked = Command::new(bake).current_dir(&folder).env("BAKE_DXC", dxc).output().unwrap();
        assert!(baked.status.success(), "{}", String::from_utf8_lossy(&baked.stderr));
        Some(Self { folder, vulkan })
    }

    /// The pixels, unless the example or the validation layer has anything to say.
    fn draw(&self, route: &str, shaders: [&str; 2]) -> Result<Vec<[u8; 4]>, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bake-example-wgpu"));
        command.current_dir(&self.folder).args([".bake", route]).args(shaders).arg("quad.png");
        command.envs(self.vulkan.environment()).env("RUST_LOG", "error");
        // wgpu opens the loader by its bare name.
        if self.vulkan.loader.is_absolute() {
            command.env("LD_LIBRARY_PATH", self.vulkan.loader.parent().unwrap());
        }
        let output = command.output().unwrap();
        if !output.status.success() || !output.stderr.is_empty() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        let png = fs::read(self.folder.path().join("quad.png")).unwrap();
        let mut pixels = vec![[0; 4]; 64 * 64];
        let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
        reader.next_frame(pixels.as_flattened_mut()).unwrap();
        Ok(pixels)
    }

    #[track_caller]
    fn draws(&self, route: &str, shaders: [&str; 2], expected: &[[u8; 4]]) {
        let pixels = self.draw(route, shaders);
        let pixels = pixels.unwrap_or_else(|said| panic!("{route}, {shaders:?}: {said}"));
        for (at, (pixel, expected)) in pixels.iter().zip(expected).enumerate() {
            assert_eq!(pixel, expected, "{route}, {shaders:?}: at {}, {}", at % 64, at / 64);
        }
    }

    #[track_caller]
    fn always_draws(&self, expected: &[[u8; 4]]) {
        for route in ROUTES {
            self.draws(route, GLSL, expected);
            self.draws(route, HLSL, expected);
        }
    }

    #[track_caller]
    fn refuses(&self, route: &str, shaders: [&str; 2], reason: &str) {
        let Err(said) = self.draw(route, shaders) else { panic!("{route} draws {shaders:?}") };
        assert!(said.contains(reason), "no `{reason}` in:\n{said}");
    }
}

#[test]
fn wgpu_draws_both_languages_by_both_routes() {
    let Some(project) = Project::baked(&[]) else { return };
    project.always_draws(&expected());
}

#[test]
fn wgpu_draws_what_the_built_in_hlsl_compiler_makes() {
    let edit = ("targets =", "hlsl.compiler = 'builtin'\ntargets =");
    let Some(project) = Project::baked(&[edit]) else { return };
    project.always_draws(&expected());
}

#[test]
fn wgpu_draws_upside_down_with_flip_y() {
    let Some(project) = Project::baked(&[("targets =", "flip_y = true\ntargets =")]) else {
        return;
    };
    project.always_draws(&Vec::from_iter(expected().chunks(64).rev().flatten().copied()));
}

#[test]
fn wgpu_takes_push_constants_as_immediates() {
    let Some(project) = Project::baked(&[
        ("binding = 0) uniform", "push_constant) uniform"),
        ("binding = 1", "binding = 0"),
        ("binding = 2", "binding = 1"),
        ("{ register = \"b0\", spirv.binding = 0 },", ""),
        ("cbuffer Quad : register(b0)", "struct Quad"),
        ("Texture2D", "[[vk::push_constant]] Quad quad;\nTexture2D"),
        ("centre + corner * size", "quad.centre + corner * quad.size"),
        ("* tint", "* quad.tint"),
    ]) else {
        return;
    };
    project.always_draws(&expected());
}

#[test]
fn wgpu_takes_gaps_between_bindings_only_through_naga() {
    let Some(project) = Project::baked(&[("layout = \"dense\"", "")]) else { return };
    project.draws("naga", HLSL, &expected());
    project.refuses("passthrough", HLSL, "`nearest` has binding 128 of set 0");
}

#[test]
fn wgpu_takes_a_vector_that_direct3d_packs_tightly_only_by_passthrough() {
    let edit = ("float2 centre;\n    float size;", "float size;\n    float2 centre;");
    let Some(project) = Project::baked(&[edit]) else { return };
    project.draws("passthrough", HLSL, &expected());
    project.refuses("naga", HLSL, "alignment");
}

#[test]
fn wgpu_has_no_combined_samplers() {
    let edits = [("texture2D", "sampler2D"), ("sampler2D(tiles, nearest)", "tiles")];
    let Some(project) = Project::baked(&edits) else { return };
    project.refuses("naga", GLSL, "declare a texture and a sampler");
}

/// This also shows that the validation layer is heard.
#[test]
fn wgpu_leaves_off_the_feature_that_discard_in_hlsl_needs() {
    let edit = ("return tiles", "if (tint.a < 0) discard;\nreturn tiles");
    let Some(project) = Project::baked(&[edit]) else { return };
    project.refuses("naga", HLSL, "DemoteToHelperInvocation");
    project.refuses("passthrough", HLSL, "shaderDemoteToHelperInvocation");
}
