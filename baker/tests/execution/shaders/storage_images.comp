#version 450
layout(local_size_x = 2, local_size_y = 2) in;
layout(binding = 0, rgba8) uniform readonly image2D colours;
layout(binding = 1, rg16f) uniform writeonly image2DArray layers;
layout(binding = 2, r32i) uniform iimage3D volume;
layout(binding = 3) uniform samplerBuffer scales;
layout(binding = 4, r32ui) uniform writeonly uimageBuffer sizes;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    int index = int(gl_LocalInvocationIndex);
    vec4 colour = imageLoad(colours, at.yx);
    imageStore(layers, ivec3(at, 1), colour.ragb * texelFetch(scales, index).y);
    imageStore(volume, ivec3(0, at), imageLoad(volume, ivec3(0, at)) * -index);
    imageStore(sizes, index, uvec4(ivec4(imageSize(volume), textureSize(scales))[index]));
}
