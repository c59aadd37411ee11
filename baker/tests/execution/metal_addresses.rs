//! Buffer addresses, whose memory MSL must describe truly.

use crate::harness::{Source, read, values};
use crate::metal::glsl;

/// The floats behind `words` count from 0 once `fill` has run.
fn check(declarations: &str, body: &str, expected: &[f64]) {
    let text = format!(
        "layout(buffer_reference, buffer_reference_align = 4) buffer Words {{ float at[]; }};
        layout(push_constant) uniform Push {{ Words words; }};
        layout(binding = 0) buffer B {{ uint one; vec4 found; }} b;
        {declarations}
        uint64_t word(uint index) {{ return uint64_t(words) + 4 * index; }}
        void main() {{
            for (uint i = 0; i < 32 * b.one; i++) words.at[i] = i;
            {body}
        }}"
    );
    glsl(&text).check_with(
        "groups = [1, 1, 1]\naddresses = true\nresources.b.values = [1]",
        |_, outcome| {
            let found = values(outcome, "b.found");
            Vec::from_iter((found != expected).then(|| format!("{found:?}")))
        },
    );
}

#[test]
fn an_address_need_be_no_more_aligned_than_its_type_says() {
    let declarations = "struct Vertex { vec3 position; vec2 uv; mat2 turn; };
        layout(buffer_reference, buffer_reference_align = 4, scalar) buffer Colour { vec4 value; };
        layout(buffer_reference, buffer_reference_align = 4, scalar, row_major) buffer Mesh { Vertex at[]; };";
    let body = "Colour(word(1)).value += 100;
        Vertex second = Mesh(word(1)).at[b.one];
        b.found = vec4(words.at[4], second.uv.y, second.turn[0]);";
    check(declarations, body, &[104., 14., 15., 17.]);
}

#[test]
fn arrays_of_arrays_keep_their_strides_behind_an_address() {
    let declarations = "layout(buffer_reference, std140) buffer Rows { float at[1][3]; };";
    check(
        declarations,
        "b.found = vec4(Rows(word(0)).at[0][b.one], Rows(word(4)).at[0][2], 0, 0);",
        &[4., 12., 0., 0.],
    );
}

#[test]
fn addresses_are_copied_in_structures_arrays_and_shared_memory() {
    let declarations = "struct Draw { Words first; Words rest[2]; };
        layout(buffer_reference) buffer Draws { Draw at[]; };
        shared Words passed;";
    let body = "Draws draws = Draws(word(64));
        draws.at[0] = Draw(Words(word(1)), Words[](Words(word(2)), Words(word(3))));
        passed = Words(word(9));
        barrier();
        Draw copy = draws.at[b.one - 1];
        b.found = vec4(copy.first.at[0], copy.rest[0].at[0], copy.rest[b.one].at[0], passed.at[1]);";
    check(declarations, body, &[1., 2., 3., 10.]);
}

#[test]
fn an_address_may_come_from_a_variable_of_the_type_that_it_points_to() {
    let text = "struct Push { uint64_t words; }; [[vk::push_constant]] Push push;
        RWStructuredBuffer<uint> found;
        uint64_t link(uint index) { return push.words + 8 * index; }
        [numthreads(1, 1, 1)] void main() {
            for (uint i = 0; i < 4; i++) vk::RawBufferStore<uint64_t>(link(i), link(i + 2), 8);
            uint64_t at = link(0);
            for (uint hop = 0; hop < found[0]; hop++) at = vk::RawBufferLoad<uint64_t>(at, 8);
            vk::RawBufferStore<uint64_t>(at, 7, 8);
            found[1] = uint(at - push.words);
            found[2] = vk::RawBufferLoad<uint>(link(4));
        }";
    let data = "groups = [1, 1, 1]\naddresses = true\nresources.found.values = [2, 0, 0]";
    Source::new("main_cs.hlsl", text).check_with(data, |_, outcome| {
        let found = &values(outcome, "found")[..3];
        Vec::from_iter((found != [2., 32., 7.]).then(|| format!("{found:?}")))
    });
}

#[test]
fn a_read_through_an_address_stays_before_the_writes_after_it() {
    let hlsl = Source::new("main_cs.hlsl", read("cases/swap-by-address/main_cs.hlsl"));
    for source in [Source::case("swap-by-address", "main.comp"), hlsl] {
        let unswapped = std::cell::OnceCell::new();
        let name = |outcome: &bake_runner::Outcome| {
            outcome.outputs.keys().find(|it| it.contains("address")).cloned()
        };
        // With no groups, the words stay as they were seeded.
        source.check_with("addresses = true\nseed = 1\ngroups = [0, 1, 1]", |_, outcome| {
            unswapped.get_or_init(|| values(outcome, &name(outcome).unwrap()));
            Vec::new()
        });
        source.check_with("addresses = true\nseed = 1\ngroups = [1, 1, 1]", |_, outcome| {
            let (mut wanted, found) =
                (unswapped.get().unwrap().clone(), values(outcome, &name(outcome).unwrap()));
            assert_ne!(wanted[0], wanted[1]);
            wanted.swap(0, 1);
            Vec::from_iter(
                (found != wanted).then(|| format!("{:?}, not {:?}", &found[..2], &wanted[..2])),
            )
        });
    }
}
