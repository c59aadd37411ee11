//! Direct3D 12 refuses a pipeline that reads root constants at a computed row.

use bake_interface::{Stage, Writer};
use bake_translator::Route;

use crate::harness::{Shader, compute};

/// Whether any constant buffer is read at a computed row.
fn computes_a_row(shader: &Shader) -> Option<bool> {
    let listing = bake_judges::dxil_validator()?.disassemble(&shader.valid().code);
    let loads = Vec::from_iter(listing.lines().filter(|it| it.contains("; CBufferLoadLegacy(")));
    assert!(!loads.is_empty(), "{listing}");
    Some(loads.iter().any(|load| load.contains(", i32 %")))
}

#[test]
fn push_constants_and_records_are_read_at_constant_rows() {
    let body =
        "vec4 sum = vec4(0); for (int i = 0; i < u[0]; i++) sum += planes[i]; f[0] = sum[u[1]];";
    for (layout, is_computed) in [("push_constant", false), ("binding = 2", true)] {
        let shader =
            compute("", &format!("layout({layout}) uniform P {{ vec4 planes[6]; }};"), body);
        assert_ne!(computes_a_row(&shader), Some(!is_computed), "{layout}");
    }
    let text = "layout(shaderRecordEXT) buffer Record { float first; float weights[9]; };
        layout(location = 0) rayPayloadInEXT float result;
        void main() { result = weights[gl_PrimitiveID]; }";
    assert_ne!(
        computes_a_row(&Shader::glsl(Stage::ClosestHit, "EXT_ray_tracing", text)),
        Some(true)
    );
}

#[test]
fn dxc_s_own_container_gives_way_only_if_it_indexes_them() {
    for (index, writer) in [("i", Writer::Bake), ("2", Writer::Dxc)] {
        let text = format!(
            "struct Push {{ float4 corners[4]; }};
            [[vk::push_constant]] ConstantBuffer<Push> push : register(b1, space2);
            cbuffer Other : register(b0) {{ float4 others[4]; }};
            RWBuffer<float4> result : register(u0);
            [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {{
                result[i] = push.corners[{index}] + others[i];
            }}"
        );
        let Some(shader) = Shader::hlsl(Stage::Compute, &text) else { return };
        for minor in [0, 6] {
            let written_by =
                shader.clone().model(minor).by(Route::Auto).valid().reflection.written_by;
            assert_eq!(written_by.unwrap().writer, writer);
        }
        if writer == Writer::Bake {
            shader.by(Route::Dxc).is_refused("`push` is indexed at run time");
        }
    }
}
