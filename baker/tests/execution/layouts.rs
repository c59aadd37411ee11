//! Data lies at the same offsets, and in the same formats, on every target.
//!
//! The runner fills a block as its reflection says, so the right numbers show that the code agrees
//! with the reflection, and the offsets here show that the reflection is right.

use bake_interface::{Block, Target, Type};

use crate::harness::{Source, wrong};

fn offsets(block: &Block) -> Vec<u32> {
    block.members.iter().map(|member| member.offset).collect()
}

/// The stride and the element of a member that is an array.
fn array(block: &Block, member: usize) -> (u32, &Type) {
    match &block.members[member].ty {
        Type::Array { stride, element, .. } => (*stride, element),
        other => panic!("{other:?}"),
    }
}

fn counting(from: u32, count: u32) -> Vec<f64> {
    (from..from + count).map(f64::from).collect()
}

/// A matrix, row by row, times a column.
fn times(matrix: &[f64], column: &[f64]) -> Vec<f64> {
    matrix
        .chunks(column.len())
        .map(|row| row.iter().zip(column).map(|(a, b)| a * b).sum())
        .collect()
}

#[test]
fn hlsl_keeps_direct3d_s_packing() {
    let (spin, bone, aim) = (counting(1, 9), counting(2, 12), counting(3, 16));
    let data = format!(
        "groups = [1, 1, 1]
        [resources]
        motes = {{ length = 2, values = {:?} }}
        [resources.Rig.members]
        taps = [9, 2]\ngain = [0.25]\ndepth = [5]\nspin = {spin:?}\nbone = {bone:?}\naim = {aim:?}",
        counting(1, 12)
    );
    let speed = times(&spin, &times(&bone, &times(&aim, &[1., 2., 3., 5.])));
    let motes = [counting(1, 9), speed.iter().map(|it| it * 2. * 0.25).collect()].concat();
    let source = Source::case("hlsl-packing-matrix", "main.hlsl").with("stage = 'compute'");
    source.check_with(&data, |shader, outcome| {
        let block = |name| shader.reflection.resource(name).unwrap().block.as_ref().unwrap();
        assert_eq!(offsets(block("Rig")), [0, 20, 32, 76, 80, 128]);
        assert_eq!(array(block("motes"), 0).0, 24);
        let orders = block("Rig").members.iter().filter_map(|member| match member.ty {
            Type::Matrix { row_major, .. } => Some(row_major),
            _ => None,
        });
        assert_eq!(orders.collect::<Vec<_>>(), [false, true, false]);
        wrong(outcome, &[("motes", &motes)]).collect()
    });
}

#[test]
fn row_major_matrices_and_a_vec3_keep_their_places() {
    // A body is a pose of 12 numbers, a centre of 3, a radius, a basis of 9 and a weight.
    let given = counting(1, 52);
    let data =
        format!("groups = [1, 1, 1]\nresources.Bodies = {{ length = 2, values = {given:?} }}");
    let mut bodies = given.clone();
    bodies[26..38].copy_from_slice(&[26., 0., 0., 0., 0., 26., 0., 0., 0., 0., 26., 0.]);
    bodies[38..41].copy_from_slice(&times(&given[16..25], &times(&given[..12], &given[12..16])));
    Source::case("msl-row-major-vec3", "main.comp").check_with(&data, |shader, outcome| {
        let (stride, body) = array(shader.reflection.resources[0].block.as_ref().unwrap(), 0);
        let Type::Struct(body) = body else { panic!("{body:?}") };
        assert_eq!((stride, offsets(body)), (128, vec![0, 48, 60, 64, 112]));
        wrong(outcome, &[("Bodies", &bodies)]).collect()
    });
}

#[test]
fn arrays_in_push_constants_keep_their_strides() {
    let data = "instances = 1\npush_constants.values = [1, 2, 3, 4, 5, 6, 70, 80, 90]";
    let positions = [1., 2., 70., 1., 3., 4., 80., 1., 5., 6., 90., 1.];
    Source::case("push-constant-array", "main.vert").check_with(data, |shader, outcome| {
        let block = &shader.reflection.push_constants.as_ref().unwrap().block;
        let size = if shader.reflection.target == Target::Msl { 40 } else { 36 };
        assert_eq!((offsets(block), block.size), (vec![0, 24], size));
        assert_eq!([array(block, 0).0, array(block, 1).0], [8, 4]);
        wrong(outcome, &[("Position", &positions)]).collect()
    });
}

#[test]
fn an_image_with_no_stated_format_suits_any_view() {
    let glsl = "#version 450
        #extension GL_EXT_shader_image_load_formatted : require
        layout(binding = 0) uniform image2D picture;
        void main() { imageStore(picture, ivec2(1, 0), imageLoad(picture, ivec2(0)).wzyx * 2.0); }";
    let hlsl = "RWTexture2D<float4> picture : register(u0);
        [numthreads(1, 1, 1)] void main() { picture[uint2(1, 0)] = picture[uint2(0, 0)].wzyx * 2; }";
    for source in
        [Source::new("main.comp", glsl), Source::new("main.comp.hlsl", hlsl).with_both_compilers()]
    {
        for (format, given, doubled) in [
            ("rgba8", [0., 0.2, 0.4, 0.6], [1., 0.8, 0.4, 0.]),
            ("rgba16f", [-1.5, 0.25, 3., 100.], [200., 6., 0.5, -3.]),
        ] {
            source.check(
                &format!(
                    "groups = [1, 1, 1]
                    resources.picture = {{ format = '{format}', size = [2, 1, 1], values = {given:?} }}"
                ),
                &[("picture", &[given, doubled].concat())],
            );
        }
    }
}

#[test]
fn a_writable_cube_has_a_layer_for_each_face() {
    let glsl = "#version 450
        layout(binding = 0, r32f) uniform imageCube faces;
        void main() { imageStore(faces, ivec3(0, 0, 4), imageLoad(faces, ivec3(0, 0, 1)) * 10.0); }";
    Source::new("main.comp", glsl).check(
        "groups = [1, 1, 1]\nresources.faces = { size = [1, 1, 6], values = [1, 2, 3, 4, 5, 6] }",
        &[("faces", &[1., 2., 3., 4., 20., 6.])],
    );
}

#[test]
fn an_address_leads_to_its_buffer() {
    let glsl = "#version 450
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Floats { float all[]; };
        layout(push_constant) uniform Push { Floats floats; } push;
        layout(local_size_x = 64) in;
        void main() { push.floats.all[gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x + 2; }";
    Source::new("main.comp", glsl)
        .check("groups = [16, 1, 1]", &[("push address 0", &counting(2, 1024))]);
}

#[test]
fn an_integer_is_followed_as_an_address_beside_a_descriptor() {
    let glsl = "#version 450
        #extension GL_EXT_buffer_reference : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(buffer_reference) buffer Words { uint all[]; };
        layout(binding = 0) uniform Far { uint64_t words; uint first; } far;
        layout(local_size_x = 64) in;
        void main() {
            Words(far.words).all[gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x + far.first;
        }";
    let data = "groups = [16, 1, 1]\naddresses = true\nresources.far.members.first = [5]";
    Source::new("main.comp", glsl).check(data, &[("far address 0", &counting(5, 1024))]);
}
