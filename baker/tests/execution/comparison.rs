//! On seeded data, bakes of one source agree, and a planted fault does not.

use bake_interface::{Place, Target};
use bake_runner::{Data, Error, Outcome, Runner, Shader, Tolerance};

use crate::harness::{Source, read, runner};

fn run(runner: &mut Runner, shader: &Shader) -> Outcome {
    runner.run(shader, &Data::default()).unwrap()
}

fn differing(left: &Outcome, right: &Outcome) -> Vec<String> {
    left.differences(right, Tolerance::default()).into_iter().map(|it| it.output).collect()
}

#[test]
fn a_fault_planted_in_the_code_is_seen_in_every_bake() {
    let Some(mut runner) = runner() else { return };
    for (file, right, wrong, output) in [
        (
            "matrices.comp",
            "given.square * given.point",
            "given.point * given.square",
            "results.moved",
        ),
        ("lighting.frag", "albedo, uv", "albedo, uv.yx", "location 0"),
        ("indices.vert", "position.y, position.x", "position.y, position.y", "location 3"),
    ] {
        let sound = Source::shader(file).bakes().unwrap();
        let reference = run(&mut runner, &sound[0].shader);
        assert!(!reference.is_blank(), "{file}");
        for bake in &sound {
            let found = differing(&reference, &run(&mut runner, &bake.shader));
            assert!(found.is_empty(), "{}: {found:?}", bake.label);
        }
        let planted = read(&format!("execution/shaders/{file}")).replace(right, wrong);
        for bake in Source::new(file, planted).bakes().unwrap() {
            let found = differing(&reference, &run(&mut runner, &bake.shader));
            assert_eq!(found, [output], "{}", bake.label);
        }
    }
}

#[test]
fn swapped_places_are_seen_in_every_bake() {
    let Some(mut runner) = runner() else { return };
    let source = Source::new("main.comp", read("cases/shared-heap-decorations/main.comp"));
    // Two groups would race for the texel of `total`.
    let data: Data = "groups = [1, 1, 1]".parse().unwrap();
    for mut bake in source.bakes().unwrap() {
        let reference = runner.run(&bake.shader, &data).unwrap();
        let [first, second, ..] = &mut bake.shader.reflection.resources[..] else { panic!() };
        std::mem::swap(&mut first.place, &mut second.place);
        let found = differing(&reference, &runner.run(&bake.shader, &data).unwrap());
        assert_eq!(found, ["first", "second"], "{}", bake.label);
    }
}

#[test]
fn a_resource_that_the_reflection_lacks_fails_validation() {
    let Some(mut runner) = runner() else { return };
    for mut bake in Source::shader("matrices.comp").bound_only().bakes().unwrap() {
        bake.shader.reflection.resources.remove(0);
        // More often than the layer repeats a message unless it is told to.
        for _ in 0..12 {
            let result = runner.run(&bake.shader, &Data::default());
            assert!(
                matches!(result, Err(Error::Validation(_) | Error::Metal(_))),
                "{}: {result:?}",
                bake.label
            );
        }
    }
}

#[test]
fn a_picture_with_no_pixel_drawn_is_blank() {
    let Some(mut runner) = runner() else { return };
    let text = "#version 450
        layout(location = 0) out vec4 colour;
        void main() { if (gl_FragCoord.x < 99.0) discard; colour = vec4(1.0); }";
    for bake in Source::new("main.frag", text).bakes().unwrap() {
        assert!(run(&mut runner, &bake.shader).is_blank(), "{}", bake.label);
    }
}

#[test]
fn a_constant_that_is_not_frozen_can_be_set_when_run() {
    let Some(mut runner) = runner() else { return };
    let data: Data = "groups = [1, 1, 1]
        constants.SCALE = -7
        push_constants.values = [0.5,  1, 2, 4,  2, 0, 1]"
        .parse()
        .unwrap();
    for bake in Source::shader("constants.comp").bakes().unwrap() {
        let result = runner.run(&bake.shader, &data);
        let reflection = &bake.shader.reflection;
        if reflection.target != Target::Dxil {
            let is_native = reflection.push_constants.as_ref().unwrap().place == Place::Native;
            assert_eq!(is_native, reflection.target == Target::Spirv);
            assert_eq!(result.unwrap().outputs["results"].values[0].as_f64(), -27.5);
        } else {
            assert!(result.unwrap_err().to_string().contains("`SCALE` is frozen at 3"));
        }
    }
}

#[test]
fn rounding_explains_a_hash_and_not_the_fault_beside_it() {
    let Some(mut runner) = runner() else { return };
    let shader = |angle: &str, plain: &str| {
        let text = format!(
            "#version 450
            layout(location = 0) in float x;
            layout(location = 0) out float hash;
            layout(location = 1) out float plain;
            void main() {{ hash = fract(sin({angle}) * 43758.5); plain = {plain}; }}"
        );
        Source::new("main.frag", text).bakes().unwrap().remove(0).shader
    };
    let (sound, other) = (shader("x", "x"), shader("x * 1.0000001", "x * 1.01"));
    let nudged = (1..=16)
        .map(|nudge| runner.run(&sound, &format!("nudge = {nudge}").parse().unwrap()).unwrap());
    let nudged: Vec<Outcome> = nudged.collect();
    let (sound, other) = (run(&mut runner, &sound), run(&mut runner, &other));
    assert_eq!(differing(&sound, &other), ["location 0", "location 1"]);
    let stable = sound.stable_differences(&other, Tolerance::default(), &nudged);
    let stable: Vec<_> = stable.iter().map(|it| (&*it.output, it.count)).collect();
    assert_eq!(stable, [("location 1", 256)]);
}
