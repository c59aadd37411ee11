//! Task and mesh shaders.

use crate::harness::Source;

#[test]
fn a_task_shader_fills_its_payload_and_launches_groups() {
    Source::shader("cull.task").check(
        "resources.scene.values = [0.5]",
        &[("groups", &[2., 3., 1., 3., 3., 1.]), ("payload", &[0., 0.5, 1., 10., 1.5, 2.])],
    );
}

#[test]
fn a_mesh_shader_writes_vertices_and_primitives_from_its_payload() {
    let positions = [0., 1.].map(|group| [5., 6., 7.].map(|x| [x, group, 0., 1.]));
    Source::shader("fan.mesh").check(
        "payload = [40, 5, 0.25]",
        &[
            ("counts", &[3., 1., 3., 1.]),
            ("Position", positions.as_flattened().as_flattened()),
            ("location 0", &[0., 0.25, 0.5, 0., 0.25, 0.5]),
            ("location 1", &[40., 41.]),
            ("PrimitiveTriangleIndicesEXT", &[2., 0., 1., 2., 0., 1.]),
        ],
    );
}
