#version 460
invariant gl_Position;
layout(binding = 0, row_major) uniform Views { mat4 views[4]; };
layout(location = 0) in vec4 position;

void main() {
    precise vec4 moved = views[gl_DrawID] * position + position;
    gl_Position = moved;
}
