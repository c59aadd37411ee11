// How a running shader talks to the runner. tools/runner/src/metal/message.rs declares the same.
#pragma once
#include "vectors.h"

namespace metal {

enum class __call : uint {
    buffer, texture, sampler, input, output, meet, barrier, discard, is_helper,
    sample, gather, lod, read, write, size, overflow, misaligned, divide_by_zero, part_of_a_quad
};
enum class __detail : uint { level, gradients, unknown };
enum class __number : uint { real, signed_integer, unsigned_integer };

struct __message {
    __call call;
    uint index;
    ulong resource, sampler;
    uint value[4];
    uint shape;
    __number number;
    uint compares, layer, texel[3];
    int offset[3];
    __detail detail;
    float coordinate[3], gradients[2][3], lod, least_lod, reference;
    uint depth;
    ulong returns[32];
};

#ifdef __RUNS
struct __invocation {
    void (*send)(void *, __message *);
    void *runner;
    uint lane, width, has_quads;
    void **frame;
};
extern __invocation *__self;

// Apple's GPUs take denormal floats for 0, as lavapipe does. The runner's own code must not.
inline void __flush_denormals(bool flushes) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(flushes ? 0x9fc0 : 0x1f80);
#endif
}

// Other lanes run meanwhile, and each makes itself `__self`.
inline void __send(__message &message) {
    __invocation *self = __self;
    __flush_denormals(false);
    self->send(self->runner, &message);
    __flush_denormals(true);
    __self = self;
}

inline ulong __ask(__call call, uint index = 0, ulong resource = 0) {
    __message message{call, index, resource};
    __send(message);
    return message.resource;
}

// Waits here for the other lanes, and gives the mask of those that came. Unoptimised code lies in
// the order of its source, so the return addresses tell the runner which lane is furthest behind.
__attribute__((noinline)) inline ulong __wait(__call call = __call::meet) {
    __message message{call};
    void **frame = (void **)__builtin_frame_address(0);
    for (; frame != __self->frame && message.depth < 32; frame = (void **)frame[0])
        message.returns[message.depth++] = (ulong)frame[1];
    __send(message);
    return message.resource;
}

// Numbers travel as four words of 32 bits.
template <class S> constexpr __number __number_of = __is_floating_point(S) ? __number::real
    : __is_signed(S) ? __number::signed_integer : __number::unsigned_integer;
template <class T> void __to_words(T value, uint *words) {
    for (int i = 0; i < __shape<T>::width; i++) {
        __scalar<T> lane = __lane_of(value, i);
        words[i] = __is_floating_point(__scalar<T>) ? as_type<uint>(float(lane)) : uint(lane);
    }
}
template <class T> T __from_words(const uint *words) {
    typedef __scalar<T> S;
    T value;
    for (int i = 0; i < __shape<T>::width; i++)
        __lane_of(value, i) = __is_floating_point(S) ? S(as_type<float>(words[i])) : S(words[i]);
    return value;
}
#endif

}  // namespace metal
