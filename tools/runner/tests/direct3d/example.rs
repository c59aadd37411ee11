//! `examples/d3d12`, built against vkd3d's headers.

use std::process::Command;
use std::{env, fs};

use bake_judges::find;

use crate::{Baked, succeed, values};

const SIDE: usize = 64;

/// Its constants, filter and texels.
type Material = ([f64; 4], &'static str, [[u8; 3]; 4]);

/// As in `main.cpp`.
const MATERIALS: [Material; 2] = [
    ([1., 1., 1., 1.], "linear", [[250, 40, 10], [20, 200, 60], [90, 30, 240], [160, 150, 0]]),
    ([0.5, 0.75, 1., 2.], "nearest", [[240; 3], [40, 80, 120], [120, 40, 80], [200, 160, 20]]),
];

/// One material's half of the picture, as Vulkan draws it from the SPIR-V.
fn on_vulkan(baked: &Baked, material: usize) -> Vec<f64> {
    let (constants, filter, texels) = MATERIALS[material];
    let texels = texels.map(|[r, g, b]| [r, g, b, 255].map(|it| f64::from(it) / 255.)).concat();
    let data = format!(
        "size = [{SIDE}, {SIDE}]
        inputs.Position = [[-1, -1, 0, 1], [3, -1, 0, 1], [-1, 3, 0, 1]]
        inputs.0 = [[0, 0], [2, 0], [0, 2]]
        resources.material.values = {constants:?}
        resources.material_sampler = {{ filter = '{filter}', address = 'repeat' }}
        resources.albedo_map = {{ values = {texels:?}, size = [2, 2, 1], format = 'rgba8' }}"
    );
    values(&baked.run("tile.ps_main.spv", &data), "location 0")
}

#[test]
fn the_example_draws_what_vulkan_does() {
    let root = find::repository();
    let Some(baked) = Baked::new(&root.join("examples/d3d12"), "") else { return };
    let (suite, vulkan) = (find::vkd3d().unwrap().suite, find::vulkan().unwrap());
    let mut build = Command::new("c++");
    build.args(["-std=gnu++17", "-Wall", "-Wextra", "-Werror"]);
    build.arg(root.join("examples/d3d12/main.cpp")).arg("-I").arg(root.join("cache/c/include"));
    build.arg("-isystem").arg(suite.path("include/vkd3d"));
    // Cargo builds the loader's C library beside this test, as a dependency of it.
    build.arg(env::current_exe().unwrap().with_file_name("libbake_cache_c.so"));
    build.arg(suite.library("libvkd3d-utils.so.1")).arg("-Wl,--allow-shlib-undefined");
    succeed(build.arg("-o").arg(baked.path("tiles")));
    let mut draw = suite.loader();
    draw.args(["tiles", ".bake", "picture.ppm"].map(|file| baked.path(file)));
    succeed(draw.envs(vulkan.environment()));

    let picture = fs::read(baked.path("picture.ppm")).unwrap();
    let pixels = picture.strip_prefix(b"P6 128 64 255\n").unwrap().as_chunks::<3>().0;
    assert_eq!(pixels.len(), 2 * SIDE * SIDE);
    // The second material has its second texel here, under its tint.
    assert_eq!(pixels[SIDE + 20], [20, 60, 120]);
    let halves = [0, 1].map(|material| on_vulkan(&baked, material));
    for (at, pixel) in pixels.iter().enumerate() {
        let (x, y) = (at % (2 * SIDE), at / (2 * SIDE));
        let wanted = &halves[x / SIDE][4 * (y * SIDE + x % SIDE)..][..3];
        let is_near = |(&got, wanted): (&u8, &f64)| (f64::from(got) - 255. * wanted).abs() <= 1.;
        assert!(pixel.iter().zip(wanted).all(is_near), "({x}, {y}) is {pixel:?}, not {wanted:?}");
    }
}

#[test]
fn the_manual_quotes_the_example() {
    let read = |file: &str| fs::read_to_string(find::repository().join(file)).unwrap();
    let (manual, source) = (read("docs/bindless.md"), read("examples/d3d12/main.cpp"));
    let listing = manual.split("```cpp").nth(1).unwrap().split("```").next().unwrap();
    let lines = listing.lines().map(str::trim).filter(|line| !line.starts_with("//"));
    let mut rest = source.as_str();
    for line in lines {
        rest = rest.split_once(line).unwrap_or_else(|| panic!("the example lacks `{line}`")).1;
    }
}
