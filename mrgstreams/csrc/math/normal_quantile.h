// The branch-free quantile function of the standard normal, accurate to a few ulp.
//
// As in Wichura's algorithm AS 241 (1988), it is a rational function of sqrt(-log p). One
// approximation also covers the center, since the factor that vanishes there is divided out.
#pragma once

#include "../core/random_bits.h"
#include "elementary.h"
#include "normal_fits.h"

namespace mrg {

// The x for which -2 log P(|Z| > x) = t. That probability is at least 2^-64, or 2^-32 for floats.
template <class Real> MRG_FN Real half_normal_quantile(Real t)
{
    return t * quantile_ratio(sqrt(t + Real(2 * LN2)));
}

// The magnitude is at most 9.01, or 6.24 for float.
template <class Real> MRG_FN Real normal_quantile(Tail<Real> u)
{
    const Real magnitude = half_normal_quantile(minus_twice_log(2 * u.mass));
    return u.upper ? magnitude : -magnitude;
}

}  // namespace mrg
