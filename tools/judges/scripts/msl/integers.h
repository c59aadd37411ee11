// Constants and functions of integers, one overload per type.
#pragma once
#include "functions.h"

#define INT_MAX __INT_MAX__
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu

namespace metal {

template <class T> constexpr int __bits = 8 * sizeof(T);
template <class T> struct numeric_limits {
    static constexpr T max() { return ~0ul >> (64 - __bits<T> + __is_signed(T)); }
    static constexpr T min() { return ~max(); }
    static constexpr T lowest() { return min(); }
};
#define __LIMITS(T, largest, smallest) \
    template <> struct numeric_limits<T> { \
        static constexpr T max() { return largest; } \
        static constexpr T min() { return smallest; } \
        static constexpr T lowest() { return -max(); } \
    };
__LIMITS(float, FLT_MAX, FLT_MIN) __LIMITS(half, HALF_MAX, 0x1p-14f)
template <class T, int N> struct numeric_limits<vec<T, N>> : numeric_limits<T> {};

#ifdef __RUNS
inline ulong __low_bits(uint count) { return count < 64 ? (1ul << count) - 1 : ~0ul; }
template <class T> ulong __unsigned(T a) { return a & __low_bits(__bits<T>); }
template <class T> T __saturated(__int128 a) {
    typedef numeric_limits<T> range;
    return a < range::min() ? range::min() : a > range::max() ? range::max() : T(a);
}
template <class T> T __high_half(T a, T b) {
    return (unsigned __int128)a * (unsigned __int128)b >> __bits<T>;
}
// A signed field is extended by its highest bit.
template <class T> T __extract(T a, uint offset, uint count) {
    ulong field = __unsigned(a) >> offset % 64 & __low_bits(count);
    return __is_signed(T) && count && field >> (count - 1) ? field | ~__low_bits(count) : field;
}
#endif

#define __FIELDS(V, S, n) \
    inline V extract_bits(V a, uint offset, uint count) __LANEWISE(V, n, extract_bits(a[i], offset, count)) \
    inline V insert_bits(V a, V b, uint offset, uint count) __LANEWISE(V, n, insert_bits(a[i], b[i], offset, count))
#define __INTEGER(unused, S) \
    __FUNCTION1(S, S, abs, a < 0 ? 0 - ulong(a) : a) __FUNCTION1(S, S, popcount, __builtin_popcountl(__unsigned(a))) \
    __FUNCTION1(S, S, clz, a ? __builtin_clzl(__unsigned(a)) - (64 - __bits<S>) : __bits<S>) \
    __FUNCTION1(S, S, ctz, a ? __builtin_ctzl(a) : __bits<S>) \
    __FUNCTION1(S, S, reverse_bits, __builtin_bitreverse64(a) >> (64 - __bits<S>)) \
    __FUNCTION2(S, S, max, a < b ? b : a) __FUNCTION2(S, S, min, b < a ? b : a) \
    __FUNCTION2(S, S, addsat, __saturated<S>(__int128(a) + b)) \
    __FUNCTION2(S, S, subsat, __saturated<S>(__int128(a) - b)) \
    __FUNCTION2(S, S, hadd, (__int128(a) + b) >> 1) __FUNCTION2(S, S, rhadd, (__int128(a) + b + 1) >> 1) \
    __FUNCTION2(S, S, absdiff, a < b ? ulong(b) - a : ulong(a) - b) \
    __FUNCTION2(S, S, mulhi, __high_half(a, b)) __FUNCTION3(S, S, clamp, min(max(a, b), c)) \
    __ORDERING(S, ) __CHOICE(S) \
    inline S extract_bits(S a, uint offset, uint count) __BODY(return __extract(a, offset, count)) \
    inline S insert_bits(S a, S b, uint offset, uint count) __BODY( \
        ulong field = __low_bits(count) << offset % 64; return (a & ~field) | (ulong(b) << offset % 64 & field)) \
    __EACH_VECTOR(__FIELDS, S)
__EACH_INTEGER(__INTEGER, )

}  // namespace metal
