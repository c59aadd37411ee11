//! Cures for the compilers' messages that people meet when they bring shaders from elsewhere.

use crate::Diagnostic;

const SIXTEEN_BITS: &str = "set `args = [\"-enable-16bit-types\"]` under `[hlsl]`";
const NEWER_VULKAN: &str = "raise `vulkan` under `[spirv]`";
const OWN_OUTPUT: &str = "declare `layout(location = 0) out vec4 colour;`, and write to that";

/// A part of a message, and its cure.
const CURES: &[(&str, &str)] = &[
    (
        "non-opaque uniforms outside a block",
        "move it into `layout(binding = 0) uniform Name { … };`, or into the push constants",
    ),
    ("require layout(binding=X)", "write `layout(binding = N)` before it"),
    ("requires layout(binding=X)", "write `layout(binding = N)` before it"),
    ("SPIR-V requires location", "write `layout(location = N)` before it"),
    (
        "`gl_VertexID`: undeclared",
        "Vulkan's GLSL calls it `gl_VertexIndex`, which includes the base",
    ),
    (
        "`gl_InstanceID`: undeclared",
        "Vulkan's GLSL calls it `gl_InstanceIndex`, which includes the base",
    ),
    ("`gl_FragColor`: undeclared", OWN_OUTPUT),
    ("`gl_FragData`: undeclared", OWN_OUTPUT),
    ("`sampler/image`: cannot construct this type", "to sample, call `texture`"),
    ("shaders for Vulkan SPIR-V require version", "start the file with `#version 450`"),
    ("shaders for SPIR-V require version", "start the file with `#version 450`"),
    ("requires SPIR-V 1.", NEWER_VULKAN),
    ("but not permitted to use", NEWER_VULKAN),
    ("unknown type name 'float16_t", SIXTEEN_BITS),
    ("unknown type name 'int16_t", SIXTEEN_BITS),
    ("unknown type name 'uint16_t", SIXTEEN_BITS),
    (
        "for non-scalar types use",
        "this is HLSL from before 2021; set `args = [\"-HV\", \"2018\"]` under `[hlsl]`",
    ),
];

pub(super) fn add(diagnostic: &mut Diagnostic) {
    let message = &diagnostic.message;
    let cure = match message.split_once("required extension not requested: GL_") {
        Some((_, name)) => Some(format!("add `#extension GL_{name} : require`")),
        None => {
            CURES.iter().find(|(sign, _)| message.contains(sign)).map(|(_, cure)| (*cure).into())
        }
    };
    diagnostic.help = cure.or(diagnostic.help.take());
}
