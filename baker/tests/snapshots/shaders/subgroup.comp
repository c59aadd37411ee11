#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Counts { uint counts[32]; };
void main() { counts[gl_LocalInvocationIndex] = subgroupAdd(counts[gl_LocalInvocationIndex]); }
