// Macros and helpers that compile under both the host compiler and nvcc.
#pragma once

#include <stdint.h>

// The CPU loops are compiled once per instruction set, and the linker keeps only one copy of any
// function that they share. Shared code is therefore always inlined (MRG_FN) or, if it is large and
// rarely executed, has internal linkage (MRG_COLD).
#ifdef __CUDACC__
#define MRG_FN __device__ __forceinline__
#define MRG_COLD static __device__ __noinline__
#define MRG_UNROLL _Pragma("unroll")
#else
#define MRG_FN inline __attribute__((always_inline))
#define MRG_COLD static __attribute__((noinline, unused))
#define MRG_UNROLL _Pragma("GCC unroll 64")
#endif

namespace mrg {

// Both return `b` if either argument is NaN, like the x86 instructions.
template <class T> MRG_FN T min(T a, T b) { return a < b ? a : b; }
template <class T> MRG_FN T max(T a, T b) { return a > b ? a : b; }

template <class T> MRG_FN T clamp(T value, T minimum, T maximum)
{
    return min(max(value, minimum), maximum);
}

MRG_FN int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

MRG_FN int64_t next_power_of_two(int64_t minimum)
{
    int64_t power = 1;
    while (power < minimum) power *= 2;
    return power;
}

}  // namespace mrg
