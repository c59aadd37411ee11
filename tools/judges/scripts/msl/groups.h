// What lanes do together: SIMD groups, quads, derivatives and barriers.
#pragma once
#include "host.h"
#include "integers.h"

namespace metal {

#ifdef __RUNS
// Every lane's value, for as long as this lives. `Size` is 4 for a quad, and 64 for a SIMD group.
template <class T, int Size> struct __shared {
    static T posted[64];
    uint first = __self->lane / Size * Size, lane = __self->lane % Size;
    ulong active;

    explicit __shared(T own) {
        posted[first + lane] = own;
        active = __wait() >> first & __low_bits(Size);
    }
    // No lane may post again until all have read.
    ~__shared() { __wait(); }
    bool has(uint other) const { return other < Size && active >> other & 1; }
    T operator[](uint other) const { return has(other) ? posted[first + other] : T(0); }
    T or_own(uint other) const { return (*this)[other < Size ? other : lane]; }
    template <class F> T fold(T result, uint end, F join) const {
        for (uint other = 0; other < end; other++)
            if (has(other)) result = join(result, posted[first + other]);
        return result;
    }
};
template <class T, int Size> T __shared<T, Size>::posted[64];

template <class T, class F> T __wrapping(T a, T b, F join) {
    for (int i = 0; i < __shape<T>::width; i++) {
        __scalar<T> &left = __lane_of(a, i), right = __lane_of(b, i);
        if (__is_floating_point(__scalar<T>)) left = join(left, right);
        else left = join(ulong(left), ulong(right));
    }
    return a;
}
template <class T> T __sum(T a, T b) { return __wrapping(a, b, [](auto x, auto y) { return x + y; }); }
template <class T> T __product(T a, T b) { return __wrapping(a, b, [](auto x, auto y) { return x * y; }); }

template <class T> T __derivative(T value, uint axis) {
    __shared<T, 4> quad(value);
    if (!quad.has(quad.lane ^ axis)) __ask(__call::part_of_a_quad);
    return quad[quad.lane | axis] - quad[quad.lane & ~axis];
}
#endif

template <class T> constexpr bool __is_of_floats = __is_floating_point(__scalar<T>);
// Lanes cannot exchange booleans or 64-bit integers.
template <class T> constexpr bool __is_exchanged =
    __one_of<__scalar<T>, float, half, char, uchar, short, ushort, int, uint>;

#define __ACROSS(name, size, condition, result, ...) \
    template <class T, __IF(condition)> T name(T value, ##__VA_ARGS__) \
        __BODY(__shared<T, size> all(value); return result)
#define __OF_NUMBERS(name, size, ...) __ACROSS(name, size, __is_exchanged<T>, __VA_ARGS__)
#define __REDUCTION(name, size, condition, start, ...) \
    __ACROSS(name, size, condition, all.fold(start, size, [](T a, T b) -> T { return __VA_ARGS__; }))
#define __BITWISE(name, size, start, op) \
    __REDUCTION(name, size, __is_exchanged<T> && !__is_of_floats<T>, start, a op b)
#define __SCANS(g, size, name, start) \
    __OF_NUMBERS(g##_##name, size, all.fold(T(start), size, __##name<T>)) \
    __OF_NUMBERS(g##_prefix_inclusive_##name, size, all.fold(T(start), all.lane + 1, __##name<T>)) \
    __OF_NUMBERS(g##_prefix_exclusive_##name, size, all.fold(T(start), all.lane, __##name<T>))
#define __GROUP(g, size, Mask) \
    __OF_NUMBERS(g##_broadcast, size, all[lane], ushort lane) \
    __OF_NUMBERS(g##_broadcast_first, size, all[ctz(all.active)]) \
    __OF_NUMBERS(g##_shuffle, size, all[lane], ushort lane) \
    __OF_NUMBERS(g##_shuffle_xor, size, all[all.lane ^ mask], ushort mask) \
    __OF_NUMBERS(g##_shuffle_up, size, all.or_own(all.lane - delta), ushort delta) \
    __OF_NUMBERS(g##_shuffle_down, size, all.or_own(all.lane + delta), ushort delta) \
    __OF_NUMBERS(g##_shuffle_rotate_down, size, all[(all.lane + delta) % min(uint(size), __self->width)], ushort delta) \
    __SCANS(g, size, sum, 0) __SCANS(g, size, product, 1) \
    __REDUCTION(g##_max, size, __is_exchanged<T>, value, max(a, b)) \
    __REDUCTION(g##_min, size, __is_exchanged<T>, value, min(a, b)) \
    __BITWISE(g##_and, size, value, &) __BITWISE(g##_or, size, value, |) __BITWISE(g##_xor, size, T(0), ^) \
    struct g##_vote { \
        typedef Mask vote_t; \
        Mask __lanes; \
        explicit g##_vote(Mask lanes = 0) : __lanes(lanes) {} \
        explicit operator Mask() const { return __lanes; } \
    }; \
    inline g##_vote g##_ballot(bool vote) __BODY( \
        __shared<ulong, size> all(ulong(vote) << __self->lane % size); \
        return g##_vote(all.fold(0, size, __sum<ulong>))) \
    inline g##_vote g##_active_threads_mask() __BODY(return g##_ballot(true)) \
    inline bool g##_any(bool vote) __BODY(return g##_ballot(vote).__lanes) \
    inline bool g##_all(bool vote) __BODY(return !g##_any(!vote)) \
    inline bool g##_is_first() __BODY(__shared<bool, size> all(true); return ctz(all.active) == all.lane) \
    inline bool g##_is_helper_thread() __BODY(return __ask(__call::is_helper))
__GROUP(simd, 64, ulong) __GROUP(quad, 4, ushort)

#define __DERIVATIVES(T, ...) \
    inline T dfdx(T a) __BODY(return __derivative(a, 1)) \
    inline T dfdy(T a) __BODY(return __derivative(a, 2)) \
    inline T fwidth(T a) __BODY(return abs(dfdx(a)) + abs(dfdy(a)))
__DERIVATIVES(float) __DERIVATIVES(half) __EACH_VECTOR(__DERIVATIVES, float) __EACH_VECTOR(__DERIVATIVES, half)

// Lanes take turns on one core, so every store is seen at once, and the flags do nothing.
enum class mem_flags {
    mem_none, mem_device, mem_threadgroup, mem_texture, mem_threadgroup_imageblock, mem_object_data
};
inline mem_flags operator|(mem_flags a, mem_flags) { return a; }
inline void threadgroup_barrier(mem_flags) __BODY(__wait(__call::barrier))
inline void simdgroup_barrier(mem_flags) __BODY(__wait())

}  // namespace metal
