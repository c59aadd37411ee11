//! Reviewing a change against bake's own earlier archive or export.

use serde_json::json;

use super::Comparison;
use crate::project::{Project, files_in, fragment};

const MATERIAL: &str = "layout(binding = 0) uniform Material { vec4 tint; vec4 glow; };
    layout(binding = 1) uniform sampler2D albedo; layout(binding = 2) uniform sampler2D normals;";
const VALUE: &str = "tint * texture(albedo, glow.xy) + texture(normals, vec2(N))";
const CONFIG: &str =
    "[[shader]]\npath = 'b.frag'\n[[shader]]\npath = 'a.frag'\nvariants = { N = [1, 2] }";

fn shipped() -> Project {
    let project = Project::new(CONFIG);
    project.write("a.frag", fragment(MATERIAL, VALUE)).write("b.frag", fragment("", "1"));
    project.run(&["pack", "-o", "game.shaders"]).exits(0);
    project.run(&["export", "out", "--profile=release"]).exits(0);
    project
}

#[test]
fn identical_and_changed_code_is_counted() {
    let project = shipped();
    for (value, changed) in [("1", 0), ("gl_FragCoord * 2", 1)] {
        project.write("b.frag", fragment("", value));
        for old in ["game.shaders", "out"] {
            let comparison =
                Comparison::of(&project, &[old, "--profile=release", "--target=spirv"]).exits(0);
            let totals = &comparison.lines("comparison")[0]["targets"];
            assert_eq!(totals.as_object().unwrap().len(), 1);
            let counts = [&totals["spirv"]["identical"], &totals["spirv"]["changed"]];
            assert_eq!(counts, [&json!(3 - changed), &json!(changed)]);
            for measure in ["bytes", "instructions"] {
                let [old, new] =
                    [0, 1].map(|side| totals["spirv"][measure][side].as_u64().unwrap());
                assert_eq!(new > old, changed > 0);
            }
        }
    }
}

#[test]
fn a_swap_shows_although_both_sides_are_stripped() {
    let project = shipped();
    let swapped = MATERIAL.replace("vec4 tint; vec4 glow;", "vec4 glow; vec4 tint;");
    let swapped = swapped.replace("= 1", "= 3").replace("= 2", "= 1").replace("= 3", "= 2");
    project.write("a.frag", fragment(&swapped, VALUE));
    for (target, moved) in
        [("spirv", "set 0, binding 1 to set 0, binding 2"), ("dxil", "t1, space0 to t2, space0")]
    {
        let comparison = Comparison::of(&project, &["game.shaders", "--target", target]);
        let found = comparison.exits(1).differences("a.frag:main N=2", true).join("\n");
        assert!(found.contains("`tint` in `Material` moves from byte 0 to 16"), "{found}");
        assert!(found.contains(&format!("`albedo` moves from {moved}")), "{found}");
    }
}

#[test]
fn a_new_axis_has_its_default_and_a_lost_variant_fails() {
    let project = shipped();
    project.write("bake.toml", CONFIG.replace("[1, 2]", "[2, 3], FOG = [true, false]"));
    let comparison = Comparison::of(&project, &["game.shaders", "--target=spirv"]).exits(1);
    assert_eq!(
        comparison.pairs(),
        ["a.frag:main N=2 = a.frag:main N=2 FOG=1", "b.frag:main = b.frag:main"]
    );
    assert_eq!(comparison.unpaired("old"), ["a.frag:main N=1"]);
    Comparison::of(&project, &["game.shaders", "--partial"]).exits(0);
}

#[test]
fn a_partner_that_fails_to_bake_fails_and_a_game_keeps_its_shaders() {
    let project = shipped();
    project.run(&[]).exits(0);
    let before = (project.spirv("b.frag", &[]).hash(), project.snapshot().len());
    project.write("b.frag", fragment("", "2"));
    Comparison::of(&project, &["out"]).exits(0);
    assert_eq!((project.spirv("b.frag", &[]).hash(), project.snapshot().len()), before);
    assert!(files_in(&project.path("out")).iter().any(|file| file.ends_with(".metal")));

    project.write("b.frag", fragment("", "nope"));
    let errors = Comparison::of(&project, &["out", "--partial"]).exits(1).errors();
    assert!(
        errors.iter().any(|it| it.contains("b.frag:main did not bake for spirv")),
        "{errors:?}"
    );
}
