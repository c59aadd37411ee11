#version 460
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 1) in;
struct Light { vec3 direction; float power; vec2 cone; };
layout(binding = 0) uniform LastVector { float a; vec3 b; } last_vector;
layout(binding = 1) uniform PackedVector { vec3 a; float b; float c; } packed_vector;
layout(binding = 2) uniform WideArray { float a[2]; float b; } wide_array;
layout(binding = 3) uniform LastMatrix { mat3 a; } last_matrix;
layout(binding = 4, row_major) uniform Rows { mat3x2 a; float b; } rows;
layout(binding = 5, scalar) uniform Tight { float a; vec3 b[2]; vec2 c; } tight;
layout(binding = 6) uniform Nested { Light a; } nested;
layout(binding = 7) buffer Unsized { uint count; vec4 items[]; } open;
void main() {
    open.items[open.count] = vec4(last_vector.b + packed_vector.a + last_matrix.a[1] + tight.b[1],
        wide_array.b + rows.b + nested.a.cone.y);
}
