#version 450
layout(local_size_x = 2) in;
layout(binding = 0) uniform Scale { uint factor; };
layout(binding = 1) readonly buffer Given { uint given[]; };
layout(binding = 2) writeonly buffer Results { uint results[]; };
layout(binding = 3, r32ui) uniform uimage2D counts;
layout(push_constant) uniform Push { uint bias; };

void main() {
    uint at = gl_GlobalInvocationID.x;
    results[at] = given[at] * factor + bias + 1000 * gl_NumWorkGroups.x;
    imageAtomicAdd(counts, ivec2(at % 2, at / 2), at + 1);
}
