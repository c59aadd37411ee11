// Metal's keywords and scalar types. Whoever includes this defines __METAL_VERSION__.
#pragma once

#define METAL_CONST_ARG(name)

#define kernel
#define vertex
#define fragment
#ifdef __RUNS
// The CPU has one address space.
#define thread
#define device
#define threadgroup
#define object_data
#define constant const
typedef _Float16 half;
#else
// msl_check.py compiles this as C++ for OpenCL, which has address spaces, and maps Metal's to them.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define thread __private
// OpenCL has its own meanings for these.
#define global __named_global
#define local __named_local
#define generic __named_generic
#define pipe __named_pipe
#define read_only __named_read_only
#define write_only __named_write_only
#define read_write __named_read_write
#define atomic_int __named_atomic_int
#define atomic_uint __named_atomic_uint
#define atomic_float __named_atomic_float
#endif
#if __METAL_VERSION__ >= 320
#define __COHERENT
#else
#define __COHERENT __coherent_needs_msl_3_2
#endif

// The thousands of overloads parse much sooner without their bodies.
#ifdef __RUNS
#define __BODY(...) { __VA_ARGS__; }
#else
#define __BODY(...) ;
#endif

typedef unsigned char uchar, uint8_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned int uint, uint32_t;
typedef unsigned long ulong, uint64_t, size_t, uintptr_t;
typedef char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, ptrdiff_t, intptr_t;
static_assert(sizeof(long) == 8, "Metal's long has 64 bits");

namespace metal {

template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <class T> struct is_integral { static constexpr bool value = __is_integral(T); };
template <class T> T &&declval();
template <class T, class... Allowed> constexpr bool __one_of = (... || __is_same(T, Allowed));
#define __IF(...) enable_if_t<(__VA_ARGS__), int> = 0
#define __ONLY(condition, why) __attribute__((enable_if(condition, why)))

template <class T, size_t N> struct array {
    T __data[N];
    T &operator[](size_t i) { return __data[i]; }
    const T &operator[](size_t i) const { return __data[i]; }
    constexpr size_t size() const { return N; }
};

}  // namespace metal
