//! Which old file is compared with which output.

use bake_cache::Target;

use super::Comparison;
use crate::project::{FRAGMENTS, Project, fragment};

const VERTEX: &str = "#version 450\nvoid main() { gl_Position = vec4(1); }";

/// A project of these shaders, and a folder `old` of these files. A file is a fragment shader unless
/// its name has `vert` or `vs`.
fn project(config: &str, shaders: &[&str], files: &[&str]) -> Project {
    let maker = Project::new("targets = ['spirv']\n[[shader]]\npath = 'a.*'");
    maker.write("a.frag", fragment("", "1")).write("a.vert", VERTEX).run(&[]).exits(0);
    let project = Project::new(&format!("targets = ['spirv']\n{config}"));
    for shader in shaders {
        project
            .write(shader, if shader.contains("vert") { VERTEX.into() } else { fragment("", "1") });
    }
    for file in files {
        let is_vertex = file.contains("vert") || file.to_lowercase().contains("vs");
        let code = maker.spirv(if is_vertex { "a.vert" } else { "a.frag" }, &[]);
        project.write(&format!("old/{file}"), code.code());
    }
    project
}

#[test]
fn files_pair_by_their_words_stage_and_folder() {
    let shaders = [
        "s/bloom/sky.frag",
        "s/pbr/sky.frag",
        "s/DeepWater.frag",
        "s/DeepWater.vert",
        "s/fog.frag",
        "s/ui.frag",
        "s/unused.frag",
    ];
    let files = [
        "SPIRV/bloom/sky.frag.spv",
        "deep_water_ps_6_0.bin",
        "deepwaterVS",
        "g_fog.spv",
        "pbr_sky.spv",
        "ui/ps.spv",
    ];
    let project = project("[[shader]]\npath = 's/**/*'", &shaders, &files);
    project.write("old/notes.txt", "These are not shaders.");
    let comparison = Comparison::of(&project, &["old"]).exits(0);
    assert_eq!(
        comparison.pairs(),
        [
            "SPIRV/bloom/sky.frag.spv = s/bloom/sky.frag:main",
            "deep_water_ps_6_0.bin = s/DeepWater.frag:main",
            "deepwaterVS = s/DeepWater.vert:main",
            "g_fog.spv ~ s/fog.frag:main",
            "pbr_sky.spv = s/pbr/sky.frag:main",
            "ui/ps.spv = s/ui.frag:main",
        ]
    );
    assert_eq!(comparison.unpaired("new"), ["s/unused.frag:main"]);
    let text = project.run(&["compare", "old"]).stdout;
    assert!(text.contains("check them:\n  g_fog.spv  s/fog.frag:main\n"), "{text}");
}

#[test]
fn a_tie_is_not_guessed_and_an_old_file_with_no_partner_fails() {
    let shaders = ["s/a/sky.frag", "s/b/sky.frag", "s/blur.frag", "s/fog.frag"];
    let files = ["blur.spv", "blur_fast.spv", "blur_vs.spv", "fog_1.spv", "fog_2.spv", "sky.spv"];
    let project = project("[[shader]]\npath = 's/**/*'", &shaders, &files);
    let comparison = Comparison::of(&project, &["old"]).exits(1);
    assert_eq!(comparison.pairs(), ["blur.spv = s/blur.frag:main"]);
    assert_eq!(comparison.unpaired("old"), files[1..]);
    Comparison::of(&project, &["old", "--partial"]).exits(0);
    std::fs::remove_file(project.path("old/blur.spv")).unwrap();
    std::fs::remove_file(project.path("old/blur_fast.spv")).unwrap();
    let nothing = project.run(&["compare", "old", "--partial"]);
    assert!(nothing.exits(1).stdout.ends_with("nothing was compared\n"));
}

#[test]
fn a_variant_is_paired_only_if_the_name_gives_it() {
    let config = "[[shader]]\npath = 'lit.frag'\n\
                  variants = { FOG = [false, true], FOG_HEIGHT = [false, true], TAPS = [4, 16] }\n\
                  [[shader]]\npath = 'sky.frag'\nvariants = { QUALITY = ['LOW', 'HIGH'] }";
    let files = [
        "lit.spv",
        "lit_9f3a_TAPS16.spv",
        "lit_FOG=0_FOG_HEIGHT=1_TAPS=4.spv",
        "lit_FOG_TAPS16.spv",
        "lit_FOG_TAPS8.spv",
        "lit_fogHeight_taps_16.spv",
        "sky.spv",
        "sky_high.spv",
    ];
    let comparison = Comparison::of(&project(config, &["lit.frag", "sky.frag"], &files), &["old"]);
    assert_eq!(
        comparison.pairs(),
        [
            "lit_FOG=0_FOG_HEIGHT=1_TAPS=4.spv = lit.frag:main FOG=0 FOG_HEIGHT=1 TAPS=4",
            "lit_FOG_TAPS16.spv ~ lit.frag:main FOG=1 FOG_HEIGHT=0 TAPS=16",
            "lit_fogHeight_taps_16.spv ~ lit.frag:main FOG=0 FOG_HEIGHT=1 TAPS=16",
            "sky_high.spv = sky.frag:main QUALITY=HIGH",
        ]
    );
    assert_eq!(comparison.unpaired("old"), [files[0], files[1], files[4], files[6]]);
}

#[test]
fn a_pattern_decides_and_a_file_of_another_stage_then_breaks() {
    let config = "[[shader]]\npath = 'a.frag'\nname = 'a'\nvariants = { N = ['x', 'vs'] }";
    let project = project(config, &["a.frag"], &["a-x.o", "a-vs.o", "a.o"]);
    let comparison = Comparison::of(&project, &["old", "--pattern", "{name}-{variant:N}.o"]);
    assert_eq!(comparison.pairs(), ["a-vs.o = a:main N=vs", "a-x.o = a:main N=x"]);
    assert_eq!(
        comparison.differences("a-vs.o", true),
        ["entry_point: the stage was vertex and is fragment [stage = \"vertex\"]"]
    );
    // This pattern gives both variants one file.
    let comparison = Comparison::of(&project, &["old", "--partial", "--pattern", "{name}.o"]);
    assert_eq!(comparison.exits(1).pairs(), [""; 0]);
}

#[test]
fn each_entry_point_of_a_module_has_its_own_partner() {
    let text = "RWBuffer<uint> near : register(u0); RWBuffer<uint> far : register(u1);
        [shader(\"compute\")] [numthreads(8, 1, 1)] void clear() { near[0] = 0; }
        [shader(\"compute\")] [numthreads(4, 1, 1)] void fill() { far[0] = 1; }";
    let arguments = "-spirv -fspv-target-env=vulkan1.2 -fvk-u-shift 384 0";
    let Some(old) = super::dxc(text, "lib_6_6", arguments) else { return };
    let project = Project::new("targets = ['spirv']\n[[shader]]\npath = 'grid.hlsl'");
    project.write("old/grid.spv", old).write("grid.hlsl", text.replace("(4,", "(2,"));
    let comparison =
        Comparison::of(&project, &["old", "--host-has=shaderStorageImageWriteWithoutFormat"]);
    assert_eq!(
        comparison.pairs(),
        ["grid.spv:clear = grid.hlsl:clear", "grid.spv:fill = grid.hlsl:fill"]
    );
    assert_eq!(comparison.differences("grid.spv:clear", true), [""; 0]);
    assert_eq!(
        comparison.differences("grid.spv:fill", true),
        ["stage: the workgroup size was 4 x 1 x 1 and is 2 x 1 x 1"]
    );
}

#[test]
fn many_shaders_of_one_name_pair_by_their_folders() {
    let project = Project::new(&FRAGMENTS.replace("*.frag", "s/*/main.frag"));
    for index in 0..50 {
        project.write(&format!("s/effect{index}/main.frag"), fragment("", &index.to_string()));
    }
    project.run(&[]).exits(0);
    let library = project.library();
    for index in 0..50 {
        let shader =
            library.find(&format!("s/effect{index}/main.frag"), "main", &[], Target::Spirv);
        project.write(&format!("old/effect{index}/main.spv"), shader.unwrap().code());
    }
    let summary = Comparison::of(&project, &["old"]).exits(0).lines("comparison").remove(0);
    assert_eq!(summary["targets"]["spirv"]["identical"], 50);
}

#[test]
fn each_permutation_of_a_shadermake_blob_pairs_by_its_key() {
    let config = "targets = ['spirv']\n[[shader]]\npath = 'a.frag'\ndefines = { SLOT = 1 }\n\
                  variants = { N = [2, 3], FOG = [false, true] }";
    let project = Project::new(config);
    let text =
        |binding| fragment(&format!("layout(binding = {binding}) uniform U {{ vec4 u; }};"), "u");
    project.write("a.frag", text("N")).run(&["export", "old", "--format=shadermake"]).exits(0);
    project.write("a.frag", text("2"));
    for arguments in [&["old"][..], &["old", "--pattern=a.spirv"]] {
        let comparison = Comparison::of(&project, arguments).exits(1);
        assert_eq!((comparison.pairs().len(), comparison.unpaired("old").len()), (6, 0));
        assert!(comparison.pairs().contains(&"a.spirv N=3 SLOT=1 = a.frag:main N=3 FOG=0".into()));
        assert_eq!(comparison.differences("a.spirv FOG=1 N=2 SLOT=1", true).len(), 0);
        assert_eq!(comparison.differences("a.spirv FOG=1 N=3 SLOT=1", true).len(), 1);
    }
    let blob = project.read("old/a.spirv");
    project
        .write("old/a.spirv", &blob[..blob.len() - 1])
        .run(&["compare", "old"])
        .says("a.spirv: the blob is damaged");
}

#[test]
fn the_files_of_a_target_that_is_not_baked_have_no_partner() {
    let project = Project::new("[[shader]]\npath = 'a.frag'");
    project.write("a.frag", fragment("", "1")).run(&["export", "old"]).exits(0);
    project.write("bake.toml", FRAGMENTS);
    assert_eq!(Comparison::of(&project, &["old"]).exits(1).unpaired("old"), ["a.frag.main.dxil"]);
    Comparison::of(&project, &["old", "--target=spirv"]).exits(0);
}

#[test]
fn a_switch_that_is_not_named_has_its_empty_value() {
    let config = "[[shader]]\npath = 'lit.frag'\n\
                  switches = { KIND = ['', 'SHEEN', 'SHEEN COAT'], MODE = ['', 'BLEND'] }";
    let files = ["lit.spv", "lit_BLEND.spv", "lit_SHEEN_COAT.spv", "lit_WET.spv"];
    let comparison = Comparison::of(&project(config, &["lit.frag"], &files), &["old"]).exits(1);
    let pairs = [
        "lit.spv ~ lit.frag:main KIND= MODE=",
        "lit_BLEND.spv ~ lit.frag:main KIND= MODE=BLEND",
        "lit_SHEEN_COAT.spv ~ lit.frag:main KIND=SHEEN_COAT MODE=",
    ];
    assert_eq!(comparison.pairs(), pairs);
    assert_eq!(comparison.unpaired("old"), ["lit_WET.spv"]);
}
