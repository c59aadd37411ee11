//! Geometry and tessellation shaders.

use bake_interface::Target;
use bake_runner::Outcome;

use crate::harness::{Exported, Source, read, runner, values};

#[test]
fn each_instance_of_a_geometry_shader_emits_to_its_streams() {
    Source::shader("streams.geom").check(
        "primitives = 1
        inputs.Position = [[1, 2, 3, 4], [5, 6, 7, 8]]
        inputs.weight = [[1, 2], [10, 20]]",
        &[
            ("Position", &[5., 6., 7., 8., 1., 2., 3., 4.]),
            ("location 0", &[11., 22., 21., 42.]),
            ("stream 1 location 1", &[-2.]),
        ],
    );
}

#[test]
fn a_strip_restarts_where_it_is_cut() {
    Source::shader("strips.geom.hlsl").check(
        "inputs.0 = [[10], [20]]",
        &[("location 0", &[10., 11., 11., 12., 13., 14., 120., 121., 121., 122., 123., 124.])],
    );
}

const PATCHES: &str = "patch_vertices = 3
    inputs.height = [[1], [2], [4], [10], [20], [40]]";

#[test]
fn a_hull_shader_shares_its_outputs_at_a_barrier() {
    Source::shader("patch.tesc").with("dxil.patch_vertices = 3").check(
        PATCHES,
        &[
            ("location 0", &[3., 6., 30., 60.]),
            ("location 1", &[9., 0., 90., 1.]),
            ("TessLevelOuter", &[1.; 8]),
            ("TessLevelInner", &[1.; 4]),
        ],
    );
}

/// The tessellator's order of points is its own.
fn sorted_points(outcome: &Outcome) -> Vec<Vec<f64>> {
    let mut points: Vec<_> = values(outcome, "Position").chunks(4).map(<[f64]>::to_vec).collect();
    points.sort_by(|a, b| a.partial_cmp(b).unwrap());
    points.dedup();
    points
}

#[test]
fn a_domain_shader_reads_control_points_and_the_patch() {
    let data = "primitives = 1
        patch_vertices = 2
        [inputs]
        sum = [[3], [6]]
        total = [[9, 5]]
        TessLevelOuter = [[1, 1, 1, 1]]
        TessLevelInner = [[1, 1]]";
    let wanted = [[0., 0., 3., 14.], [0., 1., 3., 14.], [1., 0., 6., 14.], [1., 1., 6., 14.]];
    Source::shader("patch.tese").check_with(data, |_, outcome| {
        let points = sorted_points(outcome);
        (points != wanted).then(|| format!("{points:?}")).into_iter().collect()
    });
}

#[test]
fn a_hull_and_a_domain_shader_link_and_keep_their_winding() {
    let Some(mut runner) = runner() else { return };
    let corners = [[0., 0.], [0., 1.], [1., 0.], [1., 1.]];
    let patches = |[u, v]: [f64; 2]| [[u, v, 3. + 3. * u, 9.], [u, v, 30. + 30. * u, 91.]];
    for (order, optimize, sign) in [("cw", true, 1.), ("ccw", true, -1.), ("cw", false, 1.)] {
        let text = |file| read(&format!("execution/shaders/{file}")).replace("cw", order);
        let exported = Exported::new(
            &["patch.tesc", "patch.tese"].map(|file| (file, text(file))),
            &format!(
                "profile.dev.optimize = {optimize}
                [[shader]]\npath = 'patch.tesc'\ndxil.patch_vertices = 3
                [[shader]]\npath = 'patch.tese'
                [[pipeline]]\nshaders = ['patch.tesc', 'patch.tese']"
            ),
        );
        for target in [Target::Spirv, Target::Dxil] {
            let [hull, domain] =
                ["patch.tesc.main", "patch.tese.main"].map(|name| exported.shader(name, target));
            let outcome = runner.run_pair(&hull, &domain, &PATCHES.parse().unwrap()).unwrap();
            assert_eq!(sorted_points(&outcome), corners.map(patches).as_flattened(), "{target}");
            // Vulkan calls a triangle clockwise if this is positive.
            let area =
                |at: &[f64]| (at[4] - at[0]) * (at[9] - at[1]) - (at[8] - at[0]) * (at[5] - at[1]);
            let areas: Vec<f64> = values(&outcome, "Position").chunks(12).map(area).collect();
            assert_eq!(areas, [sign; 4], "{order} as {target}");
        }
    }
}
