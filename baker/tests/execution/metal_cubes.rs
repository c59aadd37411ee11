//! A cube's gradients, which become a level in MSL.

use bake_interface::Target;

use crate::harness::{Exported, runner, wrong};

#[test]
fn a_cubes_gradients_choose_the_level_that_vulkan_specifies() {
    let Some(mut runner) = runner() else { return };
    let text = "#version 460
        layout(binding = 0) uniform samplerCube sky;
        layout(binding = 1) buffer Levels { vec4 levels; };
        float level(vec3 at, vec3 dx, vec3 dy) { return textureGrad(sky, at, dx, dy).x; }
        void main() {
            levels = vec4(
                level(vec3(1, 0.5, 2), vec3(1, 0, 0), vec3(0, 0.5, 0)),
                level(vec3(-4, 1, 2), vec3(0), vec3(0, 0, 4)),
                level(vec3(1.2, -2, 0), vec3(0, 20, 0) / 3, vec3(0)),
                level(vec3(0, 0, 1), vec3(0), vec3(0)));
        }";
    let config = "[[shader]]\npath = 'cube.comp'\ntargets = ['msl']";
    let shader =
        Exported::new(&[("cube.comp", text)], config).shader("cube.comp.main", Target::Msl);
    // Each texel holds its level.
    let texels = (0..4).flat_map(|level| vec![f64::from(level); 6 * 4 * (64 >> (2 * level))]);
    let data = format!(
        "groups = [1, 1, 1]\n[resources.sky]\nsize = [8, 8, 6]\nlevels = 4\nfilter = 'nearest'\nvalues = {:?}",
        Vec::from_iter(texels)
    );
    let outcome = runner.run(&shader, &data.parse().unwrap()).unwrap();
    // A face of 8 texels spans twice the major axis, so the gradients cover 2, 4, 8 and 0 texels.
    assert_eq!(Vec::from_iter(wrong(&outcome, &[("Levels", &[1., 2., 3., 0.])])), [""; 0]);
}
