// Correctly rounded operations, which give the same bits on every processor.
//
// All of math/ and distributions/ is built from these and compiled without contraction, so every
// fused multiply-add is explicit. Inside this namespace they hide the functions of libm.
#pragma once

#include <float.h>
#include <math.h>
#include <string.h>

#include <type_traits>

#include "../core/portable.h"

namespace mrg {

template <class Real> constexpr bool is_double = std::is_same_v<Real, double>;
template <class Real> using Bits = std::conditional_t<is_double<Real>, uint64_t, uint32_t>;

template <class Real> constexpr int MANTISSA_BITS = is_double<Real> ? 52 : 23;
template <class Real> constexpr Real MAX_FINITE = is_double<Real> ? DBL_MAX : FLT_MAX;
template <class Real> constexpr Real MIN_NORMAL = is_double<Real> ? DBL_MIN : FLT_MIN;

MRG_FN float fma(float a, float b, float c) { return ::fmaf(a, b, c); }
MRG_FN double fma(double a, double b, double c) { return ::fma(a, b, c); }
MRG_FN float sqrt(float x) { return ::sqrtf(x); }
MRG_FN double sqrt(double x) { return ::sqrt(x); }
MRG_FN float abs(float x) { return ::fabsf(x); }
MRG_FN double abs(double x) { return ::fabs(x); }
MRG_FN float rint(float x) { return ::rintf(x); }
MRG_FN double rint(double x) { return ::rint(x); }
MRG_FN float floor(float x) { return ::floorf(x); }
MRG_FN double floor(double x) { return ::floor(x); }

template <class Real> MRG_FN bool is_finite(Real x) { return abs(x) <= MAX_FINITE<Real>; }

template <class Real> MRG_FN Bits<Real> to_bits(Real value)
{
    Bits<Real> bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

template <class Real> MRG_FN Real from_bits(Bits<Real> bits)
{
    Real value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// The next representable number above the finite `value`.
template <class Real> MRG_FN Real next_up(Real value)
{
    const Bits<Real> bits = to_bits(value + 0);  // -0 + 0 is +0
    return from_bits<Real>(value < 0 ? bits - 1 : bits + 1);
}

template <class Real> MRG_FN Real next_down(Real value) { return -next_up(-value); }

// Horner's rule, with the coefficient of the highest power first.
template <class Real, class... Rest> MRG_FN Real polynomial(Real t, Real leading, Rest... rest)
{
    ((leading = fma(leading, t, rest)), ...);
    return leading;
}

}  // namespace mrg
