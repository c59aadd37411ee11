//! The shaders beside this file, baked by the `bake` program of the same build.

use std::path::Path;
use std::process::Command;

use bake_d3d12::pipeline::Unlinked;
use bake_d3d12::root::Root;
use bake_d3d12::{Shader, pipeline, read_folder};
use bake_interface::Stage;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_bake-d3d12");

/// Holds the project and its export.
fn export() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shaders").read_dir().unwrap() {
        let file = file.unwrap();
        std::fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let bake = Path::new(PROGRAM).with_file_name("bake");
    let output = Command::new(bake).args(["export", "."]).current_dir(&folder).output();
    let output = output.expect("no bake program; run `cargo build` first");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
}

fn find<'a>(shaders: &'a [Shader], start: &str) -> &'a Shader {
    shaders.iter().find(|shader| shader.name.starts_with(start)).expect(start)
}

#[test]
fn each_shader_finds_the_stages_that_link_to_it() {
    let shaders = read_folder(export().path()).unwrap();
    let around = |start| {
        let stages = pipeline::around(find(&shaders, start), &shaders)?;
        let names = stages.iter().map(|shader| shader.name.trim_end_matches(".dxil"));
        Ok(names.map(|name| name.trim_end_matches(".main")).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(around("gradient.frag"), Ok("gradient.vert gradient.frag".into()));
    assert_eq!(around("gradient.hlsl.ps"), Ok("gradient.hlsl.vs gradient.hlsl.ps".into()));
    assert_eq!(around("resources.comp"), Ok("resources.comp".into()));
    assert_eq!(
        around("unfed.frag"),
        Err(Unlinked::Alone("no stage here has its name or links to it"))
    );
    for start in ["patch.tesc", "patch.tese"] {
        assert!(around(start).unwrap().ends_with(" patch.tesc patch.tese"));
    }
    for start in ["meshlet.task", "meshlet.mesh"] {
        assert_eq!(around(start), Ok("meshlet.task meshlet.mesh".into()));
    }
    let vertices = ["lines.geom", "meshlet.mesh", "patch.tese"]
        .map(|it| find(&shaders, it).interface.vertices);
    assert_eq!(vertices, [2, 2, 3]);
}

#[test]
fn a_root_signature_has_every_register_that_the_reflection_names() {
    let shaders = read_folder(export().path()).unwrap();
    let root = Root::of([&find(&shaders, "resources.comp").reflection]);
    let tables = root.tables.iter().map(|table| {
        assert_eq!(table.stage, Stage::Compute);
        let ranges = table.ranges.iter();
        ranges.map(|it| format!("{}: {:?} at {}", it.first, it.count, it.offset)).collect()
    });
    let views =
        ["t0, space100001: Some(2) at 0", "u2, space0: Some(1) at 2", "t0, space100000: None at 3"];
    let samplers = ["s0, space100001: Some(2) at 0", "s3, space0: Some(1) at 2"];
    assert_eq!(tables.collect::<Vec<Vec<_>>>(), [&views[..], &samplers]);
    let constants = root.constants.iter().map(|it| format!("{}: {}", it.register, it.dwords));
    assert_eq!(Vec::from_iter(constants), ["b1, space1000: 7"]);
}

#[test]
fn a_shader_that_does_not_link_to_its_namesake_fails() {
    let folder = export();
    let run = || Command::new(PROGRAM).arg("--link-only").arg(folder.path()).output().unwrap();
    assert!(run().status.success());
    for extension in ["dxil", "dxil.json"] {
        let path = |name| folder.path().join(format!("{name}.main.{extension}"));
        std::fs::rename(path("unfed.frag"), path("gradient.frag")).unwrap();
    }
    let output = run();
    let report = String::from_utf8_lossy(&output.stdout);
    let fault = "FAILED gradient.frag.main.dxil: from gradient.";
    assert!(!output.status.success() && report.contains(fault), "{report}");
}

#[cfg(not(windows))]
#[test]
fn elsewhere_the_program_says_that_it_needs_windows() {
    let output = Command::new(PROGRAM).arg(".").output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("only on Windows"));
}

#[cfg(windows)]
#[test]
fn warp_draws_the_gradient_from_both_languages() {
    use bake_d3d12::gpu::{Gpu, SIZE};

    let shaders = read_folder(export().path()).unwrap();
    let gpu = Gpu::new(true, true).unwrap();
    let constants = |register: bake_interface::Register| match register.index {
        0 => [5.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        3 => [9.0, 9.0, 9.0, 9.0, 3.0, 0.0, 0.0, 0.0],
        // The draw's parameters.
        _ => [0.0; 8],
    };
    for fragment in ["gradient.frag", "gradient.hlsl.ps"] {
        let stages = pipeline::around(find(&shaders, fragment), &shaders).unwrap();
        for (pixel, index) in gpu.draw(&stages, &constants).unwrap().into_iter().zip(0..) {
            let [x, y] = [index % SIZE, index / SIZE].map(|at| at as f32 + 0.5);
            let drawn = [x / SIZE as f32, 1.0 - y / SIZE as f32, y * 3.0 + 5.0, 0.5];
            let expected = if x < 1.0 { [0.0; 4] } else { drawn };
            let is_near = pixel.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3);
            assert!(is_near, "{fragment} at {x}, {y}: {pixel:?}, not {expected:?}");
        }
    }
}

#[cfg(windows)]
#[test]
fn warp_takes_every_pipeline_but_one_with_a_damaged_shader() {
    let folder = export();
    let run = || {
        let output = Command::new(PROGRAM).arg("--warp").arg(folder.path()).output().unwrap();
        (
            output.status.success(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        )
    };
    let (passed, report) = run();
    assert!(passed, "{report}");
    for line in report.lines().filter(|line| line.starts_with("skipped")) {
        assert!(
            line.contains("unfed.frag") || line.contains("meshlet") || line.contains("rmiss"),
            "{report}"
        );
    }

    let path = folder.path().join("resources.comp.main.dxil");
    let mut container = std::fs::read(&path).unwrap();
    container[4] ^= 1;
    std::fs::write(path, container).unwrap();
    let (passed, report) = run();
    assert!(!passed && report.contains("FAILED resources.comp"), "{report}");
}
