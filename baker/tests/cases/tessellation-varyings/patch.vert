#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
// lavapipe has no 16-bit varyings.
#ifdef WIDE
#define f16vec2 vec2
#define int16_t int
#endif
struct Pair { vec2 near; int far[2]; };
layout(location = 0) in vec4 place;
layout(location = 0) out vec4 unread;
layout(location = 1) out ivec4 ids;
layout(location = 2, component = 0) out vec2 first_half;
layout(location = 2, component = 3) out float last_quarter;
layout(location = 5) out mat2x3 frame;
layout(location = 7) out Pair pair;
layout(location = 10) out Extra { f16vec2 small; int16_t tiny; float whole; } extra;
out gl_PerVertex { vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[2]; };
void main() {
    float index = gl_VertexIndex;
    gl_Position = place;
    gl_PointSize = index + 1;
    gl_ClipDistance[0] = 1;
    gl_ClipDistance[1] = index + 2;
    unread = vec4(-1);
    ids = ivec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex, gl_BaseInstance);
    first_half = vec2(index, -index);
    last_quarter = index + 0.25;
    frame = mat2x3(1, 2, 3, 4, 5, index);
    pair = Pair(vec2(6, index), int[](7, -3 * gl_VertexIndex));
    extra.small = f16vec2(0.5, index);
    extra.tiny = int16_t(-gl_VertexIndex);
    modf(index + 0.5, extra.whole);
}
