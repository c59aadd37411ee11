//! Without DXC, HLSL fails with the cure, and the built-in compiler runs only if it is asked for.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::Path;

use crate::project::{FRAGMENTS, Project, Run, fragment, holds};
use crate::watcher::Watcher;

const PIXEL: &str = "float4 main() : SV_Target { return 1; }";

fn both_languages(head: &str) -> Project {
    let project = Project::new(&format!("{head}\n{FRAGMENTS}[[shader]]\npath = '*.hlsl'"));
    project.write("a.frag", fragment("", "1")).write("b_ps.hlsl", PIXEL);
    project
}

/// Puts `dxc` where `bake install dxc` would, and gives that folder's name.
fn put_in_data_folder(project: &Project, dxc: &Path) -> String {
    let version = bake_install::Release::pinned("linux", "x86_64").unwrap().version;
    let name = format!("dxc-{version}-{ARCH}");
    project.write(&format!("draft/{DLL_PREFIX}dxcompiler{DLL_SUFFIX}"), fs::read(dxc).unwrap());
    fs::create_dir_all(project.path("data/bake")).unwrap();
    fs::rename(project.path("draft"), project.path("data/bake").join(&name)).unwrap();
    name
}

#[test]
fn only_the_hlsl_fails_and_the_error_gives_each_cure() {
    for head in ["", "hlsl.compiler = 'auto'", "hlsl.compiler = 'dxc'"] {
        let project = both_languages(head);
        let Some(mut bake) = project.command_without_dxc(&[]) else { return };
        let run = Run::of(&mut bake);
        let run = run.exits(1).says("HLSL needs DXC, which was not found").says("bake.toml:6:");
        run.says("`bake install dxc`").says("Vulkan SDK").says("compiler = \"builtin\"");
        assert!(!project.spirv("a.frag", &[]).words().is_empty());

        Run::of(bake.args(["pack", "-o", "game.shaders"])).exits(1);
        assert!(!project.path("game.shaders").exists());
    }
}

#[test]
fn the_built_in_compiler_needs_no_dxc() {
    let project = both_languages("hlsl.compiler = 'builtin'");
    let Some(mut bake) = project.command_without_dxc(&["--deny-warnings"]) else { return };
    Run::of(&mut bake).exits(0);
    assert!(project.spirv("b_ps.hlsl", &[]).reflection().compiler.starts_with("glslang"));
}

#[test]
fn what_dxc_baked_does_not_pass_for_current_once_it_is_gone() {
    let project = both_languages("");
    let (Some(_), Some(mut bake)) = (bake_judges::dxc(), project.command_without_dxc(&[])) else {
        return;
    };
    project.run(&[]).exits(0);
    Run::of(&mut bake).exits(1).says("HLSL needs DXC");
}

#[test]
fn init_writes_nothing_for_hlsl_that_it_cannot_try() {
    let project = Project::empty();
    let Some(mut init) = project.write("a_ps.hlsl", PIXEL).command_without_dxc(&["init"]) else {
        return;
    };
    let run = Run::of(&mut init);
    assert_ne!(run.status, 0);
    run.says("needs DXC").says("`bake install dxc`");
    assert!(!project.path("bake.toml").exists());
}

#[test]
fn an_installed_dxc_comes_after_the_variable_and_before_the_vulkan_sdk() {
    let project = both_languages("");
    let bake = project.command_without_dxc(&["build", "--list-inputs"]);
    let (Some(dxc), Some(mut bake)) = (bake_judges::dxc(), bake) else { return };
    let installed = put_in_data_folder(&project, &dxc);
    for folder in ["lib", "Bin"] {
        project.write(&format!("sdk/{folder}/{DLL_PREFIX}dxcompiler{DLL_SUFFIX}"), "no library");
    }
    let run = Run::of(bake.env("VULKAN_SDK", project.path("sdk")));
    assert!(run.status == 0 && run.stdout.contains(&installed), "{}{}", run.stdout, run.stderr);
    let run = Run::of(bake.env("BAKE_DXC", &dxc));
    assert!(run.status == 0 && !run.stdout.contains(&installed), "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_watcher_bakes_the_hlsl_when_dxc_is_installed() {
    let project = both_languages("");
    let watch = project.command_without_dxc(&["watch"]);
    let (Some(dxc), Some(mut watch)) = (bake_judges::dxc(), watch) else { return };
    let watcher = Watcher::of(&mut watch);
    assert_eq!(watcher.round(), [1, 0, 1, 0]);
    put_in_data_folder(&project, &dxc);
    assert_eq!(watcher.round(), [1, 1, 0, 0]);
    assert!(project.spirv("b_ps.hlsl", &[]).reflection().compiler.starts_with("DXC"));
}

/// The Windows SDK's DXC refuses `-spirv`. So does a copy of the tests' own, with that option renamed.
#[test]
fn a_dxc_without_spirv_serves_every_target() {
    let Some(dxc) = bake_judges::dxc() else { return };
    let mut library = fs::read(dxc).unwrap();
    for at in Vec::from_iter(memchr::memmem::find_iter(&library, b"spirv\0")) {
        library[at] = b'_';
    }
    let (project, name) = (both_languages(""), format!("{DLL_PREFIX}dxcompiler{DLL_SUFFIX}"));
    project.write(&name, library);
    let bake = || {
        Run::of(
            project
                .command(&["--target=spirv", "--target=dxil", "--target=msl"])
                .env("BAKE_DXC", project.path(&name)),
        )
    };
    let source = "Texture2D map; float4 main() : SV_Target {
        #ifdef __spirv__
        return map[uint2(0, 0)] * 2.5;
        #else
        return 1;
        #endif
        }";
    project.write("b_ps.hlsl", source);
    bake().exits(0);
    assert!(holds(&project.spirv("b_ps.hlsl", &[]), 2.5));

    project.write("b_ps.hlsl", format!("[[vk::binding(3)]] {source}"));
    bake().exits(1).says("built without SPIR-V").says("`bake install dxc`");
}
