#version 460
layout(local_size_x = 32) in;
layout(binding = 0) buffer Total { uint total; };
shared uint partial[32];
void main() {
    partial[gl_LocalInvocationIndex] = gl_WorkGroupID.x;
    barrier();
    atomicAdd(total, partial[31 - gl_LocalInvocationIndex]);
}
