//! Ray tracing shaders and ray queries, in the scene that `docs/runner.md` describes.

use crate::harness::Source;

/// It meets instance 0 at a distance of 3, in its first triangle, and instance 1 at 5.
const RAY: &str = "size = [1, 1]\ninputs.origin = [[1, 0.5, -1]]\ninputs.direction = [[0, 0, 1]]";

/// What the launcher's log holds when that ray ends at a distance.
fn ended_at(distance: f64) -> [f64; 9] {
    [1., 0.5, -1., 0., 0., 1., 0.25, distance, 2.]
}

#[test]
fn a_ray_generation_shader_reaches_the_records_that_it_names() {
    // The first ray hits the second geometry, so record 3 + 1 answers it. The second misses.
    let hit = 4. + 3. / 16.;
    Source::shader("launch.rgen").check(
        "size = [2, 1]\nresources.results.length = 2",
        &[
            ("results", &[hit + 0.125, hit + 0.25, 1., 2.125, 5.125, 5.25, 0., 2.125]),
            ("hits", &[1., 4., 0., 0.]),
            ("misses", &[0., 0., 1., 5.]),
            ("calls", &[1., 2., 1., 2.]),
            ("HitKind", &[255., 0.]),
            (
                "rays",
                &[-1., 2., -1., 0., 0., 1., 0.5, 3., 1., 9., 2., -1., 0., 0., 1., 0.5, 20., 1.],
            ),
        ],
    );
}

#[test]
fn a_closest_hit_shader_knows_its_hit_and_its_record() {
    let data = "size = [2, 1]
        inputs.origin = [[1, 0.5, -1], [-1, 2, -1]]
        inputs.direction = [[0, 0, 1]]
        payload = [10, 20, 30, 40]
        record.values = [1000, 0.5]";
    let payloads = [10.25, 20.375, 1230., 41.5, 10.25, 20.25, 1241., 41.5];
    for file in ["shade.rchit", "shade.rchit.hlsl"] {
        Source::shader(file).check(data, &[("payload", &payloads)]);
    }
}

#[test]
fn an_ignored_hit_keeps_its_payload_and_lets_the_ray_go_on() {
    Source::shader("cutout.rahit").check(
        &format!("{RAY}\npayload = [100]"),
        &[("payload", &[105.]), ("hits", &[1., 0.]), ("HitKind", &[255.]), ("rays", &ended_at(5.))],
    );
}

#[test]
fn a_miss_shader_sees_the_whole_ray() {
    Source::shader("sky.rmiss")
        .check(&format!("{RAY}\npayload = [9, 9, 9, 1]"), &[("payload", &[1., 0.5, 63., 0.])]);
}

#[test]
fn an_intersection_shader_reports_its_distance_kind_and_attributes() {
    Source::shader("slab.rint").check(
        RAY,
        &[
            ("attributes", &[0.25, 0.375, 4.]),
            ("hits", &[1., 0.]),
            ("HitKind", &[7.]),
            ("rays", &ended_at(2.5)),
        ],
    );
}

#[test]
fn a_callable_shader_changes_its_data() {
    Source::shader("scale.rcall")
        .check("size = [2, 1]\npayload = [1.5, 3]", &[("payload", &[4.5, 2., 4.5, 12.])]);
}

#[test]
fn a_ray_query_commits_the_candidate_that_it_confirms() {
    // Both rays meet the geometry that is not opaque, and the first turns down the nearer hit.
    Source::shader("query.comp").without_metal().check(
        "groups = [1, 1, 1]\nresources.results.length = 2",
        &[("results", &[5., 3., 0.5, 0.125, 3., 2., 0.25, 0.625])],
    );
}
