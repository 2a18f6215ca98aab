// What all kernels share: thread indices, error reports, and the conversion of dtypes.
//
// Each .cu file is compiled with these macros, which a ModuleKey determines:
//
//     MRG_DISTRIBUTION    a name in distributions/list.h
//     MRG_OUTPUT_TYPE     a C++ number, Float16 or BFloat16
//     MRG_OPERAND_TYPES   such a type for each of the 5 operands, or ByValue
//     MRG_HAS_ROWS        whether the draw has `rows=`
//     MRG_AXIS_CAPACITY   1 if no operand has an inner axis
#pragma once

#include "../math/half.h"
#include "kernel_params.h"

#define MRG_KERNEL(name, max_block_threads)                                                        \
    extern "C" __global__ void __launch_bounds__(max_block_threads)                                \
        name(const __grid_constant__ KernelParams params)

namespace mrg::cuda {

using Output = MRG_OUTPUT_TYPE;

MRG_FN int64_t get_thread_index() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }

// A grid-stride loop over [0, count).
template <class Visit> MRG_FN void for_each_index(int64_t count, Visit visit)
{
    const int64_t thread_count = int64_t(gridDim.x) * blockDim.x;
    for (int64_t index = get_thread_index(); index < count; index += thread_count) visit(index);
}

struct QuotientAndRemainder {
    int64_t quotient, remainder;
};

MRG_FN QuotientAndRemainder divide(int64_t dividend, const Divisor &divisor)
{
    const int64_t quotient =
        __umul64hi(uint64_t(dividend) << 1, divisor.multiplier) >> divisor.shift;
    return {quotient, dividend - quotient * divisor.value};
}

// Returns the details for the caller to complete, or null if an earlier error holds the report.
MRG_COLD ErrorDetails *report_error(const KernelParams &params, ReportKind kind, int64_t index)
{
    uint32_t *const current = &params.report->kind;
    if (*const_cast<volatile uint32_t *>(current) || atomicCAS(current, 0, kind)) return nullptr;
    if (params.error_flag) *params.error_flag = 1;
    ErrorDetails &details = params.report->details;
    details.spec = params.spec, details.index = index;
    return &details;
}

template <class T>
constexpr bool IS_HALF = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;
template <class T> constexpr bool IS_REAL = std::is_same_v<T, float> || std::is_same_v<T, double>;

// How a value of type T lies in memory.
template <class T> using Storage = std::conditional_t<IS_HALF<T>, uint16_t, T>;

template <class T> MRG_FN constexpr double get_max_finite()
{
    if constexpr (IS_HALF<T>) return T::max_finite;
    else return std::is_same_v<T, float> ? FLT_MAX : DBL_MAX;
}

// The device's side of `check_representable`.
template <class T> MRG_FN bool is_representable(int64_t value)
{
    if constexpr (IS_HALF<T> || IS_REAL<T>) {
        constexpr int BITS = std::is_same_v<T, Float16> ? 11
                             : IS_HALF<T>               ? 8
                             : sizeof(T) == 4           ? 24
                                                        : 53;
        return value >= 0 && value <= int64_t(1) << BITS;
    } else return int64_t(T(value)) == value && (value >= 0 || !std::is_same_v<T, uint64_t>);
}

template <class T, class Value> MRG_FN Storage<T> encode(Value value)
{
    if constexpr (IS_HALF<T>) return to_half<T>(float(value));
    else return T(value);
}

template <class T> MRG_FN auto decode(Storage<T> stored)
{
    if constexpr (std::is_same_v<T, BFloat16>) return from_bits<float>(uint32_t(stored) << 16);
    else if constexpr (std::is_same_v<T, Float16>) {
        const int32_t rank = stored & 0x7fff;
        const float magnitude = rank < 0x7c00    ? Float16::to_magnitude(rank)
                                : rank == 0x7c00 ? INFINITY
                                                 : NAN;
        return stored >> 15 ? -magnitude : magnitude;
    } else return stored;
}

template <class Value>
MRG_FN void store_output(const KernelParams &params, int64_t element, Value value)
{
    static_cast<Storage<Output> *>(params.output)[element] = encode<Output>(value);
}

}  // namespace mrg::cuda
