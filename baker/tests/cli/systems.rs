//! What Windows does to a program, as far as Linux can be made to do it too.

#![cfg(target_os = "linux")]

use std::process::Command;

use crate::project::{Project, Run};

#[test]
fn every_command_fits_a_main_stack_of_half_a_mebibyte() {
    let project = Project::new("");
    let run = |config: &std::path::Path, arguments: &str| {
        let mut limited = Command::new("sh");
        limited.args(["-c", "ulimit -s 512; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_bake")]);
        limited.args(arguments.split(' ')).args(["--cache=cache", "--config"]).arg(config);
        Run::of(limited.current_dir(project.path("")))
    };
    let example = bake_judges::find::repository().join("bake.toml");
    for arguments in
        ["export out --rust a.rs --header a.h", "pack -o a", "layout", "explain", "verify", "gc"]
    {
        run(&example, arguments).exits(0);
    }
    for (open, close) in [("[", "]"), ("{ a = ", "}")] {
        for depth in [70, 100_000] {
            let nested = format!("defines.A = {}1{}", open.repeat(depth), close.repeat(depth));
            run(&project.write("bake.toml", nested).path("bake.toml"), "build").exits(2);
        }
    }
}

/// A stray `dxil.dll` on `PATH` is common. This one is of version 1.8, and passes nothing.
#[test]
fn a_validator_that_dxc_finds_by_itself_is_not_used() {
    let Some(dxc) = bake_judges::dxc() else { return };
    let project =
        Project::new("targets = ['dxil']\ndxil.route = 'dxc'\n[[shader]]\npath = 'a_cs.hlsl'");
    project.write("a_cs.hlsl", "[numthreads(1, 1, 1)] void main() {}");
    project.write(
        "stray.rs",
        r#"
        unsafe extern "C" fn query(this: usize, _: usize, out: *mut usize) -> i32 { *out = this; 0 }
        extern "C" fn count() -> u32 { 1 }
        // Validate and GetVersion are each the first method of their interface.
        unsafe extern "C" fn first(_: usize, major: *mut u32, minor: *mut u32) -> i32 {
            if (minor as usize) < 16 { std::process::abort() }
            (*major, *minor) = (1, 8);
            0
        }
        #[no_mangle] unsafe extern "C" fn DxcCreateInstance(_: usize, _: usize, out: *mut usize) -> i32 {
            let table = Box::new([query as usize, count as usize, count as usize, first as usize]);
            *out = Box::into_raw(Box::new(Box::into_raw(table))) as usize;
            0
        }
        #[no_mangle] unsafe extern "C" fn DxcCreateInstance2(_: usize, a: usize, b: usize, out: *mut usize) -> i32 {
            DxcCreateInstance(a, b, out)
        }"#,
    );
    let mut rustc = Command::new("rustc");
    rustc.arg("--crate-type=cdylib").arg(project.path("stray.rs"));
    Run::of(rustc.arg("-o").arg(project.path("libdxil.so"))).exits(0);

    let bake = || {
        Run::of(project.command(&[]).env("BAKE_DXC", &dxc).env("LD_LIBRARY_PATH", project.path("")))
    };
    bake().exits(0).says("1 compiled");
    let config = String::from_utf8(project.read("bake.toml")).unwrap();
    project.write("bake.toml", format!("hlsl.args = ['-select-validator', 'external']\n{config}"));
    bake().exits(1).says("the compiler crashed");
}
