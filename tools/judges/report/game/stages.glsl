#version 460
#extension GL_EXT_control_flow_attributes : require
#if defined(TASK) || defined(MESH)
#extension GL_EXT_mesh_shader : require
#elif defined(MISS)
#extension GL_EXT_ray_tracing : require
#endif

// In each stage this work lies between an input and an output, and nowhere else. So it counts only
// if the driver takes both to be in use.
vec4 work(vec4 value) {
    [[unroll]] for (int i = 0; i < DETAIL; i++) value = sin(value.yzwx * value + float(i));
    return value;
}

#if defined(VERTEX) || defined(FRAGMENT)
layout(location = 0) in vec4 given;
layout(location = 0) out vec4 made;
void main() {
    made = work(given);
#ifdef VERTEX
    gl_Position = given;
#endif
}

#elif defined(CONTROL)
layout(vertices = 4) out;
layout(location = 0) in Given { vec4 value; ivec2 cell; } given[];
layout(location = 0) out vec4 made[];
layout(location = 1) patch out vec4 centre;
void main() {
    made[gl_InvocationID] = work(given[gl_InvocationID].value);
    centre = vec4(given[0].cell, gl_in[0].gl_Position.xy);
    gl_TessLevelOuter = float[](2, 2, 2, 2);
    gl_TessLevelInner = float[](2, 2);
}

#elif defined(EVALUATION)
layout(quads) in;
layout(location = 0) in mat2 given[];
layout(location = 2) patch in vec4 centre;
void main() {
    gl_Position = work(vec4(given[1] * gl_TessCoord.xy, centre.zw) * gl_TessLevelInner[0]);
}

#elif defined(GEOMETRY)
layout(triangles) in;
layout(points, max_vertices = 1) out;
layout(location = 0) in vec4 given[][2];
layout(location = 0) out vec4 made;
void main() {
    made = work(given[2][1]);
    gl_Position = gl_in[1].gl_Position;
    gl_PointSize = 1;
    EmitVertex();
}

#elif defined(MISS)
layout(location = 0) rayPayloadInEXT vec4 colour;
void main() { colour = work(colour); }

#else
layout(local_size_x = 32) in;
layout(set = 0, binding = 0) buffer Values { vec4 values[]; };
#if defined(TASK)
taskPayloadSharedEXT vec4 payload[32];
void main() {
    payload[gl_LocalInvocationIndex] = work(values[gl_GlobalInvocationID.x]);
    EmitMeshTasksEXT(1, 1, 1);
}
#elif defined(MESH)
layout(points, max_vertices = 32, max_primitives = 32) out;
void main() {
    SetMeshOutputsEXT(32, 32);
    gl_MeshVerticesEXT[gl_LocalInvocationIndex].gl_Position = work(values[gl_GlobalInvocationID.x]);
    gl_PrimitivePointIndicesEXT[gl_LocalInvocationIndex] = gl_LocalInvocationIndex;
}
#else
void main() { values[gl_GlobalInvocationID.x] = work(values[gl_GlobalInvocationID.x]); }
#endif
#endif
