// Correctly rounded fma and fmaf, for the baseline backend where the C library's are not.
#include "../math/real.h"
#include "platform.h"

#ifdef MRG_SUPPLIES_FMA

namespace mrg {
namespace {

using Uint128 = unsigned __int128;

// mantissa * 2^exponent
struct Unpacked {
    Uint128 mantissa;
    int exponent;
    bool negative;
};

// Unpacks a finite, nonzero `x` to a mantissa of exactly 53 bits.
Unpacked unpack(double x)
{
    const uint64_t bits = to_bits(abs(x)), field = bits >> 52;
    const uint64_t mantissa = field ? bits - ((field - 1) << 52) : bits;
    const int shift = __builtin_clzll(mantissa) - 11;
    return {mantissa << shift, max(int(field), 1) - 1075 - shift, x < 0};
}

// Sets the lowest bit (the sticky bit) if any nonzero bit is shifted out.
Uint128 shift_right_sticky(Uint128 mantissa, int shift)
{
    if (shift >= 128) return 1;
    return mantissa >> shift | (mantissa >> shift << shift != mantissa);
}

// Both mantissas have 125 or 126 bits, of which the last 20 are zero, so bits are lost only when
// little cancellation is possible.
Unpacked add(Unpacked x, Unpacked y)
{
    if (x.exponent < y.exponent) return add(y, x);
    const Uint128 other = shift_right_sticky(y.mantissa, x.exponent - y.exponent);
    if (x.negative == y.negative) return {x.mantissa + other, x.exponent, x.negative};
    if (x.mantissa >= other) return {x.mantissa - other, x.exponent, x.negative};
    return {other - x.mantissa, x.exponent, y.negative};
}

double round_to_double(Unpacked x)
{
    if (!x.mantissa) return 0;
    const uint64_t high = x.mantissa >> 64, low = x.mantissa;
    const int length = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll(low);
    const int exponent = max(x.exponent + length - 53, -1074), excess = exponent - x.exponent - 2;
    // Keep two guard bits, and round half to even.
    const uint64_t extended =
        excess > 0 ? shift_right_sticky(x.mantissa, excess) : x.mantissa << -excess;
    const uint64_t mantissa = (extended + 1 + (extended >> 2 & 1)) >> 2;
    const double magnitude =
        exponent > 971 ? INFINITY : from_bits<double>((uint64_t(exponent + 1074) << 52) + mantissa);
    return x.negative ? -magnitude : magnitude;
}

}  // namespace
}  // namespace mrg

extern "C" double fma(double a, double b, double c)
{
    using namespace mrg;
    if (!is_finite(a) || !is_finite(b) || a == 0 || b == 0) return a * b + c;
    if (!is_finite(c)) return c;
    if (c == 0) return a * b;
    const Unpacked x = unpack(a), y = unpack(b), z = unpack(c);
    return round_to_double(
        add({x.mantissa * y.mantissa << 20, x.exponent + y.exponent - 20, x.negative != y.negative},
            {z.mantissa << 73, z.exponent - 73, z.negative}));
}

// The product is exact as a double. An inexact sum is rounded to odd, which makes double rounding
// harmless.
extern "C" float fmaf(float a, float b, float c)
{
    using namespace mrg;
    const double product = double(a) * b, total = product + c, part = total - product;
    const double error = (product - (total - part)) + (c - part);
    if (!is_finite(total) || error == 0 || to_bits(total) & 1) return float(total);
    return float(error > 0 ? next_up(total) : next_down(total));
}

#endif
