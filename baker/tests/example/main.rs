//! The default project, baked by the `bake` program and drawn by `examples/render`.

mod window;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bake_cache::{Library, Place, Target};
use bake_example_render::{Gpu, GpuOptions, Picture, draw};
use bake_judges::find::repository;
use tempfile::TempDir;

/// Three variants of `SKINNED` and `MIRROR`, two of `SHADOWS` and two entries, and five GLSL files.
const OUTPUTS: usize = 3 * 2 * 2 + 5;

#[derive(Clone, Copy)]
enum Hlsl<'a> {
    Builtin,
    Dxc(&'a Path),
}

/// A copy of the default project with `edit` applied to its `bake.toml`, exported to `out`.
fn bake(hlsl: Hlsl, edit: fn(&str) -> &str, targets: &[Target]) -> TempDir {
    let project = tempfile::tempdir().unwrap();
    for folder in ["shaders", "shaders/include"] {
        fs::create_dir(project.path().join(folder)).unwrap();
        for file in files(&repository().join(folder)) {
            fs::copy(&file, project.path().join(folder).join(file.file_name().unwrap())).unwrap();
        }
    }

    let mut command = Command::new(env!("CARGO_BIN_EXE_bake"));
    let compiler = match hlsl {
        Hlsl::Builtin => "builtin",
        Hlsl::Dxc(library) => {
            command.env("BAKE_DXC", library);
            "dxc"
        }
    };
    let config = fs::read_to_string(repository().join("bake.toml")).unwrap();
    let config: Vec<_> = config.lines().map(edit).collect();
    let (config, stated) = (config.join("\n"), "hlsl.compiler = \"builtin\"");
    assert!(config.contains(stated), "the default project must bake with no DXC");
    let config = config.replace(stated, &format!("hlsl.compiler = \"{compiler}\""));
    fs::write(project.path().join("bake.toml"), config).unwrap();

    let targets = targets.iter().flat_map(|target| ["--target", target.name()]);
    let output =
        command.args(["export", "out"]).args(targets).current_dir(&project).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    project
}

fn unchanged(line: &str) -> &str {
    line
}

fn without_layout(line: &str) -> &str {
    if line.starts_with("layout =") { "" } else { line }
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

fn every_output_is_valid(hlsl: Hlsl) {
    let (Some(spirv), Some(dxil), Some(msl)) =
        (bake_judges::spirv_tools(), bake_judges::dxil_validator(), bake_judges::msl_checker())
    else {
        return;
    };
    let project = bake(hlsl, unchanged, Target::ALL);
    for &target in Target::ALL {
        let paths: Vec<_> = files(&project.path().join("out"))
            .chain(files(&project.path().join("out/shaders")))
            .filter(|path| path.extension().is_some_and(|it| it == target.extension()))
            .collect();
        assert_eq!(paths.len(), OUTPUTS, "{target}");
        let verdicts = match target {
            Target::Dxil => dxil.validate_files(&paths),
            Target::Msl => msl.validate_files(&paths),
            _ => paths.iter().map(|path| spirv.validate(&fs::read(path).unwrap())).collect(),
        };
        for (path, verdict) in paths.iter().zip(verdicts) {
            assert_eq!(verdict, Ok(()), "{}", path.display());
        }
    }
}

fn both_bakes_draw_the_documented_picture(hlsl: Hlsl) {
    let Some(vulkan) = bake_judges::vulkan() else { return };
    let gpu = Gpu::new(&GpuOptions { loader: Some(vulkan.loader), validate: true }).unwrap();
    let documented = Picture::load(&repository().join("docs/example.png")).unwrap();
    let picture = |edit, is_bindless: bool| {
        let project = bake(hlsl, edit, &[Target::Spirv]);
        let mut library = Library::open(project.path().join(".bake")).unwrap();
        let shader = library.find("pbr", "ps_main", &[], Target::Spirv).unwrap();
        let place = shader.reflection().resource("albedo_map").unwrap().place;
        assert_eq!(place == Place::Table { set: 1, slot: 1 }, is_bindless, "{place:?}");
        draw(&gpu, &mut library, documented.width, documented.height).unwrap()
    };
    let (bindless, bound) = (picture(unchanged, true), picture(without_layout, false));

    assert_eq!(gpu.complaints(), [""; 0]);
    assert!(bindless.rgba == bound.rgba, "the bindless picture differs from the bound one");
    assert!(bound.rgba.chunks(4).collect::<BTreeSet<_>>().len() > 2000, "the picture is blank");
    let pairs = patches(&bound).into_iter().zip(patches(&documented));
    let difference = pairs.map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f32::max);
    assert!(difference < 8.0, "a patch differs from docs/example.png by {difference} of 255");
}

/// Each channel's average in small squares, which drivers agree on although they round differently.
fn patches(picture: &Picture) -> Vec<f32> {
    const SIDE: usize = 10;
    let (width, height) = (picture.width as usize, picture.height as usize);
    let columns = width.div_ceil(SIDE);
    let mut means = vec![0.0; 4 * columns * height.div_ceil(SIDE)];
    for (index, &value) in picture.rgba.iter().enumerate() {
        let (x, y) = (index / 4 % width, index / 4 / width);
        let patch = y / SIDE * columns + x / SIDE;
        means[4 * patch + index % 4] += f32::from(value) / (SIDE * SIDE) as f32;
    }
    means
}

#[test]
fn a_shipped_archive_draws_what_the_cache_does() {
    let Some(vulkan) = bake_judges::vulkan() else { return };
    let gpu = Gpu::new(&GpuOptions { loader: Some(vulkan.loader), validate: true }).unwrap();
    let project = bake(Hlsl::Builtin, unchanged, &[Target::Spirv]);
    let picture =
        |path: &Path| draw(&gpu, &mut Library::open(path).unwrap(), 280, 120).unwrap().rgba;
    let cached = picture(&project.path().join(".bake"));

    let shipped = tempfile::tempdir().unwrap();
    let archive = shipped.path().join("game.shaders");
    let mut pack = Command::new(env!("CARGO_BIN_EXE_bake"));
    pack.args(["pack", "--target=spirv", "-o"]).arg(&archive).current_dir(&project);
    assert!(pack.status().unwrap().success());
    drop(project);
    assert!(picture(&archive) == cached);
    assert_eq!(gpu.complaints(), [""; 0]);
}

#[test]
fn outputs_are_valid_with_the_builtin_compiler() {
    every_output_is_valid(Hlsl::Builtin);
}

#[test]
fn outputs_are_valid_with_dxc() {
    let Some(dxc) = bake_judges::dxc() else { return };
    every_output_is_valid(Hlsl::Dxc(&dxc));
}

#[test]
fn bindless_draws_what_bound_does_with_the_builtin_compiler() {
    both_bakes_draw_the_documented_picture(Hlsl::Builtin);
}

#[test]
fn bindless_draws_what_bound_does_with_dxc() {
    let Some(dxc) = bake_judges::dxc() else { return };
    both_bakes_draw_the_documented_picture(Hlsl::Dxc(&dxc));
}
