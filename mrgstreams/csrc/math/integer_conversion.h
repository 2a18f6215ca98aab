// Exact conversions between double and int64. Casts would lose the low bits, and AVX2 has no
// instructions for them.
#pragma once

#include "elementary.h"

namespace mrg {

struct DoubleDouble {
    double value, residual;  // their sum is the exact value
};

// For n >= 0.
MRG_FN DoubleDouble to_double(int64_t n)
{
    const double high = from_bits<double>(to_bits(0x1p84) | uint64_t(n) >> 32) - 0x1p84;
    const double low = from_bits<double>(to_bits(0x1p52) | (n & 0xFFFFFFFF)) - 0x1p52;
    const double value = high + low;
    return {value, high - value + low};
}

// The exact sum of two integer-valued doubles, for |small| < 2^50.
MRG_FN int64_t to_int64(double large, double small)
{
    const double bias = ROUNDING_BIAS<double>, high = fma(large, 0x1p-32, bias);
    const double low = fma(high - bias, -0x1p32, large) + small + bias;
    return int64_t((to_bits(high) << 32) + (to_bits(low) - to_bits(bias)));
}

}  // namespace mrg
