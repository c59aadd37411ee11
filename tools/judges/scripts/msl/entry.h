// What the code that the runner writes around a shader needs: its arguments, and its way in.
#pragma once
#include "metal.h"

#define is_function_constant_defined(name) __is_defined_##name

namespace metal {

// The runner puts one first in each loop, so that lanes finish a turn together.
struct __turn { ~__turn() { __wait(); } };

// A function constant, from the low bytes of a number.
template <class T> constexpr T __constant(ulong bits) {
    struct { uchar each[sizeof(T)]; } bytes{};
    for (uint i = 0; i < sizeof(T); i++) bytes.each[i] = bits >> 8 * i;
    return __builtin_bit_cast(T, bytes);
}

template <class T> struct __buffer;
template <class T> struct __buffer<T *> {
    static T *at(uint index) { return (T *)__ask(__call::buffer, index); }
};
template <class T> struct __buffer<T &> {
    static T &at(uint index) { return *(T *)__ask(__call::buffer, index, sizeof(T)); }
};

// A texture, a sampler or an array of them.
template <class T> T __handles(__call call, uint first) {
    struct { ulong each[sizeof(T) / 8]; } handles;
    for (uint i = 0; i < sizeof(T) / 8; i++) handles.each[i] = __ask(call, first + i);
    return __builtin_bit_cast(T, handles);
}

template <class T> void __read(T &input, uint index) { input = __interpolated<T>(index, 0.5f); }
template <class T, class Mode> void __read(interpolant<T, Mode> &input, uint index) { input.__index = index; }
template <class T> T __input(uint index) { return __interpolated<T>(index, 0.5f); }

template <class T> void __write(T output, uint index) {
    __message message{__call::output, index};
    __to_words(output, message.value);
    __send(message);
}

}  // namespace metal

// These come once in each shader. The handlers are those of clang's checks for undefined behaviour.
#define __REPORT(check, call) \
    extern "C" void __ubsan_handle_##check##_minimal() { metal::__ask(metal::__call::call); }
#define __ENTRY(body) \
    metal::__invocation *metal::__self; \
    __REPORT(add_overflow, overflow) __REPORT(sub_overflow, overflow) __REPORT(mul_overflow, overflow) \
    __REPORT(negate_overflow, overflow) __REPORT(divrem_overflow, divide_by_zero) \
    __REPORT(type_mismatch, misaligned) \
    extern "C" __attribute__((visibility("default"))) void invoke(metal::__invocation *self) { \
        self->frame = (void **)__builtin_frame_address(0); \
        metal::__self = self; \
        metal::__flush_denormals(true); \
        body(); \
        metal::__flush_denormals(false); \
    }
