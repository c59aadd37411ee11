use bake_interface::Stage::{Compute, Fragment, Vertex};
use bake_translator::hlsl_options::{ARGS, B, S, T, U};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op};

use crate::project::{Module, Project, assert_says, back_end, dxc, hlsl_compilers};

#[track_caller]
fn assert_places(module: &Module, expected: &[(&str, &str, (u32, u32))]) {
    for &(name, register, binding) in expected {
        let found = (module.register(name).unwrap_or_default(), module.binding(name));
        assert_eq!(found, (register.into(), binding), "{name}");
    }
}

#[test]
fn shifts_keep_every_class_apart() {
    for compiler in hlsl_compilers() {
        let module =
            Project::case("registers-of-every-class").with(&compiler).compile("main.hlsl", Compute);
        assert_places(
            &module,
            &[
                ("Grade", "b0, space0", (0, 256)),
                ("scene", "t0, space0", (0, 0)),
                ("smoothing", "s0, space0", (0, 128)),
                ("graded", "u0, space0", (0, 384)),
                ("bloom", "t0, space1", (1, 0)),
                ("dirt", "t1, space0", (0, 1)),
                ("$Globals", "b1, space0", (0, 257)),
            ],
        );
    }
}

#[test]
fn without_shifts_the_rest_take_free_bindings_in_order() {
    for compiler in hlsl_compilers() {
        let mut project = Project::case("registers-of-every-class").with(&compiler);
        [T, S, B, U].into_iter().for_each(|shift| project.options.values.set(shift, [0]));
        let module = project.compile("main.hlsl", Compute);
        assert_places(
            &module,
            &[("dirt", "t1, space0", (0, 1)), ("$Globals", "b1, space0", (0, 2))],
        );
    }
}

/// The registers are those in DXC's own DXIL for this source.
#[test]
fn registers_count_used_resources_and_bindings_count_all() {
    let source = "
        Texture2D idle : register(t0);
        Texture2D dead;
        cbuffer Late { float4 late; };
        float loose;
        Texture2D pinned : register(t2);
        Texture2D three[3];
        Texture2D one;
        Texture2D spaced : register(space4);
        float4 main(uint2 at : AT) : SV_Target {
            float4 unused = dead[at];
            return late * loose + pinned[at] + three[1][at] + one[at] + spaced[at];
        }";
    for compiler in hlsl_compilers() {
        let module =
            Project::new(&[("a.hlsl", source)]).with(&compiler).compile("a.hlsl", Fragment);
        assert_places(
            &module,
            &[
                ("idle", "t0, space0", (0, 0)),
                ("dead", "", (0, 1)),
                ("Late", "b1, space0", (0, 256)),
                ("$Globals", "b0, space0", (0, 257)),
                ("three", "t3, space0", (0, 3)),
                ("one", "t0, space0", (0, 4)),
                ("spaced", "t0, space4", (4, 0)),
            ],
        );
    }
}

#[test]
fn vulkan_attributes_do_not_erase_the_register() {
    let source = "
        struct Push { float4 tint; };
        [[vk::push_constant]] ConstantBuffer<Push> push : register(b3, space2);
        [[vk::binding(7, 1)]] Texture2D<float4> both : register(t5, space3);
        [[vk::binding(8, 1)]] Texture2D<float4> vulkan_only;
        float4 main(uint2 at : AT) : SV_Target { return push.tint + both[at] + vulkan_only[at]; }";
    for compiler in hlsl_compilers() {
        let module =
            Project::new(&[("a.hlsl", source)]).with(&compiler).compile("a.hlsl", Fragment);
        assert_places(
            &module,
            &[("both", "t5, space3", (1, 7)), ("vulkan_only", "t0, space0", (1, 8))],
        );
        assert_eq!(module.register("push").unwrap(), "b3, space2");
        assert_eq!(module.resource("both")["states_binding"], true);
    }
}

#[test]
fn buffers_keep_their_kinds_and_counters() {
    let source = "
        typedef StructuredBuffer<float> Floats;
        Floats floats;
        ByteAddressBuffer bytes;
        RWStructuredBuffer<float> counted : register(u0);
        RWByteAddressBuffer raw;
        [numthreads(1, 1, 1)] void main() {
            counted[counted.IncrementCounter()] = floats[0];
            raw.Store(0, bytes.Load(0));
        }";
    for compiler in hlsl_compilers() {
        let module = Project::new(&[("a.hlsl", source)]).with(&compiler).compile("a.hlsl", Compute);
        assert_places(&module, &[("bytes", "t1, space0", (0, 1)), ("raw", "u1, space0", (0, 385))]);
        let structured = ["floats", "bytes", "counted", "raw"]
            .map(|name| module.resource(name)["structured"] == true);
        assert_eq!(structured, [true, false, true, false]);
        let counter = module.resource("counted")["counter"].as_u64().unwrap() as u32;
        assert_eq!(module.number(counter, Decoration::Binding), 386);
        assert_eq!(module.facts["resources"].as_object().unwrap().len(), 4);
    }
}

#[test]
fn namespaces_and_arrays_of_arrays_keep_their_registers() {
    let Some(dxc) = back_end() else { return };
    let source = "
        namespace a { Texture2D map : register(t1); }
        namespace b { [[vk::binding(9)]] Texture2D map : register(t2); }
        Texture2D grid[2][3] : register(t10);
        struct Pair { Texture2D image; SamplerState how; } pair;
        float4 main(uint2 at : AT) : SV_Position { return a::map[at] + b::map[at] + grid[1][1][at] + pair.image[at]; }";
    let module = Project::new(&[("a.hlsl", source)]).with(&dxc).compile("a.hlsl", Vertex);
    assert_places(
        &module,
        &[
            ("map", "t1, space0", (0, 1)),
            ("grid[1][1]", "t14, space0", (0, 14)),
            ("pair.image", "t0, space0", (0, 0)),
        ],
    );
    let mut resources = module.facts["resources"].as_object().unwrap().values();
    assert_eq!(
        resources.find(|one| one["states_binding"] == true).unwrap()["register"]["index"],
        2
    );
}

#[test]
fn arguments_that_move_bindings_are_refused() {
    let Some(dxc) = dxc() else { return };
    let mut project = Project::case("registers-of-every-class").with(&dxc);
    project.options.values.set(ARGS, ["-fvk-t-shift", "5", "0"]);
    assert_says(&project.error("main.hlsl", Compute), "`shifts`");
}

#[test]
fn an_array_of_arrays_becomes_one_array() {
    let source = "
        Texture2D grid[2][3];
        Texture2D after;
        float4 main(uint2 at : AT) : SV_Target { return grid[at.y][at.x][at] + after[at]; }";
    for compiler in hlsl_compilers() {
        let module =
            Project::new(&[("a.hlsl", source)]).with(&compiler).compile("a.hlsl", Fragment);
        assert_places(&module, &[("grid", "t0, space0", (0, 0)), ("after", "t6, space0", (0, 1))]);
        let constant = |inst: &rspirv::dr::Instruction| {
            module.definition(inst.operands[1].unwrap_id_ref()).operands[0].unwrap_literal_bit32()
        };
        assert_eq!(constant(module.content("grid")), 6);
        assert_eq!(module.all(Op::IMul).map(constant).collect::<Vec<_>>(), [3]);
    }
}

#[test]
fn a_flattened_index_stays_non_uniform() {
    let Some(dxc) = back_end() else { return };
    let source = "
        Texture2D grid[2][3];
        float4 main(uint2 at : AT) : SV_Target { return grid[NonUniformResourceIndex(at.y)][1][at]; }";
    let module = Project::new(&[("a.hlsl", source)]).with(&dxc).compile("a.hlsl", Fragment);
    let index = module.all(Op::IAdd).next().unwrap().result_id.unwrap();
    let wanted = [Operand::IdRef(index), Decoration::NonUniform.into()];
    assert!(module.all(Op::Decorate).any(|inst| inst.operands == wanted));
}
