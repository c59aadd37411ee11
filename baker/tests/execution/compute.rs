use crate::harness::Source;

#[test]
fn loops_nest_break_and_continue() {
    // For each start: its Collatz steps, the primes up to it, and its Fibonacci number.
    Source::shader("loops.comp").check(
        "groups = [1, 1, 1]
        resources.starts = { length = 4, values = [1, 6, 7, 27] }
        resources.results.length = 4",
        &[("results", &[0., 0., 1., 8., 3., 8., 16., 4., 13., 111., 9., 196_418.])],
    );
}

#[test]
fn switches_fall_through_and_leave_early() {
    Source::shader("switches.comp").check(
        "groups = [1, 1, 1]
        resources.numbers = { length = 8, values = [-2, 0, 1, 2, 3, 5, 7, -9] }",
        &[("numbers", &[1000., 11., 10., 121., 122., -10., 0., 18.])],
    );
}

#[test]
fn matrices_keep_their_rows_and_columns() {
    Source::shader("matrices.comp").check(
        "groups = [1, 1, 1]
        [resources.given.members]
        square = [1, 2, 3,  0, 1, 4,  5, 6, 0]
        wide = [1, 2, 3,  4, 5, 6]
        point = [1, 10, 100]
        column = [2]",
        &[
            ("results.moved", &[321., 410., 65.]),
            ("results.volume", &[1.]),
            ("results.picked", &[3., 6.]),
            ("results.product", &[16., 22., 11., 34., 49., 32.]),
            ("results.inverted", &[-24., 18., 5., 20., -15., -4., -5., 4., 1.]),
            ("results.flipped", &[1., 4., 2., 5., 3., 6.]),
        ],
    );
}

#[test]
fn shared_memory_sums_each_group() {
    let numbers: Vec<u32> = (1..=32).collect();
    let sums: Vec<f64> =
        (0..32).map(|at| numbers[at / 16 * 16..=at].iter().sum::<u32>().into()).collect();
    Source::shader("prefix_sum.comp").check(
        &format!("groups = [2, 1, 1]\nresources.numbers = {{ length = 32, values = {numbers:?} }}"),
        &[("numbers", &sums)],
    );
}

#[test]
fn atomics_reach_buffers_images_and_shared_memory() {
    Source::shader("atomics.comp").check(
        "groups = [2, 1, 1]
        resources.totals = { values = [0], members = { sum = [1000], greatest = [7] } }
        resources.histogram = { size = [3, 1, 1], values = [10, 20, 30] }",
        &[
            ("totals.sum", &[1120.]),
            ("totals.least", &[-10.]),
            ("totals.greatest", &[0xf000_0000u32.into()]),
            ("totals.bits", &[0x1_0001.into()]),
            ("totals.winners", &[1.]),
            ("totals.lock", &[9.]),
            ("totals.group_sums", &[28., 92.]),
            ("histogram", &[16., 25., 35.]),
        ],
    );
}

#[test]
fn integers_keep_their_signedness() {
    let unsigned = [15, 7, 0x0f48_0001, 0x8000_15f0, 0xc180_3c00, 0xc030_0000u32].map(f64::from);
    Source::shader("integers.comp").check(
        "groups = [1, 1, 1]\nresources.given.values = [-13, 0x800012f0, -2.75]",
        &[
            ("results.signed_ones", &[-3., -4., 3., -1., -2., -5.]),
            ("results.unsigned_ones", &unsigned),
        ],
    );
}

#[test]
fn storage_images_and_texel_buffers_convert_their_formats() {
    Source::shader("storage_images.comp").check(
        "groups = [1, 1, 1]
        [resources]
        colours = { size = [2, 2, 1], values = [
            0.2, 0, 0, 1,  0.4, 0, 0, 0.8,  0.6, 0, 0, 0.6,  1, 0, 0, 0] }
        layers = { size = [2, 2, 2], values = [9] }
        volume = { size = [1, 2, 3], values = [1, 2, 3, 4, 5, 6] }
        scales = { length = 5, format = 'rg32f', values = [0, 5,  0, 10,  0, 20,  0, 40,  0, 0] }
        sizes = { length = 4, values = [0] }",
        &[
            ("layers", &[9., 9., 9., 9., 9., 9., 9., 9., 1., 5., 6., 6., 8., 16., 40., 0.]),
            ("volume", &[0., -2., -6., -12., 5., 6.]),
            ("sizes", &[1., 2., 3., 5.]),
        ],
    );
}

#[test]
fn textures_of_every_shape_are_read_at_the_right_texel() {
    Source::shader("texture_shapes.comp").check(
        "groups = [1, 1, 1]
        [resources]
        lines = { format = 'r32f', size = [2, 1, 2], values = [1, 2, 10, 20] }
        mipped = { format = 'r32f', size = [2, 2, 1], levels = 2, values = [1, 2, 3, 4, 9] }
        volume = { format = 'r32f', size = [2, 2, 2], values = [0, 1, 2, 3, 4, 5, 6, 7] }
        cubes = { format = 'r32f', size = [1, 1, 12], filter = 'nearest', values = [
            0, 1, 2, 3, 4, 5,  10, 11, 12, 13, 14, 15] }
        samples = { format = 'r32f', size = [2, 1, 1], values = [0, 1, 2, 3,  10, 11, 12, 13] }
        shadow = { size = [2, 1, 1], values = [0.25, 0.75] }
        integers = { format = 'r32i', size = [2, 1, 3], values = [0, -1, -2, -3, -4, -5] }",
        &[
            ("results.read", &[15., 9., 5., 5., 13., 12., 0., 1., -5.]),
            ("results.gathered", &[3., 4., 2., 1.]),
            ("results.size", &[2., 1., 3.]),
        ],
    );
}

#[test]
fn push_constants_specialisation_and_group_counts_arrive() {
    Source::shader("constants.comp").with("constants = { SCALE = 10 }").check(
        "groups = [1, 3, 1]
        push_constants.values = [0.5,  1, 2, 4,  2, 0, 1]
        resources.results.length = 3",
        &[("results", &[40.5, 3., 10.5, 3., 20.5, 3.])],
    );
}

#[test]
fn arrays_of_resources_take_an_index_for_each_thread() {
    Source::shader("resource_arrays.comp").check(
        "groups = [1, 1, 1]
        resources.weights.values = [1, 100]
        resources.textures = { count = 4, format = 'r32f', size = [1, 1, 1], values = [2, 3, 5, 7] }",
        &[("results[0]", &[7., 500.]), ("results[1]", &[3., 200.])],
    );
}

#[test]
fn hlsl_packs_structures_and_matrices_as_direct3d_does() {
    Source::shader("particles.hlsl").with("stage = 'compute'").check(
        "groups = [1, 1, 1]
        [resources]
        Step.values = [0.5,  2, 4, 6,  1, 0, 10,  0, 1, 100,  1, 2,  3, 4]
        before = { length = 2, values = [0, 0, 0, 7, 1, 0,  1, 1, 1, 8, 0, 1] }
        after.length = 2",
        &[("after", &[2., 3., 4., 9., 45., 407., 1., 2., 3., 8., 32., 304.])],
    );
}

#[test]
fn hlsl_counts_through_raw_buffers_and_group_memory() {
    Source::shader("histogram.hlsl").with("stage = 'compute'").check(
        "groups = [2, 1, 1]
        [resources]
        words = { length = 16, values = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3] }
        counts = { length = 4, values = [100] }
        extremes = { size = [8, 1, 1], format = 'rg32f' }",
        &[
            ("counts", &[102., 108., 102., 104.]),
            ("extremes", &[1., 3., 1., 4., 5., 9., 2., 6., 3., 5., 5., 8., 7., 9., 3., 9.]),
        ],
    );
}

#[test]
fn hlsl_appends_at_its_counter() {
    Source::shader("append.hlsl").with("stage = 'compute'").bound_only().check(
        "groups = [1, 1, 1]\nresources.kept = { length = 6, values = [0] }",
        &[("kept", &[0., 0., 0., 9., 36., 0.]), ("kept counter", &[5.])],
    );
}
