//! `examples/sdl3`, drawn by SDL3 itself on lavapipe.

use std::process::Command;
use std::{env, fs};

use bake_judges::find;

use crate::judged::{Judged, compilers, run};
use crate::project::{Project, Run, files_in};

const PALETTE: [[f32; 3]; 4] =
    [[250., 40., 10.], [20., 200., 60.], [90., 30., 240.], [160., 150., 0.]];

/// The example's project, baked without a warning.
fn baked(compiler: &str) -> Project {
    let (project, folder) = (Project::new(""), find::repository().join("examples/sdl3"));
    for file in files_in(&folder.join("shaders")).iter().map(|file| format!("shaders/{file}")) {
        project.write(&file, fs::read(folder.join(&file)).unwrap());
    }
    let said = run(&project, compiler, &fs::read_to_string(folder.join("bake.toml")).unwrap());
    assert!(!said.exits(0).stderr.contains("SDL3"), "{}", said.stderr);
    project
}

/// What the shaders say, from the values in `main.c`.
fn expected(x: usize, y: usize) -> [f32; 3] {
    let (tint, x) = ([[1.0; 3], [0.5, 0.75, 1.0]][x / 64], x % 64);
    let quarter = y / 32 * 2 + x / 32;
    if quarter == 2 {
        return [51.0; 3];
    }
    let level = |at: usize| (at / 4 * 17) as f32;
    let painted = [level(x), level(y) * 0.8, PALETTE[quarter][0] * 0.6];
    [0, 1, 2].map(|at| (painted[at] + PALETTE[quarter][at]) * tint[at] * 0.5)
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "links as Linux does")]
fn sdl3_draws_the_picture_from_glsl_and_from_hlsl() {
    let (Some(sdl), Some(vulkan), Some(_), Ok(clang)) =
        (bake_judges::sdl3(), bake_judges::vulkan(), bake_judges::msl_checker(), find::clang())
    else {
        return;
    };
    let (scratch, root) = (tempfile::tempdir().unwrap(), find::repository());
    let program = scratch.path().join("picture");
    let mut build = Command::new(clang);
    build.args(["-std=c11", "-Wall", "-Wextra", "-Werror"]).arg(root.join("examples/sdl3/main.c"));
    build.arg("-I").arg(root.join("cache/c/include")).arg("-I").arg(sdl.join("include"));
    // Cargo builds the loader's C library beside this test, as a dependency of it.
    build.arg(env::current_exe().unwrap().with_file_name("libbake_cache_c.so"));
    build.arg("-L").arg(sdl.join("lib")).arg("-lSDL3").arg("-Wl,--allow-shlib-undefined");
    Run::of(build.arg("-rpath").arg(sdl.join("lib")).arg("-o").arg(&program)).exits(0);

    let hlsl = compilers(".hlsl").into_iter().map(|compiler| ("hlsl", compiler));
    for (language, compiler) in [("glsl", "builtin")].into_iter().chain(hlsl) {
        let project = baked(compiler);
        let mut draw = Command::new(&program);
        draw.arg(project.path(".bake")).arg(language).arg(project.path("picture.ppm"));
        draw.envs(vulkan.environment()).env("SDL_VULKAN_LIBRARY", &vulkan.loader);
        let said =
            Run::of(draw.env("SDL_VIDEO_DRIVER", "offscreen").env("SDL_LOGGING", "gpu=info"));
        said.exits(0).says("Validation layers enabled");
        let all = format!("{}{}", said.stdout, said.stderr);
        assert!(!all.contains("Validation Error") && !all.contains("Validation Warning"), "{all}");

        let picture = project.read("picture.ppm");
        let pixels = picture.strip_prefix(b"P6 128 64 255\n").unwrap();
        assert_eq!(pixels.len(), 128 * 64 * 3);
        for (at, pixel) in pixels.chunks(3).enumerate() {
            let (x, y) = (at % 128, at / 128);
            let wanted = expected(x, y);
            let is_near = pixel
                .iter()
                .zip(wanted)
                .all(|(&got, wanted)| (f32::from(got) - wanted).abs() <= 1.0);
            assert!(is_near, "{language}, {compiler}: ({x}, {y}) is {pixel:?}, not {wanted:?}");
        }
    }
}

#[test]
fn ordinary_hlsl_moves_to_sdls_places() {
    for compiler in compilers(".hlsl") {
        let project = baked(compiler);
        let entry = |entry| Judged::of(&project, "shaders/picture.hlsl", entry);
        entry("cs_main")
            .has("palette", ["0/0", "t0,space0", "texture(0)"])
            .has("nearest", ["0/0", "s0,space0", "sampler(0)"])
            .has("levels", ["0/1", "t1,space0", "buffer(1)"])
            .has("canvas", ["1/0", "u0,space1", "texture(1)"])
            .has("new_centres", ["1/1", "u1,space1", "buffer(2)"])
            .has("paint", ["2/0", "b0,space2", "buffer(0)"])
            .dxil_has(&["levels", "texture", "byte", "r/o"])
            .dxil_has(&["new_centres", "UAV", "byte", "r/w"]);
        let vertex = entry("vs_main");
        vertex
            .has("centres", ["0/0", "t0,space0", "buffer(1)"])
            .has("view", ["1/0", "b0,space1", "buffer(0)"])
            .dxil_has(&["TEXCOORD", "0", "xy", "NONE"])
            .dxil_has(&["TEXCOORD", "1", "xy", "NONE"]);
        assert_eq!(vertex.dxil.reflection().host.version, "6.0");
        assert!(!vertex.spirv.reflection().host.features.contains(&"DrawParameters".into()));
        let fragment = entry("ps_main");
        fragment
            .has("palette", ["2/0", "t0,space2", "texture(0)"])
            .has("painted", ["2/1", "t1,space2", "texture(1)"])
            .has("nearest", ["2/0", "s0,space2", "sampler(0)"])
            .has("stencil", ["2/2", "t2,space2", "texture(2)"])
            .has("tints", ["2/3", "t3,space2", "buffer(1)"])
            .has("grade", ["3/0", "b0,space3", "buffer(0)"]);
        assert_eq!(
            fragment.slots()[..2],
            ["Sampler 0 palette+nearest", "Sampler 1 painted+nearest"]
        );
    }
}

#[test]
fn glsl_in_sdls_sets_stays_there() {
    let project = baked("builtin");
    let stage = |stage| Judged::of(&project, &format!("shaders/picture.{stage}"), "main");
    stage("comp")
        .has("new_centres", ["1/1", "u1,space1", "buffer(2)"])
        .dxil_has(&["sampler", "s0"]);
    assert!(
        stage("vert")
            .has("view", ["1/0", "b0,space1", "buffer(0)"])
            .dxil
            .reflection()
            .helpers
            .is_empty()
    );
    let fragment = stage("frag");
    fragment
        .has("palette", ["2/1", "t1,space2", "texture(1)"])
        .has("stencil", ["2/2", "t2,space2", "texture(2)"])
        .has("tints", ["2/3", "t3,space2", "buffer(1)"])
        .dxil_has(&["sampler", "s1,space2"])
        .msl_has("paletteSmplr [[sampler(1)]]");
    let json = serde_json::to_value(fragment.msl.reflection()).unwrap();
    assert_eq!(json["sdl"]["num_samplers"], 2);
    assert_eq!(
        json["sdl"]["slots"][2],
        serde_json::json!({"kind": "storage_texture", "index": 0, "name": "stencil"})
    );
}
