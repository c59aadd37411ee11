#version 460
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform image2D picture;
void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    imageStore(picture, texel, 1.0 - imageLoad(picture, texel));
}
