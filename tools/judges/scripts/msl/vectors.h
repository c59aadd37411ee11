// Vectors, with Metal's sizes and alignments.
#pragma once
#include "keywords.h"

namespace metal {

template <class T, int N, bool Packed> struct __vec;
template <class T, int N> using vec = __vec<T, N, false>;
template <class T, int N> using packed_vec = __vec<T, N, true>;
template <class T, int N> struct is_integral<vec<T, N>> : is_integral<T> {};

// Returns a value of type R whose lane `i` is the expression.
#define __LANEWISE(R, n, ...) \
    __BODY(R result; for (int i = 0; i < n; i++) result.__data[i] = __VA_ARGS__; return result)

// Swizzles are properties, so they have true vector types and no address.
enum { __x, __y, __z, __w };
#define __SWIZZLE(name, R, ...) \
    R __get_##name() const volatile __BODY(return R(__VA_ARGS__)) \
    __declspec(property(get = __get_##name, put = __put_##name)) R name;
#define __AT(letter) T(__data[__##letter])
#define __FOUR(a, b, c, d) __SWIZZLE(a##b##c##d, __type4, __AT(a), __AT(b), __AT(c), __AT(d))
#define __THREE(a, b, c) __SWIZZLE(a##b##c, __type3, __AT(a), __AT(b), __AT(c)) \
    __FOUR(a, b, c, x) __FOUR(a, b, c, y) __Z(__FOUR(a, b, c, z)) __W(__FOUR(a, b, c, w))
#define __TWO(a, b) __SWIZZLE(a##b, __type2, __AT(a), __AT(b)) \
    __THREE(a, b, x) __THREE(a, b, y) __Z(__THREE(a, b, z)) __W(__THREE(a, b, w))
#define __ONE(a) __SWIZZLE(a, T, __AT(a)) \
    T __put_##a(T value) volatile __BODY(__data[__##a] = value; return value) \
    __TWO(a, x) __TWO(a, y) __Z(__TWO(a, z)) __W(__TWO(a, w))
// SPIRV-Cross assigns only to runs of neighbouring lanes.
#define __RUN(name, first, n) \
    vec<T, n> __put_##name(vec<T, n> value) volatile \
        __BODY(for (int i = 0; i < n; i++) __data[first + i] = value.__data[i]; return value)
#define __LANES(n) \
    template <class T> struct __lanes<T, n> { \
        typedef vec<T, 2> __type2; typedef vec<T, 3> __type3; typedef vec<T, 4> __type4; \
        T __data[n]; \
        __ONE(x) __ONE(y) __Z(__ONE(z)) __W(__ONE(w)) \
        __RUN(xy, 0, 2) __Z(__RUN(yz, 1, 2) __RUN(xyz, 0, 3)) \
        __W(__RUN(zw, 2, 2) __RUN(yzw, 1, 3) __RUN(xyzw, 0, 4)) \
    };
template <class T, int N> struct __lanes;
#define __Z(...)
#define __W(...)
__LANES(2)
#undef __Z
#define __Z(...) __VA_ARGS__
__LANES(3)
#undef __W
#define __W(...) __VA_ARGS__
__LANES(4)

// C++ would widen a lane of 16 bits to a signed int, which can overflow. Metal's vectors do not.
template <class T> struct __wide { typedef T type; };
template <> struct __wide<ushort> { typedef uint type; };

#define __ASSIGN(op) \
    friend V &operator op##=(V &a, V b) __BODY(return a = a op b) \
    friend P &operator op##=(P &a, V b) __BODY(return a = V(a) op b) \
    friend void operator op##=(volatile V &a, V b) __BODY(a = V(a) op b) \
    friend void operator op##=(volatile P &a, V b) __BODY(a = P(V(a) op b))
#define __BINARY(op) __ASSIGN(op) \
    friend V operator op(V a, V b) __LANEWISE(V, N, W(a.__data[i]) op b.__data[i])
// Only the low bits of a count matter.
#define __SHIFT(op) __ASSIGN(op) \
    friend V operator op(V a, V b) \
        __LANEWISE(V, N, a.__data[i] op (b.__data[i] & (8 * sizeof(T) - 1))) \
    template <class U> friend enable_if_t<__is_integral(U), V> operator op(V a, vec<U, N> b) \
        __BODY(return a op V(b))
#define __COMPARE(op) friend B operator op(V a, V b) __LANEWISE(B, N, a.__data[i] op b.__data[i])
#define __NO_FLOAT(op) \
    template <class U> friend enable_if_t<__is_floating_point(U)> operator op(V, U) = delete; \
    template <class U> friend enable_if_t<__is_floating_point(U)> operator op(U, V) = delete;
#define __TYPES \
    typedef vec<T, N> V; typedef packed_vec<T, N> P; typedef vec<bool, N> B; \
    typedef typename __wide<T>::type W;

template <class T, int N, bool Integral = __is_integral(T)> struct __operators {
    __TYPES
    __BINARY(+) __BINARY(-) __BINARY(*) __BINARY(/)
    __COMPARE(==) __COMPARE(!=) __COMPARE(<) __COMPARE(<=) __COMPARE(>) __COMPARE(>=)
    friend V operator+(V a) __BODY(return a)
    friend V operator-(V a) __LANEWISE(V, N, -a.__data[i])
    friend V &operator++(V &a) __BODY(return a += V(1))
    friend V &operator--(V &a) __BODY(return a -= V(1))
    friend V operator++(V &a, int) __BODY(V old = a; ++a; return old)
    friend V operator--(V &a, int) __BODY(V old = a; --a; return old)
};
template <class T, int N> struct __operators<T, N, true> : __operators<T, N, false> {
    __TYPES
    __BINARY(%) __BINARY(&) __BINARY(|) __BINARY(^) __SHIFT(<<) __SHIFT(>>)
    __COMPARE(&&) __COMPARE(||) __NO_FLOAT(+) __NO_FLOAT(-) __NO_FLOAT(*) __NO_FLOAT(/)
    friend V operator~(V a) __LANEWISE(V, N, ~a.__data[i])
    friend B operator!(V a) __LANEWISE(B, N, !a.__data[i])
};

// How many components of type T a constructor argument supplies; 99 if it cannot be used.
template <class T, class A> constexpr int __width = __is_arithmetic(A) ? 1 : 99;
template <class T, int N, bool P> constexpr int __width<T, __vec<T, N, P>> = N;

template <class T, int N, bool Packed>
struct alignas(sizeof(T) * (Packed ? 1 : N == 3 ? 4 : N)) __vec : __lanes<T, N>, __operators<T, N> {
    typedef __vec<T, N, !Packed> __twin;
    using __lanes<T, N>::__data;
    __vec() = default;
#ifdef __RUNS
    // clang checks the alignment only of copies that are calls. They also leave a padding lane alone.
    constexpr __vec(const __vec &other) : __lanes<T, N>(other) {}
    __vec &operator=(const __vec &other) { return __lanes<T, N>::operator=(other), *this; }
#endif
    constexpr __vec(T value) : __lanes<T, N>{} { for (int i = 0; i < N; i++) __data[i] = value; }
    constexpr __vec(const __twin &other) : __lanes<T, N>(other) {}
    template <class U, bool P, __IF(!__is_same(T, U))>
    constexpr explicit __vec(__vec<U, N, P> other) : __lanes<T, N>{} {
        for (int i = 0; i < N; i++) __data[i] = T(other.__data[i]);
    }
    template <class... A, __IF(sizeof...(A) == N && (... && __is_arithmetic(A)))>
    constexpr __vec(A... lanes) : __lanes<T, N>{{T(lanes)...}} {}
    template <class... A, __IF(sizeof...(A) > 1 && sizeof...(A) < N && (0 + ... + __width<T, A>) == N), class = void>
    constexpr __vec(A... parts) : __lanes<T, N>{} { int at = 0; (__append(at, parts), ...); }
    T &operator[](int i) { return __data[i]; }
    const T &operator[](int i) const { return __data[i]; }

    // Metal's vectors are built in, so unlike its matrices they may be volatile.
    template <bool P> __vec(const volatile __vec<T, N, P> &other) {
        for (int i = 0; i < N; i++) __data[i] = other.__data[i];
    }
    template <class = void> void operator=(__vec other) volatile {
        for (int i = 0; i < N; i++) __data[i] = other.__data[i];
    }
    volatile T &operator[](int i) volatile { return __data[i]; }
    const volatile T &operator[](int i) const volatile { return __data[i]; }

    constexpr void __append(int &at, T lane) { __data[at++] = lane; }
    template <int M, bool P> constexpr void __append(int &at, __vec<T, M, P> part) {
        for (int i = 0; i < M; i++) __data[at++] = part.__data[i];
    }
};

// These let one template serve scalars and vectors.
template <class T> struct __shape { typedef T scalar; static constexpr int width = 1; };
template <class T, int N, bool P> struct __shape<__vec<T, N, P>> {
    typedef T scalar;
    static constexpr int width = N;
};
template <class T> using __scalar = typename __shape<T>::scalar;
template <class T> __scalar<T> &__lane_of(T &value, int i) { return ((__scalar<T> *)&value)[i]; }

// Applies F(type, scalar type, width) to each vector of T.
#define __EACH_VECTOR(F, T) F(T##2, T, 2) F(T##3, T, 3) F(T##4, T, 4)
// Each makes a scalar function of one to three arguments work on a vector, lane by lane.
#define __LIFT1(R, T, n, f) inline R f(T a) __LANEWISE(R, n, f(a.__data[i]))
#define __LIFT2(R, T, n, f) inline R f(T a, T b) __LANEWISE(R, n, f(a.__data[i], b.__data[i]))
#define __LIFT3(R, T, n, f) \
    inline R f(T a, T b, T c) __LANEWISE(R, n, f(a.__data[i], b.__data[i], c.__data[i]))

}  // namespace metal

// The assertions instantiate each type once, in the precompiled header.
#define __VECTOR(V, T, n) \
    typedef metal::vec<T, n> V; typedef metal::packed_vec<T, n> packed_##V; \
    static_assert(sizeof(V) == sizeof(T) * (n + n % 2) && alignof(V) == sizeof(V), ""); \
    static_assert(sizeof(packed_##V) == sizeof(T) * n && alignof(packed_##V) == sizeof(T), "");
#define __EACH_INTEGER(F, ...) \
    F(__VA_ARGS__, char) F(__VA_ARGS__, uchar) F(__VA_ARGS__, short) F(__VA_ARGS__, ushort) \
    F(__VA_ARGS__, int) F(__VA_ARGS__, uint) F(__VA_ARGS__, long) F(__VA_ARGS__, ulong)
__EACH_VECTOR(__VECTOR, bool) __EACH_INTEGER(__EACH_VECTOR, __VECTOR)
__EACH_VECTOR(__VECTOR, half) __EACH_VECTOR(__VECTOR, float)

template <class To, class From>
To as_type(From from) __ONLY(sizeof(To) == sizeof(From), "as_type needs types of one size")
    __BODY(To to; __builtin_memcpy(&to, &from, sizeof(To)); return to)
