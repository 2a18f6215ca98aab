// Code that depends on the operating system or processor. Threading does not: MinGW has pthreads.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __linux__
#include <sys/mman.h>
#endif

// Without the instruction, MinGW's and Microsoft's fma can round wrongly. fma.cpp replaces them.
#ifdef _WIN32
#define MRG_SUPPLIES_FMA
#endif

// Whether there are backends for AVX2 and AVX-512.
#if defined(__x86_64__) && !defined(MRG_BASELINE_ONLY)
#define MRG_HAS_AVX
#include <cpuid.h>
#endif

namespace mrg {

// Page faults on new 4 KB pages cost more than the draw. NumPy calls madvise itself; Numba does
// not.
static inline void prefer_huge_pages([[maybe_unused]] char *memory, [[maybe_unused]] size_t bytes)
{
#ifdef __linux__
    const size_t padding = -uintptr_t(memory) % 4096;
    if (bytes >= 32 << 20) madvise(memory + padding, bytes - padding, MADV_HUGEPAGE);
#endif
}

#ifdef MRG_HAS_AVX
// Whether the processor has FMA and the CPUID bits `features`, and the OS saves the XCR0 bits
// `registers`. __builtin_cpu_supports would need a run-time library that some toolchains lack.
static inline bool has_cpu_features(uint32_t features, uint32_t registers)
{
    constexpr uint32_t REQUIRED = bit_OSXSAVE | bit_AVX | bit_FMA;
    uint32_t a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & REQUIRED) != REQUIRED) return false;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & features) != features) return false;
    asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & registers) == registers;
}

static inline bool can_use_avx2() { return has_cpu_features(bit_AVX2, 0x06); }

static inline bool can_use_avx512()
{
    return has_cpu_features(bit_AVX2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL,
                            0xe6);
}
#endif

}  // namespace mrg
