//! What DXIL has no instruction for, and the writer spells out in several.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use crate::harness::Source;

#[test]
fn wide_products_bit_fields_bytes_and_float_parts() {
    // 2^30 × -283 is -71 × 2^32 + 2^30. The low byte of -283 is -27, and 27² is 729, or -39 in a byte.
    let floats = [0.75, 4., 0.75, -3. * FRAC_PI_4, FRAC_PI_2, (-1f64).asinh(), -1., 1., 2.5];
    Source::shader("spelled_out.comp").without_metal().check(
        "groups = [1, 1, 1]
        resources.given.members = { i = [1073741824, -283, 4, 0, 77], f = [12, -1, 0, 0, 2.5] }",
        &[
            ("results.products", &[-71., 1_073_741_824., 1_073_741_753., 1.]),
            ("results.fields", &[-2., 0., 4., 8., 77.]),
            ("results.bytes", &[-6., -7., -39., 4.]),
            ("results.floats", &floats),
            ("results.rounded", &[-3., -2., 2., -2., 1.5]),
            ("results.total", &[11.]),
            ("results.words", &[0x4a00_bc00, 1, 0x4028_0000].map(f64::from)),
        ],
    );
}

#[test]
fn scans_clusters_and_ballots() {
    let lanes = [[5, 3, 0, 1, 2], [-2, 3, 5, 1, 3], [-2, 3, 3, 2, 5], [-4, 3, 10, 2, 9]];
    let lanes: Vec<_> = lanes.into_iter().flatten().map(f64::from).collect();
    Source::shader("wave_scans.comp")
        .without_metal()
        .check("groups = [1, 1, 1]", &[("Lanes", &lanes)]);
}
