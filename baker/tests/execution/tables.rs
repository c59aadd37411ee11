//! Each kind of table entry, and each way to move a resource, with known numbers.

use crate::harness::{Expected, Source, read, runner};

/// Runs a compute shader under one layout. The runner fills tables from the reflection alone.
fn source(file: &str, text: &str, layout: &str) -> Source {
    let (text, stage) = match file.ends_with(".hlsl") {
        true => (text.to_owned(), "stage = 'compute'\n"),
        false => {
            (format!("#version 460\n#extension GL_EXT_nonuniform_qualifier : require\n{text}"), "")
        }
    };
    let settings = format!("{stage}layout = 'l'\n[layout.l]\nheap_set = 5\n{layout}");
    Source::new(file, text).with(&settings).bound_only()
}

fn check(file: &str, text: &str, layout: &str, data: &str, expected: Expected) {
    source(file, text, layout).check(&format!("groups = [1, 1, 1]\n{data}"), expected);
}

const SET_0: &str = "[layout.l.set.0]\nbindless = true\n";
const OUT: &str = "layout(set = 2, binding = 0) buffer Out { float result[4]; };";

#[test]
fn every_kind_of_image_comes_from_its_entry() {
    let text = format!(
        "{OUT}
        layout(binding = 0) uniform texture2D map;
        layout(binding = 1) uniform sampler picker;
        layout(binding = 2) uniform sampler2D both;
        layout(binding = 3) uniform samplerBuffer texels;
        layout(binding = 4, r32f) uniform imageBuffer written;
        layout(binding = 5, r32f) uniform readonly image2D stored;
        float look(texture2D from, sampler with) {{ return textureLod(sampler2D(from, with), vec2(1.25, 0), 0).x; }}
        void main() {{
            result = float[](look(map, picker), textureLod(both, vec2(1.25, 0), 0).x, texelFetch(texels, 1).x, imageLoad(stored, ivec2(1, 0)).x);
            imageStore(written, 1, vec4(9));
        }}"
    );
    let data = "[resources]
        map = { size = [2, 1, 1], levels = 1, format = 'r32f', values = [1, 2] }
        picker = { filter = 'nearest', address = 'repeat' }
        both = { size = [2, 1, 1], levels = 1, format = 'r32f', values = [3, 4], filter = 'nearest', address = 'clamp' }
        texels = { format = 'r32f', values = [5, 6] }
        written = { length = 2, values = [0] }
        stored = { size = [2, 1, 1], levels = 1, values = [7, 8] }";
    let expected: Expected = &[("Out", &[1., 4., 6., 8.]), ("written", &[0., 9.])];
    check("a.comp", &text, SET_0, data, expected);
    check(
        "a.comp",
        &text,
        &format!(
            "{SET_0}bindings = [{{ name = 'stored', access = 'read' }}, {{ name = 'both', bound = true }}]"
        ),
        data,
        expected,
    );
}

#[test]
fn arrays_of_arrays_are_flattened_and_an_unsized_array_comes_last() {
    let text = format!(
        "{OUT}
        layout(local_size_x = 4) in;
        layout(binding = 0) uniform Cell {{ float value; }} grid[2][3];
        layout(binding = 6) readonly buffer Tail {{ float value; }} tail[];
        void main() {{
            uint i = gl_LocalInvocationIndex;
            result[i] = grid[nonuniformEXT(i / 2)][nonuniformEXT(i % 2 + 1)].value + tail[nonuniformEXT(i)].value;
        }}"
    );
    let data = "resources.grid.values = [1, 2, 3, 4, 5, 6]\nresources.tail = { count = 4, values = [10, 20, 30, 40] }";
    for layout in [SET_0, ""] {
        check("a.comp", &text, layout, data, &[("Out", &[12., 23., 35., 46.])]);
    }
}

#[test]
fn a_sized_buffer_has_its_length_in_the_next_entry() {
    let text = format!(
        "{OUT}
        layout(binding = 0) readonly buffer List {{ vec4 heading; float items[]; }} lists[2];
        layout(binding = 1) uniform After {{ float after; }};
        void main() {{ result = float[](lists[0].items.length(), lists[1].items.length(), lists[1].items[0], after); }}"
    );
    let layout = format!(
        "{SET_0}bindings = [{{ name = 'lists', slot = 1, sized = true, access = 'read' }}, {{ name = 'After', slot = 5 }}]"
    );
    let data =
        "resources.lists = { length = 8, members = { items = [3] } }\nresources.After.values = [7]";
    check("a.comp", &text, &layout, data, &[("Out", &[8., 8., 3., 7.])]);
}

#[test]
fn a_counter_is_in_the_next_entry_too() {
    let text = "AppendStructuredBuffer<uint> kept : register(u0); ConsumeStructuredBuffer<uint> taken : register(u1);
        [numthreads(1, 1, 1)] void main() { kept.Append(taken.Consume() + 100); }";
    let layout = format!(
        "{SET_0}bindings = [{{ register = 'u0', slot = 2, sized = true }}, {{ register = 'u1', slot = 0, sized = true }}]"
    );
    let data = "resources.kept = { length = 4, values = [0] }\nresources.taken = { length = 4, values = [1, 2, 3, 4] }";
    check(
        "a.hlsl",
        text,
        &layout,
        data,
        &[("kept", &[0., 0., 102., 0.]), ("kept counter", &[3.]), ("taken counter", &[1.])],
    );
}

const THREE_SETS: &str = "
    layout(set = 0, binding = 0) uniform First { float first; };
    layout(set = 0, binding = 1) uniform Second { float second; };
    layout(set = 1, binding = 0) uniform Third { float third; };";
const THREE_VALUES: &str =
    "resources = { First.values = [1], Second.values = [2], Third.values = [3] }\n";

#[test]
fn dynamic_buffers_of_every_set_share_one_table() {
    let text =
        format!("{OUT}{THREE_SETS} void main() {{ result = float[](first, second, third, 0); }}");
    let layout = format!(
        "{SET_0}start = {{ push_constant = 8 }}\nbindings = [{{ name = 'Second', slot = 0, dynamic = true }}]
        [layout.l.set.1]\nbindless = true\nbindings = [{{ name = 'Third', slot = 1, dynamic = true }}]"
    );
    check(
        "a.comp",
        &text,
        &layout,
        &format!("{THREE_VALUES}push_constants.values = [5]"),
        &[("Out", &[1., 2., 3., 0.])],
    );
}

#[test]
fn a_table_starts_where_the_push_constants_say() {
    let layout = format!(
        "{SET_0}start = {{ push_constant = 12 }}\n[layout.l.set.1]\nbindless = true\nstart = {{ push_constant = 4 }}"
    );
    for (block, values) in
        [("float gain; uint starts[3];", "[7, 2, 0, 3]"), ("float gain;", "[7, 3, 2]")]
    {
        let text = format!(
            "{OUT}{THREE_SETS} layout(push_constant) uniform Push {{ {block} }};
            void main() {{ result = float[](first, second, third, gain); }}"
        );
        check(
            "a.comp",
            &text,
            &layout,
            &format!("{THREE_VALUES}push_constants.values = {values}"),
            &[("Out", &[1., 2., 3., 7.])],
        );
    }
}

#[test]
fn resources_move_between_sets_and_registers() {
    let text = format!(
        "{OUT}{THREE_SETS} layout(push_constant) uniform Push {{ float gain; }}; void main() {{ result = float[](first, second, third, gain); }}"
    );
    let layout = "places.push_constants = { dxil = 'b9, space3' }
        [layout.l.set.0]
        bindings = [{ name = 'First', spirv = { set = 3, binding = 9 }, dxil = 'b2, space1' }, { binding = 1, to_set = 1, slot = 4 }]
        [layout.l.set.1]
        bindless = true
        place = { spirv = { binding = 7 }, dxil = 't4, space4' }";
    check(
        "a.comp",
        &text,
        layout,
        &format!("{THREE_VALUES}push_constants.values = [7]"),
        &[("Out", &[1., 2., 3., 7.])],
    );
}

#[test]
fn a_static_sampler_stays_bound_beside_its_table() {
    let text = format!(
        "{OUT}
        layout(binding = 0) uniform sampler2D layers[2];
        layout(binding = 2) uniform texture2D map;
        layout(binding = 3) uniform sampler picker;
        void main() {{
            vec2 at = vec2(1.25, 0);
            result = float[](textureLod(layers[0], at, 0).x, textureLod(layers[1], at, 0).x, textureLod(sampler2D(map, picker), at, 0).x, 0);
        }}"
    );
    let layout = format!(
        "{SET_0}bindings = [
            {{ name = 'layers', sampler = {{ filter = 'nearest', address = 'clamp' }} }},
            {{ name = 'picker', sampler = {{ filter = 'nearest', address = 'repeat' }} }},
        ]"
    );
    let data = "resources.layers = { size = [2, 1, 1], levels = 1, format = 'r32f', values = [1, 2, 3, 4] }
        resources.map = { size = [2, 1, 1], levels = 1, format = 'r32f', values = [5, 6] }";
    check("a.comp", &text, &layout, data, &[("Out", &[2., 4., 5., 0.])]);
}

#[test]
fn an_array_may_index_the_heap_itself() {
    let text = format!(
        "{OUT}
        #extension GL_EXT_samplerless_texture_functions : require
        layout(local_size_x = 4) in;
        layout(binding = 0) uniform texture2D maps[];
        layout(binding = 1) readonly buffer List {{ float items[]; }} lists[];
        layout(binding = 2) uniform Gain {{ float gain; }};
        void main() {{
            uint i = gl_LocalInvocationIndex;
            result[i] = gain * texelFetch(maps[nonuniformEXT(3 - i)], ivec2(0), 0).x + lists[5].items.length();
        }}"
    );
    let layout = format!(
        "{SET_0}bindings = [{{ name = 'maps', heap = true }}, {{ name = 'lists', heap = true }}]"
    );
    let data = "resources.maps = { count = 4, size = [1, 1, 1], levels = 1, format = 'r32f', values = [1, 2, 3, 4] }
        resources.lists.length = 8\nresources.Gain.values = [10]";
    // On Metal a buffer in the heap has no length.
    let source = source("a.comp", &text, &layout).without_metal();
    source.check(&format!("groups = [1, 1, 1]\n{data}"), &[("Out", &[48., 38., 28., 18.])]);
}

#[test]
fn hlsl_may_choose_between_resources_in_a_table() {
    let text = "Texture2D<float> near : register(t0); Texture2D<float> far : register(t1);
        StructuredBuffer<float> evens : register(t2); StructuredBuffer<float> odds : register(t3);
        RWStructuredBuffer<float> result : register(u0, space2);
        [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {
            Texture2D<float> map = near;
            for (uint n = 1; n < i; n++) { result[i] += map.Load(0); map = far; }
            result[i] += map.Load(0) + (i % 2 ? odds[0] : evens[0]);
        }";
    let layout = format!(
        "{SET_0}bindings = [{}]",
        ["near", "far", "evens", "odds"]
            .iter()
            .zip(0..)
            .map(|(name, slot)| format!("{{ name = '{name}', slot = {slot} }},"))
            .collect::<String>()
    );
    let data = "[resources]
        near = { size = [1, 1, 1], levels = 1, format = 'r32f', values = [1] }
        far = { size = [1, 1, 1], levels = 1, format = 'r32f', values = [10] }
        evens.values = [100]\nodds.values = [200]\nresult = { length = 4, values = [0] }";
    check("a.hlsl", text, &layout, data, &[("result", &[101., 201., 111., 221.])]);
}

#[test]
fn a_list_of_addresses_is_walked_across_two_buffers() {
    // The runner gives `head` and `sums` a buffer each, in which the shader first builds its list.
    let walk = read("cases/buffer-address/main.comp").replace("void main()", "void walk()");
    let text = walk
        .replace("require\n", "require\n#extension GL_EXT_buffer_reference_uvec2 : require\n")
        + "layout(binding = 0) buffer Out { uint result[5]; };
        Node at(uvec2 base, uint bytes) { return Node(base + uvec2(bytes, 0)); }
        void main() {
            if (gl_LocalInvocationIndex == 0) {
                Node second = at(uvec2(push.sums), 64), third = at(uvec2(push.head), 32);
                push.head.next = second;
                push.head.weight = 3;
                second.next = third;
                second.weight = 5;
                third.next = push.head;
                third.weight = 7;
                push.sums.grand = 100;
            }
            memoryBarrierBuffer();
            barrier();
            walk();
            memoryBarrierBuffer();
            barrier();
            result[gl_LocalInvocationIndex] = push.sums.each[gl_LocalInvocationIndex];
            result[4] = push.sums.grand;
        }";
    let (Some(mut runner), Some(bakes)) = (runner(), Source::new("main.comp", text).bakes()) else {
        return;
    };
    let data = "groups = [1, 1, 1]\npush_constants.members.length_of_list = [3]".parse().unwrap();
    for bake in bakes {
        let outcome = runner.run(&bake.shader, &data).unwrap();
        let values: Vec<_> =
            outcome.outputs["Out"].values.iter().map(|value| value.as_f64()).collect();
        assert_eq!(values, [15., 15., 15., 15., 160.], "{}", bake.label);
    }
}
