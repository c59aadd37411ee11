#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D textures[];
layout(binding = 1) uniform sampler linear;
layout(location = 0) flat in int material;
layout(location = 0) out vec4 colour;
void main() { colour = texture(sampler2D(textures[nonuniformEXT(material)], linear), vec2(0.5)); }
