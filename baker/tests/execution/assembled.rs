//! What other compilers write in SPIR-V, and glslang does not.

use crate::harness::{Source, values};

/// `head` ends with the decorations, and `globals` may use the types and constants below.
fn assembled(head: &str, globals: &str, body: &str) -> Option<Source> {
    let text = format!(
        "OpCapability Shader
        {head}
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %two = OpConstant %uint 2
        %half = OpConstant %float 0.5
        %grey = OpConstantComposite %vec4 %half %half %half %half
        {globals}
        %main = OpFunction %void None %function
        %start = OpLabel
        {body}
        OpReturn
        OpFunctionEnd"
    );
    let module = bake_judges::spirv_tools()?.assemble(&text, "vulkan1.2").unwrap();
    Some(Source::new("main.spv", module))
}

#[test]
fn an_output_keeps_its_initialiser() {
    let head = r#"OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %colour %mask
        OpExecutionMode %main OriginUpperLeft
        OpDecorate %colour Location 0
        OpDecorate %mask BuiltIn SampleMask"#;
    let globals = "%masks = OpTypeArray %uint %one
        %first_sample = OpConstantComposite %masks %one
        %to_masks = OpTypePointer Output %masks
        %to_vec4 = OpTypePointer Output %vec4
        %mask = OpVariable %to_masks Output %first_sample
        %colour = OpVariable %to_vec4 Output %grey";
    let Some(source) = assembled(head, globals, "") else { return };
    source.check("size = [1, 1]", &[("location 0", &[0.5; 4])]);
}

#[test]
fn an_initialised_position_is_flipped_and_turns_on_no_other_built_in() {
    let head = r#"OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %vertex
        OpDecorate %PerVertex Block
        OpMemberDecorate %PerVertex 0 BuiltIn Position
        OpMemberDecorate %PerVertex 1 BuiltIn CullDistance"#;
    let globals = "%distances = OpTypeArray %float %one
        %PerVertex = OpTypeStruct %vec4 %distances
        %none = OpConstantNull %distances
        %first = OpConstantComposite %PerVertex %grey %none
        %to_vertex = OpTypePointer Output %PerVertex
        %vertex = OpVariable %to_vertex Output %first";
    let Some(source) = assembled(head, globals, "") else { return };
    source.with("flip_y = true").check_with("instances = 1", |shader, outcome| {
        let (found, outputs) = (values(outcome, "Position"), &shader.reflection.outputs);
        let is_right = found == [0.5, -0.5, 0.5, 0.5].repeat(3) && outputs.len() == 1;
        Vec::from_iter((!is_right).then(|| format!("{found:?} in {outputs:?}")))
    });
}

#[test]
fn an_empty_structure_moves_no_member() {
    let head = r#"OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %words
        OpExecutionMode %main LocalSize 1 1 1
        OpName %words "words"
        OpMemberName %Words 0 "first"
        OpMemberName %Words 2 "last"
        OpDecorate %words DescriptorSet 0
        OpDecorate %words Binding 0
        OpDecorate %Words Block
        OpMemberDecorate %Words 0 Offset 0
        OpMemberDecorate %Words 1 Offset 4
        OpMemberDecorate %Words 2 Offset 8"#;
    let globals = "%Empty = OpTypeStruct
        %Words = OpTypeStruct %uint %Empty %uint
        %to_words = OpTypePointer StorageBuffer %Words
        %to_uint = OpTypePointer StorageBuffer %uint
        %words = OpVariable %to_words StorageBuffer";
    let body = "%all = OpLoad %Words %words
        %last = OpCompositeExtract %uint %all 2
        %to_first = OpAccessChain %to_uint %words %zero
        OpStore %to_first %last";
    let Some(source) = assembled(head, globals, body) else { return };
    let data = "groups = [1, 1, 1]\nresources.words.values = [3, 7]";
    source.check(data, &[("words.first", &[7.])]);
}

#[test]
fn the_copy_of_a_pointer_leads_to_the_same_member() {
    let head = r#"OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %words
        OpExecutionMode %main LocalSize 1 1 1
        OpName %words "words"
        OpDecorate %words DescriptorSet 0
        OpDecorate %words Binding 0
        OpDecorate %Words Block
        OpDecorate %pair ArrayStride 4
        OpMemberDecorate %Words 0 Offset 0"#;
    let globals = "%pair = OpTypeArray %uint %two
        %Words = OpTypeStruct %pair
        %to_words = OpTypePointer StorageBuffer %Words
        %to_uint = OpTypePointer StorageBuffer %uint
        %words = OpVariable %to_words StorageBuffer";
    let body = "%second = OpAccessChain %to_uint %words %zero %one
        %copy = OpCopyObject %to_uint %second
        %old = OpLoad %uint %copy
        %new = OpIAdd %uint %old %two
        OpStore %copy %new";
    let Some(source) = assembled(head, globals, body) else { return };
    source.check("groups = [1, 1, 1]\nresources.words.values = [3, 7]", &[("words", &[3., 9.])]);
}

/// `body` has the pointer `%lights`. `expected` lists each word that it stores, and its value.
fn check_pointers(decorations: &str, globals: &str, body: &str, expected: &[(u32, f64)]) {
    let head = format!(
        r#"OpCapability Int64
        OpCapability PhysicalStorageBufferAddresses
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel PhysicalStorageBuffer64 GLSL450
        OpEntryPoint GLCompute %main "main" %push
        OpExecutionMode %main LocalSize 1 1 1
        OpName %push "push"
        OpDecorate %Push Block
        OpMemberDecorate %Push 0 Offset 0
        OpMemberDecorate %Light 0 Offset 0
        OpMemberDecorate %Light 1 Offset 4
        OpDecorate %at_light ArrayStride 16
        OpDecorate %at_vec3 ArrayStride 12
        OpDecorate %at_float ArrayStride 4
        {decorations}"#
    );
    let globals = format!(
        "%ulong = OpTypeInt 64 0
        %vec3 = OpTypeVector %float 3
        %Light = OpTypeStruct %float %vec3
        %at_light = OpTypePointer PhysicalStorageBuffer %Light
        %at_vec3 = OpTypePointer PhysicalStorageBuffer %vec3
        %at_float = OpTypePointer PhysicalStorageBuffer %float
        %Push = OpTypeStruct %at_light
        %to_push = OpTypePointer PushConstant %Push
        %to_address = OpTypePointer PushConstant %at_light
        %push = OpVariable %to_push PushConstant
        %seventy = OpConstant %float 70
        %eighty = OpConstant %float 80
        %ninety = OpConstant %float 90
        %colour = OpConstantComposite %vec3 %seventy %eighty %ninety
        {globals}"
    );
    let body = format!(
        "%member = OpAccessChain %to_address %push %zero
        %lights = OpLoad %at_light %member
        {body}"
    );
    let Some(source) = assembled(&head, &globals, &body) else { return };
    source.check_with("groups = [1, 1, 1]", |_, outcome| {
        // Seeded floats are at most 1.
        let floats = (0..).zip(values(outcome, "push address 0"));
        let stored = Vec::from_iter(floats.filter(|it| it.1 > 1.));
        Vec::from_iter((stored != expected).then(|| format!("{stored:?}")))
    });
}

#[test]
fn pointers_step_by_their_strides_and_lead_into_structures() {
    // The second light's colour is at word 5, and so the vector after it at word 8.
    let body = "%second = OpPtrAccessChain %at_vec3 %lights %one %one
        %after = OpPtrAccessChain %at_vec3 %second %one
        OpStore %after %colour Aligned 4
        %number = OpConvertPtrToU %ulong %second
        %floats = OpConvertUToPtr %at_float %number
        %sixth = OpPtrAccessChain %at_float %floats %one
        OpStore %sixth %seventy Aligned 4
        %range = OpAccessChain %at_float %lights %zero
        %third = OpPtrAccessChain %at_float %range %two
        OpStore %third %ninety Aligned 4";
    check_pointers("", "", body, &[(2, 90.), (6, 70.), (8, 70.), (9, 80.), (10, 90.)]);
}

#[test]
fn a_pointer_to_an_array_keeps_the_arrays_stride() {
    let decorations = "OpDecorate %colours ArrayStride 12
        OpDecorate %all ArrayStride 16";
    let globals = "%four = OpConstant %uint 4
        %colours = OpTypeArray %vec3 %four
        %all = OpTypeRuntimeArray %Light
        %at_colours = OpTypePointer PhysicalStorageBuffer %colours
        %at_all = OpTypePointer PhysicalStorageBuffer %all";
    let body = "%array = OpBitcast %at_colours %lights
        %first = OpAccessChain %at_vec3 %array %two
        OpStore %first %colour Aligned 8
        %unsized = OpBitcast %at_all %lights
        %range = OpAccessChain %at_float %unsized %one %zero
        OpStore %range %ninety Aligned 16";
    check_pointers(decorations, globals, body, &[(4, 90.), (6, 70.), (7, 80.), (8, 90.)]);
}

#[test]
fn modf_writes_its_whole_part_through_an_address() {
    let body = "%range = OpAccessChain %at_float %lights %zero
        %number = OpFAdd %float %seventy %half
        %fraction = OpExtInst %float %glsl Modf %number %range
        %scaled = OpFMul %float %fraction %eighty
        %red = OpAccessChain %at_float %lights %one %zero
        OpStore %red %scaled Aligned 4";
    check_pointers("", "", body, &[(0, 70.), (1, 40.)]);
}
