// Branch-free logarithms, exponentials and trigonometric functions, accurate to about 2 ulp.
#pragma once

#include "polynomials.h"

namespace mrg {

constexpr double LN2 = 0.6931471805599453, PI = 3.141592653589793, SQRT_HALF = 0.7071067811865476;

// Adding this rounds a small number to an integer, which ends up in the low bits of the sum. It
// replaces conversions between double and int64, which AVX2 lacks.
template <class Real> constexpr Real ROUNDING_BIAS = Real(3ull << (MANTISSA_BITS<Real> - 1));

// -2 log x, for a positive, finite x that is not subnormal.
template <class Real> MRG_FN Real minus_twice_log(Real x)
{
    constexpr int SHIFT = MANTISSA_BITS<Real>;
    // x = 2^exponent * m, with m in [sqrt(1/2), sqrt(2)).
    const Bits<Real> one = to_bits(Real(1)), bits = to_bits(x);
    const Bits<Real> biased = (bits + (one - to_bits(Real(SQRT_HALF)))) >> SHIFT;
    const Real m = from_bits<Real>(bits - (biased << SHIFT) + one), bias = ROUNDING_BIAS<Real>;
    const Real exponent = from_bits<Real>(to_bits(bias) | biased) - (bias + Real(one >> SHIFT));
    const Real s = (m - 1) / (m + 1);
    return fma(exponent, Real(-2 * LN2), s * log_series(s * s));
}

// For a positive, finite x that is not subnormal.
template <class Real> MRG_FN Real log(Real x) { return Real(-0.5) * minus_twice_log(x); }

// For any finite x > 0.
template <class Real> MRG_FN Real log_with_subnormals(Real x)
{
    const bool is_subnormal = x < MIN_NORMAL<Real>;
    return log(is_subnormal ? x * Real(0x1p64) : x) - (is_subnormal ? Real(64 * LN2) : 0);
}

// For finite x > -1. The second term corrects the rounding error of 1 + x.
template <class Real> MRG_FN Real log1p(Real x)
{
    const Real sum = 1 + x;
    return log(sum) + (x - (sum - 1)) / sum;
}

// exp(x) = (1 + excess) * first * second. One power of two could not reach the subnormals.
template <class Real> struct ExpFactors {
    Real excess, first, second;
    Real product;  // first * second, if that is a normal number

    // If `needs_clamping` is false, exp(x) must be a normal number.
    MRG_FN explicit ExpFactors(Real x, bool needs_clamping = true)
    {
        constexpr int SHIFT = MANTISSA_BITS<Real>;
        constexpr Real LIMIT = is_double<Real> ? 750 : 105;
        constexpr Real LN2_LOW = is_double<Real> ? 2.3190468138462996e-17 : LN2 - float(LN2);
        const Real bias = ROUNDING_BIAS<Real>;
        const Real clamped = needs_clamping ? min(+LIMIT, max(-LIMIT, x)) : x;  // propagates NaN
        const Real shifted = fma(clamped, Real(1 / LN2), bias), power = shifted - bias;
        const Real remainder = fma(power, -LN2_LOW, fma(power, Real(-LN2), clamped));
        const Bits<Real> one = to_bits(Real(1)), exponent_bits = to_bits(shifted),
                         half_exponent = exponent_bits >> 1;
        excess = remainder * expm1_series(remainder);
        first = from_bits<Real>(one + (half_exponent << SHIFT));
        second = from_bits<Real>(one + ((exponent_bits - half_exponent) << SHIFT));
        product = from_bits<Real>(one + (exponent_bits << SHIFT));
    }
};

// For any x.
template <class Real> MRG_FN Real exp(Real x)
{
    const ExpFactors<Real> e(x);
    return fma(e.excess, e.first, e.first) * e.second;
}

// A faster exp with the same bits, for x whose exponential is a normal number.
template <class Real> MRG_FN Real exp_in_normal_range(Real x)
{
    ExpFactors<Real> e(x, false);
    return fma(e.excess, e.product, e.product);
}

// exp(x) as `factor` times the cube of `root`, for a product with `scale` that may be finite and
// normal where exp(x) is not. There both fields are exp(x / 4); elsewhere `root` is 1.
template <class Real> struct ScalableExp {
    // Up to this scale, underflow in exp(x) loses fewer digits than the rounding of x does.
    static constexpr Real MAX_SMALL_SCALE = 16;

    Real factor, root;

    MRG_FN ScalableExp(Real x, Real scale)
    {
        constexpr Real MAX_LOG = is_double<Real> ? 709.782712893384 : 88.72283;
        constexpr Real MIN_LOG = is_double<Real> ? -708.3964185322641 : -87.33654;
        const bool is_out_of_range =
            ((x > MAX_LOG) & (scale < 1)) | ((x < MIN_LOG) & (scale > MAX_SMALL_SCALE));
        factor = exp(x * Real(is_out_of_range ? 0.25 : 1));
        root = is_out_of_range ? factor : 1;
    }

    // Completes a product that already includes `factor` and the scale.
    MRG_FN Real complete(Real product) const { return product * root * root * root; }
};

// For any x whose exponential is below half the largest finite number.
template <class Real> MRG_FN Real expm1(Real x)
{
    const ExpFactors<Real> e(x);
    const Real power = e.first * e.second;
    return fma(e.excess, power, power - 1);
}

// For |r| <= 1/2. The cosine's error is absolute, and not relative.
template <class Real> MRG_FN Real sin_pi(Real r) { return r * sine_series(r * r); }
template <class Real> MRG_FN Real cos_pi(Real r) { return cosine_series(r * r); }

}  // namespace mrg
